//! Instructions that touch memory.

use miscomp_core::{
    Release,
    ir::{Access, AtomicOrdering, Flags, InstId, InstKind, IntPredicate, RmwOp, Value},
    target::Role as SpaceRole,
};

use super::{Compiler, Lowered, Rule, inst::format};
use crate::{
    Reason,
    choices::Role,
    code::{AccessDetail, AccessId, Alloca, Op, Operand, Reg, Select, Transfer},
    memory::{Intent, Order, SpaceInfo},
    semantics::{Pure, float::FloatOp, int::IntOp},
    shape,
    value::Val,
};

impl Compiler<'_, '_> {
    pub(super) fn alloca(&mut self, id: InstId, result: &Operand) -> Lowered {
        let InstKind::Alloca { allocated, count, align, .. } = self.body[id].kind else {
            return Ok(());
        };
        if let Some(slot) = self.homes.slot(id.into()) {
            let undef = self.literal(Val::undef(shape::scalar(self.ctx, allocated)?.width))?;
            self.copy(slot, undef, 1);
            return Ok(());
        }
        let layout = self.ctx.layout_of(allocated);
        if !layout.fixed {
            return Err(Reason::unsupported("scalable vectors"));
        }
        let space = self.space_of(result)?;
        let alloca = Alloca {
            dst: result.clone(),
            size: layout.alloc_size,
            count: count.map(|count| self.operand(count)).transpose()?,
            align: align.bytes(),
            space,
            home: self.program.spaces.stack_home(space.number),
            dormant: self.homes.has_lifetime(id),
        };
        self.emit(Op::Alloca(Box::new(alloca)));
        Ok(())
    }

    pub(super) fn load(
        &mut self,
        id: InstId,
        pointer: Value,
        access: Access,
        result: &Operand,
    ) -> Lowered {
        if let Some(slot) = self.homes.slot(pointer) {
            self.copy(result.reg, slot, 1);
            return Ok(());
        }
        let pointer = self.operand(pointer)?;
        let space = self.space_of(&pointer)?;
        self.transfer(id, result, pointer.reg, space, access, false);
        self.check_metadata(id, result);
        Ok(())
    }

    /// What `!range`, `!nonnull` and their kin promise of the result of a load or a call.
    pub(super) fn check_metadata(&mut self, id: InstId, result: &Operand) {
        if !self.body[id].metadata.is_empty() {
            let mut rule = Rule::of_metadata(self.module, &self.body[id].metadata);
            rule.is_binding = self.program.rules < Release(16);
            self.check(result, rule);
        }
    }

    pub(super) fn store(
        &mut self,
        id: InstId,
        value: Value,
        pointer: Value,
        access: Access,
    ) -> Lowered {
        let value = self.operand(value)?;
        match self.homes.slot(pointer) {
            Some(dst) if self.program.role == Role::Before => {
                self.emit(Op::Keep { dst, src: value.reg })
            }
            Some(dst) => self.copy(dst, value.reg, 1),
            None => {
                let pointer = self.operand(pointer)?;
                let space = self.space_of(&pointer)?;
                self.transfer(id, &value, pointer.reg, space, access, true);
            }
        }
        Ok(())
    }

    /// Emits a load or a store with the promises of instruction `id`.
    pub(super) fn transfer(
        &mut self,
        id: InstId,
        value: &Operand,
        pointer: Reg,
        space: SpaceInfo,
        access: Access,
        write: bool,
    ) {
        let (shape, aliasing) = (&value.shape, self.aliasing(id));
        let intent = Intent {
            size: shape.size.into(),
            align: access.align.bytes(),
            write,
            atomic: access.atomic.is_some(),
            volatile: access.volatile,
            invariant: aliasing.invariant,
            tag: aliasing.tag,
        };
        let synchronizes = access.atomic.is_some_and(|atomic| {
            atomic.ordering > AtomicOrdering::Monotonic
                && atomic.scope.is_none_or(|scope| self.ctx[scope] != *"singlethread")
        });
        // Only a comparison observes volatile accesses.
        let ordinary = access.atomic.is_none()
            && (!access.volatile || self.program.role == Role::Alone)
            && !intent.invariant
            && aliasing.scopes.is_none()
            && space.role != SpaceRole::Constant
            && intent.align <= 1 << 16
            && space.width <= 64
            && !shape.padded;
        let transfer = Transfer {
            value: value.reg,
            pointer,
            class: space.class(),
            align_mask: (intent.align - 1) as u16,
            tag: intent.tag,
            order: Order::of(self.ctx.layout()),
            detail: AccessId(self.program.accesses.len() as u32),
        };
        self.program.accesses.push(AccessDetail {
            shape: shape.clone(),
            space,
            intent,
            synchronizes,
            scopes: aliasing.scopes,
        });
        let is_word =
            |field: &shape::Field| field.is_whole() && matches!(field.bytes, 1 | 2 | 4 | 8);
        let [load, store]: [fn(Transfer) -> Op; 2] = match &shape.fields[..] {
            fields if !ordinary || fields.is_empty() || !fields.iter().all(is_word) => {
                [Op::Load, Op::Store]
            }
            [field] => match (field.is_pointer(), field.bytes) {
                (false, 1) => [Op::Load1, Op::Store1],
                (false, 2) => [Op::Load2, Op::Store2],
                (false, 4) => [Op::Load4, Op::Store4],
                (false, _) => [Op::Load8, Op::Store8],
                (true, 4) => [Op::LoadPointer4, Op::StorePointer4],
                (true, 8) => [Op::LoadPointer8, Op::StorePointer8],
                (true, _) => [Op::Load, Op::Store],
            },
            fields
                if fields
                    .iter()
                    .any(|field| field.is_pointer() || field.bytes != fields[0].bytes) =>
            {
                [Op::Load, Op::Store]
            }
            _ => [Op::LoadLanes, Op::StoreLanes],
        };
        self.emit(if write { store(transfer) } else { load(transfer) });
    }

