//! Jobs that wait for an outside service. They are paused, so that their worker can take others.

use anyhow::Result;
use jiff::SignedDuration;
use sqlx::{query, query_scalar};
use wolfcheck_shared::training::{Event, JobState};

use crate::{
    Attempt, Store, Task, from_now,
    jobs::{append, entering},
    now,
};

/// In seconds. The last is repeated.
const WAITS: [i64; 6] = [3, 10, 30, 60, 120, 300];
/// About four hours. A service that is down for longer has more likely moved.
const MOST_OUTAGES: i64 = 50;

/// Before the next try, after this many outages in a row.
fn seconds_to_wait(outages: i64) -> Option<i64> {
    (outages <= MOST_OUTAGES).then(|| WAITS[(outages as usize).clamp(1, WAITS.len()) - 1])
}

impl Store {
    /// Pauses the job, and says when it goes on. The waits start over if this attempt bought any reply.
    pub async fn pause_for_outage(&self, attempt: &Attempt, cause: &str) -> Result<()> {
        let (job, mut transaction) = (&attempt.job, self.hold(attempt, false).await?);
        let count = query_scalar(
            "UPDATE jobs SET outages = CASE WHEN tokens_spent > $2 THEN 1 ELSE outages + 1 END \
             WHERE id = $1 RETURNING outages",
        );
        let count = count.bind(&job.id).bind(job.tokens_spent as i64);
        let wait = seconds_to_wait(count.fetch_one(&mut *transaction).await?);
        let outlook = match wait {
            Some(seconds) => format!("The job tries again by itself in {seconds} seconds."),
            None => "It has been so for hours. Resume the job once the LLM is back.".to_owned(),
        };
        let message = Some(format!("{}. {outlook}", cause.trim_end_matches('.')));
        append(&mut transaction, &job.id, &Event::State { state: JobState::Paused, message }).await?;
        if let Some(seconds) = wait {
            let update = query("UPDATE jobs SET resumes_at = $2 WHERE id = $1").bind(&job.id);
            update.bind(from_now(SignedDuration::from_secs(seconds))).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Queues the jobs whose wait is over. Any number of workers may call it, and it writes only if there is one.
    pub async fn resume_due_jobs(&self) -> Result<()> {
        let due = query_scalar::<_, String>("SELECT id FROM jobs WHERE resumes_at <= $1").bind(now());
        for id in due.fetch_all(&self.pool).await? {
            let mut transaction = self.begin_as_worker().await?;
            let take = query("UPDATE jobs SET resumes_at = NULL WHERE id = $1 AND resumes_at <= $2");
            if take.bind(&id).bind(now()).execute(&mut *transaction).await?.rows_affected() == 1 {
                append(&mut transaction, &id, &entering(JobState::Queued)).await?;
                self.enqueue(Task::Run(id)).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}

#[test]
fn the_waits_grow_and_end() {
    let waits = [1, 2, 6, MOST_OUTAGES, MOST_OUTAGES + 1].map(seconds_to_wait);
    assert_eq!(waits, [Some(3), Some(10), Some(300), Some(300), None]);
}
