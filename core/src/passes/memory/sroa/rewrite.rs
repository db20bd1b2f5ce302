//! Carries out a [`Plan`]: each register becomes an alloca that is only loaded and stored whole.

use std::ops::Range;

use smallvec::SmallVec;

use super::{
    bits::{convert, extract, splat, widen},
    plan::{Home, Plan},
    slices::{Lanes, Slice, Slices, Use, locate},
};
use crate::{
    builder::{Builder, Built},
    ir::*,
    passes::{
        edit::{byte_offset, rebuild, suffixed},
        memory::slots::Slots,
        query::argument_align,
    },
    ssa::Replacements,
};

/// Returns whether anything left memory. An alloca that nothing accesses any more is left for
/// promotion to remove.
pub(super) fn rewrite(b: &mut Builder, slots: &Slots, slices: &Slices, plan: &Plan) -> Built<bool> {
    let mut rewriter = Rewriter { plan, registers: vec![None; plan.homes.len()] };
    let changing = slices.slices.iter().filter(|slice| rewriter.changes(slice));
    let (starts, accesses): (Vec<_>, Vec<_>) = changing.partition(|slice| slice.kind == Use::Start);
    if accesses.is_empty() && slices.void.is_empty() {
        return Ok(false);
    }
    let mut slice_of = SecondaryMap::<InstId, Option<&Slice>>::new();
    starts.into_iter().chain(accesses).for_each(|slice| slice_of[slice.inst] = Some(slice));
    let mut replacements = Replacements::default();
    for &inst in &slices.void {
        let ty = b.body()[inst].ty;
        if ty == TypeId::VOID {
            replacements.remove(inst)
        } else {
            replacements.replace(inst, b.ctx().poison(ty).into())
        }
    }
    rewriter.add_registers(b, slots)?;
    rebuild(b, |b, inst| match slice_of[inst] {
        Some(slice) => rewriter.rewrite(b, slice, &mut replacements),
        None => {
            b.place(inst);
            Ok(())
        }
    })?;
    replacements.apply(b.body_mut());
    Ok(true)
}

struct Rewriter<'a> {
    plan: &'a Plan,
    /// The new alloca of each cell that has one.
    registers: Vec<Option<Value>>,
}

/// One end of a copy.
#[derive(Clone, Copy)]
struct End {
    pointer: Value,
    align: Align,
    /// Its first cell, unless it is other memory.
    cell: Option<usize>,
}

