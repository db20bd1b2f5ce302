use super::run;

const WHILE_LOOP: &str = "define i32 @f(i32 %x, i4 %n) {
entry:
  br label %header
header:
  %i = phi i4 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ %x, %entry ], [ %doubled, %body ]
  %more = icmp ult i4 %i, %n
  br i1 %more, label %body, label %exit
body:
  %next = add i4 %i, 1
  %doubled = shl i32 %sum, 1
  br label %header
exit:
  ret i32 %sum
}";

#[test]
fn after_a_redefinition_the_phis_of_the_header_follow() {
    run("redefine", "x86_64", WHILE_LOOP)
        .count("= shl", 2)
        .count("phi", 2 + 3)
        .count(", %body.join ]", 2);
}

#[test]
fn a_rotated_loop_is_guarded_by_a_copy_of_its_test() {
    run("loop-rotate", "x86_64", WHILE_LOOP)
        .has("icmp ult i4 0, %n")
        .count("icmp", 2)
        .count("phi", 3);
}

#[test]
fn a_value_leaves_each_loop_through_a_phi_of_its_own() {
    run("lcssa", "x86_64", WHILE_LOOP).count("phi", 3);
    run(
        "lcssa,lcssa",
        "x86_64",
        "define i32 @f(i32 %x) {
    entry:
      br label %outer
    outer:
      br label %inner
    inner:
      %y = add i32 %x, 1
      br i1 false, label %inner, label %latch
    latch:
      br i1 false, label %outer, label %exit
    exit:
      ret i32 %y
    }",
    )
    .count("phi", 2);
}

fn diamond(attribute: &str) -> String {
    format!(
        "declare void @g(i32) {attribute}
    define i32 @f(i1 %c, i32 %x) {{
      br i1 %c, label %left, label %right
    left:
      br label %join
    right:
      br label %join
    join:
      %p = phi i32 [ 1, %left ], [ 2, %right ]
      %y = add i32 %x, %p
      call void @g(i32 %y)
      br label %exit
    exit:
      ret i32 %y
    }}"
    )
}

#[test]
fn a_duplicated_tail_takes_the_value_of_its_edge() {
    run("tail-duplicate", "x86_64", &diamond(""))
        .has("add i32 %x, 1")
        .has("add i32 %x, 2")
        .count("phi", 1);
}

#[test]
fn a_convergent_call_is_not_duplicated() {
    run("tail-duplicate,redefine", "x86_64", &diamond("convergent")).count("call void", 1);
}
