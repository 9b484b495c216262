//! One question and its answer: what the asker sees of it, and who approves its calls.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;

use super::approvals::Approvals;
use crate::model::{Message, Usage};

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The next piece of the model's text.
    Text {
        text: String,
    },
    Notice {
        text: String,
    },
    /// What the turn is waiting for. The next event ends it.
    Status {
        text: String,
    },
    /// A finished message, to be sent back as part of the conversation.
    Message {
        message: Message,
    },
    /// A call begins. One made by a script has the script's call as its `parent`.
    Call {
        call: u64,
        parent: Option<u64>,
        name: String,
        arguments: Value,
    },
    /// The call waits for a decision on `token`, about exactly these arguments.
    Approval {
        call: u64,
        token: String,
        server: String,
        arguments: Value,
    },
    /// The decision has arrived.
    Decided {
        call: u64,
        approved: bool,
    },
    Result {
        call: u64,
        text: String,
        is_error: bool,
        /// The call failed after a write was sent, which may have taken effect.
        in_doubt: bool,
    },
    /// A call to be drawn by its tool's view. `arguments` and `result` are JSON text.
    View {
        call: u64,
        server: String,
        tool: String,
        arguments: String,
        result: String,
    },
    /// The whole result of a call that a view made, as JSON text.
    Reply {
        result: String,
    },
    Usage(Usage),
    Error {
        text: String,
    },
    Done,
}

pub struct Turn {
    events: mpsc::UnboundedSender<Event>,
    /// `None` when there is nobody to ask.
    approvals: Option<Approvals>,
    calls: AtomicU64,
}

impl Turn {
    pub fn new(approvals: Option<Approvals>) -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (events, receiver) = mpsc::unbounded_channel();
        let turn = Self {
            events,
            approvals,
            calls: AtomicU64::new(0),
        };
        (turn, receiver)
    }

    pub fn emit(&self, event: Event) {
        // With no receiver, the turn is about to be dropped.
        let _ = self.events.send(event);
    }

    /// Announces a call, and gives its number.
    pub fn begin_call(&self, parent: Option<u64>, name: &str, arguments: Value) -> u64 {
        let call = self.calls.fetch_add(1, Ordering::Relaxed);
        self.emit(Event::Call {
            call,
            parent,
            name: name.to_owned(),
            arguments,
        });
        call
    }

    /// Succeeds only once the user has said yes. The error is written for the model.
    pub async fn approve(
        &self,
        call: u64,
        server: &str,
        tool: &str,
        arguments: Value,
    ) -> Result<()> {
        let Some(approvals) = &self.approvals else {
            bail!(
                "Not run: this tool is not read-only, and nobody is here to approve it. \
                 Use the web chat, or start chat-host with --allow {server}/{tool}."
            );
        };
        let (token, decision) = approvals.open()?;
        self.emit(Event::Approval {
            call,
            token,
            server: server.to_owned(),
            arguments,
        });
        let approved = tokio::select! {
            decision = decision => decision == Ok(true),
            () = self.events.closed() => false,
        };
        self.emit(Event::Decided { call, approved });
        ensure!(
            approved,
            "Not run: the user declined this call. Do not try it again unless asked."
        );
        Ok(())
    }
}
