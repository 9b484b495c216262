//! Finds what a `$ref` points at. Nothing is ever fetched.

use std::cell::OnceCell;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// The part of `root` that a reference such as `#/$defs/Node` points at.
///
/// Gives `None` for anything but a JSON Pointer within the document: an anchor or a URI means
/// different things in different places, which only a [`Validator`](crate::Validator) keeps track of.
pub fn resolve_ref<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy();
    follow_pointer(root, &pointer).map(|(_, schema)| schema)
}

/// The key in `$defs` that a reference names, for callers whose definitions are not in a schema yet.
pub fn definition_name(reference: &str) -> Option<String> {
    let token = percent_decode_str(reference.strip_prefix("#/$defs/")?).decode_utf8_lossy();
    Some(unescape(&token))
}

/// A subschema, with what its references depend on.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    pub(crate) schema: &'a Value,
    /// The root, or the nearest enclosing schema with an `$id`.
    resource: &'a Value,
    /// The resources with a `$dynamicAnchor` that were entered on the way here, outermost first.
    scope: Vec<&'a Value>,
}

/// What makes two places the same.
pub(crate) type Identity = (*const Value, Vec<*const Value>);

impl<'a> Place<'a> {
    pub(crate) fn root(schema: &'a Value) -> Self {
        Self {
            schema,
            resource: schema,
            scope: Vec::new(),
        }
    }

    pub(crate) fn identity(&self) -> Identity {
        (
            self.schema,
            self.scope
                .iter()
                .map(|resource| std::ptr::from_ref(*resource))
                .collect(),
        )
    }

    pub(crate) fn child(&self, schema: &'a Value) -> Self {
        self.within(self.resource, schema)
    }

    fn within(&self, resource: &'a Value, schema: &'a Value) -> Self {
        let resource = if id(schema).is_some() {
            schema
        } else {
            resource
        };
        let mut scope = self.scope.clone();
        if !std::ptr::eq(resource, self.resource)
            && !scope
                .iter()
                .any(|entered| std::ptr::eq(*entered, self.resource))
            && search(self.resource, &|schema| {
                schema.get("$dynamicAnchor").is_some()
            })
            .is_some()
        {
            scope.push(self.resource);
        }
        Self {
            schema,
            resource,
            scope,
        }
    }
}

/// The resources of one schema document.
pub(crate) struct Document<'a> {
    root: &'a Value,
    /// Each resource by its URI. Most schemas never need this.
    resources: OnceCell<Vec<(String, &'a Value)>>,
}

impl<'a> Document<'a> {
    pub(crate) fn new(root: &'a Value) -> Self {
        Self {
            root,
            resources: OnceCell::new(),
        }
    }

