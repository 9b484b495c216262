//! Pushes `notifications/tasks` on a `subscriptions/listen` stream.

use indexmap::IndexSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::lookup::{Found, Tasks};
use super::record::{Record, Status};
use crate::Error;
use crate::dispatch::slots::{Follower, TaskSubscription};
use crate::protocol::{notification, rpc_error};
use crate::session::Mail;

/// Tasks that one stream follows.
const MOST_FOLLOWED: usize = 1000;
/// The least time between two notifications of a task that is still running.
const PAUSE: Duration = Duration::from_millis(50);

pub(super) async fn follow(
    tasks: Arc<Tasks>,
    follower: Follower,
) -> Result<TaskSubscription, Error> {
    if follower.task_ids.len() > MOST_FOLLOWED {
        return Err(rpc_error::invalid_params(format_args!(
            "one subscription follows at most {MOST_FOLLOWED} tasks"
        )));
    }
    let mut known = IndexSet::new();
    for id in &follower.task_ids {
        if tasks.find(id, follower.caller.subject()).await?.is_some() {
            known.insert(id.clone());
        }
    }
    let (ids, follower) = (known.clone(), Arc::new(follower));
    let pushing = async move {
        let pushes = ids
            .into_iter()
            .map(|id| push(tasks.clone(), id, follower.clone()));
        pushes.collect::<JoinSet<()>>().join_all().await;
    };
    Ok((known, Box::pin(pushing)))
}

/// Sends the task's present state, and then each new one until it ends.
async fn push(tasks: Arc<Tasks>, id: String, follower: Arc<Follower>) {
    let mut sent = Vec::new();
    loop {
        match tasks.find(&id, follower.caller.subject()).await {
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
            // Another process's task sends no word of its changes. Reading its record again also
            // notices that the process has died, and outlasts an outage.
            Ok(Some(_)) | Err(_) => tokio::time::sleep(tasks.settings.poll_interval).await,
        }
    }
}

/// Returns whether the task is over.
fn send(follower: &Follower, record: &Record, sent: &mut Vec<u8>) -> bool {
    let subscription = Some(follower.request_id.raw());
    let message = notification::notification("notifications/tasks", subscription, |params| {
        for (key, json) in record.members() {
            params.raw(key, json.raw());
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
