//! The limits of the interpreter. Past one, a run is inconclusive.

/// The widest integer, in bits.
pub const INT_WIDTH: u32 = 65_535;
/// The largest value in registers, in bytes.
pub const VALUE_BYTES: u64 = 1 << 16;
/// The registers of all functions that have run.
pub const REGISTERS: usize = 1 << 24;
/// The memory of a program under `run`, in bytes.
pub const RUN_MEMORY: u64 = 256 << 20;
/// The memory of each side of a comparison, in bytes.
pub const CHECK_MEMORY: u64 = 16 << 20;
/// What one run may record of the memory that it shows, besides a few copies of all of it.
pub const RECORD: usize = 32 << 20;
/// The depth of calls.
pub const CALL_DEPTH: usize = 100_000;
/// The work-items in a work-group.
pub const GROUP_SIZE: u64 = 1024;
/// The work-items of a launch.
pub const LAUNCH_SIZE: u64 = 1 << 24;
/// The bytes that a program may print.
pub const OUTPUT: usize = 256 << 20;
