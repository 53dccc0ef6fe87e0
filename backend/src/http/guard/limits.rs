//! How often a client may do a thing, and how many at once.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use parking_lot::Mutex;

use super::{Client, shared::SharedAllowance};
use crate::http::error::ApiError;

pub struct RateLimit {
    /// In the plural.
    what: &'static str,
    most: NonZeroU32,
    period: Duration,
    /// This server's own count. It spares the database a flood, and holds while the database is down.
    limiter: DefaultKeyedRateLimiter<Client>,
    shared: SharedAllowance,
}

impl RateLimit {
    /// All of it can be spent at once, and it comes back evenly over `period`.
    pub fn new(what: &'static str, most: NonZeroU32, period: Duration, shared: SharedAllowance) -> Self {
        let quota = Quota::with_period((period / most.get()).max(Duration::from_nanos(1)));
        let limiter = RateLimiter::keyed(quota.expect("it is not zero").allow_burst(most));
        Self { what, most, period, limiter, shared }
    }

    /// No request costs more than half of it, so that the largest can still be made.
    pub async fn spend(&self, client: Client, cost: u32) -> Result<(), ApiError> {
        let cost = NonZeroU32::new(cost.min(self.most.get().div_ceil(2)));
        let (Some(cost), Client::At(address)) = (cost, client) else { return Ok(()) };
        let own = self.limiter.check_key_n(&client, cost).map_err(anyhow::Error::from)?;
        let mut wait = own.err().map(|refusal| refusal.wait_time_from(self.limiter.clock().now()));
        if wait.is_none() {
            let (key, cost) =
                (format!("{} {address}", self.what), self.period / self.most.get() * cost.get());
            wait = self.shared.spend(key, cost, self.period).await;
        }
        wait.map_or(Ok(()), |wait| Err(ApiError::TooOften(self.what, wait.as_secs() + 1)))
    }

    pub fn forget_idle_clients(&self) {
        self.limiter.retain_recent();
        self.limiter.shrink_to_fit();
    }
}

type Taken = Arc<Mutex<HashMap<Client, usize>>>;

pub struct ConcurrencyLimit {
    what: &'static str,
    for_each: usize,
    in_all: usize,
    taken: Taken,
}

/// It is given back when it is dropped.
pub struct Permit(Client, Taken);

impl ConcurrencyLimit {
    pub fn new(what: &'static str, for_each: usize, in_all: usize) -> Self {
        Self { what, for_each, in_all, taken: Taken::default() }
    }

    pub fn acquire(&self, client: Client) -> Result<Permit, ApiError> {
        let mut taken = self.taken.lock();
        if taken.values().sum::<usize>() >= self.in_all {
            return Err(ApiError::Busy);
        }
        let own = taken.entry(client).or_default();
        if client != Client::Local && *own >= self.for_each {
            return Err(ApiError::TooOften(self.what, 1));
        }
        *own += 1;
        Ok(Permit(client, self.taken.clone()))
    }

    pub fn taken(&self) -> usize {
        self.taken.lock().values().sum()
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut taken = self.1.lock();
        if let Some(own @ 2..) = taken.remove(&self.0) {
            taken.insert(self.0, own - 1);
        }
    }
}
