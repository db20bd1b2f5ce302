//! Reports for a terminal. The colours are stripped on the way to anything else.

use std::{cmp::Reverse, collections::BTreeMap, fmt};

use anstyle::{AnsiColor, Style};

use crate::{
    Group, Report, Status, Tally, Verdict,
    corpus::{Checked, Standing},
    explain,
};

const BOLD: Style = Style::new().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();

/// How many origins of a finding, and reasons for not deciding, are listed.
const LISTED_ORIGINS: usize = 3;
const LISTED_REASONS: usize = 12;

/// A report in colour.
pub struct Colored<'a, T>(pub &'a T);

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&Colored(self).to_string()).fmt(f)
    }
}

impl fmt::Display for Colored<'_, Report> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.0;
        findings(f, &report.groups)?;
        let seed = report.seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
        writeln!(f, "{BOLD}{}{BOLD:#}{seed}", report.title)?;
        counts(f, report)?;
        for group in &report.groups {
            let standing = match group.status {
                Status::New => "new",
                Status::Tolerated => "tolerated",
                Status::Known => "known",
                Status::InBaseline => "already present in the baseline",
            };
            let path =
                group.path.as_ref().map(|path| format!(": {}", path.display())).unwrap_or_default();
            writeln!(
                f,
                "  {} ({standing}), seen {}{path}",
                headline(group),
                plural(group.count, "time")
            )?;
        }
        report.notes.iter().try_for_each(|note| writeln!(f, "{YELLOW}note{YELLOW:#}: {note}"))?;
        let count =
            |status| report.groups.iter().filter(|group| group.status == status).count() as u64;
        let upshot = match report.verdict() {
            Verdict::Ok if report.groups.is_empty() => "nothing found".to_owned(),
            Verdict::Ok => "nothing new found".to_owned(),
            Verdict::Tolerated => format!(
                "{} that only `--strict` fails",
                plural(count(Status::Tolerated), "divergence")
            ),
            Verdict::Finding => plural(count(Status::New), "failure"),
            Verdict::Inconclusive if report.interrupted => {
                "interrupted, with nothing found so far".to_owned()
            }
            Verdict::Inconclusive if !report.errors.is_empty() => {
                "not everything could be checked".to_owned()
            }
            Verdict::Inconclusive => "too little could be decided".to_owned(),
        };
        verdict(f, report.verdict(), &upshot)
    }
}

impl fmt::Display for Colored<'_, Checked> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Checked { report, cases } = self.0;
        findings(f, &report.groups)?;
        let mut totals = BTreeMap::<Standing, usize>::new();
        for case in cases {
            *totals.entry(case.standing).or_default() += 1;
            let style = match case.standing {
                Standing::Passed | Standing::ExpectedFailure => continue,
                Standing::Tolerated | Standing::Skipped | Standing::Updated => YELLOW,
                _ => RED,
            };
            let detail =
                case.detail.lines().next().filter(|_| case.standing != Standing::Unreadable);
            let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
            writeln!(f, "{style}{}{style:#} {}{detail}", case.standing, case.path)?;
        }
        let (seconds, cases) = (report.elapsed.as_secs_f64(), plural(cases.len() as u64, "case"));
        writeln!(f, "{BOLD}{}{BOLD:#}, {cases} in {seconds:.1} s", report.title)?;
        let totals: Vec<_> =
            totals.iter().map(|(standing, count)| format!("{count} {standing}")).collect();
        verdict(f, self.0.verdict(), &totals.join(", "))
    }
}

fn findings(f: &mut fmt::Formatter<'_>, groups: &[Group]) -> fmt::Result {
    for group in groups {
        let (style, prefix) = match group.status {
            Status::New => (RED, ""),
            Status::Tolerated => (YELLOW, "tolerated "),
            Status::Known | Status::InBaseline => continue,
        };
        writeln!(f, "{style}{prefix}{}{style:#}", headline(group))?;
        for origin in group.origins.iter().filter(|origin| !origin.is_empty()).take(LISTED_ORIGINS)
        {
            writeln!(f, "  from {origin}")?;
        }
        writeln!(f, "{}\n", explain::terminal(group).trim_end())?;
    }
    Ok(())
}

fn headline(group: &Group) -> String {
    match (group.finding.kind(), &*group.finding.pass) {
        (kind, "") => kind.to_string(),
        (kind, pass) => format!("{kind} in {pass}"),
    }
}

fn counts(f: &mut fmt::Formatter<'_>, report: &Report) -> fmt::Result {
    let Tally { programs, changed, conclusive, decided, instructions, inconclusive } =
        &report.tally;
    let share = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
    let (seconds, average) = (report.elapsed.as_secs_f64(), instructions / programs.max(&1));
    let checked = plural(*programs, if report.seed.is_some() { "program" } else { "function" });
    write!(f, "  {checked} of {} on average, in {seconds:.1} s", plural(average, "instruction"))?;
    if report.seed.is_some() {
        write!(f, " ({:.0} a second)", *programs as f64 / seconds)?;
    }
    writeln!(
        f,
        "\n  {changed} changed ({:.1}%), {decided} of them decided",
        share(*changed, *programs)
    )?;
    writeln!(f, "  {conclusive} conclusive ({:.1}%)", share(*conclusive, *programs))?;
    let mut reasons: Vec<_> = inconclusive.iter().collect();
    reasons.sort_by_key(|&(_, count)| Reverse(count));
    let rest = reasons.split_off(reasons.len().min(LISTED_REASONS));
    reasons
        .iter()
        .try_for_each(|(reason, count)| writeln!(f, "  {count} inconclusive: {reason}"))?;
    match rest.iter().map(|&(_, count)| count).sum::<u64>() {
        0 => Ok(()),
        count => {
            writeln!(f, "  {count} inconclusive for other reasons, which `--format json` lists")
        }
    }
}

fn verdict(f: &mut fmt::Formatter<'_>, verdict: Verdict, upshot: &str) -> fmt::Result {
    let style = match verdict {
        Verdict::Ok => GREEN,
        Verdict::Tolerated | Verdict::Inconclusive => YELLOW,
        Verdict::Finding => RED,
    };
    writeln!(f, "{style}{verdict}{style:#}: {upshot}")
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
