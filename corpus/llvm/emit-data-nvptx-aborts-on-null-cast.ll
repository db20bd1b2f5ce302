; RUN: llc-22 -mcpu=sm_70 -mattr=+ptx71 -filetype=asm %s -o %t
; END.
; miscomp-case: 1
; kind: "crash"
; subject: "LLVM 22"
; passes: "emit-data"
; fails: [22]
; rules: 22
; site: "LLVM ERROR: Unsupported expression in static initializer"
; message: "LLVM ERROR: Unsupported expression in static initializer: addrspacecast (ptr null to ptr addrspace(3))\nStack dump without symbol names (ensure you have llvm-symbolizer in your PATH or set the environment var `LLVM_SYMBOLIZER_PATH` to point to it):\n0  libLLVM.so     0x00007f818d2b8786 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54\n1  libLLVM.so     0x00007f818d2b5f72 llvm::sys::RunSignalHandlers() + 34\n2  libLLVM.so     0x00007f818d2b94f4\n3  libc.so.6      0x00007f8191831050\n4  libc.so.6      0x00007f819187f60c\n5  libc.so.6      0x00007f8191830fb2 gsignal + 18\n6  libc.so.6      0x00007f819181b472 abort + 211\n7  libLLVM.so     0x00007f818d1f9aa7 llvm::report_fatal_error(llvm::Twine const&, bool) + 423\n8  libLLVM.so     0x00007f8190234705\n9  libLLVM.so     0x00007f81902340fb\n10 libLLVM.so     0x00007f8190233fae\n11 libLLVM.so     0x00007f81902326df\n12 libLLVM.so     0x00007f819022e395\n13 libLLVM.so     0x00007f8190232a91\n14 libLLVM.so     0x00007f818d4299b1 llvm::FPPassManager::doFinalization(llvm::Module&) + 49\n15 libLLVM.so     0x00007f818d424dd2 llvm::legacy::PassManagerImpl::run(llvm::Module&) + 1234\n16 libLLVM.so     0x00007f818f4ccb53\n17 libLLVM.so     0x00007f818f4ccc6c LLVMTargetMachineEmitToMemoryBuffer + 156\n18 miscomp-keeper 0x00005587b070adf2\n19 miscomp-keeper 0x00005587b070b78e\n20 miscomp-keeper 0x00005587b0854522\n21 miscomp-keeper 0x00005587b0855145\n22 miscomp-keeper 0x00005587b0853fb7\n23 miscomp-keeper 0x00005587b0670431\n24 miscomp-keeper 0x00005587b0670892\n25 libc.so.6      0x00007f819181c376 __libc_start_main + 246\n26 miscomp-keeper 0x00005587b06701a1"
;
; `emit-data` (LLVM 22) crashes.
;
;   site      LLVM ERROR: Unsupported expression in static initializer
;
;   LLVM ERROR: Unsupported expression in static initializer: addrspacecast (ptr null to ptr addrspace(3))
;   Stack dump without symbol names (ensure you have llvm-symbolizer in your PATH or set the environment var `LLVM_SYMBOLIZER_PATH` to point to it):
;   0  libLLVM.so     0x00007f818d2b8786 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54
;   1  libLLVM.so     0x00007f818d2b5f72 llvm::sys::RunSignalHandlers() + 34
;   2  libLLVM.so     0x00007f818d2b94f4
;   3  libc.so.6      0x00007f8191831050
;   4  libc.so.6      0x00007f819187f60c
;   5  libc.so.6      0x00007f8191830fb2 gsignal + 18
;   6  libc.so.6      0x00007f819181b472 abort + 211
;   7  libLLVM.so     0x00007f818d1f9aa7 llvm::report_fatal_error(llvm::Twine const&, bool) + 423
;   8  libLLVM.so     0x00007f8190234705
;   9  libLLVM.so     0x00007f81902340fb
;   10 libLLVM.so     0x00007f8190233fae
;   11 libLLVM.so     0x00007f81902326df
;   12 libLLVM.so     0x00007f819022e395
;   13 libLLVM.so     0x00007f8190232a91
;   14 libLLVM.so     0x00007f818d4299b1 llvm::FPPassManager::doFinalization(llvm::Module&) + 49
;   15 libLLVM.so     0x00007f818d424dd2 llvm::legacy::PassManagerImpl::run(llvm::Module&) + 1234
;   16 libLLVM.so     0x00007f818f4ccb53
;   17 libLLVM.so     0x00007f818f4ccc6c LLVMTargetMachineEmitToMemoryBuffer + 156
;   18 miscomp-keeper 0x00005587b070adf2
;   19 miscomp-keeper 0x00005587b070b78e
;   20 miscomp-keeper 0x00005587b0854522
;   21 miscomp-keeper 0x00005587b0855145
;   ...
;
; To reproduce: llc-22 -mcpu=sm_70 -mattr=+ptx71 -filetype=asm %s -o %t

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@g = addrspace(1) global <4 x ptr addrspace(3)> addrspacecast (<4 x ptr> zeroinitializer to <4 x ptr addrspace(3)>)
