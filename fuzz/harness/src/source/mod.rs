//! Users' files: IR as text or bitcode, lit tests and case files.

pub mod files;
mod lit;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use miscomp_core::{
    ir::{DataLayout, Module},
    target::Target,
    text::{self, ParseError},
    verify,
};

pub use lit::RunLine;

use crate::{
    Error, Result,
    case::Header,
    subject::{Llvm, Spec, Subject, SubjectError},
};

/// The two ways in which bitcode begins: bare, and in a wrapper.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

/// The text of one file.
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

/// What the user says about the target of files.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub target: Option<Arc<Target>>,
    pub cpu: Option<String>,
}

/// A module, and the target that it is for.
#[derive(Clone)]
pub struct Loaded {
    pub module: Arc<Module>,
    pub target: Arc<Target>,
}

impl Source {
    /// Reads a file. Bitcode goes through `subject` if that is an LLVM, or else through Rust's.
    pub fn read(path: &Path, subject: Option<&dyn Subject>) -> Result<Self> {
        Self::from_bytes(path, files::read(path)?, subject)
    }

    pub fn from_bytes(path: &Path, bytes: Vec<u8>, subject: Option<&dyn Subject>) -> Result<Self> {
        let path = if path == Path::new("-") { "<stdin>".into() } else { path.to_owned() };
        if !BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
            return Ok(Self { path, text: files::decode(bytes) });
        }
        let text = match subject.map(|subject| subject.disassemble(&bytes)) {
            Some(Ok(text)) => Ok(text),
            Some(Err(error)) if !matches!(error, SubjectError::NoBitcode(_)) => Err(error),
            _ => Spec::from(Llvm::Rustc).open("", None).and_then(|llvm| llvm.disassemble(&bytes)),
        };
        Ok(Self { text: text.map_err(|cause| Error::input(&path, cause))?, path })
    }

    /// The header, if this is a case file.
    pub fn header(&self) -> Result<Option<Header>> {
        Header::parse(&self.text).map_err(|cause| Error::input(&self.path, cause))
    }

    /// Each different thing that the `RUN:` lines ask for; a blank one if there are none.
    pub fn run_lines(&self) -> Vec<RunLine> {
        let mut lines = Vec::new();
        for line in lit::run_lines(&self.text) {
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        if lines.is_empty() { vec![RunLine::default()] } else { lines }
    }

    /// The verified module, for the target of its first `RUN:` line if it names none.
    pub fn load(&self, machine: &Machine) -> Result<Loaded> {
        self.load_for(machine, &self.run_lines()[0])
    }

    /// The verified module, for the target of `line` if it names none.
    pub fn load_for(&self, machine: &Machine, line: &RunLine) -> Result<Loaded> {
        let loaded = self.load_unverified(machine, line)?;
        self.verify(&loaded.module)?;
        Ok(loaded)
    }

    /// Like [`Source::load_for`], but the module may be invalid.
    pub fn load_unverified(&self, machine: &Machine, line: &RunLine) -> Result<Loaded> {
        let layout = line.datalayout.as_deref().map(str::parse::<DataLayout>).transpose();
        let layout =
            layout.map_err(|cause| Error::input(&self.path, format!("RUN line: {cause}")))?;
        let mut module = self.parse(|module| {
            if let Some(target) = &machine.target {
                impose(target, module);
            }
            fill_header(module, line.triple.as_deref(), layout.clone());
            // `opt` infers the datalayout from the triple, and its library does not.
            fill_header(module, None, Target::of(module).datalayout.parse().ok());
        })?;
        name_globals(&mut module);
        let mut target = machine.target.clone().unwrap_or_else(|| Target::of(&module));
        let triple = module.triple.map(|triple| &module.ctx[triple]);
        let line_applies =
            line.triple.is_none() || architecture(line.triple.as_deref()) == architecture(triple);
        if let Some(cpu) =
            machine.cpu.as_ref().or(line.cpu.as_ref().filter(|_| line_applies && triple.is_some()))
        {
            Arc::make_mut(&mut target).cpu = Some(cpu.clone());
        }
        Ok(Loaded { module: module.into(), target })
    }

    /// The verified module with nothing added, unless the user names a target.
    pub fn load_as_written(&self, machine: &Machine) -> Result<Loaded> {
        let module = self.parse(|module| machine.target.iter().for_each(|t| impose(t, module)))?;
        self.verify(&module)?;
        let target = machine.target.clone().unwrap_or_else(|| Target::of(&module));
        Ok(Loaded { module: module.into(), target })
    }

    fn parse(&self, after_header: impl FnMut(&mut Module)) -> Result<Module> {
        text::parse_with(&self.text, after_header).map_err(|ParseError { line, column, cause }| {
            let place = format!("{}:{line}:{column}", self.path.display());
            Error::Input { place, cause: cause.to_string() }
        })
    }

    pub fn verify(&self, module: &Module) -> Result<()> {
        verify::verify(module).map_err(|error| {
            let position =
                error.position_in(&self.text).map(|(line, column)| format!(":{line}:{column}"));
            let place = format!("{}{}", self.path.display(), position.unwrap_or_default());
            Error::Input { place, cause: format!("invalid IR: {error}") }
        })
    }
}

/// The first part of a triple.
pub fn architecture(triple: Option<&str>) -> Option<&str> {
    triple?.split('-').next()
}

/// A file that is for another architecture gets the whole header of `target`; any other, what it lacks.
fn impose(target: &Target, module: &mut Module) {
    let own = architecture(module.triple.map(|triple| &module.ctx[triple]));
    let wanted = architecture(target.triple.as_deref());
    if own.is_some() && wanted.is_some() && own != wanted && Target::of(module).name != target.name
    {
        target.apply_to(module);
    }
    fill_header(module, target.triple.as_deref(), target.datalayout.parse().ok());
}

fn fill_header(module: &mut Module, triple: Option<&str>, layout: Option<DataLayout>) {
    if module.triple.is_none_or(|triple| module.ctx[triple].is_empty()) {
        module.triple = triple.map(|triple| module.ctx.symbol(triple));
    }
    if let Some(layout) = layout.filter(|_| module.ctx.layout().as_str().is_empty()) {
        module.ctx.set_layout(layout);
    }
}

/// Names the numbered globals, since a pass that drops one renumbers the rest.
pub fn name_globals(module: &mut Module) {
    let Module { globals, ctx, .. } = module;
    let mut number = 0;
    for global in globals.values_mut().filter(|global| global.name.is_none()) {
        while global.name.is_none() {
            let name = format!("anon.{number}");
            global.name = ctx.find_symbol(&name).is_none().then(|| ctx.symbol(&name));
            number += 1;
        }
    }
}
