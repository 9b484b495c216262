//! Subscriptions to changes, in both eras.

use std::sync::Arc;

use serde_json::{Value, json};

use super::extension::Follower;
use super::perform::check_scope;
use super::route::Incoming;
use super::{Dispatcher, Exchange};
use crate::context::Caller;
use crate::protocol::answer::Answer;
use crate::protocol::capabilities::TASKS_EXTENSION;
use crate::protocol::notification::{self, Interests, SUBSCRIPTION_KEY};
use crate::protocol::{envelope, rpc_error};
use crate::session::{Mail, Mailbox, Session};
use crate::support::BoxFuture;
use crate::{Capability, Error};

/// A subscription is held for long, so what it holds is bounded.
const LONGEST_URI: usize = 4096;

impl Dispatcher {
    pub(super) fn listen(self: &Arc<Self>, incoming: Incoming<'_>) -> Result<Exchange, Error> {
        #[derive(serde::Deserialize)]
        struct Params {
            notifications: Interests,
        }

        let Incoming {
            message,
            request,
            terms,
            peer,
        } = incoming;
        let mut interests = envelope::params::<Params>(message)?.notifications;
        if interests.resource_subscriptions.len() > self.settings.limits.subscribed_resources {
            return Err(self.too_many_resources());
        }
        let task_ids = std::mem::take(&mut interests.task_ids);
        if !task_ids.is_empty() && !terms.capabilities.has(Capability::Tasks) {
            return Err(Capability::Tasks.missing());
        }
        let offer = self.catalogue().offer;
        interests.tools_list_changed &= offer.tools;
        interests.resources_list_changed &= offer.resources;
        interests.prompts_list_changed &= offer.prompts;
        interests
            .resource_subscriptions
            .retain(|uri| offer.resources && self.may_subscribe(uri, &peer.caller).is_ok());

        self.rates.admit(&peer.caller)?;
        let slot = self.subscriptions.take()?;
        let id: Value = serde_json::from_str(request.id).map_err(rpc_error::invalid_request)?;
        let mailbox = Arc::<Mailbox>::default();
        let (hub, raw_id) = (self.hub().clone(), request.id.to_owned());
        let following = self
            .extensions
            .iter()
            .find(|extension| !task_ids.is_empty() && extension.id() == Some(TASKS_EXTENSION))
            .map(|tasks| {
                tasks.follow(Follower {
                    task_ids,
                    caller: peer.caller,
                    mailbox: mailbox.clone(),
                    subscription: raw_id.clone(),
                })
            });
        let replier = self.replier(message, request, terms.revision);
        let mut exchange = Self::exchange_on(
            peer.session.as_ref(),
            mailbox.clone(),
            replier,
            |_| async move {
                let mut pushing: BoxFuture<'static, ()> = Box::pin(async {});
                if let Some(following) = following {
                    (interests.task_ids, pushing) = following.await?;
                }
                let acknowledged = notification::acknowledged(&interests, &raw_id);
                mailbox.send(Mail::Message(acknowledged));
                let subscription = hub.listen(mailbox.clone(), Some(&raw_id), interests);
                tokio::select! {
                    biased;
                    () = pushing => mailbox.stopped().await,
                    () = mailbox.stopped() => {}
                }
                drop((subscription, slot));
                Ok(Answer::complete(json!({"_meta": {SUBSCRIPTION_KEY: id}})))
            },
        );
        exchange.endless = true;
        Ok(exchange)
    }

    pub(super) fn subscribe(&self, incoming: &Incoming<'_>) -> Result<Answer, Error> {
        let uri = envelope::required("uri", incoming.request.params.uri)?;
        self.may_subscribe(&uri, &incoming.peer.caller)?;
        let added = session(incoming)?.subscribe(&uri, self.settings.limits.subscribed_resources);
        added
            .then(Answer::empty)
            .ok_or_else(|| self.too_many_resources())
    }

    pub(super) fn unsubscribe(incoming: &Incoming<'_>) -> Result<Answer, Error> {
        session(incoming)?.unsubscribe(&envelope::required("uri", incoming.request.params.uri)?);
        Ok(Answer::empty())
    }

    /// A resource that does not exist yet may be watched.
    fn may_subscribe(&self, uri: &str, caller: &Caller) -> Result<(), Error> {
        if uri.len() > LONGEST_URI {
            return Err(rpc_error::invalid_params(format_args!(
                "a subscribed URI is at most {LONGEST_URI} bytes"
            )));
        }
        self.find_resource(uri)
            .map_or(Ok(()), |(entry, _)| check_scope(&entry.item.common, caller))
    }

    fn too_many_resources(&self) -> Error {
        let limit = self.settings.limits.subscribed_resources;
        rpc_error::invalid_params(format_args!(
            "at most {limit} resources can be subscribed to (limits.subscribed_resources)"
        ))
    }
}

fn session<'a>(incoming: &'a Incoming<'_>) -> Result<&'a Session, Error> {
    let session = incoming.peer.session.as_deref();
    let opened = session.filter(|session| session.subscription.get().is_some());
    opened.ok_or_else(|| {
        rpc_error::invalid_request("subscriptions need a session: send `initialize` first")
    })
}
