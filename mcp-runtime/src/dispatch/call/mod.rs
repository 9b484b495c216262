//! One call of a tool, a resource or a prompt, from its request to its result. The steps are in the
//! order in which they happen.

mod arguments;
mod deadline;
mod log;
mod middleware;
mod request_state;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Instant;

use serde_json::Value;
use tracing::Instrument;

use self::arguments::ArgumentCheck;
use self::deadline::Deadline;
pub(crate) use self::request_state::KEY_VARIABLE;
use self::request_state::Sealer;
use super::exchange::Exchange;

use super::request::Incoming;
use super::results::Results;
use super::slots::{CallObserver, PausedCall, TaskRunner};
use crate::catalogue::{Directory, Entry};
use crate::handler::{Item, Mask, Middleware, Running, TaskSupport};
use crate::limits::{Limiter, Permit, RateLimiter};
use crate::protocol::json::RawJson;
use crate::protocol::result::{Caching, ServerResult};
use crate::protocol::shared::{SharedJson, SharedStr};
use crate::protocol::{envelope, rpc_error};
use crate::support::BoxFuture;
use crate::{Call, CallKind, Capability, Context, Error, Outcome, Settings, ToolResult};

pub(crate) struct CallRunner {
    settings: Arc<Settings>,
    directory: Arc<Directory>,
    rates: RateLimiter,
    arguments: ArgumentCheck,
    in_flight: Limiter,
    sealer: Sealer,
    /// Outermost first.
    middleware: Vec<Middleware>,
    observers: Vec<Box<dyn CallObserver>>,
    tasks: Option<Arc<dyn TaskRunner>>,
    results: Arc<Results>,
    /// Whether a debug build logs a result that breaks its output schema.
    pub(super) checks_results: AtomicBool,
    has_warned: AtomicBool,
}

impl CallRunner {
    /// Step 1: makes the call. No user code runs until the transport polls the exchange.
    pub(super) fn start(
        self: &Arc<Self>,
        kind: CallKind,
        incoming: Incoming<'_>,
    ) -> Result<Exchange, Error> {
        let found = self.find(kind, &incoming).and_then(|found| {
            self.arguments
                .check_headers(&found.0, found.2.raw(), &incoming)?;
            Ok(found)
        });
        let (entry, name, arguments) = found.map_err(|mistake| {
            // A mistake costs work too.
            let counted = self.rates.admit(
                incoming.charge.account.caller,
                incoming.peer.caller.is_local(),
            );
            counted.err().unwrap_or(mistake)
        })?;
        let client_has_tasks = incoming.negotiated.capabilities.has(Capability::Tasks);
        if entry.item.tool.task == TaskSupport::Required && !client_has_tasks {
            return Err(Capability::Tasks.missing());
        }

        let params = &incoming.request.params;
        let (context, responder) = incoming.into_context()?;
        if entry.item.tool.task != TaskSupport::Never && client_has_tasks {
            context.task().allow();
        }
        self.sealer.resume(&context, params)?;
        let (runner, call) = (
            self.clone(),
            Call {
                context: context.clone(),
                kind,
                name,
                arguments,
                tool: None,
            },
        );
        let round = || runner.run_round(entry, call);
        Ok(responder.run(context.session(), context.mailbox(), round))
    }

    /// The item that the request names, that name, and the arguments or the template's variables.
    fn find(
        &self,
        kind: CallKind,
        incoming: &Incoming<'_>,
    ) -> Result<(Arc<Entry>, SharedStr, SharedJson), Error> {
        let (message, params) = (incoming.message, &incoming.request.params);
        if kind == CallKind::Resource {
            let uri = envelope::required("uri", params.uri)?;
            let (entry, variables) = self.directory.find_resource(&uri, &incoming.peer.caller)?;
            return Ok((
                entry,
                message.part(&uri),
                (&Value::Object(variables)).into(),
            ));
        }
        let (name, caller) = (
            envelope::required("name", params.name)?,
            &incoming.peer.caller,
        );
        let entry = match kind {
            CallKind::Tool => self.directory.find_tool(&name, caller)?,
            _ => self.directory.find_prompt(&name, caller)?,
        };
        // Middleware never sees an alias, so that a policy by name cannot be got round.
        let name = message.part(if entry.item.name() == name {
            &name
        } else {
            entry.item.name()
        });
        let arguments = params.arguments.unwrap_or(RawJson::EMPTY_OBJECT);
        Ok((entry, name, message.json_part(arguments)))
    }

