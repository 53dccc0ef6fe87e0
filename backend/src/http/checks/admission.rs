//! Decides whether a request is taken on, by how long the work under way would delay it.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use itertools::Itertools;
use tokio::sync::Semaphore;
use wolfcheck_models::Turn;

use super::costs::Costs;
use crate::http::guard::{Caller, Client};

/// Work that is long anyway may be delayed by this many times its own length, since a page asks for several things at once.
const DELAY_OF_LONG_WORK: f64 = 3.0;
/// About 150 words.
const SHORT_BYTES: usize = 1_000;
/// What reaches an idle server within this time is a burst, as from a script's pool of threads.
const BURST_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Bounds {
    /// How many requests run at once, of one client and of all.
    pub for_each: usize,
    pub in_all: usize,
    /// How many may be running or waiting.
    pub size: usize,
    /// The longest delay that is accepted.
    pub wait: Duration,
}

/// A trusted address may stand for a whole newsroom, so its short requests pass its long ones.
type LaneKey = (Client, bool);

/// What one client's requests share.
#[derive(Clone)]
pub struct Lane {
    pub running: Arc<Semaphore>,
    pub turn: Turn,
}

pub struct Ticket {
    number: u64,
    caller: Caller,
    pub lane: Lane,
    /// How long it may wait to start.
    pub patience: Duration,
}

struct Entry {
    key: LaneKey,
    lane: Lane,
    cost: f64,
    /// By the `clock`.
    started: Option<f64>,
}

pub struct Admission {
    bounds: Bounds,
    costs: Costs,
    entries: HashMap<u64, Entry>,
    tickets: u64,
    running: usize,
    /// The seconds of work that a request would have got if it had always been running beside the others.
    clock: f64,
    clock_set: Instant,
    busy_since: Instant,
    /// So many requests of trusted clients are taken on whatever their wait, until they send more than that.
    burst: usize,
}

impl Admission {
    pub fn new(bounds: Bounds, now: Instant) -> Self {
        Self {
            bounds,
            costs: Costs::default(),
            entries: HashMap::new(),
            tickets: 0,
            running: 0,
            clock: 0.0,
            clock_set: now,
            busy_since: now,
            burst: 0,
        }
    }

    pub fn under_way(&self) -> usize {
        self.entries.len()
    }

    pub fn admit(&mut self, caller: Caller, now: Instant) -> Option<Ticket> {
        let Bounds { for_each, size, wait, .. } = self.bounds;
        let key = (caller.client, caller.is_trusted && caller.bytes <= SHORT_BYTES);
        let lane = self.entries.values().find(|entry| entry.key == key).map(|entry| entry.lane.clone());
        let (count, cost) = (self.under_way(), self.costs.estimate(&caller));
        if count == 0 {
            (self.busy_since, self.burst) = (now, 0);
        }
        if caller.is_trusted && now - self.busy_since < BURST_TIME {
            self.burst = self.burst.max(count + 1).min(size / 2);
        }
        let is_in_burst = caller.is_trusted && count < self.burst;
        let allowed = wait.as_secs_f64().max(DELAY_OF_LONG_WORK * cost);
        // A few places more are kept for those who have none.
        let places = if lane.is_some() { size } else { size + size / 8 };
        if count >= places || !is_in_burst && self.delay(key, cost) > allowed {
            self.burst = 0;
            return None;
        }
        let lane = lane
            .unwrap_or_else(|| Lane { running: Arc::new(Semaphore::new(for_each)), turn: Turn::default() });
        self.tickets += 1;
        self.entries.insert(self.tickets, Entry { key, lane: lane.clone(), cost, started: None });
        let patience = if is_in_burst { Duration::MAX } else { Duration::from_secs_f64(allowed) };
        Some(Ticket { number: self.tickets, caller, lane, patience })
    }

    /// How many seconds longer than on an idle server a new request would take.
    fn delay(&self, key: LaneKey, cost: f64) -> f64 {
        let Bounds { for_each, in_all, .. } = self.bounds;
        let mut lanes = self.entries.values().into_group_map_by(|entry| entry.key);
        let own = lanes.remove(&key).unwrap_or_default();
        let others: usize = lanes.values().map(|lane| lane.len().min(for_each)).sum();
        let own_running = (own.len() + 1).min(for_each);
        let slowdown = ((lanes.len() + 1) * own_running).min(others + own_running).min(in_all);
        let sharing = cost * (slowdown - 1) as f64;
        if own.len() < for_each && others + own.len() < in_all {
            return sharing;
        }
        // Clients take turns, so no more of another's requests go first than of its own.
        let waiting = |lane: &[&Entry]| {
            lane.iter().filter(|entry| entry.started.is_none()).map(|entry| entry.cost).collect_vec()
        };
        let own = waiting(&own);
        let ahead: f64 = lanes.values().flat_map(|lane| waiting(lane).into_iter().take(own.len() + 1)).sum();
        sharing + ahead + own.iter().sum::<f64>()
    }

