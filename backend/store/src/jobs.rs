//! A job's state and its numbered events. A change of state and its event are one transaction.

use anyhow::{Context, Result, ensure};
use serde_json::{from_str, to_string};
use sqlx::{SqliteConnection, query, query_as, query_scalar};
use wolfcheck_shared::{
    team::{Job, NewJob, StoredDataset},
    training::{Event, JobState, NumberedEvent},
};

use crate::{Refusal, Store, now, random_hex};

const MOST_WAITING: i64 = 100;
/// A job that keeps killing its worker must not keep the others waiting.
const MOST_INTERRUPTIONS: i64 = 20;
const EVENTS_AT_ONCE: i64 = 500;

/// One worker's hold on a job.
#[derive(Clone)]
pub struct Attempt {
    pub job: Job,
    number: i64,
}

#[derive(Debug, thiserror::Error)]
#[error("The job was cancelled, or another worker has taken it over")]
pub struct Superseded;

type JobRow = (String, String, String, String, String, i64, String, String);

fn parse(
    (id, request, dataset_name, mapping, state, tokens_spent, created, created_by): JobRow,
) -> Result<Job> {
    let state = JobState::ALL
        .into_iter()
        .find(|known| known.name() == state)
        .context("A job has an unknown state")?;
    Ok(Job {
        id,
        request: from_str(&request)?,
        dataset_name,
        mapping: from_str(&mapping)?,
        state,
        tokens_spent: tokens_spent as u64,
        created,
        created_by,
    })
}

async fn append(connection: &mut SqliteConnection, job: &str, event: &Event) -> Result<()> {
    let next = query_scalar("UPDATE jobs SET last_event = last_event + 1 WHERE id = $1 RETURNING last_event")
        .bind(job);
    let number: i64 = next.fetch_one(&mut *connection).await?;
    query("INSERT INTO events VALUES ($1, $2, $3)")
        .bind(job)
        .bind(number)
        .bind(to_string(event)?)
        .execute(&mut *connection)
        .await?;
    if let Event::State { state, .. } = event {
        query("UPDATE jobs SET state = $2 WHERE id = $1")
            .bind(job)
            .bind(state.name())
            .execute(connection)
            .await?;
    }
    Ok(())
}

/// Gives the job's state, and holds its row until the transaction ends.
async fn lock(connection: &mut SqliteConnection, job: &str) -> Result<Job> {
    let row = query_as(
        "UPDATE jobs SET id = id WHERE id = $1 RETURNING id, request, dataset_name, mapping, state, tokens_spent, created, created_by",
    );
    parse(row.bind(job).fetch_optional(connection).await?.ok_or(Refusal::Missing("job"))?)
}

fn entering(state: JobState) -> Event {
    Event::State { state, message: None }
}

impl Store {
    pub async fn create_job(&self, request: &NewJob, dataset: &StoredDataset, member: &str) -> Result<Job> {
        let waiting: i64 =
            query_scalar("SELECT COUNT(*) FROM jobs WHERE state = 'queued'").fetch_one(&self.pool).await?;
        ensure!(
            waiting < MOST_WAITING,
            Refusal::Conflict(format!("{MOST_WAITING} jobs are waiting already. Cancel one first."))
        );
        let id = random_hex::<6>()?;
        let mut transaction = self.pool.begin().await?;
        let insert = query(
            "INSERT INTO jobs (id, request, dataset_name, mapping, state, created, created_by) VALUES ($1, $2, $3, $4, 'queued', $5, $6)",
        );
        let insert =
            insert.bind(&id).bind(to_string(request)?).bind(&dataset.name).bind(to_string(&dataset.mapping)?);
        insert.bind(now()).bind(member).execute(&mut *transaction).await?;
        append(&mut transaction, &id, &entering(JobState::Queued)).await?;
        self.enqueue(&id).await?;
        transaction.commit().await?;
        self.job(&id).await
    }

