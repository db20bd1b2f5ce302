//! The table that drives generation.
//!
//! A *statement* is something to write next. A *trait* changes how every statement is written.
//! The first number of a row is the percentage of programs that have the feature, before feedback.

use miscomp_core::ir::AddrSpace;

use crate::smith::Smith;

/// One kind of statement.
pub struct Statement {
    pub weight: u32,
    pub allowed: fn(&Smith) -> bool,
    pub emit: fn(&mut Smith),
}

macro_rules! features {
    (
        statements { $($statement:ident: $odds:literal, $weight:literal, $allowed:ident, $emit:ident;)* }
        traits { $($(#[$doc:meta])* $name:ident: $trait_odds:literal;)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($statement,)* $($(#[$doc])* $name,)* }

        /// Every feature with its default odds, statements first.
        pub const FEATURES: &[(Feature, u8)] =
            &[$((Feature::$statement, $odds),)* $((Feature::$name, $trait_odds),)*];

        pub const STATEMENTS: &[Statement] = &[$(Statement {
            weight: $weight,
            allowed: |smith| $allowed(smith),
            emit: |smith| smith.$emit(),
        },)*];
    };
}

features! {
    statements {
        // feature: odds, weight, precondition, emitter
        Arithmetic:   55, 8, anywhere,      arithmetic_statement;
        Comparison:   25, 4, anywhere,      comparison_statement;
        Conversion:   25, 4, anywhere,      conversion_statement;
        Selection:    30, 4, anywhere,      selection_statement;
        Intrinsic:    20, 5, anywhere,      intrinsic_statement;
        Idiom:        20, 5, anywhere,      idiom_statement;
        Masking:      15, 3, anywhere,      masking_statement;
        Assumption:    8, 2, anywhere,      assumption_statement;
        Float:        12, 8, anywhere,      float_statement;
        Lanes:        18, 6, anywhere,      lanes_statement;
        Members:      10, 4, anywhere,      members_statement;

        Object:       50, 3, anywhere,      object_statement;
        Load:         70, 7, anywhere,      load_statement;
        Store:        70, 7, anywhere,      store_statement;
        Update:       30, 4, anywhere,      update_statement;
        Burst:        25, 3, anywhere,      burst_statement;
        Copy:         30, 5, anywhere,      copy_statement;
        Fill:         22, 4, anywhere,      fill_statement;
        Temporary:    25, 3, can_nest,      temporary_statement;
        Atomic:        6, 3, anywhere,      atomic_statement;
        Masked:        5, 4, anywhere,      masked_statement;
        PointerChoice: 25, 3, anywhere,     pointer_choice_statement;
        Address:      20, 6, anywhere,      address_statement;
        GuardedAccess: 12, 3, can_nest,     guarded_access_statement;
        GuardedNumber: 12, 3, can_nest,     guarded_number_statement;
        Initializer:   8, 3, anywhere,      initializer_statement;
        Equality:      4, 3, can_nest,      equality_statement;
        Heap:          5, 3, has_library,   heap_statement;

        If:           55, 5, can_nest,      if_statement;
        Switch:       22, 3, can_nest,      switch_statement;
        Web:          18, 3, can_nest,      web_statement;
        Jump:         35, 3, has_label,     jump_statement;
        Return:       12, 1, can_return,    return_statement;
        DeadCode:     18, 2, can_nest,      dead_code_statement;
        Loop:         42, 4, can_loop,      loop_statement;
        StateMachine:  8, 3, can_loop,      state_machine_statement;
        Spin:          6, 2, can_nest,      spin_statement;
        Echo:         35, 5, can_nest,      echo_statement;

        Outside:      20, 3, anywhere,      outside_statement;
        Invoke:        5, 2, has_library,   invoke_statement;
        Helper:       18, 3, can_define,    helper_statement;
        Recursion:    10, 3, can_recurse,   recursion_statement;
        WorkItem:     20, 2, in_kernel,     work_item_statement;
    }
    traits {
        /// Integers such as `i3` and `i24`.
        OddWidths: 28;
        /// Integers over 64 bits.
        WideInts: 8;
        Floats: 18;
        Vectors: 28;
        Arrays: 55;
        Structs: 40;
        /// Pointers as data: in memory, aggregates, vectors and loop-carried phis.
        PointerValues: 22;
        /// Loads, stores and phis of whole arrays and structs.
        WholeAggregates: 20;

        /// `nsw`, `exact` and the like that may fail, so that poison is computed.
        Poison: 35;
        /// What may be poison goes where that is undefined, on some inputs.
        Daring: 12;
        /// What may be poison is stored.
        StoredPoison: 10;
        /// `undef` and `poison` as operands and lanes.
        Undef: 12;
        FastMath: 30;
        /// Operands are computed on the spot, so that they have one use.
        Trees: 50;
        /// Operands are loaded on the spot.
        LoadedOperands: 25;
        ConstantExpressions: 12;
        /// Promises that a run on the hints shows to hold, if only just.
        EdgePromises: 25;
        Attributes: 40;
        /// Parameters lack `noundef`.
        LooseParameters: 20;

        Locals: 75;
        Globals: 30;
        Buffers: 45;
        /// The caller's buffers overlap.
        Aliasing: 20;
        ByValue: 12;
        Uninitialized: 22;
        /// An `alloca` outside the entry block, or of a variable size.
        LateAllocas: 12;
        Lifetimes: 35;
        /// Accesses of other types than the object's.
        Punning: 50;
        VariableIndices: 55;
        /// Indices and offsets that reach the right place only by wrapping, or by a detour.
        WrappingIndices: 15;
        /// Arrays of small numbers, which serve as indices.
        IndexTables: 10;
        /// Accesses in a loop follow its counter.
        Sweeps: 50;
        /// An access goes where the one before it went.
        Revisits: 35;
        ByteOffsets: 35;
        Misalignment: 25;
        Volatile: 10;
        AtomicAccesses: 5;
        Tbaa: 15;
        LoadMetadata: 15;
        VariableLengths: 25;

        /// Objects and casts in all of the target's address spaces.
        Spaces: 50;
        Nulls: 30;
        /// Pointers pass through integers.
        IntegerPointers: 10;
        Kernel: 45;
        /// A kernel runs as several work-items.
        WorkGroup: 25;

        /// Conditions repeat or imply earlier ones.
        Correlation: 45;
        ConstantPhis: 35;
        ConstantConditions: 12;
        BranchWeights: 8;
        /// Both arms of a branch hold nearly the same code.
        TwinArms: 25;
        Irreducible: 18;
        UnreachableBlocks: 8;
        LongLoops: 12;
        /// The body of a loop is just another loop.
        LoopNests: 15;
        /// `!llvm.loop` asks for unrolling, vectorizing or distributing.
        LoopHints: 20;
        /// Results reach the return value through phis, not through stores.
        Pure: 45;
        /// Results go to outside functions, not to globals.
        Reports: 15;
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
