use super::{Cfg, Dominators, Lists};
use crate::ir::{BlockId, SecondaryMap};

/// The natural loops of a function, each named by its header. A cycle with several entries is none.
#[derive(Clone, Debug)]
pub struct Loops {
    innermost: SecondaryMap<BlockId, Option<BlockId>>,
    nests: SecondaryMap<BlockId, Nest>,
    exits: Lists<BlockId, BlockId>,
}

/// A loop and those inside it have the numbers `start..start + size`.
#[derive(Clone, Copy, Debug, Default)]
struct Nest {
    parent: Option<BlockId>,
    start: u32,
    size: u32,
}

impl Loops {
    /// The loops of `cfg`.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut loops = Self {
            innermost: SecondaryMap::new(),
            nests: SecondaryMap::new(),
            exits: Lists::group(0, std::iter::empty()),
        };
        loops.discover(cfg, dominators);
        loops.number(dominators);
        let mut exits = Vec::new();
        for &block in cfg.rpo() {
            for &succ in cfg.succs(block) {
                let around =
                    std::iter::successors(loops.innermost[block], |&h| loops.nests[h].parent);
                let left = around.take_while(|&header| !loops.contains(header, succ));
                exits.extend(left.map(|header| (header, succ)));
            }
        }
        loops.exits = Lists::group(cfg.block_count(), exits.iter().copied());
        loops
    }

    /// Walks back from the latches of each header, inner loops first.
    fn discover(&mut self, cfg: &Cfg, dominators: &Dominators) {
        // Leads from a block towards the header of the outermost loop found around it so far.
        let mut outer = SecondaryMap::<BlockId, Option<BlockId>>::new();
        let mut work = Vec::new();
        for &header in dominators.preorder().iter().rev() {
            let preds = |block| cfg.preds(block).iter().copied().filter(|&p| cfg.is_reachable(p));
            work.extend(preds(header).filter(|&pred| dominators.dominates(header, pred)));
            if !work.is_empty() {
                self.innermost[header] = Some(header);
                self.nests[header].size = 1;
            }
            while let Some(mut block) = work.pop() {
                while let Some(next) = outer[block] {
                    outer[block] = Some(header);
                    block = next;
                }
                if block == header {
                    continue;
                }
                outer[block] = Some(header);
                if *self.innermost[block].get_or_insert(header) == block {
                    self.nests[block].parent = Some(header);
                    self.nests[header].size += self.nests[block].size;
                }
                work.extend(preds(block));
            }
        }
    }

    fn number(&mut self, dominators: &Dominators) {
        let mut next_inside = SecondaryMap::<BlockId, u32>::new();
        let mut next_outermost = 0;
        for &header in dominators.preorder() {
            if self.innermost[header] == Some(header) {
                let nest = &mut self.nests[header];
                let next =
                    nest.parent.map_or(&mut next_outermost, |parent| &mut next_inside[parent]);
                nest.start = *next;
                *next += nest.size;
                next_inside[header] = nest.start + 1;
            }
        }
    }

    /// The header of the smallest loop that holds `block`.
    pub fn innermost(&self, block: BlockId) -> Option<BlockId> {
        self.innermost[block]
    }

    /// Whether `block` is in the loop of `header`, or in one inside it.
    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        let Nest { start, size, .. } = self.nests[header];
        self.innermost[block].is_some_and(|own| self.nests[own].start.wrapping_sub(start) < size)
    }

    /// The target of each edge that leaves the loop of `header`.
    pub fn exits(&self, header: BlockId) -> &[BlockId] {
        &self.exits[header]
    }
}
