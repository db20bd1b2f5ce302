//! The passes that move values between allocas and registers.

mod promote;
mod reg2mem;
mod slots;
mod sroa;

pub(super) use promote::mem2reg;
pub(super) use reg2mem::reg2mem;
pub(super) use sroa::sroa;

/// The most rounds that a pass makes over one function. Each frees the allocas whose addresses were
/// held in those of the round before, so real code needs a few.
const MAX_ROUNDS: usize = 64;
