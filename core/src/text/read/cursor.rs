//! Consuming tokens, and the errors for the wrong ones.

use std::str::FromStr;

use super::*;
use crate::text::{escape, print_type};

impl<'t> Reader<'t, '_> {
    /// Consumes the next token.
    #[inline(always)]
    pub(super) fn bump(&mut self) -> Token {
        let token = self.token;
        self.advance();
        token
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.consumed = self.token.end;
        self.token.advance(self.source.as_bytes());
    }

    /// The text of the next token.
    #[inline]
    pub(super) fn text(&self) -> &'t str {
        self.token.text(self.source)
    }

    /// Consumes the next token for its text.
    #[inline(always)]
    pub(super) fn bump_text(&mut self) -> &'t str {
        self.bump().text(self.source)
    }

    /// The token after the next.
    pub(super) fn second(&self) -> Token {
        lexer::next(self.source, self.token.end)
    }

    /// The next token if it is a word, else the empty string.
    #[inline(always)]
    pub(super) fn word(&self) -> &'t str {
        if self.token.kind == Kind::Word { self.text() } else { "" }
    }

    #[inline(always)]
    pub(super) fn at(&self, punct: u8) -> bool {
        self.token.kind == Kind::Punct(punct)
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, punct: u8) -> bool {
        self.at(punct) && {
            self.advance();
            true
        }
    }

    #[inline(always)]
    pub(super) fn at_word(&self, word: &str) -> bool {
        self.token.key == lexer::key(word) && (word.len() < 8 || self.word() == word)
    }

    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.at_word(word) && {
            self.advance();
            true
        }
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, punct: u8) -> Read<()> {
        if self.eat(punct) {
            Ok(())
        } else {
            self.expected(format_args!("`{}`", char::from(punct)))
        }
    }

    #[inline(always)]
    pub(super) fn expect_word(&mut self, word: &str) -> Read<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(format_args!("`{word}`")) }
    }

    /// Consumes the next token if it spells a `K`.
    #[inline]
    pub(super) fn eat_keyword<K: FromStr>(&mut self) -> Option<K> {
        let keyword = self.word().parse().ok()?;
        self.advance();
        Some(keyword)
    }

    pub(super) fn keyword<K: FromStr>(&mut self, what: &str) -> Read<K> {
        self.eat_keyword().map_or_else(|| self.expected(what), Ok)
    }

    /// Consumes a comma that more operands follow. One before metadata is left.
    #[inline]
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        let is_operand = |reader: &Self| match reader.source.as_bytes()[reader.token.end as usize..]
        {
            [b' ', b'!', ..] => false,
            [b' ', b'%'..=b'.' | b'0'..=b':' | b'<'..=b'{', ..] => true,
            _ => !matches!(reader.second().kind, Kind::Metadata(_)),
        };
        self.at(b',') && is_operand(self) && self.eat(b',')
    }

    /// Whether the next token is on the line of the last.
    pub(super) fn on_same_line(&self) -> bool {
        !self.source[self.consumed as usize..self.token.start as usize].contains(['\n', '\r'])
    }

    #[inline]
    pub(super) fn int<N: FromStr + TryFrom<i64>>(&mut self) -> Read<N> {
        if self.token.kind != Kind::Int {
            return self.expected("a number");
        }
        self.number()
    }

    /// Consumes a token whose text is a number, whatever its sigil.
    #[inline(always)]
    pub(super) fn number<N: FromStr + TryFrom<i64>>(&mut self) -> Read<N> {
        let number = match self.token.number {
            lexer::TOO_LONG => self.text().parse().ok(),
            short => N::try_from(short as i64).ok(),
        };
        let Some(number) = number else { return self.out_of_range() };
        self.advance();
        Ok(number)
    }

    #[cold]
    fn out_of_range<T>(&self) -> Read<T> {
        fail(self.token.start, Cause::OutOfRange(shorten(self.text())))
    }

    pub(super) fn alignment(&mut self) -> Read<Align> {
        let at = self.token.start;
        Align::new(self.int()?).map_or_else(|| fail(at, Cause::BadAlignment), Ok)
    }

    /// A string as it is written.
    pub(super) fn raw_string(&mut self) -> Read<&'t str> {
        if self.token.kind != Kind::String {
            return self.expected("a string");
        }
        Ok(self.bump_text())
    }

    pub(super) fn string(&mut self) -> Read<Symbol> {
        let text = self.raw_string()?;
        Ok(self.module.ctx.symbol(&escape::canonical(text)))
    }

    /// Consumes a token that is a name with this spelling.
    #[inline(always)]
    pub(super) fn name(&mut self, spelling: Spelling) -> Read<Name> {
        match spelling {
            Spelling::Number => self.number().map(Name::Number),
            _ => Ok(Name::Text(self.symbol(spelling))),
        }
    }

    fn symbol(&mut self, spelling: Spelling) -> Symbol {
        let text = self.bump_text();
        match spelling {
            Spelling::Quoted => self.module.ctx.symbol(&escape::canonical(text)),
            _ => self.module.ctx.symbol(text),
        }
    }

    /// Items with commas between them, and the bracket that closes them.
    #[inline]
    pub(super) fn list(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Read<()>,
    ) -> Read<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.eat(close) {
                return Ok(());
            }
            if !self.eat(b',') {
                return self.expected(format_args!("`,` or `{}`", char::from(close)));
            }
        }
    }

    /// Like [`Reader::list`], gathering the items.
    #[inline]
    pub(super) fn collect<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Read<T>,
    ) -> Read<Vec<T>> {
        let mut items = Vec::new();
        self.list(close, |reader| item(reader).map(|item| items.push(item)))?;
        Ok(items)
    }

    /// Consumes balanced parentheses, and gives the text between them.
    pub(super) fn parenthesized(&mut self) -> Read<std::borrow::Cow<'t, str>> {
        self.expect(b'(')?;
        let start = self.token.start;
        let mut open = 0u32;
        loop {
            match self.token.kind {
                Kind::Punct(b')') if open == 0 => break,
                Kind::Punct(b')') => open -= 1,
                Kind::Punct(b'(') => open += 1,
                Kind::End | Kind::Invalid => return self.expected("`)`"),
                _ => {}
            }
            self.advance();
        }
        let text = self.one_line(start, self.consumed.max(start));
        self.advance();
        Ok(text)
    }

    /// The text between two offsets, with each line break and comment turned into one space.
    pub(super) fn one_line(&self, start: u32, end: u32) -> std::borrow::Cow<'t, str> {
        let text = &self.source[start as usize..end as usize];
        if memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none() {
            return text.into();
        }
        let (mut line, mut at) = (String::new(), 0);
        loop {
            let token = lexer::next(text, at);
            if token.start > at {
                line.push(' ');
            }
            if token.kind == Kind::End {
                return line.into();
            }
            line.push_str(&text[token.start as usize..token.end as usize]);
            at = token.end;
        }
    }

    /// Runs `read` one level deeper. Every recursion of the reader passes through here.
    #[inline]
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth >= limits::NESTING {
            return fail(self.token.start, Cause::TooDeep);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[cold]
    pub(super) fn expected<T>(&self, what: impl std::fmt::Display) -> Read<T> {
        let found = match self.token.kind {
            Kind::End => "the end of the text".to_owned(),
            Kind::Invalid if self.text() == "\"" => "a string that never ends".to_owned(),
            Kind::Invalid if self.text() == "\u{a0}" => "a no-break space".to_owned(),
            Kind::Invalid if self.text() == "\u{1b}" => "a terminal's colour code".to_owned(),
            _ => format!("`{}`", self.spelled(self.token.start)),
        };
        fail(self.token.start, Cause::Expected { expected: what.to_string(), found })
    }

    /// The token at an offset, fit for a message.
    #[cold]
    pub(super) fn spelled(&self, at: u32) -> String {
        let token = lexer::next(self.source, at);
        shorten(&self.source[token.start as usize..token.end as usize])
    }

    #[cold]
    pub(super) fn redefined<T>(&self, at: u32) -> Read<T> {
        fail(at, Cause::Redefined(self.spelled(at)))
    }

    #[cold]
    pub(super) fn undefined<T>(&self, at: u32) -> Read<T> {
        fail(at, Cause::Undefined(self.spelled(at)))
    }

    #[cold]
    pub(super) fn wrong_type<T>(&self, at: u32, actual: TypeId, expected: TypeId) -> Read<T> {
        let (actual, expected) = (self.type_text(actual), self.type_text(expected));
        fail(at, Cause::WrongType { name: self.spelled(at), actual, expected })
    }

    #[cold]
    pub(super) fn bad_type<T>(&self, at: u32, ty: TypeId, role: &'static str) -> Read<T> {
        fail(at, Cause::BadType { ty: self.type_text(ty), role })
    }

    pub(super) fn type_text(&self, ty: TypeId) -> String {
        shorten(&print_type(&self.module.ctx, ty))
    }
}

/// Keeps a message short, and keeps control characters out of the terminal.
fn shorten(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut short = String::new();
    for c in text.chars().take(LONGEST) {
        if c == ' ' || c.is_alphanumeric() || c.is_ascii_graphic() {
            short.push(c);
        } else {
            short.extend(c.escape_default());
        }
    }
    if text.chars().nth(LONGEST).is_some() {
        short.push_str("...");
    }
    short
}
