use super::{types::struct_brackets, *};
use crate::text::{dialect, escape::escape_into, floats};

impl Piece for Typed<ConstId> {
    fn write(self, printer: &mut Printer) {
        put!(printer, printer.ctx[self.0].ty, " ", self.0);
    }
}

/// In signed decimal.
impl Piece for &ApInt {
    #[inline]
    fn write(self, printer: &mut Printer) {
        match 64u32.checked_sub(self.width()) {
            Some(spare) => put!(printer, (self.word(0) << spare) as i64 >> spare),
            None => put!(printer, self.to_string().as_str()),
        }
    }
}

impl Piece for ConstId {
    fn write(self, p: &mut Printer) {
        let ctx = p.ctx;
        let Const { ty, kind } = &ctx[self];
        match kind {
            ConstKind::Int(bit) if *ty == TypeId::I1 => {
                put!(p, if bit.is_zero() { "false" } else { "true" })
            }
            ConstKind::Int(int) => put!(p, int),
            ConstKind::Float(bits) => {
                floats::write(
                    &mut p.out,
                    ctx.float_kind(*ty).unwrap_or(FloatKind::Double),
                    bits.low_u128(),
                );
            }
            ConstKind::Null => put!(p, "null"),
            ConstKind::Zero => put!(p, "zeroinitializer"),
            ConstKind::Undef => put!(p, "undef"),
            ConstKind::Poison => put!(p, "poison"),
            ConstKind::NoneToken => put!(p, "none"),
            ConstKind::Global(global) => put!(p, *global),
            ConstKind::Aggregate(members) => {
                let sequence = if ctx.lanes(*ty).is_some() { ("<", ">") } else { ("[", "]") };
                let (open, close) = ctx.struct_body(*ty).map_or(sequence, struct_brackets);
                put!(p, open, List(members.iter().copied().map(Typed)), close);
            }
            ConstKind::Bytes(bytes) => {
                put!(p, "c\"");
                escape_into(&mut p.out, bytes);
                put!(p, "\"");
            }
            ConstKind::Splat(lane) => p.splat(*ty, *lane),
            ConstKind::Expr(expr) => p.const_expr(*ty, expr),
            ConstKind::Asm(asm) => put!(
                p,
                "asm ",
                asm.side_effect.then_some("sideeffect "),
                asm.align_stack.then_some("alignstack "),
                asm.intel_dialect.then_some("inteldialect "),
                asm.unwind.then_some("unwind "),
                (Quoted(asm.text), ", ", Quoted(asm.constraints)),
            ),
            &ConstKind::BlockAddress { function, block } => {
                let block = p.labels.addressed_block(p.module, function, block);
                put!(p, "blockaddress(", function, ", %", block, ")");
            }
            ConstKind::DsoLocalEquivalent(global) => put!(p, "dso_local_equivalent ", *global),
            ConstKind::NoCfi(global) => put!(p, "no_cfi ", *global),
            ConstKind::PtrAuth(operands) => {
                put!(p, "ptrauth (", List(operands.iter().copied().map(Typed)), ")");
            }
        }
    }
}

impl Printer<'_> {
    fn splat(&mut self, ty: TypeId, lane: ConstId) {
        match self.ctx[ty] {
            _ if self.release >= dialect::SPLAT => put!(self, "splat (", Typed(lane), ")"),
            Type::Vector { len, scalable: true, .. } => {
                put!(self, "shufflevector (", ty, " insertelement (", ty, " poison, ", Typed(lane));
                put!(
                    self,
                    ", i64 0), ",
                    ty,
                    " poison, <vscale x ",
                    len,
                    " x i32> zeroinitializer)"
                );
            }
            _ => {
                let len = self.ctx.lanes(ty).unwrap_or(0) as usize;
                put!(self, "<", List(std::iter::repeat_n(Typed(lane), len)), ">");
            }
        }
    }

    fn const_expr(&mut self, ty: TypeId, expr: &ConstExpr) {
        self.opcode(&expr.kind, expr.flags);
        // Each release reads one form of `inrange`, and neither can always say what the other does.
        let has_offsets = self.release >= dialect::IN_RANGE_OFFSETS;
        if let (Some(InRange::Offsets(start, end)), true) = (expr.in_range, has_offsets) {
            put!(self, "inrange(", start, ", ", end, ") ");
        }
        put!(self, "(");
        match (&expr.kind, expr.in_range) {
            (InstKind::Gep { source, base, indices }, Some(InRange::Index(marked)))
                if !has_offsets =>
            {
                put!(self, *source, ", ", Typed(*base));
                for (position, &index) in (0..).zip(indices) {
                    put!(self, ", ", (position == marked).then_some("inrange "), Typed(index));
                }
            }
            (kind, _) => self.typed_operands(kind, ty),
        }
        put!(self, ")");
    }
}
