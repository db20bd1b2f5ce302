//! Options that several commands share.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use clap::{Args, ValueEnum};
use miscomp_core::{
    Release,
    target::{SpaceMap, Target},
};

use crate::{
    Error, Result,
    case::{Case, Provenance},
    oracle::Terms,
    reproduce::Request,
    source::{Machine, files},
    subject::{Kind, Limits, Llvm, Spec},
    triage,
};

/// What every command takes.
#[derive(Args)]
#[command(next_help_heading = "General")]
pub struct Common {
    /// x86_64, i686, ppc64, amdgcn, amdgcn-2017, nvptx64, or a TOML file
    #[arg(long, global = true, value_name = "T")]
    target: Option<String>,
    /// How the result is printed
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// The number of threads [default: all cores]
    #[arg(long, short, global = true, value_name = "N")]
    pub jobs: Option<NonZero<u16>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Findings, to paste into a bug tracker
    Markdown,
    /// For `corpus check`
    Junit,
}

impl Common {
    pub fn target(&self) -> Result<Option<Arc<Target>>> {
        let Some(name) = &self.target else { return Ok(None) };
        let path = Path::new(name);
        match Target::builtin(name) {
            Err(_) if path.exists() || path.extension().is_some() => {
                let target = Target::from_toml(&files::read_text(path)?);
                Ok(Some(target.map_err(|cause| Error::input(path, cause))?.into()))
            }
            builtin => Ok(Some(builtin?)),
        }
    }
}

/// What is under test.
#[derive(Args)]
#[command(next_help_heading = "Subject")]
pub struct SubjectArgs {
    /// miscomp's own passes
    #[arg(long, group = "subject")]
    builtin: bool,
    /// `rustc`, an installed release such as 22, or the path of a folder, a libLLVM or an `opt`
    #[arg(long, group = "subject", value_name = "LLVM")]
    llvm: Option<Llvm>,
    /// Any program from IR to IR, such as 'tool {in} -o {out}'; it is never given to a shell
    #[arg(long, group = "subject", value_name = "COMMAND")]
    cmd: Option<String>,
    /// The command treats each function by itself, so programs may share a module
    #[arg(long, requires = "cmd")]
    per_function: bool,
    /// The passes, in `opt`'s syntax
    #[arg(long, short, requires = "subject", value_name = "P")]
    pub passes: Option<String>,
    /// An option for LLVM; may be repeated
    #[arg(long, requires = "llvm", allow_hyphen_values = true, value_name = "ARG")]
    llvm_arg: Vec<String>,
    /// The processor that LLVM is given
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// A pass plugin for LLVM; may be repeated
    #[arg(long, requires = "llvm", value_name = "FILE")]
    plugin: Vec<PathBuf>,
    /// One run of the subject that takes longer is a hang [default: 10, and more for large files]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// One run of the subject that holds more memory is a crash [default: 4096]
    #[arg(long, value_name = "MB")]
    memory_limit: Option<NonZero<u32>>,
}

impl SubjectArgs {
    pub fn is_named(&self) -> bool {
        self.builtin || self.llvm.is_some() || self.cmd.is_some()
    }

    /// Fails unless a subject is named.
    pub fn require(&self) -> Result<()> {
        let missing = || {
            Error::Usage(
                "name the subject: `--builtin`, `--llvm rustc|N|PATH` or `--cmd`".to_owned(),
            )
        };
        self.is_named().then_some(()).ok_or_else(missing)
    }

    pub fn spec(&self, terms: &Terms) -> Spec {
        let usual = Limits::default();
        Spec {
            kind: self
                .llvm
                .clone()
                .map(Kind::Llvm)
                .or(self.cmd.clone().map(Kind::Command))
                .unwrap_or_default(),
            cpu: self.cpu.clone(),
            llvm_args: self.llvm_arg.clone(),
            plugins: self.plugin.clone(),
            space_map: terms.space_map.clone(),
            dialect: terms.rules,
            per_function: self.per_function,
            limits: Limits {
                timeout: self.timeout.unwrap_or(usual.timeout),
                memory: self
                    .memory_limit
                    .map_or(usual.memory, |megabytes| u64::from(megabytes.get()) << 20),
            },
        }
    }

    /// The user's target, or else the one that the space map starts from.
    pub fn machine(&self, common: &Common, terms: &Terms) -> Result<Machine> {
        let mapped = terms.space_map.as_ref().map(|map| map.from.clone());
        Ok(Machine { target: common.target()?.or(mapped), cpu: self.cpu.clone() })
    }

    pub fn provenance(&self) -> Provenance {
        Provenance {
            llvm_args: self.llvm_arg.clone(),
            own_code: self.cmd.is_some() || !self.plugin.is_empty(),
            baseline: None,
        }
    }

