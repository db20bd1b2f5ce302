//! What the reader and the printer both know of the syntax, and which release brought what.

use crate::{Release, ir::*};

pub(super) const UWTABLE_KINDS: Release = Release(15);
pub(super) const MIN_MODULE_FLAGS: Release = Release(15);
pub(super) const MEMORY_ATTRIBUTE: Release = Release(16);
pub(super) const POISON_SHUFFLE_MASKS: Release = Release(17);
pub(super) const VECTOR_RANGES: Release = Release(17);
pub(super) const SPLAT: Release = Release(18);
pub(super) const DEBUG_RECORDS: Release = Release(19);
pub(super) const IN_RANGE_OFFSETS: Release = Release(19);
pub(super) const CAPTURES: Release = Release(21);
pub(super) const ERRNO_MEMORY: Release = Release(21);
pub(super) const TARGET_MEMORY: Release = Release(22);
/// Lifetime markers lost their size, and masked intrinsics their alignment operand.
pub(super) const SHORT_INTRINSICS: Release = Release(22);

/// The first supported release that reads the attribute `name`; `None` if none is known to.
pub(super) fn attribute_since(name: &str) -> Option<Release> {
    Some(Release(match name {
        "align"
        | "alignstack"
        | "allocsize"
        | "alwaysinline"
        | "argmemonly"
        | "builtin"
        | "byref"
        | "byval"
        | "cold"
        | "convergent"
        | "dereferenceable"
        | "dereferenceable_or_null"
        | "disable_sanitizer_instrumentation"
        | "elementtype"
        | "hot"
        | "immarg"
        | "inaccessiblemem_or_argmemonly"
        | "inaccessiblememonly"
        | "inalloca"
        | "inlinehint"
        | "inreg"
        | "jumptable"
        | "minsize"
        | "mustprogress"
        | "naked"
        | "nest"
        | "noalias"
        | "nobuiltin"
        | "nocallback"
        | "nocapture"
        | "nocf_check"
        | "noduplicate"
        | "nofree"
        | "noimplicitfloat"
        | "noinline"
        | "nomerge"
        | "nonlazybind"
        | "nonnull"
        | "noprofile"
        | "norecurse"
        | "noredzone"
        | "noreturn"
        | "nosanitize_coverage"
        | "nosync"
        | "noundef"
        | "nounwind"
        | "null_pointer_is_valid"
        | "optforfuzzing"
        | "optnone"
        | "optsize"
        | "preallocated"
        | "readnone"
        | "readonly"
        | "returned"
        | "returns_twice"
        | "safestack"
        | "sanitize_address"
        | "sanitize_hwaddress"
        | "sanitize_memory"
        | "sanitize_memtag"
        | "sanitize_thread"
        | "shadowcallstack"
        | "signext"
        | "speculatable"
        | "speculative_load_hardening"
        | "sret"
        | "ssp"
        | "sspreq"
        | "sspstrong"
        | "strictfp"
        | "swiftasync"
        | "swifterror"
        | "swiftself"
        | "uwtable"
        | "vscale_range"
        | "willreturn"
        | "writeonly"
        | "zeroext" => 14,
        "allocalign"
        | "allockind"
        | "allocptr"
        | "fn_ret_thunk_extern"
        | "nosanitize_bounds"
        | "presplitcoroutine" => 15,
        "memory" | "skipprofile" => 16,
        "nofpclass" => 17,
        "coro_only_destroy_when_complete" | "dead_on_unwind" | "optdebug" | "writable" => 18,
        "hybrid_patchable" | "initializes" | "range" | "sanitize_numerical_stability" => 19,
        "coro_elide_safe"
        | "nodivergencesource"
        | "noext"
        | "sanitize_realtime"
        | "sanitize_realtime_blocking"
        | "sanitize_type" => 20,
        "captures" | "dead_on_return" => 21,
        "nocreateundeforpoison" | "sanitize_alloc_token" => 22,
        _ => return None,
    }))
}

