//! Which LLVMs this machine has, and what each can do.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fmt, fs,
    path::PathBuf,
};

use miscomp_core::{Release, target::Target};
use rayon::{iter::Either, prelude::*};
use serde::Serialize;

use super::{Llvm, Spec, SubjectError, llvm::Engine};

const ADVICE: &str = "\
To get an LLVM (14 or later):
  with Rust        the toolchains that rustup installs on Linux hold one: --llvm rustc
  Debian, Ubuntu   apt-get install llvm-22 (and llvm-22-dev to build plugins): --llvm 22
  your own build   --llvm path/to/build; with -DLLVM_BUILD_LLVM_DYLIB=ON it has a library
The built-in passes need none: --builtin";

/// Every LLVM that was found. Its text is what `miscomp doctor` prints.
pub struct Survey {
    pub llvms: Vec<Found>,
    /// Why each of the others cannot be used.
    pub problems: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct Found {
    /// What `--llvm` takes to choose it.
    llvm: String,
    version: String,
    library: Option<PathBuf>,
    opt: Option<PathBuf>,
    emit_data: bool,
    /// The built-in targets that it has a back end for.
    targets: Vec<String>,
}

impl Survey {
    /// Tries the Rust toolchain's LLVM, each release on `PATH`, and `others`.
    pub fn take(others: &[Llvm]) -> Self {
        let releases = releases_on_path().into_iter().rev().map(Llvm::Release);
        let mut llvms: Vec<Llvm> = [Llvm::Rustc].into_iter().chain(releases).collect();
        let real = |tool: &str| which::which(tool).ok()?.canonicalize().ok();
        let numbered: Vec<_> =
            llvms.iter().filter_map(|llvm| real(&format!("opt-{llvm}"))).collect();
        let unnumbered = real("opt").filter(|opt| !numbered.contains(opt)).map(Llvm::Path);
        for llvm in unnumbered.iter().chain(others) {
            if !llvms.contains(llvm) {
                llvms.push(llvm.clone());
            }
        }
        let examined = llvms.par_iter().map(|llvm| match examine(llvm) {
            Ok(found) => Either::Left(found),
            Err(SubjectError::NotFound(cause)) => Either::Right((llvm.to_string(), cause)),
            Err(error) => Either::Right((llvm.to_string(), error.to_string())),
        });
        let (llvms, problems) = examined.collect();
        Self { llvms, problems }
    }
}

fn releases_on_path() -> BTreeSet<Release> {
    let folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let files = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let release = |name: &str| {
        name.strip_prefix("opt-").or_else(|| name.strip_prefix("llvm-config-"))?.parse().ok()
    };
    files.filter_map(|file| release(file.file_name().to_str()?)).collect()
}

fn examine(llvm: &Llvm) -> Result<Found, SubjectError> {
    let engine = Engine::open(llvm, &Spec::default())?;
    let (version, mut targets) = (engine.version()?, Vec::new());
    for target in Target::builtin_names().filter_map(|name| Target::builtin(name).ok()) {
        if engine.has_back_end(&target)? {
            targets.push(target.name.clone());
        }
    }
    let emit_data = engine.install.library.is_some() || engine.install.llc().is_some();
    let (library, opt) = (engine.install.library, engine.install.opt);
    Ok(Found { llvm: llvm.to_string(), version, library, opt, emit_data, targets })
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for found in &self.llvms {
            writeln!(f, "{found}")?;
        }
        for (llvm, cause) in &self.problems {
            writeln!(f, "--llvm {llvm}: cannot be used: {cause}\n")?;
        }
        if self.llvms.is_empty() {
            writeln!(f, "No LLVM was found.\n")?;
        }
        f.write_str(ADVICE)
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "--llvm {}: LLVM {}", self.llvm, self.version)?;
        match &self.library {
            Some(library) => writeln!(f, "  library    {}", library.display())?,
            None => writeln!(f, "  library    none, so `opt` is started for each batch")?,
        }
        match &self.opt {
            Some(opt) => writeln!(f, "  opt        {} (plugins, legacy passes)", opt.display())?,
            None => writeln!(f, "  opt        none, so no plugins and no legacy passes")?,
        }
        writeln!(f, "  emit-data  {}", if self.emit_data { "yes" } else { "no: it has no `llc`" })?;
        writeln!(f, "  back ends  {}", self.targets.join(", "))
    }
}
