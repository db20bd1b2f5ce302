//! Which functions are modelled, and which others LLVM knows by name.

use std::sync::LazyLock;

use miscomp_core::ir::ApInt;
use rustc_hash::FxHashSet;

use super::{heap::Heap, stdio::Stdio, string::Strings};
use crate::{code::Operand, semantics::float::FloatOp, shape::Kind};

/// A modelled function that acts on the machine.
#[derive(Clone, Copy, Debug)]
pub enum Libc {
    Heap(Heap),
    Stdio(Stdio),
    String(Strings),
    /// `memcmp`, `strcmp` and their kin.
    Compare {
        bounded: bool,
        stops_at_nul: bool,
        /// Whether the sign of the result means something. That of `bcmp` does not.
        ordered: bool,
    },
    /// A function from an integer to an `int`.
    Int(fn(&ApInt) -> i32),
    Exit,
    Abort,
    Sort,
}

impl Libc {
    pub fn compares(self) -> bool {
        matches!(self, Self::Compare { .. })
    }
}

/// A modelled function.
pub enum Known {
    Float(FloatOp),
    Abs,
    Libc(Libc),
}

/// The function of `math.h` for `double`, or the intrinsic, of this name.
pub fn math(name: &str) -> Option<FloatOp> {
    use FloatOp::*;
    Some(match name {
        "fabs" => Abs,
        "copysign" => CopySign,
        "sqrt" => Sqrt,
        "fma" => Fma,
        "fmod" => Rem,
        "fmin" => MinNum,
        "fmax" => MaxNum,
        "floor" => Floor,
        "ceil" => Ceil,
        "trunc" => Trunc,
        "round" => Round,
        "rint" | "nearbyint" | "roundeven" => RoundEven,
        "ldexp" | "scalbn" => Ldexp,
        "pow" => Pow,
        "atan2" => Atan2,
        "hypot" => Hypot,
        "sin" => Sin,
        "cos" => Cos,
        "tan" => Tan,
        "asin" => Asin,
        "acos" => Acos,
        "atan" => Atan,
        "sinh" => Sinh,
        "cosh" => Cosh,
        "tanh" => Tanh,
        "exp" => Exp,
        "exp2" => Exp2,
        "exp10" => Exp10,
        "expm1" => Expm1,
        "log" => Log,
        "log2" => Log2,
        "log10" => Log10,
        "log1p" => Log1p,
        "cbrt" => Cbrt,
        _ => return None,
    })
}

