//! The part of the C library that is modelled. None of it reaches the host.

mod heap;
mod names;
mod printf;
mod stdio;
mod string;

use std::cmp::Ordering;

use miscomp_core::ir::ApInt;

pub use self::names::{Known, Libc, is_known_to_llvm, lookup, math};
use crate::{
    Reason, UbKind,
    code::Operand,
    machine::{Flow, Machine},
    value::{State, Val, Word},
};

/// The status that a shell reports for SIGABRT.
pub const ABORTED: i32 = 134;

impl Machine<'_> {
    /// [`lookup`] has checked the signature.
    pub fn call_libc(
        &mut self,
        function: Libc,
        args: &[Operand],
        result: &Operand,
        sign_only: bool,
    ) -> Flow {
        match function {
            Libc::Heap(function) => self.call_heap(function, args, result),
            Libc::Stdio(function) => self.call_stdio(function, args, result),
            Libc::String(function) => self.call_string(function, args, result),
            Libc::Compare { bounded, stops_at_nul, ordered } => {
                let (mut difference, state) = self.compare_memory(args, bounded, stops_at_nul)?;
                if !ordered && difference != 0 && self.choices.either() {
                    difference = -difference;
                }
                let order = self.ordering(
                    ApInt::signed(result.width(), difference.into()),
                    state,
                    sign_only,
                );
                self.write(result.reg, &order);
                Ok(())
            }
            Libc::Int(function) => {
                let value = self.integer(&args[0])?;
                self.set_int(result, function(&value).into());
                Ok(())
            }
            Libc::Exit => {
                let status = self.integer(&args[0])?;
                self.exit(status.word(0) as i32)
            }
            Libc::Abort => self.exit(ABORTED),
            Libc::Sort => self.sort(args),
        }
    }

    /// What a comparison of bytes in `state` may return. Only the sign of `difference` is specified.
    fn ordering(&mut self, difference: ApInt, state: State, sign_only: bool) -> Val {
        let width = difference.width();
        if state.contains(State::POISON) {
            return Val::poison(width);
        }
        match self.choices.covers_all() {
            true if !state.is_empty() => Val::unknown(difference, state & State::CHOICE),
            true if difference.is_negative() => {
                Val::chosen(difference, ApInt::low_bits(width, width - 1), State::empty())
            }
            true if !difference.is_zero() && !sign_only => {
                // No mask stands for all that is positive, so the run forks over the highest bit.
                let own = width - 1 - difference.leading_zeros();
                let top = (own + width - 1 - self.choices.fork(width - 1)) % (width - 1);
                let sample = if top == own { difference } else { ApInt::new(width, 1).shl(top) };
                Val::chosen(sample, ApInt::low_bits(width, top), State::empty())
            }
            _ => Val::defined(difference),
        }
    }

    fn integer(&mut self, operand: &Operand) -> Flow<ApInt> {
        self.definite(operand.reg, operand.width(), UbKind::UndefinedOperand)
    }

    /// `qsort`. Which elements it compares, and where equal ones end up, is not specified.
    fn sort(&mut self, args: &[Operand]) -> Flow {
        self.choices.doubt(|| Reason::Choices);
        let (count, size) = (self.count(&args[1])?, self.count(&args[2])?);
        let total = count.checked_mul(size).ok_or(UbKind::OutOfBounds)?;
        if total == 0 {
            return Ok(());
        }
        let (base, space) = (self.address(args[0].reg, args[0].width())?, self.space_of(&args[0]));
        let compare = self
            .function_at(&args[3])?
            .filter(|&function| !self.program.module.bodies[function].is_declaration());
        let compare =
            compare.ok_or_else(|| Reason::unsupported("qsort with an outside comparison"))?;
        self.reach(&base, &space, crate::memory::Intent::write(total))?;

        // A merge sort by hand, since a comparison may fail or be inconsistent.
        let mut order: Vec<u64> = (0..count).collect();
        for width in std::iter::successors(Some(1), |width| Some(width * 2))
            .take_while(|width| *width < count as usize)
        {
            let runs = std::mem::take(&mut order);
            for run in runs.chunks(2 * width) {
                let (mut left, mut right) = run.split_at(width.min(run.len()));
                while let ([first, ..], [second, ..]) = (left, right) {
                    self.invoke(
                        compare,
                        &[first, second]
                            .map(|index| Word::pointer(base.bits + index * size, base.prov())),
                    )?;
                    let answer = self
                        .result
                        .first()
                        .filter(|word| word.is_defined())
                        .ok_or(UbKind::UndefinedOperand)?;
                    let side = if (answer.bits as i32).cmp(&0) == Ordering::Greater {
                        &mut right
                    } else {
                        &mut left
                    };
                    order.extend(side.split_off_first());
                }
                order.extend(left.iter().chain(right));
            }
        }
        let (at, size) =
            (self.reach(&base, &space, crate::memory::Intent::write(total))?.at, size as usize);
        let unsorted = self.memory.bytes.slice(at..at + total as usize);
        for (position, index) in order.into_iter().enumerate() {
            self.memory.bytes.copy_from(
                &unsorted,
                index as usize * size..(index as usize + 1) * size,
                at + position * size,
            );
        }
        Ok(())
    }
}
