//! Forward control flow: branches, switches, jumps and code that never runs.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use crate::{
    features::Feature,
    smith::{LabelId, Risk, Smith, Val},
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
    pub fn selector(&mut self) -> Val {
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
}
