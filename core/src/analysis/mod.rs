//! Facts about the control flow of one function. Each is a snapshot: compute it again after
//! changing an edge.

mod cfg;
mod dominators;
mod lists;
mod loops;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub(crate) use lists::Lists;
pub use loops::Loops;
