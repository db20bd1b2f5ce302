//! Works out how an LLVM runs the passes that the user named, by trying them on a tiny module.

use miscomp_core::{Release, target::Target};

use super::{
    engine::Engine,
    job::{Action, Machine},
    reply,
    spelling::{self, NEED_PROFILE_SUMMARY},
    syntax::{Pass, Passes},
};
use crate::subject::{Limits, Outcome, Scope, SubjectError, process::End};

/// Where no target is given, a pass has to exist for one of these. Back ends bring their own.
const TRIPLES: [&str; 6] = [
    "x86_64-unknown-linux-gnu",
    "amdgcn-amd-amdhsa",
    "nvptx64-nvidia-cuda",
    "aarch64-unknown-linux-gnu",
    "riscv64-unknown-linux-gnu",
    "",
];

/// A function with a loop, so that every kind of pass has something to run on.
const PROBE: &str = "define void @f(i1 %c) {\nentry:\n  br label %loop\nloop:\n  \
    br i1 %c, label %loop, label %exit\nexit:\n  ret void\n}\n";

/// A pipeline that an LLVM accepts.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub passes: Passes,
    pub scope: Scope,
    text: String,
    is_legacy: bool,
}

impl Plan {
    pub fn new(engine: &Engine, text: &str, target: Option<&Target>) -> Result<Self, SubjectError> {
        let refuse =
            |cause| SubjectError::Passes { subject: engine.name(), passes: text.to_owned(), cause };
        if text.trim().is_empty() {
            return Ok(Self::of(Passes::default(), Scope::Module, false));
        }
        let written = Passes::parse(text);
        let written = written.ok_or_else(|| refuse("its parentheses do not match".to_owned()))?;
        // A short `--timeout` is meant for the passes, not for starting LLVM.
        let mut engine = engine.clone();
        engine.limits = Limits::default();
        let machines: Vec<Option<Machine<'_>>> = match target {
            Some(target) => vec![engine.machine(target.triple.as_deref(), target.cpu.as_deref())],
            None => TRIPLES.iter().map(|triple| engine.machine(Some(triple), None)).collect(),
        };
        let mut causes = Vec::new();
        for &machine in &machines {
            match (Probe { engine: &engine, machine }).pipeline(written.clone())? {
                Ok(plan) => return Ok(plan),
                Err(cause) => causes.push(cause),
            }
        }
        for &machine in &machines {
            if let Some(scope) = (Probe { engine: &engine, machine }).legacy(&written)? {
                return Ok(Self::of(written, scope, true));
            }
        }
        Err(refuse(causes.swap_remove(0)))
    }

    fn of(passes: Passes, scope: Scope, is_legacy: bool) -> Self {
        Self { text: passes.to_string(), passes, scope, is_legacy }
    }

    /// The same after passes that make control flow plain, if it needs that.
    pub fn with_lowering(&self, release: Release) -> Option<Self> {
        let passes = spelling::with_lowering(&self.passes, release)?;
        Some(Self::of(passes, self.scope, false)).filter(|_| !self.is_legacy)
    }

    /// Why the passes must not be run for this machine.
    pub fn misfit(&self, machine: Option<Machine<'_>>) -> Option<String> {
        spelling::misfit(&self.passes, self.is_legacy, machine.map(|it| it.triple))
    }

    pub fn action(&self) -> Action<'_> {
        if self.is_legacy { Action::LegacyPasses(&self.text) } else { Action::Passes(&self.text) }
    }
}

/// The tiny module for a machine.
pub(super) fn probe_module(machine: Option<Machine<'_>>) -> String {
    format!("target triple = \"{}\"\n{PROBE}", machine.map_or("", |machine| machine.triple))
}

struct Probe<'a> {
    engine: &'a Engine,
    machine: Option<Machine<'a>>,
}

impl Probe<'_> {
    /// The plan for the new pass manager, or why there is none.
    fn pipeline(&self, mut passes: Passes) -> Result<Result<Plan, String>, SubjectError> {
        if let Some(misfit) = spelling::misfit(&passes, false, self.machine.map(|it| it.triple)) {
            return Ok(Err(misfit));
        }
        spelling::adapt(&mut passes, self.engine.release);
        let summary = Pass::parse("require<profile-summary>");
        let has_summary = passes.0.len() > 1 && passes.0[0] == summary;
        let prefix = (has_summary || passes.mentions(&NEED_PROFILE_SUMMARY)).then_some(summary);
        passes.0.drain(..usize::from(has_summary));
        let prefixed = |passes: Vec<Pass>| Passes(prefix.iter().cloned().chain(passes).collect());

        // Only function and loop passes can stand in `function(...)`.
        let wrapped = prefixed(vec![passes.clone().inside("function")]);
        let is_one_pass = passes.0.len() == 1;
        let plain = prefixed(passes.0);
        if self.refusal(&wrapped)?.is_some() {
            return Ok(self
                .refusal(&plain)?
                .map_or(Ok(Plan::of(plain, Scope::Module, false)), Err));
        }
        // LLVM infers one adaptor for a whole list from its first pass, which may not suit the rest.
        let stands_alone = prefix.is_none() && (is_one_pass || self.refusal(&plain)?.is_none());
        Ok(Ok(Plan::of(if stands_alone { plain } else { wrapped }, Scope::Function, false)))
    }

    fn refusal(&self, passes: &Passes) -> Result<Option<String>, SubjectError> {
        let (module, passes) = (probe_module(self.machine), passes.to_string());
        let job = self.engine.job(&module, Action::Passes(&passes), self.machine);
        Ok(match reply::output(self.engine.run(&job, false)?) {
            Err(Outcome::Refused(cause)) => Some(cause),
            // A pass that crashes even here does exist, and the run will report it.
            _ => None,
        })
    }

    /// The scope of the passes, if `opt` has them all in its legacy pass manager.
    fn legacy(&self, passes: &Passes) -> Result<Option<Scope>, SubjectError> {
        let is_bare = |pass: &Pass| {
            let is_name = pass.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            is_name && pass.params.is_empty() && pass.nested.is_none()
        };
        let misfit = spelling::misfit(passes, true, self.machine.map(|it| it.triple));
        if self.engine.install.opt.is_none() || misfit.is_some() || !passes.0.iter().all(is_bare) {
            return Ok(None);
        }
        let (module, list) = (probe_module(self.machine), passes.to_string());
        let mut job = self.engine.job(&module, Action::LegacyPasses(&list), self.machine);
        job.options.push("-debug-pass=Executions".to_owned());
        let run = self.engine.run(&job, false)?;
        // Any option of `opt` is accepted in the place of a pass, but only passes are listed.
        let listed = run.log.lines().filter_map(|line| line.strip_prefix("Pass Arguments:"));
        let listed: Vec<&str> = listed.flat_map(|line| line.trim().split(" -")).collect();
        let is_listed = |pass: &Pass| listed.contains(&&*pass.name);
        let is_module_pass = |line: &str| {
            let is_frame =
                line.contains("'Function Pass Manager'") || line.contains("'Print Module");
            line.contains("Executing Pass") && line.contains("' on Module '") && !is_frame
        };
        let scope =
            if run.log.lines().any(is_module_pass) { Scope::Module } else { Scope::Function };
        let exists = run.end == End::Exited(0) && !run.log.contains(reply::UNKNOWN_CPU);
        Ok((exists && passes.0.iter().all(is_listed)).then_some(scope))
    }
}
