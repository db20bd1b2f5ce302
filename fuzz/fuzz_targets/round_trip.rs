//! Printing a program and reading it back gives the same text, and the same meaning.

#![no_main]

use miscomp::{Harness, Release, subject, target::Target, text};

fn round_trip(printed: &str) -> String {
    let again = text::print(&text::parse(printed).unwrap(), Release::NEWEST);
    assert_eq!(printed, again);
    again
}

miscomp::fuzz_target!(
    Harness::new(subject::from_text_fn(round_trip))
        .targets(Target::builtin_names().flat_map(Target::builtin))
        .strict()
);
