//! Datasets. The file is kept as it was uploaded, so that its mapping can change.

use anyhow::{Context, Result, ensure};
use object_store::PutPayload;
use serde_json::{from_str, to_string};
use sqlx::{query, query_as};
use wolfcheck_shared::{
    audit::Action,
    team::{DatasetReport, Mapping, StoredDataset},
};

use crate::{Refusal, Store, accounts::checked_name, audit, now, random_hex};

fn parse(
    (id, name, mapping, report, marked): (String, String, String, String, i64),
) -> Result<StoredDataset> {
    let (mapping, report) = (from_str(&mapping)?, from_str(&report)?);
    Ok(StoredDataset { id, name, mapping, report, regression_set: marked == 1 })
}

impl Store {
    /// `fingerprints` are those of its texts.
    pub async fn add_dataset(
        &self,
        name: &str,
        file: impl Into<PutPayload>,
        mapping: &Mapping,
        report: &DatasetReport,
        fingerprints: &[u64],
    ) -> Result<StoredDataset> {
        let (id, name) = (random_hex::<6>()?, checked_name(name)?);
        self.put_file(&format!("datasets/{id}/file"), file).await?;
        self.put_fingerprints(&id, fingerprints).await?;
        let insert =
            query("INSERT INTO datasets (id, name, mapping, report, created) VALUES ($1, $2, $3, $4, $5)")
                .bind(&id)
                .bind(name);
        insert.bind(to_string(mapping)?).bind(to_string(report)?).bind(now()).execute(&self.pool).await?;
        self.dataset(&id).await
    }

    pub async fn remap_dataset(
        &self,
        id: &str,
        mapping: &Mapping,
        report: &DatasetReport,
        fingerprints: &[u64],
    ) -> Result<StoredDataset> {
        self.put_fingerprints(id, fingerprints).await?;
        let update = query("UPDATE datasets SET mapping = $2, report = $3 WHERE id = $1").bind(id);
        update.bind(to_string(mapping)?).bind(to_string(report)?).execute(&self.pool).await?;
        self.dataset(id).await
    }

    pub async fn mark_regression_set(&self, id: &str, is_one: bool) -> Result<StoredDataset> {
        ensure!(
            !is_one || self.dataset(id).await?.report.rows > 0,
            Refusal::Invalid("No row of this dataset can be read. Mend its mapping first.".to_owned())
        );
        let update = query("UPDATE datasets SET regression_set = $2 WHERE id = $1").bind(id);
        update.bind(i64::from(is_one)).execute(&self.pool).await?;
        self.dataset(id).await
    }

    /// The newest first.
    pub async fn datasets(&self) -> Result<Vec<StoredDataset>> {
        let rows =
            query_as("SELECT id, name, mapping, report, regression_set FROM datasets ORDER BY created DESC")
                .fetch_all(&self.pool)
                .await?;
        rows.into_iter().map(parse).collect()
    }

    pub async fn dataset(&self, id: &str) -> Result<StoredDataset> {
        let row = query_as("SELECT id, name, mapping, report, regression_set FROM datasets WHERE id = $1")
            .bind(id)
            .fetch_optional(&self.pool)
            .await?;
        parse(row.ok_or(Refusal::Missing("dataset"))?)
    }

    pub async fn delete_dataset(&self, id: &str, member: &str) -> Result<StoredDataset> {
        let dataset = self.dataset(id).await?;
        let mut transaction = self.begin_in_turn().await?;
        let readers = query(
            "SELECT id FROM jobs JOIN job_datasets ON job = id \
             WHERE dataset = $1 AND state IN ('queued', 'running', 'paused')",
        );
        ensure!(
            readers.bind(id).fetch_optional(&mut *transaction).await?.is_none(),
            Refusal::Conflict("A job that has not ended needs this dataset. Cancel it first.".to_owned())
        );
        query("DELETE FROM datasets WHERE id = $1").bind(id).execute(&mut *transaction).await?;
        audit::record(&mut transaction, member, Action::DeletedDataset, &dataset.name).await?;
        transaction.commit().await?;
        self.prune_files(&format!("datasets/{id}"), &[]).await?;
        Ok(dataset)
    }

    pub async fn dataset_file(&self, id: &str) -> Result<Vec<u8>> {
        self.file(&format!("datasets/{id}/file")).await?.context(Refusal::Missing("dataset"))
    }

    pub async fn dataset_fingerprints(&self, id: &str) -> Result<Vec<u64>> {
        let bytes = self.file(&format!("datasets/{id}/fingerprints")).await?.unwrap_or_default();
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    async fn put_fingerprints(&self, id: &str, fingerprints: &[u64]) -> Result<()> {
        self.put_file(
            &format!("datasets/{id}/fingerprints"),
            fingerprints.iter().flat_map(|print| print.to_le_bytes()).collect::<Vec<_>>(),
        )
        .await
    }
}
