//! Dominators by Lengauer and Tarjan's algorithm with path compression ("A fast algorithm for
//! finding dominators in a flowgraph", 1979), which takes O(E log V) on every graph.

use super::Cfg;
use crate::ir::{BlockId, EntityRef};

const NONE: u32 = u32::MAX;

/// The dominator tree of a function. Every query takes constant time.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<BlockId>,
}

/// A block and those that it dominates are `preorder[start..start + size]`.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    idom: Option<BlockId>,
    start: u32,
    /// Zero for an unreachable block.
    size: u32,
    depth: u32,
}

impl Dominators {
    /// The tree of `cfg`.
    pub fn new(cfg: &Cfg) -> Self {
        let vertices = Forest::solve(cfg);
        let block = |vertex: usize| cfg.preorder[vertex].0;
        let mut nodes = vec![Node::default(); cfg.block_count()];
        // A dominator precedes what it dominates in the walk, so one sweep each way suffices.
        for vertex in (0..vertices.len()).rev() {
            let node = block(vertex).index();
            nodes[node].size += 1;
            if vertex > 0 {
                let idom = block(vertices[vertex].idom as usize);
                nodes[node].idom = Some(idom);
                // For now, the distance from the end of the dominator's range.
                nodes[idom.index()].size += nodes[node].size;
                nodes[node].start = nodes[idom.index()].size;
            }
        }
        let mut preorder: Vec<_> = (0..vertices.len()).map(block).collect();
        for block in (1..vertices.len()).map(block) {
            let parent = nodes[nodes[block.index()].idom.unwrap_or(block).index()];
            let node = &mut nodes[block.index()];
            node.start = parent.start + parent.size - node.start;
            node.depth = parent.depth + 1;
            preorder[node.start as usize] = block;
        }
        Self { nodes, preorder }
    }

    #[inline]
    fn node(&self, block: BlockId) -> Node {
        self.nodes.get(block.index()).copied().unwrap_or_default()
    }

    /// Whether every path from the entry to `b` passes through `a`. So a block dominates itself,
    /// and every block dominates an unreachable one.
    #[inline]
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let (a, b) = (self.node(a), self.node(b));
        b.size == 0 || b.start.wrapping_sub(a.start) < a.size
    }

    /// The nearest other block that dominates `block`; `None` for the entry and unreachable blocks.
    #[inline]
    pub fn idom(&self, block: BlockId) -> Option<BlockId> {
        self.node(block).idom
    }

    /// The number of other blocks that dominate a reachable block.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.node(block).depth
    }

    /// The reachable blocks in a preorder of the tree.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// Where `block` and the reachable blocks that it dominates lie in [`Dominators::preorder`].
    #[inline]
    pub fn subtree(&self, block: BlockId) -> std::ops::Range<usize> {
        let Node { start, size, .. } = self.node(block);
        start as usize..(start + size) as usize
    }
}

/// A block, named by its position in the depth-first walk, as are the fields.
#[derive(Clone, Copy)]
struct Vertex {
    semi: u32,
    idom: u32,
    /// The parent in the forest of the vertices done so far.
    ancestor: u32,
    /// The vertex of least semidominator on the way to `ancestor`.
    best: u32,
    /// The vertices whose semidominator this is, as a list linked through `next`.
    bucket: u32,
    next: u32,
}

struct Forest {
    vertices: Vec<Vertex>,
    path: Vec<usize>,
}

impl Forest {
    fn solve(cfg: &Cfg) -> Vec<Vertex> {
        let vertex =
            |v| Vertex { semi: v, idom: 0, ancestor: NONE, best: v, bucket: NONE, next: NONE };
        let vertices = (0..cfg.preorder.len() as u32).map(vertex).collect();
        let mut forest = Self { vertices, path: Vec::new() };
        for (w, &(block, parent)) in cfg.preorder.iter().enumerate().skip(1).rev() {
            let preds = cfg.preds(block).iter().filter_map(|&pred| cfg.position(pred));
            let semi = preds.fold(parent, |semi, pred| semi.min(forest.eval(pred).1));
            let next = std::mem::replace(&mut forest.vertices[semi as usize].bucket, w as u32);
            forest.vertices[w] = Vertex { semi, next, ancestor: parent, ..forest.vertices[w] };
            let mut v = std::mem::replace(&mut forest.vertices[parent as usize].bucket, NONE);
            while v != NONE {
                let (best, semi) = forest.eval(v);
                let vertex = &mut forest.vertices[v as usize];
                vertex.idom = if semi < vertex.semi { best } else { parent };
                v = vertex.next;
            }
        }
        let mut vertices = forest.vertices;
        for w in 1..vertices.len() {
            if vertices[w].idom != vertices[w].semi {
                vertices[w].idom = vertices[vertices[w].idom as usize].idom;
            }
        }
        vertices
    }

    /// The vertex of least semidominator between `v` and its root, and that semidominator.
    fn eval(&mut self, v: u32) -> (u32, u32) {
        let vertices = &mut self.vertices;
        let mut top = v as usize;
        while vertices.get(vertices[top].ancestor as usize).is_some_and(|up| up.ancestor != NONE) {
            self.path.push(top);
            top = vertices[top].ancestor as usize;
        }
        while let Some(below) = self.path.pop() {
            let Vertex { best, ancestor, .. } = vertices[top];
            if vertices[best as usize].semi < vertices[vertices[below].best as usize].semi {
                vertices[below].best = best;
            }
            vertices[below].ancestor = ancestor;
            top = below;
        }
        let best = vertices[v as usize].best;
        (best, vertices[best as usize].semi)
    }
}
