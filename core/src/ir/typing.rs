//! The typing rules of instructions and constant expressions, for the reader, the verifier and
//! the builder alike.

use super::*;

/// An operand or result whose type does not fit its instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {operand} has type `{found}`, but must be {expected}")]
pub struct TypeError {
    /// The operand's role, such as `address` or `second index`.
    pub operand: String,
    /// What would have fitted, in words.
    pub expected: Box<str>,
    /// The type that it has.
    pub found: Box<str>,
}

type Checked<T = ()> = Result<T, TypeError>;

/// Applies the rules with the types of one function's values.
struct Rules<'a, F> {
    ctx: &'a Context,
    type_of: F,
}

impl Context {
    /// The type at the end of an `extractvalue` path, if the path stays inside `ty`.
    pub fn member_at(&self, ty: TypeId, path: &[u32]) -> Option<TypeId> {
        path.iter().try_fold(ty, |ty, &index| {
            let inside = self.is_aggregate(ty) && u64::from(index) < self.member_count(ty)?;
            self.member(ty, index.into()).filter(|_| inside)
        })
    }

    /// Whether values of `ty` can be in memory. Their size may be a multiple of `vscale`.
    #[inline]
    pub fn is_sized(&self, ty: TypeId) -> bool {
        self.layout_of(ty).sized
    }

    /// The value of an integer constant, or of a vector that has it in every lane.
    pub fn as_uniform_int(&self, value: impl Into<Value>) -> Option<ApInt> {
        let Const { ty, kind } = &self[value.into().as_const()?];
        match kind {
            ConstKind::Int(int) => Some(int.clone()),
            ConstKind::Zero => self.int_width(*ty).map(ApInt::zero),
            ConstKind::Splat(lane) => self.as_int(*lane).cloned(),
            ConstKind::Aggregate(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => {
                self.lanes(*ty).and(self.as_int(*lanes.first()?).cloned())
            }
            _ => None,
        }
    }

    /// The type of the result, where it follows from the operands. It is `void` for the kinds that
    /// spell theirs out: casts, `alloca`, `load`, `va_arg`, `landingpad` and an empty `phi`.
    /// Operands are checked only as far as the answer needs; [`Context::check_types`] does the rest.
    #[inline]
    pub fn result_type(
        &mut self,
        kind: &InstKind,
        type_of: impl Fn(&Self, Value) -> TypeId,
    ) -> Result<TypeId, TypeError> {
        use InstKind::*;
        let rules = Rules { ctx: self, type_of: &type_of };
        Ok(match kind {
            Binary { lhs: like, .. }
            | FNeg(like)
            | Freeze(like)
            | Select { if_true: like, .. }
            | InsertElement { vector: like, .. }
            | InsertValue { aggregate: like, .. }
            | AtomicRmw { value: like, .. } => type_of(self, *like),
            Phi(incoming) => incoming.first().map_or(TypeId::VOID, |first| type_of(self, first.0)),
            ICmp { lhs, .. } | FCmp { lhs, .. } => {
                self.shaped_like(type_of(self, *lhs), TypeId::I1)
            }
            ExtractElement { vector, .. } => self.scalar_of(type_of(self, *vector)),
            ShuffleVector { first, mask, .. } => {
                let (element, scalable) = rules.vector("first operand", *first)?;
                self.ty(Type::Vector { len: mask.len() as u32, element, scalable })
            }
            ExtractValue { aggregate, path } => rules.member(*aggregate, path)?,
            Gep { base, indices, .. } => {
                let (shape, base) = (rules.gep_shape(*base, indices), type_of(self, *base));
                self.shaped_like(shape, self.scalar_of(base))
            }
            CmpXchg { expected, .. } => {
                self.struct_ty(&[type_of(self, *expected), TypeId::I1], false)
            }
            Call(call) | Invoke { call, .. } | CallBr { call, .. } => rules.signature(call)?.result,
            CatchPad { .. } | CleanupPad { .. } | CatchSwitch { .. } => TypeId::TOKEN,
            _ => TypeId::VOID,
        })
    }

    /// Checks the operands of `kind` against each other and against `result`. Whether a `ret`
    /// fits its function is left to the caller.
    #[inline]
    pub fn check_types(
        &self,
        kind: &InstKind,
        result: TypeId,
        type_of: impl Fn(&Self, Value) -> TypeId,
    ) -> Result<(), TypeError> {
        Rules { ctx: self, type_of }.check(kind, result)
    }

    /// The error for an `operand` of type `found`.
    #[cold]
    pub(crate) fn mistyped(&self, operand: &str, found: TypeId, expected: &str) -> TypeError {
        let (operand, expected) = (operand.to_owned(), expected.into());
        TypeError { operand, expected, found: self.spell(found).into() }
    }

    /// Fails unless `found` is `expected`.
    #[inline]
    pub(crate) fn expect_type(&self, operand: &str, found: TypeId, expected: TypeId) -> Checked {
        if found == expected {
            return Ok(());
        }
        Err(self.mistyped(operand, found, &format!("`{}`", self.spell(expected))))
    }

    fn spell(&self, ty: TypeId) -> String {
        crate::text::print_type(self, ty)
    }
}

impl<'a, F: Fn(&Context, Value) -> TypeId> Rules<'a, F> {
    #[inline]
    fn of(&self, value: Value) -> TypeId {
        (self.type_of)(self.ctx, value)
    }

