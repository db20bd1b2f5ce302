//! No text makes the reader or the verifier panic, and what they accept is printed readably.

#![no_main]

use miscomp::{Release, text, verify::verify};

libfuzzer_sys::fuzz_target!(|source: &str| {
    if let Some(module) = text::parse(source).ok().filter(|module| verify(module).is_ok()) {
        let printed = text::print(&module, Release::NEWEST);
        text::parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
    }
});
