//! LLVM IR for miscomp: its data model, text form, verifier, targets, analyses and reference
//! passes. Nothing here links LLVM.

pub mod analysis;
pub mod builder;
pub mod ir;
pub mod passes;
mod release;
pub mod ssa;
pub mod target;
pub mod text;
pub mod verify;

pub use release::Release;
