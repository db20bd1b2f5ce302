//! The keywords that tell instructions of one shape apart. Each converts to and from its spelling.

use strum::{EnumString, IntoStaticStr, VariantArray};

/// Declares an enum of keywords, spelled in lower case unless a variant says otherwise.
macro_rules! keywords {
    ($(#[$attr:meta])* $name:ident $variants:tt) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash,
            EnumString, IntoStaticStr, VariantArray,
        )]
        $(#[$attr])*
        #[strum(serialize_all = "lowercase")]
        pub enum $name $variants
    };
}
pub(super) use keywords;

keywords!(
    /// An operation on two integers or two floats.
    BinaryOp {
        Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor,
        FAdd, FSub, FMul, FDiv, FRem,
    }
);

impl BinaryOp {
    /// Whether the operands are floats.
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }

    /// Whether this is an integer division or remainder, which may be undefined.
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }
}

keywords!(
    /// A conversion.
    CastOp {
        Trunc, ZExt, SExt, FpTrunc, FpExt, FpToUi, FpToSi, UiToFp, SiToFp,
        PtrToInt, PtrToAddr, IntToPtr, BitCast, AddrSpaceCast,
    }
);

keywords!(
    /// The predicate of an `icmp`.
    IntPredicate { Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle }
);

keywords!(
    /// The predicate of an `fcmp`. As in LLVM, bits 0 to 3 of the discriminant say whether it holds
    /// for equal, greater, less and unordered operands.
    FloatPredicate {
        False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True,
    }
);

keywords!(
    /// The operation of an `atomicrmw`.
    RmwOp {
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin,
        FAdd, FSub, FMax, FMin, FMaximum, FMinimum,
        #[strum(serialize = "uinc_wrap")] UIncWrap,
        #[strum(serialize = "udec_wrap")] UDecWrap,
        #[strum(serialize = "usub_cond")] USubCond,
        #[strum(serialize = "usub_sat")] USubSat,
    }
);

keywords!(
    /// The ordering of an atomic operation.
    AtomicOrdering {
        Unordered, Monotonic, Acquire, Release,
        #[strum(serialize = "acq_rel")] AcqRel,
        #[strum(serialize = "seq_cst")] SeqCst,
    }
);

keywords!(
    /// The marker before `call`.
    TailKind { Tail, MustTail, NoTail }
);

keywords!(
    /// What follows `#dbg_` in a debug record.
    DebugRecordKind {
        Value, Declare, Assign, Label,
        #[strum(serialize = "declare_value")] DeclareValue,
    }
);

bitflags::bitflags! {
    /// The flags of an instruction or constant expression. Each is spelled as its name in lower
    /// case. `inbounds` implies `nusw` without setting it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const INBOUNDS = 1 << 0;
        const NUSW = 1 << 1;
        const NUW = 1 << 2;
        const NSW = 1 << 3;
        const EXACT = 1 << 4;
        const DISJOINT = 1 << 5;
        const NNEG = 1 << 6;
        const SAMESIGN = 1 << 7;
        /// On `addrspacecast`, after LLVM 22.
        const NONNULL = 1 << 8;
        const REASSOC = 1 << 9;
        const NNAN = 1 << 10;
        const NINF = 1 << 11;
        const NSZ = 1 << 12;
        const ARCP = 1 << 13;
        const CONTRACT = 1 << 14;
        const AFN = 1 << 15;
        /// Every fast-math flag.
        const FAST = 0x7f << 9;
    }
}
