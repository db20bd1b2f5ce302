//! Names, and the printing of parts of a module.

use miscomp_core::ir::*;

use super::*;

#[test]
fn clashing_names_are_told_apart() {
    let mut module =
        read("define i8 @f(i8 %x) { %x.1 = add i8 %x, 1 %y = add i8 %x.1, 2 ret i8 %y }");
    let (function, x) = (module.find("f").unwrap(), module.ctx.symbol("x"));
    let body = &mut module.bodies[function];
    let y = body[body.order[0]].insts[1];
    body[y].name = Some(x);
    let printed = text::print(&module, Release::NEWEST);
    assert_holds(&printed, &["%x.2 = add i8 %x.1, 2", "ret i8 %x.2"]);
    assert_eq!(reprint(&printed), printed);
}

#[test]
fn parts_have_the_names_of_the_whole() {
    let module =
        read("define i8 @0(i8) \"a\" { br label %\"b c\" \"b c\": %7 = add i8 %0, 1 ret i8 %7 }");
    let function = module.definitions().next().unwrap();
    let body = &module.bodies[function];
    let (block, add) = body.placed().nth(1).unwrap();
    let mut listing = text::Listing::new(&module, function);
    assert_eq!(listing.inst(add), "%2 = add i8 %0, 1");
    assert_eq!(listing.operand(add.into()), "i8 %2");
    assert_eq!(listing.value(Value::Param(0)), "%0");
    assert_eq!(listing.block(block), "%\"b c\"");
    assert_eq!(text::print_name(&module, function), "@0");
    assert!(
        text::print_function(&module, function, Release::NEWEST)
            .starts_with("define i8 @0(i8 %0) \"a\" {")
    );
}

#[test]
fn structs_keep_their_order() {
    let source = "%a = type { %b }\n%b = type { %c }\n%c = type {}\n";
    assert_eq!(reprint(source), source);
}

#[test]
fn streaming_gives_the_same_text() {
    let source: String = (0..3000)
        .map(|at| format!("declare !a !{at} void @f{at}()\n!{at} = !{{i32 {at}}}\n"))
        .collect();
    let (module, mut streamed) = (read(&source), Vec::new());
    text::print_to(&mut streamed, &module, Release::NEWEST).unwrap();
    assert!(streamed == text::print(&module, Release::NEWEST).as_bytes());
}

#[test]
fn metadata_keeps_nothing_alive() {
    let mut module = read(
        "@g = global i8 0
         define void @f() { %x = freeze i8 0 #dbg_value(i8 %x, !0, !0, !0) ret void }
         !0 = !{ptr @g}
         !1 = !{!\"unused\"}",
    );
    module.erase(module.find("g").unwrap());
    let function = module.find("f").unwrap();
    let body = &mut module.bodies[function];
    let entry = body.order[0];
    body[entry].insts.remove(0);
    let printed = text::print(&module, Release::NEWEST);
    assert_holds(&printed, &["#dbg_value(i8 poison, !0", "!0 = !{null}"]);
    assert!(!printed.contains("unused"));
}

#[test]
fn globals_are_numbered_in_the_order_of_their_definitions() {
    let module = read("@a = global ptr @c\n@b = global ptr @a\n@c = global ptr @b");
    let names: Vec<_> = module.globals.keys().map(|global| module.name_of(global)).collect();
    assert_eq!(names, ["a", "b", "c"]);
    assert_holds(
        &text::print(&module, Release::NEWEST),
        &["@a = global ptr @c", "@c = global ptr @b"],
    );
}

#[test]
fn a_constant_is_read_into_a_finished_module() {
    let mut module = read("%pair = type { i8, ptr }\n@g = global i8 0");
    let source = "%pair { i8 -1, ptr @g }";
    let constant = text::parse_const(&mut module, source).unwrap();
    assert_eq!(text::print_const(&module, constant), source);
    let before = text::print(&module, Release::NEWEST);
    for wrong in ["ptr @h", "%other undef", "i8 1 2", "ptr blockaddress(@g, %a)"] {
        assert!(text::parse_const(&mut module, wrong).is_err(), "{wrong}");
    }
    assert_eq!(text::print(&module, Release::NEWEST), before);
}
