//! Why a request to the model failed, and whether a changed request could succeed.

use std::fmt;

use serde_json::Value;

#[derive(Debug)]
pub struct ModelError {
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Cause {
    /// The endpoint checked the model's tool call, and rejected it. This is what the model wrote.
    BadCall(String),
    /// The endpoint refuses the definition at this index of the request's tools.
    BadTool(usize),
    #[default]
    Other,
}

impl ModelError {
    /// Reads `{"error": "…"}` or `{"error": {"message": "…"}}`, from a response or from its stream.
    pub fn reported_in(body: &Value) -> Option<Self> {
        // Groq also has a member of its own for why a stream stopped.
        let places = [&body["error"], &body["x_groq"]["error"]];
        let error = places.into_iter().find(|error| !error.is_null())?;
        let message = error.as_str().or(error["message"].as_str());
        Some(Self {
            message: message.map_or_else(|| error.to_string(), str::to_owned),
            cause: cause_of(error),
        })
    }
}

fn cause_of(error: &Value) -> Cause {
    match &error["failed_generation"] {
        Value::String(written) => return Cause::BadCall(written.clone()),
        Value::Null if error["code"] != "tool_use_failed" => {}
        _ => return Cause::BadCall(String::new()),
    }
    // OpenAI names the member at fault, such as `tools[5].function.parameters`.
    let index = (error["param"].as_str())
        .and_then(|param| param.strip_prefix("tools[")?.split_once(']'))
        .and_then(|(index, _)| index.parse().ok());
    index.map_or(Cause::Other, Cause::BadTool)
}

impl fmt::Display for ModelError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for ModelError {}
