//! Locals that live for a few statements.

use miscomp_core::ir::*;

use super::objects::Purpose;
use crate::{
    features::Feature,
    smith::{Object, Place, Smith, Val},
};

impl Smith<'_> {
    /// A local that is filled, worked on and read, perhaps between lifetime markers.
    pub fn temporary_statement(&mut self) {
        let (ty, mortal) = (self.object_ty(), self.has(Feature::Lifetimes));
        let by_call = self.frame.call_depth < 2 && self.sometimes(Feature::Helper);
        let local = self.forked(|smith| smith.blank_local(ty, Purpose::Writing, mortal));
        if by_call {
            self.fill_by_call(local);
        } else if self.sometimes(Feature::Uninitialized) {
            self.initialize_on_some_paths(local);
        } else {
            self.initialize(local, Purpose::Writing);
        }
        self.lend(local, |smith| smith.lifetime_marker("llvm.lifetime.end", local));
    }

    /// Takes a value from one object to another by way of a local, as a swap or an argument does.
    pub fn relay_statement(&mut self) {
        let ty = self.object_ty();
        let local = self.forked(|smith| smith.blank_local(ty, Purpose::Writing, false));
        let Some(middle) = local.place() else { return };
        let size = self.objects[middle.object].size;
        let is_padded = self.objects[middle.object].reserved != 0 && !self.holds_pointer(ty);
        let is_stored_whole = is_padded && self.dice.flip();
        // What it held before must not show through, in its padding either.
        if is_stored_whole && self.dice.flip() || self.sometimes(Feature::StoredPoison) {
            let stale = self.fallible(TypeId::I8);
            self.fill_with(local, stale, size, false);
        } else if self.dice.chance(40) {
            self.tile(local, false);
        }
        if is_stored_whole {
            self.store_new(local, ty);
            return self.copy_out(local);
        }
        if self.objects[middle.object].reserved == 0 || self.dice.chance(30) {
            // Whatever it was declared as, it holds mere bytes from here on.
            self.objects[middle.object] = Object::plain(size);
            self.overwrite(local, size);
            return self.copy_out(local);
        }
        let [from, to] = [(); 2].map(|()| self.new_object(ty, Purpose::Writing));
        let fits = |end: Val| end.place().is_some_and(|it| self.hold_the_same_type(it, middle));
        if fits(from) && fits(to) {
            self.copy(local, from, self.size_of(ty));
            self.copy(to, local, self.size_of(ty));
            self.drain(to);
        }
    }

    /// Writes some or all of a new object under a condition, which may be one that never holds.
    fn initialize_on_some_paths(&mut self, pointer: Val) {
        let Some(place) = pointer.place() else { return };
        self.objects[place.object].tracked = Some(self.next_tracked());
        if self.member_count(place.view) > 1 && self.dice.flip() {
            self.tile(pointer, true);
        }
        let is_number = self.is_int(place.view) && self.objects[place.object].max == Val::UNBOUNDED;
        // A value that dominates the join may be taken for what the other paths leave there.
        let early = (is_number && self.dice.flip()).then(|| self.fallible(place.view));
        let is_dead = self.sometimes(Feature::DeadCode);
        let condition = if is_dead { self.never() } else { self.condition() };
        self.provided(condition, |smith| {
            smith.frame.known.dead |= is_dead;
            if let Some(early) = early {
                return smith.store(early, pointer);
            }
            let partial = smith.member_count(place.view) > 1 && smith.dice.flip();
            smith.tile(pointer, partial);
        });
    }

    /// Writes a few statements around a new object, reads it, and as a rule forgets it. If it is
    /// mortal, `release` ends its life.
    pub fn lend(&mut self, pointer: Val, release: impl FnOnce(&mut Self)) {
        let (first, object) =
            (self.frame.known.vals.len(), pointer.place().map_or(0, |it| it.object));
        self.remember(pointer);
        self.nested(0, 3);
        if self.frame.known.vals.get(first).is_none_or(|it| it.value != pointer.value) {
            return;
        }
        self.drain(pointer);
        if self.objects[object].mortal {
            release(self);
        } else if self.dice.chance(30) {
            return;
        }
        let objects = &self.objects;
        let dies = |place: Place| {
            place.object == object || place.object > object && objects[place.object].mortal
        };
        self.frame.known.vals.retain(|val| !val.pointer.place.is_some_and(dies));
    }

    pub fn lifetime_marker(&mut self, name: &'static str, local: Val) {
        let size = local.place().map_or(0, |place| self.objects[place.object].size);
        let args = [self.int(TypeId::I64, size), local];
        self.intrinsic(name, &[local.ty], TypeId::VOID, &args[usize::from(self.since(22))..]);
    }
}
