//! The shape of a function: its blocks, edges and phis, and the dominance of definitions.

use super::*;
use crate::{
    analysis::{Cfg, Dominators},
    text::Listing,
};

/// A problem, with the instruction that has it.
type Located<T = ()> = Result<T, (Option<InstId>, Problem)>;

/// Where an instruction stands.
#[derive(Clone, Copy)]
struct Place {
    block: BlockId,
    position: u32,
}

/// A function whose blocks are known to be well formed.
pub(super) struct Flow<'m> {
    module: &'m Module,
    pub function: GlobalId,
    pub body: &'m Body,
    /// `None` for an instruction that is not part of the function.
    places: Vec<Option<Place>>,
    cfg: Cfg,
    dominators: Dominators,
    /// For each block: how many edges from it the phi being checked lacks, and its value for them.
    incoming: Vec<(u32, Option<Value>)>,
}

impl<'m> Verifier<'m> {
    pub(super) fn body(&mut self, function: GlobalId) -> Located {
        let mut flow = Flow::new(self.module, function)?;
        let body = flow.body;
        for &block in &body.order {
            for (position, &inst) in (0..).zip(&body[block].insts) {
                let place = Place { block, position };
                self.operands(&mut flow, inst, place)
                    .and_then(|()| self.inst(&flow, block, position as usize))
                    .map_err(|problem| (Some(inst), problem))?;
            }
        }
        for operand in body.metadata_operands.values() {
            let values = match operand {
                MdOperand::Global(_) => &[],
                MdOperand::Value(value) => std::slice::from_ref(value),
                MdOperand::ArgList(values) => &values[..],
            };
            require(values.iter().all(|&value| exists(body, value)), Problem::Corrupt)
                .map_err(|problem| (None, problem))?;
        }
        Ok(())
    }

    #[inline]
    fn operands(&mut self, flow: &mut Flow, inst: InstId, place: Place) -> Checked {
        let kind = &flow.body[inst].kind;
        if let InstKind::Phi(entries) = kind {
            flow.phi_entries(place.block, entries)?;
            let at_end = |block| Place { block, position: u32::MAX };
            return entries.iter().try_for_each(|&(value, from)| {
                self.operand(flow, value, at_end(from), Some(place.block))
            });
        }
        // The callee comes last, and has rules of its own if it is a constant.
        let callee = kind.as_call().map(|call| {
            call.args.len() + call.bundles.iter().map(|bundle| bundle.args.len()).sum::<usize>()
        });
        let (mut index, mut result) = (0, Ok(()));
        kind.for_each_operand(|value| {
            let checked = match (callee, value) {
                (Some(last), Value::Const(constant)) if index == last => self.callee(constant),
                _ => self.operand(flow, value, place, None),
            };
            if checked.is_err() && result.is_ok() {
                result = checked;
            }
            index += 1;
        });
        result
    }

    /// A use at `place`. A phi's use is at the end of a block, on the edge to `onward`.
    #[inline]
    fn operand(
        &mut self,
        flow: &Flow,
        value: Value,
        place: Place,
        onward: Option<BlockId>,
    ) -> Checked {
        match value {
            Value::Const(constant) => self.constant(constant),
            Value::Inst(def) if flow.is_available(def, place, onward) => Ok(()),
            _ if !exists(flow.body, value) => Err(Problem::Corrupt),
            Value::Inst(def) => Err(flow.unavailable(def)),
            Value::Param(_) | Value::Metadata(_) => Ok(()),
        }
    }
}

fn exists(body: &Body, value: Value) -> bool {
    match value {
        Value::Param(index) => (index as usize) < body.params.len(),
        Value::Inst(inst) => body.insts.is_valid(inst),
        Value::Metadata(operand) => body.metadata_operands.is_valid(operand),
        Value::Const(_) => true,
    }
}

impl<'m> Flow<'m> {
    fn new(module: &'m Module, function: GlobalId) -> Located<Self> {
        let body = &module.bodies[function];
        let mut listed = EntitySet::with_capacity(body.blocks.len());
        if !body.order.iter().all(|&block| body.blocks.is_valid(block) && listed.insert(block)) {
            return Err((None, Problem::Corrupt));
        }
        let mut places = vec![None; body.insts.len()];
        for &block in &body.order {
            for (position, inst) in (0..).zip(&body[block].insts) {
                let place = places.get_mut(inst.index()).filter(|place| place.is_none());
                *place.ok_or((None, Problem::Corrupt))? = Some(Place { block, position });
            }
        }
        for &block in &body.order {
            block_shape(body, block, &listed)?;
        }
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(&cfg);
        Ok(Self { module, function, body, places, cfg, dominators, incoming: Vec::new() })
    }

