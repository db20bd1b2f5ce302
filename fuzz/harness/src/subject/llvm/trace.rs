//! The stack trace of a server that crashes.
//!
//! LLVM's own handler searches all of the library's symbols for each frame, which takes longer than
//! the job and the next fork together. So the server prints only addresses. Its keeper has the
//! library at the same place, and remembers their names from crash to crash.

#![allow(unsafe_code, reason = "this is the boundary to LLVM")]

use std::{
    collections::HashMap,
    ffi::{CStr, c_char, c_int, c_void},
    mem,
    ptr::null_mut,
};

/// As many as LLVM prints.
const FRAMES: usize = 256;
/// Starts the line of a frame that has no name yet.
const MARK: &str = "frame at 0x";

fn frames(room: &mut [*mut c_void; FRAMES]) -> &[*mut c_void] {
    // SAFETY: it writes no more addresses than there is room for.
    let count = unsafe { libc::backtrace(room.as_mut_ptr(), FRAMES as c_int) };
    &room[..count.max(0) as usize]
}

/// For LLVM to call on a fatal signal. It allocates nothing, since the heap may be damaged.
pub(super) extern "C" fn print(_: *mut c_void) {
    eprintln!("Stack dump:");
    for frame in frames(&mut [null_mut(); FRAMES]) {
        eprintln!("{MARK}{:x}", frame.addr());
    }
}

/// The names of the addresses that have been in a trace.
pub struct Symbols(HashMap<usize, String>);

impl Default for Symbols {
    fn default() -> Self {
        // The first trace loads the unwinder, which a dying server must not have to do.
        frames(&mut [null_mut(); FRAMES]);
        Self(HashMap::new())
    }
}

impl Symbols {
    /// Rewrites the frames in a server's log as LLVM prints them: `4 libLLVM.so 0x7f1b llvm::f() + 17`.
    pub fn name_frames(&mut self, log: &str) -> String {
        let mut numbers = 0..;
        let named = log.split_inclusive('\n').map(|line| {
            let digits = line.strip_prefix(MARK).map(str::trim_end);
            match digits.and_then(|digits| usize::from_str_radix(digits, 16).ok()) {
                Some(address) => {
                    let name = self.0.entry(address).or_insert_with(|| describe(address));
                    format!("{:<2} {name}\n", numbers.next().unwrap_or(FRAMES))
                }
                None => line.to_owned(),
            }
        });
        named.collect()
    }
}

fn describe(address: usize) -> String {
    // SAFETY: all zeros is a valid `Dl_info`, and `dladdr` takes any address. The strings that it
    // gives belong to libraries that are never unloaded.
    let (file, symbol, start) = unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        libc::dladdr(address as *const c_void, &mut info);
        let text =
            |it: *const c_char| (!it.is_null()).then(|| CStr::from_ptr(it).to_string_lossy());
        (text(info.dli_fname), text(info.dli_sname), info.dli_saddr.addr())
    };
    let file = file.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or("?");
    let function = symbol.map(|symbol| {
        let demangled = cpp_demangle::Symbol::new(&*symbol).map(|symbol| symbol.to_string());
        format!(" {} + {}", demangled.as_deref().unwrap_or(&symbol), address - start)
    });
    format!("{file} {address:#x}{}", function.unwrap_or_default())
}
