//! Ends a request whose body stops or only trickles. An upload that keeps coming may take any time.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{
    Extension,
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    http::{StatusCode, header::CONNECTION},
    middleware::Next,
    response::{IntoResponse, Response},
};
use hyper::body::{Frame, SizeHint};
use tokio::time::{Instant, Sleep, sleep};

use super::socket::{Activity, Phase};
use crate::http::{Api, error::ApiError};

/// A tenth of a dial-up modem's.
const LEAST_BYTES_IN_SECOND: f64 = 500.0;

struct PacedBody {
    body: Body,
    idle: Duration,
    /// How much longer the client may be waited for. Its bytes earn more, up to `idle`.
    credit: Duration,
    /// Only the time in which the server is ready to read counts against the client.
    waiting: Option<Pin<Box<Sleep>>>,
    is_late: Arc<AtomicBool>,
    activity: Arc<Activity>,
}

impl HttpBody for PacedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let Self { body, idle, credit, waiting, is_late, activity } = self.get_mut();
        let Poll::Ready(frame) = Pin::new(body).poll_frame(context) else {
            let wait = waiting.get_or_insert_with(|| {
                activity.enter(Phase::Receiving(Instant::now().into_std()));
                Box::pin(sleep(*credit))
            });
            ready!(wait.as_mut().poll(context));
            is_late.store(true, Relaxed);
            return Poll::Ready(Some(Err(axum::Error::new(io::Error::from(io::ErrorKind::TimedOut)))));
        };
        activity.enter(Phase::Working);
        let left =
            waiting.take().map_or(*credit, |wait| wait.deadline().saturating_duration_since(Instant::now()));
        let bytes = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()).map_or(0, Bytes::len);
        *credit = (left + Duration::from_secs_f64(bytes as f64 / LEAST_BYTES_IN_SECOND)).min(*idle);
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub async fn keep_pace(
    State(server): Api,
    Extension(activity): Extension<Arc<Activity>>,
    request: Request,
    next: Next,
) -> Response {
    let (idle, is_late) = (server.idle, Arc::new(AtomicBool::new(false)));
    let paced =
        |body| PacedBody { body, idle, credit: idle, waiting: None, is_late: is_late.clone(), activity };
    let request = request.map(|body| Body::new(paced(body)));
    let response = next.run(request).await;
    if !is_late.load(Relaxed) {
        return response;
    }
    let message =
        "The request stopped arriving, or came too slowly. Check your connection, and send it again.";
    let error = ApiError::Malformed(StatusCode::REQUEST_TIMEOUT, message.to_owned());
    ([(CONNECTION, "close")], error).into_response()
}
