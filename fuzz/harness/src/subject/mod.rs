//! What is under test: the built-in passes, an LLVM, any command, or your own code.
//!
//! Everything sits behind [`Subject`]. A [`Spec`] describes one of the standard subjects and opens
//! it; [`from_module_fn`] and [`from_text_fn`] adapt a closure.

mod error;
mod outcome;
mod spec;

use std::{sync::Arc, time::Duration};

use miscomp_core::{Release, ir::Module, target::Target};

pub use error::SubjectError;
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

    /// The passes of the pipeline that changed `module`, in the order in which they ran. A pass that
    /// crashed or hung is the last. Empty if the subject cannot tell.
    fn steps(&self, _module: &Module, _target: &Target) -> Result<Vec<Step>, SubjectError> {
        Ok(Vec::new())
    }

    /// Turns bitcode into text.
    fn disassemble(&self, _bitcode: &[u8]) -> Result<String, SubjectError> {
        Err(SubjectError::NoBitcode(self.name()))
    }
}

/// How much of a module a subject may look at and change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Each function by itself. All functions are entries, and programs may share a module.
    Function,
    /// The whole module. Its externally visible functions are the entries.
    Module,
    /// The initializers of variables: the result holds what `emit-data` emitted in their place.
    Data,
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
