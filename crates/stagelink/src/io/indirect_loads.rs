//! Replaces IO loads that have a run-time offset with direct loads into a local array, and an indexed read of that.
//!
//! - Loads of one input share an array, filled at the top of the function. There is one for each way of sampling
//!   (pixel, centroid, sample) and for each constant vertex.
//! - A load has an array of its own, filled where it is, if it reads an output, has a run-time vertex, or is
//!   interpolated at an offset or a sample index.
//! - Only slots that the offset can reach are loaded, and of each only the range of components that is read.
//! - An element of the array is one slot, so a `dvec3` or `dvec4` takes two. A compact array stays one of scalars.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::indexing::{MAX_INDEXED_LENGTH, lower_indexing_in};
use super::{Modes, reachable_offsets};
use crate::analysis::Liveness;
use crate::ir::{
    Builder, BuiltIn, Flags, Func, Id, Ids, Io, Keeps, Lane, Lanes, Module, Op, Progress, Scalar, Semantics,
};
use crate::semantics::legality::is_known_from_the_start;
use crate::{Error, ErrorKind, Stage};

/// Replaces each load that has a run-time slot index with direct loads into a local array, and an indexed read of that.
/// The pass `lower-indirect-io-loads`.
///
/// It looks at `INPUTS` and `OUTPUTS`. The loads of one input share an array that is filled at the top of the function,
/// one for each way of sampling and each constant vertex. Other loads fill an array where they are. Only the
/// components that are read get loaded. An input that [`lower_io`](super::lower_io) leaves alone is read with selects.
///
/// # Errors
///
/// `OUTPUTS` applies to control stages only. If the module has none, it is left as it was.
pub fn lower_indirect_io_loads(module: &mut Module, modes: Modes) -> Result<Progress, Error> {
    if modes.has(Modes::OUTPUTS) && !module.entries.iter().any(|entry| entry.stage == Stage::TessControl) {
        let message = "lower-indirect-io-loads takes `outputs` only for a tessellation control stage";
        return Err(Error::new(ErrorKind::Options, message));
    }
    let mut progress = modes.prepare(module);
    for entry in 0..module.entries.len() {
        let (stage, func) = (module.entries[entry].stage, module.entries[entry].func);
        let modes = modes & if stage == Stage::TessControl { Modes::INPUTS | Modes::OUTPUTS } else { Modes::INPUTS };
        progress |= lower_indirect_loads(module, func, |_, io| modes.has(Modes::of_io(io)));
        progress |= lower_indexing_in(module, func, MAX_INDEXED_LENGTH, |module, inst| {
            let pointer = module.arg(inst, 0);
            // A built-in vector, such as an invocation's id, has no slots.
            let has_slots = module.pointee(module.root(pointer)).is_some_and(|ty| module.scalar(ty).is_none());
            module.op(inst) != Op::Store && has_slots && modes.has(Modes::of_pointer(module, pointer))
        });
    }
    Ok(progress)
}

