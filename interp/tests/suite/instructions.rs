//! The value of each instruction and intrinsic.

use crate::support::{result_on, values};

#[test]
fn integers_wrap_at_any_width() {
    values("x86_64", "
        add i8 200, 100 => i8 44
        sub i3 0, 1 => i3 -1
        mul i64 4294967296, 4294967297 => i64 4294967296
        mul i128 18446744073709551616, 3 => i128 55340232221128654848
        shl i200 1, 199 => i200 -803469022129495137770981046170581301261101496891396417650688
        sdiv i8 -7, 2 => i8 -3
        srem i8 -7, 2 => i8 -1
        udiv i8 -7, 2 => i8 124
        sdiv i129 -340282366920938463463374607431768211456, 2 => i129 -170141183460469231731687303715884105728
        ashr i7 -64, 6 => i7 -1
        lshr i7 -64, 6 => i7 1
        sext i1 true to i70 => i70 -1
        icmp slt i1 true, false => i1 true
        icmp ugt i65 -1, 1 => i1 true
    ");
}

#[test]
fn flags_give_poison_only_past_their_edge() {
    values(
        "x86_64",
        "
        add nsw i8 126, 1 => i8 127
        add nsw i8 127, 1 => i8 poison
        add nuw i8 -1, 1 => i8 poison
        sub nuw i8 1, 2 => i8 poison
        sub nsw i8 0, -128 => i8 poison
        mul nsw i8 -64, 2 => i8 -128
        mul nsw i64 -1, -9223372036854775808 => i64 poison
        mul nuw i128 18446744073709551616, 18446744073709551616 => i128 poison
        shl nsw i8 -1, 7 => i8 -128
        shl nsw i8 1, 7 => i8 poison
        shl i8 0, 8 => i8 poison
        lshr exact i8 3, 1 => i8 poison
        sdiv exact i8 7, 2 => i8 poison
        or disjoint i8 1, 3 => i8 poison
        zext nneg i8 -1 to i16 => i16 poison
        trunc nuw i16 256 to i8 => i8 poison
        trunc nsw i16 -128 to i8 => i8 -128
        icmp samesign ult i8 -1, 1 => i1 poison
        uitofp nneg i8 -1 to float => float poison
    ",
    );
}

#[test]
fn undef_is_kept_per_bit_and_poison_per_lane() {
    values("x86_64", "
        and i8 undef, 0 => i8 0
        and i8 undef, 15 => i8 0 with undef bits 0xf
        or i8 undef, -1 => i8 -1
        and i8 poison, 0 => i8 poison
        select i1 true, i8 1, i8 poison => i8 1
        select i1 poison, i8 1, i8 1 => i8 poison
        freeze i8 poison => i8 0
        add <2 x i8> <i8 1, i8 poison>, <i8 1, i8 1> => <2 x i8> <i8 2, i8 poison>
        bitcast <2 x i8> <i8 1, i8 poison> to i16 => i16 poison
        bitcast <4 x i4> <i4 1, i4 2, i4 poison, i4 3> to <2 x i8> => <2 x i8> <i8 33, i8 poison>
        extractelement <2 x i8> <i8 1, i8 2>, i8 2 => i8 poison
        shufflevector <2 x i8> <i8 1, i8 2>, <2 x i8> <i8 3, i8 4>, <2 x i32> <i32 3, i32 poison> => <2 x i8> <i8 4, i8 poison>
    ");
}

#[test]
fn floats_round_in_their_own_format() {
    values("x86_64", "
        fadd half 0xH3C00, 0xH1000 => half 1.0
        fadd bfloat 0xR3F80, 0xR4000 => bfloat 3.0
        fdiv float 1.0, 4.0 => float 0.25
        frem double 7.5, -2.0 => double 1.5
        %a = fpext double 1.5 to x86_fp80; %b = fmul x86_fp80 %a, %a; fptrunc x86_fp80 %b to double => double 2.25
        %a = uitofp i64 -1 to fp128; fptoui fp128 %a to i64 => i64 -1
        %a = shl i256 3, 200; %b = uitofp i256 %a to double; %c = fptoui double %b to i256; lshr i256 %c, 200 => i256 3
        %a = uitofp i128 85070591730234615865843651857942052863 to fp128; %s = call fp128 @llvm.sqrt(fp128 %a); fptoui fp128 %s to i64 => i64 -9223372036854775808
        %a = uitofp i128 12157665459056928801000000000000 to fp128; %s = call fp128 @llvm.sqrt(fp128 %a); fptoui fp128 %s to i64 => i64 3486784401000000
        %s = call x86_fp80 @llvm.sqrt(x86_fp80 0xK40008000000000000000); %b = bitcast x86_fp80 %s to i80; trunc i80 %b to i16 => i16 25732
        fptosi float -128.5 to i8 => i8 -128
        fptosi float 128.0 to i8 => i8 poison
        fptoui float -0.5 to i8 => i8 0
        fcmp ult float 0x7FF8000000000000, 0.0 => i1 true
        fcmp one float 0.0, -0.0 => i1 false
        fadd nnan float 0x7FF0000000000000, 0xFFF0000000000000 => float poison
        fmul ninf double 1.0e308, 10.0 => double poison
        call i8 @llvm.fptosi.sat(float 1000.0) => i8 127
        call float @llvm.minimum(float 0.0, float -0.0) => float -0.0
        call float @llvm.maxnum(float 0x7FF8000000000000, float 2.0) => float 2.0
        call double @llvm.roundeven(double 2.5) => double 2.0
        call double @llvm.round(double 2.5) => double 3.0
        call i1 @llvm.is.fpclass(float -0.0, i32 32) => i1 true
    ");
}

#[test]
fn integer_intrinsics() {
    values(
        "x86_64",
        "
        call i8 @llvm.abs(i8 -128, i1 false) => i8 -128
        call i8 @llvm.abs(i8 -128, i1 true) => i8 poison
        call i20 @llvm.ctlz(i20 1, i1 false) => i20 19
        call i8 @llvm.cttz(i8 0, i1 true) => i8 poison
        call i48 @llvm.bswap(i48 1) => i48 1099511627776
        call i3 @llvm.bitreverse(i3 1) => i3 -4
        call i8 @llvm.fshl(i8 1, i8 -128, i8 9) => i8 3
        call i8 @llvm.fshr(i8 1, i8 2, i8 8) => i8 2
        call i8 @llvm.ssub.sat(i8 -100, i8 100) => i8 -128
        call i8 @llvm.sshl.sat(i8 64, i8 1) => i8 127
        call { i8, i1 } @llvm.umul.with.overflow(i8 16, i8 17) => { i8, i1 } { i8 16, i1 true }
        call i2 @llvm.scmp(i8 -1, i8 1) => i2 -1
        call i8 @llvm.vector.reduce.smax(<3 x i8> <i8 -1, i8 5, i8 2>) => i8 5
    ",
    );
}

#[test]
fn memory_follows_the_byte_order() {
    let table = |[byte, lanes]: [&str; 2]| {
        format!(
            "
        %p = alloca i32; store i32 16909060, ptr %p; load i8, ptr %p => i8 {byte}
        bitcast <2 x i4> <i4 1, i4 2> to i8 => i8 {lanes}
    "
        )
    };
    values("x86_64", &table(["4", "33"]));
    values("ppc64", &table(["1", "18"]));
}

#[test]
fn memory_keeps_undef_poison_and_provenance() {
    values("x86_64", "
        %p = alloca i16; store i8 7, ptr %p; load i16, ptr %p => i16 7 with undef bits 0xff00
        %p = alloca i64; store i64 0, ptr %p; store { i8, i16 } zeroinitializer, ptr %p; load i16, ptr %p => i16 0 with undef bits 0xff00
        %p = alloca i16; store i16 0, ptr %p; store i8 poison, ptr %p; load <2 x i8>, ptr %p => <2 x i8> <i8 poison, i8 0>
        %p = alloca i8; store <2 x i4> <i4 poison, i4 3>, ptr %p; load <2 x i4>, ptr %p => <2 x i4> <i4 poison, i4 3>
        %a = alloca [4 x i8]; %p = alloca [2 x ptr]; %q = getelementptr i8, ptr %a, i64 3; store ptr %q, ptr %p; load ptr, ptr %p => ptr %a+3
        %a = alloca [4 x i8]; getelementptr inbounds i8, ptr %a, i64 4 => ptr %a+4
        %a = alloca [4 x i8]; getelementptr inbounds i8, ptr %a, i64 5 => ptr poison
        %a = alloca [4 x i8]; %b = getelementptr i8, ptr %a, i64 2; getelementptr nuw i8, ptr %b, i64 -1 => ptr poison
        %a = alloca i8; call void @llvm.lifetime.start(ptr %a); store i8 1, ptr %a; call void @llvm.lifetime.end(ptr %a); load i8, ptr %a => i8 poison
        %p = alloca i8; store i8 5, ptr %p; %o = atomicrmw udec_wrap ptr %p, i8 3 seq_cst; load i8, ptr %p => i8 3
        %p = alloca i8; store i8 5, ptr %p; cmpxchg ptr %p, i8 4, i8 1 seq_cst seq_cst => { i8, i1 } { i8 5, i1 false }
        %p = alloca i8; store i8 5, ptr %p; call <2 x i8> @llvm.masked.load(ptr %p, <2 x i1> <i1 true, i1 false>, <2 x i8> <i8 1, i8 2>) => <2 x i8> <i8 5, i8 2>
    ");
}

#[test]
fn phis_take_their_values_at_once() {
    let source = "define i8 @f() {; e:; br label %l; l:; %a = phi i8 [1, %e], [%b, %l]; %b = phi i8 [2, %e], [%a, %l]; \
        %c = icmp eq i8 %a, 1; br i1 %c, label %l, label %x; x:; %r = sub i8 %a, %b; ret i8 %r; }";
    assert_eq!(result_on(source, "x86_64"), "i8 1");
}

#[test]
fn recursion_keeps_each_calls_values() {
    let source = "define i32 @fib(i32 %n) {; %s = alloca i32; store i32 %n, ptr %s; %c = icmp ult i32 %n, 2; br i1 %c, label %x, label %r; \
        x:; ret i32 %n; r:; %m = sub i32 %n, 1; %a = call i32 @fib(i32 %m); %l = load i32, ptr %s; %k = sub i32 %l, 2; \
        %p = select i1 true, ptr @fib, ptr null; %b = call i32 %p(i32 %k); %t = add i32 %a, %b; ret i32 %t; }; \
        define i32 @f() {; %r = call i32 @fib(i32 15); ret i32 %r; }";
    assert_eq!(result_on(source, "x86_64"), "i32 610");
}

#[test]
fn byval_passes_a_copy() {
    let source = "define void @g(ptr byval(i8) %p) {; store i8 2, ptr %p; ret void; }; \
        define i8 @f() {; %a = alloca i8; store i8 1, ptr %a; call void @g(ptr byval(i8) %a); %r = load i8, ptr %a; ret i8 %r; }";
    assert_eq!(result_on(source, "x86_64"), "i8 1");
}

#[test]
fn variable_arguments_on_each_abi() {
    let source = "define i64 @g(...) {; %l = alloca [3 x i64]; call void @llvm.va_start(ptr %l); %a = va_arg ptr %l, i32; %b = va_arg ptr %l, i64; \
        %w = zext i32 %a to i64; %r = sub i64 %b, %w; ret i64 %r; }; \
        define i64 @f() {; %r = call i64 (...) @g(i32 3, i64 10); ret i64 %r; }";
    for target in ["x86_64", "i686", "ppc64"] {
        assert_eq!(result_on(source, target), "i64 7", "{target}");
    }
}
