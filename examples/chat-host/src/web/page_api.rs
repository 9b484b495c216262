//! What the page calls. The page keeps the conversation, so nothing here outlives a turn.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{FutureExt, StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use super::App;
use super::failure::Failure;
use crate::chat::{Approvals, Event, Turn};
use crate::gateway::Route;
use crate::model::Message;
use crate::upstream::Link;

#[derive(Deserialize)]
pub struct Conversation {
    messages: Vec<Message>,
}

#[derive(Deserialize)]
pub struct Decision {
    approve: bool,
}

pub async fn chat(
    State(app): State<Arc<App>>,
    body: Result<Json<Conversation>, JsonRejection>,
) -> Result<impl IntoResponse, Failure> {
    let Json(Conversation { messages }) = body?;
    let chat = app.chat()?.clone();
    let answer = move |turn| async move { chat.answer(messages, &turn).await.map(drop) };
    Ok(stream_turn(app.approvals.clone(), answer))
}

/// Streams one turn. The response itself drives it, so a page that leaves stops it.
pub fn stream_turn<F>(
    approvals: Approvals,
    work: impl FnOnce(Arc<Turn>) -> F + Send + 'static,
) -> Response
where
    F: Future<Output = anyhow::Result<()>> + Send,
{
    let (turn, mut events) = Turn::new(Some(approvals));
    let work = async move {
        let turn = Arc::new(turn);
        if let Err(error) = work(turn.clone()).await {
            let text = format!("{error:#}");
            turn.emit(Event::Error { text });
        }
        turn.emit(Event::Done);
        None
    };
    let events = stream::poll_fn(move |context| events.poll_recv(context));
    let events = stream::select(work.into_stream().filter_map(std::future::ready), events)
        .map(|event| sse::Event::default().json_data(event));
    let unbuffered = [("x-accel-buffering", "no")];
    (unbuffered, Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}

pub async fn decide(
    State(app): State<Arc<App>>,
    Path(token): Path<String>,
    body: Result<Json<Decision>, JsonRejection>,
) -> Result<StatusCode, Failure> {
    let Json(Decision { approve }) = body?;
    if app.approvals.decide(&token, approve) {
        return Ok(StatusCode::NO_CONTENT);
    }
    let gone = "That call is no longer waiting.";
    Err(Failure::new(StatusCode::NOT_FOUND, gone))
}

pub async fn status(State(app): State<Arc<App>>) -> Json<Value> {
    let overview = app.overview.borrow();
    let servers = overview.iter().map(|server| {
        let (state, detail) = match &server.link {
            Link::Connecting => ("connecting", ""),
            Link::Up { transport, .. } => ("up", *transport),
            Link::Down(reason) => ("down", reason.as_str()),
        };
        let tools: Value = server.routes.iter().map(|route| describe(route)).collect();
        json!({"name": server.upstream.name, "state": state, "detail": detail, "tools": tools})
    });
    Json(json!({
        "model": app.chat.as_ref().ok().map(|chat| &chat.model.name),
        "setup": app.chat.as_ref().err(),
        "servers": servers.collect::<Value>(),
    }))
}

fn describe(route: &Route) -> Value {
    let mut tool = json!({"name": route.name, "read_only": route.read_only()});
    let required = route.tool.input_schema.get("required");
    if route.view().is_some() && required.and_then(|names| names.get(0)).is_none() {
        // The page offers to call it, by the name that its server knows.
        tool["show"] = json!(route.tool.name);
    }
    tool
}
