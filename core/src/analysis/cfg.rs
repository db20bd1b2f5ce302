use super::Lists;
use crate::ir::{BlockId, Body, EntityRef};

const UNREACHED: u32 = u32::MAX;

/// The edges between the blocks of a function, and a depth-first walk from its entry.
#[derive(Clone, Debug)]
pub struct Cfg {
    succs: Lists<BlockId, BlockId>,
    preds: Lists<BlockId, BlockId>,
    rpo: Vec<BlockId>,
    /// The reachable blocks in preorder, each with the position of its parent in the walk.
    pub(super) preorder: Vec<(BlockId, u32)>,
    /// The position of each block in `preorder`.
    positions: Vec<u32>,
}

impl Cfg {
    /// The graph of `body`. A block without a terminator has no successors.
    pub fn new(body: &Body) -> Self {
        let mut edges = Vec::with_capacity(2 * body.order.len());
        for &block in &body.order {
            if let Some(&last) = body[block].insts.last() {
                body[last].kind.for_each_successor(|succ| edges.push((block, succ)));
            }
        }
        Self::from_edges(body.blocks.len(), body.order.first().copied(), &edges)
    }

    /// Any graph whose nodes are numbered below `blocks`.
    pub(crate) fn from_edges(
        blocks: usize,
        entry: Option<BlockId>,
        edges: &[(BlockId, BlockId)],
    ) -> Self {
        let mut cfg = Self {
            succs: Lists::group(blocks, edges.iter().copied()),
            preds: Lists::group(blocks, edges.iter().map(|&(from, to)| (to, from))),
            rpo: Vec::with_capacity(blocks),
            preorder: Vec::with_capacity(blocks),
            positions: vec![UNREACHED; blocks],
        };
        if let Some(entry) = entry {
            cfg.walk(entry);
        }
        cfg
    }

    fn walk(&mut self, entry: BlockId) {
        self.positions[entry.index()] = 0;
        self.preorder.push((entry, 0));
        let mut stack = Vec::with_capacity(self.rpo.capacity());
        stack.push((entry, self.succs[entry].iter()));
        while let Some((block, rest)) = stack.last_mut() {
            if let Some(&succ) = rest.find(|succ| self.positions[succ.index()] == UNREACHED) {
                self.positions[succ.index()] = self.preorder.len() as u32;
                self.preorder.push((succ, self.positions[block.index()]));
                stack.push((succ, self.succs[succ].iter()));
            } else {
                self.rpo.push(*block);
                stack.pop();
            }
        }
        self.rpo.reverse();
    }

    /// The target of each edge that leaves `block`, so a block may come up twice.
    #[inline]
    pub fn succs(&self, block: BlockId) -> &[BlockId] {
        &self.succs[block]
    }

    /// The source of each edge that enters `block`, reachable or not, in the order of the function.
    /// A block that branches here twice is listed twice in a row.
    #[inline]
    pub fn preds(&self, block: BlockId) -> &[BlockId] {
        &self.preds[block]
    }

    /// The reachable blocks in reverse postorder: each comes after all that dominate it.
    #[inline]
    pub fn rpo(&self) -> &[BlockId] {
        &self.rpo
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position(block).is_some()
    }

    #[inline]
    pub(super) fn position(&self, block: BlockId) -> Option<u32> {
        self.positions.get(block.index()).copied().filter(|&position| position != UNREACHED)
    }

    /// One more than the highest block id.
    pub(crate) fn block_count(&self) -> usize {
        self.positions.len()
    }
}
