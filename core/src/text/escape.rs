//! The escapes that LLVM uses between quotes.

use std::borrow::Cow;

fn stands_for_itself(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\'
}

/// Writes `bytes` as LLVM does between quotes, which is the form that a
/// [`Symbol`](crate::ir::Symbol) holds.
pub fn escape(bytes: &[u8]) -> Cow<'_, str> {
    if bytes.iter().copied().all(stands_for_itself) {
        return String::from_utf8_lossy(bytes);
    }
    let mut text = String::with_capacity(bytes.len());
    escape_into(&mut text, bytes);
    text.into()
}

pub(super) fn escape_into(out: &mut String, bytes: &[u8]) {
    let digit = |nibble: u8| char::from(b"0123456789ABCDEF"[usize::from(nibble)]);
    for &byte in bytes {
        match byte {
            b'\\' => out.push_str("\\\\"),
            _ if stands_for_itself(byte) => out.push(char::from(byte)),
            _ => out.extend(['\\', digit(byte >> 4), digit(byte & 15)]),
        }
    }
}

/// The bytes that `text` stands for between quotes. A backslash that starts no escape is itself.
pub fn unescape(text: &str) -> Cow<'_, [u8]> {
    let mut rest = text.as_bytes();
    if !rest.contains(&b'\\') {
        return rest.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, len) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}

/// The one spelling of `text` that [`escape`] gives, so that equal strings are equal symbols.
pub(super) fn canonical(text: &str) -> Cow<'_, str> {
    if text.bytes().all(stands_for_itself) {
        return text.into();
    }
    escape(&unescape(text)).into_owned().into()
}
