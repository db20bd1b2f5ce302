//! Campaigns: generated programs through a subject, on all cores.
//!
//! Programs come in streams. Each has its own seed, feedback and memory of duplicates, and runs on
//! one thread from start to end, so what it finds does not depend on how streams are spread over
//! threads and shards.

use std::{
    hash::BuildHasher,
    path::PathBuf,
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use miscomp_core::{
    ir::{GlobalId, Module},
    target::Target,
};
use miscomp_smith::{self as smith, Sources};
use rustc_hash::FxBuildHasher;

use crate::{
    Error, Harness, Report, Result, Tally,
    case::Provenance,
    collector::Collector,
    library::Trial,
    oracle::{Conclusion, Examined},
    progress::Progress,
    triage,
};

/// A counted campaign has a stream for about this many programs, within [`STREAMS`]. Each learns
/// afresh what the subject acts on and which bugs are frequent, so short ones are wasteful.
const STREAM_LENGTH: u64 = 8192;
const STREAMS: (u64, u64) = (16, 1024);

/// A campaign that is about to run. [`Harness::campaign`] makes one.
#[must_use]
pub struct Campaign<'h> {
    harness: &'h Harness,
    budget: Budget,
    seed: u64,
    jobs: Option<usize>,
    shard: Shard,
    stop_at_first_finding: bool,
    out: Option<PathBuf>,
    sources: Option<Arc<Sources>>,
    pub(crate) provenance: Provenance,
    pub(crate) progress: Progress,
}

#[derive(Clone, Copy)]
enum Budget {
    Time(Duration),
    Programs(u64),
}

/// One of several parts of a campaign. Its text is `I/N`, where `I` may count from 0 or from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text
            .split_once('/')
            .and_then(|(i, n)| Some((i.parse::<u32>().ok()?, n.parse::<u32>().ok()?)));
        match parts {
            Some((index, count)) if index <= count && count > 0 => {
                Ok(Self { index: (index % count).into(), count: count.into() })
            }
            _ => Err(Error::Usage(
                "a shard is `I/N`, with I from 1 to N or from 0 to N-1".to_owned(),
            )),
        }
    }
}

impl<'h> Campaign<'h> {
    pub(crate) fn new(harness: &'h Harness) -> Self {
        Self {
            harness,
            budget: Budget::Time(Duration::from_secs(10)),
            seed: 0,
            jobs: None,
            shard: Shard { index: 0, count: 1 },
            stop_at_first_finding: false,
            out: None,
            sources: None,
            provenance: Provenance::default(),
            progress: Progress::Hidden,
        }
    }

    /// Runs for this long. The default is ten seconds.
    pub fn time(self, time: Duration) -> Self {
        Self { budget: Budget::Time(time), ..self }
    }

    /// Runs this many programs, over all shards. With a seed, that fixes the findings.
    pub fn programs(self, programs: u64) -> Self {
        Self { budget: Budget::Programs(programs), ..self }
    }

    /// Seeds the programs and their inputs. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Uses this many threads. The default is that of the current `rayon` pool: all cores.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Runs only one part of the campaign.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard, ..self }
    }

    /// Ends as soon as there is a finding that fails the run.
    pub fn stop_at_first_finding(self) -> Self {
        Self { stop_at_first_finding: true, ..self }
    }

    /// Writes a case file for each finding into `folder`. By default nothing is written.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: Some(folder.into()), ..self }
    }

    /// Mutates and splices these verified modules instead of generating programs.
    pub fn mutate(self, modules: Vec<Module>) -> Self {
        Self { sources: Some(Arc::new(Sources::new(modules))), ..self }
    }

    /// Runs the campaign.
    ///
    /// # Errors
    /// If the subject cannot be run at all. What it does wrong is in the report.
    pub fn run(mut self) -> Result<Report> {
        let (settings, progress) =
            (self.harness.settings.clone(), std::mem::take(&mut self.progress));
        let collector =
            Collector::new(settings, self.out.clone(), self.provenance.clone(), progress);
        let run = Run {
            campaign: &self,
            collector,
            next_stream: AtomicU64::new(0),
            stop: AtomicBool::new(false),
        };
        let work = |_: rayon::BroadcastContext<'_>| {
            run.work().inspect_err(|_| run.stop.store(true, Relaxed))
        };
        let endings = match self.jobs {
            None => rayon::broadcast(work),
            Some(jobs) => crate::thread_pool(jobs)?.broadcast(work),
        };
        let mut report =
            run.collector.finish(self.harness.title(), endings.into_iter().collect())?;
        report.seed = Some(self.seed);
        if report.tally.changed == 0 && !report.interrupted {
            report.undecided = true;
            report.notes.push(self.why_nothing_changed(&report.tally));
        }
        Ok(report)
    }

    fn why_nothing_changed(&self, tally: &Tally) -> String {
        match (self.budget, tally.programs) {
            (Budget::Programs(programs @ 1..), 0) => {
                let streams = stream_count(programs).min(programs);
                format!("this shard is empty: {programs} programs fill only {streams} shards")
            }
            (_, 0) => "no program was run".to_owned(),
            _ if tally.conclusive == 0 => {
                "the subject gave no output that could be judged".to_owned()
            }
            _ => "the subject changed nothing, so nothing was tested; a pass for GPUs needs \
                  `--target amdgcn` or `--target nvptx64`, and `--from` brings your own tests"
                .to_owned(),
        }
    }
}

