//! The bodies of requests: JSON, and files.

use std::{fs::File, path::Path, sync::Arc};

use axum::{
    Json,
    body::{Body, Bytes, HttpBody, to_bytes},
    extract::{FromRequest, Request},
    http::StatusCode,
};
use futures_util::StreamExt;
use memmap2::Mmap;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::io::{AsyncSeekExt, AsyncWriteExt};

use super::{
    ServerState,
    error::{ApiError, LONGEST_ECHO},
    guard::Client,
};

/// A JSON body whose faults are answered in the API's own shape.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<ServerState>> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Arc<ServerState>) -> Result<Self, ApiError> {
        let refuse = |status, reason: String| match status {
            StatusCode::PAYLOAD_TOO_LARGE => ApiError::BodyTooLarge(server.limits.max_body_bytes),
            status => ApiError::Malformed(status, reason.chars().take(LONGEST_ECHO).collect()),
        };
        let (head, body) = request.into_parts();
        let bytes = Bytes::from_request(Request::from_parts(head.clone(), body), server).await;
        let bytes = bytes.map_err(|rejection| refuse(rejection.status(), rejection.body_text()))?;
        let client = head.extensions.get().copied().unwrap_or(Client::Local);
        server.guard.admit_body(client, bytes.len()).await?;
        let body = Json::from_request(Request::from_parts(head, Body::from(bytes)), server).await;
        Ok(Self(body.map_err(|rejection| refuse(rejection.status(), rejection.body_text()))?.0))
    }
}

/// The query of an upload.
#[derive(Deserialize)]
pub struct Named {
    pub name: Option<String>,
}

/// A file that announces its size is refused before it is read.
fn admit(body: &Body, limit: u64) -> Result<(), ApiError> {
    if body.size_hint().lower() > limit { Err(ApiError::BodyTooLarge(limit as usize)) } else { Ok(()) }
}

/// For a small file.
pub async fn receive(body: Body, limit: usize) -> Result<Bytes, ApiError> {
    admit(&body, limit as u64)?;
    to_bytes(body, limit).await.map_err(|_| ApiError::BodyTooLarge(limit))
}

/// Streams the body into a file in `folder` that has no name, so that nothing is left if the upload breaks off.
pub async fn spool(body: Body, limit: u64, folder: &Path) -> Result<File, ApiError> {
    admit(&body, limit)?;
    let (mut chunks, mut size) = (body.into_data_stream(), 0);
    let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(folder)?);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk
            .map_err(|_| ApiError::Malformed(StatusCode::BAD_REQUEST, "The upload broke off.".to_owned()))?;
        size += chunk.len() as u64;
        if size > limit {
            return Err(ApiError::BodyTooLarge(limit as usize));
        }
        file.write_all(&chunk).await?;
    }
    // The last write's failure shows only here.
    file.flush().await?;
    file.rewind().await?;
    Ok(file.into_std().await)
}

/// The same, as bytes that the system reads from the disk when they are needed.
pub async fn spool_bytes(body: Body, limit: u64, folder: &Path) -> Result<Bytes, ApiError> {
    let file = spool(body, limit, folder).await?;
    // SAFETY: the file has no name, so nothing else can change it.
    Ok(Bytes::from_owner(unsafe { Mmap::map(&file)? }))
}
