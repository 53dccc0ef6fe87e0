//! The list of the detectors that several machines share. One exists from the moment that its row does.

use anyhow::{Result, ensure};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{Refusal, Store, random_hex};

pub struct SharedDetector {
    pub id: String,
    pub edition: String,
    /// As JSON.
    pub card: String,
}

impl SharedDetector {
    pub fn new(id: String, card: String) -> Result<Self> {
        Ok(Self { id, edition: random_hex::<12>()?, card })
    }

    pub(crate) async fn insert(&self, connection: &mut AnyConnection) -> Result<()> {
        let insert = query("INSERT INTO detectors VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        let added = insert.bind(&self.id).bind(&self.edition).bind(&self.card).execute(connection).await?;
        ensure!(
            added.rows_affected() == 1,
            Refusal::Conflict(format!("A detector called {} exists already.", self.id))
        );
        Ok(())
    }
}

impl Store {
    pub async fn detector_ids(&self) -> Result<Vec<String>> {
        Ok(query_scalar("SELECT id FROM detectors").fetch_all(&self.pool).await?)
    }

    /// Each one's id and edition.
    pub async fn detector_editions(&self) -> Result<Vec<(String, String)>> {
        Ok(query_as("SELECT id, edition FROM detectors").fetch_all(&self.pool).await?)
    }

    pub async fn detector(&self, id: &str) -> Result<SharedDetector> {
        let row = query_as("SELECT id, edition, card FROM detectors WHERE id = $1").bind(id);
        let (id, edition, card) =
            row.fetch_optional(&self.pool).await?.ok_or(Refusal::Missing("detector"))?;
        Ok(SharedDetector { id, edition, card })
    }

    pub async fn add_detector(&self, detector: &SharedDetector) -> Result<()> {
        detector.insert(&mut *self.pool.acquire().await?).await
    }
}