impl Rewriter<'_> {
    fn changes(&self, Slice { range, kind, .. }: &Slice) -> bool {
        let leaves = |range| {
            self.plan.homes[self.plan.cells(&range)].iter().any(|&home| home != Home::Memory)
        };
        leaves(range.clone())
            || matches!(*kind, Use::Link(from) if leaves(from..from + (range.end - range.start)))
    }

    fn add_registers(&mut self, b: &mut Builder, slots: &Slots) -> Built<()> {
        let entry = b.body().order[0];
        let rest = std::mem::take(&mut b.body_mut()[entry].insts);
        b.at_end(entry);
        for (cell, &home) in self.plan.homes.iter().enumerate() {
            let ty = match home {
                Home::Memory | Home::Nowhere => continue,
                Home::Byte => TypeId::I8,
                Home::Scalar(ty) | Home::Lane { vector: ty, lane: 0 } => ty,
                Home::Lane { .. } => {
                    self.registers[cell] = self.registers[cell - 1];
                    continue;
                }
            };
            let (slot, offset) = locate(self.plan.cuts[cell]);
            let name = b.body()[slots.slots[slot].alloca].name;
            let (register, name) = (b.alloca(ty)?, suffixed(b.ctx(), name, offset));
            register.as_inst().into_iter().for_each(|register| b.body_mut()[register].name = name);
            self.registers[cell] = Some(register);
        }
        b.body_mut()[entry].insts.extend(rest);
        Ok(())
    }

    fn rewrite(
        &self,
        b: &mut Builder,
        slice: &Slice,
        replacements: &mut Replacements,
    ) -> Built<()> {
        let Slice { inst, ref range, kind } = *slice;
        let (cells, old) = (self.plan.cells(range), b.body()[inst].kind.clone());
        match (kind, &old) {
            (Use::Load(ty), _) => replacements.replace(inst, self.load(b, range, ty)?),
            (Use::Store(_), &InstKind::Store { value, .. }) => self.store(b, range, value)?,
            (Use::Clear, &InstKind::Store { ptr, access, .. }) => {
                let byte = b.ctx().undef(TypeId::I8).into();
                self.fill(
                    b,
                    End { pointer: ptr, align: access.align, cell: Some(cells.start) },
                    cells,
                    byte,
                )?;
            }
            (Use::Start, _) => {
                b.place(inst);
                cells.into_iter().try_for_each(|cell| self.clear(b, cell))?;
            }
            (_, InstKind::Call(call)) => {
                let end = |index, cell| End {
                    pointer: call.args[index],
                    align: argument_align(&b.module.ctx, call, index),
                    cell,
                };
                let (to, from) = match kind {
                    Use::Fill => {
                        let to = end(0, Some(cells.start));
                        return self.fill(b, to, cells, call.args[1]);
                    }
                    Use::CopyOut => (None, Some(cells.start)),
                    Use::Link(from) => {
                        (Some(cells.start), Some(self.plan.cells(&(from..from)).start))
                    }
                    _ => (Some(cells.start), None),
                };
                let (to, from) = (end(0, to), end(1, from));
                self.copy(b, to, from, cells)?;
            }
            _ => unreachable!("a slice is of the kind of its instruction"),
        }
        Ok(())
    }

    /// The type that a cell is read and written as; `None` unless it has a register.
    fn ty(&self, ctx: &Context, cell: usize) -> Option<TypeId> {
        match self.plan.homes[cell] {
            Home::Memory | Home::Nowhere => None,
            Home::Scalar(ty) => Some(ty),
            Home::Byte => Some(TypeId::I8),
            Home::Lane { vector, .. } => Some(ctx.scalar_of(vector)),
        }
    }

    fn register(&self, cell: usize) -> Value {
        self.registers[cell].expect("the cell has a register")
    }

    fn read(&self, b: &mut Builder, cell: usize) -> Built {
        if let Home::Lane { vector, lane } = self.plan.homes[cell] {
            let (whole, lane) =
                (b.load(vector, self.register(cell))?, b.int(TypeId::I32, lane.into()));
            return b.extract_element(whole, lane);
        }
        b.load(
            self.ty(&b.module.ctx, cell).expect("a cell that is read has a register"),
            self.register(cell),
        )
    }

    fn write(&self, b: &mut Builder, cell: usize, mut value: Value) -> Built<()> {
        if let Home::Lane { vector, lane } = self.plan.homes[cell] {
            let (whole, lane) =
                (b.load(vector, self.register(cell))?, b.int(TypeId::I32, lane.into()));
            value = b.insert_element(whole, value, lane)?;
        }
        b.store(value, self.register(cell)).map(drop)
    }

    fn clear(&self, b: &mut Builder, cell: usize) -> Built<()> {
        let undef = self.ty(&b.module.ctx, cell).map(|ty| b.ctx().undef(ty));
        undef.map_or(Ok(()), |undef| self.write(b, cell, undef.into()))
    }

    /// The vector register whose lanes are exactly those of an access.
    fn whole_vector(
        &self,
        ctx: &Context,
        range: &Range<u64>,
        lanes: Lanes,
    ) -> Option<(TypeId, Value)> {
        let cells = self.plan.cells(range);
        let Home::Lane { vector, lane: 0 } = self.plan.homes[cells.start] else { return None };
        let fits = ctx.lanes(vector) == Some(lanes.count) && cells.len() == lanes.count as usize;
        fits.then(|| (vector, self.register(cells.start)))
    }

    fn load(&self, b: &mut Builder, range: &Range<u64>, ty: TypeId) -> Built {
        let lanes = Lanes::of(&b.module.ctx, ty);
        if let Some((vector, register)) = self.whole_vector(&b.module.ctx, range, lanes) {
            let whole = b.load(vector, register)?;
            return convert(b, whole, ty);
        }
        let mut result = b.ctx().poison(ty).into();
        for (index, lane) in (0..).zip(lanes.ranges(range.start)) {
            let parts = self.plan.cells(&lane).map(|cell| self.read(b, cell));
            let parts = parts.collect::<Built<SmallVec<[_; 8]>>>()?;
            let value = widen(b, &parts, lanes.ty)?;
            if lanes.ty == ty {
                return Ok(value);
            }
            let index = b.int(TypeId::I32, index);
            result = b.insert_element(result, value, index)?;
        }
        Ok(result)
    }

    fn store(&self, b: &mut Builder, range: &Range<u64>, value: Value) -> Built<()> {
        let lanes = Lanes::of(&b.module.ctx, b.type_of(value));
        if let Some((vector, register)) = self.whole_vector(&b.module.ctx, range, lanes) {
            let whole = convert(b, value, vector)?;
            return b.store(whole, register).map(drop);
        }
        for (index, lane) in (0..).zip(lanes.ranges(range.start)) {
            let index = b.int(TypeId::I32, index);
            let scalar =
                if lanes.ty == b.type_of(value) { value } else { b.extract_element(value, index)? };
            for cell in self.plan.cells(&lane) {
                if let Some(ty) = self.ty(&b.module.ctx, cell) {
                    let part = extract(b, scalar, self.plan.cuts[cell] - lane.start, ty)?;
                    self.write(b, cell, part)?;
                }
            }
        }
        Ok(())
    }

    fn fill(&self, b: &mut Builder, to: End, cells: Range<usize>, byte: Value) -> Built<()> {
        for cell in cells.clone() {
            match self.ty(&b.module.ctx, cell) {
                Some(_) if b.module.ctx.is_undef_or_poison(byte) => self.clear(b, cell)?,
                Some(ty) => splat(b, byte, ty).and_then(|value| self.write(b, cell, value))?,
                None => {}
            }
        }
        for run in self.runs(cells, |index| self.home(to, index) == Home::Memory) {
            let (address, len) = (to.at(b, run.start)?, length(b, &run));
            b.memset(address, byte, len)?;
        }
        Ok(())
    }

    fn home(&self, end: End, index: usize) -> Home {
        end.cell.map_or(Home::Memory, |first| self.plan.homes[first + index])
    }

    /// The byte offsets of each run among `cells` for whose indices `holds` is true.
    fn runs(&self, cells: Range<usize>, holds: impl Fn(usize) -> bool) -> Vec<Range<u64>> {
        let mut runs = Vec::<Range<u64>>::new();
        let offset = |index| self.plan.cuts[cells.start + index] - self.plan.cuts[cells.start];
        for index in (0..cells.len()).filter(|&index| holds(index)) {
            match runs.last_mut() {
                Some(run) if run.end == offset(index) => run.end = offset(index + 1),
                _ => runs.push(offset(index)..offset(index + 1)),
            }
        }
        runs
    }

    /// `cells` are those of either end, since both are cut alike. All is read before any is written.
    fn copy(&self, b: &mut Builder, to: End, from: End, cells: Range<usize>) -> Built<()> {
        let offset = |index| self.plan.cuts[cells.start + index] - self.plan.cuts[cells.start];
        let register = |ctx: &Context, end: End, index| {
            end.cell.and_then(|first| Some((first + index, self.ty(ctx, first + index)?)))
        };
        let mut values = Vec::with_capacity(cells.len());
        for index in (0..cells.len()).filter(|&index| self.home(to, index) != Home::Nowhere) {
            match (register(&b.module.ctx, from, index), register(&b.module.ctx, to, index)) {
                (Some((cell, _)), _) => values.push((index, self.read(b, cell)?)),
                (None, Some((_, ty))) => {
                    let (address, align) = from.at(b, offset(index))?;
                    values.push((index, b.load_with(ty, address, Access::plain(align))?));
                }
                (None, None) => {}
            }
        }
        for (index, value) in values {
            let is_byte = self.home(from, index) == Home::Byte;
            if let Some((cell, ty)) = register(&b.module.ctx, to, index) {
                let value = if is_byte { splat(b, value, ty)? } else { convert(b, value, ty)? };
                self.write(b, cell, value)?;
                continue;
            }
            let (address, align) = to.at(b, offset(index))?;
            if is_byte {
                let len = length(b, &(offset(index)..offset(index + 1)));
                b.memset((address, align), value, len)?;
            } else {
                b.store_with(value, address, Access::plain(align))?;
            }
        }
        let stays =
            |index| self.home(to, index) == Home::Memory && self.home(from, index) == Home::Memory;
        for run in self.runs(cells.clone(), stays) {
            let (to, from, len) = (to.at(b, run.start)?, from.at(b, run.start)?, length(b, &run));
            b.memcpy(to, from, len)?;
        }
        Ok(())
    }
}

impl End {
    fn at(self, b: &mut Builder, offset: u64) -> Built<(Value, Align)> {
        Ok((byte_offset(b, self.pointer, offset)?, self.align.at_offset(offset)))
    }
}

fn length(b: &mut Builder, run: &Range<u64>) -> Value {
    b.int(TypeId::I64, (run.end - run.start).into())
}
