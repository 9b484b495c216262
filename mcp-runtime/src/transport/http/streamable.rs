//! Answers a POST to the MCP endpoint: with plain JSON if it can, and with a stream if it must.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, ready};

use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::headers::Accepts;
use super::read::{self, RequestBody};
use super::respond::{self, Refusal};
use super::sessions::{self, SESSION_ID};
use super::{Response, Site, body};
use crate::context::Caller;
use crate::dispatch::{Event, Exchange, Failure, Peer, Reply};
use crate::protocol::rpc_error;
use crate::session::Mail;
use crate::{ErrorKind, Revision};

/// Before 2026-07-28 a lost connection does not cancel a request, so the call is run to its end.
struct Outliving(Option<Exchange>);

impl Drop for Outliving {
    fn drop(&mut self) {
        let exchange = self
            .0
            .take_if(|exchange| !exchange.is_over() && !exchange.revision.is_stateless());
        if let Some(mut exchange) = exchange
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move { while exchange.next().await.is_some() {} });
        }
    }
}

enum First {
    Reply(Reply),
    /// The exchange needs a stream: for this mail, or for keep-alives.
    Stream(Option<Mail>),
    Nothing,
}

impl Site {
    pub(super) async fn post(
        self: &Arc<Self>,
        headers: &HeaderMap,
        body: impl RequestBody,
        caller: Caller,
    ) -> Result<Response, Refusal> {
        let accepts = Accepts::of(headers);
        if !accepts.json && !accepts.events {
            return Err(Refusal::new(
                StatusCode::NOT_ACCEPTABLE,
                "Accept must allow application/json or text/event-stream",
            ));
        }
        let bytes = read::json_body(
            headers,
            body,
            &self.dispatcher.settings.limits,
            &self.arriving,
        )
        .await?;
        let held = self.session(headers, &caller).await?;
        let (principal, session) = (
            caller.principal.clone(),
            held.as_ref().map(|held| held.session.clone()),
        );
        let exchange = self.dispatcher.receive(
            bytes,
            Peer {
                session,
                caller,
                reply_only: !accepts.events,
            },
        );
        #[cfg(feature = "redis")]
        if let Some(held) = &held {
            self.tell_replicas(held).await;
        }
        let revision = exchange.revision;
        if exchange.is_over() {
            return Ok(respond::empty(StatusCode::ACCEPTED));
        }
        if exchange.endless && !accepts.events {
            return Err(Refusal::new(
                StatusCode::NOT_ACCEPTABLE,
                "a subscription needs Accept: text/event-stream",
            ));
        }

        let mut outliving = Outliving(Some(exchange));
        let first = match &mut outliving.0 {
            Some(exchange) => self.first(exchange, accepts).await,
            None => First::Nothing,
        };
        match (first, outliving.0.take()) {
            (First::Reply(reply), _) => {
                let id = reply
                    .handshake
                    .map(|terms| sessions::mint(terms, principal.as_deref()))
                    .transpose()?;
                let mut response = self.whole_reply(reply, revision, accepts);
                response
                    .headers_mut()
                    .extend(id.map(|id| (SESSION_ID.clone(), id)));
                Ok(response)
            }
            (First::Stream(mail), Some(exchange)) => match held {
                Some(held) if !revision.is_stateless() => {
                    self.resumable_stream(&held, mail, exchange)
                }
                _ => Ok(self.plain_stream(mail, exchange)),
            },
            // A cancelled request gets no reply, and an empty stream is the one valid way to give none.
            _ if accepts.events => Ok(respond::events(self.keep_alive(), |_| Poll::Ready(None))),
            _ => Ok(respond::empty(StatusCode::ACCEPTED)),
        }
    }

    async fn first(&self, exchange: &mut Exchange, accepts: Accepts) -> First {
        let mut timer = None;
        poll_fn(|task| {
            while let Poll::Ready(event) = exchange.poll_next(task) {
                return Poll::Ready(match event {
                    Some(Event::Reply(reply)) => First::Reply(reply),
                    Some(Event::Mail(Mail::Release)) if !exchange.revision.has_stream_polling() => {
                        continue;
                    }
                    Some(Event::Mail(_)) if !accepts.events => continue,
                    Some(Event::Mail(mail)) => First::Stream(Some(mail)),
                    None => First::Nothing,
                });
            }
            if !accepts.events {
                return Poll::Pending;
            }
            // A proxy gives up on a silent connection, so a slow call becomes a stream with keep-alives.
            ready!(
                timer
                    .get_or_insert_with(|| Box::pin(tokio::time::sleep(self.keep_alive())))
                    .as_mut()
                    .poll(task)
            );
            Poll::Ready(First::Stream(None))
        })
        .await
    }

    fn whole_reply(&self, reply: Reply, revision: Revision, accepts: Accepts) -> Response {
        let status = match &reply.failure {
            None => StatusCode::OK,
            Some(Failure::Malformed) => StatusCode::BAD_REQUEST,
            Some(Failure::Failed(error)) => rpc_error::http_status(error, revision),
        };
        if status == StatusCode::OK && !accepts.json {
            let mut event = Some(body::event(None, reply.bytes));
            return respond::events(self.keep_alive(), move |_| Poll::Ready(event.take()));
        }
        let challenge = self.challenge(&reply);
        let mut response = respond::json(status, reply.bytes);
        if let Some(challenge) = challenge {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }

    /// The `WWW-Authenticate` value that goes with a refusal for lack of a scope.
    pub(super) fn challenge(&self, reply: &Reply) -> Option<HeaderValue> {
        let Some(Failure::Failed(error)) = &reply.failure else {
            return None;
        };
        let scope = error
            .data()
            .filter(|_| error.kind() == ErrorKind::InsufficientScope)?["scope"]
            .as_str()?;
        match &self.gate {
            Some(gate) => Some(gate.insufficient_scope(scope)),
            None => format!("Bearer error=\"insufficient_scope\", scope=\"{scope}\"")
                .try_into()
                .ok(),
        }
    }

    fn plain_stream(&self, first: Option<Mail>, exchange: Exchange) -> Response {
        let (mut first, mut outliving) = (first.map(Event::Mail), Outliving(Some(exchange)));
        respond::events(self.keep_alive(), move |task| {
            while let Some(exchange) = &mut outliving.0 {
                let event = if first.is_some() {
                    first.take()
                } else {
                    ready!(exchange.poll_next(task))
                };
                let Some(event) = event else { break };
                if let Some(message) = event.into_message() {
                    return Poll::Ready(Some(body::event(None, message)));
                }
            }
            Poll::Ready(None)
        })
    }

    pub(super) fn keep_alive(&self) -> std::time::Duration {
        self.dispatcher.settings.http.keep_alive
    }
}
