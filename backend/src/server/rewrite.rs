//! LLM rewrites for visitors, streamed over a websocket. Nothing of them is stored.

use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    middleware,
    response::Response,
};
use serde::Serialize;
use tokio::sync::mpsc::{self, UnboundedSender};
use utoipa_axum::{router::OpenApiRouter, routes};
use wolfcheck_lab::rewriting::{change_of_meaning, rewrite};
use wolfcheck_shared::{
    api::{RewriteEvent, RewriteRequest},
    chat::Llm,
    limits::Limits,
    styles::{LONGEST_INSTRUCTION, LONGEST_REWRITTEN},
};

use super::{App, error::invalid, team::refuse_other_origins};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(stream_rewrite))
        .route_layer(middleware::from_fn(refuse_other_origins))
}

/// A websocket. Send one RewriteRequest, and RewriteEvents follow. Closing it stops the LLM.
#[utoipa::path(get, path = "/api/v1/rewrite", request_body = RewriteRequest, responses((status = 101, body = RewriteEvent)))]
async fn stream_rewrite(State(app): State<Arc<App>>, upgrade: WebSocketUpgrade) -> Response {
    upgrade
        .max_message_size(app.limits.max_body_bytes)
        .on_upgrade(async move |socket| drop(converse(&app, socket).await))
}

pub async fn send(socket: &mut WebSocket, message: &impl Serialize) -> Result<()> {
    Ok(socket.send(Message::text(serde_json::to_string(message)?)).await?)
}

async fn converse(app: &App, mut socket: WebSocket) -> Result<()> {
    let Some(request) = socket.recv().await.transpose()? else { return Ok(()) };
    let (sender, mut events) = mpsc::unbounded_channel();
    let (llm, limits) = (app.llm.llm.clone(), app.limits);
    let mut work = Box::pin(app.rewrites.run(move |is_wanted| {
        answer(&*llm, limits, &request.into_data(), &sender, is_wanted).map_err(invalid)
    }));
    let last = loop {
        tokio::select! {
            biased;
            Some(event) = events.recv() => send(&mut socket, &event).await?,
            outcome = &mut work => break outcome.unwrap_or_else(|error| RewriteEvent::Failed { message: error.to_string() }),
            message = socket.recv() => if !matches!(message, Some(Ok(Message::Ping(_) | Message::Pong(_)))) {
                return Ok(());
            },
        }
    };
    send(&mut socket, &last).await
}

fn answer(
    llm: &dyn Llm,
    limits: Limits,
    request: &[u8],
    events: &UnboundedSender<RewriteEvent>,
    is_wanted: &dyn Fn() -> bool,
) -> Result<RewriteEvent> {
    let RewriteRequest { text, instruction } = serde_json::from_slice(request)?;
    Limits { max_chars: limits.max_chars.min(LONGEST_REWRITTEN), ..limits }.admit(&text)?;
    ensure!(
        (1..=LONGEST_INSTRUCTION).contains(&instruction.trim().chars().count()),
        "Write an instruction of up to {LONGEST_INSTRUCTION} characters."
    );
    let mut listener = |text: &str| {
        (text.is_empty() || events.send(RewriteEvent::Text { text: text.to_owned() }).is_ok()) && is_wanted()
    };
    Ok(match rewrite(llm, &instruction, &text, Some(&mut listener))? {
        Ok(rewritten) => {
            events.send(RewriteEvent::Waiting {
                message: "Checking whether the meaning survived…".to_owned(),
            })?;
            RewriteEvent::Done {
                meaning_changed: change_of_meaning(llm, &text, &rewritten)?,
                text: rewritten,
            }
        }
        Err(reason) => RewriteEvent::Unusable { reason: reason.to_string() },
    })
}
