//! Shows a server's text without letting it drive the terminal.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

/// Prose is easier to read at this width even where there is more.
const COLUMNS: usize = 80;
const BOLD: &str = "\x1b[1m";
const DIM: &str = "\x1b[2m";
const RESET: &str = "\x1b[0m";

/// Where a command's result goes. A pipe or file gets text exactly as the server gave it.
pub(super) struct Output {
    writer: Box<dyn Write + Send>,
    is_terminal: bool,
    styled: bool,
}

impl Output {
    pub fn new(writer: impl Write + io::IsTerminal + Send + 'static) -> Self {
        let is_terminal = writer.is_terminal();
        let styled = is_terminal
            && understands_escapes()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self {
            writer: Box::new(writer),
            is_terminal,
            styled,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn text(&mut self, text: &str) -> io::Result<()> {
        let text = if self.is_terminal {
            neutralise(text)
        } else {
            text.into()
        };
        self.bytes(text.as_bytes())
    }

    /// Adds a line break unless `text` ends with one.
    pub fn line(&mut self, text: &str) -> io::Result<()> {
        self.text(text)?;
        if text.ends_with('\n') {
            Ok(())
        } else {
            self.bytes(b"\n")
        }
    }

    /// `lead` and then `text`, which on a terminal is wrapped between words and goes on at `indent`.
    pub fn paragraph(&mut self, lead: &str, indent: usize, text: &str) -> io::Result<()> {
        let mut line = lead.to_owned();
        for word in text.split_inclusive(' ') {
            let used = line.chars().count();
            if self.is_terminal && used > indent && used + word.trim_end().chars().count() > COLUMNS
            {
                self.line(line.trim_end())?;
                line = " ".repeat(indent);
            }
            line.push_str(word);
        }
        self.line(line.trim_end())
    }

    pub fn bold(&mut self, text: &str) -> io::Result<()> {
        self.in_style(BOLD, text)
    }

    pub fn dim(&mut self, text: &str) -> io::Result<()> {
        self.in_style(DIM, text)
    }

    pub fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        self.line(&serde_json::to_string_pretty(value)?)
    }

    /// A reader that has seen enough, as `head` does, is no failure, and must not hide one either.
    pub fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self
            .writer
            .write_all(bytes)
            .and_then(|()| self.writer.flush())
        {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }

    fn in_style(&mut self, style: &str, text: &str) -> io::Result<()> {
        if self.styled {
            self.bytes(format!("{style}{}{RESET}", neutralise(text)).as_bytes())
        } else {
            self.text(text)
        }
    }
}

/// Whether a terminal here is likely to act on ANSI escapes. The old Windows console prints them.
pub(super) fn understands_escapes() -> bool {
    match std::env::var_os("TERM") {
        Some(name) => name != "dumb",
        None => std::env::var_os("WT_SESSION").is_some(),
    }
}

/// Spells out the characters that could move the cursor, send a command or reorder text.
/// The spelling is JSON's, so JSON stays valid and means the same.
pub(super) fn neutralise(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_active(c) {
            let _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// Such as "1 tool" or "2 tools".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::neutralise;

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(
            neutralise("a\x1b[2Jb\rc\u{9b}\u{202e}\r\n\té"),
            "a\\u001b[2Jb\\u000dc\\u009b\\u202e\n\té"
        );
    }

    #[test]
    fn neutralised_json_means_the_same() {
        let mut rng = fastrand::Rng::with_seed(8);
        for _ in 0..500 {
            let text: String = (0..20).map(|_| rng.char('\0'..='\u{a0}')).collect();
            let shown = neutralise(&serde_json::to_string(&text).unwrap()).into_owned();
            assert!(!shown.contains(char::is_control));
            assert_eq!(serde_json::from_str::<String>(&shown).unwrap(), text);
        }
    }
}
