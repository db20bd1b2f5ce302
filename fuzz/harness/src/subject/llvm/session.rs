//! Does jobs through LLVM's C API, as `opt` and `llc` would and with their messages.
//!
//! An error ends the process, so the paths that fail free nothing.

#![allow(unsafe_code, reason = "this is the boundary to LLVM")]

use std::{
    collections::HashMap,
    ffi::{CStr, CString, c_char, c_int, c_uint},
    ptr::{null, null_mut},
};

use super::{
    job::{Action, Job, Machine},
    library::{Api, Library, Ref},
    reply::{BROKEN_INPUT, BROKEN_OUTPUT, NO_MACHINE},
    signals::SilentCrashes,
    trace,
};

// Values of the C API's enums.
const RETURN_STATUS: c_uint = 2;
const ASSEMBLY_FILE: c_uint = 0;
const OBJECT_FILE: c_uint = 1;
const LEVEL_NONE: c_uint = 0;
const LEVEL_DEFAULT: c_uint = 2;
const DEFAULT_MODEL: c_uint = 0;

/// The LLVM of one server process.
pub struct Session<'a> {
    api: &'a Api,
    /// By triple, processor, features and level. Making one takes longer than most jobs.
    machines: HashMap<([CString; 3], c_uint), Ref>,
}

impl<'a> Session<'a> {
    /// Sets LLVM's options, which can be done once. LLVM exits if it does not accept them.
    pub fn start(library: &'a Library, options: &[String]) -> Result<Self, String> {
        let words = ["LLVM"].into_iter().chain(options.iter().map(String::as_str));
        let words = words.map(c_string).collect::<Result<Vec<_>, _>>()?;
        let argv: Vec<_> = words.leak().iter().map(|word| word.as_ptr()).collect();
        let (argc, none) = (argv.len() as c_int, null_mut());
        // SAFETY: `argv` holds `argc` strings that are never freed; see the types for the rest.
        unsafe {
            (library.add_signal_handler)(trace::print, none);
            (library.api.enable_pretty_stack_trace)();
            (library.parse_options)(argc, argv.as_ptr(), null(), 0, none, none, none, none);
        }
        Ok(Self { api: &library.api, machines: HashMap::new() })
    }

    /// The output of the job, or what its tool would print before it fails.
    pub fn run(&mut self, job: &Job<'_>) -> Result<Vec<u8>, String> {
        let _silence = (!job.trace_crash).then(SilentCrashes::begin);
        // The levels are those of `llc` and `opt`.
        let level = if job.is_codegen() { LEVEL_DEFAULT } else { LEVEL_NONE };
        let machine = match job.machine.map(|machine| self.machine(machine, level)) {
            Some(Err(error)) if !job.is_codegen() => {
                eprintln!("{NO_MACHINE}: {}", error.trim_start_matches("error: "));
                null_mut()
            }
            Some(machine) => machine?,
            None if job.is_codegen() => return Err("error: the module has no triple".to_owned()),
            None => null_mut(),
        };
        let module = Module::parse(self.api, job.input)?;
        if !job.keep_names {
            module.discard_new_names();
        }
        if job.verify_input {
            module.verify(BROKEN_INPUT)?;
        }
        match job.action {
            Action::Passes("") => {}
            Action::Passes(passes) | Action::LoggedPasses(passes) => {
                module.run_passes(
                    passes,
                    machine,
                    matches!(job.action, Action::LoggedPasses(_)),
                )?;
                if job.verify_output {
                    module.verify(BROKEN_OUTPUT)?;
                }
            }
            Action::LegacyPasses(_) => return Err("error: legacy passes need `opt`".to_owned()),
            Action::EmitObject => return module.emit(machine, OBJECT_FILE),
            Action::EmitAssembly => return module.emit(machine, ASSEMBLY_FILE),
            Action::ShowLayout => module.take_layout(machine),
        }
        Ok(module.print())
    }

