//! Random control flow, irreducible and partly unreachable, for the tests of analyses and of SSA.

use miscomp_core::{builder::Builder, ir::*};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

/// The successors of each block. None is the entry, which is block 0.
pub type Graph = Vec<Vec<usize>>;

pub fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1500)
    }
}

pub fn graphs() -> impl Strategy<Value = Graph> {
    (2..14usize).prop_flat_map(|blocks| vec(vec(1..blocks, 0..4), blocks))
}

/// A function `void (i32)` of this shape, whose block ids are the graph's numbers.
pub fn function_of(graph: &Graph) -> (Module, GlobalId) {
    let mut module = Module::default();
    let signature = module.ctx.function_ty(TypeId::VOID, &[TypeId::I32]);
    let function = module.add_function("f", signature);
    let mut b = Builder::new(&mut module, function);
    for _ in 1..graph.len() {
        b.add_block("");
    }
    for (block, succs) in graph.iter().enumerate() {
        b.at_end(BlockId::new(block));
        let Some((&default, rest)) = succs.split_first() else {
            b.ret(None).unwrap();
            continue;
        };
        let cases: Vec<_> = (0..)
            .zip(rest)
            .map(|(n, &to)| (b.ctx().int(TypeId::I32, n), BlockId::new(to)))
            .collect();
        b.switch(Value::Param(0), BlockId::new(default), &cases).unwrap();
    }
    (module, function)
}

/// The blocks that paths from `start` reach without entering `avoided`.
pub fn reached(graph: &Graph, start: usize, avoided: Option<usize>) -> Vec<bool> {
    let (mut seen, mut work) = (vec![false; graph.len()], vec![start]);
    while let Some(block) = work.pop() {
        if Some(block) != avoided && !std::mem::replace(&mut seen[block], true) {
            work.extend(&graph[block]);
        }
    }
    seen
}
