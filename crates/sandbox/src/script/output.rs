//! What the model is told about a script.

const QUOTED_CHARACTERS: usize = 120;

/// How a script ended, as text for the model that wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// What it logged, and then what it returned.
    Finished(String),
    /// What it logged, the error with its line, and the calls that had taken effect.
    Failed(String),
}

/// Why a script did not finish.
pub(super) struct ScriptError {
    pub message: String,
    pub line: Option<usize>,
}

impl From<String> for ScriptError {
    fn from(message: String) -> Self {
        Self {
            message,
            line: None,
        }
    }
}

impl ScriptError {
    fn describe(self, code: &str) -> String {
        // An unclosed bracket is noticed after the last line.
        let quoted = self
            .line
            .and_then(|line| code.split('\n').zip(1..=line).last());
        let Some((source, line)) = quoted else {
            return self.message;
        };
        let source: String = source.trim().chars().take(QUOTED_CHARACTERS).collect();
        format!("{}\nat line {line}: {source}", self.message)
    }
}

/// What a script has logged and returned.
pub(super) struct Output {
    log: String,
    pub returned: Option<String>,
    most_bytes: usize,
}

impl Output {
    pub(super) fn new(most_bytes: usize) -> Self {
        Self {
            log: String::new(),
            returned: None,
            most_bytes,
        }
    }

    pub(super) fn log(&mut self, line: &str) {
        if self.log.len() <= self.most_bytes {
            self.log.push_str(line);
            self.log.push('\n');
        }
    }

    pub(super) fn into_success(mut self) -> Ending {
        let returned = self.returned.take();
        if returned.is_none() && self.log.is_empty() {
            return Ending::Finished("The script finished. It returned and logged nothing.".into());
        }
        Ending::Finished(self.log_followed_by(returned))
    }

    pub(super) fn into_error(
        mut self,
        error: ScriptError,
        code: &str,
        call_summary: Vec<String>,
    ) -> Ending {
        if let Some(returned) = self.returned.take() {
            self.log(&returned);
        }
        let text = self.log_followed_by(Some(error.describe(code)));
        Ending::Failed(
            [text]
                .into_iter()
                .chain(call_summary)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }

    /// If the two exceed the output limit together, the log is cut first.
    fn log_followed_by(self, ending: Option<String>) -> String {
        let log_room = self
            .most_bytes
            .saturating_sub(ending.as_ref().map_or(0, String::len));
        let log = self
            .log
            .strip_suffix('\n')
            .map(|log| self.cut(log, log_room));
        let ending = ending.map(|ending| self.cut(&ending, self.most_bytes));
        log.into_iter().chain(ending).collect::<Vec<_>>().join("\n")
    }

    fn cut(&self, text: &str, room: usize) -> String {
        if text.len() <= room {
            return text.to_owned();
        }
        let kept = &text[..text.floor_char_boundary(room)];
        format!(
            "{kept}… [truncated: the output limit is {} bytes]",
            self.most_bytes
        )
    }
}