    fn machine(&mut self, machine: Machine<'_>, level: c_uint) -> Result<Ref, String> {
        let Machine { triple, cpu, features } = machine;
        let key = ([c_string(triple)?, c_string(cpu)?, c_string(features)?], level);
        if let Some(&machine) = self.machines.get(&key) {
            return Ok(machine);
        }
        let [triple, cpu, features] = key.0.each_ref().map(|text| text.as_ptr());
        let (mut target, mut message, api) = (null_mut(), null_mut(), self.api);
        // SAFETY: the strings outlive the calls, and `target` is set unless there is a message.
        let machine = unsafe {
            let triple = (api.normalize_triple)(triple);
            if (api.target_of_triple)(triple, &mut target, &mut message) != 0 {
                return Err(format!("error: {}", lossy(message)));
            }
            (api.create_machine)(target, triple, cpu, features, level, DEFAULT_MODEL, DEFAULT_MODEL)
        };
        self.machines.insert(key, machine);
        Ok(machine)
    }
}

/// A module in a context of its own, so that no types or constants pile up from job to job.
struct Module<'a> {
    api: &'a Api,
    context: Ref,
    module: Ref,
}

impl<'a> Module<'a> {
    fn parse(api: &'a Api, input: &[u8]) -> Result<Self, String> {
        let (mut module, mut message) = (null_mut(), null_mut());
        // SAFETY: the buffer is a copy that `parse` takes over, and it sets one of its two results.
        unsafe {
            let context = (api.create_context)();
            let buffer =
                (api.copy_to_buffer)(input.as_ptr().cast(), input.len(), c"<stdin>".as_ptr());
            if (api.parse)(context, buffer, &mut module, &mut message) != 0 {
                return Err(lossy(message));
            }
            Ok(Self { api, context, module })
        }
    }

    fn discard_new_names(&self) {
        // SAFETY: the context is live.
        unsafe { (self.api.discard_names)(self.context, 1) }
    }

    fn verify(&self, complaint: &str) -> Result<(), String> {
        let mut message = null_mut();
        // SAFETY: the module is live, and `verify` always leaves a message that we own.
        unsafe {
            if (self.api.verify)(self.module, RETURN_STATUS, &mut message) != 0 {
                return Err(format!("{}{complaint}", lossy(message)));
            }
            (self.api.dispose_message)(message);
        }
        Ok(())
    }

    fn run_passes(&self, passes: &str, machine: Ref, logged: bool) -> Result<(), String> {
        let passes = c_string(passes)?;
        // SAFETY: the module is live, and the machine is live or null, which LLVM allows.
        unsafe {
            let options = (self.api.create_pass_options)();
            (self.api.set_debug_logging)(options, logged.into());
            let error = (self.api.run_passes)(self.module, passes.as_ptr(), machine, options);
            if !error.is_null() {
                return Err(format!("error: {}", lossy((self.api.error_message)(error))));
            }
            (self.api.dispose_pass_options)(options);
        }
        Ok(())
    }

    fn emit(&self, machine: Ref, file: c_uint) -> Result<Vec<u8>, String> {
        let (mut buffer, mut message, api) = (null_mut(), null_mut(), self.api);
        // SAFETY: the module and the machine are live, and the buffer is copied before it is freed.
        unsafe {
            if (api.emit)(machine, self.module, file, &mut message, &mut buffer) != 0 {
                return Err(format!("error: {}", lossy(message)));
            }
            let (start, size) = ((api.buffer_start)(buffer), (api.buffer_size)(buffer));
            let bytes = std::slice::from_raw_parts(start.cast(), size).to_vec();
            (api.dispose_buffer)(buffer);
            Ok(bytes)
        }
    }

    fn take_layout(&self, machine: Ref) {
        // SAFETY: the module and the machine are live, and the module keeps a copy of the layout.
        unsafe {
            let layout = (self.api.machine_layout)(machine);
            (self.api.set_layout)(self.module, layout);
            (self.api.dispose_layout)(layout);
        }
    }

    fn print(&self) -> Vec<u8> {
        // SAFETY: the module is live, and the string is copied before it is freed.
        unsafe {
            let text = (self.api.print)(self.module);
            let bytes = CStr::from_ptr(text).to_bytes().to_vec();
            (self.api.dispose_message)(text);
            bytes
        }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is ours alone, and it frees its module.
        unsafe { (self.api.dispose_context)(self.context) }
    }
}

fn c_string(text: &str) -> Result<CString, String> {
    CString::new(text).map_err(|error| format!("error: {error}"))
}

/// # Safety
///
/// `message` is a string that LLVM returned.
unsafe fn lossy(message: *const c_char) -> String {
    // SAFETY: LLVM's strings end in a zero.
    unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned()
}
