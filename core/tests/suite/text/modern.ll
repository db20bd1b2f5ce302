; A little of all that LLVM 22 reads.
source_filename = "modern\22.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl \5Cmarker"

%outer = type { %"inner pair", [2 x <4 x i16>], <{ i8, ptr addrspace(3) }>, {} }
%"inner pair" = type { i32, i1 }
%hidden = type opaque
%0 = type <{ i24, x86_fp80 }>
%bytes = type [4 x i8]

$shared = comdat any
$"big one" = comdat largest

@0 = private unnamed_addr constant %bytes c"a\00\\\ff", align 1
@"na\6De" = dso_local global %0 <{ i24 u0xFFFFFE, x86_fp80 0xK3FFF8000000000000000 }>, section ".data.x", partition "p", code_model "small", no_sanitize_address, !note !0 #2
@shared = linkonce_odr hidden thread_local(initialexec) global i256 -57896044618658097711785492504343953926634992332820282019728792003956564819968, comdat
@far = extern_weak addrspace(1) externally_initialized global %hidden
@floats = internal global { half, bfloat, float, float, double, fp128, ppc_fp128 } { half 1.5, bfloat 0xR7FC1, float 0x7FF4000020000000, float -0.0, double 1.0e-310, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000001 }
@table = weak global [4 x ptr] [ptr blockaddress(@branches, %"two words"), ptr getelementptr inbounds nuw inrange(-8, 8) (i8, ptr @floats, i64 8), ptr addrspacecast (ptr addrspace(1) @far to ptr), ptr no_cfi @resolver], comdat($"big one")
@offset = constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @resolver to i64), i64 ptrtoint (ptr @offset to i64)) to i32)
@signed = global ptr ptrauth (ptr @offset, i32 2, i64 7)
@second = internal alias i8, getelementptr (i8, ptr @first, i64 1)
@first = weak_odr unnamed_addr alias i32, ptr @offset
@picked = ifunc void (), ptr @resolver

define internal ptr @resolver() prefix i32 1 prologue i8 -112 {
  ret ptr null
}

define range(i32 -5, 10) i32 @numbers(i32 noundef signext %a, <2 x float> nofpclass(nan ninf) %v, i32) local_unnamed_addr #0 align 16 {
  %2 = add nuw nsw i32 %a, s0x80
  %5 = or disjoint i32 %2, %0
  %wide = zext nneg i32 %5 to i64
  %narrow = trunc nuw i64 %wide to i8
  %less = icmp samesign ult i8 %narrow, 255
  %sum = fadd fast <2 x float> %v, splat (float 2.0)
  %neg = fneg nnan nsz <2 x float> %sum
  %order = fcmp ninf uno <2 x float> %neg, zeroinitializer
  %pick = select arcp <2 x i1> %order, <2 x float> %neg, <2 x float> <float undef, float poison>
  %mixed = shufflevector <2 x float> %pick, <2 x float> poison, <3 x i32> <i32 3, i32 poison, i32 0>
  %lane = extractelement <3 x float> %mixed, i8 %narrow
  %many = insertelement <vscale x 2 x float> splat (float 1.0), float %lane, i64 0
  %same = shufflevector <vscale x 2 x float> %many, <vscale x 2 x float> poison, <vscale x 2 x i32> zeroinitializer
  %put = insertvalue %outer zeroinitializer, i1 %less, 0, 1, !note !0
  %got = extractvalue %outer %put, 0, 0
  %max = call i32 @llvm.smax.i32(i32 %got, i32 1)
  %frozen = freeze i32 %max
  ret i32 %frozen
}

