//! Subscriptions to changes: `subscriptions/listen`, and `resources/subscribe` before 2026-07-28.

use std::sync::Arc;

use serde_json::{Value, json};

use super::exchange::Exchange;

use super::request::Incoming;
use super::slots::{Follower, TaskRunner};
use crate::catalogue::Directory;
use crate::context::Caller;
use crate::limits::{Limiter, Priority};
use crate::protocol::notification::{self, SUBSCRIPTION_KEY, SubscriptionFilter};
use crate::protocol::result::ServerResult;
use crate::protocol::shared::SharedJson;
use crate::protocol::{envelope, rpc_error};
use crate::session::{Mailbox, Notifier, Session, watch_size};
use crate::settings::Limits;
use crate::support::BoxFuture;
use crate::{Capability, Error};

/// A subscription is held for long, so what it holds is bounded.
const LONGEST_URI: usize = 4096;

/// What following one task takes from the memory budget.
const FOLLOWED_TASK_SIZE: usize = 2048;

pub(super) struct Subscriptions {
    directory: Arc<Directory>,
    notifier: Arc<Notifier>,

    tasks: Option<Arc<dyn TaskRunner>>,
    open_streams: Limiter,
    most_resources: usize,
}

impl Subscriptions {
    pub(super) fn new(
        limits: &Limits,
        directory: &Arc<Directory>,
        notifier: &Arc<Notifier>,

        tasks: Option<Arc<dyn TaskRunner>>,
    ) -> Self {
        Self {
            directory: directory.clone(),
            notifier: notifier.clone(),

            tasks,
            open_streams: Limiter::new(
                limits.subscriptions,
                "open subscriptions",
                "limits.subscriptions",
            ),
            most_resources: limits.subscribed_resources,
        }
    }

    pub(super) fn open_streams(&self) -> &Limiter {
        &self.open_streams
    }

    pub(super) fn listen(&self, incoming: Incoming<'_>) -> Result<Exchange, Error> {
        let (mut filter, responder) = (self.granted_filter(&incoming)?, incoming.responder());
        let Incoming {
            request,
            peer,
            mut charge,
            ..
        } = incoming;
        let watches: usize = filter
            .resource_subscriptions
            .iter()
            .map(|uri| watch_size(uri))
            .sum();
        let size = watches + filter.task_ids.len() * FOLLOWED_TASK_SIZE;
        charge.account.check(size, Priority::Low)?;
        charge.add(size);

        let permit = self.open_streams.try_acquire(charge.account.caller)?;
        let parsed_id: Value =
            serde_json::from_str(request.id.as_str()).map_err(rpc_error::invalid_request)?;
        let (id, mailbox) = (SharedJson::from(request.id), Mailbox::new(charge));

        mailbox.traced_by(peer.tap);
        let task_ids = std::mem::take(&mut filter.task_ids);
        let tasks = self.tasks.as_ref().filter(|_| !task_ids.is_empty());
        let following = tasks.map(|tasks| {
            tasks.follow(Follower {
                task_ids,
                caller: peer.caller,
                mailbox: mailbox.clone(),
                request_id: id.clone(),
            })
        });
        let (notifier, stream) = (self.notifier.clone(), mailbox.clone());
        let mut exchange = responder.run(peer.session.as_ref(), &mailbox, async move || {
            let mut pushing: BoxFuture<'static, ()> = Box::pin(async {});
            if let Some(following) = following {
                (filter.task_ids, pushing) = following.await?;
            }
            stream.send_message(notification::acknowledged(&filter, id.raw()));
            let subscription = notifier.listen(stream.clone(), Some(id), filter);
            tokio::select! {
                biased;
                () = pushing => stream.stopped().await,
                () = stream.stopped() => {}
            }
            drop((subscription, permit));
            Ok(ServerResult::complete(
                json!({"_meta": {SUBSCRIPTION_KEY: parsed_id}}),
            ))
        });
        exchange.endless = true;
        Ok(exchange)
    }

    /// What the request asks for, less what the server lacks or the caller may not see.
    fn granted_filter(&self, incoming: &Incoming<'_>) -> Result<SubscriptionFilter, Error> {
        #[derive(serde::Deserialize)]
        struct Params {
            notifications: SubscriptionFilter,
        }

        let mut filter = envelope::params::<Params>(incoming.request.whole)?.notifications;
        if filter.resource_subscriptions.len() > self.most_resources {
            return Err(self.too_many_resources());
        }
        if !filter.task_ids.is_empty() && !incoming.negotiated.capabilities.has(Capability::Tasks) {
            return Err(Capability::Tasks.missing());
        }
        let declared = self.directory.capabilities();
        filter.tools_list_changed &= declared.tools;
        filter.resources_list_changed &= declared.resources;
        filter.prompts_list_changed &= declared.prompts;
        filter
            .resource_subscriptions
            .retain(|uri| declared.resources && self.check_uri(uri, &incoming.peer.caller).is_ok());
        Ok(filter)
    }

    pub(super) fn subscribe(&self, incoming: &Incoming<'_>) -> Result<ServerResult, Error> {
        let uri = envelope::required("uri", incoming.request.params.uri)?;
        self.check_uri(&uri, &incoming.peer.caller)?;
        let added = session(incoming)?.subscribe(&uri, self.most_resources)?;
        added
            .then(ServerResult::empty)
            .ok_or_else(|| self.too_many_resources())
    }

    pub(super) fn unsubscribe(incoming: &Incoming<'_>) -> Result<ServerResult, Error> {
        session(incoming)?.unsubscribe(&envelope::required("uri", incoming.request.params.uri)?);
        Ok(ServerResult::empty())
    }

    /// A resource that does not exist yet may be watched.
    fn check_uri(&self, uri: &str, caller: &Caller) -> Result<(), Error> {
        if uri.len() > LONGEST_URI {
            return Err(rpc_error::invalid_params(format_args!(
                "a subscribed URI is at most {LONGEST_URI} bytes"
            )));
        }
        match self.directory.match_resource(uri) {
            Ok((entry, _)) if self.directory.serves(&entry.item, caller) => {
                caller.check_scope(entry.item.scope())
            }
            Ok(_) => Err(rpc_error::resource_not_found(uri)),
            Err(_) => Ok(()),
        }
    }

    fn too_many_resources(&self) -> Error {
        let limit = self.most_resources;
        rpc_error::invalid_params(format_args!(
            "at most {limit} resources can be subscribed to (limits.subscribed_resources)"
        ))
    }
}

fn session<'a>(incoming: &'a Incoming<'_>) -> Result<&'a Session, Error> {
    let session = incoming.peer.session.as_deref();
    let opened = session.filter(|session| session.subscription().is_some());
    opened.ok_or_else(|| {
        rpc_error::invalid_request("subscriptions need a session: send `initialize` first")
    })
}
