//! Runs one function on its own.

use std::{fmt, rc::Rc};

use miscomp_core::{
    Release,
    ir::{AddrSpace, ApInt, GlobalId, Type, TypeId},
    text::{Listing, print_name},
};

use crate::{
    Buffer, Cell, Contents, GlobalContents, Input, Limit, Reason, Scalar, Side, Site, UbKind,
    choices::{Policy, Role},
    compile::Instrument,
    libc::ABORTED,
    machine::{Flow, Machine, Stop},
    scene::{BEFORE, Pairing},
    world::World,
};

/// An instruction that has just run.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub site: Site,
    /// The scalars of its result, in order.
    pub result: &'a [Lane],
}

/// A scalar, as an observer sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lane {
    Poison,
    /// An integer, the bits of a float, or a pointer that is not fully known.
    Bits {
        bits: ApInt,
        /// The bits that are undef, or depend on a choice.
        unknown: ApInt,
    },
    Pointer {
        address: u64,
        object: Option<Pointee>,
    },
}

/// The object that a pointer points to or near.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pointee {
    /// `@name`, `buffer0` or `%local`.
    pub name: String,
    pub size: u64,
    pub offset: i64,
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Poison => f.write_str("poison"),
            Self::Bits { unknown, .. } if unknown.is_ones() => f.write_str("undef"),
            Self::Bits { bits, unknown } if !unknown.is_zero() => {
                write!(f, "{bits} with undef bits {:#x}", unknown.to_big())
            }
            Self::Bits { bits, .. } if bits.width() == 1 => bits.bit(0).fmt(f),
            Self::Bits { bits, .. } => bits.fmt(f),
            Self::Pointer { object: Some(Pointee { name, offset: 0, .. }), .. } => {
                f.write_str(name)
            }
            Self::Pointer { object: Some(Pointee { name, offset, .. }), .. } => {
                write!(f, "{name}{offset:+}")
            }
            Self::Pointer { address, .. } => write!(f, "{address:#x}"),
        }
    }
}

/// The settings of [`run`].
pub struct RunOptions<'a> {
    pub rules: Release,
    /// If it has no arguments, a `main` that takes some gets `argc` and `argv`.
    pub input: Input,
    pub max_steps: u64,
    /// Sees each instruction.
    pub trace: Option<&'a mut dyn FnMut(Step<'_>)>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self { rules: Release::NEWEST, input: Input::default(), max_steps: u64::MAX, trace: None }
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Returned {
        /// As typed IR, such as `i32 7`, or `void`.
        value: String,
        /// The value, if it is a defined integer.
        status: Option<i32>,
    },
    /// By `exit`, `abort` or a trap.
    Exited(i32),
    Undefined {
        kind: UbKind,
        /// Names the kind, the object and the instruction.
        message: String,
    },
    Limit(Limit),
    Unsupported(String),
}

/// What [`run`] gives.
#[derive(Clone, Debug)]
pub struct RunResult {
    pub outcome: Outcome,
    /// The instructions executed.
    pub steps: u64,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The input's buffers at the end. A byte that is poison or has undef bits is `None`.
    pub buffers: Vec<Vec<Option<u8>>>,
}

/// The status that a shell reports for SIGILL, which is how a trap ends a program.
const TRAPPED: i32 = 132;

