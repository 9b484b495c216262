//! JSON text checked against a compiled schema, and repaired where it has one meaning.
//!
//! Everything works on slices of the text, so no number is ever rounded and no tree is built.

mod check;
mod compile;
mod decimal;
mod format;
mod graph;
mod json;
mod limit;
mod node;
mod pattern;
mod problems;
mod repair;
mod seen;
mod values;

use serde_json::Value;

use super::DateOrder;
use check::Checker;
use node::{Node, ROOT};
use problems::Problems;

/// How forgiving a [`Validator`] is.
#[derive(Clone, Debug)]
pub struct Options {
    /// Repair what has one meaning, rather than only explain it.
    pub repair: bool,
    /// Drop unknown names, rather than refuse them.
    pub ignore_unknown: bool,
    /// How to read `03/04/2026`.
    pub date_order: Option<DateOrder>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            repair: true,
            ignore_unknown: false,
            date_order: None,
        }
    }
}

/// A compiled JSON Schema.
#[derive(Debug)]
pub struct Validator {
    nodes: Vec<Node>,
    /// Several schemas may describe one value, each knowing only some of its names.
    layered: bool,
}

impl Validator {
    /// Compiles `schema`, or says what is wrong with it.
    pub fn new(schema: &Value) -> Result<Self, String> {
        let nodes = compile::compile(schema)?;
        let layered = nodes.iter().any(Node::is_layered);
        Ok(Self { nodes, layered })
    }

    /// Whether the well-formed `json` is valid, and fit for serde as it stands.
    pub fn accepts(&self, json: &str, options: &Options) -> bool {
        let json = json.trim_ascii();
        // The streaming check judges names one schema at a time, which is too harsh on layers.
        Checker::new(&self.nodes, json.len()).is_clean(ROOT, json)
            || (self.layered
                && repair::repair(&self.nodes, json, options)
                    .is_ok_and(|repaired| repaired == json))
    }

    /// The well-formed `json` made valid, or everything that is wrong with it.
    pub fn repair(&self, json: &str, options: &Options) -> Result<String, Problems> {
        repair::repair(&self.nodes, json.trim_ascii(), options).map(String::from)
    }
}
