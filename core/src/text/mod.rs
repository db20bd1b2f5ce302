//! The text form of LLVM IR: a reader for the dialects of LLVM 14 to 22, and a printer that writes
//! the dialect of one release.
//!
//! ```
//! use miscomp_core::{Release, text};
//!
//! let module = text::parse("define i32 @get(i32* %p) { %x = load i32, i32* %p ret i32 %x }")?;
//! assert_eq!(
//!     text::print(&module, Release::NEWEST),
//!     "define i32 @get(ptr %p) {\n  %x = load i32, ptr %p, align 4\n  ret i32 %x\n}\n",
//! );
//! # Ok::<(), text::ParseError>(())
//! ```

pub(crate) mod dialect;
mod downgrade;
mod error;
mod escape;
mod floats;
mod lexer;
pub mod limits;
mod print;
mod read;

pub use error::{Cause, ParseError};
pub use escape::{escape, unescape};
pub use print::{
    Listing, print, print_const, print_function, print_into, print_name, print_to, print_type,
};
pub(crate) use read::position;
pub use read::{parse, parse_const, parse_with};
