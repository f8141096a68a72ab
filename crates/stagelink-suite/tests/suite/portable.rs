//! The portable target, judged by the real translators.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use stagelink::Options;
use stagelink_suite::translators::{Change, Language, changes, link_portable};
use stagelink_testkit::{Case, assert_valid, compile_with, disassemble};

const UNRUN: [Language; 3] = [Language::Msl, Language::Hlsl, Language::Essl310];

fn link(modules: &[Vec<u32>], strip: bool) -> Vec<Vec<u32>> {
    let mut options = Options::default();
    (options.strip, options.validate_each) = (strip, true);
    link_portable(modules, options).unwrap()
}

/// A pipeline of `tests/translators`.
fn read(name: &str) -> Vec<Vec<u32>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/translators");
    let compile =
        |stage| compile_with(stage, &fs::read_to_string(folder.join(format!("{name}.{stage}"))).unwrap(), &["-V"]);
    ["vert", "frag"].map(compile).into()
}

fn pipeline(varyings: &str, vertex: &str, fragment: &str) -> Vec<Vec<u32>> {
    let stage = |stage: &str, direction: &str, own: &str, body: &str| {
        let varyings = varyings.replace('@', direction);
        compile_with(stage, &format!("#version 450\n{varyings}\n{own}\nvoid main() {{ {body} }}"), &["-V"])
    };
    vec![
        stage(
            "vert",
            "out",
            "layout(location = 0) in vec4 p; layout(location = 1) in vec4 q;",
            &format!("gl_Position = p; {vertex}"),
        ),
        stage("frag", "in", "layout(location = 0) out vec4 color;", fragment),
    ]
}

/// Pipelines whose interface naga refuses, although packing can save no slot in most of them.
fn awkward_pipelines() -> Vec<Vec<Vec<u32>>> {
    let indexed = "color = sin(a[int(gl_FragCoord.x) & 1]);";
    vec![
        pipeline("layout(location = 0) @ mat2x4 m;", "m = mat2x4(p, q);", "color = sin(m[0]) * sin(m[1]);"),
        pipeline("layout(location = 0) @ vec4 a[2];", "a[0] = p; a[1] = q;", "color = sin(a[0]) * sin(a[1]);"),
        pipeline("layout(location = 0) @ vec4 a[2];", "a[0] = p; a[1] = q;", indexed),
        pipeline(
            "layout(location = 0) @ Block { vec4 a; flat int b; } block;",
            "block.a = p; block.b = int(q.x);",
            "color = sin(block.a * block.b);",
        ),
        pipeline(
            "layout(location = 0) @ vec2 a; layout(location = 0, component = 2) @ vec2 b;",
            "a = p.xy; b = q.xy;",
            "color = sin(vec4(a, b));",
        ),
    ]
}

#[test]
fn every_case_that_translated_still_does() {
    let mut cases = Case::all();
    cases.retain(|case| !case.settings.one_module && !case.settings.flags.iter().any(|flag| flag.contains("opengl")));
    let compiled = Case::compile_all(&cases);
    // Each case has one of SPIRV-Cross's languages, to keep this quick.
    let judge = |(index, old): (usize, &Vec<Vec<u32>>)| {
        let linked = link(old, false);
        [Language::Wgsl, UNRUN[index % UNRUN.len()]].map(|language| changes(language, old, &linked))
    };
    let rows: Vec<_> = compiled.par_iter().enumerate().map(judge).collect();
    let has_loss = |row: &[Vec<Change>; 2]| row.iter().flatten().any(|it| matches!(it, Change::Lost(_)));
    let lost: Vec<_> = cases.iter().map(|case| &case.name).zip(&rows).filter(|it| has_loss(it.1)).collect();
    assert!(lost.is_empty(), "{lost:#?}");
    for column in 0..2 {
        assert!(rows.iter().flat_map(|row| &row[column]).filter(|it| **it == Change::Right).count() >= 100);
    }
}

#[test]
fn matrices_arrays_blocks_and_components_come_to_translate() {
    for (index, modules) in awkward_pipelines().iter().enumerate() {
        assert!(Language::Wgsl.check(modules).is_err(), "naga takes pipeline {index} as it is");
        for language in [Language::Essl300, Language::Wgsl].into_iter().chain(UNRUN) {
            assert_eq!(language.check(&link(modules, false)), Ok(()), "pipeline {index}, {language:?}");
        }
    }
}

#[test]
fn forms_that_only_linking_leaves_translate_and_run_the_same() {
    for name in ["nested-break", "pointer", "array-texture", "wgsl-constant", "index-past-end", "exits", "constants"] {
        let old = read(name);
        let linked = link(&old, false);
        assert_valid(&linked[1]);
        for language in [Language::Wgsl, Language::Glsl] {
            assert_eq!(language.check(&linked[1..]), Ok(()), "{name}, {language:?}");
        }
        let outcome = stagelink_verify::Verifier::without_device().compare(&old, &linked, &Default::default()).unwrap();
        assert_eq!(outcome.verdict, stagelink_verify::Verdict::Same, "{name}: {outcome}");
    }
}

#[test]
fn a_double_is_not_packed_as_two_integers() {
    let varyings = "layout(location = 0) flat @ double d; layout(location = 1) flat @ int i;";
    let old = pipeline(varyings, "d = double(q.x) / 3.0lf; i = int(q.y);", "color = vec4(sin(float(d * d)), i, 0, 1);");
    assert_eq!(Language::Glsl.check(&link(&old, false)), Ok(()));
}

#[test]
fn glsl_es_300_has_no_locations_so_both_ends_get_one_name() {
    let renamed = pipeline("layout(location = 0) @ vec4 v_@;", "v_out = q;", "color = sin(v_in);");
    let mut strip = Options::default();
    strip.strip = true;
    let nameless = stagelink::link(&read("strip"), &strip).unwrap().modules;
    for (modules, strips) in [(renamed, false), (read("strip"), true), (nameless, false)] {
        assert_eq!(Language::Essl300.check(&link(&modules, strips)), Ok(()));
    }
}

#[test]
fn a_varying_avoids_the_names_that_spirv_cross_makes_up() {
    let source = stagelink_wgsl::Source::parse(include_str!("../../../../tests/wgsl/names.wgsl")).unwrap();
    let words = source.to_spirv(&Default::default()).unwrap();
    let stage = |name| {
        let mut options = Options::default();
        options.target = stagelink::Target::Portable;
        let linked = stagelink::link([&words], &options).unwrap().modules.remove(0);
        let mut cross = stagelink_testkit::tools::command("spirv-cross");
        cross.args(["-", "--es", "--version", "300", "--entry", name]);
        String::from_utf8(stagelink_testkit::tools::run(&mut cross, &stagelink_testkit::to_bytes(&linked)).unwrap())
            .unwrap()
    };
    let (vertex, fragment) = (stage("vs"), stage("fs"));
    let input = fragment.lines().find_map(|line| line.strip_prefix("in highp vec4 ")).unwrap();
    assert!(vertex.contains(&format!("\nout vec4 {input}")), "{vertex}{fragment}");
}

#[test]
fn stripping_keeps_only_the_names_that_an_application_binds_by() {
    let text = disassemble(&link(&read("index-past-end"), true)[1]);
    assert!(["\"U\"", "\"u\"", "\"t\"", "\"colour\""].iter().all(|name| text.contains(name)), "{text}");
    assert!(!text.contains("\"local\"") && !text.contains("OpSource"), "{text}");
}
