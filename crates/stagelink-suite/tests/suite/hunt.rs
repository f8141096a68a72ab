//! A slice of the hunt: generated SPIR-V, and rewritten cases.

use stagelink_suite::{Hunt, Judge};
use stagelink_testkit::{Case, validate_all};

fn hunt(originals: &[Vec<Vec<u32>>]) -> Hunt<'_> {
    Hunt { originals, judge: Judge::new(1), validate_every: 1 }
}

fn assert_sound(hunt: &Hunt<'_>, count: u64) {
    let inputs: Vec<Vec<u32>> = (0..count).flat_map(|seed| hunt.specimen(seed).modules).collect();
    assert!(validate_all(&inputs));
    let tally = hunt.run(0..count);
    assert!(tally.faults.is_empty() && tally.same as u64 >= count * 9 / 10, "{tally}");
}

#[test]
fn generated_pipelines_link_and_compute_the_same() {
    assert_sound(&hunt(&[]), 400);
}

#[test]
fn rewritten_cases_link_and_compute_the_same() {
    let mut cases = Case::all();
    cases.retain(|case| case.sources.iter().all(|source| !source.is_assembly) && !case.settings.build.debug_info);
    assert_sound(&hunt(&Case::compile_all(&cases)), cases.len() as u64);
}

#[test]
fn a_pipeline_shrinks_to_a_small_valid_one() {
    let whole = hunt(&[]).specimen(1);
    let links = |specimen: &stagelink_suite::Specimen| stagelink::link(&specimen.modules, &Default::default()).is_ok();
    let small = whole.clone().shrink(links);
    assert!(validate_all(&small.modules) && small.flags.is_empty());
    assert!(small.modules.concat().len() < whole.modules.concat().len() * 2 / 3);
}
