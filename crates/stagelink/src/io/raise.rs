//! Turns IO intrinsics back into loads and stores of the variables that cover their cells.
//!
//! An access may span several variables or part of one. A cell that no variable covers reads as zero.

use smallvec::SmallVec;

use super::{Cell, Direction, Interface, Leaf, Variable, slot_count};
use crate::ir::{Builder, Capability, Flags, Func, Id, Ids, Io, Keeps, Lane, Lanes, Module, Op, Progress, Scalar};

/// How a load of one component of an input vector is raised.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Component {
    /// Through a pointer to it, as the passes left it.
    Alone,
    /// As part of the vector, so that clean-up can share one load among the components.
    FromVector,
}

/// Raises the IO of every entry point, keeping the size of each access where its variable allows.
pub(crate) fn raise(module: &mut Module) -> Progress {
    (0..module.entries.len())
        .fold(Progress::NONE, |sum: Progress, entry: usize| sum | raise_with(module, entry, Component::Alone))
}

/// Raises the IO of one entry point, with whole loads of input vectors.
pub(crate) fn raise_entry(module: &mut Module, entry: usize) -> Progress {
    raise_with(module, entry, Component::FromVector)
}

fn raise_with(module: &mut Module, entry: usize, component: Component) -> Progress {
    let func: Func = module.entries[entry].func;
    let mut intrinsics: Vec<Id> = Vec::with_capacity(32);
    intrinsics.extend(
        module.func_insts(func).filter(|&inst: &Id| module.op(inst).is_io() || module.op(inst).is_barycentric()),
    );
    let mut interfaces: [Option<Interface>; 2] = [None, None];
    for &inst in &intrinsics {
        let Some(io) = module.io(inst) else { continue };
        let direction: Direction = if io.is_input() { Direction::Input } else { Direction::Output };
        let interface: &Interface =
            interfaces[direction as usize].get_or_insert_with(|| Interface::new(module, entry, direction));
        let mut b: Builder<'_> = module.before(inst);
        match io.value {
            Some(value) => store(&mut b, interface, &io, value),
            None => {
                let flags: Flags = b.flags(inst);
                let value: Id = load(&mut b, interface, &io, flags, component);
                b.replace(inst, value);
            }
        }
    }
    intrinsics.iter().for_each(|&inst: &Id| module.remove(inst));
    Progress::new(!intrinsics.is_empty(), Keeps::CONTROL_FLOW)
}

/// Lanes of an access that lie side by side in one leaf.
struct Run<'a> {
    home: Option<(&'a Variable, &'a Leaf)>,
    first_in_access: u32,
    first_in_leaf: u32,
    count: u32,
}

