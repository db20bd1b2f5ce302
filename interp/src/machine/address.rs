//! Addresses that are a choice.
//!
//! Where a local lies is up to the compiler, so a run of `before` has to cover every place. Such an
//! address, as an integer, keeps its object and counts as known for as long as what is asked of it
//! has the same answer everywhere. At anything else it is blurred into open bits.

use miscomp_core::ir::{ApInt, Flags, IntPredicate};

use super::Machine;
use crate::{
    code::is_equality,
    memory::{Life, Object},
    semantics::{Operation, Pure, int::IntOp},
    value::{Prov, State, Val},
};

/// How far from its object an integer may be, and still be taken for an address in it.
const NEAR: i64 = 1 << 16;

impl Machine<'_> {
    /// Whether this run has to cover every address for the object of `prov`.
    #[inline]
    pub fn is_chosen(&self, prov: Prov) -> bool {
        self.choices.covers_all()
            && prov.is_view()
            && self.memory.object(prov).is_none_or(|object| object.chosen)
    }

    /// The offset of an address from its object, whichever space it is an address in.
    fn offset_in(object: &Object, address: u64) -> i64 {
        (address.wrapping_sub(object.location.address) as i32).into()
    }

    /// Whether `address` could be all of a pointer to the object of `prov`.
    pub(super) fn is_near(&self, prov: Prov, address: u64) -> bool {
        self.memory.object(prov).is_some_and(|object| {
            (-NEAR..i64::from(object.size) + NEAR).contains(&Self::offset_in(object, address))
                && address >= object.location.address >> 1
        })
    }

    /// An integer without its tie to an object: only the bits below the alignment stay known.
    pub fn blur(&self, value: Val) -> Val {
        if !value.state.contains(State::ADDRESS) {
            return value;
        }
        let known = self.memory.object(value.prov).map_or(0, |object| object.align.ilog2());
        let mask = ApInt::ones(value.width()).shl(known);
        Val::chosen(value.bits, mask, State::UNKNOWN)
    }

    /// Makes plain operands of addresses. Returns the object that the result is an address in.
    pub(super) fn prepare_addresses(&self, operation: &Operation, args: &mut [Val]) -> Prov {
        let kept = self.known_result(operation, args);
        for arg in args {
            let held = std::mem::replace(arg, Val::poison(1));
            *arg = if kept.is_some() { Val::defined(held.bits) } else { self.blur(held) };
        }
        kept.unwrap_or(Prov::NONE)
    }

    /// If the result is the same wherever the objects lie, the object that it is relative to.
    fn known_result(&self, operation: &Operation, args: &[Val]) -> Option<Prov> {
        let [a, b] = args else { return None };
        if !(a.state | b.state).difference(State::ADDRESS).is_empty() {
            return None;
        }
        let (address, other) = if a.prov.is_view() { (a, b) } else { (b, a) };
        let object = self.memory.object(address.prov)?;
        let low = ApInt::low_bits(a.width(), object.align.ilog2());
        let stays_near = |result: ApInt| {
            operation.flags.is_empty() || self.is_near(address.prov, result.word(0))
        };
        let is_low = |bits: &ApInt| (bits & &!&low).is_zero();
        match (operation.pure, other.prov.is_view()) {
            (Pure::Compare(predicate), _) => self
                .is_determined(
                    predicate,
                    operation.flags,
                    [a, b].map(|arg| (arg.bits.word(0), arg.prov)),
                    0,
                )
                .then_some(Prov::NONE),
            (Pure::Int(IntOp::Sub), true) => {
                (self.memory.root(a.prov) == self.memory.root(b.prov)).then_some(Prov::NONE)
            }
            (_, true) => None,
            (Pure::Int(IntOp::Add), _) if stays_near(&a.bits + &b.bits) => Some(address.prov),
            (Pure::Int(IntOp::Sub), _) if a.prov.is_view() && stays_near(&a.bits - &b.bits) => {
                Some(a.prov)
            }
            (Pure::Int(IntOp::And), _) if is_low(&!&other.bits) => Some(address.prov),
            (Pure::Int(IntOp::Or | IntOp::Xor), _) if is_low(&other.bits) => Some(address.prov),
            _ => None,
        }
    }

    /// Whether comparing two addresses gives the same answer wherever their objects lie.
    pub(super) fn is_determined(
        &self,
        predicate: IntPredicate,
        flags: Flags,
        operands: [(u64, Prov); 2],
        null: u64,
    ) -> bool {
        if operands.iter().all(|(_, prov)| !self.is_chosen(*prov)) {
            return true;
        }
        if flags.contains(Flags::SAMESIGN) || predicate >= IntPredicate::Sgt {
            return false;
        }
        let [a, b] = operands.map(|(address, prov)| {
            let object = self.memory.object(prov)?;
            Some((object, u64::try_from(Self::offset_in(object, address)).unwrap_or(u64::MAX)))
        });
        let reaches = |(object, offset): (&Object, u64)| offset <= object.size.into();
        match (a, b) {
            (Some(a), Some(b)) if std::ptr::eq(a.0, b.0) => {
                is_equality(predicate) || reaches(a) && reaches(b)
            }
            (Some(a), Some(b)) => {
                let is_inside = |(object, offset): (&Object, u64)| {
                    offset < object.size.into() && object.life == Life::Live
                };
                // Constants whose address is not significant may be merged.
                is_equality(predicate)
                    && is_inside(a)
                    && is_inside(b)
                    && !(a.0.constant && b.0.constant)
            }
            (Some(pointer), None) => {
                reaches(pointer) && operands[1].0 == null && !operands[1].1.is_view()
            }
            (None, Some(pointer)) => {
                reaches(pointer) && operands[0].0 == null && !operands[0].1.is_view()
            }
            (None, None) => false,
        }
    }
}
