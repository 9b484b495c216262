//! Keeps the rest of cut results for a while, within the memory budget.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::split::Part;
use crate::limits::{Account, Charge, Priority};
use crate::support::{self, BoxFuture, lock};
use crate::{Error, Settings};

/// What a kept result takes besides its parts. It also bounds how many there are.
const ENTRY_SIZE: usize = 4096;

/// Shares kept results with other processes, as records of JSON text: the [`Origin`], and then each [`Part`].
pub(crate) trait ResultStore: Send + Sync {
    /// A result that cannot be saved is still served by this process.
    fn save<'a>(
        &'a self,
        id: &'a str,
        record: Box<dyn Iterator<Item = String> + Send + 'a>,
        ttl: Duration,
    ) -> BoxFuture<'a, ()>;

    /// The record's first text, and the one at `index`.
    fn load<'a>(
        &'a self,
        id: &'a str,
        index: usize,
    ) -> BoxFuture<'a, Result<Option<[String; 2]>, Error>>;
}

/// The call that a result came from. Its JSON is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Origin {
    pub owner: Option<String>,
    pub tool: String,
}

pub(super) struct Kept {
    state: Mutex<State>,
    store: Option<Arc<dyn ResultStore>>,
    lifetime: Duration,
    /// Results that nobody may ever read must leave room for calls.
    most_bytes: usize,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    results: IndexMap<String, Rest>,
    bytes: usize,
    is_swept: bool,
}

struct Rest {
    origin: Origin,
    parts: Arc<[Part]>,
    expires: Instant,
    size: usize,
    charge: Charge,
}

impl State {
    fn remove(&mut self, index: usize) {
        self.bytes -= self
            .results
            .shift_remove_index(index)
            .map_or(0, |(_, rest)| rest.size);
    }
}

impl Kept {
    pub(super) fn new(settings: &Settings, store: Option<Arc<dyn ResultStore>>) -> Arc<Self> {
        // A longer time could overflow the clock.
        let lifetime = settings
            .limits
            .result_lifetime
            .min(Duration::from_secs(1 << 30));
        Arc::new(Self {
            state: Mutex::default(),
            store,
            lifetime,
            most_bytes: settings.memory() / 3,
        })
    }

    /// Tells whether there was room.
    pub(super) async fn keep(
        self: &Arc<Self>,
        id: String,
        origin: Origin,
        parts: Vec<Part>,
        account: &Account,
    ) -> bool {
        let parts: Arc<[Part]> = parts.into();
        if !self.keep_here(&id, &origin, &parts, account) {
            return false;
        }
        if let Some(store) = &self.store {
            let record = [serde_json::to_string(&origin)]
                .into_iter()
                .chain(parts.iter().map(serde_json::to_string));
            store
                .save(
                    &id,
                    Box::new(record.map(Result::unwrap_or_default)),
                    self.lifetime,
                )
                .await;
        }
        true
    }

    /// Room is made from the caller's own oldest results first, so that one caller's flood ends no other's.
    fn keep_here(
        self: &Arc<Self>,
        id: &str,
        origin: &Origin,
        parts: &Arc<[Part]>,
        account: &Account,
    ) -> bool {
        let size = ENTRY_SIZE + parts.iter().map(Part::size).sum::<usize>();
        if size > self.most_bytes {
            return false;
        }
        let mut state = lock(&self.state);
        let charge = loop {
            let is_full = state.bytes + size > self.most_bytes;
            if !is_full && let Ok(charge) = account.clone().try_charge(size, Priority::Low) {
                break charge;
            }
            let own = state
                .results
                .values()
                .position(|rest| rest.charge.account.caller == account.caller);
            let Some(oldest) = own.or(is_full.then_some(0)) else {
                return false;
            };
            state.remove(oldest);
        };
        let rest = Rest {
            origin: origin.clone(),
            parts: parts.clone(),
            expires: Instant::now() + self.lifetime,
            size,
            charge,
        };
        state.bytes += size;
        state.results.insert(id.to_owned(), rest);
        if !std::mem::replace(&mut state.is_swept, true) {
            support::spawn(sweep(Arc::downgrade(self)));
        }
        true
    }

    /// Parts are counted from 1.
    pub(super) async fn find(
        &self,
        id: &str,
        index: usize,
    ) -> Result<Option<(Origin, Part)>, Error> {
        if let Some(rest) = lock(&self.state).results.get(id) {
            let part = rest
                .parts
                .get(index.wrapping_sub(1))
                .filter(|_| rest.expires > Instant::now());
            return Ok(part.map(|part| (rest.origin.clone(), part.clone())));
        }
        let Some(store) = &self.store else {
            return Ok(None);
        };
        let read = |[origin, part]: [String; 2]| {
            serde_json::from_str(&origin)
                .ok()
                .zip(serde_json::from_str(&part).ok())
        };
        Ok(store.load(id, index).await?.and_then(read))
    }

    /// Drops what has expired, and tells when the next result will.
    fn expire(&self) -> Option<Instant> {
        let (mut state, now) = (lock(&self.state), Instant::now());
        let expired = state
            .results
            .values()
            .take_while(|rest| rest.expires <= now)
            .count();
        state.bytes -= state
            .results
            .drain(..expired)
            .map(|(_, rest)| rest.size)
            .sum::<usize>();
        state.is_swept = !state.results.is_empty();
        state.results.first().map(|(_, rest)| rest.expires)
    }
}

async fn sweep(kept: Weak<Kept>) {
    while let Some(next) = kept.upgrade().and_then(|kept| kept.expire()) {
        tokio::time::sleep_until(next).await;
    }
}
