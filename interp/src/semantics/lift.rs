//! Operations on scalars that may be poison or hold a choice.
//!
//! A run of `before` gets a result that covers every legal one. Any other run gets one legal
//! result, which keeps undef only where that is exact.

use miscomp_core::ir::{ApInt, Flags};
use smallvec::SmallVec;

use super::{
    Computed, Fault, Latitude, Operation, Pure,
    float::{Format, class},
    int::IntOp,
    masks::{bounds, open_bits},
};
use crate::{
    Reason, UbKind,
    choices::{Choices, deposit},
    value::{State, Val},
};

type Operands = SmallVec<[ApInt; 3]>;

/// The most open bits, over all operands, whose settings are tried one by one.
const MAX_ENUMERATED_BITS: u32 = 6;

/// The result of `operation`. `flushes` says that denormals may be treated as zero.
pub fn apply(
    operation: &Operation,
    args: &mut [Val],
    flushes: bool,
    choices: &mut Choices,
) -> Result<Val, UbKind> {
    if let Pure::Int(op) = operation.pure
        && op.is_division()
    {
        check_division(op, &args[0], &args[1], choices)?;
    }
    if args.iter().any(Val::is_poison) {
        return Ok(Val::poison(operation.to.into()));
    }
    let mut lift = Lift { operation, flushes, choices };
    let result = if lift.choices.covers_all() { lift.cover(args) } else { lift.choose(args) };
    match result {
        Ok(value) => Ok(value),
        Err(Fault::Poison) => Ok(Val::poison(operation.to.into())),
        Err(Fault::Undefined(kind)) => Err(kind),
    }
}

/// Division is undefined if any choice makes it so.
fn check_division(
    op: IntOp,
    dividend: &Val,
    divisor: &Val,
    choices: &mut Choices,
) -> Result<(), UbKind> {
    let may_be_minimum = dividend.is_poison() && choices.covers_all()
        || !dividend.is_poison()
            && bounds(dividend, true)[0] == ApInt::signed_min(dividend.width());
    let kind = if divisor.is_poison() || divisor.least().is_zero() {
        UbKind::DivisionByZero
    } else if matches!(op, IntOp::SDiv | IntOp::SRem)
        && divisor.greatest().is_ones()
        && may_be_minimum
    {
        UbKind::DivisionOverflow
    } else {
        return Ok(());
    };
    if (dividend.state | divisor.state).contains(State::APPROXIMATE) && !divisor.is_poison() {
        choices.doubt(|| Reason::Undefined(kind));
        return Ok(());
    }
    Err(kind)
}

struct Lift<'a> {
    operation: &'a Operation,
    flushes: bool,
    choices: &'a mut Choices,
}

