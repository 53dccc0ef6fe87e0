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
/// These get the smaller build, which has no other page.
const VISITORS_PAGES: [&str; 3] = ["/", "/attack", "/many"];
/// At any other address it would reload for ever.
const VISITORS_BUILD: &str = "visitors.html";

#[derive(Embed)]
#[folder = "../frontend/dist"]
struct Assets;

pub async fn serve_page(method: Method, uri: Uri, headers: HeaderMap) -> Result<Response, ApiError> {
    let path = uri.path().trim_matches('/');
    let section = path.split('/').next().unwrap_or_default();
    if section == "api" || !matches!(method, Method::GET | Method::HEAD) {
        return Err(ApiError::NotFound);
    }
    let (status, name) = match Assets::get(path).filter(|_| path != VISITORS_BUILD) {
        Some(_) => (StatusCode::OK, path),
        None if VISITORS_PAGES.contains(&uri.path()) => (StatusCode::OK, VISITORS_BUILD),
        None if PAGES.contains(&section) => (StatusCode::OK, "index.html"),
        None => (StatusCode::NOT_FOUND, "index.html"),
    };
    let file = Assets::get(name).ok_or(ApiError::NotFound)?;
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
    Ok(match Assets::get(&format!("{name}.br")).filter(|_| takes_brotli(&headers)) {
        Some(packed) => {
            let encoded = [(header::CONTENT_ENCODING, "br"), (header::VARY, "accept-encoding")];
            (status, described, encoded, packed.data).into_response()
        }
        None => (status, described, file.data.clone()).into_response(),
    })
}

/// Any other client is left to the layer that compresses with gzip.
fn takes_brotli(headers: &HeaderMap) -> bool {
    let accepted = headers.get(header::ACCEPT_ENCODING).and_then(|list| list.to_str().ok());
    accepted.is_some_and(|list| list.split(',').any(|encoding| encoding.trim() == "br"))
}
