//! The refinement check.
//!
//! A divergence is reported only when holding a legal run of `after` that no legal run of `before`
//! allows. A run of `before` covers its choices with masks, and with forks where one decides a
//! branch. A run of `after` is one legal run. So a mismatch convicts `after` if it holds against
//! every fork, none of which is undefined or in doubt. Anything less decides nothing.

mod leaks;
mod mutate;
mod repair;
mod search;
mod trial;
mod witness;

use std::rc::Rc;

use miscomp_core::{
    Release,
    ir::{GlobalId, Module},
    target::{SpaceMap, Target},
};

use self::{
    search::Search,
    trial::{Entry, Trial},
};
use crate::{
    Input, Judgement, Limit, Reason, Verdict,
    choices::Role,
    compile::Instrument,
    machine::Machine,
    scene::{AFTER, BEFORE, Pairing},
    shape::{Kind, Shape},
};

/// A module that the verifier accepts, and the target that it runs on.
#[derive(Clone, Copy, Debug)]
pub struct Side<'m> {
    pub module: &'m Module,
    pub target: &'m Target,
}

/// How hard to look at one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// The inputs to try, hints included. From 32 on, coverage and comparisons steer the search.
    pub inputs: u32,
    /// The instructions that one run may execute at first.
    pub steps: u64,
}

impl Effort {
    /// For generated programs, which come with inputs of their own.
    pub const QUICK: Self = Self { inputs: 4, steps: 20_000 };
    /// For users' files.
    pub const THOROUGH: Self = Self { inputs: 1000, steps: 100_000 };

    fn is_steered(self) -> bool {
        self.inputs >= 32
    }
}

impl Default for Effort {
    fn default() -> Self {
        Self::THOROUGH
    }
}

/// The settings of a comparison.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The release whose rules apply where they have changed.
    pub rules: Release,
    /// Seeds the search for inputs.
    pub seed: u64,
    pub effort: Effort,
    /// Relates the address spaces of the two sides, if a pass has renumbered them.
    pub space_map: Option<SpaceMap>,
}

/// How many more steps a run gets that has used up its first, if nothing else decides its entry.
const SECOND_WIND: u64 = 100;
/// The same for `main`, which is a whole program.
const WHOLE_PROGRAM: u64 = 10_000;

/// Two modules, ready to have their entries compared. Functions are compiled once, when first run.
pub struct Comparison<'m> {
    machines: [Machine<'m>; 2],
    pairing: Pairing<'m>,
    effort: Effort,
    seed: u64,
    spent: Spent,
}

/// What the runs of the current entry have taken.
#[derive(Default)]
struct Spent {
    steps: u64,
    work: u64,
}

impl Spent {
    fn add(&mut self, machine: &Machine) {
        self.steps += machine.steps();
        self.work += machine.work();
    }
}

impl<'m> Comparison<'m> {
    /// The two sides may be the same module.
    pub fn new(before: Side<'m>, after: Side<'m>, options: &Options) -> Self {
        let instrument =
            if options.effort.is_steered() { Instrument::Probes } else { Instrument::None };
        let machines = [(before, Role::Before), (after, Role::After)]
            .map(|(side, role)| Machine::new(side, options.rules, role, instrument));
        let renumbered =
            options.space_map.as_ref().map(|map| map.pairs.clone()).unwrap_or_default();
        let pairing = Pairing::new(
            [before.module, after.module],
            machines.each_ref().map(|machine| machine.memory.spaces),
            renumbered,
        );
        Self {
            machines,
            pairing,
            effort: options.effort,
            seed: options.seed,
            spent: Spent::default(),
        }
    }

    /// Seeds the searches that follow.
    pub fn set_seed(&mut self, seed: u64) {
        self.seed = seed;
    }

    /// Tries all `hints`, and then searches for inputs until the effort is spent.
    pub fn check(&mut self, before: GlobalId, after: GlobalId, hints: &[Input]) -> Judgement {
        self.judge(before, after, hints, self.effort.inputs)
    }

    /// Tries one input.
    pub fn replay(&mut self, before: GlobalId, after: GlobalId, input: &Input) -> Judgement {
        self.judge(before, after, std::slice::from_ref(input), 0)
    }

    /// Frees the code of two entries that are done with, while it is still in the cache. A later call
    /// of one compiles it again.
    pub fn forget(&mut self, before: GlobalId, after: GlobalId) {
        self.machines[BEFORE].program.forget(before);
        self.machines[AFTER].program.forget(after);
    }

    /// Compares the first contents of the variables that other modules can name.
    pub fn check_initializers(&mut self) -> Judgement {
        let module = self.pairing.modules[BEFORE];
        let defined = module.live_globals().filter(|(_, global)| {
            !global.linkage.is_local()
                && global.as_variable().is_some_and(|variable| variable.initializer.is_some())
        });
        let roots: Vec<_> = defined.map(|(id, _)| (BEFORE, id)).collect();
        let entry = Entry {
            functions: None,
            scene: Rc::new(self.pairing.scene(&roots)),
            results: Default::default(),
        };
        let mut tally = Tally::default();
        self.spent = Spent::default();
        tally.add(self.trial(&entry, &Input::default(), u64::MAX));
        tally.judgement(self.spent.steps)
    }

