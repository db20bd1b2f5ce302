//! Runs a kernel as work-groups of work-items, which take turns from barrier to barrier.

use miscomp_core::{
    ir::{GlobalId, Metadata, Module},
    target::Role as SpaceRole,
};

use super::{Flow, Machine, Stop, call::Frame};
use crate::{
    Launch, Limit, Reason, UbKind,
    compile::Contract,
    limits,
    memory::{Agent, Origin, Races, Terms},
    value::{Prov, Word},
};

/// The work-items in a wave of amdgcn: 32 or 64, by the processor.
const SMALLEST_WAVE: u64 = 32;

/// The launch under way, as its intrinsics see it.
#[derive(Debug, Default)]
pub struct Kernel {
    /// The kernel and its arguments, unless the entry is an ordinary function.
    pub entry: Option<(GlobalId, Vec<Word>)>,
    pub launch: Launch,
    pub group: [u32; 3],
    pub item: [u32; 3],
    /// The objects that the platform has provided so far.
    pub provided: Vec<(&'static str, Word)>,
}

/// A work-item that waits at a barrier.
struct Waiting {
    index: u32,
    frames: Vec<Frame>,
    stack: Vec<Prov>,
    spill: Vec<Word>,
    /// The lasting registers of each frame.
    registers: Vec<Word>,
}

/// Whether a function is the entry of a launch.
pub fn is_kernel(module: &Module, function: GlobalId) -> bool {
    let convention =
        module.globals[function].as_function().and_then(|function| function.convention);
    convention.is_some_and(|name| {
        matches!(&module.ctx[name], "amdgpu_kernel" | "ptx_kernel" | "spir_kernel")
    }) || annotation(module, function, "kernel") == Some(1)
}

/// The value that `!nvvm.annotations` gives a property of a function.
fn annotation(module: &Module, function: GlobalId, property: &str) -> Option<u64> {
    let ctx = &module.ctx;
    let list = module.named_metadata.iter().find(|named| ctx[named.name] == *"nvvm.annotations")?;
    list.nodes.iter().find_map(|&node| match module.metadata[node].operands() {
        [Metadata::Const(owner), pairs @ ..] if ctx.as_global(*owner) == Some(function) => {
            pairs.chunks(2).find_map(|pair| match *pair {
                [Metadata::String(key), Metadata::Const(value)] if ctx[key] == *property => {
                    ctx.as_int(value)?.to_u64()
                }
                _ => None,
            })
        }
        _ => None,
    })
}

impl Launch {
    /// The nearest launch that the kernel's attributes and metadata allow.
    pub(crate) fn fitted_to(mut self, module: &Module, kernel: GlobalId) -> Self {
        let (ctx, global) = (&module.ctx, &module.globals[kernel]);
        let numbers = |key: &str| -> Option<Vec<u32>> {
            ctx[global.as_function()?.attrs.function]
                .string(ctx, key)?
                .split(',')
                .map(|number| number.trim().parse().ok())
                .collect()
        };
        let shape =
            |sizes: &[u32]| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
        let annotated = |name: &str| {
            let sizes =
                ["x", "y", "z"].map(|axis| annotation(module, kernel, &format!("{name}{axis}")));
            sizes
                .iter()
                .any(Option::is_some)
                .then(|| sizes.map(|size| size.unwrap_or(1) as u32).to_vec())
        };
        let required = global
            .metadata
            .iter()
            .find(|attachment| ctx[attachment.kind] == *"reqd_work_group_size")
            .map(|attachment| {
                let size = |operand: &Metadata| {
                    if let Metadata::Const(size) = operand {
                        ctx.as_int(*size).map(|size| size.word(0) as u32)
                    } else {
                        None
                    }
                };
                module.metadata[attachment.node].operands().iter().filter_map(size).collect()
            });
        let flat = numbers("amdgpu-flat-work-group-size").unwrap_or_default();
        let most = numbers("nvvm.maxntid")
            .or_else(|| annotated("maxntid"))
            .map(|sizes| volume(shape(&sizes)));
        let (least, most) = (
            flat.first().map_or(1, |&least| least.into()),
            flat.get(1).map(|&most| most.into()).or(most),
        );
        if let Some(required) =
            required.or_else(|| numbers("nvvm.reqntid")).or_else(|| annotated("reqntid"))
        {
            self.group = shape(&required);
        } else if volume(self.group) < least || most.is_some_and(|most| volume(self.group) > most) {
            self.group = [least as u32, 1, 1];
        }
        for (count, most) in
            self.groups.iter_mut().zip(numbers("amdgpu-max-num-workgroups").unwrap_or_default())
        {
            *count = if most == 0 { *count } else { most.min(*count) };
        }
        Self {
            group: self.group.map(|size| size.max(1)),
            groups: self.groups.map(|count| count.max(1)),
        }
    }
}

fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1, |volume: u64, &size| volume.saturating_mul(size.into()))
}

