//! Pages of the items that a caller may see.

use std::borrow::Cow;
use std::sync::Arc;

use super::catalogue::{Entry, Item, Shelf};
use super::route::Incoming;
use super::{Dispatcher, Exchange};
use crate::context::Caller;
use crate::handler::Common;
use crate::protocol::answer::{Answer, Caching};
use crate::protocol::{envelope, json, rpc_error};
use crate::{Error, Revision};

impl Dispatcher {
    pub(super) fn list_tools(&self, incoming: &Incoming<'_>) -> Result<Answer, Error> {
        let mut tools: Vec<_> = self
            .visible(&self.catalogue().tools, &incoming.peer.caller)
            .cloned()
            .collect();
        for extension in &self.extensions {
            extension.list_tools(&mut tools, &incoming.peer.caller);
        }
        self.page_of_entries("tools", &tools, incoming)
    }

    pub(super) fn list_templates(&self, incoming: &Incoming<'_>) -> Result<Answer, Error> {
        self.page_of_entries(
            "resourceTemplates",
            self.visible(&self.catalogue().templates, &incoming.peer.caller),
            incoming,
        )
    }

    pub(super) fn list_prompts(&self, incoming: &Incoming<'_>) -> Result<Answer, Error> {
        self.page_of_entries(
            "prompts",
            self.visible(&self.catalogue().prompts, &incoming.peer.caller),
            incoming,
        )
    }

    /// The fixed resources, and then the instances that templates list.
    pub(super) fn list_resources(
        self: &Arc<Self>,
        incoming: Incoming<'_>,
    ) -> Result<Exchange, Error> {
        let start = cursor(incoming.message)?;
        let (context, replier) = self.begin(incoming.without_questions())?;
        Ok(Self::exchange(
            context,
            replier,
            move |this, context| async move {
                let (catalogue, caller, revision) = (
                    this.catalogue(),
                    &context.request.caller,
                    context.revision(),
                );
                let mut items = this.listings(this.visible(&catalogue.resources, caller), revision);
                let mut public = caller.principal.is_none();
                // Instances are the resource's own data, so they need its scope even where it is listed.
                for template in catalogue
                    .templates
                    .values()
                    .filter(|entry| caller.may_use(entry.item.common.scope.as_deref()))
                {
                    let Some(list) = &template.item.lister else {
                        continue;
                    };
                    public &= template.item.caching.public;
                    for link in this
                        .run_aside(&template.item.common, &context, |context| list(context))
                        .await?
                    {
                        let mut item = Vec::new();
                        json::write(&mut item, &link.fit(revision));
                        items.push(Cow::Owned(item));
                    }
                }
                this.page("resources", &items, start, public)
            },
        ))
    }

    pub(crate) fn is_listed_for(&self, common: &Common, caller: &Caller) -> bool {
        self.settings.auth.list_forbidden || caller.may_use(common.scope.as_deref())
    }

    pub(super) fn list_caching(&self, public: bool) -> Caching {
        Caching {
            ttl: self.settings.list_ttl,
            public,
        }
    }

    fn visible<'a, T: Item>(
        &'a self,
        shelf: &'a Shelf<T>,
        caller: &'a Caller,
    ) -> impl Iterator<Item = &'a Arc<Entry<T>>> {
        shelf
            .values()
            .filter(|entry| self.is_listed_for(entry.item.common(), caller))
    }

    fn listings<'a, T: Item + 'a>(
        &self,
        entries: impl IntoIterator<Item = &'a Arc<Entry<T>>>,
        revision: Revision,
    ) -> Vec<Cow<'a, [u8]>> {
        entries
            .into_iter()
            .map(|entry| entry.listing(revision, self.settings.schemas).into())
            .collect()
    }

    fn page_of_entries<'a, T: Item + 'a>(
        &self,
        key: &'static str,
        entries: impl IntoIterator<Item = &'a Arc<Entry<T>>>,
        incoming: &Incoming<'_>,
    ) -> Result<Answer, Error> {
        let items = self.listings(entries, incoming.terms.revision);
        self.page(
            key,
            &items,
            cursor(incoming.message)?,
            incoming.peer.caller.principal.is_none(),
        )
    }

    fn page(
        &self,
        key: &'static str,
        all: &[Cow<'_, [u8]>],
        start: usize,
        public: bool,
    ) -> Result<Answer, Error> {
        let end = start.saturating_add(self.settings.page_size).min(all.len());
        let page = all.get(start..end).ok_or_else(bad_cursor)?;
        let mut items =
            Vec::with_capacity(page.iter().map(|item| item.len() + 1).sum::<usize>() + 2);
        json::array(&mut items, page, |out, item| out.extend_from_slice(item));
        Ok(Answer::List {
            key,
            items,
            next_cursor: (end < all.len()).then(|| end.to_string()),
            caching: self.list_caching(public),
        })
    }
}

/// Where the page starts.
fn cursor(message: &str) -> Result<usize, Error> {
    match json::member(envelope::raw_params(message), "cursor") {
        None | Some("null" | "\"\"") => Ok(0),
        Some(cursor) => json::string(cursor)
            .and_then(|cursor| cursor.parse().ok())
            .ok_or_else(bad_cursor),
    }
}

fn bad_cursor() -> Error {
    rpc_error::invalid_params("the cursor is not valid for this list: start again without one")
}
