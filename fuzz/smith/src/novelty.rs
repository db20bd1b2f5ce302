//! In what way a subject changed a program, and how new that is.
//!
//! An instruction's *shape* is its operation and class of type, with the operations of its
//! operands. The shapes that a pass removes and adds stand in for the code paths that it took.

use std::hash::{Hash, Hasher};

use miscomp_core::ir::*;
use rustc_hash::{FxHashMap, FxHasher};

const BUCKETS: usize = 1 << 16;

/// How often each shape has been removed or added.
pub struct Novelty {
    seen: Box<[u16]>,
    /// For the change at hand, how many more there are of each shape.
    balances: FxHashMap<u32, i32>,
}

impl Default for Novelty {
    fn default() -> Self {
        Self { seen: vec![0; BUCKETS].into(), balances: FxHashMap::default() }
    }
}

/// What a change was worth.
pub struct Surprise {
    /// How often its rarest difference had been seen before.
    pub rarest: u16,
    /// The sum over its differences of how rare they are.
    pub weight: f32,
}

impl Novelty {
    /// Counts the differences between two versions of a function and of what it calls, if there
    /// are any.
    pub fn record(
        &mut self,
        before: (&Module, GlobalId),
        after: (&Module, GlobalId),
    ) -> Option<Surprise> {
        for ((module, entry), sign) in [(before, -1), (after, 1)] {
            for function in module.reached_from(&[entry]) {
                let body = &module.bodies[function];
                for (_, inst) in body.placed() {
                    *self.balances.entry(shape(module, body, &body[inst])).or_default() += sign;
                }
            }
        }
        let mut changed: Vec<_> = self.balances.drain().filter(|shape| shape.1 != 0).collect();
        // The order of a table differs between machines.
        changed.sort_unstable();
        let mut surprise = Surprise { rarest: u16::MAX, weight: 0.0 };
        for (shape, balance) in changed {
            let seen = &mut self.seen[(shape as usize ^ usize::from(balance > 0)) % BUCKETS];
            surprise.rarest = surprise.rarest.min(*seen);
            surprise.weight += 1.0 / (1.0 + f32::from(*seen));
            *seen = seen.saturating_add(1);
        }
        (surprise.weight > 0.0).then_some(surprise)
    }
}

fn shape(module: &Module, body: &Body, inst: &Inst) -> u32 {
    let mut hasher = FxHasher::default();
    hash_operation(module, inst, &mut hasher);
    hasher.write_u8(type_class(&module.ctx, inst.ty));
    hasher.write_u8(inst.flags.is_empty().into());
    let mut operands = 0;
    inst.kind.for_each_operand(|operand| {
        operands += 1;
        match operand {
            _ if operands > 2 => {}
            Value::Inst(def) if operands == 1 => hash_operation(module, &body[def], &mut hasher),
            Value::Const(_) => hasher.write_u8(1),
            _ => hasher.write_u8(2),
        }
    });
    (hasher.finish() >> 16) as u32
}

fn hash_operation(module: &Module, inst: &Inst, hasher: &mut FxHasher) {
    std::mem::discriminant(&inst.kind).hash(hasher);
    match &inst.kind {
        InstKind::Binary { op, .. } => op.hash(hasher),
        InstKind::Cast { op, .. } => op.hash(hasher),
        InstKind::Phi(incoming) => hasher.write_usize(incoming.len().min(4)),
        InstKind::Load { access, .. } | InstKind::Store { access, .. } => {
            access.is_plain().hash(hasher)
        }
        InstKind::Call(call) => {
            let name =
                module.ctx.as_global(call.callee).map_or("", |callee| module.name_of(callee));
            name.strip_prefix("llvm.").and_then(|name| name.split('.').next()).hash(hasher);
        }
        _ => {}
    }
}

fn type_class(ctx: &Context, ty: TypeId) -> u8 {
    let scalar = match ctx[ctx.scalar_of(ty)] {
        Type::Int(1) => 1,
        Type::Int(_) => 2,
        Type::Float(_) => 3,
        Type::Ptr(AddrSpace(0)) => 4,
        Type::Ptr(_) => 5,
        _ => 0,
    };
    scalar + 8 * u8::from(ctx.lanes(ty).is_some())
}
