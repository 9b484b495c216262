//! The command line of every server.

pub(crate) mod commands;
mod config;
mod entry;
mod logging;

use std::fmt::Display;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::pin::Pin;
use std::process::ExitCode;

use self::commands::Command;
pub use self::entry::{main, main_without_args};
use crate::server::IntoServer;
use crate::settings::Transport;
use crate::transport::stdio::Streams;
use crate::{Server, Settings};

/// The exit code for wrong usage.
const USAGE: u8 = 2;

/// The user's function that builds the server, not yet begun.
type Building<'a> = Pin<Box<dyn Future<Output = Result<Server, String>> + 'a>>;

/// The whole command line of [`#[main]`](macro@crate::main), for a program that has its own.
///
/// ```no_run
/// use clap::Parser;
/// use mcp_runtime::{Cli, Server};
///
/// #[derive(Parser)]
/// enum Command {
///     /// Serve this program's tools over MCP.
///     Mcp(Cli),
/// }
///
/// #[tokio::main]
/// async fn main() -> std::process::ExitCode {
///     let Command::Mcp(cli) = Command::parse();
///     cli.run(async || Server::new("notes", "1.0.0")).await
/// }
/// ```
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(id = "mcp-runtime")]
pub struct Cli {
    /// Serve HTTP instead of stdio [default ADDR: 127.0.0.1:3000]
    #[arg(id = "mcp-http", long = "http", value_name = "ADDR", global = true)]
    #[allow(
        clippy::option_option,
        reason = "how clap spells a flag whose value is optional"
    )]
    http: Option<Option<String>>,
    /// Read settings from a TOML or YAML file
    #[arg(id = "mcp-config", long = "config", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// Require OAuth access tokens from this authorization server
    #[arg(id = "mcp-issuer", long = "issuer", value_name = "URL", global = true, hide = !cfg!(feature = "auth"))]
    issuer: Option<String>,
    /// This server's public URL, which access tokens must be for
    #[arg(id = "mcp-resource", long = "resource", value_name = "URL", global = true, hide = !cfg!(feature = "auth"))]
    resource: Option<String>,
    /// Share notifications, sessions and tasks with other replicas
    #[arg(id = "mcp-redis", long = "redis", value_name = "URL", global = true, hide = !cfg!(feature = "redis"))]
    redis: Option<String>,
    /// Offer search_tools and run_code in place of the tools
    #[arg(id = "mcp-code-mode", long = "code-mode", global = true, hide = !cfg!(feature = "code-mode"))]
    code_mode: bool,
    #[command(subcommand)]
    command: Option<Command>,
    /// The program's own flags as well as ours, where they are known, so that `install` can tell which are paths.
    #[arg(skip)]
    flags: Option<Box<clap::Command>>,
}

/// Why the program ends without doing what it was asked.
pub(crate) struct Stop {
    message: String,
    code: ExitCode,
}

impl Stop {
    pub(crate) fn failure(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            code: ExitCode::FAILURE,
        }
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            code: USAGE.into(),
        }
    }

    fn report(self) -> ExitCode {
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), "error: {}", self.message);
        self.code
    }
}

impl Cli {
    /// Does what the command line says, and gives the exit code: 0 for success, 1 for a failure and 2
    /// for wrong usage.
    ///
    /// `build` returns a [`Server`], or a `Result` of one. It is called only if the command needs a
    /// server, and only once standard output is protected.
    pub async fn run<S: IntoServer>(self, build: impl AsyncFnOnce() -> S) -> ExitCode {
        let building = Box::pin(async { build().await.into_server() });
        self.run_boxed(building).await
    }

    /// As with no arguments at all.
    fn bare() -> Self {
        Self {
            http: None,
            config: None,
            issuer: None,
            resource: None,
            redis: None,
            code_mode: false,
            command: None,
            flags: None,
        }
    }

    /// An `async fn` is compiled in the crate that awaits it. The box keeps that work out of the user's.
    fn run_boxed(self, building: Building<'_>) -> Pin<Box<dyn Future<Output = ExitCode> + '_>> {
        Box::pin(async { self.execute(building).await.unwrap_or_else(Stop::report) })
    }

    async fn execute(mut self, building: Building<'_>) -> Result<ExitCode, Stop> {
        let command = self.command.take();
        if let Some(done) = command.as_ref().and_then(|it| it.run_without_server(&self)) {
            return done;
        }
        // Settings can still choose stdio, so only the flag spares the streams.
        let serves_http = command.is_none() && self.http.is_some();
        let streams = (!serves_http)
            .then(Streams::claim)
            .transpose()
            .map_err(Stop::failure)?;

        let quiet = command.is_some();
        let mut server = logging::from_now_on(building, quiet)
            .await
            .map_err(Stop::failure)?;
        let settings = &mut server.config.settings;
        *settings =
            config::load(std::mem::take(settings), self.config.as_deref()).map_err(Stop::usage)?;
        self.apply(settings);

        match (command, streams) {
            (Some(command), Some(streams)) => return command.run(server, streams).await,
            (None, Some(streams)) if settings.transport == Transport::Stdio => {
                if streams.input.is_terminal() {
                    eprintln!(
                        "{} {} is waiting for an MCP client to send JSON-RPC on standard input.\n\
                         To try it by hand, run it with `list`, `call` or `--http`; see `--help`. Ctrl-C stops it.",
                        settings.name, settings.version
                    );
                }
                server.serve_streams(streams).await.map_err(Stop::failure)?;
            }
            _ => serve_http(server).await?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn apply(self, settings: &mut Settings) {
        if let Some(address) = self.http {
            settings.transport = Transport::Http;
            settings.http.address = address.unwrap_or_else(|| settings.http.address.clone());
        }
        settings.auth.issuer = self.issuer.or(settings.auth.issuer.take());
        settings.auth.resource = self.resource.or(settings.auth.resource.take());
        settings.redis = self.redis.or(settings.redis.take());
        settings.code_mode.enabled |= self.code_mode;
    }
}

#[cfg(feature = "http")]
async fn serve_http(server: Server) -> Result<(), Stop> {
    let address = &server.config.settings.http.address;
    let address = match (
        address.trim_start_matches(':').parse::<u16>(),
        address.rsplit_once(':'),
    ) {
        (_, Some((host, port))) if !host.is_empty() && port.parse::<u16>().is_ok() => {
            address.clone()
        }
        (Ok(port), _) => format!("127.0.0.1:{port}"),
        _ => {
            return Err(Stop::usage(format_args!(
                "`{address}` is not an address such as 127.0.0.1:3000, or a port"
            )));
        }
    };
    #[cfg(unix)]
    raise_file_limit();
    server.serve_http(address).await.map_err(Stop::failure)
}

#[cfg(not(feature = "http"))]
async fn serve_http(_: Server) -> Result<(), Stop> {
    Err(Stop::usage(
        "this server was built without mcp-runtime's `http` feature",
    ))
}

/// Each HTTP client holds a descriptor, and the usual soft limit is 1,024.
#[cfg(all(unix, feature = "http"))]
fn raise_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(65_536);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(wanted),
                ..limit
            },
        );
    }
}
