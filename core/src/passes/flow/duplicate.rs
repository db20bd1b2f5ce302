//! `tail-duplicate` and `loop-rotate`. Both give some predecessors of a block their own copy of it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::copies::Copies;
use crate::{
    analysis::{Cfg, Dominators, Loops},
    builder::{Builder, Built},
    ir::*,
    passes::{
        edit::{add_block_like, for_each_phi, rename_incoming_blocks},
        query::{is_debug, is_duplicable},
    },
};

/// The most instructions, phis and edges included, in a block that is copied for each predecessor.
const TAIL_SIZE: usize = 24;
/// The same for the header of a loop, which is copied once.
const HEADER_SIZE: usize = 64;

/// One copy of `block`, to which `preds` will branch instead.
struct Duplicate {
    block: BlockId,
    preds: SmallVec<[BlockId; 2]>,
}

/// Copies each small block where paths join, for all of its predecessors but one. Loop headers are
/// left, since that would give their loops several entries.
pub(in crate::passes) fn tail_duplicate(b: &mut Builder) -> Built<()> {
    let cfg = Cfg::new(b.body());
    let dominators = Dominators::new(&cfg);
    let mut duplicates = Vec::new();
    for &block in cfg.rpo().iter().filter(|&&block| cfg.preds(block).len() > 1) {
        let mut preds = distinct_preds(&cfg, block);
        let is_header = preds.iter().any(|&pred| dominators.dominates(block, pred));
        if !is_header && is_small(b, &cfg, block, TAIL_SIZE) {
            preds.pop();
            preds.retain(|pred| is_redirectable(b.body(), *pred));
            duplicates
                .extend(preds.iter().map(|&pred| Duplicate { block, preds: [pred][..].into() }));
        }
    }
    duplicate(b, &duplicates, "dup");
    Ok(())
}

/// Copies each header that tests whether to leave its loop, for the entries of the loop. The copy
/// guards the loop, and the original becomes its latch.
pub(in crate::passes) fn loop_rotate(b: &mut Builder) -> Built<()> {
    let cfg = Cfg::new(b.body());
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut duplicates = Vec::new();
    for &block in cfg.rpo().iter().filter(|&&block| loops.innermost(block) == Some(block)) {
        let inside = |other: BlockId| loops.contains(block, other);
        let mut staying = cfg.succs(block).iter().filter(|&&succ| inside(succ));
        let first_of_body = staying.next();
        let rotates = first_of_body != Some(&block)
            && staying.all(|succ| Some(succ) == first_of_body)
            && !cfg.succs(block).iter().all(|&succ| inside(succ));
        let mut preds = distinct_preds(&cfg, block);
        preds.retain(|pred| !inside(*pred));
        let redirectable = preds.iter().all(|&pred| is_redirectable(b.body(), pred));
        if rotates && redirectable && is_small(b, &cfg, block, HEADER_SIZE) {
            duplicates.push(Duplicate { block, preds });
        }
    }
    duplicate(b, &duplicates, "guard");
    Ok(())
}

fn distinct_preds(cfg: &Cfg, block: BlockId) -> SmallVec<[BlockId; 2]> {
    let mut preds: SmallVec<_> = cfg.preds(block).into();
    preds.dedup();
    preds.retain(|pred| cfg.is_reachable(*pred));
    preds
}

fn is_redirectable(body: &Body, block: BlockId) -> bool {
    use InstKind::{Br, CondBr, Switch};
    body.terminator(block)
        .is_some_and(|last| matches!(body[last].kind, Br(_) | CondBr { .. } | Switch { .. }))
}

/// Whether `block` may be copied, and is within `limit`.
fn is_small(b: &Builder, cfg: &Cfg, block: BlockId, limit: usize) -> bool {
    let body = b.body();
    let Some((&last, inner)) = body[block].insts.split_last() else { return false };
    let inner = inner.iter().map(|&inst| &body[inst]).filter(|inst| !is_debug(b.module, inst));
    let leaves = matches!(body[last].kind, InstKind::Ret(_) | InstKind::Unreachable);
    (leaves || is_redirectable(body, block))
        && inner.clone().count() + cfg.succs(block).len() <= limit
        && inner.clone().all(|inst| is_duplicable(b.module, inst))
}

