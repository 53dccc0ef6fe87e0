//! A study's attacks, defences and test sets, with the names that reports give them.

use crate::attack::AttackKind;

wire_types! {
    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum StudyAttack {
        /// The paper's character attack.
        Homograph,
        /// The paper's word attack: any word, for the nearest in the subject's own embedding.
        NearestWord,
        /// The Attack page's swap, which leaves names, numbers and negation alone.
        WordSwap,
        Typo,
        Invisible,
        Tabloid,
        Sober,
        Hedged,
        Chatty,
        /// Asks the subject again and again, within a budget.
        Search,
    }

    /// C stands for the character attack, and W for the word attack.
    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum Defence {
        Tr,
        HalfC,
        AllC,
        HalfW,
        AllW,
        EnsembleC,
        EnsembleW,
        EnsembleCw,
        /// Text repair, which no other defence has.
        Repair,
    }

    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum TestSet {
        Clean,
        /// The clean rows and those of every attack but the search, together.
        Mixed,
        #[serde(untagged)]
        Attacked(StudyAttack),
    }
}

impl StudyAttack {
    pub const ALL: [Self; 10] = [
        Self::Homograph,
        Self::NearestWord,
        Self::WordSwap,
        Self::Typo,
        Self::Invisible,
        Self::Tabloid,
        Self::Sober,
        Self::Hedged,
        Self::Chatty,
        Self::Search,
    ];

    /// The same attack on the Attack page, if it is there.
    pub fn kind(self) -> Option<AttackKind> {
        Some(match self {
            Self::Homograph => AttackKind::Homograph,
            Self::WordSwap => AttackKind::WordSwap,
            Self::Typo => AttackKind::Typo,
            Self::Invisible => AttackKind::Invisible,
            Self::Tabloid => AttackKind::Tabloid,
            Self::Sober => AttackKind::Sober,
            Self::Hedged => AttackKind::Hedged,
            Self::Chatty => AttackKind::Chatty,
            Self::NearestWord | Self::Search => return None,
        })
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Homograph => "Homographs",
            Self::NearestWord => "Nearest words",
            Self::WordSwap => "Careful swaps",
            Self::Typo => "Typos",
            Self::Invisible => "Invisible characters",
            Self::Tabloid => "Tabloid style",
            Self::Sober => "Sober style",
            Self::Hedged => "Hedged style",
            Self::Chatty => "Chatty style",
            Self::Search => "Search",
        }
    }
}

impl Defence {
    pub const ALL: [Self; 9] = [
        Self::Tr,
        Self::HalfC,
        Self::AllC,
        Self::HalfW,
        Self::AllW,
        Self::EnsembleC,
        Self::EnsembleW,
        Self::EnsembleCw,
        Self::Repair,
    ];

    /// The attack on the training rows, and the share of the rows that get it.
    pub fn perturbation(self) -> Option<(StudyAttack, f64)> {
        match self {
            Self::HalfC => Some((StudyAttack::Homograph, 0.5)),
            Self::AllC => Some((StudyAttack::Homograph, 1.0)),
            Self::HalfW => Some((StudyAttack::NearestWord, 0.5)),
            Self::AllW => Some((StudyAttack::NearestWord, 1.0)),
            _ => None,
        }
    }

    /// The defences that vote in it. Empty unless it is an ensemble.
    pub fn members(self) -> &'static [Self] {
        match self {
            Self::EnsembleC => &[Self::Tr, Self::HalfC, Self::AllC],
            Self::EnsembleW => &[Self::Tr, Self::HalfW, Self::AllW],
            Self::EnsembleCw => &[Self::Tr, Self::HalfC, Self::AllC, Self::HalfW, Self::AllW],
            _ => &[],
        }
    }

    /// As the paper writes it.
    pub fn title(self) -> &'static str {
        self.wording().0
    }

    pub fn meaning(self) -> &'static str {
        self.wording().1
    }

    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Tr => ("Tr", "no defence"),
            Self::HalfC => ("Tr50% C", "homographs in half of the training rows"),
            Self::AllC => ("Tr′ C", "homographs in all training rows"),
            Self::HalfW => ("Tr50% W", "nearest words in half of the training rows"),
            Self::AllW => ("Tr′ W", "nearest words in all training rows"),
            Self::EnsembleC => ("E C", "a vote of Tr and the two with homographs"),
            Self::EnsembleW => ("E W", "a vote of Tr and the two with nearest words"),
            Self::EnsembleCw => ("E C+W", "a vote of all five"),
            Self::Repair => ("Repair", "look-alikes and invisible characters are undone first"),
        }
    }
}

impl TestSet {
    pub fn title(self) -> &'static str {
        match self {
            Self::Clean => "Clean",
            Self::Mixed => "Mixed",
            Self::Attacked(attack) => attack.title(),
        }
    }
}

/// A subject with one of its defences, such as "GloVe, Tr′ C".
pub fn variant(subject: &str, defence: Option<Defence>) -> String {
    defence.map_or_else(|| subject.to_owned(), |defence| format!("{subject}, {}", defence.title()))
}
