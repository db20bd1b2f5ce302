use smallvec::SmallVec;
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::{opcodes::keywords, *};

id!(
    /// An interned [`AttrSet`]. The default is the empty set.
    AttrSetId,
    "attrs"
);

impl AttrSetId {
    /// No attributes.
    pub const EMPTY: Self = Self(0);
}

impl Default for AttrSetId {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// The attributes of a function or a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    pub function: AttrSetId,
    pub result: AttrSetId,
    /// May be shorter than the list of parameters.
    pub params: SmallVec<[AttrSetId; 4]>,
}

impl Attributes {
    /// The attributes of the parameter at `index`.
    #[inline]
    pub fn param(&self, index: usize) -> AttrSetId {
        self.params.get(index).copied().unwrap_or_default()
    }

    /// Replaces the attributes of the parameter at `index`.
    pub fn set_param(&mut self, index: usize, attrs: AttrSetId) {
        if self.params.len() <= index {
            self.params.resize(index + 1, AttrSetId::EMPTY);
        }
        self.params[index] = attrs;
    }
}

/// The attributes in one position, in the order written. It dereferences to a slice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSet(Box<[Attr]>);

impl AttrSet {
    /// Whether the set holds `flag`.
    pub fn has(&self, flag: AttrFlag) -> bool {
        self.iter().any(|attr| matches!(attr, Attr::Flag(held) if *held == flag))
    }

    /// The value of `align`.
    pub fn align(&self) -> Option<Align> {
        self.iter().find_map(|attr| if let Attr::Align(align) = attr { Some(*align) } else { None })
    }

    /// The type that `kind` carries, if the set holds it.
    pub fn typed(&self, kind: TypeAttr) -> Option<TypeId> {
        self.iter().find_map(|attr| match attr {
            Attr::Typed(held, ty) if *held == kind => Some(*ty),
            _ => None,
        })
    }

    /// The value of `"key"="value"`; empty for a bare `"key"`.
    pub fn string<'a>(&self, ctx: &'a Context, key: &str) -> Option<&'a str> {
        self.iter().find_map(|attr| match attr {
            Attr::String { key: held, value } if ctx[*held] == *key => {
                Some(value.map_or("", |value| &ctx[value]))
            }
            _ => None,
        })
    }
}

impl std::ops::Deref for AttrSet {
    type Target = [Attr];

    fn deref(&self) -> &[Attr] {
        &self.0
    }
}

impl FromIterator<Attr> for AttrSet {
    fn from_iter<I: IntoIterator<Item = Attr>>(attrs: I) -> Self {
        Self(attrs.into_iter().collect())
    }
}

/// One attribute. Old spellings (`nocapture`, `argmemonly`) stay as they were written; the printer
/// translates for a release that lacks a spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    Flag(AttrFlag),
    Typed(TypeAttr, TypeId),
    Align(Align),
    Dereferenceable(u64),
    DereferenceableOrNull(u64),
    /// `range(T start, end)`: half open, and it may wrap.
    Range(Box<(ApInt, ApInt)>),
    /// The excluded classes, as the mask of `llvm.is.fpclass`.
    NoFpClass(u16),
    Memory(MemoryEffects),
    Captures {
        other: Captures,
        result: Captures,
    },
    /// Half-open ranges of byte offsets.
    Initializes(Box<[(i64, i64)]>),
    String {
        key: Symbol,
        value: Option<Symbol>,
    },
    /// Any other keyword, known to LLVM 22 or not, with the text between its parentheses.
    Other {
        name: Symbol,
        args: Option<Symbol>,
    },
}

impl From<AttrFlag> for Attr {
    fn from(flag: AttrFlag) -> Self {
        Self::Flag(flag)
    }
}

keywords!(
    /// An attribute without arguments that bears on meaning. The rest are [`Attr::Other`].
    AttrFlag {
        ArgMemOnly, Builtin, Convergent, ImmArg, InaccessibleMemOnly, MustProgress, NoAlias,
        NoBuiltin, NoCallback, NoCapture, NoDuplicate, NoFree, NoInline, NonNull, NoRecurse,
        NoReturn, NoSync, NoUndef, NoUnwind, OptNone, ReadNone, ReadOnly, Returned, SignExt,
        Speculatable, StrictFp, WillReturn, Writable, WriteOnly, ZeroExt,
        #[strum(serialize = "dead_on_return")] DeadOnReturn,
        #[strum(serialize = "dead_on_unwind")] DeadOnUnwind,
        #[strum(serialize = "inaccessiblemem_or_argmemonly")] InaccessibleOrArgMemOnly,
        #[strum(serialize = "null_pointer_is_valid")] NullPointerIsValid,
        #[strum(serialize = "returns_twice")] ReturnsTwice,
    }
);

keywords!(
    /// An attribute that carries a type.
    TypeAttr { ByRef, ByVal, ElementType, InAlloca, Preallocated, SRet }
);

bitflags::bitflags! {
    /// The ways in which some memory may be accessed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        const READ = 1;
        const WRITE = 2;
    }

    /// The parts of a pointer that may be captured.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Captures: u8 {
        const ADDRESS_IS_NULL = 0b0001;
        const ADDRESS = 0b0011;
        const READ_PROVENANCE = 0b0100;
        const PROVENANCE = 0b1100;
    }
}

/// `memory(...)`: what a function may do to each kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects {
    pub argument: ModRef,
    pub inaccessible: ModRef,
    pub errno: ModRef,
    /// `target_mem0` and `target_mem1`.
    pub target: [ModRef; 2],
    pub other: ModRef,
}

impl MemoryEffects {
    /// The same access to every kind of memory.
    pub const fn uniform(access: ModRef) -> Self {
        let target = [access; 2];
        Self { argument: access, inaccessible: access, errno: access, target, other: access }
    }

    /// What one attribute of a function allows, in the spelling of any release, if it is about that.
    pub fn allowed_by(attr: &Attr) -> Option<Self> {
        let (none, all) = (Self::uniform(ModRef::empty()), ModRef::all());
        Some(match *attr {
            Attr::Memory(allowed) => allowed,
            Attr::Flag(AttrFlag::ArgMemOnly) => Self { argument: all, ..none },
            Attr::Flag(AttrFlag::InaccessibleMemOnly) => Self { inaccessible: all, ..none },
            Attr::Flag(AttrFlag::InaccessibleOrArgMemOnly) => {
                Self { argument: all, inaccessible: all, ..none }
            }
            Attr::Flag(flag) => Self::uniform(ModRef::allowed_by(flag)?),
            _ => return None,
        })
    }

    /// What both allow.
    #[must_use]
    pub fn intersection(self, with: Self) -> Self {
        Self {
            argument: self.argument & with.argument,
            inaccessible: self.inaccessible & with.inaccessible,
            errno: self.errno & with.errno,
            target: [0, 1].map(|index| self.target[index] & with.target[index]),
            other: self.other & with.other,
        }
    }
}

impl ModRef {
    /// What `readnone`, `readonly` or `writeonly` allows.
    pub fn allowed_by(flag: AttrFlag) -> Option<Self> {
        match flag {
            AttrFlag::ReadNone => Some(Self::empty()),
            AttrFlag::ReadOnly => Some(Self::READ),
            AttrFlag::WriteOnly => Some(Self::WRITE),
            _ => None,
        }
    }
}
