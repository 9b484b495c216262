//! Leaves out what only a Rust caller needs, and gives `# Arguments` to the parameters.

use super::blocks::{Kind, blocks, fence};

const FOR_RUST_CALLERS: [&str; 2] = ["panics", "safety"];
const EXAMPLES: [&str; 3] = ["example", "examples", "usage"];
const ARGUMENTS: [&str; 4] = ["arguments", "args", "parameters", "params"];

/// `text` without its doctests and its sections on panics and safety.
pub fn prose(text: &str) -> String {
    let mut blocks = blocks(text);
    let mut skipped = None;
    for (kind, block) in &mut blocks {
        if let Kind::Heading(level, title) = *kind
            && skipped.is_none_or(|skipped| level <= skipped)
        {
            skipped = is_one_of(title, &FOR_RUST_CALLERS).then_some(level);
        }
        if skipped.is_some() || (*kind == Kind::Code && is_doctest(block)) {
            *block = "";
        }
    }
    join(&blocks, &EXAMPLES)
}

/// Offers each item of the list under `# Arguments` to `take`, as a name and its description, and gives
/// the text without those that it took.
pub fn take_arguments(text: &str, take: &mut dyn FnMut(&str, String) -> bool) -> String {
    let mut blocks = blocks(text);
    let mut is_inside = false;
    for start in 0..blocks.len() {
        let (kind, line) = blocks[start];
        if let Kind::Heading(_, title) = kind {
            is_inside = is_one_of(title, &ARGUMENTS);
        }
        let Some((name, first)) = named_item(line).filter(|_| is_inside && kind == Kind::Text)
        else {
            continue;
        };
        let mut end = start + 1;
        for (index, &(kind, next)) in blocks.iter().enumerate().skip(end) {
            let follows_at_once = index == end && kind == Kind::Text && list_item(next).is_none();
            match kind {
                Kind::Blank => {}
                _ if follows_at_once || indent(next) > indent(line) => end = index + 1,
                _ => break,
            }
        }
        let more = blocks[start + 1..end]
            .iter()
            .flat_map(|(_, block)| block.lines());
        let lines: Vec<&str> = [first].into_iter().chain(more).map(str::trim).collect();
        if take(name, lines.join("\n").trim().to_owned()) {
            blocks[start..end]
                .iter_mut()
                .for_each(|(_, block)| *block = "");
        }
    }
    join(&blocks, &ARGUMENTS)
}

/// Joins what is left, without the gaps, and without a heading of these `titles` that has nothing under it.
fn join(blocks: &[(Kind<'_>, &str)], titles: &[&str]) -> String {
    let (mut text, mut after_gap) = (String::new(), false);
    for (index, &(kind, block)) in blocks.iter().enumerate() {
        let mut following = blocks[index + 1..]
            .iter()
            .filter(|(_, block)| !block.trim().is_empty());
        let is_left_out = match kind {
            Kind::Heading(level, title) if is_one_of(title, titles) => following
                .next()
                .is_none_or(|(next, _)| matches!(next, Kind::Heading(next, _) if *next <= level)),
            Kind::Blank => after_gap && text.ends_with("\n\n"),
            _ => false,
        };
        after_gap = is_left_out || block.is_empty();
        text.push_str(if after_gap { "" } else { block });
    }
    text.trim().to_owned()
}

fn is_one_of(title: &str, titles: &[&str]) -> bool {
    titles.iter().any(|known| title.eq_ignore_ascii_case(known))
}

/// To rustdoc a block without a language is Rust. But a binary's doctests are never run, so people also
/// put queries and JSON in such blocks, which a model should see.
fn is_doctest(block: &str) -> bool {
    let (first, code) = block.split_once('\n').unwrap_or((block, ""));
    let first = first.trim();
    let info = &first[fence(first).map_or(0, str::len)..];
    let mut tags = info
        .split([',', ' '])
        .filter(|tag| !tag.is_empty())
        .peekable();
    let is_rust_tag = |tag: &str| {
        [
            "rust",
            "no_run",
            "should_panic",
            "compile_fail",
            "edition",
            "test_harness",
        ]
        .iter()
        .any(|known| tag.starts_with(known))
    };
    let is_rust_line = |line: &str| {
        ["let ", "use ", "fn ", "pub ", "async ", "assert"]
            .iter()
            .any(|start| line.trim_start_matches("# ").starts_with(start))
            || line.starts_with(char::is_lowercase)
                && !line.contains(" from ")
                && [");", "?;", ".await;"]
                    .iter()
                    .any(|end| line.ends_with(end))
    };
    match tags.peek() {
        None | Some(&"ignore") => code.lines().map(str::trim).any(is_rust_line),
        Some(_) => tags.any(is_rust_tag),
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// What follows the bullet or the number.
fn list_item(line: &str) -> Option<&str> {
    let (marker, rest) = line.trim_start().split_once(' ')?;
    let is_number = marker
        .strip_suffix('.')
        .is_some_and(|number| number.parse::<u8>().is_ok());
    (is_number || matches!(marker, "*" | "-" | "+")).then(|| rest.trim_start())
}

/// Reads ``* `path` - Where it is.`` and its usual variations.
fn named_item(line: &str) -> Option<(&str, &str)> {
    let item = list_item(line)?.trim_start_matches(['`', '*']);
    let end = item
        .find(|c: char| !c.is_alphanumeric() && c != '_')
        .unwrap_or(item.len());
    let (name, rest) = item.split_at(end);
    let rest = rest.trim_start_matches(['`', '*', ':']).trim_start();
    Some((
        name,
        rest.strip_prefix(['-', '–', '—', ':']).unwrap_or(rest),
    ))
    .filter(|_| !name.is_empty())
}