impl Lift<'_> {
    fn evaluate(&self, operands: &[ApInt]) -> Result<Computed, Fault> {
        self.operation.evaluate(operands, self.flushes)
    }

    /// The sign bit, if `nsz` leaves that of the result `bits` open.
    fn open_sign(&self, bits: &ApInt) -> Option<ApInt> {
        let format = Format::of(self.operation.pure.result_format()?);
        let is_zero = format.class(bits.low_u128()) & class::ZERO != 0;
        (is_zero && self.operation.flags.contains(Flags::NSZ))
            .then(|| ApInt::new(bits.width(), format.sign()))
    }

    /// The same for an operand.
    fn open_operand_sign(&self, index: usize, bits: &ApInt) -> Option<ApInt> {
        let Operation { pure, flags, .. } = *self.operation;
        let format = Format::of(pure.operand_format().filter(|_| flags.contains(Flags::NSZ))?);
        let is_zero = !pure.takes_i32(index) && format.class(bits.low_u128()) & class::ZERO != 0;
        is_zero.then(|| ApInt::new(bits.width(), format.sign()))
    }

    /// One legal result.
    fn choose(&mut self, args: &[Val]) -> Result<Val, Fault> {
        let mut operands: Operands = args.iter().map(|arg| self.choices.sample(arg)).collect();
        // LLVM's analyses keep `fabs nsz` positive, so only the signs of operands are chosen.
        for (index, operand) in operands.iter_mut().enumerate() {
            if let Some(sign) = self.open_operand_sign(index, operand)
                && self.choices.pick_bool()
            {
                *operand = &*operand ^ &sign;
            }
        }
        let Computed { mut bits, latitude } = self.evaluate(&operands)?;
        if args.iter().any(Val::is_masked) {
            let open = open_bits(self.operation, args).filter(|open| open.exact);
            if let Some(open) = open.filter(|_| self.operation.flags.is_empty()) {
                return Ok(Val::chosen(&bits & &!&open.mask, open.mask, State::UNDEF));
            }
        }
        if self.flushes && latitude == Latitude::Unknown {
            // Denormal operands have to be flushed, so this may be no legal result.
            self.choices.doubt(|| Reason::Choices);
        }
        let sign = |format: Format| ApInt::new(bits.width(), format.sign());
        let flip = match latitude {
            Latitude::Or(other) => Some(&other ^ &bits),
            Latitude::Nan(_) => self.operation.pure.result_format().map(Format::of).map(sign),
            _ => None,
        };
        if let Some(flip) = flip.filter(|_| self.choices.pick_bool()) {
            bits = &bits ^ &flip;
        }
        Ok(Val::defined(bits))
    }

    /// A result that covers every legal one.
    fn cover(&mut self, args: &mut [Val]) -> Result<Val, Fault> {
        let Operation { pure, .. } = *self.operation;
        let mut state =
            args.iter().fold(State::empty(), |state, arg| state | arg.state) & State::CHOICE;
        let samples: Operands = args.iter().map(|arg| self.choices.sample(arg)).collect();
        for (index, arg) in args.iter_mut().enumerate() {
            if let Some(sign) = self.open_operand_sign(index, &arg.least()) {
                arg.mask = &arg.mask | &sign;
                arg.state |= State::MASKED;
            }
        }
        let sample = self.evaluate(&samples)?;
        let mut mask = self.spread(&sample, &sample.bits, &mut state);
        if args.iter().any(Val::is_masked) {
            mask = &mask | &self.open(args, &sample.bits, &mut state)?;
        }
        if state.contains(State::MAYBE_POISON) {
            if matches!(pure, Pure::Int(op) if op.is_division()) {
                self.choices.doubt(|| Reason::Undefined(UbKind::DivisionByZero));
            }
            return Ok(Val::unknown(sample.bits, state));
        }
        Ok(Val::chosen(sample.bits, mask, state))
    }

    /// The bits in which `result` and the others that its latitude allows differ from `sample`.
    fn spread(&self, result: &Computed, sample: &ApInt, state: &mut State) -> ApInt {
        let width = sample.width();
        let open = match &result.latitude {
            Latitude::None => ApInt::zero(width),
            Latitude::Or(other) => {
                let differing = other ^ &result.bits;
                state.set(
                    State::APPROXIMATE,
                    state.contains(State::APPROXIMATE) || differing.count_ones() > 1,
                );
                differing
            }
            Latitude::Nan(payload) => payload | &ApInt::signed_min(width),
            Latitude::Unknown => {
                *state |= State::APPROXIMATE | self.poison_risk();
                ApInt::ones(width)
            }
        };
        let open = self.open_sign(&result.bits).map_or(open.clone(), |sign| &open | &sign);
        &open | &(&result.bits ^ sample)
    }

    /// `MAYBE_POISON` if a float that is not known exactly could make the result poison.
    fn poison_risk(&self) -> State {
        let risky = self.operation.flags.intersects(Flags::NNAN | Flags::NINF)
            || matches!(self.operation.pure, Pure::FloatToInt { saturate: false, .. });
        if risky { State::MAYBE_POISON } else { State::empty() }
    }

    /// The bits that the open bits of the operands leave open in the result.
    fn open(&mut self, args: &[Val], sample: &ApInt, state: &mut State) -> Result<ApInt, Fault> {
        let rule = open_bits(self.operation, args);
        let (candidates, complete) = self.candidates(args);
        let may_fail = !self.operation.flags.is_empty()
            || matches!(self.operation.pure, Pure::Int(op) if op.is_shift());
        let mut hull = ApInt::zero(sample.width());
        let mut distinct: SmallVec<[ApInt; 4]> = SmallVec::new();
        if may_fail || rule.as_ref().is_none_or(|rule| !rule.exact) {
            let inexact = state.contains(State::APPROXIMATE);
            for operands in product(&candidates) {
                match self.evaluate(&operands) {
                    Ok(result) => {
                        hull = &hull | &self.spread(&result, sample, state);
                        if !distinct.contains(&result.bits) {
                            distinct.push(result.bits);
                        }
                    }
                    Err(fault) if !inexact => return Err(fault),
                    Err(_) => *state |= State::MAYBE_POISON,
                }
            }
        }
        if !complete {
            // The extremes find every overflow, but not every inexact division or special float.
            let divides = matches!(self.operation.pure, Pure::Int(IntOp::UDiv | IntOp::SDiv));
            let inexact = divides && self.operation.flags.contains(Flags::EXACT);
            *state |=
                self.poison_risk() | if inexact { State::MAYBE_POISON } else { State::empty() };
        }
        let (mask, exact) = match rule {
            Some(rule) if rule.exact || !complete => (rule.mask, rule.exact),
            _ if complete => {
                let all_occur = distinct.len() == 1
                    || 1usize.checked_shl(hull.count_ones()) == Some(distinct.len());
                (hull, all_occur)
            }
            _ => (ApInt::ones(sample.width()), false),
        };
        if !exact {
            *state |= State::APPROXIMATE;
        }
        Ok(mask)
    }

    /// The values to try for each operand, and whether they stand for all: else they are extremes.
    fn candidates(&self, args: &[Val]) -> (SmallVec<[Vec<ApInt>; 3]>, bool) {
        let pure = self.operation.pure;
        // The payload of what is surely a quiet NaN has no bearing on arithmetic.
        let is_nan = |index: usize, arg: &Val| {
            let nan = pure.operand_format().map(|kind| Format::of(kind).nan());
            let moves_bits = matches!(pure, Pure::Float(op, _) if op.is_bitwise());
            !moves_bits
                && !pure.takes_i32(index)
                && nan.is_some_and(|nan| arg.least().low_u128() & nan == nan)
        };
        let open = |(index, arg): (usize, &Val)| {
            if is_nan(index, arg) { 0 } else { arg.mask.count_ones() }
        };
        let complete = args.iter().enumerate().map(open).sum::<u32>() <= MAX_ENUMERATED_BITS;
        let values = args.iter().enumerate().map(|(index, arg)| match open((index, arg)) {
            0 => vec![arg.least()],
            bits if complete => {
                (0..1 << bits).map(|setting| arg.filled(&deposit(setting, &arg.mask))).collect()
            }
            _ => bounds(arg, false).into_iter().chain(bounds(arg, true)).collect(),
        });
        (values.collect(), complete)
    }
}

