use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::{Symbol, id};

id!(
    /// An interned [`Type`]. Equal types have equal ids.
    TypeId,
    "type"
);

/// The types that every [`Context`](super::Context) starts with.
#[allow(missing_docs, reason = "each is named for its type")]
impl TypeId {
    pub const VOID: Self = Self(0);
    pub const I1: Self = Self(1);
    pub const I8: Self = Self(2);
    pub const I16: Self = Self(3);
    pub const I32: Self = Self(4);
    pub const I64: Self = Self(5);
    pub const FLOAT: Self = Self(6);
    pub const DOUBLE: Self = Self(7);
    /// A pointer in space 0.
    pub const PTR: Self = Self(8);
    pub const METADATA: Self = Self(9);
    pub const LABEL: Self = Self(10);
    pub const TOKEN: Self = Self(11);
}

/// The types behind the constants of [`TypeId`], in order.
pub(super) const PREDEFINED_TYPES: [Type; 12] = [
    Type::Void,
    Type::Int(1),
    Type::Int(8),
    Type::Int(16),
    Type::Int(32),
    Type::Int(64),
    Type::Float(FloatKind::Float),
    Type::Float(FloatKind::Double),
    Type::Ptr(AddrSpace(0)),
    Type::Metadata,
    Type::Label,
    Type::Token,
];

/// The number of an address space.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct AddrSpace(pub u32);

impl std::fmt::Display for AddrSpace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// An LLVM type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// An integer of so many bits.
    Int(u32),
    Float(FloatKind),
    Ptr(AddrSpace),
    Vector {
        len: u32,
        element: TypeId,
        scalable: bool,
    },
    Array {
        len: u64,
        element: TypeId,
    },
    /// A literal struct.
    Struct(StructBody),
    /// An identified struct, `%name`. The context holds its body, unless it is opaque.
    Named(Name),
    Function(Signature),
    Label,
    Metadata,
    Token,
    X86Mmx,
    X86Amx,
    /// `target("name", types..., ints...)`.
    Target {
        name: Symbol,
        types: Box<[TypeId]>,
        ints: Box<[u32]>,
    },
}

/// What follows the `%` of an identified struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Text(Symbol),
    Number(u32),
}

/// The fields of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    pub fields: Box<[TypeId]>,
    pub packed: bool,
}

/// The type of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: TypeId,
    pub params: Box<[TypeId]>,
    pub variadic: bool,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum FloatKind {
    Half,
    BFloat,
    Float,
    Double,
    #[strum(serialize = "x86_fp80")]
    X86Fp80,
    Fp128,
    #[strum(serialize = "ppc_fp128")]
    PpcFp128,
}

impl FloatKind {
    /// The number of bits in a value.
    pub const fn width(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}
