//! The verifier itself: its interpreter against a device, and its search against planted faults.

use stagelink_suite::{Agreement, Catch, random};
use stagelink_testkit::{Case, compile};
use stagelink_verify::Verifier;

fn compiled(cases: Vec<Case>) -> Vec<(String, Vec<Vec<u32>>)> {
    cases.iter().map(|case| case.name.clone()).zip(Case::compile_all(&cases)).collect()
}

#[test]
fn the_interpreter_computes_what_a_device_does() {
    let (verifier, mut agreement) = (Verifier::new(Some("0")).unwrap(), Agreement::default());
    let drawn = (0..25).map(random::pipeline).filter(|case| case.settings.not_drawn.is_none());
    for (name, modules) in compiled(drawn.collect()) {
        agreement.add(&verifier, &name, &modules, 3);
    }
    let graphics = agreement.agreed;
    for source in [
        include_str!("backend/division.comp"),
        include_str!("backend/int64.comp"),
        include_str!("backend/subgroups.comp"),
    ] {
        agreement.add(&verifier, "compute", &[compile("comp", source)], 3);
    }
    assert!(agreement.disagreed.is_empty() && graphics >= 15 && agreement.agreed == graphics + 3, "{agreement}");
}

#[test]
fn planted_faults_are_caught() {
    let pipelines = compiled(Case::all().into_iter().step_by(12).collect());
    let catch = Catch::measure(pipelines.iter(), &Verifier::without_device(), 0, 1);
    assert!(catch.percentage() == 100.0 && catch.caught() >= 30, "{catch}");
}
