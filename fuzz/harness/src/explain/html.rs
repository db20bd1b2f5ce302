//! A report as one page that needs no script and no other file. `maud` escapes all text.

use std::{cmp::Reverse, collections::BTreeMap};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    bytes::ByteMap,
    chart::chart,
    diff::{Line, Row},
    story::Story,
};
use crate::{Group, Report, Sample, Status, Tally};

/// The most lines of a module that has no other side to show.
const MOST_LINES: usize = 400;

/// The throughput is averaged over about this many stretches of the run.
const STRETCHES: usize = 60;

pub(crate) fn html(report: &Report) -> String {
    let story = |group: &Group| Story::of(&group.finding, group.path.as_deref());
    let stories: Vec<(&Group, Story)> =
        report.groups.iter().map(|group| (group, story(group))).collect();
    let verdict = report.verdict();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "miscomp: " (report.title) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                header {
                    h1 { (report.title) " " span class={ "badge " (verdict) } { (verdict) } }
                    (figures(report))
                    @if report.interrupted { p.note { "The run was interrupted." } }
                    @for note in report.notes.iter().chain(&report.errors) { p.note { (prose(note)) } }
                }
                (overview(&stories))
                (progress(&report.timeline))
                (inconclusive(&report.tally))
                @for (index, (group, story)) in stories.iter().enumerate() { (details(index, group, story)) }
            }
        }
    };
    page.into_string()
}

/// Text in which backticks mark code.
fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn figures(report: &Report) -> Markup {
    let Tally { programs, changed, conclusive, instructions, .. } = report.tally;
    let seconds = report.elapsed.as_secs_f64();
    let mut figures = vec![
        (if report.seed.is_some() { "programs" } else { "functions" }, programs.to_string()),
        ("changed", percent(changed, programs)),
        ("conclusive", percent(conclusive, programs)),
        ("instructions each", (instructions / programs.max(1)).to_string()),
        ("seconds", format!("{seconds:.1}")),
        ("a second", format!("{:.0}", programs as f64 / seconds.max(0.001))),
    ];
    figures.extend(report.seed.map(|seed| ("seed", seed.to_string())));
    html! { dl.figures { @for (label, value) in figures { div { dt { (label) } dd { (value) } } } } }
}

fn badge(status: Status) -> Markup {
    let class = match status {
        Status::New => "finding",
        Status::Tolerated => "tolerated",
        Status::Known | Status::InBaseline => "quiet",
    };
    html! { span class={ "badge " (class) } { (status) } }
}

fn overview(stories: &[(&Group, Story)]) -> Markup {
    html! {
        section {
            h2 { "Findings" }
            @if stories.is_empty() { p { "None." } } @else {
                table.list {
                    tr { th { "Status" } th { "Kind" } th { "What happens" } th.number { "Instructions" } th.number { "Seen" } }
                    @for (index, (group, story)) in stories.iter().enumerate() {
                        tr {
                            td { (badge(group.status)) }
                            td.kind { (group.finding.kind()) }
                            td { a href={ "#group-" (index + 1) } { (prose(&story.headline)) } }
                            td.number { (group.finding.before.size()) }
                            td.number { (group.count) }
                        }
                    }
                }
            }
        }
    }
}

fn progress(timeline: &[Sample]) -> Markup {
    let Some(last) = timeline.last() else { return html! {} };
    let start = Sample { seconds: 0.0, programs: 0, findings: 0 };
    let (mut rates, mut from) = (Vec::new(), start);
    for &sample in timeline {
        let seconds = sample.seconds - from.seconds;
        if seconds > 0.0 && seconds >= last.seconds / STRETCHES as f64 {
            let rate = (sample.programs - from.programs) as f64 / seconds;
            rates.extend([(from.seconds, rate), (sample.seconds, rate)]);
            from = sample;
        }
    }
    let findings: Vec<_> =
        [&start].into_iter().chain(timeline).map(|s| (s.seconds, s.findings as f64)).collect();
    html! {
        section {
            h2 { "Over time" }
            div.charts { (chart("Checked a second", &rates)) (chart("Findings, with duplicates", &findings)) }
        }
    }
}