/// Every way to take one value from each list.
fn product(lists: &[Vec<ApInt>]) -> impl Iterator<Item = Operands> {
    (0..lists.iter().map(Vec::len).product()).map(move |mut rest: usize| {
        let pick = |list: &Vec<ApInt>| {
            let value = list[rest % list.len()].clone();
            rest /= list.len();
            value
        };
        lists.iter().map(pick).collect()
    })
}

/// `freeze`.
pub fn freeze(value: Val, choices: &mut Choices) -> Val {
    let mut value = if value.is_poison() { Val::undef(value.width()) } else { value };
    if !value.is_masked() {
        return value;
    }
    value.bits = choices.sample(&value);
    if !choices.covers_all() {
        return Val { prov: value.prov, ..Val::defined(value.bits) };
    }
    value.state -= State::VARIES | State::MAYBE_POISON;
    value
}

/// A value that covers both `sample` and `other`, for a choice between them in state `choice`.
pub fn merge(sample: &Val, other: &Val, choice: State) -> Val {
    let state = (sample.state | other.state | choice) & State::CHOICE;
    if sample.is_poison() || other.is_poison() && !choice.contains(State::APPROXIMATE) {
        return Val::poison(sample.width());
    }
    if other.is_poison() || state.contains(State::MAYBE_POISON) {
        return Val {
            prov: sample.prov,
            ..Val::unknown(sample.bits.clone(), state | State::MAYBE_POISON)
        };
    }
    if sample == other {
        return sample.clone();
    }
    if sample.prov != other.prov {
        return Val { prov: sample.prov, ..Val::unknown(sample.bits.clone(), state) };
    }
    let mask = &(&sample.bits ^ &other.bits) | &(&sample.mask | &other.mask);
    let exact = mask.count_ones() <= 1 || mask == sample.mask || mask == other.mask;
    let state = if exact { state } else { state | State::APPROXIMATE };
    Val { prov: sample.prov, ..Val::chosen(sample.bits.clone(), mask, state) }
}
