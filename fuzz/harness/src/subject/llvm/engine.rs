//! One LLVM with its user's options, which runs jobs in its library or through its tools.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use miscomp_core::Release;

use super::{
    job::{Action, Job, Machine},
    locate::Install,
    reply,
};
use crate::subject::{
    Limits, Llvm, Outcome, Spec, SubjectError,
    process::{Invocation, Pool, Run, Work},
    shell,
};

/// A batch takes a library some milliseconds, and this leaves room for a busy machine.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(in crate::subject) struct Engine {
    pub llvm: Llvm,
    /// Without a library, `opt` runs everything.
    pub install: Install,
    pub release: Release,
    pub limits: Limits,
    cpu: Option<String>,
    features: String,
    options: Vec<String>,
    plugins: Vec<PathBuf>,
    pool: Arc<Pool>,
}

impl Engine {
    pub fn open(llvm: &Llvm, spec: &Spec) -> Result<Self, SubjectError> {
        let mut engine = Self {
            llvm: llvm.clone(),
            install: Install::find(llvm)?,
            release: Release::NEWEST,
            // A short `--timeout` is meant for the passes, not for starting LLVM.
            limits: Limits::default(),
            cpu: spec.cpu.clone(),
            features: String::new(),
            options: Vec::new(),
            plugins: Vec::new(),
            pool: Arc::default(),
        };
        engine.release = engine.find_release()?;
        if !spec.plugins.is_empty() {
            let needs = "plugins need an `opt` binary";
            engine.tool(engine.install.opt.clone(), needs)?;
            engine.install.library = None;
        }
        engine.take_options(spec)?;
        engine.limits = spec.limits;
        Ok(engine)
    }

    /// Such as `22.1.8`; empty if it does not answer as LLVM does.
    pub fn version(&self) -> Result<String, SubjectError> {
        let options = vec!["--version".to_owned()];
        let run = self.run(&Job { options, ..self.job("", Action::Passes(""), None) }, false)?;
        let printed = format!("{}{}", String::from_utf8_lossy(&run.output), run.log);
        let version = printed.split_once("LLVM version ").map(|(_, rest)| rest);
        Ok(version.and_then(|rest| rest.lines().next()).unwrap_or_default().to_owned())
    }

    fn find_release(&self) -> Result<Release, SubjectError> {
        // Asking takes a process, a good part of the time to check a small file.
        let release = match self.install.named_release() {
            Some(release) => Some(release),
            None => self.version()?.split('.').next().and_then(|major| major.parse().ok()),
        };
        let why = match release {
            Some(release) if release >= Release::OLDEST => return Ok(release),
            Some(_) => "is older than LLVM 14, the oldest that is supported",
            None => "does not answer `--version` as LLVM does; run other tools with `--cmd`",
        };
        Err(SubjectError::NotFound(format!("`{}` {why}", self.llvm)))
    }

    fn take_options(&mut self, spec: &Spec) -> Result<(), SubjectError> {
        for plugin in &spec.plugins {
            self.plugins.push(plugin.canonicalize().map_err(|error| {
                SubjectError::Option(format!("cannot read {}: {error}", plugin.display()))
            })?);
        }
        let mut features = Vec::new();
        for arg in &spec.llvm_args {
            // The tools turn these two into a target machine; the library does not know them.
            match arg.trim_start_matches('-').split_once('=') {
                Some(("mcpu", cpu)) => self.cpu = Some(cpu.to_owned()),
                Some(("mattr", list)) => features.push(list),
                _ => self.options.push(arg.clone()),
            }
        }
        self.features = features.join(",");
        let is_given = !self.options.is_empty() || !self.plugins.is_empty();
        if self.release == Release(14) {
            self.options.insert(0, "-opaque-pointers".to_owned());
        }
        if is_given { self.validate_options() } else { Ok(()) }
    }

    fn validate_options(&mut self) -> Result<(), SubjectError> {
        let run = self.run(&self.job("", Action::Passes(""), None), false)?;
        let log = run.log.clone();
        let cause = match reply::output(run) {
            Ok(output) if output.starts_with(b"; ModuleID") => return Ok(()),
            // Some options are `opt`'s own.
            _ if self.install.opt.is_some() && self.install.library.take().is_some() => {
                return self.validate_options();
            }
            Ok(_) => "with them it prints no module".to_owned(),
            Err(Outcome::Crash(crash)) => crash.message,
            Err(_) => log.trim().to_owned(),
        };
        Err(SubjectError::Option(format!(
            "{} refuses its options or plugins: {cause}",
            self.name()
        )))
    }

