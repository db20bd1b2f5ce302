//! `string.h`, and the parsing of integers.

use miscomp_core::ir::ApInt;

use crate::{
    Reason, UbKind,
    code::{Bulk, Operand},
    machine::{Flow, Machine},
    memory::{Intent, SpaceInfo},
    shape::Field,
    value::{State, Val, Word},
};

#[derive(Clone, Copy, Debug)]
pub enum Strings {
    Memcpy,
    Mempcpy,
    Memmove,
    Memset,
    Bzero,
    Memchr,
    Memrchr,
    Length,
    Copy { returns_end: bool },
    Append,
    Strchr,
    Strrchr,
    Strstr,
    Strpbrk,
    Span { inside: bool },
    Parse { signed: bool },
}

impl Machine<'_> {
    /// Reads up to `limit` bytes, and no further than the first for which `is_last` holds.
    pub(super) fn scan(
        &mut self,
        pointer: &Word,
        space: &SpaceInfo,
        limit: u64,
        mut is_last: impl FnMut(u8) -> bool,
    ) -> Flow<Vec<u8>> {
        if limit == 0 {
            return Ok(Vec::new());
        }
        let start = self.reach(pointer, space, Intent::read(1))?;
        let room = self
            .memory
            .object(start.root)
            .map_or(0, |object| u64::from(object.size) - start.offset);
        let held = &self.memory.bytes.data[start.at..start.at + room.min(limit) as usize];
        let size = held
            .iter()
            .position(|&byte| is_last(byte))
            .map_or(limit.min(room + 1), |last| last as u64 + 1);
        let reached = self.reach(pointer, space, Intent::read(size))?;
        let range = reached.at..reached.at + size as usize;
        let states = self.memory.bytes.states(range.clone());
        if !reached.poisoned.is_empty()
            || states.contains(State::POISON)
            || states.contains(State::VARIES) && self.choices.covers_all()
        {
            return Err(UbKind::UndefinedOperand.into());
        }
        if !states.is_empty() {
            self.choices.doubt_before(Reason::Choices);
        }
        self.charge(size * 4);
        Ok(self.memory.bytes.data[range].to_vec())
    }

    pub(super) fn scan_operand(
        &mut self,
        pointer: &Operand,
        limit: u64,
        is_last: impl FnMut(u8) -> bool,
    ) -> Flow<Vec<u8>> {
        if limit == 0 {
            return Ok(Vec::new());
        }
        let address = self.address(pointer.reg, pointer.width())?;
        self.scan(&address, &self.space_of(pointer), limit, is_last)
    }

    /// A string without its terminator, of at most `limit` bytes.
    pub(super) fn c_string(&mut self, pointer: &Operand, limit: u64) -> Flow<Vec<u8>> {
        let mut text = self.scan_operand(pointer, limit, |byte| byte == 0)?;
        text.pop_if(|last| *last == 0);
        Ok(text)
    }

    /// Writes bytes `offset` past a pointer.
    pub(super) fn put_bytes(&mut self, pointer: &Operand, offset: u64, bytes: &[u8]) -> Flow {
        if !bytes.is_empty() {
            let start = self.address(pointer.reg, pointer.width())?;
            let start = Word::pointer(start.bits.wrapping_add(offset), start.prov());
            let reached =
                self.reach(&start, &self.space_of(pointer), Intent::write(bytes.len() as u64))?;
            self.memory.bytes.write_plain(reached.at, bytes);
        }
        Ok(())
    }

    /// Returns a pointer `offset` past `base`, or null.
    fn set_found(&mut self, result: &Operand, base: &Operand, offset: Option<usize>) {
        let (base, null) = (self.word(base.reg), Word::int(self.space_of(result).null));
        self.set_pointer(
            result,
            offset.map_or(null, |offset| Word {
                bits: base.bits.wrapping_add(offset as u64),
                ..base
            }),
        );
    }

    /// The difference of the first bytes that differ, and the states of all that `memcmp` reads.
    pub(super) fn compare_memory(
        &mut self,
        args: &[Operand],
        bounded: bool,
        stops_at_nul: bool,
    ) -> Flow<(i32, State)> {
        let limit = if bounded { self.count(&args[2])? } else { u64::MAX };
        let mut state = State::empty();
        let mut read = |pointer: &Operand| {
            if stops_at_nul || limit == 0 {
                return self.scan_operand(pointer, limit, |byte| byte == 0);
            }
            let (address, space) =
                (self.address(pointer.reg, pointer.width())?, self.space_of(pointer));
            let reached = self.reach(&address, &space, Intent::read(limit))?;
            let range = reached.at..reached.at + limit as usize;
            state |= self.memory.bytes.states(range.clone())
                | if reached.poisoned.is_empty() { State::empty() } else { State::POISON };
            self.charge(limit);
            Ok(self.memory.bytes.data[range].to_vec())
        };
        let (first, second) = (read(&args[0])?, read(&args[1])?);
        Ok((
            first
                .iter()
                .zip(&second)
                .find(|(a, b)| a != b)
                .map_or(0, |(&a, &b)| i32::from(a) - i32::from(b)),
            state,
        ))
    }

    pub(super) fn call_string(
        &mut self,
        function: Strings,
        args: &[Operand],
        result: &Operand,
    ) -> Flow {
        let limit = |machine: &mut Self, index: usize| {
            args.get(index).map_or(Ok(u64::MAX), |limit| machine.count(limit))
        };
        let found = match function {
            Strings::Memcpy | Strings::Mempcpy | Strings::Memmove => {
                let size = limit(self, 2)?;
                self.copy_memory(
                    &args[0],
                    &args[1],
                    size,
                    matches!(function, Strings::Memmove),
                    &Bulk::default(),
                )?;
                Some(if matches!(function, Strings::Mempcpy) { size as usize } else { 0 })
            }
            Strings::Memset => {
                let (byte, size) = (self.integer(&args[1])?.zext(8), limit(self, 2)?);
                self.set_memory(&args[0], Val::defined(byte), size, &Bulk::default())?;
                Some(0)
            }
            Strings::Bzero => {
                let size = limit(self, 1)?;
                return self.set_memory(
                    &args[0],
                    Val::defined(ApInt::zero(8)),
                    size,
                    &Bulk::default(),
                );
            }
            Strings::Memchr | Strings::Memrchr | Strings::Strchr | Strings::Strrchr => {
                let (wanted, size) = (self.integer(&args[1])?.word(0) as u8, limit(self, 2)?);
                let (from_end, is_text) =
                    (matches!(function, Strings::Memrchr | Strings::Strrchr), args.len() == 2);
                let bytes = self.scan_operand(&args[0], size, |byte| {
                    if is_text { byte == 0 } else { !from_end && byte == wanted }
                })?;
                if from_end {
                    bytes.iter().rposition(|&byte| byte == wanted)
                } else {
                    bytes.iter().position(|&byte| byte == wanted)
                }
            }
            Strings::Length => {
                let limit = limit(self, 1)?;
                let length = self.c_string(&args[0], limit)?.len();
                self.set_int(result, length as i128);
                return Ok(());
            }
            Strings::Copy { .. } | Strings::Append => {
                let limit = limit(self, 2)?;
                let start = if matches!(function, Strings::Append) {
                    self.c_string(&args[0], u64::MAX)?.len()
                } else {
                    0
                };
                let mut text = self.c_string(&args[1], limit)?;
                let length = text.len();
                let pads = args.len() == 3 && !matches!(function, Strings::Append);
                text.resize(
                    if pads {
                        limit.min(crate::limits::RUN_MEMORY + 1) as usize
                    } else {
                        length + 1
                    },
                    0,
                );
                let (to, from) = (self.word(args[0].reg), self.word(args[1].reg));
                if to.bits.abs_diff(from.bits) < (start + text.len()) as u64 {
                    self.suspect(UbKind::OverlappingCopy);
                }
                self.put_bytes(&args[0], start as u64, &text)?;
                Some(if matches!(function, Strings::Copy { returns_end: true }) {
                    length
                } else {
                    0
                })
            }
            Strings::Strstr | Strings::Strpbrk | Strings::Span { .. } => {
                let (text, other) =
                    (self.c_string(&args[0], u64::MAX)?, self.c_string(&args[1], u64::MAX)?);
                match function {
                    Strings::Span { inside } => {
                        self.set_int(
                            result,
                            text.iter().take_while(|byte| other.contains(byte) == inside).count()
                                as i128,
                        );
                        return Ok(());
                    }
                    Strings::Strstr => {
                        (0..=text.len()).find(|&start| text[start..].starts_with(&other))
                    }
                    _ => text.iter().position(|byte| other.contains(byte)),
                }
            }
            Strings::Parse { signed } => return self.parse_integer(args, result, signed),
        };
        self.set_found(result, &args[0], found);
        Ok(())
    }

    /// `strtol`, and `atoi`, which has only the first operand.
    fn parse_integer(&mut self, args: &[Operand], result: &Operand, signed: bool) -> Flow {
        let text = self.c_string(&args[0], u64::MAX)?;
        let base = args.get(2).map_or(Ok(10), |base| self.count(base))?;
        if base == 1 || base > 36 {
            return Err(Reason::unsupported("strtol with an invalid base").into());
        }
        let mut rest =
            &text[text.iter().take_while(|byte| matches!(byte, b' ' | 9..=13)).count()..];
        let negative = rest.starts_with(b"-");
        rest = rest.strip_prefix(b"-").or(rest.strip_prefix(b"+")).unwrap_or(rest);
        let base = match (base, rest) {
            (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => {
                rest = &rest[2..];
                16
            }
            (0, [b'0', ..]) => 8,
            (0, _) => 10,
            _ => base as u32,
        };
        let digits: Vec<u32> =
            rest.iter().map_while(|&byte| char::from(byte).to_digit(base)).collect();
        let magnitude = digits.iter().fold(0i128, |value, &digit| {
            value.saturating_mul(base.into()).saturating_add(digit.into())
        });
        let (value, greatest) = (
            if negative { -magnitude } else { magnitude },
            (1i128 << (result.width() - u32::from(signed))) - 1,
        );
        let clamped = if signed {
            value.clamp(-greatest - 1, greatest)
        } else if magnitude > greatest {
            greatest
        } else {
            value
        };
        if clamped != value && args.len() == 1 {
            self.suspect(UbKind::UndefinedOperand);
        }
        if let Some(end) = args.get(1) {
            let (slot, space, start) =
                (self.address(end.reg, end.width())?, self.space_of(end), self.word(args[0].reg));
            let consumed =
                if digits.is_empty() { 0 } else { text.len() - rest.len() + digits.len() };
            if slot.bits != space.null {
                let field: Field = args[0].shape.fields[0];
                let at = self.reach(&slot, &space, Intent::write(field.bytes.into()))?.at;
                self.memory.note_stored(start.prov());
                self.memory.bytes.put(
                    at,
                    &field,
                    &[Word::pointer(start.bits + consumed as u64, start.prov())],
                    self.memory.order,
                    false,
                );
            }
        }
        self.set_int(result, clamped);
        Ok(())
    }
}
