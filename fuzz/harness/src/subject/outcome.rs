use miscomp_core::{Release, ir::Module, text, verify::verify};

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

impl Outcome {
    /// `module` as a result, which is invalid if it fails the verifier.
    pub fn of_module(module: Module) -> Self {
        match verify(&module) {
            Ok(()) => Self::Transformed { module: Box::new(module) },
            Err(error) => {
                // The printer may rely on what the verifier checks.
                let text = super::panic::catch(|| text::print(&module, Release::NEWEST)).ok();
                Self::Invalid { message: error.to_string(), text }
            }
        }
    }

    /// The module in `text` as a result, which is invalid if it cannot be read or verified.
    pub fn of_text(text: String) -> Self {
        Self::read(text, Author::Anyone)
    }

    /// Where we disagree with what `author` vouches for, it is we who are wrong.
    pub(super) fn read(text: String, author: Author) -> Self {
        let invalid = |message, text| Self::Invalid { message, text: Some(text) };
        match text::parse(&text).map(|module| (verify(&module), module)) {
            Ok((Ok(()), module)) => Self::Transformed { module: Box::new(module) },
            Ok((Err(error), _)) if author == Author::VerifyingLlvm => {
                Self::Unreadable { cause: error.problem.to_string(), text }
            }
            Ok((Err(error), _)) => invalid(error.to_string(), text),
            Err(error) if author == Author::Anyone => invalid(error.to_string(), text),
            Err(error) => Self::Unreadable { cause: error.cause.to_string(), text },
        }
    }
}

/// Who wrote some output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    Anyone,
    /// LLVM's printer, so the syntax is right.
    Llvm,
    /// An LLVM that verified the module, too.
    VerifyingLlvm,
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
