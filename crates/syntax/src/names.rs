//! The rules for names that the protocol and OAuth set.

/// 1 to 128 letters, digits, `_`, `-` or `.`.
pub fn is_tool_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    (1..=128).contains(&name.len()) && name.bytes().all(allowed)
}

/// One or more OAuth scopes, separated by spaces.
pub fn is_scope_list(scopes: &str) -> bool {
    let allowed = |byte: u8| matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte);
    !scopes.trim().is_empty() && scopes.bytes().all(allowed)
}
