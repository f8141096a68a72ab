//! The portable target, judged by the real translators.

use std::fs;

use rayon::prelude::*;
use stagelink_suite::translators::{Language, link_portable, try_languages};
use stagelink_testkit::tools::{command, run};
use stagelink_testkit::{Case, compile_with};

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
    cases.retain(|case| !case.settings.flags.iter().any(|flag| flag.contains("opengl")));
    let compiled = Case::compile_all(&cases);
    let verdicts: Vec<_> =
        compiled.par_iter().map(|modules| try_languages(modules, &Language::DIRECT).unwrap()).collect();
    let mut lost = Vec::new();
    for (case, verdicts) in cases.iter().zip(&verdicts) {
        let failing = verdicts.iter().filter(|verdict| verdict.before && verdict.complaint_after.is_some());
        lost.extend(failing.map(|verdict| format!("{}: {verdict:?}", case.name)));
    }
    assert!(lost.is_empty(), "{lost:#?}");
    for column in 0..Language::DIRECT.len() {
        assert!(verdicts.iter().filter(|row| row[column].before).count() >= 10, "too few cases try column {column}");
    }
}

#[test]
fn matrices_arrays_blocks_and_components_come_to_translate() {
    for (index, modules) in awkward_pipelines().iter().enumerate() {
        for verdict in try_languages(modules, &Language::DIRECT).unwrap() {
            assert_eq!(verdict.complaint_after, None, "pipeline {index}: {verdict:?}");
            assert!(!(verdict.language == Language::Wgsl && verdict.before), "naga takes pipeline {index} as it is");
        }
    }
}

#[test]
fn glsl_es_300_has_no_locations_so_both_ends_get_one_name() {
    let mut renamed = pipeline("layout(location = 0) @ vec4 v_@;", "v_out = q;", "color = sin(v_in);");
    for modules in awkward_pipelines().iter_mut().chain([&mut renamed]) {
        let texts = Language::Essl300.translate(&link_portable(modules).unwrap()).unwrap();
        let declarations = |text: &str, direction: &str| -> Vec<String> {
            let lines = text
                .lines()
                .filter(|line| !line.starts_with("layout") && line.split(' ').any(|word| word == direction));
            let mut names: Vec<_> =
                lines.map(|line| line.replace("highp ", "").replacen(&format!("{direction} "), "", 1)).collect();
            names.sort();
            names
        };
        assert!(!declarations(&texts[0], "out").is_empty(), "{}", texts[0]);
        assert_eq!(declarations(&texts[0], "out"), declarations(&texts[1], "in"));

        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.vert"), &texts[0]).unwrap();
        fs::write(folder.path().join("a.frag"), &texts[1]).unwrap();
        run(command("glslangValidator").current_dir(&folder).args(["-l", "a.vert", "a.frag"]), &[]).unwrap();
    }
}
