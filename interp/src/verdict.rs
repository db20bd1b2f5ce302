//! What a comparison can conclude.

use std::fmt;

use miscomp_core::ir::{GlobalId, InstId};
use serde::{Deserialize, Serialize};

use crate::Input;

/// The result of checking one entry.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The inputs on which `after` was shown to refine `before`, or not to.
    pub decided: u32,
    /// The inputs that were tried.
    pub tried: u32,
    /// The instructions that both sides executed.
    pub steps: u64,
}

/// Whether `after` refines `before`.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It does on every input that could be decided, and there was one. This is evidence, not proof.
    Refines,
    /// A legal run of `after` that no legal run of `before` allows.
    Diverges(Box<Witness>),
    /// No input could be decided, or a difference was seen that cannot be judged.
    Inconclusive(Reason),
}

/// A divergence, and how to see it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// The entry's name in `before`.
    pub function: String,
    pub input: Input,
    /// The arguments as typed IR, such as `i32 7`, for people to read.
    pub arguments: Vec<String>,
    /// What `before` gave at the first observation that differs, such as `returns i32 7`.
    pub before: String,
    /// What `after` gave there.
    pub after: String,
    pub difference: Difference,
    /// The rule that LLVM knowingly breaks, if every witness found depends on one.
    pub tolerated: Option<Tolerance>,
    /// The instruction of `before` that made the observation, or last wrote the bytes.
    #[serde(skip)]
    pub before_site: Option<Site>,
    /// The same in `after`, or the instruction that is undefined.
    #[serde(skip)]
    pub after_site: Option<Site>,
}

/// An instruction of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: GlobalId,
    pub inst: InstId,
}

/// The first observation that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Difference {
    /// `after` is undefined where `before` is not.
    UndefinedBehavior {
        rule: UbKind,
    },
    /// One side returns, exits or loops for ever, and the other does not.
    Ending,
    ReturnValue {
        fault: Fault,
    },
    /// A call with effects or a volatile access is missing, new or out of order.
    Effects,
    /// An argument of a call, or the value of a volatile store.
    Argument {
        callee: String,
        index: u32,
        fault: Fault,
    },
    /// Memory at the end of the run, or where an outside function can read it.
    Memory(MemoryDifference),
}

/// How a value of `after` fails to refine that of `before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    Poison,
    Undef,
    Value,
}

/// The first byte of an object that differs, with the bytes around it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryDifference {
    /// `@name`, `buffer0` or `%local`.
    pub object: String,
    pub space: miscomp_core::ir::AddrSpace,
    pub offset: u64,
    pub fault: Fault,
    /// The offset of the first of the bytes below.
    pub window: u64,
    /// Two hex digits a byte, with `?` for a digit that has undef bits, `PP` for poison, or `&&` for
    /// part of the address of a local.
    pub before: Vec<String>,
    pub after: Vec<String>,
}

/// A rule of the LangRef that LLVM knowingly breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Tolerance {
    #[strum(to_string = "LLVM assumes that memory holds no poison")]
    PoisonInMemory,
    #[strum(to_string = "LLVM lets integers in memory carry pointers")]
    IntegerProvenance,
    #[strum(to_string = "LLVM assumes that a flat pointer stays in its aperture")]
    LeftAperture,
}

/// A kind of undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum UbKind {
    #[strum(to_string = "division by zero")]
    DivisionByZero,
    #[strum(to_string = "division overflow")]
    DivisionOverflow,
    #[strum(to_string = "branch on poison")]
    BranchOnPoison,
    #[strum(to_string = "branch on undef")]
    BranchOnUndef,
    #[strum(to_string = "poison or undef where a defined value is required")]
    UndefinedOperand,
    #[strum(to_string = "`unreachable` reached")]
    Unreachable,
    #[strum(to_string = "false assumption")]
    FalseAssumption,
    #[strum(to_string = "access through a null pointer")]
    NullAccess,
    #[strum(to_string = "access through a pointer to no object")]
    WildAccess,
    #[strum(to_string = "out-of-bounds access")]
    OutOfBounds,
    #[strum(to_string = "access to a dead object")]
    DeadObject,
    #[strum(to_string = "misaligned access")]
    Misaligned,
    #[strum(to_string = "write to constant memory")]
    WriteToConstant,
    #[strum(to_string = "overlapping `memcpy`")]
    OverlappingCopy,
    #[strum(to_string = "length that is no multiple of the element size")]
    PartialElement,
    #[strum(to_string = "invalid `free`")]
    InvalidFree,
    #[strum(to_string = "invalid call")]
    InvalidCall,
    #[strum(to_string = "violation of `noundef`")]
    NoUndef,
    #[strum(to_string = "violation of `dereferenceable`")]
    Dereferenceable,
    #[strum(to_string = "violation of `noalias`")]
    NoAlias,
    #[strum(to_string = "violation of `!noalias.addrspace`")]
    ForeignSpace,
    #[strum(to_string = "violation of `!tbaa`")]
    Tbaa,
    #[strum(to_string = "change of invariant memory")]
    Invariant,
    #[strum(to_string = "access that a memory attribute forbids")]
    MemoryAttribute,
    #[strum(to_string = "violation of `captures`")]
    Captured,
    #[strum(to_string = "violation of `initializes`")]
    Initializes,
    #[strum(to_string = "violation of `returned`")]
    Returned,
    #[strum(to_string = "return from a `noreturn` function")]
    NoReturn,
    #[strum(to_string = "violation of `nofree`")]
    NoFree,
    #[strum(to_string = "violation of `norecurse`")]
    NoRecurse,
    #[strum(to_string = "violation of `nosync`")]
    NoSync,
    #[strum(to_string = "no progress under `mustprogress` or `willreturn`")]
    NoProgress,
    #[strum(to_string = "data race")]
    DataRace,
    #[strum(to_string = "barrier that not every work-item reaches")]
    DivergentBarrier,
    #[strum(to_string = "flat pointer into a segment where it must be global")]
    NotGlobal,
}

/// Why something could not be decided. Its text is short and stable enough to count by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// `before` is, or may be, undefined.
    Undefined(UbKind),
    /// The run reached something that is not modelled.
    Unsupported(String),
    /// The sides differ, and the run touched an attribute, metadata kind or library function whose
    /// promises are not known.
    UnknownPromise(String),
    /// `before` has more choices than could be covered.
    Choices,
    /// A limit of the interpreter was reached.
    Limit(Limit),
    /// The entry is missing from `after`, or has another signature there.
    Unpaired,
}

impl Reason {
    /// Whether a run in this doubt decides nothing, even if the two sides agree.
    pub(crate) fn rules_out_input(&self) -> bool {
        matches!(self, Self::Undefined(_) | Self::Unsupported(_))
    }

    pub(crate) fn unsupported(what: &str) -> Self {
        Self::Unsupported(what.to_owned())
    }
}

/// A resource that a run may exhaust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Limit {
    Steps,
    Memory,
    #[strum(to_string = "call depth")]
    CallDepth,
    #[strum(to_string = "value size")]
    ValueSize,
    #[strum(to_string = "work-items")]
    WorkItems,
    Output,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined(kind) => write!(f, "undefined before the pass: {kind}"),
            Self::Unsupported(what) => write!(f, "not modelled: {what}"),
            Self::UnknownPromise(what) => write!(f, "unknown promise: {what}"),
            Self::Choices => f.write_str("too many choices before the pass"),
            Self::Limit(limit) => write!(f, "limit reached: {limit}"),
            Self::Unpaired => f.write_str("the function is gone, or its signature changed"),
        }
    }
}
