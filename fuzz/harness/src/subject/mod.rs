//! What is under test: the built-in passes, an LLVM, any command, or your own code.
//!
//! Everything sits behind [`Subject`]. A [`Spec`] describes one of the standard subjects and opens
//! it; [`from_module_fn`] and [`from_text_fn`] adapt a closure.

mod builtin;
mod closure;
mod command;
mod crash;
mod data;
mod doctor;
mod error;
mod llvm;
mod outcome;
mod panic;
mod process;
mod shell;
mod spec;

use std::{sync::Arc, time::Duration};

use miscomp_core::{
    Release,
    ir::Module,
    target::{SpaceMap, Target},
};

pub use closure::{from_module_fn, from_text_fn};
pub(crate) use command::Command;
pub use data::fuzz_ptx_reader;
pub(crate) use doctor::Survey;
pub use error::SubjectError;
pub use miscomp_core::passes::Scope;
pub use outcome::{Crash, Outcome};
pub use spec::{Kind, Limits, Llvm, Spec};

/// A transformation from IR to IR. Only [`Subject::transform`] is required.
///
/// One subject serves all threads at once.
pub trait Subject: Send + Sync {
    /// Transforms a verified module, which is meant for `target`.
    ///
    /// Whatever the transformation itself does wrong is an [`Outcome`]. An error means that it
    /// could not be run at all, and ends the whole run.
    fn transform(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError>;

    /// The same for a campaign's batches, whose findings are all confirmed through `transform`. It
    /// may leave out what only serves people, the details of a failure, and the subject's own check
    /// of its input, and it may call a run a hang sooner.
    fn screen(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        self.transform(module, target)
    }

    /// What reports call the subject, such as `LLVM 22`.
    fn name(&self) -> String {
        "custom".to_owned()
    }

    /// The passes that it runs, as the user spelled them.
    fn passes(&self) -> &str {
        "custom"
    }

    /// The release of LLVM that it is. Without one, the newest dialect and rules apply.
    fn release(&self) -> Option<Release> {
        None
    }

    /// How much of a module it may look at and change.
    fn scope(&self) -> Scope {
        Scope::Module
    }

    /// How many programs are best put in one module, where the [`Scope`] allows more than one.
    fn batch_size(&self) -> usize {
        1
    }

    /// A shell command that does to the file `%s` what [`Subject::transform`] does to `module`,
    /// quoted for a `RUN:` line.
    fn run_line(&self, _module: &Module, _target: &Target) -> Option<String> {
        None
    }

    /// The same subject with other passes, which are validated.
    fn with_passes(&self, _passes: &str) -> Result<Arc<dyn Subject>, SubjectError> {
        Err(SubjectError::FixedPasses(self.name()))
    }

    /// The same subject with another bound on one run, if it has such a bound.
    fn with_timeout(&self, _timeout: Duration) -> Option<Arc<dyn Subject>> {
        None
    }

    /// The same subject driven by `map`, if it takes one.
    fn with_space_map(&self, _map: &SpaceMap) -> Option<Arc<dyn Subject>> {
        None
    }

    /// The passes of the pipeline that changed `module`, in the order in which they ran. A pass that
    /// crashed or hung is the last. Empty if the subject cannot tell.
    fn steps(&self, _module: &Module, _target: &Target) -> Result<Vec<Step>, SubjectError> {
        Ok(Vec::new())
    }

    /// Whether it runs passes of its own on `module`, to prepare it for those that were named.
    fn prepares(&self, _module: &Module) -> bool {
        false
    }

    /// Turns bitcode into text.
    fn disassemble(&self, _bitcode: &[u8]) -> Result<String, SubjectError> {
        Err(SubjectError::NoBitcode(self.name()))
    }
}

impl dyn Subject + '_ {
    /// [`Subject::transform`], where a panic is a crash.
    pub fn run(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        panic::catch(|| self.transform(module, target))
            .unwrap_or_else(|crash| Ok(Outcome::Crash(crash)))
    }

    /// [`Subject::screen`], where a panic is a crash.
    pub fn run_batch(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        panic::catch(|| self.screen(module, target))
            .unwrap_or_else(|crash| Ok(Outcome::Crash(crash)))
    }
}

/// One run of one pass within a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// What the subject calls the pass, such as `SROAPass`.
    pub name: String,
    /// Pipelines for [`Subject::with_passes`] that run this pass alone, the likeliest first. There
    /// are several where the pipeline holds the pass with different parameters.
    pub passes: Vec<String>,
    /// The whole module after it, unverified; `None` if the pass did not return.
    pub text: Option<String>,
}
