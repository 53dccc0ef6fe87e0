//! The one mapping from errors to statuses and codes.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequest, Request},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::de::DeserializeOwned;
use wolfcheck_intake::FetchError;
use wolfcheck_shared::{
    api::{ErrorDetail, ErrorResponse},
    attack::InvalidRate,
    limits::{PictureError, TextError, thousands},
};
use wolfcheck_store::Refusal;

use super::App;
use crate::shelf::UnknownDetector;

const LONGEST_ECHO: usize = 400;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    Picture(#[from] PictureError),
    #[error("texts[{0}]: {1}")]
    TextInBatch(usize, TextError),
    #[error("The batch has no texts. Send at least one.")]
    EmptyBatch,
    #[error("The batch has more than {} texts. Send them in smaller parts.", thousands(*.0))]
    BatchTooLarge(usize),
    #[error("The request is larger than the limit of {} bytes. Send less text.", thousands(*.0))]
    BodyTooLarge(usize),
    #[error("{1}")]
    Malformed(StatusCode, String),
    #[error(transparent)]
    Rate(#[from] InvalidRate),
    #[error(transparent)]
    UnknownDetector(UnknownDetector),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Fetch(FetchError),
    #[error("Sign in first, or send an API token as `Authorization: Bearer …`.")]
    SignedOut,
    #[error("That name and password do not match.")]
    WrongPassword,
    #[error("This request comes from another site, which is not allowed.")]
    ForeignOrigin,
    #[error("{0}")]
    Upstream(String),
    #[error("The server's disk is full. Nothing was saved; make room and try again.")]
    DiskFull,
    #[error("There is nothing at this address. /api/openapi.json lists the routes.")]
    NotFound,
    #[error("This address does not take that method. /api/openapi.json lists the routes.")]
    WrongMethod,
    #[error("Wolfcheck is busy. Try again in a moment.")]
    Busy,
    #[error("Something went wrong on the server. Its log has the cause.")]
    Internal(anyhow::Error),
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        (error.downcast().map(Self::UnknownDetector))
            .or_else(|error| error.downcast().map(Self::Text))
            .or_else(|error| error.downcast().map(Self::Picture))
            .or_else(|error| error.downcast().map(Self::Refused))
            .or_else(|error| error.downcast().map(Self::Fetch))
            .unwrap_or_else(|error| {
                if wolfcheck_store::is_disk_full(&error) { Self::DiskFull } else { Self::Internal(error) }
            })
    }
}

impl From<std::io::Error> for ApiError {
    fn from(error: std::io::Error) -> Self {
        anyhow::Error::from(error).into()
    }
}

/// For work whose errors are all about what the user supplied.
pub fn invalid(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Refusal>() || error.is::<TextError>() || wolfcheck_store::is_disk_full(&error) {
        error
    } else {
        Refusal::Invalid(format!("{error:#}")).into()
    }
}

pub type Reply<T> = Result<Json<T>, ApiError>;

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (status, code) = match &self {
            Self::Text(error) | Self::TextInBatch(_, error) => match error {
                TextError::Empty => (StatusCode::UNPROCESSABLE_ENTITY, "text_empty"),
                TextError::TooLong(_) => (StatusCode::PAYLOAD_TOO_LARGE, "text_too_long"),
            },
            Self::Picture(PictureError::TooLarge(_)) => (StatusCode::PAYLOAD_TOO_LARGE, "picture_too_large"),
            Self::Picture(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_picture"),
            Self::EmptyBatch => (StatusCode::UNPROCESSABLE_ENTITY, "batch_empty"),
            Self::BatchTooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "batch_too_large"),
            Self::BodyTooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "body_too_large"),
            Self::Malformed(status, _) => (*status, "malformed_request"),
            Self::Rate(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_rate"),
            Self::UnknownDetector(_) => (StatusCode::NOT_FOUND, "unknown_detector"),
            Self::Refused(Refusal::Invalid(_)) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid"),
            Self::Refused(Refusal::Conflict(_)) => (StatusCode::CONFLICT, "conflict"),
            Self::NotFound | Self::Refused(Refusal::Missing(_)) => (StatusCode::NOT_FOUND, "not_found"),
            Self::SignedOut => (StatusCode::UNAUTHORIZED, "signed_out"),
            Self::WrongPassword => (StatusCode::UNAUTHORIZED, "wrong_password"),
            Self::ForeignOrigin => (StatusCode::FORBIDDEN, "foreign_origin"),
            Self::Fetch(FetchError::NotWeb) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_url"),
            Self::Fetch(FetchError::NotPublic) => (StatusCode::UNPROCESSABLE_ENTITY, "url_not_public"),
            Self::Fetch(FetchError::TooLarge(_)) => (StatusCode::PAYLOAD_TOO_LARGE, "page_too_large"),
            Self::Upstream(_) | Self::Fetch(_) => (StatusCode::BAD_GATEWAY, "upstream"),
            Self::DiskFull => (StatusCode::INSUFFICIENT_STORAGE, "disk_full"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::Busy => (StatusCode::TOO_MANY_REQUESTS, "busy"),
            Self::Internal(cause) => {
                tracing::error!("{cause:#}");
                (StatusCode::INTERNAL_SERVER_ERROR, "internal")
            }
        };
        let error = ErrorDetail { code: code.to_owned(), message: self.to_string() };
        let mut response = (status, Json(ErrorResponse { error })).into_response();
        if matches!(self, Self::Busy) {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1));
        }
        response
    }
}

pub async fn refuse_method() -> ApiError {
    ApiError::WrongMethod
}

/// A JSON body whose faults are answered in the API's own shape.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<App>> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, ApiError> {
        let Json(body) =
            Json::from_request(request, app).await.map_err(|rejection| match rejection.status() {
                StatusCode::PAYLOAD_TOO_LARGE => ApiError::BodyTooLarge(app.limits.max_body_bytes),
                status => {
                    ApiError::Malformed(status, rejection.body_text().chars().take(LONGEST_ECHO).collect())
                }
            })?;
        Ok(Self(body))
    }
}
