//! The slow path: repairs what has one meaning, and explains the rest.
//!
//! Each value is mended against all of its schemas at once. For a union every plausible branch is
//! tried, and the one that changes least wins.

mod array;
mod describe;
mod object;
mod outcome;
mod scalar;
mod schemas;
mod union;

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::Options;
use super::check::Checker;
use super::json::{self, Kind};
use super::node::{Id, Node, ROOT, Types};
use super::problems::{Path, Problems, echo};
use outcome::Outcome;
use schemas::Schemas;

/// serde_json reads nothing deeper.
const DEEPEST_VALUE: usize = 127;
/// Keeps the recursion well inside a thread's stack.
const DEEPEST_CALL: usize = 400;
/// What mending one value against one schema costs, in the checker's unit of bytes read.
const VISIT: usize = 64;

pub(super) fn repair<'j>(
    nodes: &[Node],
    json: &'j str,
    options: &Options,
) -> Result<Cow<'j, str>, Problems> {
    let absent = json.is_empty() || (json == "null" && nodes[ROOT].types == Types::OBJECT);
    let json = if absent { "{}" } else { json };
    let mut mender = Mender {
        nodes,
        options,
        checker: Checker::new(nodes, json.len()),
        document: json.as_bytes().as_ptr_range(),
        outcomes: HashMap::new(),
        trials: 0,
        depth: 0,
    };
    let Outcome {
        replacement,
        mut problems,
        ..
    } = mender.mend(&[ROOT], json, &Path::Root);
    let repaired = replacement.map_or(Cow::Borrowed(json), Cow::Owned);
    // The checker has the last word, so that no interplay of keywords lets bad input through.
    if problems.count() == 0 && !mender.checker.is_valid(ROOT, &repaired) {
        problems.add(|| "the arguments do not match the schema".to_owned());
    }
    if mender.checker.is_exhausted() {
        problems = Problems::default();
        problems.add(|| "the arguments are too deeply nested or too complex to check".to_owned());
    }
    if problems.count() == 0 {
        Ok(repaired)
    } else {
        Err(problems)
    }
}

struct Mender<'a> {
    nodes: &'a [Node],
    options: &'a Options,
    checker: Checker<'a>,
    document: Range<*const u8>,
    /// What became of containers of the document, in case another branch leads to them again.
    outcomes: HashMap<(Vec<Id>, *const str), Outcome>,
    /// How many unions or conditions are being tried out.
    trials: usize,
    depth: usize,
}

impl<'a> Mender<'a> {
    /// Mends `value`, to which all of `ids` apply.
    fn mend(&mut self, ids: &[Id], value: &str, path: &Path<'_>) -> Outcome {
        let memorable = self.trials > 0
            && Kind::of(value).is_container()
            && self.document.contains(&value.as_ptr());
        let key = memorable.then(|| (ids.to_vec(), std::ptr::from_ref(value)));
        if let Some(outcome) = key.as_ref().and_then(|key| self.outcomes.get(key)) {
            return outcome.clone();
        }
        if ids.iter().all(|id| self.checker.is_clean(*id, value)) {
            return Outcome::default();
        }
        let outcome = self.settle(Schemas::of(self.nodes, ids), value, path);
        if let Some(key) = key {
            self.outcomes.insert(key, outcome.clone());
        }
        outcome
    }

    /// Decides the open unions and conditions of `schemas`, one at a time, and then mends.
    fn settle(&mut self, mut schemas: Schemas<'a>, value: &str, path: &Path<'_>) -> Outcome {
        let too_deep = self.depth == DEEPEST_CALL || path.depth() > DEEPEST_VALUE;
        if !self.checker.spend(if too_deep {
            usize::MAX
        } else {
            VISIT * schemas.ids.len() + value.len()
        }) {
            return Outcome::problem(String::new);
        }
        self.depth += 1;
        let outcome = if !schemas.types().has(Types::of(value)) {
            self.convert(schemas, value, path)
        } else if let Some(union) = schemas.unions.pop() {
            self.choose(&schemas, union, value, path)
        } else if !schemas.conditional.is_empty() {
            self.decide_conditions(&mut schemas, value, path);
            self.settle(schemas, value, path)
        } else {
            self.contents(&schemas, value, path)
        };
        self.depth -= 1;
        outcome
    }

    /// Mends a value of the wrong type, which only a string that spells the right one survives.
    fn convert(&mut self, schemas: Schemas<'a>, value: &str, path: &Path<'_>) -> Outcome {
        let inner = scalar::unquote(value, DEEPEST_VALUE - path.depth())
            .filter(|inner| schemas.types().has(Types::of(inner)));
        match inner {
            Some(inner) if self.options.repair => {
                self.settle(schemas, &inner, path).after_repair(inner)
            }
            _ => Outcome::mismatch(describe::mismatch(
                &describe::schemas(&schemas),
                schemas.types(),
                value,
                path,
            )),
        }
    }

    /// Adds the schemas that `if` and `dependentSchemas` call for, judging by the repaired value.
    fn decide_conditions(&mut self, schemas: &mut Schemas<'a>, value: &str, path: &Path<'_>) {
        let conditional = std::mem::take(&mut schemas.conditional);
        self.trials += 1;
        let trial = self.contents(
            &Schemas {
                open: true,
                ..schemas.clone()
            },
            value,
            path,
        );
        self.trials -= 1;
        let value = trial.text(value);
        for node in conditional {
            if let Some(condition) = &node.condition {
                schemas.mention(condition.test);
                let branch = if self.checker.is_valid(condition.test, value) {
                    condition.then
                } else {
                    condition.otherwise
                };
                branch.into_iter().for_each(|id| schemas.refine(id));
            }
            for (name, id) in node.object.iter().flat_map(|object| &object.dependents) {
                if Kind::of(value) == Kind::Object && json::member(value, name).is_some() {
                    schemas.refine(*id);
                }
            }
        }
    }

    /// Mends a value of the right type, against schemas that leave nothing to decide.
    fn contents(&mut self, schemas: &Schemas<'a>, value: &str, path: &Path<'_>) -> Outcome {
        let mut outcome = match Kind::of(value) {
            Kind::Object => self.object(schemas, value, path),
            Kind::Array => self.array(schemas, value, path),
            _ => scalar::mend(schemas, value, path, self.options),
        };
        for node in schemas.nodes() {
            let text = outcome.replacement.as_deref().unwrap_or(value);
            if !node.lists(text) {
                outcome.mismatch = true;
                outcome
                    .problems
                    .add(|| describe::unlisted(node.values.iter().flatten(), text, path));
            }
            if outcome.problems.count() > 0 {
                continue;
            }
            if node.not.is_some_and(|id| self.checker.is_valid(id, text)) {
                outcome
                    .problems
                    .add(|| format!("{path}: the schema rules out {}", echo(text)));
            }
            for union in node.unions.iter().filter(|union| union.exclusive) {
                if union
                    .branches
                    .iter()
                    .filter(|id| self.checker.is_valid(**id, text))
                    .count()
                    > 1
                {
                    outcome.problems.add(|| {
                        format!(
                            "{path}: {} fits several alternatives, and must fit exactly one",
                            echo(text)
                        )
                    });
                }
            }
        }
        outcome
    }
}
