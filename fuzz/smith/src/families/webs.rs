//! Unstructured control flow, with edges in all directions.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use crate::{
    features::Feature,
    smith::{Edge, Known, LabelId, Smith, Val},
};

impl Smith<'_> {
    /// Blocks that branch to any later ones, and in a program with irreducible loops to earlier
    /// ones too, a few times.
    pub fn web_statement(&mut self) {
        let count = self.dice.between(2, 6) as usize;
        let labels: SmallVec<[LabelId; 8]> = (0..=count).map(|_| self.label()).collect();
        let is_cyclic = self.frame.trips <= 64 && self.sometimes(Feature::Irreducible);
        let (limit, outer_trips) = (self.dice.between(2, 6), self.frame.trips);
        let carried_ty = self.int_ty();
        let mut state = is_cyclic.then(|| [self.int(TypeId::I32, 0), self.operand(carried_ty)]);
        self.frame.trips *= if is_cyclic { limit } else { 1 };
        let base = self.frame.known.clone();
        // The count of back edges taken and one more value, as each block leaves them.
        let mut outgoing: SmallVec<[(BlockId, [Val; 2]); 8]> = SmallVec::new();
        let mut headers: SmallVec<[(LabelId, [Val; 2]); 4]> = SmallVec::new();
        for position in 0..=count {
            if let Some([taken, carried]) = &mut state
                && !headers.is_empty()
                && self.dice.chance(65)
            {
                *carried = self.changed(*carried);
                *taken = self.binary_with(BinaryOp::Add, *taken, 1);
                let again = self.icmp_with(IntPredicate::Ult, *taken, limit);
                let header = self.dice.pick(&headers).0;
                self.branch(again, header, labels[position]);
            } else {
                self.fan_out(&labels[position..]);
            }
            outgoing.extend(state.map(|state| (self.frame.block, state)));
            let is_header = is_cyclic && position < count && self.dice.chance(60);
            let mut edges = match is_header {
                true => self.enter_keeping_edges(labels[position], true),
                false => self.join(labels[position]),
            };
            if is_header {
                let written = std::mem::take(&mut self.frame.known.written);
                self.frame.known = Known { written, ..base.clone() };
            }
            if let Some(old) = state.filter(|_| !edges.is_empty()) {
                let phis = old.map(|val| self.empty_phi(val.ty));
                self.carry(phis, &mut edges, &outgoing);
                self.remember(phis[0].at_most(limit + count as u32));
                self.offer(phis[1]);
                headers.extend(is_header.then_some((labels[position], phis)));
                state = Some(phis);
            }
            if position < count {
                self.nested(0, 2);
            }
        }
        for (header, phis) in headers {
            let mut back_edges = std::mem::take(self.edges_to(header));
            self.carry(phis, &mut back_edges, &outgoing);
        }
        self.frame.trips = outer_trips;
    }

    fn carry(&mut self, phis: [Val; 2], edges: &mut [Edge], outgoing: &[(BlockId, [Val; 2])]) {
        for (which, phi) in phis.into_iter().enumerate() {
            self.complete_phi(phi, edges, |smith| {
                let left = outgoing.iter().find(|left| left.0 == smith.frame.block);
                left.expect("a block of the web").1[which]
            });
        }
    }

    /// Ends the block with edges to the first of `labels`, and to any others of them.
    fn fan_out(&mut self, labels: &[LabelId]) {
        let (next, other) = (labels[0], self.dice.pick(labels));
        let other = if other == next && self.dice.chance(80) {
            labels[labels.len().min(2) - 1]
        } else {
            other
        };
        if self.rarely(Feature::Switch) {
            let (selector, third) = (self.selector(), self.dice.pick(labels));
            return self.switch(selector, &[other, third, next]);
        }
        if other == next && self.dice.chance(80) {
            return self.jump(next);
        }
        let condition = self.condition();
        if self.dice.flip() {
            self.branch(condition, next, other)
        } else {
            self.branch(condition, other, next)
        }
    }
}
