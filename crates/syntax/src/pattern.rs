//! The regular expressions of JSON Schema's `pattern` and `patternProperties`.

use regex_lite::Regex;

/// A compiled pattern.
#[derive(Debug)]
pub struct Pattern {
    source: String,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    /// Runs in linear time.
    Linear(Regex),
    /// Backtracks, but knows look-around, back-references and Unicode classes.
    #[cfg(feature = "ecma-patterns")]
    EcmaScript(regress::Regex),
}

impl Pattern {
    /// Compiles `source` with the linear engine if that can run it.
    pub fn new(source: &str) -> Result<Self, String> {
        let engine = match Regex::new(source) {
            Ok(regex) => Engine::Linear(regex),
            #[cfg(feature = "ecma-patterns")]
            Err(_) => Engine::EcmaScript(
                ecma_script(source)
                    .map_err(|error| format!("`{source}` is not a regular expression: {error}"))?,
            ),
            #[cfg(not(feature = "ecma-patterns"))]
            Err(error) => {
                return Err(format!(
                    "`{source}` is not a regular expression: {error} (look-around, back-references \
                     and `\\p{{…}}` need mcp-runtime's `ecma-patterns` feature)"
                ));
            }
        };
        Ok(Self {
            source: source.to_owned(),
            engine,
        })
    }

    /// Checks a pattern that will be published, since clients read it as JavaScript does.
    pub fn check(source: &str) -> Result<(), String> {
        check(source).map_err(|cause| match cause {
            // Cargo gives the macros the same features as the runtime, so this would fail at start-up.
            cause if cause.contains("not supported") => format!(
                "this pattern needs mcp-runtime's `ecma-patterns` feature, without which {cause}"
            ),
            cause => format!("this is not a regular expression in JavaScript's syntax: {cause}"),
        })
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Whether the pattern matches anywhere in `text`.
    pub fn is_match(&self, text: &str) -> bool {
        match &self.engine {
            Engine::Linear(regex) => regex.is_match(text),
            #[cfg(feature = "ecma-patterns")]
            Engine::EcmaScript(regex) => regex.find(text).is_some(),
        }
    }
}

/// Unicode mode refuses needless escapes such as `\_`, which many schemas have.
#[cfg(feature = "ecma-patterns")]
fn ecma_script(source: &str) -> Result<regress::Regex, regress::Error> {
    regress::Regex::with_flags(source, "u").or_else(|_| regress::Regex::new(source))
}

#[cfg(feature = "ecma-patterns")]
fn check(source: &str) -> Result<(), String> {
    ecma_script(source)
        .map(drop)
        .map_err(|error| error.to_string())
}

#[cfg(not(feature = "ecma-patterns"))]
use check_with_linear_engine as check;

#[cfg(any(test, not(feature = "ecma-patterns")))]
fn check_with_linear_engine(source: &str) -> Result<(), String> {
    // Escapes and classes are matched first, so that nothing inside them is taken for syntax.
    let rust_only = Regex::new(r"\\.|\[(?:\\.|[^\]\\])*\]|(\(\?P<|\(\?[a-zA-Z-]+\)|[*+?][*+])")
        .expect("a valid pattern");
    if let Some(found) = rust_only
        .captures_iter(source)
        .find_map(|groups| groups.get(1))
    {
        return Err(format!("JavaScript has no `{}`", found.as_str()));
    }
    Regex::new(source)
        .map(drop)
        .map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::{Pattern, check_with_linear_engine};

    #[test]
    fn what_only_the_other_engine_has_is_told_from_a_mistake() {
        for source in ["(?=a)", "(?<!x)", r"(a)\1", r"\p{L}"] {
            assert!(
                check_with_linear_engine(source)
                    .unwrap_err()
                    .contains("not supported"),
                "{source}"
            );
        }
    }

    #[test]
    fn a_pattern_is_judged_alike_with_and_without_the_feature() {
        for (source, is_valid) in [
            (r"^[A-Z]{2}-\d+?$", true),
            (r"(?<year>\d{4})|(?:a|b)*", true),
            (r"[(?i)*+]\*+\(?i\)", true),
            ("^[A-Z+$", false),
            ("(a", false),
            ("*a", false),
            ("a{2,1}", false),
            ("[z-a]", false),
            ("a++", false),
            ("(?i)abc", false),
            ("(?P<year>a)", false),
        ] {
            assert_eq!(
                check_with_linear_engine(source).is_ok(),
                is_valid,
                "{source}"
            );
            assert_eq!(Pattern::check(source).is_ok(), is_valid, "{source}");
        }
    }
}
