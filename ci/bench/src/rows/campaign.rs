//! Campaigns on `sroa`, against LLVM alone, against csmith, and against each other.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use miscomp::{
    Harness,
    subject::{Kind, Llvm, Outcome, Scope, Spec, Subject, SubjectError},
};
use miscomp_core::{
    Release,
    ir::{GlobalId, Importer, Module},
    target::Target,
    text,
};
use nix::sys::resource::UsageWho;
use serde_json::Value;

use crate::{
    Line,
    floor::Floor,
    measure::{Bench, Cost, cpu_seconds},
    programs,
};

const LIBRARY: &str = "--llvm rustc";
const BATCH_SIZES: [usize; 6] = [4, 8, 16, 32, 64, 128];
const CSMITH_PROGRAMS: u32 = 30;

/// Reducing costs the same for each bug however long the campaign is, so it would swamp a short one.
fn campaign(bench: &Bench, subject: &str, jobs: u32) -> String {
    let size = format!("--programs {} --seed {} --jobs {jobs}", bench.programs, bench.seed);
    format!(
        "miscomp fuzz {subject} --passes sroa --target x86_64 {size} --no-reduce --out found --format json"
    )
}

fn rate(cost: &Cost) -> Result<f64> {
    Ok(cost.count("programs")? / cost.cpu)
}

/// A subject that keeps every batch that it is given.
struct Recorder {
    subject: Arc<dyn Subject>,
    batches: Arc<Mutex<Vec<Module>>>,
}

impl Subject for Recorder {
    fn transform(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        self.subject.transform(module, target)
    }

    fn screen(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        self.batches.lock().expect("nothing panics under the lock").push(module.clone());
        self.subject.screen(module, target)
    }

    fn release(&self) -> Option<Release> {
        self.subject.release()
    }

    fn scope(&self) -> Scope {
        self.subject.scope()
    }

    fn batch_size(&self) -> usize {
        self.subject.batch_size()
    }
}

/// The text of the same programs, about `size` to a module, where `batches` have `recorded` each.
fn rebatch(batches: &[Module], recorded: usize, size: usize, release: Release) -> Vec<String> {
    let print = |module: Module| text::print(&module, release);
    if size < recorded {
        let parts = |batch: &Module| -> Vec<String> {
            let is_entry = |id: &GlobalId| !batch.globals[*id].linkage.is_local();
            let entries: Vec<GlobalId> = batch.definitions().filter(is_entry).collect();
            let part = (entries.len() * size).div_ceil(recorded).max(1);
            entries.chunks(part).map(|part| print(batch.extract(part))).collect()
        };
        return batches.iter().flat_map(parts).collect();
    }
    let merged = |group: &[Module]| {
        let mut merged = group[0].clone();
        for (index, batch) in group.iter().enumerate().skip(1) {
            let functions: Vec<GlobalId> = batch.definitions().collect();
            Importer::new(batch, &mut merged, &format!(".{index}")).globals(&functions);
        }
        merged
    };
    batches.chunks(size / recorded).map(merged).map(print).collect()
}

pub fn against_floor(bench: &Bench) -> Result<Vec<Line>> {
    let subject = Spec::from(Llvm::Rustc).open("sroa", None)?;
    let (release, recorded) = (subject.release().unwrap_or_default(), subject.batch_size());
    let batches = Arc::default();
    let harness = Harness::new(Recorder { subject, batches: Arc::clone(&batches) });
    harness.campaign().seed(bench.seed.into()).programs(bench.programs as u64).jobs(1).run()?;
    drop(harness);
    let batches = std::mem::take(&mut *batches.lock().expect("the campaign is over"));

    let survey: Value = serde_json::from_str(&bench.run("miscomp doctor --format json")?.stdout)?;
    let library = survey["llvms"][0]["library"].as_str().context("rustc has no libLLVM")?;
    let floor = Floor::load(library.as_ref())?;
    let mut best = (f64::INFINITY, 0, Vec::new());
    for size in BATCH_SIZES {
        let texts = rebatch(&batches, recorded, size, release);
        let seconds = floor.seconds(&texts, c"sroa")?;
        eprintln!(
            "floor at {size} programs a module: {:.0} a second",
            bench.programs as f64 / seconds
        );
        if seconds < best.0 {
            best = (seconds, size, texts);
        }
    }
    let (mut seconds, size, texts) = best;
    let mut ours: f64 = 0.0;
    let mut average = 0.0;
    for _ in 0..bench.rounds {
        let cost = bench.run(&campaign(bench, LIBRARY, 1))?;
        (ours, average) =
            (ours.max(rate(&cost)?), cost.count("instructions")? / cost.count("programs")?);
        seconds = seconds.min(floor.seconds(&texts, c"sroa")?);
    }
    let theirs = bench.programs as f64 / seconds;
    Ok(vec![Line::new(
        format!("`fuzz {LIBRARY} --passes sroa`, per core, {average:.0} instructions a program"),
        format!("LLVM's floor, at {size} programs a module"),
        format!(
            "{:.0}% of its rate ({ours:.0} and {theirs:.0} programs a second)",
            100.0 * ours / theirs
        ),
    )])
}

