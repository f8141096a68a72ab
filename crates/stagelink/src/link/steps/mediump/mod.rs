//! Lets varyings cross in 16 bits: those that the caller names and, under `auto`, those that need no more.

mod ranges;
#[cfg(test)]
mod tests;
mod tolerance;

use std::ops::RangeInclusive;

use index_vec::{IndexVec, index_vec};

use self::ranges::{Range, Ranges};
use self::tolerance::Tolerance;
use crate::io::Direction;
use crate::ir::{self, Flags, Scalar, Semantics};
use crate::link::Options;
use crate::link::ids::LaneId;
use crate::link::names::{lanes_named, leaf_path, some_of, variable_name};
use crate::link::stage::{Edit, Stages};
use crate::link::table::{Boundary, Lowered, Relaxed};
use crate::{Error, ErrorKind};

const AUTO: &str = "auto";

/// Of the largest value of a lane that `auto` takes. Smaller ones come near what 16 bits flush to zero, and larger ones
/// are neither colours nor directions.
const MAGNITUDES: RangeInclusive<f64> = 0.25..=4.0;

/// `boundaries` are all that end in a fragment stage.
pub(in crate::link) fn lower<'a>(
    stages: &mut Stages,
    boundaries: impl Iterator<Item = &'a mut Boundary>,
    options: &Options,
) -> Result<bool, Error> {
    let given = options.mediump.iter().flat_map(|names| names.split(',')).map(str::trim);
    let (auto, names): (Vec<&str>, Vec<&str>) = given.partition(|&name| name == AUTO);
    let (mut unknown, mut known) = (names.clone(), Vec::new());
    let mut changed = false;
    for boundary in boundaries {
        boundary.refresh(stages);
        let ranges = ranges(stages, boundary);
        let mut chosen: IndexVec<LaneId, bool> = index_vec![false; boundary.lanes.len()];
        for &name in &names {
            let lanes = lanes_of(stages, boundary, name);
            check(boundary, &lanes).map_err(|problem| refuse(name, problem))?;
            unknown.retain(|&other| other != name || lanes.is_empty());
            lanes.into_iter().for_each(|lane| chosen[lane] = true);
        }
        // A lane that also crosses in place of another keeps that one's precision.
        for id in boundary.lane_ids().filter(|&id| !boundary.lanes[id].relaxed.input) {
            if let (Some(twin), false) = (boundary.carrier(id), chosen[id]) {
                chosen[twin] = false;
            }
        }
        changed |= decorate_pinned(stages, boundary, &chosen);
        if !auto.is_empty() {
            choose(stages, boundary, &ranges, &mut chosen);
        }
        for (id, lane) in boundary.lanes.iter_mut_enumerated().filter(|(id, lane)| chosen[*id] && !lane.relaxed.input) {
            lane.relaxed = Relaxed::EVERYWHERE;
            lane.decision.lowered = Some(Lowered { largest: ranges[id].map(|range| range.magnitude() as f32) });
        }
        let members = boundary.groups.iter().flat_map(|group| &group.members).map(|member| member.get(stages));
        known.extend(members.map(|(module, variable)| variable_name(module, variable)));
    }
    match unknown.first() {
        Some(name) => {
            Err(refuse(name, &format!("no fragment stage receives it; its varyings: {}", some_of(known, name))))
        }
        None => Ok(changed),
    }
}

fn refuse(name: &str, problem: &str) -> Error {
    Error::new(ErrorKind::Options, format!("mediump {name}: {problem}"))
}

/// The lanes of a variable of either side, or of a part such as `.colour[1].rgb`. A block's name may be left out.
fn lanes_of(stages: &Stages, boundary: &Boundary, name: &str) -> Vec<LaneId> {
    let mut lanes = Vec::new();
    for (module, variable) in boundary.groups.iter().flat_map(|group| &group.members).map(|member| member.get(stages)) {
        for leaf in &variable.leaves {
            let (path, width) = (leaf_path(module, variable, leaf), module.lane_count(leaf.access.ty));
            let select = |full: &str| match (full.strip_prefix(name), name.strip_prefix(full)) {
                (Some(rest), _) if rest.is_empty() || rest.starts_with(['.', '[']) => Some((0..width).collect()),
                (_, Some(swizzle)) => lanes_named(swizzle, width),
                _ => None,
            };
            let selected =
                select(&(variable_name(module, variable) + &path)).or_else(|| select(path.strip_prefix('.')?));
            let cells: Vec<_> = leaf.cells(module).collect();
            lanes.extend(selected.into_iter().flatten().filter_map(|index| boundary.find(cells[index as usize])));
        }
    }
    lanes
}

