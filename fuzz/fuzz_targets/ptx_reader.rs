//! No text makes the reader of PTX initializers panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| miscomp::subject::fuzz_ptx_reader(text));
