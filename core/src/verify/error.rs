use crate::{ir::*, text};

/// A rule that a module breaks, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct VerifyError {
    /// The function or other global at fault.
    pub global: GlobalId,
    /// The instruction at fault, if it is one.
    pub inst: Option<InstId>,
    pub problem: Problem,
    /// Both in words, so that the error outlives its module.
    place: String,
}

impl VerifyError {
    #[cold]
    pub(super) fn new(
        module: &Module,
        global: GlobalId,
        inst: Option<InstId>,
        problem: Problem,
    ) -> Self {
        let mut place = format!("in {}", text::print_name(module, global));
        if let Some(inst) = inst.filter(|_| problem != Problem::Corrupt) {
            let text = text::Listing::new(module, global).inst(inst);
            let words: Vec<&str> = text.split_whitespace().take(32).collect();
            place = format!("{place}, at `{}`", words.join(" "));
        }
        Self { global, inst, problem, place }
    }

    /// The line and column of the fault in `text`, which the module was read from.
    pub fn position_in(&self, text: &str) -> Option<(u32, u32)> {
        text::position(text, self.global, self.inst)
    }
}

/// The rule that is broken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    #[error(transparent)]
    Type(Box<TypeError>),
    #[error("an id names nothing in this function, or something is listed twice")]
    Corrupt,
    #[error("another global has the same name")]
    DuplicateName,
    #[error("a global that was erased is still used")]
    ErasedGlobal,
    #[error("a constant does not fit its type")]
    MalformedConstant,
    #[error("`blockaddress` must name a block of a function, other than its entry")]
    BlockAddress,
    #[error("inline assembly and intrinsics can only be called")]
    OnlyCallable,
    #[error("the linkage does not suit this global")]
    Linkage,
    #[error("the comdat is not defined, or its member is only a declaration")]
    Comdat,
    #[error("an alias must lead to a definition, and not back to itself")]
    Alias,
    #[error("an intrinsic cannot have a body")]
    DefinedIntrinsic,
    #[error("the intrinsic cannot have this signature")]
    IntrinsicSignature,
    #[error("the parameters differ from those of the function's type")]
    Parameters,
    #[error("a kernel returns nothing, has fixed parameters, and cannot be called")]
    Kernel,
    #[error("the attribute `{0}` does not apply to this type or in this place")]
    MisplacedAttribute(&'static str),
    #[error("the attribute `{0}` is malformed")]
    MalformedAttribute(&'static str),
    #[error("the attributes `{0}` and `{1}` exclude each other")]
    ConflictingAttributes(&'static str, &'static str),
    #[error("`optnone` needs `noinline`")]
    OptNoneWithoutNoInline,
    #[error("the metadata `!{0}` is malformed, or does not apply here")]
    Metadata(&'static str),
    #[error("a block must end with a terminator, and hold no other")]
    Terminator,
    #[error("the target is not a block of the function")]
    MissingBlock,
    #[error("the entry block cannot be branched to")]
    BranchToEntry,
    #[error("a phi must come before the other instructions of its block")]
    LatePhi,
    #[error("a phi needs one entry for each edge into its block")]
    PhiEntries,
    #[error("a phi has different values for one block")]
    PhiConflict,
    #[error("the operand `{0}` is not part of the function, or has no value")]
    MissingOperand(String),
    #[error("the definition of `{0}` does not dominate this use")]
    NotDominated(String),
    #[error("the cases of a switch must be distinct integers")]
    SwitchCases,
    #[error("the flags do not apply to this instruction")]
    Flags,
    #[error("the ordering does not apply to this instruction")]
    Ordering,
    #[error("the argument at {0} must be a constant that the intrinsic allows")]
    ImmediateArgument(usize),
    #[error("a lifetime marker must be given an `alloca` or `poison`")]
    LifetimeOperand,
    #[error("a `musttail` call must be followed by the `ret` of its result")]
    MustTail,
    #[error("a pad must start its block, and unwinding alone must lead to it")]
    Pad,
    #[error("a function that handles exceptions needs a personality")]
    Personality,
    #[error("on amdgcn an `alloca` must be in address space 5")]
    AllocaSpace,
    #[error("this release of LLVM has no such {0}")]
    NotInRelease(&'static str),
}

impl From<TypeError> for Problem {
    fn from(error: TypeError) -> Self {
        Self::Type(Box::new(error))
    }
}
