//! A differential fuzzer and verification harness for LLVM passes.
//!
//! miscomp generates programs, gives them to a [subject](subject::Subject), interprets each before
//! and after, and reports where the meaning changed. A [`Harness`] holds the subject, and gives a
//! [`Campaign`], a `proptest` strategy or a [`fuzz_target!`].
//!
//! ```
//! use miscomp::{Harness, Verdict, ir::{Flags, Module}, subject};
//!
//! /// Dropping flags such as `nsw` is always right.
//! fn drop_flags(module: &mut Module) {
//!     for body in module.bodies.values_mut() {
//!         body.insts.values_mut().for_each(|inst| inst.flags = Flags::empty());
//!     }
//! }
//!
//! let harness = Harness::new(subject::from_module_fn(drop_flags));
//! let report = harness.campaign().programs(100).run()?;
//! assert_eq!(report.verdict(), Verdict::Ok, "{report}");
//! # Ok::<(), miscomp::Error>(())
//! ```
//!
//! The modules [`ir`], [`text`], [`builder`] and their siblings are those of `miscomp-core`, so that
//! one dependency is enough to write a pass and to test it.

#![warn(missing_docs)]

mod campaign;
mod case;
mod check;
#[doc(hidden)]
pub mod cli;
mod collector;
mod compare;
mod corpus;
mod error;
mod explain;
mod finding;
mod interrupt;
mod library;
mod oracle;
mod pipelines;
mod progress;
mod reduce;
mod render;
mod report;
mod reproduce;
mod source;
mod store;
pub mod subject;
mod triage;

pub use campaign::{Campaign, Shard};
pub use error::{Error, Result};
pub use finding::{Evidence, Finding, Kind};
pub use library::{Failure, Harness, Program, Programs};
pub use miscomp_core::{Release, analysis, builder, ir, passes, ssa, target, text, verify};
pub use miscomp_interp::{Input, Witness};
pub use report::{Report, Sample, Tally, Verdict};
pub use triage::{Group, Status};

/// The stack of a thread: room for the deepest nesting that the reader allows, in a debug build.
const STACK_SIZE: usize = 64 << 20;

/// A pool of `threads` threads, or of one for each core if that is 0.
fn thread_pool(threads: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
    pool.map_err(|error| Error::Usage(format!("cannot start the threads: {error}")))
}