    pub fn preds(&self, block: BlockId) -> &[BlockId] {
        self.cfg.preds(block)
    }

    #[inline]
    fn is_available(&self, def: InstId, at: Place, onward: Option<BlockId>) -> bool {
        let Some(&Some(defined)) = self.places.get(def.index()) else { return false };
        let inst = &self.body[def];
        let dominates = match inst.kind {
            InstKind::Invoke { normal, .. } => {
                self.edge_dominates(defined.block, normal, at.block, onward)
            }
            _ if defined.block == at.block => defined.position < at.position,
            _ => self.dominators.dominates(defined.block, at.block),
        };
        inst.ty != TypeId::VOID && (dominates || !self.cfg.is_reachable(at.block))
    }

    /// Whether every path to a use in `user` takes the edge from `from` to `to`.
    fn edge_dominates(
        &self,
        from: BlockId,
        to: BlockId,
        user: BlockId,
        onward: Option<BlockId>,
    ) -> bool {
        let enters_otherwise =
            |&pred: &BlockId| pred != from && !self.dominators.dominates(to, pred);
        (user, onward) == (from, Some(to))
            || self.dominators.dominates(to, user)
                && !self.cfg.preds(to).iter().any(enters_otherwise)
    }

    #[cold]
    fn unavailable(&self, def: InstId) -> Problem {
        let name = Listing::new(self.module, self.function).value(def.into());
        match self.places[def.index()] {
            Some(_) if self.body[def].ty != TypeId::VOID => Problem::NotDominated(name),
            _ => Problem::MissingOperand(
                self.body[def].name.map_or(name, |name| format!("%{}", &self.module.ctx[name])),
            ),
        }
    }

    fn phi_entries(&mut self, block: BlockId, entries: &[(Value, BlockId)]) -> Checked {
        let preds = self.cfg.preds(block);
        require(entries.iter().all(|entry| self.body.blocks.is_valid(entry.1)), Problem::Corrupt)?;
        require(entries.len() == preds.len(), Problem::PhiEntries)?;
        self.incoming.resize(self.body.blocks.len(), (0, None));
        for pred in preds {
            let (edges, value) = &mut self.incoming[pred.index()];
            (*edges, *value) = (*edges + 1, None);
        }
        for &(value, from) in entries {
            let (edges, earlier) = &mut self.incoming[from.index()];
            *edges = edges.checked_sub(1).ok_or(Problem::PhiEntries)?;
            let differs = earlier
                .replace(value)
                .is_some_and(|earlier| differ(&self.module.ctx, earlier, value));
            require(!differs, Problem::PhiConflict)?;
        }
        Ok(())
    }
}

/// Whether LLVM holds two values to be different. It folds compound constants, so two spellings
/// of those may be one value.
fn differ(ctx: &Context, a: Value, b: Value) -> bool {
    let is_compound = |id: ConstId| {
        matches!(
            ctx[id].kind,
            ConstKind::Aggregate(_)
                | ConstKind::Splat(_)
                | ConstKind::Bytes(_)
                | ConstKind::Expr(_)
        )
    };
    match (a, b) {
        (Value::Const(a), Value::Const(b)) if is_compound(a) || is_compound(b) => false,
        _ => a != b,
    }
}

/// Phis come first and one terminator last, which leads to blocks of the function.
fn block_shape(body: &Body, block: BlockId, listed: &EntitySet<BlockId>) -> Located {
    let Some((&last, rest)) = body[block].insts.split_last() else {
        return Err((None, Problem::Terminator));
    };
    let mut past_phis = false;
    for &inst in rest {
        match &body[inst].kind {
            InstKind::Phi(_) if past_phis => return Err((Some(inst), Problem::LatePhi)),
            InstKind::Phi(_) => {}
            kind if kind.is_terminator() => return Err((Some(inst), Problem::Terminator)),
            _ => past_phis = true,
        }
    }
    let mut problem = (!body[last].kind.is_terminator()).then_some(Problem::Terminator);
    body[last].kind.for_each_successor(|target| {
        if !listed.contains(target) {
            problem = Some(Problem::MissingBlock);
        } else if target == body.order[0] {
            problem = Some(Problem::BranchToEntry);
        }
    });
    problem.map_or(Ok(()), |problem| Err((Some(last), problem)))
}
