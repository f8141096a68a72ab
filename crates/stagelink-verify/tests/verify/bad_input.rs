//! What cannot be compared gets a clear error or an inconclusive verdict.

use stagelink_testkit::{compile_with, instructions};
use stagelink_verify::{Error, Options, Shader, Specialization, Stage, Verdict, Verifier};

use crate::pipelines::{FRAGMENT, VERIFIER, VERTEX, expect, modules, options};

#[track_caller]
fn refused(shaders: &[Shader], options: &Options, part: &str) {
    match VERIFIER.compare(shaders.to_vec(), shaders.to_vec(), options) {
        Err(Error::Input(message)) => assert!(message.contains(part), "{message}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn malformed_modules_are_refused() {
    let vertex = modules(&[VERTEX]).remove(0);
    let plain = Options::default();
    refused(&[], &plain, "no entry point");
    refused(&[Shader::new(&[1, 2, 3, 4, 5])], &plain, "not a SPIR-V module");
    refused(&[Shader::new(&vertex[..vertex.len() - 1])], &plain, "cut short");
    refused(&[Shader::new(&vertex).entry("other")], &plain, "\"other\"");
    let mut huge = vertex.clone();
    huge[3] = u32::MAX;
    refused(&[Shader::new(&huge)], &plain, "id bound");
    let struct_of_itself = [&vertex[..5], &[3 << 16 | 30, 1, 1]].concat();
    refused(&[Shader::new(&struct_of_itself)], &plain, "malformed");
}

#[test]
fn no_changed_word_makes_the_reader_panic() {
    for module in modules(&[VERTEX, FRAGMENT]) {
        assert!(instructions(&module).count() > 20 && Shader::new(&module).first_stage().is_some());
        for (index, word) in (0..module.len()).flat_map(|index| [0, 1, 9, 0x3_001e, u32::MAX].map(|word| (index, word)))
        {
            let mut changed = module.clone();
            changed[index] = word;
            Shader::new(&changed).first_stage();
        }
    }
}

#[test]
fn specializations_must_fit() {
    let compute = modules(&[
        "comp layout(constant_id = 1) const uint n = 1; layout(binding = 0) buffer B { uint x; }; void main() { x = n; }",
    ]);
    for (id, value, part) in [(2, "1", "constant 2"), (1, "-1", "does not fit"), (1, "1.5", "does not fit")] {
        let options = options(|o| o.specializations.push(Specialization::new(Stage::Compute, id, value)));
        refused(&[Shader::new(&compute[0])], &options, part);
    }
}

#[test]
fn a_lost_stage_is_different() {
    let before = modules(&[VERTEX, FRAGMENT]);
    assert_eq!(VERIFIER.compare(&before, &before[..1], &Options::default()).unwrap().verdict, Verdict::Different);
}

#[test]
fn what_cannot_be_run_is_inconclusive_with_its_reason() {
    expect(
        &["rgen\n#extension GL_EXT_ray_tracing : require\nvoid main() {}"],
        &[],
        Verdict::Inconclusive,
        "only graphics and compute",
    );
    expect(&["comp void main() {}"], &[], Verdict::Inconclusive, "write anything");
    expect(
        &[&VERTEX.replace("binding = 0", "set = 60, binding = 0")],
        &[],
        Verdict::Inconclusive,
        "61 descriptor sets",
    );
    let loose = compile_with(
        "vert",
        "#version 450\nlayout(location = 0) uniform vec4 p; void main() { gl_Position = p; }",
        &["-G"],
    );
    let outcome = VERIFIER.compare([&loose], [&loose], &Options::default()).unwrap();
    assert!(outcome.verdict == Verdict::Inconclusive && outcome.detail.contains("OpenGL"), "{outcome}");
}

#[test]
fn a_device_is_chosen_by_its_name_or_the_devices_are_listed() {
    let name = VERIFIER.device_name();
    assert_eq!(Verifier::new(Some(&name.to_uppercase())).unwrap().device_name(), name);
    let Err(Error::NoDevice(message)) = Verifier::new(Some("abacus")) else { panic!("there is no such device") };
    assert!(message.contains(name), "{message}");
}
