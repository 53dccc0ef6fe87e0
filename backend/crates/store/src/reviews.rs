//! The review list: the reviews that wait, and those that were dismissed and can still be restored.

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use serde_json::{from_str, to_string};
use sqlx::{query, query_as, query_scalar};
use wolfcheck_shared::{
    api::Verdict,
    audit::Action,
    reviews::{DAYS_TO_RESTORE, MOST_WAITING, NewReview, Review, ReviewList, ReviewState},
};

use crate::{Refusal, Store, audit, database::Backend, from_now, now, sha256};

/// Each takes the time and the id of the row before the page, and gives reviews with their own.
const WAITING_PAGE: &str = "SELECT review, created, id FROM reviews \
    WHERE dismissed IS NULL AND (created, id) > ($1, $2) ORDER BY created, id LIMIT $3";
const DISMISSED_PAGE: &str = "SELECT review, dismissed, id FROM reviews \
    WHERE dismissed IS NOT NULL AND (dismissed, id) < ($1, $2) ORDER BY dismissed DESC, id DESC LIMIT $3";
/// It stops at the limit, so that its time does not grow with the table.
const COUNT_WAITING: &str =
    "SELECT COUNT(*) FROM (SELECT id FROM reviews WHERE dismissed IS NULL LIMIT $1) AS waiting";

impl Store {
    /// Gives its id. The same review, sent twice, is kept once. `labels` are the detector's.
    pub async fn add_review(&self, new: &NewReview, verdict: &Verdict, labels: &[String]) -> Result<String> {
        let NewReview { text, label, note, .. } = new.clone();
        let id = sha256(&to_string(&[&text, &label, &note, &verdict.detector])?)[..16].to_owned();
        let (detector, verdict) = (verdict.detector.clone(), verdict.label.clone());
        let review =
            Review { id, text, detector, verdict, label, labels: labels.to_vec(), note, created: now() };

        let insert = query(
            "INSERT INTO reviews (id, review, created) SELECT $1, $2, $3 WHERE \
             (SELECT COUNT(*) FROM (SELECT id FROM reviews WHERE dismissed IS NULL AND id <> $1 LIMIT $4) AS others) < $4 \
             ON CONFLICT (id) DO UPDATE SET dismissed = NULL",
        );
        let insert =
            insert.bind(&review.id).bind(to_string(&review)?).bind(&review.created).bind(MOST_WAITING as i64);
        ensure!(
            insert.execute(&self.pool).await?.rows_affected() == 1,
            Refusal::Conflict("The review list is full, so this was not stored. Try again later.".to_owned())
        );
        Ok(review.id)
    }

    /// Of those that wait the oldest comes first, and of the dismissed the latest. `after` is a page's `next`.
    pub async fn reviews(&self, state: ReviewState, after: Option<&str>, limit: usize) -> Result<ReviewList> {
        let (sql, start) = match state {
            ReviewState::Waiting => (WAITING_PAGE, "0000"),
            ReviewState::Dismissed => (DISMISSED_PAGE, "9999"),
        };
        let (time, id) = after
            .map_or(Some((start, "")), |place| place.split_once('_'))
            .context(Refusal::Invalid("`after` must be the `next` of an earlier page.".to_owned()))?;
        let page = query_as(sql).bind(time).bind(id).bind(limit as i64 + 1);
        let mut rows: Vec<(String, String, String)> = page.fetch_all(&self.pool).await?;
        let has_more = rows.len() > limit;
        rows.truncate(limit);
        let waiting: i64 =
            query_scalar(COUNT_WAITING).bind(MOST_WAITING as i64).fetch_one(&self.pool).await?;
        Ok(ReviewList {
            reviews: rows.iter().map(|(review, ..)| from_str(review)).collect::<Result<_, _>>()?,
            waiting: waiting as usize,
            next: rows.last().filter(|_| has_more).map(|(_, time, id)| format!("{time}_{id}")),
        })
    }

    pub async fn waiting_review(&self, id: &str) -> Result<Review> {
        let row = query_scalar("SELECT review FROM reviews WHERE id = $1 AND dismissed IS NULL").bind(id);
        let row: Option<String> = row.fetch_optional(&self.pool).await?;
        Ok(from_str(&row.ok_or(Refusal::Missing("review"))?)?)
    }

    pub async fn dismiss_review(&self, id: &str) -> Result<()> {
        let update = query("UPDATE reviews SET dismissed = $2 WHERE id = $1 AND dismissed IS NULL");
        let changed = update.bind(id).bind(now()).execute(&self.pool).await?.rows_affected();
        ensure!(changed == 1, Refusal::Missing("review"));
        Ok(())
    }

    /// Also when the list is full, since the limit is there to hold back strangers.
    pub async fn restore_review(&self, id: &str) -> Result<()> {
        let update = query("UPDATE reviews SET dismissed = NULL WHERE id = $1").bind(id);
        ensure!(update.execute(&self.pool).await?.rows_affected() == 1, Refusal::Missing("review"));
        Ok(())
    }

    pub async fn delete_review(&self, id: &str, member: &str) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        let deleted = query("DELETE FROM reviews WHERE id = $1").bind(id).execute(&mut *transaction).await?;
        ensure!(deleted.rows_affected() == 1, Refusal::Missing("review"));
        audit::record(&mut transaction, member, Action::DeletedReview, id).await?;
        transaction.commit().await?;
        self.clear_write_ahead_log().await
    }

    /// For reviews that a dataset now holds.
    pub async fn remove_settled_reviews(&self, ids: &[String]) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        for id in ids {
            query("DELETE FROM reviews WHERE id = $1").bind(id).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        self.clear_write_ahead_log().await
    }

    pub async fn remove_expired_reviews(&self) -> Result<()> {
        let limit = from_now(SignedDuration::from_hours(-24 * DAYS_TO_RESTORE));
        let expired = query("DELETE FROM reviews WHERE dismissed IS NOT NULL AND dismissed < $1").bind(limit);
        if expired.execute(&self.pool).await?.rows_affected() > 0 {
            self.clear_write_ahead_log().await?;
        }
        Ok(())
    }

    /// SQLite's log would hold a deleted text until it is overwritten.
    async fn clear_write_ahead_log(&self) -> Result<()> {
        if matches!(self.backend, Backend::Sqlite { .. }) {
            query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&self.pool).await?;
        }
        Ok(())
    }
}
