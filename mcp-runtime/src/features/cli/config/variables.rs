//! The settings in `MCP_*` variables: `http.allowed_hosts` is `MCP_HTTP_ALLOWED_HOSTS`.

use std::ffi::{OsStr, OsString};

use mcp_runtime_syntax::{Tolerance, nearest_by};

use super::keys::{Keys, last_name};
use super::tree::{Assignment, Found, Node, Origin, Value};
use super::yaml;
use crate::settings::Auth;

const PREFIX: &str = "MCP_";
/// Variables of ours that hold secrets. They are read where they are used.
const NOT_SETTINGS: [&str; 3] = [Auth::TOKEN_VARIABLE, Auth::SECRET_VARIABLE, "MCP_STATE_KEY"];

pub(super) fn has_prefix(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
}

pub(super) fn name_of(key: &str) -> String {
    format!("{PREFIX}{}", key.replace('.', "_").to_ascii_uppercase())
}

/// Other programs use the prefix too, so an unknown name is never an error.
pub(super) fn read(
    environment: impl Iterator<Item = (OsString, OsString)>,
    keys: &Keys,
) -> Vec<Found> {
    let mut found = Vec::new();
    for (name, value) in environment {
        let name = name.to_string_lossy();
        if let Some(key) = keys.iter().find(|key| name_of(key) == name) {
            found.extend(assignment(key, &name, &value).transpose());
        } else if let Some(advice) = near_miss(&name, keys) {
            tracing::warn!("{name} is not a setting of this server, and is ignored; {advice}");
        }
    }
    found
}

fn assignment(key: &str, name: &str, value: &OsStr) -> Result<Option<Assignment>, String> {
    let text = value
        .to_str()
        .ok_or_else(|| format!("{name} is not valid Unicode"))?
        .trim();
    // Deployment templates leave unfilled variables empty, so an empty one counts as unset. For these
    // two it is an error instead, or authorization would be turned off unnoticed.
    if text.is_empty() && !matches!(key, "auth.issuer" | "auth.resource") {
        return Ok(None);
    }
    let is_json = text.starts_with('{')
        || text
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start().starts_with(['"', ']']));
    let value = match text {
        "" => Value::Null,
        _ if is_json => yaml::parse(&name.into(), text)?.value,
        _ => Value::Text(text.to_owned()),
    };
    Ok(Some(Assignment {
        key: key.to_owned(),
        node: Node {
            value,
            origin: Origin::Variable(name.to_owned()),
        },
    }))
}

pub(super) fn near_miss(name: &str, keys: &Keys) -> Option<String> {
    if NOT_SETTINGS.contains(&name) {
        return None;
    }
    let short = name.strip_prefix(PREFIX)?.to_ascii_lowercase();
    let settings = keys.iter().map(|key| (key, name_of(key)));
    let others = NOT_SETTINGS.map(|name| (&name[PREFIX.len()..], name.to_owned()));
    let without_section = || keys.iter().find(|key| last_name(key) == short).map(name_of);
    if let Some(meant) =
        nearest_by(&short, Tolerance::Typo, settings.chain(others)).or_else(without_section)
    {
        return Some(format!("did you mean {meant}?"));
    }
    let is_inside = |top: &&str| {
        short
            .strip_prefix(*top)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    };
    let top = keys.members("").into_iter().find(is_inside)?;
    let related: Vec<_> = keys
        .iter()
        .filter(|key| key.split('.').next() == Some(top))
        .map(name_of)
        .collect();
    Some(format!("there is {}", related.join(", ")))
}
