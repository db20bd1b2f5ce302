//! Comparing two versions of a module that the user brings.

use std::{collections::HashMap, path::Path, sync::Arc, time::Instant};

use miscomp_core::{
    ir::{Changes, GlobalId, Module},
    text, verify,
};
use miscomp_interp::{Effort, Options};
use rayon::prelude::*;

use crate::{
    Error, Evidence, Finding, Group, Report, Result, Tally,
    oracle::{Conclusion, Entry, Examined, Sides, Terms},
    source::{Loaded, Machine, RunLine, Source},
    subject::Scope,
};

/// How two modules are compared.
pub struct Compare {
    pub machine: Machine,
    pub terms: Terms,
    pub strict: bool,
    /// The only functions to compare; all entries if there are none.
    pub functions: Vec<String>,
}

/// An entry of the first module and its counterpart, if it has one.
struct Pair {
    entry: Entry,
    after: Option<GlobalId>,
    changed: bool,
}

impl Compare {
    /// Compares the functions of the same name in two files, or else `@src` and `@tgt` in one.
    pub fn run(&self, before: &Path, after: Option<&Path>) -> Result<Report> {
        let start = Instant::now();
        let source = Source::read(before, None)?;
        let mut report = match after {
            Some(after) => self.two_files(&source, &Source::read(after, None)?)?,
            None => self.one_file(&source)?,
        };
        report.elapsed = start.elapsed();
        report.undecided = report.tally.programs == 0 || report.tally.decided_share() == 0.0;
        Ok(report)
    }

    fn two_files(&self, source: &Source, other: &Source) -> Result<Report> {
        let header = source.header()?;
        let own = header.as_ref().map(|header| header.machine()).and_then(|machine| machine.target);
        let mapped = self.terms.space_map.as_ref().map(|map| map.from.clone());
        let target = self.machine.target.clone().or(own).or(mapped);
        let before = source.load(&Machine { target, cpu: None })?;
        // What AFTER's header leaves out is as in BEFORE.
        let line = RunLine {
            triple: before.module.triple.map(|triple| before.module.ctx[triple].to_owned()),
            datalayout: Some(before.module.ctx.layout().as_str().to_owned()),
            ..RunLine::default()
        };
        let machine = Machine {
            target: self.machine.target.clone().filter(|_| self.terms.space_map.is_none()),
            cpu: None,
        };
        let after = other.load_unverified(&machine, &line)?.module;
        let title = format!("{} and {}", source.path.display(), other.path.display());
        let mut entries = self.entries(&before.module, &source.path)?;
        header.iter().for_each(|header| header.give_hints(&before.module, &mut entries));
        if let Err(error) = verify::verify(&after) {
            let evidence =
                Evidence::InvalidIr { message: error.to_string(), text: Some(other.text.clone()) };
            return Ok(self.invalid(&before, evidence, title));
        }
        let changes = Changes::between(&before.module, &after);
        let pair = |entry: Entry| Pair {
            after: entry.id().and_then(|id| changes.counterpart(id)),
            changed: entry.id().is_none_or(|id| changes.affected(id)),
            entry,
        };
        let pairs: Vec<_> = entries.into_iter().map(pair).collect();
        Ok(self.judge(&before, &after, &pairs, title))
    }

    fn entries(&self, module: &Module, path: &Path) -> Result<Vec<Entry>> {
        if !self.functions.is_empty() {
            let named = |name: &String| {
                let id = module.find(name).filter(|&id| !module.bodies[id].is_declaration());
                id.map(Entry::function)
                    .ok_or_else(|| Error::input(path, format!("it does not define @{name}")))
            };
            return self.functions.iter().map(named).collect();
        }
        let mut entries = Entry::all(module, Scope::Module);
        if entries.iter().all(|entry| entry.id().is_none()) {
            entries.extend(Entry::all(module, Scope::Function));
        }
        Ok(entries)
    }

    /// `@src` and `@tgt` may have any suffix, so that a file can hold several pairs.
    fn one_file(&self, source: &Source) -> Result<Report> {
        let loaded = source.load_unverified(&self.machine, &source.run_lines()[0])?;
        let module = &loaded.module;
        let suffixed = |prefix| {
            module
                .definitions()
                .filter_map(move |id| Some((module.name_of(id).strip_prefix(prefix)?, id)))
        };
        let targets: HashMap<_, _> = suffixed("tgt").collect();
        let is_wanted = |id| {
            self.functions.is_empty()
                || self.functions.iter().any(|name| name == module.name_of(id))
        };
        let pairs: Vec<_> = suffixed("src")
            .filter(|&(suffix, id)| is_wanted(id) && targets.contains_key(suffix))
            .map(|(suffix, id)| Pair {
                entry: Entry::function(id),
                after: Some(targets[suffix]),
                changed: true,
            })
            .collect();
        if pairs.is_empty() {
            return Err(Error::input(
                &source.path,
                "it does not define both @src and @tgt; to compare two files, name both",
            ));
        }
        let title = source.path.display().to_string();
        if let Err(error) = verify::verify(module) {
            let mut sources = Module::clone(module);
            targets.values().for_each(|&id| sources.bodies[id].order.clear());
            source.verify(&sources)?;
            let text = Some(text::print(module, self.options().rules));
            let before = Loaded { module: sources.into(), target: loaded.target.clone() };
            return Ok(self.invalid(
                &before,
                Evidence::InvalidIr { message: error.to_string(), text },
                title,
            ));
        }
        Ok(self.judge(&loaded, module, &pairs, title))
    }

    fn options(&self) -> Options {
        self.terms.options(None, Effort::THOROUGH)
    }

    /// Unchanged functions are run too: the user asks whether they can be decided.
    fn judge(&self, before: &Loaded, after: &Arc<Module>, pairs: &[Pair], title: String) -> Report {
        let module = &before.module;
        let sides = Sides::new(module, &before.target, after, &self.options());
        let examined: Vec<_> = (pairs.par_iter())
            .map_init(
                || sides.judge(),
                |judge, Pair { entry, after, changed }| Examined {
                    changed: *changed,
                    ..judge.entry(entry, *after, |evidence| self.finding(before, evidence))
                },
            )
            .collect();
        let only_variables = pairs.iter().all(|pair| pair.entry.id().is_none())
            && module.live_globals().any(|(_, global)| global.as_variable().is_some());
        let mut report = Report { title, ..Report::default() };
        for (examined, pair) in examined.into_iter().zip(pairs) {
            if only_variables || pair.entry.is_counted(&examined, Scope::Module) {
                report.tally.count(&examined, pair.entry.size(module, Scope::Module));
            }
            report
                .groups
                .extend(examined.into_finding().map(|finding| Group::alone(finding, self.strict)));
        }
        report
    }

    fn invalid(&self, before: &Loaded, evidence: Evidence, title: String) -> Report {
        let finding = self.finding(before, evidence);
        let mut tally = Tally::default();
        tally.count(
            &Examined::changed(Conclusion::Finding(finding.clone().into())),
            before.module.size(),
        );
        Report {
            title,
            tally,
            groups: vec![Group::alone(finding, self.strict)],
            ..Report::default()
        }
    }

    fn finding(&self, before: &Loaded, evidence: Evidence) -> Finding {
        Finding {
            evidence,
            before: before.module.clone(),
            after: None,
            function: None,
            subject: String::new(),
            release: None,
            pass: String::new(),
            run_line: None,
            target: before.target.clone(),
            space_map: None,
            rules: self.options().rules,
            origin: String::new(),
        }
    }
}
