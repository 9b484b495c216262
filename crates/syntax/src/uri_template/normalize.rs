//! One spelling for URIs that differ only in percent-encoding, or in the case of their scheme or drive.

use std::borrow::Cow;

use percent_encoding::percent_encode_byte;

/// `uri` as RFC 3986 compares it. An encoded delimiter, such as `%2F`, stays distinct from a bare one.
pub fn normalize(uri: &str) -> Cow<'_, str> {
    let mut uri = normalize_escapes(uri);
    let scheme = uri
        .find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))
        .filter(|end| uri[*end..].starts_with(':'));
    if let Some(end) = scheme.filter(|end| uri[..*end].contains(|c: char| c.is_ascii_uppercase())) {
        uri.to_mut()[..end].make_ascii_lowercase();
    }
    // VS Code writes the drive `C:` as `c%3A`.
    if let Some(path) = uri.strip_prefix("file:///")
        && let Some(letter) = path.chars().next().filter(char::is_ascii_alphabetic)
        && let Some(rest) = path[1..]
            .strip_prefix(':')
            .or(path[1..].strip_prefix("%3A"))
        && (rest.is_empty() || rest.starts_with('/'))
    {
        uri = format!("file:///{}:{rest}", letter.to_ascii_uppercase()).into();
    }
    uri
}

/// Decodes what need not be encoded, and encodes what must be, in upper case.
pub(super) fn normalize_escapes(text: &str) -> Cow<'_, str> {
    if text
        .bytes()
        .all(|byte| is_unreserved(byte) || is_reserved(byte))
    {
        return Cow::Borrowed(text);
    }
    let mut normal = String::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let [first, tail @ ..] = rest {
        let escaped = escape(rest);
        let byte = escaped.unwrap_or(*first);
        rest = if escaped.is_some() { &tail[2..] } else { tail };
        if is_unreserved(byte) || (escaped.is_none() && is_reserved(byte)) {
            normal.push(char::from(byte));
        } else {
            normal.push_str(percent_encode_byte(byte));
        }
    }
    Cow::Owned(normal)
}

/// The byte that `text` starts by escaping.
fn escape(text: &[u8]) -> Option<u8> {
    let [b'%', high, low, ..] = *text else {
        return None;
    };
    u8::try_from(char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?).ok()
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

fn is_reserved(byte: u8) -> bool {
    b":/?#[]@!$&'()*+,;=".contains(&byte)
}
