//! Finds the parameters that promise not to be captured, and seem to be.
//!
//! A pointer to an object breaks that promise in a way that the run can see. Null and undef have no
//! provenance to follow, so such a parameter is not given them: `before` may be undefined on them.

use miscomp_core::ir::{Attr, AttrFlag, Captures, CastOp, GlobalId, InstKind, Module, Value};
use rustc_hash::FxHashSet;

pub fn may_break_captures(module: &Module, function: GlobalId, param: usize) -> bool {
    let attrs = module.globals[function].as_function().map(|function| function.attrs.param(param));
    let hides_address = |attr: &Attr| match attr {
        Attr::Captures { other, .. } => !other.contains(Captures::ADDRESS),
        attr => *attr == Attr::Flag(AttrFlag::NoCapture),
    };
    if !module.ctx[attrs.unwrap_or_default()].iter().any(hides_address) {
        return false;
    }
    let body = &module.bodies[function];
    let mut based: FxHashSet<Value> = [Value::Param(param as u32)].into_iter().collect();
    // A second sweep follows the phis of loops.
    for (_, inst) in body.placed().chain(body.placed()) {
        let (kind, mut uses) = (&body[inst].kind, false);
        kind.for_each_operand(|operand| uses |= based.contains(&operand));
        match kind {
            _ if !uses => {}
            InstKind::Ret(_) | InstKind::Cast { op: CastOp::PtrToInt | CastOp::PtrToAddr, .. } => {
                return true;
            }
            InstKind::Store { value, .. } if based.contains(value) => return true,
            InstKind::Load { .. } | InstKind::ICmp { .. } | InstKind::Call(_) => {}
            _ => based.extend([Value::Inst(inst)]),
        }
    }
    false
}
