//! Changes to a function that several passes make.

use super::query::{argument_align, callee_name};
use crate::{
    builder::{Builder, Built},
    ir::*,
};

/// Builds each block afresh. For each instruction, `rewrite` inserts what belongs in its place, and
/// calls [`Builder::place`] to keep it. What it adds takes the source location of the instruction.
///
/// It may go on in a new block, which then ends with the old terminator. Phis that it adds must not
/// name the old block as a predecessor.
pub(super) fn rebuild(
    b: &mut Builder,
    mut rewrite: impl FnMut(&mut Builder, InstId) -> Built<()>,
) -> Built<()> {
    let location = b.ctx().find_symbol("dbg");
    let old_blocks = b.body().order.len();
    let mut order = Vec::with_capacity(old_blocks);
    let mut tails = SecondaryMap::new();
    let mut insts = Vec::new();
    for index in 0..old_blocks {
        let (block, first_added) = (b.body().order[index], b.body().order.len());
        insts.append(&mut b.body_mut()[block].insts);
        b.at_end(block);
        for inst in insts.drain(..) {
            let first_new = b.body().insts.len();
            rewrite(b, inst)?;
            if let Some(location) = location {
                inherit_location(b.body_mut(), location, inst, first_new);
            }
        }
        if b.block() != block {
            tails[block] = Some(b.block());
        }
        order.push(block);
        order.extend(&b.body().order[first_added..]);
    }
    if order.len() > old_blocks {
        b.body_mut().order = order;
        rename_incoming_blocks(b.body_mut(), &tails);
    }
    Ok(())
}

fn inherit_location(body: &mut Body, kind: Symbol, from: InstId, first_new: usize) {
    let Some(&location) = body[from].metadata.iter().find(|note| note.kind == kind) else { return };
    for inst in (first_new..body.insts.len()).map(InstId::new) {
        if body[inst].metadata.is_empty() {
            body[inst].metadata.push(location);
        }
    }
}

/// Visits the entries of each phi.
pub(super) fn for_each_phi(body: &mut Body, mut visit: impl FnMut(&mut Vec<(Value, BlockId)>)) {
    for &block in &body.order {
        for &inst in &body.blocks[block].insts {
            let InstKind::Phi(incoming) = &mut body.insts[inst].kind else { break };
            visit(incoming);
        }
    }
}

/// Tells the phis that the edges from some blocks now come from others.
pub(super) fn rename_incoming_blocks(
    body: &mut Body,
    new: &SecondaryMap<BlockId, Option<BlockId>>,
) {
    for_each_phi(body, |incoming| {
        incoming.iter_mut().for_each(|(_, from)| *from = new[*from].unwrap_or(*from));
    });
}

/// Adds a block named after `like`, with a suffix. It has no name if `like` has none.
pub(super) fn add_block_like(b: &mut Builder, like: BlockId, suffix: &str) -> BlockId {
    let name = b.body()[like].name;
    let name = suffixed(b.ctx(), name, suffix);
    b.body_mut().add_block(name)
}

/// `name.suffix`, if there is a name.
pub(super) fn suffixed(
    ctx: &mut Context,
    name: Option<Symbol>,
    suffix: impl std::fmt::Display,
) -> Option<Symbol> {
    name.map(|name| ctx.symbol(&format!("{}.{suffix}", &ctx[name])))
}

/// The address `offset` bytes after `base`, in the same object.
pub(super) fn byte_offset(b: &mut Builder, base: Value, offset: u64) -> Built {
    if offset == 0 {
        return Ok(base);
    }
    let space = b.module.ctx.space_of(b.type_of(base)).unwrap_or_default();
    let width = b.module.ctx.layout().pointer(space).index_width;
    let ty = b.ctx().int_ty(width);
    let offset = b.int(ty, offset.into());
    b.element_address(TypeId::I8, base, offset)
}

/// Removes the instructions that `is_pure` accepts and that nothing else needs, cycles included.
pub(super) fn remove_unused(body: &mut Body, is_pure: impl Fn(InstId, &InstKind) -> bool) {
    let mut needed = vec![false; body.insts.len()];
    let mut work = Vec::with_capacity(body.insts.len());
    work.extend(
        body.placed().map(|(_, inst)| inst).filter(|&inst| !is_pure(inst, &body[inst].kind)),
    );
    work.iter().for_each(|inst| needed[inst.index()] = true);
    while let Some(inst) = work.pop() {
        body[inst].kind.for_each_operand(|operand| {
            let is_new = |inst: &InstId| !std::mem::replace(&mut needed[inst.index()], true);
            work.extend(operand.as_inst().filter(is_new));
        });
    }
    for &block in &body.order {
        body.blocks[block].insts.retain(|inst| needed[inst.index()]);
    }
}

/// Gives a call of a memory intrinsic or a lifetime marker other pointers, and the overload that
/// fits them. Of what was promised of each old pointer, the alignment stays.
pub(super) fn replace_arguments(
    b: &mut Builder,
    inst: InstId,
    arguments: impl IntoIterator<Item = (usize, Value)>,
) {
    let Some(mut call) = b.body()[inst].kind.as_call().cloned() else { return };
    for (index, value) in arguments {
        let align = argument_align(&b.module.ctx, &call, index);
        call.attrs
            .set_param(index, b.ctx().attr_set((align > Align::ONE).then_some(Attr::Align(align))));
        call.args[index] = value;
    }
    let params: Vec<_> = call.args.iter().map(|&arg| b.type_of(arg)).collect();
    call.signature = b.ctx().function_ty(TypeId::VOID, &params);
    let name =
        callee_name(b.module, &call).and_then(|name| b.module.ctx.remangle(name, call.signature));
    if let Some(name) = name {
        let callee = b.declare(&name, call.signature);
        call.callee = b.module.address_of(callee).into();
        b.body_mut()[inst].kind = InstKind::Call(Box::new(call));
    }
}
