//! The fast path: ops on defined scalars of up to 64 bits, and on memory that holds only those.
//!
//! It states no meaning of its own. It calls the shared semantics, or moves bits, and hands over to
//! [`Machine::step`] the moment that anything is poison, open or in need of a closer look.

use miscomp_core::ir::FloatKind;

use super::Machine;
use crate::{
    choices::Role,
    code::{AccessDetail, Builtin, BuiltinCall, Calc, Op, Pc, Reg, Step, Transfer, is_equality},
    memory::{Memory, Order, TagId},
    semantics::{
        Pure, float,
        int::{self, Int, IntOp, Narrow},
    },
    value::{Prov, State, Word, low_mask, sign_extend},
};

/// Why the fast path has stopped.
pub enum Pause {
    /// The next op needs the general path.
    Slow,
    /// The fuel is used up, at the start of a block.
    Tired,
}

/// The register file, without bounds checks: they cost a third of the run time.
struct Registers<'a>(&'a mut [Word]);

#[allow(unsafe_code, reason = "measured on the benchmark programs")]
impl Registers<'_> {
    #[inline(always)]
    fn get(&self, reg: Reg) -> &Word {
        debug_assert!(reg.index() < self.0.len());
        // SAFETY: the compiler only puts registers into ops that it has reserved in this file, for
        // a module that the verifier accepts, and the file never shrinks.
        unsafe { self.0.get_unchecked(reg.index()) }
    }

    /// Sets a register to a value without a mask.
    #[inline(always)]
    fn set(&mut self, reg: Reg, bits: u64, meta: u64) {
        debug_assert!(reg.index() < self.0.len());
        // SAFETY: as in `get`.
        let word = unsafe { self.0.get_unchecked_mut(reg.index()) };
        (word.bits, word.meta) = (bits, meta);
    }

    #[inline(always)]
    fn copy(&mut self, dst: Reg, src: Reg) {
        let word = self.get(src);
        if word.is_defined() {
            self.set(dst, word.bits, word.meta)
        } else {
            self.0[dst.index()] = *word
        }
    }

    /// The first `N` operands, if they are plain bits.
    #[inline(always)]
    fn operands<const N: usize>(&self, calc: &Calc) -> Option<[Narrow; 3]> {
        let (a, b, c) =
            (self.get(calc.args[0]), self.get(calc.args[1.min(N - 1)]), self.get(calc.args[N - 1]));
        let narrow = |word: &Word| Narrow { bits: word.bits, width: calc.operation.from.into() };
        if a.meta | b.meta | c.meta == 0 { Some([narrow(a), narrow(b), narrow(c)]) } else { None }
    }

    #[inline(always)]
    fn int<const N: usize>(&mut self, calc: &Calc, op: IntOp) -> Option<()> {
        let [a, b, c] = self.operands::<N>(calc)?;
        let result = int::evaluate(op, calc.operation.flags, &a, &b, &c).ok()?;
        self.set(calc.dst, result.bits, 0);
        Some(())
    }

    #[inline(never)]
    fn any_int(&mut self, calc: &Calc) -> Option<()> {
        let Pure::Int(op) = calc.operation.pure else { return None };
        self.int::<3>(calc, op)
    }

    #[inline(always)]
    fn compare(&mut self, calc: &Calc, a: &Narrow, b: &Narrow) -> Option<bool> {
        let Pure::Compare(predicate) = calc.operation.pure else { return None };
        let holds = int::compare(predicate, calc.operation.flags, a, b).ok()?;
        self.set(calc.dst, holds.into(), 0);
        Some(holds)
    }

    #[inline(always)]
    fn resize(
        &mut self,
        calc: &Calc,
        resize: impl FnOnce(&Narrow, u32) -> Option<Narrow>,
    ) -> Option<()> {
        let [value, ..] = self.operands::<1>(calc)?;
        self.set(calc.dst, resize(&value, calc.operation.to.into())?.bits, 0);
        Some(())
    }

    #[inline(always)]
    fn compare_pointers(&mut self, calc: &Calc, covers_all: bool) -> Option<()> {
        let (a, b, width) = (*self.get(calc.args[0]), *self.get(calc.args[1]), calc.operation.from);
        let same_object = a.meta == b.meta
            && matches!(calc.operation.pure, Pure::Compare(predicate) if is_equality(predicate));
        let plain = a.is_defined() && b.is_defined() && width == calc.operation.to && width <= 64;
        let narrow = |word: Word| Narrow { bits: word.bits, width: width.into() };
        if plain && (same_object || !covers_all) {
            self.compare(calc, &narrow(a), &narrow(b)).map(drop)
        } else {
            None
        }
    }

    #[inline(always)]
    fn offset(&mut self, step: &Step, index: i64, memory: &Memory) -> Option<()> {
        let base = *self.get(step.base);
        let (offset, overflowed) = index.overflowing_mul(step.scale.into());
        let address = base.bits.wrapping_add_signed(offset);
        if step.unflagged && base.is_defined() {
            self.set(step.dst, address & low_mask(step.pointer_width.into()), base.meta);
            return Some(());
        }
        // Within the bounds of one object, no flag can be broken but `nuw`.
        let view = memory.views.get(base.prov().index())?;
        let within = |address: u64| address.wrapping_sub(view.base) <= view.size;
        let fits = u64::from(view.key as u32) == base.meta && within(base.bits) && within(address);
        (fits && !overflowed && (offset >= 0 || !step.nuw))
            .then(|| self.set(step.dst, address, base.meta))
    }
}

