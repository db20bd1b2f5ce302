//! Draws values that are likely to matter: edges, small numbers, and constants of the program.

use miscomp_core::ir::{ApInt, FloatKind};
use rand::{Rng, seq::IndexedRandom};

use crate::{
    memory::Order,
    semantics::float::{self, Format},
    shape::{Field, Kind},
};

/// An integer or a float. `constants` are those of the program, of any width.
pub fn scalar(rng: &mut impl Rng, field: &Field, constants: &[ApInt]) -> ApInt {
    match field.kind {
        Kind::Float(kind) => real(rng, kind, constants),
        _ => int(rng, field.width, constants),
    }
}

fn random(rng: &mut impl Rng, width: u32) -> ApInt {
    ApInt::from_words(width, std::iter::repeat_with(|| rng.next_u64()))
}

pub fn int(rng: &mut impl Rng, width: u32, constants: &[ApInt]) -> ApInt {
    let nudge = ApInt::signed(width, [0, 0, 1, -1][rng.random_range(0..4)]);
    let constant = |rng: &mut _| {
        constants.choose(rng).map(|constant| {
            if constant.width() == 1 { constant.zext(width) } else { constant.sext(width) }
        })
    };
    match (rng.random_range(0..16), constant(rng)) {
        (0..4, _) => ApInt::new(width, rng.random_range(0..5)),
        (4, _) => ApInt::signed(width, rng.random_range(-8..40)),
        (5, _) => &ApInt::signed_min(width) + &nudge,
        (6, _) => &ApInt::ones(width) + &nudge,
        (7, _) => &ApInt::new(width, 1).shl(rng.random_range(0..width)) + &nudge,
        (8, _) => random(rng, width).ashr(rng.random_range(0..width)),
        (9..12, Some(constant)) => &constant + &nudge,
        (12, Some(first)) => {
            let second = constant(rng).unwrap_or_else(|| first.clone());
            let combined = match rng.random_range(0..5) {
                0 => &first - &second,
                1 => &first ^ &second,
                2 => -&first,
                3 => &ApInt::signed_min(width) - &first,
                _ => first.shl(second.word(0) as u32 % width),
            };
            &combined + &nudge
        }
        _ => random(rng, width),
    }
}

fn real(rng: &mut impl Rng, kind: FloatKind, constants: &[ApInt]) -> ApInt {
    let (width, format) = (kind.width(), Format::of(kind));
    let is_plain = !matches!(kind, FloatKind::X86Fp80 | FloatKind::PpcFp128);
    let number = |value: f64| float::from_f64(kind, value);
    let constant = constants.choose(rng).filter(|constant| constant.width() == width);
    let bits = match (rng.random_range(0..16), constant) {
        (0 | 1, _) => 0,
        (2, _) => number(f64::INFINITY),
        (3, _) => format.nan(),
        (4, _) if is_plain => {
            [1, number(f64::INFINITY) - 1, number(f64::INFINITY) + 1][rng.random_range(0..3)]
        }
        (5..8, Some(constant)) if is_plain => {
            constant.low_u128().wrapping_add_signed([0, 0, 1, -1][rng.random_range(0..4)])
        }
        (8 | 9, _) if is_plain => random(rng, width).low_u128(),
        (10, _) => number(2f64.powi(rng.random_range(-2..66))),
        (11 | 12, _) => number(rng.random::<f64>() * 100.0),
        _ => number(f64::from(rng.random_range(1..12)) / 2.0),
    };
    ApInt::new(width, if rng.random_bool(0.3) { bits ^ format.sign() } else { bits })
}

/// The contents of an object.
pub fn bytes(rng: &mut impl Rng, size: usize, order: Order, constants: &[ApInt]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    let unit = [1, 2, 4, 4, 4, 8, 8, 8][rng.random_range(0..8)];
    let style = rng.random_range(0..8);
    if style < 3 {
        rng.fill_bytes(&mut bytes);
        return bytes;
    }
    for chunk in bytes.chunks_mut(unit).take(512).filter(|_| style > 3) {
        let value = if style < 6 {
            rng.random_range(0..4)
        } else {
            int(rng, unit as u32 * 8, constants).word(0)
        };
        chunk.copy_from_slice(&value.to_le_bytes()[..chunk.len()]);
        if order == Order::Big {
            chunk.reverse();
        }
    }
    bytes
}
