//! Websockets that take one request, and stream the events of its work.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use axum::{
    extract::{
        WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{
    ServerState,
    error::ApiError,
    guard::{Client, LONG_WORK},
    queue::WorkQueue,
};
use crate::{App, services::blame_input};

/// For the request to arrive, and for each message to be taken.
const TIMEOUT: Duration = Duration::from_secs(10);

/// `answer` sends events and gives the last one, and `failed` makes an event of an error. Closing the socket cancels the work.
pub fn stream<Request: DeserializeOwned, Event: Serialize + Send + Sync + 'static>(
    server: &Arc<ServerState>,
    queue: WorkQueue,
    client: Client,
    upgrade: WebSocketUpgrade,
    failed: fn(String) -> Event,
    answer: impl FnOnce(&App, Request, &dyn Fn(Event), &CancellationToken) -> Result<Event> + Send + 'static,
) -> Result<Response, ApiError> {
    let (server, permit, largest) =
        (server.clone(), server.guard.admit_socket(client)?, server.limits.max_body_bytes);
    let converse = async move |mut socket: WebSocket| {
        let _permit = permit;
        let Some(request) = timeout(TIMEOUT, socket.recv()).await?.transpose()? else { return Ok(()) };
        // Said on the socket, since a browser cannot read why a handshake was refused.
        if let Err(refusal) = server.guard.admit_long_work(client).await {
            return send(&mut socket, &failed(refusal.to_string())).await;
        }
        let (sender, mut events) = mpsc::unbounded_channel();
        let work = queue.run(move |app, cancel| {
            let request = serde_json::from_slice(&request.into_data()).map_err(anyhow::Error::from);
            let last =
                request.and_then(|request| answer(app, request, &|event| drop(sender.send(event)), cancel));
            last.map_err(blame_input)
        });
        let mut work = Box::pin(server.guard.in_time(LONG_WORK, work));
        let last = loop {
            tokio::select! {
                biased;
                Some(event) = events.recv() => send(&mut socket, &event).await?,
                outcome = &mut work => break outcome.unwrap_or_else(|error| failed(error.to_string())),
                message = socket.recv() => if !matches!(message, Some(Ok(Message::Ping(_) | Message::Pong(_)))) {
                    return Ok(());
                },
            }
        };
        send(&mut socket, &last).await
    };
    let upgrade = upgrade.max_message_size(largest).max_frame_size(largest);
    Ok(upgrade.on_upgrade(async move |socket| drop(converse(socket).await)))
}

pub async fn send(socket: &mut WebSocket, message: &impl Serialize) -> Result<()> {
    Ok(timeout(TIMEOUT, socket.send(Message::text(serde_json::to_string(message)?))).await??)
}
