//! The analyses, against their definitions.

use miscomp_core::{
    analysis::{Cfg, Dominators, Loops},
    ir::{BlockId, EntityRef},
};
use proptest::prelude::*;

use crate::graphs::*;

fn analyse(graph: &Graph) -> (Cfg, Dominators) {
    let (module, function) = function_of(graph);
    let cfg = Cfg::new(&module.bodies[function]);
    let dominators = Dominators::new(&cfg);
    (cfg, dominators)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_block_dominates_what_cannot_be_reached_without_it(graph in graphs()) {
        let (cfg, dominators) = analyse(&graph);
        for (a, is_reachable) in reached(&graph, 0, None).into_iter().enumerate() {
            let block = BlockId::new(a);
            prop_assert_eq!(cfg.is_reachable(block), is_reachable);
            for (b, without) in reached(&graph, 0, Some(a)).into_iter().enumerate() {
                prop_assert_eq!(dominators.dominates(block, BlockId::new(b)), !without);
            }
        }
        for (position, &block) in cfg.rpo().iter().enumerate() {
            let mut above = cfg.rpo()[..position].to_vec();
            above.retain(|&other| dominators.dominates(other, block));
            prop_assert_eq!(dominators.idom(block), above.last().copied());
            prop_assert_eq!(dominators.depth(block) as usize, above.len());
        }
    }

    #[test]
    fn a_loop_is_what_reaches_a_latch_without_its_header(graph in graphs()) {
        let (cfg, dominators) = analyse(&graph);
        let loops = Loops::new(&cfg, &dominators);
        for &header in cfg.rpo() {
            let mut latches = cfg.preds(header).to_vec();
            latches.retain(|&pred| cfg.is_reachable(pred) && dominators.dominates(header, pred));
            let mut exits = Vec::new();
            for &block in cfg.rpo() {
                let onward = reached(&graph, block.index(), Some(header.index()));
                let inside = latches.iter().any(|latch| block == header || onward[latch.index()]);
                prop_assert_eq!(loops.contains(header, block), inside);
                exits.extend(cfg.succs(block).iter().copied().filter(|&to| inside && !loops.contains(header, to)));
            }
            prop_assert_eq!(loops.exits(header), exits);
        }
    }
}

#[test]
fn a_deep_nest_of_loops_needs_no_stack() {
    let depth = 50_000;
    let headers = (0..=depth).map(|block| vec![block + 1]);
    let latches = (0..depth).map(|latch| vec![depth + latch + 2, depth - latch]);
    let (_, dominators) = analyse(&headers.chain(latches).chain([vec![]]).collect());
    assert_eq!(dominators.depth(BlockId::new(2 * depth + 1)) as usize, 2 * depth + 1);
}