fn stream_count(programs: u64) -> u64 {
    (programs / STREAM_LENGTH).next_power_of_two().clamp(STREAMS.0, STREAMS.1)
}

/// A seed of its own for each part of a campaign.
fn derive_seed(seed: u64, part: u64) -> u64 {
    FxBuildHasher.hash_one([seed.to_le_bytes(), part.to_le_bytes()].as_flattened())
}

/// What the threads of a campaign share.
struct Run<'c> {
    campaign: &'c Campaign<'c>,
    collector: Collector,
    next_stream: AtomicU64,
    stop: AtomicBool,
}

impl Run<'_> {
    fn work(&self) -> Result<()> {
        let Shard { index, count } = self.campaign.shard;
        while !self.is_over() {
            let stream = index + count * self.next_stream.fetch_add(1, Relaxed);
            let length = match self.campaign.budget {
                Budget::Time(_) => u64::MAX,
                Budget::Programs(programs) if stream >= stream_count(programs) => break,
                Budget::Programs(programs) => {
                    let streams = stream_count(programs);
                    programs / streams + u64::from(stream < programs % streams)
                }
            };
            self.run_stream(stream, length)?;
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.stop.load(Relaxed)
            || matches!(self.campaign.budget, Budget::Time(time) if self.collector.elapsed() >= time)
    }

    /// Takes the trials in turn. A turn has as many programs as the largest batch.
    fn run_stream(&self, number: u64, length: u64) -> Result<()> {
        let (trials, seed) =
            (self.campaign.harness.trials(), derive_seed(self.campaign.seed, number));
        let mut generators: Vec<Option<smith::Stream>> = trials.iter().map(|_| None).collect();
        let mut stream = Stream { run: self, number, done: 0, triage: self.collector.stream() };
        let batch_size = |trial: &Trial| trial.oracle.subject.batch_size().max(1) as u64;
        let turn_length = trials.iter().map(batch_size).max().unwrap_or(1);
        for turn in (0..trials.len()).cycle().skip((seed % trials.len() as u64) as usize) {
            if stream.done >= length || self.is_over() {
                break;
            }
            let trial = &trials[turn];
            let generator = generators[turn].get_or_insert_with(|| {
                let sources = self.campaign.sources.clone();
                smith::Stream::new(trial.generator.clone(), derive_seed(seed, turn as u64), sources)
            });
            let end = length.min(stream.done + turn_length);
            while stream.done < end && !self.is_over() {
                let count = (end - stream.done).min(batch_size(trial)) as usize;
                stream.run_batch(trial, generator, count, derive_seed(!seed, stream.done))?;
            }
        }
        Ok(())
    }
}

struct Stream<'r> {
    run: &'r Run<'r>,
    number: u64,
    /// The programs so far.
    done: u64,
    triage: triage::Stream<'r>,
}

impl Stream<'_> {
    fn run_batch(
        &mut self,
        trial: &Trial,
        generator: &mut smith::Stream,
        count: usize,
        seed: u64,
    ) -> Result<()> {
        let Run { campaign, collector, stop, .. } = self.run;
        let mut batch = generator.next(count);
        let module = Arc::new(std::mem::take(&mut batch.module));
        let mut oracle = trial.oracle.clone();
        oracle.options.seed = seed;
        if module.triple.map(|triple| &module.ctx[triple]) != oracle.target.triple.as_deref() {
            oracle.target = Target::of(&module);
        }
        let mut examined = oracle.examine_programs(&module, &batch.entries)?;
        let (mut tally, mut findings, mut ending) = (Tally::default(), 0, Ok(()));
        for (examined, entry) in examined.iter_mut().zip(&batch.entries) {
            self.done += 1;
            if let Conclusion::Finding(raw) = &examined.conclusion {
                findings += 1;
                if ending.is_ok() && !stop.load(Relaxed) && self.triage.admit(raw, self.done) {
                    let origin = format!(
                        "seed {}, stream {}, program {}",
                        campaign.seed, self.number, self.done
                    );
                    ending =
                        collector.file(&mut self.triage, &oracle, examined, origin).map(|fails| {
                            stop.fetch_or(fails && campaign.stop_at_first_finding, Relaxed);
                        });
                }
            }
            tally.count(examined, entry.size);
        }
        collector.count(tally, findings);
        let lessons: Vec<_> = examined.into_iter().map(Lesson::of).collect();
        batch.module = Arc::unwrap_or_clone(module);
        for (index, lesson) in lessons.iter().enumerate() {
            generator.learn(&batch, index, lesson.outcome());
        }
        ending
    }
}

/// What the generator is told of one program. It does not keep the program's module alive.
enum Lesson {
    Unchanged,
    Changed { after: (Arc<Module>, GlobalId), conclusive: bool },
    Failed,
}

impl Lesson {
    fn of(Examined { conclusion, after, .. }: Examined) -> Self {
        match (conclusion, after) {
            (Conclusion::Finding(_), _) => Self::Failed,
            (conclusion, Some(after)) => {
                Self::Changed { after, conclusive: matches!(conclusion, Conclusion::Sound) }
            }
            (_, None) => Self::Unchanged,
        }
    }

    fn outcome(&self) -> smith::Outcome<'_> {
        match *self {
            Self::Unchanged => smith::Outcome::Unchanged,
            Self::Changed { after: (ref module, function), conclusive } => {
                smith::Outcome::Changed { module, function, conclusive }
            }
            Self::Failed => smith::Outcome::Failed,
        }
    }
}
