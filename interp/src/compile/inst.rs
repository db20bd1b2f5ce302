//! Instructions that are neither terminators nor calls.

use miscomp_core::{
    Release,
    ir::{
        ApInt, AttrFlag, BinaryOp, CastOp, Flags, FloatKind, InstId, InstKind, IntPredicate,
        TypeAttr, TypeId, Value,
    },
    target::{Cast, Role as SpaceRole},
};

use super::{Compiler, Instrument, Lowered};
use crate::{
    Reason,
    choices::Role,
    code::{
        Builtin, Calc, Conversion, Convert, LaneAccess, Offset, Op, Operand, Reg, Select, SpaceId,
        Step,
    },
    machine::{Gpu, is_kernel},
    memory::SpaceInfo,
    semantics::{Operation, Pure, float::FloatOp, int::IntOp},
    shape::Kind,
    value::{Val, words_for},
};

impl Compiler<'_, '_> {
    pub(super) fn instruction(&mut self, id: InstId, result: &Operand) -> Lowered {
        let inst = &self.body[id];
        match inst.kind {
            InstKind::Phi(_) => self.flag_result(result, inst.flags),
            InstKind::Alloca { .. } => self.alloca(id, result)?,
            InstKind::Load { ptr, access } => self.load(id, ptr, access, result)?,
            InstKind::Store { value, ptr, access } => self.store(id, value, ptr, access)?,
            InstKind::AtomicRmw { op, ptr, value, access } => {
                self.read_modify_write(id, op, ptr, value, access, result)?
            }
            InstKind::CmpXchg { .. } => self.compare_exchange(id, result)?,
            InstKind::Fence(_) => {}
            InstKind::VaArg(list) => {
                let (list, align) =
                    (self.operand(list)?, self.ctx.layout_of(inst.ty).align.abi.bytes());
                self.builtin(Builtin::VaArg { align }, vec![list], result);
            }
            _ => self.operation(&inst.kind, inst.flags, result)?,
        }
        Ok(())
    }

    /// What an instruction and a constant expression can both be.
    pub(super) fn operation(&mut self, kind: &InstKind, flags: Flags, result: &Operand) -> Lowered {
        match *kind {
            InstKind::Binary { op, lhs, rhs } => {
                let (lhs, rhs) = (self.operand(lhs)?, self.operand(rhs)?);
                self.lanewise(result, binary(op, format(result)), flags, &[&lhs, &rhs]);
            }
            InstKind::FNeg(value) => {
                let value = self.operand(value)?;
                self.lanewise(result, Pure::Float(FloatOp::Neg, format(result)), flags, &[&value]);
            }
            InstKind::Cast { op: CastOp::AddrSpaceCast, value }
                if self.names_kernel_parameter(value, result) =>
            {
                let pointer = self.operand(value)?;
                self.builtin(Builtin::Gpu(Gpu::AsParameter), vec![pointer], result);
            }
            InstKind::Cast { op, value } => {
                let value = self.operand(value)?;
                self.cast(op, flags, &value, result)?;
            }
            InstKind::ICmp { predicate, lhs, rhs } => {
                let (lhs, rhs) = (self.operand(lhs)?, self.operand(rhs)?);
                self.compare(predicate, flags, &lhs, &rhs, result);
            }
            InstKind::FCmp { predicate, lhs, rhs } => {
                let (lhs, rhs) = (self.operand(lhs)?, self.operand(rhs)?);
                self.lanewise(
                    result,
                    Pure::FloatCompare(predicate, format(&lhs)),
                    flags,
                    &[&lhs, &rhs],
                );
            }
            InstKind::Select { condition, if_true, if_false } => {
                let (condition, arms) =
                    (self.operand(condition)?, [self.operand(if_false)?, self.operand(if_true)?]);
                self.select(&condition, &arms, result)?;
                self.flag_result(result, flags);
            }
            InstKind::Freeze(value) => {
                let value = self.operand(value)?;
                for field in &result.shape.fields {
                    self.emit(Op::Freeze {
                        dst: result.reg + field.word,
                        src: value.reg + field.word,
                        width: field.width,
                    });
                }
            }
            InstKind::ExtractElement { vector, index } => {
                let vector = self.operand(vector)?;
                self.lane(vector, index, result.reg, false)?;
            }
            InstKind::InsertElement { vector, element, index } => {
                let (vector, element) = (self.operand(vector)?, self.operand(element)?);
                self.copy(result.reg, vector.reg, result.shape.words);
                self.lane(result.clone(), index, element.reg, true)?;
            }
            InstKind::ShuffleVector { first, second, ref mask } => {
                let sources = [self.operand(first)?, self.operand(second)?];
                self.shuffle(&sources, mask, result)?;
            }
            InstKind::ExtractValue { aggregate, ref path } => {
                let offset = self.member_offset(self.body.type_of(self.ctx, aggregate), path)?;
                let aggregate = self.operand(aggregate)?;
                self.copy(result.reg, aggregate.reg + offset, result.shape.words);
            }
            InstKind::InsertValue { aggregate, member, ref path } => {
                let offset = self.member_offset(self.body.type_of(self.ctx, aggregate), path)?;
                let (aggregate, member) = (self.operand(aggregate)?, self.operand(member)?);
                self.copy(result.reg, aggregate.reg, result.shape.words);
                self.copy(result.reg + offset, member.reg, member.shape.words);
            }
            InstKind::Gep { source, base, ref indices } => {
                self.gep(source, base, indices, flags, result)?
            }
            _ => return Err(Reason::unsupported("exceptions")),
        }
        Ok(())
    }

