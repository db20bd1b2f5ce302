//! The tests of `miscomp-core`, in one binary.

mod analysis;
mod builder;
mod changes;
mod graphs;
mod llvm;
mod pipeline;
mod ssa;
mod text;
mod verify;
