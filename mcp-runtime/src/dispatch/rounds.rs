//! Runs a call for one request: until it ends, has questions that end the round, or becomes a task.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use serde_json::Value;

use super::Dispatcher;
use super::callable::Callable;
use super::catalogue::Entry;
use super::extension::Detaching;
use super::route::{Incoming, Replier};
use super::seal::Binding;
use crate::context::{Kept, Rounds};
use crate::protocol::answer::Answer;
use crate::protocol::capabilities::TASKS_EXTENSION;
use crate::protocol::text::Text;
use crate::protocol::{envelope, json, question, rpc_error};
use crate::support::{BoxFuture, lock};
use crate::{Call, CallKind, Context, Error, Tool};

impl Dispatcher {
    /// Makes the call, with the answers that a retry brings.
    pub(super) fn begin_call(
        self: &Arc<Self>,
        incoming: Incoming<'_>,
        kind: CallKind,
        name: &str,
        arguments: Text,
    ) -> Result<(Call, Replier), Error> {
        let (params, name) = (&incoming.request.params, incoming.message.part(name));
        let (context, replier) = self.begin(incoming)?;
        if context.revision().is_stateless()
            && (params.request_state.is_some() || params.input_responses.is_some())
        {
            let kept = match params.request_state {
                Some(state) => self.sealer.open(
                    &envelope::required("requestState", Some(state))?,
                    &Binding::of(&context),
                )?,
                None => Kept::default(),
            };
            let answers = params.input_responses.unwrap_or("{}");
            json::check_tree_size(answers).map_err(question::misshapen)?;
            let answers: Option<serde_json::Map<String, Value>> =
                serde_json::from_str(answers).ok();
            let answers = answers.filter(|answers| answers.values().all(Value::is_object));
            let answers = answers.ok_or_else(|| {
                rpc_error::invalid_params("`inputResponses` must be an object of objects")
            })?;
            context
                .request
                .rounds
                .get_or_init(|| Box::new(Mutex::new(Rounds::resume(kept, answers))));
        }
        Ok((
            Call {
                context,
                kind,
                name,
                arguments,
            },
            replier,
        ))
    }

    pub(super) async fn serve<T: Callable>(
        self: Arc<Self>,
        entry: Arc<Entry<T>>,
        call: Call,
    ) -> Result<Answer, Error> {
        let context = call.context.clone();
        let mut running = pin!(self.perform(&entry, call));
        poll_fn(|task| match running.as_mut().poll(task) {
            Poll::Ready(outcome) => Poll::Ready(T::answer(&entry, outcome)),
            Poll::Pending => self.poll_end_of_round(&entry, &context),
        })
        .await
    }

    pub(super) async fn serve_as_task(
        self: Arc<Self>,
        tool: Arc<Entry<Tool>>,
        call: Call,
    ) -> Result<Answer, Error> {
        let (context, this, entry) = (call.context.clone(), self.clone(), tool.clone());
        let mut running: BoxFuture<'static, _> =
            Box::pin(async move { this.perform(&entry, call).await });
        let answer = poll_fn(|task| match running.as_mut().poll(task) {
            Poll::Ready(outcome) => Poll::Ready(Some(Tool::answer(&tool, outcome))),
            Poll::Pending => match self.poll_end_of_round(&tool, &context) {
                Poll::Pending if context.request.wants_to_detach.load(Ordering::SeqCst) => {
                    Poll::Ready(None)
                }
                answer => answer.map(Some),
            },
        });
        if let Some(answer) = answer.await {
            return answer;
        }
        let tasks = self
            .extensions
            .iter()
            .find(|extension| extension.id() == Some(TASKS_EXTENSION));
        let tasks = tasks.ok_or_else(|| Error::internal("this server does not run tasks"))?;
        tasks
            .detach(Detaching {
                context,
                tool,
                running,
            })
            .await
    }

    fn poll_end_of_round<T: Callable>(
        &self,
        entry: &Entry<T>,
        context: &Context,
    ) -> Poll<Result<Answer, Error>> {
        let Some(end) = context
            .request
            .rounds
            .get()
            .and_then(|rounds| lock(rounds).end())
        else {
            return Poll::Pending;
        };
        context.request.mailbox.stop();
        Poll::Ready(match end {
            Ok((requests, kept)) => self
                .sealer
                .seal(kept, &Binding::of(context))
                .map(|state| Answer::input_required(requests, state)),
            Err(error) => T::answer(entry, Err(error)),
        })
    }
}
