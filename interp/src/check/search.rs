//! The search for inputs: hints first, then all of a small space, then mutations of those inputs
//! that got somewhere, steered by the operands of comparisons.

use std::{
    borrow::Cow,
    collections::VecDeque,
    hash::{BuildHasher, Hash},
    rc::Rc,
};

use miscomp_core::ir::{ApInt, ConstKind, GlobalId, InstKind, Module};
use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_xoshiro::Xoshiro256PlusPlus;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::{
    Input, Scalar,
    compile::Rule,
    machine::Machine,
    memory::Spaces,
    scene::{BEFORE, Pairing, Scene},
    shape::{Field, Shape},
};

/// One scalar of one parameter.
#[derive(Debug)]
pub struct Slot {
    pub param: usize,
    pub lane: usize,
    pub field: Field,
    pub rule: Rc<Rule>,
    /// Whether it has to point to an object.
    pub needs_object: bool,
}

/// The most bits of arguments whose every setting is tried, given the effort.
const MAX_ENUMERATED_BITS: u32 = 16;
const MAX_CONSTANTS: usize = 256;
const MAX_STEERED: usize = 512;
/// So many inputs in a row that were tried before mean that there are no others.
const MAX_REPEATS: usize = 40;

pub struct Search<'a, 'm> {
    pub(super) spaces: Spaces<'m>,
    pub(super) module: &'m Module,
    pub(super) scene: Rc<Scene>,
    pub(super) rng: Xoshiro256PlusPlus,
    pub(super) slots: Vec<Slot>,
    pub(super) constants: Vec<ApInt>,
    /// Whether some run has called an outside function.
    pub(super) calls_out: bool,
    functions: [(&'m Module, GlobalId); 2],
    hints: std::slice::Iter<'a, Input>,
    is_hint: bool,
    /// The inputs that are still to be made up.
    left: u32,
    /// The settings of a small space that are still to be tried.
    settings: Option<std::ops::Range<u64>>,
    is_prepared: bool,
    /// The inputs that were decided and reached something new.
    corpus: Vec<Input>,
    steered: VecDeque<Input>,
    /// Hashes of the inputs tried and the comparisons followed.
    seen: FxHashSet<u64>,
}

impl<'a, 'm> Search<'a, 'm> {
    pub fn new(
        pairing: &Pairing<'m>,
        functions: [GlobalId; 2],
        scene: Rc<Scene>,
        hints: &'a [Input],
        inputs: u32,
        seed: u64,
    ) -> Self {
        Self {
            spaces: pairing.spaces[BEFORE],
            module: pairing.modules[BEFORE],
            scene,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            slots: Vec::new(),
            constants: Vec::new(),
            calls_out: false,
            functions: [0, 1].map(|side| (pairing.modules[side], functions[side])),
            hints: hints.iter(),
            is_hint: true,
            left: inputs.saturating_sub(hints.len() as u32),
            settings: None,
            is_prepared: false,
            corpus: Vec::new(),
            steered: VecDeque::new(),
            seen: FxHashSet::default(),
        }
    }

    /// Learns the parameters and the constants, once hints are not enough.
    fn prepare(&mut self) {
        let (module, entry) = self.functions[BEFORE];
        let attrs = module.globals[entry].as_function().map(|function| &function.attrs);
        for (param, declared) in module.bodies[entry].params.iter().enumerate() {
            let rule = Rc::new(Rule::of_attributes(
                &module.ctx,
                attrs.map(|attrs| attrs.param(param)).as_slice(),
            ));
            let needs_object = super::leaks::may_break_captures(module, entry, param);
            let fields =
                Shape::of(&module.ctx, declared.ty).map(|shape| shape.fields).unwrap_or_default();
            self.slots.extend(fields.into_iter().enumerate().map(|(lane, field)| Slot {
                param,
                lane,
                field,
                rule: rule.clone(),
                needs_object,
            }));
        }
        for (module, function) in self.functions {
            let (body, limit) =
                (&module.bodies[function], self.constants.len() + MAX_CONSTANTS / 2);
            for (_, inst) in body.placed() {
                if let InstKind::Switch { cases, .. } = &body[inst].kind {
                    cases.iter().for_each(|&(case, _)| self.add_constant(module, case, limit));
                }
                body[inst].kind.for_each_operand(|operand| {
                    operand
                        .as_const()
                        .into_iter()
                        .for_each(|constant| self.add_constant(module, constant, limit))
                });
            }
        }
        let bits: u32 = self
            .slots
            .iter()
            .map(|slot| if slot.field.is_pointer() { u32::MAX } else { slot.field.width })
            .fold(0, u32::saturating_add);
        let affordable =
            if self.left >= 256 { MAX_ENUMERATED_BITS } else { self.left.max(1).ilog2() };
        self.settings = (bits <= affordable && bits > 0).then(|| 0..1 << bits);
        self.is_prepared = true;
    }

    fn add_constant(&mut self, module: &Module, constant: miscomp_core::ir::ConstId, limit: usize) {
        match &module.ctx[constant].kind {
            _ if self.constants.len() >= limit => {}
            ConstKind::Int(bits) | ConstKind::Float(bits) => {
                if self.is_new(bits) {
                    self.constants.push(bits.clone());
                }
            }
            kind => kind.for_each_operand(|inner| self.add_constant(module, inner, limit)),
        }
    }

    fn is_new(&mut self, thing: impl Hash) -> bool {
        self.seen.insert(FxBuildHasher.hash_one(thing))
    }

    /// Hints are tried as they are.
    pub fn may_repair(&self) -> bool {
        !self.is_hint
    }

    /// The next input. `is_tired` says that the entry has had its share of steps.
    pub fn next(&mut self, is_tired: bool) -> Option<Cow<'a, Input>> {
        if let Some(hint) = self.hints.next() {
            return Some(Cow::Borrowed(hint));
        }
        self.is_hint = false;
        if is_tired { None } else { self.made_up().map(Cow::Owned) }
    }

    fn made_up(&mut self) -> Option<Input> {
        if !self.is_prepared && self.left > 0 {
            self.prepare();
        }
        if self.left == 0 {
            return self.next_setting();
        }
        self.left -= 1;
        for _ in 0..MAX_REPEATS {
            let is_steered = self.rng.random_bool(0.5);
            let input = match (
                self.steered.pop_front_if(|_| is_steered),
                self.corpus.choose(&mut self.rng).cloned(),
            ) {
                (Some(input), _) => input,
                (None, Some(base)) if self.rng.random_bool(0.85) => self.mutated(base),
                _ => self.fresh(self.corpus.is_empty()),
            };
            if self.is_new(&input) {
                return Some(input);
            }
        }
        self.left = 0;
        self.next_setting()
    }

    /// The next setting of a small space of arguments.
    fn next_setting(&mut self) -> Option<Input> {
        let mut bits = self.settings.as_mut()?.next()?;
        let mut input = self.corpus.first().cloned().unwrap_or_default();
        for slot in &self.slots {
            *slot.of(&mut input) = Scalar::Bits(ApInt::new(slot.field.width, bits.into()));
            bits >>= slot.field.width;
        }
        Some(input)
    }

    /// Takes note of how the last input fared.
    pub fn learn(
        &mut self,
        input: Cow<'_, Input>,
        machines: &[Machine; 2],
        is_decided: bool,
        is_new: bool,
    ) {
        if self.left == 0 {
            return;
        }
        let (before, mut input) = (&machines[BEFORE], input.into_owned());
        self.calls_out |= before.world.calls > 0;
        let comparisons = machines
            .iter()
            .take(1 + usize::from(is_decided))
            .flat_map(|machine| &machine.notes.comparisons);
        if (is_new || self.rng.random_ratio(1, 8))
            && !before.notes.comparisons.is_empty() | is_decided
        {
            if !self.is_prepared {
                self.prepare();
            }
            input.results =
                before.world.produced.iter().take(16).cloned().map(Scalar::Bits).collect();
            for (a, b) in comparisons {
                if self.steered.len() < MAX_STEERED && self.is_new((a, b)) {
                    let steered = [self.steer(&input, a, b), self.steer(&input, b, a)];
                    steered.into_iter().flatten().for_each(|input| {
                        if is_new {
                            self.steered.push_front(input)
                        } else {
                            self.steered.push_back(input)
                        }
                    });
                }
            }
        }
        if self.is_prepared && (is_new || self.rng.random_ratio(1, 8)) {
            let mut mended = input.clone();
            if self.repair(&mut mended, before, 0) {
                self.steered.push_front(mended);
            }
        }
        if is_decided && is_new {
            for slot in (0..self.slots.len().min(16))
                .filter(|&slot| self.may_be_undefined(slot))
                .collect::<Vec<_>>()
            {
                for value in [Scalar::Poison, Scalar::Undef] {
                    let mut spoiled = input.clone();
                    *self.slots[slot].of(&mut spoiled) = value;
                    self.steered.push_back(spoiled);
                }
            }
        }
        if is_decided && (is_new || self.corpus.len() < 4) {
            self.corpus.push(input);
        }
    }
}

impl Slot {
    /// Its place in an input, which is made if need be.
    pub fn of<'a>(&self, input: &'a mut Input) -> &'a mut Scalar {
        if input.args.len() <= self.param {
            input.args.resize(self.param + 1, Vec::new());
        }
        let lanes = &mut input.args[self.param];
        if lanes.len() <= self.lane {
            lanes.resize(self.lane + 1, Scalar::Null);
        }
        &mut lanes[self.lane]
    }
}