/// Makes direct each load of `func` that has an offset and that `filter` accepts.
pub(crate) fn lower_indirect_loads(
    module: &mut Module,
    func: Func,
    mut filter: impl FnMut(&Module, &Io) -> bool,
) -> Progress {
    let loads: Vec<(Id, Io)> = (module.func_insts(func))
        .filter_map(|inst| Some((inst, module.io(inst)?)))
        .filter(|(_, io)| io.value.is_none() && io.offset.is_some() && filter(module, io))
        .collect();
    if loads.is_empty() {
        return Progress::NONE;
    }
    let liveness = Liveness::new(module, func);
    let mut pieces = Vec::new();
    for &(inst, io) in &loads {
        Piece::split(module, inst, &io, liveness.lanes(inst), &mut pieces);
    }
    pieces.sort_by_key(|piece| (piece.source, piece.start));

    let top = module.body_start(module.entry_block(func)).expect("a block has a terminator");
    let mut values = FxHashMap::default();
    let mut arrays = Vec::new();
    let mut rest: &[Piece] = &pieces;
    while let Some(first) = rest.first() {
        let (group, later): (&[Piece], &[Piece]) = rest.split_at(overlapping(rest));
        let place = first.source.owner.unwrap_or(top);
        arrays.push((Array::fill(&mut module.before(place), func, group), group));
        rest = later;
    }
    for (array, group) in &arrays {
        for piece in *group {
            let element = array.read(&mut module.before(piece.load), piece);
            let lanes: &mut SmallVec<[Option<Lane>; 4]> = values
                .entry(piece.load)
                .or_insert_with(|| smallvec::smallvec![None; module.width(piece.load) as usize]);
            for (lane, position) in lanes[piece.first_lane as usize..].iter_mut().zip(piece.positions.clone()) {
                *lane = Some(Lane::new(element, position - array.positions.start));
            }
        }
    }
    for &(inst, io) in &loads {
        let mut b = module.before(inst);
        let value = match values.get(&inst) {
            Some(lanes) => {
                let known = *lanes.iter().flatten().next().expect("a piece has a lane");
                let wide = b.gather(&lanes.iter().map(|lane| lane.unwrap_or(known)).collect::<Lanes>());
                b.resize(io.ty, wide)
            }
            None => b.zero(io.ty),
        };
        b.replace(inst, value);
    }
    Progress::new(true, Keeps::CONTROL_FLOW)
}

/// What loads must have in common to share an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    /// The load, if the array has to be filled in front of it.
    owner: Option<Id>,
    op: Op,
    built_in: Option<BuiltIn>,
    semantics: Semantics,
    lane_type: Id,
    sampling: Option<Op>,
    vertex: Option<u64>,
}

/// The lanes of a load that are read and lie in one slot. A *row* is a slot, or an element of a compact array, and a
/// *position* counts lanes from the start of the row.
struct Piece {
    source: Source,
    load: Id,
    io: Io,
    first_lane: u32,
    /// The row at offset 0.
    start: u32,
    positions: Range<u32>,
    offsets: Vec<u32>,
}

impl Piece {
    fn split(module: &Module, load: Id, io: &Io, live: u64, pieces: &mut Vec<Piece>) {
        let sampling = io.barycentric.map(|barycentric| module.op(barycentric));
        let vertex = io.vertex.and_then(|vertex| module.constant_bits(vertex));
        let source = Source {
            owner: (!is_known_from_the_start(module, io)).then_some(load),
            op: io.op,
            built_in: io.built_in,
            semantics: io.semantics,
            lane_type: module.lane_type(io.ty),
            sampling,
            vertex,
        };
        let offsets = reachable_offsets(module, io);
        // Even an unused load of a `Sample` input may be what asks for sample shading.
        let is_read = |&lane: &u32| live.max(1) >> lane & 1 != 0 && !offsets.is_empty();
        for lane in (0..module.lane_count(io.ty)).filter(is_read) {
            let (location, component) = io.cell(module, lane);
            let (start, position) = match io.semantics.has(Semantics::COMPACT) {
                true => (4 * location + component, 0),
                false => (location, component / lane_components(module, io)),
            };
            match pieces.last_mut().filter(|last| last.load == load && last.start == start) {
                Some(last) => last.positions.end = position + 1,
                None => pieces.push(Piece {
                    source,
                    load,
                    io: *io,
                    first_lane: lane,
                    start,
                    positions: position..position + 1,
                    offsets: offsets.clone(),
                }),
            }
        }
    }

    /// Its offset as an index and a constant factor.
    fn scaled_offset(&self, module: &Module) -> (Id, u32) {
        let offset = module.resolve(self.io.offset.expect("only loads with an offset are split"));
        let factor = (module.op(offset) == Op::IMul).then(|| module.constant_u32(module.arg(offset, 1))).flatten();
        factor
            .filter(|factor| (1..self.io.slots).contains(factor))
            .map_or((offset, 1), |factor| (module.arg(offset, 0), factor))
    }
}

