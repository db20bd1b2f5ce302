use super::*;

impl Verifier<'_> {
    /// A constant that is used as a value, and all that it is made of.
    #[inline]
    pub(super) fn constant(&mut self, id: ConstId) -> Checked {
        if self.checked_consts.contains(id) { Ok(()) } else { self.new_constant(id) }
    }

    fn new_constant(&mut self, id: ConstId) -> Checked {
        self.checked_consts.insert(id);
        let (ctx, Const { ty, kind }) = (self.ctx, &self.ctx[id]);
        let fits = match *kind {
            ConstKind::Int(ref int) => ctx[*ty] == Type::Int(int.width()),
            ConstKind::Float(ref bits) => {
                matches!(ctx[*ty], Type::Float(kind) if kind.width() == bits.width())
            }
            ConstKind::Null | ConstKind::PtrAuth(_) => matches!(ctx[*ty], Type::Ptr(_)),
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {
                !matches!(ctx[*ty], Type::Void | Type::Function(_) | Type::Label | Type::Metadata)
            }
            ConstKind::NoneToken => *ty == TypeId::TOKEN,
            ConstKind::Aggregate(ref members) => {
                let fits = |(index, &member): (u64, &ConstId)| {
                    ctx.member(*ty, index) == Some(ctx[member].ty)
                };
                ctx.member_count(*ty) == Some(members.len() as u64) && (0..).zip(members).all(fits)
            }
            ConstKind::Bytes(ref bytes) => {
                ctx[*ty] == Type::Array { len: bytes.len() as u64, element: TypeId::I8 }
            }
            ConstKind::Splat(lane) => {
                ctx.lanes(*ty).is_some() && ctx.scalar_of(*ty) == ctx[lane].ty
            }
            ConstKind::Global(global)
            | ConstKind::DsoLocalEquivalent(global)
            | ConstKind::NoCfi(global) => {
                require(!self.is_intrinsic(global), Problem::OnlyCallable)?;
                return self.address(global, *ty);
            }
            ConstKind::BlockAddress { function, block } => {
                let order = &self.module.bodies[function].order;
                let blocks = self.addressed.entry(function).or_insert_with(|| {
                    let mut blocks = EntitySet::new();
                    blocks.extend(order.iter().skip(1).copied());
                    blocks
                });
                require(blocks.contains(block), Problem::BlockAddress)?;
                return self.address(function, *ty);
            }
            ConstKind::Asm(_) => return Err(Problem::OnlyCallable),
            ConstKind::Expr(ref expr) => self.const_expr(expr, *ty).map(|()| true)?,
        };
        require(fits, Problem::MalformedConstant)?;
        let mut result = Ok(());
        kind.for_each_operand(|operand| {
            if result.is_ok() {
                result = self.constant(operand);
            }
        });
        result
    }

    /// The address of a global, used at type `ty`.
    pub(super) fn address(&self, global: GlobalId, ty: TypeId) -> Checked {
        let global = &self.module.globals[global];
        require(!matches!(global.kind, GlobalKind::Erased), Problem::ErasedGlobal)?;
        require(self.ctx[ty] == Type::Ptr(global.space), Problem::MalformedConstant)
    }

    pub(super) fn is_intrinsic(&self, global: GlobalId) -> bool {
        self.module.globals[global].as_function().is_some()
            && self.module.name_of(global).starts_with("llvm.")
    }

    fn const_expr(&self, expr: &ConstExpr, ty: TypeId) -> Checked {
        let mut all_constant = true;
        expr.kind.for_each_operand(|operand| all_constant &= operand.as_const().is_some());
        let Some(removed) = removed_in(&expr.kind).filter(|_| all_constant) else {
            return Err(Problem::MalformedConstant);
        };
        require(!self.since(removed), Problem::NotInRelease("constant expression"))?;
        let type_of =
            |ctx: &Context, value: Value| value.as_const().map_or(TypeId::VOID, |id| ctx[id].ty);
        self.ctx.check_types(&expr.kind, ty, type_of)?;
        self.in_release(&expr.kind)?;
        self.flags(&expr.kind, expr.flags, ty)
    }
}

/// The release that dropped this kind of constant expression; `None` if there never was one.
fn removed_in(kind: &InstKind) -> Option<u32> {
    use {BinaryOp::*, CastOp::*};
    Some(match kind {
        InstKind::Binary { op, .. } => match op {
            UDiv | SDiv | URem | SRem | FAdd | FSub | FMul | FDiv | FRem => 15,
            And | Or | LShr | AShr => 18,
            Shl => 19,
            Mul => 21,
            Add | Sub | Xor => u32::MAX,
        },
        InstKind::Cast {
            op: ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp,
            ..
        } => 18,
        InstKind::ExtractValue { .. } | InstKind::InsertValue { .. } => 15,
        InstKind::FNeg(_) => 16,
        InstKind::Select { .. } => 17,
        InstKind::ICmp { .. } | InstKind::FCmp { .. } => 19,
        InstKind::Cast { .. }
        | InstKind::Gep { .. }
        | InstKind::ExtractElement { .. }
        | InstKind::InsertElement { .. }
        | InstKind::ShuffleVector { .. } => u32::MAX,
        _ => return None,
    })
}
