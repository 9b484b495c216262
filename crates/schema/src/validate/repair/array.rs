//! Repairs arrays.

use std::borrow::Cow;

use super::outcome::Outcome;
use super::schemas::Schemas;
use super::{Repairer, describe};
use crate::json::{RawJson, RawJsonBuf};
use crate::validate::equality;
use crate::validate::problems::Path;

impl<'a> Repairer<'a> {
    pub(super) fn array(
        &mut self,
        schemas: &Schemas<'a>,
        array: RawJson<'_>,
        path: &Path<'_>,
    ) -> Outcome {
        let all_rules = schemas.nodes().filter_map(|node| node.array.as_deref());
        let mut outcome = Outcome::default();
        let mut items: Vec<Cow<'_, str>> = Vec::new();
        for (index, item) in array.items().enumerate() {
            if outcome.problems.is_full() {
                return outcome;
            }
            let mut ids: Vec<_> = all_rules
                .clone()
                .filter_map(|rules| rules.item(index))
                .collect();
            if ids.is_empty()
                && !all_rules
                    .clone()
                    .filter_map(|rules| rules.contains)
                    .any(|(id, _)| self.checker.is_valid(id, item))
            {
                ids.extend(all_rules.clone().find_map(|rules| rules.unevaluated));
            }
            // A tuple's type depends on the position, so the items before this one stay.
            let is_tuple = all_rules.clone().any(|rules| index < rules.prefix.len());
            let holding = |json: &str| {
                let before = items.iter().take(if is_tuple { index } else { 0 });
                format!(
                    "[{}{json}]",
                    before.flat_map(|item| [&**item, ","]).collect::<String>()
                )
            };
            let repaired = self.repair(
                &ids,
                item,
                &Path::Within(&Path::Item(path, index), &holding),
            );
            items.push(
                outcome
                    .absorb(repaired)
                    .map_or(Cow::Borrowed(item.as_str()), |json| {
                        json.into_string().into()
                    }),
            );
        }
        if items.iter().any(|item| matches!(item, Cow::Owned(_))) {
            outcome.replacement = Some(RawJsonBuf::trusted(format!("[{}]", items.join(","))));
        }
        for rules in all_rules {
            if !rules.length.allows(items.len()) {
                outcome
                    .problems
                    .add(|| describe::miscount(rules.length, "item", items.len(), path));
            }
            if let Some((first, second)) = rules
                .unique
                .then(|| equality::first_repeat(outcome.json(array)))
                .flatten()
            {
                outcome.problems.add(|| {
                    format!(
                        "{path}: expected distinct items, but items {first} and {second} are equal"
                    )
                });
            }
            if let Some((id, count)) = rules.contains {
                let found = items
                    .iter()
                    .filter(|item| self.checker.is_valid(id, RawJson::trusted(item)))
                    .count();
                if !count.allows(found) {
                    let wanted = describe::schemas(&Schemas::of(self.nodes, &[id]));
                    outcome.problems.add(|| {
                        format!(
                            "{} (a match is {wanted})",
                            describe::miscount(count, "matching item", found, path)
                        )
                    });
                }
            }
        }
        outcome
    }
}
