//! A real LLVM as a subject: its shared library where it has one, else its `opt`.

mod ask;
mod engine;
mod job;
mod library;
mod locate;
mod plan;
mod reply;
mod session;
mod signals;
mod spelling;
mod steps;
mod syntax;
mod trace;

use std::{sync::Arc, time::Duration};

use miscomp_core::{
    Release,
    ir::{Attr, Module},
    target::Target,
    text,
};

pub(super) use engine::Engine;
pub(super) use job::{Action, Job};
pub(super) use library::Library;
pub(super) use reply::failure;
pub(super) use session::Session;
pub(super) use trace::Symbols;

use super::{
    Outcome, Scope, Step, Subject, SubjectError,
    data::{self, EmitData},
    outcome::Author,
};
use plan::Plan;

/// Programs per module. A library pays for a pass builder and a context on each job, `opt` for its
/// whole start; far larger modules fall out of the caches.
const LIBRARY_BATCH: usize = 32;
pub(super) const TOOL_BATCH: usize = 256;

/// Up to LLVM 16 at least, passes crash on named values once new names are discarded.
const SAFE_WITHOUT_NAMES: Release = Release(19);

/// The subject that runs `passes` on `engine`.
pub(super) fn open(
    engine: Engine,
    passes: &str,
    target: Option<&Target>,
) -> Result<Arc<dyn Subject>, SubjectError> {
    if passes.trim() == data::PASS {
        return Ok(Arc::new(EmitData::open(engine, target)?));
    }
    let plan = Plan::new(&engine, passes, target)?;
    let lowering_plan = plan.with_lowering(engine.release);
    Ok(Arc::new(Pipeline { engine, passes: passes.to_owned(), plan, lowering_plan }))
}

#[derive(Clone)]
struct Pipeline {
    engine: Engine,
    passes: String,
    plan: Plan,
    /// For modules with control flow that some pass cannot take.
    lowering_plan: Option<Plan>,
}

impl Pipeline {
    fn plan_for(&self, module: &Module) -> &Plan {
        let is_plain =
            || module.definitions().all(|id| spelling::has_plain_flow(&module.bodies[id]));
        self.lowering_plan.as_ref().filter(|_| !is_plain()).unwrap_or(&self.plan)
    }

    fn job<'a>(&'a self, input: &'a str, module: &'a Module, target: &'a Target) -> Job<'a> {
        self.engine.job(
            input,
            self.plan_for(module).action(),
            self.engine.machine_for(module, target),
        )
    }

    /// Has `run` do the job for `module`, and reads the output.
    fn apply(
        &self,
        module: &Module,
        target: &Target,
        run: impl FnOnce(Job<'_>) -> Result<Result<Vec<u8>, Outcome>, SubjectError>,
    ) -> Result<Outcome, SubjectError> {
        let input = text::print(module, self.engine.release);
        let job = self.job(&input, module, target);
        if let Some(misfit) = self.plan.misfit(job.machine) {
            return Ok(Outcome::Refused(misfit));
        }
        let mut outcome = match run(job)? {
            Ok(output) if output.is_empty() => {
                Outcome::Invalid { message: "LLVM printed no module".to_owned(), text: None }
            }
            Ok(output) => Outcome::read(reply::into_text(output), Author::VerifyingLlvm),
            Err(failure) => failure,
        };
        if let Outcome::Transformed { module } = &mut outcome
            && self.engine.uses_tool(self.plan.action())
        {
            let added = ["target-cpu", "target-features"].into_iter();
            added.filter(|key| !input.contains(key)).for_each(|key| remove_attribute(module, key));
        }
        Ok(outcome)
    }
}

impl Subject for Pipeline {
    fn transform(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        self.apply(module, target, |job| self.engine.output(&job))
    }

    fn screen(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        let keep_names = self.engine.release < SAFE_WITHOUT_NAMES;
        self.apply(module, target, |job| {
            let job = Job { keep_names, trace_crash: false, verify_input: false, ..job };
            self.engine.run_impatiently(&job).map(reply::output)
        })
    }

    fn name(&self) -> String {
        self.engine.name()
    }

    fn passes(&self) -> &str {
        &self.passes
    }

    fn release(&self) -> Option<Release> {
        Some(self.engine.release)
    }

    fn scope(&self) -> Scope {
        self.plan.scope
    }

    fn batch_size(&self) -> usize {
        if self.engine.uses_tool(self.plan.action()) { TOOL_BATCH } else { LIBRARY_BATCH }
    }

    fn run_line(&self, module: &Module, target: &Target) -> Option<String> {
        Some(self.engine.run_line(&self.job("", module, target)))
    }

    fn with_passes(&self, passes: &str) -> Result<Arc<dyn Subject>, SubjectError> {
        open(self.engine.clone(), passes, None)
    }

    fn with_timeout(&self, timeout: Duration) -> Option<Arc<dyn Subject>> {
        let mut subject = self.clone();
        subject.engine.limits.timeout = timeout;
        Some(Arc::new(subject))
    }

    fn steps(&self, module: &Module, target: &Target) -> Result<Vec<Step>, SubjectError> {
        let input = text::print(module, self.engine.release);
        steps::steps(&self.engine, &self.job(&input, module, target), &self.plan_for(module).passes)
    }

    fn prepares(&self, module: &Module) -> bool {
        !std::ptr::eq(self.plan_for(module), &self.plan)
    }

    fn disassemble(&self, bitcode: &[u8]) -> Result<String, SubjectError> {
        self.engine.disassemble(bitcode)
    }
}

/// `opt` writes `-mcpu` and `-mattr` into every function, which no pass should get the credit for.
fn remove_attribute(module: &mut Module, key: &str) {
    let Some(key) = module.ctx.find_symbol(key) else { return };
    let is_other = |attr: &&Attr| !matches!(attr, Attr::String { key: held, .. } if *held == key);
    for function in module.globals.values_mut().filter_map(|global| global.as_function_mut()) {
        let kept: Vec<Attr> =
            module.ctx[function.attrs.function].iter().filter(is_other).cloned().collect();
        function.attrs.function = module.ctx.attr_set(kept);
    }
}
