//! Rules of validity that the old stages kept and the new ones break: those that spirv-val misses or that linking
//! endangers, and all that spirv-val knows where it is installed.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::spirv::{Decoration, Inst, Module, Op, Program, StorageClass, UNCHECKED_RULES, Varying};
use crate::{Options, Stage};

/// Modules for OpenGL, and many that drivers take, pass only the second.
const ENVIRONMENTS: [&str; 2] = ["vulkan1.4", "spv1.6"];

type Rule = (fn(&Program) -> bool, &'static str);

/// Whether a stage breaks a rule, and how.
const RULES: [Rule; 5] = [
    (has_negative_index, "a constant index is negative"),
    (uses_unlisted_variable, "the entry point does not list a variable that it uses"),
    (has_overlapping_varyings, "two inputs or outputs overlap"),
    (interpolates_integer, "an integer or double input is not Flat"),
    (mixes_interpolations, "the inputs at one location are interpolated differently"),
];

/// The first such rule. Both lists hold the same stages in the same order.
pub fn breach(before: &[Program], after: &[Program], options: &Options) -> Option<String> {
    before.iter().zip(after).filter(|(old, new)| old.module.insts != new.module.insts).find_map(|(old, new)| {
        let of_module = UNCHECKED_RULES.iter().find(|(breaks, _)| breaks(&new.module) && !breaks(&old.module));
        let of_stage = || RULES.iter().find(|(breaks, _)| breaks(new) && !breaks(old)).map(|rule| rule.1);
        let why = match of_module.map(|rule| rule.1).or_else(of_stage) {
            Some(how) => how.to_owned(),
            None if options.spirv_val => new_objection(&old.module, &new.module)?,
            None => return None,
        };
        Some(format!("the new {} stage is not valid: {why}", new.stage.extension()))
    })
}

fn new_objection(old: &Module, new: &Module) -> Option<String> {
    for environment in ENVIRONMENTS {
        let objection = spirv_val(new, environment)?;
        if spirv_val(old, environment).is_none() {
            return Some(objection);
        }
    }
    None
}

/// The first line of what spirv-val objects to, if it is installed and does object.
fn spirv_val(module: &Module, environment: &str) -> Option<String> {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", environment, "--scalar-block-layout", "-"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().ok()?;
    let bytes: Vec<u8> = module.words().into_iter().flat_map(u32::to_le_bytes).collect();
    // It reads all before it says anything. If it stops reading, its status tells why.
    let _ = child.stdin.take()?.write_all(&bytes);
    let output = child.wait_with_output().ok()?;
    let said = String::from_utf8_lossy(&output.stderr);
    (!output.status.success()).then(|| format!("spirv-val says {}", said.lines().next().unwrap_or("nothing")))
}

fn has_negative_index(program: &Program) -> bool {
    let module = &program.module;
    let is_negative = |&index: &u32| {
        let number = module.scalar(module.type_of(index)).zip(program.constant(index));
        module.def(index).op == Op::Constant && number.is_some_and(|(scalar, bits)| scalar.decode(bits) < 0.0)
    };
    let mut chains = program.body().filter(|inst| matches!(inst.op, Op::AccessChain | Op::InBoundsAccessChain));
    chains.any(|chain| chain.args_from(3).iter().any(is_negative))
}

fn uses_unlisted_variable(program: &Program) -> bool {
    const LISTS_EVERYTHING: u32 = 0x0001_0400;
    let module = &program.module;
    let must_be_listed = |variable: &&Inst| match variable.class() {
        Some(StorageClass::Input | StorageClass::Output) => true,
        _ => module.version >= LISTS_EVERYTHING,
    };
    let mut variables = module.all(Op::Variable).filter(must_be_listed).map(|variable| variable.arg(1));
    variables.any(|variable| program.uses(variable) && !program.listed.contains(&variable))
}

fn has_overlapping_varyings(program: &Program) -> bool {
    [StorageClass::Input, StorageClass::Output].into_iter().any(|class| {
        let mut taken = BTreeSet::new();
        program.varyings(class).unwrap_or_default().iter().any(|varying| {
            let index = program.module.decoration(varying.variable, Decoration::Index).unwrap_or(0);
            varying.words().any(|word| !taken.insert((varying.patch, index, word)))
        })
    })
}

fn fragment_inputs(program: &Program) -> Vec<Varying> {
    if program.stage == Stage::Fragment {
        program.varyings(StorageClass::Input).unwrap_or_default()
    } else {
        Vec::new()
    }
}

fn interpolates_integer(program: &Program) -> bool {
    let mut inputs = fragment_inputs(program).into_iter();
    inputs.any(|input| (!input.scalar.is_float() || input.scalar.bytes == 8) && input.is_interpolated())
}

fn mixes_interpolations(program: &Program) -> bool {
    let inputs = fragment_inputs(program);
    inputs.windows(2).any(|two| two[0].location == two[1].location && two[0].interpolation != two[1].interpolation)
}
