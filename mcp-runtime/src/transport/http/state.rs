//! What both HTTP transports need in order to serve a request.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::authenticator::Authenticator;
use super::body::{EventSource, Response};
use super::read::{self, RequestBody, Uploads};
use super::respond::{self, Rejection};
use crate::ErrorKind;
use crate::dispatch::{Dispatcher, Reply, ReplyKind};
use crate::protocol::json;

pub(super) struct HttpState {
    pub dispatcher: Arc<Dispatcher>,
    pub authenticator: Option<Arc<dyn Authenticator>>,
    pub uploads: Uploads,
}

impl HttpState {
    pub(super) fn read_body(
        &self,
        headers: &HeaderMap,
        body: impl RequestBody,
    ) -> impl Future<Output = Result<Vec<u8>, Rejection>> {
        read::json_body(
            headers,
            body,
            &self.dispatcher.settings().limits,
            &self.uploads,
        )
    }

    pub(super) fn event_stream(&self, source: EventSource) -> Response {
        respond::events(self.dispatcher.settings().http.keep_alive, source)
    }

    /// A reply as a JSON body, with a `WWW-Authenticate` header if it refuses for lack of a scope.
    pub(super) fn json_reply(&self, status: StatusCode, mut reply: Reply) -> Response {
        json::escape_line_breaks(&mut reply.bytes);
        let challenge = self.challenge(&reply);
        let mut response = respond::json(status, reply.bytes);
        if let Some(challenge) = challenge {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }

    pub(super) fn challenge(&self, reply: &Reply) -> Option<HeaderValue> {
        let scope = match &reply.kind {
            ReplyKind::Error(error) if error.kind() == ErrorKind::InsufficientScope => {
                error.data()?["scope"].as_str()?
            }
            _ => return None,
        };
        match &self.authenticator {
            Some(authenticator) => Some(authenticator.insufficient_scope(scope)),
            None => format!("Bearer error=\"insufficient_scope\", scope=\"{scope}\"")
                .try_into()
                .ok(),
        }
    }
}
