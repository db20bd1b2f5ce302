//! Moves bytes between values of different types, as a store and a load would.

use crate::{
    builder::{Builder, Built},
    ir::*,
};

/// `value` as the type `to`. Both are scalars of one store size, or vectors of as many such lanes.
pub(super) fn convert(b: &mut Builder, value: Value, to: TypeId) -> Built {
    if b.type_of(value) == to {
        return Ok(value);
    }
    let (bits, integer) = (to_integer(b, value)?, integer_like(b.ctx(), to));
    let bits = resize(b, bits, integer)?;
    let op = if b.module.ctx.space_of(to).is_some() { CastOp::IntToPtr } else { CastOp::BitCast };
    if integer == to { Ok(bits) } else { b.cast(op, bits, to) }
}

/// The integers with as many bits and lanes as `ty`.
fn integer_like(ctx: &mut Context, ty: TypeId) -> TypeId {
    let lane = ctx.int_ty(ctx.layout_of(ctx.scalar_of(ty)).bits as u32);
    ctx.shaped_like(ty, lane)
}

fn to_integer(b: &mut Builder, value: Value) -> Built {
    let ty = b.type_of(value);
    let integer = integer_like(b.ctx(), ty);
    let op = if b.module.ctx.space_of(ty).is_some() { CastOp::PtrToInt } else { CastOp::BitCast };
    if integer == ty { Ok(value) } else { b.cast(op, value, integer) }
}

/// Zero-extends or truncates.
fn resize(b: &mut Builder, value: Value, to: TypeId) -> Built {
    let ctx = &b.module.ctx;
    let (old, new) = (ctx.int_width(b.type_of(value)), ctx.int_width(to));
    match (ctx.as_int(value), new) {
        _ if old == new => Ok(value),
        (Some(int), Some(width)) => {
            let int = int.zext(width);
            Ok(b.ctx().bits(to, int).into())
        }
        _ => b.cast(if old < new { CastOp::ZExt } else { CastOp::Trunc }, value, to),
    }
}

fn bytes_ty(b: &mut Builder, size: u64) -> TypeId {
    b.ctx().int_ty(8 * size as u32)
}

fn size_of(b: &Builder, ty: TypeId) -> u64 {
    b.module.ctx.layout_of(ty).store_size
}

/// How many bits lie below the `size` bytes at `offset` in an integer of `total` bytes.
fn shift(b: &Builder, total: u64, offset: u64, size: u64) -> u32 {
    8 * if b.module.ctx.layout().big_endian { total - offset - size } else { offset } as u32
}

/// The bytes of the scalar `value` from `offset` on, as a `to`.
pub(super) fn extract(b: &mut Builder, value: Value, offset: u64, to: TypeId) -> Built {
    let (total, size) = (size_of(b, b.type_of(value)), size_of(b, to));
    if size == total {
        return convert(b, value, to);
    }
    let (wide, narrow, amount) =
        (bytes_ty(b, total), bytes_ty(b, size), shift(b, total, offset, size));
    let mut bits = convert(b, value, wide)?;
    if let Some(int) = b.module.ctx.as_int(bits).map(|int| int.lshr(amount)) {
        bits = b.ctx().bits(wide, int).into();
    } else if amount > 0 {
        let amount = b.int(wide, amount.into());
        bits = b.binary(BinaryOp::LShr, bits, amount)?;
    }
    let part = resize(b, bits, narrow)?;
    convert(b, part, to)
}

/// The scalar `to` whose bytes are those of `parts`, in the order of memory. This is integer
/// widening: poison in one part makes the whole poison, as it does in a load.
pub(super) fn widen(b: &mut Builder, parts: &[Value], to: TypeId) -> Built {
    if let [only] = *parts {
        return convert(b, only, to);
    }
    let total = size_of(b, to);
    let wide = bytes_ty(b, total);
    let (mut whole, mut offset) = (None, 0);
    for &part in parts {
        let size = size_of(b, b.type_of(part));
        let (bits, amount) = (to_integer(b, part)?, shift(b, total, offset, size));
        let mut placed = resize(b, bits, wide)?;
        if amount > 0 {
            let amount = b.int(wide, amount.into());
            placed = b.binary(BinaryOp::Shl, placed, amount)?;
        }
        whole = Some(whole.map_or(Ok(placed), |whole| b.binary(BinaryOp::Or, whole, placed))?);
        offset += size;
    }
    convert(b, whole.expect("a lane has a cell"), to)
}

/// The scalar `to` with the `i8` `byte` in each of its bytes.
pub(super) fn splat(b: &mut Builder, byte: Value, to: TypeId) -> Built {
    let size = size_of(b, to);
    let wide = bytes_ty(b, size);
    let ones = ApInt::from_words(8 * size as u32, std::iter::repeat(0x0101_0101_0101_0101));
    let bits = resize(b, byte, wide)?;
    let bits = match b.module.ctx.as_int(bits).map(|int| int * &ones) {
        Some(product) => b.ctx().bits(wide, product).into(),
        None if size == 1 => bits,
        None => {
            let ones = b.ctx().bits(wide, ones).into();
            b.binary(BinaryOp::Mul, bits, ones)?
        }
    };
    convert(b, bits, to)
}
