//! A module under construction, and what the programs in it share.

use miscomp_core::{
    ir::*,
    target::{Cast, Gpu, Role, Target},
};
use rustc_hash::FxHashMap;

use crate::{Generator, Scope};

/// What `-nvptx-short-ptr` adds to a datalayout.
const SHORT_POINTERS: &str = "e-p3:32:32-p4:32:32-p5:32:32";

/// The address spaces of a target, by what they are good for.
pub struct Spaces {
    pub flat: AddrSpace,
    /// The space of an `alloca`'s result.
    pub stack: AddrSpace,
    /// The segment that holds the stack, which `stack` may only be a view of.
    pub private: AddrSpace,
    pub global: AddrSpace,
    pub shared: Option<AddrSpace>,
    pub constant: Option<AddrSpace>,
    /// Those whose every address the flat space can express, itself included.
    pub homes: Vec<AddrSpace>,
    pub all: Vec<AddrSpace>,
}

impl Spaces {
    fn of(target: &Target, layout: &DataLayout) -> Self {
        let with = |role| target.space_with(role).map(|space| space.number);
        let flat = with(Role::Flat).unwrap_or_default();
        let (stack, constant) = (layout.alloca_space, with(Role::Constant));
        let usable = |space: &AddrSpace| {
            let is_constant = target.space(*space).is_some_and(|it| it.role == Role::Constant);
            !layout.non_integral.contains(space) && (!is_constant || Some(*space) == constant)
        };
        let mut all: Vec<_> = target.spaces.iter().map(|it| it.number).filter(usable).collect();
        if !all.contains(&flat) {
            all.push(flat);
        }
        let widens = |space: &AddrSpace| {
            *space == flat
                || matches!(target.cast(*space, flat), Cast::Resize { .. } | Cast::IntoFlat { .. })
                    && layout.pointer(*space).width <= layout.pointer(flat).width
        };
        Self {
            flat,
            stack,
            private: with(Role::Private).unwrap_or(stack),
            global: target.gpu.and(with(Role::Global)).unwrap_or(layout.globals_space),
            shared: with(Role::Shared),
            constant,
            homes: all.iter().copied().filter(widens).collect(),
            all,
        }
    }
}

pub struct Workshop {
    pub module: Module,
    pub spaces: Spaces,
    /// Globals that any program may use, by the stem of their name, their type and a number.
    shared: FxHashMap<(&'static str, TypeId, u32), GlobalId>,
    /// The `!tbaa` access tags: that of `char`, then those of unrelated types.
    tbaa_tags: Vec<MdNodeId>,
    names: u32,
}

impl Workshop {
    /// The number of tags that [`Workshop::tbaa_tag`] knows besides that of `char`.
    pub const TBAA_TYPES: u32 = 3;

    /// An empty module. `seed` chooses among the layouts that the target's back end supports.
    pub fn for_target(generator: &Generator, seed: u64) -> Self {
        let target = &generator.target;
        let mut module = Module::default();
        target.apply_to(&mut module);
        let has_variant = generator.scope == Scope::Data && target.gpu == Some(Gpu::Nvptx);
        if has_variant && seed.is_multiple_of(4) && !target.datalayout.contains("-p3:") {
            let short = target.datalayout.replacen('e', SHORT_POINTERS, 1);
            short.parse().into_iter().for_each(|layout| module.ctx.set_layout(layout));
        }
        Self::around(module, target)
    }

    /// Continues a module of `target`.
    pub fn around(module: Module, target: &Target) -> Self {
        let spaces = Spaces::of(target, module.ctx.layout());
        Self { module, spaces, shared: FxHashMap::default(), tbaa_tags: Vec::new(), names: 0 }
    }

    /// A name that nothing in the module has.
    pub fn fresh_name(&mut self, stem: &str) -> String {
        loop {
            let name = format!("{stem}{}", self.names);
            self.names += 1;
            if self.module.ctx.find_symbol(&name).is_none() {
                return name;
            }
        }
    }

    /// Adds an external variable.
    pub fn variable(
        &mut self,
        stem: &str,
        initializer: ConstId,
        space: AddrSpace,
        constant: bool,
    ) -> GlobalId {
        let name = self.fresh_name(stem);
        let ctx = &mut self.module.ctx;
        let variable = Variable { initializer: Some(initializer), constant, ..Variable::default() };
        let (ty, kind) = (ctx[initializer].ty, GlobalKind::Variable(variable));
        self.module.globals.push(Global { space, ..Global::new(Some(ctx.symbol(&name)), ty, kind) })
    }

    /// The `number`th variable of type `ty` that receives results.
    pub fn output(&mut self, ty: TypeId, number: u32) -> GlobalId {
        if let Some(&output) = self.shared.get(&("out", ty, number)) {
            return output;
        }
        let zero = self.module.ctx.zero(ty);
        let output = self.variable("out", zero, self.spaces.global, false);
        self.shared.insert(("out", ty, number), output);
        output
    }

    /// The declaration that `base` and `overloads` name. `describe` gives a new one its attributes.
    pub fn declaration(
        &mut self,
        base: &'static str,
        overloads: &[TypeId],
        signature: TypeId,
        describe: impl FnOnce(&mut Context) -> Attributes,
    ) -> GlobalId {
        let module = &mut self.module;
        *self.shared.entry((base, signature, 0)).or_insert_with(|| {
            let name = module.ctx.intrinsic_name(base, overloads);
            module.find(&name).unwrap_or_else(|| declare(module, &name, signature, describe))
        })
    }

    /// The outside function of this kind and type. `describe` gives a new one its attributes.
    pub fn outside(
        &mut self,
        kind: &'static str,
        signature: TypeId,
        describe: impl FnOnce(&mut Context) -> Attributes,
    ) -> GlobalId {
        if let Some(&function) = self.shared.get(&(kind, signature, 0)) {
            return function;
        }
        let name = self.fresh_name(kind);
        let function = declare(&mut self.module, &name, signature, describe);
        self.shared.insert((kind, signature, 0), function);
        function
    }

    /// An access tag. Tag 0 may alias every other, and the others only themselves.
    pub fn tbaa_tag(&mut self, number: u32) -> MdNodeId {
        if self.tbaa_tags.is_empty() {
            let Module { ctx, metadata, .. } = &mut self.module;
            let zero = Metadata::Const(ctx.int(TypeId::I64, 0));
            let mut parent = metadata.push(MdNode::tuple([Metadata::String(ctx.symbol("root"))]));
            for number in 0..=Self::TBAA_TYPES {
                let name = Metadata::String(ctx.symbol(&format!("type{number}")));
                let ty = metadata.push(MdNode::tuple([name, Metadata::Node(parent), zero]));
                let tag = [Metadata::Node(ty), Metadata::Node(ty), zero];
                self.tbaa_tags.push(metadata.push(MdNode::tuple(tag)));
                if number == 0 {
                    parent = ty;
                }
            }
        }
        self.tbaa_tags[number as usize]
    }
}

fn declare(
    module: &mut Module,
    name: &str,
    signature: TypeId,
    describe: impl FnOnce(&mut Context) -> Attributes,
) -> GlobalId {
    let id = module.add_function(name, signature);
    let function = Function { attrs: describe(&mut module.ctx), ..Function::default() };
    module.globals[id].kind = GlobalKind::Function(function);
    id
}
