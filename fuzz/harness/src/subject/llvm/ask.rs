//! What subjects ask of an [`Engine`], with the answers made sense of.

use miscomp_core::{ir::Module, target::Target};

use super::{
    engine::Engine,
    job::{Action, Job, Machine},
    reply,
};
use crate::subject::{Outcome, SubjectError};

impl Engine {
    /// The machine for a module. One without a triple has none, as in `opt`.
    pub fn machine_for<'a>(
        &'a self,
        module: &'a Module,
        target: &'a Target,
    ) -> Option<Machine<'a>> {
        self.machine(module.triple.map(|triple| &module.ctx[triple]), target.cpu.as_deref())
    }

    /// The output of a job, or how it failed.
    pub fn output(&self, job: &Job<'_>) -> Result<Result<Vec<u8>, Outcome>, SubjectError> {
        let failure = match reply::output(self.run(job, false)?) {
            Err(failure @ (Outcome::Crash(_) | Outcome::Invalid { .. })) => failure,
            other => return Ok(other),
        };
        // Nothing is to blame for an input that LLVM cannot even read, verify and print.
        let idle = Job { input: job.input, ..self.job("", Action::Passes(""), job.machine) };
        let refuse = |why: &str| {
            Outcome::Refused(format!(
                "it cannot read the input: {}",
                why.lines().next().unwrap_or(why)
            ))
        };
        Ok(Err(match (reply::output(self.run(&idle, false)?), failure) {
            (Err(Outcome::Crash(crash)), _) => refuse(&crash.site),
            (Err(Outcome::Invalid { message, .. }), _) => refuse(&message),
            (Err(refused @ Outcome::Refused(_)), _) => refused,
            (_, Outcome::Invalid { message, .. }) if !job.is_codegen() => {
                let unverified = self.run(&Job { verify_output: false, ..job.clone() }, false)?;
                Outcome::Invalid {
                    message,
                    text: reply::output(unverified).ok().map(reply::into_text),
                }
            }
            (_, failure) => failure,
        }))
    }

    pub fn disassemble(&self, bitcode: &[u8]) -> Result<String, SubjectError> {
        let job = Job { input: bitcode, ..self.job("", Action::Passes(""), None) };
        reply::output(self.run(&job, false)?).map(reply::into_text).map_err(|failure| {
            SubjectError::Bitcode(match failure {
                Outcome::Refused(cause) | Outcome::Invalid { message: cause, .. } => cause,
                _ => format!("{} crashes or hangs on it", self.name()),
            })
        })
    }

    /// Whether it can run the code generator's passes for a target.
    pub fn has_back_end(&self, target: &Target) -> Result<bool, SubjectError> {
        let Some(machine) = self.machine(target.triple.as_deref(), None) else { return Ok(false) };
        let module = format!("target triple = \"{}\"", machine.triple);
        let run = self.run(&self.job(&module, Action::Passes(""), Some(machine)), false)?;
        Ok(run.log.is_empty() && reply::output(run).is_ok())
    }
}
