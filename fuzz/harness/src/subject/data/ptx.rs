//! Reads the variables of a PTX file, as LLVM prints them: one declaration to a line.
//!
//! ```text
//! .visible .global .align 8 .u64 table[3] = {7, generic(g)+4, f};
//! .const .align 1 .u8 packed[9] = {1, 0xFF(g), 0xFF00(g), 0xFF0000(g), ...};
//! ```

use super::{Address, Image, Images};

/// Parentheses nest a few deep in what LLVM prints.
const MAX_DEPTH: u32 = 64;

/// Reads `bytes` as PTX and drops the result. It is the whole of the fuzz target for this reader.
#[doc(hidden)]
pub fn fuzz_ptx_reader(bytes: &[u8]) {
    read(&String::from_utf8_lossy(bytes));
}

pub(super) fn read(text: &str) -> Images {
    text.lines().filter_map(declaration).collect()
}

fn declaration(line: &str) -> Option<(String, Result<Image, String>)> {
    let line = line.split("//").next()?.trim().strip_suffix(';')?;
    let (head, initializer) = line.split_once('=').unwrap_or((line, ""));
    let words: Vec<&str> = head.split_whitespace().collect();
    let [directives @ .., ty, name] = &words[..] else { return None };
    let has = |directive| directives.contains(&directive);
    if !(has(".global") || has(".const")) || has(".extern") {
        return None;
    }
    let (name, length) = name.split_once('[').unwrap_or((name, "1]"));
    let length = length.trim_end_matches(']').parse().unwrap_or(usize::MAX);
    Some((name.to_owned(), image(ty, length, initializer.trim())))
}

fn image(ty: &str, length: usize, initializer: &str) -> Result<Image, String> {
    let size: u64 = match ty.get(2..) {
        Some("8") => 1,
        Some("16") => 2,
        Some("32") => 4,
        Some("64") => 8,
        _ => return Err("a PTX variable of a type that PTX lacks".to_owned()),
    };
    let list = initializer.strip_prefix('{').and_then(|list| list.strip_suffix('}'));
    let elements = list.unwrap_or(initializer).split_terminator(',').take(length);
    let mut image = Image::default();
    for element in elements {
        let element = Element::parse(element, size);
        element
            .and_then(|element| element.append_to(&mut image, size))
            .ok_or_else(|| format!("a PTX initializer of type `{ty}` in an unknown form"))?;
    }
    Ok(image)
}

/// One entry of an initializer.
struct Element<'a> {
    value: Value<'a>,
    /// The byte that `0xFF00(value)` selects.
    byte: Option<u64>,
}

/// A number, or an address plus a number.
#[derive(Clone, Copy, Default)]
struct Value<'a> {
    symbol: Option<&'a str>,
    is_generic: bool,
    number: i64,
}

impl<'a> Element<'a> {
    fn parse(text: &'a str, size: u64) -> Option<Self> {
        let mut parser = Parser { rest: text.trim(), size, depth: 0 };
        let mut byte = None;
        if let Some((mask, _)) = parser.rest.split_once('(').filter(|_| size == 1)
            && let Some(mask) = parser.number(mask)
        {
            byte = Some((0..8).find(|byte| mask as u64 == 0xFF << (8 * byte))?);
            parser.word();
            parser.size = 8;
        }
        let value = parser.expression()?;
        parser.rest.is_empty().then_some(Self { value, byte })
    }

    fn append_to(self, image: &mut Image, size: u64) -> Option<()> {
        let (Value { symbol, is_generic, number }, byte) = (self.value, self.byte.unwrap_or(0));
        let offset = image.bytes.len() as u64;
        let bytes = if symbol.is_some() { 0 } else { number >> (8 * byte) }.to_le_bytes();
        image.bytes.extend(&bytes[..size as usize]);
        let Some(symbol) = symbol else { return Some(()) };
        let mut address =
            Address { offset, size, symbol: symbol.to_owned(), addend: number, is_generic };
        if byte > 0 {
            // It has to go on with the address whose lower bytes came just before.
            let lower = Address { offset: offset.checked_sub(byte)?, size: byte, ..address };
            address = image.addresses.pop().filter(|last| *last == lower)?;
            address.size += 1;
        }
        image.addresses.push(address);
        Some(())
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// The bytes of the value that matter.
    size: u64,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Option<Value<'a>> {
        let mut value = self.sum()?;
        while self.eat('&') {
            let mask = self.sum().filter(|mask| mask.symbol.is_none())?.number;
            if value.symbol.is_none() {
                value.number &= mask;
            } else if u64::from(mask.trailing_ones()) < 8 * self.size {
                return None;
            }
        }
        Some(value)
    }

    fn sum(&mut self) -> Option<Value<'a>> {
        let mut sum = self.term()?;
        // A minus sign belongs to the next term.
        while self.eat('+') || self.rest.starts_with('-') {
            let term = self.term()?;
            let number = sum.number.wrapping_add(term.number);
            sum = match (sum.symbol, term.symbol) {
                (_, None) => Value { number, ..sum },
                (None, _) => Value { number, ..term },
                _ => return None,
            };
        }
        Some(sum)
    }

    fn term(&mut self) -> Option<Value<'a>> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth < MAX_DEPTH)?;
        let value = if self.eat('-') {
            let value = self.term().filter(|value| value.symbol.is_none())?;
            Value { number: value.number.wrapping_neg(), ..value }
        } else if self.eat('(') {
            self.expression().filter(|_| self.eat(')'))?
        } else {
            match self.word() {
                "" => return None,
                "generic" if self.rest.starts_with('(') => {
                    Value { is_generic: true, ..self.term()? }
                }
                word if word.starts_with(|c: char| c.is_ascii_digit()) => {
                    Value { number: self.number(word)?, ..Value::default() }
                }
                symbol => Value { symbol: Some(symbol), ..Value::default() },
            }
        };
        self.depth -= 1;
        Some(value)
    }

    /// An integer, or the bits of a float as wide as the element.
    fn number(&self, word: &str) -> Option<i64> {
        let (digits, radix) = match (word.split_at_checked(2), self.size) {
            (Some(("0x", digits)), _) | (Some(("0f", digits)), 4) | (Some(("0d", digits)), 8) => {
                (digits, 16)
            }
            _ => (word, 10),
        };
        u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
    }

    fn word(&mut self) -> &'a str {
        let is_end = |c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '$');
        let (word, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        word
    }

    fn eat(&mut self, sign: char) -> bool {
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest.trim_start()).is_some()
    }
}