fn check(boundary: &Boundary, lanes: &[LaneId]) -> Result<(), &'static str> {
    for &id in lanes {
        let lane = &boundary.lanes[id];
        let mut neighbours = boundary.lane_ids().filter(|&other| boundary.lanes[other].group == lane.group);
        if lane.scalar != Scalar::F32 {
            return Err("only floats of 32 bits can be lowered");
        } else if lane.qualifiers.has(Semantics::CAPTURED) {
            return Err("transform feedback captures it");
        } else if boundary.pin(id).is_some() && !neighbours.all(|other| lanes.contains(&other)) {
            return Err("it is a part of a variable that cannot be taken apart; name the whole");
        }
    }
    Ok(())
}

/// Packing declares the other lanes anew, with the precision that the table has for them.
fn decorate_pinned(stages: &mut Stages, boundary: &Boundary, chosen: &IndexVec<LaneId, bool>) -> bool {
    let pinned = boundary.lane_ids().filter(|&lane| chosen[lane] && boundary.pin(lane).is_some());
    let mut groups: Vec<_> = pinned.filter_map(|lane| boundary.lanes[lane].group).collect();
    groups.dedup();
    for member in groups.iter().flat_map(|&group| &boundary.groups[group].members) {
        let variable = member.get(stages).1.id;
        stages.edit(member.side.shader, |module, _| {
            module.add_flags(variable, Flags::RELAXED);
            Edit::Declarations
        });
    }
    !groups.is_empty()
}

/// What the producers may store in each lane, where that is bounded.
fn ranges(stages: &Stages, boundary: &Boundary) -> IndexVec<LaneId, Option<Range>> {
    let start = |lane: LaneId| Some(Range::ZERO).filter(|_| !boundary.lanes[lane].uses.has_hidden_stores);
    let mut all: IndexVec<LaneId, Option<Range>> = boundary.lane_ids().map(start).collect();
    for &producer in &boundary.producers {
        let mut ranges = Ranges::new(stages.get(producer).0);
        for (known, stores) in all.iter_mut().zip(boundary.stores(stages, producer)) {
            let joined = stores.iter().fold(*known, |known, store| Some(known?.join(ranges.of(store.value))));
            *known = joined.filter(|range| range.magnitude().is_finite());
        }
    }
    all
}

/// Adds the lanes whose values are small, and which the consumers only shade with.
fn choose(
    stages: &Stages,
    boundary: &Boundary,
    ranges: &IndexVec<LaneId, Option<Range>>,
    chosen: &mut IndexVec<LaneId, bool>,
) {
    let is_candidate = |id: LaneId| {
        let lane = &boundary.lanes[id];
        lane.scalar == Scalar::F32
            && boundary.is_replaceable(id)
            && boundary.pin(id).is_none()
            && !(lane.feeds_invariant || lane.uses.is_read_back || lane.qualifiers.has(Semantics::INVARIANT))
            && ranges[id].is_some_and(|range| MAGNITUDES.contains(&range.magnitude()))
    };
    let mut fits: IndexVec<LaneId, bool> = boundary.lane_ids().map(is_candidate).collect();
    for &consumer in &boundary.consumers {
        let (module, shader) = stages.get(consumer);
        let tolerance = Tolerance::new(module, shader.func);
        let mut shades: IndexVec<LaneId, Option<bool>> = index_vec![None; fits.len()];
        for access in shader.accesses_of(module, Direction::Input) {
            for (index, lane) in
                access.cells(module).into_iter().filter_map(|(index, cell)| Some((index, boundary.find(cell)?)))
            {
                fits[lane] &= !tolerance.needs_all_bits(ir::Lane::new(access.inst, index));
                shades[lane] = Some(shades[lane] == Some(true) || tolerance.shades(access.inst));
            }
        }
        fits.iter_mut().zip(shades).for_each(|(fits, shades)| *fits &= shades != Some(false));
    }
    chosen.iter_mut().zip(fits).for_each(|(chosen, fits)| *chosen |= fits);
}