fn lane_components(module: &Module, io: &Io) -> u32 {
    module.scalar(io.ty).map_or(1, Scalar::components)
}

/// How many of the sorted `pieces` share an array with the first.
fn overlapping(pieces: &[Piece]) -> usize {
    let mut end = pieces[0].start + 1;
    let joins = |piece: &&Piece| {
        let joins = piece.source == pieces[0].source && piece.start < end;
        end = end.max(piece.start + piece.io.slots);
        joins
    };
    pieces.iter().take_while(joins).count()
}

/// A local copy of every `stride`th row from `first`.
struct Array {
    local: Id,
    first: u32,
    stride: u32,
    positions: Range<u32>,
}

impl Array {
    fn fill(b: &mut Builder<'_>, func: Func, group: &[Piece]) -> Array {
        let span = |one: &Range<u32>, other: &Range<u32>| one.start.min(other.start)..one.end.max(other.end);
        let mut rows = BTreeMap::new();
        let mut positions = group[0].positions.clone();
        for piece in group {
            positions = span(&positions, &piece.positions);
            for offset in &piece.offsets {
                let row = rows.entry(piece.start + offset).or_insert(piece.positions.clone());
                *row = span(row, &piece.positions);
            }
        }
        let (first, last) = (*rows.keys().next().unwrap_or(&0), *rows.keys().next_back().unwrap_or(&0));
        let factor = group[0].scaled_offset(b).1;
        let is_regular = rows.keys().all(|row| (row - first).is_multiple_of(factor))
            && group.iter().all(|piece| piece.scaled_offset(b).1 == factor && piece.start % factor == first % factor);
        let stride = if is_regular { factor } else { 1 };

        let mut direct = Io { offset: None, slots: 1, ..group[0].io };
        if let (None, Some(sampling)) = (group[0].source.owner, group[0].source.sampling) {
            direct.barycentric = Some(b.barycentric_at(sampling, direct.semantics, None));
        }
        let lane_type = group[0].source.lane_type;
        let wide_lane = b.computable_type(lane_type);
        let element_type = b.vector_type(wide_lane, positions.len() as u32);
        let mut elements = Ids::new();
        for row in (first..=last).step_by(stride as usize) {
            let Some(read) = rows.get(&row) else {
                elements.push(b.zero(element_type));
                continue;
            };
            (direct.location, direct.component) = match direct.semantics.has(Semantics::COMPACT) {
                true => (row / 4, row % 4),
                false => (row, read.start * lane_components(b, &direct)),
            };
            direct.ty = b.vector_type(lane_type, read.len() as u32);
            let value = b.io(&direct);
            let value = b.widen(value);
            let lane = |position: u32| Lane::new(value, position.clamp(read.start, read.end - 1) - read.start);
            elements.push(b.gather(&positions.clone().map(lane).collect::<Lanes>()));
        }
        let ty = b.array_type(element_type, elements.len() as u32);
        let local = b.add_local(func, ty, None);
        let whole = b.emit(Op::CompositeConstruct, ty, &elements, &[]);
        b.store(local, whole);
        Array { local, first, stride, positions }
    }

    fn read(&self, b: &mut Builder<'_>, piece: &Piece) -> Id {
        let mut index = match self.stride {
            1 => piece.io.offset.expect("only loads with an offset are split"),
            _ => piece.scaled_offset(b).0,
        };
        if piece.start != self.first {
            let distance = b.constant_like(index, (piece.start.abs_diff(self.first) / self.stride).into());
            index = b.binary(if piece.start > self.first { Op::IAdd } else { Op::ISub }, index, distance);
        }
        let pointer = b.access_chain(self.local, &[index]);
        b.new_flags = b.flags(piece.load) & (Flags::RELAXED | Flags::NON_UNIFORM);
        b.load(pointer)
    }
}
