//! Opens one connection with rmcp's client, whatever the transport and the revision.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, JsonObject, ProtocolVersion};
use rmcp::service::{ClientInitializeError, NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess, Transport};
use rmcp::{ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient};
use tokio::process::Command;
use tokio::sync::Notify;

use super::sse::SseTransport;
use crate::http_client::{self, root_cause};
use crate::model::API_KEY_VARIABLE;
use crate::servers_file::{Program, Remote, Target};

pub const VIEW_MIME_TYPE: &str = "text/html;profile=mcp-app";
const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";

pub type Connection = RunningService<RoleClient, Listener>;

/// Our side of a connection. It declares MCP Apps, and listens for changes of the tool list.
#[derive(Clone)]
pub struct Listener {
    pub stale: Arc<Notify>,
}

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        let name = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let settings = JsonObject::from_iter([("mimeTypes".to_owned(), [VIEW_MIME_TYPE].into())]);
        let mut capabilities = ClientCapabilities::default();
        capabilities.extensions = Some([(APPS_EXTENSION.to_owned(), settings)].into());
        let mut config = ClientConfig::new(capabilities, name);
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }
}

/// Connects, and names the transport that worked.
pub async fn connect(target: &Target, listener: Listener) -> Result<(Connection, &'static str)> {
    let stdio = async |program| Ok((any_revision(|| spawn(program), &listener).await?, "stdio"));
    let http = async |remote| Ok((any_revision(|| http(remote), &listener).await?, "http"));
    let sse = async |remote| {
        let transport = SseTransport::open(remote).await?;
        let mode = ClientLifecycleMode::Initialize;
        anyhow::Ok((start(transport, mode, &listener).await?, "sse"))
    };
    match target {
        Target::Stdio(program) => stdio(program).await,
        Target::Http(remote) => http(remote).await,
        Target::Sse(remote) => sse(remote).await,
        Target::HttpOrSse(remote) => match http(remote).await {
            Ok(connected) => Ok(connected),
            Err::<_, anyhow::Error>(first) => sse(remote).await.map_err(|second| {
                if first.to_string() == second.to_string() {
                    first
                } else {
                    anyhow!("{first:#} (and as legacy SSE: {second:#})")
                }
            }),
        },
    }
}

/// Some older servers exit on `server/discover` instead of refusing it, so they get a second,
/// fresh connection that starts with `initialize`.
async fn any_revision<T: Transport<RoleClient> + 'static>(
    open: impl Fn() -> Result<T>,
    listener: &Listener,
) -> Result<Connection> {
    let probe = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: None,
    };
    if let Ok(connection) = start(open()?, probe, listener).await {
        return Ok(connection);
    }
    start(open()?, ClientLifecycleMode::Initialize, listener).await
}

async fn start(
    transport: impl Transport<RoleClient> + 'static,
    mode: ClientLifecycleMode,
    listener: &Listener,
) -> Result<Connection> {
    let started = listener.clone().serve_with_lifecycle(transport, mode).await;
    started.map_err(|error| match error {
        ClientInitializeError::TransportError { error, .. } => anyhow!(describe(&*error.error)),
        ClientInitializeError::ConnectionClosed(_) => anyhow!("it stopped before it answered"),
        other => other.into(),
    })
}

/// The cause of a transport's error, without rmcp's type names or the URL.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => match error.status() {
            Some(status) => format!("HTTP {status}"),
            None => root_cause(error),
        },
        Some(StreamableHttpError::AuthRequired(_)) => {
            "it requires authorization; set \"headers\" in its entry".to_owned()
        }
        _ => root_cause(error),
    }
}

fn spawn(program: &Program) -> Result<TokioChildProcess> {
    let mut command = Command::new(&program.command);
    command
        .args(&program.args)
        .env_remove(API_KEY_VARIABLE)
        .envs(&program.env);
    let mut place = String::new();
    if let Some(cwd) = &program.cwd {
        command.current_dir(cwd);
        place = format!(" in {}", cwd.display());
    }
    TokioChildProcess::new(command)
        .with_context(|| format!("cannot start {:?}{place}", program.command))
}

fn http(remote: &Remote) -> Result<StreamableHttpClientTransport<reqwest::Client>> {
    let client = http_client::confined_to(&remote.url)
        .default_headers(remote.headers.clone())
        .build()?;
    let config = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str());
    Ok(StreamableHttpClientTransport::with_client(client, config))
}
