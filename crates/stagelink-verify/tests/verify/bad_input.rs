//! What cannot be compared gets a clear error or an inconclusive verdict.

use std::collections::HashSet;

use stagelink_testkit::compile_with;
use stagelink_verify::{Error, Options, Shader, Specialization, Stage, Verdict, Verifier};

use crate::pipelines::{DEVICE, FRAGMENT, INTERPRETER, VERTEX, expect, modules, options, with_other_bytes};

#[track_caller]
fn refused(shaders: &[Shader], options: &Options, part: &str) {
    match INTERPRETER.compare(shaders.to_vec(), shaders.to_vec(), options) {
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
fn no_changed_word_makes_the_interpreter_panic() {
    let fragment = FRAGMENT.replace("void main", "layout(binding = 1) uniform sampler2D t; void main").replace(
        "colour = a + 2 * b;",
        "vec4 v[2] = vec4[](a, b); int i = int(a.x); if (i < 2) colour = texture(t, normalize(v[i]).xy) * outerProduct(a, b);",
    );
    let (before, options) = (modules(&[VERTEX, &fragment]), options(|o| o.scenes = 1));
    let mut verdicts = HashSet::new();
    for (stage, index) in (0..2).flat_map(|stage| (5..before[stage].len()).map(move |index| (stage, index))) {
        let old = before[stage][index];
        for word in [[0, old ^ 1], [old.wrapping_add(3), u32::MAX]][index % 2] {
            let mut changed = before.clone();
            changed[stage][index] = word;
            verdicts.extend(INTERPRETER.compare(&changed, &before, &options).map(|outcome| outcome.verdict as u8));
        }
    }
    assert_eq!(verdicts.len(), 3);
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
    assert_eq!(INTERPRETER.compare(&before, &before[..1], &Options::default()).unwrap().verdict, Verdict::Different);
}

#[test]
fn what_cannot_be_run_is_inconclusive_with_its_reason() {
    expect(
        &["rgen\n#extension GL_EXT_ray_tracing : require\nvoid main() {}"],
        &[],
        Verdict::Inconclusive,
        "only graphics and compute",
    );
}

#[test]
fn what_only_the_device_cannot_run_is_interpreted() {
    let before = modules(&[VERTEX.replace("binding = 0", "set = 60, binding = 0")]);
    let outcome = DEVICE.compare(&before, &with_other_bytes(&before), &options(|_| {})).unwrap();
    assert!(
        outcome.verdict == Verdict::Same && outcome.detail.contains("not drawn: the pipeline needs 61"),
        "{outcome}"
    );
    let [loose, swizzled] = ["p[1]", "p[0]"].map(|value| {
        let source =
            format!("#version 450\nlayout(location = 0) uniform vec4 p[2]; void main() {{ gl_Position = {value}; }}");
        compile_with("vert", &source, &["-G"])
    });
    assert_eq!(DEVICE.compare([&loose], [&swizzled], &options(|_| {})).unwrap().verdict, Verdict::Different);
}

#[test]
fn a_device_is_chosen_by_its_name_or_the_devices_are_listed() {
    let name = DEVICE.device_name();
    assert_eq!(Verifier::new(Some(&name.to_uppercase())).unwrap().device_name(), name);
    let Err(Error::NoDevice(message)) = Verifier::new(Some("abacus")) else { panic!("there is no such device") };
    assert!(message.contains(name), "{message}");
}
