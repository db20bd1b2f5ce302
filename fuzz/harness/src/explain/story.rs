//! What there is to say about a finding, in the order in which a reader wants it.

use std::path::Path;

use miscomp_core::{
    ir::Module,
    text::{self, Listing},
};
use miscomp_interp::{Difference, Fault, Input, Lane, Launch, Site, Witness};

use super::{
    bytes::{self, ByteMap},
    diff::{self, Line, Row},
    wrong_value::first_wrong_value,
};
use crate::{Evidence, Finding};

/// How much of a subject's own message is quoted.
const MOST_QUOTED_LINES: usize = 24;

pub(super) struct Story {
    /// One sentence on what went wrong.
    pub headline: String,
    /// Labelled lines. One without a label continues the one before.
    pub facts: Vec<(&'static str, String)>,
    /// The objects of the input.
    pub inputs: Vec<ByteMap>,
    /// The object that differs.
    pub memory: Option<ByteMap>,
    /// What the subject or its verifier said.
    pub message: Option<String>,
    pub before: Vec<Line>,
    /// How the two sides pair up, if there are two and they are not too long.
    pub rows: Option<Vec<Row>>,
    /// The shell command that reproduces it.
    pub command: Option<String>,
}

impl Story {
    /// `file` is the case file. Without one, the command names it `%s`, as a `RUN:` line does.
    pub fn of(finding: &Finding, file: Option<&Path>) -> Self {
        let (entry, release) = (finding.function.as_deref(), finding.release.unwrap_or_default());
        let culprit = match (&*finding.subject, &*finding.pass) {
            (_, "") => "The transformation".to_owned(),
            (subject, pass) if subject.starts_with(pass) || subject.is_empty() => {
                format!("`{pass}`")
            }
            (subject, pass) => format!("`{pass}` ({subject})"),
        };
        let mut story = Self {
            headline: String::new(),
            facts: Vec::new(),
            inputs: Vec::new(),
            memory: None,
            message: None,
            before: Vec::new(),
            rows: None,
            command: finding.run_line.as_deref().map(|line| command(line, file)),
        };
        let mut marks = (None, None);
        story.headline = match &finding.evidence {
            Evidence::Diverges(witness) => {
                marks = story.tell_divergence(finding, witness);
                format!("{culprit} {}.", deed(finding, witness))
            }
            Evidence::Crash(crash) => {
                story.facts.push(("site", crash.site.clone()));
                story.message = excerpt(&crash.message);
                format!("{culprit} crashes.")
            }
            Evidence::Hang => format!("{culprit} does not finish in time."),
            Evidence::InvalidIr { message, .. } => {
                story.message = excerpt(message);
                format!("{culprit} gives invalid IR.")
            }
        };
        story.before = diff::listing(&finding.before, entry, release, marks.0);
        let after = match (&finding.evidence, &finding.after) {
            (_, Some(after)) => Some(diff::listing(after, entry, release, marks.1)),
            (Evidence::InvalidIr { text: Some(output), .. }, _) => Some(diff::excerpt(output)),
            _ => None,
        };
        story.rows = after.and_then(|after| diff::rows(&story.before, &after));
        story
    }

