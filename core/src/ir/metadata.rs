use super::*;

id!(
    /// A metadata node of a module. The printer numbers nodes afresh.
    MdNodeId,
    "node"
);

/// An operand of a metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metadata {
    Null,
    /// `!"text"`.
    String(Symbol),
    Const(ConstId),
    Node(MdNodeId),
}

/// A metadata node. Nodes are not uniqued.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MdNode {
    pub distinct: bool,
    pub kind: MdKind,
}

/// The two shapes of node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MdKind {
    /// `!{...}`.
    Tuple(Vec<Metadata>),
    /// `!DILocation(line: 1, scope: !2)`: kept, not interpreted.
    Specialized { name: Symbol, pieces: Vec<MdPiece> },
}

/// A stretch of what stands between the parentheses of a specialized node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MdPiece {
    /// Text that refers to nothing, separators included.
    Text(Box<str>),
    Reference(Metadata),
}

impl MdNode {
    /// A plain `!{...}`.
    pub fn tuple(operands: impl IntoIterator<Item = Metadata>) -> Self {
        Self { distinct: false, kind: MdKind::Tuple(operands.into_iter().collect()) }
    }

    /// The operands of a tuple; none for a specialized node.
    pub fn operands(&self) -> &[Metadata] {
        match &self.kind {
            MdKind::Tuple(operands) => operands,
            MdKind::Specialized { .. } => &[],
        }
    }
}

/// One `!kind !node` on an instruction or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The name without its `!`.
    pub kind: Symbol,
    pub node: MdNodeId,
}

/// The metadata on an instruction or a global, in the order written.
pub type Attachments = smallvec::SmallVec<[Attachment; 2]>;

/// `!name = !{...}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedMetadata {
    pub name: Symbol,
    pub nodes: Vec<MdNodeId>,
}
