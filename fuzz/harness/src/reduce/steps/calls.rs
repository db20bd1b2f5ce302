//! Edits that take functions apart.

use miscomp_interp::Scalar;

use super::*;

fn calls_of_definitions<'a>(base: &'a Base<'a>) -> Vec<(Site, &'a Call, GlobalId)> {
    let call = |(site, inst): (Site, &'a Inst)| {
        let (InstKind::Call(call), Some(callee)) = (&inst.kind, base.callee(inst)) else {
            return None;
        };
        let fits = base.module.globals[callee].value_ty == call.signature;
        (fits && !base.module.bodies[callee].is_declaration()).then_some((site, &**call, callee))
    };
    base.insts().filter_map(call).collect()
}

/// Replaces all calls of one function by what they returned.
pub fn drop_calls<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut calls = calls_of_definitions(base);
    calls.sort_by_key(|&(_, _, callee)| callee);
    let drop_all = |calls: &[(Site, &Call, GlobalId)]| {
        let sites: Vec<Site> = calls.iter().map(|call| call.0).collect();
        edit(move |draft| sites.iter().for_each(|&site| values::fold_one(base, draft, site)))
    };
    calls.chunk_by(|a, b| a.2 == b.2).map(drop_all).collect()
}

/// Moves the code of a function to the one place that calls it, or to each if it is tiny.
pub fn inline<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let calls = calls_of_definitions(base);
    let mut callers = SecondaryMap::<GlobalId, Vec<Site>>::new();
    calls.iter().for_each(|&(site, _, callee)| callers[callee].push(site));
    let mut edits = Vec::new();
    for (callee, sites) in callers.iter().filter(|(_, sites)| !sites.is_empty()) {
        let is_worthwhile = sites.len() == 1 || base.module.bodies[callee].size() <= 2;
        if is_worthwhile && sites.iter().all(|site| site.function != callee) {
            edits.push(edit(move |draft| inline_everywhere(draft, callee)));
        }
    }
    edits
}

fn inline_everywhere(draft: &mut Draft<'_>, callee: GlobalId) {
    // Earlier edits of this draft may have moved the calls.
    let code = draft.module().bodies[callee].clone();
    for site in signature::calls_of(draft.module(), callee) {
        if site.function != callee {
            inline_at(draft.body(site.function), site.inst, &code);
        }
    }
    if draft.program.entry.is_none() {
        globals::erase(draft, callee);
    }
}

/// Leaves a phi of the returned values in the place of the call, for the sweep to simplify.
fn inline_at(body: &mut Body, call: InstId, code: &Body) {
    let (InstKind::Call(made), Some((block, place))) =
        (body[call].kind.clone(), locate(body, call))
    else {
        return;
    };
    let rest = body.blocks.push(Block::default());
    body[rest].insts = body[block].insts.split_off(place + 1);
    body[block].insts.pop();
    for inst in body.insts.values_mut() {
        if let InstKind::Phi(incoming) = &mut inst.kind {
            incoming.iter_mut().filter(|edge| edge.1 == block).for_each(|edge| edge.1 = rest);
        }
    }
    let (first_block, first_inst) = (body.blocks.len(), body.insts.len());
    let moved_block = |block: BlockId| BlockId::new(first_block + block.index());
    let moved_inst = |inst: InstId| InstId::new(first_inst + inst.index());
    for inst in code.insts.values() {
        let mut copy = inst.clone();
        copy.kind.for_each_successor_mut(|block| *block = moved_block(*block));
        if let InstKind::Phi(incoming) = &mut copy.kind {
            incoming.iter_mut().for_each(|edge| edge.1 = moved_block(edge.1));
        }
        copy.kind.for_each_operand_mut(|operand| match operand {
            Value::Inst(inst) => *inst = moved_inst(*inst),
            Value::Param(index) => *operand = made.args[*index as usize],
            Value::Metadata(old) => {
                *old = body.metadata_operands.push(match &code.metadata_operands[*old] {
                    MdOperand::Global(metadata) => MdOperand::Global(*metadata),
                    _ => MdOperand::Global(Metadata::Null),
                });
            }
            Value::Const(_) => {}
        });
        body.insts.push(copy);
    }
    for Block { name, insts } in code.blocks.values() {
        let is_code = |inst: &InstId| !matches!(code[*inst].kind, InstKind::DebugRecord { .. });
        let insts = insts.iter().copied().filter(is_code).map(moved_inst).collect();
        body.blocks.push(Block { name: *name, insts });
    }
    let mut returned = Vec::new();
    for (from, inst) in code.placed() {
        if let InstKind::Ret(value) = body[moved_inst(inst)].kind {
            returned.extend(value.map(|value| (value, moved_block(from))));
            body[moved_inst(inst)] = Inst::new(InstKind::Br(rest), TypeId::VOID);
        }
    }
    if body[call].ty != TypeId::VOID {
        body[call] = Inst::new(InstKind::Phi(returned), body[call].ty);
        body[rest].insts.insert(0, call);
    }
    // Passes promote only the allocas of the entry block.
    let (start, entry) = (moved_block(code.order[0]), body.order[0]);
    let is_alloca =
        |inst: &InstId| matches!(body[*inst].kind, InstKind::Alloca { count: None, .. });
    let (allocas, others): (Vec<_>, _) = body[start].insts.iter().copied().partition(is_alloca);
    body[start].insts = others;
    body[entry].insts.splice(0..0, allocas);
    body.append(block, Inst::new(InstKind::Br(start), TypeId::VOID));
    let after = body.order.iter().position(|&other| other == block).map_or(0, |place| place + 1);
    body.order.splice(after..after, code.order.iter().copied().map(moved_block).chain([rest]));
}

/// Makes a function that the entry calls the entry, with the arguments that it got.
pub fn enter_callee<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let Some(entry) = base.program.entry else { return Vec::new() };
    let mut calls = calls_of_definitions(base);
    calls.retain(|&(site, _, callee)| callee != entry && !base.profile.skipped(site));
    let enter = |(site, call, callee): (Site, &'a Call, GlobalId)| {
        edit(move |draft| {
            let mut scalars = |arg: Value| match arg {
                Value::Inst(inst) => signature::argument_for(base, draft, Site { inst, ..site }),
                Value::Param(index) if site.function == entry => {
                    base.program.input.args.get(index as usize).cloned().unwrap_or_default()
                }
                _ => base.ctx.as_int(arg).cloned().map(Scalar::Bits).into_iter().collect(),
            };
            let args = call.args.iter().map(|&arg| scalars(arg)).collect();
            draft.program.input.args = args;
            draft.program.entry = Some(callee);
            draft.module().globals[callee].linkage = Linkage::External;
            globals::erase(draft, entry);
        })
    };
    calls.into_iter().map(enter).collect()
}
