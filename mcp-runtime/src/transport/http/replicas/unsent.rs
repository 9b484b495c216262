//! The errands that wait for an outage to end.

use std::collections::VecDeque;

use super::state::field;
use crate::session::Errand;

/// Past either bound, the oldest are dropped.
const MOST: usize = 10_000;
const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Unsent {
    /// With the ids of their sessions, oldest first.
    errands: VecDeque<(String, Errand)>,
    bytes: usize,
}

impl Unsent {
    pub(super) fn keep(&mut self, session: &str, errands: impl IntoIterator<Item = Errand>) {
        for errand in errands {
            self.bytes += size(&errand);
            self.errands.push_back((session.to_owned(), errand));
        }
        while self.errands.len() > MOST || self.bytes > MOST_BYTES {
            self.take();
        }
    }

    pub(super) fn take(&mut self) -> Option<(String, Errand)> {
        let oldest = self.errands.pop_front()?;
        self.bytes -= size(&oldest.1);
        Some(oldest)
    }

    /// Forgets those that would undo `newer` ones.
    pub(super) fn supersede(&mut self, session: &str, newer: &[Errand]) {
        let fields: Vec<_> = newer.iter().filter_map(field).collect();
        self.errands.retain(|(id, errand)| {
            let stale = id == session && field(errand).is_some_and(|field| fields.contains(&field));
            self.bytes -= if stale { size(errand) } else { 0 };
            !stale
        });
    }

    /// Those that are part of a session's state.
    pub(super) fn lasting(&self, session: &str) -> Vec<Errand> {
        let own = self
            .errands
            .iter()
            .filter(|(id, errand)| id == session && field(errand).is_some());
        own.map(|(_, errand)| errand.clone()).collect()
    }
}

fn size(errand: &Errand) -> usize {
    match errand {
        Errand::Subscribe(text) | Errand::Unsubscribe(text) | Errand::Cancel(text) => text.len(),
        Errand::Answer(id, Ok(json) | Err(json)) => id.len() + json.len(),
        Errand::LogLevel(_) | Errand::Delete => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_errand_replaces_only_its_own_sessions_older_one() {
        let mut unsent = Unsent::default();
        let subscribe = |uri: &str| Errand::Subscribe(uri.to_owned());
        unsent.keep("one", [subscribe("a:1"), subscribe("a:2")]);
        unsent.keep("two", [subscribe("a:1")]);
        unsent.supersede("one", &[Errand::Unsubscribe("a:1".to_owned())]);
        assert!(matches!(&unsent.lasting("one")[..], [Errand::Subscribe(uri)] if uri == "a:2"));
        assert_eq!((unsent.lasting("two").len(), unsent.bytes), (1, 6));
    }

    #[test]
    fn it_is_bounded_in_number_and_size() {
        let mut unsent = Unsent::default();
        unsent.keep("one", std::iter::repeat_n(Errand::Delete, MOST + 5));
        assert_eq!(unsent.errands.len(), MOST);
        unsent.keep(
            "one",
            std::iter::repeat_n(Errand::Cancel("x".repeat(MOST_BYTES / 2)), 3),
        );
        assert_eq!((unsent.errands.len(), unsent.bytes), (2, MOST_BYTES));
    }
}