/// Makes all the copies at once, so that the time stays linear. A copy branches wherever its
/// original does, which may be to other copies.
fn duplicate(b: &mut Builder, duplicates: &[Duplicate], suffix: &str) {
    if duplicates.is_empty() {
        return;
    }
    let old_order = b.body().order.clone();
    let mut copies_of = SecondaryMap::<BlockId, SmallVec<[BlockId; 2]>>::new();
    let mut redirected = FxHashMap::default();
    for Duplicate { block, preds } in duplicates {
        let copy = add_block_like(b, *block, suffix);
        copies_of[*block].push(copy);
        redirected.extend(preds.iter().map(|&pred| ((pred, *block), copy)));
    }
    let target = |from, to| redirected.get(&(from, to)).copied().unwrap_or(to);
    for &block in &old_order {
        let body = b.body_mut();
        if let Some(last) = body.terminator(block) {
            body[last].kind.for_each_successor_mut(|succ| *succ = target(block, *succ));
        }
    }
    let mut copies = Copies::default();
    for &block in old_order.iter().filter(|&&block| !copies_of[block].is_empty()) {
        fill_copies(b, block, &copies_of[block], |from| target(from, block), &mut copies);
    }
    for_each_phi(b.body_mut(), |incoming| {
        for index in 0..incoming.len() {
            let (value, from) = incoming[index];
            incoming.extend(copies_of[from].iter().map(|&copy| (value, copy)));
        }
    });
    let with_copies = |&block: &BlockId| copies_of[block].iter().copied().chain([block]);
    b.body_mut().order = old_order.iter().flat_map(with_copies).collect();
    let copied = old_order.iter().filter(|&&block| !copies_of[block].is_empty());
    copies.repair(b, copied.flat_map(with_copies));
    merge_into_preds(b.body_mut(), old_order.iter().flat_map(|&block| copies_of[block].clone()));
}

/// Copies the instructions of `block` into each of `blocks`. Each entry of its phis moves to where
/// `target` says that its edge now leads.
fn fill_copies(
    b: &mut Builder,
    block: BlockId,
    blocks: &[BlockId],
    target: impl Fn(BlockId) -> BlockId,
    copies: &mut Copies,
) {
    let insts = b.body()[block].insts.clone();
    let (phis, rest) = insts.split_at(b.body().phis(block).len());
    let mut entries = FxHashMap::<_, Vec<_>>::default();
    for &phi in phis {
        let InstKind::Phi(incoming) = &mut b.body_mut()[phi].kind else { continue };
        for entry in incoming.extract_if(.., |&mut (_, from)| target(from) != block) {
            entries.entry((phi, target(entry.1))).or_default().push(entry);
        }
    }
    let mut local = FxHashMap::default();
    for &copy in blocks {
        b.at_end(copy);
        local.clear();
        for &phi in phis {
            let kind = InstKind::Phi(entries.remove(&(phi, copy)).unwrap_or_default());
            let inst = Inst { name: b.body()[phi].name, ..Inst::new(kind, b.body()[phi].ty) };
            local.insert(phi.into(), copies.insert_one(b, (phi, block), inst));
        }
        copies.insert(b, block, rest, &mut local);
    }
}

/// Appends each of `blocks` to its predecessor, where one jump is all that connects it. The
/// predecessors must not be among `blocks`.
fn merge_into_preds(body: &mut Body, blocks: impl Iterator<Item = BlockId>) {
    let cfg = Cfg::new(body);
    let mut merged = SecondaryMap::new();
    for block in blocks {
        if let [pred] = *cfg.preds(block)
            && cfg.succs(pred).len() == 1
            && body.phis(block).is_empty()
        {
            let insts = std::mem::take(&mut body[block].insts);
            body[pred].insts.pop();
            body[pred].insts.extend(insts);
            merged[block] = Some(pred);
        }
    }
    body.order.retain(|&block| merged[block].is_none());
    rename_incoming_blocks(body, &merged);
}
