use std::path::PathBuf;

use clap::Args;

use super::{
    args::{Common, FunctionArgs, JudgeArgs, ReportArgs, SubjectArgs, TriageArgs},
    output::Exit,
};
use crate::{Result, check, collector::Collector, pipelines::Pipelines, progress::Progress};

/// Run passes on your own files, and report what they get wrong
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp check --llvm rustc --passes sroa test.ll
  miscomp check --llvm 22 llvm/test/Transforms/SROA        passes and targets come from RUN lines
  clang -O0 -Xclang -disable-O0-optnone -c -emit-llvm a.c -o - | miscomp check --llvm 22 -p gvn -")]
pub struct Check {
    /// Files of IR or bitcode, folders of them, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    functions: FunctionArgs,
    #[command(flatten)]
    triage: TriageArgs,
    #[command(flatten)]
    report: ReportArgs,
}

impl Check {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        self.subject.require()?;
        let (terms, passes) = (self.judge.terms()?, self.subject.passes.as_deref());
        let (spec, machine) = (self.subject.spec(&terms), self.subject.machine(common, &terms)?);
        let pipelines = Pipelines::open(&spec, passes)?;
        let settings = self.triage.settings(&spec, passes, self.judge.strict)?;
        let out = &self.triage.out;
        let collector = Collector::new(
            settings,
            Some(out.clone()),
            self.subject.provenance(),
            Progress::on_stderr(),
        );
        let check = check::Check { pipelines, machine, terms, functions: self.functions.names() };
        self.report.deliver(check.run(&self.paths, out, collector)?, common.format)
    }
}
