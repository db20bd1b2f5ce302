//! The target-independent intrinsics.

use miscomp_core::Release;
use miscomp_core::ir::{
    ApInt, Bundle, Call, Flags, InstId, IntPredicate, MdOperand, Metadata, TailKind, Value,
    intrinsic_base,
};

use super::{Compiler, Lowered, Rule, inst::format};
use crate::{
    Reason,
    choices::Role,
    code::{Builtin, Bulk, Conversion, Convert, Op, Operand},
    libc,
    machine::Gpu,
    memory::TagId,
    semantics::{
        Pure, Round,
        float::{self, FloatOp},
        int::IntOp,
    },
    shape::Kind,
    value::Val,
};

fn int_op(name: &str) -> Option<IntOp> {
    Some(match name {
        "abs" => IntOp::Abs,
        "smin" => IntOp::SMin,
        "smax" => IntOp::SMax,
        "umin" => IntOp::UMin,
        "umax" => IntOp::UMax,
        "ctlz" => IntOp::Ctlz,
        "cttz" => IntOp::Cttz,
        "ctpop" => IntOp::Ctpop,
        "bswap" => IntOp::Bswap,
        "bitreverse" => IntOp::BitReverse,
        "fshl" => IntOp::Fshl,
        "fshr" => IntOp::Fshr,
        "uadd.sat" => IntOp::UAddSat,
        "sadd.sat" => IntOp::SAddSat,
        "usub.sat" => IntOp::USubSat,
        "ssub.sat" => IntOp::SSubSat,
        "ushl.sat" => IntOp::UShlSat,
        "sshl.sat" => IntOp::SShlSat,
        _ => return None,
    })
}

fn overflow_ops(name: &str) -> Option<(IntOp, IntOp)> {
    Some(match name.strip_suffix(".with.overflow")? {
        "uadd" => (IntOp::Add, IntOp::UAddOverflow),
        "sadd" => (IntOp::Add, IntOp::SAddOverflow),
        "usub" => (IntOp::Sub, IntOp::USubOverflow),
        "ssub" => (IntOp::Sub, IntOp::SSubOverflow),
        "umul" => (IntOp::Mul, IntOp::UMulOverflow),
        "smul" => (IntOp::Mul, IntOp::SMulOverflow),
        _ => return None,
    })
}

pub(super) fn float_op(name: &str) -> Option<FloatOp> {
    Some(match name {
        "fmuladd" => FloatOp::MulAdd,
        "minnum" => FloatOp::MinNum,
        "maxnum" => FloatOp::MaxNum,
        "minimum" => FloatOp::Minimum,
        "maximum" => FloatOp::Maximum,
        "minimumnum" => FloatOp::MinimumNum,
        "maximumnum" => FloatOp::MaximumNum,
        "canonicalize" => FloatOp::Canonicalize,
        "powi" => FloatOp::Powi,
        _ => return libc::math(name),
    })
}

/// Whether `operand` has as many lanes as `like`, each of which passes `test`.
pub(super) fn is_shaped_like(
    operand: &Operand,
    like: &Operand,
    test: impl Fn(Kind, u32) -> bool,
) -> bool {
    let fields = &operand.shape.fields;
    !fields.is_empty()
        && fields.len() == like.shape.fields.len()
        && fields.iter().all(|field| test(field.kind, field.width))
}

impl Compiler<'_, '_> {
    /// Compiles a call of an intrinsic, if it is one that is modelled.
    pub(super) fn intrinsic(
        &mut self,
        id: InstId,
        call: &Call,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        let name = intrinsic_base(name).trim_start_matches("llvm.");
        let modelled = if let Some(name) = name.strip_prefix("x86.") {
            self.x86_intrinsic(name, args, result)?
        } else if let Some(name) = name.strip_prefix("experimental.constrained.") {
            self.constrained(id, call, name, args, result)
        } else if let Some(gpu) = Gpu::named(name) {
            self.gpu_intrinsic(gpu, args, result)?
        } else {
            self.arithmetic_intrinsic(id, call, name, args, result)?
                || self.memory_intrinsic(id, call, name, args, result)?
                || self.vector_intrinsic(id, call, name, args, result)?
                || self.other_intrinsic(call, name, args, result)?
        };
        Ok(modelled)
    }