    #[inline]
    fn require(&self, holds: bool, operand: &str, found: TypeId, expected: &str) -> Checked {
        if holds { Ok(()) } else { Err(self.ctx.mistyped(operand, found, expected)) }
    }

    #[inline]
    fn is(&self, operand: &str, value: Value, expected: TypeId) -> Checked {
        self.ctx.expect_type(operand, self.of(value), expected)
    }

    fn pointer(&self, operand: &str, ty: TypeId) -> Checked {
        self.require(matches!(self.ctx[ty], Type::Ptr(_)), operand, ty, "a pointer")
    }

    fn integer(&self, operand: &str, value: Value) -> Checked {
        let ty = self.of(value);
        self.require(matches!(self.ctx[ty], Type::Int(_)), operand, ty, "an integer")
    }

    fn integers(&self, operand: &str, ty: TypeId) -> Checked {
        let holds = self.ctx.int_width(ty).is_some();
        self.require(holds, operand, ty, "an integer or a vector of integers")
    }

    fn floats(&self, operand: &str, ty: TypeId) -> Checked {
        self.require(
            self.ctx.float_kind(ty).is_some(),
            operand,
            ty,
            "a float or a vector of floats",
        )
    }

    fn pointers(&self, operand: &str, ty: TypeId) -> Checked {
        let holds = self.ctx.space_of(ty).is_some();
        self.require(holds, operand, ty, "a pointer or a vector of pointers")
    }

    fn sized(&self, operand: &str, ty: TypeId) -> Checked {
        self.require(self.ctx.is_sized(ty), operand, ty, "a type with a size")
    }

    /// The number of lanes and whether it scales; `None` for a scalar.
    #[inline]
    fn shape(&self, ty: TypeId) -> Option<(u32, bool)> {
        match self.ctx[ty] {
            Type::Vector { len, scalable, .. } => Some((len, scalable)),
            _ => None,
        }
    }

    fn vector(&self, operand: &str, value: Value) -> Checked<(TypeId, bool)> {
        match self.ctx[self.of(value)] {
            Type::Vector { element, scalable, .. } => Ok((element, scalable)),
            _ => Err(self.ctx.mistyped(operand, self.of(value), "a vector")),
        }
    }

    fn member(&self, aggregate: Value, path: &[u32]) -> Checked<TypeId> {
        let ty = self.of(aggregate);
        self.ctx.member_at(ty, path).filter(|_| !path.is_empty()).ok_or_else(|| {
            let expected = format!("an array or struct with a member at {path:?}");
            self.ctx.mistyped("aggregate", ty, &expected)
        })
    }

