//! SSA repair: `x = select c, a, b` becomes `x = b; if (c) x = a`, which defines `x` twice.
//!
//! The mistake is to give the merged value to ordinary users only, and to miss the phis that were
//! there before, such as a loop header's. They keep the first definition. That still dominates them,
//! so the verifier has no complaint.

mod support;

use miscomp::{builder::Builder, ir::*};
use support::{Example, Version};

const EXAMPLE: Example = Example { pass: selects_to_branches, target: "x86_64" };

fn selects_to_branches(module: &mut Module, version: Version) {
    for function in module.definitions().collect::<Vec<_>>() {
        let mut b = Builder::new(module, function);
        // From the last to the first, so that a split moves none of those that are still to do.
        for (block, inst) in b.body().placed().collect::<Vec<_>>().into_iter().rev() {
            if let InstKind::Select { condition, if_true, if_false } = b.body()[inst].kind
                && b.type_of(condition) == TypeId::I1
            {
                let rest = split_after(&mut b, block, inst);
                b.body_mut()[inst] = Inst::new(InstKind::Freeze(if_false), b.body()[inst].ty);
                let redefining = b.add_block("redefine");
                let condition = b.at_end(block).freeze(condition).unwrap();
                b.cond_br(condition, redefining, rest).unwrap();
                b.at_end(redefining).br(rest);

                let incoming = [(inst.into(), block), (if_true, redefining)];
                let ty = b.type_of(if_true);
                let merged = b.at_start(rest).phi(ty, &incoming).unwrap();
                rewrite_uses(b.body_mut(), inst.into(), merged, version);
            }
        }
    }
}

fn rewrite_uses(body: &mut Body, old: Value, merged: Value, version: Version) {
    for (user, inst) in body.insts.iter_mut() {
        let is_missed = version == Version::Mistaken && matches!(inst.kind, InstKind::Phi(_));
        if !is_missed && merged != user.into() {
            inst.kind.for_each_operand_mut(|operand| {
                *operand = if *operand == old { merged } else { *operand }
            });
        }
    }
}

/// Moves what follows `inst` to a new block, and tells the phis where their edges now come from.
fn split_after(b: &mut Builder, block: BlockId, inst: InstId) -> BlockId {
    let (rest, body) = (b.add_block("rest"), b.body_mut());
    let position = body[block].insts.iter().position(|&other| other == inst).unwrap();
    body[rest].insts = body[block].insts.split_off(position + 1);
    for inst in body.insts.values_mut() {
        if let InstKind::Phi(incoming) = &mut inst.kind {
            incoming.iter_mut().filter(|entry| entry.1 == block).for_each(|entry| entry.1 = rest);
        }
    }
    rest
}

fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
    EXAMPLE.main()
}

#[test]
fn the_mistake_is_caught() {
    EXAMPLE.test();
}
