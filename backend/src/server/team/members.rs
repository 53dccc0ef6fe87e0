//! Inviting and removing members, and their roles.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use utoipa_axum::{router::OpenApiRouter, routes};
use wolfcheck_shared::team::{MemberList, Role, RoleChange, Secret};

use crate::server::{
    App,
    error::{JsonBody, Reply},
};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(list_members))
}

pub fn for_administrators() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(create_invitation))
        .routes(routes!(change_role))
        .routes(routes!(remove_member))
}

#[utoipa::path(get, path = "/api/v1/members", responses((status = OK, body = MemberList)))]
async fn list_members(State(app): State<Arc<App>>) -> Reply<MemberList> {
    Ok(Json(MemberList { members: app.store.members().await? }))
}

/// For administrators. The secret of a link, `/join#SECRET`, that makes one member within a week.
#[utoipa::path(post, path = "/api/v1/invitations", responses((status = OK, body = Secret)))]
async fn create_invitation(State(app): State<Arc<App>>) -> Reply<Secret> {
    Ok(Json(Secret { secret: app.store.invite(Role::Member).await? }))
}

/// For administrators.
#[utoipa::path(post, path = "/api/v1/members/{name}/role", params(("name" = String, Path)), request_body = RoleChange,
    responses((status = OK, body = MemberList)))]
async fn change_role(
    app: State<Arc<App>>,
    Path(name): Path<String>,
    JsonBody(change): JsonBody<RoleChange>,
) -> Reply<MemberList> {
    app.store.set_role(&name, Some(change.role)).await?;
    list_members(app).await
}

/// For administrators. The member's sign-ins and tokens stop working, and the name stays taken.
#[utoipa::path(delete, path = "/api/v1/members/{name}", params(("name" = String, Path)), responses((status = OK, body = MemberList)))]
async fn remove_member(app: State<Arc<App>>, Path(name): Path<String>) -> Reply<MemberList> {
    app.store.set_role(&name, None).await?;
    list_members(app).await
}
