//! The built-in passes in a row, each on what the others leave.

#![no_main]

use miscomp::{Harness, subject::Kind};

miscomp::fuzz_target!(Harness::open(Kind::Builtin, Harness::PIPELINE).unwrap().strict());
