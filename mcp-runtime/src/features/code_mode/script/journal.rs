//! What a script has been told, so that it can be brought back to the same point in the next round.

use serde::{Deserialize, Serialize};

use crate::features::code_mode::wire::{Event, Moment};
use crate::{Context, Error, support};

/// The memo that holds the journal. Its name carries the version of the format.
const KEY: &str = "script-journal-1";

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Journal {
    pub seed: [u32; 4],
    pub started: Moment,
    /// Every event after the start, in the order that the script saw them.
    pub events: Vec<Event>,
    /// A digest of the tool and arguments of each call, finished or not.
    calls: Vec<String>,
    /// How many more bytes may be kept. `None` once that has run out, or if there are no rounds.
    #[serde(skip)]
    room: Option<usize>,
}

impl Journal {
    /// The journal of the earlier rounds, or else a new one.
    pub(super) fn open(context: &Context, now: Moment, most_bytes: usize) -> Result<Self, Error> {
        let room = context.has_rounds().then_some(most_bytes);
        let Some(kept) = context.kept(KEY) else {
            let bytes = support::random_bytes::<16>()?;
            let seed = std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]));
            return Ok(Self {
                seed,
                started: now,
                room,
                ..Self::default()
            });
        };
        Ok(Self {
            room: Some(most_bytes.saturating_sub(kept.len())),
            ..serde_json::from_str(&kept)?
        })
    }

    /// The script's elapsed time when it was last told anything.
    pub(super) fn elapsed(&self) -> u64 {
        match self.events.last() {
            Some(Event::Settled { at, .. } | Event::Tick { at }) => at.elapsed,
            _ => 0,
        }
    }

    /// Records call `number`, and tells whether it is the call that had this number in earlier rounds.
    pub(super) fn agrees(&mut self, number: usize, tool: &str, arguments: &str) -> bool {
        if self.room.is_none() {
            return true;
        }
        let digest = support::fingerprint(&format!("{tool:?}{arguments}"));
        if number == self.calls.len() {
            self.calls.push(digest.clone());
        }
        self.calls.get(number) == Some(&digest)
    }

    pub(super) fn record(&mut self, event: &Event) {
        self.room = self
            .room
            .and_then(|room| room.checked_sub(serde_json::to_vec(event).ok()?.len()));
        match self.room {
            Some(_) => self.events.push(event.clone()),
            None => self.events = Vec::new(),
        }
    }

    /// Puts the journal in the sealed state, unless it has outgrown its limit.
    #[must_use]
    pub(super) fn save(&self, context: &Context) -> bool {
        let json = self.room.and_then(|_| serde_json::to_string(self).ok());
        json.map(|json| context.keep(KEY, json)).is_some()
    }
}
