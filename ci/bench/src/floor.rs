//! LLVM's floor: the time that it takes to parse, run a pass, verify and print, and nothing else.
//!
//! This calls LLVM directly, in this process, so that no cost of miscomp's own binding hides in it.

#![allow(unsafe_code, reason = "this is a boundary to LLVM")]

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    path::Path,
    ptr::null_mut,
};

use anyhow::{Result, ensure};
use libloading::Library;
use nix::sys::resource::UsageWho;

use crate::measure::cpu_seconds;

type Ref = *mut c_void;
type Text = *const c_char;

const TRIPLE: &CStr = c"x86_64-unknown-linux-gnu";
const RETURN_STATUS: c_int = 2;

/// Calls a function of the C API, given each argument's type.
macro_rules! call {
    ($library:expr, $name:ident($($arg:expr => $ty:ty),*) $(-> $result:ty)?) => {
        $library.get::<unsafe extern "C" fn($($ty),*) $(-> $result)?>(stringify!($name).as_bytes())?($($arg),*)
    };
}

pub struct Floor {
    llvm: &'static Library,
    machine: Ref,
}

impl Floor {
    pub fn load(path: &Path) -> Result<Self> {
        let (mut target, mut message, empty): (Ref, Ref, _) =
            (null_mut(), null_mut(), c"".as_ptr());
        // SAFETY: the types are those of the `llvm-c` headers, and the library stays loaded.
        unsafe {
            let llvm = Box::leak(Box::new(Library::new(path)?));
            call!(llvm, LLVMInitializeX86TargetInfo());
            call!(llvm, LLVMInitializeX86Target());
            call!(llvm, LLVMInitializeX86TargetMC());
            let failed = call!(llvm, LLVMGetTargetFromTriple(
                TRIPLE.as_ptr() => Text, &mut target => *mut Ref, &mut message => *mut Ref) -> c_int);
            ensure!(failed == 0, "this LLVM has no x86 back end");
            let machine = call!(llvm, LLVMCreateTargetMachine(
                target => Ref, TRIPLE.as_ptr() => Text, empty => Text, empty => Text,
                0 => c_int, 0 => c_int, 0 => c_int) -> Ref);
            Ok(Self { llvm, machine })
        }
    }

    /// The CPU seconds that `passes` take over all the modules.
    pub fn seconds(&self, modules: &[String], passes: &CStr) -> Result<f64> {
        let start = cpu_seconds(UsageWho::RUSAGE_SELF)?;
        modules.iter().try_for_each(|module| self.transform(module, passes))?;
        Ok(cpu_seconds(UsageWho::RUSAGE_SELF)? - start)
    }

    fn transform(&self, text: &str, passes: &CStr) -> Result<()> {
        let (llvm, mut module, mut message): (_, Ref, Ref) = (self.llvm, null_mut(), null_mut());
        // SAFETY: the types are those of the headers, and each object is used before it is freed.
        unsafe {
            let context = call!(llvm, LLVMContextCreate() -> Ref);
            let buffer = call!(llvm, LLVMCreateMemoryBufferWithMemoryRangeCopy(
                text.as_ptr().cast() => Text, text.len() => usize, c"".as_ptr() => Text) -> Ref);
            let failed = call!(llvm, LLVMParseIRInContext(
                context => Ref, buffer => Ref, &mut module => *mut Ref, &mut message => *mut Ref) -> c_int);
            ensure!(failed == 0, "LLVM cannot read a program");
            let options = call!(llvm, LLVMCreatePassBuilderOptions() -> Ref);
            let error = call!(llvm, LLVMRunPasses(
                module => Ref, passes.as_ptr() => Text, self.machine => Ref, options => Ref) -> Ref);
            ensure!(error.is_null(), "LLVM refuses the passes");
            call!(llvm, LLVMVerifyModule(module => Ref, RETURN_STATUS => c_int, null_mut() => Ref) -> c_int);
            let printed = call!(llvm, LLVMPrintModuleToString(module => Ref) -> Ref);
            call!(llvm, LLVMDisposeMessage(printed => Ref));
            call!(llvm, LLVMDisposePassBuilderOptions(options => Ref));
            call!(llvm, LLVMContextDispose(context => Ref));
        }
        Ok(())
    }
}
