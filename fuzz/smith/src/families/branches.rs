//! Forward control flow, and webs of blocks with edges in all directions.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use crate::{
    features::Feature,
    smith::{Edge, Known, LabelId, Risk, Smith, Val},
};

impl Smith<'_> {
    /// A triangle or a diamond.
    pub fn if_statement(&mut self) {
        let (condition, then, after) = (self.condition(), self.label(), self.label());
        let twins = self.sometimes(Feature::TwinArms);
        let otherwise = if twins || self.dice.flip() { self.label() } else { after };
        if self.dice.chance(70) {
            self.branch(condition, then, otherwise);
        } else {
            self.branch(condition, otherwise, then);
        }
        let mut recording = self.record();
        self.arm(then, after);
        if twins {
            self.replay(&mut recording, |smith| smith.arm(otherwise, after));
        } else if otherwise != after {
            self.arm(otherwise, after);
        }
        self.end_at(after);
    }

    /// Fills the block of `label`, and goes on to `next`.
    fn arm(&mut self, label: LabelId, next: LabelId) {
        self.join(label);
        let least = u32::from(self.dice.chance(85));
        let most = self.dice.pick(&[1, 1, 2, 4]);
        self.with_labels(&[next], |smith| smith.nested(least, most));
        self.jump(next);
    }

    /// Continues at `label`, which perhaps a block that nothing reaches leads to as well.
    fn end_at(&mut self, label: LabelId) {
        if self.rarely(Feature::UnreachableBlocks) {
            let orphan = self.label();
            let known = self.edges_to(label).first().map(|edge| edge.known.clone());
            self.enter(orphan);
            // Every value dominates a block that nothing reaches.
            self.frame.known = known.unwrap_or_default();
            self.frame.known.dead = true;
            self.nested(0, 1);
            self.jump(label);
        }
        self.join(label);
    }

    /// Leaves for the end of an enclosing statement: `break`, `continue` or `goto`.
    pub fn jump_statement(&mut self) {
        if self.dice.chance(15) && self.has(Feature::Switch) {
            let (selector, onward) = (self.selector(), self.label());
            let mut targets = self.frame.open_labels.clone();
            targets.push(onward);
            self.switch(selector, &targets[targets.len().saturating_sub(3)..]);
            self.join(onward);
            return;
        }
        let (condition, when) = (self.condition(), self.dice.flip());
        let label = self.open_label();
        if self.dice.chance(70) {
            return self.leave_if(condition, when, label);
        }
        let onward = self.label();
        self.leave_if(condition, when, onward);
        self.nested(1, 1);
        self.jump(label);
        self.enter(onward);
    }

    fn open_label(&mut self) -> LabelId {
        let labels = &self.frame.open_labels;
        labels[labels.len() - 1 - self.dice.early(labels.len())]
    }

    pub fn return_statement(&mut self) {
        let (condition, when, onward) = (self.condition(), self.dice.flip(), self.label());
        self.leave_if(condition, when, onward);
        self.nested(0, 1);
        self.frame.depth += 1;
        if self.frame.result.is_none() && !self.frame.known.vals.iter().any(|val| val.fresh) {
            self.arithmetic_statement();
        }
        self.ret();
        self.frame.depth -= 1;
        self.enter(onward);
    }

    /// Code that no run reaches, and that may be undefined.
    pub fn dead_code_statement(&mut self) {
        let (never, dead, after) = (self.never(), self.label(), self.label());
        self.branch(never, dead, after);
        self.never_taken(dead);
        if self.dice.chance(15) {
            self.enter(dead);
            self.nested(0, 1);
            self.emit(InstKind::Unreachable, TypeId::VOID);
        } else {
            self.arm(dead, after);
        }
        self.end_at(after);
    }

    /// An integer to switch on, as a rule a small one.
    fn selector(&mut self) -> Val {
        let is_small = |smith: &Self, val: &Val| {
            val.fresh && val.max < 16 && val.risk == Risk::None && smith.is_int(val.ty)
        };
        let (ty, max) = (self.int_ty(), self.dice.between(1, 9));
        match self.dice.below(4) {
            0 => self.variable(ty, Risk::None),
            1 => self.index(ty, max),
            _ => self.earlier(is_small).unwrap_or_else(|| self.index(ty, max)),
        }
    }

    /// Ends the block with a `switch` that names each of `targets`, if its type has enough values.
    /// The last one gets all other values. Cases come in runs, with and without gaps.
    pub fn switch(&mut self, selector: Val, targets: &[LabelId]) {
        let (&default, named) = targets.split_last().expect("a default");
        let width = self.width(selector.ty);
        let (mut cases, mut seen) = (Vec::new(), SmallVec::<[ConstId; 16]>::new());
        let mut next = match selector.max > 16 && self.dice.chance(30) {
            true => self.number(width),
            false => ApInt::signed(width, self.dice.pick(&[0, 0, 0, 1, -1, -2])),
        };
        let step = ApInt::new(width, self.dice.pick(&[1, 1, 1, 1, 1, 2, 4]));
        for position in 0..named.len() + self.dice.pick(&[0, 0, 1, 3]) {
            let target = named.get(position).copied().unwrap_or_else(|| self.dice.pick(targets));
            for _ in 0..self.dice.pick(&[1, 1, 1, 1, 2, 3, 5]) {
                let case = self.ctx_mut().bits(selector.ty, next.clone());
                if !seen.contains(&case) {
                    seen.push(case);
                    cases.push((case, self.edge(target)));
                }
                next = if self.dice.chance(8) { self.number(width) } else { &next + &step };
            }
        }
        if self.dice.chance(20) {
            self.dice.shuffle(&mut cases);
        }
        let mut missing = (0..=selector.max.min(8))
            .map(|it| self.ctx_mut().int(selector.ty, it.into()))
            .collect::<Vec<_>>();
        missing.retain(|case| !seen.contains(case));
        let is_exhaustive = selector.max <= 8 && !missing.is_empty() && self.dice.chance(20);
        let impossible = is_exhaustive.then(|| self.label());
        if is_exhaustive {
            cases.extend(missing.into_iter().map(|case| (case, self.edge(default))));
        }
        let default = self.edge(impossible.unwrap_or(default));
        self.emit(InstKind::Switch { value: selector.value, default, cases }, TypeId::VOID);
        if let Some(impossible) = impossible {
            let end = self.frame.block;
            self.enter(impossible);
            self.emit(InstKind::Unreachable, TypeId::VOID);
            self.frame.block = end;
        }
    }

    pub fn switch_statement(&mut self) {
        let selector = self.selector();
        let after = self.switch_arms(selector);
        let mut edges = self.join(after);
        if !edges.is_empty() && self.dice.chance(40) {
            let ty = self.number_ty();
            let (slope, is_linear) =
                (self.dice.between(1, 3), self.is_int(ty) && self.dice.chance(30));
            let mut entry = 0;
            let phi = self.phi(&mut edges, ty, |smith| {
                entry += slope;
                if is_linear {
                    smith.int(ty, entry)
                } else {
                    smith.risky_constant(ty, smith.leeway())
                }
            });
            self.offer(phi);
        }
    }

    /// A `switch` with its arms, which may fall through. Returns the label where they meet.
    pub fn switch_arms(&mut self, selector: Val) -> LabelId {
        let after = self.label();
        let count = self.dice.pick(&[0, 1, 2, 2, 3, 3, 4, 5]).min(selector.max.saturating_add(1));
        let arms: SmallVec<[LabelId; 8]> = (0..count).map(|_| self.label()).collect();
        let mut targets = arms.clone();
        if arms.is_empty() || self.dice.flip() {
            targets.insert(self.dice.below(count + 1) as usize, after);
        }
        if !self.frame.open_labels.is_empty() && self.sometimes(Feature::Jump) {
            let outer = self.open_label();
            targets.insert(self.dice.below(targets.len() as u32) as usize, outer);
        }
        self.switch(selector, &targets);
        let (is_table, twins) =
            (self.sometimes(Feature::ConstantPhis), self.sometimes(Feature::TwinArms));
        let mut recording = self.record();
        for (position, &arm) in arms.iter().enumerate() {
            let next =
                arms.get(position + 1).copied().filter(|_| self.dice.chance(15)).unwrap_or(after);
            if is_table {
                self.join(arm);
                self.jump(next);
            } else if twins && position > 0 {
                self.replay(&mut recording, |smith| smith.arm(arm, next));
            } else {
                recording = self.record();
                self.arm(arm, next);
            }
        }
        after
    }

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
