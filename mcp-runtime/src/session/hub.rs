//! Tells each listening client of the changes that it asked about.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Mailbox;
use crate::protocol::notification::{self, Change, Interests};
use crate::support::lock;
use mcp_runtime_syntax::uri_template::normalize;

#[derive(Default)]
pub(crate) struct Hub {
    listeners: Mutex<Listeners>,
    /// Stopped once no answer to a question can reach this process any more.
    pub unreachable: Mailbox,
    /// Set if this process is one of several.
    #[cfg(any(feature = "redis", feature = "tasks"))]
    pub replicas: std::sync::OnceLock<Arc<dyn super::replicas::Replicas>>,
}

#[derive(Default)]
struct Listeners {
    by_number: HashMap<u64, Listener>,
    last_number: u64,
    closed: bool,
}

struct Listener {
    mailbox: Arc<Mailbox>,
    /// The id of the `subscriptions/listen` request, as JSON. A session has none.
    id: Option<Box<str>>,
    lists: Vec<Change>,
    /// From the normal form to the client's own spelling, which is the one it will recognise.
    uris: HashMap<String, String>,
}

impl Listener {
    /// The change as this listener spells it, if it is of interest.
    fn wants(&self, normal: &Change) -> Option<Change> {
        match normal {
            Change::Resource(uri) => self.uris.get(uri).cloned().map(Change::Resource),
            list => self.lists.contains(list).then(|| list.clone()),
        }
    }
}

fn normal(change: &Change) -> Change {
    match change {
        Change::Resource(uri) => Change::Resource(normalize(uri).into_owned()),
        list => list.clone(),
    }
}

impl Hub {
    pub(crate) fn listen(
        self: &Arc<Self>,
        mailbox: Arc<Mailbox>,
        id: Option<&str>,
        interests: Interests,
    ) -> Subscription {
        let lists = [
            (interests.tools_list_changed, Change::Tools),
            (interests.resources_list_changed, Change::Resources),
            (interests.prompts_list_changed, Change::Prompts),
        ];
        let mut listeners = lock(&self.listeners);
        if listeners.closed {
            mailbox.stop();
        }
        let listener = Listener {
            mailbox,
            id: id.map(Into::into),
            lists: lists
                .into_iter()
                .filter_map(|(wanted, list)| wanted.then_some(list))
                .collect(),
            uris: interests
                .resource_subscriptions
                .into_iter()
                .map(|uri| (normalize(&uri).into_owned(), uri))
                .collect(),
        };
        listeners.last_number += 1;
        let number = listeners.last_number;
        listeners.by_number.insert(number, listener);
        Subscription {
            hub: self.clone(),
            number,
        }
    }

    /// Tells the listeners of every replica.
    pub(crate) fn publish(&self, change: &Change) {
        self.deliver(change);
        #[cfg(feature = "redis")]
        if let Some(replicas) = self.replicas.get() {
            replicas.announce(change);
        }
    }

    /// Tells the listeners of this process.
    pub(crate) fn deliver(&self, change: &Change) {
        let change = normal(change);
        for listener in lock(&self.listeners).by_number.values() {
            if let Some(change) = listener.wants(&change) {
                listener
                    .mailbox
                    .send_once(notification::changed(&change, listener.id.as_deref()));
            }
        }
    }

    /// Asks every stream of notifications to end, now and from now on.
    pub(crate) fn close(&self) {
        let mut listeners = lock(&self.listeners);
        listeners.closed = true;
        listeners
            .by_number
            .values()
            .for_each(|listener| listener.mailbox.stop());
    }
}

/// Listens until it is dropped.
pub(crate) struct Subscription {
    pub(super) hub: Arc<Hub>,
    number: u64,
}

impl Subscription {
    /// Returns false if the listener already has `limit` other URIs.
    pub(crate) fn add(&self, uri: &str, limit: usize) -> bool {
        let key = normalize(uri).into_owned();
        let mut listeners = lock(&self.hub.listeners);
        let listener = listeners.by_number.get_mut(&self.number);
        let listener = listener
            .filter(|listener| listener.uris.len() < limit || listener.uris.contains_key(&key));
        listener
            .map(|listener| listener.uris.insert(key, uri.to_owned()))
            .is_some()
    }

    pub(crate) fn remove(&self, uri: &str) {
        if let Some(listener) = lock(&self.hub.listeners).by_number.get_mut(&self.number) {
            listener.uris.remove(&*normalize(uri));
        }
    }
}

#[cfg(feature = "redis")]
impl Subscription {
    /// The change as the client spells it, if it is of interest.
    pub(crate) fn wants(&self, change: &Change) -> Option<Change> {
        let change = normal(change);
        let listeners = lock(&self.hub.listeners);
        listeners.by_number.get(&self.number)?.wants(&change)
    }

    /// Every change that is of interest.
    pub(crate) fn watched(&self) -> Vec<Change> {
        let listeners = lock(&self.hub.listeners);
        let Some(listener) = listeners.by_number.get(&self.number) else {
            return Vec::new();
        };
        let resources = listener.uris.values().cloned().map(Change::Resource);
        listener.lists.iter().cloned().chain(resources).collect()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        lock(&self.hub.listeners).by_number.remove(&self.number);
    }
}
