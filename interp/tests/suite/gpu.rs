//! Address spaces and kernels.

use miscomp_core::ir::AddrSpace;
use miscomp_interp::{
    Buffer, Contents, Input, Launch, Outcome, Reason, RunResult, Scalar, Tolerance, UbKind, Verdict,
};

use crate::support::{judge, pair, run_with, values};

#[test]
fn casts_follow_the_target() {
    values("amdgcn", "
        %n = addrspacecast ptr null to ptr addrspace(5); ptrtoint ptr addrspace(5) %n to i32 => i32 -1
        %f = addrspacecast ptr addrspace(3) null to ptr; icmp eq ptr %f, null => i1 false
        %p = inttoptr i32 -1 to ptr addrspace(3); addrspacecast ptr addrspace(3) %p to ptr => ptr null
        %a = alloca i8, addrspace(5); %f = addrspacecast ptr addrspace(5) %a to ptr; store i8 7, ptr %f; load i8, ptr addrspace(5) %a => i8 7
        %a = alloca i8, addrspace(5); %f = addrspacecast ptr addrspace(5) %a to ptr; addrspacecast ptr %f to ptr addrspace(3) => ptr addrspace(3) poison
        %a = alloca i8, addrspace(5); %f = addrspacecast ptr addrspace(5) %a to ptr; call i1 @llvm.amdgcn.is.private(ptr %f) => i1 true
        %a = alloca [8 x i8], addrspace(5); getelementptr i8, ptr addrspace(5) %a, i64 4294967298 => ptr addrspace(5) %a+2
    ");
    values(
        "nvptx64",
        "%a = alloca i8; %l = addrspacecast ptr %a to ptr addrspace(5); store i8 7, ptr addrspace(5) %l; load i8, ptr %a => i8 7",
    );
    values("x86_64", "
        %p = inttoptr i32 -2 to ptr addrspace(270); %w = addrspacecast ptr addrspace(270) %p to ptr; ptrtoint ptr %w to i64 => i64 -2
        %p = inttoptr i32 -2 to ptr addrspace(271); %w = addrspacecast ptr addrspace(271) %p to ptr; ptrtoint ptr %w to i64 => i64 4294967294
    ");
}

#[test]
fn nvptx_has_no_rule_for_a_segments_null_or_what_lies_past_its_aperture() {
    for (address, answer) in [(0, true), (0, false), (-1, true)] {
        let test = format!(
            "%p = inttoptr i64 {address} to ptr addrspace(5); \
             %f = addrspacecast ptr addrspace(5) %p to ptr; \
             %r = call i1 @llvm.nvvm.isspacep.local(ptr %f); ret i1 %r"
        );
        let verdict = pair("i1 ()").on("nvptx64").verdict(&test, &format!("ret i1 {answer}"));
        assert!(!matches!(verdict, Verdict::Diverges(_)), "{verdict:?}");
    }
}

#[test]
fn flat_pointers_from_the_host_are_global() {
    let test = |pointer: &str, answer: &str| {
        format!(
            "{pointer}; %in = icmp eq ptr %p, inttoptr (i64 u0x2000000000000 to ptr); \
             store i1 {answer}, ptr addrspace(1) %out; ret void"
        )
    };
    for (param, pointer) in [
        ("ptr %p", "add i8 0, 0"),
        ("ptr addrspace(1) %in.memory", "%p = load ptr, ptr addrspace(1) %in.memory"),
    ] {
        pair(&format!("amdgpu_kernel void ({param}, ptr addrspace(1) %out)"))
            .on("amdgcn")
            .refines(&test(pointer, "%in"), &test(pointer, "false"));
    }
    let is_private = "%in = call i1 @llvm.amdgcn.is.private(ptr %p); ";
    let store = |answer: &str| format!("store i1 {answer}, ptr addrspace(5) %q; ret void");
    pair("amdgpu_kernel void (ptr addrspace(5) %q, ptr %p)")
        .on("amdgcn")
        .refines(&(is_private.to_owned() + &store("%in")), &store("false"));
    let table = "@table = addrspace(4) constant ptr addrspacecast (ptr addrspace(3) null to ptr)";
    let test = "%p = load ptr, ptr addrspace(4) @table; \
                %r = call i1 @llvm.amdgcn.is.shared(ptr %p); ret i1 %r";
    let reason = pair("i1 ()").with(table).on("amdgcn").undecided(test, "ret i1 false");
    assert_eq!(reason, Reason::Undefined(UbKind::NotGlobal));
}

#[test]
fn promises_about_a_byval_kernel_argument_concern_its_copy() {
    for (body, promise) in [
        ("ret void", "readnone %p) memory(none)"),
        ("store i8 0, ptr %p; ret void", "writeonly initializes((0, 1)) %p) memory(argmem: write)"),
    ] {
        let kernel = |name: &str, rest: &str| {
            format!("define ptx_kernel void @{name}(ptr byval(i32) {rest} {{; {body}; }}; ")
        };
        let source = kernel("src", "%p)") + &kernel("tgt", promise);
        let verdict = judge(&source, "nvptx64", Default::default());
        assert!(matches!(verdict, Verdict::Refines), "{verdict:?}");
    }
}

#[test]
fn a_byval_kernel_argument_may_be_read_in_the_space_of_parameters() {
    let copy = |pointer: &str| {
        format!("%v = load i8, {pointer}; store i8 %v, ptr addrspace(1) %out; ret void")
    };
    let cast = "%q = addrspacecast ptr %p to ptr addrspace(101); ".to_owned();
    pair("ptx_kernel void (ptr byval(i8) %p, ptr addrspace(1) %out)")
        .on("nvptx64")
        .refines(&copy("ptr %p"), &(cast + &copy("ptr addrspace(101) %q")));
}

#[test]
fn an_object_may_lie_at_address_zero_of_a_segment() {
    let test = "load i8, ptr addrspace(3) %p; %r = icmp eq ptr addrspace(3) %p, null; ret i1 %r";
    pair("i1 (ptr addrspace(3) %p)").on("amdgcn").diverges(test, "ret i1 false", "false");
}

#[test]
fn segments_never_alias_but_flat_pointers_reach_them() {
    let reload = |other: &str| {
        let stores = format!("store i8 1, ptr addrspace(3) %p; store i8 2, {other} %q");
        [
            format!("{stores}; %r = load i8, ptr addrspace(3) %p; ret i8 %r"),
            format!("{stores}; ret i8 1"),
        ]
    };
    let [before, after] = reload("ptr addrspace(5)");
    pair("i8 (ptr addrspace(3) %p, ptr addrspace(5) %q)").on("amdgcn").refines(&before, &after);
    let [before, after] = reload("ptr");
    pair("i8 (ptr addrspace(3) %p, ptr %q)").on("amdgcn").diverges(&before, &after, "i8 1");
}

#[test]
fn leaving_an_aperture_is_tolerated() {
    let flat = "load i8, ptr addrspace(3) %p; %f = addrspacecast ptr addrspace(3) %p to ptr";
    let witness = pair("i1 (ptr addrspace(3) %p)").on("amdgcn").witness(&format!("{flat}; %g = getelementptr i8, ptr %f, i64 4294967296; %r = icmp eq ptr %f, %g; ret i1 %r"), "ret i1 true");
    assert_eq!(witness.tolerated, Some(Tolerance::LeftAperture));
}

#[test]
fn a_cast_of_an_undescribed_space_says_how_to_describe_it() {
    let cast = "%r = addrspacecast ptr %p to ptr addrspace(9); ret ptr addrspace(9) %r";
    let reason = pair("ptr addrspace(9) (ptr %p)").undecided(cast, cast);
    assert!(
        matches!(&reason, Reason::Unsupported(text) if text.contains("space 9") && text.contains("--target")),
        "{reason}"
    );
}

/// Each work-item reads what its mirror image has put in shared memory.
fn reverse(barrier: &str) -> RunResult {
    let source = format!(
        "@tile = addrspace(3) global [4 x i8] undef; define amdgpu_kernel void @f(ptr addrspace(1) %out) {{; \
         %id = call i32 @llvm.amdgcn.workitem.id.x(); %group = call i32 @llvm.amdgcn.workgroup.id.x(); %base = mul i32 %group, 4; %global = add i32 %base, %id; \
         %byte = trunc i32 %global to i8; %own = getelementptr i8, ptr addrspace(3) @tile, i32 %id; store i8 %byte, ptr addrspace(3) %own; {barrier}; \
         %mirror = sub i32 3, %id; %other = getelementptr i8, ptr addrspace(3) @tile, i32 %mirror; %value = load i8, ptr addrspace(3) %other; \
         %to = getelementptr i8, ptr addrspace(1) %out, i32 %global; store i8 %value, ptr addrspace(1) %to; ret void; }}"
    );
    let input = Input {
        args: vec![vec![Scalar::Buffer { index: 0, offset: 0 }]],
        buffers: vec![Buffer {
            space: AddrSpace(1),
            align: 1,
            contents: Contents { bytes: vec![0; 8], cells: Vec::new() },
        }],
        launch: Some(Launch { group: [4, 1, 1], groups: [2, 1, 1] }),
        ..Input::default()
    };
    run_with(&source, "amdgcn", input)
}

#[test]
fn work_items_share_memory_across_a_barrier() {
    assert_eq!(
        reverse("call void @llvm.amdgcn.s.barrier()").buffers[0],
        [3, 2, 1, 0, 7, 6, 5, 4].map(Some)
    );
}

#[test]
fn a_race_and_a_divergent_barrier_are_undefined() {
    assert!(matches!(reverse("").outcome, Outcome::Undefined { kind: UbKind::DataRace, .. }));
    let divergent = "%first = icmp eq i32 %id, 0; br i1 %first, label %wait, label %leave; leave:; ret void; wait:; call void @llvm.amdgcn.s.barrier()";
    assert!(matches!(
        reverse(divergent).outcome,
        Outcome::Undefined { kind: UbKind::DivergentBarrier, .. }
    ));
}

#[test]
fn kernel_arguments_lie_in_their_segment() {
    let from_segment = |offset: u32| {
        format!(
            "%s = call ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr(); %a = getelementptr i8, ptr addrspace(4) %s, i64 {offset}; \
         %v = load i16, ptr addrspace(4) %a; store i16 %v, ptr addrspace(1) %p; ret void"
        )
    };
    let direct = "store i16 %y, ptr addrspace(1) %p; ret void";
    pair("amdgpu_kernel void (ptr addrspace(1) %p, i8 %x, i16 %y)")
        .on("amdgcn")
        .refines(direct, &from_segment(10))
        .diverges(direct, &from_segment(8), "buffer0");
    let aligned = "call noundef align 512 ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()";
    pair("amdgpu_kernel void (<64 x i64> %x)")
        .on("amdgcn")
        .refines("ret void", &format!("{aligned}; ret void"));
}

#[test]
fn a_function_runs_as_one_work_item_of_a_launch_that_suits_it() {
    let functions = pair("i32 ()").on("amdgcn");
    functions.diverges(
        "%id = call i32 @llvm.amdgcn.workitem.id.x(); ret i32 %id",
        "ret i32 0",
        "0",
    );
    let size = "!reqd_work_group_size !{i32 8, i32 2, i32 1} | \
        %a = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr(); \
        %p = getelementptr i8, ptr addrspace(4) %a, i64 12; %x = load i16, ptr addrspace(4) %p; \
        %r = zext i16 %x to i32; ret i32 %r";
    functions.refines(size, "ret i32 8");
}

#[test]
fn a_function_with_a_barrier_is_no_kernel() {
    let store = |pointer: &str| {
        format!(
            "store atomic i32 1, {pointer} monotonic, align 4; call void @llvm.amdgcn.s.barrier(); ret void"
        )
    };
    let narrowed = "%g = addrspacecast ptr %p to ptr addrspace(1); ".to_owned();
    pair("void (ptr %p)")
        .on("amdgcn")
        .witness(&store("ptr %p"), &(narrowed + &store("ptr addrspace(1) %g")));
}

#[test]
fn a_wave_barrier_serves_a_group_of_one_wave() {
    let broadcast = |barrier: &str| {
        format!(
            "%id = call i32 @llvm.amdgcn.workitem.id.x(); \
             %own = getelementptr i32, ptr addrspace(3) @lds, i32 %id; store i32 %id, ptr addrspace(3) %own; \
             {barrier}; %v = load i32, ptr addrspace(3) @lds; \
             %to = getelementptr i32, ptr addrspace(1) %out, i32 %id; store i32 %v, ptr addrspace(1) %to; ret void"
        )
    };
    let [group, wave] =
        ["s", "wave"].map(|it| broadcast(&format!("call void @llvm.amdgcn.{it}.barrier()")));
    pair("amdgpu_kernel void (ptr addrspace(1) %out)")
        .with("@lds = internal addrspace(3) global [8 x i32] poison")
        .on("amdgcn")
        .refines(&group, &wave)
        .diverges(&group, &broadcast("add i8 0, 0"), "poison");
}

#[test]
fn a_kernel_with_a_result_gives_that_of_its_last_work_item() {
    pair("ptx_kernel i8 (i8 %x)").on("nvptx64").diverges("ret i8 %x", "ret i8 0", "returns");
}

#[test]
fn an_access_keeps_out_of_the_spaces_that_it_names() {
    let context = "!0 = !{i32 5, i32 6}; !1 = !{i32 2, i32 10}; !2 = !{i32 4, i32 1}";
    let through = |space: u32, note: &str| {
        format!(
            "%f = addrspacecast ptr addrspace({space}) %p to ptr; \
             %r = atomicrmw add ptr %f, i32 1 monotonic{note}; ret i32 %r"
        )
    };
    let promise = |space, node| through(space, &format!(", !noalias.addrspace !{node}"));
    for node in 0..3 {
        let private = pair("i32 (ptr addrspace(5) %p)").on("amdgcn").with(context);
        private.diverges(&through(5, ""), &promise(5, node), "`!noalias.addrspace`");
        let reason = private.undecided(&promise(5, node), "ret i32 0");
        assert_eq!(reason, Reason::Undefined(UbKind::ForeignSpace));
        pair("i32 (ptr addrspace(1) %p)")
            .on("amdgcn")
            .with(context)
            .refines(&through(1, ""), &promise(1, node))
            .diverges(&promise(1, node), "ret i32 0", "i32 0");
    }
}

#[test]
fn what_a_constant_pointer_reaches_stays_constant_behind_a_cast() {
    let twice = |second: &str| {
        format!(
            "%f = addrspacecast ptr addrspace(4) %c to ptr; %x = load i32, ptr %f; \
             store i32 7, ptr addrspace(1) %g; %y = load i32, ptr %f; ret i32 {second}"
        )
    };
    pair("i32 (ptr addrspace(4) %c, ptr addrspace(1) %g)")
        .on("amdgcn")
        .refines(&twice("%y"), &twice("%x"))
        .diverges(&twice("%y"), &twice("7"), "i32 7");
    let global = |second| twice(second).replace("addrspace(4)", "addrspace(1)");
    pair("i32 (ptr addrspace(1) %c, ptr addrspace(1) %g)").on("amdgcn").diverges(
        &global("%y"),
        &global("%x"),
        "returns",
    );
}
