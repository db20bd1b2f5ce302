use smallvec::SmallVec;

use super::*;

id!(
    /// An instruction of one [`Body`], and the value that it defines.
    InstId,
    "inst"
);

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// The function's parameter at this position.
    Param(u32),
    Inst(InstId),
    Const(ConstId),
    /// An operand of type `metadata`. Values inside it are not uses.
    Metadata(MdOperandId),
}

impl Value {
    /// The constant, if this is one.
    #[inline]
    pub fn as_const(self) -> Option<ConstId> {
        if let Self::Const(constant) = self { Some(constant) } else { None }
    }

    /// The instruction that defines this value, if one does.
    #[inline]
    pub fn as_inst(self) -> Option<InstId> {
        if let Self::Inst(inst) = self { Some(inst) } else { None }
    }
}

impl From<ConstId> for Value {
    fn from(constant: ConstId) -> Self {
        Self::Const(constant)
    }
}

impl From<InstId> for Value {
    fn from(inst: InstId) -> Self {
        Self::Inst(inst)
    }
}

/// What an instruction does, apart from where it sits.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub kind: InstKind,
    /// The type of the result; [`TypeId::VOID`] if there is none.
    pub ty: TypeId,
    pub flags: Flags,
    /// A hint: the printer numbers unnamed values and tells clashing names apart.
    pub name: Option<Symbol>,
    pub metadata: Attachments,
}

impl Inst {
    /// An instruction without flags, name or metadata.
    #[inline]
    pub fn new(kind: InstKind, ty: TypeId) -> Self {
        Self { kind, ty, flags: Flags::empty(), name: None, metadata: Attachments::default() }
    }
}

/// An operation and its operands. Types that follow from the operands or the result are not stored.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum InstKind {
    Binary {
        op: BinaryOp,
        lhs: Value,
        rhs: Value,
    },
    FNeg(Value),
    Cast {
        op: CastOp,
        value: Value,
    },
    ICmp {
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    },
    FCmp {
        predicate: FloatPredicate,
        lhs: Value,
        rhs: Value,
    },
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    /// One entry per incoming edge, so a block that branches here twice is listed twice.
    Phi(Vec<(Value, BlockId)>),
    Freeze(Value),
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    /// A mask entry of `None` is `poison` or `undef`. Scalable vectors have their minimum length.
    ShuffleVector {
        first: Value,
        second: Value,
        mask: Box<[Option<u32>]>,
    },
    ExtractValue {
        aggregate: Value,
        path: SmallVec<[u32; 4]>,
    },
    InsertValue {
        aggregate: Value,
        member: Value,
        path: SmallVec<[u32; 4]>,
    },

    /// The address space is that of the result.
    Alloca {
        allocated: TypeId,
        count: Option<Value>,
        align: Align,
        usage: AllocaUsage,
    },
    Load {
        ptr: Value,
        access: Access,
    },
    Store {
        value: Value,
        ptr: Value,
        access: Access,
    },
    Gep {
        source: TypeId,
        base: Value,
        indices: SmallVec<[Value; 2]>,
    },
    Fence(Atomic),
    CmpXchg {
        ptr: Value,
        expected: Value,
        new: Value,
        access: Access,
        failure: AtomicOrdering,
        weak: bool,
    },
    AtomicRmw {
        op: RmwOp,
        ptr: Value,
        value: Value,
        access: Access,
    },

    Call(Box<Call>),
    VaArg(Value),
    /// A clause of array type is a `filter`; any other is a `catch`.
    LandingPad {
        cleanup: bool,
        clauses: Vec<Value>,
    },
    CatchPad {
        parent: Value,
        args: Vec<Value>,
    },
    CleanupPad {
        parent: Value,
        args: Vec<Value>,
    },
    /// `#dbg_value(...)` and its kin. It is no instruction to LLVM, and uses no value.
    DebugRecord {
        kind: DebugRecordKind,
        args: Box<[MdOperandId]>,
    },

    Ret(Option<Value>),
    Br(BlockId),
    CondBr {
        condition: Value,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: Value,
        default: BlockId,
        cases: Vec<(ConstId, BlockId)>,
    },
    IndirectBr {
        address: Value,
        targets: Vec<BlockId>,
    },
    Invoke {
        call: Box<Call>,
        normal: BlockId,
        unwind: BlockId,
    },
    CallBr {
        call: Box<Call>,
        normal: BlockId,
        indirect: Vec<BlockId>,
    },
    Resume(Value),
    CatchSwitch {
        parent: Value,
        handlers: Vec<BlockId>,
        unwind: Option<BlockId>,
    },
    CatchRet {
        pad: Value,
        target: BlockId,
    },
    CleanupRet {
        pad: Value,
        unwind: Option<BlockId>,
    },
    Unreachable,
}