/// A function and its signature: the result, then the parameters. `p` is a pointer, `i` an integer
/// of 16 to 64 bits, `v` nothing, and a final `.` allows more arguments.
fn described(name: &str) -> Option<(Libc, &'static str)> {
    fn is(value: &ApInt, test: fn(&u8) -> bool) -> i32 {
        value.to_u64().and_then(|value| u8::try_from(value).ok()).as_ref().is_some_and(test).into()
    }
    fn case(value: &ApInt, change: fn(&u8) -> u8) -> i32 {
        u8::try_from(value.word(0)).map_or(value.word(0) as i32, |byte| change(&byte).into())
    }
    let (heap, stdio, string) = (Libc::Heap, Libc::Stdio, Libc::String);
    let compare = |bounded, stops_at_nul| Libc::Compare { bounded, stops_at_nul, ordered: true };
    let name = undecorated(name);
    // Rust's allocator has its names mangled, with the plain one at the end.
    let name = name
        .rfind("__rust_")
        .filter(|_| name.starts_with("_R"))
        .map_or(name, |start| &name[start..]);
    Some(match name {
        "malloc" | "_Znwm" | "_Znam" | "_Znwj" | "_Znaj" => (heap(Heap::Malloc), "pi"),
        "calloc" => (heap(Heap::Calloc), "pii"),
        "aligned_alloc" | "memalign" => (heap(Heap::Aligned), "pii"),
        "realloc" => (heap(Heap::Realloc), "ppi"),
        "free" | "_ZdlPv" | "_ZdaPv" => (heap(Heap::Free), "vp"),
        "_ZdlPvm" | "_ZdaPvm" | "_ZdlPvj" | "_ZdaPvj" => (heap(Heap::Free), "vpi"),
        "__rust_alloc" => (heap(Heap::Rust { zeroed: false }), "pii"),
        "__rust_alloc_zeroed" => (heap(Heap::Rust { zeroed: true }), "pii"),
        "__rust_realloc" => (heap(Heap::RustRealloc), "ppiii"),
        "__rust_dealloc" => (heap(Heap::Free), "vpii"),
        "__rust_no_alloc_shim_is_unstable_v2" => (heap(Heap::Nothing), "v"),
        "strdup" => (heap(Heap::Duplicate), "pp"),
        "strndup" => (heap(Heap::Duplicate), "ppi"),

        "printf" => (stdio(Stdio::Printf), "ip."),
        "fprintf" => (stdio(Stdio::Fprintf), "ipp."),
        "sprintf" => (stdio(Stdio::Sprintf), "ipp."),
        "snprintf" => (stdio(Stdio::Snprintf), "ipip."),
        "vprintf" => (stdio(Stdio::Vprintf), "ipp"),
        "vfprintf" => (stdio(Stdio::Vfprintf), "ippp"),
        "vsprintf" => (stdio(Stdio::Vsprintf), "ippp"),
        "vsnprintf" => (stdio(Stdio::Vsnprintf), "ipipp"),
        "puts" => (stdio(Stdio::Puts), "ip"),
        "fputs" | "fputs_unlocked" => (stdio(Stdio::Fputs), "ipp"),
        "putchar" | "putchar_unlocked" => (stdio(Stdio::Putc), "ii"),
        "putc" | "fputc" | "putc_unlocked" | "fputc_unlocked" => (stdio(Stdio::Putc), "iip"),
        "fwrite" | "fwrite_unlocked" => (stdio(Stdio::Fwrite), "ipiip"),
        "fflush" => (stdio(Stdio::Flush), "ip"),

        "memcpy" => (string(Strings::Memcpy), "pppi"),
        "mempcpy" => (string(Strings::Mempcpy), "pppi"),
        "memmove" => (string(Strings::Memmove), "pppi"),
        "memset" => (string(Strings::Memset), "ppii"),
        "bzero" => (string(Strings::Bzero), "vpi"),
        "memchr" => (string(Strings::Memchr), "ppii"),
        "memrchr" => (string(Strings::Memrchr), "ppii"),
        "strlen" => (string(Strings::Length), "ip"),
        "strnlen" => (string(Strings::Length), "ipi"),
        "strcpy" => (string(Strings::Copy { returns_end: false }), "ppp"),
        "stpcpy" => (string(Strings::Copy { returns_end: true }), "ppp"),
        "strncpy" => (string(Strings::Copy { returns_end: false }), "pppi"),
        "stpncpy" => (string(Strings::Copy { returns_end: true }), "pppi"),
        "strcat" => (string(Strings::Append), "ppp"),
        "strncat" => (string(Strings::Append), "pppi"),
        "strchr" => (string(Strings::Strchr), "ppi"),
        "strrchr" => (string(Strings::Strrchr), "ppi"),
        "strstr" => (string(Strings::Strstr), "ppp"),
        "strpbrk" => (string(Strings::Strpbrk), "ppp"),
        "strspn" => (string(Strings::Span { inside: true }), "ipp"),
        "strcspn" => (string(Strings::Span { inside: false }), "ipp"),
        "atoi" | "atol" | "atoll" => (string(Strings::Parse { signed: true }), "ip"),
        "strtol" | "strtoll" => (string(Strings::Parse { signed: true }), "ippi"),
        "strtoul" | "strtoull" => (string(Strings::Parse { signed: false }), "ippi"),
        "memcmp" => (compare(true, false), "ippi"),
        "bcmp" => (Libc::Compare { bounded: true, stops_at_nul: false, ordered: false }, "ippi"),
        "strncmp" => (compare(true, true), "ippi"),
        "strcmp" => (compare(false, true), "ipp"),

        "ffs" | "ffsl" | "ffsll" => (
            Libc::Int(|value| if value.is_zero() { 0 } else { value.trailing_zeros() as i32 + 1 }),
            "ii",
        ),
        "fls" | "flsl" | "flsll" => {
            (Libc::Int(|value| (value.width() - value.leading_zeros()) as i32), "ii")
        }
        "toascii" => (Libc::Int(|value| value.word(0) as i32 & 0x7f), "ii"),
        "isascii" => (Libc::Int(|value| is(value, u8::is_ascii)), "ii"),
        "isdigit" => (Libc::Int(|value| is(value, u8::is_ascii_digit)), "ii"),
        "isalpha" => (Libc::Int(|value| is(value, u8::is_ascii_alphabetic)), "ii"),
        "isalnum" => (Libc::Int(|value| is(value, u8::is_ascii_alphanumeric)), "ii"),
        "isupper" => (Libc::Int(|value| is(value, u8::is_ascii_uppercase)), "ii"),
        "islower" => (Libc::Int(|value| is(value, u8::is_ascii_lowercase)), "ii"),
        "isspace" => (Libc::Int(|value| is(value, |byte| matches!(byte, b' ' | 9..=13))), "ii"),
        "toupper" => (Libc::Int(|value| case(value, u8::to_ascii_uppercase)), "ii"),
        "tolower" => (Libc::Int(|value| case(value, u8::to_ascii_lowercase)), "ii"),

        "exit" | "_Exit" | "_exit" => (Libc::Exit, "vi"),
        "abort" => (Libc::Abort, "v"),
        "__assert_fail" => (Libc::Abort, "vppip"),
        "qsort" => (Libc::Sort, "vpiip"),
        _ => return None,
    })
}

