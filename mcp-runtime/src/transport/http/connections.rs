//! Serves each connection, and closes those that go quiet.
//!
//! One sweep over all of them takes the place of a timer for every request.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use http::HeaderValue;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use super::eager::eagerly;
use super::socket::Socket;
use super::{Site, Via};

/// The largest request head, and the most that a connection buffers.
const BUFFER: usize = 128 << 10;

/// How many sweeps make up `limits.read_time`.
pub(super) const SWEEPS: u32 = 8;

pub(super) struct Connections {
    site: Arc<Site>,
    open: Vec<(Arc<Activity>, Option<oneshot::Sender<()>>)>,
}

/// Whoever is answering a request holds a clone, besides the list and the connection's task.
#[derive(Default)]
struct Activity {
    quiet_sweeps: AtomicU32,
    has_served: AtomicBool,
    closing: AtomicBool,
}

const ENDED: usize = 1;
const WAITING: usize = 2;

impl Connections {
    pub(super) fn new(site: Arc<Site>) -> Self {
        Self {
            site,
            open: Vec::new(),
        }
    }

    pub(super) fn start(&mut self, stream: TcpStream, from: SocketAddr) {
        if self.open.len() == self.open.capacity() {
            self.forget_ended();
            self.open.reserve(self.open.len());
        }
        let (activity, (close, closed)) = (Arc::<Activity>::default(), oneshot::channel());
        tokio::spawn(converse(
            self.site.clone(),
            stream,
            from,
            activity.clone(),
            closed,
        ));
        self.open.push((activity, Some(close)));
    }

    /// Closes the connections that have brought no whole request head for `limits.read_time`.
    pub(super) fn close_quiet(&mut self) {
        self.forget_ended();
        for (activity, close) in &mut self.open {
            if Arc::strong_count(activity) > WAITING {
                activity.quiet_sweeps.store(0, Relaxed);
            } else if activity.quiet_sweeps.fetch_add(1, Relaxed) >= SWEEPS {
                *close = None;
            }
        }
    }

    /// Ends each connection after its next response, or after `last_call` if it has no request by then.
    pub(super) async fn close_all(&mut self, last_call: Duration) {
        self.open
            .iter()
            .for_each(|(activity, _)| activity.closing.store(true, Relaxed));
        let started = tokio::time::Instant::now();
        while self.forget_ended() > 0 {
            if started.elapsed() >= last_call {
                self.open.iter_mut().for_each(|(_, close)| *close = None);
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// Returns how many are left.
    fn forget_ended(&mut self) -> usize {
        self.open
            .retain(|(activity, _)| Arc::strong_count(activity) > ENDED);
        self.open.len()
    }
}

async fn converse(
    site: Arc<Site>,
    stream: TcpStream,
    from: SocketAddr,
    activity: Arc<Activity>,
    closed: oneshot::Receiver<()>,
) {
    let via = Via::Listener(from.ip().to_canonical());
    let service = service_fn(|request| {
        let (site, activity) = (&site, activity.clone());
        activity.quiet_sweeps.store(0, Relaxed);
        activity.has_served.store(true, Relaxed);
        async move {
            let mut response = site.respond(request, via).await;
            if activity.closing.load(Relaxed) {
                response
                    .headers_mut()
                    .insert(http::header::CONNECTION, HeaderValue::from_static("close"));
            }
            response.body_mut().hold_while_streaming(activity);
            Ok::<_, Infallible>(response)
        }
    });
    let socket = Socket::new(stream, site.dispatcher.settings.limits.write_time);
    let mut connection = http1::Builder::new()
        .header_read_timeout(None)
        .max_buf_size(BUFFER)
        .serve_connection(TokioIo::new(socket), service);
    let ended = tokio::select! {
        biased;
        ended = eagerly(&mut connection) => ended,
        _ = closed => {
            // Gracefully, hyper would wait for the rest of a first head for ever.
            if !activity.has_served.load(Relaxed) {
                return;
            }
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    let socket = connection.into_parts().io.into_inner();
    drop(activity);
    match ended {
        Ok(()) => socket.linger().await,
        Err(error) => tracing::debug!(%error, %from, "a connection failed"),
    }
}