    /// The address space of a pointer or a vector of them.
    pub(super) fn space_of(&mut self, pointer: &Operand) -> Lowered<SpaceInfo> {
        match pointer.shape.fields.first().map(|field| field.kind) {
            Some(Kind::Ptr(space)) => Ok(self.program.space(space)),
            _ => Err(Reason::unsupported("a built-in function with a signature of its own")),
        }
    }

    pub(super) fn cast(
        &mut self,
        op: CastOp,
        flags: Flags,
        value: &Operand,
        result: &Operand,
    ) -> Lowered {
        let (from, to) = (format(value), format(result));
        let pure = match op {
            CastOp::Trunc => Pure::Trunc,
            CastOp::ZExt => Pure::ZExt,
            CastOp::SExt => Pure::SExt,
            CastOp::FpTrunc | CastOp::FpExt => Pure::FloatResize(from, to),
            CastOp::FpToUi | CastOp::FpToSi => {
                Pure::FloatToInt { kind: from, signed: op == CastOp::FpToSi, saturate: false }
            }
            CastOp::UiToFp | CastOp::SiToFp => {
                Pure::IntToFloat { kind: to, signed: op == CastOp::SiToFp }
            }
            CastOp::BitCast => {
                let is_paired = |operand: &Operand| {
                    operand.shape.fields[0].kind == Kind::Float(FloatKind::PpcFp128)
                };
                if is_paired(value) != is_paired(result) {
                    self.doubt(Reason::unsupported("the bits of ppc_fp128"));
                }
                if value.width() == result.width() {
                    self.copy(result.reg, value.reg, result.shape.words);
                } else {
                    self.emit(Op::Bitcast(Box::new((value.clone(), result.clone()))));
                }
                return Ok(());
            }
            CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr | CastOp::AddrSpaceCast => {
                return self.pointer_cast(op, flags, value, result);
            }
        };
        self.lanewise(result, pure, flags, &[value]);
        Ok(())
    }

    /// Whether a cast is how NVPTX, up to LLVM 19, reads a kernel's `byval` argument in place.
    fn names_kernel_parameter(&self, value: Value, result: &Operand) -> bool {
        let (Value::Param(index), [field]) = (value, &result.shape.fields[..]) else {
            return false;
        };
        let function = self.module.globals[self.function].as_function();
        let attrs = function.map(|function| function.attrs.param(index as usize));
        matches!(field.kind, Kind::Ptr(to) if self.program.spaces.info(to).role == SpaceRole::Constant)
            && self.ctx[attrs.unwrap_or_default()].typed(TypeAttr::ByVal).is_some()
            && is_kernel(self.module, self.function)
    }

