//! Reads a case's flags as options of the linker, the checker and the verifier.

use stagelink::{Options, Specialization, Stage, Target};
use stagelink_testkit::check::Freedoms;

/// Panics on a flag that it does not know.
pub fn link_options(flags: &[String]) -> Options {
    let mut options = Options::default();
    for flag in flags {
        set(&mut options, flag).unwrap_or_else(|| panic!("a case cannot have the flag `{flag}`"));
    }
    options
}

fn set(options: &mut Options, flag: &str) -> Option<()> {
    match flag.split_once('=').unwrap_or((flag, "")) {
        ("--fast-math", "") => options.fast_math = true,
        ("--exact", "") => options.exact = true,
        ("--move-resources", "") => options.move_resources = true,
        ("--drop-unused", "") => options.drop_unused = true,
        ("--no-fragment", "") => options.no_fragment = true,
        ("--smallest", "") => options.smallest = true,
        ("--strip", "") => options.strip = true,
        ("--target", "portable") => options.target = Target::Portable,
        ("--target", "scalar") => options.target = Target::Scalar,
        ("--max-slots", count) => options.max_slots = Some(count.parse().ok()?),
        ("--spec", setting) => {
            let (stage, assignment) = setting.split_once(':')?;
            let (id, value) = assignment.split_once('=')?;
            options.specializations.push(Specialization::new(Stage::from_extension(stage)?, id.parse().ok()?, value));
        }
        _ => return None,
    }
    Some(())
}

pub fn freedoms(options: &Options) -> Freedoms {
    Freedoms {
        move_resources: options.move_resources,
        drop_unused: options.drop_unused,
        specialize: !options.specializations.is_empty(),
        components: options.target == Target::Scalar,
        grow: false,
    }
}

pub fn verify_options(options: &Options, scenes: u32) -> stagelink_verify::Options {
    let convert = |fixed: &Specialization| {
        let stage = stagelink_verify::Stage::from_extension(fixed.stage.extension());
        stagelink_verify::Specialization::new(stage.expect("a stage that can be drawn"), fixed.id, &fixed.value)
    };
    let mut verify = stagelink_verify::Options::default();
    verify.move_resources = options.move_resources;
    verify.no_fragment = options.no_fragment;
    verify.specializations = options.specializations.iter().map(convert).collect();
    verify.scenes = scenes;
    verify
}