/// A name without the version that Darwin's C library adds, as in `fwrite$UNIX2003`.
fn undecorated(name: &str) -> &str {
    let name = name.strip_prefix("\\01_").unwrap_or(name);
    name.split('$').next().unwrap_or(name)
}

/// The modelled function that a call with these operands names.
pub fn lookup(name: &str, args: &[Operand], result: &Operand) -> Option<Known> {
    let letter = |operand: &Operand| match operand.shape.fields[..] {
        [] => 'v',
        [field] => match field.kind {
            Kind::Ptr(_) if field.width <= 64 => 'p',
            Kind::Int if (16..=64).contains(&field.width) => 'i',
            Kind::Float(_) => 'f',
            _ => '?',
        },
        _ => '?',
    };
    let signature: String = [result].into_iter().chain(args).map(letter).collect();
    let all_like_result = |count: usize| {
        args.len() >= count && args[..count].iter().all(|arg| arg.shape == result.shape)
    };
    if signature.starts_with('f') {
        let op = math(name)
            .or_else(|| math(name.strip_suffix(['f', 'l'])?))
            .filter(|op| op.arity() == args.len())?;
        let fits = if op == FloatOp::Ldexp {
            all_like_result(1) && signature == "ffi" && args[1].width() == 32
        } else {
            all_like_result(args.len())
        };
        return fits.then_some(Known::Float(op));
    }
    if matches!(name, "abs" | "labs" | "llabs") {
        return (signature == "ii" && all_like_result(1)).then_some(Known::Abs);
    }
    let (function, expected) = described(name)?;
    expected
        .strip_suffix('.')
        .map_or(signature == expected, |fixed| signature.starts_with(fixed))
        .then_some(Known::Libc(function))
}

/// The rest of LLVM's `TargetLibraryInfo`, by stem.
const OTHER_NAMES: &str = "abs access acosh asinh atanh atexit atof bcopy cabs chmod chown clearerr closedir ctermid erf \
    execl execle execlp execv execvP execve execvp execvpe fclose fdim fdopen feof ferror fgetc fgetpos fgets fileno \
    fiprintf flockfile fmaximum_num fminimum_num fopen fork fread frexp fscanf fseek fseeko fsetpos fstat fstatvfs ftell \
    ftello ftrylockfile funlockfile getc getchar getenv getitimer getlogin_r getpwnam gets gettimeofday htonl htons ilogb \
    iprintf labs lchown llabs logb lstat memccpy mkdir mktime modf nan nextafter nexttoward ntohl ntohs open opendir pclose perror popen \
    posix_memalign pread pvalloc pwrite read readlink reallocarray realpath remainder remove remquo rename rewind rmdir \
    scalbln scanf setbuf setitimer setvbuf sincos siprintf sscanf stat statvfs strcasecmp strcoll strlcat strlcpy \
    strncasecmp strtod strtof strtok strtok_r strtold strxfrm system tgamma times tmpfile uname ungetc unlink unsetenv \
    utime utimes valloc vfscanf vscanf vsscanf wcslen write";

/// The beginnings of names that stand for whole families.
const PREFIXES: &[&str] = &[
    "_Zn",
    "_Zd",
    "??",
    "_IO_",
    "_ZSt9terminate",
    "__atomic_",
    "__cospi",
    "__sinpi",
    "__sincospi",
    "__cxa_",
    "__isoc99_",
    "__kmpc_",
    "__nvvm_",
    "__printf_",
    "__s",
    "memset_pattern",
    "vec_",
    "objc_",
    "omp_",
];

/// Whether LLVM may rewrite or annotate a function because of its name alone. On a GPU that
/// includes the library of OpenCL, whose names are mangled.
pub fn is_known_to_llvm(name: &str, on_gpu: bool) -> bool {
    static OTHERS: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| OTHER_NAMES.split_whitespace().collect());
    let name = undecorated(name);
    let is_listed =
        |name: &str| OTHERS.contains(name) || math(name).is_some() || described(name).is_some();
    is_listed(name)
        || ["f", "l", "64", "_unlocked"]
            .iter()
            .filter_map(|suffix| name.strip_suffix(suffix))
            .any(is_listed)
        || name.starts_with("__") && (name.ends_with("_chk") || name.ends_with("_finite"))
        || on_gpu
            && (name
                .strip_prefix("_Z")
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
                || name.contains("_pipe_"))
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
