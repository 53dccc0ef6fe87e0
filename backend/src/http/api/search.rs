//! The search for a small change that flips a verdict, and the word swaps of the stress test.

use axum::extract::WebSocketUpgrade;
use tokio_util::sync::CancellationToken;
use wolfcheck_detectors::Post;
use wolfcheck_shared::{
    stress::{SearchEvent, SearchRequest, SearchResult, USUAL_BUDGET},
    swaps::{CheckedSwaps, SwapRequest},
};

use super::prelude::*;
use crate::{
    App,
    http::socket::stream,
    services::{
        attacks::{search::search, swaps::checked_swaps},
        check::decode_picture,
    },
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(search_for_flip, stream_search)).routes(routes!(swap_words))
}

/// The `word_swap` attack, without the swaps that may change the meaning.
#[utoipa::path(post, path = "/api/v1/swaps",
    request_body(content = SwapRequest, example = json!({"text": "The jury found the former mayor guilty.", "rate": 1.0, "seed": 0})),
    responses((status = OK, body = CheckedSwaps), (status = "4XX", body = ErrorResponse)))]
async fn swap_words(State(server): Api, JsonBody(request): JsonBody<SwapRequest>) -> Reply<CheckedSwaps> {
    server.checks.run(move |app, cancel| checked_swaps(app, &request, cancel)).await.map(Json)
}

/// Looks for the smallest change that flips the verdict, within a budget of queries.
#[utoipa::path(post, path = "/api/v1/search", request_body = SearchRequest,
    responses((status = OK, body = SearchResult), (status = "4XX", body = ErrorResponse)))]
async fn search_for_flip(
    State(server): Api,
    Extension(client): Extension<Client>,
    JsonBody(request): JsonBody<SearchRequest>,
) -> Reply<SearchResult> {
    server.guard.admit_long_work(client).await?;
    server.searches.run(move |app, cancel| answer(app, request, &drop, cancel)).await.map(Json)
}

/// The same over a websocket. Send one SearchRequest, and SearchEvents follow. Closing it stops the search.
#[utoipa::path(get, path = "/api/v1/search", request_body = SearchRequest, responses((status = 101, body = SearchEvent)))]
async fn stream_search(
    State(server): Api,
    Extension(client): Extension<Client>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, ApiError> {
    let failed = |message| SearchEvent::Failed { message };
    stream(&server, server.searches.clone(), client, upgrade, failed, |app, request, send, cancel| {
        Ok(SearchEvent::Done { result: Box::new(answer(app, request, send, cancel)?) })
    })
}

fn answer(
    app: &App,
    request: SearchRequest,
    send: &dyn Fn(SearchEvent),
    cancel: &CancellationToken,
) -> anyhow::Result<SearchResult> {
    let (picture, budget) =
        (decode_picture(request.picture.as_deref())?, request.budget.unwrap_or(USUAL_BUDGET));
    let post = Post { text: &request.text, picture: picture.as_deref() };
    let progress = |queries| send(SearchEvent::Progress { queries, budget });
    search(app, request.detector.as_deref(), post, budget, &progress, cancel)
}
