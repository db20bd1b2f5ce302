//! Allocation. It always succeeds, as LLVM may assume when it removes one.

use crate::{
    Limit, UbKind,
    choices::Role,
    code::Operand,
    machine::{Flow, Machine},
    memory::{Byte, Intent, Life, Origin, Request, Violation},
    value::{Prov, Word},
};

#[derive(Clone, Copy, Debug)]
pub enum Heap {
    Malloc,
    Calloc,
    Aligned,
    Realloc,
    Free,
    Rust { zeroed: bool },
    RustRealloc,
    Duplicate,
    Nothing,
}

/// What `malloc` promises on the targets that have it.
const MALLOC_ALIGN: u64 = 16;

impl Machine<'_> {
    pub(super) fn call_heap(&mut self, function: Heap, args: &[Operand], result: &Operand) -> Flow {
        if !self.ambient.inaccessible.is_all() && !matches!(function, Heap::Nothing) {
            self.suspect(UbKind::MemoryAttribute);
        }
        let mut count = |index: usize| self.count(&args[index]);
        let (size, align, fill) = match function {
            Heap::Malloc => (count(0)?, MALLOC_ALIGN, Byte::UNDEF),
            Heap::Calloc => (count(0)?.saturating_mul(count(1)?), MALLOC_ALIGN, Byte::defined(0)),
            Heap::Aligned => (count(1)?, count(0)?, Byte::UNDEF),
            Heap::Rust { zeroed } => {
                (count(0)?, count(1)?, if zeroed { Byte::defined(0) } else { Byte::UNDEF })
            }
            Heap::Realloc => (count(1)?, MALLOC_ALIGN, Byte::UNDEF),
            Heap::RustRealloc => (count(3)?, count(2)?, Byte::UNDEF),
            Heap::Free => {
                return self
                    .owned(&args[0])
                    .map(|root| root.into_iter().for_each(|root| self.memory.release(root)));
            }
            Heap::Nothing => return Ok(()),
            Heap::Duplicate => {
                let limit = args.get(1).map_or(Ok(u64::MAX), |limit| self.count(limit))?;
                let text = self.c_string(&args[0], limit)?;
                let at = self.allocate_result(
                    result,
                    text.len() as u64 + 1,
                    MALLOC_ALIGN,
                    Byte::defined(0),
                )?;
                at.into_iter().for_each(|at| self.memory.bytes.write_plain(at, &text));
                return Ok(());
            }
        };
        let old = if matches!(function, Heap::Realloc | Heap::RustRealloc) {
            self.owned(&args[0])?
        } else {
            None
        };
        if let (Some(at), Some(old)) = (self.allocate_result(result, size, align, fill)?, old) {
            let kept = self.memory.object(old).map_or(0..0, |object| object.range());
            self.memory
                .bytes
                .copy_within(kept.start..kept.start + kept.len().min(size as usize), at);
            self.memory.release(old);
        }
        Ok(())
    }

    /// Sets `result` to a new object and returns where its bytes lie, unless no machine has room.
    fn allocate_result(
        &mut self,
        result: &Operand,
        size: u64,
        align: u64,
        fill: Byte,
    ) -> Flow<Option<usize>> {
        let space = self.space_of(result);
        if size >> space.reach() > 0 || !align.is_power_of_two() || align > 1 << 32 {
            // LLVM may remove even this allocation, and let it seem to succeed.
            if self.role() != Role::Alone {
                return Err(Limit::Memory.into());
            }
            self.set_pointer(result, Word::int(space.null));
            return Ok(None);
        }
        let pointer = self.allocate(&Request::new(Origin::Heap, size, align, space), fill)?;
        self.set_pointer(result, pointer);
        Ok(self.memory.object(pointer.prov()).map(|object| object.start as usize))
    }

    /// The object that a pointer is allowed to free; none for null.
    fn owned(&mut self, pointer: &Operand) -> Flow<Option<Prov>> {
        let (address, space) =
            (self.address(pointer.reg, pointer.width())?, self.space_of(pointer));
        if address.bits == space.null {
            return Ok(None);
        }
        let (root, offset) = self.memory.pointee(&address, &space).ok_or(UbKind::InvalidFree)?;
        let object = self.memory.object(root).ok_or(UbKind::InvalidFree)?;
        let (size, pinned, origin) = (u64::from(object.size), object.pinned, object.origin);
        if offset != 0
            || object.life != Life::Live
            || !matches!(origin, Origin::Heap | Origin::Buffer(_) | Origin::Outside)
        {
            return Err(Violation {
                kind: UbKind::InvalidFree,
                place: Some((root, offset..offset)),
            }
            .into());
        }
        if self.memory.forbids_free(address.prov())
            || self.memory.views[root.index()].born < self.ambient.free_floor
        {
            return Err(UbKind::NoFree.into());
        }
        if size > 0 {
            // To every promise about memory, freeing is a write.
            self.reach(&address, &space, Intent::write(size))?;
        }
        if pinned && origin != Origin::Heap {
            // LLVM takes `dereferenceable` to hold for the whole function.
            self.suspect(UbKind::Dereferenceable);
        }
        Ok(Some(root))
    }
}
