//! The metadata on instructions that promises something, or that follows their shape.

use std::cmp::Ordering;

use super::*;

impl Verifier<'_> {
    pub(super) fn attachments(&mut self, inst: &Inst) -> Checked {
        use InstKind::*;
        let ctx = self.ctx;
        let is_load = matches!(inst.kind, Load { .. });
        let is_pointer = matches!(ctx[inst.ty], Type::Ptr(_));
        for attachment in &inst.metadata {
            let node = self.module.metadata.get(attachment.node).ok_or(Problem::Corrupt)?;
            let operands = node.operands();
            let bytes = match *operands {
                [Metadata::Const(only)] if ctx[only].ty == TypeId::I64 => {
                    ctx.as_int(only).map(|bytes| bytes.word(0))
                }
                _ => None,
            };
            let has_size = || {
                is_pointer
                    && (is_load || matches!(inst.kind, Cast { op: CastOp::IntToPtr, .. }))
                    && bytes.is_some()
            };
            let (name, holds) = match &ctx[attachment.kind] {
                "range" => (
                    "range",
                    (is_load || inst.kind.as_call().is_some())
                        && (!self.checked_ranges.insert((attachment.node, inst.ty))
                            || self.is_range(operands, inst.ty)),
                ),
                "nonnull" => ("nonnull", is_load && is_pointer),
                "align" => ("align", is_load && is_pointer && bytes.and_then(Align::new).is_some()),
                "dereferenceable" => ("dereferenceable", has_size()),
                "dereferenceable_or_null" => ("dereferenceable_or_null", has_size()),
                "tbaa" => {
                    let accesses = matches!(
                        inst.kind,
                        Load { .. }
                            | Store { .. }
                            | Call(_)
                            | VaArg(_)
                            | AtomicRmw { .. }
                            | CmpXchg { .. }
                    );
                    ("tbaa", accesses)
                }
                "prof" => ("prof", self.weights_fit(&inst.kind, operands)),
                _ => continue,
            };
            require(holds, Problem::Metadata(name))?;
        }
        Ok(())
    }

    fn integer(&self, operand: &Metadata) -> Option<&ApInt> {
        if let &Metadata::Const(constant) = operand { self.ctx.as_int(constant) } else { None }
    }

    /// Pairs of bounds in signed order, none empty or full, that neither overlap nor touch.
    fn is_range(&self, operands: &[Metadata], ty: TypeId) -> bool {
        let bound = |operand| {
            self.integer(&operand).filter(|bound| Some(bound.width()) == self.ctx.int_width(ty))
        };
        let pair = |pair: &'_ [Metadata]| -> Option<(ApInt, ApInt)> {
            let [start, end] = pair else { return None };
            Some((bound(*start)?.clone(), bound(*end)?.clone())).filter(|(start, end)| start != end)
        };
        let Some(ranges) = operands.chunks(2).map(pair).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let reaches = |(start, end): &(ApInt, ApInt), point: &ApInt| {
            (point - start).ucmp(&(end - start)).is_le()
        };
        let apart = |a: &(ApInt, ApInt), b: &(ApInt, ApInt)| !reaches(a, &b.0) && !reaches(b, &a.0);
        let in_order = ranges.is_sorted_by(|a, b| a.0.scmp(&b.0) == Ordering::Less && apart(a, b));
        match &ranges[..] {
            [] => false,
            [first, .., last] => in_order && apart(first, last),
            [_] => true,
        }
    }

    /// Branch weights come one for each way that the instruction can go.
    fn weights_fit(&self, kind: &InstKind, operands: &[Metadata]) -> bool {
        let [Metadata::String(name), rest @ ..] = operands else { return false };
        if self.ctx[*name] != *"branch_weights" {
            return true;
        }
        let weights = rest.iter().filter(|weight| !matches!(weight, Metadata::String(_))).count();
        let mut edges = 0;
        kind.for_each_successor(|_| edges += 1);
        match kind {
            InstKind::Invoke { .. } => (1..=2).contains(&weights),
            InstKind::Select { .. } => weights == 2,
            InstKind::Call(_) => weights == 1,
            _ => weights == edges,
        }
    }
}
