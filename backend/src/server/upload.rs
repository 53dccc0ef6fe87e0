//! Requests whose body is a file.

use std::{fs::File, path::Path};

use axum::{
    body::{Body, Bytes, HttpBody, to_bytes},
    http::StatusCode,
};
use futures_util::StreamExt;
use memmap2::Mmap;
use serde::Deserialize;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};

use super::error::ApiError;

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