    /// Step 2: runs the call for as long as this request lasts, which is until the call ends, has
    /// questions that the client answers in its next request, or becomes a task. A result that is over its
    /// budget is cut here, after middleware.
    async fn run_round(
        self: Arc<Self>,
        entry: Arc<Entry>,
        call: Call,
    ) -> Result<ServerResult, Error> {
        let context = call.context.clone();
        let mut running = self.clone().admit(entry.clone(), call);
        if let Some(size) = self.directory.budget(&entry.item, context.caller()) {
            running = self
                .results
                .clone()
                .fit(running, size, entry.clone(), context.clone());
        }
        let ended = poll_fn(|task| {
            if let Poll::Ready(outcome) = running.as_mut().poll(task) {
                return Poll::Ready(Some(self.to_result(&entry, outcome)));
            }
            let Some(end) = context.end_of_round() else {
                return if context.task().is_wanted() {
                    Poll::Ready(None)
                } else {
                    Poll::Pending
                };
            };
            context.mailbox().stop();
            Poll::Ready(Some(match end {
                Ok(questions) => self.sealer.suspend(&context, questions),
                Err(error) => self.to_result(&entry, Err(error)),
            }))
        });
        match (ended.await, &self.tasks) {
            (Some(result), _) => result,
            (None, Some(tasks)) => {
                tasks
                    .start(PausedCall {
                        context,
                        tool: entry,
                        running,
                    })
                    .await
            }
            (None, None) => Err(Error::internal("this server does not run tasks")),
        }
    }

    /// Step 3: holds the call to its scope and to the limits of rate, number, memory and time,
    /// and logs how it ended. A call made from within another starts here.
    pub(crate) fn admit(self: Arc<Self>, entry: Arc<Entry>, mut call: Call) -> Running {
        Box::pin(async move {
            let item = &entry.item;
            call.context = call.context.with_states(item.inherited.states.clone());
            let context = call.context.clone();
            let (method, name, caller) =
                (item.kind.method(), item.name(), context.caller().subject());
            let span =
                tracing::info_span!(target: "mcp_runtime::call", "call", method, name, caller);
            let began = (!span.is_disabled()).then(Instant::now);
            let observers = self
                .observers
                .iter()
                .map(|observer| observer.begin(&call, &span));
            let observers: Vec<_> = observers.collect();

            let outcome = async {
                let _permit = self.permit(item, &context)?;
                let turn = match entry.pacer.try_start() {
                    Some(turn) => turn,
                    None => Box::pin(entry.pacer.wait(context.account())).await?,
                };
                let mut deadline = Deadline::of(item, &self.settings.limits);
                if self.has_middleware(item) {
                    deadline = deadline.around_middleware();
                }
                let running = pin!(self.run_middleware(&entry, call));
                let outcome = deadline
                    .enforce(item, &context, running)
                    .instrument(span.clone())
                    .await;
                if let Ok(outcome) = &outcome {
                    let size = outcome.size();
                    turn.record(size);
                    self.results.note_size(&entry, &context, size);
                }
                outcome
            }
            .await;
            if cfg!(debug_assertions)
                && self.checks_results.load(Ordering::Relaxed)
                && let Ok(Outcome::Tool(result)) = &outcome
                && !result.is_error()
                && let Some(mismatch) = entry.mismatch(result.structured_json(), false)
            {
                tracing::warn!("{mismatch}");
            }
            if let Some(began) = began {
                log::finished(&span, &context, began, &outcome);
            }
            observers.into_iter().for_each(|ended| ended(&outcome));
            outcome
        })
    }

    fn permit(&self, item: &Item, context: &Context) -> Result<Permit, Error> {
        let caller = context.account().caller;
        self.rates.admit(caller, context.caller().is_local())?;
        if item.scope().is_some() {
            context.caller().check_scope(item.scope())?;
            log::warn_if_unprotected(&self.has_warned, item, context.caller());
        }
        self.in_flight.try_acquire(caller)
    }

    /// Step 4: passes the checked call through the middleware. Middleware sees bad arguments, panics
    /// and time-outs too, so that an audit misses none.
    async fn run_middleware(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        mut call: Call,
    ) -> Result<Outcome, Error> {
        let checked = self.arguments.check(entry, &mut call).await;
        if !self.has_middleware(&entry.item) {
            checked?;
            return run_handler(&entry.item, call).await;
        }
        let chain = middleware::Chain {
            layers: self
                .middleware
                .iter()
                .chain(&entry.item.inherited.middleware)
                .cloned()
                .collect(),
            arguments: self.arguments.clone(),
            deadline: Deadline::of(&entry.item, &self.settings.limits),
            entry: entry.clone(),
            run_handler: |item, call| Box::pin(run_handler(item, call)),
        };
        call.tool = entry.as_tool();
        Arc::new(chain).next(0, call, checked).run().await
    }