    /// The newest first.
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let rows = query_as(
            "SELECT id, request, dataset_name, mapping, state, tokens_spent, created, created_by FROM jobs ORDER BY created DESC",
        );
        rows.fetch_all(&self.pool).await?.into_iter().map(parse).collect()
    }

    pub async fn job(&self, id: &str) -> Result<Job> {
        let row = query_as(
            "SELECT id, request, dataset_name, mapping, state, tokens_spent, created, created_by FROM jobs WHERE id = $1",
        );
        parse(row.bind(id).fetch_optional(&self.pool).await?.ok_or(Refusal::Missing("job"))?)
    }

    /// The next events after number `after`.
    pub async fn events(&self, job: &str, after: i64) -> Result<Vec<NumberedEvent>> {
        let rows = query_as::<_, (i64, String)>(
            "SELECT number, event FROM events WHERE job = $1 AND number > $2 ORDER BY number LIMIT $3",
        );
        let rows = rows.bind(job).bind(after).bind(EVENTS_AT_ONCE).fetch_all(&self.pool).await?;
        rows.into_iter()
            .map(|(number, event)| Ok(NumberedEvent { number, event: from_str(&event)? }))
            .collect()
    }

    pub async fn cancel_job(&self, id: &str) -> Result<Job> {
        let mut transaction = self.pool.begin().await?;
        let state = lock(&mut transaction, id).await?.state;
        ensure!(
            state.can_cancel(),
            Refusal::Conflict(format!("The job is {}, so it cannot be cancelled.", state.name()))
        );
        append(&mut transaction, id, &entering(JobState::Cancelled)).await?;
        transaction.commit().await?;
        self.job(id).await
    }

    pub async fn resume_job(&self, id: &str, token_budget: Option<u64>) -> Result<Job> {
        let mut transaction = self.pool.begin().await?;
        let Job { state, request, tokens_spent, .. } = lock(&mut transaction, id).await?;
        ensure!(
            state.can_resume(),
            Refusal::Conflict(format!("The job is {}, so it cannot be resumed.", state.name()))
        );
        ensure!(
            token_budget.is_none_or(|budget| budget > tokens_spent),
            Refusal::Invalid(format!(
                "The job has spent {tokens_spent} tokens. Give it a larger budget, or none."
            ))
        );
        let update = query("UPDATE jobs SET request = $2, interruptions = 0 WHERE id = $1").bind(id);
        update.bind(to_string(&NewJob { token_budget, ..request })?).execute(&mut *transaction).await?;
        append(&mut transaction, id, &entering(JobState::Queued)).await?;
        self.enqueue(id).await?;
        transaction.commit().await?;
        self.job(id).await
    }

    /// Starts a new attempt, which shuts out any earlier one. `None` if the job is not to be run.
    pub async fn claim_job(&self, id: &str) -> Result<Option<Attempt>> {
        let mut transaction = self.pool.begin().await?;
        let job = lock(&mut transaction, id).await?;
        if !matches!(job.state, JobState::Queued | JobState::Running) {
            return Ok(None);
        }
        let was_interrupted = job.state == JobState::Running;
        let update = query_as(
            "UPDATE jobs SET attempt = attempt + 1, interruptions = interruptions + $2 WHERE id = $1 RETURNING attempt, interruptions",
        );
        let (number, interruptions): (i64, i64) =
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
        append(&mut transaction, id, &Event::State { state, message: message.map(str::to_owned) }).await?;
        transaction.commit().await?;
        Ok((state == JobState::Running).then_some(Attempt { job, number }))
    }

    pub async fn ensure_current(&self, attempt: &Attempt) -> Result<()> {
        let found = query("SELECT 1 FROM jobs WHERE id = $1 AND attempt = $2 AND state = 'running'")
            .bind(&attempt.job.id)
            .bind(attempt.number);
        found.fetch_optional(&self.pool).await?.map(drop).context(Superseded)
    }

    /// Fails with [`Superseded`] unless this attempt is still the job's running one.
    pub async fn record(&self, attempt: &Attempt, event: &Event) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let hold = query(
            "UPDATE jobs SET interruptions = interruptions * $3 WHERE id = $1 AND attempt = $2 AND state = 'running'",
        );
        let hold = hold
            .bind(&attempt.job.id)
            .bind(attempt.number)
            .bind(i64::from(!matches!(event, Event::Round { .. } | Event::Cell { .. })));
        ensure!(hold.execute(&mut *transaction).await?.rows_affected() == 1, Superseded);
        append(&mut transaction, &attempt.job.id, event).await?;
        Ok(transaction.commit().await?)
    }
}
