use super::{Output, run};

const INTRINSICS: &str = "
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)";

/// Checks both byte orders, and that so many allocas are left.
#[track_caller]
fn sroa(left: usize, function: &str) -> Output {
    let on = |target| run("sroa", target, &[function, INTRINSICS].concat()).count("alloca", left);
    on("ppc64");
    on("x86_64")
}

#[test]
fn overlapping_integers_are_widened_only_by_the_load() {
    sroa(
        0,
        "define i24 @f(i64 %x, i16 %y) {
      %a = alloca i64
      store i64 %x, ptr %a
      %middle = getelementptr i8, ptr %a, i64 3
      store i16 %y, ptr %middle, align 1
      %r = load i24, ptr %middle, align 1
      ret i24 %r
    }",
    )
    .lacks("freeze");
}

#[test]
fn overwritten_poison_is_gone() {
    sroa(
        0,
        "define i16 @f(i32 %x, i16 noundef %y) {
      %a = alloca i32
      store i32 %x, ptr %a
      store i16 %y, ptr %a
      %r = load i16, ptr %a
      ret i16 %r
    }",
    )
    .has("ret i16 %y");
}

#[test]
fn a_vector_stays_one_register() {
    sroa(
        0,
        "define <4 x float> @f(<4 x float> %v, float %x, i1 %c) {
      %a = alloca <4 x float>
      store <4 x float> %v, ptr %a
      br i1 %c, label %set, label %done
    set:
      %lane = getelementptr float, ptr %a, i64 2
      store float %x, ptr %lane
      br label %done
    done:
      %r = load <4 x float>, ptr %a
      ret <4 x float> %r
    }",
    )
    .count("phi <4 x float>", 1)
    .count("insertelement", 1);
}

#[test]
fn copies_between_allocas_carry_pointers_and_may_overlap() {
    sroa(
        0,
        "define i8 @f(ptr %p, ptr %q) {
      %a = alloca [3 x ptr]
      %b = alloca [2 x ptr]
      %second = getelementptr ptr, ptr %a, i64 1
      store ptr %p, ptr %a
      store ptr %q, ptr %second
      call void @llvm.memmove.p0.p0.i64(ptr %second, ptr %a, i64 16, i1 false)
      call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %second, i64 16, i1 false)
      %last = getelementptr ptr, ptr %b, i64 1
      %loaded = load ptr, ptr %last
      %r = load i8, ptr %loaded
      ret i8 %r
    }",
    )
    .has("load i8, ptr %q");
}

#[test]
fn bytes_that_only_pass_through_stay_in_memory() {
    sroa(
        1,
        "define void @f(ptr %to, ptr %from, i32 %x) {
      %a = alloca [12 x i8]
      %rest = getelementptr i8, ptr %a, i64 4
      call void @llvm.memcpy.p0.p0.i64(ptr %rest, ptr %from, i64 8, i1 false)
      store i32 %x, ptr %a, align 1
      call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 12, i1 false)
      ret void
    }",
    )
    .has("store i32 %x, ptr %to")
    .count("i64 8, i1 false", 2);
}

#[test]
fn a_constant_of_numbers_passes_through_registers() {
    sroa(
        0,
        "@c = constant [2 x i32] [i32 1, i32 undef]
    define void @f(ptr %to) {
      %a = alloca [2 x i32]
      call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr @c, i64 8, i1 false)
      call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 8, i1 false)
      ret void
    }",
    );
}

#[test]
fn filled_and_unwritten_bytes_are_copied_out_too() {
    sroa(
        0,
        "define float @f(ptr %to, i8 %byte) {
      %a = alloca [200 x i8]
      call void @llvm.memset.p0.i64(ptr %a, i8 %byte, i64 100, i1 false)
      call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 200, i1 false)
      %r = load float, ptr %a, align 1
      ret float %r
    }",
    )
    .has("i8 %byte, i64 96")
    .has("i8 undef, i64 100");
}

