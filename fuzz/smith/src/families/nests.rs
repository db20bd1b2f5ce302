//! How the iterations of loops index memory, and the hints that ask passes to transform them.

use miscomp_core::ir::*;

use crate::{
    features::Feature,
    smith::{Smith, Val},
};

/// Loop properties, each with the values that it may have.
const HINTS: &[(&str, &[u32])] = &[
    ("llvm.loop.unroll.count", &[2, 2, 3, 4, 8]),
    ("llvm.loop.unroll.count", &[2, 4]),
    ("llvm.loop.unroll.enable", &[]),
    ("llvm.loop.unroll.full", &[]),
    ("llvm.loop.unroll_and_jam.count", &[2, 4]),
    ("llvm.loop.vectorize.width", &[2, 4, 8]),
    ("llvm.loop.vectorize.width", &[2, 4]),
    ("llvm.loop.interleave.count", &[1, 2, 4]),
    ("llvm.loop.vectorize.predicate.enable", &[1]),
    ("llvm.loop.distribute.enable", &[1]),
];

impl Smith<'_> {
    /// Sometimes attaches `!llvm.loop` to the branch that ends the current block.
    pub fn hint_at_loop(&mut self) {
        if !self.sometimes(Feature::LoopHints) {
            return;
        }
        let node = self.shop.module.metadata.push(MdNode::tuple([]));
        let mut operands = vec![Metadata::Node(node)];
        for _ in 0..self.dice.between(1, 2) {
            let (name, values) = self.dice.pick(HINTS);
            let ty = if name.ends_with(".enable") { TypeId::I1 } else { TypeId::I32 };
            let value = self
                .dice
                .pick_any(values)
                .map(|it| Metadata::Const(self.ctx_mut().int(ty, it.into())));
            let name = Metadata::String(self.ctx_mut().symbol(name));
            operands.push(Metadata::Node(
                self.shop.module.metadata.push(MdNode::tuple([name].into_iter().chain(value))),
            ));
        }
        self.shop.module.metadata[node] = MdNode { distinct: true, ..MdNode::tuple(operands) };
        let branch = self.body().terminator(self.frame.block).expect("a back edge");
        self.attach(Val::new(branch, TypeId::VOID), "llvm.loop", node);
    }

    /// An element of an array that the counters of the enclosing loops index.
    pub fn swept_element(&mut self, counter: Val, write: bool) -> (Val, TypeId) {
        let outer =
            self.frame.outer_counter.filter(|outer| (outer.max + 1) * (counter.max + 1) <= 128);
        let index = match outer.filter(|_| self.dice.chance(60)) {
            Some(outer) => self.row_major(outer, counter),
            None => counter,
        };
        let (scale, ahead) =
            (self.dice.pick(&[1, 1, 1, 1, 1, 2, 3]), self.dice.pick(&[0, 0, 0, 1, 1, 2, 4]));
        let last = scale * index.max + ahead;
        let array = self.array_of_at_least(last + 1, write);
        let (place, ty) = (array.place().expect("an array"), self.index_ty(array.ty));
        // C computes a subscript in the counter's type, and widens it afterwards.
        let is_roomy = last.checked_shr(self.width(index.ty) - 1).unwrap_or(0) == 0;
        let mut index =
            if is_roomy && self.dice.flip() { index } else { self.resize_index(index, ty) };
        if self.dice.chance(10) {
            let top = self.int(index.ty, index.max);
            index = self.without_wrapping(BinaryOp::Sub, top, index);
        }
        for (op, amount, neutral) in [(BinaryOp::Mul, scale, 1), (BinaryOp::Add, ahead, 0)] {
            if amount != neutral {
                let amount = self.int(index.ty, amount);
                index = self.without_wrapping(op, index, amount);
            }
        }
        let index = self.resize_index(index.at_most(last), ty);
        let moved = place.moved(0, last, self.stride_of(place.view), place.view);
        (self.gep_within(place.view, array, &[index], true, moved), place.view)
    }

    /// `row * columns + column`, with the two counters in either role.
    fn row_major(&mut self, outer: Val, inner: Val) -> Val {
        let (row, column) = if self.dice.chance(70) { (outer, inner) } else { (inner, outer) };
        let ty = if row.ty == column.ty && self.width(row.ty) > 8 { row.ty } else { TypeId::I32 };
        let (row, column) = (self.resize_index(row, ty), self.resize_index(column, ty));
        let columns = self.int(ty, column.max + 1);
        let start = self.without_wrapping(BinaryOp::Mul, row, columns);
        self.without_wrapping(BinaryOp::Add, start, column)
            .at_most(row.max * columns.max + column.max)
    }

    fn without_wrapping(&mut self, op: BinaryOp, lhs: Val, rhs: Val) -> Val {
        let (result, flags) = (self.binary(op, lhs, rhs), self.some_of(Flags::NUW | Flags::NSW));
        self.flag(result, flags)
    }
}
