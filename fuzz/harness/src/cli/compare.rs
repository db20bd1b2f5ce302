use std::path::PathBuf;

use clap::Args;

use super::{
    args::{Common, FunctionArgs, JudgeArgs, ReportArgs},
    output::Exit,
};
use crate::{Result, compare, source::Machine};

/// Check that one version of a module refines another
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp compare before.ll after.ll      functions are paired by name
  miscomp compare --strict pair.ll        one file holds @src and @tgt")]
pub struct Compare {
    /// The module before the transformation, or one that holds both @src and @tgt
    before: PathBuf,
    /// The module after it
    after: Option<PathBuf>,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    functions: FunctionArgs,
    #[command(flatten)]
    report: ReportArgs,
}

impl Compare {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        let compare = compare::Compare {
            machine: Machine { target: common.target()?, cpu: None },
            terms: self.judge.terms()?,
            strict: self.judge.strict,
            functions: self.functions.names(),
        };
        self.report.deliver(compare.run(&self.before, self.after.as_deref())?, common.format)
    }
}
