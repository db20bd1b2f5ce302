//! One request to LLVM, which a library carries out or `opt` and `llc` spell as arguments.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Job<'a> {
    /// Text or bitcode.
    #[serde(with = "serde_bytes")]
    pub input: &'a [u8],
    #[serde(borrow)]
    pub action: Action<'a>,
    /// The target machine, which a module without a triple lacks.
    #[serde(borrow)]
    pub machine: Option<Machine<'a>>,
    pub options: Vec<String>,
    /// Whether a library gives names to the values that passes create. `opt` always does.
    pub keep_names: bool,
    /// Whether a library prints its stack when it crashes, which takes longer than most jobs.
    pub trace_crash: bool,
    /// `opt` does so in any case.
    pub verify_input: bool,
    pub verify_output: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action<'a> {
    /// Runs a pipeline, which may be empty, and prints the module.
    Passes(&'a str),
    /// The same, and names each pass in the log as it starts.
    LoggedPasses(&'a str),
    /// The same for a list of passes of the legacy pass manager, which only `opt` has.
    LegacyPasses(&'a str),
    EmitObject,
    EmitAssembly,
    /// Prints text that holds the code generator's own `target datalayout` line.
    ShowLayout,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Machine<'a> {
    pub triple: &'a str,
    /// Empty for the target's default.
    pub cpu: &'a str,
    /// As `-mattr` takes them.
    pub features: &'a str,
}

impl Job<'_> {
    /// Whether an option counts events from the start of the process, which then serves one job.
    pub fn counts_per_process(&self) -> bool {
        let counts =
            |option: &String| option.contains("bisect") || option.contains("debug-counter");
        self.options.iter().any(counts)
    }

    /// Whether the code generator does it.
    pub fn is_codegen(&self) -> bool {
        matches!(self.action, Action::EmitObject | Action::EmitAssembly | Action::ShowLayout)
    }

    /// The arguments that make `opt`, or `llc` for code generation, do this.
    pub fn arguments(&self) -> Vec<String> {
        let mut args = self.options.clone();
        if let Some(Machine { cpu, features, .. }) = self.machine {
            args.extend((!cpu.is_empty()).then(|| format!("-mcpu={cpu}")));
            args.extend((!features.is_empty()).then(|| format!("-mattr={features}")));
        }
        match self.action {
            Action::Passes("") => {}
            Action::Passes(passes) => args.push(format!("-passes={passes}")),
            Action::LoggedPasses(passes) => {
                args.extend(["-debug-pass-manager".to_owned(), format!("-passes={passes}")]);
            }
            Action::LegacyPasses(passes) => {
                args.extend(passes.split(',').map(|pass| format!("-{pass}")));
            }
            Action::EmitObject => args.push("-filetype=obj".to_owned()),
            Action::EmitAssembly => args.push("-filetype=asm".to_owned()),
            Action::ShowLayout => args.push("-stop-after=finalize-isel".to_owned()),
        }
        args.extend((!self.verify_output).then(|| "-disable-verify".to_owned()));
        args.extend((!self.is_codegen()).then(|| "-S".to_owned()));
        args
    }
}
