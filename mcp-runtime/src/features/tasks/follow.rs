//! Pushes `notifications/tasks` on a `subscriptions/listen` stream.

use indexmap::IndexSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::record::{Record, Status};
use super::{Found, Tasks};
use crate::Error;
use crate::dispatch::extension::{Follower, Following};
use crate::protocol::{notification, rpc_error};
use crate::session::Mail;

/// Tasks that one stream follows.
const MOST_FOLLOWED: usize = 1000;
/// The least time between two notifications of a task that is still running.
const PAUSE: Duration = Duration::from_millis(50);

impl Tasks {
    pub(super) async fn find_followed(self, follower: Follower) -> Result<Following, Error> {
        if follower.task_ids.len() > MOST_FOLLOWED {
            return Err(rpc_error::invalid_params(format_args!(
                "one subscription follows at most {MOST_FOLLOWED} tasks"
            )));
        }
        let mut known = IndexSet::new();
        for id in &follower.task_ids {
            if self.find(id, follower.caller.subject()).await?.is_some() {
                known.insert(id.clone());
            }
        }
        let (ids, follower) = (known.clone(), Arc::new(follower));
        let pushing = async move {
            let pushes = ids
                .into_iter()
                .map(|id| self.clone().push(id, follower.clone()));
            pushes.collect::<JoinSet<()>>().join_all().await;
        };
        Ok((known, Box::pin(pushing)))
    }

    /// Sends the task's present state, and then each new one until it ends.
    async fn push(self, id: String, follower: Arc<Follower>) {
        let mut sent = Vec::new();
        loop {
            match self.find(&id, follower.caller.subject()).await {
                Ok(Some(Found::Here(task))) => {
                    let mut record = task.record.subscribe();
                    while !send(&follower, &record.borrow_and_update(), &mut sent) {
                        let _ = tokio::time::timeout(PAUSE, task.ended()).await;
                        let _ = record.changed().await;
                    }
                    return;
                }
                Ok(Some(Found::Elsewhere(_, record))) if send(&follower, &record, &mut sent) => {
                    return;
                }
                Ok(None) => return,
                // Polling also notices a replica that has died, and outlasts an outage.
                Ok(Some(_)) | Err(_) => tokio::time::sleep(self.settings.poll_interval).await,
            }
        }
    }
}

/// Returns whether the task is over.
fn send(follower: &Follower, record: &Record, sent: &mut Vec<u8>) -> bool {
    let subscription = Some(follower.subscription.as_str());
    let message = notification::notification("notifications/tasks", subscription, |params| {
        for (key, json) in record.members() {
            params.raw(key, &json);
        }
    });
    if message != *sent {
        sent.clone_from(&message);
        match record.status {
            Status::Working => follower.mailbox.send_unless_full(message),
            _ => follower.mailbox.send(Mail::Message(message)),
        }
    }
    record.is_over()
}
