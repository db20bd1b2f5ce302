use super::limits;
use crate::ir::{LayoutError, TypeError};

/// Why and where a text could not be read. It displays as `line:column: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {cause}")]
pub struct ParseError {
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    pub cause: Cause,
}

impl ParseError {
    pub(super) fn new(text: &str, offset: usize, cause: Cause) -> Self {
        let (line, column) = line_and_column(text, offset);
        Self { line, column, cause }
    }
}

pub(super) fn line_and_column(text: &str, offset: usize) -> (u32, u32) {
    let before = &text[..offset];
    let line_start = before.rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let line = before.matches(['\n', '\r']).count() - before.matches("\r\n").count() + 1;
    let column = before[line_start..].chars().count() + 1;
    (line as u32, column as u32)
}

/// What is wrong with a text. Names and types are spelled as in the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    #[error("expected {expected}, found {found}")]
    Expected { expected: String, found: String },
    #[error("`{0}` is used but never defined")]
    Undefined(String),
    #[error("`{0}` is defined twice")]
    Redefined(String),
    #[error("`{name}` has type `{actual}` but is used as `{expected}`")]
    WrongType { name: String, actual: String, expected: String },
    #[error("this is not a constant of type `{0}`")]
    BadConstant(String),
    #[error("`{ty}` cannot be {role}")]
    BadType { ty: String, role: &'static str },
    #[error(transparent)]
    Type(TypeError),
    #[error("`{0}` is out of range")]
    OutOfRange(String),
    #[error("`{0}` cannot have these flags")]
    BadFlags(String),
    #[error("a shuffle mask must be a vector of `i32` numbers, `undef` and `poison`")]
    BadShuffleMask,
    #[error("an alignment must be a power of two, up to 2^32")]
    BadAlignment,
    #[error("unnamed values are numbered in rising order, so this one must be {0} or more")]
    OutOfOrder(u32),
    #[error("an instruction without a result cannot have a name")]
    NamedVoid,
    #[error("the struct `{0}` contains itself")]
    RecursiveType(String),
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("the file is larger than the limit of {} bytes", limits::FILE_SIZE)]
    FileTooLarge,
    #[error("nesting is deeper than the limit of {}", limits::NESTING)]
    TooDeep,
    #[error("an integer type must have from 1 to {} bits", limits::INT_WIDTH)]
    IntWidth,
    #[error("a vector type must have from 1 to {} lanes", limits::VECTOR_LANES)]
    VectorLanes,
    #[error("a type alias may stand for at most {} types", limits::ALIAS_SIZE)]
    AliasTooLarge,
    #[error("more than {} attributes in one place", limits::ATTRIBUTES)]
    TooManyAttributes,
}
