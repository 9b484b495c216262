//! How each kind of item is run, and how its outcome becomes an answer.

use super::catalogue::{Entry, Item};
use crate::protocol::answer::{Answer, Caching};
use crate::protocol::rpc_error;
use crate::support::{BoxFuture, excerpt};
use crate::{Call, CallKind, Error, ErrorKind, Outcome, Prompt, Resource, Tool, ToolResult};

pub(super) type Running = BoxFuture<'static, Result<Outcome, Error>>;

/// An item that can be called.
pub(super) trait Callable: Item<Prepared: Send + Sync> + Send + Sync + 'static {
    const KIND: CallKind;

    fn run(&self, call: Call) -> Running;
    fn answer(entry: &Entry<Self>, outcome: Result<Outcome, Error>) -> Result<Answer, Error>;
}

impl Callable for Tool {
    const KIND: CallKind = CallKind::Tool;

    fn run(&self, call: Call) -> Running {
        let running = (self.run)(call);
        Box::pin(async { running.await.map(Outcome::Tool) })
    }

    fn answer(entry: &Entry<Self>, outcome: Result<Outcome, Error>) -> Result<Answer, Error> {
        Ok(Answer::Tool {
            result: tool_result(outcome)?,
            wrapped: entry.prepared.wrapped,
        })
    }
}

impl Callable for Resource {
    const KIND: CallKind = CallKind::Resource;

    fn run(&self, call: Call) -> Running {
        let (uri, mime_type) = (call.name.clone(), self.mime_type.clone());
        let running = (self.run)(call);
        Box::pin(async move {
            let contents = match running.await {
                Err(error) if error.kind() == ErrorKind::NotFound && error.data().is_none() => {
                    return Err(error.with_data(serde_json::json!({"uri": excerpt(&uri)})));
                }
                contents => contents?.ok_or_else(|| rpc_error::resource_not_found(&uri))?,
            };
            Ok(Outcome::Resource(
                contents
                    .into_iter()
                    .map(|part| part.completed(&uri, mime_type.as_deref()))
                    .collect(),
            ))
        })
    }

    fn answer(entry: &Entry<Self>, outcome: Result<Outcome, Error>) -> Result<Answer, Error> {
        let Outcome::Resource(contents) = outcome? else {
            return Err(wrong_outcome());
        };
        let Self {
            caching, common, ..
        } = &entry.item;
        Ok(Answer::Resource {
            contents,
            caching: Caching {
                public: caching.public && common.scope.is_none(),
                ..*caching
            },
        })
    }
}

impl Callable for Prompt {
    const KIND: CallKind = CallKind::Prompt;

    fn run(&self, call: Call) -> Running {
        let running = (self.run)(call);
        Box::pin(async { running.await.map(Outcome::Prompt) })
    }

    fn answer(_: &Entry<Self>, outcome: Result<Outcome, Error>) -> Result<Answer, Error> {
        let Outcome::Prompt(result) = outcome? else {
            return Err(wrong_outcome());
        };
        Ok(Answer::Prompt(result))
    }
}

/// Turns the failures that are meant for the model into `isError` results.
pub(crate) fn tool_result(outcome: Result<Outcome, Error>) -> Result<ToolResult, Error> {
    match outcome {
        Ok(Outcome::Tool(result)) => Ok(result),
        Ok(_) => Err(wrong_outcome()),
        Err(error) if rpc_error::is_for_the_model(&error) => Ok(ToolResult::error(error.message())),
        Err(error) => Err(error),
    }
}

fn wrong_outcome() -> Error {
    Error::internal("middleware gave the outcome of another kind of call")
}
