; RUN: llc-19 -mcpu=gfx900 -filetype=obj %s -o %t
; END.
; miscomp-case: 1
; kind: "crash"
; subject: "LLVM 19"
; passes: "emit-data"
; fails: [15,16,19,22]
; skip: [14]
; rules: 19
; site: "LLVM ERROR: Cannot lower vector global with unusual element type"
; message: "LLVM ERROR: Cannot lower vector global with unusual element type\nStack dump without symbol names (ensure you have llvm-symbolizer in your PATH or set the environment var `LLVM_SYMBOLIZER_PATH` to point to it):\n0  libLLVM.so     0x00007f828d4b73c6 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54\n1  libLLVM.so     0x00007f828d4b5042 llvm::sys::RunSignalHandlers() + 34\n2  libLLVM.so     0x00007f828d4b7a8b\n3  libc.so.6      0x00007f8294718050\n4  libc.so.6      0x00007f829476660c\n5  libc.so.6      0x00007f8294717fb2 gsignal + 18\n6  libc.so.6      0x00007f8294702472 abort + 211\n7  libLLVM.so     0x00007f828d40bc24 llvm::report_fatal_error(llvm::Twine const&, bool) + 436\n8  libLLVM.so     0x00007f828d40ba66\n9  libLLVM.so     0x00007f828dddf88f\n10 libLLVM.so     0x00007f828dddc71c\n11 libLLVM.so     0x00007f828ddd15e2 llvm::AsmPrinter::emitGlobalConstant(llvm::DataLayout const&, llvm::Constant const*, llvm::DenseMap<unsigned long, llvm::SmallVector<llvm::GlobalAlias const*, 1u>, llvm::DenseMapInfo<unsigned long, void>\n12 libLLVM.so     0x00007f828ddd0d93 llvm::AsmPrinter::emitGlobalVariable(llvm::GlobalVariable const*) + 1971\n13 libLLVM.so     0x00007f828ddd83d7 llvm::AsmPrinter::doFinalization(llvm::Module&) + 103\n14 libLLVM.so     0x00007f828d60beb1 llvm::FPPassManager::doFinalization(llvm::Module&) + 49\n15 libLLVM.so     0x00007f828d606d41 llvm::legacy::PassManagerImpl::run(llvm::Module&) + 1361\n16 libLLVM.so     0x00007f828f2c28f5\n17 libLLVM.so     0x00007f828f2c2a0c LLVMTargetMachineEmitToMemoryBuffer + 156\n18 miscomp-keeper 0x000055ace2200df2\n19 miscomp-keeper 0x000055ace220178e\n20 miscomp-keeper 0x000055ace234a522\n21 miscomp-keeper 0x000055ace234b145\n22 miscomp-keeper 0x000055ace2349fb7\n23 miscomp-keeper 0x000055ace2166431\n24 miscomp-keeper 0x000055ace2166892\n25 libc.so.6      0x00007f8294703376 __libc_start_main + 246\n26 miscomp-keeper 0x000055ace21661a1"
;
; `emit-data` (LLVM 19) crashes.
;
;   site      LLVM ERROR: Cannot lower vector global with unusual element type
;
;   LLVM ERROR: Cannot lower vector global with unusual element type
;   Stack dump without symbol names (ensure you have llvm-symbolizer in your PATH or set the environment var `LLVM_SYMBOLIZER_PATH` to point to it):
;   0  libLLVM.so     0x00007f828d4b73c6 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54
;   1  libLLVM.so     0x00007f828d4b5042 llvm::sys::RunSignalHandlers() + 34
;   2  libLLVM.so     0x00007f828d4b7a8b
;   3  libc.so.6      0x00007f8294718050
;   4  libc.so.6      0x00007f829476660c
;   5  libc.so.6      0x00007f8294717fb2 gsignal + 18
;   6  libc.so.6      0x00007f8294702472 abort + 211
;   7  libLLVM.so     0x00007f828d40bc24 llvm::report_fatal_error(llvm::Twine const&, bool) + 436
;   8  libLLVM.so     0x00007f828d40ba66
;   9  libLLVM.so     0x00007f828dddf88f
;   10 libLLVM.so     0x00007f828dddc71c
;   11 libLLVM.so     0x00007f828ddd15e2 llvm::AsmPrinter::emitGlobalConstant(llvm::DataLayout const&, llvm::Constant const*, llvm::DenseMap<unsigned long, llvm::SmallVector<llvm::GlobalAlias const*, 1u>, llvm::DenseMapInfo<unsigned long, void>
;   12 libLLVM.so     0x00007f828ddd0d93 llvm::AsmPrinter::emitGlobalVariable(llvm::GlobalVariable const*) + 1971
;   13 libLLVM.so     0x00007f828ddd83d7 llvm::AsmPrinter::doFinalization(llvm::Module&) + 103
;   14 libLLVM.so     0x00007f828d60beb1 llvm::FPPassManager::doFinalization(llvm::Module&) + 49
;   15 libLLVM.so     0x00007f828d606d41 llvm::legacy::PassManagerImpl::run(llvm::Module&) + 1361
;   16 libLLVM.so     0x00007f828f2c28f5
;   17 libLLVM.so     0x00007f828f2c2a0c LLVMTargetMachineEmitToMemoryBuffer + 156
;   18 miscomp-keeper 0x000055ace2200df2
;   19 miscomp-keeper 0x000055ace220178e
;   20 miscomp-keeper 0x000055ace234a522
;   21 miscomp-keeper 0x000055ace234b145
;   ...
;
; To reproduce: llc-19 -mcpu=gfx900 -filetype=obj %s -o %t

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

@g = addrspace(1) global <1 x i4> <i4 ptrtoint (ptr addrspace(1) @g to i4)>
