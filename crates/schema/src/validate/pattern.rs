//! The regular expressions of `pattern` and `patternProperties`.

#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) source: String,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    /// Runs in linear time.
    Linear(regex_lite::Regex),
    /// Backtracks, but knows look-around, back-references and Unicode classes.
    #[cfg(feature = "ecma-patterns")]
    EcmaScript(regress::Regex),
}

impl Pattern {
    pub(super) fn new(source: &str) -> Result<Self, String> {
        let engine = match regex_lite::Regex::new(source) {
            Ok(regex) => Engine::Linear(regex),
            // Unicode mode refuses needless escapes such as `\_`, which many schemas have.
            #[cfg(feature = "ecma-patterns")]
            Err(_) => regress::Regex::with_flags(source, "u")
                .or_else(|_| regress::Regex::new(source))
                .map(Engine::EcmaScript)
                .map_err(|error| format!("`{source}` is not a regular expression: {error}"))?,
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

    pub(super) fn is_match(&self, text: &str) -> bool {
        match &self.engine {
            Engine::Linear(regex) => regex.is_match(text),
            #[cfg(feature = "ecma-patterns")]
            Engine::EcmaScript(regex) => regex.find(text).is_some(),
        }
    }
}
