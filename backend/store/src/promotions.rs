//! Which detector is live.

use anyhow::{Result, ensure};
use sqlx::{query, query_scalar};

use crate::{Refusal, Store, now};

impl Store {
    /// The promotions that stand, the live one first.
    pub async fn promoted(&self) -> Result<Vec<String>> {
        Ok(query_scalar("SELECT detector FROM promotions WHERE rolled_back IS NULL ORDER BY number DESC")
            .fetch_all(&self.pool)
            .await?)
    }

    pub async fn promote(&self, detector: &str, member: &str) -> Result<()> {
        let insert = query(
            "INSERT INTO promotions SELECT COALESCE(MAX(number), 0) + 1, $1, $2, $3, NULL FROM promotions",
        );
        Ok(insert.bind(detector).bind(member).bind(now()).execute(&self.pool).await.map(drop)?)
    }

    pub async fn roll_back(&self) -> Result<()> {
        let update = query(
            "UPDATE promotions SET rolled_back = $1 WHERE number = (SELECT MAX(number) FROM promotions WHERE rolled_back IS NULL)",
        );
        let changed = update.bind(now()).execute(&self.pool).await?.rows_affected();
        ensure!(changed == 1, Refusal::Conflict("There is no promotion to roll back.".to_owned()));
        Ok(())
    }
}