fn runs<'a>(module: &Module, interface: &'a Interface, io: &Io) -> SmallVec<[Run<'a>; 2]> {
    let mut runs: SmallVec<[Run<'a>; 2]> = SmallVec::new();
    let bits = |ty: Id| module.scalar(ty).map(|scalar: Scalar| scalar.bits);
    let mut lane: u32 = 0;
    while lane < module.lane_count(io.ty) {
        let mut run: Run<'a> = Run { home: None, first_in_access: lane, first_in_leaf: 0, count: 1 };
        if let Some((variable, leaf, first)) = interface.find(Cell::of(module, io, lane)) {
            let variable: &Variable = &interface.variables[variable];
            let leaf: &Leaf = &variable.leaves[leaf];
            if bits(leaf.access.ty) == bits(io.ty) && variable.vertices.is_some() == io.vertex.is_some() {
                (run.home, run.first_in_leaf) = (Some((variable, leaf)), first);
                run.count = (module.lane_count(leaf.access.ty) - first).min(module.lane_count(io.ty) - lane);
            }
        }
        lane += run.count;
        runs.push(run);
    }
    runs
}

fn load(b: &mut Builder<'_>, interface: &Interface, io: &Io, flags: Flags, component: Component) -> Id {
    let lane_type: Id = b.lane_type(io.ty);
    let mut lanes: Lanes = Lanes::new();
    for run in runs(b, interface, io) {
        let Some((variable, leaf)) = run.home else {
            lanes.push(Lane::scalar(b.zero(lane_type)));
            continue;
        };
        let mut indices: Ids = indices(b, variable, leaf, io);
        let can_extract: bool = b.scalar(io.ty).is_some_and(|scalar: Scalar| b.can_compute_with(scalar));
        // One lane is read alone where another invocation may be writing its neighbours, or they cannot be split off.
        let alone: bool = run.count == 1
            && b.lane_count(leaf.access.ty) > 1
            && (!can_extract || !io.is_input() || component == Component::Alone);
        if alone {
            indices.push(b.uint(run.first_in_leaf));
        }
        let pointer: Id = b.access_chain(variable.id, &indices);
        let value: Id = read(b, pointer, leaf, io.barycentric);
        b.set_flags(value, flags);
        let width: u32 = b.width(value);
        let ty: Id = b.vector_type(lane_type, width);
        let value: Id = b.bitcast(ty, value);
        lanes
            .extend((0..run.count).map(|lane: u32| Lane::new(value, if alone { 0 } else { run.first_in_leaf + lane })));
    }
    b.gather_stored(&lanes)
}

fn read(b: &mut Builder<'_>, pointer: Id, leaf: &Leaf, barycentric: Option<Id>) -> Id {
    let explicit: Option<Id> = barycentric
        .filter(|&at: &Id| leaf.access.op == Op::LoadInterpolatedInput && b.op(at) != leaf.access.semantics.sampling());
    let op: Op = match explicit.map(|at: Id| b.op(at)) {
        Some(Op::BarycentricCentroid) => Op::InterpolateAtCentroid,
        Some(Op::BarycentricAtSample) => Op::InterpolateAtSample,
        Some(Op::BarycentricAtOffset) => Op::InterpolateAtOffset,
        _ => return b.load(pointer),
    };
    b.require_capability(Capability::InterpolationFunction);
    let args: Ids = std::iter::once(pointer).chain(explicit.into_iter().flat_map(|at: Id| b.args(at))).collect();
    b.emit(op, b.pointee(pointer).expect("a chain is a typed pointer"), &args, &[])
}

fn store(b: &mut Builder<'_>, interface: &Interface, io: &Io, value: Id) {
    for run in runs(b, interface, io) {
        let mask: u32 = io.mask >> run.first_in_access & ((1 << run.count) - 1);
        let Some((variable, leaf)) = run.home.filter(|_| mask != 0) else { continue };
        let indices: Ids = indices(b, variable, leaf, io);
        let write = |b: &mut Builder<'_>, indices: &[Id], lanes: std::ops::Range<u32>| {
            let part: Id = b
                .gather_stored(&lanes.map(|lane: u32| Lane::new(value, run.first_in_access + lane)).collect::<Lanes>());
            let pointer: Id = b.access_chain(variable.id, indices);
            let part: Id = b.bitcast(b.pointee(pointer).expect("a chain is a typed pointer"), part);
            b.store(pointer, part);
        };
        if mask.count_ones() == b.lane_count(leaf.access.ty) {
            write(b, &indices, 0..run.count);
            continue;
        }
        for lane in (0..run.count).filter(|lane: &u32| mask >> lane & 1 != 0) {
            let mut indices: Ids = indices.clone();
            indices.push(b.uint(run.first_in_leaf + lane));
            write(b, &indices, lane..lane + 1);
        }
    }
}

/// The indices that lead to a leaf. An offset is shared out among the arrays on the way, outermost first.
fn indices(b: &mut Builder<'_>, variable: &Variable, leaf: &Leaf, io: &Io) -> Ids {
    let mut indices: Ids = io.vertex.into_iter().collect();
    let (mut ty, mut rest, mut highest): (Id, Option<Id>, u32) = (variable.ty, io.offset, io.slots.saturating_sub(1));
    for &position in &leaf.path {
        let is_array: bool = b.op(ty) != Op::TypeStruct;
        ty = b.part_type(ty, position).expect("the path fits the type");
        let stride: u32 = if rest.is_some() && is_array { slot_count(b, ty).unwrap_or(1) } else { u32::MAX };
        let Some(offset) = rest.filter(|_| stride <= highest) else {
            indices.push(b.uint(position));
            continue;
        };
        // Were an inner index run-time too, it would have added less than one stride to the highest offset.
        highest %= stride;
        let index: Id = quotient(b, offset, stride);
        rest = (highest > 0).then(|| {
            let stride: Id = b.constant_like(offset, stride.into());
            unsigned(b, Op::UMod, offset, stride)
        });
        let start: Id = b.constant_like(index, position.into());
        indices.push(if position == 0 { index } else { b.binary(Op::IAdd, index, start) });
    }
    indices
}

fn quotient(b: &mut Builder<'_>, offset: Id, stride: u32) -> Id {
    if stride == 1 {
        return offset;
    }
    if b.op(offset) == Op::IMul && b.constant_u32(b.arg(offset, 1)) == Some(stride) {
        return b.arg(offset, 0);
    }
    let stride: Id = b.constant_like(offset, stride.into());
    unsigned(b, Op::UDiv, offset, stride)
}

fn unsigned(b: &mut Builder<'_>, op: Op, left: Id, right: Id) -> Id {
    let ty: Id = b.scalar_type(Scalar::U32);
    let [left, right]: [Id; 2] = [left, right].map(|operand: Id| match b.constant_u32(operand) {
        Some(constant) => b.uint(constant),
        None => b.bitcast(ty, operand),
    });
    b.binary(op, left, right)
}
