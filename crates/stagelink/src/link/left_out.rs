//! Entry points that share a module with a pipeline's stages, and are in no pipeline themselves.
//!
//! One that fitted a linked stage no longer does once that stage's varyings have changed, and an API may well accept
//! the pair and draw something else. It is removed, unless it may have another partner. Either way there is a warning.

use rustc_hash::FxHashSet;

use super::ids::ShaderId;
use super::request::Pipeline;
use super::stage::Stages;
use crate::io::{Direction, Interface};
use crate::ir::{Scalar, Semantics};
use crate::report::{BoundaryReport, Fate, Report};
use crate::semantics::stage::has_varyings;

/// The position of a module, and of an entry point in it.
type EntryRef = (usize, usize);

/// The location, the component, the type and the qualifiers of each scalar or vector.
type Signature = Vec<(u32, u32, Option<Scalar>, u32, Semantics)>;

/// An entry point that is left out, and a linked stage that it fitted.
struct Pairing {
    left_out: EntryRef,
    has_other_partner: bool,
    linked: ShaderId,
    /// The side of the linked stage that faces it.
    side: Direction,
    signature: Signature,
    pipeline: usize,
    boundary: usize,
}

pub(super) struct LeftOut(Vec<Pairing>);

impl LeftOut {
    /// Call it before any stage is changed.
    pub fn find(stages: &Stages, pipelines: &[Pipeline<'_>]) -> LeftOut {
        let entry_of = |shader: ShaderId| (stages[shader].module, stages[shader].entry);
        let linked: FxHashSet<EntryRef> = stages.ids().map(entry_of).collect();
        let mut pairings = Vec::new();
        for (index, pipeline) in pipelines.iter().enumerate() {
            let mut modules: Vec<usize> = pipeline.shaders.iter().map(|&shader| stages[shader].module).collect();
            modules.sort_unstable();
            modules.dedup();
            let entries = |module: usize| (0..stages.module(module).entries.len()).map(move |entry| (module, entry));
            let left_out: Vec<_> = modules.into_iter().flat_map(entries).filter(|it| !linked.contains(it)).collect();
            for (boundary, (producer, consumer)) in pipeline.edges(stages).enumerate() {
                let ends = [Some((producer, Direction::Output)), consumer.map(|shader| (shader, Direction::Input))];
                for (linked, side) in ends.into_iter().flatten() {
                    let own = entry_of(linked);
                    let face = |one, other| {
                        if side == Direction::Output { fit(stages, one, other) } else { fit(stages, other, one) }
                    };
                    pairings.extend(left_out.iter().filter(|&&entry| face(own, entry)).map(|&entry| Pairing {
                        left_out: entry,
                        // One in a file of its own kind is as likely to be paired with any other file.
                        has_other_partner: entry.0 != own.0 || left_out.iter().any(|&other| face(other, entry)),
                        linked,
                        side,
                        signature: signature(stages, own, side),
                        pipeline: index,
                        boundary,
                    }));
                }
            }
        }
        LeftOut(pairings)
    }

    /// Warns of those that no longer fit, and returns the ones to remove, last first.
    pub fn judge(&self, stages: &Stages, reports: &mut [Report]) -> Vec<EntryRef> {
        let is_broken = |it: &&Pairing| {
            let linked = (stages[it.linked].module, stages[it.linked].entry);
            !is_in_place(&reports[it.pipeline].boundaries[it.boundary])
                || signature(stages, linked, it.side) != it.signature
        };
        let broken: Vec<_> = self.0.iter().filter(is_broken).collect();
        let mut doomed: Vec<_> = broken.iter().filter(|it| !it.has_other_partner).map(|it| it.left_out).collect();
        for Pairing { left_out, linked, pipeline, .. } in broken {
            let name = |module: usize, entry: usize| &stages.module(module).entries[entry].name;
            let (own, other) = (name(left_out.0, left_out.1), name(stages[*linked].module, stages[*linked].entry));
            let fate = if doomed.contains(left_out) { "is removed, since it" } else { "stays, but it" };
            reports[*pipeline].warnings.push(format!(
                "the entry point {own:?} {fate} was left out and no longer fits the {} stage {other:?}; \
                 to use them together, link that pipeline too",
                stages[*linked].stage
            ));
        }
        doomed.sort_unstable_by(|a, b| b.cmp(a));
        doomed.dedup();
        doomed
    }
}

/// Whether the second has varyings as inputs, and the first has an output for each.
fn fit(stages: &Stages, producer: EntryRef, consumer: EntryRef) -> bool {
    let (source, module) = (stages.module(producer.0), stages.module(consumer.0));
    let (first, second) = (source.entries[producer.1].stage, module.entries[consumer.1].stage);
    if !has_varyings(first) || !second.is_graphics() || second <= first {
        return false;
    }
    let outputs = Interface::new(source, producer.1, Direction::Output);
    let inputs = Interface::new(module, consumer.1, Direction::Input);
    let varyings = inputs.variables.iter().filter(|variable| variable.location.is_some());
    let mut cells = varyings.flat_map(|variable| variable.cells(module)).peekable();
    cells.peek().is_some() && cells.all(|cell| outputs.find(cell).is_some())
}

fn signature(stages: &Stages, (module, entry): EntryRef, side: Direction) -> Signature {
    let module = stages.module(module);
    let interface = Interface::new(module, entry, side);
    let varyings = interface.variables.iter().filter(|variable| variable.location.is_some());
    let accesses = varyings.flat_map(|variable| &variable.leaves).map(|leaf| &leaf.access);
    let mut signature: Signature = accesses
        .map(|io| (io.location, io.component, module.scalar(io.ty), module.lane_count(io.ty), io.semantics))
        .collect();
    signature.sort_by_key(|leaf| (leaf.0, leaf.1));
    signature
}

/// Whether each value crosses where it did.
fn is_in_place(boundary: &BoundaryReport) -> bool {
    let mut lanes = boundary.varyings.iter().flat_map(|varying| &varying.lanes);
    lanes.all(|lane| lane.before == lane.after && matches!(lane.fate, Fate::Kept { .. } | Fate::Pinned { .. }))
}
