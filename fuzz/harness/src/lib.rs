//! A differential fuzzer and verification harness for LLVM passes.

pub mod subject;
