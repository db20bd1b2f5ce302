//! `miscomp reduce`.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use clap::Args;
use miscomp_core::text;
use serde_json::json;

use super::{
    args::{Common, Format, FunctionArgs, JudgeArgs, SubjectArgs},
    output::{self, Exit},
};
use crate::{
    Error, Finding, Group, Report, Result, case, explain,
    progress::{self, Progress},
    reduce::Script,
    render, report,
    source::Source,
    store,
    subject::{Kind, Llvm, Spec},
    triage::{self, Minimizer},
};

/// Cut a failing file down to a small case, and name the pass at fault
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp reduce --llvm 16 --passes 'default<O2>' big.ll -o small.ll
  miscomp reduce --test './interesting.sh {in}' big.ll")]
pub struct Reduce {
    /// An IR file, a case file, or an artifact of `cargo fuzz`
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Where the result goes, or `-` for standard output [default: NAME.reduced.ll, in this folder]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep whatever makes this command exit with 0, as llvm-reduce does; the file is `{in}`, or comes last
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["subject", "baseline", "function"])]
    test: Option<String>,
    /// An unpatched LLVM, which must not fail on the result
    #[arg(long, value_name = "LLVM")]
    baseline: Option<Llvm>,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    functions: FunctionArgs,
}

/// Where the best result so far is kept.
struct Destination {
    /// `None` for standard output, which gets only the last.
    path: Option<PathBuf>,
    start: Instant,
    progress: Mutex<Progress>,
}

impl Destination {
    fn keep(&self, status: String, text: impl FnOnce() -> String) -> Result<()> {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        progress.update(self.start.elapsed(), || status);
        self.path.as_ref().map_or(Ok(()), |path| store::write_atomically(path, &text()))
    }

    /// Says where the work of an interrupted run is.
    fn excuse<T>(&self, result: Result<T>) -> Result<T> {
        if let (Err(Error::Interrupted), Some(path)) = (&result, &self.path) {
            progress::tell(&format!("the best result so far is in {}", path.display()));
        }
        result
    }
}

impl Reduce {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        let progress = Progress::on_stderr().into();
        let destination = Destination { path: self.path(common)?, start: Instant::now(), progress };
        match &self.test {
            Some(line) => self.under_script(line, common, destination),
            None => self.under_subject(common, destination),
        }
    }

    fn path(&self, common: &Common) -> Result<Option<PathBuf>> {
        let path = match &self.output {
            Some(path) if path != Path::new("-") => path.clone(),
            Some(_) if common.format == Format::Text => return Ok(None),
            Some(_) => return Err(Error::Usage("`-o -` leaves no room for `--format`".to_owned())),
            None => {
                let stem = self.file.file_stem().filter(|&stem| stem != "-");
                let stem = stem.unwrap_or("stdin".as_ref()).to_string_lossy();
                // Only a file that the user names is replaced.
                let numbered = (2..).map(|number| format!("{stem}.reduced-{number}.ll"));
                let names = [format!("{stem}.reduced.ll")].into_iter().chain(numbered);
                names
                    .map(PathBuf::from)
                    .find(|path| path.symlink_metadata().is_err())
                    .unwrap_or_default()
            }
        };
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let input = if self.file == Path::new("-") { Path::new("/dev/stdin") } else { &self.file };
        if path.is_file() && identity(&path) == identity(input) {
            return Err(Error::input(&path, "this is the input, which is never overwritten"));
        }
        Ok(Some(path))
    }

    fn under_subject(&self, common: &Common, destination: Destination) -> Result<Exit> {
        let request = self.subject.request(common, self.judge.terms()?, &self.functions)?;
        let reproduced = request.reproduce(&self.file)?;
        let tally = reproduced.tally.clone();
        let (oracle, finding) = reproduced.finding(&self.file)?;
        let open = |llvm: &Llvm| {
            let kind = Kind::Llvm(llvm.clone());
            Spec { kind, plugins: Vec::new(), ..request.spec.clone() }.open(&finding.pass, None)
        };
        let baseline = self.baseline.as_ref().map(open).transpose()?;
        if triage::is_in_baseline(baseline.as_ref(), &finding)? {
            let cause = format!("the baseline has its {} too", finding.kind());
            return Err(Error::input(&self.file, cause));
        }
        let (provenance, size) = (self.subject.provenance(), finding.before.size());
        let keep = |best: &Finding| {
            let status = format!("{} of {size} instructions left", best.before.size());
            destination.keep(status, || case::of(best, &provenance))
        };
        keep(&finding)?;
        let minimizer = Minimizer {
            baseline: baseline.as_ref(),
            parallel: true,
            deadline: None,
            progress: &keep,
        };
        let (reduced, _) = destination.excuse(minimizer.run(&oracle, finding))?;
        keep(&reduced)?;
        let Destination { path, start, progress } = destination;
        drop(progress);
        let title = report::title(&*oracle.subject);
        let summary = summary(size, reduced.before.size(), start, path.as_deref());
        let group = Group { path, ..Group::alone(reduced, self.judge.strict) };
        let report = Report {
            title,
            tally,
            groups: vec![group],
            elapsed: start.elapsed(),
            ..Report::default()
        };
        match (common.format, &report.groups[0]) {
            (Format::Text, Group { path: None, finding, .. }) => {
                output::print(case::of(finding, &provenance))?
            }
            (Format::Text, group) => {
                output::print_colored(format!("{}\n{summary}", explain::terminal(group)))?
            }
            _ => return output::deliver(&report, common.format),
        }
        Ok(Exit::of(report.verdict(), &report))
    }

    fn under_script(&self, line: &str, common: &Common, destination: Destination) -> Result<Exit> {
        let terms = self.judge.terms()?;
        let source = Source::read(&self.file, None)?;
        let loaded = source.load_as_written(&self.subject.machine(common, &terms)?)?;
        let size = loaded.module.size();
        let keep = |text: &str| {
            destination.keep(format!("{} lines left", text.lines().count()), || text.to_owned())
        };
        let mut script = Script::open(line, &self.subject.spec(&terms), loaded.target, &keep)?;
        let reduced =
            destination.excuse(script.reduce(&source, Arc::unwrap_or_clone(loaded.module)))?;
        let Destination { path, start, progress } = destination;
        drop(progress);
        match (common.format, path) {
            (_, None) => output::print(text::print(&reduced, terms.rules.unwrap_or_default()))?,
            (Format::Json, Some(path)) => {
                let mut report = Report::default();
                (report.tally.programs, report.tally.instructions) = (1, size as u64);
                let mut object = render::json::report(&report);
                object["verdict"] = json!("finding");
                object["reduced"] =
                    json!({ "path": path.display().to_string(), "instructions": reduced.size() });
                output::print_json(&object)?;
            }
            (_, path) => output::print(summary(size, reduced.size(), start, path.as_deref()))?,
        }
        Ok(Exit::FINDING)
    }
}

fn summary(from: usize, to: usize, start: Instant, path: Option<&Path>) -> String {
    let (seconds, path) = (start.elapsed().as_secs_f64(), path.unwrap_or(Path::new("-")).display());
    format!("reduced from {from} instructions to {to} in {seconds:.1} s: {path}\n")
}
