//! What came of repairing one value.

use crate::json::{RawJson, RawJsonBuf};
use crate::validate::problems::Problems;

#[derive(Clone, Default)]
pub(super) struct Outcome {
    /// The new text, if it differs. With problems, it is as far as repair got.
    pub(super) replacement: Option<RawJsonBuf>,
    pub(super) problems: Problems,
    /// How many unknown names were dropped.
    pub(super) dropped: usize,
    /// How many values were repaired. Respelling an integer does not count.
    pub(super) repairs: usize,
    /// The value is not even the kind of thing that was expected.
    pub(super) mismatch: bool,
}

impl Outcome {
    pub(super) fn problem(message: impl FnOnce() -> String) -> Self {
        let mut outcome = Self::default();
        outcome.problems.add(message);
        outcome
    }

    pub(super) fn mismatch(message: String) -> Self {
        Self {
            mismatch: true,
            ..Self::problem(|| message)
        }
    }

    pub(super) fn is_ok(&self) -> bool {
        self.problems.count() == 0
    }

    /// How far the result is from what was sent.
    pub(super) fn distance(&self) -> (usize, usize) {
        (self.dropped, self.repairs)
    }

    pub(super) fn json<'t>(&'t self, sent: RawJson<'t>) -> RawJson<'t> {
        self.replacement.as_ref().map_or(sent, RawJsonBuf::raw)
    }

    /// This outcome, for a value that had first been repaired to `json`.
    pub(super) fn after_repair(self, json: RawJsonBuf) -> Self {
        Self {
            replacement: self.replacement.or(Some(json)),
            repairs: self.repairs + 1,
            ..self
        }
    }

    /// Takes in the outcome of a member or an item, and gives its replacement.
    pub(super) fn absorb(&mut self, part: Self) -> Option<RawJsonBuf> {
        self.problems.append(part.problems);
        self.dropped += part.dropped;
        self.repairs += part.repairs;
        part.replacement
    }
}
