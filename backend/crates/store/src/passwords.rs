//! Signing in with a password, changing one, and resetting one. Only a password's hash is kept.

use anyhow::{Result, anyhow, ensure};
use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use jiff::SignedDuration;
use sqlx::{AnyConnection, query, query_as, query_scalar};
use tokio::{sync::Semaphore, task::spawn_blocking};
use wolfcheck_shared::{
    accounts::{PasswordChange, PasswordReset},
    audit::Action,
    team::{Credentials, SHORTEST_PASSWORD},
};

use crate::{
    Refusal, SignIn, Store,
    audit::record,
    from_now,
    members::{REMOVED, ensure_administrator},
    now, random_hex, sha256,
};

const LONGEST_PASSWORD: usize = 1_000;
const RESET_LIFE: SignedDuration = SignedDuration::from_hours(24);
/// No password has this hash.
const NO_PASSWORD: &str = "";
/// Each hash takes 19 MB.
static HASHING: Semaphore = Semaphore::const_new(2);

impl Store {
    /// Nothing if the password is wrong. The audit log gets the attempt either way, with `origin`.
    pub async fn sign_in(&self, credentials: Credentials, origin: &str) -> Result<Option<SignIn>> {
        let sign_in =
            self.verify(credentials.name.trim().to_lowercase(), credentials.password, origin).await?;
        if let Some(SignIn { name, .. }) = &sign_in {
            self.audit(name, Action::SignedIn, origin).await?;
        }
        Ok(sign_in)
    }

    /// Ends all of the member's sessions, and gives what a new one holds.
    pub async fn change_password(&self, name: &str, change: PasswordChange, origin: &str) -> Result<SignIn> {
        let wrong = || Refusal::Invalid("That is not your current password.".to_owned());
        let proven =
            self.verify(name.to_owned(), change.current_password, origin).await?.ok_or_else(wrong)?;
        let hash = hash_new_password(change.new_password).await?;
        let mut transaction = self.begin_in_turn().await?;
        let sign_in = replace_hash(&mut transaction, name, &hash).await?;
        // A reset that came in between must hold.
        ensure!(sign_in.generation == proven.generation + 1, wrong());
        record(&mut transaction, name, Action::ChangedPassword, origin).await?;
        transaction.commit().await?;
        Ok(sign_in)
    }

    /// Ends the password and the sessions at once, and gives the secret of a link that sets a new password.
    pub async fn reset_password(&self, name: &str, administrator: &str) -> Result<String> {
        // Otherwise a stolen session or token would be enough to take over the account.
        ensure!(
            name != administrator,
            Refusal::Conflict(
                "You cannot reset your own password. Change it, or ask another administrator.".to_owned()
            )
        );
        let mut transaction = self.begin_in_turn().await?;
        ensure_administrator(&mut transaction, administrator).await?;
        let secret = begin_reset(&mut transaction, name, administrator).await?;
        transaction.commit().await?;
        Ok(secret)
    }

    /// The same, for whoever can open the store and so needs no account.
    pub async fn reset_password_as_operator(&self, name: &str, operator: &str) -> Result<String> {
        let mut transaction = self.begin_in_turn().await?;
        let secret = begin_reset(&mut transaction, name, operator).await?;
        transaction.commit().await?;
        Ok(secret)
    }

    /// Uses up a reset link.
    pub async fn finish_reset(&self, reset: PasswordReset, origin: &str) -> Result<SignIn> {
        let hash = hash_new_password(reset.new_password).await?;
        let mut transaction = self.begin_in_turn().await?;
        let delete = query_scalar(
            "DELETE FROM password_resets WHERE secret_sha256 = $1 AND expires > $2 RETURNING member",
        );
        let name: Option<String> =
            delete.bind(sha256(&reset.secret)).bind(now()).fetch_optional(&mut *transaction).await?;
        let name = name.ok_or_else(|| {
            Refusal::Invalid(
                "This link has been used or replaced, or has expired. Ask an administrator for a new one."
                    .to_owned(),
            )
        })?;
        let sign_in = replace_hash(&mut transaction, &name, &hash).await?;
        record(&mut transaction, &name, Action::ChangedPassword, &format!("with a reset link, {origin}"))
            .await?;
        transaction.commit().await?;
        Ok(sign_in)
    }

    /// A failure goes to the audit log.
    async fn verify(&self, name: String, password: String, origin: &str) -> Result<Option<SignIn>> {
        let select = query_as("SELECT password_hash, role, session_generation FROM members WHERE name = $1");
        let row: Option<(String, String, i64)> = select.bind(&name).fetch_optional(&self.pool).await?;
        // What is typed as an unknown name is often a password, so the log must not have it.
        let actor = if row.is_some() { name.as_str() } else { "" };
        let (stored, _, generation) = row.filter(|(_, role, _)| role != REMOVED).unwrap_or_default();
        let is_right = hashing(move || match PasswordHash::new(&stored) {
            Ok(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            // An unknown name takes as long as a wrong password.
            Err(_) => std::hint::black_box(hash_of(&password)).is_ok_and(|_| false),
        });
        if !is_right.await? {
            self.audit(actor, Action::FailedSignIn, origin).await?;
            return Ok(None);
        }
        Ok(Some(SignIn { name, generation }))
    }
}

async fn begin_reset(connection: &mut AnyConnection, name: &str, actor: &str) -> Result<String> {
    replace_hash(connection, name, NO_PASSWORD).await?;
    let secret = random_hex::<24>()?;
    query("DELETE FROM password_resets WHERE member = $1").bind(name).execute(&mut *connection).await?;
    let insert =
        query("INSERT INTO password_resets VALUES ($1, $2, $3, $4)").bind(name).bind(sha256(&secret));
    insert.bind(actor).bind(from_now(RESET_LIFE)).execute(&mut *connection).await?;
    record(connection, actor, Action::ResetPassword, name).await?;
    Ok(secret)
}

/// It ends the member's sessions.
async fn replace_hash(connection: &mut AnyConnection, name: &str, hash: &str) -> Result<SignIn> {
    let update = query_scalar(
        "UPDATE members SET password_hash = $2, session_generation = session_generation + 1 \
         WHERE name = $1 AND role <> $3 RETURNING session_generation",
    );
    let generation: Option<i64> =
        update.bind(name).bind(hash).bind(REMOVED).fetch_optional(connection).await?;
    Ok(SignIn { name: name.to_owned(), generation: generation.ok_or(Refusal::Missing("member"))? })
}

pub(crate) async fn hash_new_password(password: String) -> Result<String> {
    ensure!(
        (SHORTEST_PASSWORD..=LONGEST_PASSWORD).contains(&password.chars().count()),
        Refusal::Invalid(format!(
            "A password has from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters."
        ))
    );
    hashing(move || hash_of(&password)).await?
}

fn hash_of(password: &str) -> Result<String> {
    Ok(Argon2::default().hash_password(password.as_bytes()).map_err(|error| anyhow!("{error}"))?.to_string())
}

async fn hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await?;
    Ok(spawn_blocking(move || (work(), turn).0).await?)
}
