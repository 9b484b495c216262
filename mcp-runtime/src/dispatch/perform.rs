//! What every call goes through: admission, its span, the argument check, middleware and the handler.

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::Dispatcher;
use super::callable::{Callable, Running};
use super::catalogue::Entry;
use crate::context::Caller;
use crate::handler::{Common, Middleware};
use crate::protocol::rpc_error;
use crate::support::excerpt;
use crate::{Call, CallKind, Error, Next, Outcome};
use mcp_runtime_schema as schema;

const MIDDLEWARE_SLACK: Duration = Duration::from_secs(1);

pub(super) fn check_scope(common: &Common, caller: &Caller) -> Result<(), Error> {
    match common.scope.as_deref() {
        Some(scope) if !caller.may_use(Some(scope)) => Err(rpc_error::insufficient_scope(scope)),
        _ => Ok(()),
    }
}

impl Dispatcher {
    pub(super) async fn perform<T: Callable>(
        &self,
        entry: &Arc<Entry<T>>,
        mut call: Call,
    ) -> Result<Outcome, Error> {
        let common = entry.item.common();
        call.context = call.context.with_states(common.states.clone());
        let context = call.context.clone();
        let (method, name, caller) = (
            T::KIND.method(),
            common.label.name.as_str(),
            context.request.caller.subject(),
        );
        let span = tracing::info_span!(target: "mcp_runtime::call", "call", method, name, caller);
        let observers: Vec<_> = self
            .extensions
            .iter()
            .filter_map(|extension| extension.observe(&call, &span))
            .collect();

        let caller = &context.request.caller;
        let admitted = self
            .rates
            .admit(caller)
            .and_then(|()| check_scope(common, caller))
            .and_then(|()| self.calls.take());
        let outcome = match admitted {
            Ok(_slot) => {
                let mut guard = self.guard(common);
                if self.has_middleware(common) {
                    guard.slack = MIDDLEWARE_SLACK;
                }
                guard
                    .run(common, &context, || self.start_chain(entry, call))
                    .instrument(span.clone())
                    .await
            }
            Err(refusal) => Err(refusal),
        };
        let error = outcome
            .as_ref()
            .err()
            .map(|error| tracing::field::debug(error.kind()));
        tracing::info!(target: "mcp_runtime::call", parent: &span, error, "finished");
        for observer in observers {
            observer(&outcome);
        }
        outcome
    }

    fn has_middleware(&self, common: &Common) -> bool {
        !self.middleware.is_empty() || !common.middleware.is_empty()
    }

    /// Middleware sees bad arguments, panics and time-outs too, so that an audit misses none.
    fn start_chain<T: Callable>(&self, entry: &Arc<Entry<T>>, mut call: Call) -> Running {
        let checked = self.check_arguments(entry, &mut call);
        let common = entry.item.common();
        if !self.has_middleware(common) && checked.is_ok() {
            return entry.item.run(call);
        }
        let layers = self.middleware.iter().chain(&common.middleware).rev();
        let (guard, entry, own_call) = (self.guard(common), entry.clone(), call.clone());
        let handler = Next(Box::new(move || {
            Box::pin(async move {
                checked?;
                let context = own_call.context.clone();
                guard
                    .run(entry.item.common(), &context, || entry.item.run(own_call))
                    .await
            })
        }));
        let wrap = |next, layer: &Middleware| {
            let (layer, call) = (layer.clone(), call.clone());
            Next(Box::new(move || layer(call, next)))
        };
        layers.fold(handler, wrap).0()
    }

    fn check_arguments<T: Callable>(&self, entry: &Entry<T>, call: &mut Call) -> Result<(), Error> {
        let settings = &self.settings.arguments;
        let options = schema::Options {
            // A prompt's arguments and a URI's variables are always strings, whatever they stand for.
            repair: settings.repair || T::KIND != CallKind::Tool,
            ignore_unknown: settings.ignore_unknown,
            date_order: settings.date_order,
        };
        if !entry.validator.accepts(&call.arguments, &options) {
            let invalid = |problems| {
                Error::invalid_arguments(format_args!(
                    "invalid arguments for `{}`: {problems}",
                    excerpt(&call.name)
                ))
            };
            call.arguments = entry
                .validator
                .repair(&call.arguments, &options)
                .map_err(invalid)?
                .into();
        }
        Ok(())
    }
}
