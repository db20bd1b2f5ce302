//! The lowering of null pointers, in code and in initializers.

#![no_main]

use miscomp::{Harness, subject::Kind};

miscomp::fuzz_target!(Harness::open(Kind::Builtin, "lower-null").unwrap().strict());
