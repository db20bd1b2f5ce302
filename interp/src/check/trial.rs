//! One input, on both sides.

use std::rc::Rc;

use miscomp_core::ir::GlobalId;

use super::Comparison;
use crate::{
    Input, Limit, Reason, Tolerance, UbKind, Witness,
    choices::Policy,
    machine::{Flow, Machine, Stop},
    memory::Violation,
    scene::{AFTER, BEFORE, Placement, Scene},
    shape::Shape,
    world::{Mismatch, Record, World},
};

/// What is compared.
pub struct Entry {
    /// Without functions, only the initializers are.
    pub functions: Option<[GlobalId; 2]>,
    pub results: [Rc<Shape>; 2],
    pub scene: Rc<Scene>,
}

/// What one input shows.
pub enum Trial {
    Allowed,
    Diverges(Box<Witness>),
    /// The sides differ, but something that is not modelled may account for it.
    Unexplained(Reason),
    Undecided(Reason),
}

/// A run of `after` that one run of `before` does not allow.
pub enum Departure {
    Undefined(Violation),
    Differs(Box<Mismatch>),
}

/// One run, as it can be made again.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub entry: &'a Entry,
    pub input: &'a Input,
    pub placement: &'a Placement,
    pub steps: u64,
}

/// A run of `before` that is not undefined.
pub struct Baseline {
    pub record: Rc<Record>,
    pub is_endless: bool,
    doubt: Option<Reason>,
    tolerance: Option<Tolerance>,
    forked: bool,
    steps: u64,
}

/// The paths through the forks of `before` that are tried before it is given up.
const MAX_PATHS: usize = 64;

impl Machine<'_> {
    fn perform(
        &mut self,
        side: usize,
        setting: Setting,
        policy: Policy,
        replay: Option<Rc<Record>>,
    ) -> Flow {
        let Setting { entry, input, placement, steps } = setting;
        self.world = World::new(input, placement.addresses.clone(), replay);
        self.stage(&entry.scene, placement, input, policy, steps)?;
        self.make_recorded_objects()?;
        let Some(functions) = entry.functions else {
            let exported = entry
                .scene
                .variables
                .iter()
                .enumerate()
                .filter(|(_, variable)| variable.exported && variable.ids[AFTER].is_some());
            self.result.clear();
            return self.observe_return(
                &entry.results[side],
                &exported.map(|(index, _)| Self::shared_object(index)).collect::<Vec<_>>(),
            );
        };
        let args = self.entry_arguments(functions[side], input)?;
        for _ in 0..=usize::from(input.twice) {
            self.call_entry(functions[side], &args, placement.launch)?;
            self.observe_return(&entry.results[side], &[])?;
        }
        self.check_no_write_was_dropped()
    }
}

