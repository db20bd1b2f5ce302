//! What can stop a run.

use std::{
    io,
    path::{Path, PathBuf},
};

use miscomp_core::target::TargetError;

use crate::subject::SubjectError;

/// Why a run could not be made. None of these is a finding.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The subject could not be opened or run.
    #[error(transparent)]
    Subject(#[from] SubjectError),
    /// There is no such target, or its description is wrong.
    #[error(transparent)]
    Target(#[from] TargetError),
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A file does not hold what it should.
    #[error("{place}: {cause}")]
    Input {
        /// The file, with line and column where they are known.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// The request makes no sense.
    #[error("{0}")]
    Usage(String),
    /// The user interrupted the run.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Names the file that an I/O error is about.
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    pub(crate) fn input(path: &Path, cause: impl ToString) -> Self {
        Self::Input { place: path.display().to_string(), cause: cause.to_string() }
    }
}

/// The result of anything that can stop a run.
pub type Result<T, E = Error> = std::result::Result<T, E>;
