//! Compiles `type`, `enum` and `const`.

use serde_json::Value;

use super::node::{Constant, Node, Types};
use super::seen::Names;
use crate::json::RawJsonBuf;

pub(super) fn types(names: &Value) -> Result<Types, String> {
    let names = names
        .as_array()
        .map_or(std::slice::from_ref(names), Vec::as_slice);
    names.iter().try_fold(Types::NONE, |types, name| {
        Ok(types.or(name
            .as_str()
            .and_then(Types::named)
            .ok_or_else(|| format!("{name} is not a JSON Schema type"))?))
    })
}

/// Narrows `node` to `values`.
pub(super) fn restrict<'a>(node: &mut Node, values: impl IntoIterator<Item = &'a Value>) {
    let constant = |value: &Value| Constant {
        json: RawJsonBuf::trusted(value.to_string()),
        text: value.as_str().map(str::to_owned),
    };
    let values: Vec<_> = values
        .into_iter()
        .map(constant)
        .filter(|constant| node.allows_value(constant.json.raw()))
        .collect();
    node.types = node
        .types
        .and(values.iter().fold(Types::NONE, |types, constant| {
            types.or(Types::of(constant.json.raw()))
        }));
    node.values = Some(values);
}

/// The values of a union that only lists distinct strings, as an enum with documented variants does.
pub(super) fn unit_variants(branches: &[Value]) -> Option<Vec<&Value>> {
    let mut names = Vec::new();
    for branch in branches {
        let mut lists = 0;
        for (keyword, value) in branch.as_object()? {
            match keyword.as_str() {
                "const" => names.push(value),
                "enum" => names.extend(value.as_array()?),
                "type" if value == "string" => continue,
                "title" | "description" | "deprecated" => continue,
                _ => return None,
            }
            lists += 1;
        }
        if lists != 1 {
            return None;
        }
    }
    let mut distinct = Names::default();
    for name in &names {
        distinct.insert(name.as_str()?.into());
    }
    (distinct.len() == names.len()).then_some(names)
}
