//! Fits networks to features. This crate knows nothing of text, files or encoders.

mod linear_head;

pub use self::linear_head::{LinearHead, fit_linear_head};
