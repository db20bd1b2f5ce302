//! `reg2mem`: demotes phis, and values that are used outside their block, to allocas.
//!
//! A phi gets one slot that its predecessors write, and becomes a load of it. If its value is used
//! in other blocks it gets a second slot, so that phis which swap values do not overwrite each other.

use crate::{
    analysis::Cfg,
    builder::{Builder, Built},
    ir::*,
    passes::edit::{rebuild, suffixed},
    target::{Gpu, Role, Target},
};

type Slots = SecondaryMap<InstId, Option<Value>>;

pub(in crate::passes) fn reg2mem(b: &mut Builder, target: &Target) -> Built<()> {
    // On amdgcn, LLVM accepts allocas only in the private space, whatever the datalayout says.
    let private = target.space_with(Role::Private).filter(|_| target.gpu == Some(Gpu::Amdgcn));
    let space = private.map_or(b.module.ctx.layout().alloca_space, |private| private.number);
    let cfg = Cfg::new(b.body());
    demote_phis(b, &cfg, space)?;
    demote_values(b, &cfg, space)
}

fn demote_phis(b: &mut Builder, cfg: &Cfg, space: AddrSpace) -> Built<()> {
    let body = b.body();
    let blocks = cfg.rpo().iter().filter(|&&block| has_room(body, block));
    let phis: Vec<_> = blocks
        .flat_map(|&block| body.phis(block).iter().copied())
        .filter(|&phi| survives_memory(&b.module.ctx, body[phi].ty) && can_store_entries(body, phi))
        .collect();
    let slots = add_slots(b, &phis, space);
    for &phi in &phis {
        let Some(slot) = slots[phi] else { continue };
        let access = Access::plain(b.module.ctx.layout_of(b.body()[phi].ty).align.abi);
        let load = InstKind::Load { ptr: slot, access };
        let inst = &mut b.body_mut()[phi];
        inst.flags = Flags::empty();
        let InstKind::Phi(mut incoming) = std::mem::replace(&mut inst.kind, load) else { continue };
        incoming.sort_by_key(|&(_, from)| from);
        incoming.dedup();
        for (value, from) in incoming {
            b.before_terminator(from).store(value, slot)?;
        }
    }
    // The loads go after the phis that remain, and after an exception pad.
    for &block in cfg.rpo() {
        let body = b.body_mut();
        let rank = |&inst: &InstId| match body.insts[inst].kind {
            _ if leads(&body.insts[inst].kind) => 0,
            InstKind::Load { .. } if slots[inst].is_some() => 1,
            _ => 2,
        };
        body.blocks[block].insts.sort_by_key(rank);
    }
    Ok(())
}

fn demote_values(b: &mut Builder, cfg: &Cfg, space: AddrSpace) -> Built<()> {
    let values = used_in_other_blocks(b, cfg);
    if values.is_empty() {
        return Ok(());
    }
    let slots = add_slots(b, &values, space);
    // The value as the current block has it: its definition, or the block's reload.
    let mut local = SecondaryMap::<InstId, Option<(BlockId, Value)>>::new();
    rebuild(b, |b, inst| {
        let block = b.block();
        if !leads(&b.body()[inst].kind) && cfg.is_reachable(block) {
            let mut demoted = Vec::new();
            b.body()[inst].kind.for_each_operand(|operand| demoted.extend(operand.as_inst()));
            for used in demoted {
                if let Some(slot) = slots[used].filter(|_| local[used].is_none_or(|l| l.0 != block))
                {
                    local[used] = Some((block, b.load(b.body()[used].ty, slot)?));
                }
            }
            b.body_mut()[inst].kind.for_each_operand_mut(|operand| {
                let reloaded = operand.as_inst().and_then(|used| local[used]);
                *operand = reloaded.map_or(*operand, |(_, value)| value);
            });
        }
        b.place(inst);
        if let Some(slot) = slots[inst] {
            local[inst] = Some((block, inst.into()));
            b.store(inst.into(), slot)?;
        }
        Ok(())
    })
}

fn used_in_other_blocks(b: &Builder, cfg: &Cfg) -> Vec<InstId> {
    let body = b.body();
    let mut homes = vec![None; body.insts.len()];
    let mut values = Vec::new();
    for &block in cfg.rpo() {
        for &inst in &body[block].insts {
            let Inst { kind, ty, .. } = &body[inst];
            if leads(kind) {
                continue;
            }
            kind.for_each_operand(|operand| {
                let is_foreign =
                    |used: &InstId| homes[used.index()].take_if(|h| *h != block).is_some();
                values.extend(operand.as_inst().filter(is_foreign));
            });
            let stays = kind.is_terminator() || matches!(kind, InstKind::Alloca { .. });
            homes[inst.index()] = (!stays && survives_memory(&b.module.ctx, *ty)).then_some(block);
        }
    }
    values
}

fn add_slots(b: &mut Builder, values: &[InstId], space: AddrSpace) -> Slots {
    let entry = b.body().order[0];
    let rest = std::mem::take(&mut b.body_mut()[entry].insts);
    let mut slots = Slots::new();
    for &value in values {
        let Inst { ty, name, .. } = b.body()[value];
        let (align, usage) = (b.module.ctx.layout_of(ty).align.preferred, AllocaUsage::Plain);
        let alloca = InstKind::Alloca { allocated: ty, count: None, align, usage };
        let slot = Inst {
            name: suffixed(b.ctx(), name, "slot"),
            ..Inst::new(alloca, b.ctx().ptr_ty(space))
        };
        slots[value] = Some(b.at_end(entry).insert(slot).into());
    }
    b.body_mut()[entry].insts.extend(rest);
    slots
}

/// Whether nothing may be put before this instruction.
fn leads(kind: &InstKind) -> bool {
    use InstKind::*;
    matches!(
        kind,
        Phi(_) | LandingPad { .. } | CatchPad { .. } | CleanupPad { .. } | CatchSwitch { .. }
    )
}

/// Whether `block` may hold more than phis and its terminator.
fn has_room(body: &Body, block: BlockId) -> bool {
    body.terminator(block).is_some_and(|last| !leads(&body[last].kind))
}

/// Whether each incoming value exists before the terminator of its block.
fn can_store_entries(body: &Body, phi: InstId) -> bool {
    let InstKind::Phi(incoming) = &body[phi].kind else { return false };
    incoming
        .iter()
        .all(|&(value, from)| has_room(body, from) && value.as_inst() != body.terminator(from))
}

/// Whether a store and a load give back exactly the value. Lanes that share a byte would share
/// their poison.
fn survives_memory(ctx: &Context, ty: TypeId) -> bool {
    ctx.layout_of(ty).fixed
        && match ctx[ty] {
            Type::Vector { element, .. } => ctx.layout_of(element).bits.is_multiple_of(8),
            Type::Array { element, .. } => survives_memory(ctx, element),
            _ => (ctx.struct_body(ty).iter())
                .all(|body| body.fields.iter().all(|&field| survives_memory(ctx, field))),
        }
}
