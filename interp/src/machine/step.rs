//! The general path: any op, on any operands.

use miscomp_core::ir::ApInt;

use super::{Flow, Machine};
use crate::{
    UbKind,
    code::{IndirectBranch, Op, Pc, Reg},
    memory::Origin,
    semantics,
    value::State,
};

impl Machine<'_> {
    /// Runs the next op. Calls and returns are common enough to stay clear of the large frame of
    /// [`Machine::carry_out`].
    #[inline]
    pub(super) fn step(&mut self) -> Flow {
        let Some(frame) = self.frames.last_mut() else { return Ok(()) };
        let (code, pc) = (frame.code.clone(), frame.pc as usize);
        frame.pc += 1;
        match &code.ops[pc] {
            Op::Call(site) if site.outside_name.is_none() => self.call(site),
            &Op::Return { src, words, cost } => {
                self.fuel.spend(cost)?;
                self.leave(src.span(words))
            }
            op => self.carry_out(op, code.flushes),
        }
    }

    #[inline(never)]
    fn carry_out(&mut self, op: &Op, flushes: bool) -> Flow {
        match op {
            Op::Calc(calc)
            | Op::Add(calc)
            | Op::Sub(calc)
            | Op::Mul(calc)
            | Op::And(calc)
            | Op::Or(calc)
            | Op::Xor(calc)
            | Op::Shl(calc)
            | Op::LShr(calc)
            | Op::AShr(calc)
            | Op::Compare(calc)
            | Op::Trunc(calc)
            | Op::ZExt(calc)
            | Op::SExt(calc)
            | Op::Narrow(calc)
            | Op::Single(calc)
            | Op::Double(calc)
            | Op::CompareAndBranch(calc) => self.calculate(calc, flushes)?,

            &Op::Move { dst, src } => self.set_word(dst, self.word(src)),
            &Op::Keep { dst, src } => {
                self.notes.poison_in_memory |=
                    self.word(src).state().intersects(State::POISON | State::MAYBE_POISON);
                self.set_word(dst, self.word(src));
            }
            &Op::Copy { dst, src, words } => {
                self.program.registers.copy_within(src.span(words), dst.index())
            }
            Op::Select(select) => self.select(select),
            &Op::Freeze { dst, src, width } => {
                let frozen = semantics::freeze(self.read(src, width), &mut self.choices);
                self.write(dst, &frozen);
            }
            &Op::Choose { dst, src } => self.choose(dst, src),
            Op::Lane(access) => self.access_lane(access),
            Op::Bitcast(operands) => self.bitcast(&operands.0, &operands.1),
            &Op::Require { reg, words } => {
                (0..words).try_for_each(|word| self.require(reg + word, UbKind::NoUndef))?
            }
            Op::Check(check) => self.check(&check.0, &check.1)?,

            Op::Alloca(alloca) => self.alloca(alloca)?,
            Op::Load(transfer)
            | Op::Load1(transfer)
            | Op::Load2(transfer)
            | Op::Load4(transfer)
            | Op::Load8(transfer)
            | Op::LoadLanes(transfer)
            | Op::LoadPointer4(transfer)
            | Op::LoadPointer8(transfer)
            | Op::Store(transfer)
            | Op::Store1(transfer)
            | Op::Store2(transfer)
            | Op::Store4(transfer)
            | Op::Store8(transfer)
            | Op::StoreLanes(transfer)
            | Op::StorePointer4(transfer)
            | Op::StorePointer8(transfer) => self.transfer(transfer)?,

            &Op::Global { dst, global } => {
                let address = self.global(global)?;
                self.set_word(dst, address);
            }
            &Op::Label { dst, function, block } => {
                let address = self.label(function, block)?;
                self.set_word(dst, address);
            }
            Op::Offset(offset) | Op::Index(_, offset) | Op::Field(_, offset) => self.offset(offset),
            Op::ComparePointers(calc, space) => self.compare_pointers(calc, *space)?,
            Op::Convert(convert) => self.convert(convert),

            &Op::Jump { to, cost } => self.jump(to, cost)?,
            &Op::Branch { condition, targets, cost } => {
                let taken = self.condition(condition, 1)?.bit(0);
                self.jump(targets[usize::from(taken)], cost)?;
            }
            Op::Switch(switch) => {
                let value = self.condition(switch.value, switch.width)?;
                let case = switch.cases.iter().find(|case| case.1 == value);
                self.jump(case.map_or(switch.default, |case| case.2), switch.cost)?;
            }
            Op::IndirectBranch(branch) => self.branch_indirectly(branch)?,
            Op::Return { .. } => unreachable!("`step` returns"),
            Op::Call(site) => self.call_outside(site)?,
            Op::CallIndirect(site) => self.call_indirectly(site)?,
            Op::Resume => self.resume(),
            Op::Builtin(call) => self.builtin(call)?,
            Op::Undefined(kind) => return Err((*kind).into()),
            Op::Undecided(reason) => return Err((**reason).clone().into()),
            Op::Doubt(reason) => self.choices.doubt(|| (**reason).clone()),

            &Op::Charge(bytes) => self.charge(bytes.into()),
            Op::Trace(result) => {
                if let Some(mut observer) = self.observer.take() {
                    observer(self, result);
                    self.observer = Some(observer);
                }
            }
            &Op::Cover(probe) => {
                self.covered.resize(self.program.probes as usize, false);
                self.coverage +=
                    usize::from(!std::mem::replace(&mut self.covered[probe as usize], true));
            }
            &Op::Compared { a, b, width } => {
                if self.notes.comparisons_left > 0 {
                    self.notes.comparisons_left -= 1;
                    let pair = (self.read(a, width).bits, self.read(b, width).bits);
                    if pair.0 != pair.1 && !self.notes.comparisons.contains(&pair) {
                        self.notes.comparisons.push(pair);
                    }
                }
            }
        }
        Ok(())
    }

    fn jump(&mut self, to: Pc, cost: u32) -> Flow {
        self.fuel.left -= i64::from(cost);
        if let Some(frame) = self.frames.last_mut() {
            frame.pc = to;
        }
        if self.fuel.left < 0 && cost > 0 { self.refuel() } else { Ok(()) }
    }

    /// The value that a branch goes by.
    fn condition(&mut self, reg: Reg, width: u32) -> Flow<ApInt> {
        let is_poison = self.word(reg).state().contains(State::POISON);
        self.definite(
            reg,
            width,
            if is_poison { UbKind::BranchOnPoison } else { UbKind::BranchOnUndef },
        )
    }

    fn branch_indirectly(&mut self, branch: &IndirectBranch) -> Flow {
        let address = self.address(branch.address.reg, branch.address.width())?;
        let function = self.site().map(|site| site.function);
        let label = self
            .memory
            .pointee(&address, &self.space_of(&branch.address))
            .filter(|(_, offset)| *offset == 0);
        let target = match label
            .and_then(|(label, _)| self.memory.object(label))
            .map(|label| label.origin)
        {
            Some(Origin::Label(owner, block)) if Some(owner) == function => {
                branch.targets.iter().find(|target| target.0 == block)
            }
            _ => None,
        };
        self.jump(target.ok_or(UbKind::WildAccess)?.1, branch.cost)
    }
}
