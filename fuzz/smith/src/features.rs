//! The table that drives generation.
//!
//! A *statement* is something to write next. A *trait* changes how every statement is written.
//! The first number of a row is the percentage of programs that have the feature, before feedback.

use miscomp_core::ir::AddrSpace;

use crate::smith::Smith;

/// Features that bugs tend to need together. A program is rich or poor in a whole theme.
#[derive(Clone, Copy, strum::EnumCount)]
pub enum Theme {
    Scalars,
    Shapes,
    Memory,
    Pointers,
    Branches,
    Loops,
    Calls,
    Hazards,
}

/// One kind of statement.
pub struct Statement {
    pub weight: u32,
    pub allowed: fn(&Smith) -> bool,
    pub emit: fn(&mut Smith),
}

macro_rules! features {
    (
        statements { $($statement:ident: $theme:ident, $odds:literal, $weight:literal, $allowed:ident, $emit:ident;)* }
        traits { $($(#[$doc:meta])* $name:ident: $trait_theme:ident, $trait_odds:literal;)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(dead_code, reason = "a statement has a variant even if nothing else asks for it")]
        pub enum Feature { $($statement,)* $($(#[$doc])* $name,)* }

        /// The theme and the default odds of each feature, in their order.
        pub const FEATURES: &[(Theme, u8)] =
            &[$((Theme::$theme, $odds),)* $((Theme::$trait_theme, $trait_odds),)*];

        pub const STATEMENTS: &[Statement] = &[$(Statement {
            weight: $weight,
            allowed: |smith| $allowed(smith),
            emit: |smith| smith.$emit(),
        },)*];
    };
}

features! {
    statements {
        // feature: theme, odds, weight, precondition, emitter
        Arithmetic:    Scalars,  55, 8, anywhere,    arithmetic_statement;
        Comparison:    Scalars,  25, 4, anywhere,    comparison_statement;
        Conversion:    Scalars,  25, 4, anywhere,    conversion_statement;
        Selection:     Scalars,  30, 4, anywhere,    selection_statement;
        Intrinsic:     Scalars,  20, 5, anywhere,    intrinsic_statement;
        Idiom:         Scalars,  20, 5, anywhere,    idiom_statement;
        Masking:       Hazards,  15, 3, anywhere,    masking_statement;
        Assumption:    Scalars,   8, 2, anywhere,    assumption_statement;
        Float:         Scalars,  12, 8, anywhere,    float_statement;
        Lanes:         Shapes,   18, 6, anywhere,    lanes_statement;
        Members:       Shapes,   10, 4, anywhere,    members_statement;

        Object:        Memory,   50, 3, anywhere,    object_statement;
        Load:          Memory,   70, 7, anywhere,    load_statement;
        Store:         Memory,   70, 7, anywhere,    store_statement;
        Update:        Memory,   30, 4, anywhere,    update_statement;
        Burst:         Shapes,   25, 3, anywhere,    burst_statement;
        Subscript:     Memory,    6, 3, anywhere,    subscript_statement;
        Copy:          Memory,   30, 5, anywhere,    copy_statement;
        Fill:          Memory,   22, 4, anywhere,    fill_statement;
        Temporary:     Memory,   25, 3, can_nest,    temporary_statement;
        Relay:         Memory,   10, 3, anywhere,    relay_statement;
        LargeObjects:  Memory,    2, 2, anywhere,    large_objects_statement;
        Atomic:        Memory,    6, 3, anywhere,    atomic_statement;
        Masked:        Shapes,    5, 4, anywhere,    masked_statement;
        PointerChoice: Pointers, 25, 3, anywhere,    pointer_choice_statement;
        Address:       Pointers, 20, 6, anywhere,    address_statement;
        GuardedAccess: Pointers, 12, 3, can_nest,    guarded_access_statement;
        GuardedNumber: Scalars,  12, 3, can_nest,    guarded_number_statement;
        Initializer:   Pointers,  8, 3, anywhere,    initializer_statement;
        Equality:      Memory,    4, 3, can_nest,    equality_statement;
        Heap:          Memory,    5, 3, has_library, heap_statement;

        If:            Branches, 55, 5, can_nest,    if_statement;
        Switch:        Branches, 22, 3, can_nest,    switch_statement;
        Web:           Branches, 18, 3, can_nest,    web_statement;
        Jump:          Branches, 35, 3, has_label,   jump_statement;
        Return:        Branches, 12, 1, can_return,  return_statement;
        DeadCode:      Hazards,  18, 2, can_nest,    dead_code_statement;
        Loop:          Loops,    42, 4, can_loop,    loop_statement;
        StateMachine:  Loops,     8, 3, can_loop,    state_machine_statement;
        Spin:          Loops,     8, 2, can_nest,    spin_statement;
        Echo:          Branches, 35, 5, can_nest,    echo_statement;

        Outside:       Calls,    20, 3, anywhere,    outside_statement;
        Invoke:        Calls,     5, 2, has_library, invoke_statement;
        Helper:        Calls,    18, 3, can_define,  helper_statement;
        Recursion:     Calls,    10, 3, can_recurse, recursion_statement;
        WorkItem:      Calls,    20, 2, in_kernel,   work_item_statement;
    }
    traits {
        /// Integers such as `i3` and `i24`.
        OddWidths: Shapes, 28;
        /// Integers over 64 bits.
        WideInts: Scalars, 8;
        Floats: Scalars, 18;
        Vectors: Shapes, 28;
        Arrays: Shapes, 55;
        Structs: Shapes, 40;
        /// Pointers as data: in memory, aggregates, vectors and loop-carried phis.
        PointerValues: Pointers, 22;
        /// Loads, stores and phis of whole arrays and structs.
        WholeAggregates: Shapes, 20;

        /// `nsw`, `exact` and the like that may fail, so that poison is computed.
        Poison: Hazards, 35;
        /// What may be poison goes where that is undefined, on some inputs.
        Daring: Hazards, 12;
        /// What may be poison is stored.
        StoredPoison: Hazards, 10;
        /// `undef` and `poison` as operands and lanes.
        Undef: Hazards, 12;
        FastMath: Scalars, 30;
        /// Operands are computed on the spot, so that they have one use.
        Trees: Scalars, 50;
        /// Operands are loaded on the spot.
        LoadedOperands: Memory, 25;
        ConstantExpressions: Pointers, 12;
        /// Promises that a run on the hints shows to hold, if only just.
        EdgePromises: Scalars, 12;
        Attributes: Calls, 40;
        /// Parameters lack `noundef`.
        LooseParameters: Hazards, 20;

        Locals: Memory, 75;
        /// The first object, which gets most accesses, is a local.
        LocalFirst: Memory, 45;
        Globals: Memory, 30;
        Buffers: Memory, 45;
        /// The caller's buffers overlap.
        Aliasing: Memory, 20;
        ByValue: Memory, 12;
        Uninitialized: Hazards, 22;
        /// An `alloca` outside the entry block, or of a variable size.
        LateAllocas: Memory, 12;
        Lifetimes: Memory, 35;
        /// Accesses of other types than the object's.
        Punning: Shapes, 50;
        VariableIndices: Memory, 55;
        /// Vectors are accessed at variable places in arrays of their lanes.
        Windows: Shapes, 12;
        /// Indices and offsets that reach the right place only by wrapping, or by a detour.
        WrappingIndices: Pointers, 15;
        /// Arrays of small numbers, which serve as indices.
        IndexTables: Memory, 10;
        /// Accesses in a loop follow its counter.
        Sweeps: Loops, 50;
        /// An access goes where the one before it went.
        Revisits: Memory, 35;
        ByteOffsets: Memory, 35;
        Misalignment: Memory, 25;
        Volatile: Memory, 10;
        AtomicAccesses: Memory, 5;
        Tbaa: Memory, 15;
        LoadMetadata: Memory, 15;
        VariableLengths: Memory, 25;

        /// Objects and casts in all of the target's address spaces.
        Spaces: Pointers, 50;
        /// Flat accesses have `!noalias.addrspace`.
        SpacePromises: Pointers, 12;
        Nulls: Pointers, 30;
        /// Pointers pass through integers.
        IntegerPointers: Pointers, 10;
        Kernel: Calls, 45;
        /// A kernel runs as several work-items.
        WorkGroup: Calls, 25;

        /// Conditions repeat or imply earlier ones.
        Correlation: Branches, 45;
        ConstantPhis: Branches, 35;
        ConstantConditions: Branches, 12;
        BranchWeights: Branches, 8;
        /// Both arms of a branch hold nearly the same code.
        TwinArms: Branches, 25;
        Irreducible: Branches, 18;
        UnreachableBlocks: Branches, 8;
        /// Blocks and the entries of phis stand in any order.
        Disorder: Branches, 30;
        /// A loop's header branches on a flag that its latch set.
        FlagExits: Branches, 15;
        LongLoops: Loops, 12;
        /// The body of a loop is just another loop.
        LoopNests: Loops, 15;
        /// `!llvm.loop` asks for unrolling, vectorizing or distributing.
        LoopHints: Loops, 20;
        /// Results reach the return value through phis, not through stores.
        Pure: Loops, 45;
        /// Results go to outside functions, not to globals.
        Reports: Calls, 15;
    }
}

fn anywhere(_: &Smith) -> bool {
    true
}

fn can_nest(smith: &Smith) -> bool {
    smith.frame.depth < smith.frame.max_depth
}

fn can_loop(smith: &Smith) -> bool {
    can_nest(smith) && smith.frame.trips <= 64
}

fn has_label(smith: &Smith) -> bool {
    can_nest(smith) && !smith.frame.open_labels.is_empty()
}

fn can_return(smith: &Smith) -> bool {
    can_nest(smith) && smith.group_size == 1
}

fn can_define(smith: &Smith) -> bool {
    can_nest(smith) && smith.frame.call_depth < 2
}

fn can_recurse(smith: &Smith) -> bool {
    can_loop(smith) && smith.frame.call_depth > 0 && smith.frame.recursion.is_none()
}

fn has_library(smith: &Smith) -> bool {
    can_nest(smith) && smith.target.gpu.is_none() && smith.shop.spaces.flat == AddrSpace(0)
}

fn in_kernel(smith: &Smith) -> bool {
    smith.is_kernel
}