#[test]
fn padding_and_a_new_lifetime_forget_poison() {
    sroa(
        0,
        "define { i8, i8 } @f({ i8, i32 } %s, i64 %x) {
      %a = alloca i64
      call void @llvm.lifetime.start.p0(ptr %a)
      store i64 %x, ptr %a
      store { i8, i32 } %s, ptr %a
      %padding = getelementptr i8, ptr %a, i64 1
      %first = load i8, ptr %padding
      store i64 %x, ptr %a
      call void @llvm.lifetime.end.p0(ptr %a)
      call void @llvm.lifetime.start.p0(ptr %a)
      %second = load i8, ptr %a
      %half = insertvalue { i8, i8 } poison, i8 %first, 0
      %r = insertvalue { i8, i8 } %half, i8 %second, 1
      ret { i8, i8 } %r
    }",
    )
    .count("i8 undef", 2);
}

#[test]
fn loads_through_a_select_are_speculated() {
    sroa(
        0,
        "define i32 @f(i1 %c, i32 %x, i32 %y) {
      %a = alloca i32
      %b = alloca i32
      store i32 %x, ptr %a
      store i32 %y, ptr %b
      %p = select i1 %c, ptr %a, ptr %b
      %r = load i32, ptr %p
      ret i32 %r
    }",
    )
    .lacks("label");
}

#[test]
fn a_store_through_a_phi_may_go_to_other_memory() {
    sroa(
        0,
        "define i32 @f(i1 %c, ptr %other, i32 %x) {
    entry:
      %a = alloca { i32, i32 }
      store i64 0, ptr %a, align 4
      br i1 %c, label %away, label %join
    away:
      br label %join
    join:
      %p = phi ptr [ %a, %entry ], [ %other, %away ]
      %field = getelementptr i32, ptr %p, i64 1
      store i32 %x, ptr %field
      %own = getelementptr i32, ptr %a, i64 1
      %r = load i32, ptr %own
      ret i32 %r
    }",
    )
    .count("store", 1);
}

#[test]
fn a_volatile_access_keeps_only_its_own_bytes() {
    sroa(
        1,
        "define i32 @f(i32 %x) {
      %a = alloca [2 x i32]
      %second = getelementptr i32, ptr %a, i64 1
      store i32 %x, ptr %second
      store volatile i32 1, ptr %a
      %r = load i32, ptr %second
      ret i32 %r
    }",
    )
    .has("store volatile")
    .has("ret i32 %x");
}

#[test]
fn sroa_sees_through_casts_between_spaces() {
    run(
        "sroa",
        "amdgcn",
        "define i16 @f(i32 %x) {
      %a = alloca i32, addrspace(5)
      store i32 %x, ptr addrspace(5) %a
      %flat = addrspacecast ptr addrspace(5) %a to ptr
      %high = getelementptr i8, ptr %flat, i64 2
      %r = load i16, ptr %high
      ret i16 %r
    }",
    )
    .lacks("alloca")
    .has("lshr i32 %x, 16");
}

#[test]
fn mem2reg_merges_undef_only_into_what_cannot_be_poison() {
    let function = |attribute| {
        format!(
            "define i32 @f(i1 %c, i32 {attribute} %x) {{
      %a = alloca i32
      br i1 %c, label %set, label %done
    set:
      store i32 %x, ptr %a
      br label %done
    done:
      %r = load i32, ptr %a
      ret i32 %r
    }}"
        )
    };
    run("mem2reg", "x86_64", &function("")).lacks("alloca").count("phi", 1);
    run("mem2reg", "x86_64", &function("noundef")).has("ret i32 %x");
}

#[test]
fn reg2mem_keeps_phis_that_swap_apart() {
    let swap = "define i32 @f(i32 %x, i32 %y, i2 %n) {
    entry:
      br label %loop
    loop:
      %a = phi i32 [ %x, %entry ], [ %b, %loop ]
      %b = phi i32 [ %y, %entry ], [ %a, %loop ]
      %i = phi i2 [ %n, %entry ], [ %next, %loop ]
      %next = sub i2 %i, 1
      %done = icmp eq i2 %i, 0
      br i1 %done, label %exit, label %loop
    exit:
      ret i32 %a
    }";
    run("reg2mem", "x86_64", swap).lacks("phi").count("alloca", 4);
    run("reg2mem,mem2reg", "x86_64", swap).lacks("alloca").count("phi", 3);
}
