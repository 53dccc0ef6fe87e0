//! Rate limits that hold across servers, by the generic cell rate algorithm.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use sqlx::{query, query_scalar};

use crate::{Store, sha256};

/// One statement, so that two servers cannot both spend what is left.
const SPEND: &str = "INSERT INTO allowances VALUES ($1, $2 + $3) ON CONFLICT (key_sha256) DO UPDATE \
    SET whole_at = $3 + CASE WHEN allowances.whole_at > $2 THEN allowances.whole_at ELSE $2 END \
    WHERE allowances.whole_at <= $4";

impl Store {
    /// An allowance comes back evenly over `period`, and `cost` is the time in which this spending does.
    /// If too little is left, nothing is spent, and the result is how long to wait.
    pub async fn spend_allowance(
        &self,
        key: &str,
        cost: Duration,
        period: Duration,
    ) -> Result<Option<Duration>> {
        let (key, now) = (sha256(key), Timestamp::now().as_microsecond());
        let [cost, period] = [cost, period].map(|span| span.as_micros() as i64);
        let latest = now + period - cost;
        let spend = query(SPEND).bind(&key).bind(now).bind(cost).bind(latest);
        if spend.execute(&self.pool).await?.rows_affected() == 1 {
            return Ok(None);
        }
        let whole_at = query_scalar("SELECT whole_at FROM allowances WHERE key_sha256 = $1").bind(&key);
        let whole_at: Option<i64> = whole_at.fetch_optional(&self.pool).await?;
        Ok(Some(Duration::from_micros(whole_at.map_or(0, |whole_at| whole_at - latest).max(0) as u64)))
    }

    pub async fn forget_whole_allowances(&self) -> Result<()> {
        let forget = query("DELETE FROM allowances WHERE whole_at <= $1");
        Ok(forget.bind(Timestamp::now().as_microsecond()).execute(&self.pool).await.map(drop)?)
    }
}
