//! Register code: what functions are compiled to.
//!
//! All functions share one register file, each with its own stretch of it, so an operand is an
//! absolute index and constants cost nothing at a call. Vectors and aggregates are split into
//! scalars. Many ops are special cases of a general one that only differ in their fast path.

use std::{
    cell::{Cell, RefCell},
    ops::Range,
    rc::Rc,
};

use miscomp_core::{
    ir::{AddrSpace, ApInt, BlockId, ConstId, Flags, GlobalId, InstId, IntPredicate},
    target::Cast,
};

use crate::{
    Reason, UbKind,
    compile::{Contract, Rule},
    libc::Libc,
    machine::Gpu,
    memory::{Intent, Order, SpaceInfo, TagId},
    semantics::Operation,
    shape::Shape,
};

/// A register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reg(pub u32);

impl Reg {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// This register and those after it.
    #[inline]
    pub fn span(self, words: u32) -> Range<usize> {
        self.index()..self.index() + words as usize
    }
}

impl std::ops::Add<u32> for Reg {
    type Output = Self;

    fn add(self, words: u32) -> Self {
        Self(self.0 + words)
    }
}

/// The position of an op.
pub type Pc = u32;

/// A value in registers.
#[derive(Clone, Debug)]
pub struct Operand {
    pub reg: Reg,
    pub shape: Rc<Shape>,
}

impl Operand {
    #[inline]
    pub fn span(&self) -> Range<usize> {
        self.reg.span(self.shape.words)
    }

    /// The registers that these values take together.
    #[inline]
    pub fn total_words(operands: &[Self]) -> usize {
        operands.iter().map(|operand| operand.shape.words as usize).sum()
    }

    /// The register of a lane or member, counted in scalars.
    pub fn lane(&self, index: usize) -> Reg {
        self.reg + self.shape.fields[index].word
    }

    /// The width of the first scalar.
    pub fn width(&self) -> u32 {
        self.shape.fields.first().map_or(0, |field| field.width)
    }
}

/// A compiled function, or a stub that runs within one.
#[derive(Debug)]
pub struct Code {
    pub function: GlobalId,
    /// The last op never falls through, and every target lies within.
    pub ops: Vec<Op>,
    /// The instruction that each op came from.
    pub sites: Vec<InstId>,
    pub params: Vec<Operand>,
    /// The registers that live across a block's end or a call.
    pub lasting: Range<usize>,
    /// Where to start on the first call of a run, to compute the constants that hold addresses.
    pub setup: Pc,
    /// Whether denormals may be treated as zero.
    pub flushes: bool,
    /// Whether a loop in it has to make progress.
    pub loops_progress: bool,
    /// Whether it has a `cmpxchg`, which a loop may retry.
    pub exchanges: bool,
    /// The run for which the setup was done.
    pub prepared: Cell<u64>,
    /// The calls of it that are under way.
    pub active: Cell<u32>,
}

/// One step.
#[derive(Debug)]
pub enum Op {
    /// Any operation on scalars.
    Calc(Calc),
    Add(Calc),
    Sub(Calc),
    Mul(Calc),
    And(Calc),
    Or(Calc),
    Xor(Calc),
    Shl(Calc),
    LShr(Calc),
    AShr(Calc),
    Compare(Calc),
    Trunc(Calc),
    ZExt(Calc),
    SExt(Calc),
    /// Any other operation on integers of up to 64 bits.
    Narrow(Calc),
    Single(Calc),
    Double(Calc),
    /// A `Compare` that also takes the `Branch` after it.
    CompareAndBranch(Calc),

    Move {
        dst: Reg,
        src: Reg,
    },
    /// A `Move` into an `alloca` that lives in a register.
    Keep {
        dst: Reg,
        src: Reg,
    },
    Copy {
        dst: Reg,
        src: Reg,
        words: u32,
    },
    Select(Select),
    Freeze {
        dst: Reg,
        src: Reg,
        width: u32,
    },
    /// Copies a condition that several ops are to agree on.
    Choose {
        dst: Reg,
        src: Reg,
    },
    /// Copies out the lane at a variable index, or copies one in.
    Lane(Box<LaneAccess>),
    Bitcast(Box<(Operand, Operand)>),
    /// `noundef`.
    Require {
        reg: Reg,
        words: u32,
    },
    Check(Box<(Operand, Rule)>),

    Alloca(Box<Alloca>),
    Load(Transfer),
    Load1(Transfer),
    Load2(Transfer),
    Load4(Transfer),
    Load8(Transfer),
    LoadLanes(Transfer),
    LoadPointer4(Transfer),
    LoadPointer8(Transfer),
    Store(Transfer),
    Store1(Transfer),
    Store2(Transfer),
    Store4(Transfer),
    Store8(Transfer),
    StoreLanes(Transfer),
    StorePointer4(Transfer),
    StorePointer8(Transfer),

