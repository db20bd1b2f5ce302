; A little of all that only older releases of LLVM write.
%node = type { i32, %node*, void (%node addrspace(1)*, ...)* }

@head = global %node zeroinitializer
@vtable = constant { [2 x i8*] } { [2 x i8*] [i8* null, i8* bitcast (%node* @head to i8*)] }
@point = global i8** getelementptr inbounds ({ [2 x i8*] }, { [2 x i8*] }* @vtable, i32 0, inrange i32 0, i32 1)
@masked = global i64 and (i64 ptrtoint (%node* @head to i64), i64 255)
@chosen = global i8 select (i1 icmp ult (i64 ptrtoint (%node* @head to i64), i64 4096), i8 1, i8 2)
@other = alias i8, bitcast (%node* @head to i8*)

define i64 @copy(i8* nocapture %to, i32* nocapture readonly %from, <2 x %node*> %nodes) argmemonly !dbg !2 {
  %slot = alloca i64
  %bytes = bitcast i64* %slot to i8*
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %bytes)
  call void @llvm.dbg.declare(metadata i64* %slot, metadata !4, metadata !DIExpression()), !dbg !5
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %bytes, i8* %to, i64 8, i1 false)
  call void @llvm.memset.p0i8.i32(i8* %to, i8 0, i32 4, i32 4, i1 false)
  %n = load i64, i64* %slot
  %zeros = call i64 @llvm.ctlz.i64(i64 %n)
  %two = shufflevector <2 x %node*> %nodes, <2 x %node*> undef, <2 x i32> <i32 undef, i32 0>
  %r = call i64 bitcast (i64 ()* @none to i64 (i64)*)(i64 %zeros), !dbg !5
  ret i64 %r
}

declare i64 @none() readnone
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare void @llvm.lifetime.start.p0i8(i64 immarg, i8* nocapture)
declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i1)
declare void @llvm.memset.p0i8.i32(i8*, i8, i32, i32, i1)
declare i64 @llvm.ctlz.i64(i64)

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !3, emissionKind: FullDebug)
!2 = distinct !DISubprogram(name: "copy", file: !3, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!3 = !DIFile(filename: "legacy.c", directory: "/")
!4 = !DILocalVariable(name: "slot", scope: !2)
!5 = !DILocation(line: 1, scope: !2)