    pub(super) fn read_modify_write(
        &mut self,
        id: InstId,
        op: RmwOp,
        pointer: Value,
        value: Value,
        access: Access,
        old: &Operand,
    ) -> Lowered {
        let (pointer, value) = (self.operand(pointer)?, self.operand(value)?);
        let space = self.space_of(&pointer)?;
        self.transfer(id, old, pointer.reg, space, access, false);
        let new = self.duplicate(&value)?;
        for lane in (0..new.shape.fields.len()).filter(|_| op != RmwOp::Xchg) {
            let updated = self.modified(op, old, [old.lane(lane), value.lane(lane)])?;
            self.copy(new.lane(lane), updated, crate::value::words_for(old.width()));
        }
        self.transfer(id, &new, pointer.reg, space, access, true);
        Ok(())
    }

    /// What `atomicrmw` stores, from the old value and the operand.
    fn modified(
        &mut self,
        op: RmwOp,
        like: &Operand,
        args @ [old, value]: [Reg; 2],
    ) -> Lowered<Reg> {
        let width = like.width();
        let float = |op| Pure::Float(op, format(like));
        let pure = match op {
            RmwOp::Xchg => return Ok(value),
            RmwOp::Add => Pure::Int(IntOp::Add),
            RmwOp::Sub => Pure::Int(IntOp::Sub),
            RmwOp::And => Pure::Int(IntOp::And),
            RmwOp::Or => Pure::Int(IntOp::Or),
            RmwOp::Xor => Pure::Int(IntOp::Xor),
            RmwOp::Max => Pure::Int(IntOp::SMax),
            RmwOp::Min => Pure::Int(IntOp::SMin),
            RmwOp::UMax => Pure::Int(IntOp::UMax),
            RmwOp::UMin => Pure::Int(IntOp::UMin),
            RmwOp::USubSat => Pure::Int(IntOp::USubSat),
            RmwOp::FAdd => float(FloatOp::Add),
            RmwOp::FSub => float(FloatOp::Sub),
            RmwOp::FMax => float(FloatOp::MaxNum),
            RmwOp::FMin => float(FloatOp::MinNum),
            RmwOp::FMaximum => float(FloatOp::Maximum),
            RmwOp::FMinimum => float(FloatOp::Minimum),
            RmwOp::Nand => {
                let both = [self.arithmetic(IntOp::And, &args, width)?, self.int(width, -1)?];
                return self.arithmetic(IntOp::Xor, &both, width);
            }
            RmwOp::UIncWrap => {
                let (zero, one) = (self.int(width, 0)?, self.int(width, 1)?);
                let next = self.arithmetic(IntOp::Add, &[old, one], width)?;
                return self.choose(IntPredicate::Uge, args, width, [next, zero], width);
            }
            RmwOp::UDecWrap => {
                // Zero wraps to the greatest value, so one comparison covers both cases.
                let one = self.int(width, 1)?;
                let previous = self.arithmetic(IntOp::Sub, &[old, one], width)?;
                return self.arithmetic(IntOp::UMin, &[previous, value], width);
            }
            RmwOp::USubCond => {
                let difference = self.arithmetic(IntOp::Sub, &args, width)?;
                return self.choose(IntPredicate::Uge, args, width, [old, difference], width);
            }
        };
        self.value(pure, &args, width, width)
    }

    /// The second of `arms` if the predicate holds of `operands`, else the first.
    pub(super) fn choose(
        &mut self,
        predicate: IntPredicate,
        operands: [Reg; 2],
        from: u32,
        arms: [Reg; 2],
        width: u32,
    ) -> Lowered<Reg> {
        let condition = self.value(Pure::Compare(predicate), &operands, from, 1)?;
        let dst = self.temporary(width)?;
        self.emit(Op::Select(Select { dst, condition, arms, width }));
        Ok(dst)
    }

    pub(super) fn compare_exchange(&mut self, id: InstId, result: &Operand) -> Lowered {
        let InstKind::CmpXchg { ptr, expected, new, access, weak, .. } = self.body[id].kind else {
            return Ok(());
        };
        let (pointer, expected, new) =
            (self.operand(ptr)?, self.operand(expected)?, self.operand(new)?);
        let space = self.space_of(&pointer)?;
        self.exchanges = true;
        if weak && self.program.role == Role::Before {
            // It never fails spuriously here, so a run in which it does is not covered.
            self.doubt(Reason::Choices);
        }
        let old = Operand { reg: result.reg, shape: new.shape.clone() };
        let succeeded = Operand {
            reg: result.lane(1),
            shape: self.program.shape(miscomp_core::ir::TypeId::I1)?,
        };
        self.transfer(id, &old, pointer.reg, space, access, false);
        self.compare(IntPredicate::Eq, Flags::empty(), &old, &expected, &succeeded);
        self.emit(Op::Choose { dst: succeeded.reg, src: succeeded.reg });
        self.when(succeeded.reg, |compiler| {
            compiler.transfer(id, &new, pointer.reg, space, access, true);
            Ok(())
        })
    }
}
