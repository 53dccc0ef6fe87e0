//! Which detector is live, and who made it so.

use anyhow::{Result, ensure};
use serde_json::{from_str, to_string};
use sqlx::{query, query_as, query_scalar};
use wolfcheck_shared::{api::STARTER_HARDENED, audit::Action, gate::GateRecord, team::Promotion};

use crate::{Refusal, Store, audit, now};

const IN_FORCE: &str = "SELECT detector FROM promotions WHERE rolled_back IS NULL ORDER BY number DESC";

type Row = (String, String, String, Option<String>, Option<String>, Option<String>, Option<String>);

fn parse(
    (detector, member, created, rolled_back, rolled_back_by, gate, override_reason): Row,
) -> Result<Promotion> {
    let gate = gate.as_deref().map(from_str).transpose()?;
    Ok(Promotion { detector, member, created, rolled_back, rolled_back_by, gate, override_reason })
}

impl Store {
    /// The promotions that stand, the live one first.
    pub async fn promoted(&self) -> Result<Vec<String>> {
        Ok(query_scalar(IN_FORCE).fetch_all(&self.pool).await?)
    }

    /// The newest first.
    pub async fn promotions(&self) -> Result<Vec<Promotion>> {
        let rows = query_as(
            "SELECT detector, member, created, rolled_back, rolled_back_by, gate, override_reason \
             FROM promotions ORDER BY number DESC",
        );
        rows.fetch_all(&self.pool).await?.into_iter().map(parse).collect()
    }

    /// Refused unless the detector that the gate compared it with is still the live one.
    pub async fn promote(
        &self,
        detector: &str,
        member: &str,
        gate: &GateRecord,
        override_reason: Option<&str>,
    ) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        let live: Option<String> = query_scalar(IN_FORCE).fetch_optional(&mut *transaction).await?;
        ensure!(
            live.as_deref().unwrap_or(STARTER_HARDENED) == gate.live,
            Refusal::Conflict("The live detector changed while the gate ran. Try again.".to_owned())
        );
        let insert = query(
            "INSERT INTO promotions (number, detector, member, created, gate, override_reason) \
             SELECT COALESCE(MAX(number), 0) + 1, $1, $2, $3, $4, $5 FROM promotions",
        );
        let insert = insert.bind(detector).bind(member).bind(now());
        insert.bind(to_string(gate)?).bind(override_reason).execute(&mut *transaction).await?;
        audit::record(&mut transaction, member, Action::Promoted, detector).await?;
        Ok(transaction.commit().await?)
    }

    /// Refused unless `from` is still the live detector, and `to` the one before it.
    pub async fn roll_back(&self, from: &str, to: &str, member: &str) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        let promoted: Vec<String> = query_scalar(IN_FORCE).fetch_all(&mut *transaction).await?;
        let previous = promoted.get(1).map_or(STARTER_HARDENED, String::as_str);
        ensure!(
            promoted.first().is_some_and(|live| live == from) && previous == to,
            Refusal::Conflict(
                "Nothing was rolled back, since the live detector has just changed.".to_owned()
            )
        );
        let update = query(
            "UPDATE promotions SET rolled_back = $1, rolled_back_by = $2 WHERE number = (SELECT MAX(number) FROM promotions WHERE rolled_back IS NULL)",
        );
        update.bind(now()).bind(member).execute(&mut *transaction).await?;
        audit::record(&mut transaction, member, Action::RolledBack, &format!("{from}, back to {to}")).await?;
        Ok(transaction.commit().await?)
    }

    /// Takes it off the shared list, and ends its earlier promotions, so that no rollback leads to it.
    pub async fn retire_detector(&self, id: &str, member: &str) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        let live: Option<String> = query_scalar(IN_FORCE).fetch_optional(&mut *transaction).await?;
        ensure!(
            live.as_deref() != Some(id),
            Refusal::Conflict("This detector is live. Promote another, or roll back, first.".to_owned())
        );
        let end = query(
            "UPDATE promotions SET rolled_back = $2, rolled_back_by = $3 WHERE detector = $1 AND rolled_back IS NULL",
        );
        end.bind(id).bind(now()).bind(member).execute(&mut *transaction).await?;
        query("DELETE FROM detectors WHERE id = $1").bind(id).execute(&mut *transaction).await?;
        audit::record(&mut transaction, member, Action::DeletedDetector, id).await?;
        Ok(transaction.commit().await?)
    }
}
