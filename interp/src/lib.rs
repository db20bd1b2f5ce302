//! A reference interpreter for LLVM IR, and the refinement check built on it.

mod input;
mod verdict;

pub use input::*;
pub use verdict::*;
