//! The four list methods, page by page.

use std::sync::Arc;

use super::call::CallRunner;
use super::exchange::Exchange;
use super::request::Incoming;
use crate::catalogue::{Directory, Entry};
use crate::protocol::json::{self, RawJson};
use crate::protocol::result::{Caching, ServerResult};
use crate::protocol::{envelope, rpc_error};
use crate::{Context, Error, Revision, Settings};

#[derive(Clone)]
pub(super) struct Lists {
    settings: Arc<Settings>,
    directory: Arc<Directory>,
    calls: Arc<CallRunner>,
}

impl Lists {
    pub(super) fn new(
        settings: &Arc<Settings>,
        directory: &Arc<Directory>,
        calls: &Arc<CallRunner>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            directory: directory.clone(),
            calls: calls.clone(),
        }
    }

    pub(super) fn tools(&self, incoming: &Incoming<'_>) -> Result<ServerResult, Error> {
        let tools = self.directory.listed_tools(&incoming.peer.caller);
        self.page_of_entries("tools", &tools, incoming)
    }

    pub(super) fn templates(&self, incoming: &Incoming<'_>) -> Result<ServerResult, Error> {
        let (catalogue, caller) = (self.directory.catalogue(), &incoming.peer.caller);
        let templates = self.directory.listed(&catalogue.templates, caller);
        self.page_of_entries("resourceTemplates", &templates, incoming)
    }

    pub(super) fn prompts(&self, incoming: &Incoming<'_>) -> Result<ServerResult, Error> {
        let (catalogue, caller) = (self.directory.catalogue(), &incoming.peer.caller);
        let prompts = self.directory.listed(&catalogue.prompts, caller);
        self.page_of_entries("prompts", &prompts, incoming)
    }

    /// Unlike the other lists this runs users' code, and so it may wait.
    pub(super) fn resources(&self, incoming: Incoming<'_>) -> Result<Exchange, Error> {
        let start = cursor(&incoming)?;
        let (context, responder) = incoming.without_questions().into_context()?;
        let (lists, own_context) = (self.clone(), context.clone());
        let work = move || lists.page_of_resources(own_context, start);
        Ok(responder.run(context.session(), context.mailbox(), work))
    }

    /// The fixed resources, and then the instances that templates list.
    async fn page_of_resources(
        self,
        context: Context,
        start: usize,
    ) -> Result<ServerResult, Error> {
        let (catalogue, caller, revision) = (
            self.directory.catalogue(),
            context.caller(),
            context.revision(),
        );
        let fixed = self.directory.listed(&catalogue.resources, caller);
        let (mut instances, mut public) = (Vec::new(), caller.principal.is_none());
        for template in catalogue.templates.values().map(|entry| &entry.item) {
            // Instances are the resource's own data, so they need its scope even where it is listed.
            if let Some(lister) = &template.resource.lister
                && caller.may_use(template.scope())
            {
                public &= template.resource.caching.public;
                for link in self
                    .calls
                    .run_callback(template, &context, &**lister)
                    .await?
                {
                    instances.push(serde_json::to_string(&link.fit(revision))?);
                }
            }
        }
        let mut items = self.listings(&fixed, revision);
        items.extend(instances.iter().map(|link| RawJson::trusted(link)));
        self.page("resources", &items, start, public)
    }

    fn page_of_entries(
        &self,
        key: &'static str,
        entries: &[Arc<Entry>],
        incoming: &Incoming<'_>,
    ) -> Result<ServerResult, Error> {
        let items = self.listings(entries, incoming.negotiated.revision);
        let public = incoming.peer.caller.principal.is_none();
        self.page(key, &items, cursor(incoming)?, public)
    }

    fn listings<'a>(&self, entries: &'a [Arc<Entry>], revision: Revision) -> Vec<RawJson<'a>> {
        let listing = |entry: &'a Arc<Entry>| entry.listing(revision, self.settings.schemas);
        entries.iter().map(listing).collect()
    }

    fn page(
        &self,
        key: &'static str,
        all: &[RawJson<'_>],
        start: usize,
        public: bool,
    ) -> Result<ServerResult, Error> {
        let end = start.saturating_add(self.settings.page_size).min(all.len());
        let page = all.get(start..end).ok_or_else(bad_cursor)?;
        let size: usize = page.iter().map(|item| item.as_str().len() + 1).sum();
        let mut items = Vec::with_capacity(size + 2);
        json::array(&mut items, page, |out, item| {
            out.extend_from_slice(item.as_str().as_bytes())
        });
        Ok(ServerResult::List {
            key,
            items,
            next_cursor: (end < all.len()).then(|| end.to_string()),
            caching: Caching {
                ttl: self.settings.list_ttl,
                public,
            },
        })
    }
}

/// Where the page starts.
fn cursor(incoming: &Incoming<'_>) -> Result<usize, Error> {
    let cursor = envelope::raw_params(incoming.request.whole).member("cursor");
    let Some(cursor) = cursor.filter(|cursor| !cursor.is_null()) else {
        return Ok(0);
    };
    match &*cursor.string().ok_or_else(bad_cursor)? {
        "" => Ok(0),
        number => number.parse().map_err(|_| bad_cursor()),
    }
}

fn bad_cursor() -> Error {
    rpc_error::invalid_params("the cursor is not valid for this list: start again without one")
}