/// An access whose bytes need no closer look.
#[derive(Clone, Copy)]
struct Place {
    at: usize,
    tag: TagId,
    order: Order,
}

impl Place {
    #[inline(always)]
    fn of(
        registers: &Registers,
        memory: &Memory,
        transfer: &Transfer,
        size: u64,
        write: bool,
    ) -> Option<Self> {
        let pointer = registers.get(transfer.pointer);
        let (view, offset) =
            memory.unchecked(pointer, transfer.class, size, transfer.align_mask.into(), write)?;
        Some(Self {
            at: view.start as usize + offset as usize,
            tag: transfer.tag,
            order: transfer.order,
        })
    }

    #[inline(always)]
    fn note_type<const N: usize>(self, memory: &mut Memory, write: bool) -> Option<()> {
        match self.tag {
            TagId::NONE => Some(()),
            tag => memory.tbaa.touch_routinely::<N>(self.at, tag, write),
        }
    }

    /// The bits, if every byte is in `state`.
    #[inline(always)]
    fn load<const N: usize>(self, memory: &mut Memory, state: State) -> Option<u64> {
        let range = self.at..self.at + N;
        self.note_type::<N>(memory, false)?;
        let bytes = memory.bytes.data.get(range.clone())?.first_chunk::<N>()?;
        (memory.bytes.state.get(range)? == [state.bits(); N]).then(|| self.decode(bytes))
    }

    #[inline(always)]
    fn store<const N: usize>(self, memory: &mut Memory, bits: u64, state: State) -> Option<()> {
        let range = self.at..self.at + N;
        self.note_type::<N>(memory, true)?;
        *memory.bytes.data.get_mut(range.clone())?.first_chunk_mut()? = self.encode::<N>(bits);
        *memory.bytes.state.get_mut(range)?.first_chunk_mut()? = [state.bits(); N];
        Some(())
    }

    #[inline(always)]
    fn decode<const N: usize>(self, bytes: &[u8; N]) -> u64 {
        let mut raw = [0; 8];
        raw[..N].copy_from_slice(bytes);
        self.order.arrange(u64::from_le_bytes(raw), N)
    }

    #[inline(always)]
    fn encode<const N: usize>(self, bits: u64) -> [u8; N] {
        let raw = self.order.arrange(bits, N).to_le_bytes();
        std::array::from_fn(|index| raw[index])
    }