    fn pointer_cast(
        &mut self,
        op: CastOp,
        flags: Flags,
        value: &Operand,
        result: &Operand,
    ) -> Lowered {
        let space = self.space_of(if op == CastOp::IntToPtr { result } else { value })?;
        if op != CastOp::AddrSpaceCast && self.ctx.layout().non_integral.contains(&space.number) {
            self.doubt(Reason::unsupported("the bits of a non-integral pointer"));
        }
        for lane in 0..result.shape.fields.len() {
            let kind = match op {
                CastOp::PtrToInt => Conversion::ToInt { kept: space.width, width: result.width() },
                CastOp::PtrToAddr => {
                    Conversion::ToInt { kept: space.index_width, width: result.width() }
                }
                CastOp::IntToPtr => Conversion::FromInt { width: value.width() },
                _ => {
                    let to = self.space_of(result)?;
                    let cast = self.program.spaces.target.cast(space.number, to.number);
                    if let Cast::Undescribed(space) = cast {
                        return Err(Reason::Unsupported(format!(
                            "a cast of address space {space}; describe it in a TOML file and pass that as --target"
                        )));
                    }
                    if space.width.max(to.width) > 64 {
                        return Err(Reason::unsupported("a cast of a pointer wider than 64 bits"));
                    }
                    Conversion::Space { to, cast, nonnull: flags.contains(Flags::NONNULL) }
                }
            };
            self.emit(Op::Convert(Box::new(Convert {
                dst: result.lane(lane),
                src: value.lane(lane),
                space,
                kind,
            })));
        }
        Ok(())
    }

    pub(super) fn compare(
        &mut self,
        predicate: IntPredicate,
        flags: Flags,
        lhs: &Operand,
        rhs: &Operand,
        result: &Operand,
    ) {
        let Kind::Ptr(space) = lhs.shape.fields[0].kind else {
            if self.program.instrument == Instrument::Probes {
                self.emit(Op::Compared { a: lhs.reg, b: rhs.reg, width: lhs.width() });
            }
            return self.lanewise(result, Pure::Compare(predicate), flags, &[lhs, rhs]);
        };
        let space = self.program.space(space);
        let id = self
            .program
            .space_list
            .iter()
            .position(|known| known.number == space.number)
            .unwrap_or(0);
        // From LLVM 22 only the address is compared. `to` holds how many bits that is.
        let compared =
            if self.program.rules >= Release(22) { space.index_width } else { space.width };
        let operation = Operation {
            pure: Pure::Compare(predicate),
            flags,
            from: space.width as u16,
            to: compared as u16,
        };
        for lane in 0..lhs.shape.fields.len() {
            let args = [lhs.lane(lane), rhs.lane(lane), Reg(0)];
            self.emit(Op::ComparePointers(
                Calc { dst: result.lane(lane), args, operation },
                SpaceId(id as u16),
            ));
        }
    }

    fn select(&mut self, condition: &Operand, arms: &[Operand; 2], result: &Operand) -> Lowered {
        let mut shared = condition.reg;
        if condition.shape.fields.len() < result.shape.fields.len() {
            shared = self.temporary(1)?;
            self.emit(Op::Choose { dst: shared, src: condition.reg });
        }
        for (lane, field) in result.shape.fields.iter().enumerate() {
            let condition =
                if condition.shape.fields.len() > 1 { condition.lane(lane) } else { shared };
            let arms = [arms[0].reg + field.word, arms[1].reg + field.word];
            self.emit(Op::Select(Select {
                dst: result.reg + field.word,
                condition,
                arms,
                width: field.width,
            }));
        }
        Ok(())
    }

