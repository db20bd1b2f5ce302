//! Making a user's function one that the generator can write in.

use miscomp_core::{
    analysis::{Cfg, Dominators},
    ir::*,
};

use super::{SourceId, Sources};
use crate::{
    Entry,
    features::Feature,
    smith::{BufferNeed, Known, Need, Object, Parameter, Place, Pointer, Smith, Val},
};

/// The bytes that hints put behind each pointer parameter.
const BUFFER_SIZE: u32 = 256;

/// An instruction by its position.
pub type Site = (BlockId, usize);

impl Smith<'_> {
    /// Applies the edit of each gene to the current function.
    pub(super) fn mutant(mut self, sources: &Sources, source: SourceId) -> Entry {
        self.adopt();
        if self.dice.chance(90) {
            self.define_undefined_operands();
        }
        while let Some(gene) = self.next_gene() {
            self.follow(gene, |smith| match gene.kind {
                0..60 => smith.insert_statements(),
                60..80 => smith.splice(sources, source),
                _ => smith.edit(),
            });
        }
        self.observe_unused();
        let function = self.frame.function;
        let signature = self.ctx().signature(self.shop.module.globals[function].value_ty).cloned();
        let params = self.body().params.iter().map(|param| param.ty).collect();
        let signature = Signature { params, ..signature.expect("a function") };
        self.shop.module.globals[function].value_ty = self.ctx_mut().ty(Type::Function(signature));
        Entry { function, hints: self.hints().into(), size: self.shop.module.size() }
    }

    /// Gives the parameters needs, and drops the promises that edits would break.
    fn adopt(&mut self) {
        self.disable(&[Feature::Return, Feature::WorkItem]);
        for (index, param) in self.body().params.clone().into_iter().enumerate() {
            let mut val = self.val(Value::Param(index as u32), param.ty);
            let mut need = Need::Anything;
            if let Type::Ptr(space) = self.ctx()[param.ty] {
                let home =
                    if space == self.shop.spaces.flat { self.shop.spaces.global } else { space };
                let (ty, align) =
                    (self.ctx_mut().array_ty(BUFFER_SIZE.into(), TypeId::I8), Align::at_least(16));
                self.objects.push(Object { overlaps: true, ..Object::plain(BUFFER_SIZE) });
                let object = self.objects.len() - 1;
                need = Need::Buffer(BufferNeed {
                    object,
                    ty,
                    align,
                    home,
                    nullable: false,
                    by_value: false,
                });
                val = val.pointing(Pointer { home: Some(home), ..Pointer::default() });
            }
            self.frame.params.push(Parameter { val, need, slot: index as u32 % 3 });
        }
        let global = &mut self.shop.module.globals[self.frame.function];
        global.linkage = Linkage::External;
        let Some(function) = global.as_function_mut() else { return };
        let (ctx, attrs) = (&mut self.shop.module.ctx, &mut function.attrs.function);
        self.is_kernel = function.convention.is_some_and(|it| ctx[it].ends_with("_kernel"));
        let is_promise = |attr: &&Attr| matches!(attr, Attr::Flag(_) | Attr::Memory(_));
        let kept: Vec<Attr> =
            ctx[*attrs].iter().filter(|attr| !is_promise(attr)).cloned().collect();
        *attrs = ctx.attr_set(kept);
        // Tests often compute what they never use.
        for (block, inst) in self.body().placed().collect::<Vec<_>>() {
            let Inst { ty, kind, .. } = self.body()[inst].clone();
            kind.for_each_operand(|operand| self.frame.uses.note(operand));
            if self.is_tame(ty) && !self.holds_pointer(ty) && !kind.is_terminator() {
                self.frame.uses.expect_ever(self.val(inst, ty), block);
            }
        }
    }

    /// Whether the generator can compute with values of `ty`.
    pub(super) fn is_tame(&self, ty: TypeId) -> bool {
        match self.ctx()[ty] {
            Type::Int(width) => width <= 256,
            Type::Float(kind) => !matches!(kind, FloatKind::X86Fp80 | FloatKind::PpcFp128),
            Type::Ptr(space) => self.shop.spaces.homes.contains(&space),
            Type::Vector { len, element, scalable } => {
                !scalable && len <= 32 && self.is_tame(element)
            }
            _ => false,
        }
    }

    /// Replaces the `undef`s that reduced tests branch on, compute with and dereference.
    fn define_undefined_operands(&mut self) {
        for (_, inst) in self.body().placed().collect::<Vec<_>>() {
            let mut kind = self.body()[inst].kind.clone();
            let keeps_holes = matches!(
                kind,
                InstKind::Phi(_)
                    | InstKind::Select { .. }
                    | InstKind::ShuffleVector { .. }
                    | InstKind::InsertElement { .. }
            );
            let accesses = matches!(kind, InstKind::Load { .. } | InstKind::Gep { .. });
            kind.for_each_operand_mut(|operand| {
                let Some(Const { ty, kind }) = operand.as_const().map(|it| self.ctx()[it].clone())
                else {
                    return;
                };
                let is_hole = matches!(kind, ConstKind::Undef | ConstKind::Poison)
                    || accesses && kind == ConstKind::Null;
                if is_hole && !keeps_holes && self.is_tame(ty) {
                    *operand = self.opaque(ty).value;
                }
            });
            self.body_mut()[inst].kind = kind;
        }
    }

    /// A value that is available everywhere: a parameter, or for a pointer a new global.
    pub(super) fn opaque(&mut self, ty: TypeId) -> Val {
        let Type::Ptr(space) = self.ctx()[ty] else { return self.parameter(ty, Need::Anything) };
        let bytes = self.ctx_mut().array_ty(8, TypeId::I64);
        let initializer = self.constant_id(bytes);
        let global = self.shop.variable("g", initializer, space, false);
        self.shop.module.globals[global].align = Some(Align::at_least(16));
        self.address_of(global)
    }

    /// An instruction that `wanted` accepts.
    pub(super) fn any_site(&mut self, wanted: impl Fn(&InstKind) -> bool) -> Option<Site> {
        let body = self.body();
        let sites = body.order.iter().flat_map(|&block| {
            let insts = body[block].insts.iter().enumerate();
            insts
                .filter(|(_, inst)| wanted(&body[**inst].kind))
                .map(move |(index, _)| (block, index))
        });
        let sites: Vec<Site> = sites.collect();
        self.dice.pick_any(&sites)
    }

    /// Moves to just before an instruction, and learns what dominates it. A pointer is known to
    /// have behind it what an `alloca` put there, or what was accessed on the way.
    pub(super) fn move_to(&mut self, (block, index): Site) {
        let dominators = Dominators::new(&Cfg::new(self.body()));
        let mut chain: Vec<BlockId> =
            std::iter::successors(Some(block), |&it| dominators.idom(it)).collect();
        chain.reverse();
        let body = self.body();
        let above = chain.iter().flat_map(|&it| {
            &body[it].insts[..if it == block { index } else { body[it].insts.len() - 1 }]
        });
        let above: Vec<InstId> = above.copied().collect();
        (self.frame.block, self.frame.following) = (block, self.body()[block].insts.len() - index);
        self.frame.known = Known::default();
        for index in 0..self.frame.params.len() {
            let val = self.frame.params[index].val;
            if self.is_tame(val.ty) {
                self.remember(val);
            }
        }
        for inst in above {
            self.learn_from(inst);
        }
    }

    fn learn_from(&mut self, inst: InstId) {
        let ty = self.body()[inst].ty;
        let accessed = match self.body()[inst].kind {
            InstKind::Alloca { allocated, count: None, align, .. } => {
                Some((inst.into(), allocated, align))
            }
            InstKind::Load { ptr, access } => Some((ptr, ty, access.align)),
            InstKind::Store { value, ptr, access } => {
                Some((ptr, self.body().type_of(self.ctx(), value), access.align))
            }
            _ => None,
        };
        if self.is_tame(ty) && !self.holds_pointer(ty) {
            self.remember(self.val(inst, ty));
        }
        let Some((pointer, view, align)) = accessed else { return };
        let pointer_ty = self.body().type_of(self.ctx(), pointer);
        if self.is_tame(pointer_ty) && self.is_navigable(view) && self.size_of(view) <= 128 {
            let is_load = matches!(self.body()[inst].kind, InstKind::Load { .. });
            let (reserved, element) = (self.irregular_bytes(view), self.dense_element(view));
            let object = Object {
                reserved,
                element,
                writable: !is_load || self.dice.flip(),
                overlaps: true,
                ..Object::plain(self.size_of(view))
            };
            self.objects.push(object);
            let place = Place { object: self.objects.len() - 1, offset: 0, slack: 0, align, view };
            self.remember(
                Val::new(pointer, pointer_ty)
                    .pointing(Pointer { secret: true, ..Pointer::default() })
                    .at(place),
            );
        }
    }

    /// Whether `ty` is made of tame numbers, and has some in each member.
    fn is_navigable(&self, ty: TypeId) -> bool {
        if !self.ctx().is_aggregate(ty) {
            return self.is_tame(ty) && !self.holds_pointer(ty);
        }
        let count = self.ctx().member_count(ty).unwrap_or(0);
        let is_fine = |index| self.ctx().member(ty, index).is_some_and(|it| self.is_navigable(it));
        (1..=128).contains(&count)
            && (0..count).all(is_fine)
            && self.ctx().layout_of(ty).alloc_size <= 128
    }
}
