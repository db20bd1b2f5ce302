//! The intrinsics of amdgcn and NVPTX.

use miscomp_core::{
    ir::{ApInt, Metadata, TypeAttr},
    target::Role as SpaceRole,
};

use super::{Flow, Machine};
use crate::{
    Reason, UbKind,
    code::Operand,
    memory::{Byte, Bytes, Intent, Origin, Request},
    shape::{Field, Kind},
    value::{State, Val, Word},
};

/// An intrinsic of a GPU. An axis counts x, y and z from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu {
    ItemId(usize),
    GroupId(usize),
    GroupSize(usize),
    GroupCount(usize),
    Barrier,
    WaveBarrier,
    DispatchPacket,
    ImplicitArguments,
    KernelArguments,
    /// The number by which a function finds its kernel's shared memory.
    KernelNumber,
    /// Whether a flat pointer points into a space of this role.
    IsIn(SpaceRole),
    /// A pointer to a `byval` argument of a kernel, in the space of kernel parameters.
    AsParameter,
    // The rest are compiled to other ops.
    CastNonNull,
    Nothing,
    Multiply24 {
        signed: bool,
        high: bool,
    },
    Reciprocal,
    MultiplyAdd,
}

/// The bytes after a kernel's own arguments that the runtime fills.
const IMPLICIT_ARGUMENTS: usize = 256;

impl Gpu {
    /// The intrinsic whose name, without `llvm.` and its types, this is.
    pub fn named(name: &str) -> Option<Self> {
        let (stem, last) = name.rsplit_once('.')?;
        if let Some(axis) = ["x", "y", "z"].iter().position(|axis| *axis == last) {
            return match stem {
                "amdgcn.workitem.id" | "r600.read.tidig" | "nvvm.read.ptx.sreg.tid" => {
                    Some(Self::ItemId(axis))
                }
                "amdgcn.workgroup.id" | "r600.read.tgid" | "nvvm.read.ptx.sreg.ctaid" => {
                    Some(Self::GroupId(axis))
                }
                "r600.read.local.size" | "nvvm.read.ptx.sreg.ntid" => Some(Self::GroupSize(axis)),
                "r600.read.ngroups" | "nvvm.read.ptx.sreg.nctaid" => Some(Self::GroupCount(axis)),
                _ => None,
            };
        }
        Some(match name {
            "amdgcn.s.barrier"
            | "nvvm.barrier0"
            | "nvvm.bar.sync"
            | "nvvm.barrier.sync"
            | "nvvm.barrier.cta.sync.aligned.all"
            | "nvvm.barrier.cta.sync.all" => Self::Barrier,
            "amdgcn.dispatch.ptr" => Self::DispatchPacket,
            "amdgcn.implicitarg.ptr" => Self::ImplicitArguments,
            "amdgcn.kernarg.segment.ptr" => Self::KernelArguments,
            "amdgcn.lds.kernel.id" => Self::KernelNumber,
            "amdgcn.is.shared" | "nvvm.isspacep.shared" => Self::IsIn(SpaceRole::Shared),
            "amdgcn.is.private" | "nvvm.isspacep.local" => Self::IsIn(SpaceRole::Private),
            "nvvm.isspacep.global" => Self::IsIn(SpaceRole::Global),
            "nvvm.isspacep.const" => Self::IsIn(SpaceRole::Constant),
            "nvvm.internal.addrspace.wrap" => Self::AsParameter,
            "amdgcn.addrspacecast.nonnull" => Self::CastNonNull,
            "amdgcn.wave.barrier" => Self::WaveBarrier,
            "amdgcn.sched.barrier"
            | "amdgcn.s.waitcnt"
            | "nvvm.membar.cta"
            | "nvvm.membar.gl"
            | "nvvm.membar.sys" => Self::Nothing,
            "amdgcn.mul" | "amdgcn.mul.u24" | "amdgcn.mulhi" | "amdgcn.mulhi.u24" => {
                Self::Multiply24 { signed: last != "u24", high: name.contains("mulhi") }
            }
            "amdgcn.rcp" => Self::Reciprocal,
            "amdgcn.fmad.ftz" => Self::MultiplyAdd,
            _ => return None,
        })
    }

    /// Whether its result depends on the launch, or on the work-item's place in it.
    pub fn tells_of_launch(self) -> bool {
        matches!(
            self,
            Self::ItemId(_)
                | Self::GroupId(_)
                | Self::GroupSize(_)
                | Self::GroupCount(_)
                | Self::DispatchPacket
                | Self::ImplicitArguments
        )
    }

