//! The `io.modelcontextprotocol/tasks` extension: calls that outlive their request.

mod follow;
mod lookup;
mod methods;
mod record;
mod run;
mod store;
mod table;
mod task;
mod tool;

use std::sync::Arc;

use self::lookup::Tasks;
pub(crate) use self::record::{Ending, Record};
pub(crate) use self::store::{TaskStore, TaskStoreFactory};
pub(crate) use self::table::Table;
pub(crate) use self::task::{Command, Task};
use crate::dispatch::slots::{Follower, MethodFuture, PausedCall, TaskRunner, TaskSubscription};
use crate::support::BoxFuture;
use crate::{Error, Server};

pub(crate) fn install(server: &mut Server) -> Result<(), Error> {
    let settings = server.config.settings.tasks.clone();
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
    let table = Arc::<Table>::default();
    let store = server
        .options
        .get::<TaskStoreFactory>()
        .map(|make| make(table.clone()));
    let tasks = Arc::new(Tasks {
        settings,
        table,
        store,
    });

    let slots = &mut server.config.slots;
    slots.tasks = Some(Arc::new(Runner(tasks.clone())));
    slots.extensions.push(Box::new(tasks.clone()));
    slots
        .shutdown
        .push(Box::new(move || Box::pin(run::end_all(tasks.clone()))));
    Ok(())
}

struct Runner(Arc<Tasks>);

impl TaskRunner for Runner {
    fn start(&self, call: PausedCall) -> MethodFuture {
        Box::pin(run::start(self.0.clone(), call))
    }

    fn follow(&self, follower: Follower) -> BoxFuture<'static, Result<TaskSubscription, Error>> {
        Box::pin(follow::follow(self.0.clone(), follower))
    }

    fn next_change(&self, id: &str) -> BoxFuture<'static, ()> {
        let record = self.0.table.get(id).map(|task| task.record.subscribe());
        Box::pin(async {
            if let Some(mut record) = record {
                let _ = record.changed().await;
            }
        })
    }
}
