//! The forms in which models write a script.

/// Sources for an async function that runs `code`, to be tried in order. Each keeps every line of
/// `code` on its own number.
pub(super) fn candidates(code: &str) -> Vec<String> {
    let code = without_fence(code.trim_start_matches('\u{feff}'));
    let (comments, rest) = code.split_at(code.len() - after_comments(code).len());
    let expression = rest.strip_prefix("export default ").unwrap_or(rest);
    let mut candidates = Vec::new();
    // Any other lone expression is a statement: its value was not asked for, and may be huge.
    if ["async", "function", "("]
        .iter()
        .any(|start| expression.starts_with(start))
    {
        candidates.push(format!(
            "(async () => ({comments}{}\n))",
            without_ending(expression)
        ));
    }
    candidates.push(format!("(async () => {{{code}\n}})"));
    candidates
}

/// The inside of a Markdown code block, from the end of its opening line.
fn without_fence(code: &str) -> &str {
    let inside = code
        .trim_end()
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"));
    inside
        .and_then(|inside| Some(&inside[inside.find('\n')?..]))
        .unwrap_or(code)
}

fn after_comments(mut code: &str) -> &str {
    loop {
        code = code.trim_start();
        let comment = match code.get(..2) {
            Some("//") => code.split_once('\n'),
            Some("/*") => code[2..].split_once("*/"),
            _ => None,
        };
        match comment {
            Some((_, rest)) => code = rest,
            None => return code,
        }
    }
}

/// `code` without its last semicolon, if only comments follow that.
fn without_ending(code: &str) -> &str {
    let ends = |&at: &usize| {
        let rest = after_comments(&code[at + 1..]);
        rest.is_empty() || (rest.starts_with("//") && !rest.contains('\n'))
    };
    code.rfind(';').filter(ends).map_or(code, |at| &code[..at])
}

#[cfg(test)]
mod tests {
    use super::candidates;

    #[test]
    fn only_a_function_is_read_as_an_expression() {
        assert_eq!(
            candidates("await call_tool('a')"),
            ["(async () => {await call_tool('a')\n})"]
        );
        assert_eq!(
            candidates("// hi\nasync () => 1; // bye")[0],
            "(async () => (// hi\nasync () => 1\n))"
        );
    }

    #[test]
    fn any_text_keeps_its_line_numbers() {
        let pieces = [
            "```",
            "\n",
            "//",
            "/*",
            "*/",
            ";",
            "(",
            "async",
            "é",
            " ",
            "export default ",
            "\u{feff}",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        let line_of_mark = |text: &str| text.find('@').map(|at| text[..at].matches('\n').count());
        for _ in 0..5000 {
            let mut parts: Vec<_> = (0..random.usize(..8))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            parts.insert(random.usize(..=parts.len()), "\n@");
            let code = parts.concat();
            let body = candidates(&code).pop().unwrap();
            assert_eq!(line_of_mark(&body), line_of_mark(&code), "{code:?}");
        }
    }
}
