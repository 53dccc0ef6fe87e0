//! How many jobs are in each state. The counts change with the states, so that reading them scans nothing.

use std::collections::HashMap;

use anyhow::Result;
use sqlx::{AnyConnection, AssertSqlSafe, Column, Row, query};
use wolfcheck_shared::training::JobState;

use crate::Store;

pub(crate) async fn add(connection: &mut AnyConnection, state: JobState, jobs: i64) -> Result<()> {
    let state = state.name();
    let update = query(AssertSqlSafe(format!("UPDATE job_counts SET {state} = {state} + $1")));
    Ok(update.bind(jobs).execute(connection).await.map(drop)?)
}

/// For jobs that came in as rows, from a backup.
pub(crate) async fn recount(connection: &mut AnyConnection) -> Result<()> {
    for state in read(connection).await?.into_keys() {
        let sql = format!("UPDATE job_counts SET {state} = (SELECT COUNT(*) FROM jobs WHERE state = $1)");
        query(AssertSqlSafe(sql)).bind(state).execute(&mut *connection).await?;
    }
    Ok(())
}

async fn read(connection: &mut AnyConnection) -> Result<HashMap<String, i64>> {
    let row = query("SELECT * FROM job_counts").fetch_one(connection).await?;
    row.columns()
        .iter()
        .map(|column| Ok((column.name().to_owned(), row.try_get(column.ordinal())?)))
        .collect()
}

impl Store {
    /// By the name of each state.
    pub async fn count_jobs(&self) -> Result<HashMap<String, i64>> {
        read(&mut *self.pool.acquire().await?).await
    }
}
