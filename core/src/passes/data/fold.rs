//! Evaluates constants as far as an assembler can: to bits, or to a symbol and an addend.
//!
//! Flags are ignored, and undef and poison are zero, since any bits refine them.

use crate::{
    ir::*,
    passes::query::{as_index, gep_offset, is_castable, wrap_offset},
    target::{Cast, Target},
};

/// One lane of a constant.
#[derive(Clone, Debug)]
pub(super) enum Scalar {
    Bits(ApInt),
    /// The address of `symbol` in `space`, plus `addend`, truncated or zero-extended to `width`.
    Address {
        symbol: GlobalId,
        space: AddrSpace,
        addend: i64,
        width: u32,
    },
}

pub(super) struct Folder<'a> {
    pub module: &'a Module,
    pub target: &'a Target,
}

impl Folder<'_> {
    /// A scalar or a vector as one integer, the way `bitcast` gives it.
    pub fn bits(&self, constant: ConstId) -> Option<ApInt> {
        let ty = self.module.ctx[constant].ty;
        let total = u32::try_from(self.module.ctx.layout_of(ty).bits).ok()?;
        (0..self.module.ctx.lanes(ty).unwrap_or(1)).try_fold(ApInt::zero(total), |whole, lane| {
            let bits = self.number(constant.into(), lane)?;
            Some(&whole | &bits.zext(total).shl(self.lane_shift(ty, lane)))
        })
    }

    fn lane_width(&self, ty: TypeId) -> u32 {
        self.module.ctx.layout_of(self.module.ctx.scalar_of(ty)).bits as u32
    }

    fn lane_shift(&self, ty: TypeId, lane: u32) -> u32 {
        let ctx = &self.module.ctx;
        let last = ctx.lanes(ty).unwrap_or(1) - 1;
        self.lane_width(ty) * if ctx.layout().big_endian { last - lane } else { lane }
    }

    fn operand(&self, value: Value, lane: u32) -> Option<Scalar> {
        self.lane(value.as_const()?, lane)
    }

    fn number(&self, value: Value, lane: u32) -> Option<ApInt> {
        if let Scalar::Bits(bits) = self.operand(value, lane)? { Some(bits) } else { None }
    }

    /// One lane of a vector. A scalar is the same in every lane.
    pub fn lane(&self, constant: ConstId, lane: u32) -> Option<Scalar> {
        let ctx = &self.module.ctx;
        let Const { ty, kind } = &ctx[constant];
        let (width, lane) = (self.lane_width(*ty), ctx.lanes(*ty).map_or(0, |_| lane));
        if ctx.float_kind(*ty) == Some(FloatKind::PpcFp128) && ctx.layout().big_endian {
            return None;
        }
        Some(match kind {
            ConstKind::Int(bits) | ConstKind::Float(bits) => Scalar::Bits(bits.clone()),
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {
                Scalar::Bits(ApInt::zero(width))
            }
            ConstKind::Null => Scalar::Bits(null_bits(
                self.target.literal_null(ctx.layout(), ctx.space_of(*ty)?),
                width,
            )),
            ConstKind::Aggregate(lanes) => self.lane(*lanes.get(lane as usize)?, 0)?,
            ConstKind::Splat(each) => self.lane(*each, 0)?,
            ConstKind::Global(symbol) => {
                Scalar::Address { symbol: *symbol, space: ctx.space_of(*ty)?, addend: 0, width }
            }
            ConstKind::Expr(expr) => self.expression(&expr.kind, *ty, lane)?,
            _ => return None,
        })
    }

    fn expression(&self, kind: &InstKind, ty: TypeId, lane: u32) -> Option<Scalar> {
        let ctx = &self.module.ctx;
        match *kind {
            InstKind::Binary { op, lhs, rhs } => {
                self.binary(op, self.operand(lhs, lane)?, self.operand(rhs, lane)?)
            }
            InstKind::Cast { op, value } => self.cast(op, value.as_const()?, ty, lane),
            InstKind::Gep { source, base, ref indices } => {
                let index = |index| self.number(index, lane).map(|index| as_index(&index));
                let (space, offset) = (ctx.space_of(ty)?, gep_offset(ctx, source, indices, index)?);
                self.displace(self.operand(base, lane)?, space, offset)
            }
            InstKind::ExtractElement { vector, index } => {
                let index = u32::try_from(self.number(index, 0)?.to_u64()?).ok()?;
                self.operand(vector, Some(index).filter(|&index| Some(index) < self.lanes(vector))?)
            }
            InstKind::InsertElement { vector, element, index } => {
                let replaced = self.number(index, 0)?.to_u64() == Some(lane.into());
                self.operand(if replaced { element } else { vector }, lane)
            }
            InstKind::ShuffleVector { first, second, ref mask } => {
                let (chosen, count) = (mask.get(lane as usize)?.unwrap_or(0), self.lanes(first)?);
                self.operand(if chosen < count { first } else { second }, chosen % count)
            }
            _ => None,
        }
    }

    fn lanes(&self, vector: Value) -> Option<u32> {
        self.module.ctx.lanes(self.module.ctx[vector.as_const()?].ty)
    }

    /// Adds to a pointer. The sum wraps at the index width, and leaves higher bits alone.
    fn displace(&self, pointer: Scalar, within: AddrSpace, offset: i64) -> Option<Scalar> {
        let ctx = &self.module.ctx;
        let PointerLayout { width, index_width, .. } = *ctx.layout().pointer(within);
        match pointer {
            Scalar::Bits(bits) if index_width <= 64 => {
                let low = ApInt::low_bits(width, index_width);
                let sum = &bits + &ApInt::signed(width, offset.into());
                Some(Scalar::Bits(&(&sum & &low) | &(&bits & &!&low)))
            }
            Scalar::Address { symbol, space, addend, .. } if space == within => {
                let addend = wrap_offset(ctx, space, addend.wrapping_add(offset));
                Some(Scalar::Address { symbol, space, addend, width })
            }
            _ => None,
        }
    }

    fn binary(&self, op: BinaryOp, lhs: Scalar, rhs: Scalar) -> Option<Scalar> {
        use Scalar::{Address, Bits};
        match (op, lhs, rhs) {
            (op, Bits(a), Bits(b)) => {
                let amount = b.to_u64().and_then(|amount| u32::try_from(amount).ok());
                Some(Bits(match op {
                    BinaryOp::Add => &a + &b,
                    BinaryOp::Sub => &a - &b,
                    BinaryOp::Mul => &a * &b,
                    BinaryOp::And => &a & &b,
                    BinaryOp::Or => &a | &b,
                    BinaryOp::Xor => &a ^ &b,
                    BinaryOp::Shl => a.shl(amount?),
                    BinaryOp::LShr => a.lshr(amount?),
                    BinaryOp::AShr => a.ashr(amount?),
                    _ => return None,
                }))
            }
            (BinaryOp::Sub, address, Bits(b)) => self.binary(BinaryOp::Add, address, Bits(-&b)),
            (BinaryOp::Add, Address { symbol, space, addend, width }, Bits(b))
            | (BinaryOp::Add, Bits(b), Address { symbol, space, addend, width }) => {
                // A wider sum would carry where the relocation wraps.
                let wraps_alike =
                    width <= self.module.ctx.layout().pointer(space).index_width.min(64);
                let addend = addend.wrapping_add(as_index(&b));
                wraps_alike.then_some(Address { symbol, space, addend, width })
            }
            _ => None,
        }
    }

    fn cast(&self, op: CastOp, value: ConstId, to: TypeId, lane: u32) -> Option<Scalar> {
        let ctx = &self.module.ctx;
        let (from, width) = (ctx[value].ty, self.lane_width(to));
        if op == CastOp::BitCast && self.lane_width(from) != width {
            return Some(Scalar::Bits(self.bits(value)?.extract(self.lane_shift(to, lane), width)));
        }
        let scalar = self.lane(value, lane)?;
        use CastOp::*;
        match (op, scalar) {
            (AddrSpaceCast, scalar) => {
                self.change_space(scalar, ctx.space_of(from)?, ctx.space_of(to)?)
            }
            (SExt, Scalar::Bits(bits)) => Some(Scalar::Bits(bits.sext(width))),
            (Trunc | ZExt | PtrToInt | PtrToAddr | IntToPtr | BitCast, scalar) => match scalar {
                Scalar::Bits(bits) => Some(Scalar::Bits(bits.zext(width))),
                Scalar::Address { symbol, space, addend, width: old } => {
                    // Bits that a truncation took do not come back.
                    let whole = width <= old || old >= ctx.layout().pointer(space).width;
                    // An integer may be made a pointer to another object than the symbol.
                    let holds_bytes = width.is_power_of_two() && width >= 8 && op != IntToPtr;
                    (whole && holds_bytes).then_some(Scalar::Address {
                        symbol,
                        space,
                        addend,
                        width,
                    })
                }
            },
            _ => None,
        }
    }

    fn change_space(&self, pointer: Scalar, from: AddrSpace, to: AddrSpace) -> Option<Scalar> {
        let layout = self.module.ctx.layout();
        let (old_width, width) = (layout.pointer(from).width, layout.pointer(to).width);
        let null = |space, width| null_bits(self.target.null(layout, space), width);
        match (self.target.cast(from, to), pointer) {
            (Cast::Disjoint | Cast::Undescribed(_), _) => None,
            (_, Scalar::Bits(bits)) if bits == null(from, old_width) => {
                Some(Scalar::Bits(null(to, width)))
            }
            (Cast::Resize { signed }, Scalar::Bits(bits)) => {
                Some(Scalar::Bits(if signed { bits.sext(width) } else { bits.zext(width) }))
            }
            // Where an aperture lies is not known until the program runs.
            (_, Scalar::Bits(_)) => None,
            (_, Scalar::Address { symbol, addend, .. }) => {
                // The addend is added after the cast, which is the same only inside the object.
                let global = &self.module.globals[symbol];
                let size = self.module.ctx.layout_of(global.value_ty).alloc_size;
                let inside = u64::try_from(addend).is_ok_and(|addend| addend <= size);
                let direct = global.space == to || is_castable(self.target, global.space, to);
                let whole = old_width >= layout.pointer(global.space).width;
                (inside && direct && whole).then_some(Scalar::Address {
                    symbol,
                    space: to,
                    addend,
                    width,
                })
            }
        }
    }
}

fn null_bits(null: NullBits, width: u32) -> ApInt {
    match null {
        NullBits::Zero => ApInt::zero(width),
        NullBits::Ones => ApInt::ones(width),
    }
}