    /// For commands that take one file and find what it shows.
    pub fn request(
        &self,
        common: &Common,
        terms: Terms,
        functions: &FunctionArgs,
    ) -> Result<Request> {
        Ok(Request {
            spec: self.spec(&terms),
            named: self.is_named(),
            passes: self.passes.clone(),
            machine: self.machine(common, &terms)?,
            terms,
            functions: functions.names(),
        })
    }
}

/// How output is judged.
#[derive(Args)]
#[command(next_help_heading = "Judging")]
pub struct JudgeArgs {
    /// Fail on divergences that depend on rules that LLVM knowingly breaks, too
    #[arg(long)]
    pub strict: bool,
    /// Apply the rules of this release of LLVM [default: the subject's, or the newest]
    #[arg(long, value_name = "N", value_parser = release)]
    rules: Option<Release>,
    /// Relates the address spaces before and after a pass that renumbers them or changes their nulls
    #[arg(long, value_name = "FILE")]
    space_map: Option<PathBuf>,
    /// The number of inputs to try on each function
    #[arg(long, value_name = "N")]
    inputs: Option<NonZero<u32>>,
    /// Seeds programs and inputs [default: 0; for `fuzz`, a fresh one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl JudgeArgs {
    pub fn terms(&self) -> Result<Terms> {
        let space_map = self.space_map.as_deref().map(space_map).transpose()?;
        let (seed, inputs) = (self.seed.unwrap_or(0), self.inputs.map(NonZero::get));
        Ok(Terms { rules: self.rules, space_map, seed, inputs })
    }
}

pub fn space_map(path: &Path) -> Result<SpaceMap> {
    SpaceMap::from_toml(&files::read_text(path)?).map_err(|cause| Error::input(path, cause))
}

#[derive(Args)]
pub struct FunctionArgs {
    /// Only this function; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Judging")]
    function: Vec<String>,
}

impl FunctionArgs {
    pub fn names(&self) -> Vec<String> {
        self.function.iter().map(|name| global_name(name)).collect()
    }
}

/// A name as a module holds it, from the bare name or from `@name` or `@"name"`.
pub fn global_name(text: &str) -> String {
    let name = text.strip_prefix('@').unwrap_or(text);
    match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(escaped) => escaped.to_owned(),
        None => miscomp_core::text::escape(name.as_bytes()).into_owned(),
    }
}

/// What becomes of findings.
#[derive(Args)]
#[command(next_help_heading = "Findings")]
pub struct TriageArgs {
    /// Where case files are written
    #[arg(long, value_name = "DIR", default_value = "findings")]
    pub out: PathBuf,
    /// A folder of cases whose bugs do not fail the run; may be repeated
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    /// An unpatched LLVM: only findings that it lacks fail the run
    #[arg(long, value_name = "LLVM")]
    baseline: Option<Llvm>,
    /// A pass plugin for the baseline; may be repeated
    #[arg(long, requires = "baseline", value_name = "FILE")]
    baseline_plugin: Vec<PathBuf>,
    /// Keep each finding as it was found: do not blame, reduce or group it
    #[arg(long, conflicts_with = "known")]
    no_reduce: bool,
}

impl TriageArgs {
    pub fn settings(
        &self,
        spec: &Spec,
        passes: Option<&str>,
        strict: bool,
    ) -> Result<triage::Settings> {
        if self.out.exists() && !self.out.is_dir() {
            return Err(Error::input(&self.out, "`--out` must name a folder"));
        }
        let open = |llvm: &Llvm| {
            let (kind, plugins) = (Kind::Llvm(llvm.clone()), self.baseline_plugin.clone());
            Spec { kind, plugins, ..spec.clone() }.open(passes.unwrap_or(""), None)
        };
        let baseline = self.baseline.as_ref().map(open).transpose()?;
        Ok(triage::Settings {
            known: Case::findings_in(&self.known)?,
            baseline,
            strict,
            no_reduce: self.no_reduce,
        })
    }
}

/// What is done with a report besides printing it.
#[derive(Args)]
#[command(next_help_heading = "Findings")]
pub struct ReportArgs {
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Exit with 3 if less of what changed could be decided: 0.9, 90 or 90%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub min_conclusive: Option<f64>,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero() && time.as_secs() <= u32::MAX.into())
        .ok_or("expected a positive number of seconds")
}

pub fn release(text: &str) -> Result<Release, String> {
    let release = text.parse().ok().filter(|&release| release >= Release::OLDEST);
    release.ok_or_else(|| format!("expected a release of LLVM, {} or later", Release::OLDEST))
}

fn share(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%');
    let number: f64 = percent.unwrap_or(text).parse().unwrap_or(f64::NAN);
    let share = if percent.is_some() || number > 1.0 { number / 100.0 } else { number };
    (0.0..=1.0).contains(&share).then_some(share).ok_or("expected a share, such as 0.9 or 90%")
}