    /// The same LLVM in other processes, for jobs with other options. A server serves only one set.
    pub fn apart(&self) -> Self {
        Self { pool: Arc::default(), ..self.clone() }
    }

    pub fn name(&self) -> String {
        match &self.llvm {
            Llvm::Release(release) => format!("LLVM {release}"),
            other => format!("LLVM {} ({other})", self.release),
        }
    }

    /// The machine for a triple, with the user's processor or else `cpu`.
    pub fn machine<'a>(
        &'a self,
        triple: Option<&'a str>,
        cpu: Option<&'a str>,
    ) -> Option<Machine<'a>> {
        let cpu = self.cpu.as_deref().or(cpu).unwrap_or_default();
        let triple =
            triple.filter(|triple| !triple.is_empty() && !triple.starts_with("unknown"))?;
        Some(Machine { triple, cpu, features: &self.features })
    }

    /// A job with the user's options, which verifies its input and output.
    pub fn job<'a>(
        &self,
        input: &'a str,
        action: Action<'a>,
        machine: Option<Machine<'a>>,
    ) -> Job<'a> {
        let mut options = self.options.clone();
        if matches!(action, Action::LegacyPasses(_)) && self.release <= Release(16) {
            options.push("-enable-new-pm=0".to_owned());
        }
        let input = input.as_bytes();
        Job {
            input,
            action,
            machine,
            options,
            keep_names: true,
            trace_crash: true,
            verify_input: true,
            verify_output: true,
        }
    }

    /// Whether each job like this starts a program.
    pub fn uses_tool(&self, action: Action<'_>) -> bool {
        self.install.library.is_none() || matches!(action, Action::LegacyPasses(_))
    }

    pub fn run(&self, job: &Job<'_>, keep_log: bool) -> Result<Run, SubjectError> {
        self.run_within(self.limits, job, keep_log)
    }

    /// Gives a library only part of its time, so that meeting a hang again and again costs less.
    pub fn run_impatiently(&self, job: &Job<'_>) -> Result<Run, SubjectError> {
        let timeout = (self.limits.timeout / 10).max(LEAST_PATIENCE).min(self.limits.timeout);
        self.run_within(Limits { timeout, ..self.limits }, job, false)
    }

    fn run_within(
        &self,
        limits: Limits,
        job: &Job<'_>,
        keep_log: bool,
    ) -> Result<Run, SubjectError> {
        match &self.install.library {
            Some(library) if !self.uses_tool(job.action) => {
                self.pool.run(Work::Library { library, job: job.clone() }, limits, keep_log)
            }
            _ => self.run_tool(job, keep_log),
        }
    }

    pub fn run_tool(&self, job: &Job<'_>, keep_log: bool) -> Result<Run, SubjectError> {
        let program = &match job.is_codegen() {
            true => {
                self.tool(self.install.llc(), "`emit-data` needs a libLLVM or an `llc` binary")?
            }
            false => self.tool(self.install.opt.clone(), "this needs an `opt` binary")?,
        };
        let args = self.arguments(job).into_iter().map(OsString::from).collect();
        let invocation = Invocation { program, args, input: job.input };
        self.pool.run(Work::Command(invocation), self.limits, keep_log)
    }

    fn tool(&self, tool: Option<PathBuf>, need: &str) -> Result<PathBuf, SubjectError> {
        tool.ok_or_else(|| SubjectError::NotFound(format!("{need}, which `{}` lacks", self.llvm)))
    }

    fn arguments(&self, job: &Job<'_>) -> Vec<String> {
        let plugins = self.plugins.iter().filter(|_| !job.is_codegen());
        let plugins = plugins.map(|plugin| format!("-load-pass-plugin={}", plugin.display()));
        plugins.chain(job.arguments()).collect()
    }

    /// The command with which the stock tool does `job` to the file `%s`.
    pub fn run_line(&self, job: &Job<'_>) -> String {
        let (tool, name, files) = match job.is_codegen() {
            true => (self.install.llc(), "llc", "%s -o %t"),
            false => (self.install.opt.clone(), "opt", "%s"),
        };
        let tool = tool.as_deref().map_or(Path::new(name), shortest_name);
        let words = [tool.to_string_lossy().into_owned()].into_iter().chain(self.arguments(job));
        shell::run_line(words, files)
    }
}

/// The bare name of a program if `PATH` leads to it, so that the line serves on other machines.
fn shortest_name(program: &Path) -> &Path {
    let name = program.file_name().filter(|name| which::which(name).is_ok_and(|at| at == program));
    name.map_or(program, Path::new)
}
