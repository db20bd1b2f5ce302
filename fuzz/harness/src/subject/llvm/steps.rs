//! The module after each pass of a pipeline, from `-print-changed`.
//!
//! LLVM's log names a pass by its C++ class. To learn how to run that pass again, every pass that
//! the pipeline may hold is run on a tiny module, where the log gives its class away.

use super::{
    engine::Engine,
    job::{Action, Job},
    plan::probe_module,
    syntax::Passes,
};
use crate::subject::{Step, SubjectError, process::End};

/// What the default pipelines hold, for a library without an `opt` to ask.
const DEFAULT_PASSES: &str = include_str!("default-passes.txt");
/// The loop adaptors add these by themselves.
const IMPLICIT_PASSES: &str = "function(loop-simplify),function(lcssa)";

/// `job` runs `passes`.
pub(super) fn steps(
    engine: &Engine,
    job: &Job<'_>,
    passes: &Passes,
) -> Result<Vec<Step>, SubjectError> {
    let Action::Passes(text) = job.action else { return Ok(Vec::new()) };
    let mut logged =
        Job { action: Action::LoggedPasses(text), verify_output: false, ..job.clone() };
    logged.options.extend(["-print-changed=quiet", "-print-module-scope"].map(str::to_owned));
    let run = engine.run(&logged, true)?;
    if run.end == End::Flooded {
        return Ok(Vec::new());
    }
    let mut steps = changes(&run.log);
    if run.end != End::Exited(0) {
        let last = run.log.lines().rev().find_map(started).map(str::to_owned);
        steps.extend(last.map(|name| Step { name, passes: Vec::new(), text: None }));
    }
    for (class, pass) in classify(engine, job, &candidates(engine, job, passes)?)? {
        let runs = steps.iter_mut().filter(|step| step.name == class);
        runs.for_each(|step| step.passes.push(pass.clone()));
    }
    Ok(steps)
}

/// The class in a line such as `Running pass: SROAPass on f`.
fn started(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix("Running pass: ")?.split_once(" on ")?.0)
}

fn changes(log: &str) -> Vec<Step> {
    let is_chatter = |line: &str| {
        let starts = ["Running ", "Invalidating ", "Clearing ", "Skipping ", "*** IR ", "PLEASE "];
        starts.iter().any(|start| line.trim_start().starts_with(start))
    };
    let dumps = log.split("*** IR Dump After ").skip(1).filter_map(|dump| {
        let (heading, rest) = dump.split_once('\n')?;
        let module = rest.split_inclusive('\n').take_while(|line| !is_chatter(line));
        let name = heading.split_once(" on ")?.0.to_owned();
        Some(Step { name, passes: Vec::new(), text: Some(module.collect()) })
    });
    dumps.collect()
}

/// Every pass that the pipeline may run, each as a pipeline of its own.
fn candidates(
    engine: &Engine,
    job: &Job<'_>,
    passes: &Passes,
) -> Result<Vec<String>, SubjectError> {
    let aliases = ["default", "lto", "lto-pre-link", "thinlto", "thinlto-pre-link"];
    let mut text = passes.to_string();
    if passes.mentions(&aliases) && engine.install.opt.is_some() {
        let module = probe_module(job.machine);
        let mut expand = Job { input: module.as_bytes(), ..job.clone() };
        expand.options.push("-print-pipeline-passes".to_owned());
        let run = engine.run_tool(&expand, false)?;
        text = String::from_utf8_lossy(&run.output).lines().next().unwrap_or(&text).to_owned();
    } else if passes.mentions(&aliases) {
        text = [&text, DEFAULT_PASSES.trim()].join(",");
    }
    let leaves = Passes::parse(&format!("{text},{IMPLICIT_PASSES}")).unwrap_or_default().leaves();
    let mut candidates = Vec::new();
    for mut leaf in leaves {
        // Alone, a function or loop pass needs none of the adaptors that LLVM infers.
        while let Some(inner) = leaf.nested.as_ref().map(|nested| &nested.0[0])
            && (leaf.name == "function" || inner.nested.is_some())
        {
            leaf = inner.clone();
        }
        if !aliases.contains(&&*leaf.name) && !candidates.contains(&leaf.to_string()) {
            candidates.push(leaf.to_string());
        }
    }
    Ok(candidates)
}

/// The class of each of `passes` that this LLVM can run.
fn classify(
    engine: &Engine,
    job: &Job<'_>,
    passes: &[String],
) -> Result<Vec<(String, String)>, SubjectError> {
    let module = probe_module(job.machine);
    let marked = passes.iter().map(|pass| match pass.split_once('(') {
        Some(("loop" | "loop-mssa", _)) => format!(",function({pass}),no-op-module"),
        _ => format!(",{pass},no-op-module"),
    });
    let pipeline = format!("require<profile-summary>{}", marked.collect::<String>());
    let action = Action::LoggedPasses(&pipeline);
    let run = engine.run(&Job { input: module.as_bytes(), action, ..job.clone() }, true)?;
    if run.end != End::Exited(0) && passes.len() > 1 {
        let (first, second) = passes.split_at(passes.len() / 2);
        return Ok([classify(engine, job, first)?, classify(engine, job, second)?].concat());
    }
    // Among module passes, a back end's function pass needs its adaptor spelled out.
    if let ([pass], false) = (passes, run.end == End::Exited(0))
        && !pass.starts_with("function(")
    {
        let classes = classify(engine, job, &[format!("function({pass})")])?;
        return Ok(classes.into_iter().map(|(class, _)| (class, pass.clone())).collect());
    }
    let classes: Vec<&str> = run.log.lines().filter_map(started).collect();
    // Adaptors and prerequisites run first, so the pass itself is the last before its mark.
    let last = classes.split(|class| *class == "NoOpModulePass").map(<[&str]>::last);
    let classified =
        last.zip(passes).filter_map(|(class, pass)| Some((class?.to_string(), pass.clone())));
    Ok(classified.collect())
}
