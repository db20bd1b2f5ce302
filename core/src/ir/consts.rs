use rustc_apfloat::{Float, ieee::X87DoubleExtended};

use super::*;

id!(
    /// An interned [`Const`].
    ConstId,
    "const"
);

/// A constant and its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    pub ty: TypeId,
    pub kind: ConstKind,
}

/// What a constant is. Nothing is folded or made canonical, except that a scalar zero is always
/// `Int` or `Float`, never `Zero`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    Int(ApInt),
    /// The bits of a float, as `bitcast` to an integer gives them.
    Float(ApInt),
    /// The literal `null` of a pointer.
    Null,
    /// `zeroinitializer`.
    Zero,
    Undef,
    Poison,
    /// The token `none`.
    NoneToken,
    /// An array, struct or vector.
    Aggregate(Box<[ConstId]>),
    /// `c"..."`, unescaped.
    Bytes(Box<[u8]>),
    /// `splat (T c)`.
    Splat(ConstId),
    /// The address of a global.
    Global(GlobalId),
    Expr(Box<ConstExpr>),
    /// Inline assembly, which only a call may name.
    Asm(Box<InlineAsm>),
    BlockAddress {
        function: GlobalId,
        block: BlockId,
    },
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    /// `ptrauth (...)` with its operands.
    PtrAuth(Box<[ConstId]>),
}

/// A constant expression: an instruction whose operands are all [`Value::Const`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstExpr {
    pub kind: InstKind,
    pub flags: Flags,
    pub in_range: Option<InRange>,
}

/// The `inrange` of a constant `getelementptr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InRange {
    /// `inrange(start, end)`, from LLVM 19.
    Offsets(i64, i64),
    /// The keyword before the index at this position, up to LLVM 18.
    Index(u32),
}

/// `asm sideeffect "text", "constraints"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub text: Symbol,
    pub constraints: Symbol,
    pub side_effect: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub unwind: bool,
}

impl Context {
    /// `value`, wrapped to an integer type or splat over a vector of integers.
    pub fn int(&mut self, ty: TypeId, value: i128) -> ConstId {
        let width = self.layout_of(self.scalar_of(ty)).bits as u32;
        self.bits(ty, ApInt::signed(width, value))
    }

    /// The integer or float with these bits, splat if `ty` is a vector.
    pub fn bits(&mut self, ty: TypeId, bits: ApInt) -> ConstId {
        let scalar = self.scalar_of(ty);
        let kind = match self[scalar] {
            Type::Float(kind) => ConstKind::float(kind, bits),
            _ => ConstKind::Int(bits),
        };
        let lane = self.constant(scalar, kind);
        if scalar == ty { lane } else { self.constant(ty, ConstKind::Splat(lane)) }
    }

    /// `0`, `0.0`, `null` or `zeroinitializer`, as `ty` spells it.
    pub fn zero(&mut self, ty: TypeId) -> ConstId {
        match self[ty] {
            Type::Int(_) | Type::Float(_) => self.int(ty, 0),
            Type::Ptr(_) => self.constant(ty, ConstKind::Null),
            _ => self.constant(ty, ConstKind::Zero),
        }
    }

    /// `undef`.
    pub fn undef(&mut self, ty: TypeId) -> ConstId {
        self.constant(ty, ConstKind::Undef)
    }

    /// `poison`.
    pub fn poison(&mut self, ty: TypeId) -> ConstId {
        self.constant(ty, ConstKind::Poison)
    }

    /// A constant expression of type `ty`.
    pub fn expr(&mut self, ty: TypeId, kind: InstKind, flags: Flags) -> ConstId {
        self.constant(ty, ConstKind::Expr(Box::new(ConstExpr { kind, flags, in_range: None })))
    }

    /// The value of a scalar integer constant.
    #[inline]
    pub fn as_int(&self, value: impl Into<Value>) -> Option<&ApInt> {
        match &self[value.into().as_const()?].kind {
            ConstKind::Int(int) => Some(int),
            _ => None,
        }
    }

    /// Whether `value` is the constant `undef` or `poison`, as a whole.
    #[inline]
    pub fn is_undef_or_poison(&self, value: impl Into<Value>) -> bool {
        let constant = value.into().as_const();
        constant.is_some_and(|c| matches!(self[c].kind, ConstKind::Undef | ConstKind::Poison))
    }

    /// The global that `value` is the plain address of.
    #[inline]
    pub fn as_global(&self, value: impl Into<Value>) -> Option<GlobalId> {
        match self[value.into().as_const()?].kind {
            ConstKind::Global(global) => Some(global),
            _ => None,
        }
    }
}

impl ConstKind {
    /// A float as LLVM holds it, which has no room for the invalid encodings of `x86_fp80`.
    pub(crate) fn float(kind: FloatKind, bits: ApInt) -> Self {
        Self::Float(match kind {
            FloatKind::X86Fp80 => {
                ApInt::new(bits.width(), X87DoubleExtended::from_bits(bits.low_u128()).to_bits())
            }
            _ => bits,
        })
    }

    /// The global that this constant names itself.
    #[inline]
    pub fn global(&self) -> Option<GlobalId> {
        match *self {
            Self::Global(global)
            | Self::DsoLocalEquivalent(global)
            | Self::NoCfi(global)
            | Self::BlockAddress { function: global, .. } => Some(global),
            _ => None,
        }
    }

    /// Visits the constants that this one is directly made of.
    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(ConstId)) {
        match self {
            Self::Aggregate(members) | Self::PtrAuth(members) => {
                members.iter().copied().for_each(visit);
            }
            Self::Splat(lane) => visit(*lane),
            Self::Expr(expr) => expr.kind.for_each_operand(|operand| {
                operand.as_const().into_iter().for_each(&mut visit);
            }),
            _ => {}
        }
    }
}
