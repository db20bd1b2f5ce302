//! Intrinsics that act on the machine rather than on values.

use miscomp_core::{Release, ir::ApInt};

use super::{Flow, Machine};
use crate::{
    Reason, UbKind,
    choices::Role,
    code::{Builtin, BuiltinCall, Operand},
    memory::{Byte, Life, Origin},
    value::{State, Val, Word},
};

impl Machine<'_> {
    /// The compiler has checked the number and the kinds of the operands.
    pub(super) fn builtin(&mut self, call: &BuiltinCall) -> Flow {
        let BuiltinCall { builtin, args, result } = call;
        match builtin {
            Builtin::Copy { overlapping, bulk } => {
                let size = self.count(&args[2])?;
                self.copy_memory(&args[0], &args[1], size, *overlapping, bulk)?;
            }
            Builtin::Set(bulk) => {
                let size = self.count(&args[2])?;
                self.set_memory(&args[0], self.read(args[1].reg, 8), size, bulk)?;
            }
            Builtin::Lifetime { starts } => self.mark_lifetime(&args[args.len() - 1], *starts),
            Builtin::StackSave => {
                let count = ApInt::new(result.width(), self.own_objects().len() as u128 + 1);
                // It only means something to `stackrestore`.
                let token = if self.choices.covers_all() {
                    Val::unknown(count, State::empty())
                } else {
                    Val::defined(count)
                };
                self.write(result.reg, &token);
            }
            Builtin::StackRestore => {
                self.require(args[0].reg, UbKind::UndefinedOperand)?;
                let kept = self.word(args[0].reg).bits.wrapping_sub(1);
                let own = self.own_objects().len();
                let dropped = own
                    .checked_sub(usize::try_from(kept).unwrap_or(usize::MAX))
                    .ok_or(UbKind::WildAccess)?;
                self.pop_objects(self.stack.len() - dropped);
            }
            Builtin::InvariantStart => {
                self.mark_invariant(&args[0], &args[1], true)?;
                // The result means nothing but to `invariant.end`, and LLVM replaces it by poison.
                self.set_pointer(
                    result,
                    if self.choices.covers_all() { Word::poison() } else { Word::int(0) },
                );
            }
            Builtin::InvariantEnd => self.mark_invariant(&args[1], &args[2], false)?,
            Builtin::Assume => {
                if self.definite(args[0].reg, 1, UbKind::FalseAssumption)?.is_zero() {
                    return Err(UbKind::FalseAssumption.into());
                }
            }
            Builtin::AssumeAligned => self.assume_aligned(args)?,
            Builtin::AssumeDereferenceable { or_null } => {
                let size = self.count(&args[1])?;
                if size > 0 {
                    let pointer = self.address(args[0].reg, args[0].width())?;
                    let size = if *or_null && pointer.bits == 0 { 0 } else { size };
                    self.check_dereferenceable(&pointer, &self.space_of(&args[0]), size, false)?;
                }
            }
            Builtin::AssumeSeparate => {
                let [a, b] =
                    [0, 1].map(|index| self.memory.root(self.word(args[index].reg).prov()));
                if a.is_some() && a == b {
                    return Err(UbKind::FalseAssumption.into());
                }
            }
            Builtin::DeclareScope => {
                if let Some(frame) =
                    self.frames.last_mut().filter(|_| self.choices.role != Role::Before)
                {
                    frame.rare().scoped.clear();
                    frame.rare().scopes_repeat = false;
                }
            }
            Builtin::Choice(sample) => {
                let open = ApInt::new(sample.width(), self.choices.covers_all().into());
                self.write(result.reg, &Val::chosen(sample.clone(), open, State::empty()));
            }
            Builtin::ObjectSize { unknown } => self.object_size(&args[0], unknown, result),
            Builtin::Trap => return self.trap(),
            Builtin::VaStart => self.start_variable_arguments(&args[0])?,
            Builtin::VaCopy => self.copy_variable_arguments(&args[0], &args[1])?,
            Builtin::VaArg { align } => self.next_variable_argument(&args[0], *align, result)?,
            Builtin::Libc { function, sign_only, tail } => {
                if *tail
                    && args
                        .iter()
                        .flat_map(|arg| self.words(arg))
                        .any(|word| self.is_own(word.prov()))
                {
                    self.suspect(UbKind::InvalidCall);
                }
                self.call_libc(*function, args, result, *sign_only)?;
            }
            Builtin::Gpu(gpu) => self.call_gpu(*gpu, args, result)?,
        }
        Ok(())
    }

    fn mark_lifetime(&mut self, pointer: &Operand, starts: bool) {
        let word = self.word(pointer.reg);
        let place =
            self.memory.pointee(&word, &self.space_of(pointer)).filter(|_| word.is_defined());
        let Some((root, offset, object)) =
            place.and_then(|(root, offset)| Some((root, offset, self.memory.object(root)?)))
        else {
            return;
        };
        let range = object.range();
        if object.life == Life::Dead || object.constant {
            self.suspect(UbKind::DeadObject);
        } else if matches!(object.origin, Origin::Stack(_)) && offset == 0 {
            self.memory.update(root, |object| {
                object.life = if starts { Life::Live } else { Life::Dormant };
                object.invariant.clear();
            });
            self.world.forget(root);
            if starts {
                self.memory.bytes.fill(range.clone(), Byte::UNDEF);
                self.charge(range.len() as u64);
                self.memory.forget_accesses(range);
            }
        } else if self.choices.covers_all() {
            // Up to LLVM 21 a marker may be put on anything, and then fills it with poison.
            self.memory.bytes.fill(range, Byte::POISON);
            self.memory.update(root, |object| object.written = true);
            if self.program.rules >= Release(22) {
                self.choices.doubt(|| {
                    Reason::unsupported("a lifetime marker on something other than an alloca")
                });
            }
        }
    }

    fn mark_invariant(&mut self, size: &Operand, pointer: &Operand, starts: bool) -> Flow {
        let size = self.count(size)?;
        let place = self.memory.pointee(&self.word(pointer.reg), &self.space_of(pointer));
        if let Some((root, offset)) = place {
            let bound = |offset: i64| u32::try_from(offset.max(0)).unwrap_or(u32::MAX);
            let range = bound(offset)..bound(offset.saturating_add_unsigned(size));
            self.memory.update(root, |object| {
                match object.invariant.iter().position(|known| *known == range) {
                    None if starts => object.invariant.push(range),
                    Some(index) if !starts => drop(object.invariant.swap_remove(index)),
                    _ => {}
                }
            });
            self.charge_invariants(root);
        }
        Ok(())
    }

    fn assume_aligned(&mut self, args: &[Operand]) -> Flow {
        let (pointer, align) = (self.address(args[0].reg, args[0].width())?, self.count(&args[1])?);
        let offset = args
            .get(2)
            .map(|offset| self.definite(offset.reg, offset.width(), UbKind::FalseAssumption))
            .transpose()?;
        let address = pointer.bits.wrapping_sub(offset.map_or(0, |offset| offset.sext(64).word(0)))
            & crate::value::low_mask(args[0].width());
        if if align.is_power_of_two() { !address.is_multiple_of(align) } else { address != 0 } {
            return Err(UbKind::FalseAssumption.into());
        }
        if self.is_chosen(pointer.prov())
            && self.memory.object(pointer.prov()).is_none_or(|object| object.align < align)
        {
            self.suspect(UbKind::FalseAssumption);
        }
        Ok(())
    }

    /// The answer is a bound that the compiler picks. The two usual ones are tried.
    fn object_size(&mut self, pointer: &Operand, unknown: &ApInt, result: &Operand) {
        self.choices.doubt(|| Reason::Choices);
        let place = self.memory.pointee(&self.word(pointer.reg), &self.space_of(pointer));
        let remaining = place.and_then(|(root, offset)| {
            u64::from(self.memory.object(root)?.size).checked_sub(offset.try_into().ok()?)
        });
        let answer = if self.choices.fork(2) == 0 {
            unknown.clone()
        } else {
            ApInt::new(result.width(), remaining.unwrap_or(0).into())
        };
        self.write(result.reg, &Val::defined(answer));
    }
}
