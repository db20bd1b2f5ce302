//! A loaded libLLVM: the few functions of its C API that we call. Only keepers load one.

#![allow(unsafe_code, reason = "this is the boundary to LLVM")]

use std::{
    ffi::{c_char, c_int, c_uint, c_void},
    path::Path,
};

/// Any of LLVM's opaque references.
pub(super) type Ref = *mut c_void;
type Text = *const c_char;
/// Where LLVM leaves a string that the caller owns.
type Message = *mut *mut c_char;

/// `cl::ParseCommandLineOptions`. The C API's version hides every error. All that follows `argv` may
/// be zero: an empty `StringRef`, then pointers and a flag whose number depends on the release.
type ParseOptions =
    unsafe extern "C" fn(c_int, *const Text, Text, usize, Ref, Ref, Ref, Ref) -> bool;
const PARSE_OPTIONS: [&str; 2] = [
    "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamES2_b",
    "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamEPNS_3vfs10FileSystemES2_b",
];

/// `sys::AddSignalHandler(void (*)(void *), void *)`, which the C API lacks.
type AddSignalHandler = unsafe extern "C" fn(extern "C" fn(Ref), Ref);
const ADD_SIGNAL_HANDLER: &str = "_ZN4llvm3sys16AddSignalHandlerEPFvPvES1_";

/// The back ends that a library may have. `LLVMInitializeAllTargets` exists only in a header.
const BACK_ENDS: &str = "AArch64 AMDGPU ARC ARM AVR BPF CSKY DirectX Hexagon Lanai LoongArch M68k \
    Mips MSP430 NVPTX PowerPC RISCV Sparc SPIRV SystemZ VE WebAssembly X86 XCore Xtensa";

macro_rules! api {
    ($($field:ident = $symbol:ident($($param:ty),*) $(-> $result:ty)?;)*) => {
        /// The signatures are those of the `llvm-c` headers.
        pub(super) struct Api {
            $(pub $field: unsafe extern "C" fn($($param),*) $(-> $result)?,)*
        }

        impl Api {
            fn find(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each field has the type of its symbol, and the library is never unloaded.
                Ok(unsafe { Self { $($field: *library.get(stringify!($symbol).as_bytes())?,)* } })
            }
        }
    };
}

api! {
    create_context = LLVMContextCreate() -> Ref;
    dispose_context = LLVMContextDispose(Ref);
    discard_names = LLVMContextSetDiscardValueNames(Ref, c_int);
    copy_to_buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    buffer_start = LLVMGetBufferStart(Ref) -> Text;
    buffer_size = LLVMGetBufferSize(Ref) -> usize;
    dispose_buffer = LLVMDisposeMemoryBuffer(Ref);
    parse = LLVMParseIRInContext(Ref, Ref, *mut Ref, Message) -> c_int;
    verify = LLVMVerifyModule(Ref, c_uint, Message) -> c_int;
    print = LLVMPrintModuleToString(Ref) -> *mut c_char;
    dispose_message = LLVMDisposeMessage(*mut c_char);
    create_pass_options = LLVMCreatePassBuilderOptions() -> Ref;
    set_debug_logging = LLVMPassBuilderOptionsSetDebugLogging(Ref, c_int);
    dispose_pass_options = LLVMDisposePassBuilderOptions(Ref);
    run_passes = LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    error_message = LLVMGetErrorMessage(Ref) -> *mut c_char;
    normalize_triple = LLVMNormalizeTargetTriple(Text) -> *mut c_char;
    target_of_triple = LLVMGetTargetFromTriple(Text, *mut Ref, Message) -> c_int;
    create_machine = LLVMCreateTargetMachine(Ref, Text, Text, Text, c_uint, c_uint, c_uint) -> Ref;
    machine_layout = LLVMCreateTargetDataLayout(Ref) -> Ref;
    set_layout = LLVMSetModuleDataLayout(Ref, Ref);
    dispose_layout = LLVMDisposeTargetData(Ref);
    emit = LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_uint, Message, *mut Ref) -> c_int;
    enable_pretty_stack_trace = LLVMEnablePrettyStackTrace();
}

pub struct Library {
    pub(super) api: Api,
    pub(super) parse_options: ParseOptions,
    pub(super) add_signal_handler: AddSignalHandler,
}

impl Library {
    /// Loads the library for good, with all its back ends.
    pub fn load(path: &Path) -> Result<Self, String> {
        Self::link(path).map_err(|error| format!("cannot load {}: {error}", path.display()))
    }

    fn link(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the user chose this library as the code to run, in a process made for it. The
        // symbols have the types given above, and the initializers take and return nothing.
        unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(path)?);
            let api = Api::find(&library)?;
            for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
                for back_end in BACK_ENDS.split_whitespace() {
                    let symbol = format!("LLVMInitialize{back_end}{part}");
                    if let Ok(initialize) = library.get::<unsafe extern "C" fn()>(symbol.as_bytes())
                    {
                        initialize();
                    }
                }
            }
            let [old, new] = PARSE_OPTIONS.map(|symbol| library.get(symbol.as_bytes()));
            let add_signal_handler = *library.get(ADD_SIGNAL_HANDLER.as_bytes())?;
            Ok(Self { api, parse_options: *old.or(new)?, add_signal_handler })
        }
    }
}
