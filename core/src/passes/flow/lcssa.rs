//! `lcssa`: lets a value leave a loop only through a phi in an exit block.

use crate::{
    analysis::{Cfg, Dominators, Loops},
    builder::{Builder, Built},
    ir::*,
    passes::query::{Intrinsic, intrinsic},
    ssa::SsaUpdater,
};

pub(in crate::passes) fn lcssa(b: &mut Builder) -> Built<()> {
    let (function, cfg) = (b.function(), Cfg::new(b.body()));
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let leaving = used_outside_their_loop(b, &cfg, &loops);
    if !leaving.is_empty() {
        let mut ssa = SsaUpdater::new(b.module, function, &cfg, &dominators);
        ssa.close_loops(&loops);
        for (inst, block) in leaving {
            ssa.rewrite_uses_of(inst, block);
        }
        ssa.finish();
    }
    Ok(())
}

fn used_outside_their_loop(b: &Builder, cfg: &Cfg, loops: &Loops) -> Vec<(InstId, BlockId)> {
    let body = b.body();
    let mut homes = vec![None; body.insts.len()];
    for (block, inst) in body.placed() {
        homes[inst.index()] = Some(block).filter(|_| may_pass_through_phi(&body[inst]));
    }
    // A lifetime marker must name its alloca itself.
    for (_, inst) in body.placed() {
        if let Some((Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, call)) =
            intrinsic(b.module, &body[inst].kind)
        {
            call.args.iter().filter_map(|arg| arg.as_inst()).for_each(|a| homes[a.index()] = None);
        }
    }
    let mut leaving = Vec::new();
    let mut used_in = |value: Value, block: BlockId| {
        let leaves = |home: &mut BlockId| {
            loops.innermost(*home).is_some_and(|header| !loops.contains(header, block))
        };
        if let Some(inst) = value.as_inst().filter(|_| cfg.is_reachable(block)) {
            leaving.extend(homes[inst.index()].take_if(leaves).map(|home| (inst, home)));
        }
    };
    for (block, inst) in body.placed() {
        match &body[inst].kind {
            InstKind::Phi(incoming) => {
                incoming.iter().for_each(|&(value, from)| used_in(value, from))
            }
            kind => kind.for_each_operand(|value| used_in(value, block)),
        }
    }
    leaving
}

fn may_pass_through_phi(inst: &Inst) -> bool {
    match inst.kind {
        InstKind::Alloca { usage, .. } => usage == AllocaUsage::Plain,
        _ => inst.ty != TypeId::TOKEN,
    }
}
