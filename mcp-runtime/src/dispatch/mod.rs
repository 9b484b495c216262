//! The one path from a message to its handler, for every transport and revision.

mod admission;
mod batch;
mod call;
mod callable;
pub(crate) mod catalogue;
mod complete;
mod exchange;
pub(crate) mod extension;
mod find;
mod guarded;
mod handle;
mod lifecycle;
mod lists;
mod perform;
mod rounds;
mod route;
mod seal;
mod subscribe;

use std::sync::Arc;

#[cfg(feature = "http")]
pub(crate) use self::admission::Slot;
pub(crate) use self::admission::Slots;
#[cfg(feature = "tasks")]
pub(crate) use self::callable::tool_result;
pub(crate) use self::exchange::{Event, Exchange, Failure, Reply};
pub(crate) use self::extension::Extension;
pub(crate) use self::guarded::Mask;
pub(crate) use self::handle::Adoption;
pub use self::handle::ServerHandle;
pub(crate) use self::route::Peer;
#[cfg(feature = "redis")]
pub(crate) use self::seal::KEY_VARIABLE;
use self::{admission::Rates, catalogue::Catalogue, seal::Sealer};
use crate::context::States;
use crate::handler::Middleware;
use crate::protocol::listing::Label;
use crate::session::Hub;
use crate::{Error, Settings};

/// All that a server is made of, which optional parts may add to before it starts.
pub(crate) struct Blueprint {
    pub identity: Identity,
    pub settings: Settings,
    pub handle: ServerHandle,
    pub states: States,
    /// Outermost first.
    pub middleware: Vec<Middleware>,
    pub extensions: Vec<Arc<dyn Extension>>,
    /// What the builder methods of optional parts leave for their own start-up.
    #[allow(dead_code, reason = "which parts read it depends on the features")]
    pub parts: States,
}

/// What a server says about itself, besides the name and version in its settings.
#[derive(Default)]
pub(crate) struct Identity {
    pub label: Label,
    pub website: Option<String>,
    pub instructions: Option<String>,
}

/// Aligned away from its reference counts, which every core writes at every call.
#[repr(align(64))]
pub(crate) struct Dispatcher {
    pub settings: Settings,
    pub handle: ServerHandle,
    /// Open streams of notifications, of every transport.
    pub subscriptions: Slots,
    pub calls: Slots,
    /// The name and version that every result carries, as JSON.
    pub server_info: String,
    identity: Identity,
    states: Arc<States>,
    middleware: Vec<Middleware>,
    extensions: Vec<Arc<dyn Extension>>,
    rates: Rates,
    sealer: Sealer,
}

impl Dispatcher {
    pub(crate) fn start(blueprint: Blueprint) -> Result<Arc<Self>, Error> {
        let Blueprint {
            mut identity,
            settings,
            handle,
            mut states,
            middleware,
            extensions,
            ..
        } = blueprint;
        identity.label.name.clone_from(&settings.name);
        states.insert(handle.clone());
        handle.catalogue().check_state(&states)?;
        let limits = &settings.limits;
        let dispatcher = Arc::new(Self {
            server_info: serde_json::json!({"name": settings.name, "version": settings.version})
                .to_string(),
            subscriptions: Slots::new(limits.subscriptions, "open subscriptions", "subscriptions"),
            calls: Slots::new(limits.calls_in_flight, "calls in flight", "calls_in_flight"),
            rates: Rates::new(limits.calls_per_second),
            sealer: Sealer::from_environment(limits.state_lifetime)?,
            states: Arc::new(states),
            identity,
            settings,
            handle,
            middleware,
            extensions,
        });
        for extension in &dispatcher.extensions {
            extension.start(&dispatcher);
        }
        Ok(dispatcher)
    }

    pub(crate) fn catalogue(&self) -> Arc<Catalogue> {
        self.handle.catalogue()
    }

    pub(crate) fn hub(&self) -> &Arc<Hub> {
        self.handle.hub()
    }

    /// Lets the extensions finish their work, after the last reply.
    pub(crate) async fn finish(&self) {
        for extension in self.extensions.iter().rev() {
            extension.finish().await;
        }
    }
}
