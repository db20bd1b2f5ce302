use std::{fmt, sync::Arc};

use miscomp_core::{Release, ir::Module, text};
use miscomp_smith as smith;

use crate::{Finding, oracle::Entry};

/// A generated program, with inputs on which it is defined. It prints as IR.
#[derive(Clone)]
pub struct Program {
    /// Which of its harness's subjects and targets it is for.
    pub(super) trial: usize,
    pub(super) module: Arc<Module>,
    pub(super) entries: Vec<smith::Entry>,
}

impl Program {
    pub(super) fn new(trial: usize, program: smith::Program) -> Self {
        Self { trial, module: program.module.into(), entries: program.entries }
    }

    /// The program that shows `finding`.
    pub(super) fn showing(trial: usize, finding: &Finding) -> Self {
        let module = finding.before.clone();
        let entry = Entry::of(finding, &module).filter(|entry| entry.id().is_some());
        let entries = match entry.or_else(|| module.definitions().next().map(Entry::function)) {
            Some(Entry::Function { id, hints }) => {
                vec![smith::Entry { function: id, hints, size: module.size() }]
            }
            _ => Vec::new(),
        };
        Self { trial, module, entries }
    }

    /// The module, which is verified.
    pub fn module(&self) -> &Module {
        &self.module
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::print(&self.module, Release::NEWEST))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
