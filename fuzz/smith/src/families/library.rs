//! The functions of the C library that passes know, and the code that they turn into calls of them.

use miscomp_core::ir::{IntPredicate::*, *};

use crate::smith::{Object, Place, Pointer, Smith, Val};

impl Smith<'_> {
    fn call_library(&mut self, name: &'static str, result: TypeId, args: &[Val]) -> Val {
        let signature = self.signature(result, args);
        let function =
            self.shop.declaration(name, &[], signature, |ctx| allocator_attributes(name, ctx));
        self.call(function, result, args)
    }

    /// A pointer in space 0 to initialized plain bytes, and their number.
    fn comparable_bytes(&mut self) -> Option<(Val, u32)> {
        let pointer = self.pointer(false);
        let place = pointer.place().filter(|_| pointer.ty == TypeId::PTR)?;
        let room = self.objects[place.object].plain_room(place);
        (room > 0 && self.is_initialized(place, room)).then_some((pointer, room))
    }

    /// Compares two objects, with `memcmp` or field by field.
    pub fn equality_statement(&mut self) {
        let (Some((a, first)), Some((b, second))) =
            (self.comparable_bytes(), self.comparable_bytes())
        else {
            return;
        };
        let len = self.dice.between(1, first.min(second).min(24));
        let result = if self.target.gpu.is_none() && self.dice.flip() {
            let size_ty = self.index_ty(TypeId::PTR);
            let len = self.int(size_ty, len);
            let order = self.call_library("memcmp", TypeId::I32, &[a, b, len]);
            // Only the sign is specified.
            let predicate = self.dice.pick(&[Eq, Eq, Ne, Slt, Sgt]);
            self.icmp_with(predicate, order, 0)
        } else {
            self.fields_equal(a, b, len)
        };
        self.offer(result);
    }

    /// `a.x == b.x && a.y == b.y && ...`, over up to `len` bytes.
    fn fields_equal(&mut self, a: Val, b: Val, len: u32) -> Val {
        let ty = self.dice.pick(&[TypeId::I8, TypeId::I16, TypeId::I32]);
        let ty = if 2 * self.size_of(ty) <= len { ty } else { TypeId::I8 };
        let mut offsets: Vec<u32> =
            (0..(len / self.size_of(ty)).min(4)).map(|it| it * self.size_of(ty)).collect();
        if self.dice.chance(30) {
            self.dice.shuffle(&mut offsets);
        }
        let (done, no) = (self.label(), self.bool(false));
        let mut equal = no;
        for (position, &offset) in offsets.iter().enumerate() {
            if position > 0 {
                self.leave_if(equal, false, done);
            }
            if self.dice.chance(15) {
                self.forked(Self::store_statement);
            }
            let [x, y] = [a, b].map(|object| {
                let field = self.byte_offset(object, offset as i32, ty);
                self.load(field, ty)
            });
            equal = self.icmp(Eq, x, y);
        }
        let last = self.frame.block;
        self.jump(done);
        let mut edges = self.enter_keeping_edges(done, true);
        self.phi(&mut edges, TypeId::I1, |smith| if smith.frame.block == last { equal } else { no })
    }

    /// A block of the heap that is filled, worked on, read and freed.
    pub fn heap_statement(&mut self) {
        let view = self.plain_ty(32);
        let (count, size_ty) = (self.dice.between(1, 4), self.index_ty(TypeId::PTR));
        let (size, zeroed) = (count * self.stride_of(view), self.dice.chance(30));
        let (one, bytes) = (self.int(size_ty, 1), self.int(size_ty, size));
        let block = match zeroed {
            true => self.call_library("calloc", TypeId::PTR, &[one, bytes]),
            false => self.call_library("malloc", TypeId::PTR, &[bytes]),
        };
        self.objects.push(Object { mortal: true, ..Object::plain(size) });
        let place = Place {
            object: self.objects.len() - 1,
            offset: 0,
            slack: 0,
            align: Align::at_least(1 << size.min(8).ilog2()),
            view,
        };
        let block = block.pointing(Pointer { secret: true, ..Pointer::default() }).at(place);
        if !zeroed {
            self.overwrite(block, size);
        }
        self.lend(block, |smith| _ = smith.call_library("free", TypeId::VOID, &[block]));
    }
}

/// What `inferattrs` would say of an allocator, without which other passes do not know it.
fn allocator_attributes(name: &str, ctx: &mut Context) -> Attributes {
    let result = name.ends_with("alloc").then_some(AttrFlag::NoAlias.into());
    let function = ctx.attr_set([AttrFlag::NoUnwind.into(), AttrFlag::WillReturn.into()]);
    Attributes { function, result: ctx.attr_set(result), ..Attributes::default() }
}