    pub(crate) fn resolve(&self, from: &Place<'a>, reference: &str) -> Result<Place<'a>, String> {
        let (uri, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let resource = self.resource(from.resource, uri).ok_or_else(|| {
            format!("`{reference}` is outside the schema, and external references are not followed")
        })?;
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = if fragment.is_empty() || fragment.starts_with('/') {
            follow_pointer(resource, &fragment)
        } else {
            let legacy = format!("#{fragment}");
            let named = |schema: &Value| {
                schema["$anchor"] == *fragment
                    || schema["$dynamicAnchor"] == *fragment
                    || schema["$id"] == legacy
            };
            search(resource, &named).map(|schema| (resource, schema))
        };
        let (resource, schema) = found.ok_or_else(|| format!("`{reference}` points at nothing"))?;
        Ok(from.within(resource, schema))
    }

    /// As [`Self::resolve`], but the outermost `$dynamicAnchor` of the same name wins.
    pub(crate) fn resolve_dynamic(
        &self,
        from: &Place<'a>,
        reference: &str,
    ) -> Result<Place<'a>, String> {
        let target = self.resolve(from, reference)?;
        let name = reference.rsplit('#').next().unwrap_or_default();
        let named = |schema: &Value| schema["$dynamicAnchor"] == name;
        let mut scope = from
            .scope
            .iter()
            .chain([&from.resource])
            .filter(|_| named(target.schema));
        let outermost =
            scope.find_map(|resource| Some(from.within(resource, search(resource, &named)?)));
        Ok(outermost.unwrap_or(target))
    }

    fn resource(&self, current: &'a Value, uri: &str) -> Option<&'a Value> {
        if uri.is_empty() {
            return Some(current);
        }
        let resources = self.resources.get_or_init(|| {
            let mut resources = Vec::new();
            collect(self.root, "", &mut resources);
            resources
        });
        let base = resources
            .iter()
            .find(|(_, resource)| std::ptr::eq(*resource, current));
        let uri = join(base.map_or("", |(base, _)| base), uri);
        resources
            .iter()
            .find(|(known, _)| *known == uri)
            .map(|(_, resource)| *resource)
    }
}

/// The innermost resource on the way along a JSON Pointer, and the value at its end.
fn follow_pointer<'a>(root: &'a Value, pointer: &str) -> Option<(&'a Value, &'a Value)> {
    let mut tokens = pointer.split('/');
    tokens.next().filter(|first| first.is_empty())?;
    let (mut resource, mut value) = (root, root);
    for token in tokens {
        value = match value {
            Value::Array(items) => items.get(token.parse::<usize>().ok()?),
            other => other.get(unescape(token)),
        }?;
        if id(value).is_some() {
            resource = value;
        }
    }
    Some((resource, value))
}

fn unescape(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}

fn id(schema: &Value) -> Option<&str> {
    let id = schema.get("$id")?.as_str()?;
    (!id.starts_with('#')).then(|| id.trim_end_matches('#'))
}

/// `reference` relative to `base`.
fn join(base: &str, reference: &str) -> String {
    if reference
        .split('/')
        .next()
        .is_some_and(|first| first.contains(':'))
    {
        return reference.to_owned();
    }
    // `https://host/path` splits into three segments before its path.
    let fixed = if base.contains("://") { 3 } else { 0 };
    let mut segments: Vec<_> = base.split('/').collect();
    segments.truncate(if reference.starts_with('/') {
        fixed
    } else {
        fixed.max(segments.len() - 1)
    });
    for segment in reference.trim_start_matches('/').split('/') {
        match segment {
            "." => {}
            ".." => segments.truncate(fixed.max(segments.len().saturating_sub(1))),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}

/// The subschemas of a schema. What stands in `enum`, `default` or an unknown keyword is only data.
fn children(schema: &Value) -> impl Iterator<Item = &Value> {
    let keywords = schema.as_object().into_iter().flatten();
    keywords.flat_map(|(keyword, value)| match (holds(keyword), value) {
        (Holds::NamedSchemas, Value::Object(schemas)) => schemas.values().collect(),
        (Holds::Schemas, Value::Array(schemas)) => schemas.iter().collect(),
        (Holds::Schemas, schema) => vec![schema],
        _ => Vec::new(),
    })
}

/// What the value of a keyword is.
pub(crate) enum Holds {
    /// One schema, or a list of them.
    Schemas,
    NamedSchemas,
    Data,
}

pub(crate) fn holds(keyword: &str) -> Holds {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
        | "definitions" => Holds::NamedSchemas,
        "allOf"
        | "anyOf"
        | "oneOf"
        | "prefixItems"
        | "items"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else"
        | "contentSchema" => Holds::Schemas,
        _ => Holds::Data,
    }
}

fn collect<'a>(value: &'a Value, base: &str, resources: &mut Vec<(String, &'a Value)>) {
    let own = id(value).map(|id| join(base, id));
    children(value).for_each(|child| collect(child, own.as_deref().unwrap_or(base), resources));
    resources.extend(own.map(|uri| (uri, value)));
}

/// The first `wanted` schema of a resource, not counting the resources inside it.
fn search<'a>(value: &'a Value, wanted: &dyn Fn(&Value) -> bool) -> Option<&'a Value> {
    if wanted(value) {
        return Some(value);
    }
    children(value)
        .filter(|child| id(child).is_none())
        .find_map(|child| search(child, wanted))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{definition_name, resolve_ref};

    #[test]
    fn only_pointers_within_the_document_resolve() {
        let root = json!({ "$defs": { "a/b é": { "anyOf": [1, { "$anchor": "x" }] } } });
        assert_eq!(resolve_ref(&root, "#"), Some(&root));
        assert_eq!(
            resolve_ref(&root, "#/$defs/a~1b%20%C3%A9/anyOf/0"),
            Some(&json!(1))
        );
        for reference in ["", "#x", "#$defs", "#/$defs/c", "other.json#/$defs"] {
            assert_eq!(resolve_ref(&root, reference), None, "{reference}");
        }
        assert_eq!(
            definition_name("#/$defs/a~1b%20%C3%A9").as_deref(),
            Some("a/b é")
        );
    }
}
