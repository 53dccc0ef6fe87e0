//! Requests whose body is a file.

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use serde::Deserialize;

use super::error::ApiError;

#[derive(Deserialize)]
pub struct Named {
    pub name: Option<String>,
}

/// A file that announces its size is refused before it is read.
pub async fn receive(body: Body, limit: usize) -> Result<Bytes, ApiError> {
    if body.size_hint().lower() > limit as u64 {
        return Err(ApiError::BodyTooLarge(limit));
    }
    to_bytes(body, limit).await.map_err(|_| ApiError::BodyTooLarge(limit))
}
