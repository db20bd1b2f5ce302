//! A generator and mutator of well-defined LLVM IR programs.
//!
//! A [`Generator`] turns a seed, or a fuzzer's bytes, into a [`Program`] that LLVM's verifier
//! accepts, that ends, and that comes with inputs on which it is defined. A [`Stream`] adds
//! feedback: told what the subject did to each program, it writes more of what the subject acts
//! on. Given [`Sources`], a stream mutates those modules instead.
//!
//! ```
//! use miscomp_core::{Release, target::Target, verify::verify};
//! use miscomp_smith::{Generator, Scope};
//!
//! let generator = Generator::new(Target::builtin("amdgcn")?, Release(19), Scope::Function);
//! let program = generator.seeded(7);
//! verify(&program.module)?;
//! assert!(!program.entry().hints.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dice;
mod families;
mod features;
mod generator;
mod genome;
mod lessons;
mod mutate;
mod novelty;
mod profile;
mod smith;
mod stream;
mod workshop;

pub use generator::{Entry, Generator, Program, Scope};
pub use genome::mutate_bytes;
pub use mutate::Sources;
pub use stream::{Outcome, Stream};
