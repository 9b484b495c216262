//! What a script needs from the program that runs it.

use std::pin::Pin;

use crate::wire::Outcome;

/// Makes the tool calls of one script.
///
/// # Rounds
///
/// A call may stop to ask the user a question. A host that has rounds does not wait for the answer:
/// it drops the run, and runs the same code again when the answer comes. The journal that it saved
/// brings the script back to the same point, without repeating a call that had ended. A host
/// without rounds needs only [`call`](Self::call).
pub trait Host: Send {
    /// Prepares a call. Calls are numbered from 0, in the same way in every round.
    ///
    /// `arguments` should be a JSON object, but it comes from the worker and has not been checked.
    fn call(&mut self, number: usize, tool: &str, arguments: String) -> ToolCall;

    /// Whether a question ends the run, so that a journal must be kept.
    fn has_rounds(&self) -> bool {
        false
    }

    /// What the last round gave to [`save_journal`](Self::save_journal).
    fn saved_journal(&self) -> Option<String> {
        None
    }

    /// Keeps the journal, which is one JSON value, for the next round.
    fn save_journal(&mut self, _json: String) {}

    /// Told `true` when the script starts and whenever it waits, and then `false` if every running
    /// call is asking a question. Only after `false` may the host end the round.
    fn hold_round(&mut self, _held: bool) {}
}

/// A tool call. The sandbox polls it within the run's own future, and drops it to cancel it.
pub struct ToolCall {
    pub(crate) outcome: Pin<Box<dyn Future<Output = Outcome> + Send>>,
    pub(crate) is_asking: Box<dyn Fn() -> bool + Send>,
}

impl ToolCall {
    /// A call that ends with this outcome.
    pub fn new(outcome: impl Future<Output = Outcome> + Send + 'static) -> Self {
        Self {
            outcome: Box::pin(outcome),
            is_asking: Box::new(|| false),
        }
    }

    /// Sets the test of whether the call is waiting for the user. The script's time limit is paused
    /// while all its running calls are.
    #[must_use]
    pub fn asking_when(mut self, is_asking: impl Fn() -> bool + Send + 'static) -> Self {
        self.is_asking = Box::new(is_asking);
        self
    }
}