    Global {
        dst: Reg,
        global: GlobalId,
    },
    Label {
        dst: Reg,
        function: GlobalId,
        block: BlockId,
    },
    Offset(Box<Offset>),
    /// An `Offset` whose fast path adds `index`, a register, times `scale`.
    Index(Step, Box<Offset>),
    /// An `Offset` whose fast path adds `index`, a small constant.
    Field(Step, Box<Offset>),
    ComparePointers(Calc, SpaceId),
    Convert(Box<Convert>),

    /// `cost` is the number of instructions in the block that ends here.
    Jump {
        to: Pc,
        cost: u32,
    },
    Branch {
        condition: Reg,
        targets: [Pc; 2],
        cost: u32,
    },
    Switch(Box<Switch>),
    IndirectBranch(Box<IndirectBranch>),
    Return {
        src: Reg,
        words: u32,
        cost: u32,
    },
    Call(Box<CallSite>),
    CallIndirect(Box<IndirectCall>),
    /// Ends the stub of an indirect call.
    Resume,
    Builtin(Box<BuiltinCall>),
    Undefined(UbKind),
    Undecided(Box<Reason>),
    /// A difference seen after this may be none.
    Doubt(Box<Reason>),

    /// Spends fuel on the bytes of a large value.
    Charge(u32),
    /// Shows the result of the instruction to an observer.
    Trace(Box<Operand>),
    /// Counts a visit, for the input search.
    Cover(u32),
    /// Shows the operands of a comparison to the input search.
    Compared {
        a: Reg,
        b: Reg,
        width: u32,
    },
}

const _: () = assert!(size_of::<Op>() <= 32);

/// An [`Operation`] and its registers. Operands that it does not take repeat the first.
#[derive(Clone, Copy, Debug)]
pub struct Calc {
    pub dst: Reg,
    pub args: [Reg; 3],
    pub operation: Operation,
}

/// An address space, by its place in the program's list.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed)]
pub struct SpaceId(pub u16);

#[derive(Clone, Copy, Debug)]
pub struct Select {
    pub dst: Reg,
    pub condition: Reg,
    /// For false, then for true.
    pub arms: [Reg; 2],
    pub width: u32,
}

#[derive(Debug)]
pub struct LaneAccess {
    pub vector: Operand,
    pub lane: Reg,
    pub index: Operand,
    pub insert: bool,
}

#[derive(Debug)]
pub struct Alloca {
    pub dst: Operand,
    pub size: u64,
    pub count: Option<Operand>,
    pub align: u64,
    pub space: SpaceInfo,
    pub home: SpaceInfo,
    /// Whether it waits for a lifetime marker.
    pub dormant: bool,
}

/// A load or a store: what the fast path needs, and the rest.
#[derive(Debug)]
#[repr(Rust, packed(4))]
pub struct Transfer {
    pub value: Reg,
    pub pointer: Reg,
    pub class: u32,
    pub align_mask: u16,
    pub tag: TagId,
    pub order: Order,
    pub detail: AccessId,
}

/// An [`AccessDetail`], by its place in the program's list.
#[derive(Clone, Copy, Debug)]
pub struct AccessId(pub u32);

#[derive(Clone, Debug)]
pub struct AccessDetail {
    pub shape: Rc<Shape>,
    pub space: SpaceInfo,
    pub intent: Intent,
    /// Whether it orders other accesses, and so breaks `nosync`.
    pub synchronizes: bool,
    pub scopes: Option<Rc<Scopes>>,
}

/// What an access keeps apart from: its `!alias.scope`, `!noalias` and `!noalias.addrspace`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Scopes {
    pub within: Vec<Scope>,
    pub apart: Vec<Scope>,
    /// The spaces in which its object is not allocated, as half-open ranges that may wrap.
    pub foreign_spaces: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    pub domain: miscomp_core::ir::MdNodeId,
    pub id: miscomp_core::ir::MdNodeId,
}

/// What the fast path needs of an [`Offset`], whose pointer is as wide as its index.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub dst: Reg,
    pub base: Reg,
    pub index: u32,
    pub scale: u32,
    pub index_width: u8,
    pub pointer_width: u8,
    pub unflagged: bool,
    pub nuw: bool,
}

/// One index of a `getelementptr`.
#[derive(Debug)]
pub struct Offset {
    pub dst: Reg,
    pub base: Reg,
    /// The base of the whole instruction.
    pub origin: Reg,
    pub index: Reg,
    pub index_width: u32,
    pub scale: u64,
    pub flags: Flags,
    pub space: SpaceInfo,
    /// Whether `inbounds` asks anything of an offset of zero, as it did up to LLVM 16.
    pub checks_zero: bool,
    /// Whether an object may lie at address 0.
    pub null_is_valid: bool,
}

