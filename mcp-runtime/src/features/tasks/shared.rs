//! Lets every replica serve the tasks that one of them runs.
//!
//! A stored task has two fields: `running`, which its replica overwrites, and `ended`, which is written
//! once, so that no replica can change how a task has ended.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::record::{End, Record};
use super::table::Table;
use super::task::Task;
use crate::Error;
use crate::protocol::rpc_error;
use crate::session::replicas::{Edit, Replicas, Unreachable};

const TOPIC: &str = "tasks";
const RUNNING: &str = "running";
const ENDED: &str = "ended";
/// The least time between two saves of a task that reports progress all the time.
const PAUSE: Duration = Duration::from_millis(50);

/// What a client can ask of a running task.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Order {
    Answer(Map<String, Value>),
    Cancel,
}

#[derive(Clone)]
pub(super) struct Shared(pub Arc<dyn Replicas>);

impl Order {
    pub(super) async fn carry_out(self, task: &Task, shared: Option<&Shared>) {
        match self {
            Self::Answer(answers) => task.answer(answers),
            Self::Cancel => task.end(End::Cancelled),
        }
        // So that the client's next poll sees the effect wherever it lands. A failed save is made up later.
        if let Some(shared) = shared {
            let _ = shared.save(task).await;
        }
    }
}

impl Shared {
    pub(super) fn replica(&self) -> &str {
        self.0.id()
    }

    /// Takes orders from the other replicas, and restores this one's tasks after an outage.
    pub(super) fn serve(&self, table: &Arc<Table>) {
        let (replicas, own) = (Arc::downgrade(&self.0), table.clone());
        let responder = move |question| {
            let (replicas, own) = (replicas.upgrade().map(Self), own.clone());
            Box::pin(async move {
                let (id, order): (String, Order) = serde_json::from_value(question).ok()?;
                order.carry_out(&*own.get(&id)?, replicas.as_ref()).await;
                Some(Value::Bool(true))
            }) as _
        };
        self.0.respond(TOPIC, Box::new(responder));

        let (replicas, table) = (Arc::downgrade(&self.0), table.clone());
        let mut health = self.0.health();
        tokio::spawn(async move {
            let mut restored = 0;
            loop {
                let back = health
                    .wait_for(|health| health.connections > restored)
                    .await;
                let Ok(connections) = back.map(|health| health.connections) else {
                    return;
                };
                let Some(shared) = replicas.upgrade().map(Self) else {
                    return;
                };
                restored = connections;
                shared.save_all(table.all()).await;
            }
        });
    }

    pub(super) async fn save_all(&self, tasks: Vec<Arc<Task>>) {
        for some in tasks.chunks(64) {
            let mut saves = tokio::task::JoinSet::new();
            for task in some {
                let (shared, task) = (self.clone(), task.clone());
                saves.spawn(async move { shared.reconcile(&task).await });
            }
            if saves.join_all().await.iter().any(Result::is_err) {
                return;
            }
        }
    }

    /// Another replica may have declared the task lost while this one was cut off, and that stands.
    async fn reconcile(&self, task: &Task) -> Result<(), Unreachable> {
        self.save(task).await?;
        let key = key(&task.record.borrow().id);
        if let Some(ended) = self.0.read(&key).await?.get(ENDED)
            && let Ok(ended) = Record::parse(ended)
        {
            task.record.send_replace(ended);
        }
        Ok(())
    }

    pub(super) async fn save(&self, task: &Task) -> Result<(), Unreachable> {
        let _turn = task.saving.lock().await;
        let record = task.snapshot();
        self.write(&record).await?;
        task.end_saved.store(record.is_over(), Ordering::SeqCst);
        Ok(())
    }

    /// Ends once the task has ended. What an outage keeps from being saved is saved after it.
    pub(super) async fn keep_saved(&self, task: &Task) {
        let mut record = task.record.subscribe();
        record.mark_changed();
        while record.changed().await.is_ok() && !record.borrow_and_update().is_over() {
            let _ = self.save(task).await;
            let _ = tokio::time::timeout(PAUSE, task.ended()).await;
        }
        let _ = self.save(task).await;
    }

    async fn write(&self, record: &Record) -> Result<(), Unreachable> {
        let edit = if record.is_over() {
            Edit::SetIfAbsent(ENDED.to_owned(), record.to_json())
        } else {
            Edit::Set(RUNNING.to_owned(), record.to_json())
        };
        self.0
            .write(&key(&record.id), vec![edit], record.time_left())
            .await
    }

    async fn read(&self, id: &str) -> Result<Option<Record>, Error> {
        let settled = self.0.health().borrow().settled;
        let fields = self.0.read(&key(id)).await?;
        match fields.get(ENDED).or(fields.get(RUNNING)) {
            Some(json) => Record::parse(json).map(Some),
            None if settled => Ok(None),
            // The store may have come back empty, and the task's replica is about to restore it.
            None => Err(Unreachable.into()),
        }
    }

    /// A task of another replica. If that one has stopped, the task fails now.
    pub(super) async fn find(
        &self,
        id: &str,
        owner: Option<&str>,
    ) -> Result<Option<Record>, Error> {
        let record = self.read(id).await?;
        let Some(mut record) = record.filter(|record| record.owner.as_deref() == owner) else {
            return Ok(None);
        };
        let replica = record.replica.as_deref().unwrap_or_default();
        if record.is_over() || !self.0.is_gone(replica).await? {
            return Ok(Some(record));
        }
        record.end(End::Failed(Error::internal(
            "the replica that ran this task has stopped",
        )));
        self.write(&record).await?;
        self.read(id).await
    }

    /// Passes an order on to the replica that runs the task.
    pub(super) async fn forward(&self, mut record: Record, order: Order) -> Result<(), Error> {
        if record.is_over()
            || self
                .0
                .ask(TOPIC, json!([record.id, order]))
                .await?
                .is_some()
        {
            return Ok(());
        }
        if let Order::Answer(_) = order {
            return Err(rpc_error::overloaded(
                "the replica that runs this task does not answer; try again shortly",
            ));
        }
        record.end(End::Cancelled);
        Ok(self.write(&record).await?)
    }
}

fn key(id: &str) -> String {
    format!("task:{id}")
}
