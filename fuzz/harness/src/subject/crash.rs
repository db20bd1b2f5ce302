//! Names the place where a subject died, so that one fault always gets the same name.

use std::collections::BTreeMap;

use super::{
    Crash, Outcome,
    process::{End, Run},
};

/// How many lines of a log are kept, and how many characters of each.
const LINES: usize = 80;
const LINE_LENGTH: usize = 240;
/// LLVM prints at most 256 frames, so a trace about as long was cut short.
const ENDLESS_TRACE: usize = 250;
/// How glibc's allocator starts its last words.
const HEAP_COMPLAINTS: [&str; 7] = [
    "Fatal glibc error: malloc",
    "free(): ",
    "malloc(): ",
    "realloc(): ",
    "munmap_chunk(): ",
    "corrupted ",
    "double free ",
];
const HEAP_CORRUPTION: &str = "heap corruption";

/// The finding that a failed run is.
pub(super) fn outcome(run: &Run) -> Outcome {
    let site = match run.end {
        // LLVM's crash handler can get stuck on the heap that the fault has damaged.
        End::TimedOut if is_dying(&run.log) => {
            stated(&run.log).unwrap_or_else(|| HEAP_CORRUPTION.to_owned())
        }
        End::TimedOut => return Outcome::Hang,
        End::OutOfMemory => "memory limit exceeded".to_owned(),
        End::Flooded => "output without end".to_owned(),
        End::Exited(status) => stated(&run.log).unwrap_or_else(|| format!("exit status {status}")),
        End::Signaled(signal) => stated(&run.log).unwrap_or_else(|| traced(signal, &run.log)),
    };
    let message = if run.log.trim().is_empty() { site.clone() } else { tail(&run.log) };
    Outcome::Crash(Crash { site, message })
}

/// Whether a log holds the last words of LLVM's crash handler, or of the allocator.
pub(super) fn is_dying(log: &str) -> bool {
    let marks = || HEAP_COMPLAINTS.iter().chain(&["Stack dump", "PLEASE submit"]);
    log.lines().any(|line| marks().any(|mark| line.starts_with(mark)))
}

/// The end of a log, in a size fit to show.
pub(super) fn tail(log: &str) -> String {
    // The outer frames of a deep stack would push out the message.
    let is_outer = |line: &str| frame_number(line).is_some_and(|number| number > LINES / 2);
    let lines = log.lines().rev().filter(|line| !is_outer(line) && !line.starts_with("PLEASE "));
    let shown = |line| without_address(line).chars().take(LINE_LENGTH).collect();
    let mut lines: Vec<String> = lines.take(LINES).map(shown).collect();
    lines.reverse();
    lines.join("\n")
}

/// A line without the address of its stack frame, which differs from run to run.
fn without_address(line: &str) -> String {
    if let Some((frame, _)) = line.split_once(")[0x") {
        return format!("{frame})");
    }
    match line.split_once(" 0x").filter(|_| frame_number(line).is_some()) {
        Some((head, rest)) => {
            [head, rest.trim_start_matches(|c: char| c.is_ascii_hexdigit())].concat()
        }
        None => line.to_owned(),
    }
}

/// The cause, if the subject gave one before it died.
fn stated(log: &str) -> Option<String> {
    log.lines().find_map(|line| {
        if let Some((place, condition)) = line.split_once(": Assertion ") {
            // `tool: /path/File.cpp:12: function: Assertion ...`
            let file = place.split(": ").find_map(|part| Some(part.rsplit_once(':')?.0));
            return Some(format!("{}: Assertion {condition}", base_name(file.unwrap_or(place))));
        }
        if let Some((_, place)) = line.split_once("UNREACHABLE executed") {
            return Some(format!("UNREACHABLE executed {}", base_name(place)).trim().to_owned());
        }
        if let Some((_, place)) = line.split_once(" panicked at ") {
            return Some(format!("panic at {}", place.trim_end_matches(':')));
        }
        // The allocator notices it long after the fault, in whatever code happens to run.
        if HEAP_COMPLAINTS.iter().any(|complaint| line.starts_with(complaint)) {
            return Some(HEAP_CORRUPTION.to_owned());
        }
        Some(format!("LLVM ERROR: {}", gist(line.split_once("LLVM ERROR: ")?.1)))
    })
}

/// An error of LLVM without what comes from the input: names, numbers, and all after a colon.
pub(super) fn gist(error: &str) -> String {
    let is_operand = |word: &&str| word.contains(|c: char| c.is_numeric() || "%@'\"".contains(c));
    let words = error.split(": ").next().unwrap_or(error).split_whitespace();
    words.filter(|word| !is_operand(word)).collect::<Vec<_>>().join(" ")
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The signal, and the innermost functions that the stack trace names.
fn traced(signal: i32, log: &str) -> String {
    let signal = signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), str::to_owned);
    let frames: Vec<Option<String>> = log.lines().filter_map(frame).collect();
    let functions = frames.iter().flatten().map(String::as_str).filter(|name| !is_plumbing(name));
    if frames.len() >= ENDLESS_TRACE {
        // Where the stack happens to run out says nothing; the function that recurs does.
        let mut counts = BTreeMap::<&str, usize>::new();
        functions.for_each(|name| *counts.entry(name).or_default() += 1);
        let recurring = counts.into_iter().find(|(_, count)| *count > 4);
        return recurring
            .map_or("stack overflow".to_owned(), |(name, _)| format!("stack overflow in {name}"));
    }
    match functions.take(2).collect::<Vec<_>>() {
        innermost if innermost.is_empty() => signal,
        innermost => format!("{signal} in {}", innermost.join(" from ")),
    }
}

fn frame_number(line: &str) -> Option<usize> {
    let number = line.split_whitespace().next()?.trim_start_matches('#');
    number.parse().ok().filter(|_| line.contains(" 0x"))
}

/// A line of a stack trace, with its function if it has a name.
fn frame(line: &str) -> Option<Option<String>> {
    if line.contains("libc.so") {
        return None;
    }
    let name = if frame_number(line).is_some() {
        // `6  libLLVM.so 0x00007f1b1b7a3094 llvm::f(int) + 17`
        line.split_once(" 0x")?.1.split_once(' ').map(|(_, name)| name.to_owned())
    } else {
        // LLVM 14 and 15: `/lib/libLLVM.so(_ZN4llvm1fEi+0x11)[0x7f79e94a5291]`
        let (symbol, _) = line.split_once(")[0x")?.0.rsplit_once('(')?.1.split_once('+')?;
        cpp_demangle::Symbol::new(symbol).ok().map(|symbol| symbol.to_string())
    };
    let bare = |name: String| {
        let name = name.replace("(anonymous namespace)::", "");
        name.split(['(', '<', '+']).next()?.split_whitespace().last().map(str::to_owned)
    };
    Some(name.and_then(bare))
}

/// Whether a function is on the stack of every crash.
fn is_plumbing(function: &str) -> bool {
    let parts = ["llvm::sys::", "PassManager", "PassAdaptor", "PassModel", "LLVMRunPasses"];
    let drivers = ["llvm::runPassPipeline", "optMain", "main", "_start"];
    parts.iter().any(|part| function.contains(part)) || drivers.contains(&function)
}
