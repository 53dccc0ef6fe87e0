//! LLM replies that were paid for, so that no usable one is bought twice.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_scalar};
use wolfcheck_shared::chat::{Reply, Request};

use crate::{Store, sha256};

const FIND: &str = "SELECT reply FROM replies WHERE request_sha256 = $1";

#[derive(Serialize, Deserialize)]
struct StoredReply {
    #[serde(flatten)]
    current: Reply,
    /// Oldest first. A run that counted one of them can still be repeated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replaced: Vec<ReplacedReply>,
}

#[derive(Serialize, Deserialize)]
struct ReplacedReply {
    /// In milliseconds since 1970.
    until: i64,
    reply: Reply,
}

impl StoredReply {
    fn into_reply_at(self, time: Option<Timestamp>) -> Reply {
        let stood = |each: &ReplacedReply| time.is_some_and(|time| time.as_millisecond() < each.until);
        self.replaced.into_iter().find(stood).map_or(self.current, |each| each.reply)
    }
}

fn key(llm: &str, request: &Request) -> Result<String> {
    Ok(sha256(&serde_json::to_string(&(llm, request))?))
}

impl Store {
    /// The latest reply, or the one that stood at `as_of`.
    pub async fn reply(
        &self,
        llm: &str,
        request: &Request,
        as_of: Option<Timestamp>,
    ) -> Result<Option<Reply>> {
        let found =
            query_scalar::<_, String>(FIND).bind(key(llm, request)?).fetch_optional(&self.pool).await?;
        let stored: Option<StoredReply> = found.as_deref().map(serde_json::from_str).transpose()?;
        Ok(stored.map(|stored| stored.into_reply_at(as_of)))
    }

    /// Replaces only an unusable reply. Charges `job` in the same transaction.
    pub async fn keep_reply(
        &self,
        llm: &str,
        request: &Request,
        reply: &Reply,
        job: Option<&str>,
    ) -> Result<()> {
        let (key, mut transaction) = (key(llm, request)?, self.pool.begin().await?);
        // The idle update locks a row that exists, so that two workers take turns at it.
        let insert = query(
            "INSERT INTO replies VALUES ($1, $2) ON CONFLICT (request_sha256) DO UPDATE SET reply = replies.reply",
        );
        insert.bind(key.clone()).bind(serde_json::to_string(reply)?).execute(&mut *transaction).await?;
        let found = query_scalar::<_, String>(FIND).bind(key.clone()).fetch_one(&mut *transaction).await?;
        let StoredReply { current, mut replaced } = serde_json::from_str(&found)?;
        if current != *reply && !current.is_usable(request) {
            replaced.push(ReplacedReply { until: Timestamp::now().as_millisecond(), reply: current });
            let stored = serde_json::to_string(&StoredReply { current: reply.clone(), replaced })?;
            let update = query("UPDATE replies SET reply = $2 WHERE request_sha256 = $1");
            update.bind(key).bind(stored).execute(&mut *transaction).await?;
        }
        let charge = query("UPDATE jobs SET tokens_spent = tokens_spent + $2 WHERE id = $1").bind(job);
        charge.bind(reply.tokens_spent(request) as i64).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}