/// Runs `entry` once, making one legal choice wherever there is one. The program can print and
/// allocate, and has no other access to the host.
pub fn run(side: Side, entry: GlobalId, options: RunOptions) -> RunResult {
    let RunOptions { rules, mut input, max_steps, trace } = options;
    provide_process(side, entry, &mut input);
    let mut machine =
        observed(side, rules, Role::Alone, trace.map(|trace| trace as &mut dyn FnMut(Step<'_>)));
    let pairing = &mut alone(&machine);
    let outcome = match start(&mut machine, pairing, entry, &input, max_steps).map_err(|stop| *stop)
    {
        Ok(()) => {
            let ty = side
                .module
                .ctx
                .signature(side.module.globals[entry].value_ty)
                .map_or(TypeId::VOID, |signature| signature.result);
            let int = machine
                .result
                .first()
                .filter(|word| word.is_defined() && matches!(side.module.ctx[ty], Type::Int(_)));
            Outcome::Returned {
                value: machine.describe(ty, &machine.result),
                status: int.map(|word| word.bits as i32),
            }
        }
        Err(Stop::Exited(status)) => Outcome::Exited(status),
        Err(Stop::Undefined(violation)) => {
            let place = machine
                .site()
                .filter(|site| side.module.bodies[site.function].insts.is_valid(site.inst))
                .map(|site| {
                    let inst = Listing::new(side.module, site.function).inst(site.inst);
                    format!(", at `{}` in {}", inst.trim(), print_name(side.module, site.function))
                });
            Outcome::Undefined {
                kind: violation.kind,
                message: machine.describe_violation(&violation) + &place.unwrap_or_default(),
            }
        }
        Err(Stop::Undecided(Reason::Limit(limit))) => Outcome::Limit(limit),
        Err(Stop::Undecided(Reason::Unsupported(what))) => Outcome::Unsupported(what),
        Err(Stop::Undecided(reason)) => Outcome::Unsupported(reason.to_string()),
        Err(Stop::Halted | Stop::Endless | Stop::Barrier | Stop::Differs(_)) => {
            Outcome::Exited(TRAPPED)
        }
    };
    let buffer = |index: usize| {
        let range = machine
            .memory
            .object(Machine::shared_object(machine.scene.variables.len() + index))
            .map_or(0..0, |object| object.range());
        range
            .map(|at| {
                Some(machine.memory.bytes.byte(at))
                    .filter(|byte| byte.mask == 0)
                    .map(|byte| byte.data)
            })
            .collect()
    };
    let buffers = (0..input.buffers.len()).map(buffer).collect();
    let [stdout, stderr] = std::mem::take(&mut machine.world.output);
    RunResult { outcome, steps: machine.steps(), stdout, stderr, buffers }
}

/// Runs `entry` on `input` as the first run of a comparison does, and shows each instruction to
/// `observe`. It fails if that run would decide nothing.
pub fn trace(
    side: Side,
    rules: Release,
    entry: GlobalId,
    input: &Input,
    max_steps: u64,
    observe: &mut dyn FnMut(Step<'_>),
) -> Result<(), Reason> {
    let inputs = std::slice::from_ref(input);
    trace_each(side, rules, entry, inputs, max_steps, &mut |_, step| observe(step))
}

/// Like [`trace`] on one input after another, up to the first that fails. It compiles only once.
pub fn trace_each(
    side: Side,
    rules: Release,
    entry: GlobalId,
    inputs: &[Input],
    max_steps: u64,
    observe: &mut dyn FnMut(&Input, Step<'_>),
) -> Result<(), Reason> {
    let current = std::cell::Cell::new(0);
    let mut observe = |step: Step<'_>| observe(&inputs[current.get()], step);
    let mut machine = observed(side, rules, Role::Before, Some(&mut observe));
    let mut pairing = alone(&machine);
    inputs.iter().enumerate().try_for_each(|(index, input)| {
        current.set(index);
        machine.choices.rewind();
        match start(&mut machine, &mut pairing, entry, input, max_steps).map_err(|stop| *stop) {
            Err(Stop::Undefined(violation)) => Err(Reason::Undefined(violation.kind)),
            Err(Stop::Undecided(reason)) => Err(reason),
            _ => machine.choices.doubt.take_if(|doubt| doubt.rules_out_input()).map_or(Ok(()), Err),
        }
    })
}

/// A machine's module, paired with itself.
fn alone<'m>(machine: &Machine<'m>) -> Pairing<'m> {
    Pairing::new([machine.program.module; 2], [machine.memory.spaces; 2], Vec::new())
}

fn observed<'a>(
    side: Side<'a>,
    rules: Release,
    role: Role,
    observe: Option<&'a mut dyn FnMut(Step<'_>)>,
) -> Machine<'a> {
    let mut machine = Machine::new(
        side,
        rules,
        role,
        if observe.is_some() { Instrument::Trace } else { Instrument::None },
    );
    if let Some(observe) = observe {
        let mut lanes: Vec<Lane> = Vec::new();
        machine.observer =
            Some(Box::new(move |machine: &Machine, result: &crate::code::Operand| {
                lanes.clear();
                lanes.extend(
                    result
                        .shape
                        .fields
                        .iter()
                        .map(|field| machine.lane(field, machine.words(result))),
                );
                machine.site().into_iter().for_each(|site| observe(Step { site, result: &lanes }));
            }));
    }
    machine
}

