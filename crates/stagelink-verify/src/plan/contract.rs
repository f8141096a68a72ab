//! What the new stages ask of the application that the old ones did not. A picture would not show it on every device.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::outcome::Stop;
use crate::spirv::{Layout, Program, Varying, storage};
use crate::{Options, Stage};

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
    let old_slots: BTreeSet<(u32, u32)> = granted.iter().flat_map(slots).collect();
    if let Some((set, binding)) = slots(new).difference(&old_slots).next() {
        return Ok(Some(format!("uses set {set} binding {binding}, which the old one did not")));
    }
    let old_bytes = granted.iter().map(push_ranges).collect::<Result<Vec<_>, Stop>>()?.concat();
    let is_new = |byte: &usize| !old_bytes.iter().any(|range| range.contains(byte));
    if let Some(byte) = push_ranges(new)?.into_iter().flatten().find(is_new).filter(|_| !options.lowered) {
        return Ok(Some(format!("uses push-constant byte {byte}, which the old one did not")));
    }
    let (class, what) = match new.stage {
        Stage::Vertex => (storage::INPUT, "reads an attribute"),
        Stage::Fragment => (storage::OUTPUT, "writes an output"),
        _ => return Ok(None),
    };
    let known = old.varyings(class)?;
    let unknown =
        |each: &Varying| !known.iter().any(|was| was.location == each.location && was.scalar.kind == each.scalar.kind);
    let found = new.used_varyings(class)?.into_iter().find(unknown);
    Ok(found.map(|each| format!("{what} at location {} that the old one did not", each.location)))
}

fn slots(program: &Program) -> BTreeSet<(u32, u32)> {
    program.resources().into_iter().map(|variable| program.module.slot(variable)).collect()
}

/// Vulkan counts a member of the block as used in its entirety.
fn push_ranges(program: &Program) -> Result<Vec<Range<usize>>, Stop> {
    let mut ranges = Vec::new();
    for variable in program.used(storage::PUSH_CONSTANT) {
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
    let outputs = pair[0].varyings(storage::OUTPUT)?;
    let is_fed = |input: &Varying| {
        let same_kind = |output: &&Varying| {
            (output.scalar.is_float(), output.scalar.bytes) == (input.scalar.is_float(), input.scalar.bytes)
        };
        words(input).all(|word| outputs.iter().filter(same_kind).any(|output| words(output).contains(&word)))
    };
    Ok(pair[1].used_varyings(storage::INPUT)?.iter().find(|input| !is_fed(input)).map(|input| input.location))
}

/// The components that a varying takes, counted over all locations.
fn words(varying: &Varying) -> Range<u64> {
    let start = u64::from(varying.location) * 4 + u64::from(varying.component);
    start..start + u64::from(varying.count) * varying.scalar.bytes.div_ceil(4) as u64
}
