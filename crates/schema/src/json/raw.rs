//! The text of one JSON value.

use std::borrow::Cow;
use std::fmt;

use super::reader::Reader;

/// The text of one well-formed JSON value, as it was sent. Unlike a parsed value it loses no digit,
/// and costs nothing to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RawJson<'a>(&'a str);

impl<'a> RawJson<'a> {
    pub const NULL: Self = Self("null");
    pub const EMPTY_OBJECT: Self = Self("{}");

    /// For text that has been checked, or that we wrote. Other text gives wrong answers, but no panic.
    #[inline]
    pub const fn trusted(text: &'a str) -> Self {
        Self(text)
    }

    #[inline]
    pub fn as_str(self) -> &'a str {
        self.0
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    #[inline]
    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// The content, if this is a string.
    pub fn string(self) -> Option<Cow<'a, str>> {
        super::string(self.0)
    }

    /// One member, if this is an object. Of a repeated key the last counts, as it does for serde_json.
    pub fn member(self, key: &str) -> Option<Self> {
        let mut found = None;
        Reader::new(self.0).object(|name, reader| {
            let value = reader.value()?;
            if name == key {
                found = Some(Self(value));
            }
            Some(())
        })?;
        found
    }
}

impl fmt::Display for RawJson<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0)
    }
}
