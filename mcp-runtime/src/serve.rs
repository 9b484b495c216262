//! Starts a server: joins the features to it, and puts it on a transport.
//!
//! Outside `features/`, this is the only file that knows which features there are.

use std::sync::Arc;

use crate::dispatch::Dispatcher;
use crate::features;
use crate::support::BoxFuture;
#[cfg(feature = "http")]
use crate::transport::http::{self, HttpService};
use crate::transport::shutdown::{termination, unless_signalled_twice};
use crate::transport::stdio::{self, Streams};
use crate::{Error, LocalClient, Server, Settings};

/// Each feature adds itself to a server that is about to start, if the settings ask for it. At
/// shutdown they end in the reverse order.
const FEATURES: &[Install] = &[
    #[cfg(feature = "otel")]
    features::otel::install,
    #[cfg(feature = "redis")]
    features::redis::install,
    #[cfg(feature = "tasks")]
    features::tasks::install,
    #[cfg(feature = "skills")]
    features::skills::install,
    #[cfg(feature = "apps")]
    features::apps::install,
    #[cfg(feature = "code-mode")]
    features::code_mode::install,
];

type Install = fn(&mut Server) -> Result<(), Error>;

impl Server {
    /// Serves on standard input and output until the input ends or the process gets SIGTERM or Ctrl-C,
    /// and then finishes the calls in flight.
    ///
    /// From this call on, whatever else the process prints goes to standard error, and its standard
    /// input is empty. [`#[main]`](macro@crate::main) does that before your first line runs.
    ///
    /// # Errors
    /// If the server's definition or settings are wrong, or the streams cannot be claimed.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        let streams = Streams::claim()?;
        self.serve_streams(streams).await
    }

    /// Boxed, so that it is compiled here and not in each program that awaits it.
    pub(crate) fn serve_streams(self, streams: Streams) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(async {
            let dispatcher = self.start()?;
            note_unserved(&dispatcher);
            unless_signalled_twice(stdio::serve(dispatcher, streams, termination()))
                .await
                .unwrap_or(Ok(()))
        })
    }

    /// Serves Streamable HTTP and the legacy SSE transport until the process gets SIGTERM or Ctrl-C, and
    /// then finishes the calls in flight.
    ///
    /// # Errors
    /// If the server's definition or settings are wrong, or the address cannot be bound.
    #[cfg(feature = "http")]
    pub async fn serve_http(
        self,
        address: impl tokio::net::ToSocketAddrs + std::fmt::Debug,
    ) -> Result<(), Error> {
        let (service, stop) = (HttpService::try_from(self)?, termination());
        let listener = http::bind(&address).await;
        let listener = listener
            .map_err(|error| Error::setup(format_args!("cannot listen on {address:?}: {error}")))?;
        unless_signalled_twice(http::serve(service, listener, Box::pin(stop))).await;
        Ok(())
    }

    /// Like [`serve_http`](Self::serve_http), on a listener that you have bound, until `stop` ends. It handles no
    /// signal.
    ///
    /// # Errors
    /// If the server's definition or settings are wrong.
    #[cfg(feature = "http")]
    pub async fn serve_http_on(
        self,
        listener: tokio::net::TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Error> {
        http::serve(HttpService::try_from(self)?, listener, Box::pin(stop)).await;
        Ok(())
    }

    /// Starts the server with no transport, and gives a client of it.
    ///
    /// # Errors
    /// If the server's definition or settings are wrong.
    pub fn into_client(self) -> Result<LocalClient, Error> {
        self.start().map(LocalClient::new)
    }

    /// The server as a `tower::Service`, to mount in axum or another hyper-based application.
    ///
    /// # Panics
    /// If the server's definition or settings are wrong. `HttpService::try_from` returns the error.
    #[cfg(feature = "http")]
    #[track_caller]
    pub fn into_http_service(self) -> HttpService {
        match self.try_into() {
            Ok(service) => service,
            Err(error) => panic!("the MCP server cannot start: {error}"),
        }
    }

    /// For a transport that has no authorization.
    pub(crate) fn start(self) -> Result<Arc<Dispatcher>, Error> {
        Dispatcher::new(self.with_features()?.config)
    }

    fn with_features(mut self) -> Result<Self, Error> {
        let mut mistakes = self.take_mistakes();
        mistakes.extend(missing_features(&self.config.settings));
        mistakes.extend(self.config.settings.mistakes());
        if !mistakes.is_empty() {
            return Err(Error::setup(mistakes.join("\n")));
        }
        FEATURES.iter().try_for_each(|install| install(&mut self))?;
        Ok(self)
    }
}

#[cfg(feature = "http")]
impl TryFrom<Server> for HttpService {
    type Error = Error;

    fn try_from(server: Server) -> Result<Self, Error> {
        let mut server = server.with_features()?;
        let authenticator = authenticator(&mut server)?;
        let dispatcher = Dispatcher::new(server.config)?;
        note_unserved(&dispatcher);
        Self::new(dispatcher, authenticator, server.options.get())
    }
}

#[cfg(feature = "auth")]
use crate::features::auth::authenticator;

/// A token that nothing would check must not look like protection.
#[cfg(all(feature = "http", not(feature = "auth")))]
fn authenticator(_: &mut Server) -> Result<Option<Arc<dyn http::Authenticator>>, Error> {
    match crate::settings::Auth::TOKEN_VARIABLE {
        name if std::env::var_os(name).is_none() => Ok(None),
        name => Err(Error::setup(format_args!(
            "{name} is set, but this server was built without mcp-runtime's `auth` feature"
        ))),
    }
}

fn note_unserved(dispatcher: &Dispatcher) {
    if cfg!(debug_assertions) {
        for note in dispatcher.catalogue().unserved() {
            tracing::info!("{note}");
        }
    }
}

fn missing_features(settings: &Settings) -> impl Iterator<Item = String> {
    [
        ("auth", settings.auth.is_configured(), cfg!(feature = "auth")),
        ("redis", settings.redis.is_some(), cfg!(feature = "redis")),
        ("code-mode", settings.code_mode.enabled, cfg!(feature = "code-mode")),
    ]
    .into_iter()
    .filter(|&(_, wanted, built)| wanted && !built)
    .map(|(name, ..)| {
        format!("the settings ask for {name}, but this server was built without mcp-runtime's `{name}` feature")
    })
}

#[cfg(feature = "http")]
impl HttpService {
    /// A client of the same running server. It brings no token, and is let in.
    pub fn client(&self) -> LocalClient {
        LocalClient::new(self.dispatcher().clone())
    }
}
