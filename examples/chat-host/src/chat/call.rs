//! One tool call as the user sees it: announced, approved, sent and reported.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mcp_runtime::{Error, ToolResult};
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::allowed::Allowed;
use super::result_text;
use super::turn::{Event, Turn};
use crate::gateway::{IN_DOUBT, Route};
use crate::upstream::CallError;

#[derive(Clone)]
pub struct Call {
    pub name: String,
    turn: Arc<Turn>,
    number: u64,
    /// The writes that were sent and have no reply: this call's own, or its script's.
    unanswered: Arc<AtomicUsize>,
    /// The same count of the script that made this call.
    parents_unanswered: Option<Arc<AtomicUsize>>,
}

impl Call {
    pub fn begin(turn: &Arc<Turn>, parent: Option<&Self>, name: &str, arguments: Value) -> Self {
        Self {
            name: name.to_owned(),
            turn: turn.clone(),
            number: turn.begin_call(parent.map(|parent| parent.number), name, arguments),
            unanswered: Arc::default(),
            parents_unanswered: parent.map(|parent| parent.unanswered.clone()),
        }
    }

    /// Begins a call that this call's script makes.
    pub fn begin_inner(&self, name: &str, arguments: Value) -> Self {
        Self::begin(&self.turn, Some(self), name, arguments)
    }

    /// The only way from the chat to a server's tools, for the model, its scripts and views alike.
    pub async fn run(
        &self,
        route: &Route,
        arguments: &JsonObject,
        allowed: &[Allowed],
    ) -> Result<ToolResult, Error> {
        let (server, tool) = (&route.upstream.name, &route.tool.name);
        if route.read_only() {
            return route.forward(arguments.clone()).await.map_err(Error::new);
        }
        if !allowed.iter().any(|rule| rule.covers(server, tool)) {
            let approval = (self.turn).approve(self.number, server, tool, json!(arguments));
            approval.await.map_err(Error::denied)?;
        }
        // Counted beforehand, because a deadline drops this future without a word.
        let counts = || self.parents_unanswered.iter().chain([&self.unanswered]);
        counts().for_each(|count| _ = count.fetch_add(1, Ordering::Relaxed));
        let outcome = route.forward(arguments.clone()).await;
        if !matches!(outcome, Err(CallError::Unanswered(_))) {
            counts().for_each(|count| _ = count.fetch_sub(1, Ordering::Relaxed));
        }
        outcome.map_err(Error::new)
    }

    /// Has the page draw a result, if its tool has a view.
    pub fn draw(&self, route: &Route, arguments: &JsonObject, result: &ToolResult) {
        if route.view().is_some() && !result.is_error() {
            self.turn.emit(Event::View {
                call: self.number,
                server: route.upstream.name.clone(),
                tool: route.tool.name.to_string(),
                arguments: json!(arguments).to_string(),
                result: json!(result).to_string(),
            });
        }
    }

    /// Reports the outcome, and gives what the model should read. A failure is such text too.
    pub fn end(&self, outcome: &Result<ToolResult, Error>) -> String {
        let (mut text, is_error) = match outcome {
            Ok(result) => (result_text::of(result), result.is_error()),
            Err(error) => (error.to_string(), true),
        };
        result_text::shorten(&mut text);
        let in_doubt = is_error && self.unanswered.load(Ordering::Relaxed) > 0;
        if in_doubt && !text.contains(IN_DOUBT) {
            text = format!("{text}\n{IN_DOUBT}");
        }
        self.turn.emit(Event::Result {
            call: self.number,
            text: text.clone(),
            is_error,
            in_doubt,
        });
        // The chat completions API has no flag for a failed call.
        if is_error {
            format!("Error: {text}")
        } else {
            text
        }
    }
}
