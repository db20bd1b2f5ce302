//! The SSA updater, against the paths of the graph.

use std::collections::BTreeSet;

use miscomp_core::{
    analysis::{Cfg, Dominators},
    builder::Builder,
    ir::*,
    ssa::SsaUpdater,
    verify::verify,
};
use proptest::{collection::vec, prelude::*};

use crate::graphs::*;

/// The number that a block leaves in the variable, and whether it reads the variable before that.
type Role = (Option<u64>, bool);

struct Updated {
    module: Module,
    function: GlobalId,
    /// The value that each block reads.
    reads: Vec<Option<Value>>,
}

fn update(graph: &Graph, roles: &[Role]) -> Updated {
    let (mut module, function) = function_of(graph);
    let mut b = Builder::new(&mut module, function);
    let mut read =
        |block| b.at_start(BlockId::new(block)).freeze(Value::Param(0)).unwrap().as_inst();
    let readers: Vec<_> =
        roles.iter().enumerate().map(|(block, role)| role.1.then(|| read(block))?).collect();
    let cfg = Cfg::new(&module.bodies[function]);
    let dominators = Dominators::new(&cfg);
    let mut ssa = SsaUpdater::new(&mut module, function, &cfg, &dominators);
    let variable = ssa.variable(TypeId::I32, None);
    for (block, &(number, _)) in roles.iter().enumerate() {
        if let Some(value) = number.map(|number| ssa.ctx().int(TypeId::I32, number.into())) {
            ssa.define(variable, BlockId::new(block), value.into());
        }
    }
    for (block, reader) in readers.iter().enumerate() {
        if let &Some(reader) = reader {
            let value = ssa.value_in_middle(variable, BlockId::new(block));
            ssa.body()[reader].kind = InstKind::Freeze(value);
        }
    }
    ssa.finish();
    let operand = |reader: InstId| match module.bodies[function][reader].kind {
        InstKind::Freeze(value) => value,
        _ => unreachable!(),
    };
    let reads = readers.iter().map(|reader| reader.map(operand)).collect();
    Updated { module, function, reads }
}

fn cases() -> impl Strategy<Value = (Graph, Vec<Role>)> {
    let roles = |count| vec((proptest::option::weighted(0.3, 0..4u64), any::<bool>()), count);
    graphs()
        .prop_flat_map(move |graph| (roles(graph.len()), Just(graph)))
        .prop_map(|(roles, graph)| (graph, roles))
}

/// The values outside `phis` that flow into them.
fn inputs(body: &Body, cfg: &Cfg, phis: &[InstId]) -> BTreeSet<Value> {
    let entries = phis.iter().flat_map(|&phi| match &body[phi].kind {
        InstKind::Phi(incoming) => incoming,
        _ => unreachable!(),
    });
    let values = entries.filter(|entry| cfg.is_reachable(entry.1)).map(|entry| entry.0);
    values.filter(|value| !value.as_inst().is_some_and(|inst| phis.contains(&inst))).collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn each_read_sees_the_last_definition_on_its_path((graph, roles) in cases(), turns in vec(0..6usize, 40)) {
        let Updated { module, function, reads } = update(&graph, &roles);
        verify(&module).unwrap();
        let body = &module.bodies[function];
        let mut values = SecondaryMap::<InstId, Option<u64>>::new();
        let value_of = |values: &SecondaryMap<InstId, Option<u64>>, value: Value| match value {
            Value::Inst(phi) => values[phi],
            constant => module.ctx.as_int(constant).and_then(ApInt::to_u64),
        };
        let (mut block, mut last) = (0, None);
        for turn in turns {
            if let (Some(read), Some(_)) = (reads[block], last) {
                prop_assert_eq!(value_of(&values, read), last);
            }
            last = roles[block].0.or(last);
            let Some(&next) = graph[block].iter().cycle().nth(turn) else { break };
            let before = values.clone();
            for &phi in body.phis(BlockId::new(next)) {
                let InstKind::Phi(incoming) = &body[phi].kind else { unreachable!() };
                values[phi] = value_of(&before, incoming.iter().find(|entry| entry.1.index() == block).unwrap().0);
            }
            block = next;
        }
    }

    #[test]
    fn no_phi_is_unused_and_no_set_of_them_merges_one_value((graph, roles) in cases()) {
        let Updated { module, function, reads } = update(&graph, &roles);
        let body = &module.bodies[function];
        let cfg = Cfg::new(body);
        let phis: Vec<_> = body.order.iter().flat_map(|&block| body.phis(block)).copied().collect();
        let mut used: BTreeSet<_> = reads.into_iter().flatten().collect();
        for _ in &phis {
            let live: Vec<_> = phis.iter().copied().filter(|&phi| used.contains(&phi.into())).collect();
            used.extend(inputs(body, &cfg, &live));
        }
        prop_assert!(phis.iter().all(|&phi| used.contains(&phi.into())));
        for mask in 1..1u32 << phis.len() {
            let set: Vec<_> = (0..).zip(&phis).filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, &phi)| phi).collect();
            prop_assert!(inputs(body, &cfg, &set).len() > 1, "{set:?}");
        }
    }
}

#[test]
fn an_irreducible_loop_that_only_carries_a_value_gets_no_phi() {
    let graph = vec![vec![1, 2], vec![3], vec![4], vec![4, 5], vec![3], vec![]];
    let roles = [
        (None, false),
        (Some(7), false),
        (Some(7), false),
        (None, true),
        (None, true),
        (None, true),
    ];
    let Updated { module, function, reads } = update(&graph, &roles);
    assert_eq!(module.bodies[function].size(), graph.len() + 3);
    assert!(
        reads.into_iter().flatten().all(|read| module.ctx.as_int(read) == Some(&ApInt::new(32, 7)))
    );
}
