use std::io;

/// Why a subject could not be opened or run. None of these is a finding.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SubjectError {
    /// There is no such LLVM.
    #[error("{0}\n`miscomp doctor` lists the LLVMs on this machine and says how to get one")]
    NotFound(String),
    /// The subject does not accept the pipeline.
    #[error("{subject} refuses the passes `{passes}`: {cause}")]
    Passes {
        /// The subject's name.
        subject: String,
        /// The pipeline.
        passes: String,
        /// The subject's own message.
        cause: String,
    },
    /// The subject does not accept an option, a processor or a plugin.
    #[error("{0}")]
    Option(String),
    /// The subject has no pipeline to replace.
    #[error("the subject `{0}` cannot run other passes")]
    FixedPasses(String),
    /// The subject is no LLVM.
    #[error("the subject `{0}` cannot read bitcode; name an LLVM with `--llvm`")]
    NoBitcode(String),
    /// The subject's LLVM does not accept the bitcode.
    #[error("cannot read the bitcode: {0}")]
    Bitcode(String),
    /// The subject's program or library could not be started.
    #[error("{0}")]
    Start(String),
    /// The process that runs the subject could not be reached.
    #[error("lost the process that runs the subject: {0}")]
    Worker(#[from] io::Error),
}
