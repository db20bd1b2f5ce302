//! Splits text into tokens. It never fails: what it cannot place is a [`Kind::Invalid`] token.

/// What a token is. Its text leaves out the sigil, quotes or colon named here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, or a type such as `i32`.
    Word,
    /// `name:` or `"name":`.
    Label(Spelling),
    /// `%name`.
    Local(Spelling),
    /// `@name`.
    Global(Spelling),
    /// `$name`.
    Comdat(Spelling),
    /// `!name` or `!0`. Any other `!` is punctuation.
    Metadata(Spelling),
    /// `#0`, or the start of a debug record.
    Hash(Spelling),
    /// `"text"`.
    String,
    Int,
    Float,
    Punct(u8),
    Invalid,
    End,
}

/// How a name is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    Bare,
    Quoted,
    Number,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    /// The offsets of its first byte and of the byte after it, sigils included.
    pub start: u32,
    pub end: u32,
}

const SPACE: u8 = 1;
const DIGIT: u8 = 2;
/// What a name may hold without quotes.
const NAME: u8 = 4;
/// What the name of metadata may hold.
const METADATA_NAME: u8 = 8;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'\n' | b'\r' | 0 => SPACE,
            b'0'..=b'9' => DIGIT | NAME | METADATA_NAME,
            b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'$' | b'.' | b'_' => NAME | METADATA_NAME,
            b'\\' => METADATA_NAME,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Whether `name` can follow a sigil without quotes.
pub(super) fn is_bare(name: &str) -> bool {
    name.bytes().all(|byte| CLASSES[usize::from(byte)] & NAME != 0)
        && !name.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '$')
        && !name.is_empty()
}

#[inline(always)]
fn skip(bytes: &[u8], mut at: usize, class: u8) -> usize {
    while at < bytes.len() && CLASSES[usize::from(bytes[at])] & class != 0 {
        at += 1;
    }
    at
}

/// The first token at or after the offset `from`.
#[inline(always)]
pub(super) fn next(source: &str, from: u32) -> Token<'_> {
    let bytes = source.as_bytes();
    let mut start = from as usize;
    loop {
        start = skip(bytes, start, SPACE);
        let token = |kind, from: usize, to: usize, end: usize| {
            let text = source.get(from..to).unwrap_or_default();
            Token { kind, text, start: start as u32, end: end as u32 }
        };
        let punct = |byte| Token {
            kind: Kind::Punct(byte),
            text: "",
            start: start as u32,
            end: start as u32 + 1,
        };
        let name = |kind: fn(Spelling) -> Kind, class| {
            let from = start + 1;
            let digits = skip(bytes, from, DIGIT);
            if digits > from {
                return Some(token(kind(Spelling::Number), from, digits, digits));
            }
            let end = skip(bytes, from, class);
            (end > from).then(|| token(kind(Spelling::Bare), from, end, end))
        };
        let quoted = |kind, quote: usize| match bytes.get(quote..) {
            Some([b'"', rest @ ..]) => memchr::memchr(b'"', rest)
                .map(|len| token(kind, quote + 1, quote + 1 + len, quote + 2 + len)),
            _ => None,
        };
        let symbol = |kind: fn(Spelling) -> Kind| {
            name(kind, NAME).or_else(|| quoted(kind(Spelling::Quoted), start + 1))
        };
        let Some(&first) = bytes.get(start) else { return token(Kind::End, start, start, start) };
        let found = match first {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => {
                let end = skip(bytes, start + 1, NAME);
                Some(match bytes.get(end) {
                    Some(b':') => token(Kind::Label(Spelling::Bare), start, end, end + 1),
                    _ => token(Kind::Word, start, end, end),
                })
            }
            b'%' => symbol(Kind::Local),
            b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|'
            | b':' | b'^' => Some(punct(first)),
            b'0'..=b'9' | b'-' | b'+' => {
                let (kind, end) = number(bytes, start);
                Some(token(kind, start, end, end + usize::from(matches!(kind, Kind::Label(_)))))
            }
            b'@' => symbol(Kind::Global),
            b'!' => name(Kind::Metadata, METADATA_NAME).or(Some(punct(first))),
            b'#' => name(Kind::Hash, NAME),
            b'$' => match skip(bytes, start, NAME) {
                end if bytes.get(end) == Some(&b':') => {
                    Some(token(Kind::Label(Spelling::Bare), start, end, end + 1))
                }
                _ => symbol(Kind::Comdat),
            },
            b'"' => {
                quoted(Kind::String, start).map(|string| match bytes.get(string.end as usize) {
                    Some(b':') => {
                        Token { kind: Kind::Label(Spelling::Quoted), end: string.end + 1, ..string }
                    }
                    _ => string,
                })
            }
            b';' => {
                let rest = &bytes[start..];
                start += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                continue;
            }
            b'/' if bytes.get(start + 1) == Some(&b'*') => {
                if let Some(len) = memchr::memmem::find(&bytes[start + 2..], b"*/") {
                    start += len + 4;
                    continue;
                }
                None
            }
            _ => None,
        };
        return found.unwrap_or_else(|| {
            let end = start + source[start..].chars().next().map_or(1, char::len_utf8);
            token(Kind::Invalid, start, end, end)
        });
    }
}

/// An integer, a float, or a label that starts like one; and where its text ends.
#[inline]
fn number(bytes: &[u8], start: usize) -> (Kind, usize) {
    let digits = skip(bytes, start + 1, DIGIT);
    let name = skip(bytes, digits, NAME);
    if bytes.get(name) == Some(&b':') && bytes[start] != b'+' {
        let is_number = name == digits && bytes[start] != b'-';
        return (Kind::Label(if is_number { Spelling::Number } else { Spelling::Bare }), name);
    }
    if !bytes[digits - 1].is_ascii_digit() {
        return (Kind::Invalid, name);
    }
    match &bytes[digits..] {
        [b'x', ..] if bytes[start..digits] == *b"0" => (Kind::Float, name),
        [b'.', ..] => {
            let fraction = skip(bytes, digits + 1, DIGIT);
            let end = match &bytes[fraction..] {
                [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'-' | b'+', b'0'..=b'9', ..] => {
                    skip(bytes, fraction + 2, DIGIT)
                }
                _ => fraction,
            };
            (Kind::Float, end)
        }
        _ => (Kind::Int, digits),
    }
}