/// The marker on a special `alloca`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AllocaUsage {
    #[default]
    Plain,
    InAlloca,
    SwiftError,
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub volatile: bool,
    pub atomic: Option<Atomic>,
}

impl Access {
    /// Neither volatile nor atomic.
    pub fn plain(align: Align) -> Self {
        Self { align, volatile: false, atomic: None }
    }

    /// Whether it is neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.volatile && self.atomic.is_none()
    }
}

/// The ordering and `syncscope` of an atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub ordering: AtomicOrdering,
    pub scope: Option<Symbol>,
}

/// What `call`, `invoke` and `callbr` share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Value,
    /// A function type.
    pub signature: TypeId,
    pub args: SmallVec<[Value; 4]>,
    pub attrs: Attributes,
    /// As it is spelled (`fastcc`, `cc 10`); `None` is `ccc`.
    pub convention: Option<Symbol>,
    pub tail: Option<TailKind>,
    pub bundles: Vec<Bundle>,
}

impl Call {
    /// A call without attributes.
    pub fn new(callee: Value, signature: TypeId, args: &[Value]) -> Self {
        let (args, attrs) = (args.into(), Attributes::default());
        Self { callee, signature, args, attrs, convention: None, tail: None, bundles: Vec::new() }
    }
}

/// An operand bundle, `"tag"(args)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    pub tag: Symbol,
    pub args: Vec<Value>,
}

/// Lists every operand once, for shared and for mutable access alike.
macro_rules! visit_operands {
    ($kind:expr, $visit:expr, $($borrow:tt)+) => {
        match $kind {
            InstKind::FNeg(a)
            | InstKind::Cast { value: a, .. }
            | InstKind::Freeze(a)
            | InstKind::ExtractValue { aggregate: a, .. }
            | InstKind::Alloca { count: Some(a), .. }
            | InstKind::Load { ptr: a, .. }
            | InstKind::VaArg(a)
            | InstKind::Ret(Some(a))
            | InstKind::CondBr { condition: a, .. }
            | InstKind::Switch { value: a, .. }
            | InstKind::IndirectBr { address: a, .. }
            | InstKind::Resume(a)
            | InstKind::CatchSwitch { parent: a, .. }
            | InstKind::CatchRet { pad: a, .. }
            | InstKind::CleanupRet { pad: a, .. } => $visit(a),
            InstKind::Binary { lhs: a, rhs: b, .. }
            | InstKind::ICmp { lhs: a, rhs: b, .. }
            | InstKind::FCmp { lhs: a, rhs: b, .. }
            | InstKind::ExtractElement { vector: a, index: b }
            | InstKind::ShuffleVector { first: a, second: b, .. }
            | InstKind::InsertValue { aggregate: a, member: b, .. }
            | InstKind::Store { value: a, ptr: b, .. }
            | InstKind::AtomicRmw { ptr: a, value: b, .. } => [a, b].into_iter().for_each($visit),
            InstKind::Select { condition: a, if_true: b, if_false: c }
            | InstKind::InsertElement { vector: a, element: b, index: c }
            | InstKind::CmpXchg { ptr: a, expected: b, new: c, .. } => {
                [a, b, c].into_iter().for_each($visit)
            }
            InstKind::Phi(incoming) => incoming.into_iter().for_each(|(value, _)| $visit(value)),
            InstKind::Gep { base, indices, .. } => [base].into_iter().chain(indices).for_each($visit),
            InstKind::LandingPad { clauses, .. } => clauses.into_iter().for_each($visit),
            InstKind::CatchPad { parent, args } | InstKind::CleanupPad { parent, args } => {
                [parent].into_iter().chain(args).for_each($visit)
            }
            InstKind::Call(call) | InstKind::Invoke { call, .. } | InstKind::CallBr { call, .. } => {
                let Call { callee, args, bundles, .. } = $($borrow)+ **call;
                let bundled = bundles.into_iter().flat_map(|Bundle { args, .. }| args);
                args.into_iter().chain(bundled).chain([callee]).for_each($visit)
            }
            InstKind::Alloca { count: None, .. }
            | InstKind::Fence(_)
            | InstKind::DebugRecord { .. }
            | InstKind::Ret(None)
            | InstKind::Br(_)
            | InstKind::Unreachable => {}
        }
    };
}

