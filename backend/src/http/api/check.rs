//! Verdicts, and what a client needs to know before it asks for one.

use wolfcheck_detectors::Post;
use wolfcheck_shared::{
    api::{BatchRequest, BatchResponse, CheckRequest, Status, Verdict},
    limits::Limits,
};

use super::prelude::*;
use crate::services::check::{check, check_all, decode_picture};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show_status)).routes(routes!(check_text)).routes(routes!(check_batch))
}

/// The version, the provider in use, and the limits.
#[utoipa::path(get, path = "/api/v1/status", responses((status = OK, body = Status)))]
async fn show_status(State(server): Api) -> Reply<Status> {
    let llm = server.app.llm()?;
    Ok(Json(Status {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        provider: server.app.provider()?.to_string(),
        unused_gpu: server.app.encoders()?.runtime().unused_gpu().map(str::to_owned),
        limits: server.limits,
        llm: llm.client.name(),
        llm_host: llm.host.clone(),
    }))
}

/// The verdict on one text, which is neither stored nor logged.
#[utoipa::path(post, path = "/api/v1/check", request_body = CheckRequest,
    responses((status = OK, body = Verdict), (status = "4XX", body = ErrorResponse)))]
async fn check_text(State(server): Api, JsonBody(request): JsonBody<CheckRequest>) -> Reply<Verdict> {
    // Before the queue, so that bad input is refused at once.
    server.limits.admit(&request.text)?;
    let picture = decode_picture(request.picture.as_deref())?;
    let verdict = server.checks.run(move |app, cancel| {
        check(
            app,
            request.detector.as_deref(),
            Post { text: &request.text, picture: picture.as_deref() },
            cancel,
        )
    });
    verdict.await.map(Json)
}

/// The verdicts on several texts, in order.
#[utoipa::path(post, path = "/api/v1/check/batch", request_body = BatchRequest,
    responses((status = OK, body = BatchResponse), (status = "4XX", body = ErrorResponse)))]
pub async fn check_batch(
    State(server): Api,
    JsonBody(request): JsonBody<BatchRequest>,
) -> Reply<BatchResponse> {
    let BatchRequest { texts, detector } = request;
    admit_batch(&server.limits, &texts)?;
    let results = server.checks.run(move |app, cancel| check_all(app, detector.as_deref(), &texts, cancel));
    Ok(Json(BatchResponse { results: results.await? }))
}

pub fn admit_batch(limits: &Limits, texts: &[String]) -> Result<(), ApiError> {
    if texts.is_empty() {
        return Err(ApiError::EmptyBatch);
    }
    if texts.len() > limits.max_batch {
        return Err(ApiError::BatchTooLarge(limits.max_batch));
    }
    let admit = |(index, text): (usize, &String)| {
        limits.admit(text).map_err(|error| ApiError::TextInBatch(index, error))
    };
    texts.iter().enumerate().try_for_each(admit)
}
