//! One call on its way to a handler, as middleware sees it.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::tool_info::ToolInfo;
use crate::protocol::json;
use crate::protocol::shared::{SharedJson, SharedStr};
use crate::support::BoxFuture;
use crate::{Context, Error, PromptResult, ResourceContents, ToolResult};

/// A tool call, a resource read or a prompt request. See [`Server::middleware`](crate::Server::middleware).
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) context: Context,
    pub(crate) kind: CallKind,
    pub(crate) name: SharedStr,
    pub(crate) arguments: SharedJson,
    /// Set only for middleware.
    pub(crate) tool: Option<Arc<ToolInfo>>,
}

/// Which sort of item a [`Call`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallKind {
    /// `tools/call`.
    Tool,
    /// `resources/read`.
    Resource,
    /// `prompts/get`.
    Prompt,
}

impl CallKind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
        }
    }

    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Tool => "tools/call",
            Self::Resource => "resources/read",
            Self::Prompt => "prompts/get",
        }
    }
}

impl Call {
    /// Which sort of item is called.
    pub fn kind(&self) -> CallKind {
        self.kind
    }

    /// The tool's or prompt's name, or the resource's URI.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The tool that is called, as middleware sees it. `None` for a resource or a prompt.
    pub fn tool(&self) -> Option<&ToolInfo> {
        self.tool.as_deref()
    }

    /// The caller, and the way back to them.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The arguments, or a template's variables, read as a `T`. They are repaired already, so a
    /// policy judges the values that the handler will get.
    ///
    /// # Errors
    /// If they are not a `T`.
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(
            self.arguments.raw().as_str(),
        ))
        .map_err(|error| {
            let path = if error.path().iter().len() == 0 {
                String::new()
            } else {
                format!("{}: ", error.path())
            };
            Error::invalid_arguments(format_args!(
                "invalid arguments: {path}{}",
                json::cause(error.inner())
            ))
        })
    }
}

/// What a [`Call`] gave back.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// A tool's result.
    Tool(ToolResult),
    /// A resource's contents.
    Resource(Vec<ResourceContents>),
    /// A prompt's messages.
    Prompt(PromptResult),
}

impl Outcome {
    /// About how many bytes it takes in a reply.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Tool(result) => {
                let structured = result.structured_json().map_or(0, |json| json.size());
                structured
                    + result
                        .content()
                        .iter()
                        .map(crate::Content::size)
                        .sum::<usize>()
            }
            Self::Resource(contents) => contents.iter().map(ResourceContents::size).sum(),
            Self::Prompt(result) => result
                .messages()
                .iter()
                .map(|message| message.content.size())
                .sum(),
        }
    }
}

pub(crate) type Running = BoxFuture<'static, Result<Outcome, Error>>;

/// The function behind a tool, a resource or a prompt. Its arguments have passed the item's schema.
pub(crate) type Handler = Arc<dyn Fn(Call) -> Running + Send + Sync>;

/// A handler from a closure over typed arguments.
pub(crate) fn typed_handler<A, F, R>(
    handler: impl Fn(Context, A) -> F + Send + Sync + 'static,
    into_outcome: fn(R) -> Outcome,
) -> Handler
where
    A: DeserializeOwned,
    F: Future<Output = Result<R, Error>> + Send + 'static,
    R: 'static,
{
    Arc::new(move |call| {
        let running = call
            .arguments()
            .map(|arguments| handler(call.context, arguments));
        Box::pin(async move { running?.await.map(into_outcome) })
    })
}

pub(crate) type Middleware = Arc<dyn Fn(Call, Next) -> Running + Send + Sync>;

/// The rest of a call: later middleware, then the handler.
pub struct Next(pub(crate) Box<dyn FnOnce(Option<SharedJson>) -> Running + Send>);

impl Next {
    /// Lets the call go on.
    ///
    /// # Errors
    /// If the arguments are invalid, or the handler or later middleware fails.
    pub async fn run(self) -> Result<Outcome, Error> {
        (self.0)(None).await
    }

    /// Lets the call go on with other arguments, which are checked and repaired as a client's are.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub async fn run_with(self, arguments: impl serde::Serialize) -> Result<Outcome, Error> {
        let json = mcp_runtime_schema::to_json(&arguments).map_err(Error::new)?;
        (self.0)(Some(SharedJson::trusted(json))).await
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Next").finish_non_exhaustive()
    }
}
