//! What ties the database to things outside it.

use anyhow::Result;
use sqlx::{AnyConnection, query, query_scalar};

use crate::{Snapshot, Store, random_hex};

/// The id of the restore that filled the database.
pub const RESTORE: &str = "restore";
/// A random id, which the file store holds too, under the same name.
const DATABASE: &str = "database";

pub async fn set(connection: &mut AnyConnection, name: &str, value: &str) -> Result<()> {
    let upsert = query("INSERT INTO markers VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2");
    Ok(upsert.bind(name).bind(value).execute(connection).await.map(drop)?)
}

impl Store {
    pub(crate) async fn marker(&self, name: &str) -> Result<Option<String>> {
        let value = query_scalar("SELECT value FROM markers WHERE name = $1").bind(name);
        Ok(value.fetch_optional(&self.pool).await?)
    }

    /// Whether a file that no row names is really nobody's. A server that was given the wrong database by mistake
    /// would otherwise take all the team's files for leftovers. The first database that holds data claims them.
    pub async fn owns_its_files(&self) -> Result<bool> {
        if let Some(owner) = self.file(DATABASE).await? {
            return Ok(self.marker(DATABASE).await?.is_some_and(|id| id.as_bytes() == owner));
        }
        if Snapshot(self).is_empty().await? && self.detector_ids().await?.is_empty() {
            return Ok(false);
        }
        let insert = query("INSERT INTO markers VALUES ($1, $2) ON CONFLICT DO NOTHING");
        insert.bind(DATABASE).bind(random_hex::<12>()?).execute(&self.pool).await?;
        self.put_file(DATABASE, self.marker(DATABASE).await?.unwrap_or_default()).await?;
        Ok(true)
    }
}