impl Comparison<'_> {
    pub(super) fn run_before(
        &mut self,
        setting: Setting,
        policy: Policy,
    ) -> Result<Baseline, Reason> {
        let machine = &mut self.machines[BEFORE];
        let ended = machine.perform(BEFORE, setting, policy, None);
        self.spent.add(machine);
        let is_endless = match ended.map_err(|stop| *stop) {
            Ok(()) | Err(Stop::Halted | Stop::Exited(_)) => false,
            Err(Stop::Endless) => true,
            Err(Stop::Undecided(reason)) => return Err(reason),
            Err(Stop::Undefined(violation)) => {
                return Err(machine
                    .choices
                    .doubt
                    .take_if(|doubt| matches!(doubt, Reason::Unsupported(_)))
                    .unwrap_or(Reason::Undefined(violation.kind)));
            }
            Err(Stop::Barrier | Stop::Differs(_)) => {
                return Err(Reason::Undefined(UbKind::DivergentBarrier));
            }
        };
        let notes = &machine.notes;
        let tolerance = notes
            .poison_in_memory
            .then_some(Tolerance::PoisonInMemory)
            .or(notes.left_aperture.then_some(Tolerance::LeftAperture));
        if notes.integer_provenance.is_some() {
            // By the LangRef this run is undefined, but LLVM relies on it, so it may still allow one.
            machine.choices.doubt(|| Reason::Choices);
        }
        Ok(Baseline {
            record: Rc::new(std::mem::take(&mut machine.world.record)),
            is_endless,
            doubt: machine.choices.doubt.take(),
            tolerance,
            forked: machine.choices.forks() > 0,
            steps: machine.steps(),
        })
    }

    /// Runs `after` against a run of `before`. `None` means that it is allowed.
    pub(super) fn run_after(
        &mut self,
        setting: Setting,
        baseline: &Baseline,
        policy: Policy,
    ) -> Result<Option<Departure>, Reason> {
        let machine = &mut self.machines[AFTER];
        let mut ended = Ok(());
        for steps in
            [baseline.steps * 8 + 10_000, baseline.steps.max(setting.steps).saturating_mul(32)]
        {
            ended = machine.perform(
                AFTER,
                Setting { steps, ..setting },
                policy,
                Some(baseline.record.clone()),
            );
            self.spent.add(machine);
            if !ended
                .as_ref()
                .is_err_and(|stop| matches!(**stop, Stop::Undecided(Reason::Limit(Limit::Steps))))
            {
                break;
            }
        }
        let is_complete = machine.world.cursor == baseline.record.events.len();
        let ends = |how: &str| {
            Ok(Some(Departure::Differs(Box::new(machine.out_of_turn(how.to_owned(), true)))))
        };
        match ended.map_err(|stop| *stop) {
            Ok(()) | Err(Stop::Exited(_)) => Ok(None),
            Err(Stop::Endless) if is_complete && baseline.is_endless => Ok(None),
            Err(Stop::Endless) => ends("loops for ever"),
            Err(Stop::Halted) if is_complete && !baseline.is_endless => Ok(None),
            Err(Stop::Halted) => ends("calls a function that never returns"),
            Err(Stop::Undefined(violation)) => Ok(Some(Departure::Undefined(violation))),
            Err(Stop::Differs(mismatch)) => Ok(Some(Departure::Differs(mismatch))),
            Err(Stop::Undecided(reason)) => Err(reason),
            Err(Stop::Barrier) => Err(Reason::Undefined(UbKind::DivergentBarrier)),
        }
    }

    pub(super) fn trial(&mut self, entry: &Entry, input: &Input, steps: u64) -> Trial {
        let mut placement = match entry.scene.place(&self.pairing.spaces[BEFORE], input) {
            Ok(placement) => placement,
            Err(limit) => return Trial::Undecided(Reason::Limit(limit)),
        };
        let kernel = entry.functions.filter(|_| entry.scene.needs_launch);
        placement.launch = kernel.map(|functions| {
            input
                .launch
                .unwrap_or_default()
                .fitted_to(self.pairing.modules[BEFORE], functions[BEFORE])
        });
        let setting = Setting { entry, input, placement: &placement, steps };
        let mut trial = self.try_sample(setting, Policy::Zeros);
        // Where `before` was approximated, another sample may be the one that `after` took.
        if matches!(trial, Ok(Trial::Undecided(Reason::Choices)))
            && self.machines[BEFORE].choices.consulted
        {
            trial = self.try_sample(setting, Policy::Ones);
        }
        trial.unwrap_or_else(Trial::Undecided)
    }

    fn try_sample(&mut self, setting: Setting, sample: Policy) -> Result<Trial, Reason> {
        self.machines[BEFORE].choices.rewind();
        let baseline = self.run_before(setting, sample)?;
        if let Some(reason) = baseline.doubt.as_ref().filter(|doubt| doubt.rules_out_input()) {
            return Err(reason.clone());
        }
        let mut best = Trial::Undecided(Reason::Choices);
        for policy in [Policy::Zeros, Policy::Ones, Policy::Random(1), Policy::Random(2)] {
            let trial = match self.run_after(setting, &baseline, policy)? {
                None => self.accept(setting, &baseline),
                Some(departure) => self.convict(setting, sample, &baseline, policy, departure)?,
            };
            match trial {
                Trial::Diverges(_) | Trial::Unexplained(_) => return Ok(trial),
                _ if matches!(best, Trial::Undecided(_)) => best = trial,
                _ => {}
            }
            if !self.machines[AFTER].choices.consulted {
                break;
            }
        }
        Ok(best)
    }

    /// Judges a run of `after` that did not depart from `baseline`.
    fn accept(&mut self, setting: Setting, baseline: &Baseline) -> Trial {
        let after = &mut self.machines[AFTER];
        if let Some(reason) = after.world.unsure.take().or_else(|| {
            after.choices.doubt.take_if(|doubt| matches!(doubt, Reason::Unsupported(_)))
        }) {
            return Trial::Undecided(reason);
        }
        match after
            .notes
            .integer_provenance
            .filter(|_| baseline.doubt.is_none() && !baseline.forked)
        {
            Some(site) => Trial::Diverges(self.witness_of_lost_provenance(setting, baseline, site)),
            None => Trial::Allowed,
        }
    }

    /// Holds a run of `after` that departed from `first` against every other path of `before`.
    fn convict(
        &mut self,
        setting: Setting,
        sample: Policy,
        first: &Baseline,
        policy: Policy,
        departure: Departure,
    ) -> Result<Trial, Reason> {
        let mut doubt = first
            .doubt
            .clone()
            .or(self.machines[AFTER].choices.doubt.take())
            .or(setting.entry.scene.doubt.clone());
        let (mut tolerance, mut departure) = (first.tolerance, departure);
        if first.forked {
            self.machines[BEFORE].choices.rewind();
            self.run_before(setting, sample)?;
            let mut paths = 1;
            while self.machines[BEFORE].choices.advance() {
                if paths == MAX_PATHS {
                    doubt = doubt.or(Some(Reason::Choices));
                    break;
                }
                paths += 1;
                let other = self.run_before(setting, sample)?;
                if self.run_after(setting, &other, policy)?.is_none() {
                    return Ok(self.accept(setting, &other));
                }
                doubt = doubt.or(other.doubt).or(self.machines[AFTER].choices.doubt.take());
                tolerance = tolerance.or(other.tolerance);
            }
            if doubt.is_none() {
                // The witness is told from the first path.
                self.machines[BEFORE].choices.rewind();
                self.run_before(setting, sample)?;
                departure = self.run_after(setting, first, policy)?.unwrap_or(departure);
            }
        }
        Ok(match doubt {
            Some(reason @ (Reason::UnknownPromise(_) | Reason::Unsupported(_))) => {
                Trial::Unexplained(reason)
            }
            Some(reason) => Trial::Undecided(reason),
            None => Trial::Diverges(self.witness(
                setting,
                [sample, policy],
                first,
                departure,
                tolerance,
            )),
        })
    }
}
