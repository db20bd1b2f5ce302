//! Closures as subjects.

use miscomp_core::{Release, ir::Module, target::Target, text};

use super::{Outcome, Subject, SubjectError};

/// A subject that changes a module in place. A panic is a crash, and a result that fails the
/// verifier is invalid IR.
///
/// ```
/// let forget_the_source = miscomp::subject::from_module_fn(|module| module.source_filename = None);
/// ```
pub fn from_module_fn(pass: impl Fn(&mut Module) + Send + Sync) -> impl Subject {
    Closure(move |module: &Module| {
        let mut module = module.clone();
        pass(&mut module);
        Outcome::of_module(module)
    })
}

/// A subject that rewrites the text of a module, in the dialect of the newest LLVM.
///
/// ```
/// let forget_flags = miscomp::subject::from_text_fn(|text| text.replace(" nsw ", " "));
/// ```
pub fn from_text_fn(pass: impl Fn(&str) -> String + Send + Sync) -> impl Subject {
    Closure(move |module: &Module| Outcome::of_text(pass(&text::print(module, Release::NEWEST))))
}

struct Closure<F>(F);

impl<F: Fn(&Module) -> Outcome + Send + Sync> Subject for Closure<F> {
    fn transform(&self, module: &Module, _: &Target) -> Result<Outcome, SubjectError> {
        Ok(self.0(module))
    }
}
