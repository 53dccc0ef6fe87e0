//! All rows at one moment, as JSON lines that either database can load.

use std::io::{BufRead, Write};

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use serde_json::{Map, Value, json};
use sqlx::{Any, AnyConnection, AssertSqlSafe, Column, Row, any::AnyRow, query, query_scalar};
use wolfcheck_shared::audit::Action;

use crate::{
    SharedDetector, Store, Task, audit,
    database::{Backend, MIGRATIONS},
    job_counts,
    markers::{self, RESTORE},
    upgrade::upgrade_jobs,
};

/// A table comes after those that it refers to. Sessions, invitations and the queue are not worth keeping.
const TABLES: &[&str] = &[
    "members",
    "tokens",
    "datasets",
    "jobs",
    "job_datasets",
    "events",
    "replies",
    "promotions",
    "reviews",
    "fact_check_sources",
    "fact_checks",
    "audit_log",
];

pub struct Snapshot<'a>(pub &'a Store);

/// What is committed together with a backup's rows.
pub struct Restoration<'a> {
    /// By which [`Snapshot::was_loaded`] tells whether they were.
    pub id: &'a str,
    pub detectors: &'a [SharedDetector],
    pub member: &'a str,
    pub file_name: &'a str,
}

type TableRow = (String, Map<String, Value>);

fn newest_migration() -> i64 {
    MIGRATIONS.iter().map(|migration| migration.version).max().unwrap_or(0)
}

impl Snapshot<'_> {
    pub async fn write(&self, mut output: impl Write) -> Result<()> {
        let mut transaction = self.0.pool.begin().await?;
        if matches!(self.0.backend, Backend::Postgres(_)) {
            query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ").execute(&mut *transaction).await?;
        }
        writeln!(output, "{}", json!({"migration": newest_migration()}))?;
        for &table in TABLES {
            let mut rows = query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *transaction);
            while let Some(row) = rows.try_next().await? {
                writeln!(output, "{}", json!([table, cells_of(&row)?]))?;
            }
        }
        Ok(output.flush()?)
    }

    /// The feed does not count, since a server loads it unasked. Nor does the audit log, which a failed sign-in adds to.
    pub async fn is_empty(&self) -> Result<bool> {
        for table in TABLES.iter().copied().filter(|table| !["fact_checks", "audit_log"].contains(table)) {
            let filter =
                if table == "fact_check_sources" { "WHERE kind <> 'feed' AND is_complete = 1" } else { "" };
            let any = query(AssertSqlSafe(format!("SELECT * FROM {table} {filter} LIMIT 1")));
            if any.fetch_optional(&self.0.pool).await?.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fails if the rows cannot be read, and needs no database.
    pub fn verify(input: impl BufRead) -> Result<()> {
        rows_of(input)?.try_for_each(|row| row.map(drop))
    }

    pub async fn was_loaded(&self, restoration: &str) -> Result<bool> {
        Ok(self.0.marker(RESTORE).await?.as_deref() == Some(restoration))
    }

    /// All or nothing. Rows of an older version are upgraded, and unfinished jobs are queued again.
    pub async fn load(&self, input: impl BufRead, restoration: Restoration<'_>) -> Result<()> {
        let rows = rows_of(input)?;
        let mut transaction = self.0.begin_in_turn().await?;
        for sql in ["DELETE FROM fact_checks", "DELETE FROM fact_check_sources"] {
            query(sql).execute(&mut *transaction).await?;
        }
        for row in rows {
            let (table, cells) = row?;
            insert(&mut transaction, &table, cells).await?;
        }
        upgrade_jobs(&mut transaction).await?;
        job_counts::recount(&mut transaction).await?;
        for detector in restoration.detectors {
            detector.insert(&mut transaction).await?;
        }
        markers::set(&mut transaction, RESTORE, restoration.id).await?;
        audit::record(&mut transaction, restoration.member, Action::RestoredBackup, restoration.file_name)
            .await?;
        let unfinished =
            query_scalar("SELECT id FROM jobs WHERE state IN ('queued', 'running') ORDER BY created");
        for job in unfinished.fetch_all(&mut *transaction).await? {
            self.0.enqueue(Task::Run(job)).await?;
        }
        Ok(transaction.commit().await?)
    }
}

fn rows_of(input: impl BufRead) -> Result<impl Iterator<Item = Result<TableRow>>> {
    let damaged = "Its rows are damaged";
    let mut lines = input.lines();
    let header: Value = serde_json::from_str(&lines.next().context(damaged)??).context(damaged)?;
    ensure!(
        header["migration"].as_i64().context(damaged)? <= newest_migration(),
        "It needs a newer Wolfcheck"
    );
    Ok(lines.map(move |line| serde_json::from_str::<TableRow>(&line.context(damaged)?).context(damaged)))
}

/// Without those that are null.
fn cells_of(row: &AnyRow) -> Result<Map<String, Value>> {
    let mut cells = Map::new();
    for (index, column) in row.columns().iter().enumerate() {
        let text = row.try_get::<Option<String>, _>(index).map(|text| text.map(Value::from));
        let value = text.or_else(|_| row.try_get::<i64, _>(index).map(|number| Some(number.into())))?;
        cells.extend(value.map(|value| (column.name().to_owned(), value)));
    }
    Ok(cells)
}

async fn insert(connection: &mut AnyConnection, table: &str, cells: Map<String, Value>) -> Result<()> {
    let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let columns: Vec<&str> = cells.keys().map(String::as_str).collect();
    ensure!(TABLES.contains(&table) && columns.iter().all(is_name), "It names an unknown table or column");
    let places: Vec<String> = (1..=columns.len()).map(|place| format!("${place}")).collect();
    let sql = format!("INSERT INTO {table} ({}) VALUES ({})", columns.join(", "), places.join(", "));
    let mut insert = query::<Any>(AssertSqlSafe(sql));
    for value in cells.values() {
        insert = match (value.as_str(), value.as_i64()) {
            (Some(text), _) => insert.bind(text),
            (_, Some(number)) => insert.bind(number),
            _ => bail!("A cell is neither text nor a whole number"),
        };
    }
    Ok(insert.execute(connection).await.map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Location;

    /// These expire, are derived, or describe one installation. A backup holds the detectors as folders.
    const LEFT_OUT: &[&str] = &[
        "_sqlx_migrations",
        "allowances",
        "cells",
        "detectors",
        "invitations",
        "job_counts",
        "markers",
        "name_holds",
        "password_resets",
        "tower_sessions",
        "turns",
        "visitor_tokens",
    ];

    #[tokio::test]
    async fn a_table_is_left_out_of_backups_only_on_purpose() {
        let folder = tempfile::tempdir().unwrap();
        let store =
            Store::open(&Location { data_dir: folder.path().into(), ..Location::default() }).await.unwrap();
        let names = query_scalar("SELECT name FROM sqlite_master WHERE type = 'table'");
        let mut tables: Vec<String> = names.fetch_all(&store.pool).await.unwrap();
        tables.retain(|table| ![TABLES, LEFT_OUT].concat().contains(&table.as_str()));
        assert_eq!(tables, Vec::<String>::new());
    }
}
