//! A story as text, for a terminal or the comments of a case file.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};

use super::{bytes::ByteMap, diff, story::Story};
use crate::{Finding, Group};

const LABEL_WIDTH: usize = 10;

/// The most lines of IR that are shown.
const MOST_LINES: usize = 120;

/// The explanation that a case file holds. The module itself follows it there.
pub(crate) fn text(finding: &Finding) -> String {
    let story = Story::of(finding, None);
    Layout { story: &story, colored: false, lists_module: false }.to_string()
}

/// The explanation of a group, in colour, with a command that names its case file.
pub(crate) fn terminal(group: &Group) -> String {
    let story = Story::of(&group.finding, group.path.as_deref());
    Layout { story: &story, colored: true, lists_module: true }.to_string()
}

struct Layout<'a> {
    story: &'a Story,
    colored: bool,
    /// Whether the module is shown where there is no diff.
    lists_module: bool,
}

impl fmt::Display for Layout<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let story = self.story;
        writeln!(f, "{}", harmless(&story.headline))?;
        let facts = facts(story);
        for paragraph in [Some(&facts).filter(|facts| !facts.is_empty()), story.message.as_ref()]
            .into_iter()
            .flatten()
        {
            writeln!(f)?;
            paragraph.lines().try_for_each(|line| writeln!(f, "  {}", harmless(line)))?;
        }
        let lines = match &story.rows {
            Some(rows) => diff::unified(rows),
            None if self.lists_module => {
                story.before.iter().map(|line| (' ', &*line.text)).collect()
            }
            None => Vec::new(),
        };
        if !lines.is_empty() {
            writeln!(f)?;
        }
        for &(sign, line) in lines.iter().take(MOST_LINES) {
            let style = match sign {
                '-' if self.colored => AnsiColor::Red.on_default(),
                '+' if self.colored => AnsiColor::Green.on_default(),
                _ => Style::new(),
            };
            writeln!(f, "  {style}{sign}{}{style:#}", harmless(line))?;
        }
        if lines.len() > MOST_LINES {
            writeln!(f, "   ... and {} more lines", lines.len() - MOST_LINES)?;
        }
        story
            .command
            .iter()
            .try_for_each(|command| writeln!(f, "\nTo reproduce: {}", harmless(command)))
    }
}

/// Text that cannot steer a terminal.
fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t', " ")
}

/// The facts and the memory of a story, as aligned lines.
pub(super) fn facts(story: &Story) -> String {
    let mut out = String::new();
    let mut line = |label: &str, text: &str| _ = writeln!(out, "{label:LABEL_WIDTH$}{text}");
    let results = story.facts.iter().position(|fact| fact.0 == "before").unwrap_or(0);
    story.facts[..results].iter().for_each(|(label, text)| line(label, text));
    for map in &story.inputs {
        let (bytes, size) = (&map.rows[0].1, map.size.unwrap_or(0));
        let contents = match bytes.iter().all(|byte| byte == "00") && bytes.len() == size {
            true => format!("{size} zero byte{}", if size == 1 { "" } else { "s" }),
            false if bytes.len() < size => format!("{} ... ({size} bytes)", bytes.join(" ")),
            false => bytes.join(" "),
        };
        line("", &format!("{} = {contents}", title(map)));
        map.pointers.iter().for_each(|pointer| line("", &format!("  {pointer}")));
    }
    story.facts[results..].iter().for_each(|(label, text)| line(label, text));
    if let Some(map) = &story.memory {
        line("memory", &format!("{}, from offset {}", title(map), map.start));
        map.rows.iter().for_each(|(side, bytes)| line("", &format!("{side:7}{}", bytes.join(" "))));
        let column = 7 + 3 * map.wrong.unwrap_or(0).saturating_sub(map.start).min(256) as usize;
        let has = |mark| map.rows.iter().flat_map(|row| &row.1).any(|byte| byte.contains(mark));
        let key = [('?', "  ? is undef"), ('P', "  PP is poison")];
        let key: String =
            key.into_iter().filter(|(mark, _)| has(*mark)).map(|(_, text)| text).collect();
        line("", &format!("{:column$}^^{key}", ""));
    }
    out
}

fn title(map: &ByteMap) -> String {
    match map.space.0 {
        0 => map.object.clone(),
        space => format!("{} in address space {space}", map.object),
    }
}
