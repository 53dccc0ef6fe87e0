//! Serves the front end from inside the binary.

use axum::{
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use base64::prelude::*;
use itertools::Itertools;
use rust_embed::Embed;
use sha2::{Digest, Sha256};

use super::{error::ApiError, origin::Origin};

/// The addresses that the front end knows.
const PAGES: &str = "attack embed gallery many fact-checks reviews datasets detectors join sign-in team train evaluate jobs storage";

#[derive(Embed)]
#[folder = "../frontend/dist"]
struct Assets;

/// Scripts come from this server alone, but for the one with which Trunk starts the pages. Charts and
/// gauges need `style` attributes. Only `ancestors` may show the page in a frame.
pub fn policy(ancestors: &[Origin]) -> HeaderValue {
    let page = Assets::get("index.html").map(|page| page.data).unwrap_or_default();
    let html = String::from_utf8_lossy(&page);
    let scripts =
        html.split("<script").skip(1).filter_map(|tag| tag.split_once('>')?.1.split("</script>").next());
    let digests: String = scripts
        .map(|script| format!(" 'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(script))))
        .collect();
    let ancestors = if ancestors.is_empty() { "'none'".to_owned() } else { ancestors.iter().join(" ") };
    let policy = format!(
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'{digests}; style-src 'self'; \
         style-src-attr 'unsafe-inline'; img-src 'self' data:; font-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'self'; frame-ancestors {ancestors}"
    );
    policy.try_into().expect("it is ASCII")
}

pub async fn serve_page(method: Method, uri: Uri, headers: HeaderMap) -> Result<Response, ApiError> {
    let path = match uri.path().trim_matches('/') {
        "api/docs" => "api-docs/index.html",
        path => path,
    };
    let section = path.split('/').next().unwrap_or_default();
    if section == "api" || !matches!(method, Method::GET | Method::HEAD) {
        return Err(ApiError::NotFound);
    }
    let (status, name) = match Assets::get(path) {
        Some(_) => (StatusCode::OK, path),
        None if section.is_empty() || PAGES.split(' ').any(|page| page == section) => {
            (StatusCode::OK, "index.html")
        }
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
