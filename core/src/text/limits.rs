//! The sizes past which the reader refuses a file. Each lies well above what compilers emit.

/// The bytes in a file.
pub const FILE_SIZE: usize = 1 << 30;
/// How deeply types, constants or inline metadata may nest.
pub const NESTING: u32 = 200;
/// The bits in an integer type.
pub const INT_WIDTH: u32 = 1 << 16;
/// The lanes in a vector type.
pub const VECTOR_LANES: u32 = 1 << 16;
/// The types inside a type alias (`%t = type [2 x i8]`), which is written out at each use.
pub const ALIAS_SIZE: u32 = 200;
/// The attributes of one function, result or parameter.
pub const ATTRIBUTES: usize = 500;