    fn entry(&mut self, before: GlobalId, after: GlobalId) -> Result<Entry, Reason> {
        let mut shapes =
            [BEFORE, AFTER].into_iter().zip([before, after]).map(|(side, function)| {
                let program = &mut self.machines[side].program;
                let module = program.module;
                let signature = module
                    .ctx
                    .signature(module.globals[function].value_ty)
                    .filter(|_| !module.bodies[function].is_declaration());
                let signature = signature.ok_or(Reason::Unpaired)?;
                [&signature.result]
                    .into_iter()
                    .chain(&signature.params)
                    .map(|&ty| program.shape(ty))
                    .collect::<Result<Vec<_>, _>>()
            });
        let (old, new) =
            (shapes.next().ok_or(Reason::Unpaired)??, shapes.next().ok_or(Reason::Unpaired)??);
        let scene = Rc::new(self.pairing.scene(&[(BEFORE, before), (AFTER, after)]));
        let corresponds = |(old, new): (&Rc<Shape>, &Rc<Shape>)| {
            let alike = old.fields.iter().zip(&new.fields).all(|(old, new)| match old.kind {
                Kind::Ptr(space) => new.kind == Kind::Ptr(scene.space_on(AFTER, space)),
                kind => (kind, old.width) == (new.kind, new.width),
            });
            alike && old.fields.len() == new.fields.len()
        };
        if old.len() != new.len() || !old.iter().zip(&new).all(corresponds) {
            return Err(Reason::Unpaired);
        }
        Ok(Entry {
            functions: Some([before, after]),
            results: [old[0].clone(), new[0].clone()],
            scene,
        })
    }

    fn judge(
        &mut self,
        before: GlobalId,
        after: GlobalId,
        hints: &[Input],
        inputs: u32,
    ) -> Judgement {
        let mut tally = Tally::default();
        self.spent = Spent::default();
        let entry = match self.entry(before, after) {
            Ok(entry) => entry,
            Err(reason) => {
                return Judgement {
                    verdict: Verdict::Inconclusive(reason),
                    decided: 0,
                    tried: 0,
                    steps: 0,
                };
            }
        };
        let (mut steps, mut exhausted) = (self.effort.steps, None);
        let mut search = Search::new(
            &self.pairing,
            [before, after],
            entry.scene.clone(),
            hints,
            inputs,
            self.seed,
        );
        let budget = u64::from(inputs.max(64)) * steps / 40;
        while !tally.is_convicted()
            && let Some(mut input) = search.next(self.spent.work > budget)
        {
            let coverage = self.machines.each_ref().map(|machine| machine.coverage);
            let mut trial = self.trial(&entry, &input, steps);
            for round in 0..if search.may_repair() { repair::MAX_ROUNDS } else { 0 } {
                if !matches!(trial, Trial::Undecided(Reason::Undefined(_)))
                    || !search.repair(input.to_mut(), &self.machines[BEFORE], round)
                {
                    break;
                }
                trial = self.trial(&entry, &input, steps);
            }
            if matches!(trial, Trial::Undecided(Reason::Limit(Limit::Steps))) {
                exhausted.get_or_insert_with(|| Input::clone(&input));
                // Inputs that loop for long must not starve those that do not.
                steps = (steps * 3 / 4).max(self.effort.steps / 32);
            }
            let is_new = coverage != self.machines.each_ref().map(|machine| machine.coverage);
            search.learn(input, &self.machines, !matches!(trial, Trial::Undecided(_)), is_new);
            tally.add(trial);
        }
        if let Some(input) = exhausted.filter(|_| tally.decided == 0) {
            let factor = if self.pairing.modules[BEFORE].name_of(before) == "main"
                && self.effort.is_steered()
            {
                WHOLE_PROGRAM
            } else {
                SECOND_WIND
            };
            tally.add(self.trial(&entry, &input, self.effort.steps.saturating_mul(factor)));
        }
        tally.judgement(self.spent.steps)
    }
}

/// The trials of one entry.
#[derive(Default)]
struct Tally {
    tried: u32,
    decided: u32,
    witness: Option<Box<crate::Witness>>,
    /// Why a difference that was seen could not be judged.
    unexplained: Option<Reason>,
    reasons: Vec<(Reason, u32)>,
}

impl Tally {
    fn is_convicted(&self) -> bool {
        self.witness.as_ref().is_some_and(|witness| witness.tolerated.is_none())
    }

    fn add(&mut self, trial: Trial) {
        self.tried += 1;
        match trial {
            Trial::Allowed => self.decided += 1,
            Trial::Diverges(witness) => {
                self.decided += 1;
                if self.witness.is_none() || witness.tolerated.is_none() {
                    self.witness = Some(witness);
                }
            }
            Trial::Unexplained(reason) => self.unexplained = Some(reason),
            Trial::Undecided(reason) => {
                match self.reasons.iter_mut().find(|(known, _)| *known == reason) {
                    Some((_, count)) => *count += 1,
                    None => self.reasons.push((reason, 1)),
                }
            }
        }
    }

    fn judgement(self, steps: u64) -> Judgement {
        // That `before` is undefined on random inputs says least about what is missing.
        let telling = self
            .reasons
            .into_iter()
            .max_by_key(|(reason, count)| (!matches!(reason, Reason::Undefined(_)), *count));
        let verdict = match (self.witness, self.unexplained) {
            (Some(witness), _) => Verdict::Diverges(witness),
            (None, Some(reason)) => Verdict::Inconclusive(reason),
            (None, None) if self.decided > 0 => Verdict::Refines,
            (None, None) => {
                Verdict::Inconclusive(telling.map_or(Reason::Choices, |(reason, _)| reason))
            }
        };
        Judgement { verdict, decided: self.decided, tried: self.tried, steps }
    }
}
