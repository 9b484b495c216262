//! Everything that a server offers: the document that `list --json` prints.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::text;
use crate::Error;
use crate::client::Connection;
use mcp_runtime_syntax::uri_template::UriTemplate;

/// The entries are the protocol's own, unchanged.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Catalogue {
    pub tools: Vec<Value>,
    #[serde(default)]
    pub resources: Vec<Value>,
    #[serde(default)]
    pub resource_templates: Vec<Value>,
    #[serde(default)]
    pub prompts: Vec<Value>,
}

impl Catalogue {
    pub async fn fetch(connection: &Connection) -> Result<Self, Error> {
        Ok(Self {
            tools: connection.list("tools/list", "tools").await?,
            resources: connection.list("resources/list", "resources").await?,
            resource_templates: connection
                .list("resources/templates/list", "resourceTemplates")
                .await?,
            prompts: connection.list("prompts/list", "prompts").await?,
        })
    }

    /// Tells whether a URI is one that some template serves.
    pub fn template_matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let parse = |entry| UriTemplate::parse(text(entry, "uriTemplate")).ok();
        let templates: Vec<UriTemplate> =
            self.resource_templates.iter().filter_map(parse).collect();
        move |uri| {
            templates
                .iter()
                .any(|template| matches!(template.matches(uri), Ok(Some(_))))
        }
    }
}
