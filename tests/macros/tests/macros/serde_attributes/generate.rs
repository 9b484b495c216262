//! Random values that a JSON Schema allows.

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub struct Generator<'a> {
    pub root: &'a Value,
    pub random: Rng,
}

fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

impl Generator<'_> {
    fn pick<'v, T>(&mut self, items: &'v [T]) -> &'v T {
        &items[self.random.usize(..items.len())]
    }

    /// Most of these are valid. The caller asks another validator which.
    pub fn value(&mut self, schema: &Value, depth: usize) -> Value {
        if depth > 12 {
            return Value::Null;
        }
        let mut parts: Vec<&Value> = list(schema, "allOf").iter().collect();
        parts.extend(
            schema["$ref"]
                .as_str()
                .and_then(|target| self.root.pointer(&target[1..])),
        );
        for branches in [list(schema, "oneOf"), list(schema, "anyOf")] {
            parts.extend((!branches.is_empty()).then(|| self.pick(branches)));
        }
        let mut value = self.own(schema, depth);
        for part in parts {
            match (&mut value, self.value(part, depth + 1)) {
                (Value::Object(members), Value::Object(more)) => members.extend(more),
                (Value::Null, more) => value = more,
                _ => {}
            }
        }
        value
    }

    fn own(&mut self, schema: &Value, depth: usize) -> Value {
        if let Some(constant) = schema.get("const") {
            return constant.clone();
        }
        if let values @ [_, ..] = list(schema, "enum") {
            return self.pick(values).clone();
        }
        let kind = match list(schema, "type") {
            [] => &schema["type"],
            several => self.pick(several),
        };
        let is_number = schema["description"]
            .as_str()
            .is_some_and(|text| text.contains("number in a string"));
        match kind.as_str() {
            Some("boolean") => self.random.bool().into(),
            Some("integer") => self.random.u8(..).into(),
            Some("number") => (self.random.f64() * 10_f64.powi(self.random.i32(-20..20))).into(),
            Some("string") if is_number => self.random.u8(..).to_string().into(),
            Some("string") => json!(self.pick(&["", "null", "42", "true", "{}", "é\u{2028}\"x"])),
            Some("array") if schema.get("prefixItems").is_some() => list(schema, "prefixItems")
                .iter()
                .map(|item| self.value(item, depth + 1))
                .collect(),
            Some("array") => (0..self.random.usize(..3))
                .map(|_| self.value(&schema["items"], depth + 1))
                .collect(),
            Some("object") => {
                let mut members = Map::new();
                for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                    if list(schema, "required").contains(&json!(name)) || self.random.u8(..3) > 0 {
                        members.insert(name.clone(), self.value(property, depth + 1));
                    }
                }
                let patterned = schema["patternProperties"]
                    .as_object()
                    .into_iter()
                    .flat_map(Map::values);
                for rest in patterned.chain([
                    &schema["additionalProperties"],
                    &schema["unevaluatedProperties"],
                ]) {
                    if rest.is_object() && self.random.bool() {
                        members.insert(self.random.u8(..).to_string(), self.value(rest, depth + 1));
                    }
                }
                members.into()
            }
            _ => Value::Null,
        }
    }
}
