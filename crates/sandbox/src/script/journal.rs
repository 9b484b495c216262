//! The events that a script has seen. Replaying them brings it to the same point in the next round.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::host::Host;
use crate::wire::{ClockReading, Event};

/// Its JSON passes between replicas, which may be of different builds.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Journal {
    pub seed: [u32; 4],
    pub started: ClockReading,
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
    pub(super) fn open(
        host: &dyn Host,
        now: ClockReading,
        most_bytes: usize,
    ) -> Result<Self, Error> {
        let room = host.has_rounds().then_some(most_bytes);
        let Some(kept) = host.saved_journal() else {
            let mut bytes = [0; 16];
            getrandom::fill(&mut bytes).map_err(Error::Randomness)?;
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
            ..serde_json::from_str(&kept).map_err(Error::Journal)?
        })
    }

    /// The script's elapsed time at its last event.
    pub(super) fn elapsed(&self) -> u64 {
        match self.events.last() {
            Some(Event::Settled { at, .. } | Event::Tick { at }) => at.elapsed,
            _ => 0,
        }
    }

    /// Records call `number`, and tells whether it is the call that had this number in earlier rounds.
    pub(super) fn record_call(&mut self, number: usize, tool: &str, arguments: &str) -> bool {
        if self.room.is_none() {
            return true;
        }
        let hash = Sha256::digest(format!("{tool:?}{arguments}"));
        let digest = format!("{:016x}", u64::from_be_bytes(hash.as_chunks().0[0]));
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

    /// Gives the journal to the host. Returns `false` if it has outgrown its limit.
    #[must_use]
    pub(super) fn save(&self, host: &mut dyn Host) -> bool {
        let json = self.room.and_then(|_| serde_json::to_string(self).ok());
        json.map(|json| host.save_journal(json)).is_some()
    }
}
