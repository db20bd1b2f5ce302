//! `redefine`: splits each block into a diamond, with a copy of its last definitions in each arm.
//! Neither copy dominates the uses, so each needs a phi, and in a loop the header's phis must take
//! their values from it.

use rustc_hash::FxHashMap;

use super::copies::Copies;
use crate::{
    builder::{Builder, Built},
    ir::*,
    passes::{
        edit::{add_block_like, rebuild},
        query::is_duplicable,
    },
};

/// The most instructions in one arm.
const ARM_SIZE: usize = 12;

pub(in crate::passes) fn redefine(b: &mut Builder) -> Built<()> {
    let mut arms = FxHashMap::default();
    for &block in &b.body().order {
        let insts = arm(b, block);
        if insts.iter().any(|&inst| b.body()[inst].ty != TypeId::VOID) {
            arms.insert(insts[0], insts.to_vec());
        }
    }
    if arms.is_empty() {
        return Ok(());
    }
    let mut copies = Copies::default();
    let mut already_placed = 0;
    rebuild(b, |b, inst| {
        if let Some(insts) = arms.get(&inst) {
            split(b, insts, &mut copies)?;
            already_placed = insts.len();
        }
        match already_placed {
            0 => b.place(inst),
            _ => already_placed -= 1,
        }
        Ok(())
    })?;
    copies.repair(b, []);
    Ok(())
}

/// The instructions just before the terminator that may be copied.
fn arm<'b>(b: &'b Builder, block: BlockId) -> &'b [InstId] {
    let body = b.body();
    let inner = &body[block].insts[body.phis(block).len()..body[block].insts.len() - 1];
    let last = inner.iter().rev().take(ARM_SIZE);
    &inner[inner.len() - last.take_while(|&&inst| is_duplicable(b.module, &body[inst])).count()..]
}

/// Ends the current block with a diamond, and goes on where its arms join.
fn split(b: &mut Builder, insts: &[InstId], copies: &mut Copies) -> Built<()> {
    let head = b.block();
    let condition = arbitrary_condition(b)?;
    let [copied, kept, join] = ["true", "false", "join"].map(|role| add_block_like(b, head, role));
    b.cond_br(condition, copied, kept)?;
    copies.insert(b.at_end(copied), kept, insts, &mut FxHashMap::default());
    b.br(join);
    b.at_end(kept);
    insts.iter().for_each(|&inst| b.place(inst));
    b.br(join);
    b.at_end(join);
    Ok(())
}

/// Either arm will do. The low bit of a phi or a parameter makes both run.
fn arbitrary_condition(b: &mut Builder) -> Built {
    let phis = b.body().phis(b.block()).iter().map(|&phi| Value::Inst(phi));
    let mut values = phis.chain((0..b.body().params.len() as u32).map(Value::Param));
    let is_integer = |&value: &Value| matches!(b.module.ctx[b.type_of(value)], Type::Int(_));
    let found = values.find(is_integer);
    drop(values);
    let bit = match found {
        Some(value) if b.type_of(value) == TypeId::I1 => value,
        Some(value) => b.cast(CastOp::Trunc, value, TypeId::I1)?,
        None => b.ctx().poison(TypeId::I1).into(),
    };
    b.freeze(bit)
}