/// Lists every outgoing edge once, for shared and for mutable access alike.
macro_rules! visit_successors {
    ($kind:expr, $visit:expr) => {
        match $kind {
            InstKind::Br(a)
            | InstKind::CatchRet { target: a, .. }
            | InstKind::CleanupRet { unwind: Some(a), .. } => $visit(a),
            InstKind::CondBr { if_true: a, if_false: b, .. }
            | InstKind::Invoke { normal: a, unwind: b, .. } => [a, b].into_iter().for_each($visit),
            InstKind::Switch { default, cases, .. } => {
                let cases = cases.into_iter().map(|(_, block)| block);
                [default].into_iter().chain(cases).for_each($visit)
            }
            InstKind::IndirectBr { targets, .. } => targets.into_iter().for_each($visit),
            InstKind::CallBr { normal, indirect, .. } => {
                [normal].into_iter().chain(indirect).for_each($visit)
            }
            InstKind::CatchSwitch { handlers, unwind, .. } => {
                handlers.into_iter().chain(unwind).for_each($visit)
            }
            _ => {}
        }
    };
}

impl InstKind {
    /// Visits each operand, in LLVM's order. The cases of a `switch` are not operands.
    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |operand: &Value| visit(*operand);
        visit_operands!(self, &mut visit, &)
    }

    /// Like [`InstKind::for_each_operand`], to replace operands.
    #[inline]
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        visit_operands!(self, &mut visit, &mut)
    }

    /// Visits the target of each outgoing edge, so a block may come up twice.
    #[inline]
    pub fn for_each_successor(&self, mut visit: impl FnMut(BlockId)) {
        let mut visit = |block: &BlockId| visit(*block);
        visit_successors!(self, &mut visit)
    }

    /// Like [`InstKind::for_each_successor`], to redirect edges.
    #[inline]
    pub fn for_each_successor_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        visit_successors!(self, &mut visit)
    }

    /// Whether this ends a block.
    #[inline]
    pub fn is_terminator(&self) -> bool {
        matches!(
            self,
            Self::Ret(_)
                | Self::Br(_)
                | Self::CondBr { .. }
                | Self::Switch { .. }
                | Self::IndirectBr { .. }
                | Self::Invoke { .. }
                | Self::CallBr { .. }
                | Self::Resume(_)
                | Self::CatchSwitch { .. }
                | Self::CatchRet { .. }
                | Self::CleanupRet { .. }
                | Self::Unreachable
        )
    }

    /// The call that a `call`, `invoke` or `callbr` makes.
    #[inline]
    pub fn as_call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) | Self::Invoke { call, .. } | Self::CallBr { call, .. } => Some(call),
            _ => None,
        }
    }

    /// Like [`InstKind::as_call`], to change the call.
    pub fn as_call_mut(&mut self) -> Option<&mut Call> {
        match self {
            Self::Call(call) | Self::Invoke { call, .. } | Self::CallBr { call, .. } => Some(call),
            _ => None,
        }
    }
}
