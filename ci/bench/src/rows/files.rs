//! One large file and one small one, against `opt`.

use std::fs;

use anyhow::Result;
use miscomp_core::{
    Release,
    ir::{Importer, Module},
    text,
};

use crate::{Line, measure::Bench, programs};

const LARGE: usize = 50_000_000;
/// The large file repeats this many csmith programs, each at two levels, under other names.
const SOURCES: u32 = 6;

const SMALL: &str = "target triple = \"x86_64-unknown-linux-gnu\"
define i32 @low_half(i64 %x, i1 %c) {
entry:
  %slot = alloca { i32, i32 }
  store i64 %x, ptr %slot
  br i1 %c, label %clear, label %exit
clear:
  store i8 0, ptr %slot
  br label %exit
exit:
  %low = load i32, ptr %slot
  ret i32 %low
}";

pub fn large(bench: &Bench) -> Result<Vec<Line>> {
    let mut sources = Vec::new();
    for number in 0..SOURCES {
        programs::csmith(bench, number)?;
        for level in ["-O0", "-O2"] {
            programs::compile(bench, &format!("{level} csmith.c"))?;
            let text = fs::read_to_string(bench.path("program.ll"))?;
            sources.push((text::parse(&text)?, text.len()));
        }
    }
    let (mut large, mut size) = (Module::default(), 0);
    large.ctx.set_layout(sources[0].0.ctx.layout().clone());
    for (copy, (source, length)) in sources.iter().cycle().enumerate() {
        let roots: Vec<_> = source.definitions().collect();
        Importer::new(source, &mut large, &format!(".{copy}")).globals(&roots);
        size += length;
        if size > LARGE {
            break;
        }
    }
    let text = text::print(&large, Release::NEWEST);
    bench.write("large.ll", &text)?;

    let lines = ["miscomp opt --builtin large.ll -o out.ll", "opt-22 -S large.ll -o out.ll"];
    let [ours, theirs] = bench.race(lines, bench.rounds)?;
    let (our_memory, their_memory) = (bench.peak_memory(lines[0])?, bench.peak_memory(lines[1])?);
    Ok(vec![Line::new(
        format!("`opt --builtin`, reading, verifying and printing {} MB", text.len() / 1_000_000),
        "LLVM's `opt -S`",
        format!(
            "{:.1}x, in {our_memory:.0} MB against {their_memory:.0} MB",
            theirs.cpu / ours.cpu
        ),
    )])
}

pub fn small(bench: &Bench) -> Result<Vec<Line>> {
    bench.write("small.ll", SMALL)?;
    let check = |llvm| format!("miscomp check --llvm {llvm} --passes sroa small.ll");
    let lines = ["opt-22 -S -passes=sroa small.ll", &check("22"), &check("rustc")];
    let [opt, release, rustc] = bench.race(lines, 10 * bench.rounds)?;
    let (release, rustc) = (release.cpu / opt.cpu, rustc.cpu / opt.cpu);
    Ok(vec![Line::new(
        "`check` on one small file, start to exit",
        format!("`opt` alone on it ({:.0} ms)", opt.cpu * 1000.0),
        format!("{release:.1}x its time with `--llvm 22`, {rustc:.1}x with `--llvm rustc`"),
    )])
}
