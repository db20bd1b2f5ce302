//! Dominance frontiers, without storing them: together they can be quadratic in the function.
//!
//! The frontier of a block is made of the targets of the edges that start in its dominator subtree
//! and end no deeper than the block itself (Sreedhar and Gao, "A linear time algorithm for placing
//! phi-nodes", 1995). With the edges sorted by source, a subtree is a range, and a tree of minimum
//! depths finds the edges that qualify without visiting the others. So the cost for one variable
//! follows the number of its phis, not the size of the function.

use std::ops::Range;

use crate::{
    analysis::{Cfg, Dominators},
    ir::BlockId,
};

const TAKEN: u32 = u32::MAX;

#[derive(Debug)]
pub(super) struct Frontiers<'a> {
    pub dominators: &'a Dominators,
    /// The targets of the edges that are not in the dominator tree, by the preorder of their source.
    targets: Vec<BlockId>,
    /// Where in `targets` the edges from each position of the preorder start.
    first_edge: Vec<usize>,
    /// A binary heap of the least depth among the targets under each node.
    depths: Vec<u32>,
    undo: Vec<(usize, u32)>,
}

impl<'a> Frontiers<'a> {
    pub fn new(cfg: &Cfg, dominators: &'a Dominators) -> Self {
        let mut targets = Vec::with_capacity(cfg.rpo().len());
        let mut first_edge = Vec::with_capacity(cfg.rpo().len() + 1);
        for &block in dominators.preorder() {
            first_edge.push(targets.len());
            targets.extend(cfg.succs(block).iter().filter(|&&s| dominators.idom(s) != Some(block)));
        }
        first_edge.push(targets.len());
        let leaves = targets.len().next_power_of_two();
        let mut depths = vec![TAKEN; 2 * leaves];
        for (depth, &target) in depths[leaves..].iter_mut().zip(&targets) {
            *depth = dominators.depth(target);
        }
        for node in (1..leaves).rev() {
            depths[node] = depths[2 * node].min(depths[2 * node + 1]);
        }
        Self { dominators, targets, first_edge, depths, undo: Vec::new() }
    }

    /// Visits the frontier of `block`, except for edges that were taken since the last `restore`.
    pub fn take(&mut self, block: BlockId, visit: &mut impl FnMut(BlockId)) {
        let subtree = self.dominators.subtree(block);
        let (leaves, depth) = (self.depths.len() / 2, self.dominators.depth(block));
        let Range { mut start, mut end } =
            leaves + self.first_edge[subtree.start]..leaves + self.first_edge[subtree.end];
        while start < end {
            if start % 2 == 1 {
                self.take_under(start, depth, visit);
            }
            if end % 2 == 1 {
                self.take_under(end - 1, depth, visit);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
    }

    /// The nodes above `node` keep a depth that may be too low, which only costs them a visit.
    fn take_under(&mut self, node: usize, depth: u32, visit: &mut impl FnMut(BlockId)) {
        if self.depths[node] > depth {
            return;
        }
        self.undo.push((node, self.depths[node]));
        self.depths[node] = match node.checked_sub(self.depths.len() / 2) {
            Some(edge) => {
                visit(self.targets[edge]);
                TAKEN
            }
            None => {
                self.take_under(2 * node, depth, visit);
                self.take_under(2 * node + 1, depth, visit);
                self.depths[2 * node].min(self.depths[2 * node + 1])
            }
        };
    }

    pub fn restore(&mut self) {
        while let Some((node, depth)) = self.undo.pop() {
            self.depths[node] = depth;
        }
    }
}
