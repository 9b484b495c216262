//! The servers that we are a client of. Each has a task that keeps it connected.

mod connect;
mod sse;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, JsonObject, ProtocolVersion,
    ReadResourceRequestParams, SubscriptionFilter, Tool,
};
use rmcp::{ClientCacheConfig, Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

pub use self::connect::VIEW_MIME_TYPE;
use self::connect::{Listener, connect};
use crate::servers_file::Target;

/// Long enough for `npx` or `uvx` to fetch a server on first use.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(120);
const LIST_TIMEOUT: Duration = Duration::from_secs(60);
/// A stateless server has no connection to lose, so listing its tools is how we see it go.
const RELIST_EVERY: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(60);

pub struct Upstream {
    pub name: String,
    state: Mutex<State>,
    /// Asks for the tools to be listed again.
    stale: Arc<Notify>,
    changed: watch::Sender<()>,
}

#[derive(Clone)]
pub struct State {
    pub link: Link,
    /// Kept while the server is down, so that other servers' tools keep their prefixes.
    pub tools: Arc<[Tool]>,
}

#[derive(Clone)]
pub enum Link {
    Connecting,
    Up {
        peer: Peer<RoleClient>,
        transport: &'static str,
    },
    Down(String),
}

#[derive(Debug)]
pub enum CallError {
    /// The request was not sent, or the server answered with an error.
    Failed(String),
    /// The request may have reached the server, but no answer came back.
    Unanswered(String),
}

impl fmt::Display for CallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Failed(reason) | Self::Unanswered(reason)) = self;
        formatter.write_str(reason)
    }
}

impl std::error::Error for CallError {}

impl Upstream {
    /// `changed` is marked whenever the state changes.
    pub fn new(name: String, changed: watch::Sender<()>) -> Self {
        let state = State {
            link: Link::Connecting,
            tools: Arc::new([]),
        };
        Self {
            name,
            state: Mutex::new(state),
            stale: Arc::default(),
            changed,
        }
    }

    pub fn state(&self) -> State {
        self.lock().clone()
    }

