//! Splits the input into lines, in bounded memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

/// Enough of the end of a message to hold its id.
const TAIL: usize = 256;

pub(super) enum Line {
    Message(Vec<u8>),
    /// The start of a line that is over the limit. Its rest is skipped.
    TooLong(Vec<u8>),
    Blank,
}

pub(super) struct Input<R = File> {
    reader: BufReader<R>,
    limit: usize,
    in_long_line: bool,
    /// The last bytes that were read of the last long line.
    tail: Vec<u8>,
}

impl<R: Read> Input<R> {
    pub(super) fn new(source: R, limit: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(1 << 16, source),
            limit,
            in_long_line: false,
            tail: Vec::new(),
        }
    }

    /// `None` at the end of input. A last line needs no line break.
    pub(super) fn next_line(&mut self) -> Option<Line> {
        self.read_line()
            .inspect_err(|error| tracing::error!(%error, "cannot read standard input"))
            .ok()?
    }

    /// Whether the next line can be had without waiting.
    pub(super) fn has_line(&self) -> bool {
        !self.in_long_line && memchr::memchr(b'\n', self.reader.buffer()).is_some()
    }

    /// Skips the rest of the line that was too long, and gives its last bytes.
    pub(super) fn end_of_long_line(&mut self) -> Vec<u8> {
        // The next read meets the same error, and reports it.
        let _ = self.skip_long_line();
        std::mem::take(&mut self.tail)
    }

    fn skip_long_line(&mut self) -> std::io::Result<()> {
        while self.in_long_line {
            let read = self
                .reader
                .by_ref()
                .take(1 << 16)
                .read_until(b'\n', &mut self.tail)?;
            self.in_long_line = read > 0 && !self.tail.ends_with(b"\n");
            self.tail.drain(..self.tail.len().saturating_sub(TAIL));
        }
        Ok(())
    }

    fn read_line(&mut self) -> std::io::Result<Option<Line>> {
        self.skip_long_line()?;
        let mut line = Vec::new();
        let room = (self.limit as u64).saturating_add("\r\n".len() as u64);
        // `read_until` alone would do, but its search takes several times as long.
        if let Some(end) =
            memchr::memchr(b'\n', self.reader.buffer()).filter(|end| *end < self.limit)
        {
            line = self.reader.buffer()[..=end].to_vec();
            self.reader.consume(line.len());
        } else if self
            .reader
            .by_ref()
            .take(room)
            .read_until(b'\n', &mut line)?
            == 0
        {
            return Ok(None);
        }
        let ended = line.pop_if(|last| *last == b'\n').is_some();
        line.pop_if(|last| *last == b'\r');
        Ok(Some(if line.len() > self.limit {
            self.in_long_line = !ended;
            self.tail = line[line.len().saturating_sub(TAIL)..].to_vec();
            Line::TooLong(line)
        } else if line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&line)
            .trim_ascii()
            .is_empty()
        {
            Line::Blank
        } else {
            Line::Message(line)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_read_or_refused_whatever_its_ending() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let lines: Vec<_> = (0..8).map(|_| "x".repeat(random.usize(..14))).collect();
            let text: String = lines
                .iter()
                .flat_map(|line| [&**line, if random.bool() { "\r\n" } else { "\n" }])
                .collect();
            let mut input = Input::new(text.as_bytes(), 8);
            for line in &lines {
                match input.next_line().unwrap() {
                    Line::Message(bytes) => assert!(line.len() <= 8 && bytes == line.as_bytes()),
                    Line::TooLong(start) => assert!(line.len() > 8 && start.len() <= 10),
                    Line::Blank => assert!(line.is_empty()),
                }
            }
            assert!(input.next_line().is_none());
        }
    }
}
