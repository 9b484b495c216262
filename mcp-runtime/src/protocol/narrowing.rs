//! The toolsets and the read-only mode that an HTTP request asks for.

use http::{HeaderMap, HeaderName};
use percent_encoding::percent_decode_str;

use crate::support::excerpt;

static TOOLSETS: HeaderName = HeaderName::from_static("x-mcp-toolsets");
static READ_ONLY: HeaderName = HeaderName::from_static("x-mcp-readonly");
/// A session on the legacy transport keeps what it asked for.
const LONGEST: usize = 4096;

/// Each mention narrows further, so none can undo another.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Narrowing {
    /// A toolset must be in each of these lists.
    pub toolsets: Vec<Vec<String>>,
    pub read_only: bool,
    /// A cache that goes by the URL could not tell this request from another.
    pub by_header: bool,
}

impl Narrowing {
    /// A quick test, which most requests fail.
    pub(crate) fn may_be_asked(query: Option<&str>, headers: &HeaderMap) -> bool {
        query.is_some()
            || headers
                .keys()
                .any(|name| name == TOOLSETS || name == READ_ONLY)
    }

    /// `None` if the request asks for nothing. With `has_toolsets` off, any that it names are ignored.
    pub(crate) fn read(
        query: Option<&str>,
        headers: &HeaderMap,
        has_toolsets: bool,
    ) -> Result<Option<Self>, String> {
        let mut narrowing = Self::default();
        for value in headers.get_all(&TOOLSETS).iter().filter(|_| has_toolsets) {
            narrowing.add_toolsets(&String::from_utf8_lossy(value.as_bytes()))?;
        }
        for value in headers.get_all(&READ_ONLY) {
            narrowing.read_only |=
                switch("X-MCP-Readonly", &String::from_utf8_lossy(value.as_bytes()))?;
        }
        narrowing.by_header = narrowing != Self::default();
        for pair in query.unwrap_or_default().split('&') {
            let (key, value) = pair
                .split_once('=')
                .unwrap_or((pair, if pair == "read_only" { "true" } else { "" }));
            let value = || {
                percent_decode_str(value)
                    .decode_utf8_lossy()
                    .replace('+', " ")
            };
            match key {
                "toolsets" if has_toolsets => narrowing.add_toolsets(&value())?,
                "read_only" => narrowing.read_only |= switch(key, &value())?,
                _ => {}
            }
        }
        Ok((narrowing != Self::default()).then_some(narrowing))
    }

    fn add_toolsets(&mut self, list: &str) -> Result<(), String> {
        let kept: usize = self
            .toolsets
            .iter()
            .flatten()
            .map(|name| name.len() + 32)
            .sum();
        if kept + list.len() + 32 * list.matches(',').count() > LONGEST {
            return Err("the list of toolsets is too long".to_owned());
        }
        let names: Vec<_> = list
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        self.toolsets.extend((!names.is_empty()).then_some(names));
        Ok(())
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.toolsets.extend(other.toolsets.iter().cloned());
        self.read_only |= other.read_only;
        self.by_header |= other.by_header;
    }

    pub(crate) fn allows(&self, toolset: Option<&str>, is_read_only: bool) -> bool {
        let is_chosen = |toolset| {
            self.toolsets
                .iter()
                .all(|names| names.iter().any(|name| name == toolset))
        };
        (is_read_only || !self.read_only) && toolset.is_none_or(is_chosen)
    }
}

fn switch(name: &str, value: &str) -> Result<bool, String> {
    match value.trim() {
        "" => Ok(false),
        word => mcp_runtime_syntax::yes_or_no(word)
            .ok_or_else(|| format!("{name} is `{}`; write true or false", excerpt(value))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_further_text_in_a_query_widens_it() {
        let mut random = fastrand::Rng::with_seed(16);
        let words = [
            "toolsets",
            "read_only",
            "=",
            "&",
            "&",
            ",",
            "a",
            "b",
            "%2C",
            "%",
            "+",
            "0",
            "é",
            "false",
        ];
        let mut narrowed = 0;
        for _ in 0..5000 {
            let more: String = (0..random.usize(..8))
                .map(|_| words[random.usize(..words.len())])
                .collect();
            if let Ok(read) = Narrowing::read(
                Some(&format!("toolsets=a&read_only=1&{more}")),
                &HeaderMap::new(),
                true,
            ) {
                let read = read.unwrap();
                assert!(
                    !read.allows(Some("b"), true)
                        && !read.allows(None, false)
                        && read.allows(None, true),
                    "{more}"
                );
                narrowed += 1;
            }
        }
        assert!(narrowed > 4000);
    }
}
