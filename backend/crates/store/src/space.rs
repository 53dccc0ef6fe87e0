//! The space that rows take, and the removal of those that have served their purpose.

use anyhow::Result;
use sqlx::{Any, AssertSqlSafe, query, query_as, query_scalar};

use crate::{Store, database::Backend};

const IDS_AT_ONCE: usize = 500;

/// What names a job's files, without its request.
pub struct JobOutline {
    pub id: String,
    pub title: String,
    pub state: String,
}

impl Store {
    /// Of those of these jobs that exist.
    pub async fn job_outlines(&self, ids: &[String]) -> Result<Vec<JobOutline>> {
        let mut outlines = Vec::new();
        for ids in ids.chunks(IDS_AT_ONCE) {
            let places: Vec<String> = (1..=ids.len()).map(|place| format!("${place}")).collect();
            let sql = format!("SELECT id, title, state FROM jobs WHERE id IN ({})", places.join(", "));
            let mut select = query_as::<Any, (String, String, String)>(AssertSqlSafe(sql));
            for id in ids {
                select = select.bind(id);
            }
            for (id, title, state) in select.fetch_all(&self.pool).await? {
                outlines.push(JobOutline { id, title, state });
            }
        }
        Ok(outlines)
    }

    pub async fn is_any_running(&self, kind: &str) -> Result<bool> {
        let running = query("SELECT id FROM jobs WHERE state = 'running' AND kind = $1 LIMIT 1").bind(kind);
        Ok(running.fetch_optional(&self.pool).await?.is_some())
    }

    /// Each one's id and name.
    pub async fn dataset_names(&self) -> Result<Vec<(String, String)>> {
        Ok(query_as("SELECT id, name FROM datasets").fetch_all(&self.pool).await?)
    }

    pub async fn database_bytes(&self) -> Result<u64> {
        self.bytes(match self.backend {
            Backend::Sqlite { .. } => {
                "SELECT (page_count - freelist_count) * page_size \
                 FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()"
            }
            Backend::Postgres(_) => "SELECT pg_database_size(current_database())",
        })
        .await
    }

    pub async fn reply_bytes(&self) -> Result<u64> {
        self.bytes("SELECT CAST(COALESCE(SUM(OCTET_LENGTH(reply)), 0) AS BIGINT) FROM replies").await
    }

    async fn bytes(&self, sql: &'static str) -> Result<u64> {
        let bytes: i64 = query_scalar(sql).fetch_one(&self.pool).await?;
        Ok(bytes as u64)
    }

    pub async fn delete_replies(&self) -> Result<()> {
        Ok(query("DELETE FROM replies").execute(&self.pool).await.map(drop)?)
    }

    /// Removes the queue's finished tasks, workers that have been gone for a day, and holds on studies that have ended.
    pub async fn remove_finished_tasks(&self) -> Result<()> {
        let cells =
            "DELETE FROM cells WHERE job NOT IN (SELECT id FROM jobs WHERE state IN ('queued', 'running'))";
        query(cells).execute(&self.pool).await?;
        match &self.backend {
            Backend::Sqlite { queue, .. } => {
                for sql in [
                    "DELETE FROM Jobs WHERE status IN ('Done', 'Killed') OR (status = 'Failed' AND attempts >= max_attempts)",
                    "DELETE FROM Workers WHERE last_seen < unixepoch() - 86400 \
                     AND id NOT IN (SELECT lock_by FROM Jobs WHERE lock_by IS NOT NULL)",
                ] {
                    query(sql).execute(queue).await?;
                }
            }
            Backend::Postgres(pool) => {
                for sql in [
                    "DELETE FROM apalis.jobs \
                     WHERE status IN ('Done', 'Killed') OR (status = 'Failed' AND attempts >= max_attempts)",
                    "DELETE FROM apalis.workers WHERE last_seen < now() - interval '1 day' \
                     AND id NOT IN (SELECT lock_by FROM apalis.jobs WHERE lock_by IS NOT NULL)",
                ] {
                    query(sql).execute(pool).await?;
                }
            }
        }
        Ok(())
    }
}
