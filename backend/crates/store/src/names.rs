//! Who may give a detector a name.
//!
//! A training job has its name from its launch until it finishes or is deleted. A command or an import has a *hold*,
//! which keeps jobs from the name. Holds do not shut each other out, so a killed command can start again at once.

use anyhow::{Result, bail, ensure};
use jiff::SignedDuration;
use sqlx::{AnyConnection, query, query_as};
use wolfcheck_shared::jobs::{JobPayload, TrainingRequest};

use crate::{Refusal, Store, from_now, now, random_hex};

const HOLD: SignedDuration = SignedDuration::from_secs(20);

async fn ensure_no_job_has(connection: &mut AnyConnection, name: &str) -> Result<()> {
    let jobs = query_as::<_, (String, String)>("SELECT kind, state FROM jobs WHERE title = $1").bind(name);
    for (kind, state) in jobs.fetch_all(connection).await? {
        if kind == TrainingRequest::KIND && state != "finished" {
            bail!(Refusal::Conflict(format!(
                "A {state} job has reserved the name {name}. Choose another name, or have that job deleted."
            )));
        }
    }
    Ok(())
}

/// Call it in turn, if the answer is to last.
pub(crate) async fn ensure_free(connection: &mut AnyConnection, name: &str) -> Result<()> {
    ensure_no_job_has(connection, name).await?;
    let hold = query("SELECT id FROM name_holds WHERE name = $1 AND held_until > $2").bind(name).bind(now());
    ensure!(
        hold.fetch_optional(connection).await?.is_none(),
        Refusal::Conflict(format!(
            "A command or an import is making a detector called {name}. Choose another name."
        ))
    );
    Ok(())
}

impl Store {
    /// Fails as the launch of a job with this name would.
    pub async fn ensure_name_is_free(&self, name: &str) -> Result<()> {
        ensure_free(&mut *self.pool.acquire().await?, name).await
    }

    /// Gives the hold's id.
    pub async fn hold_name(&self, name: &str) -> Result<String> {
        let (id, mut transaction) = (random_hex::<12>()?, self.begin_in_turn().await?);
        ensure_no_job_has(&mut transaction, name).await?;
        query("DELETE FROM name_holds WHERE held_until <= $1").bind(now()).execute(&mut *transaction).await?;
        let insert = query("INSERT INTO name_holds VALUES ($1, $2, $3)").bind(&id).bind(name);
        insert.bind(from_now(HOLD)).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(id)
    }

    pub async fn renew_name_hold(&self, id: &str) -> Result<()> {
        let update = query("UPDATE name_holds SET held_until = $2 WHERE id = $1").bind(id);
        Ok(update.bind(from_now(HOLD)).execute(&self.pool).await.map(drop)?)
    }

    pub async fn end_name_hold(&self, id: &str) -> Result<()> {
        Ok(query("DELETE FROM name_holds WHERE id = $1").bind(id).execute(&self.pool).await.map(drop)?)
    }
}