/// A cast from or to a pointer.
#[derive(Debug)]
pub struct Convert {
    pub dst: Reg,
    pub src: Reg,
    pub space: SpaceInfo,
    pub kind: Conversion,
}

#[derive(Debug)]
pub enum Conversion {
    /// `kept` low bits of the pointer become an integer of `width` bits.
    ToInt {
        kept: u32,
        width: u32,
    },
    FromInt {
        width: u32,
    },
    /// `nonnull` makes a null operand poison.
    Space {
        to: SpaceInfo,
        cast: Cast,
        nonnull: bool,
    },
    /// `llvm.ptrmask`.
    Mask {
        mask: Reg,
        width: u32,
    },
}

#[derive(Debug)]
pub struct Switch {
    pub value: Reg,
    pub width: u32,
    /// Sorted by the low word, which is also kept beside each value.
    pub cases: Vec<(u64, ApInt, Pc)>,
    pub default: Pc,
    pub cost: u32,
}

#[derive(Debug)]
pub struct IndirectBranch {
    pub address: Operand,
    pub targets: Vec<(BlockId, Pc)>,
    pub cost: u32,
}

/// What a call names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Function(GlobalId),
    Asm(ConstId),
    /// An outside function that the caller passed in.
    Pointer(Reg),
}

/// A call of a function with code, or of the outside world.
#[derive(Debug)]
pub struct CallSite {
    pub callee: Callee,
    pub args: Vec<Operand>,
    pub result: Operand,
    pub contract: Rc<Contract>,
    /// How the record names the callee, unless the module has its code.
    pub outside_name: Option<Rc<str>>,
    /// Whether LLVM may know more of the callee than its attributes say.
    pub known_to_llvm: bool,
}

#[derive(Debug)]
pub struct IndirectCall {
    pub inst: InstId,
    pub pointer: Operand,
    pub args: Vec<Operand>,
    pub result: Operand,
    /// The functions that `!callees` allows.
    pub allowed: Option<Vec<GlobalId>>,
    /// The call compiled for each callee met so far.
    pub stubs: RefCell<Vec<(Callee, Rc<Code>)>>,
}

/// A call that the interpreter carries out itself.
#[derive(Debug)]
pub struct BuiltinCall {
    pub builtin: Builtin,
    pub args: Vec<Operand>,
    pub result: Operand,
}

#[derive(Debug)]
pub enum Builtin {
    Copy {
        overlapping: bool,
        bulk: Bulk,
    },
    Set(Bulk),
    Lifetime {
        starts: bool,
    },
    StackSave,
    StackRestore,
    InvariantStart,
    InvariantEnd,
    Assume,
    AssumeAligned,
    AssumeDereferenceable {
        or_null: bool,
    },
    AssumeSeparate,
    /// `llvm.experimental.noalias.scope.decl`.
    DeclareScope,
    /// The result is a choice. It may always be this one.
    Choice(ApInt),
    ObjectSize {
        unknown: ApInt,
    },
    Trap,
    VaStart,
    VaCopy,
    VaArg {
        align: u64,
    },
    /// `sign_only` says that the result is only compared with zero.
    Libc {
        function: Libc,
        sign_only: bool,
        tail: bool,
    },
    Gpu(Gpu),
}

/// What `memcpy` and `memset` promise beside their operands.
#[derive(Debug, Default)]
pub struct Bulk {
    /// Of the destination, then the source.
    pub aligns: [u64; 2],
    /// The classes of the two spaces, if no promise calls for a closer look.
    pub classes: Option<[u32; 2]>,
    pub volatile: bool,
    /// The size of each access, if they are atomic.
    pub element: Option<u64>,
    pub tail: bool,
    pub tag: TagId,
    /// `!tbaa.struct`: offset, size and tag.
    pub members: Vec<(u64, u64, TagId)>,
    pub scopes: Option<Rc<Scopes>>,
}

impl Scopes {
    pub fn is_foreign(&self, AddrSpace(space): AddrSpace) -> bool {
        let holds =
            |&(start, end): &(u32, u32)| space.wrapping_sub(start) < end.wrapping_sub(start);
        self.foreign_spaces.iter().any(holds)
    }

    /// Whether the two accesses promise not to overlap.
    pub fn excludes(&self, other: &Self) -> bool {
        let covers = |apart: &[Scope], within: &[Scope]| {
            within.iter().any(|scope| {
                within
                    .iter()
                    .filter(|peer| peer.domain == scope.domain)
                    .all(|peer| apart.contains(peer))
            })
        };
        covers(&self.apart, &other.within) || covers(&other.apart, &self.within)
    }
}

/// Whether a predicate only asks for equality.
#[inline]
pub fn is_equality(predicate: IntPredicate) -> bool {
    predicate <= IntPredicate::Ne
}
