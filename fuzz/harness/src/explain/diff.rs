//! The two sides of a finding as lines, and how they pair up.

use miscomp_core::{
    Release,
    ir::Module,
    text::{self, Listing},
};
use miscomp_interp::Site;
use similar::{Algorithm, DiffTag};

/// Longer listings are not compared. The case file holds them.
const MOST_LINES: usize = 1500;

/// Unchanged lines that are farther than this from a change are left out of a long diff.
const CONTEXT: usize = 3;

/// A diff of up to this many rows is shown whole.
const WHOLE: usize = 60;

#[derive(Clone)]
pub(super) struct Line {
    pub text: String,
    /// Whether the story points to it.
    pub marked: bool,
}

pub(super) enum Row {
    Same(Line, Line),
    /// One or both are there.
    Changed(Option<Line>, Option<Line>),
    /// Unchanged lines were left out here.
    Gap,
}

/// The variables and functions that `entry` reaches, or all of them.
pub(super) fn listing(
    module: &Module,
    entry: Option<&str>,
    release: Release,
    mark: Option<Site>,
) -> Vec<Line> {
    let shown = match entry.and_then(|name| module.find(name)) {
        Some(entry) => module.reached_from(&[entry]),
        None => module.live_globals().map(|(id, _)| id).collect(),
    };
    let (variables, functions): (Vec<_>, Vec<_>) =
        shown.into_iter().partition(|&id| module.globals[id].as_function().is_none());
    let mut lines = Vec::new();
    if !variables.is_empty() {
        let printed = text::print(&module.extract(&variables), release);
        let definitions = printed.lines().filter(|line| line.starts_with('@'));
        lines.extend(definitions.map(|text| Line { text: text.to_owned(), marked: false }));
    }
    for function in functions.into_iter().filter(|&id| !module.bodies[id].is_declaration()) {
        // Several instructions may read the same, so the marked one is found by counting.
        let mut target = mark.filter(|site| site.function == function).map(|site| {
            let mut listing = Listing::new(module, function);
            let wanted = listing.inst(site.inst);
            let earlier =
                module.bodies[function].placed().take_while(|&(_, inst)| inst != site.inst);
            let twins = earlier.filter(|&(_, inst)| listing.inst(inst) == wanted).count();
            (wanted.lines().next().unwrap_or_default().to_owned(), twins + 1)
        });
        for line in
            text::print_function(module, function, release).lines().filter(|l| !l.is_empty())
        {
            let hit =
                target.as_mut().filter(|(wanted, left)| *left > 0 && line.trim() == wanted.trim());
            let marked = hit.is_some_and(|(_, left)| {
                *left -= 1;
                *left == 0
            });
            lines.push(Line { text: line.to_owned(), marked });
        }
    }
    lines
}

/// Like [`listing`], from text that may not even parse.
pub(super) fn excerpt(module: &str) -> Vec<Line> {
    let is_header = |line: &str| {
        ["target ", "source_filename", "declare ", "attributes ", ";", "!"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let lines = module.lines().filter(|line| !line.is_empty() && !is_header(line));
    let code = lines.map(|line| line.split("; preds = ").next().unwrap_or(line).trim_end());
    code.map(|text| Line { text: text.to_owned(), marked: false }).collect()
}

/// Pairs the lines of two listings. `None` if they are too long.
pub(super) fn rows(before: &[Line], after: &[Line]) -> Option<Vec<Row>> {
    if before.len().max(after.len()) > MOST_LINES {
        return None;
    }
    let [old, new] =
        [before, after].map(|lines| lines.iter().map(|l| &*l.text).collect::<Vec<_>>());
    let mut rows = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
        let (tag, old, new) = operation.as_tag_tuple();
        let (old, new) = (&before[old], &after[new]);
        rows.extend((0..old.len().max(new.len())).map(|index| match tag {
            DiffTag::Equal => Row::Same(old[index].clone(), new[index].clone()),
            _ => Row::Changed(old.get(index).cloned(), new.get(index).cloned()),
        }));
    }
    if rows.len() <= WHOLE {
        return Some(rows);
    }
    let matters = |row: &Row| !matches!(row, Row::Same(old, new) if !old.marked && !new.marked);
    let is_near = |index: usize| {
        rows[index.saturating_sub(CONTEXT)..].iter().take(2 * CONTEXT + 1).any(matters)
    };
    let kept: Vec<bool> = (0..rows.len()).map(is_near).collect();
    let mut rows: Vec<Row> =
        rows.into_iter().zip(kept).map(|(row, kept)| if kept { row } else { Row::Gap }).collect();
    rows.dedup_by(|a, b| matches!((a, b), (Row::Gap, Row::Gap)));
    Some(rows)
}

/// The rows as a unified diff: each line with its sign.
pub(super) fn unified(rows: &[Row]) -> Vec<(char, &str)> {
    let mut lines = Vec::new();
    for run in rows.chunk_by(|a, b| matches!((a, b), (Row::Changed(..), Row::Changed(..)))) {
        let mut added = Vec::new();
        for row in run {
            match row {
                Row::Same(line, _) => lines.push((' ', &*line.text)),
                Row::Gap => lines.push((' ', "...")),
                Row::Changed(old, new) => {
                    lines.extend(old.iter().map(|line| ('-', &*line.text)));
                    added.extend(new.iter().map(|line| ('+', &*line.text)));
                }
            }
        }
        lines.append(&mut added);
    }
    lines
}