pub fn against_csmith(bench: &Bench) -> Result<Vec<Line>> {
    let (mut seconds, mut decided) = (0.0, 0);
    for number in 0..CSMITH_PROGRAMS {
        seconds += programs::csmith(bench, number)?;
        seconds += programs::compile(bench, "-O0 -Xclang -disable-O0-optnone csmith.c")?;
        seconds += bench.run("opt-22 -passes=sroa program.ll -o after.bc")?.cpu;
        let before = bench.attempt("timeout 1 lli-22 -force-interpreter program.ll")?;
        seconds += before.cpu;
        if before.status == Some(0) {
            let after = bench.attempt("timeout 1 lli-22 -force-interpreter after.bc")?;
            seconds += after.cpu;
            let size = text::parse(&fs::read_to_string(bench.path("program.ll"))?)?.size();
            decided += if after.status == Some(0) { size } else { 0 };
        }
    }
    let [cost] = bench.race([&campaign(bench, LIBRARY, 1)], bench.rounds)?;
    let share = cost.count("conclusive")? / cost.count("programs")?;
    let (ours, theirs) = (share * cost.count("instructions")? / cost.cpu, decided as f64 / seconds);
    Ok(vec![Line::new(
        "the same campaign, in decided instructions a second",
        "csmith, clang, `opt` and `lli` in a loop",
        format!("{:.0}x ({ours:.0} and {theirs:.0})", ours / theirs),
    )])
}

pub fn on_opt_binary(bench: &Bench) -> Result<Vec<Line>> {
    let (ours, theirs) = rates(bench, "--llvm opt-22", "--llvm 22")?;
    let result = format!("{:.0}% of its rate ({ours:.0} and {theirs:.0})", 100.0 * ours / theirs);
    Ok(vec![Line::new("`fuzz --llvm opt-22`", "the same LLVM's library", result)])
}

pub fn on_builtin(bench: &Bench) -> Result<Vec<Line>> {
    let (ours, theirs) = rates(bench, "--builtin", LIBRARY)?;
    let result = format!("{:.1}x ({ours:.0} and {theirs:.0})", ours / theirs);
    Ok(vec![Line::new("`fuzz --builtin --passes sroa`", format!("`{LIBRARY}`"), result)])
}

/// This process has the system's allocator, as a user's tests do.
pub fn through_library(bench: &Bench) -> Result<Vec<Line>> {
    let target = Target::builtin("x86_64").context("a built-in target")?;
    let harness = Harness::open(Kind::Builtin, "sroa")?.target(target);
    let (mut ours, mut theirs) = (0.0_f64, 0.0_f64);
    for _ in 0..bench.rounds {
        let start = cpu_seconds(UsageWho::RUSAGE_SELF)?;
        let report = harness
            .campaign()
            .seed(bench.seed.into())
            .programs(bench.programs as u64)
            .jobs(1)
            .run()?;
        let seconds = cpu_seconds(UsageWho::RUSAGE_SELF)? - start;
        ours = ours.max(report.tally.programs as f64 / seconds);
        theirs = theirs.max(rate(&bench.run(&campaign(bench, "--builtin", 1))?)?);
    }
    let result = format!("{:.0}% of its rate ({ours:.0} and {theirs:.0})", 100.0 * ours / theirs);
    Ok(vec![Line::new("`Harness::campaign` on the built-in `sroa`", "the command", result)])
}

fn rates(bench: &Bench, first: &str, second: &str) -> Result<(f64, f64)> {
    let lines = [first, second].map(|subject| campaign(bench, subject, 1));
    let [first, second] = bench.race([&lines[0], &lines[1]], bench.rounds)?;
    Ok((rate(&first)?, rate(&second)?))
}

pub fn on_two_jobs(bench: &Bench) -> Result<Vec<Line>> {
    let lines = [1, 2].map(|jobs| campaign(bench, LIBRARY, jobs));
    let [one, two] = bench.race([&lines[0], &lines[1]], bench.rounds)?;
    let result = format!(
        "{:.2}x by the clock, for {:.2}x the CPU time",
        one.wall / two.wall,
        two.cpu / one.cpu
    );
    Ok(vec![Line::new("`--jobs 2`", "`--jobs 1`", result)])
}
