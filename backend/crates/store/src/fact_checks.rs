//! The archive of fact-checks: its sources, and the version of each fact-check that counts.

use anyhow::{Context, Result, ensure};
use serde_json::{from_str, to_string};
use sqlx::{AnyConnection, Row, any::AnyRow, query, query_scalar};
use wolfcheck_shared::{
    audit::Action,
    evidence::{FactCheck, FactCheckSource, SourceKind},
};

use crate::{Refusal, Store, audit::record, now, random_hex, sha256};

const TEAM: &str = "team";
const TEAM_NAME: &str = "Added or corrected by the team";
const PAGE_ROWS: i64 = 1_000;

/// Selects the rows of complete sources that no later row with the same id overrides.
macro_rules! current_rows {
    ($rest:literal) => {
        concat!(
            "SELECT own.fact_check FROM fact_checks own \
             WHERE own.source IN (SELECT id FROM fact_check_sources WHERE is_complete = 1) AND NOT EXISTS ( \
                 SELECT 1 FROM fact_checks later JOIN fact_check_sources s ON s.id = later.source \
                 WHERE later.id = own.id AND s.is_complete = 1 AND (later.added, later.source) > (own.added, own.source) \
             ) AND ",
            $rest
        )
    };
}

fn parse_source(row: AnyRow) -> Result<FactCheckSource> {
    let text = |column| row.try_get::<String, _>(column);
    Ok(FactCheckSource {
        id: text("id")?,
        name: text("name")?,
        kind: text("kind")?.parse()?,
        fact_checks: row.try_get::<i64, _>("fact_checks")? as usize,
        skipped: from_str(&text("skipped")?)?,
        imported: text("updated")?,
        imported_by: row.try_get("updated_by")?,
    })
}

fn parse_rows(rows: Vec<String>) -> Result<Vec<FactCheck>> {
    rows.iter().map(|row| Ok(from_str(row)?)).collect()
}

pub(crate) async fn delete_source(connection: &mut AnyConnection, id: &str) -> Result<()> {
    for sql in ["DELETE FROM fact_checks WHERE source = $1", "DELETE FROM fact_check_sources WHERE id = $1"] {
        query(sql).bind(id).execute(&mut *connection).await?;
    }
    Ok(())
}

/// Gives the source a new revision, and counts its rows again.
pub(crate) async fn mark_changed(
    connection: &mut AnyConnection,
    id: &str,
    member: Option<&str>,
) -> Result<()> {
    let update = query(
        "UPDATE fact_check_sources SET revision = $2, updated = $3, updated_by = $4, \
         fact_checks = (SELECT COUNT(*) FROM fact_checks WHERE source = $1) WHERE id = $1",
    );
    Ok(update
        .bind(id)
        .bind(random_hex::<8>()?)
        .bind(now())
        .bind(member)
        .execute(connection)
        .await
        .map(drop)?)
}

impl Store {
    /// The newest first.
    pub async fn fact_check_sources(&self) -> Result<Vec<FactCheckSource>> {
        let rows = query("SELECT * FROM fact_check_sources WHERE is_complete = 1 ORDER BY updated DESC");
        rows.fetch_all(&self.pool).await?.into_iter().map(parse_source).collect()
    }

    pub async fn fact_check_source(&self, id: &str) -> Result<FactCheckSource> {
        let row = query("SELECT * FROM fact_check_sources WHERE is_complete = 1 AND id = $1").bind(id);
        parse_source(row.fetch_optional(&self.pool).await?.ok_or(Refusal::Missing("source"))?)
    }

    pub async fn remove_fact_check_source(&self, id: &str, actor: &str) -> Result<FactCheckSource> {
        let source = self.fact_check_source(id).await?;
        let mut transaction = self.pool.begin().await?;
        delete_source(&mut transaction, id).await?;
        record(&mut transaction, actor, Action::DeletedFactChecks, &source.name).await?;
        transaction.commit().await?;
        Ok(source)
    }

    /// It changes whenever the archive does.
    pub async fn archive_revision(&self) -> Result<String> {
        let revisions =
            query_scalar("SELECT revision FROM fact_check_sources WHERE is_complete = 1 ORDER BY id");
        let revisions: Vec<String> = revisions.fetch_all(&self.pool).await?;
        Ok(sha256(&revisions.concat()))
    }

    /// The next page of the archive, in the order of ids.
    pub async fn fact_checks_after(&self, id: &str) -> Result<Vec<FactCheck>> {
        let rows =
            query_scalar(current_rows!("own.id > $1 ORDER BY own.id LIMIT $2")).bind(id).bind(PAGE_ROWS);
        parse_rows(rows.fetch_all(&self.pool).await?)
    }

    pub async fn fact_check(&self, id: &str) -> Result<Option<FactCheck>> {
        let rows = query_scalar(current_rows!("own.id = $1")).bind(id);
        Ok(parse_rows(rows.fetch_all(&self.pool).await?)?.pop())
    }

    /// Those that were added or corrected one by one and still count, the newest first.
    pub async fn team_fact_checks(&self) -> Result<Vec<FactCheck>> {
        let rows = query_scalar(current_rows!("own.source = $1 ORDER BY own.added DESC")).bind(TEAM);
        parse_rows(rows.fetch_all(&self.pool).await?)
    }

    /// It takes the place of any that has its id.
    pub async fn save_fact_check(&self, fact_check: &FactCheck, member: Option<&str>) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        let source = query(
            "INSERT INTO fact_check_sources VALUES ($1, $2, $3, 1, '', 0, '{}', '', '', NULL) ON CONFLICT DO NOTHING",
        );
        source
            .bind(TEAM)
            .bind(TEAM_NAME)
            .bind(SourceKind::Team.to_string())
            .execute(&mut *transaction)
            .await?;
        let insert = query(
            "INSERT INTO fact_checks VALUES ($1, $2, $3, $4) \
             ON CONFLICT (id, source) DO UPDATE SET added = excluded.added, fact_check = excluded.fact_check",
        );
        let insert = insert.bind(&fact_check.id).bind(TEAM).bind(now()).bind(to_string(fact_check)?);
        insert.execute(&mut *transaction).await?;
        mark_changed(&mut transaction, TEAM, member).await?;
        transaction.commit().await.context("Could not save the fact-check")
    }

    /// Takes back an addition or a correction. The version that it corrected counts again.
    pub async fn withdraw_fact_check(&self, id: &str, actor: &str) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        let delete = query("DELETE FROM fact_checks WHERE id = $1 AND source = $2").bind(id).bind(TEAM);
        let deleted = delete.execute(&mut *transaction).await?.rows_affected();
        ensure!(deleted == 1, Refusal::Missing("fact-check among the team's own"));
        mark_changed(&mut transaction, TEAM, Some(actor)).await?;
        record(&mut transaction, actor, Action::DeletedFactChecks, &format!("the team's version of {id}"))
            .await?;
        Ok(transaction.commit().await?)
    }
}
