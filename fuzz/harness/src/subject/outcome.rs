use miscomp_core::ir::Module;

/// What a subject made of one module.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// A module that passed the verifier. [`Outcome::of_module`] and [`Outcome::of_text`] make one.
    #[non_exhaustive]
    Transformed {
        /// The result.
        module: Box<Module>,
    },
    /// The subject died, panicked, ran out of memory or printed without end. It is a finding.
    Crash(Crash),
    /// The subject ran out of time. It is a finding.
    Hang,
    /// The output is not valid IR. It is a finding.
    Invalid {
        /// What the subject's verifier says, or ours if it has none.
        message: String,
        /// The output, where it could be had.
        text: Option<String>,
    },
    /// The subject's own verifier accepts the output, and we cannot read it. It is inconclusive.
    Unreadable {
        /// What could not be read.
        cause: String,
        /// The output.
        text: String,
    },
    /// The subject cleanly declined the input, for this one-line reason. It is inconclusive.
    Refused(String),
}

/// How a subject died.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crash {
    /// One line that is the same whenever the subject dies in the same place: the assertion, the
    /// fatal error without its operands, or the signal and the innermost functions.
    pub site: String,
    /// The end of what the subject printed, with its stack trace.
    pub message: String,
}