fn coordinates(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

impl Machine<'_> {
    pub(super) fn launch(&mut self, kernel: GlobalId, args: &[Word], launch: Launch) -> Flow {
        let (items, groups) = (volume(launch.group), volume(launch.groups));
        if items > limits::GROUP_SIZE || items.saturating_mul(groups) > limits::LAUNCH_SIZE {
            return Err(Limit::WorkItems.into());
        }
        let code = self.program.function(kernel, &mut self.memory.tbaa)?;
        let mut contract = Contract::clone(&self.program.entry_contract(kernel));
        // The promises about a `byval` argument concern each work-item's own copy.
        for param in contract.params.iter_mut().filter(|param| param.byval.is_some()) {
            (param.terms, param.is_lent) = (Terms::default(), true);
        }
        self.arguments.clear();
        self.arguments.extend_from_slice(args);
        let restore = self.bind(&contract, &code.params)?;
        let args = self.arguments.clone();
        self.kernel = Kernel { entry: Some((kernel, args.clone())), launch, ..Kernel::default() };
        self.set_races(Some(Races::default()));
        for group in 0..groups as u32 {
            self.kernel.group = coordinates(group, launch.groups);
            self.renew_shared_memory();
            self.run_group(kernel, &args, group + 1, items as u32)?;
        }
        self.set_races(None);
        self.unbind(restore);
        Ok(())
    }

    /// Runs a function that is no kernel as one work-item. The last has the most telling ids.
    pub(super) fn invoke_as_last_item(
        &mut self,
        function: GlobalId,
        args: &[Word],
        launch: Launch,
    ) -> Flow {
        let [item, group] = [launch.group, launch.groups].map(|sizes| sizes.map(|size| size - 1));
        self.kernel = Kernel { launch, group, item, ..Kernel::default() };
        self.invoke(function, args)
    }

    /// Waits for the other work-items of the group, if they run too.
    pub(super) fn barrier(&self) -> Flow {
        let has_company = self.memory.races.is_some() && self.nesting == 0;
        if has_company { Err(Box::new(Stop::Barrier)) } else { Ok(()) }
    }

    /// Waits for the other work-items of the wave. Only a group of one wave is modelled.
    pub(super) fn wave_barrier(&mut self) -> Flow {
        if volume(self.kernel.launch.group) <= SMALLEST_WAVE {
            return self.barrier();
        }
        self.choices.doubt(|| Reason::Choices);
        Ok(())
    }

    fn set_races(&mut self, races: Option<Races>) {
        self.memory.races = races;
        let objects: Vec<Prov> = self.memory.objects().map(|(prov, _)| prov).collect();
        for object in objects {
            self.memory.update(object, |_| {});
        }
    }

    /// Gives the next work-group shared memory of its own.
    fn renew_shared_memory(&mut self) {
        let is_shared = |home| self.space(home).role == SpaceRole::Shared;
        let shared: Vec<_> = self
            .memory
            .objects()
            .filter(|(_, object)| is_shared(object.home))
            .map(|(_, object)| (object.origin, object.range()))
            .collect();
        for (origin, range) in shared {
            if matches!(origin, Origin::Variable(_)) {
                self.memory.bytes.fill(range.clone(), self.unwritten_shared_byte());
            }
            self.memory.forget_accesses(range);
        }
    }

    fn run_group(&mut self, kernel: GlobalId, args: &[Word], group: u32, items: u32) -> Flow {
        let mut waiting = Vec::new();
        for index in 0..items {
            self.become_item(Agent { group, item: index, phase: 0 });
            self.start(kernel, args)?;
            waiting.extend(self.run_item(index)?);
        }
        for phase in 1.. {
            match waiting.len() {
                0 => break,
                count if count < items as usize => return Err(UbKind::DivergentBarrier.into()),
                _ => {}
            }
            for item in std::mem::take(&mut waiting) {
                let index = item.index;
                self.become_item(Agent { group, item: index, phase });
                self.wake(item);
                waiting.extend(self.run_item(index)?);
            }
        }
        Ok(())
    }

    fn become_item(&mut self, agent: Agent) {
        self.kernel.item = coordinates(agent.item, self.kernel.launch.group);
        if let Some(races) = &mut self.memory.races {
            races.agent = agent;
        }
    }

    /// Runs the current work-item to its end, or to a barrier.
    fn run_item(&mut self, index: u32) -> Flow<Option<Waiting>> {
        match self.execute(0) {
            Err(stop) if matches!(*stop, Stop::Barrier) => {}
            ended => return ended.map(|()| None),
        }
        let mut registers = Vec::new();
        for code in self.frames.iter().map(Frame::own_code) {
            registers.extend_from_slice(&self.program.registers[code.lasting.clone()]);
            code.active.set(0);
        }
        self.last_site = self.site();
        let (frames, stack, spill) = (
            std::mem::take(&mut self.frames),
            std::mem::take(&mut self.stack),
            std::mem::take(&mut self.spill),
        );
        Ok(Some(Waiting { index, frames, stack, spill, registers }))
    }

    fn wake(&mut self, item: Waiting) {
        (self.frames, self.stack, self.spill) = (item.frames, item.stack, item.spill);
        let mut saved = &item.registers[..];
        for code in self.frames.iter().map(Frame::own_code) {
            let (own, rest) = saved.split_at(code.lasting.len());
            self.program.registers[code.lasting.clone()].copy_from_slice(own);
            code.active.set(code.active.get() + 1);
            saved = rest;
        }
    }
}
