//! The formats of `printf`.

use miscomp_core::ir::{AddrSpace, FloatKind};

use crate::{
    Limit, Reason, UbKind,
    code::Operand,
    machine::{Flow, Machine},
    semantics::float,
    shape::{Field, Kind},
    value::{State, Val, Word, low_mask, sign_extend},
};

/// Where the values to print come from.
pub enum Arguments<'a> {
    Operands(&'a [Operand]),
    /// A pointer to a `va_list`.
    List(&'a Operand),
}

/// The widest field.
const MAX_WIDTH: usize = 1 << 15;

/// One conversion, apart from its letter.
#[derive(Default)]
struct Spec<'a> {
    flags: &'a [u8],
    left: bool,
    width: usize,
    precision: Option<usize>,
    length: &'a [u8],
}

/// Splits off the bytes at the start of `text` that are among `set`.
fn take<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = rest;
    taken
}

impl Machine<'_> {
    pub(super) fn format(&mut self, mut format: &[u8], mut arguments: Arguments) -> Flow<Vec<u8>> {
        let mut text = Vec::new();
        while let Some(&byte) = format.split_off_first() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let mut spec = Spec { flags: take(&mut format, b"-+ #0"), ..Spec::default() };
            let width = self.number(&mut format, &mut arguments)?;
            (spec.width, spec.left) =
                (width.unsigned_abs() as usize, width < 0 || spec.flags.contains(&b'-'));
            if let Some(rest) = format.strip_prefix(b".") {
                format = rest;
                spec.precision = usize::try_from(self.number(&mut format, &mut arguments)?).ok();
            }
            spec.length = take(&mut format, b"hlLqjzt");
            if spec.width.max(spec.precision.unwrap_or(0)) > MAX_WIDTH
                || text.len() > crate::limits::OUTPUT
            {
                return Err(Limit::Output.into());
            }
            let letter = *format.split_off_first().ok_or(UbKind::InvalidCall)?;
            text.extend(self.convert_argument(letter, &spec, &mut arguments)?);
        }
        Ok(text)
    }

    /// A width or a precision.
    fn number(&mut self, format: &mut &[u8], arguments: &mut Arguments) -> Flow<i64> {
        if let Some(rest) = format.strip_prefix(b"*") {
            *format = rest;
            return Ok(sign_extend(self.argument(arguments, Kind::Int, 32)?.0.bits.word(0), 32));
        }
        let digits = take(format, b"0123456789").iter();
        Ok(digits.fold(0, |number: i64, digit| {
            number.saturating_mul(10).saturating_add((digit - b'0').into())
        }))
    }

    /// The next argument and its kind. `kind` and `width` are what the format asks for.
    fn argument(&mut self, arguments: &mut Arguments, kind: Kind, width: u32) -> Flow<(Val, Kind)> {
        match arguments {
            Arguments::Operands(operands) => {
                let operand = operands.split_off_first().ok_or(UbKind::InvalidCall)?;
                let is_alike = |field: &&Field| {
                    std::mem::discriminant(&field.kind) == std::mem::discriminant(&kind)
                };
                let field =
                    operand.shape.fields.first().filter(is_alike).ok_or(UbKind::InvalidCall)?;
                let bits = self.definite(operand.reg, field.width, UbKind::UndefinedOperand)?;
                Ok((Val { prov: self.word(operand.reg).prov(), ..Val::defined(bits) }, field.kind))
            }
            Arguments::List(list) => {
                let (field, mut words) = (Field::new(kind, width), [Word::default(); 2]);
                let size = u64::from(field.bytes).next_power_of_two();
                let at = self.reach_variable_argument(list, size, size)?.at;
                self.memory.bytes.get(
                    at,
                    &field,
                    &mut words[field.words()],
                    self.memory.order,
                    false,
                );
                if words[0].state().intersects(State::POISON | State::MASKED) {
                    return Err(UbKind::UndefinedOperand.into());
                }
                Ok((Val::read(&words, width), kind))
            }
        }
    }

    fn convert_argument(
        &mut self,
        letter: u8,
        spec: &Spec,
        arguments: &mut Arguments,
    ) -> Flow<Vec<u8>> {
        let space = self.space(AddrSpace(0));
        let (prefix, body, pads_with_zeros) = match letter {
            b'%' => return Ok(vec![b'%']),
            b'c' => {
                ("", vec![self.argument(arguments, Kind::Int, 32)?.0.bits.word(0) as u8], false)
            }
            b's' => {
                let (pointer, _) =
                    self.argument(arguments, Kind::Ptr(space.number), space.width)?;
                let limit = spec.precision.map_or(u64::MAX, |limit| limit as u64);
                let mut text = self.scan(
                    &Word::pointer(pointer.bits.word(0), pointer.prov),
                    &space,
                    limit,
                    |byte| byte == 0,
                )?;
                text.pop_if(|last| *last == 0);
                ("", text, false)
            }
            b'p' => {
                let (pointer, _) =
                    self.argument(arguments, Kind::Ptr(space.number), space.width)?;
                if self.is_chosen(pointer.prov) {
                    self.choices.doubt(|| Reason::Choices);
                }
                (
                    "",
                    if pointer.bits.is_zero() {
                        "(nil)".into()
                    } else {
                        format!("{:#x}", pointer.bits.word(0)).into()
                    },
                    false,
                )
            }
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let width = match spec.length {
                    b"hh" => 8,
                    b"h" => 16,
                    b"" => 32,
                    b"l" | b"z" | b"t" => space.width.min(64),
                    _ => 64,
                };
                let (value, _) = self.argument(arguments, Kind::Int, width.max(32))?;
                let (prefix, digits) =
                    spec.integer(letter, value.bits.word(0) & low_mask(width), width);
                (prefix, digits.into(), spec.precision.is_none())
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => {
                let asked =
                    if spec.length == b"L" { FloatKind::X86Fp80 } else { FloatKind::Double };
                let (value, kind) = self.argument(arguments, Kind::Float(asked), asked.width())?;
                let value = float::to_f64(
                    if let Kind::Float(kind) = kind { kind } else { asked },
                    value.bits.low_u128(),
                );
                let digits = spec.real(letter.to_ascii_lowercase(), value.abs());
                let digits =
                    if letter.is_ascii_uppercase() { digits.to_uppercase() } else { digits };
                (spec.sign(value.is_sign_negative()), digits.into(), value.is_finite())
            }
            _ => {
                return Err(Reason::Unsupported(format!(
                    "the printf conversion %{}",
                    letter.escape_ascii()
                ))
                .into());
            }
        };
        let padding = |byte: u8| vec![byte; spec.width.saturating_sub(prefix.len() + body.len())];
        Ok(match (spec.left, pads_with_zeros && spec.flags.contains(&b'0')) {
            (true, _) => [prefix.as_bytes(), &body, &padding(b' ')].concat(),
            (_, true) => [prefix.as_bytes(), &padding(b'0'), &body].concat(),
            _ => [&padding(b' '), prefix.as_bytes(), &body].concat(),
        })
    }
}

