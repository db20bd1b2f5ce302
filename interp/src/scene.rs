//! The globals that an entry can reach, paired across the two sides, and where they lie.

use miscomp_core::{
    ir::{AddrSpace, AttrFlag, Global, GlobalId, GlobalKind, Linkage, Module, TypeId, UnnamedAddr},
    target::Role as SpaceRole,
};
use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{
    Input, Limit, Reason,
    machine::{Gpu, is_kernel},
    memory::{Addresses, Region, SpaceInfo, Spaces},
};

/// Indexes what there is one of for each side.
pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;

/// The bytes assumed of a declared array without a length.
const UNSIZED_BYTES: u64 = 64;

/// The globals that most entries reach at most.
const USUAL_GLOBALS: usize = 28;

/// A variable of either side or both.
#[derive(Clone, Debug)]
pub struct Variable {
    pub ids: [Option<GlobalId>; 2],
    pub name: String,
    /// Its space in `before`, or else in `after`.
    pub space: AddrSpace,
    pub sizes: [u64; 2],
    pub align: u64,
    /// Whether it lies at one address on both sides. Otherwise the address is a choice.
    pub fixed: bool,
    /// Whether the caller can name it.
    pub exported: bool,
    /// Whether the caller can read and write it.
    pub visible: bool,
    /// Whether the input may say what it holds.
    pub supplied: bool,
    /// Whether it is state of the module's own, which only a second call shows.
    pub is_state: bool,
}

/// What the two sides share for one entry.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub variables: Vec<Variable>,
    /// For each side, the addresses of functions that have a significant one.
    pub functions: [FxHashMap<GlobalId, u64>; 2],
    /// The outside functions of `before` that an input may point to.
    pub callbacks: Vec<GlobalId>,
    /// The addresses that are left for variables and buffers.
    addresses: Addresses,
    /// For each space of `before` that has another number in `after`, that number.
    pub renumbered: Vec<(AddrSpace, AddrSpace)>,
    /// The spaces that have another null in `after`, by their number on each side.
    pub changed_nulls: Vec<[AddrSpace; 2]>,
    /// Whether the host launches the entry, and so supplies its arguments.
    pub is_kernel: bool,
    /// Whether every work-item of a launch runs the entry. Otherwise one does.
    pub runs_as_group: bool,
    /// Whether a run depends on the shape of a launch.
    pub needs_launch: bool,
    /// Whether all the code may access address 0 of the default space.
    pub null_is_valid: bool,
    /// Why a difference between the sides may be none.
    pub doubt: Option<Reason>,
}

/// The addresses of one input's objects.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub variables: Vec<Option<u64>>,
    pub buffers: Vec<u64>,
    /// The launch, if the entry is a kernel.
    pub launch: Option<crate::Launch>,
    /// What is left for the objects of the outside world.
    pub addresses: Addresses,
}

