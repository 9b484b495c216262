//! Takes a message from a transport and hands it to its method.

use std::sync::Arc;

use super::{Dispatcher, Exchange, Failure, Reply};
use crate::context::{self, Caller};
use crate::protocol::answer::Answer;
use crate::protocol::capabilities::ClientCapabilities;
use crate::protocol::envelope::{self, Message, Request};
use crate::protocol::method::{self, Method};
use crate::protocol::negotiate::{self, Negotiated};
use crate::protocol::text::Text;
use crate::protocol::{json, mirror, rpc_error};
use crate::session::{Mailbox, Session};
use crate::{Context, Error, LogLevel, Revision};

/// The client at the other end of a message.
#[derive(Clone, Default)]
pub(crate) struct Peer {
    pub session: Option<Arc<Session>>,
    pub caller: Caller,
    /// It accepts one reply and nothing before it, so no request of ours can reach it.
    pub reply_only: bool,
}

/// A request whose terms are settled.
pub(super) struct Incoming<'a> {
    pub message: &'a Text,
    pub request: &'a Request<'a>,
    pub terms: Negotiated,
    pub peer: Peer,
}

/// The request that a result will answer.
pub(super) struct Replier {
    dispatcher: Arc<Dispatcher>,
    id: Text,
    revision: Revision,
}

impl Replier {
    fn reply(&self, answer: Result<Answer, Error>) -> Reply {
        self.dispatcher.reply(&self.id, self.revision, answer)
    }
}

impl Dispatcher {
    /// Reads one message or batch. No handler runs until the exchange is polled.
    pub(crate) fn receive(self: &Arc<Self>, bytes: Vec<u8>, peer: Peer) -> Exchange {
        match String::from_utf8(bytes) {
            Ok(text) => self.receive_text(&text.into(), peer, false),
            Err(error) => {
                let start = error.as_bytes();
                let id =
                    envelope::id_of_truncated(start).filter(|_| envelope::starts_as_request(start));
                Exchange::malformed(
                    peer.assumed_revision(),
                    id,
                    &rpc_error::parse_error(error.utf8_error()),
                )
            }
        }
    }

    pub(super) fn receive_text(
        self: &Arc<Self>,
        message: &Text,
        peer: Peer,
        in_batch: bool,
    ) -> Exchange {
        let refuse =
            |peer: &Peer, id, error| Exchange::malformed(peer.assumed_revision(), id, &error);
        let request = match envelope::parse(message, self.settings.limits.nesting) {
            Ok(Message::Request(request)) if in_batch && request.method == method::INITIALIZE => {
                return refuse(
                    &peer,
                    Some(request.id),
                    rpc_error::invalid_request("`initialize` cannot be part of a batch"),
                );
            }
            Ok(Message::Request(request)) => request,
            Ok(Message::Batch(_)) if in_batch => {
                return refuse(
                    &peer,
                    None,
                    rpc_error::invalid_request("batches do not nest"),
                );
            }
            Ok(Message::Batch(items)) => return self.batch(message, &items, &peer),
            Ok(Message::Notification { method }) => {
                let cancelled = || json::member(envelope::raw_params(message), "requestId");
                if let Some(session) = &peer.session
                    && method == method::CANCELLED
                    && let Some(id) = cancelled()
                {
                    session.cancel(id);
                }
                return Exchange::silent(peer.assumed_revision());
            }
            Ok(Message::Response { id, outcome }) => {
                if let (Some(session), Some(id)) = (&peer.session, id) {
                    session.answer(id, outcome);
                }
                return Exchange::silent(peer.assumed_revision());
            }
            Err(malformed) => return refuse(&peer, malformed.id, malformed.error),
        };
        match peer.terms(&request) {
            Ok(terms) => self
                .route(Incoming {
                    message,
                    request: &request,
                    terms,
                    peer,
                })
                .unwrap_or_else(|error| {
                    Exchange::ready(
                        terms.revision,
                        self.reply(request.id, terms.revision, Err(error)),
                    )
                }),
            Err(error) => refuse(&peer, Some(request.id), error),
        }
    }

    fn route(self: &Arc<Self>, incoming: Incoming<'_>) -> Result<Exchange, Error> {
        let (request, revision) = (incoming.request, incoming.terms.revision);
        let Some(method) = Method::parse(&request.method, revision) else {
            return self.route_to_extension(incoming);
        };
        let offered = |method| {
            let offer = self.handle.read(|catalogue| catalogue.offer);
            match method {
                Method::ListTools => offer.tools,
                Method::ListResources
                | Method::ListTemplates
                | Method::Subscribe
                | Method::Unsubscribe => offer.resources,
                Method::ListPrompts => offer.prompts,
                Method::Complete => offer.completes(),
                _ => true,
            }
        };
        let answer = match method {
            Method::CallTool => return self.serve_tool(incoming),
            Method::ReadResource => return self.serve_resource(incoming),
            Method::GetPrompt => return self.serve_prompt(incoming),
            _ if !offered(method) => return Err(rpc_error::method_not_found(&request.method)),
            Method::ListResources => return self.list_resources(incoming),
            Method::Complete => return self.complete(incoming),
            Method::Listen => return self.listen(incoming),
            Method::Initialize => return self.initialize(&incoming),
            Method::ListTools => self.list_tools(&incoming)?,
            Method::ListTemplates => self.list_templates(&incoming)?,
            Method::ListPrompts => self.list_prompts(&incoming)?,
            Method::Discover => self.discover(revision),
            Method::Ping => Answer::empty(),
            Method::SetLogLevel => Self::set_log_level(&incoming)?,
            Method::Subscribe => self.subscribe(&incoming)?,
            Method::Unsubscribe => Self::unsubscribe(&incoming)?,
        };
        Ok(Exchange::ready(
            revision,
            self.reply(request.id, revision, Ok(answer)),
        ))
    }

