//! `mem2reg`: promotes the allocas that are only loaded and stored whole.

use super::slots::{SlotId, Slots};
use crate::{
    analysis::{Cfg, Dominators},
    builder::{Builder, Built},
    ir::*,
    passes::query::{Intrinsic, intrinsic},
    ssa::{SsaUpdater, Variable},
};

pub(in crate::passes) fn mem2reg(b: &mut Builder) -> Built<()> {
    let (cfg, mut dominators) = (Cfg::new(b.body()), None);
    // Promoting a slot that held the address of another may free that one.
    for _ in 0..super::MAX_ROUNDS {
        let slots = Slots::trace(b.module, b.body(), &cfg);
        if !slots.is_some_and(|slots| promote(b, &cfg, &mut dominators, &slots)) {
            break;
        }
    }
    Ok(())
}

/// What an instruction does to a slot that is promoted.
#[derive(Clone, Copy)]
enum Event {
    Read,
    Write(Value),
    /// The start of its lifetime makes it undef again.
    Reset,
    Nothing,
}

/// Promotes the slots that allow it, and returns whether there was one. `dominators` caches those of
/// `cfg`.
pub(super) fn promote(
    b: &mut Builder,
    cfg: &Cfg,
    dominators: &mut Option<Dominators>,
    slots: &Slots,
) -> bool {
    let (types, mut events) = classify(b, slots);
    if types.iter().all(Option::is_none) {
        return false;
    }
    let is_promoted =
        |value| slots.private_place(value).is_some_and(|p| types[p.slot.index()].is_some());
    drop_assumptions(b, slots, is_promoted);
    events.retain(|&(slot, ..)| types[slot.index()].is_some());

    let (function, dominators) =
        (b.function(), dominators.get_or_insert_with(|| Dominators::new(cfg)));
    let mut ssa = SsaUpdater::new(b.module, function, cfg, dominators);
    let entry = cfg.rpo()[0];
    let mut registers: Vec<_> = (slots.slots.values().zip(&types))
        .map(|(slot, ty)| Some(Register::new(&mut ssa, slot.alloca, (*ty)?, entry)))
        .collect();
    let mut incoming_reads = Vec::new();
    for (slot, block, inst, event) in events {
        let Some(register) = &mut registers[slot.index()] else { continue };
        ssa.remove(inst);
        match event {
            Event::Read if register.last.0 == block => ssa.replace(inst, register.last.1),
            Event::Read => incoming_reads.push((register.variable, block, inst)),
            Event::Write(value) => register.write(&mut ssa, block, value),
            Event::Reset => register.write(&mut ssa, block, register.undef),
            Event::Nothing => {}
        }
    }
    for Register { variable, last: (block, value), .. } in registers.into_iter().flatten() {
        ssa.define(variable, block, value);
    }
    for (variable, block, load) in incoming_reads {
        let value = ssa.value_in_middle(variable, block);
        ssa.replace(load, value);
    }
    // Only unreachable code still uses the addresses.
    for &pointer in slots.pointers.iter().filter(|&&pointer| is_promoted(pointer.into())) {
        let ty = ssa.body()[pointer].ty;
        let poison = ssa.ctx().poison(ty);
        ssa.replace(pointer, poison.into());
    }
    ssa.finish();
    true
}

struct Register {
    variable: Variable,
    undef: Value,
    /// The latest write, which the updater is told of once its block is over.
    last: (BlockId, Value),
}

impl Register {
    fn new(ssa: &mut SsaUpdater, alloca: InstId, ty: TypeId, entry: BlockId) -> Self {
        let (name, undef) = (ssa.body()[alloca].name, ssa.ctx().undef(ty).into());
        Self { variable: ssa.variable(ty, name), undef, last: (entry, undef) }
    }

    fn write(&mut self, ssa: &mut SsaUpdater, block: BlockId, value: Value) {
        if self.last.0 != block {
            ssa.define(self.variable, self.last.0, self.last.1);
        }
        self.last = (block, value);
    }
}

type Events = Vec<(SlotId, BlockId, InstId, Event)>;

/// The type of the register for each slot that can have one, and what happens to the slots.
fn classify(b: &Builder, slots: &Slots) -> (Vec<Option<TypeId>>, Events) {
    let (ctx, body) = (&b.module.ctx, b.body());
    let mut accessed_as = vec![None; slots.slots.len()];
    let mut promotable: Vec<_> = slots.slots.values().map(|s| !s.escapes && !s.is_merged).collect();
    let mut events = Vec::with_capacity(slots.users.len());
    for &(block, inst) in &slots.users {
        let kind = &body[inst].kind;
        let (ptr, event, accessed) = match (kind, intrinsic(b.module, kind)) {
            (&InstKind::Load { ptr, access }, _) => {
                (ptr, Event::Read, Some((body[inst].ty, access)))
            }
            (&InstKind::Store { value, ptr, access }, _) => {
                (ptr, Event::Write(value), Some((b.type_of(value), access)))
            }
            (_, Some((Intrinsic::LifetimeStart, call))) => (marked(call), Event::Reset, None),
            (_, Some((Intrinsic::LifetimeEnd, call))) => (marked(call), Event::Nothing, None),
            (_, Some((Intrinsic::Assume, _))) => continue,
            _ => {
                kind.for_each_operand(|operand| {
                    slots
                        .private_place(operand)
                        .into_iter()
                        .for_each(|p| promotable[p.slot.index()] = false);
                });
                continue;
            }
        };
        let Some(place) = slots.private_place(ptr) else { continue };
        if let Some((ty, access)) = accessed {
            let layout = ctx.layout_of(ty);
            let fits = match slots.slots[place.slot].size {
                Some(size) => layout.fixed && layout.store_size <= size,
                None => ty == slots.slots[place.slot].allocated,
            };
            let agrees = *accessed_as[place.slot.index()].get_or_insert(ty) == ty;
            promotable[place.slot.index()] &=
                fits && agrees && place.offset == 0 && !access.volatile;
        }
        // A marker that does not name the start of the object does not begin its lifetime.
        events.push((
            place.slot,
            block,
            inst,
            if place.offset == 0 { event } else { Event::Nothing },
        ));
    }
    let types = accessed_as.into_iter().zip(promotable);
    (types.map(|(ty, promotable)| promotable.then(|| ty.unwrap_or(TypeId::I8))).collect(), events)
}

/// The pointer of a lifetime marker, which up to LLVM 21 follows a size.
pub(super) fn marked(call: &Call) -> Value {
    call.args.last().copied().unwrap_or(call.callee)
}

/// Drops what `llvm.assume` says of the pointers that are about to go.
pub(super) fn drop_assumptions(b: &mut Builder, slots: &Slots, goes: impl Fn(Value) -> bool) {
    for &(_, inst) in &slots.users {
        if let Some(call) = b.body_mut()[inst].kind.as_call_mut() {
            call.bundles.retain(|bundle| !bundle.args.iter().any(|&arg| goes(arg)));
        }
    }
}
