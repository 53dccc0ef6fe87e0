//! What a benchmark's figure should reach.

#[derive(Clone, Copy)]
pub enum Target {
    Unset,
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    pub fn is_met_by(self, value: f64) -> bool {
        match self {
            Self::Unset => true,
            Self::AtLeast(least) => value >= least,
            Self::AtMost(most) => value <= most,
        }
    }

    /// Its cell in a Markdown table. `show` writes the bound.
    pub fn cell(self, value: f64, show: impl Fn(f64) -> String) -> String {
        let missed = if self.is_met_by(value) { "" } else { ", **missed**" };
        match self {
            Self::Unset => String::new(),
            Self::AtLeast(least) => format!("≥ {}{missed}", show(least)),
            Self::AtMost(most) => format!("≤ {}{missed}", show(most)),
        }
    }
}