    fn signature(&self, call: &Call) -> Checked<&'a Signature> {
        let mistyped = || self.ctx.mistyped("signature", call.signature, "a function type");
        self.ctx.signature(call.signature).ok_or_else(mistyped)
    }

    /// The first operand type that is a vector, else that of `base`.
    fn gep_shape(&self, base: Value, indices: &[Value]) -> TypeId {
        let mut types = [base].into_iter().chain(indices.iter().copied()).map(|v| self.of(v));
        types.find(|&ty| self.shape(ty).is_some()).unwrap_or(self.of(base))
    }

    fn check(&self, kind: &InstKind, result: TypeId) -> Checked {
        use InstKind::*;
        let ctx = self.ctx;
        let gives = |expected| ctx.expect_type("result", result, expected);
        match *kind {
            Binary { op, lhs, rhs } => {
                let class = if op.is_float() { Self::floats } else { Self::integers };
                class(self, "left operand", self.of(lhs))?;
                self.is("right operand", rhs, self.of(lhs))?;
                gives(self.of(lhs))
            }
            FNeg(value) => self.floats("operand", self.of(value)).and(gives(self.of(value))),
            Cast { op, value } => self.cast(op, self.of(value), result),
            ICmp { lhs, rhs, .. } => {
                let ty = self.of(lhs);
                let holds = ctx.int_width(ty).is_some() || ctx.space_of(ty).is_some();
                self.require(holds, "left operand", ty, "made of integers or pointers")?;
                self.comparison(ty, rhs, result)
            }
            FCmp { lhs, rhs, .. } => {
                self.floats("left operand", self.of(lhs))?;
                self.comparison(self.of(lhs), rhs, result)
            }
            Select { condition, if_true, if_false } => {
                let (ty, condition) = (self.of(if_true), self.of(condition));
                let holds = condition == TypeId::I1 || self.is_mask_for(condition, ty);
                self.require(holds, "condition", condition, "`i1`, or one `i1` for each lane")?;
                self.require(ty != TypeId::TOKEN, "true value", ty, "no token")?;
                self.is("false value", if_false, ty).and(gives(ty))
            }
            Phi(ref incoming) => {
                let holds = !matches!(result, TypeId::TOKEN | TypeId::VOID);
                self.require(holds, "result", result, "a value other than a token")?;
                incoming.iter().try_for_each(|&(value, _)| self.is("incoming value", value, result))
            }
            Freeze(value) => gives(self.of(value)),
            ExtractElement { vector, index } => {
                gives(self.vector("vector", vector)?.0).and(self.integer("index", index))
            }
            InsertElement { vector, element, index } => {
                self.is("element", element, self.vector("vector", vector)?.0)?;
                self.integer("index", index).and(gives(self.of(vector)))
            }
            ShuffleVector { first, second, ref mask } => self.shuffle(first, second, mask, result),
            ExtractValue { aggregate, ref path } => gives(self.member(aggregate, path)?),
            InsertValue { aggregate, member, ref path } => {
                self.is("member", member, self.member(aggregate, path)?)?;
                gives(self.of(aggregate))
            }
            Alloca { allocated, count, .. } => {
                self.sized("allocated value", allocated)?;
                count.map_or(Ok(()), |count| self.integer("count", count))?;
                self.pointer("result", result)
            }
            Load { ptr, .. } => {
                self.pointer("address", self.of(ptr)).and(self.sized("result", result))
            }
            Store { value, ptr, .. } => {
                self.pointer("address", self.of(ptr)).and(self.sized("value", self.of(value)))
            }
            Gep { source, base, ref indices } => self.gep(source, base, indices, result),
            CmpXchg { ptr, expected, new, .. } => {
                let ty = self.of(expected);
                let holds = matches!(ctx[ty], Type::Int(_) | Type::Ptr(_));
                self.pointer("address", self.of(ptr))?;
                self.require(holds, "expected value", ty, "an integer or a pointer")?;
                self.is("new value", new, ty)?;
                let pair = ctx.struct_body(result).is_some_and(|s| *s.fields == [ty, TypeId::I1]);
                self.require(pair, "result", result, "a struct of the value and an `i1`")
            }
            AtomicRmw { op, ptr, value, .. } => {
                let ty = self.of(value);
                self.pointer("address", self.of(ptr)).and(gives(ty))?;
                let scalar = matches!(ctx[ty], Type::Int(_) | Type::Float(_) | Type::Ptr(_));
                match op {
                    RmwOp::Xchg => self.require(scalar, "value", ty, "a scalar"),
                    _ if (RmwOp::FAdd..=RmwOp::FMinimum).contains(&op) => self.floats("value", ty),
                    _ => self.integer("value", value),
                }
            }
            Call(ref call) | Invoke { ref call, .. } | CallBr { ref call, .. } => {
                self.call(call).and(gives(self.signature(call)?.result))
            }
            VaArg(address) | IndirectBr { address, .. } => {
                self.pointer("address", self.of(address))
            }
            CondBr { condition, .. } => self.is("condition", condition, TypeId::I1),
            Switch { value, ref cases, .. } => {
                self.integer("condition", value)?;
                cases.iter().try_for_each(|case| self.is("case", case.0.into(), self.of(value)))
            }
            CatchPad { parent: pad, .. }
            | CleanupPad { parent: pad, .. }
            | CatchSwitch { parent: pad, .. }
            | CatchRet { pad, .. }
            | CleanupRet { pad, .. } => self.is("pad", pad, TypeId::TOKEN),
            Fence(_) | LandingPad { .. } | DebugRecord { .. } => Ok(()),
            Ret(_) | Br(_) | Resume(_) | Unreachable => Ok(()),
        }
    }

