//! Ops on values in registers, where those may be poison or open.

use miscomp_core::ir::ApInt;
use smallvec::SmallVec;

use super::{Flow, Machine};
use crate::{
    Reason, UbKind,
    code::{Calc, LaneAccess, Operand, Reg, Select},
    semantics,
    value::{Prov, State, Val, Word, words_for},
};

impl Machine<'_> {
    pub(super) fn calculate(&mut self, calc: &Calc, flushes: bool) -> Flow {
        let operation = &calc.operation;
        let operand = |index: usize| self.read(calc.args[index], operation.operand_width(index));
        let mut args: SmallVec<[Val; 3]> = (0..operation.pure.arity()).map(operand).collect();
        if operation.from > 128 {
            // Multiplication and the reversal of bits are quadratic.
            self.charge(u64::from(operation.from).pow(2) / 16);
        }
        let mut kept = Prov::NONE;
        if args.iter().any(|arg| arg.state.contains(State::ADDRESS)) {
            kept = self.prepare_addresses(operation, &mut args);
        }
        let mut result = semantics::apply(operation, &mut args, flushes, &mut self.choices)?;
        if kept != Prov::NONE && result.state.is_empty() {
            (result.state, result.prov) = (State::ADDRESS, kept);
        }
        self.write(calc.dst, &result);
        Ok(())
    }

    /// Fails on poison and undef.
    pub(super) fn require(&mut self, reg: Reg, kind: UbKind) -> Flow {
        let state = self.word(reg).state();
        if state.intersects(State::POISON | State::VARIES) {
            return Err(kind.into());
        }
        if state.contains(State::MAYBE_POISON) {
            self.suspect(kind);
        }
        Ok(())
    }

    /// The one value of a register that must be neither poison nor undef. If that is not known, the
    /// run forks, and later uses see the same value.
    pub fn definite(&mut self, reg: Reg, width: u32, kind: UbKind) -> Flow<ApInt> {
        self.require(reg, kind)?;
        Ok(self.settle(reg, width))
    }

    /// Like [`Machine::definite`], for a pointer.
    #[inline]
    pub fn address(&mut self, reg: Reg, width: u32) -> Flow<Word> {
        let pointer = self.word(reg);
        if pointer.is_defined() {
            return Ok(pointer);
        }
        Ok(Word::pointer(
            self.definite(reg, width, UbKind::UndefinedOperand)?.word(0),
            pointer.prov(),
        ))
    }

    /// Like [`Machine::definite`], for a size or count. It saturates.
    #[inline]
    pub fn count(&mut self, operand: &Operand) -> Flow<u64> {
        if let [word @ Word { meta: 0, .. }] = self.words(operand) {
            return Ok(word.bits);
        }
        Ok(self
            .definite(operand.reg, operand.width(), UbKind::UndefinedOperand)?
            .to_u64()
            .unwrap_or(u64::MAX))
    }

    /// One value for this use of a register that is not poison.
    pub(super) fn settle(&mut self, reg: Reg, width: u32) -> ApInt {
        let held = self.read(reg, width);
        let (prov, is_address) = (held.prov, held.state.contains(State::ADDRESS));
        let value = self.blur(held);
        if !value.is_masked() || !self.choices.covers_all() {
            return self.choices.sample(&value);
        }
        let bits = self.choices.fork_over(&value);
        if value.state.intersects(State::VARIES | State::MAYBE_POISON) {
            // What depends on undef may differ at each of its own uses, which forks do not cover.
            self.choices.doubt(|| Reason::Choices);
        } else if !is_address {
            self.write(reg, &Val { prov, ..Val::defined(bits.clone()) });
        }
        bits
    }

    pub(super) fn choose(&mut self, dst: Reg, src: Reg) {
        let word = self.word(src);
        let stays = word.state().contains(State::POISON)
            || self.choices.covers_all()
                && word.state().intersects(State::VARIES | State::MAYBE_POISON);
        let chosen = if stays { word } else { Word::int(self.settle(src, 1).word(0)) };
        self.set_word(dst, chosen);
    }

    pub(super) fn select(&mut self, select: &Select) {
        let condition = self.read(select.condition, 1);
        let result = if condition.is_poison() {
            Val::poison(select.width)
        } else if self.choices.covers_all()
            && condition.state.intersects(State::VARIES | State::MAYBE_POISON)
        {
            let taken = usize::from(self.choices.sample(&condition).bit(0));
            let [sample, other] =
                [taken, 1 - taken].map(|arm| self.blur(self.read(select.arms[arm], select.width)));
            semantics::merge(&sample, &other, condition.state)
        } else {
            let taken = self.settle(select.condition, 1).bit(0);
            self.read(select.arms[usize::from(taken)], select.width)
        };
        self.write(select.dst, &result);
    }

    pub(super) fn access_lane(&mut self, access: &LaneAccess) {
        let LaneAccess { vector, lane, index, insert } = access;
        let (lanes, words) = (vector.shape.fields.len() as u64, words_for(vector.width()));
        let within = |index: &ApInt| index.to_u64().filter(|&index| index < lanes);
        let held = self.blur(self.read(index.reg, index.width()));
        let may_miss = self.choices.covers_all()
            && !held.state.contains(State::APPROXIMATE)
            && within(&held.greatest()).is_none();
        let place = if held.is_poison() || may_miss {
            None
        } else {
            within(&self.settle(index.reg, index.width()))
        };
        let registers = &mut self.program.registers;
        match (place.map(|place| vector.lane(place as usize)), insert) {
            (Some(place), true) => registers.copy_within(lane.span(words), place.index()),
            (Some(place), false) => registers.copy_within(place.span(words), lane.index()),
            (None, true) => registers[vector.span()].fill(Word::poison()),
            (None, false) => registers[lane.span(words)].fill(Word::poison()),
        }
    }

    /// A `bitcast` means a store and a load.
    pub fn bitcast(&mut self, value: &Operand, result: &Operand) {
        let (order, widens) = (self.memory.order, self.choices.covers_all());
        for field in value.shape.fields.iter().filter(|_| widens) {
            // The pieces of an address are no addresses.
            let lane = self.read(value.reg + field.word, field.width);
            self.arguments.resize(field.words().end, Word::default());
            self.blur(lane).write(&mut self.arguments[field.words()]);
        }
        self.scratch.grow(value.shape.size as usize);
        let words =
            if widens { &self.arguments[..] } else { &self.program.registers[value.span()] };
        self.scratch.store(0, &value.shape, words, order, widens);
        self.scratch.load(
            0,
            &result.shape,
            &mut self.program.registers[result.span()],
            order,
            widens,
        );
    }
}
