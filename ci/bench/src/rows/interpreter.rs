//! `run` against LLVM's own interpreter.

use anyhow::{Result, ensure};

use crate::{Line, measure::Bench, programs};

const LLI: &str = "lli-22 -force-interpreter program.ll";
const RUN: &str = "miscomp run --max-steps 100000000000 program.ll";
const LEVELS: [&str; 2] = ["-O0", "-O2"];
/// Each program is lengthened until it takes `lli` this long.
const LLI_SECONDS: f64 = 1.2;
const CSMITH_PROGRAMS: usize = 3;

/// Runs a csmith program's `main` many times, since most end at once. Its `printf` is silenced.
const REPEAT_CSMITH: &str = "#include <stdio.h>
#define main once
#define printf(...) 0
#include \"csmith.c\"
#undef main
#undef printf
int main(void) {
  for (int round = 0; round < SCALE; round++) once();
  printf(\"%u\\n\", crc32_context);
}";

#[derive(Default)]
struct Ratios {
    measured: Vec<(f64, String)>,
    /// The programs that `lli` cannot run.
    skipped: Vec<String>,
}

pub fn against_lli(bench: &Bench) -> Result<Vec<Line>> {
    let mut ratios = Ratios::default();
    for name in programs::ordinary()? {
        for level in LEVELS {
            let compile = |scale| programs::compile_ordinary(bench, &name, level, scale);
            ratios.measure(bench, format!("{name} {level}"), compile)?;
        }
    }
    bench.write("repeat.c", REPEAT_CSMITH)?;
    let mut taken = 0;
    for number in 0.. {
        programs::csmith(bench, number)?;
        // Some never end, and some are undefined when they run a second time.
        programs::compile(bench, "-DSCALE=3 repeat.c")?;
        let trial = bench.attempt("miscomp run --max-steps 5000000 program.ll")?;
        if trial.status != Some(0) || bench.path("program.ll").metadata()?.len() < 200_000 {
            continue;
        }
        for level in LEVELS {
            let compile = |scale| {
                programs::compile(bench, &format!("{level} -DSCALE={scale} repeat.c")).map(drop)
            };
            ratios.measure(bench, format!("csmith{number} {level}"), compile)?;
        }
        taken += 1;
        if taken == CSMITH_PROGRAMS {
            break;
        }
    }
    Ok(vec![ratios.line()])
}

impl Ratios {
    fn measure(
        &mut self,
        bench: &Bench,
        name: String,
        compile: impl Fn(u32) -> Result<()>,
    ) -> Result<()> {
        let mut scale = 1;
        loop {
            compile(scale)?;
            let trial = bench.attempt(&format!("timeout 60 {LLI}"))?;
            if trial.status != Some(0) {
                eprintln!("{name}: lli fails: {}", trial.stderr.lines().next().unwrap_or_default());
                self.skipped.push(name);
                return Ok(());
            }
            if trial.cpu >= LLI_SECONDS {
                break;
            }
            scale = (f64::from(scale) * 1.25 * LLI_SECONDS / trial.cpu).ceil() as u32;
        }
        let [lli, run] = bench.race([LLI, RUN], bench.rounds)?;
        ensure!(lli.stdout == run.stdout, "{name}: lli prints {}, run {}", lli.stdout, run.stdout);
        eprintln!("{name}: lli {:.2} s, run {:.3} s: {:.1}x", lli.cpu, run.cpu, lli.cpu / run.cpu);
        self.measured.push((lli.cpu / run.cpu, name));
        Ok(())
    }

    fn line(mut self) -> Line {
        self.measured.sort_by(|a, b| a.0.total_cmp(&b.0));
        let count = self.measured.len();
        let mean =
            (self.measured.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / count as f64).exp();
        let mut result = format!("{mean:.1}x");
        if let Some((worst, name)) = self.measured.first() {
            result += &format!("; at worst {worst:.1}x ({name})");
        }
        if !self.skipped.is_empty() {
            result += &format!("; `lli` cannot run {}", self.skipped.join(", "));
        }
        let work = format!("`run`, geometric mean over {count} programs");
        Line::new(work, "`lli -force-interpreter`", result)
    }
}
