//! The passes that change control flow or move definitions, and let the SSA updater repair the rest.

mod copies;
mod duplicate;
mod lcssa;
mod redefine;

pub(super) use duplicate::{loop_rotate, tail_duplicate};
pub(super) use lcssa::lcssa;
pub(super) use redefine::redefine;
