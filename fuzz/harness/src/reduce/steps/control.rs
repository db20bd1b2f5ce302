//! Edits of control flow.

use miscomp_core::analysis::Cfg;

use super::*;

/// Offers the sweep what it has spared.
pub fn release_idle<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    base.spared.sites.iter().rev().map(|&site| edit(move |draft| draft.release(site))).collect()
}

/// Removes the edges that the witness never took.
pub fn drop_untaken_edges<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (site, inst) in base.insts().filter(|(_, inst)| inst.kind.is_terminator()) {
        let body = &base.module.bodies[site.function];
        let is_skipped = |block: BlockId| {
            base.profile.skipped(Site { inst: body[block].insts[0], ..site })
                && base.profile.seen(site).is_some()
        };
        let targets = successors(&inst.kind);
        let mut taken = targets.iter().copied().filter(|&block| !is_skipped(block));
        let Some(first) = taken.next() else { continue };
        match &inst.kind {
            InstKind::Invoke { call, normal, .. } => {
                edits.push(edit(move |draft| invoke_to_call(draft, site, call, *normal)));
            }
            _ if targets.len() > 1 && taken.all(|block| block == first) => {
                edits.push(edit(move |draft| jump(draft, site, first)));
            }
            InstKind::Switch { cases, .. } => {
                let untaken = cases.iter().filter(|case| is_skipped(case.1));
                edits.extend(untaken.map(|&(case, _)| drop_case(site, case)));
            }
            _ => {}
        }
    }
    edits
}

fn invoke_to_call(draft: &mut Draft<'_>, site: Site, call: &Call, normal: BlockId) {
    let body = draft.body(site.function);
    if let Some((block, _)) = locate(body, site.inst) {
        body[site.inst].kind = InstKind::Call(Box::new(call.clone()));
        body.append(block, Inst::new(InstKind::Br(normal), TypeId::VOID));
    }
}

fn jump(draft: &mut Draft<'_>, site: Site, target: BlockId) {
    draft.rewrite(site, InstKind::Br(target));
    draft.release(site);
}

fn drop_case<'a>(site: Site, case: ConstId) -> Edit<'a> {
    edit(move |draft| {
        let inst = draft.inst(site);
        if let InstKind::Switch { cases, .. } = &mut inst.kind {
            cases.retain(|other| other.0 != case);
            inst.metadata.clear();
        }
    })
}

/// Sends a branch one way, drops a case of a `switch`, or ends the function there.
pub fn force_branches<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (site, inst) in base.insts() {
        let mut targets = successors(&inst.kind);
        if targets.is_empty() {
            if inst.kind.is_terminator() {
                // Code that nothing leads to can then be merged with the rest.
                let orphans = orphans(&base.module.bodies[site.function]);
                edits.extend(orphans.take(4).map(|to| edit(move |draft| jump(draft, site, to))));
            }
            continue;
        }
        if targets.len() > 1 && inst.ty == TypeId::VOID {
            targets.sort_unstable();
            targets.dedup();
            edits.extend(targets.iter().map(|&to| edit(move |draft| jump(draft, site, to))));
        }
        if let InstKind::Switch { cases, value, default } = &inst.kind {
            edits.extend(cases.iter().map(|&(case, _)| drop_case(site, case)));
            if let Some(&(case, target)) = cases.last() {
                edits.push(edit(move |draft| {
                    let cases = cases.iter().copied().filter(|other| other.0 != case).collect();
                    draft.rewrite(site, InstKind::Switch { value: *value, default: target, cases });
                }));
            }
            if let (&[(case, target)], Value::Param(index)) = (&cases[..], *value) {
                let targets = [target, *default];
                edits.push(edit(move |draft| {
                    signature::branch_on_new_parameter(draft, site, index, case, targets);
                }));
            }
        }
        edits.push(edit(move |draft| {
            let ret = draft.plain_return(site.function);
            *draft.inst(site) = Inst::new(ret, TypeId::VOID);
        }));
    }
    edits
}

/// The blocks that no branch names, but for the entry.
fn orphans(body: &Body) -> impl Iterator<Item = BlockId> {
    let cfg = Cfg::new(body);
    body.order[1..].iter().copied().filter(move |&block| cfg.preds(block).is_empty())
}

/// Sends an edge past the block that it leads to, on to a successor of that.
pub fn skip_blocks<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for function in base.module.definitions() {
        let body = &base.module.bodies[function];
        let exits = |block| body.terminator(block).map_or(vec![], |t| successors(&body[t].kind));
        for &skipped in body.order[1..].iter().rev() {
            let mut targets = exits(skipped);
            targets.dedup();
            for &target in targets.iter().filter(|&&target| target != skipped).take(4) {
                edits.push(edit(move |draft| skip(draft.body(function), skipped, target)));
            }
        }
    }
    edits
}

fn skip(body: &mut Body, skipped: BlockId, target: BlockId) {
    let mut sources = Vec::new();
    for block in body.order.clone().into_iter().filter(|&block| block != skipped) {
        let Some(terminator) = body.terminator(block) else { continue };
        body[terminator].kind.for_each_successor_mut(|to| {
            if *to == skipped {
                *to = target;
                sources.push(block);
            }
        });
    }
    let arriving = |body: &Body, phi: InstId, from: BlockId| match &body[phi].kind {
        InstKind::Phi(incoming) => incoming.iter().find(|edge| edge.1 == from).map(|edge| edge.0),
        _ => None,
    };
    for phi in body.phis(target).to_vec() {
        let Some(passed) = arriving(body, phi, skipped) else { continue };
        let inner = passed.as_inst().filter(|inst| body.phis(skipped).contains(inst));
        let value = |from| inner.and_then(|inner| arriving(body, inner, from)).unwrap_or(passed);
        let added: Vec<_> = sources.iter().map(|&from| (value(from), from)).collect();
        if let InstKind::Phi(incoming) = &mut body[phi].kind {
            incoming.extend(added);
        }
    }
    body.order.retain(|&block| block != skipped);
}

/// Ends the entry after an instruction, the earliest first, and so finds the first wrong value.
pub fn return_early<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let in_entry = |site: &Site| Some(site.function) == base.program.entry;
    let cuts = base.profile.order.iter().copied().filter(in_entry).filter(|site| {
        let inst = &base.module.bodies[site.function][site.inst];
        let is_address = matches!(inst.kind, InstKind::Alloca { .. } | InstKind::Gep { .. });
        !inst.kind.is_terminator() && !is_address
    });
    cuts.map(|site| edit(move |draft| return_after(draft, site))).collect()
}

/// Makes a function return the result of an instruction as soon as it has it.
pub fn return_after(draft: &mut Draft<'_>, site: Site) {
    let ty = draft.inst(site).ty;
    signature::set_result(draft, site.function, ty);
    let body = draft.body(site.function);
    let Some((block, place)) = locate(body, site.inst) else { return };
    let kept = body.phis(block).len().max(place + 1);
    body[block].insts.truncate(kept);
    let value = (ty != TypeId::VOID).then_some(site.inst.into());
    body.append(block, Inst::new(InstKind::Ret(value), TypeId::VOID));
}
