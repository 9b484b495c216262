//! Catalogues and queries on disk.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub fn read_array(path: &Path) -> Result<Vec<Value>> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let items: Vec<Value> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{} is not a JSON array", path.display()))?;
    ensure!(!items.is_empty(), "{} is empty", path.display());
    Ok(items)
}

/// A labelled query, and the names of the tools that answer it.
pub fn query_and_tools(entry: &Value) -> Result<(&str, &[Value])> {
    let query = entry["query"].as_str().context("an entry has no `query`")?;
    let tools = entry["tools"].as_array();
    Ok((query, tools.context("an entry has no `tools`")?))
}
