//! A task's life, from the call that starts it to its expiry.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use serde_json::value::RawValue;

use super::Tasks;
use super::record::{End, Record};
use super::task::Task;
use crate::dispatch::extension::Detaching;
use crate::dispatch::tool_result;
use crate::protocol::answer::Answer;
use crate::protocol::json::Object;
use crate::support::{self, Defer, lock};
use crate::{Context, Error, Outcome, Revision};

impl Tasks {
    pub(super) async fn begin(self, call: Detaching) -> Result<Answer, Error> {
        let owner = call.context.request.caller.subject();
        let mut record = Record::new(support::random_id()?, owner, &self.settings);
        record.replica = self
            .shared
            .as_ref()
            .map(|shared| shared.replica().to_owned());
        let (answer, task) = (record.answer("task"), Task::new(record));
        let mut place = self.table.admit(&task, &self.settings)?;
        if let Some(shared) = &self.shared {
            shared.save(&task).await?;
        }
        call.context.request.task.get_or_init(|| task.clone());
        tokio::spawn(async move {
            let life = async {
                let running = Box::pin(run(&task, call));
                match &self.shared {
                    Some(shared) => _ = tokio::join!(running, Box::pin(shared.keep_saved(&task))),
                    None => running.await,
                }
                let bytes = task
                    .record
                    .borrow()
                    .result
                    .as_ref()
                    .map(|json| json.get().len());
                place.charge(bytes.unwrap_or(0));
                std::future::pending::<()>().await;
            };
            let _ = tokio::time::timeout(self.settings.ttl, life).await;
            task.end(End::Failed(Error::internal("the task expired (tasks.ttl)")));
        });
        Ok(answer)
    }
}

async fn run(task: &Arc<Task>, call: Detaching) {
    let Detaching {
        context,
        tool,
        mut running,
    } = call;
    // Tells a blocking handler, which cannot be dropped, that nobody waits for it.
    let _stop = Defer(|| context.request.mailbox.stop());
    let outcome = poll_fn(|waker| match running.as_mut().poll(waker) {
        Poll::Pending => {
            failed_memo(&context).map_or(Poll::Pending, |error| Poll::Ready(Err(error)))
        }
        ready => ready,
    });
    let end = tokio::select! {
        biased;
        () = task.ended() => return,
        outcome = outcome => end_of(outcome, tool.prepared.wrapped, context.revision()),
        () = context.cancelled() => End::Cancelled,
    };
    task.end(end);
}

fn failed_memo(context: &Context) -> Option<Error> {
    lock(context.request.rounds.get()?).end()?.err()
}

fn end_of(outcome: Result<Outcome, Error>, wrapped: bool, revision: Revision) -> End {
    let result = match outcome {
        // A plain call tells the model of a panic, but a task has a status for it.
        Err(error) if error.kind() == crate::ErrorKind::Internal => Err(error),
        outcome => tool_result(outcome),
    };
    let written = result.and_then(|result| {
        let mut json = Vec::new();
        let mut object = Object::new(&mut json);
        object.field("resultType", "complete");
        let meta = result.write(&mut object, revision, wrapped);
        object.optional("_meta", meta);
        drop(object);
        let json = String::from_utf8(json).map_err(Error::internal)?;
        RawValue::from_string(json).map_err(Error::internal)
    });
    written.map_or_else(End::Failed, End::Completed)
}
