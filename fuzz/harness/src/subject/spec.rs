use std::{convert::Infallible, fmt, path::PathBuf, str::FromStr, sync::Arc, time::Duration};

use miscomp_core::{
    Release,
    target::{SpaceMap, Target},
};

use super::{Subject, SubjectError, builtin::Builtin, command::Command, llvm};

/// A description of one of the standard subjects, as the command line gives it.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// What runs the passes.
    pub kind: Kind,
    /// The processor that LLVM is given, in place of the target's own.
    pub cpu: Option<String>,
    /// Options for LLVM, such as `-sroa-skip-mem2reg`.
    pub llvm_args: Vec<String>,
    /// Pass plugins for `opt`.
    pub plugins: Vec<PathBuf>,
    /// The map that drives the built-in `renumber-address-spaces`.
    pub space_map: Option<SpaceMap>,
    /// Whether a command works on each function by itself, so that programs may share a module.
    pub per_function: bool,
    /// The release of LLVM whose text a command reads, if not the newest.
    pub dialect: Option<Release>,
    /// Bounds on one run of a subject that has its own process.
    pub limits: Limits,
}

impl Spec {
    /// Opens the subject with `passes`, in `opt`'s syntax. Without any it reads, verifies and prints.
    ///
    /// The passes and options are validated here: for `target`, or else for some target, in which
    /// case a module for one that lacks the passes is refused when it comes.
    ///
    /// ```
    /// use miscomp::subject::{Kind, Scope, Spec};
    ///
    /// let subject = Spec::from(Kind::Builtin).open("sroa", None)?;
    /// assert_eq!(subject.scope(), Scope::Function);
    /// # Ok::<(), miscomp::subject::SubjectError>(())
    /// ```
    pub fn open(
        &self,
        passes: &str,
        target: Option<&Target>,
    ) -> Result<Arc<dyn Subject>, SubjectError> {
        let is_for_llvm =
            self.cpu.is_some() || !self.llvm_args.is_empty() || !self.plugins.is_empty();
        match &self.kind {
            Kind::Llvm(llvm) => llvm::open(llvm::Engine::open(llvm, self)?, passes, target),
            _ if is_for_llvm => Err(SubjectError::Option(
                "`--cpu`, `--llvm-arg` and `--plugin` need `--llvm` as the subject".to_owned(),
            )),
            Kind::Builtin => Builtin::open(passes, self.space_map.clone()),
            Kind::Command(line) => Ok(Arc::new(Command::open(line, passes, self)?)),
        }
    }
}

/// What runs the passes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// The project's own passes, in this process.
    #[default]
    Builtin,
    /// A real LLVM.
    Llvm(Llvm),
    /// A command line such as `tool {in} -o {out}`. It is split into words, never given to a shell.
    Command(String),
}

/// Which LLVM. Its text is `rustc`, a number or a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Llvm {
    /// The library inside the Rust toolchain.
    Rustc,
    /// An installed release.
    Release(Release),
    /// An install or build folder, a libLLVM, or an `opt` binary.
    Path(PathBuf),
}

/// Bounds on one run of a subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Limits {
    /// A longer run is a hang.
    pub timeout: Duration,
    /// A run that holds more bytes of memory is a crash.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(10), memory: 4 << 30 }
    }
}

impl From<Kind> for Spec {
    fn from(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }
}

impl From<Llvm> for Spec {
    fn from(llvm: Llvm) -> Self {
        Kind::Llvm(llvm).into()
    }
}

impl FromStr for Llvm {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.parse() {
            Ok(release) => Self::Release(release),
            Err(_) if text == "rustc" => Self::Rustc,
            Err(_) => Self::Path(text.into()),
        })
    }
}

impl fmt::Display for Llvm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rustc => f.write_str("rustc"),
            Self::Release(release) => release.fmt(f),
            Self::Path(path) => path.display().fmt(f),
        }
    }
}
