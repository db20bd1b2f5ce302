//! Reduces a module under an interestingness script, as `llvm-reduce` does.

use std::{path::Path, sync::Arc};

use miscomp_core::{Release, ir::Module, target::Target, text};
use miscomp_interp::{Effort, Input, Side, trace};
use rayon::prelude::*;

use super::{Latitude, Profile, Program, Test, search};
use crate::{
    Error, Result, interrupt,
    source::Source,
    subject::{Command, Spec},
};

/// A command that exits with 0 if the file that it is given is interesting.
pub(crate) struct Script<'a> {
    command: Command,
    dialect: Release,
    target: Arc<Target>,
    /// Hears of the text of each smaller module.
    progress: &'a (dyn Fn(&str) -> Result<()> + Sync),
}

impl<'a> Script<'a> {
    /// The file takes the place of `{in}`, or else comes last.
    pub fn open(
        line: &str,
        spec: &Spec,
        target: Arc<Target>,
        progress: &'a (dyn Fn(&str) -> Result<()> + Sync),
    ) -> Result<Self> {
        let program = shlex::split(line).unwrap_or_default().into_iter().next().unwrap_or_default();
        let is_here =
            !program.contains('/') && line.starts_with(&program) && Path::new(&program).is_file();
        let prefix = if is_here { "./" } else { "" };
        let suffix = if line.contains("{in}") { "" } else { " {in}" };
        let command = Command::open(&format!("{prefix}{line}{suffix}"), "", spec)?;
        Ok(Self { command, dialect: spec.dialect.unwrap_or_default(), target, progress })
    }

    /// The smallest interesting module that `module`, which was read from `source`, can be cut to.
    pub fn reduce(&mut self, source: &Source, module: Module) -> Result<Module> {
        let program = Program { module, entry: None, input: Input::default() }.compacted();
        let refuse = |cause| Err(Error::input(&source.path, cause));
        if !self.accepts(&program.module)? {
            return refuse(match self.command.succeeds(&source.text)? {
                None => "the test timed out on it; raise `--timeout`",
                Some(false) => "the test does not find it interesting: it must exit with 0",
                Some(true) => {
                    "the test finds it interesting, but not once it is printed again; if the test runs \
                     an older LLVM, name that with `--rules`"
                }
            });
        }
        if !self.accepts(&program.module)? {
            return refuse("the test found it interesting once, and that does not recur");
        }
        if self.accepts(&program.module.extract(&[]))? {
            return refuse("the test finds an empty module interesting too");
        }
        self.improved(&program)?;
        Ok(search::reduce(&program, self)?.module)
    }

    fn accepts(&self, module: &Module) -> Result<bool> {
        interrupt::check()?;
        let verdict = self.command.succeeds(&text::print(module, self.dialect));
        interrupt::check()?;
        Ok(verdict? == Some(true))
    }
}

impl Test for Script<'_> {
    fn first_failing(&mut self, candidates: &mut [Program], _: Latitude) -> Result<Option<usize>> {
        let test = |(index, candidate): (usize, &Program)| {
            self.accepts(&candidate.module).map(|accepted| accepted.then_some(index)).transpose()
        };
        candidates.par_iter().enumerate().find_map_first(test).transpose()
    }

    fn width(&self, _: usize) -> usize {
        rayon::current_num_threads()
    }

    fn improved(&mut self, best: &Program) -> Result<()> {
        (self.progress)(&text::print(&best.module, self.dialect))
    }

    /// A script that runs the program most likely runs `main`.
    fn profile(&self, Program { module, input, .. }: &Program) -> Profile {
        let mut profile = Profile::default();
        if let Some(main) = module.find("main").filter(|&id| !module.bodies[id].is_declaration()) {
            let (side, limit) = (Side { module, target: &self.target }, Effort::QUICK.steps);
            let _ = trace(side, self.dialect, main, input, limit, &mut |step| profile.record(step));
        }
        profile
    }
}
