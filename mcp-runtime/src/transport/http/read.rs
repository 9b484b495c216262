//! Reads a request's body, within the limits of size and time.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Poll, ready};

use bytes::{Buf, BufMut};
use http::{HeaderMap, StatusCode};

use super::headers::is_json;
use super::respond::Rejection;
use crate::Error;
use crate::protocol::rpc_error;
use crate::settings::Limits;

pub(super) trait RequestBody:
    http_body::Body<Data: Send, Error: Display> + Send + Unpin
{
}

impl<B: http_body::Body<Data: Send, Error: Display> + Send + Unpin> RequestBody for B {}

/// The bytes of all the large bodies that are on their way in.
#[derive(Default)]
pub(super) struct Uploads(AtomicUsize);

/// Together, they may be as large as this many of the largest message.
const LARGE_BODIES: usize = 8;
/// A body up to this size is no more than a connection's own buffer, and is never turned away.
const SMALL_BODY: usize = 64 << 10;

/// One body's part of [`Uploads`], until it is dropped.
struct Share<'a> {
    uploads: &'a Uploads,
    bytes: usize,
}

impl Share<'_> {
    fn grow_to(&mut self, bytes: usize, limits: &Limits) -> Result<(), Error> {
        if bytes <= SMALL_BODY {
            return Ok(());
        }
        let more = bytes - std::mem::replace(&mut self.bytes, bytes);
        let total = self.uploads.0.fetch_add(more, Ordering::Relaxed) + more;
        if total > limits.message_size.saturating_mul(LARGE_BODIES) {
            return Err(rpc_error::overloaded(format_args!(
                "large messages of {LARGE_BODIES} times limits.message_size are arriving already; try again later"
            )));
        }
        Ok(())
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.uploads.0.fetch_sub(self.bytes, Ordering::Relaxed);
        }
    }
}

pub(super) async fn json_body(
    headers: &HeaderMap,
    mut body: impl RequestBody,
    limits: &Limits,
    uploads: &Uploads,
) -> Result<Vec<u8>, Rejection> {
    if !is_json(headers) {
        return Err(Rejection::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Content-Type must be application/json",
        ));
    }
    let too_large = || {
        Rejection::with_error(
            StatusCode::PAYLOAD_TOO_LARGE,
            rpc_error::too_large(limits.message_size),
        )
    };
    if body.size_hint().lower() > limits.message_size as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut timer) = (Vec::new(), None);
    let mut share = Share { uploads, bytes: 0 };
    poll_fn(|task| {
        while let Poll::Ready(frame) = Pin::new(&mut body).poll_frame(task) {
            let Some(frame) = frame else {
                return Poll::Ready(Ok(()));
            };
            let broken = |error| {
                Rejection::new(
                    StatusCode::BAD_REQUEST,
                    format_args!("the body could not be read: {error}"),
                )
            };
            let Ok(data) = frame.map_err(broken)?.into_data() else {
                continue;
            };
            if bytes.len() + data.remaining() > limits.message_size {
                return Poll::Ready(Err(too_large()));
            }
            share.grow_to(bytes.len() + data.remaining(), limits)?;
            bytes.put(data);
            if body.is_end_stream() {
                return Poll::Ready(Ok(()));
            }
        }
        ready!(
            timer
                .get_or_insert_with(|| Box::pin(tokio::time::sleep(limits.read_time)))
                .as_mut()
                .poll(task)
        );
        let why = format!(
            "the body did not arrive within {:?} (limits.read_time)",
            limits.read_time
        );
        Poll::Ready(Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, why)))
    })
    .await?;
    Ok(bytes)
}
