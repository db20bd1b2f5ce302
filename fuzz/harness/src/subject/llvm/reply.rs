//! What a run of LLVM means, going by how it ended and what it printed.

use crate::subject::{
    Outcome, crash,
    process::{End, Run},
};

pub(super) const BROKEN_INPUT: &str = "error: input module is broken!";
pub(super) const BROKEN_OUTPUT: &str = "LLVM ERROR: Broken module found, compilation aborted!";
/// LLVM only warns of it, and then works for some other processor or aborts.
pub(super) const UNKNOWN_CPU: &str = "is not a recognized processor for this target";
/// `opt` goes on without one, so that the passes that need one crash.
pub(super) const NO_MACHINE: &str = "WARNING: failed to create target machine";
/// Old releases only warn of it.
pub(super) const UNLOADED_PLUGIN: &str = "Failed to load passes from";

/// The output of a run that went well, or else the outcome. An invalid one has no text yet.
pub(super) fn output(run: Run) -> Result<Vec<u8>, Outcome> {
    let line_with = |text| run.log.lines().find(|line| line.contains(text));
    if let Some(line) = line_with(UNKNOWN_CPU).or_else(|| line_with(UNLOADED_PLUGIN)) {
        return Err(Outcome::Refused(line.replace(" (ignoring processor)", "")));
    }
    match run.end {
        End::Exited(0) => Ok(run.output),
        _ => Err(failure(&run).unwrap_or_else(|| match run.end {
            // LLVM exits with 1 for what it holds to be its user's fault, and aborts for its own.
            End::Exited(1) => Outcome::Refused(reason(&run.log)),
            End::Signaled(_) if run.log.contains(NO_MACHINE) => {
                Outcome::Refused("it has no back end for the triple, and dies without".to_owned())
            }
            _ => crash::outcome(&run),
        })),
    }
}

/// The outcome, if a program that failed did so with the words of LLVM's reader or verifier.
pub(in crate::subject) fn failure(run: &Run) -> Option<Outcome> {
    let is_input_error = |line: &str| {
        let (place, _) = line.split_once(": error: ").unwrap_or_default();
        place.contains("<stdin>:") || place.contains("in.ll:")
    };
    if run.log.contains(BROKEN_INPUT) {
        let rule = run.log.lines().next().unwrap_or_default();
        return Some(Outcome::Refused(format!("its verifier rejects the input: {rule}")));
    }
    let broken = ["LLVM ERROR: Broken module found", "LLVM ERROR: Broken function found"];
    if let Some((message, _)) = broken.iter().find_map(|words| run.log.split_once(words)) {
        return Some(Outcome::Invalid { message: crash::tail(message.trim_end()), text: None });
    }
    run.log.lines().any(is_input_error).then(|| Outcome::Refused(reason(&run.log)))
}

/// LLVM's first complaint, without the tool's name or the place.
fn reason(log: &str) -> String {
    let marked =
        |line| ["error: ", "LLVM ERROR: "].iter().find_map(|mark| str::split_once(line, mark));
    let first = log.lines().next().unwrap_or("it failed without a message");
    let complaint = log.lines().find_map(marked).or_else(|| first.split_once(": "));
    let complaint = complaint.map_or(first, |(_, complaint)| complaint).trim();
    // The assembler's errors have no place, and each would be counted apart for its operands.
    match complaint.strip_prefix("<unknown>:0: ") {
        None if !log.starts_with("<unknown>:0: ") && !complaint.contains("initializer: ") => {
            complaint.to_owned()
        }
        rest => crash::gist(rest.unwrap_or(complaint)),
    }
}

pub(super) fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}
