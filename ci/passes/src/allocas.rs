use std::path::PathBuf;

use anyhow::Result;
use miscomp_core::{ir::*, text};

use crate::support::{count, opt, read, run};

pub fn measure(files: &[PathBuf]) -> Result<()> {
    let (mut all, mut ours, mut theirs, mut our_time, mut their_time) = (0, 0, 0, 0.0, 0.0);
    for path in files {
        let Some(before) = read(path)? else { continue };
        let (printed, report) = opt(&before, &["-S", "-passes=sroa", "-time-passes"])?;
        let (llvm, mut builtin) = (text::parse(&printed)?, before.clone());
        their_time += pass_seconds(&report);
        our_time += run("sroa", &mut builtin)?.as_secs_f64();
        for name in before.definitions().map(|function| before.name_of(function)) {
            let [start, we_left, they_left] =
                [&before, &builtin, &llvm].map(|module| allocas(module, name));
            // Splitting an alloca that stays in memory does not count against either.
            let [we, they] = [we_left, they_left].map(|left| start.saturating_sub(left));
            if we < they {
                println!("{}: @{name}: {we} against {they}", path.display());
            }
            (all, ours, theirs) = (all + start, ours + we, theirs + they);
        }
    }
    let share = 100.0 * ours as f64 / theirs as f64;
    println!("of {all} allocas, sroa removes {ours} and LLVM's {theirs}: {share:.1}%");
    println!(
        "it takes {our_time:.4} s and LLVM's {their_time:.4} s: {:.2} times",
        our_time / their_time
    );
    Ok(())
}

fn allocas(module: &Module, function: &str) -> usize {
    let in_function =
        |id| count(&module.bodies[id], |kind| matches!(kind, InstKind::Alloca { .. }));
    module.find(function).map_or(0, in_function)
}

/// The user and system time of the pass, without its analyses: the column before the wall time.
fn pass_seconds(report: &str) -> f64 {
    let line = report.lines().find(|line| line.ends_with(" SROAPass")).unwrap_or_default();
    let mut seconds = line.split_whitespace().filter_map(|word| word.parse::<f64>().ok());
    seconds.nth_back(1).unwrap_or(0.0)
}
