//! The ways to train a detector, and the parts of AdStyle that can be exchanged.

wire_types! {
    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum Method {
        Vanilla,
        Uda,
        Radar,
        Endef,
        Sheepdog,
        Adstyle,
    }

    /// How AdStyle chooses among a round's prompts.
    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum Selection {
        Full,
        Random,
        AdversarialOnly,
        NoAdversarialness,
        NoCoherency,
    }

    /// What the LLM is told of earlier prompts when it proposes another.
    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum Trajectory {
        Scores,
        Classes,
        None,
    }
}

/// Each choice's name on the wire, and its words on a page.
pub type Choices = &'static [(&'static str, &'static str)];

impl Method {
    pub const CHOICES: Choices = &[
        ("adstyle", "AdStyle: an LLM finds the most confusing styles"),
        ("sheepdog", "SheepDog: agree with sober and tabloid rewrites"),
        ("uda", "UDA: agree with translations to German and back"),
        ("radar", "RADAR: a paraphraser trains against the detector"),
        ("endef", "ENDEF: do not lean on names"),
        ("vanilla", "Vanilla: plain training"),
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Vanilla => "Vanilla",
            Self::Uda => "UDA",
            Self::Radar => "RADAR",
            Self::Endef => "ENDEF",
            Self::Sheepdog => "SheepDog",
            Self::Adstyle => "AdStyle",
        }
    }

    /// As on the wire and on a card.
    pub fn name(self) -> String {
        self.title().to_lowercase()
    }

    pub fn uses_llm(self) -> bool {
        matches!(self, Self::Uda | Self::Sheepdog | Self::Adstyle)
    }
}

impl Selection {
    pub const CHOICES: Choices = &[
        ("full", "By diversity, adversarialness and coherency"),
        ("random", "At random"),
        ("adversarial_only", "The most adversarial"),
        ("no_adversarialness", "Without adversarialness"),
        ("no_coherency", "Without coherency"),
    ];
}

impl Trajectory {
    pub const CHOICES: Choices = &[
        ("scores", "Earlier prompts with scores"),
        ("classes", "Earlier prompts as high, medium or low"),
        ("none", "No earlier prompts"),
    ];
}
