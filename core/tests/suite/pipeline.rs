//! Naming and running the built-in passes. What each does is tested with the harness.

use miscomp_core::{
    passes::{Pass, PassError, Pipeline, PipelineError, Scope},
    target::Target,
    text,
};

fn parse(text: &str) -> Result<Pipeline, PipelineError> {
    text.parse()
}

#[test]
fn the_syntax_is_that_of_opt() {
    let pipeline = parse(
        "function(sroa<modify-cfg>, loop(loop-rotate)),verify,move-to-space<space=4;object=g>",
    );
    let spelled = "sroa,loop-rotate,move-to-space<object=g;space=4>";
    assert_eq!(pipeline.as_ref().unwrap().to_string(), spelled);
    assert_eq!(parse(spelled), pipeline);
    assert_eq!(parse("").unwrap().passes(), []);
    let all: Pipeline = Pass::all().collect();
    assert_eq!(parse(&all.to_string()).unwrap(), all);
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let message = |text| parse(text).unwrap_err().to_string();
    assert!(
        message("sroa,gvn")
            .starts_with("unknown built-in pass `gvn`; the known ones are mem2reg, sroa, ")
    );
    assert_eq!(message("lcssa<fast>"), "`lcssa` does not take the parameter `fast`");
    assert!(
        message("function(sroa").starts_with("unbalanced")
            && message("sroa)").starts_with("unbalanced")
    );
}

#[test]
fn a_pipeline_has_the_widest_scope_of_its_passes() {
    let scopes = ["sroa,lcssa", "sroa,lower-null", "lower-null,emit-data"]
        .map(|text| parse(text).unwrap().scope());
    assert_eq!(scopes, [Scope::Function, Scope::Module, Scope::Data]);
}

#[test]
fn renumbering_needs_a_map() {
    let (renumber, x86) =
        (parse("renumber-address-spaces").unwrap(), Target::builtin("x86_64").unwrap());
    let refused = renumber.run(&mut text::parse("").unwrap(), &x86, None);
    assert_eq!(refused, Err(PassError::NoSpaceMap("x86_64".to_owned())));
    let old = Target::builtin("amdgcn-2017").unwrap();
    assert_eq!(renumber.space_map(&old, None).unwrap().to.name, "amdgcn");
    assert_eq!(parse("sroa").unwrap().space_map(&old, None), None);
}
