//! The links that make accounts. An invitation lasts no longer than its maker's right to invite.

use anyhow::{Result, ensure};
use jiff::SignedDuration;
use sqlx::{AnyConnection, query, query_as, query_scalar};
use wolfcheck_shared::{
    accounts::Invitation,
    audit::Action,
    team::{Credentials, Role},
};

use crate::{
    Refusal, SignIn, Store, accounts::checked_name, audit::record, from_now, members::ensure_administrator,
    now, passwords::hash_new_password, random_hex, sha256,
};

const INVITATION_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

impl Store {
    /// A secret for the first account, while there is none. Each server that starts gives another.
    pub async fn set_up_secret(&self) -> Result<Option<String>> {
        let mut connection = self.pool.acquire().await?;
        if has_accounts(&mut connection).await? {
            return Ok(None);
        }
        insert_invitation(&mut connection, None, None).await.map(Some)
    }

    /// Gives the invitation's secret.
    pub async fn invite(&self, administrator: &str, invitee: Option<&str>) -> Result<String> {
        let invitee = invitee.filter(|name| !name.trim().is_empty()).map(checked_name).transpose()?;
        let mut transaction = self.begin_in_turn().await?;
        ensure_administrator(&mut transaction, administrator).await?;
        let secret = insert_invitation(&mut transaction, Some(administrator), invitee).await?;
        record(&mut transaction, administrator, Action::Invited, invitee.unwrap_or_default()).await?;
        transaction.commit().await?;
        Ok(secret)
    }

    /// The newest first.
    pub async fn invitations(&self) -> Result<Vec<Invitation>> {
        let select = query_as(
            "SELECT id, invitee, created_by, expires FROM invitations \
             WHERE created_by IS NOT NULL AND expires > $1 ORDER BY expires DESC",
        );
        let rows = select.bind(now()).fetch_all(&self.pool).await?.into_iter();
        Ok(rows
            .map(|(id, invitee, created_by, expires)| Invitation { id, invitee, created_by, expires })
            .collect())
    }

    pub async fn revoke_invitation(&self, id: &str, administrator: &str) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        let delete = query_scalar("DELETE FROM invitations WHERE id = $1 RETURNING invitee").bind(id);
        let deleted: Option<Option<String>> = delete.fetch_optional(&mut *transaction).await?;
        let invitee = deleted.ok_or(Refusal::Missing("invitation"))?.unwrap_or_default();
        record(&mut transaction, administrator, Action::RevokedInvitation, &invitee).await?;
        Ok(transaction.commit().await?)
    }

    /// Uses up the link. The first account is an administrator's, and every other a member's.
    pub async fn join(&self, invitation: &str, credentials: Credentials) -> Result<SignIn> {
        let name = checked_name(&credentials.name)?.to_lowercase();
        let hash = hash_new_password(credentials.password).await?;

        let mut transaction = self.begin_in_turn().await?;
        let delete = query_scalar(
            "DELETE FROM invitations WHERE secret_sha256 = $1 AND expires > $2 RETURNING created_by",
        );
        let used: Option<Option<String>> =
            delete.bind(sha256(invitation)).bind(now()).fetch_optional(&mut *transaction).await?;
        let is_first = !has_accounts(&mut transaction).await?;
        let (role, how) = match used {
            Some(Some(maker)) if maker.is_empty() => (Role::Member, "by invitation".to_owned()),
            Some(Some(maker)) => (Role::Member, format!("invited by {maker}")),
            // The other set-up links are in logs, so they must be worth nothing afterwards.
            Some(None) if is_first => (Role::Administrator, "as the first administrator".to_owned()),
            _ => {
                let words =
                    "This link has been used or revoked, or has expired. Ask an administrator for a new one.";
                return Err(Refusal::Invalid(words.to_owned()).into());
            }
        };
        let insert = query(
            "INSERT INTO members (name, password_hash, role) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        );
        let added = insert.bind(&name).bind(hash).bind(role.name()).execute(&mut *transaction).await?;
        ensure!(
            added.rows_affected() == 1,
            Refusal::Conflict("That name is taken. Choose another.".to_owned())
        );
        record(&mut transaction, &name, Action::Joined, &how).await?;
        transaction.commit().await?;
        Ok(SignIn { name, generation: 0 })
    }
}

async fn insert_invitation(
    connection: &mut AnyConnection,
    maker: Option<&str>,
    invitee: Option<&str>,
) -> Result<String> {
    let secret = random_hex::<24>()?;
    let insert = query("INSERT INTO invitations VALUES ($1, $2, $3, $4, $5)").bind(random_hex::<6>()?);
    let insert = insert.bind(sha256(&secret)).bind(invitee).bind(maker).bind(from_now(INVITATION_LIFE));
    insert.execute(connection).await?;
    Ok(secret)
}

async fn has_accounts(connection: &mut AnyConnection) -> Result<bool> {
    Ok(query_scalar::<_, i64>("SELECT COUNT(*) FROM members").fetch_one(connection).await? > 0)
}
