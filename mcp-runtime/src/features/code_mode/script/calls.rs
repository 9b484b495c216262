//! The tool calls of one script, from asked for to answered.

use std::collections::{BTreeMap, VecDeque};
use std::task::{self, Poll};

use crate::Context;
use crate::features::code_mode::wire::Outcome;
use crate::support::BoxFuture;

/// Makes one call, given its context, its tool and its arguments as JSON.
pub(in crate::features::code_mode) type MakeCall<'a> =
    dyn Fn(Context, String, String) -> BoxFuture<'a, Outcome> + Send + Sync + 'a;

struct Running<'a> {
    number: usize,
    context: Context,
    outcome: BoxFuture<'a, Outcome>,
}

pub(super) struct Calls<'a> {
    make_call: &'a MakeCall<'a>,
    /// The tool of each call, by number.
    tools: Vec<String>,
    /// The arguments of the calls that have not started, by number.
    waiting: BTreeMap<usize, String>,
    running: Vec<Running<'a>>,
    /// Outcomes that the script has not been told.
    untold: VecDeque<(usize, Outcome)>,
    succeeded: Vec<usize>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(make_call: &'a MakeCall<'a>) -> Self {
        Self {
            make_call,
            tools: Vec::new(),
            waiting: BTreeMap::new(),
            running: Vec::new(),
            untold: VecDeque::new(),
            succeeded: Vec::new(),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.tools.len()
    }

    pub(super) fn waiting_bytes(&self) -> usize {
        self.waiting.values().map(String::len).sum()
    }

    pub(super) fn add(&mut self, tool: String, arguments: String) {
        self.waiting.insert(self.tools.len(), arguments);
        self.tools.push(tool);
    }

    /// Notes a call that ended in an earlier round, so that it never starts.
    pub(super) fn replay(&mut self, number: usize, outcome: &Outcome) {
        if self.waiting.remove(&number).is_some() && !matches!(outcome, Outcome::Error(_)) {
            self.succeeded.push(number);
        }
    }

    /// Starts waiting calls, in order, until `most` are running.
    pub(super) fn start(&mut self, parent: &Context, most: usize) {
        while self.running.len() < most
            && let Some((number, arguments)) = self.waiting.pop_first()
        {
            // The number keeps the questions, answers and memos of two like calls apart.
            let context = parent.child(&format!("call{}", number + 1));
            let outcome = (self.make_call)(context.clone(), self.tools[number].clone(), arguments);
            self.running.push(Running {
                number,
                context,
                outcome,
            });
        }
    }

    /// Lets the running calls get on.
    pub(super) fn advance(&mut self, task: &mut task::Context<'_>) {
        self.running.retain_mut(|call| {
            let Poll::Ready(outcome) = call.outcome.as_mut().poll(task) else {
                return true;
            };
            if !matches!(outcome, Outcome::Error(_)) {
                self.succeeded.push(call.number);
            }
            self.untold.push_back((call.number, outcome));
            false
        });
    }

    pub(super) fn next_untold(&mut self) -> Option<(usize, Outcome)> {
        self.untold.pop_front()
    }

    /// Whether any call is at work, rather than waiting for the client's answer to a question.
    pub(super) fn are_working(&self) -> bool {
        self.running.iter().any(|call| !call.context.is_asking())
    }

    /// Whether calls are running, and none can go on without the client.
    pub(super) fn are_asking(&self) -> bool {
        !self.running.is_empty() && !self.are_working()
    }

    /// What a script that failed has done already, so that the model does not do it again.
    pub(super) fn account(&self) -> Vec<String> {
        let cancelled: Vec<_> = self.running.iter().map(|call| call.number).collect();
        [
            ("Calls that had succeeded", &self.succeeded),
            ("Calls cancelled while running", &cancelled),
        ]
        .into_iter()
        .filter(|(_, numbers)| !numbers.is_empty())
        .map(|(heading, numbers)| format!("{heading}: {}", self.tally(numbers)))
        .collect()
    }

    fn tally(&self, numbers: &[usize]) -> String {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for &number in numbers {
            *counts.entry(&self.tools[number]).or_default() += 1;
        }
        counts
            .iter()
            .map(|(tool, count)| format!("{tool} ({count})"))
            .collect::<Vec<_>>()
            .join(", ")
    }
}