    fn lane(&mut self, vector: Operand, index: Value, lane: Reg, insert: bool) -> Lowered {
        let known = self
            .ctx
            .as_int(index)
            .and_then(ApInt::to_u64)
            .filter(|&index| index < vector.shape.fields.len() as u64);
        let words = words_for(vector.width());
        match known.map(|index| vector.lane(index as usize)) {
            Some(place) if insert => self.copy(place, lane, words),
            Some(place) => self.copy(lane, place, words),
            None => {
                let index = self.operand(index)?;
                self.emit(Op::Lane(Box::new(LaneAccess { vector, lane, index, insert })));
            }
        }
        Ok(())
    }

    fn shuffle(
        &mut self,
        sources: &[Operand; 2],
        mask: &[Option<u32>],
        result: &Operand,
    ) -> Lowered {
        let (width, count) = (result.width(), sources[0].shape.fields.len());
        // Up to LLVM 16 a lane that is left open is undef, but passes already took it for poison.
        let is_poison = self.program.rules >= Release(17) || self.program.role == Role::Before;
        let open = self.literal(if is_poison { Val::poison(width) } else { Val::undef(width) })?;
        for (lane, choice) in mask.iter().enumerate() {
            let source = choice.and_then(|index| {
                Some(sources.get(index as usize / count)?.lane(index as usize % count))
            });
            self.copy(result.lane(lane), source.unwrap_or(open), words_for(width));
        }
        Ok(())
    }

    /// The registers before a member of an aggregate.
    fn member_offset(&mut self, mut ty: TypeId, path: &[u32]) -> Lowered<u32> {
        let mut offset = 0;
        for &index in path {
            let member = self.ctx.member(ty, index.into()).unwrap_or(TypeId::VOID);
            match self.ctx.struct_body(ty) {
                Some(body) => {
                    for &earlier in body.fields.iter().take(index as usize) {
                        offset += self.program.shape(earlier)?.words;
                    }
                }
                None => offset += index * self.program.shape(member)?.words,
            }
            ty = member;
        }
        Ok(offset)
    }

    fn gep(
        &mut self,
        source: TypeId,
        base: Value,
        indices: &[Value],
        flags: Flags,
        result: &Operand,
    ) -> Lowered {
        let (ctx, base) = (self.ctx, self.operand(base)?);
        let space = self.space_of(result)?;
        // Each step is a register, or a constant that is small and not negative, times a scale.
        let mut steps: smallvec::SmallVec<[(Result<Operand, u64>, u64); 2]> =
            smallvec::SmallVec::new();
        let mut ty = source;
        for (position, &index) in indices.iter().enumerate() {
            let known = ctx.as_uniform_int(index).and_then(|index| index.to_i64());
            let (mut index, mut scale) = (Ok(index), ctx.layout_of(ty).alloc_size);
            if !ctx.layout_of(ty).fixed {
                return Err(Reason::unsupported("scalable vectors"));
            }
            if position > 0 {
                let field = known.unwrap_or(0) as usize;
                match ctx.stride(ty) {
                    // Up to LLVM 17 an index steps through a vector as it does through an array.
                    Some(_) if self.program.rules < Release(18) => {
                        scale = ctx.layout_of(ctx.member(ty, 0).unwrap_or(ty)).alloc_size
                    }
                    Some(stride) => scale = stride,
                    None => {
                        (index, scale) = (
                            Err(ctx.layout_of(ty).field_offsets.get(field).copied().unwrap_or(0)),
                            1,
                        )
                    }
                }
                let member = ctx.member(ty, field as u64).unwrap_or(TypeId::I8);
                if ctx.lanes(ty).is_some() && !ctx.layout_of(member).bits.is_multiple_of(8) {
                    self.doubt(Reason::unsupported("addresses of lanes that are not whole bytes"));
                }
                ty = member;
            }
            let small = 1 << (space.index_width.clamp(8, 32) - 8);
            let offset = index.err().or_else(|| {
                u64::try_from(known?)
                    .ok()?
                    .checked_mul(scale)
                    .filter(|_| known < Some(small as i64))
            });
            match (offset.filter(|offset| *offset < small || index.is_err()), steps.last_mut()) {
                (Some(0), _) => {}
                (Some(offset), Some((Err(sum), _))) if sum.saturating_add(offset) < small => {
                    *sum += offset
                }
                (Some(offset), _) => steps.push((Err(offset), 1)),
                (None, _) => {
                    steps.push((Ok(self.operand(index.unwrap_or(indices[position]))?), scale))
                }
            }
        }
        let checks_zero = flags.contains(Flags::INBOUNDS)
            && self.program.rules < Release(17)
            && self.program.role == Role::Before;
        if steps.is_empty() && checks_zero {
            steps.push((Err(0), 1));
        }
        for lane in 0..result.shape.fields.len() {
            let pick = |operand: &Operand| operand.lane(lane.min(operand.shape.fields.len() - 1));
            let (dst, origin) = (result.lane(lane), pick(&base));
            let mut base = origin;
            for (index, scale) in &steps {
                let (index, index_width, known) = match index {
                    Ok(index) => (pick(index), index.width(), None),
                    Err(offset) => (self.int(64, (*offset).into())?, 64, Some(*offset)),
                };
                let null_is_valid = self.has_attribute(AttrFlag::NullPointerIsValid);
                self.offset(
                    Offset {
                        dst,
                        base,
                        origin,
                        index,
                        index_width,
                        scale: *scale,
                        flags,
                        space,
                        checks_zero,
                        null_is_valid,
                    },
                    known,
                )?;
                base = dst;
            }
            self.copy(dst, base, words_for(space.width));
        }
        Ok(())
    }

