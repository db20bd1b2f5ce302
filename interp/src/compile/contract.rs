//! What the attributes of a call and of its callee promise about the call as a whole.

use std::rc::Rc;

use miscomp_core::ir::{
    Attr, AttrFlag, AttrSet, Attributes, Captures, Context, GlobalId, MemoryEffects, ModRef,
    TypeAttr,
};

use super::Program;
use crate::memory::Terms;

bitflags::bitflags! {
    /// The function attributes that are enforced, other than those on memory.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Promises: u16 {
        const NO_RETURN = 1 << 0;
        const WILL_RETURN = 1 << 1;
        const MUST_PROGRESS = 1 << 2;
        const NO_FREE = 1 << 3;
        const NO_SYNC = 1 << 4;
        const NO_RECURSE = 1 << 5;
        const SPECULATABLE = 1 << 6;
        /// The `tail` marker: the callee leaves the caller's stack alone.
        const TAIL = 1 << 7;
        /// `noalias` on the result.
        const ALLOCATES = 1 << 8;
    }
}

/// The promises of one call.
#[derive(Clone, Debug)]
pub struct Contract {
    pub effects: MemoryEffects,
    pub promises: Promises,
    pub params: Vec<ParamContract>,
    pub returned: Option<usize>,
    /// Whether any parameter is copied or lent.
    pub binds_params: bool,
    /// The bytes that the result is promised to point to, and their alignment.
    pub result_bytes: (u64, u64),
    /// A value in the range that is promised of the result, and the number of values from it on.
    pub result_range: Option<(u64, u64)>,
    /// Whether some values are ruled out as the result.
    pub constrains_result: bool,
}

/// The promises about one argument.
#[derive(Clone, Debug, Default)]
pub struct ParamContract {
    /// The size and alignment of the copy.
    pub byval: Option<(u64, u64)>,
    /// With the function's access to argument memory folded in.
    pub terms: Terms,
    /// Whether the callee sees it through a loan.
    pub is_lent: bool,
}

/// What a contract is made from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub site: Attributes,
    pub callee: Option<GlobalId>,
    pub args: usize,
    pub tail: bool,
    /// Whether operand bundles may add to the callee's own effects.
    pub bundled: bool,
}

impl Program<'_> {
    /// The contract of a call from outside.
    pub fn entry_contract(&mut self, function: GlobalId) -> Rc<Contract> {
        let args = self.module.bodies[function].params.len();
        self.contract(Key {
            site: Attributes::default(),
            callee: Some(function),
            args,
            tail: false,
            bundled: false,
        })
    }

    pub(super) fn contract(&mut self, key: Key) -> Rc<Contract> {
        let module = self.module;
        let contract = self.contracts.entry(key).or_insert_with_key(|key| {
            let own = key.callee.and_then(|callee| module.globals[callee].as_function());
            Rc::new(Contract::new(
                &module.ctx,
                key,
                own.map_or(&Attributes::default(), |own| &own.attrs),
            ))
        });
        contract.clone()
    }
}

impl Contract {
    fn new(ctx: &Context, key: &Key, own: &Attributes) -> Self {
        let function = [&ctx[key.site.function], &ctx[own.function]];
        let mut effects = MemoryEffects::uniform(ModRef::all());
        function[..if key.bundled { 1 } else { 2 }]
            .iter()
            .for_each(|set| narrow(&mut effects, set));

        let mut promises = Promises::empty();
        for (flag, promise) in [
            (AttrFlag::NoReturn, Promises::NO_RETURN),
            (AttrFlag::WillReturn, Promises::WILL_RETURN),
            (AttrFlag::MustProgress, Promises::MUST_PROGRESS),
            (AttrFlag::NoFree, Promises::NO_FREE),
            (AttrFlag::NoSync, Promises::NO_SYNC),
            (AttrFlag::NoRecurse, Promises::NO_RECURSE),
            (AttrFlag::Speculatable, Promises::SPECULATABLE),
        ] {
            promises.set(promise, function.iter().any(|set| set.has(flag)));
        }
        promises.set(Promises::TAIL, key.tail);
        let results = [key.site.result, own.result];
        promises
            .set(Promises::ALLOCATES, results.iter().any(|&set| ctx[set].has(AttrFlag::NoAlias)));

        let sets = |index| [&ctx[key.site.param(index)], &ctx[own.param(index)]];
        let params: Vec<_> =
            (0..key.args).map(|index| ParamContract::new(ctx, sets(index), &effects)).collect();
        let result = super::Rule::of_attributes(ctx, &results);
        let range = result.ranges.first().and_then(|union| union.first());
        Self {
            effects,
            promises,
            returned: (0..key.args)
                .find(|&index| sets(index).iter().any(|set| set.has(AttrFlag::Returned))),
            binds_params: params.iter().any(|param| param.is_lent || param.byval.is_some()),
            params,
            result_bytes: (
                result.dereferenceable.max(result.dereferenceable_or_null),
                result.align,
            ),
            constrains_result: result.may_poison()
                || result.dereferenceable | result.dereferenceable_or_null > 0,
            result_range: range.map(|(start, end)| (start.word(0), (end - start).word(0))),
        }
    }
}

/// Takes from `effects` what the attributes rule out, in the spellings of any release.
fn narrow(effects: &mut MemoryEffects, attrs: &AttrSet) {
    let allowed = attrs.iter().filter_map(MemoryEffects::allowed_by);
    *effects = allowed.fold(*effects, MemoryEffects::intersection);
}

impl ParamContract {
    fn new(ctx: &Context, sets: [&AttrSet; 2], effects: &MemoryEffects) -> Self {
        let (mut terms, mut align) = (Terms::default(), None);
        for attr in sets.iter().flat_map(|set| set.iter()) {
            match *attr {
                Attr::Flag(AttrFlag::NoAlias) => terms.noalias = true,
                Attr::Flag(AttrFlag::NoFree) => terms.nofree = true,
                Attr::Flag(AttrFlag::DeadOnReturn) => terms.dead_on_return = true,
                Attr::Other { name, .. } if ctx[name] == *"dead_on_return" => {
                    terms.dead_on_return = true
                }
                Attr::Flag(AttrFlag::NoCapture) => {
                    (terms.captures, terms.captures_by_return) =
                        (Captures::empty(), Captures::empty())
                }
                Attr::Flag(flag) => {
                    terms.access &= ModRef::allowed_by(flag).unwrap_or(ModRef::all())
                }
                Attr::Captures { other, result } => {
                    terms.captures &= other;
                    terms.captures_by_return &= other | result;
                }
                Attr::Initializes(ref ranges) => terms.initializes = ranges.clone(),
                Attr::Align(stated) => align = align.max(Some(stated)),
                _ => {}
            }
        }
        let copied =
            sets.iter().find_map(|set| set.typed(TypeAttr::ByVal)).map(|ty| ctx.layout_of(ty));
        let byval =
            copied.map(|layout| (layout.alloc_size, align.unwrap_or(layout.align.abi).bytes()));
        // The copy is the callee's own: LLVM infers memory attributes without counting writes to it.
        if byval.is_none() {
            terms.access &= effects.argument;
        }
        let is_lent = terms != Terms::default() || !effects.other.is_all();
        Self { byval, terms, is_lent }
    }
}
