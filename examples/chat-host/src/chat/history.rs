//! Makes a conversation acceptable to endpoints, which refuse a whole request over one flaw.

use std::collections::HashSet;

use serde_json::Value;

use crate::model::{Message, Reasoning, ToolCall};

const INTERRUPTED: &str = "The call was interrupted. It may or may not have taken effect.";
const MAX_ATTEMPT_CHARS: usize = 2000;

/// Gives every call a result, as a turn that was stopped leaves some without.
pub fn complete(conversation: Vec<Message>) -> Vec<Message> {
    let mut completed = Vec::with_capacity(conversation.len());
    let mut open: Vec<String> = Vec::new();
    for message in conversation {
        if let Message::Tool { tool_call_id, .. } = &message {
            open.retain(|id| id != tool_call_id);
        } else {
            completed.extend(open.drain(..).map(interrupted));
        }
        if let Message::Assistant { tool_calls, .. } = &message {
            open.extend(tool_calls.iter().map(|call| call.id.clone()));
        }
        completed.push(message);
    }
    completed.extend(open.into_iter().map(interrupted));
    completed
}

fn interrupted(tool_call_id: String) -> Message {
    let content = INTERRUPTED.to_owned();
    Message::Tool {
        tool_call_id,
        content,
    }
}

/// Shows the model a call that its endpoint rejected, and why.
pub fn correction(written: &str, reason: &str) -> impl Iterator<Item = Message> {
    let attempt = (!written.trim().is_empty()).then(|| Message::Assistant {
        content: written.chars().take(MAX_ATTEMPT_CHARS).collect(),
        tool_calls: Vec::new(),
        reasoning: Reasoning::default(),
    });
    let content = format!(
        "Your tool call was rejected, and did not run. {reason}\n\
         Call one of the listed tools with arguments that match its schema, or answer without one."
    );
    attempt.into_iter().chain([Message::User { content }])
}

/// The calls as the conversation keeps them: with distinct ids, and arguments that parse.
pub fn recorded(calls: &[ToolCall], position: usize) -> Vec<ToolCall> {
    let mut ids = HashSet::new();
    let mut calls = calls.to_vec();
    for (index, call) in calls.iter_mut().enumerate() {
        if call.id.is_empty() || !ids.insert(call.id.clone()) {
            call.id = format!("call_{position}_{index}");
        }
        if !matches!(call.function.arguments.parse(), Ok(Value::Object(_))) {
            call.function.arguments = "{}".to_owned();
        }
    }
    calls
}
