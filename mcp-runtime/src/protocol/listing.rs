//! How the server and its items are described to each revision.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::Object;
use super::metadata::{Annotations, Icon, Meta};
use super::revision::Revision;
use mcp_runtime_schema as schema;

/// What every item, and the server itself, is described by.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Label {
    pub name: String,
    pub title: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub icons: Vec<Icon>,
    #[serde(rename = "_meta", default)]
    pub meta: Meta,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hints {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(rename = "readOnlyHint", skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    #[serde(rename = "destructiveHint", skip_serializing_if = "Option::is_none")]
    pub destructive: Option<bool>,
    #[serde(rename = "idempotentHint", skip_serializing_if = "Option::is_none")]
    pub idempotent: Option<bool>,
    #[serde(rename = "openWorldHint", skip_serializing_if = "Option::is_none")]
    pub open_world: Option<bool>,
}

fn item(label: &Label, revision: Revision, fill: impl FnOnce(&mut Object<'_>)) -> Vec<u8> {
    let rich = revision.has_rich_metadata();
    let mut out = Vec::new();
    {
        let mut item = Object::new(&mut out);
        item.field("name", &label.name)
            .optional("title", label.title.as_ref().filter(|_| rich))
            .optional("description", label.description.as_ref());
        fill(&mut item);
        item.optional(
            "icons",
            Some(&label.icons).filter(|icons| !icons.is_empty() && revision.has_icons()),
        )
        .optional(
            "_meta",
            Some(&label.meta).filter(|meta| !meta.is_empty() && revision.sends_meta(meta)),
        );
    }
    out
}

pub(crate) fn tool(
    label: &Label,
    hints: &Hints,
    input: &Value,
    output: Option<&Value>,
    revision: Revision,
) -> Vec<u8> {
    let mut hints = hints.clone();
    if !revision.has_rich_metadata() {
        hints.title = label.title.clone().or(hints.title);
    }
    let fit = |schema| {
        if revision.has_boolean_properties() {
            Cow::Borrowed(schema)
        } else {
            Cow::Owned(schema::without_boolean_properties(schema))
        }
    };
    let output = output.map(fit);
    item(label, revision, |tool| {
        tool.field("inputSchema", &*fit(input));
        match output
            .as_deref()
            .filter(|_| revision.has_structured_content())
        {
            Some(output)
                if !schema::is_object(output)
                    && !revision.structured_content_may_be_any_value() =>
            {
                tool.field("outputSchema", &schema::wrap(output))
            }
            output => tool.optional("outputSchema", output),
        };
        tool.optional(
            "annotations",
            Some(hints).filter(|hints| *hints != Hints::default() && revision.has_tool_hints()),
        );
    })
}

/// `key` is `uri` or `uriTemplate`.
pub(crate) fn resource(
    label: &Label,
    (key, uri): (&str, &str),
    mime_type: Option<&str>,
    annotations: Option<&Annotations>,
    revision: Revision,
) -> Vec<u8> {
    item(label, revision, |resource| {
        resource
            .field(key, uri)
            .optional("mimeType", mime_type)
            .optional(
                "annotations",
                annotations.map(|annotations| annotations.clone().fit(revision)),
            );
    })
}

/// The arguments are the properties of `schema`.
pub(crate) fn prompt(label: &Label, schema: &Value, revision: Revision) -> Vec<u8> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = schema["properties"].as_object().into_iter().flatten();
    let arguments = properties.map(|(name, property)| {
        let mut argument = json!({"name": name});
        if let Some(description) = property.get("description") {
            argument["description"] = description.clone();
        }
        argument["required"] = required.iter().any(|other| other == name).into();
        argument
    });
    let arguments: Vec<_> = arguments.collect();
    item(label, revision, |prompt| {
        prompt.field("arguments", &arguments);
    })
}

/// The protocol's `Implementation`.
pub(crate) fn server(
    label: &Label,
    version: &str,
    website: Option<&str>,
    revision: Revision,
) -> Value {
    let mut server = json!({"name": label.name, "version": version});
    let optional = [
        ("title", revision.has_rich_metadata(), json!(label.title)),
        (
            "description",
            revision.has_icons(),
            json!(label.description),
        ),
        ("websiteUrl", revision.has_icons(), json!(website)),
        (
            "icons",
            revision.has_icons() && !label.icons.is_empty(),
            json!(label.icons),
        ),
    ];
    for (key, known, value) in optional {
        if known && !value.is_null() {
            server[key] = value;
        }
    }
    server
}

/// A URI or template with its spaces and non-ASCII letters escaped, as clients' URI types demand.
pub(crate) fn encoded(uri: &str) -> Cow<'_, str> {
    const UNSAFE: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>');
    percent_encoding::utf8_percent_encode(uri, UNSAFE).into()
}

/// Where the page of this cursor starts. The first page's cursor is empty.
pub(crate) fn page_start(cursor: &str) -> Result<usize, crate::Error> {
    match cursor {
        "" => Ok(0),
        number => number.parse().map_err(|_| bad_cursor()),
    }
}

/// The items of one page, and the cursor of the next.
pub(crate) fn page<T>(
    all: &[T],
    start: usize,
    size: usize,
) -> Result<(&[T], Option<String>), crate::Error> {
    let end = start.saturating_add(size).min(all.len());
    let page = all.get(start..end).ok_or_else(bad_cursor)?;
    Ok((page, (end < all.len()).then(|| end.to_string())))
}

pub(crate) fn bad_cursor() -> crate::Error {
    super::rpc_error::invalid_params(
        "the cursor is not valid for this list: start again without one",
    )
}
