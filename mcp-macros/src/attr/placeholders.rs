//! The `{name}` placeholders of a `confirm` message, which is a `format!` string.

/// The distinct names, in order of appearance.
pub(crate) fn parse(message: &str) -> Result<Vec<String>, String> {
    if message.trim().is_empty() {
        return Err("`confirm` needs a question for the user, as in \"Delete {path}?\"".to_owned());
    }
    let mut names = Vec::new();
    let mut rest = message;
    while let Some(start) = rest.find(['{', '}']) {
        let (brace, after) = rest[start..].split_at(1);
        if let Some(after) = after.strip_prefix(brace) {
            rest = after;
            continue;
        }
        let Some((inside, after)) = after.split_once('}').filter(|_| brace == "{") else {
            return Err(format!(
                "this message has an unmatched `{brace}`; write `{brace}{brace}` for the character"
            ));
        };
        let name = inside.split(':').next().unwrap_or(inside).trim_end();
        let is_name = name.starts_with(|c: char| !c.is_numeric())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_name {
            return Err(format!(
                "`{{{inside}}}` must be the name of a parameter, as in \"Delete {{path}}?\""
            ));
        }
        if !names.iter().any(|seen| seen == name) {
            names.push(name.to_owned());
        }
        rest = after;
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn message_placeholders() {
        assert_eq!(parse("{{{a}}} {b:?} {a:>5}").unwrap(), ["a", "b"]);
        for text in ["", "{}", "{0}", "{a.b}", "{a", "a}"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn noise_never_panics_and_yields_only_names_that_were_written() {
        let alphabet: Vec<char> = "{{}}ab1_?:. é\u{2003}".chars().collect();
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let text: String = (0..rng.usize(..10))
                .map(|_| alphabet[rng.usize(..alphabet.len())])
                .collect();
            for name in parse(&text).unwrap_or_default() {
                assert!(
                    !name.is_empty() && text.contains(&name),
                    "{name:?} in {text:?}"
                );
            }
        }
    }
}
