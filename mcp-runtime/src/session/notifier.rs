//! Tells each listening client of the changes that it asked about.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::Mailbox;
use crate::protocol::notification::{self, Change, SubscriptionFilter};
use crate::protocol::shared::SharedJson;
use crate::support::lock;
use mcp_runtime_syntax::uri_template::normalize;

#[derive(Default)]
pub(crate) struct Notifier {
    listeners: Mutex<Listeners>,
    /// Stopped at shutdown, once no answer to a question can reach this process any more.
    no_more_answers: Mailbox,
    /// Told of each change that is published in this process.
    observer: OnceLock<ChangeObserver>,
}

type ChangeObserver = Box<dyn Fn(&Change) + Send + Sync>;

#[derive(Default)]
struct Listeners {
    by_number: HashMap<u64, Listener>,
    last_number: u64,
    closed: bool,
}

struct Listener {
    mailbox: Arc<Mailbox>,
    /// The id of the `subscriptions/listen` request. A session has none.
    id: Option<SharedJson>,
    lists: Vec<Change>,
    /// Each URI as the client wrote it, which is how it will recognise it, by its normal form.
    uris: HashMap<String, String>,
}

impl Listener {
    /// The change with its URI as this listener wrote it, if the listener asked for it.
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

impl Notifier {
    pub(crate) fn listen(
        self: &Arc<Self>,
        mailbox: Arc<Mailbox>,
        id: Option<SharedJson>,
        filter: SubscriptionFilter,
    ) -> Subscription {
        let lists = [
            (filter.tools_list_changed, Change::Tools),
            (filter.resources_list_changed, Change::Resources),
            (filter.prompts_list_changed, Change::Prompts),
        ];
        let mut listeners = lock(&self.listeners);
        if listeners.closed {
            mailbox.stop();
        }
        let listener = Listener {
            mailbox,
            id,
            lists: lists
                .into_iter()
                .filter_map(|(wanted, list)| wanted.then_some(list))
                .collect(),
            uris: filter
                .resource_subscriptions
                .into_iter()
                .map(|uri| (normalize(&uri).into_owned(), uri))
                .collect(),
        };
        listeners.last_number += 1;
        let number = listeners.last_number;
        listeners.by_number.insert(number, listener);
        Subscription {
            notifier: self.clone(),
            number,
        }
    }

    /// Only the first observer is kept.
    pub(crate) fn observe(&self, observer: ChangeObserver) {
        let _ = self.observer.set(observer);
    }

    /// Tells the listeners and the observer.
    pub(crate) fn publish(&self, change: &Change) {
        self.deliver(change);
        if let Some(observer) = self.observer.get() {
            observer(change);
        }
    }

    /// Tells only the listeners, as for a change that another process has published.
    pub(crate) fn deliver(&self, change: &Change) {
        let change = normal(change);
        for listener in lock(&self.listeners).by_number.values() {
            if let Some(change) = listener.wants(&change) {
                listener.mailbox.send_once(notification::changed(
                    &change,
                    listener.id.as_ref().map(SharedJson::raw),
                ));
            }
        }
    }

    /// Fails the questions that sessions have open, now and from now on.
    pub(crate) fn expect_no_answers(&self) {
        self.no_more_answers.stop();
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
    notifier: Arc<Notifier>,
    number: u64,
}

impl Subscription {
    /// Returns false if the listener already has `limit` other URIs.
    pub(crate) fn add(&self, uri: &str, limit: usize) -> bool {
        let key = normalize(uri).into_owned();
        let mut listeners = lock(&self.notifier.listeners);
        let listener = listeners.by_number.get_mut(&self.number);
        let listener = listener
            .filter(|listener| listener.uris.len() < limit || listener.uris.contains_key(&key));
        listener
            .map(|listener| listener.uris.insert(key, uri.to_owned()))
            .is_some()
    }

    pub(crate) fn remove(&self, uri: &str) {
        if let Some(listener) = lock(&self.notifier.listeners)
            .by_number
            .get_mut(&self.number)
        {
            listener.uris.remove(&*normalize(uri));
        }
    }

    /// Ends at [`Notifier::expect_no_answers`].
    pub(super) async fn no_more_answers(&self) {
        self.notifier.no_more_answers.stopped().await;
    }

    /// The change with its URI as the client wrote it, if the client asked for it.
    pub(crate) fn wants(&self, change: &Change) -> Option<Change> {
        let change = normal(change);
        let listeners = lock(&self.notifier.listeners);
        listeners.by_number.get(&self.number)?.wants(&change)
    }

    /// Every change that the client asked for.
    pub(crate) fn watched(&self) -> Vec<Change> {
        let listeners = lock(&self.notifier.listeners);
        let Some(listener) = listeners.by_number.get(&self.number) else {
            return Vec::new();
        };
        let resources = listener.uris.values().cloned().map(Change::Resource);
        listener.lists.iter().cloned().chain(resources).collect()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        lock(&self.notifier.listeners)
            .by_number
            .remove(&self.number);
    }
}
