//! Walks well-formed JSON text without parsing it. A value is its slice, with no space around it.

use std::borrow::Cow;

use super::decimal::Decimal;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    #[inline]
    pub(super) fn of(value: &str) -> Self {
        match value.as_bytes().first() {
            Some(b'"') => Self::String,
            Some(b'{') => Self::Object,
            Some(b'[') => Self::Array,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'n') | None => Self::Null,
            Some(_) => Self::Number,
        }
    }

    pub(super) fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }
}

/// The items of an array; of an object, its keys and values in turn.
pub(super) fn items(container: &str) -> impl Iterator<Item = &str> {
    let bytes = container.as_bytes();
    let mut at = 1;
    std::iter::from_fn(move || {
        while matches!(bytes.get(at)?, b',' | b':' | ..=b' ') {
            at += 1;
        }
        let start = at;
        at = match bytes[at] {
            b']' | b'}' => return None,
            b'"' => string_end(bytes, at),
            b'[' | b'{' => container_end(bytes, at),
            _ => {
                at + bytes[at..]
                    .iter()
                    .position(|byte| matches!(byte, b',' | b']' | b'}' | ..=b' '))?
            }
        };
        container.get(start..at)
    })
}

/// The members of an object: each key as a JSON string, and its value.
pub(super) fn members(object: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut items = items(object);
    std::iter::from_fn(move || Some((items.next()?, items.next()?)))
}

/// The value of the first member called `name`.
pub(super) fn member<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    members(object)
        .find(|(key, _)| text(key) == name)
        .map(|(_, value)| value)
}

#[inline]
fn string_end(bytes: &[u8], start: usize) -> usize {
    /// Up to here a plain loop beats the set-up of a vectorised search.
    const SHORT: usize = 24;
    let mut at = start + 1;
    while let Some(byte) = bytes.get(at) {
        at += match byte {
            b'"' => return at + 1,
            b'\\' => 2,
            _ if at - start < SHORT => 1,
            _ => memchr::memchr2(b'"', b'\\', &bytes[at..]).unwrap_or(bytes.len()),
        };
    }
    bytes.len()
}

fn container_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 0_usize;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = string_end(bytes, at) - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return at + 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

fn unquoted(string: &str) -> &str {
    string
        .get(1..string.len().saturating_sub(1))
        .unwrap_or_default()
}

/// What a JSON string says. One with half a surrogate pair says nothing, so stays escaped.
#[inline]
pub(super) fn text(string: &str) -> Cow<'_, str> {
    let raw = unquoted(string);
    if raw.as_bytes().contains(&b'\\') {
        serde_json::from_str(string).map_or(Cow::Borrowed(raw), Cow::Owned)
    } else {
        Cow::Borrowed(raw)
    }
}

/// The number of characters in a JSON string, counted without unescaping it.
pub(super) fn length(string: &str) -> usize {
    let mut rest = unquoted(string);
    let mut length = 0;
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (size, characters) = match escape.as_bytes() {
            // The low half of a surrogate pair was counted with the high half.
            [b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..] => (5, 0),
            [b'u', ..] => (5, 1),
            _ => (1, 1),
        };
        length += plain.chars().count() + characters;
        rest = escape.get(size..).unwrap_or_default();
    }
    length + rest.chars().count()
}

/// `text` as a JSON string.
pub(super) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A spelling that two values share exactly when JSON Schema calls them equal.
pub(super) fn canonical(value: &str) -> String {
    match Kind::of(value) {
        Kind::Null | Kind::Boolean => value.to_owned(),
        Kind::Number => Decimal::new(value).canonical(),
        Kind::String => quote(&text(value)),
        Kind::Array => format!(
            "[{}]",
            items(value).map(canonical).collect::<Vec<_>>().join(",")
        ),
        Kind::Object => {
            let mut members: Vec<_> = members(value)
                .map(|(key, value)| format!("{}:{}", canonical(key), canonical(value)))
                .collect();
            members.sort_unstable();
            format!("{{{}}}", members.join(","))
        }
    }
}

/// The positions of the first two equal items of an array.
pub(super) fn first_repeat(array: &str) -> Option<(usize, usize)> {
    let mut positions = std::collections::HashMap::new();
    items(array)
        .enumerate()
        .find_map(|(index, item)| Some((positions.insert(canonical(item), index)?, index)))
}

/// Whether `text` is one JSON value, nested no deeper than `depth`.
pub(super) fn is_well_formed(text: &str, depth: usize) -> bool {
    fn fits(value: &str, depth: usize) -> bool {
        !Kind::of(value).is_container()
            || (depth > 0 && items(value).all(|item| fits(item, depth - 1)))
    }
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() && fits(text, depth)
}
