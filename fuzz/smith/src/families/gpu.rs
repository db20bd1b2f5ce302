//! Kernels that run as a work-group.
//!
//! Every work-item has its own slice of each writable object, so there is no race, and they meet
//! only at barriers that all of them reach.

use miscomp_core::{ir::*, target::Gpu};

use crate::smith::{Smith, Val};

impl Smith<'_> {
    /// The type of an object that holds a `ty` for each work-item.
    pub fn per_work_item(&mut self, ty: TypeId) -> TypeId {
        let items = self.group_size.into();
        if items > 1 { self.ctx_mut().array_ty(items, ty) } else { ty }
    }

    /// The `ty` that belongs to this work-item, of those at `array`.
    pub fn own_slice(&mut self, array: Val, ty: TypeId) -> Val {
        if self.group_size == 1 {
            return array;
        }
        let id = self.work_item_id();
        self.gep(ty, array, &[id], Flags::INBOUNDS)
    }

    fn work_item_id(&mut self) -> Val {
        let name = self.by_family("llvm.amdgcn.workitem.id.x", "llvm.nvvm.read.ptx.sreg.tid.x");
        self.intrinsic(name, &[], TypeId::I32, &[]).at_most(self.group_size - 1)
    }

    fn by_family(&self, amdgcn: &'static str, nvptx: &'static str) -> &'static str {
        if self.target.gpu == Some(Gpu::Nvptx) { nvptx } else { amdgcn }
    }

    /// The bound on a work-group's size, which decides how much shared memory a pass may use.
    pub fn launch_attribute(&mut self) -> Option<Attr> {
        let applies =
            self.is_kernel && self.frame.call_depth == 0 && self.target.gpu == Some(Gpu::Amdgcn);
        let sizes = self.dice.pick(&["1,4", "1,16", "1,64", "1,256"]);
        (applies && self.dice.chance(85)).then(|| {
            let ctx = self.ctx_mut();
            Attr::String {
                key: ctx.symbol("amdgpu-flat-work-group-size"),
                value: Some(ctx.symbol(sizes)),
            }
        })
    }

    /// Offers an id, or a value that another work-item computed.
    pub fn work_item_statement(&mut self) {
        let is_uniform = self.frame.depth == 0 && self.frame.call_depth == 0 && self.group_size > 1;
        let result = match self.shop.spaces.shared {
            Some(shared) if is_uniform && self.dice.chance(60) => self.exchange(shared),
            _ if self.dice.chance(70) => self.work_item_id(),
            _ => {
                let name =
                    self.by_family("llvm.amdgcn.workgroup.id.x", "llvm.nvvm.read.ptx.sreg.ctaid.x");
                self.intrinsic(name, &[], TypeId::I32, &[])
            }
        };
        self.offer(result);
    }

    /// Each work-item leaves a value in shared memory, waits, and takes a neighbour's.
    fn exchange(&mut self, shared: AddrSpace) -> Val {
        let ty = self.plain_ty(16);
        let array = self.per_work_item(ty);
        let undef = self.ctx_mut().undef(array);
        let global = self.shop.variable("shared", undef, shared, false);
        self.shop.module.globals[global].linkage = Linkage::Internal;
        let (array, access) =
            (self.address_of(global), Access::plain(self.ctx().layout_of(ty).align.abi));
        let (value, ptr) = (self.operand(ty).value, self.own_slice(array, ty).value);
        self.emit(InstKind::Store { value, ptr, access }, TypeId::VOID);
        self.barrier();
        let (id, distance) = (self.work_item_id(), self.dice.between(1, self.group_size - 1));
        let beyond = self.binary_with(BinaryOp::Add, id, distance);
        let neighbour = self.binary_with(BinaryOp::URem, beyond, self.group_size);
        let ptr = self.gep(ty, array, &[neighbour], Flags::INBOUNDS).value;
        self.emit(InstKind::Load { ptr, access }, ty)
    }

    fn barrier(&mut self) {
        if self.target.gpu == Some(Gpu::Nvptx) {
            let (name, id) = ("llvm.nvvm.barrier.cta.sync.aligned.all", self.int(TypeId::I32, 0));
            let (name, args) =
                if self.since(21) { (name, &[id][..]) } else { ("llvm.nvvm.barrier0", &[][..]) };
            self.intrinsic(name, &[], TypeId::VOID, args);
            return;
        }
        // AMDGPU's barrier orders no memory by itself.
        let scope = Some(self.ctx_mut().symbol("workgroup"));
        let fence = |ordering| InstKind::Fence(Atomic { ordering, scope });
        self.emit(fence(AtomicOrdering::Release), TypeId::VOID);
        self.intrinsic("llvm.amdgcn.s.barrier", &[], TypeId::VOID, &[]);
        self.emit(fence(AtomicOrdering::Acquire), TypeId::VOID);
    }
}
