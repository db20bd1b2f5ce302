//! What each release writes and reads.

use super::*;
use crate::llvm;

fn assert_llvm_sees_no_change(source: &str, release: Release) {
    let Some(original) = llvm::opt(release, source) else { return };
    let printed = llvm::opt(release, &text::print(&read(source), release)).unwrap();
    assert_eq!(original.unwrap(), printed.unwrap(), "LLVM {release}");
}

#[test]
fn llvm_reads_the_same_module_from_the_printed_text() {
    assert_llvm_sees_no_change(MODERN, Release::NEWEST);
    for release in [14, 15, 16] {
        assert_llvm_sees_no_change(LEGACY, Release(release));
    }
}

#[test]
fn every_release_accepts_what_is_printed_for_it() {
    let module = read(RESPELLED);
    for release in llvm::RELEASES {
        if let Some(Err(complaint)) = llvm::opt(release, &text::print(&module, release)) {
            panic!("LLVM {release}: {complaint}");
        }
    }
}

#[test]
fn older_releases_get_their_own_spelling_and_no_stronger_promise() {
    let module = read(RESPELLED);
    assert_holds(
        &text::print(&module, Release(14)),
        &[
            "\"e-p1:32:32\"",
            "define i32 @f(ptr nocapture %p, ptr %q, i32 %n) argmemonly readonly uwtable !dbg",
            "@llvm.lifetime.start.p0(i64 -1, ptr %slot)",
            "call void @llvm.dbg.value(metadata i32 %n, metadata !",
            "or i32 %n",
            "getelementptr inbounds i8",
            "(ptr %at, i32 8, <2 x i1> <i1 true, i1 true>, <2 x i32> poison)",
            "(<2 x i32> %v, ptr %slot, i32 1, <2 x i1>",
            "declare void @g(float)\n",
        ],
    );
    assert_holds(
        &text::print(&module, Release(19)),
        &[
            "range(i32 0, 9)",
            "#dbg_value(",
            "or disjoint",
            "icmp ult",
            "memory(write, inaccessiblemem: read)",
        ],
    );
}

#[test]
fn typed_pointers_and_old_intrinsics_are_upgraded() {
    assert_holds(
        &text::print(&read(LEGACY), Release(15)),
        &[
            "%node = type { i32, ptr, ptr }",
            "[ptr null, ptr @head]",
            "@other = alias i8, ptr @head",
            "@llvm.memset.p0.i32(ptr align 4 %to, i8 0, i32 4, i1 false)",
            "@llvm.ctlz.i64(i64 %n, i1 false)",
            "call i64 @none(i64 %zeros)",
        ],
    );
}

#[test]
fn declarations_that_differ_only_in_pointees_are_merged() {
    let printed = reprint(
        "%struct.a.b = type { i8 }
         declare i32 @llvm.amdgcn.atomic.inc.i32.p3i32(i32 addrspace(3)*)
         declare void @llvm.future.p1s_struct.a.bs.i8(%struct.a.b addrspace(1)*, i8)
         declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i1)
         declare void @llvm.memcpy.p0i32.p0i32.i64(i32*, i32*, i64, i1)
         define void @f(i8* %a, i32* %b) {
           call void @llvm.memcpy.p0i8.p0i8.i64(i8* %a, i8* %a, i64 1, i1 false)
           call void @llvm.memcpy.p0i32.p0i32.i64(i32* %b, i32* %b, i64 1, i1 false)
           ret void
         }",
    );
    assert_holds(&printed, &["@llvm.amdgcn.atomic.inc.i32.p3(", "@llvm.future.p1.i8("]);
    assert_eq!(printed.matches("declare void @llvm.memcpy").count(), 1);
    assert_eq!(printed.matches("@llvm.memcpy.p0.p0.i64(").count(), 3);
}

#[test]
fn an_intrinsic_needs_neither_a_declaration_nor_its_types() {
    let source = "define void @f() { call i8 @llvm.smax(i8 1, i8 2) call i1 @llvm.smax(i1 0, i1 1) ret void }";
    let declared = ["declare i8 @llvm.smax.i8(i8, i8)", "declare i1 @llvm.smax.i1(i1, i1)"];
    assert_holds(&reprint(source), &declared);
}

#[test]
fn attributes_of_a_newer_llvm_are_kept() {
    let source = "\
define shiny i32 @f(ptr dead_on_return(8) sparkly %p) memory(flashmem: read) denormal_fpenv(ieee|dynamic) {
  %r = call shiny i32 @f(ptr sparkly(i8 1, (2)) null) quick
  ret i32 %r
}
";
    assert_eq!(reprint(source), source);
}

#[test]
fn omitted_alignments_follow_the_datalayout_that_the_caller_chooses() {
    let source = "define void @f() { %p = alloca i64 store i64 0, ptr %p ret void }";
    assert_holds(&reprint(source), &["alloca i64, align 8", "%p, align 4"]);
    let choose = |module: &mut Module| module.ctx.set_layout("i64:128".parse().unwrap());
    let module = text::parse_with(source, choose).unwrap();
    assert_holds(&text::print(&module, Release::NEWEST), &["alloca i64, align 16", "%p, align 16"]);
}

#[test]
fn an_alignment_that_depends_on_the_release_stays_omitted() {
    let source =
        "target triple = \"x86_64\" define void @f(ptr %p) { store i64 0, ptr %p ret void }";
    assert_holds(&reprint(source), &["store i64 0, ptr %p\n"]);
    llvm::RELEASES.into_iter().for_each(|release| assert_llvm_sees_no_change(source, release));
}

#[test]
fn use_list_orders_and_summaries_are_dropped() {
    let plain = "define i8 @f(i8 %a) {\n  %b = add i8 %a, %a\n  ret i8 %b\n}\n";
    let ordered = plain.replace('}', "uselistorder i8 %a, { 1, 0 } }");
    let summary = "^0 = module: (path: \"a.o\", hash: (0, 0, 0, 0, 0))\n^1 = blockcount: 1";
    assert_eq!(reprint(&format!("{ordered}{summary}")), plain);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    for source in [MODERN, LEGACY] {
        assert_eq!(reprint(&format!("\u{feff}{}", source.replace('\n', "\r\n"))), reprint(source));
        assert_eq!(reprint(&source.replace('\n', "\r")), reprint(source));
    }
}
