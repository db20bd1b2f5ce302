//! Tests of the generator through its public interface.

mod feedback;
mod meaning;
mod mutation;
mod stability;
mod validity;

use miscomp_core::{Release, target::Target, text};
use miscomp_smith::{Generator, Program, Scope};

fn generator(target: &str) -> Generator {
    Generator::new(Target::builtin(target).unwrap(), Release::NEWEST, Scope::Function)
}

fn text_of(program: &Program) -> String {
    text::print(&program.module, Release::NEWEST)
}