    fn advance_clock(&mut self, now: Instant) {
        self.clock += (now - self.clock_set).as_secs_f64() / self.running.max(1) as f64;
        self.clock_set = now;
    }

    pub fn start(&mut self, ticket: &Ticket, now: Instant) {
        self.advance_clock(now);
        self.running += 1;
        if let Some(entry) = self.entries.get_mut(&ticket.number) {
            entry.started = Some(self.clock);
        }
    }

    pub fn leave(&mut self, ticket: &Ticket, has_succeeded: bool, now: Instant) {
        let Some(started) = self.entries.remove(&ticket.number).and_then(|entry| entry.started) else {
            return;
        };
        self.advance_clock(now);
        self.running -= 1;
        if has_succeeded {
            self.costs.learn(&ticket.caller, self.clock - started);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    const BOUNDS: Bounds = Bounds { for_each: 4, in_all: 9, size: 64, wait: Duration::from_secs(2) };

    fn visitor(host: u8) -> Caller {
        let client = Client::At([192, 0, 2, host].into());
        Caller { client, is_trusted: false, route: "/check".to_owned(), bytes: 3_000 }
    }

    /// A machine on which a check has taken so long.
    fn machine(milliseconds: u64) -> (Admission, Instant) {
        let start = Instant::now();
        let (mut admission, now) =
            (Admission::new(BOUNDS, start), start + Duration::from_millis(milliseconds));
        let ticket = admission.admit(visitor(0), start).unwrap();
        admission.start(&ticket, start);
        admission.leave(&ticket, true, now);
        (admission, now)
    }

    /// Up to the first refusal. The first `running` of them start.
    fn admit_all(
        admission: &mut Admission,
        callers: impl Iterator<Item = Caller>,
        running: usize,
        now: Instant,
    ) -> Vec<Ticket> {
        let admit = |(number, caller)| {
            admission.admit(caller, now).inspect(|ticket| {
                if number < running {
                    admission.start(ticket, now);
                }
            })
        };
        callers.enumerate().map_while(admit).collect()
    }

    #[test]
    fn a_slower_machine_takes_on_fewer_requests() {
        let admitted = [1, 45, 120, 450].map(|milliseconds| {
            let (mut admission, now) = machine(milliseconds);
            admit_all(&mut admission, (0..200).map(visitor), BOUNDS.in_all, now).len()
        });
        assert_eq!(admitted, [72, 46, 18, 5]);
    }

    #[test]
    fn a_flood_is_refused_while_others_are_not() {
        for (milliseconds, expected) in [(1, 64), (120, 18)] {
            let (mut admission, now) = machine(milliseconds);
            let flood = admit_all(&mut admission, iter::repeat_n(visitor(1), 200), BOUNDS.for_each, now);
            assert_eq!(flood.len(), expected);
            let other = admission.admit(visitor(2), now).unwrap();
            assert!(!Arc::ptr_eq(&other.lane.running, &flood[0].lane.running));
            assert!(Arc::ptr_eq(&flood[1].lane.running, &flood[0].lane.running));
        }
    }

    #[test]
    fn requests_that_ran_together_are_each_charged_their_share() {
        let start = Instant::now();
        let mut admission = Admission::new(BOUNDS, start);
        for ticket in admit_all(&mut admission, (0..4).map(visitor), 4, start) {
            admission.leave(&ticket, true, start + Duration::from_secs(1));
        }
        assert!((admission.costs.estimate(&visitor(0)) - 0.25).abs() < 1e-9);
    }

    #[test]
    fn a_scripts_pool_of_threads_is_served_until_it_grows() {
        let (mut admission, now) = machine(450);
        let script = Caller { is_trusted: true, ..visitor(1) };
        let pool = admit_all(&mut admission, iter::repeat_n(script.clone(), 24), BOUNDS.for_each, now);
        assert_eq!(pool.len(), 24);
        let later = now + Duration::from_secs(2);
        admission.leave(&pool[0], true, later);
        assert!(admission.admit(script.clone(), later).is_some());
        assert!(admission.admit(script.clone(), later).is_none());
        admission.leave(&pool[1], true, later);
        assert!(admission.admit(script, later).is_none());
    }
}