    fn is_mask_for(&self, mask: TypeId, ty: TypeId) -> bool {
        self.ctx.scalar_of(mask) == TypeId::I1 && self.shape(mask) == self.shape(ty)
    }

    fn comparison(&self, ty: TypeId, rhs: Value, result: TypeId) -> Checked {
        self.is("right operand", rhs, ty)?;
        self.require(self.is_mask_for(result, ty), "result", result, "one `i1` for each lane")
    }

    fn shuffle(&self, first: Value, second: Value, mask: &[Option<u32>], to: TypeId) -> Checked {
        let ((element, scalable), ty) = (self.vector("first operand", first)?, self.of(first));
        self.is("second operand", second, ty)?;
        let lanes = 2 * u64::from(self.ctx.lanes(ty).unwrap_or(0));
        let inside = mask.iter().flatten().all(|&lane| u64::from(lane) < lanes);
        self.require(inside, "first operand", ty, "long enough for the lanes that the mask names")?;
        let shuffled = Type::Vector { len: mask.len() as u32, element, scalable };
        let holds = !mask.is_empty() && self.ctx[to] == shuffled;
        self.require(holds, "result", to, "a vector as long as the mask, which is not empty")
    }

    fn gep(&self, source: TypeId, base: Value, indices: &[Value], result: TypeId) -> Checked {
        let ctx = self.ctx;
        self.pointers("base", self.of(base))?;
        let shape = self.shape(self.gep_shape(base, indices));
        if !indices.is_empty() {
            self.sized("source element", source)?;
        }
        let mut within = source;
        for (position, &index) in indices.iter().enumerate() {
            let ty = self.of(index);
            let fail = |expected| ctx.mistyped(&format!("index at {position}"), ty, expected);
            if ctx.int_width(ty).is_none() || self.shape(ty).is_some_and(|own| Some(own) != shape) {
                return Err(fail("an integer, or one for each lane"));
            }
            within = match ctx[within] {
                _ if position == 0 => source,
                Type::Array { element, .. } | Type::Vector { element, .. } => element,
                Type::Struct(_) | Type::Named(_) => ctx
                    .as_uniform_int(index)
                    .filter(|field| field.width() == 32)
                    .and_then(|field| ctx.member(within, field.word(0)))
                    .ok_or_else(|| fail("a constant `i32` that names a field of the struct"))?,
                _ => return Err(fail("left out: the indices before it reach a scalar")),
            };
        }
        let holds =
            self.shape(result) == shape && ctx.scalar_of(result) == ctx.scalar_of(self.of(base));
        self.require(holds, "result", result, "a pointer like the base, for each lane")
    }

