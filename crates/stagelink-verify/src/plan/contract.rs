//! What the new stages ask of the application that the old ones did not. A picture would not show it on every device.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::outcome::Stop;
use crate::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Layout, Op, Program, StorageClass, Varying};
use crate::{Options, Resource, Stage};

/// The first such demand. Both lists hold the same stages in the same order.
pub fn breach(before: &[Program], after: &[Program], options: &Options) -> Result<Option<String>, Stop> {
    for (old, new) in before.iter().zip(after) {
        let granted = if options.move_resources { before } else { std::slice::from_ref(old) };
        if let Some(demand) = new_demand(granted, old, new, options)? {
            return Ok(Some(format!("the new {} stage {demand}", new.stage.extension())));
        }
    }
    for pair in 1..before.len() {
        if let (None, Some(location)) = (unfed(&before[pair - 1..=pair])?, unfed(&after[pair - 1..=pair])?) {
            let stage = after[pair].stage.extension();
            return Ok(Some(format!(
                "the new {stage} stage reads location {location}, which has no output of its type"
            )));
        }
    }
    Ok(None)
}

fn new_demand(granted: &[Program], old: &Program, new: &Program, options: &Options) -> Result<Option<String>, Stop> {
    if !options.lowered
        && let Some(change) = changed_state(old, new)
    {
        return Ok(Some(change));
    }
    let mut old_slots: BTreeSet<(u32, u32)> = granted.iter().flat_map(slots).collect();
    let mut old_bytes = granted.iter().map(push_ranges).collect::<Result<Vec<_>, Stop>>()?.concat();
    for (_, resource) in options.visible.iter().filter(|(stage, _)| *stage == new.stage) {
        match resource {
            &Resource::Binding(set, binding) => old_slots.extend([(set, binding)]),
            Resource::PushConstants(bytes) => old_bytes.push(bytes.start as usize..bytes.end as usize),
        }
    }
    if let Some((set, binding)) = slots(new).difference(&old_slots).next() {
        return Ok(Some(format!("uses set {set} binding {binding}, which the old one did not")));
    }
    let is_new = |byte: &usize| !old_bytes.iter().any(|range| range.contains(byte));
    if !options.lowered
        && let Some(byte) = push_ranges(new)?.into_iter().flatten().find(is_new)
    {
        return Ok(Some(format!("uses push-constant byte {byte}, which the old one did not")));
    }
    let (class, what) = match new.stage {
        Stage::Vertex => (StorageClass::Input, "reads an attribute"),
        Stage::Fragment => (StorageClass::Output, "writes an output"),
        _ => return Ok(None),
    };
    let known = old.varyings(class)?;
    let unknown =
        |each: &Varying| !known.iter().any(|was| was.location == each.location && was.scalar.kind == each.scalar.kind);
    let found = new.used_varyings(class)?.into_iter().find(unknown);
    Ok(found.map(|each| format!("{what} at location {} that the old one did not", each.location)))
}

/// A change in what the stage asks of the device or tells the fixed functions.
fn changed_state(old: &Program, new: &Program) -> Option<String> {
    let had: Vec<Capability> = old.module.capabilities().chain([Capability::Shader]).collect();
    if let Some(capability) = new.module.capabilities().find(|capability| !had.contains(capability)) {
        return Some(format!("needs the capability {capability:?}, which the old one did not"));
    }
    if let Some((mode, _)) = modes(old).symmetric_difference(&modes(new)).next() {
        return Some(format!("differs in the execution mode {mode:?}"));
    }
    if old.is_per_sample() != new.is_per_sample() {
        return Some("differs in whether it runs for each sample".to_owned());
    }
    let written = [BuiltIn::FragDepth, BuiltIn::FragStencilRefEXT, BuiltIn::Layer, BuiltIn::ViewportIndex];
    let is_declared = |which| {
        old.module
            .insts
            .iter()
            .any(|inst| inst.decoration() == Some(Decoration::BuiltIn) && inst.args.last() == Some(&(which as u32)))
    };
    let gained = written.into_iter().find(|&which| new.built_ins.contains(&which) && !is_declared(which));
    gained.map(|which| format!("uses {which:?}, which the old one did not"))
}

/// The execution modes with their operands, but for the size of the workgroup, which specializing may change.
fn modes(program: &Program) -> BTreeSet<(ExecutionMode, &[u32])> {
    let own = program.module.all(Op::ExecutionMode).filter(|inst| inst.arg(0) == program.function);
    let modes = own.filter_map(|inst| Some((ExecutionMode::from_u32(inst.arg(1))?, inst.args_from(2))));
    modes.filter(|mode| mode.0 != ExecutionMode::LocalSize).collect()
}

fn slots(program: &Program) -> BTreeSet<(u32, u32)> {
    program.resources().into_iter().map(|variable| program.module.slot(variable)).collect()
}

/// Vulkan counts a member of the block as used in its entirety.
fn push_ranges(program: &Program) -> Result<Vec<Range<usize>>, Stop> {
    let mut ranges = Vec::new();
    for variable in program.used(StorageClass::PushConstant) {
        let block = program.module.pointee(variable);
        let members = 0..program.module.def(block).parts().len() as u32;
        for member in members.filter(|&member| program.uses_member(variable, member)) {
            let layout = Layout::of_member(program, block, member)?;
            ranges.push(layout.start()..layout.size());
        }
    }
    Ok(ranges)
}

/// The first location at which the second stage reads something that the first does not declare.
fn unfed(pair: &[Program]) -> Result<Option<u32>, Stop> {
    let outputs = pair[0].varyings(StorageClass::Output)?;
    let is_fed = |input: &Varying| {
        let same_kind = |output: &&Varying| {
            (output.scalar.is_float(), output.scalar.bytes) == (input.scalar.is_float(), input.scalar.bytes)
                && (output.patch, output.per_primitive) == (input.patch, input.per_primitive)
        };
        input.words().all(|word| outputs.iter().filter(same_kind).any(|output| output.words().contains(&word)))
    };
    Ok(pair[1].used_varyings(StorageClass::Input)?.iter().find(|input| !is_fed(input)).map(|input| input.location))
}
