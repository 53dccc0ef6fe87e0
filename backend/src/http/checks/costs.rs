//! Learns what work costs on this machine, from the requests that it has answered.

use std::collections::HashMap;

use crate::http::guard::Caller;

/// What any request costs, as bytes of text.
const FIXED_BYTES: f64 = 200.0;
/// About the last twenty requests count.
const DECAY: f64 = 0.95;

/// By route, the recent seconds of work and the bytes that they were spent on.
#[derive(Default)]
pub struct Costs(HashMap<String, (f64, f64)>);

impl Costs {
    /// The seconds that it would take alone. They are 0 until its route has been timed.
    pub fn estimate(&self, caller: &Caller) -> f64 {
        self.0.get(&caller.route).map_or(0.0, |(seconds, bytes)| seconds / bytes * weight(caller))
    }

    pub fn learn(&mut self, caller: &Caller, took: f64) {
        let (seconds, bytes) = self.0.entry(caller.route.clone()).or_default();
        (*seconds, *bytes) = (DECAY * *seconds + took, DECAY * *bytes + weight(caller));
    }
}

fn weight(caller: &Caller) -> f64 {
    FIXED_BYTES + caller.bytes as f64
}
