//! Tells headings and fenced code from the other lines.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind<'a> {
    Blank,
    Text,
    /// Its level and its title.
    Heading(usize, &'a str),
    /// A fenced block with its fences.
    Code,
}

/// Each line with its line break, but each fenced block whole. Joined, they are `text`.
pub(super) fn blocks(text: &str) -> Vec<(Kind<'_>, &str)> {
    let (mut blocks, mut rest) = (Vec::new(), text);
    while let Some(line) = rest.split_inclusive('\n').next() {
        let content = line.trim();
        let level = content.len() - content.trim_start_matches('#').len();
        let (kind, length) = if let Some(fence) = fence(content) {
            let mut lines = rest.split_inclusive('\n').skip(1);
            let is_end = |line: &str| {
                line.trim().starts_with(fence) && self::fence(line.trim()) == Some(line.trim())
            };
            lines.find(|line| is_end(line));
            (Kind::Code, rest.len() - lines.map(str::len).sum::<usize>())
        } else if content.is_empty() {
            (Kind::Blank, line.len())
        } else if (1..=6).contains(&level) && content[level..].starts_with(' ') {
            (
                Kind::Heading(level, content[level..].trim_matches([' ', '#', ':'])),
                line.len(),
            )
        } else {
            (Kind::Text, line.len())
        };
        let (block, after) = rest.split_at(length);
        blocks.push((kind, block));
        rest = after;
    }
    blocks
}

/// The backticks or tildes that open a fenced block on this line.
pub(super) fn fence(line: &str) -> Option<&str> {
    let mark = line
        .chars()
        .next()
        .filter(|first| matches!(first, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    Some(&line[..line.len() - info.len()]).filter(|fence| fence.len() >= 3 && !info.contains('`'))
}
