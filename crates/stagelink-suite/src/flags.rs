//! Reads a case's flags as options of the linker, the checker and the verifier.

use stagelink::report::Report;
use stagelink::settings::Settings;
use stagelink::{Options, Specialization, Target};
use stagelink_testkit::check::Freedoms;

use crate::allowances::{fixed_uniforms, rounded_varyings};

/// Panics on a flag that it does not know.
pub fn link_options(flags: &[String]) -> Options {
    let mut options = Options::default();
    for flag in flags {
        options.set_flag(flag).unwrap_or_else(|error| panic!("a case cannot have the flag `{flag}`: {error}"));
    }
    options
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

pub fn verify_options(options: &Options, report: &Report) -> stagelink_verify::Options {
    let convert = |fixed: &Specialization| {
        let stage = stagelink_verify::Stage::from_extension(fixed.stage.extension());
        stagelink_verify::Specialization::new(stage.expect("a stage that can be drawn"), fixed.id, &fixed.value)
    };
    let mut verify = stagelink_verify::Options::default();
    verify.fast_math = options.is_fast_math() || (options.max_slots.is_some() && !options.exact);
    verify.move_resources = options.move_resources;
    verify.no_fragment = options.no_fragment;
    verify.specializations = options.specializations.iter().map(convert).collect();
    (verify.uniforms, verify.rounded_varyings) = (fixed_uniforms(report), rounded_varyings(report));
    verify
}
