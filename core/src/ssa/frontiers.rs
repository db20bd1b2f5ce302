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
    ir::{BlockId, EntityRef},
};

const TAKEN: u32 = u32::MAX;

#[derive(Debug)]
pub(super) struct Frontiers<'a> {
    pub dominators: &'a Dominators,
    /// The targets of the edges that are not in the dominator tree, by the preorder of their source.
    targets: Vec<BlockId>,
    /// Where in `targets` the edges from each position of the preorder start.
    first_edge: Vec<u32>,
    /// A binary heap of minima. Its leaves hold, for each edge, the least depth of a block that it
    /// counts for. A block that also dominates an earlier edge to the same target has that one.
    depths: Vec<u32>,
    undo: Vec<(usize, u32)>,
}

impl<'a> Frontiers<'a> {
    pub fn new(cfg: &Cfg, dominators: &'a Dominators) -> Self {
        let (mut targets, mut least_depths) = (Vec::new(), Vec::new());
        let mut first_edge = Vec::with_capacity(cfg.rpo().len() + 1);
        // The positions of the dominators of the current block, and of the latest edge to each block.
        let mut above = Vec::new();
        let mut latest = vec![None; cfg.block_count()];
        for (position, &block) in (0u32..).zip(dominators.preorder()) {
            first_edge.push(targets.len() as u32);
            above.truncate(dominators.depth(block) as usize);
            above.push(position);
            for &target in cfg.succs(block) {
                let earlier = latest[target.index()].replace(position);
                let shared = above.partition_point(|&dominator| Some(dominator) <= earlier);
                let least_depth = dominators.depth(target).max(shared as u32);
                if least_depth <= dominators.depth(block) {
                    targets.push(target);
                    least_depths.push(least_depth);
                }
            }
        }
        first_edge.push(targets.len() as u32);
        let leaves = targets.len().next_power_of_two();
        let mut depths = vec![TAKEN; 2 * leaves];
        depths[leaves..][..least_depths.len()].copy_from_slice(&least_depths);
        for node in (1..leaves).rev() {
            depths[node] = depths[2 * node].min(depths[2 * node + 1]);
        }
        Self { dominators, targets, first_edge, depths, undo: Vec::new() }
    }

    /// Visits the frontier of `block`, except for edges that were taken since the last `restore`.
    pub fn take(&mut self, block: BlockId, visit: &mut impl FnMut(BlockId)) {
        let subtree = self.dominators.subtree(block);
        let (leaves, depth) = (self.depths.len() / 2, self.dominators.depth(block));
        let Range { mut start, mut end } = leaves + self.first_edge[subtree.start] as usize
            ..leaves + self.first_edge[subtree.end] as usize;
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
