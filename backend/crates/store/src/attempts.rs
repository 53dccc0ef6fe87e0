//! A worker's side of a job. Only the newest attempt may write.

use anyhow::{Context, Result, ensure};
use sqlx::{Any, Transaction, query, query_as, query_scalar};
use wolfcheck_shared::{
    jobs::Job,
    training::{Event, JobState},
};

use crate::{
    Refusal, SharedDetector, Store,
    database::Backend,
    jobs::{append, entering, lock},
};

/// A job that keeps killing its worker must not keep the others waiting.
const MOST_INTERRUPTIONS: i64 = 20;
/// A worker that froze in a transaction would keep its rows locked, and no other could take over.
const LIMIT_IDLE_TIME: &str = "SET LOCAL idle_in_transaction_session_timeout = '30s'";

/// One worker's hold on a job.
#[derive(Clone)]
pub struct Attempt {
    pub job: Job,
    /// Whether the folders that the job names are the library's.
    pub is_confined: bool,
    pub(crate) number: i64,
}

#[derive(Debug, thiserror::Error)]
#[error("The job was cancelled, or another worker has taken it over")]
pub struct Superseded;

impl Store {
    /// Starts a new attempt, which shuts out any earlier one. `None` if the job is not to be run.
    pub async fn claim_job(&self, id: &str) -> Result<Option<Attempt>> {
        let mut transaction = self.begin_as_worker().await?;
        let job = match lock(&mut transaction, id).await {
            Ok(job) if matches!(job.state, JobState::Queued | JobState::Running) => job,
            Err(error) if !error.is::<Refusal>() => return Err(error),
            _ => return Ok(None),
        };
        let was_interrupted = job.state == JobState::Running;
        let update = query_as(
            "UPDATE jobs SET attempt = attempt + 1, interruptions = interruptions + $2 WHERE id = $1 RETURNING attempt, interruptions, confined",
        );
        let (number, interruptions, confined): (i64, i64, i64) =
            update.bind(id).bind(i64::from(was_interrupted)).fetch_one(&mut *transaction).await?;
        let (state, message) = match interruptions {
            MOST_INTERRUPTIONS.. => (
                JobState::Failed,
                Some("Its worker keeps dying, perhaps for lack of memory. Try a smaller batch or depth."),
            ),
            _ => (
                JobState::Running,
                was_interrupted.then_some("Its worker stopped, so it goes on from its last checkpoint."),
            ),
        };
        // Those of earlier attempts.
        query("DELETE FROM cells WHERE job = $1").bind(id).execute(&mut *transaction).await?;
        append(&mut transaction, id, &Event::State { state, message: message.map(str::to_owned) }).await?;
        transaction.commit().await?;
        Ok((state == JobState::Running).then_some(Attempt { job, is_confined: confined == 1, number }))
    }

    pub async fn ensure_current(&self, attempt: &Attempt) -> Result<()> {
        let found = query("SELECT 1 FROM jobs WHERE id = $1 AND attempt = $2 AND state = 'running'")
            .bind(&attempt.job.id)
            .bind(attempt.number);
        found.fetch_optional(&self.pool).await?.map(drop).context(Superseded)
    }

    /// The attempt under way, for a worker that helps with it.
    pub async fn running_attempt(&self, id: &str) -> Result<Option<Attempt>> {
        let found = query_as::<_, (i64, i64)>(
            "SELECT attempt, confined FROM jobs WHERE id = $1 AND state = 'running'",
        );
        let Some((number, confined)) = found.bind(id).fetch_optional(&self.pool).await? else {
            return Ok(None);
        };
        Ok(Some(Attempt { job: self.job(id).await?, is_confined: confined == 1, number }))
    }

    /// The digest of the inputs that the job's checkpoints were made from, if one was recorded.
    pub async fn inputs_of(&self, attempt: &Attempt) -> Result<Option<String>> {
        let found =
            query_scalar("SELECT inputs_sha256 FROM jobs WHERE id = $1 AND inputs_sha256 IS NOT NULL");
        Ok(found.bind(&attempt.job.id).fetch_optional(&self.pool).await?)
    }

    pub async fn record_inputs(&self, attempt: &Attempt, digest: &str) -> Result<()> {
        let mut transaction = self.hold(attempt, false).await?;
        let update = query("UPDATE jobs SET inputs_sha256 = $2 WHERE id = $1").bind(&attempt.job.id);
        update.bind(digest).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn record(&self, attempt: &Attempt, event: &Event) -> Result<()> {
        let mut transaction =
            self.hold(attempt, matches!(event, Event::Round { .. } | Event::Cell { .. })).await?;
        append(&mut transaction, &attempt.job.id, event).await?;
        Ok(transaction.commit().await?)
    }

    /// Ends the job with its detector. `place` runs while no other attempt can start, and may give a row to list.
    pub async fn finish(
        &self,
        attempt: &Attempt,
        saved: &Event,
        place: impl FnOnce() -> Result<Option<SharedDetector>>,
    ) -> Result<()> {
        let mut transaction = self.hold(attempt, true).await?;
        if let Some(detector) = place()? {
            detector.insert(&mut transaction).await?;
        }
        for event in [saved, &entering(JobState::Finished)] {
            append(&mut transaction, &attempt.job.id, event).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// In turn, so that it sees the job of a task that was queued before its transaction ended.
    pub(crate) async fn begin_as_worker(&self) -> Result<Transaction<'static, Any>> {
        self.with_idle_limit(self.begin_in_turn().await?).await
    }

    async fn with_idle_limit(
        &self,
        mut transaction: Transaction<'static, Any>,
    ) -> Result<Transaction<'static, Any>> {
        if matches!(self.backend, Backend::Postgres(_)) {
            query(LIMIT_IDLE_TIME).execute(&mut *transaction).await?;
        }
        Ok(transaction)
    }

    /// Fails with [`Superseded`] unless this attempt is still the job's running one.
    pub(crate) async fn hold(
        &self,
        attempt: &Attempt,
        has_advanced: bool,
    ) -> Result<Transaction<'static, Any>> {
        let mut transaction = self.with_idle_limit(self.pool.begin().await?).await?;
        let hold = query(
            "UPDATE jobs SET interruptions = interruptions * $3 WHERE id = $1 AND attempt = $2 AND state = 'running'",
        );
        let hold = hold.bind(&attempt.job.id).bind(attempt.number).bind(i64::from(!has_advanced));
        ensure!(hold.execute(&mut *transaction).await?.rows_affected() == 1, Superseded);
        Ok(transaction)
    }
}