fn inconclusive(tally: &Tally) -> Markup {
    let mut reasons: Vec<(&String, &u64)> = tally.inconclusive.iter().collect();
    reasons.sort_by_key(|&(_, count)| Reverse(count));
    html! {
        section {
            h2 { "Inconclusive" }
            @if reasons.is_empty() { p { "None." } } @else {
                table.list {
                    tr { th { "Why" } th.number { "Count" } th.number { "Of all" } }
                    @for (reason, &count) in reasons {
                        tr { td { (prose(reason)) } td.number { (count) } td.number { (percent(count, tally.programs)) } }
                    }
                }
            }
        }
    }
}

fn details(index: usize, group: &Group, story: &Story) -> Markup {
    let origins: Vec<&str> = group.origins.iter().map(|o| &**o).filter(|o| !o.is_empty()).collect();
    html! {
        section.group id={ "group-" (index + 1) } {
            h2 { (prose(&story.headline)) " " (badge(group.status)) }
            table.facts {
                @for (label, text) in &story.facts { tr { th { (label) } td { (prose(text)) } } }
                @if let Some(path) = &group.path { tr { th { "case" } td { (path.display()) } } }
                @if let Some(command) = &story.command { tr { th { "reproduce" } td { code { (command) } } } }
            }
            @if let Some(message) = &story.message { pre { (message) } }
            (code(story))
            (memory(story))
            @if !origins.is_empty() {
                details { summary { "Where it came from" } ul { @for origin in origins { li { (origin) } } } }
            }
        }
    }
}

fn code(story: &Story) -> Markup {
    let cell = |line: Option<&Line>, change: &str| {
        html! {
            @match line {
                Some(Line { text, marked: true }) => td class={ (change) " marked" } { mark { (text) } },
                Some(Line { text, .. }) => td class=(change) { (text) },
                None => td {},
            }
        }
    };
    let is_marked = story.before.iter().any(|line| line.marked);
    html! {
        @if let Some(rows) = &story.rows {
            table.code {
                tr { th { "Before" } th { "After" } }
                @for row in rows {
                    tr {
                        @match row {
                            Row::Same(old, new) => { (cell(Some(old), "same")) (cell(Some(new), "same")) }
                            Row::Changed(old, new) => { (cell(old.as_ref(), "old")) (cell(new.as_ref(), "new")) }
                            Row::Gap => td.gap colspan="2" { "⋯" },
                        }
                    }
                }
            }
            @if is_marked { p.key { mark { "Marked" } ": where the two runs first differ." } }
        } @else {
            table.code {
                tr { th { "Before" } }
                @for line in story.before.iter().take(MOST_LINES) { tr { (cell(Some(line), "same")) } }
                @if story.before.len() > MOST_LINES { tr { td.gap { "⋯" } } }
            }
        }
    }
}

fn memory(story: &Story) -> Markup {
    let mut spaces = BTreeMap::<_, Vec<&ByteMap>>::new();
    for map in story.inputs.iter().chain(&story.memory) {
        spaces.entry(map.space).or_default().push(map);
    }
    html! {
        @for (space, maps) in &spaces {
            h3 { "Memory in address space " (space) }
            @for map in maps { (byte_map(map)) }
        }
        @if !spaces.is_empty() {
            p.key {
                span.undef { "??" } " undef " span.poison { "PP" } " poison "
                span.pointer { "&&" } " pointer " span.wrong { "00" } " the first wrong byte"
            }
        }
    }
}

fn byte_map(map: &ByteMap) -> Markup {
    let width = map.rows.iter().map(|row| row.1.len()).max().unwrap_or(0);
    let kind = |byte: &str| match byte {
        "PP" => "poison",
        "&&" => "pointer",
        _ if byte.contains('?') => "undef",
        _ => "plain",
    };
    html! {
        div.scroll {
            table.bytes {
                tr { th { (map.object) } @for offset in (map.start..).take(width) { th { (offset) } } }
                @for (label, bytes) in &map.rows {
                    tr {
                        th { (label) }
                        @for (offset, byte) in (map.start..).zip(bytes) {
                            td class={ (kind(byte)) @if map.wrong == Some(offset) { " wrong" } } { (byte) }
                        }
                        @if map.size.is_some_and(|size| size > width) { td.gap { "⋯" } }
                    }
                }
            }
        }
        @for pointer in &map.pointers { p.key { (pointer) } }
    }
}
