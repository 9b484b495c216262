//! What the protocol allows in names, scopes, headers and media types.

/// The name of a tool.
pub fn tool(name: &str) -> Result<(), String> {
    if let Some(bad) = name
        .chars()
        .find(|c| !c.is_ascii_alphanumeric() && !"_-.".contains(*c))
    {
        return Err(format!(
            "a tool's name cannot contain {bad:?}; use ASCII letters, digits, `_`, `-` and `.`"
        ));
    }
    match name.len() {
        1..=128 => Ok(()),
        length => Err(format!(
            "a tool's name has 1 to 128 characters, and this one has {length}"
        )),
    }
}

/// The name of a prompt, a resource or an argument.
pub fn label(name: &str) -> Result<(), String> {
    if name.trim().is_empty() {
        return Err("a name cannot be empty".to_owned());
    }
    match name.chars().find(|c| c.is_control()) {
        Some(bad) => Err(format!("a name cannot contain {bad:?}")),
        None => Ok(()),
    }
}

/// OAuth scopes, separated by spaces (RFC 6749, section 3.3).
pub fn scopes(text: &str) -> Result<(), String> {
    if let Some(bad) = text
        .chars()
        .find(|c| !(' '..='~').contains(c) || "\"\\".contains(*c))
    {
        return Err(format!("an OAuth scope cannot contain {bad:?}"));
    }
    if text.trim().is_empty() {
        return Err("name a scope, as in `scope = \"stock:write\"`".to_owned());
    }
    Ok(())
}

/// The name of a header, or its last part.
pub fn header(name: &str) -> Result<(), String> {
    if is_token(name) {
        return Ok(());
    }
    Err(format!(
        "{name:?} cannot be part of a header's name; use ASCII letters, digits and `-`"
    ))
}

/// A media type, with any parameters.
pub fn mime_type(text: &str) -> Result<(), String> {
    let essence = text.split(';').next().unwrap_or(text).trim_end();
    match essence.split_once('/') {
        Some((kind, subtype)) if is_token(kind) && is_token(subtype) => Ok(()),
        _ => Err(format!(
            "{text:?} is not a media type; write one such as \"text/markdown\""
        )),
    }
}

/// RFC 9110, section 5.6.2.
fn is_token(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}

/// Checks the name of a toolset, which is written in URLs, headers and lists with commas.
pub fn toolset(name: &str) -> Result<(), String> {
    tool(name).map_err(|_| {
        "a toolset's name is 1 to 128 ASCII letters, digits, `_`, `-` or `.`".to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::{header, label, mime_type, scopes, tool};

    #[test]
    fn each_rule_has_its_edge() {
        assert!(tool(&"a".repeat(128)).is_ok() && tool(&"a".repeat(129)).is_err());
        assert!(tool("a.b-c_1").is_ok() && tool("a b").is_err() && tool("").is_err());
        assert!(label("Résumé 1").is_ok() && label(" ").is_err() && label("a\n").is_err());
        assert!(scopes("a:b c").is_ok() && scopes(" ").is_err() && scopes("a\"").is_err());
        assert!(header("X-Region").is_ok() && header("a:").is_err());
        assert!(mime_type("text/plain ; charset=utf-8").is_ok() && mime_type("text/").is_err());
    }
}
