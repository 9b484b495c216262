//! When two JSON values are the same.

use std::collections::BinaryHeap;

use super::decimal::Decimal;
use super::seen::Names;
use crate::json::{Kind, RawJson, RawJsonBuf};

/// serde_json reads nothing deeper.
pub(super) const DEEPEST_VALUE: usize = 127;

/// A spelling that two values share exactly when JSON Schema calls them equal. Of a repeated key it
/// keeps the last.
pub(super) fn canonical(value: RawJson<'_>) -> RawJsonBuf {
    RawJsonBuf::trusted(match value.kind() {
        Kind::Null | Kind::Boolean => value.as_str().to_owned(),
        Kind::Number => Decimal::new(value.as_str()).canonical(),
        Kind::String => return RawJsonBuf::quote(&value.text()),
        Kind::Array => {
            let items: Vec<_> = value
                .items()
                .map(|item| canonical(item).into_string())
                .collect();
            format!("[{}]", items.join(","))
        }
        Kind::Object => {
            // A heap sorts with far less code to compile than a slice does.
            let (mut names, mut sorted) = (Names::default(), BinaryHeap::new());
            for member in Vec::from_iter(value.members()).into_iter().rev() {
                if names.insert(member.name).is_none() {
                    sorted.push(format!(
                        "{}:{}",
                        canonical(member.key).raw(),
                        canonical(member.value).raw()
                    ));
                }
            }
            format!("{{{}}}", sorted.into_sorted_vec().join(","))
        }
    })
}

/// The positions of the first two equal items of an array.
pub(super) fn first_repeat(array: RawJson<'_>) -> Option<(usize, usize)> {
    let mut seen = Names::default();
    let mut items = array.items().enumerate();
    items
        .find_map(|(index, item)| Some((seen.insert(canonical(item).into_string().into())?, index)))
}

/// Whether any object within `depth` levels of `value` has a key twice.
pub(super) fn has_repeated_key(value: RawJson<'_>, depth: usize) -> bool {
    let mut names = Names::default();
    let below = |child| has_repeated_key(child, depth - 1);
    depth > 0
        && (value.items().any(below)
            || value
                .members()
                .any(|member| names.insert(member.name).is_some() || below(member.value)))
}
