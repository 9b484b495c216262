//! Replaces the text of handlers' own errors before it leaves the server.

use std::sync::Arc;

use super::Middleware;
use crate::Error;

/// What `Server::mask_errors` was given.
#[derive(Clone)]
pub(crate) struct Mask(pub Arc<dyn Fn(&Error) -> String + Send + Sync>);

impl Mask {
    pub(crate) fn apply(&self, name: &str, error: Error) -> Error {
        if !error.is_maskable() {
            return error;
        }
        tracing::warn!(name, error = %error.with_causes(), "a call failed");
        Error::new((self.0)(&error))
    }

    pub(crate) fn into_middleware(self) -> Middleware {
        Arc::new(move |call, next| {
            let mask = self.clone();
            Box::pin(async move {
                let outcome = next.run().await;
                outcome.map_err(|error| mask.apply(call.name(), error))
            })
        })
    }
}