    /// Calls a tool and gives the protocol's result. Dropping the future cancels the call.
    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<Value, CallError> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        match self.peer()?.call_tool_once(request).await {
            Ok(CallToolResponse::Complete(mut result)) => {
                result.result_type = None;
                Ok(json!(result))
            }
            Ok(_) => Err(CallError::Failed(format!(
                "{tool} needs further input or a task, which the gateway cannot relay"
            ))),
            Err(error) => Err(self.explain(error)),
        }
    }

    /// Reads a resource and gives the protocol's result.
    pub async fn read(&self, uri: &str) -> Result<Value> {
        let peer = self.peer()?;
        let read = peer.read_resource(ReadResourceRequestParams::new(uri));
        let read =
            (timeout(LIST_TIMEOUT, read).await).context("the server did not answer in time")?;
        Ok(json!(read.map_err(|error| self.explain(error))?))
    }

    fn peer(&self) -> Result<Peer<RoleClient>, CallError> {
        match self.state().link {
            Link::Up { peer, .. } => Ok(peer),
            _ => Err(CallError::Failed(format!(
                "the server {:?} is down",
                self.name
            ))),
        }
    }

    fn explain(&self, error: ServiceError) -> CallError {
        if let ServiceError::McpError(error) = error {
            return CallError::Failed(error.message.into_owned());
        }
        self.stale.notify_one();
        CallError::Unanswered(format!(
            "the server {:?} failed: {}",
            self.name,
            describe(error)
        ))
    }

    /// Connects, and reconnects with a growing delay, until `stop`.
    pub async fn maintain(self: Arc<Self>, target: Result<Target>, stop: CancellationToken) {
        let target = match target {
            Ok(target) => target,
            Err(error) => return self.set_down(&error.context("bad entry in the servers file")),
        };
        let mut delay = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let Err(error) = self.stay_connected(&target, &stop).await else {
                return;
            };
            self.set_down(&error);
            if began.elapsed() > LAST_RETRY {
                delay = FIRST_RETRY;
            }
            if stop.run_until_cancelled(sleep(delay)).await.is_none() {
                return;
            }
            delay = LAST_RETRY.min(delay * 2);
        }
    }

    /// Serves one connection. It ends well only when asked to stop.
    async fn stay_connected(&self, target: &Target, stop: &CancellationToken) -> Result<()> {
        let listener = Listener {
            stale: self.stale.clone(),
        };
        let connecting = timeout(CONNECT_TIMEOUT, connect(target, listener));
        let Some(connected) = stop.run_until_cancelled(connecting).await else {
            return Ok(());
        };
        let (connection, transport) = connected.context("it did not answer in time")??;
        let peer = connection.peer().clone();
        let close = connection.cancellation_token();
        let mut closed = std::pin::pin!(connection.waiting());
        let outcome = tokio::select! {
            _ = &mut closed => bail!("the connection closed"),
            error = self.follow_tools(&peer, transport) => Err(error),
            () = stop.cancelled() => Ok(()),
        };
        close.cancel();
        // Lets a child process exit by itself; rmcp kills one that does not.
        let _ = closed.await;
        outcome
    }

    /// Keeps the tool list current, until listing fails.
    async fn follow_tools(
        &self,
        peer: &Peer<RoleClient>,
        transport: &'static str,
    ) -> anyhow::Error {
        (peer.set_response_cache_config(ClientCacheConfig::disabled())).await;
        let relist = async {
            loop {
                match list_tools(peer).await {
                    Ok(tools) => self.set_up(peer, transport, tools),
                    Err(error) => return error.context("cannot list its tools"),
                }
                let _ = timeout(RELIST_EVERY, self.stale.notified()).await;
            }
        };
        let subscribe = async {
            self.subscribe(peer).await;
            std::future::pending().await
        };
        tokio::select! {
            error = relist => error,
            never = subscribe => never,
        }
    }

    /// From revision 2026-07-28 a server announces changes only to those who ask.
    async fn subscribe(&self, peer: &Peer<RoleClient>) {
        let must_ask = peer.peer_info().is_some_and(|info| {
            let tools = info.capabilities.tools.as_ref();
            info.protocol_version >= ProtocolVersion::NO_INITIALIZE
                && tools.is_some_and(|tools| tools.list_changed == Some(true))
        });
        if !must_ask {
            return;
        }
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        loop {
            let mut pause = RELIST_EVERY;
            if let Ok(mut subscription) = peer.listen(filter.clone()).await {
                let began = Instant::now();
                // A change may have come between the listing and the subscription.
                self.stale.notify_one();
                while let Ok(Some(_)) = subscription.next().await {
                    self.stale.notify_one();
                }
                self.stale.notify_one();
                pause = pause.saturating_sub(began.elapsed());
            }
            sleep(pause).await;
        }
    }

    fn set_up(&self, peer: &Peer<RoleClient>, transport: &'static str, tools: Vec<Tool>) {
        let mut state = self.lock();
        if matches!(state.link, Link::Up { .. }) && *state.tools == *tools {
            return;
        }
        eprintln!("{}: {} tools over {transport}", self.name, tools.len());
        state.tools = tools.into();
        state.link = Link::Up {
            peer: peer.clone(),
            transport,
        };
        self.changed.send_replace(());
    }

    fn set_down(&self, error: &anyhow::Error) {
        let reason = format!("{error:#}");
        let mut state = self.lock();
        if !matches!(&state.link, Link::Down(known) if *known == reason) {
            eprintln!("{}: down: {reason}", self.name);
            state.link = Link::Down(reason);
            self.changed.send_replace(());
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<Tool>> {
    if (peer.peer_info()).is_some_and(|info| info.capabilities.tools.is_none()) {
        return Ok(Vec::new());
    }
    let listed = timeout(LIST_TIMEOUT, peer.list_all_tools()).await?;
    listed.map_err(|error| anyhow!(describe(error)))
}

fn describe(error: ServiceError) -> String {
    match error {
        ServiceError::TransportSend(error) => connect::describe(&*error.error),
        ServiceError::TransportClosed => "the connection closed".to_owned(),
        other => other.to_string(),
    }
}
