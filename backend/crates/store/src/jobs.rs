//! A job's state and its numbered events. A change of state and its event are one transaction.

use anyhow::{Context, Result, ensure};
use serde_json::{from_str, from_value, to_string};
use sqlx::{AnyConnection, Row, any::AnyRow, query, query_as, query_scalar};
use wolfcheck_shared::{
    audit::Action,
    jobs::{Job, JobList, JobPayload, JobQuery, JobRequest, Resumption},
    limits::thousands,
    team::Mapping,
    training::{Event, JobState, NumberedEvent},
};

use crate::{Refusal, Store, Task, audit, job_counts, names, now, random_hex};

const MOST_WAITING: i64 = 100;
const EVENTS_AT_ONCE: i64 = 500;
const USUAL_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1_000;
/// Sorts after every time.
const END_OF_TIME: &str = "9999";

pub struct NewJob<'a, T> {
    pub payload: &'a T,
    /// Made from the job's id.
    pub title: &'a (dyn Fn(&str) -> String + Sync),
    /// The ids of the datasets that it reads. It is listed under the first.
    pub datasets: Vec<String>,
    pub member: &'a str,
}

fn parse(row: AnyRow) -> Result<Job> {
    let text = |column| row.try_get::<String, _>(column);
    Ok(Job {
        id: text("id")?,
        kind: text("kind")?,
        title: text("title")?,
        request: from_str(&text("request")?)?,
        dataset_name: text("dataset_name")?,
        mapping: from_str(&text("mapping")?)?,
        state: from_value(text("state")?.into()).context("A job has an unknown state")?,
        tokens_spent: row.try_get::<i64, _>("tokens_spent")? as u64,
        created: text("created")?,
        created_by: text("created_by")?,
    })
}

