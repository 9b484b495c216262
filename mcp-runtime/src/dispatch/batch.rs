//! JSON-RPC batches, which revision 2025-03-26 alone has.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use super::exchange::{Event, Exchange, Reply, ReplyKind};
use crate::Revision;
use crate::protocol::json::{self, RawJson};
use crate::protocol::rpc_error;
use crate::session::Mailbox;

/// All the replies are held until the last, so their number is bounded.
const MOST_MESSAGES: usize = 256;

pub(super) fn serve(
    items: &[RawJson<'_>],
    revision: Revision,
    receive: impl FnMut(&RawJson<'_>) -> Exchange,
) -> Exchange {
    let refuse =
        |why: String| Exchange::malformed(revision, None, &rpc_error::invalid_request(why));
    if !revision.has_batches() {
        return refuse(format!("revision {revision} has no batches"));
    }
    if !(1..=MOST_MESSAGES).contains(&items.len()) {
        return refuse(format!("a batch holds 1 to {MOST_MESSAGES} messages"));
    }
    let mut open: Vec<_> = items.iter().map(receive).collect();
    open.retain(|exchange| !exchange.is_over());
    if open.is_empty() {
        return Exchange::silent(revision);
    }

    let mailbox = Arc::<Mailbox>::default();
    let (outbox, mut replies) = (mailbox.clone(), Vec::new());
    let work = poll_fn(move |task| {
        open.retain_mut(|exchange| {
            while let Poll::Ready(event) = exchange.poll_next(task) {
                match event {
                    Some(Event::Mail(mail)) => outbox.send(mail),
                    Some(Event::Reply(reply)) => replies.push(reply.bytes),
                    None => return false,
                }
            }
            true
        });
        if !open.is_empty() {
            return Poll::Pending;
        }
        let mut joined = Vec::new();
        json::array(&mut joined, &replies, |out, reply| {
            out.extend_from_slice(reply)
        });
        Poll::Ready((!replies.is_empty()).then_some(Reply {
            bytes: joined,
            kind: ReplyKind::Result,
        }))
    });
    Exchange::running(revision, mailbox, None, Box::pin(work))
}
