//! New objects: locals, globals and the caller's buffers, and their first contents.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use crate::{
    Scope,
    features::Feature,
    smith::{BufferNeed, Bytes, Need, Object, Place, Pointer, Smith, Val, byte_range},
    workshop::Workshop,
};

/// Where an object comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Local,
    Global(AddrSpace),
    Buffer(AddrSpace),
}

/// What is asked of a new object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Reading,
    Writing,
    /// A buffer may be null instead.
    Optional,
    /// Initialized plain bytes, which pointers in memory may point to.
    Pointee,
}

impl Smith<'_> {
    pub fn object_statement(&mut self) {
        let ty = self.object_ty();
        self.new_object(ty, Purpose::Reading);
    }

    /// Adds an object of a kind that the program has, and returns a pointer to it.
    pub fn new_object(&mut self, ty: TypeId, purpose: Purpose) -> Val {
        let origin = self.origin(purpose);
        self.object_from(origin, ty, purpose)
    }

    fn origin(&mut self, purpose: Purpose) -> Origin {
        if self.objects.is_empty() && self.has(Feature::LocalFirst) {
            return Origin::Local;
        }
        let home = self.forked(|smith| smith.any_home(purpose));
        let origins = [
            (Feature::Locals, Origin::Local),
            (Feature::Locals, Origin::Local),
            (Feature::Globals, self.global_origin(home)),
            (Feature::Buffers, self.buffer_origin(home)),
        ];
        let present: SmallVec<[_; 4]> =
            origins.iter().filter(|it| self.has(it.0)).map(|it| it.1).collect();
        self.dice.pick_any(&present).unwrap_or_else(|| self.buffer_origin(home))
    }

    fn any_home(&mut self, purpose: Purpose) -> AddrSpace {
        let home = self.dice.pick(&self.shop.spaces.homes);
        let unfit = purpose != Purpose::Reading && Some(home) == self.shop.spaces.constant;
        if self.has(Feature::Spaces) && !unfit { home } else { self.shop.spaces.global }
    }

    /// A global in `home`, or as near as the target allows.
    pub fn global_origin(&self, home: AddrSpace) -> Origin {
        let spaces = &self.shop.spaces;
        // Passes over a module give no memory to shared variables that no kernel reaches.
        let has_group = self.is_kernel || self.scope == Scope::Function;
        let fits = Some(home) == spaces.constant || Some(home) == spaces.shared && has_group;
        Origin::Global(if fits { home } else { spaces.global })
    }

    /// A buffer in `home`, or as near as the function allows.
    pub fn buffer_origin(&self, home: AddrSpace) -> Origin {
        let spaces = &self.shop.spaces;
        let is_amdgcn = self.target.gpu == Some(miscomp_core::target::Gpu::Amdgcn);
        let from_host = home == spaces.global || is_amdgcn && home != spaces.private;
        match self.frame.call_depth {
            0 if home != spaces.flat && (from_host || !self.is_kernel) => Origin::Buffer(home),
            0 => Origin::Buffer(spaces.global),
            _ => self.global_origin(home),
        }
    }

    pub fn object_from(&mut self, origin: Origin, ty: TypeId, purpose: Purpose) -> Val {
        self.forked(|smith| {
            let pointer = match origin {
                Origin::Local => {
                    let local = smith.blank_local(ty, purpose, false);
                    smith.initialize(local, purpose);
                    local
                }
                Origin::Global(space) => smith.global(ty, space, purpose),
                Origin::Buffer(home) => smith.buffer(ty, home, purpose),
            };
            smith.remember(pointer)
        })
    }

    /// Describes a new object of type `ty`. If `typed`, only its declared types access it where
    /// they are not plain.
    fn describe(&mut self, ty: TypeId, typed: bool, purpose: Purpose) -> Place {
        let mut object = Object::plain(self.stride_of(ty));
        object.element = self.dense_element(ty).filter(|&it| typed || self.is_plain(it));
        if typed {
            let tail = byte_range(self.size_of(ty), object.size - self.size_of(ty));
            object.reserved = self.irregular_bytes(ty) | tail;
        }
        let holds_ints = object.element.is_some_and(|it| self.is_int(it) && self.is_plain(it));
        if typed
            && holds_ints
            && purpose != Purpose::Pointee
            && self.sometimes(Feature::IndexTables)
        {
            (object.max, object.reserved) = (self.dice.between(1, 3), Bytes::MAX);
        }
        object.tag = self.dice.between(1, Workshop::TBAA_TYPES);
        self.objects.push(object);
        let natural = self.ctx().layout_of(ty).align.abi;
        let align = match self.dice.chance(if self.has(Feature::Windows) { 70 } else { 20 }) {
            _ if purpose != Purpose::Pointee && self.rarely(Feature::Misalignment) => Align::ONE,
            true => natural.max(Align::at_least(self.dice.pick(&[8, 16, 32]))),
            false => natural.min(Align::at_least(64)),
        };
        Place { object: self.objects.len() - 1, offset: 0, slack: 0, align, view: ty }
    }

    fn chooses_types(&mut self, ty: TypeId) -> bool {
        self.is_plain(ty) || !self.sometimes(Feature::Punning)
    }

    /// An `alloca` for the caller to initialize. A `mortal` one gets a `lifetime.start`.
    pub fn blank_local(&mut self, ty: TypeId, purpose: Purpose, mortal: bool) -> Val {
        let typed = self.chooses_types(ty);
        let place = self.describe(ty, typed, purpose);
        let is_late = self.sometimes(Feature::LateAllocas);
        let (mut allocated, mut count) = (ty, None);
        if let Type::Array { len, element } = self.ctx()[ty]
            && self.has(Feature::LateAllocas)
            && self.dice.chance(30)
        {
            let mut total = self.int(TypeId::I32, len);
            if is_late && !mortal {
                let spare = self.index(TypeId::I32, 3);
                total = self.binary(BinaryOp::Add, spare, total);
            }
            (allocated, count) = (element, Some(total.value));
        }
        let kind =
            InstKind::Alloca { allocated, count, align: place.align, usage: AllocaUsage::Plain };
        let (stack, private) = (self.shop.spaces.stack, self.shop.spaces.private);
        let pointer_ty = self.ctx_mut().ptr_ty(stack);
        let alloca = if is_late {
            self.emit(kind, pointer_ty)
        } else {
            self.frame.allocas += 1;
            self.emit_at(self.body().order[0], self.frame.allocas - 1, kind, pointer_ty)
        };
        let pointer = alloca
            .pointing(Pointer { secret: true, home: Some(private), ..Pointer::default() })
            .at(place);
        if mortal {
            self.objects[place.object].mortal = true;
            self.lifetime_marker("llvm.lifetime.start", pointer);
        }
        pointer
    }

    pub fn address_of(&mut self, global: GlobalId) -> Val {
        let address = self.shop.module.address_of(global);
        let home = Some(self.shop.module.globals[global].space);
        Val::new(address, self.ctx()[address].ty).pointing(Pointer { home, ..Pointer::default() })
    }

    fn global(&mut self, ty: TypeId, space: AddrSpace, purpose: Purpose) -> Val {
        let is_shared = Some(space) == self.shop.spaces.shared;
        let holds_pointer = self.holds_pointer(ty);
        let constant = Some(space) == self.shop.spaces.constant
            || purpose == Purpose::Reading && !is_shared && !holds_pointer && self.dice.chance(25);
        let ty = if constant && holds_pointer { self.plain_ty(16) } else { ty };
        let is_internal = is_shared || holds_pointer || self.dice.chance(40);
        // The caller may put anything in an external variable.
        let typed = (is_internal || constant) && self.chooses_types(ty);
        let is_dense = self.is_plain(ty) && self.size_of(ty) == self.stride_of(ty);
        let ty = if typed || is_dense || is_shared { ty } else { self.raw_ty(ty) };
        let whole = if constant { ty } else { self.per_work_item(ty) };
        let mut place = self.describe(ty, typed, purpose);
        let max = self.objects[place.object].max;
        let initializer = match is_shared {
            true => self.blank(whole).value.as_const().expect("a constant"),
            false => self.bounded_constant(whole, max),
        };
        let global = self.shop.variable("g", initializer, space, constant);
        let header = &mut self.shop.module.globals[global];
        header.align = Some(place.align);
        header.linkage = if is_internal { Linkage::Internal } else { Linkage::External };
        self.objects[place.object].writable = !constant;
        let mut pointer = self.address_of(global);
        pointer.pointer.secret = is_internal;
        if whole != ty {
            pointer = self.own_slice(pointer, ty);
            place.align = place.align.at_offset(self.stride_of(ty).into());
        }
        if is_shared || holds_pointer && typed && !constant {
            self.initialize(pointer.at(place), purpose);
        }
        pointer.at(place)
    }

    /// An array of bytes as large as `ty`.
    fn raw_ty(&mut self, ty: TypeId) -> TypeId {
        let len = self.stride_of(ty).into();
        self.ctx_mut().array_ty(len, TypeId::I8)
    }

    /// A constant whose integers are at most `max`.
    pub fn bounded_constant(&mut self, ty: TypeId, max: u32) -> ConstId {
        match self.member_count(ty) {
            _ if max == Val::UNBOUNDED => self.constant_id(ty),
            0 => self.small_constant(ty, max).value.as_const().expect("a constant"),
            _ => self.composite(ty, |smith, member| smith.bounded_constant(member, max)),
        }
    }

    /// A new pointer parameter of the entry.
    fn buffer(&mut self, ty: TypeId, mut home: AddrSpace, purpose: Purpose) -> Val {
        let spaces = &self.shop.spaces;
        let (flat, global, stack, constant) =
            (spaces.flat, spaces.global, spaces.stack, spaces.constant);
        let element = self.dense_element(ty).filter(|&it| self.is_pointer(it));
        let is_table = purpose == Purpose::Reading
            && element.is_some_and(|it| [flat, global].contains(&self.space_of(it)));
        let mut place = self.describe(ty, is_table, purpose);
        // AMDGPU kernels cannot take `byval`.
        let by_value = !is_table
            && purpose != Purpose::Pointee
            && self.group_size == 1
            && (!self.is_kernel || stack == flat)
            && self.sometimes(Feature::ByValue);
        let overlaps = !is_table
            && !by_value
            && self.group_size == 1
            && Some(home) != constant
            && self.has(Feature::Aliasing);
        let object = &mut self.objects[place.object];
        object.writable = !is_table && (by_value || Some(home) != constant);
        (object.overlaps, object.tag) = (overlaps, if overlaps { 0 } else { object.tag });
        let can_be_flat = home == global || !self.is_kernel && Some(home) != constant;
        let mut space = if can_be_flat && self.dice.chance(40) { flat } else { home };
        if by_value {
            (space, home) = (stack, if self.is_kernel { global } else { self.shop.spaces.private });
        }
        let nullable = purpose == Purpose::Optional && !by_value && self.group_size == 1;
        let need =
            BufferNeed { object: place.object, ty, align: place.align, home, nullable, by_value };
        let facts = Pointer {
            place: Some(place),
            nullable,
            secret: by_value,
            home: (!by_value).then_some(home),
        };
        let like = Val::new(Value::Param(0), self.ctx_mut().ptr_ty(space)).pointing(facts);
        let parameter = self.add_parameter(like, Need::Buffer(need));
        if self.group_size > 1 {
            place.align = place.align.at_offset(self.stride_of(ty).into());
        }
        self.own_slice(parameter, ty).at(place)
    }

    /// Writes the whole of a new object, or in a program that has undef perhaps only part of it.
    pub fn initialize(&mut self, pointer: Val, purpose: Purpose) {
        let place = pointer.place().expect("a new object");
        let ty = place.view;
        let partial = purpose != Purpose::Pointee && self.sometimes(Feature::Uninitialized);
        if partial {
            let tracked = self.next_tracked();
            self.objects[place.object].tracked = Some(tracked);
            if self.dice.chance(60) {
                return;
            }
        }
        let Object { size, reserved, .. } = self.objects[place.object];
        let is_small = self.size_of(ty) <= 16 || self.dice.chance(25);
        let storable = self.accessible(place, ty) && (reserved != 0 || self.size_of(ty) == size);
        let whole = !self.ctx().is_aggregate(ty) || self.sometimes(Feature::WholeAggregates);
        if !partial && storable && whole && self.dice.chance(70) {
            return self.store_new(pointer, ty);
        }
        let in_bulk = self.has(Feature::Fill) || self.has(Feature::Copy) || size > 64;
        if reserved == 0 && in_bulk && (size > 64 || !is_small || self.dice.flip()) {
            let len = if partial { self.dice.between(1, size) } else { size };
            return self.overwrite(pointer, len);
        }
        self.tile(pointer, partial);
    }

    /// A position in what is known to be written that no object has yet.
    pub fn next_tracked(&self) -> usize {
        self.objects.iter().filter_map(|object| object.tracked).max().map_or(0, |last| last + 1)
    }

    /// Loads from some locals, so that the last stores to them matter.
    pub fn read_back_locals(&mut self) {
        for index in 0..self.frame.known.vals.len() {
            let val = self.frame.known.vals[index];
            let is_first = |smith: &Self| {
                smith.frame.known.vals[..index].iter().all(|it| it.value != val.value)
            };
            if matches!(self.definition(&val), Some(InstKind::Alloca { .. })) && is_first(self) {
                self.drain(val);
            }
        }
    }
}
