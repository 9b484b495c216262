//! MCP Apps: pages that a host draws for a tool's results.
//!
//! Write `#[tool(view)]` for the built-in table, chart and card, or `#[tool(view = include_str!("page.html"))]`
//! for a page of your own. [`View`] does the same for a [`Tool`] that is built at run time.

mod page;
mod resource;

use serde_json::json;

use crate::handler::{AppOptions, ToolOptions, ViewOptions};
use crate::protocol::capabilities::{APPS_EXTENSION, VIEW_MIME_TYPE};
use crate::{Error, Extension, Server, Tool};

/// The page of a [`Tool`], and the origins that its content security policy allows. By default it allows none.
#[derive(Clone, Debug)]
#[must_use]
pub struct View(ViewOptions);

impl View {
    /// The page that draws any result from its output schema.
    pub fn built_in() -> Self {
        Self(ViewOptions::default())
    }

    /// A page of your own. `<script data-mcp-client></script>` in it is replaced by the script that speaks to the host.
    pub fn html(page: impl AsRef<str>) -> Self {
        Self(ViewOptions {
            html: Some(page.as_ref().into()),
            origins: Vec::new(),
        })
    }

    /// Lets the page make requests to this origin, such as `https://api.example.com`.
    pub fn connect(self, origin: impl Into<String>) -> Self {
        self.allow("connectDomains", origin.into())
    }

    /// Lets the page load scripts, styles, images, fonts and media from this origin.
    pub fn resources(self, origin: impl Into<String>) -> Self {
        self.allow("resourceDomains", origin.into())
    }

    /// Lets the page embed frames from this origin.
    pub fn frames(self, origin: impl Into<String>) -> Self {
        self.allow("frameDomains", origin.into())
    }

    fn allow(mut self, key: &'static str, origin: String) -> Self {
        self.0.origins.push((key, origin));
        self
    }
}

impl Tool {
    /// Has hosts with MCP Apps draw the tool's results, like `#[tool(view)]`.
    #[must_use]
    pub fn view(mut self, view: View) -> Self {
        options(&mut self.item.tool).view = Some(view.0);
        self
    }

    /// Keeps the tool for views to call, like `#[tool(app_only)]`. It is no access control.
    #[must_use]
    pub fn app_only(mut self) -> Self {
        options(&mut self.item.tool).app_only = true;
        self
    }
}

pub(crate) fn options(tool: &mut ToolOptions) -> &mut AppOptions {
    tool.app.get_or_insert(AppOptions {
        view: None,
        app_only: false,
        prepare: resource::prepare,
    })
}

pub(crate) fn install(server: &mut Server) -> Result<(), Error> {
    let config = &mut server.config;
    if config
        .handle
        .catalogue()
        .items()
        .any(|item| item.tool.app.is_some())
        && config.extensions.iter().all(|it| it.id != APPS_EXTENSION)
    {
        config
            .extensions
            .push(Extension::new(APPS_EXTENSION).settings(json!({"mimeTypes": [VIEW_MIME_TYPE]})));
    }
    Ok(())
}
