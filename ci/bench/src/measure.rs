//! Runs commands and measures what they cost, with all their descendants.

use std::{
    env, fs,
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use nix::sys::{
    prctl,
    resource::{UsageWho, getrusage},
    time::TimeValLike,
    wait::wait,
};
use serde_json::Value;
use tempfile::TempDir;

/// The settings of one run of the benchmark, and the folder that its commands run in.
pub struct Bench {
    pub seed: u32,
    pub rounds: u32,
    pub programs: usize,
    folder: TempDir,
}

/// What one command did.
pub struct Cost {
    /// User and system seconds.
    pub cpu: f64,
    pub wall: f64,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Cost {
    /// A count in miscomp's JSON report.
    pub fn count(&self, key: &str) -> Result<f64> {
        let report: Value = serde_json::from_str(&self.stdout)?;
        report[key].as_f64().with_context(|| format!("the report has no `{key}`"))
    }
}

impl Bench {
    pub fn new(seed: u32, rounds: u32, programs: usize) -> Result<Self> {
        // Workers that outlive a command become our children, so that their time is counted.
        prctl::set_child_subreaper(true)?;
        Ok(Self { seed, rounds, programs, folder: TempDir::new()? })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.path(name), text)?)
    }

    /// The command in `line`, where `miscomp` is the one built beside this program.
    pub fn command(&self, line: &str) -> Result<Command> {
        let mut words = shlex::split(line).context("a quote is not closed")?;
        for word in words.iter_mut().filter(|word| *word == "miscomp") {
            *word = env::current_exe()?.with_file_name("miscomp").to_string_lossy().into_owned();
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder).stdin(Stdio::null());
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        Ok(command)
    }

    /// Runs a command that may fail.
    pub fn attempt(&self, line: &str) -> Result<Cost> {
        let (start, before) = (Instant::now(), cpu_seconds(UsageWho::RUSAGE_CHILDREN)?);
        let output =
            self.command(line)?.output().with_context(|| format!("cannot run `{line}`"))?;
        let wall = start.elapsed().as_secs_f64();
        while wait().is_ok() {}
        let cpu = cpu_seconds(UsageWho::RUSAGE_CHILDREN)? - before;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Ok(Cost { cpu, wall, status: output.status.code(), stdout, stderr })
    }

    /// Runs a command that must succeed. For miscomp, a finding is a success too.
    pub fn run(&self, line: &str) -> Result<Cost> {
        let cost = self.attempt(line)?;
        let found = cost.status == Some(1) && line.contains("miscomp ");
        ensure!(cost.status == Some(0) || found, "`{line}` failed:\n{}", cost.stderr);
        Ok(cost)
    }

    /// Runs the commands in turn, several times over, and gives the cheapest run of each.
    pub fn race<const N: usize>(&self, lines: [&str; N], rounds: u32) -> Result<[Cost; N]> {
        let mut best = [const { None::<Cost> }; N];
        for _ in 0..rounds.max(1) {
            for (line, best) in lines.iter().zip(&mut best) {
                let cost = self.run(line)?;
                let wall = best.as_ref().map_or(cost.wall, |best| best.wall.min(cost.wall));
                let cheaper = best.take().filter(|best| best.cpu < cost.cpu).unwrap_or(cost);
                *best = Some(Cost { wall, ..cheaper });
            }
        }
        Ok(best.map(|cost| cost.expect("there was a round")))
    }

    /// The largest resident size of any one process of a command, in megabytes.
    pub fn peak_memory(&self, line: &str) -> Result<f64> {
        self.run(&format!("time --quiet --format=%M --output=peak {line}"))?;
        Ok(fs::read_to_string(self.path("peak"))?.trim().parse::<f64>()? / 1024.0)
    }
}

pub fn cpu_seconds(who: UsageWho) -> Result<f64> {
    let usage = getrusage(who)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
