//! How time and memory grow with the input, and over a long campaign.

use std::{
    fmt::Write,
    fs,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use crate::{Line, measure::Bench};

/// A way in which a module can be large, a usual size in that way, and the module of some size.
/// Each has a `@main` without parameters that the built-in `sroa` changes.
type Shape = (&'static str, usize, fn(usize) -> String);

const SHAPES: [Shape; 4] = [
    ("instructions", 5_000, instructions),
    ("blocks", 2_000, blocks),
    ("globals", 2_000, globals),
    ("object bytes", 100_000, object_bytes),
];

const COMMANDS: [(&str, &str); 5] = [
    ("opt", "miscomp opt --builtin --passes sroa FILE.ll -o FILE.after.ll"),
    ("run", "miscomp run FILE.ll"),
    ("compare", "miscomp compare FILE.ll FILE.after.ll"),
    ("check", "miscomp check --builtin --passes sroa --jobs 1 FILE.ll"),
    (
        "reduce",
        "miscomp reduce --cmd 'sed s/ret.i32.0/ret\\ i32\\ 1/' --jobs 1 FILE.ll -o reduced.ll",
    ),
];

const USUAL_CASES: usize = 100;

fn main_with(declarations: &str, count: usize, step: impl Fn(usize) -> String) -> String {
    let mut text = format!(
        "{declarations}@result = global i32 0\ndefine i32 @main() {{\n%slot = alloca i32\nstore i32 1, ptr %slot\n"
    );
    (0..count).for_each(|index| text += &step(index));
    text + "%last = load i32, ptr %slot\nstore i32 %last, ptr @result\nret i32 0\n}\n"
}

fn update(i: usize, operand: &str) -> String {
    format!(
        "%a{i} = load i32, ptr %slot\n%b{i} = add i32 %a{i}, {operand}\nstore i32 %b{i}, ptr %slot\n"
    )
}

fn instructions(count: usize) -> String {
    main_with("", count / 3, |i| update(i, &i.to_string()))
}

fn blocks(count: usize) -> String {
    main_with("", count / 2, |i| {
        let test = format!("%v{i} = load i32, ptr %slot\n%c{i} = icmp ult i32 %v{i}, {i}\n");
        let arm = update(i, "3");
        format!("{test}br i1 %c{i}, label %t{i}, label %j{i}\nt{i}:\n{arm}br label %j{i}\nj{i}:\n")
    })
}

fn globals(count: usize) -> String {
    let mut declarations = String::new();
    (0..count).for_each(|i| _ = writeln!(declarations, "@g{i} = global i32 {i}"));
    main_with(&declarations, count, |i| {
        format!("%g{i} = load i32, ptr @g{i}\n{}", update(i, &format!("%g{i}")))
    })
}

fn object_bytes(count: usize) -> String {
    let text = "x".repeat(count);
    let declarations = format!(
        "@from = global [{count} x i8] c\"{text}\"\n@to = global [{count} x i8] zeroinitializer\n\
         declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\n"
    );
    let copy =
        format!("call void @llvm.memcpy.p0.p0.i64(ptr @to, ptr @from, i64 {count}, i1 false)\n");
    main_with(&declarations, 1, |_| copy.clone())
}

/// The factors by which time and memory grow from the file or folder `usual` to `large`.
fn growth(bench: &Bench, what: &str, command: &str) -> Result<[(f64, String); 2]> {
    let [usual, large] = ["usual", "large"].map(|name| command.replace("FILE", name));
    let [first, second] = bench.race([&usual, &large], bench.rounds)?;
    let (time, memory) =
        (second.cpu / first.cpu, bench.peak_memory(&large)? / bench.peak_memory(&usual)?);
    eprintln!(
        "{what}: {:.3} s to {:.3} s; time {time:.1}x, memory {memory:.1}x",
        first.cpu, second.cpu
    );
    Ok([time, memory].map(|factor| (factor, what.to_owned())))
}

pub fn tenfold(bench: &Bench) -> Result<Vec<Line>> {
    let mut factors = Vec::new();
    for (shape, usual, module) in SHAPES {
        bench.write("usual.ll", &module(usual))?;
        bench.write("large.ll", &module(10 * usual))?;
        for (name, command) in COMMANDS {
            factors.push(growth(bench, &format!("`{name}`, {shape}"), command)?);
        }
    }
    for (folder, count) in [("usual", USUAL_CASES), ("large", 10 * USUAL_CASES)] {
        fill_with_cases(bench, folder, count)?;
    }
    let command = "miscomp corpus check --builtin --jobs 1 FILE";
    factors.push(growth(bench, "`corpus check`, cases", command)?);

    let [time, memory] = [0, 1].map(|index| {
        let worst = factors.iter().map(|pair| &pair[index]).max_by(|a, b| a.0.total_cmp(&b.0));
        worst.map(|(factor, what)| format!("{factor:.1}x ({what})")).unwrap_or_default()
    });
    let result = format!("at worst {time} the time, and {memory} the memory");
    Ok(vec![Line::new("each command on ten times the input", "the usual input", result)])
}

/// Copies the project's own corpus until a folder holds `count` cases.
fn fill_with_cases(bench: &Bench, folder: &str, count: usize) -> Result<()> {
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpus/builtin");
    let cases: Vec<_> = fs::read_dir(corpus)?.flatten().map(|case| case.path()).collect();
    fs::create_dir_all(bench.path(folder))?;
    for (index, case) in cases.iter().cycle().take(count).enumerate() {
        fs::copy(case, bench.path(&format!("{folder}/{index}.ll")))?;
    }
    Ok(())
}

/// Watches a campaign on LLVM and one on all built-in passes, side by side.
pub fn over_time(bench: &Bench, seconds: u64) -> Result<Vec<Line>> {
    thread::scope(|scope| {
        ["--llvm rustc --passes sroa", "--builtin"]
            .map(|subject| scope.spawn(move || watch(bench, subject, seconds)))
            .map(|watcher| watcher.join().expect("nothing panics in a watch"))
            .into_iter()
            .collect()
    })
}

fn watch(bench: &Bench, subject: &str, seconds: u64) -> Result<Line> {
    const SAMPLES: usize = 1200;
    let fuzz = format!("miscomp fuzz {subject} --jobs 1 --out found --time {seconds}");
    // In a session of its own, so that `ps` finds its workers.
    let mut command = bench.command(&format!("setsid {fuzz} --seed {}", bench.seed))?;
    let mut campaign = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let (start, mut totals) = (Instant::now(), Vec::new());
    for sample in 1..SAMPLES {
        let due = Duration::from_secs(seconds).mul_f64(sample as f64 / SAMPLES as f64);
        thread::sleep(due.saturating_sub(start.elapsed()));
        let sizes = bench.command(&format!("ps -o rss= --sid {}", campaign.id()))?.output()?.stdout;
        let sizes = String::from_utf8(sizes)?;
        totals.push(sizes.split_whitespace().flat_map(str::parse::<u64>).sum::<u64>() / 1024);
    }
    ensure!(matches!(campaign.wait()?.code(), Some(0 | 1)), "`{fuzz}` failed");
    // Of an hour, these are the five minutes around the fifth, and the last five.
    let [early, late] = [SAMPLES / 24, totals.len() - SAMPLES / 12].map(|first| {
        let mut window = totals[first..][..SAMPLES / 12].to_vec();
        *window.select_nth_unstable(SAMPLES / 24).1
    });
    let peak = totals.iter().max().unwrap_or(&0);
    Ok(Line::new(
        format!("resident memory of `fuzz {subject}` over {seconds} s, workers included"),
        "-",
        format!("{early} MB after a twelfth of it, {late} MB at the end, {peak} MB at most"),
    ))
}
