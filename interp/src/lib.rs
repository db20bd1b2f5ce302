//! A reference interpreter for LLVM IR, and the refinement check built on it.
//!
//! [`run`] executes one function. A [`Comparison`] runs a function before and after a pass on many
//! inputs, and reports a [`Witness`] if the pass changed its meaning.
//!
//! ```
//! use miscomp_core::{target::Target, text};
//! use miscomp_interp::{Comparison, Options, Side, Verdict};
//!
//! let module = text::parse(
//!     "define i8 @src(i8 %x) {  %y = sdiv i8 %x, 2  ret i8 %y  }
//!      define i8 @tgt(i8 %x) {  %y = ashr i8 %x, 1  ret i8 %y  }",
//! )?;
//! let side = Side { module: &module, target: &Target::of(&module) };
//! let [src, tgt] = ["src", "tgt"].map(|name| module.find(name).unwrap());
//! let judgement = Comparison::new(side, side, &Options::default()).check(src, tgt, &[]);
//! assert!(matches!(judgement.verdict, Verdict::Diverges(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod choices;
mod code;
mod compile;
mod draw;
mod input;
mod libc;
pub mod limits;
mod machine;
mod memory;
mod run;
mod scene;
mod semantics;
mod shape;
mod value;
mod verdict;
mod world;

pub use check::{Comparison, Effort, Options, Side};
pub use input::*;
pub use run::*;
pub use verdict::*;
