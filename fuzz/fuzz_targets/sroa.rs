//! The built-in SROA, on every target.

#![no_main]

use miscomp::{Harness, subject::Kind};

miscomp::fuzz_target!(Harness::open(Kind::Builtin, "sroa").unwrap().strict());