    fn has_middleware(&self, item: &Item) -> bool {
        !self.middleware.is_empty() || !item.inherited.middleware.is_empty()
    }
}

/// Step 5: calls the handler. For an annotated function that is generated code, which reads each
/// argument into its type, calls the function, and turns what it returns into an outcome.
async fn run_handler(item: &Item, call: Call) -> Result<Outcome, Error> {
    let uri = (call.kind == CallKind::Resource).then(|| call.name.clone());
    let outcome = (item.handler)(call).await;
    match uri {
        Some(uri) => item.resource.fill_in(&uri, outcome),
        None => outcome,
    }
}

impl CallRunner {
    /// Step 6: turns the outcome into a result, which the responder writes in the client's revision.
    fn to_result(
        &self,
        entry: &Entry,
        outcome: Result<Outcome, Error>,
    ) -> Result<ServerResult, Error> {
        let item = &entry.item;
        match (item.kind, outcome) {
            (CallKind::Tool, outcome) => Ok(ServerResult::Tool {
                result: tool_result(outcome)?.with_text_copy_if(entry.view.is_some()),
                wrapped: entry.wraps_result,
            }),
            (CallKind::Resource, Ok(Outcome::Resource(contents))) => {
                let Caching { ttl, public } = item.resource.caching;
                let caching = Caching {
                    ttl,
                    public: public && item.scope.is_none() && !self.directory.is_filtered(item),
                };
                Ok(ServerResult::Resource { contents, caching })
            }
            (CallKind::Prompt, Ok(Outcome::Prompt(result))) => Ok(ServerResult::Prompt(result)),
            (_, Ok(_)) => Err(wrong_outcome()),
            (_, Err(error)) => Err(error),
        }
    }
}

/// Turns the failures that are meant for the model into `isError` results.
pub(crate) fn tool_result(outcome: Result<Outcome, Error>) -> Result<ToolResult, Error> {
    match outcome {
        Ok(Outcome::Tool(result)) => Ok(result),
        Ok(_) => Err(wrong_outcome()),
        Err(error) if rpc_error::is_for_the_model(&error) => Ok(ToolResult::error(error.message())),
        Err(error) => Err(error),
    }
}

fn wrong_outcome() -> Error {
    Error::internal("middleware gave the outcome of another kind of call")
}

// What follows is no part of a call's path.
impl CallRunner {
    pub(super) fn new(
        settings: &Arc<Settings>,
        directory: &Arc<Directory>,

        middleware: Vec<Middleware>,
        observers: Vec<Box<dyn CallObserver>>,
        tasks: Option<Arc<dyn TaskRunner>>,
        results: Arc<Results>,
    ) -> Result<Arc<Self>, Error> {
        let limits = &settings.limits;
        Ok(Arc::new(Self {
            settings: settings.clone(),
            directory: directory.clone(),
            in_flight: Limiter::new(
                limits.calls_in_flight,
                "calls in flight",
                "limits.calls_in_flight",
            ),
            sealer: Sealer::from_environment(limits.state_lifetime)?,
            checks_results: AtomicBool::new(true),
            has_warned: AtomicBool::new(false),
            rates: RateLimiter::new(limits.calls_per_second),
            arguments: ArgumentCheck::new(settings),
            middleware,
            observers,
            tasks,
            results,
        }))
    }

    pub(super) fn in_flight(&self) -> &Limiter {
        &self.in_flight
    }

    pub(super) fn tasks(&self) -> Option<&dyn TaskRunner> {
        self.tasks.as_deref()
    }

    /// Runs an item's completer or lister under the limits of a call, but through no middleware.
    pub(super) async fn run_callback<T>(
        &self,
        item: &Item,
        context: &Context,
        callback: impl FnOnce(Context) -> BoxFuture<'static, Result<T, Error>> + Send,
    ) -> Result<T, Error> {
        let _permit = self.permit(item, context)?;
        let own_context = context.clone().with_states(item.inherited.states.clone());
        let mask = own_context.state::<Mask>();
        let running = pin!(async { callback(own_context).await });
        let deadline = Deadline::of(item, &self.settings.limits);
        let outcome = deadline.enforce(item, context, running).await;
        outcome.map_err(|error| match mask {
            Ok(mask) => mask.apply(item.name(), error),
            Err(_) => error,
        })
    }
}
