//! Finds the item that a request names, and chooses the items that a caller sees.

use std::sync::Arc;

use mcp_runtime_syntax::nearest;
use mcp_runtime_syntax::uri_template::normalize;
use serde_json::{Map, Value};

use super::{Catalogue, Entry, ItemMap, ServerHandle};
use crate::context::Caller;
use crate::protocol::capabilities::ServerCapabilities;
use crate::protocol::rpc_error;
use crate::support::excerpt;
use crate::{CallKind, Error};

/// Shows clients other tools than those of the catalogue.
pub(crate) trait ToolView: Send + Sync {
    /// Edits the list of the tools that this caller would see.
    fn list(&self, tools: &mut Vec<Arc<Entry>>, caller: &Caller);

    /// A tool of the view's own, which hides one of the same name in the catalogue.
    fn find(&self, name: &str) -> Option<Arc<Entry>>;
}

pub(crate) struct Directory {
    handle: ServerHandle,
    tool_view: Option<Box<dyn ToolView>>,
    /// Lists items even to a caller who lacks their scope.
    list_forbidden: bool,
}

/// A resource, and the values of its template's variables.
type ResourceMatch = (Arc<Entry>, Map<String, Value>);

impl Directory {
    pub(crate) fn new(
        handle: ServerHandle,
        tool_view: Option<Box<dyn ToolView>>,
        list_forbidden: bool,
    ) -> Self {
        Self {
            handle,
            tool_view,
            list_forbidden,
        }
    }

    pub(crate) fn catalogue(&self) -> Arc<Catalogue> {
        self.handle.catalogue()
    }

    pub(crate) fn capabilities(&self) -> ServerCapabilities {
        self.handle.read(|catalogue| catalogue.capabilities)
    }

    pub(crate) fn is_listed(&self, entry: &Entry, caller: &Caller) -> bool {
        self.list_forbidden || caller.may_use(entry.item.scope())
    }

    /// The entries of `map` that this caller sees.
    pub(crate) fn listed(&self, map: &ItemMap, caller: &Caller) -> Vec<Arc<Entry>> {
        let listed = map.values().filter(|entry| self.is_listed(entry, caller));
        listed.cloned().collect()
    }

    pub(crate) fn listed_tools(&self, caller: &Caller) -> Vec<Arc<Entry>> {
        let mut tools = self.listed(&self.catalogue().tools, caller);
        if let Some(view) = &self.tool_view {
            view.list(&mut tools, caller);
        }
        tools
    }

    pub(crate) fn find_tool(&self, name: &str, caller: &Caller) -> Result<Arc<Entry>, Error> {
        match self.tool_view.as_ref().and_then(|view| view.find(name)) {
            Some(tool) => Ok(tool),
            None => self.find_named(CallKind::Tool, |catalogue| &catalogue.tools, name, caller),
        }
    }

    pub(crate) fn find_prompt(&self, name: &str, caller: &Caller) -> Result<Arc<Entry>, Error> {
        self.find_named(
            CallKind::Prompt,
            |catalogue| &catalogue.prompts,
            name,
            caller,
        )
    }

    pub(crate) fn find_resource(&self, uri: &str) -> Result<ResourceMatch, Error> {
        let catalogue = self.catalogue();
        if let Some(fixed) = catalogue.resources.get(&*normalize(uri)) {
            return Ok((fixed.clone(), Map::new()));
        }
        for entry in catalogue.templates.values() {
            if let Some(template) = &entry.template
                && let Some(variables) = template.matches(uri).map_err(rpc_error::invalid_params)?
            {
                return Ok((entry.clone(), variables));
            }
        }
        Err(rpc_error::resource_not_found(uri))
    }

    fn find_named(
        &self,
        kind: CallKind,
        map: fn(&Catalogue) -> &ItemMap,
        name: &str,
        caller: &Caller,
    ) -> Result<Arc<Entry>, Error> {
        let found = self.handle.read(|catalogue| match kind {
            CallKind::Tool => catalogue.tool(name).cloned(),
            _ => map(catalogue).get(name).cloned(),
        });
        found.ok_or_else(|| {
            // The hint must not give away an item that the caller cannot see.
            let (listed, name) = (self.listed(map(&self.catalogue()), caller), excerpt(name));
            let near = nearest(&name, listed.iter().map(|entry| entry.item.name()));
            let hint = near.map(|near| format!(", did you mean `{near}`?"));
            rpc_error::invalid_params(format_args!(
                "unknown {} `{name}`{}",
                kind.noun(),
                hint.unwrap_or_default()
            ))
        })
    }
}
