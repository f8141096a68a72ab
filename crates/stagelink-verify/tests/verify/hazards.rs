//! What release 0.1.0 made of the hazards among the test cases, which drawing alone called the same.

use std::fs;
use std::path::Path;

use stagelink_testkit::{Case, assemble_for};
use stagelink_verify::Verdict::Different;

use crate::pipelines::{INTERPRETER, options};

/// Each hazard, and what is said of it if even fast math may not do that.
const HAZARDS: [(&str, Option<&str>); 16] = [
    ("binding-per-stage", Some("colour")),
    ("convert-toward-zero", Some("colour")),
    ("exact-value-compared", Some("discarded was false and is now true, where u.fades = 0")),
    ("far-sun", Some("u.sunPos")),
    ("guarded-uniform", Some("use material, which the old ones leave alone, where p.hasMaterial = 0")),
    ("image-leaves-block", Some("used outside its block")),
    ("infinite-fog", Some("is now undefined")),
    ("invariant-member", Some("of a fragment")),
    ("mediump-member", Some("with RelaxedPrecision in 16 bits, picked.x")),
    ("mediump-twin", Some("with RelaxedPrecision in 16 bits, colour")),
    ("negative-index", Some("a constant index is negative")),
    ("sine-hash", None),
    ("small-from-large", None),
    ("speculated-load", Some("loads out of range")),
    ("untyped-pointer-phi", Some("a logical pointer is OpUndef")),
    ("written-depth", Some("FragDepth")),
];

#[test]
fn each_is_different_without_a_device() {
    let mut cases = Case::all();
    cases.retain(|case| HAZARDS.iter().any(|hazard| hazard.0 == case.name));
    assert_eq!(cases.len(), HAZARDS.len());
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/verify/hazards");
    for ((case, before), (name, under_fast_math)) in cases.iter().zip(Case::compile_all(&cases)).zip(HAZARDS) {
        let text = |stage| fs::read_to_string(folder.join(format!("{name}.{stage}.spvasm"))).unwrap();
        let after = ["vert", "frag"].map(|stage| assemble_for(&case.settings.build.target, &text(stage)));
        for seed in 0..3 {
            let exact = INTERPRETER.compare(&before, &after, &options(|o| o.seed = seed)).unwrap();
            assert_eq!(exact.verdict, Different, "{name}: {exact}");
            let fast =
                INTERPRETER.compare(&before, &after, &options(|o| (o.seed, o.fast_math) = (seed, true))).unwrap();
            assert_eq!(fast.verdict == Different, under_fast_math.is_some(), "{name}: {fast}");
            assert!(seed > 0 || fast.detail.contains(under_fast_math.unwrap_or("")), "{name}: {fast}");
        }
    }
}
