//! Puts a server on a transport.

use super::Server;
use crate::Error;
use crate::support::BoxFuture;
#[cfg(feature = "http")]
use crate::{HttpService, dispatch::Dispatcher};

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
        let streams = crate::transport::stdio::Streams::claim()?;
        self.serve_streams(streams).await
    }

    /// Boxed, so that it is compiled here and not in each program that awaits it.
    pub(crate) fn serve_streams(
        self,
        streams: crate::transport::stdio::Streams,
    ) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(async {
            until_insisted(crate::transport::stdio::serve(
                self.start()?,
                streams,
                termination(),
            ))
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
        let listener = crate::transport::http::bind(&address).await;
        let listener = listener
            .map_err(|error| Error::setup(format_args!("cannot listen on {address:?}: {error}")))?;
        until_insisted(crate::transport::http::serve(
            service,
            listener,
            Box::pin(stop),
        ))
        .await;
        Ok(())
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
}

#[cfg(feature = "http")]
impl TryFrom<Server> for HttpService {
    type Error = Error;

    fn try_from(server: Server) -> Result<Self, Error> {
        #[cfg_attr(not(feature = "auth"), allow(unused_mut))]
        let mut blueprint = server.assemble()?;
        #[cfg(feature = "auth")]
        let gate = crate::features::auth::gate(&mut blueprint)?;
        #[cfg(not(feature = "auth"))]
        let gate = match crate::settings::Auth::TOKEN_VARIABLE {
            name if std::env::var_os(name).is_none() => None,
            name => {
                return Err(Error::setup(format_args!(
                    "{name} is set, but this server was built without mcp-runtime's `auth` feature"
                )));
            }
        };
        Self::new(Dispatcher::start(blueprint)?, gate)
    }
}

/// A second signal cuts the grace period short, unless it comes so soon that it is the first one's echo.
async fn until_insisted<T>(serving: impl Future<Output = T>) -> Option<T> {
    let insisted = async {
        termination().await;
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        termination().await;
    };
    tokio::select! {
        biased;
        () = insisted => None,
        served = serving => Some(served),
    }
}

/// Ends at SIGTERM or Ctrl-C. On Unix they are caught from this call on, not from the first poll.
pub(crate) fn termination() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let (terminated, interrupted) = {
        use tokio::signal::unix::{SignalKind, signal};
        let caught = |kind| {
            let signal = signal(kind);
            async move { signal.ok()?.recv().await }
        };
        (
            caught(SignalKind::terminate()),
            caught(SignalKind::interrupt()),
        )
    };
    #[cfg(not(unix))]
    let (terminated, interrupted) = (std::future::pending::<Option<()>>(), async {
        tokio::signal::ctrl_c().await.ok()
    });
    async move {
        tokio::select! {
            Some(()) = terminated => {}
            Some(()) = interrupted => {}
            () = std::future::pending() => {}
        }
    }
}
