//! `emit-data` on LLVM: the code generator emits the variables, and what it wrote replaces their
//! initializers. The result is a module like that of any other pass, and is judged like one.

mod elf;
mod prepare;
mod ptx;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use miscomp_core::{
    Release,
    ir::{AddrSpace, DataLayout, GlobalId, Module},
    passes::{self, Data},
    target::Target,
    text,
};

pub use ptx::fuzz_ptx_reader;

use super::{
    Outcome, Scope, Subject, SubjectError,
    llvm::{self, Action, Engine, Job},
};
use prepare::Prepared;

pub(super) const PASS: &str = "emit-data";

const SHORT_POINTERS: &str = "-nvptx-short-ptr";

/// The newest processor that PTX 7.1 knows. Later ones bring a later version by themselves.
const LAST_PTX_71_CPU: u32 = 86;

/// What was emitted for one variable. Bytes beyond the last are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Image {
    bytes: Vec<u8>,
    addresses: Vec<Address>,
}

/// The place in an [`Image`] where the loader writes the low `size` bytes of an address.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Address {
    offset: u64,
    size: u64,
    symbol: String,
    addend: i64,
    /// PTX's `generic(symbol)`, as opposed to the address in the symbol's own space.
    is_generic: bool,
}

/// By symbol: its image, or why it cannot be read.
type Images = HashMap<String, Result<Image, String>>;

#[derive(Clone)]
pub(super) struct EmitData {
    engine: Engine,
    /// Runs the jobs with [`SHORT_POINTERS`], which a campaign mixes with the others.
    short_engine: Engine,
    /// The code generator's own datalayout, by triple and arguments.
    layouts: Arc<Mutex<HashMap<Vec<String>, DataLayout>>>,
}

impl EmitData {
    pub fn open(engine: Engine, target: Option<&Target>) -> Result<Self, SubjectError> {
        let subject = Self { short_engine: engine.apart(), engine, layouts: Arc::default() };
        let Some(target) = target else { return Ok(subject) };
        let mut module = Module::default();
        target.apply_to(&mut module);
        let input = text::print(&module, subject.engine.release);
        if let Err(Outcome::Refused(cause)) =
            subject.layout(&subject.job(&input, &module, target))?
        {
            let (subject, passes) = (subject.name(), PASS.to_owned());
            return Err(SubjectError::Passes { subject, passes, cause });
        }
        Ok(subject)
    }

    fn job<'a>(&'a self, input: &'a str, module: &'a Module, target: &'a Target) -> Job<'a> {
        let machine = self.engine.machine_for(module, target);
        let Some(mut machine) = machine.filter(|machine| machine.triple.starts_with("nvptx"))
        else {
            return self.engine.job(input, Action::EmitObject, machine);
        };
        // Before PTX 7.1 an address in a packed struct cannot be spelled.
        let digits = machine.cpu.trim_matches(|c: char| !c.is_ascii_digit());
        if machine.features.is_empty() && digits.parse().unwrap_or(0) <= LAST_PTX_71_CPU {
            machine.features = "+ptx71";
        }
        let mut job = self.engine.job(input, Action::EmitAssembly, Some(machine));
        let width = |space| module.ctx.layout().pointer(AddrSpace(space)).width;
        if width(3) < width(0) && !job.options.iter().any(|option| option.contains("short-ptr")) {
            job.options.push(SHORT_POINTERS.to_owned());
        }
        job
    }

    fn output(&self, job: &Job<'_>) -> Result<Result<Vec<u8>, Outcome>, SubjectError> {
        let is_short = job.options.iter().any(|option| option == SHORT_POINTERS);
        if is_short { &self.short_engine } else { &self.engine }.output(job)
    }

