//! The audit log. No route or command changes an entry.

use anyhow::Result;
use jiff::Timestamp;
use sqlx::{AnyConnection, query, query_as};
use wolfcheck_shared::audit::{Action, AuditEntry, AuditPage};

use crate::{Store, now, random_hex};

const PAGE_ROWS: usize = 50;
const LONGEST_SUBJECT: usize = 300;
/// An id holds only digits and the letters a to f.
const AFTER_EVERY_ID: &str = "z";

/// Call it in the transaction that makes the change, so that neither is stored without the other.
pub(crate) async fn record(
    connection: &mut AnyConnection,
    actor: &str,
    action: Action,
    subject: &str,
) -> Result<()> {
    let id = format!("{:020}{}", Timestamp::now().as_nanosecond(), random_hex::<4>()?);
    let subject: String = subject.chars().filter(|c| !c.is_control()).take(LONGEST_SUBJECT).collect();
    let insert = query("INSERT INTO audit_log VALUES ($1, $2, $3, $4, $5)").bind(id).bind(now());
    Ok(insert.bind(actor).bind(action.name()).bind(subject).execute(connection).await.map(drop)?)
}

fn parse(
    (id, created, actor, action, subject): (String, String, String, String, String),
) -> Result<AuditEntry> {
    Ok(AuditEntry { id, created, actor, action: action.parse()?, subject })
}

impl Store {
    /// For a change that was made outside the database.
    pub async fn audit(&self, actor: &str, action: Action, subject: &str) -> Result<()> {
        let mut connection = self.pool.acquire().await?;
        record(&mut connection, actor, action, subject).await
    }

    /// The newest entries that are older than the one with the id `before`.
    pub async fn audit_log(&self, action: Option<Action>, before: Option<&str>) -> Result<AuditPage> {
        let select = query_as(match action {
            Some(_) => "SELECT * FROM audit_log WHERE id < $1 AND action = $3 ORDER BY id DESC LIMIT $2",
            None => "SELECT * FROM audit_log WHERE id < $1 ORDER BY id DESC LIMIT $2",
        });
        let mut select = select.bind(before.unwrap_or(AFTER_EVERY_ID)).bind(PAGE_ROWS as i64 + 1);
        if let Some(action) = action {
            select = select.bind(action.name());
        }
        let rows = select.fetch_all(&self.pool).await?;
        let has_more = rows.len() > PAGE_ROWS;
        let entries = rows.into_iter().take(PAGE_ROWS).map(parse).collect::<Result<Vec<_>>>()?;
        let older = entries.last().filter(|_| has_more).map(|entry| entry.id.clone());
        Ok(AuditPage { entries, older })
    }
}
