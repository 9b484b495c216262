//! Refuses the fields of a flattened `Option` when serde would drop them without a word.

use super::Repairer;
use super::alias::Neighbours;
use super::schemas::Schemas;
use crate::json::RawJson;
use crate::probe::Refusal;
use crate::validate::problems::{Path, Problems, list};

impl Repairer<'_> {
    /// `object` is valid, but its type may still fail to read a string that it parses.
    pub(super) fn lost_groups(
        &mut self,
        schemas: &Schemas<'_>,
        object: RawJson<'_>,
        path: &Path<'_>,
    ) -> Problems {
        let mut problems = Problems::default();
        for group in schemas.objects().flat_map(|rules| &rules.optional_groups) {
            if let Some(problem) = self.lost_group(schemas, group, object, path) {
                problems.add(|| problem);
            }
        }
        problems
    }

    fn lost_group(
        &mut self,
        schemas: &Schemas<'_>,
        group: &[String],
        object: RawJson<'_>,
        path: &Path<'_>,
    ) -> Option<String> {
        let is_own = |name: &str| group.iter().any(|own| own == name);
        let sent = object.members().find(|member| is_own(&member.name))?;
        let object = Neighbours::new(schemas, object, &sent.name)
            .after(&format!("{}:{}", sent.key, sent.value));
        let trace = self
            .aliases
            .trace(path, object.clone())
            .filter(|trace| !trace.failed && !trace.is_clean())?;
        if let Some(missing) = trace.missing().find(|name| is_own(name)) {
            let (noun, missing) = (path.noun(), Path::Member(path, missing));
            return Some(format!(
                "missing {noun} {missing}, which must come with `{}`",
                sent.name
            ));
        }
        // serde notices a repeat at the end only if it has read all that comes before.
        let repeated = format!("{},{}:null}}", object.strip_suffix('}')?, sent.key);
        let is_lost = self
            .aliases
            .trace(path, repeated)?
            .duplicates()
            .next()
            .is_none();
        let reason = trace
            .refusals
            .iter()
            .rev()
            .find_map(|refusal| match refusal {
                Refusal::Other(reason) => Some(reason.clone()),
                Refusal::WrongType(_, expected) => Some(format!("expected {expected}")),
                _ => None,
            });
        let names = list(
            group
                .iter()
                .map(|name| Path::Member(path, name).to_string()),
        );
        Some(format!(
            "one of {names} is invalid: {}",
            reason.filter(|_| is_lost)?
        ))
    }
}
