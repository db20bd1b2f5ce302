//! What waits for the end of the file.

use super::*;

impl Reader<'_, '_> {
    pub(super) fn finish(&mut self) -> Read<()> {
        self.check_references()?;
        self.check_structs()?;
        self.fill_alignments();
        self.apply_groups()?;
        self.upgrade_intrinsics()?;
        self.sort_globals();
        Ok(())
    }

    /// Fails at the first use of anything that was never defined, apart from intrinsics.
    pub(super) fn check_references(&self) -> Read<()> {
        let is_intrinsic = |global| self.module.name_of(global).starts_with("llvm.");
        let globals = self.globals.iter().filter(|(_, entry)| !is_intrinsic(entry.id));
        let blocks = self.block_addresses.values().flat_map(|blocks| blocks.values());
        let awaited = (globals.map(|(_, entry)| entry.awaited))
            .chain(self.types.iter().map(|(_, entry)| entry.awaited))
            .chain(self.nodes.iter().map(|(_, entry)| entry.awaited))
            .chain(self.comdats.iter().map(|(_, entry)| entry.awaited))
            .chain(blocks.map(|entry| entry.awaited));
        awaited.flatten().min().map_or(Ok(()), |at| self.undefined(at))
    }

    fn fill_alignments(&mut self) {
        let Module { ctx, bodies, triple, .. } = &mut *self.module;
        let is_ambiguous = triple.is_some() && ctx.layout().as_str().is_empty();
        if is_ambiguous {
            self.omitted_aligns.sort_unstable();
        }
        for &(function, inst) in &self.omitted_aligns {
            memory::fill_alignment(ctx, &mut bodies[function], inst);
            bodies[function].omitted_aligns.extend(is_ambiguous.then_some(inst));
        }
    }

    /// As in LLVM, a group that is never defined is empty.
    fn apply_groups(&mut self) -> Read<()> {
        let Module { ctx, globals, bodies, .. } = &mut *self.module;
        let mut merged = FxHashMap::default();
        for &((global, inst), group, at) in &self.group_uses {
            let attrs = match (inst, &mut globals[global].kind) {
                (Some(inst), _) => {
                    bodies[global][inst].kind.as_call_mut().map(|call| &mut call.attrs.function)
                }
                (None, GlobalKind::Function(function)) => Some(&mut function.attrs.function),
                (None, GlobalKind::Variable(variable)) => Some(&mut variable.attrs),
                _ => None,
            };
            if let (Some(attrs), Some(group)) = (attrs, self.groups.get(Name::Number(group))) {
                *attrs = *merged
                    .entry((*attrs, group))
                    .or_insert_with(|| attrs::merge(ctx, *attrs, group));
                attrs::check_count(ctx[*attrs].len(), at)?;
            }
            if inst.is_none() {
                globals::lift_alignment(ctx, &mut globals[global]);
            }
        }
        Ok(())
    }

    /// Renumbers the globals, from the order of first mention to that of the definitions.
    fn sort_globals(&mut self) {
        let module = &mut *self.module;
        let mut order = std::mem::take(&mut self.global_order);
        let mut defined = EntitySet::new();
        defined.extend(order.iter().copied());
        order.extend(module.globals.keys().filter(|&id| !defined.contains(id)));
        if order.is_sorted() {
            return;
        }
        let mut globals: Vec<_> =
            std::mem::take(&mut module.globals).into_iter().map(Some).collect();
        let mut bodies = std::mem::take(&mut module.bodies);
        let mut renumbered = vec![GlobalId::new(0); order.len()];
        for (old, global) in order.iter().filter_map(|old| globals[old.index()].take()) {
            let new = module.globals.push(global);
            module.bodies[new] = std::mem::take(&mut bodies[old]);
            renumbered[old.index()] = new;
        }
        module.ctx.renumber_globals(|old| renumbered[old.index()]);
        for ((global, _), _) in self.marks.iter_mut().flatten() {
            *global = renumbered[global.index()];
        }
    }
}
