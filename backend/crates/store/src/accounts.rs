//! Whose a session or an API token is, and the removal of what has expired. Secrets are kept only as digests.

#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use jiff::SignedDuration;
use sqlx::{query, query_as, query_scalar};
use tower_sessions::ExpiredDeletion;
use wolfcheck_shared::{
    audit::Action,
    team::{Member, Token},
};

use crate::{Refusal, Sessions, Store, audit::record, from_now, members::parse, now, random_hex, sha256};

const LONGEST_NAME: usize = 100;
/// Anyone can add these to the audit log, so they alone do not stay.
const FAILED_SIGN_IN_LIFE: SignedDuration = SignedDuration::from_hours(90 * 24);

/// What a session holds.
pub struct SignIn {
    pub name: String,
    /// A new password gives the member another, and so ends the sessions that hold this one.
    pub generation: i64,
}

impl Store {
    /// Nothing once the member has been removed, or the password has changed.
    pub async fn member_with_session(&self, SignIn { name, generation }: &SignIn) -> Result<Option<Member>> {
        let select = query_as("SELECT name, role FROM members WHERE name = $1 AND session_generation = $2");
        Ok(select.bind(name).bind(*generation).fetch_optional(&self.pool).await?.and_then(parse))
    }

    pub async fn member_with_token(&self, secret: &str) -> Result<Option<Member>> {
        let select = query_as(
            "SELECT members.name, role FROM members JOIN tokens ON member = members.name WHERE secret_sha256 = $1",
        );
        Ok(select.bind(sha256(secret)).fetch_optional(&self.pool).await?.and_then(parse))
    }

    /// Gives the token's secret.
    pub async fn create_token(&self, member: &str, name: &str) -> Result<String> {
        let (name, secret) = (checked_name(name)?, format!("wolf_{}", random_hex::<24>()?));
        let mut transaction = self.begin_in_turn().await?;
        let insert = query("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5)")
            .bind(random_hex::<6>()?)
            .bind(sha256(&secret));
        insert.bind(member).bind(name).bind(now()).execute(&mut *transaction).await?;
        record(&mut transaction, member, Action::CreatedToken, name).await?;
        transaction.commit().await?;
        Ok(secret)
    }

    pub async fn tokens_of(&self, member: &str) -> Result<Vec<Token>> {
        let rows = query_as("SELECT id, name, created FROM tokens WHERE member = $1 ORDER BY created")
            .bind(member)
            .fetch_all(&self.pool)
            .await?;
        Ok(rows.into_iter().map(|(id, name, created)| Token { id, name, created }).collect())
    }

    pub async fn revoke_token(&self, member: &str, id: &str) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        let delete = query_scalar("DELETE FROM tokens WHERE id = $1 AND member = $2 RETURNING name");
        let name: Option<String> = delete.bind(id).bind(member).fetch_optional(&mut *transaction).await?;
        record(&mut transaction, member, Action::RevokedToken, &name.ok_or(Refusal::Missing("token"))?)
            .await?;
        Ok(transaction.commit().await?)
    }

    /// Removes expired sessions, invitations and reset links, and old failed sign-ins.
    pub async fn remove_expired_access(&self) -> Result<()> {
        match self.sessions() {
            Sessions::Sqlite(sessions) => sessions.delete_expired().await?,
            Sessions::Postgres(sessions) => sessions.delete_expired().await?,
        }
        for sql in
            ["DELETE FROM invitations WHERE expires <= $1", "DELETE FROM password_resets WHERE expires <= $1"]
        {
            query(sql).bind(now()).execute(&self.pool).await?;
        }
        let delete = query("DELETE FROM audit_log WHERE action = $1 AND created < $2");
        let delete = delete.bind(Action::FailedSignIn.name()).bind(from_now(-FAILED_SIGN_IN_LIFE));
        Ok(delete.execute(&self.pool).await.map(drop)?)
    }
}

pub(crate) fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim();
    ensure!(
        (1..=LONGEST_NAME).contains(&name.chars().count()) && !name.contains(char::is_control),
        Refusal::Invalid(format!("A name is one line of 1 to {LONGEST_NAME} characters."))
    );
    Ok(name)
}
