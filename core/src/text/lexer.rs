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
pub(super) struct Token {
    pub kind: Kind,
    /// The offsets of its first byte and of the byte after it, sigils included.
    pub start: u32,
    pub end: u32,
    /// The [`key`] of a word; zero for any other token.
    pub key: u64,
    /// The value of an integer or a numbered name, in two's complement; or [`TOO_LONG`].
    pub number: u64,
}

/// The [`Token::number`] of one with more than 18 digits, which no shorter one can have.
pub(super) const TOO_LONG: u64 = 1 << 63;

/// A word of up to seven bytes as one number, so that the reader compares words in one step.
/// It is zero for a longer word.
#[inline(always)]
pub(super) const fn key(word: &str) -> u64 {
    let (mut key, mut index) = (0, 0);
    while word.len() < 8 && index < word.len() {
        key |= (word.as_bytes()[index] as u64) << (8 * index);
        index += 1;
    }
    key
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

#[inline(always)]
fn byte(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(b'\n')
}

/// Where the name that starts at `start` ends, and its [`key`].
#[inline(always)]
fn name(bytes: &[u8], start: usize) -> (usize, u64) {
    const ONES: u64 = u64::MAX / 255;
    let Some(&chunk) = bytes.get(start..).and_then(<[u8]>::first_chunk) else {
        return name_near_end(bytes, start);
    };
    // Eight bytes are tested at once for small letters and digits, which most names are made of.
    let chunk = u64::from_le_bytes(chunk);
    let from = |low: u8| (chunk & (0x7f * ONES)) + u64::from(0x80 - low) * ONES;
    let plain = (from(b'a') & !from(b'z' + 1) | from(b'0') & !from(b'9' + 1)) & !chunk;
    let end = skip(bytes, start + (!plain & (0x80 * ONES)).trailing_zeros() as usize / 8, NAME);
    (end, if end - start < 8 { chunk & ((1 << (8 * (end - start))) - 1) } else { 0 })
}

#[cold]
fn name_near_end(bytes: &[u8], start: usize) -> (usize, u64) {
    let end = skip(bytes, start, NAME);
    (end, std::str::from_utf8(&bytes[start..end]).map_or(0, key))
}

/// Where the digits from `start` end, and their value.
#[inline(always)]
fn digits(bytes: &[u8], start: usize) -> (usize, u64) {
    let (mut end, mut value) = (start, 0u64);
    while let digit @ 0..10 = byte(bytes, end).wrapping_sub(b'0') {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        end += 1;
    }
    (end, if end - start > 18 { TOO_LONG } else { value })
}

/// The first token at or after the offset `from`.
pub(super) fn next(source: &str, from: u32) -> Token {
    let mut token = Token { kind: Kind::End, start: from, end: from, key: 0, number: 0 };
    token.advance(source.as_bytes());
    token
}

impl Token {
    /// Its text, without sigil, quotes or colon.
    #[inline(always)]
    pub fn text(self, source: &str) -> &str {
        use {Kind::*, Spelling::Quoted};
        let (before, after) = match self.kind {
            Label(Quoted) => (1, 2),
            Label(_) => (0, 1),
            Local(Quoted) | Global(Quoted) | Comdat(Quoted) => (2, 1),
            Local(_) | Global(_) | Comdat(_) | Metadata(_) | Hash(_) => (1, 0),
            String => (1, 1),
            Word | Int | Float | Punct(_) | Invalid | End => (0, 0),
        };
        &source[self.start as usize + before..self.end as usize - after]
    }

    #[inline(always)]
    fn set(&mut self, kind: Kind, end: usize) {
        (self.kind, self.end) = (kind, end as u32);
    }

    /// Becomes the token after this one. The commonest kinds need no call.
    #[inline(never)]
    pub fn advance(&mut self, bytes: &[u8]) {
        let end = self.end as usize;
        let start = skip(bytes, end + usize::from(byte(bytes, end) == b' '), SPACE);
        (self.start, self.key) = (start as u32, 0);
        match byte(bytes, start) {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => match name(bytes, start) {
                (end, _) if byte(bytes, end) == b':' => {
                    self.set(Kind::Label(Spelling::Bare), end + 1)
                }
                (end, key) => {
                    self.key = key;
                    self.set(Kind::Word, end);
                }
            },
            b'%' => self.symbol(bytes, Kind::Local),
            first @ (b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*'
            | b'|' | b':' | b'^') => {
                self.set(Kind::Punct(first), start + 1);
            }
            b'0'..=b'9' | b'-' | b'+' => self.numeral(bytes),
            _ => self.uncommon(bytes),
        }
    }

    /// A name after a sigil.
    #[inline(always)]
    fn symbol(&mut self, bytes: &[u8], kind: impl Fn(Spelling) -> Kind) {
        let from = self.start as usize + 1;
        let end;
        (end, self.number) = digits(bytes, from);
        if end > from {
            return self.set(kind(Spelling::Number), end);
        }
        match name(bytes, from).0 {
            end if end > from => self.set(kind(Spelling::Bare), end),
            _ => self.quoted(bytes, from, kind(Spelling::Quoted)),
        }
    }

    #[inline(never)]
    fn quoted(&mut self, bytes: &[u8], quote: usize, kind: Kind) {
        let inside = bytes[quote..].strip_prefix(b"\"");
        match inside.and_then(|inside| memchr::memchr(b'"', inside)) {
            Some(len) => self.set(kind, quote + len + 2),
            None => self.set(Kind::Invalid, self.start as usize + 1),
        }
    }

    /// An integer, a float, or a label that starts like one.
    #[inline(never)]
    fn numeral(&mut self, bytes: &[u8]) {
        let start = self.start as usize;
        let sign = byte(bytes, start);
        let first = start + usize::from(sign < b'0');
        let (end, magnitude) = digits(bytes, first);
        self.number = if sign == b'-' { magnitude.wrapping_neg() } else { magnitude };
        let name = skip(bytes, end, NAME);
        match byte(bytes, end) {
            _ if byte(bytes, name) == b':' && sign != b'+' => {
                let is_number = name == end && first == start;
                self.set(
                    Kind::Label(if is_number { Spelling::Number } else { Spelling::Bare }),
                    name + 1,
                );
            }
            _ if end == first => self.set(Kind::Invalid, name),
            b'x' if bytes[start..end] == *b"0" => self.set(Kind::Float, name),
            b'.' => {
                let fraction = skip(bytes, end + 1, DIGIT);
                let has_exponent = matches!(
                    bytes[fraction..],
                    [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'-' | b'+', b'0'..=b'9', ..]
                );
                self.set(
                    Kind::Float,
                    if has_exponent { skip(bytes, fraction + 2, DIGIT) } else { fraction },
                );
            }
            _ => self.set(Kind::Int, end),
        }
    }

    #[inline(never)]
    fn uncommon(&mut self, bytes: &[u8]) {
        let start = self.start as usize;
        let after_name = |class| skip(bytes, start + 1, class);
        match bytes[start..] {
            [] => self.set(Kind::End, start),
            [b'@', ..] => self.symbol(bytes, Kind::Global),
            [b'!', b'0'..=b'9', ..] => self.symbol(bytes, Kind::Metadata),
            [b'!', ..] => match after_name(METADATA_NAME) {
                end if end > start + 1 => self.set(Kind::Metadata(Spelling::Bare), end),
                end => self.set(Kind::Punct(b'!'), end),
            },
            [b'#', b'0'..=b'9' | b'a'..=b'z', ..] => self.symbol(bytes, Kind::Hash),
            [b'$', ..] => match after_name(NAME) {
                end if byte(bytes, end) == b':' => self.set(Kind::Label(Spelling::Bare), end + 1),
                _ => self.symbol(bytes, Kind::Comdat),
            },
            [b'"', ..] => {
                self.quoted(bytes, start, Kind::String);
                if self.kind == Kind::String && byte(bytes, self.end as usize) == b':' {
                    self.set(Kind::Label(Spelling::Quoted), self.end as usize + 1);
                }
            }
            _ => match skip_comments(bytes, start) {
                end if end > start => {
                    self.end = end as u32;
                    self.advance(bytes);
                }
                _ => {
                    let continuation =
                        bytes[start + 1..].iter().take_while(|&&byte| byte & 0xc0 == 0x80);
                    self.set(Kind::Invalid, start + 1 + continuation.count());
                }
            },
        }
    }
}

/// Skips all the comments in a row, and the space between them.
fn skip_comments(bytes: &[u8], mut at: usize) -> usize {
    loop {
        let len = match &bytes[at..] {
            rest @ [b';', ..] => Some(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
            [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|len| len + 4),
            _ => None,
        };
        let Some(len) = len else { return at };
        at = skip(bytes, at + len, SPACE);
    }
}
