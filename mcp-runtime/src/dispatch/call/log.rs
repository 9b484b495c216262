//! What is logged about a call.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::context::Caller;
use crate::handler::Item;
use crate::support::excerpt;
use crate::{Context, Error, Outcome};

pub(super) fn finished(
    span: &tracing::Span,
    context: &Context,
    began: Instant,
    outcome: &Result<Outcome, Error>,
) {
    let cause = match outcome {
        _ if context.mailbox().is_private() => None,
        Ok(Outcome::Tool(result)) if result.is_error() => Some(excerpt(&result.to_text())),
        Ok(_) => None,
        Err(error) => Some(excerpt(error.message())),
    };
    tracing::info!(
        target: "mcp_runtime::call",
        parent: span,
        client = context.client_name(),
        client_version = context.client_version(),
        revision = %context.revision(),
        duration = ?began.elapsed(),
        error = outcome.as_ref().err().map(|error| tracing::field::debug(error.kind())),
        cause,
        "finished"
    );
}

/// For an item that has a scope.
pub(super) fn warn_if_unprotected(has_warned: &AtomicBool, item: &Item, caller: &Caller) {
    let is_mounted = caller.http.as_ref().is_some_and(|http| http.is_mounted);
    if is_mounted && caller.principal.is_none() && !has_warned.swap(true, Ordering::Relaxed) {
        tracing::warn!(
            "SCOPES ARE NOT ENFORCED: `{}` has a scope, but it ran for a request with no `Principal`. \
             Mount the service inside the layer that authenticates, and set `Server::require_principal`.",
            item.name()
        );
    }
}
