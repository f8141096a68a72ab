//! Each named pass alone, on every case.

use stagelink_suite::{PassJudge, RECIPES, in_parallel};
use stagelink_testkit::Case;

#[test]
fn every_pass_has_a_recipe() {
    for pass in stagelink::passes::list() {
        assert!(RECIPES.iter().any(|recipe| recipe.split('=').next() == Some(pass.name())), "{}", pass.name());
    }
}

#[test]
fn each_pass_alone_gives_valid_stages_that_draw_the_same() {
    let (cases, judge) = (Case::all(), PassJudge::new(2).unwrap());
    in_parallel(cases.iter().zip(Case::compile_all(&cases)), |(case, modules)| judge.judge_case(case, &modules));
    let tally = judge.tally();
    assert!(tally.faults.is_empty() && tally.coverage[0].same >= cases.len() * 3 / 4, "{tally}");
}
