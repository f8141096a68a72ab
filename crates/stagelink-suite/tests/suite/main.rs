//! The linker on every case, on random pipelines and on damaged modules.

mod backend;
mod hostile;
mod hunt;
mod linking;
mod passes;
#[cfg(feature = "translators")]
mod portable;
mod sharing;
mod stage_inputs;
mod verifier;

use stagelink_suite::{Damaged, Judge, Response, random, try_cases, try_seeds};
use stagelink_testkit::{Case, assert_valid};

#[test]
fn every_case_links_and_draws_the_same() {
    let cases = Case::all();
    for judge in [Judge::new(16), Judge::on_device(3, "0").unwrap()] {
        let tally = try_cases(&judge, &cases);
        // These two have `--fast-math`, and round worse where uniforms are huge.
        let may_magnify = |name: &String| ["small-difference-crosses", "view-and-light"].contains(&name.as_str());
        assert!(tally.faults.is_empty() && tally.magnified.keys().all(may_magnify), "{tally}");
        assert_eq!(tally.same + tally.magnified.len(), cases.len(), "{tally}");
    }
}

#[test]
fn random_pipelines_link_and_draw_the_same() {
    let tally = try_seeds(&Judge::new(4), 0..200);
    assert!(tally.faults.is_empty(), "{tally}\n`cargo xtask random -n 200` shrinks them");
    assert!(tally.same >= 198, "{tally}");
}

#[test]
fn damaged_modules_give_an_error_or_a_result() {
    let cases: Vec<_> = Case::all().into_iter().chain((0..25).map(random::pipeline)).collect();
    let pipelines = Case::compile_all(&cases);
    let judge = |seed| Damaged::new(&pipelines, seed).judge(false).unwrap_or_else(|fault| panic!("{seed}: {fault}"));
    let responses: Vec<_> = (0..2000).map(judge).collect();
    assert!(responses.contains(&Response::Linked) && responses.contains(&Response::Refused));
}

#[test]
fn the_generator_reaches_every_stage_and_kind_of_varying() {
    let cases: Vec<_> = (0..1000).map(random::pipeline).collect();
    let text: String = cases.iter().flat_map(|case| &case.sources).map(|source| &*source.text).collect();
    let wanted = "EmitMeshTasksEXT perprimitiveEXT patch barrier EmitVertex xfb_offset component noperspective centroid \
                  sample flat mediump invariant precise dvec i64vec f16vec mat3x struct interpolateAt pervertexEXT \
                  constant_id push_constant atomicOr textureLod discard switch continue inout";
    let missing: Vec<_> = wanted.split_whitespace().filter(|word| !text.contains(word)).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn a_failure_shrinks_to_a_small_valid_case() {
    let has_culprit = |case: &Case| case.sources.iter().any(|source| source.text.contains("smoothstep"));
    let size = |case: &Case| case.sources.iter().map(|source| source.text.lines().count()).sum::<usize>();
    let seed = (0..).find(|&seed| has_culprit(&random::pipeline(seed)) && size(&random::pipeline(seed)) > 100).unwrap();
    let small = random::shrink(seed, |case, _| has_culprit(case));
    assert!(has_culprit(&small) && size(&small) < 50 && small.settings.flags.is_empty(), "{small:#?}");
    Case::compile_all(&[small]).concat().iter().for_each(|module| assert_valid(module));
}
