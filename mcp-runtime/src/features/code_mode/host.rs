//! Joins a script in the sandbox to the request that runs it.

use mcp_runtime_sandbox::{self as sandbox, Ending, Host, Outcome, Sandbox, ToolCall};

use crate::context::RoundHold;
use crate::{Context, Error, ToolResult};

/// The memo that holds the script's journal. Its name carries the version of the format.
const JOURNAL_KEY: &str = "script-journal-1";

/// Runs `code`. `call_tool` makes one call, given its context, its tool and its arguments.
pub(super) async fn run_script<F: Future<Output = Outcome> + Send + 'static>(
    sandbox: &Sandbox,
    code: &str,
    context: Context,
    call_tool: impl Fn(Context, String, String) -> F + Send,
) -> Result<ToolResult, Error> {
    let mut host = RequestHost {
        context,
        call_tool,
        round: None,
    };
    match sandbox.run(code, &mut host).await {
        Ok(Ending::Finished(text)) => Ok(ToolResult::text(text)),
        Ok(Ending::Failed(text)) => Ok(ToolResult::error(text)),
        Err(error @ sandbox::Error::Worker(_)) => Err(Error::setup(error)),
        Err(error @ sandbox::Error::Randomness(_)) => Err(Error::internal(error)),
        Err(sandbox::Error::Journal(cause)) => Err(cause.into()),
    }
}

/// In revision 2026-07-28 a question ends the request, and the answer comes with a new one. The
/// journal travels between the two in the sealed `requestState`.
struct RequestHost<C> {
    context: Context,
    call_tool: C,
    round: Option<RoundHold>,
}

impl<C, F> Host for RequestHost<C>
where
    C: Fn(Context, String, String) -> F + Send,
    F: Future<Output = Outcome> + Send + 'static,
{
    fn call(&mut self, number: usize, tool: &str, arguments: String) -> ToolCall {
        // The number keeps the questions, answers and memos of two identical calls apart.
        let context = self.context.child(&format!("call{}", number + 1));
        ToolCall::new((self.call_tool)(
            context.clone(),
            tool.to_owned(),
            arguments,
        ))
        .asking_when(move || context.is_asking())
    }

    fn has_rounds(&self) -> bool {
        self.context.has_rounds()
    }

    fn saved_journal(&self) -> Option<String> {
        self.context.kept(JOURNAL_KEY)
    }

    fn save_journal(&mut self, json: String) {
        self.context.keep(JOURNAL_KEY, json);
    }

    fn hold_round(&mut self, held: bool) {
        self.round
            .get_or_insert_with(|| self.context.hold_round())
            .set(held);
    }
}