    #[inline(always)]
    fn transfer_lanes<const N: usize>(
        self,
        lanes: &mut [Word],
        memory: &mut Memory,
        write: bool,
    ) -> Option<()> {
        let range = self.at..self.at + lanes.len() * N;
        if self.tag != TagId::NONE {
            let mut starts = range.clone().step_by(N);
            starts.try_for_each(|at| Self { at, ..self }.note_type::<N>(memory, write))?;
        }
        let data = memory.bytes.data.get_mut(range.clone())?.as_chunks_mut::<N>().0;
        let states = memory.bytes.state.get_mut(range)?.as_chunks_mut::<N>().0;
        for ((lane, data), state) in lanes.iter_mut().zip(data).zip(states) {
            match write {
                true if lane.meta == 0 => (*data, *state) = (self.encode(lane.bits), [0; N]),
                false if *state == [0; N] => (lane.bits, lane.meta) = (self.decode(data), 0),
                _ => return None,
            }
        }
        Some(())
    }
}

#[inline(always)]
fn load<const N: usize>(
    registers: &mut Registers,
    memory: &mut Memory,
    transfer: &Transfer,
) -> Option<()> {
    let bits = Place::of(registers, memory, transfer, N as u64, false)?
        .load::<N>(memory, State::empty())?;
    registers.set(transfer.value, bits, 0);
    Some(())
}

#[inline(always)]
fn store<const N: usize>(
    registers: &Registers,
    memory: &mut Memory,
    transfer: &Transfer,
) -> Option<()> {
    let value = Some(registers.get(transfer.value)).filter(|value| value.meta == 0)?;
    Place::of(registers, memory, transfer, N as u64, true)?.store::<N>(
        memory,
        value.bits,
        State::empty(),
    )
}

#[inline(always)]
fn load_pointer<const N: usize>(
    registers: &mut Registers,
    memory: &mut Memory,
    transfer: &Transfer,
) -> Option<()> {
    let place = Place::of(registers, memory, transfer, N as u64, false)?;
    let Some(bits) = place.load::<N>(memory, State::POINTER) else {
        // Zeros are null, but to `before` they may be a place where the input should hold a pointer.
        let is_null = !memory.covers_all && place.load::<N>(memory, State::empty()) == Some(0);
        return is_null.then(|| registers.set(transfer.value, 0, 0));
    };
    let provs = memory.bytes.prov.get(place.at..)?.first_chunk::<N>()?;
    (*provs == [provs[0]; N] && !Prov(provs[0]).is_loan())
        .then(|| registers.set(transfer.value, bits, provs[0].into()))
}

#[inline(always)]
fn store_pointer<const N: usize>(
    registers: &Registers,
    memory: &mut Memory,
    transfer: &Transfer,
) -> Option<()> {
    let place = Place::of(registers, memory, transfer, N as u64, true)?;
    let value =
        Some(registers.get(transfer.value)).filter(|value| value.meta < Prov::LOAN.into())?;
    place.store::<N>(memory, value.bits, State::POINTER)?;
    *memory.bytes.prov.get_mut(place.at..)?.first_chunk_mut::<N>()? = [value.prov().0; N];
    Some(())
}

/// Loads or stores several scalars of one size. If it gives up midway, the general path starts over.
#[inline(never)]
fn transfer_lanes(
    registers: &mut Registers,
    memory: &mut Memory,
    details: &[AccessDetail],
    transfer: &Transfer,
    write: bool,
) -> Option<()> {
    let shape = &details.get(transfer.detail.0 as usize)?.shape;
    let start = Place::of(registers, memory, transfer, shape.size.into(), write)?;
    let lanes = registers.0.get_mut(transfer.value.span(shape.words))?;
    match shape.fields.first()?.bytes {
        1 => start.transfer_lanes::<1>(lanes, memory, write),
        2 => start.transfer_lanes::<2>(lanes, memory, write),
        4 => start.transfer_lanes::<4>(lanes, memory, write),
        _ => start.transfer_lanes::<8>(lanes, memory, write),
    }
}

