//! The project's own passes as a subject. They run in this process, without a time limit.

use std::sync::Arc;

use miscomp_core::{
    Release,
    ir::Module,
    passes::{PassError, Pipeline},
    target::{SpaceMap, Target},
    text,
};

use super::{Crash, Outcome, Scope, Step, Subject, SubjectError, shell};

const NAME: &str = "builtin";

/// Programs that share a module share its types and constants, and the interpreter's memory.
const BATCH: usize = 16;

#[derive(Clone)]
pub(super) struct Builtin {
    passes: String,
    pipeline: Pipeline,
    space_map: Option<SpaceMap>,
}

impl Builtin {
    pub fn open(
        passes: &str,
        space_map: Option<SpaceMap>,
    ) -> Result<Arc<dyn Subject>, SubjectError> {
        let pipeline = passes.parse::<Pipeline>().map_err(|error| SubjectError::Passes {
            subject: NAME.to_owned(),
            passes: passes.to_owned(),
            cause: error.to_string(),
        })?;
        Ok(Arc::new(Self { passes: passes.to_owned(), pipeline, space_map }))
    }
}

impl Subject for Builtin {
    fn transform(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        let mut module = module.clone();
        Ok(match self.pipeline.run(&mut module, target, self.space_map.as_ref()) {
            Ok(()) => Outcome::of_module(module),
            Err(error @ PassError::Mistyped(..)) => {
                let site = "the pass built an ill-typed instruction".to_owned();
                Outcome::Crash(Crash { site, message: error.to_string() })
            }
            Err(refusal) => Outcome::Refused(refusal.to_string()),
        })
    }

    fn name(&self) -> String {
        NAME.to_owned()
    }

    fn passes(&self) -> &str {
        &self.passes
    }

    fn scope(&self) -> Scope {
        self.pipeline.scope()
    }

    fn batch_size(&self) -> usize {
        BATCH
    }

    fn run_line(&self, _: &Module, _: &Target) -> Option<String> {
        Some(shell::run_line(["miscomp", "opt", "--builtin", "--passes", &self.passes], "%s"))
    }

    fn with_passes(&self, passes: &str) -> Result<Arc<dyn Subject>, SubjectError> {
        Self::open(passes, self.space_map.clone())
    }

    fn with_space_map(&self, map: &SpaceMap) -> Option<Arc<dyn Subject>> {
        Some(Arc::new(Self { space_map: Some(map.clone()), ..self.clone() }))
    }

    fn steps(&self, module: &Module, target: &Target) -> Result<Vec<Step>, SubjectError> {
        let (mut module, mut steps) = (Box::new(module.clone()), Vec::new());
        for pass in self.pipeline.passes() {
            let name = pass.to_string();
            let step = |text| Step { name: name.clone(), passes: vec![name.clone()], text };
            match self.with_passes(&name)?.run(&module, target)? {
                Outcome::Transformed { module: after } => {
                    if after.fingerprint() != module.fingerprint() {
                        steps.push(step(Some(text::print(&after, Release::NEWEST))));
                    }
                    module = after;
                }
                Outcome::Invalid { text, .. } => return Ok([steps, vec![step(text)]].concat()),
                _ => return Ok([steps, vec![step(None)]].concat()),
            }
        }
        Ok(steps)
    }
}
