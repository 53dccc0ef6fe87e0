//! Inviting and removing members, their roles, resets of their passwords, and the audit log.

use serde::Deserialize;
use wolfcheck_shared::{
    accounts::InvitationList,
    audit::{Action, AuditPage},
    team::{MemberList, RoleChange, Secret},
};

use super::prelude::*;

#[derive(Deserialize)]
struct AuditFilter {
    action: Option<Action>,
    before: Option<String>,
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_members))
        .routes(routes!(list_invitations, create_invitation))
        .routes(routes!(revoke_invitation))
        .routes(routes!(change_role))
        .routes(routes!(reset_password))
        .routes(routes!(remove_member))
        .routes(routes!(show_audit_log))
}

/// The team's members.
#[utoipa::path(get, path = "/api/v1/members", responses((status = OK, body = MemberList)))]
async fn list_members(State(server): Api) -> Reply<MemberList> {
    Ok(Json(MemberList { members: server.store.members().await? }))
}

/// For administrators. The invitations that can still be used, the newest first.
#[utoipa::path(get, path = "/api/v1/invitations", responses((status = OK, body = InvitationList)))]
async fn list_invitations(_: Administrator, State(server): Api) -> Reply<InvitationList> {
    Ok(Json(InvitationList { invitations: server.store.invitations().await? }))
}

/// For administrators. The secret of a link, `/join#SECRET`, that makes one member within a week. `name` says whom it is for.
#[utoipa::path(post, path = "/api/v1/invitations", params(("name" = Option<String>, Query)), responses((status = OK, body = Secret)))]
async fn create_invitation(
    Administrator(administrator): Administrator,
    State(server): Api,
    Query(invitee): Query<Named>,
) -> Reply<Secret> {
    Ok(Json(Secret { secret: server.store.invite(&administrator, invitee.name.as_deref()).await? }))
}

/// For administrators. Revokes an invitation, and gives those that are left.
#[utoipa::path(delete, path = "/api/v1/invitations/{id}", params(("id" = String, Path)), responses((status = OK, body = InvitationList)))]
async fn revoke_invitation(
    administrator: Administrator,
    server: Api,
    Path(id): Path<String>,
) -> Reply<InvitationList> {
    server.store.revoke_invitation(&id, &administrator.0).await?;
    list_invitations(administrator, server).await
}

/// For administrators. Changes a member's role. A former administrator's invitations and reset links stop working.
#[utoipa::path(post, path = "/api/v1/members/{name}/role", params(("name" = String, Path)), request_body = RoleChange,
    responses((status = OK, body = MemberList)))]
async fn change_role(
    Administrator(administrator): Administrator,
    server: Api,
    Path(name): Path<String>,
    JsonBody(change): JsonBody<RoleChange>,
) -> Reply<MemberList> {
    server.store.set_role(&name, Some(change.role), &administrator).await?;
    list_members(server).await
}

/// For administrators. Ends another member's password and sessions. Gives the secret of a link, `/sign-in/reset#SECRET`, that sets a new password within a day.
#[utoipa::path(post, path = "/api/v1/members/{name}/password-reset", params(("name" = String, Path)), responses((status = OK, body = Secret)))]
async fn reset_password(
    Administrator(administrator): Administrator,
    State(server): Api,
    Path(name): Path<String>,
) -> Reply<Secret> {
    Ok(Json(Secret { secret: server.store.reset_password(&name, &administrator).await? }))
}

/// For administrators. The member's sessions, tokens and links stop working, and the name stays taken.
#[utoipa::path(delete, path = "/api/v1/members/{name}", params(("name" = String, Path)), responses((status = OK, body = MemberList)))]
async fn remove_member(
    Administrator(administrator): Administrator,
    server: Api,
    Path(name): Path<String>,
) -> Reply<MemberList> {
    server.store.set_role(&name, None, &administrator).await?;
    list_members(server).await
}

/// For administrators. Fifty entries of the audit log, the newest first.
#[utoipa::path(get, path = "/api/v1/audit-log", params(("action" = Option<Action>, Query), ("before" = Option<String>, Query)),
    responses((status = OK, body = AuditPage)))]
async fn show_audit_log(
    _: Administrator,
    State(server): Api,
    Query(filter): Query<AuditFilter>,
) -> Reply<AuditPage> {
    Ok(Json(server.store.audit_log(filter.action, filter.before.as_deref()).await?))
}
