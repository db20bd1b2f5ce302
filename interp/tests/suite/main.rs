//! The interpreter and the refinement check, through their public interface.

mod gpu;
mod instructions;
mod laws;
mod libc;
mod licenses;
mod outside;
mod promises;
mod refinement;
mod support;
mod undefined;