impl Spec<'_> {
    fn sign(&self, negative: bool) -> &'static str {
        match () {
            () if negative => "-",
            () if self.flags.contains(&b'+') => "+",
            () if self.flags.contains(&b' ') => " ",
            () => "",
        }
    }

    /// The prefix and the digits of an integer.
    fn integer(&self, letter: u8, bits: u64, width: u32) -> (&'static str, String) {
        let (signed, is_marked) =
            (sign_extend(bits, width), self.flags.contains(&b'#') && bits != 0);
        let (prefix, digits) = match letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", bits.to_string()),
            b'o' => ("", format!("{}{bits:o}", if is_marked { "0" } else { "" })),
            b'x' => (if is_marked { "0x" } else { "" }, format!("{bits:x}")),
            _ => (if is_marked { "0X" } else { "" }, format!("{bits:X}")),
        };
        let least = self.precision.unwrap_or(1);
        (prefix, if bits == 0 && least == 0 { String::new() } else { format!("{digits:0>least$}") })
    }

    /// The digits of a float that is not negative.
    fn real(&self, letter: u8, value: f64) -> String {
        if !value.is_finite() {
            return value.to_string().to_lowercase();
        }
        let (precision, is_marked) = (self.precision.unwrap_or(6), self.flags.contains(&b'#'));
        let scientific = |precision: usize| {
            let text = format!("{value:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<i64>().ok())
        };
        let fixed = |precision: usize| (format!("{value:.precision$}"), None);
        let significant = precision.max(1);
        let (mut digits, exponent) = match (letter, scientific(significant - 1)) {
            (b'f', _) => fixed(precision),
            (b'e', _) => scientific(precision),
            (_, (_, Some(exponent))) if (-4..significant as i64).contains(&exponent) => {
                fixed((significant as i64 - 1 - exponent) as usize)
            }
            (_, scientific) => scientific,
        };
        if letter == b'g' && !is_marked && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        if is_marked && !digits.contains('.') {
            digits.push('.');
        }
        exponent.map_or(digits.clone(), |exponent| format!("{digits}e{exponent:+03}"))
    }
}
