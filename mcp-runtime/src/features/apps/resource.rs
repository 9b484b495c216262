//! Makes the resource that holds a tool's page, and links the tool to it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::page::{BUILT_IN, CLIENT};
use crate::catalogue::VIEW_PREFIX;
use crate::handler::{AppOptions, Item, ViewOptions};
use crate::protocol::capabilities::VIEW_MIME_TYPE;
use crate::{Resource, ResourceContents};

const CLIENT_TAG: &str = "<script data-mcp-client></script>";
const TOOL_SLOT: &str = "/*TOOL*/null";

pub(super) fn prepare(tool: &mut Item) -> Result<Option<Item>, String> {
    let Some(AppOptions { view, app_only, .. }) = tool.tool.app.clone() else {
        return Ok(None);
    };
    let uri = format!("{VIEW_PREFIX}{}", tool.name());
    let link = tool.label.meta.entry("ui").or_insert_with(|| json!({}));
    let link = link
        .as_object_mut()
        .ok_or("`_meta.ui` must be a JSON object")?;
    link.extend(app_only.then(|| ("visibility".to_owned(), json!(["app"]))));
    link.extend(
        view.is_some()
            .then(|| ("resourceUri".to_owned(), json!(uri))),
    );
    let Some(view) = view else { return Ok(None) };

    let is_misspelt = |page: &str| page.contains("data-mcp-client") && !page.contains(CLIENT_TAG);
    if view.html.as_deref().is_some_and(is_misspelt) {
        return Err(format!(
            "the view must ask for its script with exactly `{CLIENT_TAG}`"
        ));
    }
    let (settings, name) = (settings(&view)?, format!("{}_view", tool.name()));
    let (about, output) = (
        json!({"name": tool.name(), "title": tool.label.title}),
        tool.tool.output_schema.clone(),
    );
    let own_settings = settings.clone();
    let read = move |_, _: Value| {
        let page = ResourceContents::text(html(&view, about.clone(), output.as_ref()))
            .with_meta("ui", own_settings.clone());
        async { Ok(page) }
    };
    let description = format!("The page that draws the results of {}.", tool.name());
    let mut page = Resource::new(name, uri, read)
        .mime_type(VIEW_MIME_TYPE)
        .description(description)
        .meta("ui", settings)
        .item;
    page.scope.clone_from(&tool.scope);
    Ok(Some(page))
}

fn settings(view: &ViewOptions) -> Result<Value, String> {
    let mut policy = serde_json::Map::new();
    for (key, origin) in &view.origins {
        // Hosts paste these into a header, where a space or a semicolon would add to the policy.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-.*:[]".contains(letter);
        let host = ["https://", "wss://", "http://", "ws://"]
            .iter()
            .find_map(|scheme| origin.strip_prefix(scheme));
        if !host.is_some_and(|host| !host.is_empty() && host.chars().all(is_plain)) {
            return Err(format!(
                "the view allows `{origin}`, which is not an origin such as https://api.example.com"
            ));
        }
        policy
            .entry(*key)
            .or_insert_with(|| json!([]))
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.push(json!(origin)));
    }
    Ok(json!({"csp": policy, "prefersBorder": true}))
}

fn html(view: &ViewOptions, mut about: Value, output: Option<&Arc<Value>>) -> String {
    if let Some(own) = &view.html {
        return own.trim_start_matches('\u{feff}').replacen(
            CLIENT_TAG,
            &format!("<script>{CLIENT}</script>"),
            1,
        );
    }
    about["outputSchema"] = json!(output.map(|schema| &**schema));
    // Without `<`, no description can end the script that holds it.
    BUILT_IN.replacen(TOOL_SLOT, &about.to_string().replace('<', "\\u003c"), 1)
}
