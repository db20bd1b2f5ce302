//! Floating-point literals. LLVM writes `half`, `bfloat` and `float` values as the `double` of the
//! same value, with a NaN's payload at the top of the fraction.

use std::fmt::Write;

use rustc_apfloat::{
    Float, FloatConvert,
    ieee::{BFloat, Double, Half, Single},
};

use crate::ir::FloatKind;

const DOUBLE_FRACTION: u32 = 52;

/// The bits of the literal `text`, if it is exactly a value of `kind`.
pub(super) fn read(text: &str, kind: FloatKind) -> Option<u128> {
    let double = match text.strip_prefix("0x") {
        None => text.parse::<f64>().ok()?.to_bits(),
        Some(tagged) if tagged.starts_with(['H', 'R', 'K', 'L', 'M']) => {
            return read_tagged(tagged.strip_prefix(tag(kind)?)?, kind);
        }
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
    };
    match kind {
        FloatKind::Double => Some(double.into()),
        FloatKind::Float => narrow::<Single>(double),
        FloatKind::Half => narrow::<Half>(double),
        FloatKind::BFloat => narrow::<BFloat>(double),
        FloatKind::X86Fp80 | FloatKind::Fp128 | FloatKind::PpcFp128 => None,
    }
}

fn tag(kind: FloatKind) -> Option<char> {
    match kind {
        FloatKind::Half => Some('H'),
        FloatKind::BFloat => Some('R'),
        FloatKind::X86Fp80 => Some('K'),
        FloatKind::Fp128 => Some('L'),
        FloatKind::PpcFp128 => Some('M'),
        FloatKind::Float | FloatKind::Double => None,
    }
}

fn read_tagged(digits: &str, kind: FloatKind) -> Option<u128> {
    let word = |digits: &str| match digits {
        "" => Some(0),
        _ => u64::from_str_radix(digits, 16).ok().map(u128::from),
    };
    match kind.width() {
        16 => u16::from_str_radix(digits, 16).ok().map(u128::from),
        80 => {
            let (high, low) = digits.split_at_checked(4).unwrap_or((digits, ""));
            Some(word(high)? << 64 | word(low)?)
        }
        _ => {
            let (low, high) = digits.split_at_checked(16).unwrap_or(("", digits));
            Some(word(high)? << 64 | word(low)?)
        }
    }
}

fn narrow<F: Float>(bits: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(bits.into());
    if double.is_nan() {
        // Converting would quiet a signalling NaN.
        let dropped = DOUBLE_FRACTION - (F::PRECISION as u32 - 1);
        let fraction = bits & ((1 << DOUBLE_FRACTION) - 1);
        let infinity = if double.is_negative() { -F::INFINITY } else { F::INFINITY };
        let exact = fraction.trailing_zeros() >= dropped;
        return exact.then(|| infinity.to_bits() | u128::from(fraction >> dropped));
    }
    let mut inexact = false;
    let narrow: F = double.convert(&mut inexact).value;
    (!inexact).then(|| narrow.to_bits())
}

/// Writes the value of `kind` that has these bits.
pub(super) fn write(out: &mut String, kind: FloatKind, bits: u128) {
    // Writing to a string cannot fail.
    let _ = match (tag(kind), kind.width()) {
        (None, 32) => write_double(out, widen(bits as u32)),
        (None, _) => write_double(out, bits as u64),
        (Some(tag), 16) => write!(out, "0x{tag}{bits:04X}"),
        (Some(tag), 80) => write!(out, "0x{tag}{bits:020X}"),
        (Some(tag), _) => write!(out, "0x{tag}{:032X}", bits.rotate_left(64)),
    };
}

fn widen(bits: u32) -> u64 {
    let float = f32::from_bits(bits);
    if !float.is_nan() {
        return f64::from(float).to_bits();
    }
    let (sign, fraction) = (u64::from(bits >> 31), u64::from(bits & 0x7f_ffff));
    sign << 63 | f64::INFINITY.to_bits() | fraction << (DOUBLE_FRACTION - 23)
}

/// In decimal where seven digits say it exactly, as LLVM does.
fn write_double(out: &mut String, bits: u64) -> std::fmt::Result {
    let shortest = format!("{:e}", f64::from_bits(bits));
    if let Some((mantissa, exponent)) = shortest.split_once('e') {
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |abs| ('-', abs));
        if fraction.len() <= 6 {
            return write!(out, "{whole}.{fraction:0<6}e{sign}{exponent:0>2}");
        }
    }
    write!(out, "0x{bits:016X}")
}
