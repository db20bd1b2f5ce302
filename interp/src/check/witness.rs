//! Puts a divergence in words.

use miscomp_core::ir::TypeId;

use super::{
    Comparison,
    trial::{Baseline, Departure, Setting},
};
use crate::{
    Difference, Site, Tolerance, UbKind, Witness,
    choices::Policy,
    scene::{AFTER, BEFORE},
    world::{EventKind, Mismatch, Shown},
};

impl Comparison<'_> {
    /// Both machines are as the two runs left them.
    pub(super) fn witness(
        &mut self,
        setting: Setting,
        policies: [Policy; 2],
        baseline: &Baseline,
        departure: Departure,
        tolerated: Option<Tolerance>,
    ) -> Box<Witness> {
        let [before, after] = &self.machines;
        let mut witness = Witness {
            tolerated,
            after_site: after.site(),
            ..self.plain_witness(setting, baseline, after.world.cursor)
        };
        match departure {
            Departure::Undefined(violation) => {
                witness.after = format!("is undefined: {}", after.describe_violation(&violation));
                witness.difference = Difference::UndefinedBehavior { rule: violation.kind };
            }
            Departure::Differs(mismatch) => {
                let Mismatch { difference, context, before: shown, after: found, bytes } =
                    *mismatch;
                let expected = match shown {
                    Shown::Scalar(seen) => Some(before.describe_scalar(&seen.field, &seen.words)),
                    Shown::Text(text) => Some(text),
                    Shown::NextEvent | Shown::Result => None,
                };
                witness.difference = difference;
                match (&mut witness.difference, expected, bytes) {
                    (Difference::Memory(memory), Some(expected), Some(places)) => {
                        memory.object = before.object_name(places[BEFORE].0);
                        let tell = |byte: &str| {
                            format!(
                                "leaves {byte} at {}+{} {context}",
                                memory.object, memory.offset
                            )
                            .trim_end()
                            .to_owned()
                        };
                        (witness.before, witness.after) = (tell(&expected), tell(&found));
                        self.find_writers(setting, policies, places, &mut witness);
                    }
                    (Difference::ReturnValue { .. }, ..) => {
                        witness.after = format!(
                            "returns {}",
                            after.describe(self.result_type(setting, AFTER), &after.result)
                        )
                    }
                    (_, Some(expected), _) => {
                        (witness.before, witness.after) =
                            (format!("{context} {expected}"), format!("{context} {found}"))
                    }
                    _ => witness.after = found,
                }
            }
        }
        witness.arguments = self.arguments(setting);
        Box::new(witness)
    }

    /// The witness of an access that is only defined if integers in memory carry pointers.
    pub(super) fn witness_of_lost_provenance(
        &mut self,
        setting: Setting,
        baseline: &Baseline,
        site: Site,
    ) -> Box<Witness> {
        Box::new(Witness {
            after: "is undefined: access through a pointer that was stored as an integer"
                .to_owned(),
            difference: Difference::UndefinedBehavior { rule: UbKind::WildAccess },
            tolerated: Some(Tolerance::IntegerProvenance),
            after_site: Some(site),
            ..Witness {
                arguments: self.arguments(setting),
                ..self.plain_witness(
                    setting,
                    baseline,
                    baseline.record.events.len().saturating_sub(1),
                )
            }
        })
    }

    /// A witness that says what `before` does at the event `cursor`.
    fn plain_witness(&self, setting: Setting, baseline: &Baseline, cursor: usize) -> Witness {
        let (machine, event) = (&self.machines[BEFORE], baseline.record.events.get(cursor));
        let before = match event.map(|event| &event.kind) {
            Some(EventKind::Return(observation)) => match self.result_type(setting, BEFORE) {
                TypeId::VOID => "returns".to_owned(),
                ty => format!("returns {}", machine.describe(ty, &observation.words())),
            },
            Some(kind) => kind.summary(),
            None if baseline.is_endless => "loops for ever".to_owned(),
            None => "calls a function that never returns".to_owned(),
        };
        Witness {
            function: setting
                .entry
                .functions
                .map_or("", |functions| machine.program.module.name_of(functions[BEFORE]))
                .to_owned(),
            input: crate::Input { launch: setting.placement.launch, ..setting.input.clone() },
            arguments: Vec::new(),
            before,
            after: String::new(),
            difference: Difference::Ending,
            tolerated: None,
            before_site: event
                .and_then(|event| event.site)
                .filter(|_| setting.entry.functions.is_some()),
            after_site: None,
        }
    }

    fn result_type(&self, setting: Setting, side: usize) -> TypeId {
        let module = self.pairing.modules[side];
        let signature = setting
            .entry
            .functions
            .and_then(|functions| module.ctx.signature(module.globals[functions[side]].value_ty));
        signature.map_or(TypeId::VOID, |signature| signature.result)
    }

    fn arguments(&mut self, setting: Setting) -> Vec<String> {
        let (machine, Some([entry, _])) = (&mut self.machines[BEFORE], setting.entry.functions)
        else {
            return Vec::new();
        };
        let (module, words) = (
            machine.program.module,
            machine.entry_arguments(entry, setting.input).unwrap_or_default(),
        );
        let mut rest = &words[..];
        let describe = |param: &miscomp_core::ir::Param| {
            let text = machine.describe(param.ty, rest);
            let taken = machine.program.shape(param.ty).map_or(0, |shape| shape.words as usize);
            rest = rest.get(taken..).unwrap_or_default();
            text
        };
        module.bodies[entry].params.iter().map(describe).collect()
    }

    /// Runs both sides again, to learn what last wrote the bytes that differ.
    fn find_writers(
        &mut self,
        setting: Setting,
        policies: [Policy; 2],
        places: [(crate::value::Prov, u64); 2],
        witness: &mut Witness,
    ) {
        if setting.entry.functions.is_none() {
            witness.after_site = None;
            return;
        }
        let cursor = self.machines[AFTER].world.cursor;
        for side in [BEFORE, AFTER] {
            self.machines[side].memory.watch = Some(places[side]);
        }
        self.machines[BEFORE].choices.rewind();
        if let Ok(baseline) = self.run_before(setting, policies[BEFORE])
            && self.run_after(setting, &baseline, policies[AFTER]).is_ok()
        {
            let writer = |side: usize| {
                self.machines[side]
                    .notes
                    .watched_writes
                    .iter()
                    .rfind(|(at, _)| *at <= cursor)
                    .map(|(_, site)| *site)
            };
            witness.before_site = writer(BEFORE).or(witness.before_site);
            witness.after_site = writer(AFTER).or(witness.after_site);
        }
        self.machines.iter_mut().for_each(|machine| machine.memory.watch = None);
    }
}
