//! Members, invitations and API tokens. Secrets are kept only as digests.

use anyhow::{Result, anyhow, ensure};
use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use jiff::{SignedDuration, Timestamp};
use sqlx::{query, query_as, query_scalar};
use tokio::{sync::Semaphore, task::spawn_blocking};
use wolfcheck_shared::team::{Credentials, SHORTEST_PASSWORD, Token};

use crate::{Refusal, Store, now, random_hex, sha256};

const INVITATION_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);
const LONGEST_NAME: usize = 100;
const LONGEST_PASSWORD: usize = 1_000;
/// Each hash takes 19 MB.
static HASHING: Semaphore = Semaphore::const_new(2);

impl Store {
    /// The secret for the first account, while there is none. It replaces any earlier one.
    pub async fn set_up_secret(&self) -> Result<Option<String>> {
        if query_scalar::<_, i64>("SELECT COUNT(*) FROM members").fetch_one(&self.pool).await? > 0 {
            return Ok(None);
        }
        query("DELETE FROM invitations").execute(&self.pool).await?;
        self.invite().await.map(Some)
    }

    pub async fn invite(&self) -> Result<String> {
        let (secret, expires) = (random_hex::<24>()?, format!("{:.3}", Timestamp::now() + INVITATION_LIFE));
        query("INSERT INTO invitations VALUES ($1, $2)")
            .bind(sha256(&secret))
            .bind(expires)
            .execute(&self.pool)
            .await?;
        Ok(secret)
    }

    /// Uses up the invitation, and gives the new member's name.
    pub async fn join(&self, invitation: &str, credentials: Credentials) -> Result<String> {
        let name = checked_name(&credentials.name)?.to_lowercase();
        ensure!(
            (SHORTEST_PASSWORD..=LONGEST_PASSWORD).contains(&credentials.password.chars().count()),
            Refusal::Invalid(format!(
                "A password has from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters."
            ))
        );
        let hash = hashing(move || hash_of(&credentials.password)).await??;

        let mut transaction = self.pool.begin().await?;
        let used = query("DELETE FROM invitations WHERE secret_sha256 = $1 AND expires > $2")
            .bind(sha256(invitation))
            .bind(now());
        ensure!(
            used.execute(&mut *transaction).await?.rows_affected() == 1,
            Refusal::Invalid(
                "This link has been used, or has expired. Ask a team member for a new one.".to_owned()
            )
        );
        let added =
            query("INSERT INTO members VALUES ($1, $2) ON CONFLICT DO NOTHING").bind(&name).bind(hash);
        ensure!(
            added.execute(&mut *transaction).await?.rows_affected() == 1,
            Refusal::Conflict("That name is taken. Choose another.".to_owned())
        );
        transaction.commit().await?;
        Ok(name)
    }

    pub async fn member_with_password(
        &self,
        Credentials { name, password }: Credentials,
    ) -> Result<Option<String>> {
        let name = name.trim().to_lowercase();
        let stored: Option<String> = query_scalar("SELECT password_hash FROM members WHERE name = $1")
            .bind(&name)
            .fetch_optional(&self.pool)
            .await?;
        let is_right = hashing(move || match stored.as_deref().map(PasswordHash::new) {
            Some(Ok(hash)) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            // An unknown name takes as long as a wrong password.
            _ => std::hint::black_box(hash_of(&password)).is_ok_and(|_| false),
        });
        Ok(is_right.await?.then_some(name))
    }

    pub async fn member_with_token(&self, secret: &str) -> Result<Option<String>> {
        Ok(query_scalar("SELECT member FROM tokens WHERE secret_sha256 = $1")
            .bind(sha256(secret))
            .fetch_optional(&self.pool)
            .await?)
    }

    /// Gives the token's secret.
    pub async fn create_token(&self, member: &str, name: &str) -> Result<String> {
        let secret = format!("wolf_{}", random_hex::<24>()?);
        let insert = query("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5)")
            .bind(random_hex::<6>()?)
            .bind(sha256(&secret));
        insert.bind(member).bind(checked_name(name)?).bind(now()).execute(&self.pool).await?;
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
        let deleted = query("DELETE FROM tokens WHERE id = $1 AND member = $2")
            .bind(id)
            .bind(member)
            .execute(&self.pool)
            .await?;
        ensure!(deleted.rows_affected() == 1, Refusal::Missing("token"));
        Ok(())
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

fn hash_of(password: &str) -> Result<String> {
    Ok(Argon2::default().hash_password(password.as_bytes()).map_err(|error| anyhow!("{error}"))?.to_string())
}

async fn hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await?;
    Ok(spawn_blocking(move || (work(), turn).0).await?)
}
