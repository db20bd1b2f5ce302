use std::{
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use clap::Args;
use miscomp_core::ir::Module;
use rayon::prelude::*;

use super::{
    args::{self, Common, JudgeArgs, ReportArgs, SubjectArgs, TriageArgs},
    output::Exit,
};
use crate::{
    Error, Harness, Result, Shard,
    progress::Progress,
    source::{Machine, Source, files},
    subject::{Kind, Spec},
};

/// Generate programs, run passes on them, and report what they get wrong
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp fuzz
  miscomp fuzz --llvm rustc --passes sroa --time 60
  miscomp fuzz --llvm 22 --passes infer-address-spaces --target amdgcn --programs 100000 --seed 1")]
pub struct Fuzz {
    /// Run for this long [default: 10 for the built-in passes, else 60]
    #[arg(long, value_name = "SECS", value_parser = args::seconds)]
    time: Option<Duration>,
    /// Run this many programs, over all shards; with a seed, that fixes the findings
    #[arg(long, value_name = "N", conflicts_with = "time")]
    programs: Option<u64>,
    /// Run only part I of N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Mutate the tests in this file or folder instead of generating programs; may be repeated
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// Stop at the first finding that fails the run
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    triage: TriageArgs,
    #[command(flatten)]
    report: ReportArgs,
}

impl Fuzz {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        let terms = self.judge.terms()?;
        let (spec, machine) = (self.subject.spec(&terms), self.subject.machine(common, &terms)?);
        let mut harness = self.harness(&spec, &machine)?.with_terms(terms);
        harness.settings =
            self.triage.settings(&spec, self.subject.passes.as_deref(), self.judge.strict)?;
        let fresh = || RandomState::new().hash_one(0) >> 32;
        let mut campaign =
            harness.campaign().seed(self.judge.seed.unwrap_or_else(fresh)).out(&self.triage.out);
        let usual = Duration::from_secs(if spec.kind == Kind::Builtin { 10 } else { 60 });
        campaign = match self.programs {
            Some(programs) => campaign.programs(programs),
            None => campaign.time(self.time.unwrap_or(usual)),
        };
        if let Some(shard) = self.shard {
            campaign = campaign.shard(shard);
        }
        if self.fail_fast {
            campaign = campaign.stop_at_first_finding();
        }
        let mut notes = Vec::new();
        if !self.from.is_empty() {
            campaign = campaign.mutate(self.sources(&machine, &mut notes)?);
        }
        (campaign.provenance, campaign.progress) =
            (self.subject.provenance(), Progress::on_stderr());
        let mut report = campaign.run()?;
        report.notes.extend(notes);
        self.report.deliver(report, common.format)
    }

    fn harness(&self, spec: &Spec, machine: &Machine) -> Result<Harness> {
        let harness = match (&spec.kind, self.subject.passes.as_deref(), &machine.target) {
            (Kind::Llvm(_), None, _) => {
                return Err(Error::Usage(
                    "name the passes, as in `--passes sroa` or `--passes 'default<O2>'`".to_owned(),
                ));
            }
            (Kind::Builtin, None, None) => Harness::all_builtin(spec)?,
            (Kind::Builtin, None, Some(target)) => {
                Harness::all_builtin(spec)?.target(target.clone())
            }
            (_, passes, None) => Harness::open(spec.clone(), passes.unwrap_or(""))?,
            (_, passes, Some(target)) => {
                Harness::open_on(spec, passes.unwrap_or(""), target.clone())?
            }
        };
        Ok(harness.with_cpu(machine.cpu.as_deref()))
    }

    /// The modules under `--from`. Suites hold invalid files on purpose, so those are passed over.
    fn sources(&self, machine: &Machine, notes: &mut Vec<String>) -> Result<Vec<Module>> {
        let load = |path: Result<PathBuf>| Source::read(&path?, None)?.load(machine);
        let loaded: Vec<_> =
            files::expand(&self.from, Some(&self.triage.out)).into_par_iter().map(load).collect();
        let (mut modules, mut errors) = (Vec::new(), Vec::new());
        for loaded in loaded {
            match loaded {
                Ok(loaded) => modules.push(Arc::unwrap_or_clone(loaded.module)),
                Err(error @ Error::Io { .. }) => return Err(error),
                Err(error) => errors.push(error),
            }
        }
        if modules.iter().all(|module| module.definitions().next().is_none()) {
            return Err(errors.pop().unwrap_or_else(|| {
                Error::Usage("`--from` names no function to mutate".to_owned())
            }));
        }
        notes.extend(
            errors
                .first()
                .map(|first| format!("passed over {} of the files, such as {first}", errors.len())),
        );
        Ok(modules)
    }
}
