//! A generator and mutator of well-defined LLVM IR programs.
