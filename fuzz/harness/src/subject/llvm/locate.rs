//! Finds the files of an LLVM.

use std::{
    env,
    ffi::OsStr,
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::Command,
};

use miscomp_core::Release;

use crate::subject::{Llvm, SubjectError};

/// The parts of one LLVM that can be a subject. At least one is present.
#[derive(Clone, Debug)]
pub(in crate::subject) struct Install {
    pub library: Option<PathBuf>,
    pub opt: Option<PathBuf>,
}

impl Install {
    pub fn find(llvm: &Llvm) -> Result<Self, SubjectError> {
        match llvm {
            Llvm::Rustc => Self::of_rustc(),
            Llvm::Release(release) => Self::of_release(*release),
            Llvm::Path(path) => Self::at(path),
        }
        .map_err(SubjectError::NotFound)
    }

    /// The `llc` that belongs to `opt`.
    pub fn llc(&self) -> Option<PathBuf> {
        let opt = self.opt.as_ref()?;
        let beside = |opt: PathBuf| {
            let name = opt.file_name()?.to_str()?.strip_prefix("opt")?;
            Some(opt.with_file_name(format!("llc{name}"))).filter(|llc| llc.is_file())
        };
        beside(opt.clone()).or_else(|| beside(opt.canonicalize().ok()?))
    }

    /// The release in the library's own name, such as `libLLVM.so.22.1` or `libLLVM-16.so.1`.
    pub fn named_release(&self) -> Option<Release> {
        let library = self.library.as_ref()?.canonicalize().ok()?;
        let name = library.file_name()?.to_str()?;
        let version = name.strip_prefix("libLLVM.so.").or_else(|| name.strip_prefix("libLLVM-"))?;
        let release = version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        release.filter(|release| *release >= Release::OLDEST)
    }

    fn of_rustc() -> Result<Self, String> {
        let sysroot =
            default_toolchain().or_else(|| answer("rustc", "--print=sysroot").map(PathBuf::from));
        let sysroot = sysroot.ok_or("cannot run `rustc` to find its LLVM")?;
        let library = library_in(&sysroot.join("lib")).ok_or_else(|| {
            format!(
                "the Rust toolchain in {} has no shared libLLVM; name an installed release, as in \
                 `--llvm 22`, or the path of an LLVM, or use `--builtin`",
                sysroot.display()
            )
        })?;
        Ok(Self { library: Some(library), opt: None })
    }

    fn of_release(release: Release) -> Result<Self, String> {
        let suffixed = |tool| which::which(format!("{tool}-{release}")).ok();
        let from_opt = || {
            let opt = suffixed("opt")?;
            let root = opt.canonicalize().ok()?.parent()?.parent()?.to_owned();
            // Only a folder of its own holds this release's library and no other.
            let is_own = root.to_string_lossy().contains(&release.to_string());
            let library = library_in(&root.join("lib")).filter(|_| is_own);
            let library = library.or_else(|| library_linked_by(&opt));
            Some(Self { library, opt: Some(opt) })
        };
        let from_config =
            || Self::in_folder(answer(suffixed("llvm-config")?, "--prefix")?.as_ref());
        let from_unsuffixed = || {
            let version = answer("llvm-config", "--version")?;
            version.strip_prefix(&format!("{release}."))?;
            Self::in_folder(answer("llvm-config", "--prefix")?.as_ref())
        };
        from_opt().or_else(from_config).or_else(from_unsuffixed).ok_or_else(|| {
            format!(
                "LLVM {release} is not installed: no `opt-{release}` or `llvm-config-{release}`"
            )
        })
    }

    fn at(path: &Path) -> Result<Self, String> {
        let found = if path.is_dir() {
            Self::in_folder(path)
        } else if is_library_name(path) && path.is_file() {
            // A linker script stands for the library beside it.
            let library = std::path::absolute(path).ok().and_then(|path| match is_binary(&path) {
                true => Some(path),
                false => library_in(path.parent()?),
            });
            library.map(|library| Self { library: Some(library), opt: None })
        } else {
            which::which(path).ok().map(|opt| Self { library: None, opt: Some(opt) })
        };
        found.ok_or_else(|| {
            format!("`{}` is no libLLVM, no `opt`, and no folder that holds one", path.display())
        })
    }

    fn in_folder(folder: &Path) -> Option<Self> {
        let folder = std::path::absolute(folder).ok()?;
        let library = ["lib", "lib64", ""].iter().find_map(|name| library_in(&folder.join(name)));
        let opt = ["bin/opt", "opt"].map(|name| folder.join(name));
        let opt = opt.into_iter().find(|opt| opt.is_file());
        let library = library.or_else(|| library_linked_by(opt.as_ref()?));
        (library.is_some() || opt.is_some()).then_some(Self { library, opt })
    }
}

/// The toolchain that rustup would choose, where no folder overrides the choice. Asking `rustc`
/// takes longer than checking a small file.
fn default_toolchain() -> Option<PathBuf> {
    let is_proxy = which::which("rustc").ok()?.with_file_name("rustup").is_file();
    let home = env::var_os("RUSTUP_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".rustup")))?;
    let name = env::var("RUSTUP_TOOLCHAIN").ok().or_else(|| {
        let settings: toml::Table =
            fs::read_to_string(home.join("settings.toml")).ok()?.parse().ok()?;
        let overrides = settings.get("overrides").and_then(toml::Value::as_table);
        let overrides = |folder: &Path| {
            ["rust-toolchain", "rust-toolchain.toml"].iter().any(|file| folder.join(file).exists())
                || overrides.is_some_and(|table| table.contains_key(&*folder.to_string_lossy()))
        };
        let is_overridden = env::current_dir().ok()?.ancestors().any(overrides);
        settings.get("default_toolchain")?.as_str().filter(|_| !is_overridden).map(str::to_owned)
    })?;
    Some(home.join("toolchains").join(name)).filter(|toolchain| is_proxy && toolchain.is_dir())
}

/// What a tool prints.
fn answer(tool: impl AsRef<Path>, question: impl AsRef<OsStr>) -> Option<String> {
    let output = Command::new(tool.as_ref()).arg(question).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

/// The shared libLLVM in a folder. The shortest name is the link to the current one.
fn library_in(folder: &Path) -> Option<PathBuf> {
    let files = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let libraries = files.filter(|file| is_library_name(file) && is_binary(file));
    libraries.min_by_key(|library| (library.as_os_str().len(), library.clone()))
}

/// The libLLVM that `opt` loads. Debian keeps it among the system's libraries, and only some
/// releases link to it from their own folder.
fn library_linked_by(opt: &Path) -> Option<PathBuf> {
    let listing = answer("ldd", opt)?;
    let path = |line: &str| Some(PathBuf::from(line.split_once(" => ")?.1.rsplit_once(" (")?.0));
    listing.lines().filter_map(path).find(|path| is_library_name(path))
}

fn is_library_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some(rest) = name.strip_prefix("libLLVM") else { return false };
    rest.starts_with(['.', '-']) && (rest.contains(".so") || rest.ends_with(".dylib"))
}

fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && !magic.iter().all(u8::is_ascii_graphic)
}
