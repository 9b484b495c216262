//! Accepts connections, and shuts down without failing a call.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream, ToSocketAddrs};

use super::connections::{Connections, SWEEPS};
use super::{HttpService, Site};
use crate::support::BoxFuture;

/// At shutdown, how long a request that is already on its way has to arrive.
const LAST_CALL: Duration = Duration::from_millis(250);

pub(crate) async fn bind(address: impl ToSocketAddrs) -> io::Result<TcpListener> {
    let mut bound = Err(io::Error::other("the name has no address"));
    for address in tokio::net::lookup_host(address).await? {
        bound = bound.or_else(|_| listen(address));
    }
    bound
}

/// The usual backlog of 128 drops connections when hundreds of clients arrive at once.
fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    #[cfg(unix)]
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Boxed, so that it is compiled here and not in each program that awaits it.
pub(crate) fn serve(
    service: HttpService,
    listener: TcpListener,
    stop: BoxFuture<'static, ()>,
) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        let site = service.0;
        if let Ok(address) = listener.local_addr() {
            announce(&site, address);
        }
        let mut connections = Connections::new(site.clone());
        tokio::select! {
            () = stop => {}
            () = accept(&site, &listener, &mut connections) => {}
        }
        // Closing the listener resets the connections that the kernel has queued, so they are served too.
        if let Ok(listener) = listener.into_std() {
            while let Ok((stream, from)) = listener.accept() {
                if let Ok(stream) = stream
                    .set_nonblocking(true)
                    .and_then(|()| TcpStream::from_std(stream))
                {
                    connections.start(stream, from);
                }
            }
        }
        drain(&site, connections).await;
    })
}

async fn accept(site: &Site, listener: &TcpListener, connections: &mut Connections) {
    let period = site.dispatcher.settings.limits.read_time / SWEEPS;
    let mut sweeps =
        tokio::time::interval(period.clamp(Duration::from_millis(1), Duration::from_secs(3600)));
    sweeps.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            _ = sweeps.tick() => connections.close_quiet(),
            accepted = listener.accept() => match accepted {
                Ok((stream, from)) => connections.start(stream, from),
                Err(error) => {
                    // Most likely out of file descriptors, which a moment may free.
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
}

fn announce(site: &Site, address: SocketAddr) {
    let settings = &site.dispatcher.settings;
    tracing::info!(
        "{} {} is listening on http://{address}{}",
        settings.name,
        settings.version,
        settings.http.path
    );
    if site.gate.is_none() && !address.ip().is_loopback() {
        tracing::warn!(
            "SERVING BEYOND LOOPBACK WITHOUT AUTHORIZATION: anyone who can reach {address} can call every tool. \
             Require tokens with --issuer and --resource, or listen on 127.0.0.1."
        );
    }
}

async fn drain(site: &Arc<Site>, mut connections: Connections) {
    let dispatcher = &site.dispatcher;
    let calls_ended = async || {
        while !dispatcher.calls.are_free() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let streams = async {
        // Subscriptions stay open to the last, so that they hear what the calls change.
        calls_ended().await;
        dispatcher.hub().close();
    };
    let questions = async {
        tokio::time::sleep(LAST_CALL).await;
        // With replicas, an answer can still come through another one.
        if dispatcher.settings.redis.is_none() {
            dispatcher.hub().unreachable.stop();
        }
        std::future::pending::<()>().await;
    };
    let everything = async {
        tokio::join!(streams, connections.close_all(LAST_CALL));
        calls_ended().await;
    };
    let grace = dispatcher.settings.limits.shutdown_grace;
    let finished = tokio::select! {
        finished = tokio::time::timeout(grace, everything) => finished.is_ok(),
        () = questions => false,
    };
    if !finished {
        tracing::warn!("calls were still running after {grace:?} (limits.shutdown_grace)");
        dispatcher.hub().close();
        let _ = tokio::time::timeout(2 * LAST_CALL, connections.close_all(Duration::ZERO)).await;
    }
    dispatcher.finish().await;
}
