//! Reads JSON text without building a tree.

mod raw;
mod reader;

use std::borrow::Cow;

pub use self::raw::RawJson;
pub use self::reader::Reader;

/// The content of a well-formed JSON value, if it is a string.
pub fn string(json: &str) -> Option<Cow<'_, str>> {
    let inside = json.strip_prefix('"')?.strip_suffix('"')?;
    if memchr::memchr(b'\\', inside.as_bytes()).is_some() {
        serde_json::from_str(json).ok().map(Cow::Owned)
    } else {
        Some(Cow::Borrowed(inside))
    }
}

/// One member of a well-formed JSON object, as the text that was sent.
pub fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    RawJson::trusted(object).member(key).map(RawJson::as_str)
}
