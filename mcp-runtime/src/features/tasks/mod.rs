//! The `io.modelcontextprotocol/tasks` extension: calls that outlive their request.

mod follow;
mod record;
mod run;
mod shared;
mod table;
mod task;
mod tool;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::time::Instant;

use self::record::{End, Record};
use self::shared::{Order, Shared};
use self::table::Table;
use self::task::Task;
use crate::dispatch::extension::{Detaching, Follower, Following};
use crate::dispatch::{Blueprint, Extension};
use crate::protocol::answer::Answer;
use crate::protocol::capabilities::TASKS_EXTENSION;
use crate::protocol::{envelope, rpc_error};
use crate::support::{BoxFuture, excerpt};
use crate::{Capability, Context, Error, settings};

/// At shutdown, the time for a task whose function has just returned to record its result.
const LAST_WORDS: Duration = Duration::from_millis(100);

pub(crate) fn install(blueprint: &mut Blueprint) -> Result<(), Error> {
    let settings = blueprint.settings.tasks.clone();
    for (name, time) in [
        ("ttl", settings.ttl),
        ("poll_interval", settings.poll_interval),
    ] {
        if time.as_millis() == 0 {
            return Err(Error::setup(format_args!(
                "tasks.{name} must be at least 1ms"
            )));
        }
    }
    let tasks = Tasks {
        settings: Arc::new(settings),
        table: Arc::default(),
        shared: blueprint.handle.hub().replicas.get().cloned().map(Shared),
    };
    if let Some(shared) = &tasks.shared {
        shared.serve(&tasks.table);
    }
    blueprint.extensions.push(Arc::new(tasks));
    Ok(())
}

#[derive(Clone)]
struct Tasks {
    settings: Arc<settings::Tasks>,
    table: Arc<Table>,
    shared: Option<Shared>,
}

enum Found {
    Here(Arc<Task>),
    Elsewhere(Shared, Box<Record>),
}

#[derive(Clone, Copy)]
enum Method {
    Get,
    Update,
    Cancel,
}

impl Extension for Tasks {
    fn id(&self) -> Option<&'static str> {
        Some(TASKS_EXTENSION)
    }

    fn request(
        &self,
        method: &str,
        context: &Context,
    ) -> Option<BoxFuture<'static, Result<Answer, Error>>> {
        let method = match method {
            _ if !context.revision().is_stateless() => return None,
            "tasks/get" => Method::Get,
            "tasks/update" => Method::Update,
            "tasks/cancel" => Method::Cancel,
            _ => return None,
        };
        Some(Box::pin(self.clone().serve(method, context.clone())))
    }

    fn detach(&self, call: Detaching) -> BoxFuture<'static, Result<Answer, Error>> {
        Box::pin(self.clone().begin(call))
    }

    fn follow(&self, follower: Follower) -> BoxFuture<'static, Result<Following, Error>> {
        Box::pin(self.clone().find_followed(follower))
    }

    fn finish(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let stopped = Error::internal("the server shut down before the task had finished");
            let (mut tasks, deadline) = (self.table.all(), Instant::now() + LAST_WORDS);
            tasks.retain(|task| !task.end_saved.load(Ordering::SeqCst));
            for task in &tasks {
                let _ = tokio::time::timeout_at(deadline, task.ended()).await;
                task.end(End::Failed(stopped.clone()));
            }
            if let Some(shared) = &self.shared {
                shared.save_all(tasks).await;
            }
        })
    }
}

impl Tasks {
    async fn serve(self, method: Method, context: Context) -> Result<Answer, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            task_id: String,
            input_responses: Option<Map<String, Value>>,
        }

        if !context.supports(Capability::Tasks) {
            return Err(Capability::Tasks.missing());
        }
        let params: Params = envelope::params(&context.request.message)?;
        let order = match (method, params.input_responses) {
            (Method::Get, _) => None,
            (Method::Cancel, _) => Some(Order::Cancel),
            (Method::Update, Some(answers)) if answers.values().all(Value::is_object) => {
                Some(Order::Answer(answers))
            }
            (Method::Update, _) => {
                return Err(rpc_error::invalid_params(
                    "`inputResponses` must be an object of objects",
                ));
            }
        };
        let found = self
            .find(&params.task_id, context.request.caller.subject())
            .await?;
        let found = found.ok_or_else(|| {
            let id = excerpt(&params.task_id);
            rpc_error::invalid_params(format_args!("there is no task `{id}`, or it has expired"))
        })?;
        match (found, order) {
            (Found::Here(task), None) => return Ok(task.record.borrow().answer("complete")),
            (Found::Elsewhere(_, record), None) => return Ok(record.answer("complete")),
            (Found::Here(task), Some(order)) => order.carry_out(&task, self.shared.as_ref()).await,
            (Found::Elsewhere(shared, record), Some(order)) => {
                shared.forward(*record, order).await?
            }
        }
        Ok(Answer::empty())
    }

    /// Another caller's task looks just like one that does not exist.
    async fn find(&self, id: &str, owner: Option<&str>) -> Result<Option<Found>, Error> {
        if let Some(task) = self.table.get(id) {
            let owned = task.record.borrow().owner.as_deref() == owner;
            return Ok(owned.then_some(Found::Here(task)));
        }
        let could_be_ours = id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        let Some(shared) = self.shared.as_ref().filter(|_| could_be_ours) else {
            return Ok(None);
        };
        let record = shared.find(id, owner).await?;
        Ok(record.map(|record| Found::Elsewhere(shared.clone(), Box::new(record))))
    }
}
