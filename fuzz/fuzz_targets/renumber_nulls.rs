//! The renumbering of address spaces, by a map that changes what `null` means.

#![no_main]

use miscomp::{Harness, subject::Kind, target::SpaceMap};

fn harness() -> Harness {
    let map = SpaceMap::from_toml(include_str!("literal-nulls.map.toml")).unwrap();
    Harness::open(Kind::Builtin, "renumber-address-spaces").unwrap().space_map(map).strict()
}

miscomp::fuzz_target!(harness());
