//! The built-in passes: references to compare other passes with.
//!
//! Each takes any valid module, leaves alone what it cannot handle, and refines its input under the
//! strict rules. None uses the interpreter.
//!
//! ```
//! use miscomp_core::{passes::Pipeline, target::Target, text};
//!
//! let mut module = text::parse("
//!     define i32 @f(i32 %x) {
//!       %pair = alloca { i32, i32 }
//!       %second = getelementptr { i32, i32 }, ptr %pair, i32 0, i32 1
//!       store i32 %x, ptr %second
//!       %y = load i32, ptr %second
//!       ret i32 %y
//!     }")?;
//! let target = Target::of(&module);
//! "sroa,lcssa".parse::<Pipeline>()?.run(&mut module, &target, None)?;
//! assert_eq!(module.size(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod data;
mod edit;
mod flow;
mod memory;
mod pass;
mod pipeline;
mod query;
mod spaces;

pub use data::{Data, DataError, Relocation};
pub use pass::{Move, Pass, PassError, Scope};
pub use pipeline::{Pipeline, PipelineError};
