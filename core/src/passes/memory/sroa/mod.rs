//! `sroa`: scalar replacement of aggregates, right under the strict rules.
//!
//! Each round takes the first of these steps that has something to do:
//!
//! 1. promote the allocas that are only used whole;
//! 2. [`speculate`] accesses through phis and selects onto the allocas that they may reach;
//! 3. [`unpack`] loads and stores of arrays and structs into those of their members;
//! 4. cut the allocas at the ends of their [`slices`], [`plan`] a register for each piece that can
//!    have one, and [`rewrite`] the accesses to use one new alloca for each register.
//!
//! LLVM keeps overlapping accesses in one wide integer, and so spreads the poison of one part over
//! the others. Here the pieces are kept apart and widened only by a load, which spreads poison in
//! the same way. Bytes that are only copied in and out again stay in memory, since no type holds
//! both poison and provenance byte by byte.

mod bits;
mod plan;
mod rewrite;
mod slices;
mod speculate;
mod unpack;

use super::{MAX_ROUNDS, promote::promote, slots::Slots};
use crate::{
    analysis::Cfg,
    builder::{Builder, Built},
    ir::{EntityRef, InstKind},
    passes::edit::remove_unused,
};

pub(in crate::passes) fn sroa(b: &mut Builder) -> Built<()> {
    let first_new = b.body().insts.len();
    let (mut cfg, mut dominators) = (Cfg::new(b.body()), None);
    let mut has_split = false;
    for _ in 0..MAX_ROUNDS {
        let Some(slots) = Slots::trace(b.module, b.body(), &cfg) else { break };
        if promote(b, &cfg, &mut dominators, &slots) {
            continue;
        }
        if speculate::speculate(b, &cfg, &slots)? {
            (cfg, dominators) = (Cfg::new(b.body()), None);
        } else if !unpack::unpack(b, &slots)? && !split(b, &slots)? {
            break;
        }
        has_split = true;
    }
    if has_split {
        use InstKind::*;
        remove_unused(b.body_mut(), |inst, kind| match kind {
            Gep { .. } | Cast { .. } => true,
            Load { .. } | Store { .. } | Call(_) => false,
            _ => inst.index() >= first_new && !kind.is_terminator(),
        });
    }
    Ok(())
}

fn split(b: &mut Builder, slots: &Slots) -> Built<bool> {
    let slices = slices::Slices::collect(b, slots);
    let plan = plan::Plan::new(b.ctx(), &slices);
    rewrite::rewrite(b, slots, &slices, &plan)
}
