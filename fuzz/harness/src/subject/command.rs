//! Any program from IR to IR, as a subject.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use miscomp_core::{Release, ir::Module, target::Target, text};

use super::{
    Limits, Llvm, Outcome, Scope, Spec, Subject, SubjectError, crash, llvm,
    outcome::Author,
    process::{End, Invocation, Pool, Run, Work},
    shell,
};

const BITCODE_MAGIC: &[u8] = b"BC\xC0\xDE";
/// What LLVM's tools say of a mistake in their command line.
const MISUSE: [&str; 2] = ["unknown pass name", "Unknown command line argument"];

#[derive(Clone)]
pub(crate) struct Command {
    line: String,
    words: Vec<String>,
    program: PathBuf,
    passes: String,
    dialect: Option<Release>,
    scope: Scope,
    limits: Limits,
    pool: Arc<Pool>,
    disassembler: Arc<OnceLock<Option<llvm::Engine>>>,
}

impl Command {
    pub fn open(line: &str, passes: &str, spec: &Spec) -> Result<Self, SubjectError> {
        let refuse = |why| SubjectError::Start(format!("cannot run `{line}`: {why}"));
        let words = shlex::split(line).ok_or_else(|| refuse("a quote is not closed"))?;
        let program = words.first().ok_or_else(|| refuse("it names no program"))?;
        let program = which::which(program)
            .map_err(|_| refuse("there is no such program, or it is not executable"))?;
        let command = Self {
            line: line.to_owned(),
            words,
            program,
            passes: passes.to_owned(),
            dialect: spec.dialect,
            scope: if spec.per_function { Scope::Function } else { Scope::Module },
            limits: spec.limits,
            pool: Arc::default(),
            disassembler: Arc::default(),
        };
        if passes.is_empty() && command.mentions("{passes}") {
            return Err(refuse("it has `{passes}`, but no passes were named"));
        }
        Ok(command)
    }

    /// Whether it exits with 0 on `input`, whatever it writes; `None` if it runs out of time.
    pub fn succeeds(&self, input: &str) -> Result<Option<bool>, SubjectError> {
        let end = self.execute(input)?.end;
        Ok((end != End::TimedOut).then_some(end == End::Exited(0)))
    }

    fn execute(&self, input: &str) -> Result<Run, SubjectError> {
        let args = self.args().map(Into::into).collect();
        let invocation = Invocation { program: &self.program, args, input: input.as_bytes() };
        self.pool.run(Work::Command(invocation), self.limits, false)
    }

    fn mentions(&self, placeholder: &str) -> bool {
        self.words[1..].iter().any(|word| word.contains(placeholder))
    }

    fn args(&self) -> impl Iterator<Item = String> {
        self.words[1..].iter().map(|word| word.replace("{passes}", &self.passes))
    }

    /// The command's bitcode as text, through the LLVM that needs no installing.
    fn disassembled(&self, bitcode: &[u8]) -> Result<String, SubjectError> {
        let open = || llvm::Engine::open(&Llvm::Rustc, &Spec::default()).ok();
        match self.disassembler.get_or_init(open) {
            Some(engine) => engine.disassemble(bitcode),
            None => Err(SubjectError::Start(format!(
                "`{}` wrote bitcode; make it write text, as `opt` does with `-S`",
                self.line
            ))),
        }
    }

    fn read(&self, output: Vec<u8>) -> Result<Outcome, SubjectError> {
        if output.starts_with(BITCODE_MAGIC) {
            return match self.disassembled(&output) {
                Ok(text) => Ok(Outcome::read(text, Author::VerifyingLlvm)),
                // It may come from a newer LLVM.
                Err(SubjectError::Bitcode(cause)) => {
                    Ok(Outcome::Unreadable { cause, text: String::new() })
                }
                Err(error) => Err(error),
            };
        }
        if output.trim_ascii().is_empty() {
            let place = if self.mentions("{out}") { "`{out}`" } else { "standard output" };
            let message = format!("the command wrote nothing to {place}");
            return Ok(Outcome::Invalid { message, text: None });
        }
        let text = String::from_utf8_lossy(&output).into_owned();
        // Only LLVM's own printer writes this line, and that LLVM may be newer than our reader.
        let author = if text.starts_with("; ModuleID = ") { Author::Llvm } else { Author::Anyone };
        Ok(Outcome::read(text, author))
    }
}

impl Subject for Command {
    fn transform(&self, module: &Module, _: &Target) -> Result<Outcome, SubjectError> {
        let input = text::print(module, self.dialect.unwrap_or_default());
        let run = self.execute(&input)?;
        let misuse = run.log.lines().find(|line| MISUSE.iter().any(|words| line.contains(words)));
        match run.end {
            End::Exited(1) if let Some(misuse) = misuse => {
                Err(SubjectError::Start(format!("cannot run `{}`: {misuse}", self.line)))
            }
            End::Exited(0) => self.read(run.output),
            _ => Ok(llvm::failure(&run).unwrap_or_else(|| crash::outcome(&run))),
        }
    }

    fn name(&self) -> String {
        self.line.clone()
    }

    fn passes(&self) -> &str {
        let program = self.words[0].rsplit('/').next().unwrap_or_default();
        if self.passes.is_empty() { program } else { &self.passes }
    }

    fn release(&self) -> Option<Release> {
        self.dialect
    }

    fn scope(&self) -> Scope {
        self.scope
    }

    fn batch_size(&self) -> usize {
        llvm::TOOL_BATCH
    }

    fn run_line(&self, _: &Module, _: &Target) -> Option<String> {
        let files = |word: String| shell::quote(&word).replace("{in}", "%s").replace("{out}", "%t");
        let bare = |word: String| word.replace("'%s'", "%s").replace("'%t'", "%t");
        let words = [self.words[0].clone()].into_iter().chain(self.args()).map(files).map(bare);
        let stdin = (!self.mentions("{in}")).then(|| "< %s".to_owned());
        Some(words.chain(stdin).collect::<Vec<_>>().join(" "))
    }

    fn with_passes(&self, passes: &str) -> Result<Arc<dyn Subject>, SubjectError> {
        if !self.mentions("{passes}") && passes != self.passes() {
            return Err(SubjectError::FixedPasses(self.name()));
        }
        Ok(Arc::new(Self { passes: passes.to_owned(), ..self.clone() }))
    }

    fn with_timeout(&self, timeout: Duration) -> Option<Arc<dyn Subject>> {
        Some(Arc::new(Self { limits: Limits { timeout, ..self.limits }, ..self.clone() }))
    }
}
