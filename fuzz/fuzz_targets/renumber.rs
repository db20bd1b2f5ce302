//! The renumbering of address spaces, from `amdgcn-2017` to `amdgcn`.

#![no_main]

use miscomp::{Harness, subject::Kind};

miscomp::fuzz_target!(Harness::open(Kind::Builtin, "renumber-address-spaces").unwrap().strict());
