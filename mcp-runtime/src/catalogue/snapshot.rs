//! The items that a server has at one moment. A change makes a new snapshot, so a reader needs no lock.

use std::sync::Arc;

use indexmap::IndexMap;
use mcp_runtime_syntax::uri_template::normalize;

use super::Entry;
use crate::context::TypeMap;
use crate::handler::Item;
use crate::protocol::capabilities::ServerCapabilities;
use crate::{CallKind, Error};

pub(crate) type ItemMap = IndexMap<String, Arc<Entry>>;

#[derive(Clone, Default)]
pub(crate) struct Catalogue {
    pub tools: ItemMap,
    /// By the normal form of their URIs.
    pub resources: ItemMap,
    /// Tried in this order.
    pub templates: ItemMap,
    pub prompts: ItemMap,
    /// Never shrinks, since a client learns it once.
    pub capabilities: ServerCapabilities,
}

impl Catalogue {
    pub(super) fn insert(&mut self, entry: Arc<Entry>) -> Result<(), Error> {
        let (item, declared) = (&entry.item, &mut self.capabilities);
        let (map, declared) = match (item.kind, &entry.template) {
            (CallKind::Tool, _) => (&mut self.tools, &mut declared.tools),
            (CallKind::Prompt, _) => (&mut self.prompts, &mut declared.prompts),
            (CallKind::Resource, None) => (&mut self.resources, &mut declared.resources),
            (CallKind::Resource, Some(_)) => (&mut self.templates, &mut declared.resources),
        };
        let key = match item.kind {
            CallKind::Resource => normalize(&item.resource.uri).into_owned(),
            CallKind::Tool | CallKind::Prompt => item.name().to_owned(),
        };
        if map.contains_key(&key) {
            let noun = item.kind.noun();
            return Err(Error::setup(format_args!(
                "the {noun} `{key}` is defined twice"
            )));
        }
        *declared = true;
        map.insert(key, entry);
        Ok(())
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &Item> {
        let maps = [&self.tools, &self.resources, &self.templates, &self.prompts];
        maps.into_iter()
            .flat_map(ItemMap::values)
            .map(|entry| &entry.item)
    }

    /// Fails if a handler takes a `State<T>` that neither its own server nor `states` has.
    pub(crate) fn check_state(&self, states: &TypeMap) -> Result<(), Error> {
        for item in self.items() {
            let met = |requirement| {
                states.meets(requirement)
                    || item
                        .states
                        .as_ref()
                        .is_some_and(|own| own.meets(requirement))
            };
            if let Some(missing) = item
                .requirements
                .iter()
                .find(|&requirement| !met(requirement))
            {
                let (item, state) = (item.name(), missing.name);
                return Err(Error::setup(format_args!(
                    "`{item}` takes `State<{state}>`, but the server has none: add `.state(…)` with a `{state}`"
                )));
            }
        }
        Ok(())
    }
}
