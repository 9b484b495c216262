//! The streaming check: yes or no, with no tree and, for ordinary schemas, no allocation.

use std::collections::HashMap;

use super::json::{self, Kind};
use super::limit;
use super::node::{ArrayRules, Id, Node, ObjectRules, StringRules, Types, Union};
use super::seen::{Names, Positions, Seen};

/// Work is counted in bytes read; a visit to a node counts as this many.
const VISIT: usize = 8;
/// Keeps the recursion well inside a thread's stack.
const DEEPEST: usize = 768;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mode {
    /// JSON Schema as specified.
    Standard,
    /// Also refuses unknown names, repeated names, and integers that serde cannot read.
    Clean,
}

type Question = (Id, *const str, Mode);

/// Checks the values of one document, within a budget that grows linearly with its size.
pub(super) struct Checker<'a> {
    nodes: &'a [Node],
    work: usize,
    budget: usize,
    depth: usize,
    /// Unions can reach one value by exponentially many ways. Past this much work, which ordinary
    /// input never needs, verdicts are remembered.
    remember_after: usize,
    verdicts: Option<HashMap<Question, Option<Seen>>>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(nodes: &'a [Node], size: usize) -> Self {
        let budget = size.saturating_mul(256).saturating_add(1 << 25);
        Self {
            nodes,
            work: 0,
            budget,
            depth: 0,
            remember_after: 0,
            verdicts: None,
        }
    }

    /// Whether `value` is valid, and needs no repair.
    pub(super) fn is_clean(&mut self, id: Id, value: &str) -> bool {
        self.start(value);
        self.passes(id, value, Mode::Clean) && !self.is_exhausted()
    }

    /// Whether `value` is valid by the letter of JSON Schema.
    pub(super) fn is_valid(&mut self, id: Id, value: &str) -> bool {
        self.start(value);
        self.passes(id, value, Mode::Standard) && !self.is_exhausted()
    }

    /// The members of `object` that `id` knows, if it has no quarrel with any but the unknown ones.
    pub(super) fn known_members(&mut self, id: Id, object: &str) -> Option<Positions> {
        self.start(object);
        let mut seen = Seen::default();
        self.apply(id, object, Mode::Clean, &mut seen)
            .then_some(seen.named)
    }

    /// Counts `work`, and says whether it is within the budget.
    pub(super) fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        !self.is_exhausted()
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.work > self.budget
    }

    fn start(&mut self, value: &str) {
        // Verdicts are kept by address, which another text may have taken over since.
        self.verdicts = None;
        self.remember_after = self
            .work
            .saturating_add(value.len().saturating_mul(24))
            .saturating_add(1 << 12);
    }

    /// Checks a value against all that is said of it.
    fn passes(&mut self, id: Id, value: &str, mode: Mode) -> bool {
        if self.nodes[id].simple && !Kind::of(value).is_container() {
            return self.spend(VISIT + value.len())
                && self.simple(id, value, Types::of(value), mode);
        }
        let mut seen = Seen::default();
        self.apply(id, value, mode, &mut seen) && !(mode == Mode::Clean && seen.has_unknown_name())
    }

    /// The common case: a scalar against a simple node.
    fn simple(&self, id: Id, scalar: &str, kind: Types, mode: Mode) -> bool {
        let node = &self.nodes[id];
        let passes = |id: &Id| self.simple(*id, scalar, kind, mode);
        node.types.has(kind)
            && node.lists(scalar)
            && is_within_limits(node, scalar, mode)
            && node.all.iter().all(passes)
            && node
                .unions
                .iter()
                .all(|union| union.branches.iter().any(passes))
    }

    /// Checks a value against one of its schemas, filling in a `seen` that starts empty.
    fn apply(&mut self, id: Id, value: &str, mode: Mode, seen: &mut Seen) -> bool {
        let node = &self.nodes[id];
        if !self.spend(VISIT) || !node.types.has(Types::of(value)) {
            return false;
        }
        if self.depth == DEEPEST {
            return self.spend(usize::MAX);
        }
        let key =
            (self.work > self.remember_after).then_some((id, std::ptr::from_ref(value), mode));
        let key = key.filter(|_| {
            Kind::of(value).is_container() || !node.unions.is_empty() || node.all.len() > 1
        });
        if let Some(verdict) = key.and_then(|key| self.verdicts.as_ref()?.get(&key)) {
            return verdict
                .as_ref()
                .map(|known| seen.clone_from(known))
                .is_some();
        }
        self.depth += 1;
        let passed = node.lists(value)
            && self.in_place(node, value, mode, seen)
            && self.own(node, value, mode, seen);
        self.depth -= 1;
        if let Some(key) = key {
            self.verdicts
                .get_or_insert_default()
                .insert(key, passed.then(|| seen.clone()));
        }
        passed
    }

    fn attempt(&mut self, id: Id, value: &str, mode: Mode) -> Option<Seen> {
        let mut seen = Seen::default();
        self.apply(id, value, mode, &mut seen).then_some(seen)
    }

    fn in_place(&mut self, node: &Node, value: &str, mode: Mode, seen: &mut Seen) -> bool {
        for &id in &node.all {
            let Some(part) = self.attempt(id, value, mode) else {
                return false;
            };
            seen.merge(&part);
        }
        for union in &node.unions {
            let Some(part) = self.union(union, value, mode) else {
                return false;
            };
            seen.merge(&part);
        }
        if let Some(condition) = &node.condition {
            let test = self
                .attempt(condition.test, value, Mode::Standard)
                .map(|part| seen.learn(&part));
            let branch = if test.is_some() {
                condition.then
            } else {
                condition.otherwise
            };
            if branch.is_some_and(|id| !self.refine(id, value, mode, seen)) {
                return false;
            }
        }
        node.not
            .is_none_or(|id| !self.passes(id, value, Mode::Standard))
    }

    fn refine(&mut self, id: Id, value: &str, mode: Mode, seen: &mut Seen) -> bool {
        self.attempt(id, value, mode)
            .map(|part| seen.learn(&part))
            .is_some()
    }

    fn union(&mut self, union: &Union, value: &str, mode: Mode) -> Option<Seen> {
        let branches = union.branches.iter().copied();
        if union.exclusive {
            let (chosen, seen) = branches
                .clone()
                .find_map(|id| Some((id, self.attempt(id, value, mode)?)))?;
            let rival = branches
                .filter(|id| *id != chosen)
                .any(|id| self.passes(id, value, Mode::Standard));
            return (!rival).then_some(seen);
        }
        let mut passed = branches.filter_map(|id| self.attempt(id, value, mode));
        let mut seen = passed.next()?;
        if Kind::of(value).is_container() {
            for other in passed {
                seen.learn(&other);
                // One branch that takes any name is enough.
                seen.listed = seen.listed.and(other.listed);
            }
        }
        Some(seen)
    }

    fn own(&mut self, node: &Node, value: &str, mode: Mode, seen: &mut Seen) -> bool {
        match Kind::of(value) {
            Kind::Array => node.array.as_ref().is_none_or(|rules| {
                self.spend(value.len()) && self.array(rules, value, mode, seen)
            }),
            Kind::Object => node.object.as_ref().is_none_or(|rules| {
                self.spend(value.len())
                    && self.members(rules, value, mode, seen)
                    && self.whole_object(rules, value, mode, seen)
            }),
            _ => self.spend(value.len()) && is_within_limits(node, value, mode),
        }
    }

    fn array(&mut self, rules: &ArrayRules, array: &str, mode: Mode, seen: &mut Seen) -> bool {
        seen.all_evaluated |= rules.items.is_some();
        let (mut length, mut matches) = (0, 0);
        for item in json::items(array) {
            let contained = rules
                .contains
                .is_some_and(|(id, _)| self.passes(id, item, Mode::Standard));
            let schema = rules.item(length).or_else(|| {
                rules
                    .unevaluated
                    .filter(|_| !contained && !seen.is_evaluated(length))
            });
            if schema.is_some_and(|id| !self.passes(id, item, mode)) {
                return false;
            }
            if !seen.all_evaluated && (contained || schema.is_some()) {
                seen.evaluated.insert(length);
            }
            matches += usize::from(contained);
            length += 1;
        }
        rules.length.allows(length)
            && rules
                .contains
                .is_none_or(|(_, count)| count.allows(matches))
            && !(rules.unique && json::first_repeat(array).is_some())
    }

    fn members(&mut self, rules: &ObjectRules, object: &str, mode: Mode, seen: &mut Seen) -> bool {
        let (mut count, mut required) = (0, 0);
        let mut present = Positions::default();
        let mut others = Names::default();
        for (key, value) in json::members(object) {
            let name = json::text(key);
            let index = rules
                .properties
                .iter()
                .position(|property| property.name == name);
            let listed = index.and_then(|index| rules.properties[index].schema);
            let mut described = listed.is_some();
            for (pattern, id) in &rules.patterns {
                if pattern.is_match(&name) {
                    described = true;
                    if !self.passes(*id, value, mode) {
                        return false;
                    }
                }
            }
            let schema = if described { listed } else { rules.additional };
            if schema.is_some_and(|id| !self.passes(id, value, mode))
                || rules.names.is_some_and(|id| !self.passes(id, key, mode))
            {
                return false;
            }
            if described {
                seen.evaluated.insert(count);
            }
            let first = match index {
                Some(index) => {
                    seen.named.insert(count);
                    let first = present.insert(index);
                    required += usize::from(first && rules.properties[index].required);
                    first
                }
                None => mode == Mode::Standard || others.insert(name),
            };
            if !first && mode == Mode::Clean {
                return false;
            }
            count += 1;
        }
        seen.all_evaluated |= rules.additional.is_some();
        seen.explicit |= rules.is_explicit();
        seen.listed = seen.listed.or(rules.listed.then_some(count));
        required == rules.required && rules.size.allows(count)
    }

    /// The rules that can be judged only once every member has been read.
    fn whole_object(
        &mut self,
        rules: &ObjectRules,
        object: &str,
        mode: Mode,
        seen: &mut Seen,
    ) -> bool {
        let has = |name| json::member(object, name).is_some();
        if rules
            .companions
            .iter()
            .any(|(name, other)| has(name) && !has(other))
            || rules
                .dependents
                .iter()
                .any(|(name, id)| has(name) && !self.refine(*id, object, mode, seen))
        {
            return false;
        }
        let Some(id) = rules.unevaluated else {
            return true;
        };
        let passed = json::members(object)
            .enumerate()
            .all(|(index, (_, value))| seen.is_evaluated(index) || self.passes(id, value, mode));
        seen.all_evaluated = true;
        passed
    }
}

#[inline]
fn is_within_limits(node: &Node, scalar: &str, mode: Mode) -> bool {
    match Kind::of(scalar) {
        Kind::Number => {
            limit::broken(&node.limits, scalar).is_none()
                && (mode == Mode::Standard || node.types.respell(scalar).is_none())
        }
        Kind::String => node
            .string
            .as_ref()
            .is_none_or(|rules| string(rules, scalar)),
        _ => true,
    }
}

fn string(rules: &StringRules, string: &str) -> bool {
    // A character takes 1 to 12 bytes of JSON, which settles most lengths without counting.
    let bytes = string.len().saturating_sub(2);
    let surely_fits = rules.length.allows(bytes) && rules.length.allows(bytes.div_ceil(12));
    if !surely_fits && !rules.length.allows(json::length(string)) {
        return false;
    }
    if rules.pattern.is_none() && rules.format.is_none() {
        return true;
    }
    let text = json::text(string);
    rules.format.is_none_or(|format| (format.allows)(&text))
        && rules
            .pattern
            .as_ref()
            .is_none_or(|pattern| pattern.is_match(&text))
}