    /// Whether the machine can carry it out on these operands.
    pub fn fits(self, args: &[Operand], result: &Operand) -> bool {
        let is_pointer = |operand: &Operand| {
            operand.shape.fields.first().is_some_and(|field| field.is_pointer())
        };
        match self {
            Self::ItemId(_)
            | Self::GroupId(_)
            | Self::GroupSize(_)
            | Self::GroupCount(_)
            | Self::KernelNumber => result.width() > 0 && !is_pointer(result),
            Self::Barrier | Self::WaveBarrier => result.width() == 0,
            Self::DispatchPacket | Self::ImplicitArguments | Self::KernelArguments => {
                is_pointer(result)
            }
            Self::IsIn(_) => args.first().is_some_and(is_pointer) && result.width() == 1,
            Self::AsParameter => args.first().is_some_and(is_pointer) && is_pointer(result),
            _ => false,
        }
    }
}

impl Machine<'_> {
    pub(super) fn call_gpu(&mut self, gpu: Gpu, args: &[Operand], result: &Operand) -> Flow {
        let kernel = &self.kernel;
        match gpu {
            Gpu::ItemId(axis) => self.set_int(result, kernel.item[axis].into()),
            Gpu::GroupId(axis) => self.set_int(result, kernel.group[axis].into()),
            Gpu::GroupSize(axis) => self.set_int(result, kernel.launch.group[axis].into()),
            Gpu::GroupCount(axis) => self.set_int(result, kernel.launch.groups[axis].into()),
            Gpu::Barrier => self.barrier()?,
            Gpu::WaveBarrier => self.wave_barrier()?,
            Gpu::DispatchPacket => self
                .provide("the dispatch packet", result, |machine| Ok(machine.dispatch_packet()))?,
            Gpu::ImplicitArguments => {
                self.provide("the implicit arguments", result, |machine| {
                    Ok(machine.implicit_arguments())
                })?
            }
            Gpu::KernelArguments => {
                self.provide("the kernel arguments", result, Self::kernel_arguments)?
            }
            Gpu::KernelNumber => {
                self.set_int(result, self.kernel_number().ok_or_else(outside_kernel)?.into())
            }
            Gpu::IsIn(role) => self.test_space(&args[0], role, result),
            Gpu::AsParameter => self.as_parameter(&args[0], result)?,
            _ => {}
        }
        Ok(())
    }

    /// The host cannot name a segment, so passes take the flat pointers that it supplies for global.
    pub(super) fn expect_global(&mut self, field: &Field, address: u64) {
        if let Kind::Ptr(space) = field.kind
            && self.space(space).has_apertures
            && self.memory.spaces.segment_at(address).is_some()
        {
            self.suspect(UbKind::NotGlobal);
        }
    }

    fn test_space(&mut self, pointer: &Operand, role: SpaceRole, result: &Operand) {
        let value = self.read(pointer.reg, pointer.width());
        let address = self.choices.sample(&value).word(0);
        let holds = self
            .memory
            .spaces
            .segment_at(address)
            .map_or(SpaceRole::Global, |segment| segment.role)
            == role;
        let holds = ApInt::new(1, holds.into());
        // Nothing says which space a null generic pointer is in, other than no segment.
        let is_open = self.choices.covers_all()
            && (value.is_masked() || address == 0 && role == SpaceRole::Global);
        let answer = match value.is_poison() {
            true => Val::poison(1),
            false if is_open => Val::unknown(holds, value.state & State::CHOICE),
            false => Val::defined(holds),
        };
        self.write(result.reg, &answer);
    }

    /// A constant object with these contents.
    fn constant_object(
        &mut self,
        name: &'static str,
        result: &Operand,
        contents: &Bytes,
        align: u64,
    ) -> Flow<Word> {
        let request = Request::new(
            Origin::Runtime(name),
            contents.len() as u64,
            align,
            self.space_of(result),
        );
        let pointer = self.allocate(&request, Byte::UNDEF)?;
        let start = self
            .memory
            .update(pointer.prov(), |object| object.constant = true)
            .map_or(0, |object| object.start);
        self.memory.bytes.copy_from(contents, 0..contents.len(), start as usize);
        Ok(pointer)
    }

    /// Sets `result` to an object that is made once per launch.
    fn provide(
        &mut self,
        name: &'static str,
        result: &Operand,
        contents: impl FnOnce(&mut Self) -> Flow<Bytes>,
    ) -> Flow {
        let pointer = match self.kernel.provided.iter().find(|(known, _)| *known == name) {
            Some(&(_, pointer)) => pointer,
            None => {
                let contents = contents(self)?;
                // The runtime aligns it for every argument that it holds.
                let align = (contents.len() as u64).next_power_of_two().max(256);
                let pointer = self.constant_object(name, result, &contents, align)?;
                self.kernel.provided.push((name, pointer));
                pointer
            }
        };
        self.set_pointer(result, pointer);
        Ok(())
    }

    /// HSA's kernel dispatch packet.
    fn dispatch_packet(&self) -> Bytes {
        let (launch, mut packet) = (self.kernel.launch, zeros(64));
        packet.write_plain(2, &[3]);
        for axis in 0..3 {
            packet.write_plain(4 + 2 * axis, &(launch.group[axis] as u16).to_le_bytes());
            packet.write_plain(
                12 + 4 * axis,
                &launch.group[axis].wrapping_mul(launch.groups[axis]).to_le_bytes(),
            );
        }
        packet
    }

    /// The hidden arguments of code object version 5.
    fn implicit_arguments(&self) -> Bytes {
        let (launch, mut arguments) = (self.kernel.launch, zeros(IMPLICIT_ARGUMENTS));
        for axis in 0..3 {
            arguments.write_plain(4 * axis, &launch.groups[axis].to_le_bytes());
            arguments.write_plain(12 + 2 * axis, &(launch.group[axis] as u16).to_le_bytes());
        }
        arguments.write_plain(64, &[3]);
        arguments
    }

    /// The kernel's arguments, each at its ABI alignment.
    fn kernel_arguments(&mut self) -> Flow<Bytes> {
        let (kernel, args) = self.kernel.entry.clone().ok_or_else(outside_kernel)?;
        let (module, code) =
            (self.program.module, self.program.function(kernel, &mut self.memory.tbaa)?);
        let system = module.triple.and_then(|triple| module.ctx[triple].split('-').nth(2));
        // Without a known runtime, nine words of launch sizes come first.
        let base = if matches!(system, Some("amdhsa" | "amdpal" | "mesa3d")) { 0 } else { 36 };
        let (mut segment, mut end, mut args) = (Bytes::default(), 0, &args[..]);
        for (index, (param, operand)) in
            module.bodies[kernel].params.iter().zip(&code.params).enumerate()
        {
            let attrs = &module.ctx[module.globals[kernel]
                .as_function()
                .map(|function| function.attrs.param(index))
                .unwrap_or_default()];
            let referenced = attrs.typed(TypeAttr::ByRef);
            let layout = module.ctx.layout_of(referenced.unwrap_or(param.ty));
            let stated = referenced.and(attrs.align());
            let offset = stated.unwrap_or(layout.align.abi).round_up(end);
            let (words, at) = (&args[..operand.shape.words as usize], base + offset as usize);
            end = offset.saturating_add(layout.alloc_size);
            if referenced.is_some() {
                let source = self.reach(
                    &words[0],
                    &self.space_of(operand),
                    Intent::read(layout.alloc_size),
                )?;
                segment.grow(base + end as usize);
                segment.copy_from(
                    &self.memory.bytes,
                    source.at..source.at + layout.alloc_size as usize,
                    at,
                );
            } else {
                segment.grow(base + end as usize);
                operand.shape.fields.iter().for_each(|field| {
                    segment.put(at, field, &words[field.words()], self.memory.order, false)
                });
            }
            args = &args[words.len()..];
        }
        segment.grow(base + end.next_multiple_of(8) as usize + IMPLICIT_ARGUMENTS + 8);
        Ok(segment)
    }

    fn kernel_number(&self) -> Option<u64> {
        let (module, kernel) = (self.program.module, self.kernel.entry.as_ref()?.0);
        let attachment = module.globals[kernel]
            .metadata
            .iter()
            .find(|attachment| module.ctx[attachment.kind] == *"llvm.amdgcn.lds.kernel.id")?;
        let [Metadata::Const(number)] = module.metadata[attachment.node].operands() else {
            return None;
        };
        module.ctx.as_int(*number)?.to_u64()
    }

    /// The parameter is never written once it has been wrapped, so a copy stands for it.
    fn as_parameter(&mut self, pointer: &Operand, result: &Operand) -> Flow {
        let source = self.address(pointer.reg, pointer.width())?;
        let (root, offset) =
            self.memory.pointee(&source, &self.space_of(pointer)).ok_or_else(outside_kernel)?;
        let object = self.memory.object(root).ok_or_else(outside_kernel)?;
        let (mut contents, align) = (zeros(object.size as usize), object.align);
        contents.copy_from(&self.memory.bytes, object.range(), 0);
        let copy = self.constant_object("a kernel parameter", result, &contents, align)?;
        self.set_pointer(result, Word::pointer(copy.bits.wrapping_add_signed(offset), copy.prov()));
        Ok(())
    }
}

fn outside_kernel() -> Reason {
    Reason::unsupported("a kernel's intrinsics outside its launch")
}

fn zeros(len: usize) -> Bytes {
    let mut bytes = Bytes::default();
    bytes.grow(len);
    bytes
}
