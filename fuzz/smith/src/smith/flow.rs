//! Labels, edges and phis, from which every shape of control flow is built.
//!
//! An edge remembers what was known where it left. A block knows what all of its edges knew, and
//! takes the rest through phis.

use miscomp_core::ir::*;

use super::{Known, Risk, Smith, Val};
use crate::features::Feature;

/// A block that branches may already name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelId(usize);

pub struct Label {
    block: BlockId,
    edges: Vec<Edge>,
}

pub struct Edge {
    pub from: BlockId,
    pub known: Known,
}

impl Smith<'_> {
    pub fn label(&mut self) -> LabelId {
        let block = self.body_mut().blocks.push(Block::default());
        self.frame.labels.push(Label { block, edges: Vec::new() });
        LabelId(self.frame.labels.len() - 1)
    }

    pub fn block_of(&self, label: LabelId) -> BlockId {
        self.frame.labels[label.0].block
    }

    /// The edges to `label` since it was made or entered.
    pub fn edges_to(&mut self, label: LabelId) -> &mut Vec<Edge> {
        &mut self.frame.labels[label.0].edges
    }

    /// Records an edge from here, for the terminator that is about to be written.
    pub fn edge(&mut self, label: LabelId) -> BlockId {
        let edge = Edge { from: self.frame.block, known: self.frame.known.clone() };
        self.edges_to(label).push(edge);
        self.block_of(label)
    }

    /// Declares that no run takes the latest edge to `label`.
    pub fn never_taken(&mut self, label: LabelId) {
        self.edges_to(label).last_mut().expect("an edge").known.dead = true;
    }

    pub fn jump(&mut self, label: LabelId) {
        let edge = Edge { from: self.frame.block, known: std::mem::take(&mut self.frame.known) };
        self.edges_to(label).push(edge);
        self.emit(InstKind::Br(self.block_of(label)), TypeId::VOID);
    }

    pub fn branch(&mut self, condition: Val, if_true: LabelId, if_false: LabelId) {
        let (if_true, if_false) = (self.edge(if_true), self.edge(if_false));
        let branch = self
            .emit(InstKind::CondBr { condition: condition.value, if_true, if_false }, TypeId::VOID);
        if self.sometimes(Feature::BranchWeights) {
            let weights = self.dice.pick(&[[1, 2000], [2000, 1], [3, 2], [0, 1]]);
            let Module { ctx, metadata, .. } = &mut self.shop.module;
            let [a, b] = weights.map(|weight| Metadata::Const(ctx.int(TypeId::I32, weight)));
            let node = metadata.push(MdNode::tuple([
                Metadata::String(ctx.symbol("branch_weights")),
                a,
                b,
            ]));
            self.attach(branch, "prof", node);
        }
    }

    /// Goes to `label` if `condition` is `when`, and else on in a new block.
    pub fn leave_if(&mut self, condition: Val, when: bool, label: LabelId) {
        let onward = self.label();
        let (if_true, if_false) = if when { (label, onward) } else { (onward, label) };
        self.branch(condition, if_true, if_false);
        self.enter(onward);
    }

    /// Runs `write` while jumps may go to `labels`.
    pub fn with_labels(&mut self, labels: &[LabelId], write: impl FnOnce(&mut Self)) {
        let outer = self.frame.open_labels.len();
        self.frame.open_labels.extend(labels);
        write(self);
        self.frame.open_labels.truncate(outer);
    }

    /// Shuffles what has no meaningful order in a finished function. Passes walk it in that order.
    pub(super) fn disorder(&mut self) {
        if !self.has(Feature::Disorder) {
            return;
        }
        let (dice, body) = (&mut self.dice, &mut self.shop.module.bodies[self.frame.function]);
        if dice.flip() {
            dice.shuffle(&mut body.order[1..]);
        }
        for inst in body.insts.values_mut() {
            if let InstKind::Phi(incoming) = &mut inst.kind {
                dice.shuffle(incoming);
            }
        }
    }

    /// Starts the block of `label`, and returns the edges to it, unless there is only one.
    pub fn enter(&mut self, label: LabelId) -> Vec<Edge> {
        let mut edges = self.enter_keeping_edges(label, false);
        if edges.len() > 1 && self.dice.chance(30) {
            edges.reverse();
        }
        edges
    }

    /// Starts the block of `label`. A single edge is only returned if `always`.
    pub fn enter_keeping_edges(&mut self, label: LabelId, always: bool) -> Vec<Edge> {
        let (block, mut edges) = (self.block_of(label), std::mem::take(self.edges_to(label)));
        self.body_mut().order.push(block);
        self.frame.block = block;
        self.frame.known = match &edges[..] {
            [] => Known { dead: true, ..Known::default() },
            [_] if !always => edges.remove(0).known,
            [first, rest @ ..] => {
                let mut known = first.known.clone();
                rest.iter().for_each(|edge| known.meet(&edge.known));
                known
            }
        };
        edges
    }

    /// Enters `label` with phis for what was computed on the way, and returns the edges.
    pub fn join(&mut self, label: LabelId) -> Vec<Edge> {
        let mut edges = self.enter(label);
        if !edges.is_empty() {
            self.forked(|smith| smith.merge_results(&mut edges));
        }
        edges
    }

    fn merge_results(&mut self, edges: &mut [Edge]) {
        let common = self.frame.known.vals.len();
        let wanted = if self.has(Feature::Pure) { 5 } else { self.dice.below(3) };
        for _ in 0..wanted {
            let mut stranded = edges.iter().flat_map(|edge| edge.known.vals.iter().skip(common));
            let is_result = |val: &&Val| val.fresh && !self.is_pointer(val.ty);
            let Some(&Val { ty, .. }) = stranded.rfind(is_result) else { break };
            let phi = self.phi(edges, ty, |smith| smith.stranded_result(ty, common));
            self.offer(phi);
        }
        if self.sometimes(Feature::ConstantPhis) {
            let lane = if self.dice.flip() { TypeId::I1 } else { self.int_ty() };
            let ty = if self.rarely(Feature::Vectors) { self.vector_of(lane) } else { lane };
            let allowed = self.leeway();
            let phi = self.phi(edges, ty, |smith| match smith.dice.below(4) {
                0 => smith.variable(ty, allowed),
                1 => smith.risky_constant(ty, Risk::Undef),
                _ if ty != lane => smith.constant(ty),
                _ => smith.small_constant(ty, 4),
            });
            self.offer(phi);
        }
        if self.sometimes(Feature::PointerChoice) {
            self.pointer_phi(edges);
        }
    }

    /// The unused values of type `ty` after the first `common` known ones, combined; or any other.
    fn stranded_result(&mut self, ty: TypeId, common: usize) -> Val {
        let vals = &self.frame.known.vals;
        let Some(last) = (common..vals.len()).rfind(|&at| vals[at].fresh && vals[at].ty == ty)
        else {
            return self.value(ty, if self.has(Feature::Undef) { Risk::Undef } else { Risk::None });
        };
        let result = self.take(last);
        if self.has(Feature::Pure) { self.fold_unused(result, common) } else { result }
    }

    /// Runs `write` at the end of the block that `edge` leaves.
    pub fn on_edge<T>(&mut self, edge: &mut Edge, write: impl FnOnce(&mut Self) -> T) -> T {
        let here = (self.frame.block, self.frame.following);
        (self.frame.block, self.frame.following) = (edge.from, 1);
        std::mem::swap(&mut self.frame.known, &mut edge.known);
        let result = self.forked(write);
        std::mem::swap(&mut self.frame.known, &mut edge.known);
        (self.frame.block, self.frame.following) = here;
        result
    }

    /// A phi of the current block without incoming values.
    pub fn empty_phi(&mut self, ty: TypeId) -> Val {
        let block = self.frame.block;
        self.emit_at(block, self.body().phis(block).len(), InstKind::Phi(Vec::new()), ty)
    }

    /// A phi of what `incoming` gives at the end of each of `edges`.
    pub fn phi(
        &mut self,
        edges: &mut [Edge],
        ty: TypeId,
        incoming: impl FnMut(&mut Self) -> Val,
    ) -> Val {
        let phi = self.empty_phi(ty);
        self.complete_phi(phi, edges, incoming)
            .map_or(phi, |facts| Val { value: phi.value, ..facts })
    }

    /// Adds to `phi` what `incoming` gives at the end of each of `edges`, and returns what is
    /// known of all those values.
    pub fn complete_phi(
        &mut self,
        phi: Val,
        edges: &mut [Edge],
        mut incoming: impl FnMut(&mut Self) -> Val,
    ) -> Option<Val> {
        let inst = phi.value.as_inst().expect("a phi");
        let in_front = self.dice.chance(30);
        let mut facts: Option<Val> = None;
        for edge in edges {
            let InstKind::Phi(entries) = &self.body()[inst].kind else { unreachable!("a phi") };
            let repeated = entries.iter().find(|entry| entry.1 == edge.from).map(|entry| entry.0);
            let value = repeated.unwrap_or_else(|| {
                let val = self.on_edge(edge, &mut incoming);
                facts = Some(facts.map_or(val, |facts| self.either(facts, val)));
                val.value
            });
            self.frame.uses.note(value);
            if let InstKind::Phi(entries) = &mut self.body_mut()[inst].kind {
                entries.insert(if in_front { 0 } else { entries.len() }, (value, edge.from));
            }
        }
        facts
    }
}
