//! Finding and reading users' files.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use miscomp_core::text::limits;
use walkdir::WalkDir;

use crate::{Error, Result};

/// The largest file that is read, in bytes.
const MAX_SIZE: u64 = limits::FILE_SIZE as u64;

/// The bytes of a file, or of standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || -> io::Result<Option<Vec<u8>>> {
        let (reader, size): (Box<dyn Read>, _) = if path == Path::new("-") {
            (Box::new(io::stdin()), 0)
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        if size > MAX_SIZE {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(size as usize);
        let length = reader.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
        Ok((length as u64 <= MAX_SIZE).then_some(bytes))
    };
    let too_large =
        || Error::input(path, format!("it is larger than the limit of {} MiB", MAX_SIZE >> 20));
    read().map_err(Error::io(path))?.ok_or_else(too_large)
}

/// The text of a file.
pub fn read_text(path: &Path) -> Result<String> {
    read(path).map(decode)
}

/// Bytes that are no UTF-8 are harmless in comments, and the readers refuse them elsewhere.
pub fn decode(bytes: Vec<u8>) -> String {
    let lossy =
        |error: std::string::FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into();
    let mut text: String = String::from_utf8(bytes).unwrap_or_else(lossy);
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    // LLVM takes a lone carriage return for the end of a line too.
    if text.contains('\n') { text } else { text.replace('\r', "\n") }
}

/// Whether the name says that a file holds IR.
pub fn is_ir(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ext| ext.eq_ignore_ascii_case("ll") || ext.eq_ignore_ascii_case("bc"))
}

/// Each path that is no folder, and the IR files under each that is, in order. Hidden names and the
/// folder `except` are passed over inside folders.
pub fn expand(paths: &[PathBuf], except: Option<&Path>) -> Vec<Result<PathBuf>> {
    let except = except.and_then(|folder| folder.canonicalize().ok());
    let is_wanted = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_excepted = || except.is_some() && entry.path().canonicalize().ok() == except;
        entry.depth() == 0 || !(is_hidden || entry.file_type().is_dir() && is_excepted())
    };
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(Ok(path.clone()));
            continue;
        }
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || !is_ir(entry.path()) => {}
                Ok(entry) => files.push(Ok(entry.into_path())),
                Err(error) => files.push(Err(Error::input(path, error))),
            }
        }
    }
    files
}
