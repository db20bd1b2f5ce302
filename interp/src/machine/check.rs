//! Enforces what attributes and metadata promise of a value.

use miscomp_core::ir::{AddrSpace, ApInt};

use super::{Flow, Machine};
use crate::{
    UbKind,
    code::{Operand, Reg},
    compile::Rule,
    memory::{Life, SpaceInfo, Violation},
    semantics::float::Format,
    shape::{Field, Kind},
    value::{State, Val, Word},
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
                if rule.outlives_frame && size > 0 && self.own_objects().contains(&pointer.prov()) {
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
        let breaks = !self.holds(&Val::defined(sample.clone()), field, rule);
        let may_break = self.choices.covers_all() && !self.holds(&value, field, rule);
        let is_lucky = self.is_chosen(value.prov)
            && self.memory.object(value.prov).is_none_or(|object| object.align < rule.align);
        if breaks || may_break && !value.state.contains(State::APPROXIMATE) {
            self.write(reg, &Val::poison(field.width));
        } else if may_break || is_lucky {
            self.write(
                reg,
                &Val {
                    prov: value.prov,
                    ..Val::unknown(sample, value.state & State::CHOICE | State::MAYBE_POISON)
                },
            );
        } else if value.is_masked() && !self.choices.covers_all() && !rule.needs_defined() {
            self.write(reg, &Val { prov: value.prov, ..Val::defined(sample) });
        }
        if rule.is_binding && (breaks || may_break) {
            Err(UbKind::FalseAssumption.into())
        } else {
            Ok(())
        }
    }

    /// Whether all that `value` may be obeys the rule.
    fn holds(&self, value: &Val, field: &Field, rule: &Rule) -> bool {
        let (least, greatest) = (value.least(), value.greatest());
        match field.kind {
            Kind::Ptr(space) => {
                let is_null = least.zext(self.space(space).index_width).is_zero();
                !(rule.nonnull && is_null) && greatest.word(0) & rule.align.saturating_sub(1) == 0
            }
            Kind::Int => rule.ranges.iter().all(|union| {
                union.iter().any(|(start, end): &(ApInt, ApInt)| {
                    let (low, high) =
                        (&least - &start.zext(field.width), &greatest - &start.zext(field.width));
                    low.ucmp(&high).is_le() && high.ucmp(&(end - start).zext(field.width)).is_lt()
                })
            }),
            Kind::Float(kind) => {
                let (format, bits) = (Format::of(kind), least.low_u128());
                let is_nan = bits & format.nan() == format.nan();
                let classes = match value.mask.low_u128() {
                    open if open & !format.sign() == 0 || is_nan => {
                        format.class(bits) | format.class(bits | open)
                    }
                    _ => u16::MAX,
                };
                classes & rule.excluded_classes == 0
            }
        }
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
