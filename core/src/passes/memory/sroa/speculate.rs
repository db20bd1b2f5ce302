//! Takes the addresses of slots out of phis and selects.
//!
//! Beside each such pointer runs an integer tag that says which address it holds. An access through
//! it becomes one direct access for each address. Loads from slots cannot trap, so they are all made
//! and the tag selects among them; any other access goes behind a `switch` on the tag.

use rustc_hash::FxHashMap;

use crate::{
    analysis::Cfg,
    builder::{Builder, Built},
    ir::*,
    passes::{
        edit::{add_block_like, byte_offset, rebuild},
        memory::slots::{Merged, Place, Slots, base_of},
        query::{Intrinsic, intrinsic},
    },
    ssa::Replacements,
};

const TAG: TypeId = TypeId::I32;
/// The tag of every pointer that is not into a slot. The pointer itself still carries those.
const FOREIGN: i128 = 0;

/// Returns whether there was such a pointer.
pub(super) fn speculate(b: &mut Builder, cfg: &Cfg, slots: &Slots) -> Built<bool> {
    // These must stay in the entry block, which a `switch` could end early.
    let tied = ["llvm.localescape", "llvm.gcroot", "llvm.experimental.convergence.entry"];
    if slots.merged.is_empty() || tied.iter().any(|name| b.module.find(name).is_some()) {
        return Ok(false);
    }
    hoist_slots(b.body_mut(), slots);
    let (tags, numbers, replacements) = Default::default();
    let mut this = Speculation { slots, tags, numbers, replacements };
    this.add_tags(b, cfg);
    rebuild(b, |b, inst| match slots.merged.get(&inst) {
        Some(merged) => this.split_pointer(b, inst, merged),
        None => this.split_access(b, inst).map(|value| {
            if value != inst.into() {
                this.replacements.replace(inst, value);
            }
        }),
    })?;
    this.replacements.apply(b.body_mut());
    Ok(true)
}

/// Puts the slots first, so that they stay in the entry block and precede every access.
fn hoist_slots(body: &mut Body, slots: &Slots) {
    let allocas: rustc_hash::FxHashSet<_> = slots.slots.values().map(|slot| slot.alloca).collect();
    let entry = body.order[0];
    body[entry].insts.sort_by_key(|inst| !allocas.contains(inst));
}

struct Speculation<'a> {
    slots: &'a Slots,
    /// The phi or `select` that computes the tag of each merged pointer.
    tags: FxHashMap<InstId, InstId>,
    /// The tag of each pointer that enters a merge.
    numbers: FxHashMap<InstId, i128>,
    replacements: Replacements,
}

