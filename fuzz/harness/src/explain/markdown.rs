//! Findings as reports for a bug tracker.

use std::{fmt::Write, path::Path};

use miscomp_core::text;

use super::{diff, plain, story::Story};
use crate::{Group, Status};

/// One report for each group, with all that a reader needs to see the bug.
pub(crate) fn markdown(groups: &[Group]) -> String {
    groups.iter().map(report).collect::<Vec<_>>().join("\n")
}

fn report(Group { finding, status, .. }: &Group) -> String {
    let story = Story::of(finding, Some(Path::new("case.ll")));
    let mut out = format!("## {}\n", prose(story.headline.trim_end_matches('.')));
    if *status != Status::New {
        let _ = writeln!(out, "\nThis finding is {status}.");
    }
    let module = text::print(&finding.before, finding.release.unwrap_or_default());
    let diff = story.rows.as_deref().map(diff::unified).unwrap_or_default();
    let diff: String = diff.iter().map(|(sign, line)| format!("{sign}{line}\n")).collect();
    let sections = [
        ("`case.ll`:", "llvm", module),
        ("To reproduce:", "sh", story.command.clone().unwrap_or_default()),
        ("What changes:", "diff", diff),
        ("What goes wrong:", "text", plain::facts(&story)),
        ("What it prints:", "text", story.message.clone().unwrap_or_default()),
    ];
    for (heading, language, code) in sections.iter().filter(|(_, _, code)| !code.is_empty()) {
        // A longer fence than any run of backticks inside keeps the text from closing it.
        let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let code =
            code.trim_matches('\n').replace(|c: char| c.is_control() && !c.is_whitespace(), " ");
        let _ = writeln!(out, "\n{heading}\n\n{fence}{language}\n{code}\n{fence}");
    }
    out
}

/// A sentence in which names are code, so that they neither format it nor mention anybody.
fn prose(sentence: &str) -> String {
    let word = |word: &str| {
        let bare = word.replace('`', "");
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "(),:-".contains(c);
        if word.chars().all(is_plain) { bare } else { format!("`{bare}`") }
    };
    sentence.split_whitespace().map(word).collect::<Vec<_>>().join(" ")
}
