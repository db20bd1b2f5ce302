//! The rules of single instructions, beyond the types of their operands.

use super::{attrs::holds_floats, flow::Flow, *};
use crate::text::dialect;

impl Verifier<'_> {
    /// The instruction at `position` in `block`, whose operands exist.
    #[inline]
    pub(super) fn inst(&mut self, flow: &Flow, block: BlockId, position: usize) -> Checked {
        let (ctx, body) = (self.ctx, flow.body);
        let inst = &body[body[block].insts[position]];
        ctx.check_types(&inst.kind, inst.ty, |ctx, value| body.type_of(ctx, value))?;
        if !inst.flags.is_empty() {
            self.flags(&inst.kind, inst.flags, inst.ty)?;
        }
        if !inst.metadata.is_empty() {
            self.attachments(inst)?;
        }
        use AtomicOrdering::*;
        match inst.kind {
            InstKind::Load { access: Access { atomic: Some(atomic), .. }, .. } => {
                self.atomic(atomic.ordering, &[Release, AcqRel], inst.ty)
            }
            InstKind::Store { value, access: Access { atomic: Some(atomic), .. }, .. } => {
                self.atomic(atomic.ordering, &[Acquire, AcqRel], body.type_of(ctx, value))
            }
            InstKind::CmpXchg { new: value, access, .. }
            | InstKind::AtomicRmw { value, access, .. } => {
                let fails_badly = matches!(
                    inst.kind,
                    InstKind::CmpXchg { failure: Unordered | Release | AcqRel, .. }
                );
                let atomic = access.atomic.filter(|_| !fails_badly).ok_or(Problem::Ordering)?;
                self.in_release(&inst.kind)?;
                self.atomic(atomic.ordering, &[Unordered], body.type_of(ctx, value))
            }
            InstKind::Fence(atomic) => require(atomic.ordering > Monotonic, Problem::Ordering),
            InstKind::Cast { .. } => self.in_release(&inst.kind),
            InstKind::Alloca { .. } => {
                let is_amdgcn =
                    || self.module.triple.is_some_and(|triple| ctx[triple].starts_with("amdgcn"));
                let is_private = ctx.space_of(inst.ty) == Some(AddrSpace(5));
                require(is_private || !self.since(21) || !is_amdgcn(), Problem::AllocaSpace)
            }
            InstKind::Ret(value) => {
                let signature = ctx.signature(self.module.globals[flow.function].value_ty);
                let returned = value.map_or(TypeId::VOID, |value| body.type_of(ctx, value));
                Ok(ctx.expect_type(
                    "returned value",
                    returned,
                    signature.map_or(returned, |s| s.result),
                )?)
            }
            InstKind::Switch { ref cases, .. } => {
                let mut values: Vec<ConstId> = cases.iter().map(|case| case.0).collect();
                values.sort_unstable();
                let are_integers = values.iter().all(|&value| ctx.as_int(value).is_some());
                require(are_integers && values.is_sorted_by(|a, b| a < b), Problem::SwitchCases)
            }
            InstKind::Call(ref call) => {
                self.call(body, call)?;
                require(
                    call.tail != Some(TailKind::MustTail) || returns_at_once(body, block, position),
                    Problem::MustTail,
                )
            }
            InstKind::CallBr { ref call, .. } => self.call(body, call),
            InstKind::Invoke { ref call, unwind, .. } => {
                self.call(body, call)?;
                require(
                    first_after_phis(body, unwind).is_some_and(|pad| is_pad(&body[pad].kind)),
                    Problem::Pad,
                )
            }
            InstKind::Resume(_) => self.personality(flow.function),
            InstKind::DebugRecord { ref args, .. } => require(
                args.iter().all(|&arg| body.metadata_operands.is_valid(arg)),
                Problem::Corrupt,
            ),
            ref kind if is_pad(kind) => {
                self.personality(flow.function).and_then(|()| pad(flow, block, position))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn flags(&self, kind: &InstKind, flags: Flags, ty: TypeId) -> Checked {
        let needs_floats =
            matches!(kind, InstKind::Select { .. } | InstKind::Phi(_) | InstKind::Call(_));
        let applies = dialect::flags_in(kind, Release(u32::MAX)).contains(flags)
            && (flags.is_empty() || !needs_floats || holds_floats(self.ctx, ty));
        require(applies, Problem::Flags)
    }

    pub(super) fn in_release(&self, kind: &InstKind) -> Checked {
        let first = match kind {
            InstKind::Cast { op: CastOp::PtrToAddr, .. } => 22,
            InstKind::AtomicRmw { op, .. } => match op {
                RmwOp::FMax | RmwOp::FMin => 15,
                RmwOp::UIncWrap | RmwOp::UDecWrap => 16,
                RmwOp::USubCond | RmwOp::USubSat => 20,
                RmwOp::FMaximum | RmwOp::FMinimum => 21,
                _ => 0,
            },
            _ => 0,
        };
        require(!self.before(first), Problem::NotInRelease("operation"))
    }

    fn atomic(
        &self,
        ordering: AtomicOrdering,
        forbidden: &[AtomicOrdering],
        ty: TypeId,
    ) -> Checked {
        require(!forbidden.contains(&ordering), Problem::Ordering)?;
        let layout = self.ctx.layout_of(ty);
        if self.ctx.is_aggregate(ty)
            || !layout.fixed
            || layout.bits < 8
            || !layout.bits.is_power_of_two()
        {
            return Err(self
                .ctx
                .mistyped("atomic value", ty, "a number or pointer of 1, 2, 4, ... bytes")
                .into());
        }
        Ok(())
    }

    fn personality(&self, function: GlobalId) -> Checked {
        let function = self.module.globals[function].as_function();
        require(
            function.is_some_and(|function| function.personality.is_some()),
            Problem::Personality,
        )
    }
}

fn is_pad(kind: &InstKind) -> bool {
    use InstKind::*;
    matches!(kind, LandingPad { .. } | CatchPad { .. } | CleanupPad { .. } | CatchSwitch { .. })
}

/// The instructions that LLVM counts, from a position of a block on.
fn real_insts(body: &Body, block: BlockId, from: usize) -> impl Iterator<Item = InstId> {
    body[block].insts[from..]
        .iter()
        .copied()
        .filter(|&inst| !matches!(body[inst].kind, InstKind::DebugRecord { .. }))
}

fn first_after_phis(body: &Body, block: BlockId) -> Option<InstId> {
    real_insts(body, block, body.phis(block).len()).next()
}

fn pad(flow: &Flow, block: BlockId, position: usize) -> Checked {
    let (body, pad) = (flow.body, flow.body[block].insts[position]);
    let is_landing = matches!(body[pad].kind, InstKind::LandingPad { .. });
    let unwinds_here = |&pred: &BlockId| match body.terminator(pred).map(|last| &body[last].kind) {
        Some(&InstKind::Invoke { normal, .. }) => normal != block,
        Some(InstKind::CatchSwitch { .. } | InstKind::CleanupRet { .. }) => !is_landing,
        _ => false,
    };
    let is_empty = matches!(&body[pad].kind, InstKind::LandingPad { cleanup: false, clauses } if clauses.is_empty());
    let starts_block = first_after_phis(body, block) == Some(pad) && block != body.order[0];
    require(starts_block && !is_empty && flow.preds(block).iter().all(unwinds_here), Problem::Pad)
}

/// Whether the result of the call at `position` is returned next, perhaps after a `bitcast`.
fn returns_at_once(body: &Body, block: BlockId, position: usize) -> bool {
    let mut result = Value::Inst(body[block].insts[position]);
    for inst in real_insts(body, block, position + 1).take(2) {
        match body[inst].kind {
            InstKind::Cast { op: CastOp::BitCast, value } if value == result => {
                result = inst.into()
            }
            InstKind::Ret(value) => {
                return value.is_none_or(|value| value == result || value.as_const().is_some());
            }
            _ => break,
        }
    }
    false
}