impl Speculation<'_> {
    /// Makes the instruction for each tag, to be filled in once all exist.
    fn add_tags(&mut self, b: &mut Builder, cfg: &Cfg) {
        let insts = cfg.rpo().iter().flat_map(|&block| b.body()[block].insts.iter().copied());
        for inst in insts.filter(|inst| self.slots.merged.contains_key(inst)).collect::<Vec<_>>() {
            let kind = b.body()[inst].kind.clone();
            let tag = match base_of(b.module, &kind).and_then(Value::as_inst) {
                Some(base) => self.tags[&base],
                None => b.body_mut().insts.push(Inst::new(kind, TAG)),
            };
            self.tags.insert(inst, tag);
        }
    }

    fn number(&mut self, b: &mut Builder, entry: InstId) -> ConstId {
        let next = FOREIGN + 1 + self.numbers.len() as i128;
        b.ctx().int(TAG, *self.numbers.entry(entry).or_insert(next))
    }

    fn tag_of(&mut self, b: &mut Builder, pointer: Value) -> Value {
        match pointer.as_inst().map(|inst| (inst, self.tags.get(&inst))) {
            Some((_, Some(&tag))) => tag.into(),
            Some((inst, _)) if self.slots.private_place(pointer).is_some() => {
                self.number(b, inst).into()
            }
            _ => b.int(TAG, FOREIGN),
        }
    }

    /// Fills in the tag of a merged pointer, and leaves it only the foreign addresses.
    fn split_pointer(&mut self, b: &mut Builder, inst: InstId, merged: &Merged) -> Built<()> {
        let Inst { mut kind, ty, .. } = b.body()[inst].clone();
        let poison = b.ctx().poison(ty).into();
        if base_of(b.module, &kind).is_none() {
            // The pointer and each use of its tag must make the same choice for undef.
            if let InstKind::Select { condition, .. } = &mut kind {
                *condition = b.freeze(*condition)?;
            }
            let mut tag = kind.clone();
            tag.for_each_operand_mut(|operand| {
                if b.type_of(*operand) == ty {
                    *operand = self.tag_of(b, *operand);
                }
            });
            b.body_mut()[self.tags[&inst]].kind = tag;
            b.place(self.tags[&inst]);
            kind.for_each_operand_mut(|operand| {
                *operand = self.slots.private_place(*operand).map_or(*operand, |_| poison);
            });
            b.body_mut()[inst].kind = kind;
        }
        if merged.foreign {
            b.place(inst)
        } else {
            self.replacements.replace(inst, poison)
        }
        Ok(())
    }

    /// Inserts what takes the place of `inst`, and returns its value.
    fn split_access(&mut self, b: &mut Builder, inst: InstId) -> Built {
        let mut pointers = smallvec::SmallVec::<[InstId; 2]>::new();
        b.body()[inst].kind.for_each_operand(|operand| {
            pointers.extend(
                operand.as_inst().filter(|p| self.tags.contains_key(p) && !pointers.contains(p)),
            );
        });
        // Anything but an access is unreachable, or it would have let the slots escape.
        let kind = &b.body()[inst].kind;
        if pointers.is_empty() || !is_access(b.module, kind) {
            b.place(inst);
            return Ok(inst.into());
        }
        // What the metadata promises may hold only of the pointer as it was computed.
        self.dispatch(b, Inst { metadata: Attachments::new(), ..b.body()[inst].clone() }, &pointers)
    }

    /// Inserts `access` once for each address that each of `pointers` may hold.
    fn dispatch(&mut self, b: &mut Builder, access: Inst, pointers: &[InstId]) -> Built {
        let Some((&pointer, rest)) = pointers.split_first() else {
            return Ok(b.insert(access).into());
        };
        let (merged, tag) = (&self.slots.merged[&pointer], self.tags[&pointer].into());
        let layout = b.module.ctx.layout_of(access.ty);
        let is_safe = |&(_, place): &(InstId, Place)| {
            layout.fixed && self.slots.offset_within(place, layout.store_size).is_some()
        };
        if matches!(access.kind, InstKind::Load { .. })
            && !merged.foreign
            && merged.places.iter().all(is_safe)
        {
            return self.select_among_loads(b, access.ty, merged, tag);
        }
        let head = b.block();
        let choices = merged.places.iter().map(Some).chain(merged.foreign.then_some(None));
        let arms: Vec<_> =
            choices.map(|choice| (choice, add_block_like(b, head, "case"))).collect();
        let cases = arms[..arms.len() - 1]
            .iter()
            .filter_map(|&(choice, arm)| Some((self.number(b, choice?.0), arm)));
        let cases: Vec<_> = cases.collect();
        // Through an undef or poison pointer, a copy of no bytes is defined, unlike a branch.
        let tag = if access.kind.as_call().is_some() { b.freeze(tag)? } else { tag };
        b.switch(tag, arms[arms.len() - 1].1, &cases)?;
        let mut results = Vec::new();
        for (choice, arm) in arms {
            b.at_end(arm);
            let mut direct = access.clone();
            if let Some(&(_, place)) = choice {
                let address = self.address(b, place, b.body()[pointer].ty)?;
                direct.kind.for_each_operand_mut(|operand| {
                    *operand = if *operand == pointer.into() { address } else { *operand };
                });
            }
            results.push((self.dispatch(b, direct, rest)?, b.block()));
        }
        let join = add_block_like(b, head, "join");
        for &(_, last) in &results {
            b.at_end(last).br(join);
        }
        b.at_end(join);
        if access.ty == TypeId::VOID { Ok(results[0].0) } else { b.phi(access.ty, &results) }
    }

    fn select_among_loads(
        &mut self,
        b: &mut Builder,
        ty: TypeId,
        merged: &Merged,
        tag: Value,
    ) -> Built {
        let mut result = None;
        for &(entry, place) in &merged.places {
            let slot = &self.slots.slots[place.slot];
            let address = byte_offset(b, slot.alloca.into(), place.offset as u64)?;
            let loaded =
                b.load_with(ty, address, Access::plain(slot.align.at_offset(place.offset as u64)))?;
            result = Some(match result {
                None => loaded,
                Some(otherwise) => {
                    let number = self.number(b, entry).into();
                    let is_this = b.icmp(IntPredicate::Eq, tag, number)?;
                    b.select(is_this, loaded, otherwise)?
                }
            });
        }
        Ok(result.expect("a merged pointer has a place"))
    }

    /// A place as a pointer of type `ty`. It may lie outside its slot.
    fn address(&self, b: &mut Builder, place: Place, ty: TypeId) -> Built {
        let mut address = self.slots.slots[place.slot].alloca.into();
        if b.type_of(address) != ty {
            address = b.cast(CastOp::AddrSpaceCast, address, ty)?;
        }
        let offset = b.int(TypeId::I64, place.offset.into());
        if place.offset == 0 { Ok(address) } else { b.gep(TypeId::I8, address, &[offset]) }
    }
}

fn is_access(module: &Module, kind: &InstKind) -> bool {
    matches!(kind, InstKind::Load { .. } | InstKind::Store { .. })
        || matches!(intrinsic(module, kind), Some((Intrinsic::Copy | Intrinsic::Fill, _)))
}
