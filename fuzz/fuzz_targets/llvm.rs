//! A real LLVM: `sroa` in the one that Rust ships, unless `MISCOMP_LLVM`, `MISCOMP_PASSES`,
//! `MISCOMP_TARGET` and `MISCOMP_KNOWN` say otherwise.

#![no_main]

use miscomp::Harness;

miscomp::fuzz_target!(Harness::from_env().unwrap_or_else(|error| panic!("{error}")));
