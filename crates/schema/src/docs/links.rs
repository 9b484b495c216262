//! Replaces links to Rust items, which a model cannot follow, with their text.

use super::blocks::{Kind, blocks};

/// `text` without its links to Rust items. `served` gives the name that clients know a path by, if it
/// leads to a tool or a prompt. Links to the web stay.
pub fn unlink(text: &str, served: &dyn Fn(&str) -> Option<String>) -> String {
    if !text.contains('[') {
        return text.to_owned();
    }
    let blocks = blocks(text);
    let prose = blocks.iter().filter(|(kind, _)| *kind == Kind::Text);
    let links = Links {
        definitions: prose.filter_map(|(_, line)| definition(line)).collect(),
        served,
    };
    let mut out = String::new();
    for run in blocks.chunk_by(|(a, _), (b, _)| *a == Kind::Text && *b == Kind::Text) {
        let defines_path =
            |line: &str| definition(line).is_some_and(|(_, target)| path(target).is_some());
        match run {
            [(Kind::Code, code)] => out.push_str(code),
            _ => links.rewrite(
                &run.iter()
                    .map(|(_, line)| *line)
                    .filter(|line| !defines_path(line))
                    .collect::<String>(),
                &mut out,
            ),
        }
    }
    out.trim_end().to_owned()
}

struct Links<'a> {
    /// The label and the target of each `[label]: target`.
    definitions: Vec<(&'a str, &'a str)>,
    served: &'a dyn Fn(&str) -> Option<String>,
}

impl Links<'_> {
    fn rewrite(&self, mut rest: &str, out: &mut String) {
        while let Some(first) = rest.chars().next() {
            // Brackets straight after a word are an index or an attribute, as in `lines[i]`.
            let is_attached =
                out.ends_with(|last: char| last.is_alphanumeric() || "_]#!\\".contains(last));
            let length = match first {
                '[' if !is_attached && let Some((text, length)) = self.link(rest) => {
                    out.push_str(&text);
                    rest = &rest[length..];
                    continue;
                }
                '`' => code_span(rest),
                _ => first.len_utf8(),
            };
            out.push_str(&rest[..length]);
            rest = &rest[length..];
        }
    }

    /// What replaces the link that `text` starts with, and that link's length.
    fn link(&self, text: &str) -> Option<(String, usize)> {
        let label = enclosed(text, '[', ']')?;
        let after = &text[label.len() + 2..];
        let (path, length) = match (enclosed(after, '(', ')'), enclosed(after, '[', ']')) {
            (Some(target), _) => (path(target)?, target.len() + 2),
            (_, Some("")) => (self.referenced(label)?, 2),
            (_, Some(reference)) => (self.referenced(reference)?, reference.len() + 2),
            _ => (self.referenced(label)?, 0),
        };
        let last = |path: &str| path.rsplit("::").next().map(str::to_owned);
        let quote = if label.starts_with('`') { "`" } else { "" };
        let shown = match ((self.served)(path), self::path(label)) {
            (Some(name), Some(named)) if last(named) == last(path) => {
                format!("{quote}{name}{quote}")
            }
            (Some(name), _) if label.trim_matches('`') != name => format!("{label} (`{name}`)"),
            (_, Some(_)) if let Some((_, item)) = label.split_once('@') => format!("{quote}{item}"),
            _ => label.to_owned(),
        };
        Some((shown, label.len() + 2 + length))
    }

    /// The path that a label stands for. A plain word in brackets, such as `[optional]`, is not one.
    fn referenced<'a>(&'a self, label: &'a str) -> Option<&'a str> {
        if let Some((_, target)) = self
            .definitions
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(label))
        {
            return path(target);
        }
        let is_type = label.starts_with(char::is_uppercase) && label.contains(char::is_lowercase);
        path(label).filter(|path| {
            is_type || label.contains(['`', ':', '(', '@']) || (self.served)(path).is_some()
        })
    }
}

fn definition(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let label = enclosed(line, '[', ']')?;
    Some((label, line[label.len() + 2..].strip_prefix(':')?.trim()))
}

/// The Rust path in a link's target, without what rustdoc allows around it.
fn path(target: &str) -> Option<&str> {
    let target = target.trim().trim_matches('`');
    let target = target.split_once('@').map_or(target, |(_, path)| path);
    let path = target
        .split(['<', '#'])
        .next()?
        .trim_start_matches('&')
        .trim_end_matches("()")
        .trim_end_matches('!');
    let is_name = |name: &str| {
        name.starts_with(|first: char| !first.is_numeric())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    path.trim_start_matches("::")
        .split("::")
        .all(is_name)
        .then_some(path)
}

/// What stands between the bracket that `text` starts with and its partner.
fn enclosed(text: &str, opener: char, closer: char) -> Option<&str> {
    let (inside, mut depth) = (text.strip_prefix(opener)?, 1);
    let end = inside.find(|c| {
        depth += i32::from(c == opener) - i32::from(c == closer);
        depth == 0
    })?;
    Some(&inside[..end])
}

/// The length of the code span that `text` starts with, or of its backticks if they are never closed.
fn code_span(text: &str) -> usize {
    let (ticks, rest) = text.split_at(text.len() - text.trim_start_matches('`').len());
    ticks.len() + rest.find(ticks).map_or(0, |end| end + ticks.len())
}