/// The two modules, with what is worth remembering between their entries.
pub struct Pairing<'m> {
    pub modules: [&'m Module; 2],
    pub spaces: [Spaces<'m>; 2],
    pub renumbered: Vec<(AddrSpace, AddrSpace)>,
    names: [FxHashMap<&'m str, GlobalId>; 2],
    references: [FxHashMap<GlobalId, Vec<GlobalId>>; 2],
    /// Room to collect the references of one global in.
    found: indexmap::IndexSet<GlobalId, FxBuildHasher>,
}

impl<'m> Pairing<'m> {
    pub fn new(
        modules: [&'m Module; 2],
        spaces: [Spaces<'m>; 2],
        renumbered: Vec<(AddrSpace, AddrSpace)>,
    ) -> Self {
        // One module needs no pairing with itself.
        let are_two = !std::ptr::eq(modules[BEFORE], modules[AFTER]);
        let names = modules.map(|module| {
            let count = if are_two { module.globals.len() } else { 0 };
            let mut names = FxHashMap::with_capacity_and_hasher(count, FxBuildHasher);
            let globals = module.live_globals().take(count);
            names.extend(globals.filter_map(|(id, global)| Some((&module.ctx[global.name?], id))));
            names
        });
        Self {
            modules,
            spaces,
            renumbered,
            names,
            references: Default::default(),
            found: Default::default(),
        }
    }

    /// The global of the other side with the same name, of the same kind and in the same space.
    fn counterpart(&self, side: usize, id: GlobalId) -> Option<GlobalId> {
        let (own, other) = (self.modules[side], self.modules[1 - side]);
        let found = if std::ptr::eq(own, other) {
            id
        } else {
            *self.names[1 - side].get(&own.ctx[own.globals[id].name?])?
        };
        let mut globals = [&own.globals[id], &other.globals[found]];
        globals.rotate_left(side);
        let same_kind = std::mem::discriminant(&globals[BEFORE].kind)
            == std::mem::discriminant(&globals[AFTER].kind);
        let is_function = globals[BEFORE].as_function().is_some();
        (same_kind
            && (is_function
                || renumber(&self.renumbered, globals[BEFORE].space) == globals[AFTER].space))
            .then_some(found)
    }

    /// The scene of everything that `roots`, each a side and a global, can reach.
    pub fn scene(&mut self, roots: &[(usize, GlobalId)]) -> Scene {
        let mut scene =
            Scene { renumbered: self.renumbered.clone(), null_is_valid: true, ..Scene::default() };
        let (mut variables, mut has_barrier) = (Vec::new(), false);
        let mut seen =
            [(); 2].map(|()| FxHashSet::with_capacity_and_hasher(USUAL_GLOBALS, FxBuildHasher));
        let mut queue: std::collections::VecDeque<_> = roots.iter().copied().collect();
        while let Some((side, id)) = queue.pop_front() {
            if !seen[side].insert(id) {
                continue;
            }
            let mut ids = [Some(id), self.counterpart(side, id)];
            ids.rotate_left(side);
            for (side, id) in ids.into_iter().enumerate().filter_map(|(side, id)| Some((side, id?)))
            {
                seen[side].insert(id);
                let module = self.modules[side];
                let references = self.references[side].entry(id).or_insert_with(|| {
                    module.for_each_reference(id, |global| _ = self.found.insert(global));
                    let found = self.found.drain(..).collect();
                    // Emptying it takes time in proportion to its room.
                    self.found.shrink_to(USUAL_GLOBALS * 4);
                    found
                });
                queue.extend(references.iter().map(|&global| (side, global)));
            }
            match self.modules[side].globals[id].kind {
                GlobalKind::Variable(_) => variables.push((ids, side)),
                GlobalKind::Function(_) => {
                    let intrinsic = self.modules[side].name_of(id).strip_prefix("llvm.");
                    let gpu = intrinsic.and_then(Gpu::named);
                    has_barrier |= gpu == Some(Gpu::Barrier);
                    scene.needs_launch |= gpu.is_some_and(Gpu::tells_of_launch);
                    self.add_function(&mut scene, ids);
                }
                _ => {}
            }
        }
        if let Some(&(side, root)) = roots.first() {
            let module = self.modules[side];
            let signature = module.ctx.signature(module.globals[root].value_ty);
            let is_void = signature.is_some_and(|signature| signature.result == TypeId::VOID);
            scene.is_kernel = is_kernel(module, root);
            // A function that waits at a barrier only makes sense as a whole work-group.
            scene.runs_as_group = scene.is_kernel || has_barrier && is_void;
            scene.needs_launch |= scene.runs_as_group;
        }
        scene.variables = variables
            .into_iter()
            .map(|(ids, side)| self.variable(ids, side, scene.is_kernel))
            .collect();
        self.note_differences(&mut scene);
        scene
    }

    fn variable(&self, ids: [Option<GlobalId>; 2], side: usize, in_kernel: bool) -> Variable {
        let globals =
            [BEFORE, AFTER].map(|side| ids[side].map(|id| &self.modules[side].globals[id]));
        let extents = [BEFORE, AFTER]
            .map(|side| globals[side].map(|global| extent(self.modules[side], global)));
        let space =
            globals[BEFORE].or(globals[side]).map(|global| global.space).unwrap_or_default();
        let is_shared =
            self.spaces[if ids[BEFORE].is_some() { BEFORE } else { AFTER }].info(space).role
                == SpaceRole::Shared;
        let before = globals[BEFORE].and_then(|global| Some((global, global.as_variable()?)));
        let (mut fixed, mut exported, mut visible, mut supplied) = (false, false, false, false);
        if let Some((global, variable)) = before {
            // A declaration that `after` no longer needs is still the caller's variable.
            let survives = globals[AFTER].map_or(variable.initializer.is_none(), |after| {
                global.linkage.is_local() || !after.linkage.is_local()
            });
            exported =
                survives && !global.linkage.is_local() && global.linkage != Linkage::Appending;
            let is_opaque = variable.initializer.is_none()
                || variable.externally_initialized
                || global.linkage.is_interposable();
            fixed = survives && !is_shared && !(variable.constant && is_nameless(global));
            visible = exported
                && !variable.constant
                && !(is_shared && (in_kernel || globals[AFTER].is_none()));
            supplied = survives && !is_shared && (visible || is_opaque);
        }
        let sizes = [extents[BEFORE], extents[AFTER].or(extents[BEFORE].filter(|_| fixed))]
            .map(|extent| extent.map_or(0, |(size, _)| size));
        let align = extents.iter().flatten().map(|(_, align)| *align).max().unwrap_or(1);
        let is_state = !is_shared
            && before
                .is_some_and(|(global, variable)| global.linkage.is_local() && !variable.constant);
        let name = ids[side].map_or("", |id| self.modules[side].name_of(id)).to_owned();
        Variable { ids, name, space, sizes, align, fixed, exported, visible, supplied, is_state }
    }

    fn add_function(&self, scene: &mut Scene, ids: [Option<GlobalId>; 2]) {
        if let Some(before) =
            ids[BEFORE].filter(|&id| !self.modules[BEFORE].bodies[id].is_declaration())
        {
            let module = self.modules[BEFORE];
            let attrs =
                module.globals[before].as_function().map(|function| function.attrs.function);
            scene.null_is_valid &=
                module.ctx[attrs.unwrap_or_default()].has(AttrFlag::NullPointerIsValid);
        }
        let [Some(before), Some(after)] = ids else { return };
        let (module, global) = (self.modules[BEFORE], &self.modules[BEFORE].globals[before]);
        if !module.bodies[before].is_declaration()
            && self.modules[AFTER].bodies[after].is_declaration()
        {
            scene.doubt = Some(Reason::unsupported("a function whose body is dropped"));
        }
        let is_variadic = |side: usize, id: GlobalId| {
            let module = self.modules[side];
            module.ctx.signature(module.globals[id].value_ty).is_some_and(|it| it.variadic)
        };
        if module.bodies[before].is_declaration()
            && is_variadic(BEFORE, before) != is_variadic(AFTER, after)
        {
            scene.doubt = Some(Reason::unsupported("variable arguments that are lowered"));
        }
        let align = global
            .align
            .max(self.modules[AFTER].globals[after].align)
            .map_or(16, |align| align.bytes().max(16));
        let space = self.spaces[BEFORE].info(global.space);
        if !is_nameless(global)
            && let Some(address) = scene.addresses.take(&space, Region::Fixed, 1, align, 0)
        {
            scene.functions[BEFORE].insert(before, address);
            scene.functions[AFTER].insert(after, address);
            // Code that does not follow a map of the spaces has no one pointer on both sides.
            if module.bodies[before].is_declaration()
                && !module.name_of(before).starts_with("llvm.")
                && scene.space_on(AFTER, global.space) == self.modules[AFTER].globals[after].space
            {
                scene.callbacks.push(before);
            }
        }
    }

    fn note_differences(&self, scene: &mut Scene) {
        let ([before, after], module) = (self.spaces, self.modules[BEFORE]);
        for variable in scene.variables.iter().filter(|variable| variable.fixed) {
            let attachments =
                variable.ids[BEFORE].iter().flat_map(|&id| &module.globals[id].metadata);
            if attachments
                .into_iter()
                .any(|attachment| module.ctx[attachment.kind] == *"absolute_symbol")
            {
                scene.doubt = Some(Reason::UnknownPromise("metadata !absolute_symbol".to_owned()));
            }
        }
        for number in before
            .target
            .spaces
            .iter()
            .map(|space| space.number)
            .filter(|_| !std::ptr::eq(before.target, after.target))
        {
            let (old, new) = (before.info(number), after.info(renumber(&self.renumbered, number)));
            if old.null != new.null {
                scene.changed_nulls.push([old.number, new.number]);
            }
            if (old.width, old.aperture) != (new.width, new.aperture) {
                scene.doubt = Some(Reason::unsupported(
                    "a space map that changes the width or aperture of a space",
                ));
            }
        }
        if self.names[BEFORE].contains_key("llvm.global_ctors") {
            let constructors = |side: usize| {
                let id = self.names[side].get("llvm.global_ctors")?;
                self.modules[side].ctx.member_count(self.modules[side].globals[*id].value_ty)
            };
            if constructors(BEFORE) != constructors(AFTER) {
                scene.doubt =
                    Some(Reason::unsupported("constructors that were run at compile time"));
            }
        }
    }
}

fn renumber(pairs: &[(AddrSpace, AddrSpace)], space: AddrSpace) -> AddrSpace {
    pairs.iter().find(|pair| pair.0 == space).map_or(space, |pair| pair.1)
}

/// Whether nothing may depend on the address of a global.
fn is_nameless(global: &Global) -> bool {
    global
        .unnamed_addr
        .is_some_and(|scope| scope == UnnamedAddr::Global || global.linkage.is_local())
}

/// The size of a variable, and the alignment that LLVM may assume of it.
fn extent(module: &Module, global: &Global) -> (u64, u64) {
    let layout = module.ctx.layout_of(global.value_ty);
    let is_defined = global.as_variable().is_some_and(|variable| variable.initializer.is_some());
    let assumed = match is_defined {
        true if layout.bits > 128 => layout.align.preferred.bytes().max(16),
        true => layout.align.preferred.bytes(),
        false => layout.align.abi.bytes(),
    };
    let size =
        if layout.alloc_size == 0 && !is_defined { UNSIZED_BYTES } else { layout.alloc_size };
    (size, global.align.map_or(assumed, |align| align.bytes()))
}

impl Scene {
    /// The number that a space of `before` has on `side`.
    pub fn space_on(&self, side: usize, space: AddrSpace) -> AddrSpace {
        if side == AFTER { renumber(&self.renumbered, space) } else { space }
    }

    /// Gives addresses to the variables and to the buffers of `input`. `spaces` are `before`'s.
    pub fn place(&self, spaces: &Spaces, input: &Input) -> Result<Placement, Limit> {
        let mut placement = Placement { addresses: self.addresses.clone(), ..Placement::default() };
        let mut rng = SplitMix64::seed_from_u64(input.placement.into());
        let mut at_zero = Vec::new();
        let mut place = |space: SpaceInfo, size: u64, align: u64, may_be_null: bool| {
            if input.placement == 0 {
                return placement.addresses.take(&space, Region::Fixed, size, align.max(64), 64);
            }
            if (space.object_at_zero || may_be_null && space.number == AddrSpace(0))
                && !at_zero.contains(&space.store)
                && size < 1 << 16
                && space.reach() >= 24
                && rng.random_bool(0.75)
            {
                at_zero.push(space.store);
                return Some(0);
            }
            placement.addresses.take(
                &space,
                Region::Fixed,
                size,
                align,
                if rng.random_bool(0.5) { 0 } else { rng.random_range(0..64) },
            )
        };
        for buffer in &input.buffers {
            let align = buffer.align.clamp(1, 1 << 32).next_power_of_two();
            placement.buffers.push(
                place(
                    spaces.info(buffer.space),
                    buffer.contents.bytes.len() as u64,
                    align,
                    self.null_is_valid,
                )
                .ok_or(Limit::Memory)?,
            );
        }
        for variable in &self.variables {
            let size = variable.sizes[BEFORE].max(variable.sizes[AFTER]);
            let address = variable.fixed.then(|| {
                place(spaces.info(variable.space), size, variable.align, false).ok_or(Limit::Memory)
            });
            placement.variables.push(address.transpose()?);
        }
        Ok(placement)
    }
}