fn start(
    machine: &mut Machine,
    pairing: &mut Pairing,
    entry: GlobalId,
    input: &Input,
    max_steps: u64,
) -> Flow {
    let (module, spaces) = (machine.program.module, machine.memory.spaces);
    if module.bodies[entry].is_declaration() {
        return Err(Reason::unsupported("a function without a body").into());
    }
    let is_program = machine.role() == Role::Alone && module.name_of(entry) == "main";
    let [constructors, destructors] = ["llvm.global_ctors", "llvm.global_dtors"]
        .map(|list| if is_program { listed(module, list) } else { Vec::new() });
    let named = input.args.iter().flatten().filter_map(|scalar| {
        if let Scalar::Global { name, .. } = scalar { module.find(name) } else { None }
    });
    let roots = [entry]
        .into_iter()
        .chain(constructors.iter().chain(&destructors).copied())
        .chain(named.filter(|_| machine.role() == Role::Alone));
    let roots: Vec<_> = roots.map(|root| (BEFORE, root)).collect();
    let scene = Rc::new(pairing.scene(&roots));
    let placement = scene.place(&spaces, input)?;
    let launch = match machine.role() {
        Role::Alone if input.launch.is_some() => input.launch,
        Role::Alone if !scene.runs_as_group => None,
        _ => scene.needs_launch.then(|| input.launch.unwrap_or_default().fitted_to(module, entry)),
    };
    machine.world = World::new(input, placement.addresses.clone(), None);
    machine.stage(&scene, &placement, input, Policy::Zeros, max_steps)?;
    constructors.into_iter().try_for_each(|constructor| machine.invoke(constructor, &[]))?;
    let args = machine.entry_arguments(entry, input)?;
    let ended =
        (0..=usize::from(input.twice)).try_for_each(|_| machine.call_entry(entry, &args, launch));
    if ended
        .as_ref()
        .err()
        .is_none_or(|stop| matches!(**stop, Stop::Exited(status) if status != ABORTED))
    {
        let result = std::mem::take(&mut machine.result);
        destructors.into_iter().rev().try_for_each(|destructor| machine.invoke(destructor, &[]))?;
        machine.result = result;
    }
    ended
}

/// The functions of `llvm.global_ctors` or `llvm.global_dtors`, in the order of their priorities.
fn listed(module: &miscomp_core::ir::Module, list: &str) -> Vec<GlobalId> {
    let ctx = &module.ctx;
    let members = |constant: miscomp_core::ir::ConstId| {
        let mut members = Vec::new();
        ctx[constant].kind.for_each_operand(|member| members.push(member));
        members
    };
    let list = module.find(list).and_then(|list| module.globals[list].as_variable()?.initializer);
    let mut found: Vec<(u64, GlobalId)> = list
        .into_iter()
        .flat_map(members)
        .filter_map(|entry| match members(entry)[..] {
            [priority, function, ..] => {
                Some((ctx.as_int(priority)?.word(0), ctx.as_global(function)?))
            }
            _ => None,
        })
        .collect();
    found.sort_by_key(|(priority, _)| *priority);
    found
        .into_iter()
        .map(|(_, function)| function)
        .filter(|&function| !module.bodies[function].is_declaration())
        .collect()
}

/// Gives a program its standard streams, and `main` its arguments.
fn provide_process(side: Side, entry: GlobalId, input: &mut Input) {
    let (module, space) = (side.module, AddrSpace(0));
    let size = module.ctx.layout().pointer(space).width.div_ceil(8);
    let holding = |value: Scalar, slots: u32| Contents {
        bytes: vec![0; (size * slots) as usize],
        cells: vec![Cell { offset: 0, size, space, value }],
    };
    for (name, stream) in [("stdout", 1), ("stderr", 2)] {
        input
            .globals
            .push(GlobalContents { name: name.to_owned(), contents: holding(stream.into(), 1) });
    }
    if module.name_of(entry) == "main"
        && input.args.is_empty()
        && module.bodies[entry].params.len() >= 2
    {
        let buffer = |index: usize| Scalar::Buffer { index: index as u32, offset: 0 };
        let first = input.buffers.len();
        let name = Contents { bytes: b"main\0".to_vec(), cells: Vec::new() };
        input.buffers.extend([name, holding(buffer(first), 2)].map(|contents| Buffer {
            space,
            align: 16,
            contents,
        }));
        input.args = vec![vec![1.into()], vec![buffer(first + 1)]];
    }
}
