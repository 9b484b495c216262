//! Finds the item that a request names.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Dispatcher;
use super::catalogue::{Catalogue, Entry, Item, Shelf};
use crate::context::Caller;
use crate::protocol::rpc_error;
use crate::support::excerpt;
use crate::{Error, Resource, Tool};
use mcp_runtime_syntax::uri_template::normalize;

/// A resource, and the values of its template's variables.
type Match = (Arc<Entry<Resource>>, Map<String, Value>);

impl Dispatcher {
    pub(super) fn find_tool(&self, name: &str, caller: &Caller) -> Result<Arc<Entry<Tool>>, Error> {
        self.find(|catalogue| &catalogue.tools, name, caller)
    }

    pub(super) fn find<T: Item>(
        &self,
        shelf: fn(&Catalogue) -> &Shelf<T>,
        name: &str,
        caller: &Caller,
    ) -> Result<Arc<Entry<T>>, Error> {
        self.handle
            .read(|catalogue| shelf(catalogue).get(name).cloned())
            .ok_or_else(|| {
                let (catalogue, name) = (self.catalogue(), excerpt(name));
                let listed = shelf(&catalogue)
                    .iter()
                    .filter(|(_, entry)| self.is_listed_for(entry.item.common(), caller));
                let hint =
                    mcp_runtime_syntax::nearest(&name, listed.map(|(name, _)| name.as_str()))
                        .map(|near| format!(", did you mean `{near}`?"));
                rpc_error::invalid_params(format_args!(
                    "unknown {} `{name}`{}",
                    T::NOUN,
                    hint.unwrap_or_default()
                ))
            })
    }

    pub(super) fn find_resource(&self, uri: &str) -> Result<Match, Error> {
        let catalogue = self.catalogue();
        if let Some(fixed) = catalogue.resources.get(&*normalize(uri)) {
            return Ok((fixed.clone(), Map::new()));
        }
        for entry in catalogue.templates.values() {
            let Some(template) = &entry.prepared else {
                continue;
            };
            if let Some(variables) = template.matches(uri).map_err(rpc_error::invalid_params)? {
                return Ok((entry.clone(), variables));
            }
        }
        Err(rpc_error::resource_not_found(uri))
    }
}
