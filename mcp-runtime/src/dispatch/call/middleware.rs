//! Passes a call through each layer of middleware, and then to its handler.

use std::sync::Arc;

use super::arguments::ArgumentCheck;
use super::deadline::Deadline;
use crate::catalogue::Entry;
use crate::handler::{Item, Middleware};
use crate::support::BoxFuture;
use crate::{Call, Error, Next, Outcome};

pub(super) struct Chain {
    /// Outermost first.
    pub layers: Vec<Middleware>,
    pub arguments: ArgumentCheck,
    pub deadline: Deadline,
    pub entry: Arc<Entry>,
    pub run_handler: fn(&Item, Call) -> BoxFuture<'_, Result<Outcome, Error>>,
}

impl Chain {
    /// The rest of the call from layer `depth` on. `checked` is the verdict on its arguments.
    pub(super) fn next(
        self: Arc<Self>,
        depth: usize,
        mut call: Call,
        mut checked: Result<(), Error>,
    ) -> Next {
        Next(Box::new(move |edited| {
            Box::pin(async move {
                if let Some(arguments) = edited {
                    call.arguments = arguments;
                    checked = self.arguments.check(&self.entry, &mut call).await;
                }
                if let Some(layer) = self.layers.get(depth) {
                    return layer(call.clone(), self.clone().next(depth + 1, call, checked)).await;
                }
                checked?;
                let (item, context) = (&self.entry.item, call.context.clone());
                self.deadline
                    .enforce(item, &context, (self.run_handler)(item, call).as_mut())
                    .await
            })
        }))
    }
}