    fn call(&self, call: &Call) -> Checked {
        let Signature { params, variadic, .. } = self.signature(call)?;
        self.pointer("callee", self.of(call.callee))?;
        let count = call.args.len();
        if count < params.len() || count > params.len() && !variadic {
            let expected = format!("a function that takes the {count} arguments given");
            return Err(self.ctx.mistyped("callee", call.signature, &expected));
        }
        match call.args.iter().zip(params).position(|(&arg, &param)| self.of(arg) != param) {
            Some(at) => self.is(&format!("argument at {at}"), call.args[at], params[at]),
            None => Ok(()),
        }
    }

    fn cast(&self, op: CastOp, from: TypeId, to: TypeId) -> Checked {
        use CastOp::*;
        let ctx = self.ctx;
        type Class<R> = fn(&R, &str, TypeId) -> Checked;
        let (source, result): (Class<Self>, Class<Self>) = match op {
            BitCast => return self.bitcast(from, to),
            Trunc | ZExt | SExt => (Self::integers, Self::integers),
            FpTrunc | FpExt => (Self::floats, Self::floats),
            FpToUi | FpToSi => (Self::floats, Self::integers),
            UiToFp | SiToFp => (Self::integers, Self::floats),
            PtrToInt | PtrToAddr => (Self::pointers, Self::integers),
            IntToPtr => (Self::integers, Self::pointers),
            AddrSpaceCast => (Self::pointers, Self::pointers),
        };
        source(self, "operand", from).and(result(self, "result", to))?;
        let same_shape = self.shape(from) == self.shape(to);
        self.require(same_shape, "result", to, "of as many lanes as the operand")?;
        let bits = |ty| ctx.layout_of(ctx.scalar_of(ty)).bits;
        let (holds, expected) = match op {
            Trunc | FpTrunc => (bits(to) < bits(from), "narrower than the operand"),
            ZExt | SExt | FpExt => (bits(to) > bits(from), "wider than the operand"),
            AddrSpaceCast => (from != to, "in another address space than the operand"),
            PtrToAddr => {
                let index_width = ctx.space_of(from).map(|s| ctx.layout().pointer(s).index_width);
                (ctx.int_width(to) == index_width, "as wide as the operand's addresses")
            }
            _ => return Ok(()),
        };
        self.require(holds, "result", to, expected)
    }

    fn bitcast(&self, from: TypeId, to: TypeId) -> Checked {
        let ctx = self.ctx;
        if ctx.space_of(from).is_some() || ctx.space_of(to).is_some() {
            let lanes = |ty| self.shape(ty).unwrap_or((1, false));
            let holds = ctx.space_of(from) == ctx.space_of(to) && lanes(from) == lanes(to);
            return self.require(holds, "result", to, "a pointer if the operand is, in its space");
        }
        let size = |ty| match ctx[ty] {
            Type::X86Amx => Some((8192, false)),
            Type::Int(_) | Type::Float(_) | Type::X86Mmx | Type::Vector { .. } => {
                Some((ctx.layout_of(ty).bits, !ctx.layout_of(ty).fixed))
            }
            _ => None,
        };
        let same = from == to && matches!(ctx[from], Type::Target { .. });
        self.require(same || size(from).is_some(), "operand", from, "a number or a vector")?;
        self.require(size(from) == size(to), "result", to, "of as many bits as the operand")
    }
}
