//! What a call has been told and still wants to know, across the rounds of revision 2026-07-28.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::Instant;

use crate::Error;
use crate::protocol::question::Question;
use crate::protocol::shared::SharedJson;

/// What a call carries from round to round, in the sealed `requestState`. Its JSON is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct RoundState {
    answers: Map<String, Value>,
    pub(super) memos: IndexMap<String, SharedJson>,
    asked: Vec<String>,
    /// The keys of the questions in memos that are complete. Later rounds skip those questions, and must not
    /// give their answers to others.
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    pub(super) spent: IndexSet<String>,
}

#[derive(Default)]
pub(super) struct Rounds {
    pub(super) kept: RoundState,
    /// Answers to questions that the sealed state does not show were asked.
    volunteered: Map<String, Value>,
    questions: Vec<(String, Question)>,
    /// The key of each question that the handler has come to in this round, in order.
    pub(super) reached: IndexSet<String>,
    /// The last number that each of the handler's own keys was given.
    repeats: HashMap<String, usize>,
    /// Counts the times that a question had no answer. If it rises while a memo's step is polled,
    /// that step is waiting for the client.
    pub(super) stalls: usize,
    /// Memo steps that are under way. Ending the round now would run them twice.
    pub(super) steps_running: usize,
    pub(super) failure: Option<Error>,
    pub(super) waiting: AskingTime,
}

/// A round that has ended in questions.
pub(crate) struct RoundEnd {
    pub input_requests: Map<String, Value>,
    pub state: RoundState,
}

/// Adds up the time during which any question is open.
#[derive(Default)]
pub(super) struct AskingTime {
    open: usize,
    since: Option<Instant>,
    earlier: Duration,
}

impl AskingTime {
    pub(super) fn begin(&mut self) {
        self.open += 1;
        self.since.get_or_insert_with(Instant::now);
    }

    pub(super) fn end(&mut self) {
        self.open -= 1;
        if self.open == 0 {
            (self.earlier, self.since) = (self.total(), None);
        }
    }

    pub(super) fn total(&self) -> Duration {
        self.earlier + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Rounds {
    pub(super) fn resume(mut kept: RoundState, answers: Map<String, Value>) -> Self {
        let asked = std::mem::take(&mut kept.asked);
        let mut volunteered = answers;
        for key in asked {
            kept.answers.extend(volunteered.swap_remove_entry(&key));
        }
        Self {
            kept,
            volunteered,
            ..Self::default()
        }
    }

    /// A key for one question: `key` the first time, and then `key-2` and so on. Otherwise a question that is
    /// asked in a loop would get its first answer every time.
    pub(super) fn unique(&mut self, key: String) -> String {
        let number = self.repeats.entry(key.clone()).or_default();
        loop {
            *number += 1;
            let unique = if *number == 1 {
                key.clone()
            } else {
                format!("{key}-{number}")
            };
            if !self.kept.spent.contains(&unique) && self.reached.insert(unique.clone()) {
                return unique;
            }
        }
    }

    pub(super) fn answer(&mut self, key: &str, must_have_asked: bool) -> Option<Value> {
        if !must_have_asked && let Some((key, answer)) = self.volunteered.swap_remove_entry(key) {
            self.kept.answers.entry(key).or_insert(answer);
        }
        self.kept.answers.get(key).cloned()
    }

    pub(super) fn record(&mut self, key: String, question: Question) {
        self.stalls += 1;
        if !self.kept.asked.contains(&key) {
            self.kept.asked.push(key.clone());
            self.questions.push((key, question));
        }
    }

    /// `None` until the call can get no further.
    pub(super) fn end(&mut self) -> Option<Result<RoundEnd, Error>> {
        if let Some(error) = self.failure.take() {
            return Some(Err(error));
        }
        if self.questions.is_empty() || self.steps_running > 0 {
            return None;
        }
        let requests = self
            .questions
            .drain(..)
            .map(|(key, question)| (key, question.into_input_request()));
        Some(Ok(RoundEnd {
            input_requests: requests.collect(),
            state: std::mem::take(&mut self.kept),
        }))
    }
}
