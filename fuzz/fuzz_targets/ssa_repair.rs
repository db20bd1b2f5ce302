//! The SSA updater, through each of its clients.

#![no_main]

use miscomp::{Harness, subject::Kind};

miscomp::fuzz_target!(
    ["redefine", "tail-duplicate", "loop-rotate", "lcssa"]
        .map(|pass| Harness::open(Kind::Builtin, pass).unwrap())
        .into_iter()
        .reduce(Harness::and)
        .unwrap()
        .strict()
);
