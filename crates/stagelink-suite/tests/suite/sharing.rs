//! Pipelines that share stages: their options, and the code that moves between them.

use stagelink::report::{Fate, Reason};
use stagelink::settings::Settings as _;
use stagelink::{Error, LinkedSet, Options, Pipeline, StageRef, link_group};
use stagelink_suite::{Evidence, Judge};
use stagelink_testkit::{Case, Settings, Source, assert_valid, compile};

const SCENE: &str = "layout(binding = 0) uniform Scene { vec4 tint; vec4 gain; } scene;";

fn vertex(body: &str) -> String {
    format!(
        "#version 450\n{SCENE} layout(location = 0) in vec4 a; layout(location = 1) in vec4 b;
        layout(location = 0) out vec4 first; layout(location = 1) out vec4 second;
        void main() {{ gl_Position = b; {body} }}"
    )
}

fn fragment(value: &str) -> String {
    format!(
        "#version 450\n{SCENE} layout(location = 0) in vec4 first; layout(location = 1) in vec4 second;
        layout(location = 0) out vec4 color; void main() {{ color = sin({value}); }}"
    )
}

/// Each pipeline is its modules and its flags.
fn link(modules: &[Vec<u32>], pipelines: &[(&[usize], &str)]) -> Result<LinkedSet, Error> {
    let parse = |flags: &str| {
        let mut options = Options::default();
        flags.split_whitespace().for_each(|flag| options.set_flag(flag).unwrap());
        options.explain = true;
        options
    };
    let options: Vec<_> = pipelines.iter().map(|pipeline| parse(pipeline.1)).collect();
    let stages = pipelines.iter().map(|pipeline| pipeline.0.iter().map(|&module| StageRef::new(module, None)));
    let pipelines: Vec<_> = stages.zip(&options).map(|(stages, options)| Pipeline::new(stages, options)).collect();
    let linked = link_group(&modules.iter().map(Vec::as_slice).collect::<Vec<_>>(), &pipelines)?;
    linked.modules.iter().for_each(|module| assert_valid(module));
    Ok(linked)
}

/// The fate of `second` where two pipelines share the stage whose text is equal. Both must draw as they did.
fn fate_of_second(judge: &Judge, pipelines: [[&String; 2]; 2], flag: &str) -> Fate {
    let case = |[vertex, fragment]: [&String; 2]| {
        let source = |stage, text: &String| Source { stage, is_assembly: false, text: text.clone() };
        let settings = Settings { flags: flag.split_whitespace().map(String::from).collect(), ..Settings::default() };
        Case {
            name: "shared".into(),
            settings,
            sources: vec![source("vert", vertex), source("frag", fragment)],
            twin: None,
        }
    };
    let mut modules = Case::compile_all(&pipelines.map(case)).concat();
    let both = Case { twin: Some(Box::new(case(pipelines[1]))), ..case(pipelines[0]) };
    assert!(matches!(judge.judge(&both, &modules[..2]).unwrap(), Evidence::Same));
    let shares_vertex = pipelines[0][0] == pipelines[1][0];
    modules.remove(if shares_vertex { 2 } else { 3 });
    let linked = link(&modules, &[(&[0, 1], flag), (if shares_vertex { &[0, 2] } else { &[2, 1] }, flag)]).unwrap();
    linked.reports[0].boundaries[0].varyings[1].lanes[0].fate.clone()
}

#[test]
fn code_moves_only_where_that_is_right_for_every_pipeline() {
    let judge = Judge::new(4);
    let reader = fragment("cos(first) * cos(second) + scene.gain");
    for (one, other, flag, moves) in [
        ("first = a; second = scene.tint;", "first = sin(a); second = scene.tint;", "", Some(Fate::Uniform)),
        ("first = a; second = scene.tint;", "first = a; second = scene.gain;", "", None),
        ("first = a; second = a * 2.0;", "first = sin(a); second = first * 2.0;", "--fast-math", Some(Fate::Rebuilt)),
        ("first = a; second = a * 2.0;", "first = sin(a); second = a * 2.0;", "--fast-math", None),
        ("first = a; second = a * 2.0;", "first = a; second = a + 2.0;", "--fast-math", None),
        // The factor crosses in place of the product.
        ("first = a; second = a * 2.0;", "first = a; second = a * 3.0;", "--fast-math", Some(Fate::Rebuilt)),
    ] {
        let fate = fate_of_second(&judge, [[&vertex(one), &reader], [&vertex(other), &reader]], flag);
        assert!(moves.map_or(matches!(fate, Fate::Kept(_)), |moved| fate == moved), "{other}: {fate:?}");
    }
    let writer = vertex("first = a; second = scene.tint;");
    for (other, flag, fate) in [
        ("first * second * scene.gain", "", Fate::Uniform),
        ("first", "", Fate::Uniform),
        ("first * second", "", Fate::Kept(Reason::NeedsResource)),
        ("first * second", "--move-resources", Fate::Uniform),
    ] {
        assert_eq!(fate_of_second(&judge, [[&writer, &reader], [&writer, &fragment(other)]], flag), fate, "{other}");
    }
}

#[test]
fn a_shared_stage_gets_the_strictest_options_and_a_conflict_is_named() {
    let modules = [
        compile("vert", &vertex("first = a; second = a * 2.0;")),
        compile("frag", &fragment("cos(first) * cos(second)")),
        compile("frag", &fragment("cos(first) + cos(second)")),
    ];
    let slots = |one: &str, other: &str, stages: &[usize]| {
        link(&modules, &[(&[0, 1], one), (stages, other)]).map(|linked| linked.reports[0].after().slots)
    };
    assert_eq!(slots("fast-math", "smallest", &[0, 2]), Ok(1));
    assert_eq!(slots("fast-math", "", &[0, 2]), Ok(2));
    assert_eq!(slots("fast-math", "fast-math no-fragment", &[0]), Ok(1));
    // Without `no-fragment`, some stage may read all that the vertex stage writes.
    assert_eq!(slots("fast-math", "fast-math", &[0]), Ok(2));
    assert_eq!(slots("max-slots=1", "", &[0, 2]).unwrap_err().pipeline(), Some(0));
    for (flag, option) in [("strip", "`strip`"), ("target=scalar", "`target`"), ("spec=vert:0=1", "`spec`")] {
        let error = slots("", flag, &[0, 2]).unwrap_err();
        assert!(error.pipeline() == Some(1) && error.to_string().contains(option), "{error}");
    }
}
