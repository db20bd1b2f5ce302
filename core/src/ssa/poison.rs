use crate::ir::*;

/// The most values that one question looks at.
const BUDGET: usize = 32;

/// Whether no part of `value` can be poison. `attrs` are the function's, and `resolve` gives what
/// an operand is about to be replaced by.
pub(super) fn is_never_poison(
    ctx: &Context,
    body: &Body,
    attrs: Option<&Attributes>,
    value: Value,
    resolve: &mut impl FnMut(Value) -> Value,
) -> bool {
    let mut seen = vec![value];
    for next in 0..BUDGET {
        let Some(&value) = seen.get(next) else { return true };
        let mut depend = |operand: Value| {
            let operand = resolve(operand);
            if seen.len() <= BUDGET && !seen.contains(&operand) {
                seen.push(operand);
            }
        };
        let safe = match value {
            Value::Param(index) => {
                attrs.is_some_and(|attrs| ctx[attrs.param(index as usize)].has(AttrFlag::NoUndef))
            }
            Value::Const(constant) => {
                let kind = &ctx[constant].kind;
                kind.for_each_operand(|operand| depend(operand.into()));
                !matches!(kind, ConstKind::Poison | ConstKind::Expr(_))
            }
            Value::Inst(inst) if is_source(ctx, &body[inst]) => true,
            Value::Inst(inst) => {
                body[inst].kind.for_each_operand(depend);
                only_passes_poison_on(ctx, &body[inst])
            }
            Value::Metadata(_) => false,
        };
        if !safe {
            break;
        }
    }
    false
}

/// Whether the result is not poison, whatever the operands are.
fn is_source(ctx: &Context, inst: &Inst) -> bool {
    match &inst.kind {
        InstKind::Freeze(_) | InstKind::Alloca { .. } => true,
        InstKind::Load { .. } => inst.metadata.iter().any(|note| &ctx[note.kind] == "noundef"),
        kind => kind.as_call().is_some_and(|call| ctx[call.attrs.result].has(AttrFlag::NoUndef)),
    }
}

/// Whether the result can be poison only if an operand is.
fn only_passes_poison_on(ctx: &Context, inst: &Inst) -> bool {
    use InstKind::*;
    inst.flags.is_empty()
        && match inst.kind {
            Binary { op: BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr, rhs, .. } => ctx
                .as_uniform_int(rhs)
                .is_some_and(|amount| amount.to_u64().is_some_and(|n| n < amount.width().into())),
            Cast { op, .. } => {
                !matches!(op, CastOp::FpToUi | CastOp::FpToSi | CastOp::AddrSpaceCast)
            }
            Binary { .. } | FNeg(_) | ICmp { .. } | FCmp { .. } | Select { .. } | Phi(_) => true,
            Gep { .. } | ExtractValue { .. } | InsertValue { .. } => true,
            _ => false,
        }
}