    /// Arithmetic under a rounding mode. Nothing here changes the dynamic mode or reads the flags.
    fn constrained(
        &mut self,
        id: InstId,
        call: &Call,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> bool {
        let op = match name {
            "fadd" => FloatOp::Add,
            "fsub" => FloatOp::Sub,
            "fmul" => FloatOp::Mul,
            "fdiv" => FloatOp::Div,
            _ => return false,
        };
        let ([a, b, _, _], Some(&Value::Metadata(mode))) = (args, call.args.get(2)) else {
            return false;
        };
        let MdOperand::Global(Metadata::String(mode)) = self.body.metadata_operands[mode] else {
            return false;
        };
        let round = match &self.ctx[mode] {
            "round.downward" => Round::TowardNegative,
            "round.upward" => Round::TowardPositive,
            "round.towardzero" => Round::TowardZero,
            "round.tonearestaway" => Round::NearestTiesToAway,
            _ => Round::NearestTiesToEven,
        };
        if *self.rounding.get_or_insert(round) != round {
            // The operand only states the mode, and it is undefined to state the wrong one.
            self.doubt(Reason::unsupported("a change of rounding mode"));
        }
        let fits = a.shape == result.shape
            && b.shape == result.shape
            && is_shaped_like(a, b, |kind, _| matches!(kind, Kind::Float(_)));
        if fits {
            self.lanewise(
                result,
                Pure::Rounded(op, format(result), round),
                self.body[id].flags,
                &[a, b],
            );
        }
        fits
    }

    /// The value of an `immarg` operand; zero if there is none.
    pub(super) fn immediate(&self, call: &Call, index: usize) -> u64 {
        call.args.get(index).and_then(|&arg| self.ctx.as_int(arg)).map_or(0, |int| int.word(0))
    }

    fn arithmetic_intrinsic(
        &mut self,
        id: InstId,
        call: &Call,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        let (flags, operands) = (self.body[id].flags, args.iter().collect::<Vec<_>>());
        let Some(first) = args.first().filter(|first| first.width() > 0 && result.width() > 0)
        else {
            return Ok(false);
        };
        let all_like_result = |count: usize| {
            args.len() >= count && args[..count].iter().all(|arg| arg.shape == result.shape)
        };
        let is_float = |kind, _| matches!(kind, Kind::Float(_));
        let (width, lanes) = (first.width(), first.shape.fields.len());
        if let Some(op) = int_op(name).filter(|op| all_like_result(op.arity())) {
            let flags = match op {
                IntOp::Abs if self.immediate(call, 1) == 1 => Flags::NSW,
                IntOp::Ctlz | IntOp::Cttz if self.immediate(call, 1) == 1 => Flags::NUW,
                _ => Flags::empty(),
            };
            self.lanewise(result, Pure::Int(op), flags, &operands[..op.arity()]);
        } else if let Some((op, overflow)) =
            overflow_ops(name).filter(|_| args.len() == 2 && result.shape.fields.len() == 2 * lanes)
        {
            for lane in 0..lanes {
                let regs = [first.lane(lane), args[1].lane(lane)];
                let overflowed = self.arithmetic(overflow, &regs, width)?;
                self.calc(result.lane(lane), Pure::Int(op), Flags::empty(), &regs, width, width);
                self.calc(
                    result.lane(lanes + lane),
                    Pure::Trunc,
                    Flags::empty(),
                    &[overflowed],
                    width,
                    1,
                );
            }
        } else if let Some(op) = float_op(name)
            .filter(|op| op.arity() == args.len() && is_shaped_like(first, result, is_float))
        {
            // LLVM 22 says that these order the zeros. `before` allows either, as its folds do.
            let orders_zeros =
                self.program.role == Role::After && self.program.rules >= Release(22);
            let op = match op {
                FloatOp::MinNum if orders_zeros => FloatOp::MinimumNum,
                FloatOp::MaxNum if orders_zeros => FloatOp::MaximumNum,
                op => op,
            };
            let pure = Pure::Float(op, format(result));
            let fits = |(index, arg): (usize, &Operand)| {
                if pure.takes_i32(index) { arg.width() == 32 } else { arg.shape == result.shape }
            };
            if !args.iter().enumerate().all(fits) {
                return Ok(false);
            }
            self.lanewise(result, pure, flags, &operands);
        } else if result.shape.fields.len() != lanes {
            return Ok(false);
        } else {
            let to_int =
                |signed, saturate| Pure::FloatToInt { kind: format(first), signed, saturate };
            match (name, args) {
                ("is.fpclass", [_, _]) => self.lanewise(
                    result,
                    Pure::FloatClass(format(first)),
                    Flags::empty(),
                    &operands,
                ),
                ("fptosi.sat" | "fptoui.sat", [_]) => {
                    self.lanewise(result, to_int(name == "fptosi.sat", true), flags, &operands)
                }
                ("scmp" | "ucmp", [a, b]) => {
                    let (less, greater) = if name == "scmp" {
                        (IntPredicate::Slt, IntPredicate::Sgt)
                    } else {
                        (IntPredicate::Ult, IntPredicate::Ugt)
                    };
                    let to = result.width();
                    let [minus, zero, plus] =
                        [self.int(to, -1)?, self.int(to, 0)?, self.int(to, 1)?];
                    for lane in 0..lanes {
                        let regs = [a.lane(lane), b.lane(lane)];
                        let not_less = self.choose(greater, regs, width, [zero, plus], to)?;
                        let order = self.choose(less, regs, width, [not_less, minus], to)?;
                        self.copy(result.lane(lane), order, crate::value::words_for(to));
                    }
                }
                ("ptrmask", [_, mask]) => {
                    let space = self.space_of(first)?;
                    for lane in 0..lanes {
                        let kind = Conversion::Mask {
                            mask: mask.lane(lane.min(mask.shape.fields.len() - 1)),
                            width: mask.width(),
                        };
                        self.emit(Op::Convert(Box::new(Convert {
                            dst: result.lane(lane),
                            src: first.lane(lane),
                            space,
                            kind,
                        })));
                    }
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn memory_intrinsic(
        &mut self,
        id: InstId,
        call: &Call,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        let (family, variant) = name.split_once('.').unwrap_or((name, ""));
        let is_pointer =
            |arg: &Operand| matches!(&arg.shape.fields[..], [field] if field.is_pointer());
        let is_int =
            |arg: &Operand| matches!(&arg.shape.fields[..], [field] if field.kind == Kind::Int);
        let builtin = match (name, args) {
            (_, [to, from, length, _])
                if matches!(family, "memcpy" | "memmove" | "memset") && variant != "pattern" =>
            {
                if !is_pointer(to)
                    || !is_int(length)
                    || if family == "memset" { from.width() != 8 } else { !is_pointer(from) }
                {
                    return Ok(false);
                }
                let aliasing = self.aliasing(id);
                let align = |index| self.ctx[call.attrs.param(index)].align().map(|it| it.bytes());
                let atomic = variant.starts_with("element");
                let mut bulk = Bulk {
                    classes: None,
                    aligns: [0, 1].map(|index| align(index).unwrap_or(1)),
                    volatile: !atomic && self.immediate(call, 3) == 1,
                    element: atomic.then(|| self.immediate(call, 3)),
                    tail: call.tail == Some(TailKind::Tail),
                    tag: aliasing.tag,
                    members: self.member_tags(id),
                    scopes: aliasing.scopes,
                };
                let is_watched =
                    self.program.role == Role::Before && (bulk.tail || !bulk.members.is_empty());
                if family != "memset"
                    && !bulk.volatile
                    && !atomic
                    && bulk.tag == TagId::NONE
                    && bulk.scopes.is_none()
                    && !is_watched
                {
                    bulk.classes = Some([self.space_of(to)?.class(), self.space_of(from)?.class()]);
                }
                if family == "memset" {
                    Builtin::Set(bulk)
                } else {
                    Builtin::Copy { overlapping: family == "memmove", bulk }
                }
            }
            ("lifetime.start" | "lifetime.end", [.., pointer]) if is_pointer(pointer) => {
                Builtin::Lifetime { starts: variant == "start" }
            }
            ("stacksave", []) if is_pointer(result) => Builtin::StackSave,
            ("stackrestore", [saved]) if is_pointer(saved) => Builtin::StackRestore,
            ("invariant.start", [size, pointer])
                if is_int(size) && is_pointer(pointer) && is_pointer(result) =>
            {
                Builtin::InvariantStart
            }
            ("invariant.end", [_, size, pointer]) if is_int(size) && is_pointer(pointer) => {
                Builtin::InvariantEnd
            }
            ("objectsize", [pointer, ..]) if is_pointer(pointer) && is_int(result) => {
                let least = self.immediate(call, 1) == 1;
                Builtin::ObjectSize {
                    unknown: ApInt::signed(result.width(), i128::from(least) - 1),
                }
            }
            ("va_start", [list]) if is_pointer(list) => Builtin::VaStart,
            ("va_copy", [to, from]) if is_pointer(to) && is_pointer(from) => Builtin::VaCopy,
            ("experimental.noalias.scope.decl", _) => Builtin::DeclareScope,
            _ => return Ok(false),
        };
        self.builtin(builtin, args.to_vec(), result);
        Ok(true)
    }

    fn other_intrinsic(
        &mut self,
        call: &Call,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        match (name, args) {
            (
                "expect"
                | "expect.with.probability"
                | "ssa.copy"
                | "annotation"
                | "ptr.annotation"
                | "arithmetic.fence"
                | "launder.invariant.group"
                | "strip.invariant.group"
                | "threadlocal.address",
                [value, ..],
            ) if value.shape == result.shape => {
                self.copy(result.reg, value.reg, result.shape.words)
            }
            (
                "donothing"
                | "sideeffect"
                | "pseudoprobe"
                | "prefetch"
                | "var.annotation"
                | "fake.use"
                | "va_end"
                | "experimental.convergence.entry"
                | "experimental.convergence.anchor"
                | "experimental.convergence.loop",
                _,
            ) if result.width() == 0 => {}
            ("assume", [condition]) if condition.width() == 1 => {
                self.builtin(Builtin::Assume, args.to_vec(), result);
                call.bundles.iter().try_for_each(|bundle| self.assume(bundle, result))?;
            }
            ("trap" | "ubsantrap", _) => self.builtin(Builtin::Trap, Vec::new(), result),
            ("is.constant" | "allow.runtime.check" | "allow.ubsan.check", _)
                if result.width() == 1 =>
            {
                self.builtin(
                    Builtin::Choice(ApInt::new(1, (name != "is.constant").into())),
                    Vec::new(),
                    result,
                );
            }
            ("experimental.widenable.condition", []) if result.width() == 1 => {
                self.builtin(Builtin::Choice(ApInt::ones(1)), Vec::new(), result)
            }
            ("experimental.guard", [condition, ..]) if condition.width() == 1 => {
                let one = self.int(1, 1)?;
                let fails = self.arithmetic(IntOp::Xor, &[condition.reg, one], 1)?;
                self.when(fails, |compiler| {
                    compiler.emit(Op::Undecided(Box::new(Reason::unsupported("deoptimization"))));
                    Ok(())
                })?;
            }
            ("experimental.deoptimize", _) => return Err(Reason::unsupported("deoptimization")),
            ("vscale", _) => return Err(Reason::unsupported("scalable vectors")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn assume(&mut self, bundle: &Bundle, nothing: &Operand) -> Lowered {
        let args = bundle
            .args
            .iter()
            .map(|&arg: &Value| self.operand(arg))
            .collect::<Lowered<Vec<_>>>()?;
        let scalars = args.iter().all(|arg| arg.shape.fields.len() == 1);
        let on_pointer =
            scalars && args.first().is_some_and(|first| first.shape.fields[0].is_pointer());
        let tag = &self.ctx[bundle.tag];
        match (tag, &args[..]) {
            ("ignore" | "cold", _) => {}
            ("noundef" | "nonnull", [value]) => self
                .check(value, Rule { noundef: true, nonnull: tag == "nonnull", ..Rule::default() }),
            ("align", [_, _] | [_, _, _]) if on_pointer => {
                self.builtin(Builtin::AssumeAligned, args, nothing)
            }
            ("dereferenceable" | "dereferenceable_or_null", [_, _]) if on_pointer => {
                self.builtin(
                    Builtin::AssumeDereferenceable { or_null: tag != "dereferenceable" },
                    args,
                    nothing,
                );
            }
            ("separate_storage", [_, _]) if on_pointer => {
                self.builtin(Builtin::AssumeSeparate, args, nothing)
            }
            _ => self.doubt(Reason::UnknownPromise(format!("assumption {tag}"))),
        }
        Ok(())
    }

    fn gpu_intrinsic(&mut self, gpu: Gpu, args: &[Operand], result: &Operand) -> Lowered<bool> {
        use miscomp_core::ir::CastOp;
        let scalars = args.iter().chain([result]).all(|operand| operand.shape.fields.len() <= 1);
        match (gpu, args) {
            (Gpu::CastNonNull, [pointer]) => {
                self.cast(CastOp::AddrSpaceCast, Flags::NONNULL, pointer, result)?
            }
            (Gpu::Nothing, _) if result.width() == 0 => {}
            (Gpu::Multiply24 { signed, high }, [a, b])
                if scalars && a.width() == 32 && b.width() == 32 =>
            {
                let mut wide = [a.reg, b.reg];
                for reg in &mut wide {
                    let low = self.value(Pure::Trunc, &[*reg], 32, 24)?;
                    *reg =
                        self.value(if signed { Pure::SExt } else { Pure::ZExt }, &[low], 24, 64)?;
                }
                let shift = [
                    self.arithmetic(IntOp::Mul, &wide, 64)?,
                    self.int(64, if high { 32 } else { 0 })?,
                ];
                let product = self.arithmetic(IntOp::LShr, &shift, 64)?;
                self.calc(result.reg, Pure::Trunc, Flags::empty(), &[product], 64, result.width());
            }
            (Gpu::Reciprocal, [value])
                if value.shape == result.shape && scalars && result.width() > 0 =>
            {
                let one = float::from_f64(format(result), 1.0);
                let one = self.literal(Val::defined(ApInt::new(result.width(), one)))?;
                let divide = Pure::Float(FloatOp::Div, format(result));
                self.calc(
                    result.reg,
                    divide,
                    Flags::AFN,
                    &[one, value.reg],
                    result.width(),
                    result.width(),
                );
            }
            (Gpu::MultiplyAdd, [a, b, c]) if args.iter().all(|arg| arg.shape == result.shape) => {
                self.lanewise(
                    result,
                    Pure::Float(FloatOp::MulAdd, format(result)),
                    Flags::AFN,
                    &[a, b, c],
                );
            }
            _ if scalars && gpu.fits(args, result) => {
                self.builtin(Builtin::Gpu(gpu), args.to_vec(), result)
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
