//! A study of robustness: its rows, their disguises, and what the answers to them show.

mod density;
mod disguise;
mod figures;
mod findings;
mod items;
mod paired;
mod search;

pub use self::{
    density::Density,
    disguise::{Disguiser, NearestWords},
    figures::{Estimate, Figures, HIGH_CONFIDENCE},
    findings::{Answer, Cell, Difference, Findings, Scored, Spending, Spread, Versus},
    items::{Item, Items},
    paired::sign_flip_p_value,
    search::{Probabilities, search},
};