pub(crate) async fn link_dataset(connection: &mut AnyConnection, job: &str, dataset: &str) -> Result<()> {
    let insert = query("INSERT INTO job_datasets (job, dataset) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    Ok(insert.bind(job).bind(dataset).execute(connection).await.map(drop)?)
}

pub(crate) async fn append(connection: &mut AnyConnection, job: &str, event: &Event) -> Result<()> {
    let next =
        query_as("UPDATE jobs SET last_event = last_event + 1 WHERE id = $1 RETURNING last_event, state");
    let (number, earlier): (i64, String) = next.bind(job).fetch_one(&mut *connection).await?;
    query("INSERT INTO events VALUES ($1, $2, $3)")
        .bind(job)
        .bind(number)
        .bind(to_string(event)?)
        .execute(&mut *connection)
        .await?;
    if let Event::State { state, .. } = event {
        query("UPDATE jobs SET state = $2, resumes_at = NULL WHERE id = $1")
            .bind(job)
            .bind(state.name())
            .execute(&mut *connection)
            .await?;
        job_counts::add(connection, earlier.parse()?, -1).await?;
        job_counts::add(connection, *state, 1).await?;
    }
    Ok(())
}

/// Gives the job's state, and holds its row until the transaction ends.
pub(crate) async fn lock(connection: &mut AnyConnection, job: &str) -> Result<Job> {
    let row = query("UPDATE jobs SET id = id WHERE id = $1 RETURNING *");
    parse(row.bind(job).fetch_optional(connection).await?.ok_or(Refusal::Missing("job"))?)
}

pub(crate) fn entering(state: JobState) -> Event {
    Event::State { state, message: None }
}

impl Store {
    pub async fn create_job<T: JobPayload>(&self, job: NewJob<'_, T>) -> Result<Job> {
        let waiting: i64 =
            query_scalar("SELECT COUNT(*) FROM jobs WHERE state = 'queued'").fetch_one(&self.pool).await?;
        ensure!(
            waiting < MOST_WAITING,
            Refusal::Conflict(format!("{MOST_WAITING} jobs are waiting already. Cancel one first."))
        );
        let id = random_hex::<6>()?;
        let (title, mut transaction) = ((job.title)(&id), self.begin_in_turn().await?);
        if T::MAKES_DETECTOR {
            names::ensure_free(&mut transaction, &title).await?;
        }
        let mut datasets: Vec<(String, String)> = Vec::new();
        for dataset in &job.datasets {
            let found = query_as("SELECT name, mapping FROM datasets WHERE id = $1").bind(dataset);
            datasets.push(found.fetch_optional(&mut *transaction).await?.ok_or(Refusal::Missing("dataset"))?);
        }
        let (name, mapping) = datasets.first().map_or(("", "{}"), |(name, mapping)| (name, mapping));
        let insert = query(
            "INSERT INTO jobs (id, kind, title, request, dataset_name, mapping, state, created, created_by, confined) \
             VALUES ($1, $2, $3, $4, $5, $6, 'queued', $7, $8, 1)",
        );
        let insert = insert.bind(&id).bind(T::KIND).bind(title).bind(to_string(job.payload)?);
        insert.bind(name).bind(mapping).bind(now()).bind(job.member).execute(&mut *transaction).await?;
        for (dataset, (_, mapping)) in job.datasets.iter().zip(&datasets) {
            let link = query("INSERT INTO job_datasets VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
            link.bind(&id).bind(dataset).bind(mapping).execute(&mut *transaction).await?;
        }
        job_counts::add(&mut transaction, JobState::Queued, 1).await?;
        append(&mut transaction, &id, &entering(JobState::Queued)).await?;
        self.enqueue(Task::Run(id.clone())).await?;
        transaction.commit().await?;
        self.job(&id).await
    }

    /// One page, the newest first.
    pub async fn jobs(&self, page: &JobQuery) -> Result<JobList> {
        let limit = page.limit.unwrap_or(USUAL_PAGE);
        ensure!(
            (1..=LARGEST_PAGE).contains(&limit),
            Refusal::Invalid(format!("The limit is from 1 to {}.", thousands(LARGEST_PAGE)))
        );
        // The cursor holds the job's time, so that it outlasts the job.
        let cursor = page.before.as_deref().map_or(Some((END_OF_TIME, "")), |cursor| cursor.split_once('_'));
        let (created, id) = cursor
            .ok_or_else(|| Refusal::Invalid("`before` must be the `next` of another page.".to_owned()))?;
        let rows = match &page.kind {
            Some(kind) => query(
                "SELECT * FROM jobs WHERE kind = $1 AND (created, id) < ($2, $3) \
                 ORDER BY created DESC, id DESC LIMIT $4",
            )
            .bind(kind),
            None => query(
                "SELECT * FROM jobs WHERE (created, id) < ($1, $2) ORDER BY created DESC, id DESC LIMIT $3",
            ),
        };
        let rows = rows.bind(created).bind(id).bind(limit as i64 + 1).fetch_all(&self.pool).await?;
        let has_more = rows.len() > limit;
        let jobs: Vec<Job> = rows.into_iter().take(limit).map(parse).collect::<Result<_>>()?;
        let next = jobs.last().filter(|_| has_more).map(|last| format!("{}_{}", last.created, last.id));
        Ok(JobList { jobs, next })
    }

    /// The mapping that one of the job's datasets had at launch, if it was kept.
    pub async fn mapping_at_launch(&self, job: &str, dataset: &str) -> Result<Option<Mapping>> {
        let found = query_scalar::<_, String>(
            "SELECT mapping FROM job_datasets WHERE job = $1 AND dataset = $2 AND mapping IS NOT NULL",
        );
        let found = found.bind(job).bind(dataset).fetch_optional(&self.pool).await?;
        Ok(found.as_deref().map(from_str).transpose()?)
    }

    pub async fn job(&self, id: &str) -> Result<Job> {
        let row = query("SELECT * FROM jobs WHERE id = $1");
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

    pub async fn resume_job(&self, id: &str, resumption: &Resumption) -> Result<Job> {
        let mut transaction = self.begin_in_turn().await?;
        let Job { state, request, tokens_spent, .. } = lock(&mut transaction, id).await?;
        ensure!(
            state.can_resume(),
            Refusal::Conflict(format!("The job is {}, so it cannot be resumed.", state.name()))
        );
        ensure!(
            !resumption.no_budget || resumption.token_budget.is_none(),
            Refusal::Invalid("Give a budget or ask for none, but not both.".to_owned())
        );
        let token_budget = resumption.token_budget.or(request.token_budget).filter(|_| !resumption.no_budget);
        // A job that was stopped for another reason may have bought all that it needs.
        let needs_tokens = state == JobState::Paused || resumption.token_budget.is_some();
        ensure!(
            !needs_tokens || token_budget.is_none_or(|budget| budget > tokens_spent),
            Refusal::Invalid(format!(
                "The job has spent {} tokens. Give it a larger budget, or ask for no budget.",
                thousands(tokens_spent as usize)
            ))
        );
        let deleted = query(
            "SELECT job FROM job_datasets WHERE job = $1 AND NOT EXISTS (SELECT 1 FROM datasets WHERE id = dataset)",
        );
        ensure!(
            deleted.bind(id).fetch_optional(&mut *transaction).await?.is_none(),
            Refusal::Conflict("A dataset of this job has been deleted, so it cannot be resumed.".to_owned())
        );
        let update =
            query("UPDATE jobs SET request = $2, interruptions = 0, outages = 0 WHERE id = $1").bind(id);
        update.bind(to_string(&JobRequest { token_budget, ..request })?).execute(&mut *transaction).await?;
        append(&mut transaction, id, &entering(JobState::Queued)).await?;
        self.enqueue(Task::Run(id.to_owned())).await?;
        transaction.commit().await?;
        self.job(id).await
    }

    /// With its events, checkpoints and report. A detector that it made stays.
    pub async fn delete_job(&self, id: &str, member: &str) -> Result<Job> {
        let mut transaction = self.pool.begin().await?;
        let job = lock(&mut transaction, id).await?;
        ensure!(
            !job.state.can_cancel(),
            Refusal::Conflict(format!("The job is {}. Cancel it first.", job.state.name()))
        );
        for sql in [
            "DELETE FROM events WHERE job = $1",
            "DELETE FROM job_datasets WHERE job = $1",
            "DELETE FROM cells WHERE job = $1",
            "DELETE FROM jobs WHERE id = $1",
        ] {
            query(sql).bind(id).execute(&mut *transaction).await?;
        }
        job_counts::add(&mut transaction, job.state, -1).await?;
        audit::record(&mut transaction, member, Action::DeletedJob, &job.title).await?;
        transaction.commit().await?;
        for folder in ["checkpoints", "reports"] {
            self.prune_files(&format!("{folder}/{id}"), &[]).await?;
        }
        Ok(job)
    }
}