    fn route_to_extension(self: &Arc<Self>, incoming: Incoming<'_>) -> Result<Exchange, Error> {
        let method = &incoming.request.method;
        let (context, replier) = self.begin(incoming)?;
        let work = self
            .extensions
            .iter()
            .find_map(|extension| extension.request(method, &context));
        let work = work.ok_or_else(|| rpc_error::method_not_found(method))?;
        Ok(Self::exchange(context, replier, |_, _| work))
    }

    /// The context of a request that runs a handler.
    pub(super) fn begin(
        self: &Arc<Self>,
        incoming: Incoming<'_>,
    ) -> Result<(Context, Replier), Error> {
        let Incoming {
            message,
            request,
            terms,
            peer,
        } = incoming;
        let meta = &request.params.meta;
        let log_level = meta
            .log_level
            .map(serde_json::from_str::<LogLevel>)
            .transpose();
        let context = Context::new(context::Request {
            message: message.clone(),
            terms,
            caller: peer.caller,
            session: peer.session,
            mailbox: Arc::default(),
            states: self.states.clone(),
            progress_token: meta
                .progress_token
                .filter(|token| envelope::is_id(token))
                .map(|token| message.part(token)),
            log_level: log_level
                .map_err(|_| rpc_error::invalid_params("`_meta` has an unknown log level"))?,
            last_progress: Default::default(),
            rounds: Default::default(),
            may_detach: Default::default(),
            wants_to_detach: Default::default(),
            task: Default::default(),
        });
        Ok((context, self.replier(message, request, terms.revision)))
    }

    pub(super) fn replier(
        self: &Arc<Self>,
        message: &Text,
        request: &Request<'_>,
        revision: Revision,
    ) -> Replier {
        Replier {
            dispatcher: self.clone(),
            id: message.lasting_part(request.id),
            revision,
        }
    }

    /// Runs `work` as a request that the client can cancel.
    pub(super) fn exchange<F>(
        context: Context,
        replier: Replier,
        work: impl FnOnce(Arc<Self>, Context) -> F + Send + 'static,
    ) -> Exchange
    where
        F: Future<Output = Result<Answer, Error>> + Send + 'static,
    {
        let (session, mailbox) = (
            context.request.session.clone(),
            context.request.mailbox.clone(),
        );
        Self::exchange_on(session.as_ref(), mailbox, replier, |this| {
            work(this, context)
        })
    }

    /// `work` makes its future in place, since one that is passed in takes twice the room.
    pub(super) fn exchange_on<F: Future<Output = Result<Answer, Error>> + Send>(
        session: Option<&Arc<Session>>,
        mailbox: Arc<Mailbox>,
        replier: Replier,
        work: impl FnOnce(Arc<Self>) -> F + Send + 'static,
    ) -> Exchange {
        let registration = session.map(|session| session.register(replier.id.clone(), &mailbox));
        let revision = replier.revision;
        let replying = Box::pin(async move {
            let answer = work(replier.dispatcher.clone()).await;
            Some(replier.reply(answer))
        });
        let mut exchange = Exchange::running(revision, mailbox, replying);
        exchange.registration = registration;
        exchange
    }

    pub(super) fn reply(
        &self,
        id: &str,
        revision: Revision,
        answer: Result<Answer, Error>,
    ) -> Reply {
        match answer {
            Ok(answer) => Reply::new(answer.into_response(id, revision, &self.server_info)),
            Err(error) => {
                let bytes = rpc_error::response(Some(id), &error, revision);
                Reply {
                    failure: Some(Failure::Failed(error)),
                    ..Reply::new(bytes)
                }
            }
        }
    }
}

impl Peer {
    pub(crate) fn assumed_revision(&self) -> Revision {
        negotiate::assumed(self.agreed(), self.caller.mirror_headers())
    }

    fn agreed(&self) -> Option<Negotiated> {
        self.session.as_ref()?.terms()
    }

    fn terms(&self, request: &Request<'_>) -> Result<Negotiated, Error> {
        let headers = self.caller.mirror_headers();
        let mut terms = negotiate::terms(request, self.agreed(), headers)?;
        if let Some(headers) = headers {
            mirror::check_request(headers, request, terms.revision)?;
        }
        if self.reply_only && !terms.revision.is_stateless() {
            terms.capabilities = ClientCapabilities::default();
        }
        Ok(terms)
    }
}

impl Incoming<'_> {
    /// For a method whose result cannot carry a question.
    pub(super) fn without_questions(mut self) -> Self {
        self.terms.capabilities = ClientCapabilities::default();
        self
    }
}