    /// Returns the instruction to mark on each side.
    fn tell_divergence(
        &mut self,
        finding: &Finding,
        witness: &Witness,
    ) -> (Option<Site>, Option<Site>) {
        if let Some(entry) = finding.function.as_ref().and_then(|name| finding.before.find(name)) {
            let name = text::print_name(&finding.before, entry);
            self.facts.push(("input", format!("{name}({})", witness.arguments.join(", "))));
            self.facts.extend(circumstances(&witness.input).map(|remark| ("", remark)));
        }
        self.inputs = bytes::inputs(&finding.before, witness);
        self.memory = bytes::difference(witness);
        let sides = [
            ("before", &witness.before, Some(&finding.before), witness.before_site),
            ("after", &witness.after, finding.after.as_ref(), witness.after_site),
        ];
        for (label, result, module, site) in sides {
            self.facts.push((label, result.clone()));
            self.facts.extend(
                module.zip(site).map(|(m, site)| ("", format!("at {}", place(finding, m, site)))),
            );
        }
        let wrong = first_wrong_value(finding).zip(finding.after.as_ref());
        if let Some((wrong, after)) = &wrong {
            let name = Listing::new(after, wrong.after.function).value(wrong.after.inst.into());
            let (was, is) = (spell(&wrong.was), spell(&wrong.is));
            self.facts.push(("differs", format!("first in {name}, which was {was} and is {is}")));
        }
        if let Some(rule) = witness.tolerated {
            self.facts.push(("tolerated", format!("{rule}; only `--strict` fails on this")));
        }
        match wrong {
            Some((wrong, _)) => (Some(wrong.before), Some(wrong.after)),
            None => (witness.before_site, witness.after_site),
        }
    }
}

/// What the subject did, as the rest of a sentence.
fn deed(finding: &Finding, witness: &Witness) -> String {
    let entry = finding.function.as_ref().and_then(|name| finding.before.find(name));
    let function = entry.map(|entry| text::print_name(&finding.before, entry)).unwrap_or_default();
    let wrong = |fault: &Fault| match fault {
        Fault::Poison => "poison",
        Fault::Undef => "undefined bits",
        Fault::Value => "a wrong value",
    };
    match &witness.difference {
        Difference::UndefinedBehavior { rule } => format!("makes {function} undefined: {rule}"),
        Difference::Ending => format!("changes how {function} ends"),
        Difference::Effects => format!("changes the calls or volatile accesses of {function}"),
        Difference::ReturnValue { fault } => format!("makes {function} return {}", wrong(fault)),
        Difference::Argument { callee, index, fault } => {
            format!("makes {function} pass {} as argument {index} of {callee}", wrong(fault))
        }
        Difference::Memory(memory) => {
            let part = bytes::part_at(&finding.before, &memory.object, memory.offset);
            let part = part.map(|part| format!(", in {part}")).unwrap_or_default();
            let verb =
                if entry.is_some() { format!("makes {function} leave") } else { "puts".to_owned() };
            format!(
                "{verb} {} at offset {} of {}{part}",
                wrong(&memory.fault),
                memory.offset,
                memory.object
            )
        }
    }
}

/// What an input holds besides arguments and memory.
fn circumstances(input: &Input) -> impl Iterator<Item = String> {
    let results: Vec<String> = input.results.iter().map(ToString::to_string).collect();
    let size = |[x, y, z]: [u32; 3]| format!("{x}x{y}x{z}");
    let launch = |Launch { group, groups }| {
        format!("in {} groups of {} work-items", size(groups), size(group))
    };
    [
        input.launch.map(launch),
        input.twice.then(|| "called twice".to_owned()),
        (!results.is_empty()).then(|| format!("outside calls return {}", results.join(", "))),
        (input.world != 0).then(|| format!("outside functions act on seed {}", input.world)),
        (input.placement != 0).then(|| format!("objects are placed by seed {}", input.placement)),
    ]
    .into_iter()
    .flatten()
}

/// An instruction, with its function if that is not the entry.
fn place(finding: &Finding, module: &Module, site: Site) -> String {
    let inst = Listing::new(module, site.function).inst(site.inst);
    let inst = inst.split_whitespace().collect::<Vec<_>>().join(" ");
    if finding.function.as_deref() == Some(module.name_of(site.function)) {
        format!("`{inst}`")
    } else {
        format!("`{inst}` in {}", text::print_name(module, site.function))
    }
}

fn spell(lanes: &[Lane]) -> String {
    let mut words: Vec<String> = lanes.iter().take(16).map(Lane::to_string).collect();
    words.extend((lanes.len() > 16).then(|| "...".to_owned()));
    if lanes.len() == 1 { words.concat() } else { format!("<{}>", words.join(", ")) }
}

fn excerpt(message: &str) -> Option<String> {
    let mut lines: Vec<&str> = message.trim().lines().take(MOST_QUOTED_LINES + 1).collect();
    lines.iter_mut().skip(MOST_QUOTED_LINES).for_each(|line| *line = "...");
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// A `RUN:` line with lit's substitutions made.
fn command(run_line: &str, file: Option<&Path>) -> String {
    let Some(file) = file else { return run_line.to_owned() };
    let file = file.to_string_lossy();
    let file = if file.starts_with('-') { format!("./{file}") } else { file.into_owned() };
    let quoted = shlex::try_quote(&file).unwrap_or_default();
    let substitute = |part: &str| part.replace("%t", "out.ll").replace("%s", &quoted);
    run_line.split("%%").map(substitute).collect::<Vec<_>>().join("%")
}