    /// The datalayout that the code generator will use for `job`, whatever the module says.
    fn layout(&self, job: &Job<'_>) -> Result<Result<DataLayout, Outcome>, SubjectError> {
        let Some(machine) = job.machine else {
            return Ok(Err(Outcome::Refused(
                "the code generator needs a target triple".to_owned(),
            )));
        };
        let layouts = || self.layouts.lock().unwrap_or_else(PoisonError::into_inner);
        let key = [vec![machine.triple.to_owned()], job.arguments()].concat();
        if let Some(layout) = layouts().get(&key) {
            return Ok(Ok(layout.clone()));
        }
        let empty = format!("target triple = \"{}\"\n", machine.triple);
        let show = Job { input: empty.as_bytes(), action: Action::ShowLayout, ..job.clone() };
        Ok(self.output(&show)?.and_then(|shown| {
            let shown = String::from_utf8_lossy(&shown);
            let line = shown.lines().find(|line| line.contains("target datalayout"));
            let layout: Option<DataLayout> =
                line.and_then(|line| line.split('"').nth(1)?.parse().ok());
            let unknown =
                || Outcome::Refused("the code generator's datalayout is unknown".to_owned());
            let layout = layout.ok_or_else(unknown)?;
            layouts().insert(key, layout.clone());
            Ok(layout)
        }))
    }
}

impl Subject for EmitData {
    fn transform(&self, module: &Module, target: &Target) -> Result<Outcome, SubjectError> {
        let prepared = Prepared::new(module, target);
        let input = text::print(&prepared.module, self.engine.release);
        let job = self.job(&input, module, target);
        match self.layout(&job)? {
            Ok(layout) if prepared.is_laid_out_as(&layout) => {}
            Ok(_) => {
                let reason = "the code generator's datalayout differs from the file's";
                return Ok(Outcome::Refused(reason.to_owned()));
            }
            Err(failure) => return Ok(failure),
        }
        let output = match self.output(&job)? {
            Ok(output) => output,
            Err(failure) => return Ok(failure),
        };
        let (images, text) = if job.action == Action::EmitAssembly {
            let text = String::from_utf8_lossy(&output).into_owned();
            (Ok(ptx::read(&text)), text)
        } else if prepared.subtracts_addresses() {
            (Err("an initializer holds the distance between two symbols".to_owned()), String::new())
        } else {
            (elf::read(&output), String::new())
        };
        Ok(match images.and_then(|images| install(module, &prepared, images)) {
            Ok(module) => Outcome::of_module(module),
            Err(cause) => Outcome::Unreadable { cause, text },
        })
    }

    fn name(&self) -> String {
        self.engine.name()
    }

    fn passes(&self) -> &str {
        PASS
    }

    fn release(&self) -> Option<Release> {
        Some(self.engine.release)
    }

    fn scope(&self) -> Scope {
        Scope::Data
    }

    fn run_line(&self, module: &Module, target: &Target) -> Option<String> {
        Some(self.engine.run_line(&self.job("", module, target)))
    }

    fn with_passes(&self, passes: &str) -> Result<Arc<dyn Subject>, SubjectError> {
        llvm::open(self.engine.clone(), passes, None)
    }

    fn with_timeout(&self, timeout: Duration) -> Option<Arc<dyn Subject>> {
        let mut subject = self.clone();
        subject.engine.limits.timeout = timeout;
        subject.short_engine.limits.timeout = timeout;
        Some(Arc::new(subject))
    }

    fn disassemble(&self, bitcode: &[u8]) -> Result<String, SubjectError> {
        self.engine.disassemble(bitcode)
    }
}

/// `original` with the emitted images for initializers.
fn install(original: &Module, prepared: &Prepared, mut images: Images) -> Result<Module, String> {
    let mut module = original.clone();
    for (symbol, variable) in &prepared.variables {
        let Image { mut bytes, addresses } =
            images.remove(symbol).ok_or("the code generator left a variable out")??;
        let size = original.ctx.layout_of(original.globals[*variable].value_ty).alloc_size;
        bytes.resize(size as usize, 0);
        let inside = addresses.into_iter().filter(|address| address.offset < size);
        let relocations = inside.map(|address| {
            let symbol: GlobalId =
                *prepared.symbols.get(&address.symbol).ok_or("an unknown symbol")?;
            let space =
                if address.is_generic { AddrSpace(0) } else { original.globals[symbol].space };
            let Address { offset, addend, .. } = address;
            let size = address.size.min(size - offset);
            Ok(passes::Relocation { offset, size, symbol, addend, space })
        });
        let relocations = relocations.collect::<Result<_, String>>()?;
        Data { bytes, relocations }
            .install(&mut module, *variable)
            .map_err(|error| error.to_string())?;
    }
    Ok(module)
}
