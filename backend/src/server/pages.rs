//! Serves the front end from inside the binary.

use axum::{
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use rust_embed::Embed;

use super::error::ApiError;

/// The addresses that the front end's router knows.
const PAGES: [&str; 12] = [
    "",
    "attack",
    "many",
    "reviews",
    "datasets",
    "detectors",
    "join",
    "sign-in",
    "team",
    "train",
    "evaluate",
    "jobs",
];

#[derive(Embed)]
#[folder = "../frontend/dist"]
struct Assets;

pub async fn serve_page(method: Method, uri: Uri, headers: HeaderMap) -> Result<Response, ApiError> {
    let path = uri.path().trim_matches('/');
    let section = path.split('/').next().unwrap_or_default();
    if section == "api" || !matches!(method, Method::GET | Method::HEAD) {
        return Err(ApiError::NotFound);
    }
    let (status, file) = match Assets::get(path) {
        Some(file) => (StatusCode::OK, file),
        None => {
            let status = if PAGES.contains(&section) { StatusCode::OK } else { StatusCode::NOT_FOUND };
            (status, Assets::get("index.html").ok_or(ApiError::NotFound)?)
        }
    };
    // Weak, because compression changes the bytes.
    let tag = format!("W/\"{}\"", hex::encode(&file.metadata.sha256_hash()[..12]));
    if status == StatusCode::OK && headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        return Ok((StatusCode::NOT_MODIFIED, [(header::CACHE_CONTROL, "no-cache"), (header::ETAG, &tag)])
            .into_response());
    }
    let described = [
        (header::CONTENT_TYPE, file.metadata.mimetype()),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &tag),
    ];
    Ok((status, described, file.data.clone()).into_response())
}
