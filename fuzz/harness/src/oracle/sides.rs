//! Two modules, each with the target and datalayout that it is to be read under.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use miscomp_core::{
    ir::{GlobalId, Linkage, Module},
    target::{SpaceMap, Target},
};
use miscomp_interp::{Comparison, Judgement, Options, Reason, Side, Verdict};

use super::{Conclusion, Entry, Examined};
use crate::{Evidence, Finding, interrupt, source::architecture};

pub struct Sides<'a> {
    before: &'a Module,
    /// Stands in for `before`, under the datalayout that the pass saw.
    relaid: Option<Module>,
    target: &'a Target,
    after: &'a Arc<Module>,
    after_target: Arc<Target>,
    options: Options,
}

/// Judges the entries of [`Sides`] on one thread. They share the code of what they call.
pub struct Judge<'s> {
    sides: &'s Sides<'s>,
    comparison: Option<Comparison<'s>>,
}

impl<'a> Sides<'a> {
    /// `target` is that of `before`.
    pub fn new(
        before: &'a Module,
        target: &'a Arc<Target>,
        after: &'a Arc<Module>,
        options: &Options,
    ) -> Self {
        let space_map = space_map_between(before, after, target, options.space_map.as_ref());
        let [old, new] = [before, after]
            .map(|module| architecture(module.triple.map(|triple| &module.ctx[triple])));
        let (after_target, relaid) = match &space_map {
            Some(map) => (map.to.clone(), None),
            None if old.is_some() && new.is_some() && old != new => (Target::of(after), None),
            None => (target.clone(), with_layout_of(before, after)),
        };
        Self {
            before,
            relaid,
            target,
            after,
            after_target,
            options: Options { space_map, ..options.clone() },
        }
    }

    /// Whether the same code may mean something else on the two sides.
    pub fn are_mapped(&self) -> bool {
        self.options.space_map.is_some()
    }

    pub fn judge(&self) -> Judge<'_> {
        Judge { sides: self, comparison: None }
    }
}

impl Judge<'_> {
    /// Judges `entry` against `counterpart`, as changed. `finding` supplies what the two modules do
    /// not tell.
    pub fn entry(
        &mut self,
        entry: &Entry,
        counterpart: Option<GlobalId>,
        finding: impl FnOnce(Evidence) -> Finding,
    ) -> Examined {
        let Sides { before, after, options, .. } = self.sides;
        let counterpart = counterpart.filter(|&id| !after.bodies[id].is_declaration());
        let judgement = match (entry, counterpart) {
            (Entry::Initializers, _) => self.ask(|comparison| comparison.check_initializers()),
            (Entry::Function { id, hints }, Some(other)) => self.ask(|comparison| {
                let judgement = comparison.check(*id, other, hints);
                comparison.forget(*id, other);
                judgement
            }),
            (Entry::Function { id, .. }, None) => {
                return Examined::changed(missing(before.globals[*id].linkage));
            }
        };
        let conclusion = match judgement.map(|judgement| judgement.verdict) {
            Ok(Verdict::Refines) => Conclusion::Sound,
            Ok(Verdict::Inconclusive(reason)) => Conclusion::Inconclusive(reason.to_string()),
            Ok(Verdict::Diverges(witness)) => Conclusion::Finding(Box::new(Finding {
                after: Some(Arc::clone(after)),
                function: entry.id().map(|id| before.name_of(id).to_owned()),
                space_map: options.space_map.clone(),
                ..finding(Evidence::Diverges(witness))
            })),
            Err(reason) => Conclusion::Inconclusive(reason.to_owned()),
        };
        Examined { conclusion, changed: true, after: counterpart.map(|id| (Arc::clone(after), id)) }
    }

    fn ask(
        &mut self,
        question: impl FnOnce(&mut Comparison<'_>) -> Judgement,
    ) -> Result<Judgement, &'static str> {
        interrupt::check().map_err(|_| "interrupted")?;
        let Sides { before, relaid, target, after, after_target, options } = self.sides;
        let mut comparison = self.comparison.take().unwrap_or_else(|| {
            let old = Side { module: relaid.as_ref().unwrap_or(before), target };
            Comparison::new(old, Side { module: after, target: after_target }, options)
        });
        // One program that the interpreter trips over must not end a night's campaign.
        let judgement = panic::catch_unwind(AssertUnwindSafe(|| question(&mut comparison)));
        self.comparison = judgement.is_ok().then_some(comparison);
        judgement.map_err(|_| "a bug in miscomp")
    }
}

/// The conclusion for an entry that has no code after the pass.
fn missing(linkage: Linkage) -> Conclusion {
    use Linkage::{AvailableExternally, LinkOnce, LinkOnceOdr};
    if linkage.is_local() || matches!(linkage, LinkOnce | LinkOnceOdr | AvailableExternally) {
        Conclusion::Discarded
    } else {
        Conclusion::Inconclusive(Reason::Unpaired.to_string())
    }
}

/// The map that relates the two sides: the user's, or the target's own. Neither applies if it would
/// change the datalayout and the pass did not.
fn space_map_between(
    before: &Module,
    after: &Module,
    target: &Target,
    given: Option<&SpaceMap>,
) -> Option<SpaceMap> {
    let kept_layout = before.ctx.layout().as_str() == after.ctx.layout().as_str();
    match given {
        Some(map) => {
            (!kept_layout || map.from.datalayout == map.to.datalayout).then(|| map.clone())
        }
        None if kept_layout => None,
        None => SpaceMap::default_for(target).filter(|map| Target::of(after).name == map.to.name),
    }
}

/// `before` as the pass saw it, if LLVM's reader inferred or upgraded its datalayout.
fn with_layout_of(before: &Module, after: &Module) -> Option<Module> {
    let layout = after.ctx.layout();
    (layout.as_str() != before.ctx.layout().as_str() && !layout.as_str().is_empty()).then(|| {
        let mut relaid = before.clone();
        relaid.ctx.set_layout(layout.clone());
        relaid
    })
}
