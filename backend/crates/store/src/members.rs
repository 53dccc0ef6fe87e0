//! Who is in the team, and with which rights.

use anyhow::{Result, ensure};
use sqlx::{AnyConnection, query, query_as, query_scalar};
use wolfcheck_shared::{
    audit::Action,
    team::{Member, Role},
};

use crate::{Refusal, Store, audit::record};

/// In place of a role. The row stays, so that nobody else takes a name that the records use.
pub(crate) const REMOVED: &str = "removed";

/// Nothing for one who was removed.
pub(crate) fn parse((name, role): (String, String)) -> Option<Member> {
    Some(Member { name, role: role.parse().ok()? })
}

async fn find(connection: &mut AnyConnection, name: &str) -> Result<Option<Member>> {
    let row = query_as("SELECT name, role FROM members WHERE name = $1").bind(name);
    Ok(row.fetch_optional(connection).await?.and_then(parse))
}

/// For a transaction in turn that hands out rights. The request was admitted earlier, perhaps before a demotion.
pub(crate) async fn ensure_administrator(connection: &mut AnyConnection, name: &str) -> Result<()> {
    ensure!(
        find(connection, name).await?.is_some_and(|member| member.role == Role::Administrator),
        Refusal::Conflict("You are no longer an administrator.".to_owned())
    );
    Ok(())
}

impl Store {
    /// Nothing for one who was removed.
    pub async fn member(&self, name: &str) -> Result<Option<Member>> {
        let mut connection = self.pool.acquire().await?;
        find(&mut connection, name).await
    }

    pub async fn members(&self) -> Result<Vec<Member>> {
        let rows = query_as("SELECT name, role FROM members ORDER BY name").fetch_all(&self.pool).await?;
        Ok(rows.into_iter().filter_map(parse).collect())
    }

    /// No role removes the member. The links that an administrator made end with that role.
    pub async fn set_role(&self, name: &str, role: Option<Role>, administrator: &str) -> Result<()> {
        let mut transaction = self.begin_in_turn().await?;
        ensure_administrator(&mut transaction, administrator).await?;
        let old_role = find(&mut transaction, name).await?.ok_or(Refusal::Missing("member"))?.role;
        if role == Some(old_role) {
            return Ok(());
        }
        let update = query("UPDATE members SET role = $2 WHERE name = $1").bind(name);
        update.bind(role.map_or(REMOVED, Role::name)).execute(&mut *transaction).await?;
        let left = query_scalar::<_, i64>("SELECT COUNT(*) FROM members WHERE role = $1")
            .bind(Role::Administrator.name());
        ensure!(
            left.fetch_one(&mut *transaction).await? > 0,
            Refusal::Conflict("The team needs an administrator. Make someone else one first.".to_owned())
        );

        let mut endings = Vec::new();
        if old_role == Role::Administrator {
            // One whose maker is unknown may be theirs.
            endings.push("DELETE FROM invitations WHERE created_by IN ($1, '')");
            endings.push("DELETE FROM password_resets WHERE created_by = $1");
        }
        if role.is_none() {
            endings.push("DELETE FROM tokens WHERE member = $1");
            endings.push("DELETE FROM password_resets WHERE member = $1");
        }
        for sql in endings {
            query(sql).bind(name).execute(&mut *transaction).await?;
        }
        let (action, subject) = match role {
            Some(role) => (Action::ChangedRole, format!("{name}, to {}", role.name())),
            None => (Action::RemovedMember, name.to_owned()),
        };
        record(&mut transaction, administrator, action, &subject).await?;
        Ok(transaction.commit().await?)
    }
}
