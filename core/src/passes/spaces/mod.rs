//! The passes that change address spaces and null pointers.

mod constants;
mod infer;
mod lower_null;
mod move_object;
mod renumber;

pub(super) use infer::infer;
pub(super) use lower_null::lower_null;
pub(super) use move_object::move_to_space;
pub(super) use renumber::renumber;
