//! Disputed verdicts, and the team's rulings on them.

use serde::Deserialize;
use wolfcheck_shared::{
    reviews::{Acceptance, MOST_WAITING, NewReview, Receipt, ReviewList, ReviewState},
    team::StoredDataset,
};

use super::prelude::*;
use crate::services::reviews;

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    state: ReviewState,
    after: Option<String>,
    limit: Option<usize>,
}

pub fn open_routes() -> Routes {
    Routes::new().routes(routes!(dispute_verdict))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_reviews))
        .routes(routes!(dismiss_review))
        .routes(routes!(restore_review))
        .routes(routes!(delete_review))
        .routes(routes!(accept_reviews))
}

/// Says that a verdict is wrong. With `consent`, the text is stored for the team to review.
#[utoipa::path(post, path = "/api/v1/disputes", request_body = NewReview,
    responses((status = OK, body = Receipt), (status = "4XX", body = ErrorResponse)))]
async fn dispute_verdict(State(server): Api, JsonBody(request): JsonBody<NewReview>) -> Reply<Receipt> {
    server.limits.admit(&request.text)?;
    Ok(Json(Receipt {
        id: server.checks.run(move |app, cancel| reviews::dispute(app, &request, cancel)).await?,
    }))
}

/// Up to 500 of the disputed verdicts that wait, the oldest first. With `state=dismissed`, those that can be restored.
#[utoipa::path(get, path = "/api/v1/reviews",
    params(("state" = Option<String>, Query), ("limit" = Option<usize>, Query), ("after" = Option<String>, Query)),
    responses((status = OK, body = ReviewList)))]
async fn list_reviews(State(server): Api, Query(page): Query<Page>) -> Reply<ReviewList> {
    let limit = page.limit.unwrap_or(MOST_WAITING).min(MOST_WAITING);
    Ok(Json(server.store.reviews(page.state, page.after.as_deref(), limit).await?))
}

/// Takes a review off the list. It can be restored for a week, and is then deleted.
#[utoipa::path(post, path = "/api/v1/reviews/{id}/dismiss", params(("id" = String, Path)), responses((status = OK, body = Receipt)))]
async fn dismiss_review(State(server): Api, Path(id): Path<String>) -> Reply<Receipt> {
    server.store.dismiss_review(&id).await?;
    Ok(Json(Receipt { id }))
}

/// Puts a dismissed review back on the list.
#[utoipa::path(post, path = "/api/v1/reviews/{id}/restore", params(("id" = String, Path)), responses((status = OK, body = Receipt)))]
async fn restore_review(State(server): Api, Path(id): Path<String>) -> Reply<Receipt> {
    server.store.restore_review(&id).await?;
    Ok(Json(Receipt { id }))
}

/// Deletes a review and its text at once.
#[utoipa::path(delete, path = "/api/v1/reviews/{id}", params(("id" = String, Path)), responses((status = OK, body = Receipt)))]
async fn delete_review(
    State(server): Api,
    Extension(member): SignedIn,
    Path(id): Path<String>,
) -> Reply<Receipt> {
    server.store.delete_review(&id, &member.name).await?;
    Ok(Json(Receipt { id }))
}

/// Makes a dataset of these reviews, after the rows of another if one is named, and takes them off the list. The latest ruling on a text stands, in every dataset.
#[utoipa::path(post, path = "/api/v1/reviews/accept", request_body = Acceptance, responses((status = OK, body = StoredDataset)))]
async fn accept_reviews(State(server): Api, JsonBody(request): JsonBody<Acceptance>) -> Reply<StoredDataset> {
    server.team.run(move |app, _| reviews::accept(app, &request)).await.map(Json)
}
