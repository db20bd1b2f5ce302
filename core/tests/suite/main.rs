//! The tests of `miscomp-core`, in one binary.

mod analysis;
mod builder;
mod graphs;
mod pipeline;
mod ssa;
