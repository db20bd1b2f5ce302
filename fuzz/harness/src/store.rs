//! Writing files so that no reader, crash or other writer sees half of one.

use std::{
    fs::{self, Permissions},
    hash::BuildHasher,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use rustc_hash::FxBuildHasher;
use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Replaces the file at `path`, or creates it.
pub fn write_atomically(path: &Path, contents: &str) -> Result<()> {
    stream_atomically(path, |file| file.write_all(contents.as_bytes()))
}

/// Like [`write_atomically`], with contents that `fill` writes.
pub fn stream_atomically(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let write = || match fs::metadata(path) {
        // Renaming over a device or a pipe would replace it.
        Ok(existing) if !existing.is_file() => fill(&mut fs::File::create(path)?),
        existing => {
            let path = if existing.is_ok() { path.canonicalize()? } else { path.to_owned() };
            let folder = path.parent().filter(|folder| *folder != Path::new(""));
            stage(folder.unwrap_or(Path::new(".")), fill)?.persist(&path)?;
            Ok(())
        }
    };
    write().map_err(Error::io(path))
}

/// A file that [`add`] wrote or found.
pub struct Stored {
    pub path: PathBuf,
    /// Whether it was not there before.
    pub created: bool,
}

impl Stored {
    /// Removes the file, unless it was there before.
    pub fn withdraw(self) {
        if self.created {
            let _ = fs::remove_file(self.path);
        }
    }
}

/// Stores `contents` in `folder` as `stem.ll`. If another file has that name, it stays, and a hash
/// of the contents tells the two apart.
pub fn add(folder: &Path, stem: &str, contents: &str) -> Result<Stored> {
    let add = || {
        fs::create_dir_all(folder)?;
        let mut staged = stage(folder, |file| file.write_all(contents.as_bytes()))?;
        let mut path = folder.join(format!("{stem}.ll"));
        for attempt in 0u32.. {
            match staged.persist_noclobber(&path) {
                Ok(_) => break,
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                    staged = taken.file
                }
                Err(other) => return Err(other.error),
            }
            if fs::read(&path).is_ok_and(|existing| existing == contents.as_bytes()) {
                return Ok(Stored { path, created: false });
            }
            let hash = FxBuildHasher.hash_one((contents, attempt)) as u32;
            path = folder.join(format!("{stem}-{hash:08x}.ll"));
        }
        Ok(Stored { path, created: true })
    };
    add().map_err(Error::io(folder))
}

/// A complete copy under a hidden name, which readers of the folder pass over.
fn stage(
    folder: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .prefix(".miscomp-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    fill(file.as_file_mut())?;
    Ok(file)
}
