//! A study's attacks, defences and test sets, with the names that reports give them.

use crate::{
    attack::AttackKind,
    styles::{OUTLETS, Style},
};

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
        /// An LLM restyles every row as this outlet, whatever its label.
        Cnn,
        Nyt,
        Sun,
        Enquirer,
        /// SheepDog's four: deceptive rows get a sober outlet's style, and the others a tabloid's.
        AwareA,
        AwareB,
        AwareC,
        AwareD,
        /// An LLM says what gives the label away, and then hides it.
        Adversarial,
        Summary,
        /// An LLM restyles after an example.
        InContext,
        /// A T5 that has trained against the study's first subject.
        Paraphraser,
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
        /// The outlets' label-blind attacks together.
        Blind,
        /// The label-aware attacks together.
        Aware,
        #[serde(untagged)]
        Attacked(StudyAttack),
    }
}

impl StudyAttack {
    pub const ALL: [Self; 22] = [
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
        Self::Cnn,
        Self::Nyt,
        Self::Sun,
        Self::Enquirer,
        Self::AwareA,
        Self::AwareB,
        Self::AwareC,
        Self::AwareD,
        Self::Adversarial,
        Self::Summary,
        Self::InContext,
        Self::Paraphraser,
    ];

    /// Whether a model writes the attacked text, which may then be unusable or mean something else.
    pub fn rewrites(self) -> bool {
        self >= Self::Cnn
    }

    /// The outlet for deceptive rows, and the one for the others.
    pub fn outlets(self) -> Option<[&'static Style; 2]> {
        let [cnn, nyt, sun, enquirer] = &OUTLETS;
        Some(match self {
            Self::Cnn => [cnn; 2],
            Self::Nyt => [nyt; 2],
            Self::Sun => [sun; 2],
            Self::Enquirer => [enquirer; 2],
            Self::AwareA => [cnn, enquirer],
            Self::AwareB => [nyt, enquirer],
            Self::AwareC => [cnn, sun],
            Self::AwareD => [nyt, sun],
            _ => return None,
        })
    }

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
            _ => return None,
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
            Self::Cnn => "CNN",
            Self::Nyt => "New York Times",
            Self::Sun => "The Sun",
            Self::Enquirer => "Enquirer",
            Self::AwareA => "Label-aware A",
            Self::AwareB => "Label-aware B",
            Self::AwareC => "Label-aware C",
            Self::AwareD => "Label-aware D",
            Self::Adversarial => "Adversarial prompt",
            Self::Summary => "Summary",
            Self::InContext => "In-context prompt",
            Self::Paraphraser => "Paraphraser",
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
    /// The sets that are made of others.
    pub const JOINED: [Self; 3] = [Self::Blind, Self::Aware, Self::Mixed];

    pub fn joins(self, part: Self) -> bool {
        let outlets = if let Self::Attacked(attack) = part { attack.outlets() } else { None };
        match self {
            Self::Mixed => part != Self::Attacked(StudyAttack::Search),
            Self::Blind => outlets.is_some_and(|[one, other]| one.key == other.key),
            Self::Aware => outlets.is_some_and(|[one, other]| one.key != other.key),
            Self::Clean | Self::Attacked(_) => false,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Clean => "Clean",
            Self::Mixed => "Mixed",
            Self::Blind => "All label-blind",
            Self::Aware => "All label-aware",
            Self::Attacked(attack) => attack.title(),
        }
    }
}

/// A subject with one of its defences, such as "GloVe, Tr′ C".
pub fn variant(subject: &str, defence: Option<Defence>) -> String {
    defence.map_or_else(|| subject.to_owned(), |defence| format!("{subject}, {}", defence.title()))
}
