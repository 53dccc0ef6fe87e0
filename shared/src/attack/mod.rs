//! Attacks that need no model.
//!
//! Each attack lists every edit that it could make, and the seed ranks them. The rate takes the top
//! of that ranking, so a stronger attack keeps the changes of a weaker one with the same seed.

mod changes;
mod characters;
mod edits;
mod style;
mod swaps;
pub(crate) mod words;

use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::{
    changes::{Attacked, Change},
    edits::Edit,
    swaps::{Neighbours, is_swappable, swappable_words},
    words::is_negation,
};
use self::{edits::Dice, style::Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AttackKind {
    Tabloid,
    Sober,
    Hedged,
    Chatty,
    WordSwap,
    Typo,
    Homograph,
    Invisible,
}

impl AttackKind {
    /// In the order that stacks best: rules and swaps must see words before their letters are spoilt.
    pub const ALL: [Self; 8] = [
        Self::Tabloid,
        Self::Sober,
        Self::Hedged,
        Self::Chatty,
        Self::WordSwap,
        Self::Typo,
        Self::Homograph,
        Self::Invisible,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tabloid => "tabloid",
            Self::Sober => "sober",
            Self::Hedged => "hedged",
            Self::Chatty => "chatty",
            Self::WordSwap => "word_swap",
            Self::Typo => "typo",
            Self::Homograph => "homograph",
            Self::Invisible => "invisible",
        }
    }

    pub fn is_style(self) -> bool {
        matches!(self, Self::Tabloid | Self::Sober | Self::Hedged | Self::Chatty)
    }

    pub fn default_rate(self) -> f64 {
        if self.is_style() { 1.0 } else { 0.25 }
    }
}

impl FromStr for AttackKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.name() == name)
            .ok_or_else(|| format!("the attacks are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("The rate is a share from 0 to 1, such as 0.25 for 25%, but {0} was given.")]
pub struct InvalidRate(f64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attack {
    kind: AttackKind,
    rate: f64,
    seed: u64,
}

impl Attack {
    pub fn new(kind: AttackKind, rate: Option<f64>, seed: u64) -> Result<Self, InvalidRate> {
        let rate = rate.unwrap_or(kind.default_rate());
        if (0.0..=1.0).contains(&rate) { Ok(Self { kind, rate, seed }) } else { Err(InvalidRate(rate)) }
    }

    pub fn kind(&self) -> AttackKind {
        self.kind
    }

    /// Only word swaps read `neighbours`, which should cover the text's [`swappable_words`].
    pub fn apply(&self, text: &str, neighbours: &Neighbours) -> Attacked {
        Attacked::from_edits(text, self.edits(text, neighbours))
    }

    /// In the order of the text, and apart.
    pub fn edits(&self, text: &str, neighbours: &Neighbours) -> Vec<Edit> {
        let dice = &mut Dice::new(self.seed, self.kind);
        let options = match self.kind {
            AttackKind::Tabloid => Style::tabloid().options(text, dice),
            AttackKind::Sober => Style::sober().options(text, dice),
            AttackKind::Hedged => Style::hedged().options(text, dice),
            AttackKind::Chatty => Style::chatty().options(text, dice),
            AttackKind::WordSwap => swaps::options(text, neighbours, dice),
            AttackKind::Typo => characters::typos(text, dice),
            AttackKind::Homograph => characters::homographs(text, dice),
            AttackKind::Invisible => characters::invisibles(text, dice),
        };
        options.choose(self.rate, dice)
    }
}
