//! The blocks in which one variable may take a new value: its definitions, and their iterated
//! dominance frontier. Everywhere else it has the value of the nearest such block that dominates.

use std::ops::{Index, IndexMut, Range};

use smallvec::SmallVec;

use super::frontiers::Frontiers;
use crate::{
    analysis::{Dominators, Loops},
    ir::*,
};

#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub block: BlockId,
    /// The block's own definition.
    pub at_end: Option<Value>,
    pub merge: Merge,
    /// Made when it is first asked for, so that a variable has no phi where it is dead.
    pub phi: Option<InstId>,
}

/// Whether a block needs a phi if the variable is live there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Merge {
    None,
    /// Several definitions meet.
    Joins,
    /// The value leaves a loop that must be closed.
    Required,
}

#[derive(Debug)]
pub(super) struct Sites {
    sites: Vec<Site>,
    /// From each of these positions of the dominator preorder on, the nearest site that dominates.
    steps: Vec<(u32, Option<u32>)>,
    /// The positions that the sites are complete for.
    pub scope: Range<usize>,
}

impl Sites {
    /// Finds the sites within `scope`, a subtree of the dominator tree, except for a phi at its root.
    /// `numbers` is empty scratch space, and is left so.
    pub fn plan(
        scope: Range<usize>,
        definitions: &[(BlockId, Value)],
        frontiers: &mut Frontiers,
        closed_loops: Option<&Loops>,
        numbers: &mut SecondaryMap<BlockId, Option<u32>>,
    ) -> Self {
        let dominators = frontiers.dominators;
        let mut sites = Vec::with_capacity(2 * definitions.len());
        let mut add = |sites: &mut Vec<Site>, block, merge: Merge, at_end: Option<Value>| {
            let subtree = dominators.subtree(block);
            let merges_at_root = subtree.start == scope.start && merge != Merge::None;
            if subtree.is_empty() || !scope.contains(&subtree.start) || merges_at_root {
                return;
            }
            let number = *numbers[block].get_or_insert_with(|| {
                sites.push(Site { block, at_end, merge, phi: None });
                sites.len() as u32 - 1
            });
            let site = &mut sites[number as usize];
            (site.at_end, site.merge) = (at_end.or(site.at_end), merge.max(site.merge));
        };
        for &(block, value) in definitions {
            add(&mut sites, block, Merge::None, Some(value));
        }
        let mut next = 0;
        while let Some(&Site { block, .. }) = sites.get(next) {
            frontiers.take(block, &mut |join| add(&mut sites, join, Merge::Joins, None));
            let exits = closed_loops.and_then(|loops| Some(loops.exits(loops.innermost(block)?)));
            for &exit in exits.into_iter().flatten().filter(|&&e| dominators.dominates(block, e)) {
                add(&mut sites, exit, Merge::Required, None);
            }
            next += 1;
        }
        frontiers.restore();
        sites.iter().for_each(|site| numbers[site.block] = None);
        sites.sort_unstable_by_key(|site| dominators.subtree(site.block).start);
        let steps = steps(sites.iter().map(|site| dominators.subtree(site.block)));
        Self { sites, steps, scope }
    }

    /// A small subtree around `block` and the definitions outside the entry. Most variables live
    /// only there, and their frontier beyond it, which can be long, is then never walked.
    pub fn scope_around(
        block: BlockId,
        definitions: &[(BlockId, Value)],
        dominators: &Dominators,
    ) -> Option<Range<usize>> {
        /// Keeps the search short where the common dominator is far away.
        const MAX_STEPS: usize = 16;
        let position = |block: &BlockId| dominators.subtree(*block).start;
        let defining =
            definitions.iter().map(|&(block, _)| block).filter(|block| position(block) > 0);
        let blocks = defining.chain([block]);
        let last = blocks.clone().map(|block| position(&block)).max()?;
        let above =
            std::iter::successors(blocks.min_by_key(position), |&block| dominators.idom(block));
        above
            .take(MAX_STEPS)
            .map(|block| dominators.subtree(block))
            .find(|subtree| subtree.contains(&last))
    }

    /// Takes over the phis that were made under a narrower plan.
    pub fn inherit_phis(&mut self, narrower: &Self, dominators: &Dominators) {
        for &Site { block, phi, .. } in &narrower.sites {
            if let Some(site) = self.dominating(dominators.subtree(block)) {
                self[site].phi = phi;
            }
        }
    }

    /// The nearest site that dominates the block with this subtree, which may be the block itself.
    pub fn dominating(&self, subtree: Range<usize>) -> Option<usize> {
        let after = self.steps.partition_point(|&(position, _)| position as usize <= subtree.start);
        let site = self.steps[..after].last()?.1.filter(|_| !subtree.is_empty())?;
        Some(site as usize)
    }
}

/// Flattens nested ranges, sorted by start, into the positions at which the innermost one changes.
fn steps(subtrees: impl ExactSizeIterator<Item = Range<usize>>) -> Vec<(u32, Option<u32>)> {
    let mut steps = Vec::with_capacity(2 * subtrees.len() + 1);
    let mut open = SmallVec::<[(u32, u32); 16]>::new();
    let bounds = subtrees.map(|subtree| (subtree.start as u32, subtree.end as u32));
    for (site, (start, end)) in (0..).zip(bounds.chain([(u32::MAX, u32::MAX)])) {
        while let Some(&(_, closed)) = open.last().filter(|&&(_, end)| end <= start) {
            open.pop();
            steps.push((closed, open.last().map(|&(site, _)| site)));
        }
        open.push((site, end));
        steps.push((start, Some(site)));
    }
    steps
}

impl Index<usize> for Sites {
    type Output = Site;

    fn index(&self, site: usize) -> &Site {
        &self.sites[site]
    }
}

impl IndexMut<usize> for Sites {
    fn index_mut(&mut self, site: usize) -> &mut Site {
        &mut self.sites[site]
    }
}