define swiftcc void @memory(ptr byval(%outer) align 8 captures(address_is_null, ret: address, provenance) %p, ptr writable initializes((0, 4), (8, 12)) dereferenceable(16) captures(none) %q, <2 x i64> %at, ...) memory(read, argmem: readwrite, errnomem: write) {
  %slot = alloca %outer, i8 3
  %list = alloca i64, align 16, addrspace(5)
  call void @llvm.lifetime.start.p0(ptr %slot)
  %field = getelementptr nusw %outer, ptr %p, i64 0, i32 1, <2 x i64> %at, !note !0
  %x = load volatile i64, ptr %q, !range !1
  %y = load atomic ptr, ptr %q syncscope("agent") acquire, align 8, !nonnull !{}
  store atomic volatile i64 %x, ptr %y release, align 8
  %pair = cmpxchg weak volatile ptr %q, i16 0, i16 1 acq_rel monotonic
  %old = atomicrmw usub_sat ptr %q, i32 1 seq_cst
  fence syncscope("singlethread") seq_cst
  %address = ptrtoaddr ptr %q to i64
  %next = va_arg ptr %q, i32
  %some = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr align 2 %q, <2 x i1> <i1 true, i1 false>, <2 x i8> poison)
  call void @llvm.assume(i1 true) [ "align"(ptr %q, i64 8), "nonnull"(ptr %y) ]
  %tick = notail call i64 asm sideeffect inteldialect "rdtsc\0A", "=r,~{memory}"() #1
  ret void
}

define i32 @forward(i32 %a, ...) {
  %r = musttail call i32 (i32, ...) @forward(i32 %a, ...)
  ret i32 %r
}

define i8 @branches(i8 %n, ptr %to) !dbg !5 {
entry:
    #dbg_value(!DIArgList(i8 %n, i8 %later), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
  switch i8 %n, label %0 [
    i8 1, label %"two words"
    i8 -1, label %"two words"
  ], !prof !2
0:
  callbr void asm "", "!i"() to label %-1 [label %"two words"]
-1:
  indirectbr ptr %to, [label %"two words"]
"two words":
  %later = phi i8 [ 1, %entry ], [ 1, %entry ], [ %n, %0 ], [ 3, %-1 ], !note !0
    #dbg_declare(ptr %to, !7, !DIExpression(), !DILocation(line: 2, ; a comment in a node
      scope: !5))
  ret i8 %later, !dbg !9
}

define void @itanium() personality ptr @personality {
  %r = invoke cc 10 nonnull ptr @throws(target("spirv.Image", void, 1, 0) poison) to label %done unwind label %pad
done:
  store ptr %r, ptr %r
  ret void
pad:
  %caught = landingpad { ptr, i32 }
    cleanup
    catch ptr @offset
    filter [1 x ptr] [ptr @offset]
  resume { ptr, i32 } %caught
}

define void @windows() gc "shadow-stack" personality ptr @personality {
  invoke void @picked() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  call void @picked() [ "funclet"(token %catch) ]
  catchret from %catch to label %done
cleanup:
  %clean = cleanuppad within none []
  cleanupret from %clean unwind to caller
done:
  unreachable
}

declare i32 @llvm.smax.i32(i32, i32)
declare void @llvm.assume(i1)
declare void @llvm.lifetime.start.p0(ptr)
declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, <2 x i1>, <2 x i8>)
declare i32 @personality(...)
declare !note !0 cc 10 ptr @throws(target("spirv.Image", void, 1, 0)) cold
  nounwind

attributes #0 = { nounwind alignstack=8 uwtable(sync) "frame-pointer"="all" "bare" }
attributes #1 = { nounwind }
attributes #2 = { "bss-section"="x" }

!llvm.module.flags = !{!3}
!llvm.dbg.cu = !{!4}
!with\20space = !{!0, !10}

!0 = distinct !{!0, null, !"text\0A", ptr @offset, !{i1 true}}
!1 = !{i64 -4, i64 0, i64 2, i64 9}
!2 = !{!"branch_weights", i32 1, i32 2, i32 3}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DICompileUnit(language: DW_LANG_C11, file: !6, producer: "a ! ; ) string", emissionKind: FullDebug)
!5 = distinct !DISubprogram(name: "branches", file: !6, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !4)
!6 = !DIFile(filename: "modern.c", directory: "/")
!7 = !DILocalVariable(name: "n", scope: !5, type: !8)
!8 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!9 = !DILocation(line: 1, column: 2, scope: !5)
!10 = !DITemplateValueParameter(name: "P", type: !8, value: ptr @offset)
