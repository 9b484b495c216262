//! The messages between replicas: changes, questions and answers.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{Notify, mpsc};

use super::link::{Link, State, TIMEOUT};
use crate::protocol::notification::Change;
use crate::session::replicas::{Journal, Notice, Replicas, Responder, Unreachable};
use crate::support::{Defer, lock};

/// The format of messages, which is part of the channels' names.
const FORMAT: u8 = 1;
/// Changes that wait for Redis. Past this, the oldest are dropped.
const MOST_UNSENT: usize = 65_536;
const BATCH: usize = 256;
const JOURNAL_TIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    Changes(Vec<Notice>),
    Question {
        from: String,
        number: u64,
        topic: String,
        body: Value,
    },
    Answer {
        number: u64,
        body: Option<Value>,
    },
}

#[derive(Default)]
pub(super) struct Bus {
    last_number: AtomicU64,
    unsent: Mutex<VecDeque<Notice>>,
    queued: Notify,
    sending: tokio::sync::Mutex<()>,
    responders: Mutex<HashMap<&'static str, Responder>>,
    asking: Mutex<HashMap<u64, mpsc::UnboundedSender<Option<Value>>>>,
}

impl Bus {
    pub(super) fn respond(&self, topic: &'static str, responder: Responder) {
        lock(&self.responders).insert(topic, responder);
    }

    fn number(&self) -> u64 {
        self.last_number.fetch_add(1, Ordering::Relaxed)
    }
}

impl Link {
    /// One replica's channel, or that of all. Channels ignore the database, so it is in their names.
    pub(super) fn channel(&self, replica: Option<&str>) -> String {
        let database = self.client.get_connection_info().redis_settings().db();
        self.key(&format!(
            "bus{FORMAT}:{database}:{}",
            replica.unwrap_or("all")
        ))
    }

    /// A change enters the journal when Redis echoes it, which gives every replica the same order.
    pub(super) fn queue_change(&self, change: &Change) {
        let mut unsent = lock(&self.bus.unsent);
        let notice = Notice {
            id: format!("{}-{}", self.id, self.bus.number()),
            change: change.clone(),
        };
        if matches!(*self.state.borrow(), State::Down) {
            self.journal.append(&notice);
        }
        if unsent.len() == MOST_UNSENT {
            unsent.pop_front();
        }
        unsent.push_back(notice);
        self.bus.queued.notify_one();
    }

    /// No echo will come, and this replica's streams should not wait for one.
    pub(super) fn journal_unsent_changes(&self) {
        for notice in lock(&self.bus.unsent)
            .iter()
            .rev()
            .take(Journal::LENGTH)
            .rev()
        {
            self.journal.append(notice);
        }
    }

    pub(super) async fn keep_sending_changes(&self) {
        while self.send_changes().await.is_ok() {
            self.bus.queued.notified().await;
        }
    }

    /// A batch stays queued until Redis has it. If it is sent twice, the journals drop the repeat.
    pub(super) async fn send_changes(&self) -> Result<(), Unreachable> {
        let (_turn, key) = (self.bus.sending.lock().await, self.key("journal"));
        loop {
            let batch: Vec<_> = lock(&self.bus.unsent).iter().take(BATCH).cloned().collect();
            if batch.is_empty() {
                return Ok(());
            }
            let mut pipeline = redis::pipe();
            pipeline
                .atomic()
                .rpush(&key, batch.iter().map(to_json).collect::<Vec<_>>())
                .ltrim(&key, -(Journal::LENGTH as isize), -1)
                .expire(&key, JOURNAL_TIME.as_secs() as i64)
                .publish(
                    self.channel(None),
                    to_json(&Message::Changes(batch.clone())),
                );
            self.run::<()>(&pipeline).await?;
            let mut unsent = lock(&self.bus.unsent);
            for notice in &batch {
                unsent.pop_front_if(|first| first == notice);
            }
        }
    }

    /// What changed before this process started is kept only for streams that resume.
    pub(super) fn catch_up(&self, journal: &[String], starting: bool) {
        for notice in journal
            .iter()
            .filter_map(|json| serde_json::from_str(json).ok())
        {
            if starting {
                self.journal.append(&notice);
            } else {
                self.hear(&notice);
            }
        }
    }

    fn hear(&self, notice: &Notice) {
        if self.journal.append(notice)
            && !notice.id.starts_with(&self.id)
            && let Some(hub) = self.hub.upgrade()
        {
            hub.deliver(&notice.change);
        }
    }

    pub(super) fn receive(self: &Arc<Self>, message: &[u8]) {
        match serde_json::from_slice(message) {
            Ok(Message::Changes(notices)) => notices.iter().for_each(|notice| self.hear(notice)),
            Ok(Message::Question { from, .. }) if from == self.id => {}
            Ok(Message::Question {
                from,
                number,
                topic,
                body,
            }) => {
                let answer = lock(&self.bus.responders)
                    .get(&*topic)
                    .map(|respond| respond(body));
                let link = self.clone();
                self.spawn(Box::pin(async move {
                    let body = async { answer?.await }.await;
                    let _ = link
                        .publish(Some(&from), &Message::Answer { number, body })
                        .await;
                }));
            }
            Ok(Message::Answer { number, body }) => {
                if let Some(asker) = lock(&self.bus.asking).get(&number) {
                    let _ = asker.send(body);
                }
            }
            Err(error) => {
                tracing::warn!(%error, "ignoring a message from Redis that cannot be read")
            }
        }
    }

    pub(super) async fn ask_all(
        &self,
        topic: &str,
        body: Value,
    ) -> Result<Option<Value>, Unreachable> {
        let (number, (sender, mut answers)) = (self.bus.number(), mpsc::unbounded_channel());
        lock(&self.bus.asking).insert(number, sender);
        let _forget = Defer(|| drop(lock(&self.bus.asking).remove(&number)));
        let (from, topic) = (self.id.clone(), topic.to_owned());
        let listeners = self
            .publish(
                None,
                &Message::Question {
                    from,
                    number,
                    topic,
                    body,
                },
            )
            .await?;
        let first = async {
            // This replica is one of the listeners.
            for _ in 1..listeners {
                if let Some(answer) = answers.recv().await? {
                    return Some(answer);
                }
            }
            None
        };
        Ok(tokio::time::timeout(TIMEOUT, first).await.unwrap_or(None))
    }

    /// Returns how many heard it.
    async fn publish(&self, to: Option<&str>, message: &Message) -> Result<usize, Unreachable> {
        let (listeners,) = self
            .run(redis::pipe().publish(self.channel(to), to_json(message)))
            .await?;
        Ok(listeners)
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
