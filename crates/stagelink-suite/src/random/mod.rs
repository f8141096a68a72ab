//! Generates well-defined pipelines from a seed, as GLSL with options to link it under.

mod expressions;
mod inputs;
mod outputs;
mod parts;
mod stages;
mod statements;
mod types;
mod varyings;
mod writer;

pub use parts::shrink;

use stagelink_testkit::{Build, Case, Settings, Source};

use self::parts::Parts;
use self::stages::Plan;
use self::types::Scalar;
use self::varyings::{Palette, Rate};
use crate::dice::Dice;

/// So many neighbouring seeds are compiled alike, and can share one run of the compiler.
pub const SEEDS_PER_BUILD: u64 = 25;

/// The pipeline of `seed`.
pub fn pipeline(seed: u64) -> Case {
    generate(seed, &Parts::default())
}

/// The name of the pipeline of `seed`.
pub fn name(seed: u64) -> String {
    format!("random-{seed}")
}

fn generate(seed: u64, parts: &Parts) -> Case {
    let mut case = generate_variant(seed, parts, None);
    let mut dice = Dice::new(seed).vary(0);
    if parts.sometimes(&mut dice, 5) {
        case.settings.one_module = true;
    } else if parts.sometimes(&mut dice, 8) {
        let stages = case.sources.iter().map(|source| source.stage);
        case.twin = Some(Box::new(generate_variant(seed, parts, dice.pick_keyed(stages, |it| stage_key(it)))));
    }
    case
}

fn stage_key(stage: &str) -> u64 {
    stage.bytes().fold(0, |key, byte| key << 8 | u64::from(byte))
}

/// The pipeline of `seed`, with other code between the same interfaces in the stage that is `rewritten`.
fn generate_variant(seed: u64, parts: &Parts, rewritten: Option<&str>) -> Case {
    let mut dice = Dice::new(seed);
    let build = build(seed, dice.fork(), parts);
    let stages = stages(dice.fork(), parts, &build);
    let mut flags = flags(dice.fork(), parts);
    let has_fragment = stages.contains(&"frag");
    flags.extend((dice.chance(50) && !has_fragment).then(|| "--no-fragment".to_owned()));

    let mut scalars = vec![Scalar::Float, Scalar::Float, Scalar::Int, Scalar::Uint];
    for (scalar, percent) in [(Scalar::Double, 20), (Scalar::Long, 6), (Scalar::Half, 2)] {
        scalars.extend(parts.sometimes(&mut dice, percent).then_some(scalar));
    }
    let has_raw_values: bool = parts.sometimes(&mut dice, 2);
    let captures = parts.sometimes(&mut dice, 8);
    let shortens = parts.sometimes(&mut dice, 15) && build.target == "vulkan1.3";

    let mut sources = Vec::new();
    let mut inputs = Vec::new();
    let mut not_drawn = None;
    for (index, &stage) in stages.iter().enumerate() {
        let mut dice: Dice = dice.vary(stage_key(stage));
        let is_last: bool = stages.get(index + 1).is_none_or(|&next: &&str| next == "frag");
        let rates: &[Rate] = match stage {
            "tesc" => &[Rate::Vertex, Rate::Vertex, Rate::Patch],
            "mesh" => &[Rate::Vertex, Rate::Vertex, Rate::Primitive],
            _ if is_last && has_raw_values => &[Rate::Vertex, Rate::Raw],
            _ => &[Rate::Vertex],
        };
        let captures = captures && is_last && stage != "mesh";
        let palette = Palette { producer: stage, scalars: &scalars, rates, captures, shortens };
        let outputs = if matches!(stage, "task" | "frag") {
            Vec::new()
        } else {
            varyings::choose(dice.fork(), parts, palette, &inputs)
        };
        if stage == "mesh" && outputs.iter().any(|output| output.is_read && output.ty.has_wide_parts()) {
            not_drawn = Some("lavapipe loses 64-bit parts of a mesh stage's arrays, matrices and structs".to_owned());
        }
        let variant = u64::from(rewritten == Some(stage));
        let plan = Plan { stage, inputs: &inputs, outputs: &outputs, follows_task: index > 0, is_last, variant };
        let (text, specializations) = stages::write(dice, parts, &plan);
        // An optimizing compiler drops the constants that nothing uses, and fixing one of those is an error.
        flags.extend(specializations.into_iter().filter(|_| !build.optimize));
        sources.push(Source { stage, is_assembly: false, text });
        inputs = outputs;
    }
    let settings =
        Settings { about: format!("Random pipeline {seed}."), flags, build, not_drawn, ..Settings::default() };
    Case { name: name(seed), settings, sources, twin: None }
}

fn build(seed: u64, mut dice: Dice, parts: &Parts) -> Build {
    let group = seed / SEEDS_PER_BUILD;
    Build {
        target: format!("vulkan1.{}", [2, 3, 0, 2, 3, 1, 2][(group % 7) as usize]),
        optimize: group % 4 == 3 && parts.keeps(dice.vary(0)),
        lines: group % 5 == 1,
        debug_info: parts.sometimes(&mut dice, 2),
    }
}

fn stages(mut dice: Dice, parts: &Parts, build: &Build) -> Vec<&'static str> {
    let mut optional = |stages: &'static [&'static str], percent: usize| {
        if parts.sometimes(&mut dice, percent) { stages } else { &[] }
    };
    let (mesh, task) = (optional(&["mesh"], 18), optional(&["task"], 35));
    if !mesh.is_empty() && build.target.as_str() >= "vulkan1.2" {
        return [task, mesh, &["frag"]].concat();
    }
    let before_rasterizer = [&["vert"], optional(&["tesc", "tese"], 22), optional(&["geom"], 20)].concat();
    [&before_rasterizer[..], if parts.sometimes(&mut dice, 3) { &[] } else { &["frag"] }].concat()
}

fn flags(mut dice: Dice, parts: &Parts) -> Vec<String> {
    let target = dice.pick(&["--target=portable", "--target=scalar"]);
    let max_slots = format!("--max-slots={}", dice.between(1, 12));
    let budget = if dice.chance(75) { "--smallest" } else { &max_slots };
    [
        (target, 25),
        ("--exact", 15),
        ("--move-resources", 40),
        (budget, 45),
        ("--drop-unused", 20),
        ("--strip", 15),
        ("--fast-math", 40),
    ]
    .into_iter()
    .filter(|&(_, percent)| parts.sometimes(&mut dice, percent))
    .map(|(flag, _)| flag.to_owned())
    .collect()
}

/// Options that suit any pipeline.
pub(crate) fn any_flags(dice: Dice) -> Vec<String> {
    flags(dice, &Parts::default())
}
