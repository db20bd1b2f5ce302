//! Subscripts as source code has them: sums in a narrow type, and windows of several elements.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use crate::{
    features::Feature,
    smith::{Need, Place, Risk, Smith, Val},
};

/// What the subscripts of a few accesses to one table share.
struct Sum {
    terms: SmallVec<[Val; 3]>,
    flags: Flags,
    extension: CastOp,
}

impl Smith<'_> {
    /// Accesses `a[i + j + k]` for a few neighbouring constants `k`. The table has an element for
    /// each value of the subscript's type, so a sum that wraps lands far from its neighbour.
    pub fn subscript_statement(&mut self) {
        let width = self.dice.between(2, 5);
        let (ty, write) = (self.ctx_mut().int_ty(width), self.dice.chance(35));
        let mut table = self.array_of_at_least(1 << width, write);
        let place = table.place().expect("an array");
        let (element, stride) = (place.view, self.stride_of(place.view));
        let anywhere = place.moved(0, (1 << width) - 1, stride, element);
        if !self.accessible(anywhere, element) {
            return;
        }
        let sum = self.forked(|smith| smith.sum_of(ty));
        if sum.extension == CastOp::SExt {
            table = self.stepped(table, element, 1 << (width - 1), element);
        }
        let first = self.dice.pick(&[-2, -1, -1, 0, 0, 1]);
        for constant in first..first + self.dice.pick(&[2, 2, 3, 4]) {
            let subscript = self.subscript(&sum, constant);
            let index_ty = self.index_ty(table.ty);
            let index = self.resize(subscript, index_ty, sum.extension);
            let pointer = self.gep_within(element, table, &[index], true, anywhere);
            if write { self.store_new(pointer, element) } else { self.read(pointer, element) }
        }
    }

    fn sum_of(&mut self, ty: TypeId) -> Sum {
        let (flags, extension) = self.dice.pick(&[
            (Flags::NUW, CastOp::ZExt),
            (Flags::NSW, CastOp::SExt),
            (Flags::empty(), CastOp::ZExt),
            (Flags::empty(), CastOp::SExt),
        ]);
        // No constant makes a sum of zeros wrap, and the compiler cannot know that they are.
        let holds = !flags.is_empty() && !self.sometimes(Feature::Daring);
        let terms = (0..self.dice.between(1, 3)).map(|_| match holds {
            true => self.parameter(ty, Need::AtMost(0)),
            false => self.variable(ty, Risk::None),
        });
        Sum { terms: terms.collect(), flags, extension }
    }

    /// The terms and the constant, added up in any order.
    fn subscript(&mut self, sum: &Sum, constant: i32) -> Val {
        let mut parts: SmallVec<[Val; 4]> = sum.terms.iter().copied().collect();
        if constant != 0 {
            let at = self.dice.between(1, parts.len() as u32) as usize;
            parts.insert(at, self.int(parts[0].ty, constant));
        }
        while parts.len() > 1 {
            let at = self.dice.below(parts.len() as u32 - 1) as usize;
            let added = self.binary(BinaryOp::Add, parts[at], parts.remove(at + 1));
            parts[at] = self.flag(added, sum.flags);
        }
        parts[0]
    }

    /// A vector of the elements of an array, at a variable index that is a multiple of its lanes.
    pub fn window(&mut self, array: Val) -> Option<(Val, TypeId)> {
        let place = array.place()?;
        let object = self.objects[place.object];
        let element = object.element.filter(|&it| self.dense_element(place.view) == Some(it))?;
        let vector = self.vector_of(element);
        let (lanes, size) = (self.member_count(vector), self.size_of(vector));
        let last = (object.room(place) / size).checked_sub(1).filter(|&last| last > 0)?;
        if !self.accessible(Place { view: element, ..place }.moved(0, last, size, element), vector)
        {
            return None;
        }
        let ty = self.index_ty(array.ty);
        let number = self.index(ty, last);
        let index = match self.dice.flip() && lanes.is_power_of_two() {
            true => self.binary_with(BinaryOp::Shl, number, lanes.ilog2()),
            false => self.binary_with(BinaryOp::Mul, number, lanes),
        };
        let index = index.at_most(number.max * lanes);
        let target = place.moved(0, number.max, size, element);
        Some((self.gep_within(element, array, &[index], true, target), vector))
    }
}