/// The flags that `release` reads on this kind of instruction.
#[inline]
pub(crate) fn flags_in(kind: &InstKind, release: Release) -> Flags {
    let since = |first: u32, flags| if release.0 >= first { flags } else { Flags::empty() };
    let wrap = Flags::NUW | Flags::NSW;
    match kind {
        InstKind::Binary { op, .. } => {
            use BinaryOp::*;
            match op {
                Add | Sub | Mul | Shl => wrap,
                UDiv | SDiv | LShr | AShr => Flags::EXACT,
                Or => since(18, Flags::DISJOINT),
                URem | SRem | And | Xor => Flags::empty(),
                FAdd | FSub | FMul | FDiv | FRem => Flags::FAST,
            }
        }
        InstKind::Cast { op, .. } => match op {
            CastOp::ZExt => since(18, Flags::NNEG),
            CastOp::Trunc => since(19, wrap),
            CastOp::UiToFp => since(19, Flags::NNEG) | since(23, Flags::FAST),
            CastOp::SiToFp => since(23, Flags::FAST),
            CastOp::FpTrunc | CastOp::FpExt => since(20, Flags::FAST),
            CastOp::AddrSpaceCast => since(23, Flags::NONNULL),
            _ => Flags::empty(),
        },
        InstKind::Gep { .. } => Flags::INBOUNDS | since(19, Flags::NUSW | Flags::NUW),
        InstKind::ICmp { .. } => since(20, Flags::SAMESIGN),
        InstKind::FNeg(_)
        | InstKind::FCmp { .. }
        | InstKind::Select { .. }
        | InstKind::Phi(_)
        | InstKind::Call(_) => Flags::FAST,
        _ => Flags::empty(),
    }
}

/// Declares the spelling of each flag, in the order that LLVM prints them.
macro_rules! flag_spellings {
    ($($word:literal => $flag:ident),* $(,)?) => {
        pub(super) const FLAG_SPELLINGS: &[(&str, Flags)] = &[$(($word, Flags::$flag)),*];

        #[inline]
        pub(super) fn flag(word: &str) -> Option<Flags> {
            match word {
                $($word => Some(Flags::$flag),)*
                _ => None,
            }
        }
    };
}

flag_spellings! {
    "inbounds" => INBOUNDS, "nusw" => NUSW, "nuw" => NUW, "nsw" => NSW, "exact" => EXACT,
    "disjoint" => DISJOINT, "nneg" => NNEG, "samesign" => SAMESIGN, "nonnull" => NONNULL,
    "fast" => FAST, "reassoc" => REASSOC, "nnan" => NNAN, "ninf" => NINF, "nsz" => NSZ,
    "arcp" => ARCP, "contract" => CONTRACT, "afn" => AFN,
}

/// The classes of `nofpclass`, wider ones first.
pub(super) const FLOAT_CLASSES: [(&str, u16); 16] = [
    ("all", 0x3ff),
    ("nan", 0x003),
    ("snan", 0x001),
    ("qnan", 0x002),
    ("inf", 0x204),
    ("ninf", 0x004),
    ("pinf", 0x200),
    ("zero", 0x060),
    ("nzero", 0x020),
    ("pzero", 0x040),
    ("sub", 0x090),
    ("nsub", 0x010),
    ("psub", 0x080),
    ("norm", 0x108),
    ("nnorm", 0x008),
    ("pnorm", 0x100),
];

/// The accesses of `memory`, indexed by the bits of [`ModRef`].
pub(super) const ACCESSES: [&str; 4] = ["none", "read", "write", "readwrite"];

/// The components of `captures`, wider ones first.
pub(super) const CAPTURE_COMPONENTS: [(&str, Captures); 4] = [
    ("address", Captures::ADDRESS),
    ("address_is_null", Captures::ADDRESS_IS_NULL),
    ("provenance", Captures::PROVENANCE),
    ("read_provenance", Captures::READ_PROVENANCE),
];

/// The alignment of an `alloca` or an access that is written without one.
pub(super) fn default_alignment(ctx: &Context, body: &Body, inst: InstId) -> Align {
    let layout = |value| ctx.layout_of(body.type_of(ctx, value));
    match body[inst].kind {
        InstKind::Alloca { allocated, .. } => ctx.layout_of(allocated).align.preferred,
        InstKind::Store { value, .. } => layout(value).align.abi,
        InstKind::CmpXchg { new: value, .. } | InstKind::AtomicRmw { value, .. } => {
            Align::at_least(layout(value).store_size)
        }
        _ => layout(inst.into()).align.abi,
    }
}

/// The plain fields of debug information that are newer than LLVM 14: node, field and release.
pub(super) const NEW_DEBUG_FIELDS: [(&str, &str, Release); 11] = [
    ("DISubprogram", "targetFuncName", Release(15)),
    ("DIBasicType", "num_extra_inhabitants", Release(20)),
    ("DICompositeType", "num_extra_inhabitants", Release(20)),
    ("DICompositeType", "enumKind", Release(21)),
    ("DISubprogram", "keyInstructions", Release(21)),
    ("DILocation", "atomGroup", Release(21)),
    ("DILocation", "atomRank", Release(21)),
    ("DILabel", "column", Release(21)),
    ("DILabel", "isArtificial", Release(21)),
    ("DILabel", "coroSuspendIdx", Release(21)),
    ("DIBasicType", "dataSize", Release(22)),
];
