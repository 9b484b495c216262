//! A conversation, in the form of the chat completions API.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Any message but the system's, which only the command line sets.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    User {
        content: String,
    },
    Assistant {
        content: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
        #[serde(flatten)]
        reasoning: Reasoning,
    },
    Tool {
        tool_call_id: String,
        content: String,
    },
}

/// What the model thought before it answered. Its endpoint wants that back, under the same name.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Reasoning {
    /// The name at Ollama and Groq.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// The name at DeepSeek and llama.cpp.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<String>,
    /// The model and endpoint that it came from. This member is ours, and no endpoint sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoned_by: Option<String>,
}

/// The conversation as the model called `author` is sent it.
pub fn addressed_to(author: &str, conversation: &[Message]) -> Vec<Message> {
    let mut messages = conversation.to_vec();
    let mut thoughts: Vec<_> = (messages.iter_mut())
        .filter_map(|message| match message {
            Message::Assistant { reasoning, .. } => Some(reasoning),
            _ => None,
        })
        .collect();
    for thought in &mut thoughts {
        // A conversation outlives a change of provider, and one refuses what another requires.
        if thought.reasoned_by.take().is_some_and(|by| by != author) {
            **thought = Reasoning::default();
        }
    }
    // DeepSeek refuses a message without the member, such as the one that marks a stopped answer.
    if (thoughts.iter()).any(|thought| thought.reasoning_content.is_some()) {
        for thought in thoughts {
            thought.reasoning_content.get_or_insert_default();
        }
    }
    messages
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(tag = "type", rename = "function")]
pub struct ToolCall {
    pub id: String,
    pub function: Function,
    /// Gemini puts a signature here, and wants it back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Function {
    pub name: String,
    /// JSON text as the model wrote it, so it may be malformed.
    pub arguments: String,
}

/// Tokens used, as the model's endpoint counts them.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Usage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = (self.completion_tokens).saturating_add(other.completion_tokens);
    }
}
