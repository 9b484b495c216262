//! JSON text checked against a compiled schema, and repaired where it has one meaning.
//!
//! Everything works on slices of the text, so no number is ever rounded and no tree is built.

mod check;
mod compile;
mod decimal;
mod equality;
mod format;
mod graph;
mod limit;
mod node;
mod options;
mod problems;
mod repair;
mod seen;
mod values;

use serde_json::Value;

use crate::json::RawJson;
use check::Checker;
use node::{Node, ROOT};
pub use options::Options;
pub use problems::Problems;

/// A compiled JSON Schema.
#[derive(Debug)]
pub struct Validator {
    nodes: Vec<Node>,
    /// Several schemas may describe one value, each knowing only some of its names.
    layered: bool,
    /// Some node [negates](Node::negates), so repeated keys need a check of their own.
    negates: bool,
}

impl Validator {
    /// Compiles `schema`, or says what is wrong with it.
    pub fn new(schema: &Value) -> Result<Self, String> {
        let nodes = compile::compile(schema)?;
        let layered = nodes.iter().any(Node::is_layered);
        let negates = nodes.iter().any(Node::negates);
        Ok(Self {
            nodes,
            layered,
            negates,
        })
    }

    /// Whether `json` is valid, and fit for serde as it stands.
    pub fn accepts(&self, json: RawJson<'_>, options: &Options) -> bool {
        let json = trim(json);
        let mut checker = Checker::new(&self.nodes, json.size());
        if checker.is_clean(ROOT, json) {
            return !self.negates || checker.is_valid_as_read(json);
        }
        // The streaming check looks for unknown names one schema at a time, so it refuses a name that
        // only another schema of the same value knows. Repair considers all of them together.
        self.layered
            && self
                .repair(json, options)
                .is_ok_and(|repaired| repaired == json.as_str())
    }

    /// The text of `json` made valid, or everything that is wrong with it.
    pub fn repair(&self, json: RawJson<'_>, options: &Options) -> Result<String, Problems> {
        repair::repair(&self.nodes, trim(json), options, self.negates)
    }
}

fn trim(json: RawJson<'_>) -> RawJson<'_> {
    RawJson::trusted(json.as_str().trim_ascii())
}
