//! Loops that end by construction, in the forms that loop passes tell apart, and one that may not.

use miscomp_core::ir::{IntPredicate::*, *};
use smallvec::SmallVec;

use super::counters::{Counter, Test};
use crate::{
    features::Feature,
    smith::{Edge, LabelId, Need, Risk, Smith, Val},
};

/// How a phi of a loop's header gets its next value.
#[derive(Clone, Copy)]
enum Recurrence {
    /// From itself, as a sum or a minimum does.
    Reduction,
    /// By a loop-invariant step.
    Induction(Val),
    /// It is the counter of the iteration before.
    Previous,
    /// From any value of the body.
    Any,
    /// By one element of an array.
    Walk,
    /// From the arms of a `switch` on it.
    State,
}

/// The header of a loop, with the phis that each back edge must feed.
struct Head {
    label: LabelId,
    exit: LabelId,
    counter: Val,
    phis: SmallVec<[Val; 4]>,
    /// Whether to go on.
    flag: Option<Val>,
}

struct Carried {
    /// With the facts that hold inside the body.
    phi: Val,
    start: Val,
    recurrence: Recurrence,
    next: Option<Val>,
}

impl Smith<'_> {
    pub fn loop_statement(&mut self) {
        self.counted_loop(false);
    }

    /// A loop around a `switch` on a state, whose arms choose the next state.
    pub fn state_machine_statement(&mut self) {
        self.counted_loop(true);
    }

    /// What a loop carries besides its counter. The phis are yet to be made.
    fn plan_carried(
        &mut self,
        counter: &Counter,
        has_state: bool,
        may_walk: bool,
    ) -> SmallVec<[Carried; 4]> {
        let mut plan = SmallVec::new();
        if has_state {
            let (ty, last) = (self.int_ty_holding(7), self.dice.between(1, 4));
            let start = if self.dice.chance(80) {
                self.small_constant(ty, last)
            } else {
                self.index(ty, last)
            };
            plan.push(Carried {
                phi: start.at_most(last),
                start,
                recurrence: Recurrence::State,
                next: None,
            });
        }
        for _ in 0..self.dice.pick(&[0, 1, 1, 1, 2, 2, 3]) {
            let (ty, recurrence) = match self.dice.below(10) {
                0 | 1 if may_walk && self.has(Feature::Sweeps) => {
                    let start = self.array_of_at_least(counter.trips, true);
                    let place = start.place().expect("an array");
                    let phi = start.at(place.moved(
                        0,
                        counter.trips - 1,
                        self.stride_of(place.view),
                        place.view,
                    ));
                    plan.push(Carried { phi, start, recurrence: Recurrence::Walk, next: None });
                    continue;
                }
                2 => (counter.start.ty, Recurrence::Previous),
                3 => {
                    let ty = self.int_ty();
                    (ty, Recurrence::Induction(self.right_operand(ty, Risk::None)))
                }
                4 | 5 => (self.value_ty(), Recurrence::Any),
                _ => (self.value_ty(), Recurrence::Reduction),
            };
            let start = if self.holds_pointer(ty) {
                self.operand(ty)
            } else if self.is_int(ty) && self.dice.chance(35) {
                let near_zero = self.dice.pick(&[0, 0, 1, 1, -1, 2]);
                self.int(ty, near_zero)
            } else {
                self.right_operand(ty, Risk::None)
            };
            let phi = self.as_stored(self.val(start.value, ty));
            plan.push(Carried { phi, start, recurrence, next: None });
        }
        plan
    }

    fn next_value(&mut self, carried: &Carried, count: Val) -> Val {
        let phi = carried.phi;
        match carried.recurrence {
            Recurrence::Reduction => self.accumulate(phi),
            Recurrence::Induction(step) => self.binary(BinaryOp::Add, phi, step),
            Recurrence::Previous => count,
            Recurrence::Any => self.operand(phi.ty),
            Recurrence::State => carried.next.unwrap_or(phi),
            Recurrence::Walk => {
                let (view, ty) = (phi.place().expect("an array").view, self.index_ty(phi.ty));
                let (one, flags) = (self.int(ty, 1), self.some_of(Flags::INBOUNDS));
                Val::new(self.gep(view, phi, &[one], flags).value, phi.ty)
            }
        }
    }

    /// `sum` combined with a value of this iteration, which is often an element of an array.
    fn accumulate(&mut self, sum: Val) -> Val {
        let counter =
            self.frame.counter.filter(|_| self.is_int(sum.ty) && self.sometimes(Feature::Sweeps));
        let Some((element, ty)) = counter.map(|it| self.swept_element(it, false)) else {
            return self.changed(sum);
        };
        if !element.place().is_some_and(|it| {
            self.is_plain(ty)
                && self.accessible(it, ty)
                && self.is_initialized(it, self.size_of(ty))
        }) {
            return self.changed(sum);
        }
        let loaded = self.load(element, ty);
        let (term, op) = (self.converted(loaded, sum.ty), self.total_op());
        self.binary(op, sum, term)
    }

    fn counted_loop(&mut self, has_state: bool) {
        let counter = self.forked(Self::counter);
        let has_side_entry = counter.test != Test::Top && self.sometimes(Feature::Irreducible);
        let mut carried =
            self.forked(|smith| smith.plan_carried(&counter, has_state, !has_side_entry));
        let [header, side, latch, exit] = [(); 4].map(|()| self.label());
        if counter.guarded {
            let preheader = self.label();
            self.test_counter(&counter, counter.start, preheader, exit);
            self.enter(preheader);
        }
        if has_side_entry {
            let condition = self.condition();
            self.branch(condition, side, header);
        } else {
            self.jump(header);
        }

        let mut entry = self.enter_keeping_edges(header, true);
        let counter_phi = self.phi(&mut entry, counter.start.ty, |_| counter.start);
        let mut count = self.val(counter_phi.value, counter_phi.ty);
        for it in &mut carried {
            it.phi.value = self.phi(&mut entry, it.start.ty, |_| it.start).value;
        }
        let phis: SmallVec<[Val; 4]> = carried.iter().map(|it| it.phi).collect();
        // A test at the bottom may only set a flag, which the header acts on.
        let yes = self.bool(true);
        let flag = (counter.test != Test::Top && self.sometimes(Feature::FlagExits))
            .then(|| self.phi(&mut entry, yes.ty, |_| yes));
        let head = Head { label: header, exit, counter: counter_phi, phis, flag };
        let outer = (self.frame.trips, self.frame.counter, self.frame.outer_counter);
        self.frame.outer_counter = self.frame.counter;
        self.frame.trips *= counter.trips;
        if counter.test == Test::Top || flag.is_some() {
            let body = self.label();
            self.remember(count);
            self.remember_numbers(&head.phis);
            match flag {
                Some(flag) => self.branch(flag, body, exit),
                None => self.test_counter(&counter, count, body, exit),
            }
            self.enter(body);
        }
        count.max = count.max.min(counter.max);
        self.begin_iteration(count, &carried);
        if has_side_entry {
            self.with_labels(&[exit], |smith| smith.nested(0, 2));
            let from_header = self.frame.block;
            self.jump(side);
            // The edge from outside has no counter to compute its phis' values from.
            self.frame.counter = None;
            let mut edges = self.join(side);
            let mut merge = |smith: &mut Self, inside: Val, start: Val| {
                let pick = |smith: &mut Self| {
                    if smith.frame.block == from_header { inside } else { start }
                };
                Val { value: smith.phi(&mut edges, inside.ty, pick).value, ..inside }
            };
            count = merge(self, count, counter.start);
            carried.iter_mut().for_each(|it| it.phi = merge(self, it.phi, it.start));
            self.begin_iteration(count, &carried);
        }
        self.with_labels(&[exit, latch], |smith| match has_state {
            true => carried[0].next = Some(smith.transition(carried[0].phi, exit)),
            false
                if smith.frame.trips <= 16
                    && smith.frame.depth < 2
                    && smith.sometimes(Feature::LoopNests) =>
            {
                smith.frame.depth += 1;
                smith.forked(Self::loop_statement);
                smith.frame.depth -= 1;
            }
            false => {
                let most = smith.dice.pick(&[1, 2, 3, 6]);
                smith.nested(0, most);
            }
        });

        // A `continue` goes to the same latch, or to one of its own.
        let continues = !self.edges_to(latch).is_empty();
        let has_two_latches = continues && (has_state || self.dice.chance(25));
        if continues && !has_two_latches {
            self.jump(latch);
            self.join(latch);
        }
        let mut results = self.back_edge(&counter, count, &carried, &head);
        if has_two_latches {
            self.join(latch);
            carried.iter_mut().for_each(|it| it.next = None);
            results = self.back_edge(&counter, count, &carried, &head);
        }
        (self.frame.trips, self.frame.counter, self.frame.outer_counter) = outer;
        let mut exits = self.join(exit);
        results.extend(head.phis);
        self.export(&results, &mut exits);
    }

    /// Makes known those of `vals` that mean the same after the loop; a pointer may be past its end.
    fn remember_numbers(&mut self, vals: &[Val]) {
        for &val in vals {
            if !self.holds_pointer(val.ty) {
                self.remember(val);
            }
        }
    }

    fn begin_iteration(&mut self, count: Val, carried: &[Carried]) {
        self.frame.counter = Some(count).filter(|count| count.max < 256);
        self.frame.known.vals.push(Val { fresh: self.dice.flip(), ..count });
        for it in carried {
            let fresh = matches!(
                it.recurrence,
                Recurrence::Previous | Recurrence::Induction(_) | Recurrence::Any
            );
            self.frame.known.vals.push(Val { fresh, ..it.phi });
        }
    }

    /// Steps the counter and the rest, goes back to the header, and returns the new values.
    fn back_edge(
        &mut self,
        counter: &Counter,
        count: Val,
        carried: &[Carried],
        head: &Head,
    ) -> SmallVec<[Val; 8]> {
        let values: SmallVec<[Val; 8]> =
            carried.iter().map(|it| self.forked(|smith| smith.next_value(it, count))).collect();
        self.remember_numbers(&values);
        let next = self.stepped_counter(counter, count);
        self.remember(next);
        let tested = if counter.test == Test::Current { count } else { next };
        let again = head.flag.map(|_| self.icmp(counter.predicate, tested, counter.bound));
        if counter.test == Test::Top || again.is_some() {
            self.jump(head.label);
        } else {
            self.test_counter(counter, tested, head.label, head.exit);
        }
        self.hint_at_loop();
        let mut edge = std::mem::take(self.edges_to(head.label));
        let carried = head.phis.iter().copied().zip(values.iter().copied());
        for (phi, value) in carried.chain([(head.counter, next)]).chain(head.flag.zip(again)) {
            self.complete_phi(phi, &mut edge, |_| value);
        }
        values
    }

    /// Offers after a loop what it computed: directly, or through a phi if only some exits have it.
    fn export(&mut self, results: &[Val], exits: &mut [Edge]) {
        let knows =
            |smith: &Self, val: &Val| smith.frame.known.vals.iter().any(|it| it.value == val.value);
        let (last, first) = results.split_at(results.len() / 2);
        for (last, first) in last.iter().zip(first).filter(|pair| pair.0.value.as_inst().is_some())
        {
            if self.holds_pointer(last.ty) {
                continue;
            }
            let best = |smith: &Self| [*last, *first].into_iter().find(|val| knows(smith, val));
            let result = match exits.is_empty() {
                true => best(self),
                false => Some(self.phi(exits, last.ty, |smith| {
                    best(smith).unwrap_or_else(|| smith.operand(last.ty))
                })),
            };
            result.into_iter().for_each(|result| _ = self.offer(result));
        }
    }

    /// Switches on `state`, and returns the next one.
    fn transition(&mut self, state: Val, exit: LabelId) -> Val {
        self.nested(0, 1);
        let after = self.switch_arms(state);
        let mut edges = self.join(after);
        let allowed = if self.has(Feature::Daring) { Risk::Poison } else { Risk::None };
        let choose = |smith: &mut Self| match smith.dice.below(8) {
            0 => state,
            1..=3 => {
                let condition = smith.predicate(TypeId::I1, allowed);
                let (a, b) = (
                    smith.small_constant(state.ty, state.max),
                    smith.small_constant(state.ty, state.max),
                );
                smith.select(condition, a, b)
            }
            _ => smith.small_constant(state.ty, state.max),
        };
        let next =
            if edges.is_empty() { choose(self) } else { self.phi(&mut edges, state.ty, choose) };
        if self.dice.chance(25) {
            let condition = self.condition();
            self.leave_if(condition, true, exit);
        }
        Val { risk: Risk::None, ..next }
    }

    /// A loop without effects that on some inputs never ends.
    pub fn spin_statement(&mut self) {
        self.may_spin = true;
        let ty = self.frame.counter.map_or(TypeId::I8, |counter| counter.ty);
        let trap = self.parameter(ty, Need::Anything);
        let probe = self.frame.counter.unwrap_or_else(|| self.constant(ty));
        let (spin, after) = (self.label(), self.label());
        let early = self.dice.flip().then(|| self.icmp(Eq, probe, trap));
        self.jump(spin);
        self.enter(spin);
        let stuck = early.unwrap_or_else(|| self.icmp(Eq, probe, trap));
        self.branch(stuck, spin, after);
        self.enter(after);
    }
}
