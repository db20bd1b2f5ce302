; What each older release spells in another way, or lacks.
target datalayout = "e-pz1:32:32"

define range(i32 0, 9) i32 @f(ptr captures(none) dead_on_unwind %p, ptr captures(address) %q, i32 %n) memory(argmem: read) uwtable(sync) !dbg !2 {
  %slot = alloca <2 x i32>
  call void @llvm.lifetime.start.p0(ptr %slot)
    #dbg_value(i32 %n, !4, !DIExpression(), !5)
  %odd = or disjoint i32 %n, 1
  %at = getelementptr inbounds nuw i8, ptr %p, i32 %odd
  %v = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 8 %at, <2 x i1> splat (i1 true), <2 x i32> poison)
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %v, ptr %slot, <2 x i1> splat (i1 true))
  %small = load <2 x i32>, ptr %slot, !range !{i32 0, i32 9}
  %scaled = add <vscale x 2 x i8> splat (i8 3), zeroinitializer
  %less = icmp samesign ult i32 %n, 9
  ret i32 %odd
}

declare void @llvm.lifetime.start.i64(i64)
declare void @g(float nofpclass(nan)) memory(argmem: write, inaccessiblemem: read, errnomem: write)

!llvm.module.flags = !{!0, !6}
!llvm.dbg.cu = !{!1}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !3, emissionKind: FullDebug)
!2 = distinct !DISubprogram(name: "f", file: !3, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1, keyInstructions: true)
!3 = !DIFile(filename: "f.c", directory: "/")
!4 = !DILocalVariable(name: "n", scope: !2)
!5 = !DILocation(line: 1, scope: !2, atomGroup: 1, atomRank: 1)
!6 = !{i32 8, !"PIC Level", i32 2}