    /// Emits one step of a `getelementptr`. `known` is the offset, if it is a constant.
    pub(super) fn offset(&mut self, offset: Offset, known: Option<u64>) -> Lowered {
        let Offset { dst, base, space, flags, .. } = offset;
        if space.index_width > 64 {
            return Err(Reason::unsupported("indices wider than 64 bits"));
        }
        let plain = space.width == space.index_width
            && offset.index_width <= 64
            && space.width >= 32
            && offset.scale > 0;
        let step = |index, scale| Step {
            dst,
            base,
            index,
            scale,
            index_width: offset.index_width as u8,
            pointer_width: space.width as u8,
            unflagged: flags.is_empty() && !space.has_apertures,
            nuw: flags.contains(Flags::NUW),
        };
        self.emit(match (known.map(i32::try_from), i32::try_from(offset.scale)) {
            (Some(Ok(known)), _) if plain => Op::Field(step(known as u32, 1), Box::new(offset)),
            (_, Ok(scale)) if plain => {
                Op::Index(step(offset.index.0, scale as u32), Box::new(offset))
            }
            _ => Op::Offset(Box::new(offset)),
        });
        Ok(())
    }

    pub(super) fn has_attribute(&self, flag: AttrFlag) -> bool {
        self.module.globals[self.function]
            .as_function()
            .is_some_and(|function| self.ctx[function.attrs.function].has(flag))
    }
}

/// The format of a float or a vector of them. For anything else the answer is not used.
pub(super) fn format(value: &Operand) -> FloatKind {
    match value.shape.fields.first().map(|field| field.kind) {
        Some(Kind::Float(kind)) => kind,
        _ => FloatKind::Double,
    }
}

fn binary(op: BinaryOp, format: FloatKind) -> Pure {
    macro_rules! same_names {
        ($($int:ident)*; $($name:ident $float:ident)*) => {
            match op {
                $(BinaryOp::$int => Pure::Int(IntOp::$int),)*
                $(BinaryOp::$name => Pure::Float(FloatOp::$float, format),)*
            }
        };
    }
    same_names!(Add Sub Mul UDiv SDiv URem SRem Shl LShr AShr And Or Xor; FAdd Add FSub Sub FMul Mul FDiv Div FRem Rem)
}
