//! Enforces what attributes and metadata promise of a value.

use miscomp_core::ir::AddrSpace;

use super::{Flow, Machine};
use crate::{
    UbKind,
    code::{Operand, Reg},
    compile::Rule,
    memory::{Life, Memory, SpaceInfo, View, Violation},
    semantics::{
        float::Format,
        int::{Int, Narrow},
    },
    shape::{Field, Kind},
    value::{State, Val, Word, low_mask},
};

impl Machine<'_> {
    pub(super) fn check(&mut self, value: &Operand, rule: &Rule) -> Flow {
        for field in &value.shape.fields {
            let reg = value.reg + field.word;
            if rule.may_poison() && !self.word(reg).state().contains(State::POISON) {
                self.apply_rule(reg, field, rule)?;
            }
            if rule.needs_defined()
                || rule.is_binding && rule.may_poison() && self.choices.covers_all()
            {
                self.require(reg, UbKind::NoUndef)?;
            }
            if let (Kind::Ptr(space), 1..) =
                (field.kind, rule.dereferenceable | rule.dereferenceable_or_null)
            {
                let (pointer, space) = (self.address(reg, field.width)?, self.space(space));
                let size = rule.dereferenceable.max(if pointer.bits == 0 {
                    0
                } else {
                    rule.dereferenceable_or_null
                });
                self.check_dereferenceable(&pointer, &space, size, rule.writable)?;
                if rule.outlives_frame && size > 0 && self.is_own(pointer.prov()) {
                    return Err(UbKind::Dereferenceable.into());
                }
            }
        }
        Ok(())
    }

    /// Makes a scalar poison if it breaks the rule, or in a run that covers all choices, if it may.
    fn apply_rule(&mut self, reg: Reg, field: &Field, rule: &Rule) -> Flow {
        let held = self.read(reg, field.width);
        let value = if rule.ranges.is_empty() { held } else { self.blur(held) };
        let sample = self.choices.sample(&value);
        let breaks = !rule.holds(&sample, &sample, field, &self.memory);
        let may_break = self.choices.covers_all()
            && !rule.holds(&value.least(), &value.greatest(), field, &self.memory);
        let is_lucky = self.is_chosen(value.prov)
            && self.memory.object(value.prov).is_none_or(|object| object.align < rule.align);
        let is_poison = breaks || may_break && !value.state.contains(State::APPROXIMATE);
        // Where poison is undefined the register stays as it is: it may be shared with other uses.
        if rule.needs_defined() || rule.is_binding {
            let kind = if rule.is_binding { UbKind::FalseAssumption } else { UbKind::NoUndef };
            if is_poison {
                return Err(kind.into());
            }
            if may_break || is_lucky {
                self.suspect(kind);
            }
        } else if is_poison {
            self.write(reg, &Val::poison(field.width));
        } else if may_break || is_lucky {
            let state = value.state & State::CHOICE | State::MAYBE_POISON;
            self.write(reg, &Val { prov: value.prov, ..Val::unknown(sample, state) });
        } else if value.is_masked() && !self.choices.covers_all() {
            self.write(reg, &Val { prov: value.prov, ..Val::defined(sample) });
        }
        Ok(())
    }

    pub(super) fn check_dereferenceable(
        &mut self,
        pointer: &Word,
        space: &SpaceInfo,
        size: u64,
        writable: bool,
    ) -> Flow {
        if size == 0 {
            return Ok(());
        }
        let reached = self.memory.bound(pointer, space, size).map_err(|violation| {
            self.explain_violation(Violation { kind: UbKind::Dereferenceable, ..violation })
        })?;
        let Some(object) = self.memory.object(reached.root) else { return Ok(()) };
        if writable && object.constant {
            return Err(UbKind::WriteToConstant.into());
        }
        let is_dormant = object.life == Life::Dormant;
        if !object.pinned && space.number == AddrSpace(0) {
            self.memory.update(reached.root, |object| object.pinned = true);
        }
        if is_dormant {
            self.suspect(UbKind::Dereferenceable);
        }
        Ok(())
    }
}

impl Rule {
    /// Whether every value from `least` to `greatest`, as far as they differ, keeps from poison.
    #[inline]
    fn holds<I: Int>(&self, least: &I, greatest: &I, field: &Field, memory: &Memory) -> bool {
        match field.kind {
            Kind::Ptr(space) => {
                let index_bits = low_mask(memory.spaces.layout.pointer(space).index_width);
                !(self.nonnull && least.low_bits() as u64 & index_bits == 0)
                    && greatest.low_bits() as u64 & self.align.saturating_sub(1) == 0
            }
            Kind::Int => self.ranges.iter().all(|union| {
                union.iter().any(|(start, end)| {
                    let (start, end) = (least.like(start), least.like(end));
                    let (low, high) = (least.sub(&start), greatest.sub(&start));
                    low.order(&high, false).is_le() && high.order(&end.sub(&start), false).is_lt()
                })
            }),
            Kind::Float(kind) => {
                let (format, low, high) = (Format::of(kind), least.low_bits(), greatest.low_bits());
                let is_narrowed =
                    (low ^ high) & !format.sign() == 0 || low & format.nan() == format.nan();
                let classes =
                    if is_narrowed { format.class(low) | format.class(high) } else { u16::MAX };
                classes & self.excluded_classes == 0
            }
        }
    }

    /// Whether it asks nothing that depends on where an object lies.
    #[inline]
    pub(super) fn concerns_bits_only(&self) -> bool {
        self.align | self.dereferenceable | self.dereferenceable_or_null == 0
    }

    /// Whether a register plainly obeys the rule, so that there is nothing to do.
    #[inline(never)]
    pub(super) fn admits(&self, word: &Word, field: &Field, memory: &Memory) -> bool {
        let (bits, size) = (
            Narrow { bits: word.bits, width: field.width },
            self.dereferenceable.max(self.dereferenceable_or_null),
        );
        let is_there = |view: &View| {
            let room = if self.writable { view.writable } else { view.readable };
            word.bits
                .checked_sub(view.base)
                .is_some_and(|offset| offset < room && size <= room - offset)
        };
        word.is_defined()
            && field.width <= 64
            && self.holds(&bits, &bits, field, memory)
            && (size == 0 || !self.outlives_frame && memory.view(word.prov()).is_some_and(is_there))
    }
}
