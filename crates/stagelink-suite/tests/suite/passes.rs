//! Each named pass alone, on every case.

use stagelink_suite::{PassJudge, RECIPES, in_parallel};
use stagelink_testkit::Case;

/// The passes after `optimize` are the back end's, which `backend` checks in their sequence.
#[test]
fn every_io_pass_has_a_recipe() {
    let names: Vec<_> = stagelink::passes::list().iter().map(|pass| pass.name().to_owned()).collect();
    let last = names.iter().position(|name| name == "optimize").unwrap();
    for name in &names[..=last] {
        assert!(RECIPES.iter().any(|recipe| recipe.split('=').next() == Some(name)), "{name}");
    }
}

#[test]
fn each_pass_alone_gives_valid_stages_that_draw_the_same() {
    let (cases, judge) = (Case::all(), PassJudge::new(2));
    in_parallel(cases.iter().zip(Case::compile_all(&cases)), |(case, modules)| judge.judge_case(case, &modules));
    let tally = judge.tally();
    assert!(tally.faults.is_empty() && tally.coverage[0].same >= cases.len() * 3 / 4, "{tally}");
}