/// A short `memcpy` or `memmove` between bytes that do not overlap. Long ones have to spend fuel.
#[inline(never)]
fn copy(registers: &Registers, memory: &mut Memory, call: &BuiltinCall, alone: bool) -> Option<()> {
    let (Builtin::Copy { bulk, .. }, [to, from, size, _]) = (&call.builtin, &call.args[..]) else {
        return None;
    };
    let size = Some(registers.get(size.reg))
        .filter(|word| word.meta == 0 && word.bits <= 256 && size.shape.words == 1)?
        .bits;
    let at = |end: usize, pointer: Reg| {
        let (view, offset) = memory.unchecked(
            registers.get(pointer),
            bulk.classes?[end],
            size,
            bulk.aligns[end] - 1,
            end == 0,
        )?;
        Some(view.start as usize + offset as usize)
    };
    let (to, from, size) = (at(0, to.reg)?, at(1, from.reg)?, size as usize);
    (to.abs_diff(from) >= size).then(|| {
        memory.bytes.copy_within(from..from + size, to);
        if alone {
            memory.tbaa.clear(to..to + size);
        }
    })
}

impl Machine<'_> {
    /// Runs ops of the innermost frame for as long as each is simple.
    #[inline(never)]
    pub(super) fn run_fast(&mut self) -> Pause {
        let Some(frame) = self.frames.last_mut() else { return Pause::Slow };
        let (ops, memory) = (&frame.code.ops[..], &mut self.memory);
        let registers = &mut Registers(&mut self.program.registers);
        let (covers_all, alone) =
            (self.choices.role == Role::Before, self.choices.role == Role::Alone);
        let (mut pc, mut fuel) = (frame.pc as usize, self.fuel.left);

        let pause = loop {
            macro_rules! jump {
                ($to:expr, $cost:expr) => {{
                    (pc, fuel) = ($to as usize, fuel - i64::from($cost));
                    if fuel < 0 && $cost > 0 {
                        break Pause::Tired;
                    }
                    continue;
                }};
            }
            macro_rules! float {
                ($real:ty, $kind:expr, $calc:expr) => {
                    registers.operands::<3>($calc).and_then(|args| {
                        let bits = float::quick::<$real>(
                            &$calc.operation,
                            $kind,
                            [args[0].bits, args[1].bits, args[2].bits],
                            alone,
                        )?;
                        registers.set($calc.dst, bits, 0);
                        Some(())
                    })
                };
            }
            #[allow(unsafe_code, reason = "measured on the benchmark programs")]
            // SAFETY: code ends with a jump, and the compiler only makes targets that lie within it.
            let op = unsafe { ops.get_unchecked(pc) };
            let done = match op {
                Op::Add(calc) => registers.int::<2>(calc, IntOp::Add),
                Op::Sub(calc) => registers.int::<2>(calc, IntOp::Sub),
                Op::Mul(calc) => registers.int::<2>(calc, IntOp::Mul),
                Op::And(calc) => registers.int::<2>(calc, IntOp::And),
                Op::Or(calc) => registers.int::<2>(calc, IntOp::Or),
                Op::Xor(calc) => registers.int::<2>(calc, IntOp::Xor),
                Op::Shl(calc) => registers.int::<2>(calc, IntOp::Shl),
                Op::LShr(calc) => registers.int::<2>(calc, IntOp::LShr),
                Op::AShr(calc) => registers.int::<2>(calc, IntOp::AShr),
                Op::Narrow(calc) => registers.any_int(calc),
                Op::Trunc(calc) => registers
                    .resize(calc, |value, to| int::trunc(calc.operation.flags, value, to).ok()),
                Op::ZExt(calc) => registers
                    .resize(calc, |value, to| int::zext(calc.operation.flags, value, to).ok()),
                Op::SExt(calc) => registers.resize(calc, |value, to| Some(value.sext(to))),
                Op::Single(calc) => float!(f32, FloatKind::Float, calc),
                Op::Double(calc) => float!(f64, FloatKind::Double, calc),
                Op::Compare(calc) => registers
                    .operands::<2>(calc)
                    .and_then(|[a, b, _]| registers.compare(calc, &a, &b))
                    .map(drop),
                Op::CompareAndBranch(calc) => {
                    let holds = registers
                        .operands::<2>(calc)
                        .and_then(|[a, b, _]| registers.compare(calc, &a, &b));
                    match (holds, &ops[pc + 1]) {
                        (Some(true), Op::Branch { targets, cost, .. }) => jump!(targets[1], *cost),
                        (Some(false), Op::Branch { targets, cost, .. }) => jump!(targets[0], *cost),
                        _ => None,
                    }
                }
                Op::ComparePointers(calc, _) => registers.compare_pointers(calc, covers_all),

                &Op::Move { dst, src } => {
                    registers.copy(dst, src);
                    Some(())
                }
                &Op::Keep { dst, src }
                | &Op::Choose { dst, src }
                | &Op::Freeze { dst, src, width: ..=64 } => {
                    registers.get(src).is_defined().then(|| registers.copy(dst, src))
                }
                &Op::Copy { dst, src, words } => {
                    (0..words).for_each(|word| registers.copy(dst + word, src + word));
                    Some(())
                }
                Op::Select(select) => {
                    let condition = *registers.get(select.condition);
                    (condition.meta == 0 && select.width <= 64).then(|| {
                        registers.copy(select.dst, select.arms[condition.bits as usize & 1])
                    })
                }
                Op::Check(check) if !covers_all || check.1.concerns_bits_only() => check
                    .0
                    .shape
                    .fields
                    .iter()
                    .all(|field| {
                        check.1.admits(registers.get(check.0.reg + field.word), field, memory)
                    })
                    .then_some(()),
                &Op::Cover(probe) => {
                    self.covered.get(probe as usize).copied().unwrap_or(false).then_some(())
                }
                Op::Compared { .. } => (self.notes.comparisons_left == 0).then_some(()),
                &Op::Require { reg, words: 1 } => registers.get(reg).is_defined().then_some(()),

                Op::Load1(transfer) => load::<1>(registers, memory, transfer),
                Op::Load2(transfer) => load::<2>(registers, memory, transfer),
                Op::Load4(transfer) => load::<4>(registers, memory, transfer),
                Op::Load8(transfer) => load::<8>(registers, memory, transfer),
                Op::LoadPointer4(transfer) => load_pointer::<4>(registers, memory, transfer),
                Op::LoadPointer8(transfer) => load_pointer::<8>(registers, memory, transfer),
                Op::LoadLanes(transfer) => {
                    transfer_lanes(registers, memory, &self.program.accesses, transfer, false)
                }
                Op::Store1(transfer) => store::<1>(registers, memory, transfer),
                Op::Store2(transfer) => store::<2>(registers, memory, transfer),
                Op::Store4(transfer) => store::<4>(registers, memory, transfer),
                Op::Store8(transfer) => store::<8>(registers, memory, transfer),
                Op::StorePointer4(transfer) => store_pointer::<4>(registers, memory, transfer),
                Op::StorePointer8(transfer) => store_pointer::<8>(registers, memory, transfer),
                Op::StoreLanes(transfer) => {
                    transfer_lanes(registers, memory, &self.program.accesses, transfer, true)
                }
                Op::Builtin(call) => copy(registers, memory, call, alone),
                Op::Field(step, _) => registers.offset(step, step.index.into(), memory),
                Op::Index(step, _) => {
                    let index = *registers.get(Reg(step.index));
                    if index.meta == 0 {
                        registers.offset(
                            step,
                            sign_extend(index.bits, step.index_width.into()),
                            memory,
                        )
                    } else {
                        None
                    }
                }

                &Op::Jump { to, cost } => jump!(to, cost),
                &Op::Branch { condition, targets, cost } => match *registers.get(condition) {
                    Word { bits: 0, meta: 0, .. } => jump!(targets[0], cost),
                    Word { meta: 0, .. } => jump!(targets[1], cost),
                    _ => None,
                },
                Op::Switch(switch)
                    if switch.width <= 64 && registers.get(switch.value).meta == 0 =>
                {
                    let case = switch
                        .cases
                        .binary_search_by_key(&registers.get(switch.value).bits, |case| case.0);
                    jump!(case.map_or(switch.default, |index| switch.cases[index].2), switch.cost)
                }
                _ => None,
            };
            if done.is_none() {
                break Pause::Slow;
            }
            pc += 1;
        };
        (frame.pc, self.fuel.left) = (pc as Pc, fuel);
        pause
    }
}
