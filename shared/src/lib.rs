//! What the browser and the server both need: wire types, limits, text repair and attacks.
//!
//! Nothing here does I/O, and every function gives the same bytes as wasm and natively.

pub mod api;
pub mod attack;
pub mod english;
pub mod examples;
pub mod limits;
pub mod repair;
pub mod span;
pub mod tidy;
pub mod wording;
