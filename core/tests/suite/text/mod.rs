//! The reader and the printer.

mod dialects;
mod errors;
mod laws;
mod printing;

use miscomp_core::{Release, ir::Module, text, verify};

const MODERN: &str = include_str!("modern.ll");
const LEGACY: &str = include_str!("legacy.ll");
const RESPELLED: &str = include_str!("respelled.ll");

fn read(source: &str) -> Module {
    let module = text::parse(source).unwrap_or_else(|error| panic!("{error} in\n{source}"));
    verify::verify(&module).unwrap_or_else(|error| panic!("{error} in\n{source}"));
    module
}

fn reprint(source: &str) -> String {
    text::print(&read(source), Release::NEWEST)
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in\n{text}");
    }
}
