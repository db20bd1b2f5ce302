//! Everything that a run depends on besides the program.

use std::{fmt, str::FromStr};

use miscomp_core::ir::{AddrSpace, ApInt};
use serde::{Deserialize, Serialize};

/// The arguments of an entry, the memory behind them, and the outside world.
///
/// An input is not typed, so that it outlives changes to the function: numbers are cut or extended
/// to fit, and whatever is missing is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    /// For each parameter its scalars: one, or the lanes and members in order.
    pub args: Vec<Vec<Scalar>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub buffers: Vec<Buffer>,
    /// Contents for globals that the caller can write. The others hold their initializers, or zeros.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub globals: Vec<GlobalContents>,
    /// Seeds what outside functions do. Under 0 they return zeros and write nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub world: u32,
    /// What the first outside calls return, one entry for each integer or float among the results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<Scalar>,
    /// Seeds where globals and buffers lie. Under 0 they lie apart and well aligned.
    #[serde(skip_serializing_if = "is_default")]
    pub placement: u32,
    /// Whether the entry is called a second time, which exposes internal state.
    #[serde(skip_serializing_if = "is_default")]
    pub twice: bool,
    /// The work-items that run a kernel. Without it there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<Launch>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The shape of a kernel's launch, in x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    /// The work-items in each work-group.
    pub group: [u32; 3],
    /// The number of work-groups.
    pub groups: [u32; 3],
}

impl Default for Launch {
    fn default() -> Self {
        Self { group: [1; 3], groups: [1; 3] }
    }
}

/// An object that the caller owns.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Buffer {
    /// The space that it lives in. A flat pointer to it is cast from there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub space: AddrSpace,
    /// A power of two that divides its address.
    pub align: u64,
    /// As many bytes as the buffer is long.
    pub contents: Contents,
}

/// What a global holds when the entry is called.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GlobalContents {
    pub name: String,
    pub contents: Contents,
}

/// The bytes of an object, and the places where it holds something else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    /// Written as a string of hex digits.
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cells: Vec<Cell>,
}

/// A pointer, poison or undef laid over the bytes of an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cell {
    pub offset: u64,
    /// In bytes.
    pub size: u32,
    /// The space of a pointer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub space: AddrSpace,
    pub value: Scalar,
}

/// One integer, float or pointer. Its text is `7`, `-1`, `poison`, `undef`, `null`, `buffer0+4` or
/// `@name+4`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Scalar {
    /// An integer, the bits of a float, or a bare address. It is sign-extended to fit.
    Bits(ApInt),
    Poison,
    Undef,
    /// The target's own null.
    Null,
    /// A pointer into [`Input::buffers`].
    Buffer {
        index: u32,
        offset: i64,
    },
    /// A pointer into a global.
    Global {
        name: String,
        offset: i64,
    },
}

impl From<i64> for Scalar {
    fn from(value: i64) -> Self {
        Self::Bits(ApInt::signed(64, value.into()))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bits(bits) => bits.fmt(f),
            Self::Poison => f.write_str("poison"),
            Self::Undef => f.write_str("undef"),
            Self::Null => f.write_str("null"),
            Self::Buffer { index, offset } => write!(f, "buffer{index}{offset:+}"),
            Self::Global { name, offset } => write!(f, "@{name}{offset:+}"),
        }
    }
}

/// Text that is no [`Scalar`].
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a number, `poison`, `undef`, `null`, `buffer0+4` or `@name+4`")]
pub struct ScalarError(String);

impl FromStr for Scalar {
    type Err = ScalarError;

    fn from_str(text: &str) -> Result<Self, ScalarError> {
        let pointer = || {
            let (base, offset) = text.split_at(text.rfind(['+', '-']).unwrap_or(text.len()));
            let offset = if offset.is_empty() { 0 } else { offset.parse().ok()? };
            match base.strip_prefix('@') {
                Some(name) => Some(Self::Global { name: name.to_owned(), offset }),
                None => {
                    Some(Self::Buffer { index: base.strip_prefix("buffer")?.parse().ok()?, offset })
                }
            }
        };
        // Four bits a digit leave room for the sign.
        let width = u32::try_from(text.len() * 4 + 1).unwrap_or(u32::MAX).max(64);
        match text {
            "poison" => Ok(Self::Poison),
            "undef" => Ok(Self::Undef),
            "null" => Ok(Self::Null),
            _ => ApInt::from_decimal(width, text)
                .map(|bits| bits.to_i64().map_or(Self::Bits(bits), Self::from))
                .or_else(pointer)
                .ok_or_else(|| ScalarError(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Scalar {
    type Error = ScalarError;

    fn try_from(text: String) -> Result<Self, ScalarError> {
        text.parse()
    }
}

impl From<Scalar> for String {
    fn from(scalar: Scalar) -> Self {
        scalar.to_string()
    }
}
