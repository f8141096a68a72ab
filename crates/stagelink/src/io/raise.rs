//! Turns IO intrinsics back into loads and stores of the variables that cover their cells.
//!
//! An access may span several variables or part of one. A cell that no variable covers reads as zero.

use smallvec::SmallVec;

use super::{Cell, Direction, Interface, Leaf, Variable, slot_count};
use crate::ir::{Builder, Capability, Flags, Id, Ids, Io, Keeps, Lane, Lanes, Module, Op, Progress, Scalar};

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
    (0..module.entries.len()).fold(Progress::NONE, |sum, entry| sum | raise_with(module, entry, Component::Alone))
}

/// Raises the IO of one entry point, with whole loads of input vectors.
pub(crate) fn raise_entry(module: &mut Module, entry: usize) -> Progress {
    raise_with(module, entry, Component::FromVector)
}

fn raise_with(module: &mut Module, entry: usize, component: Component) -> Progress {
    let func = module.entries[entry].func;
    let mut intrinsics = Vec::with_capacity(32);
    intrinsics
        .extend(module.func_insts(func).filter(|&inst| module.op(inst).is_io() || module.op(inst).is_barycentric()));
    let mut interfaces = [None, None];
    for &inst in &intrinsics {
        let Some(io) = module.io(inst) else { continue };
        let direction = if io.is_input() { Direction::Input } else { Direction::Output };
        let interface = interfaces[direction as usize].get_or_insert_with(|| Interface::new(module, entry, direction));
        let mut b = module.before(inst);
        match io.value {
            Some(value) => store(&mut b, interface, &io, value),
            None => {
                let flags = b.flags(inst);
                let value = load(&mut b, interface, &io, flags, component);
                b.replace(inst, value);
            }
        }
    }
    intrinsics.iter().for_each(|&inst| module.remove(inst));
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
    let bits = |ty: Id| module.scalar(ty).map(|scalar| scalar.bits);
    let mut lane: u32 = 0;
    while lane < module.lane_count(io.ty) {
        let mut run = Run { home: None, first_in_access: lane, first_in_leaf: 0, count: 1 };
        if let Some((variable, leaf, first)) = interface.find(Cell::of(module, io, lane)) {
            let variable = &interface.variables[variable];
            let leaf = &variable.leaves[leaf];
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
    let lane_type = b.lane_type(io.ty);
    let mut lanes = Lanes::new();
    for run in runs(b, interface, io) {
        let Some((variable, leaf)) = run.home else {
            lanes.push(Lane::scalar(b.zero(lane_type)));
            continue;
        };
        let mut indices = indices(b, variable, leaf, io);
        let can_extract = b.scalar(io.ty).is_some_and(|scalar| b.can_compute_with(scalar));
        // One lane is read alone where another invocation may be writing its neighbours, or they cannot be split off.
        let alone = run.count == 1
            && b.lane_count(leaf.access.ty) > 1
            && (!can_extract || !io.is_input() || component == Component::Alone);
        if alone {
            indices.push(b.uint(run.first_in_leaf));
        }
        let pointer = b.access_chain(variable.id, &indices);
        let value = read(b, pointer, leaf, io.barycentric);
        b.set_flags(value, flags);
        let width = b.width(value);
        let ty = b.vector_type(lane_type, width);
        let value = b.bitcast(ty, value);
        lanes.extend((0..run.count).map(|lane| Lane::new(value, if alone { 0 } else { run.first_in_leaf + lane })));
    }
    b.gather_stored(&lanes)
}

fn read(b: &mut Builder<'_>, pointer: Id, leaf: &Leaf, barycentric: Option<Id>) -> Id {
    let explicit = barycentric
        .filter(|&at| leaf.access.op == Op::LoadInterpolatedInput && b.op(at) != leaf.access.semantics.sampling());
    let op = match explicit.map(|at| b.op(at)) {
        Some(Op::BarycentricCentroid) => Op::InterpolateAtCentroid,
        Some(Op::BarycentricAtSample) => Op::InterpolateAtSample,
        Some(Op::BarycentricAtOffset) => Op::InterpolateAtOffset,
        _ => return b.load(pointer),
    };
    b.require_capability(Capability::InterpolationFunction);
    let args: Ids = std::iter::once(pointer).chain(explicit.into_iter().flat_map(|at| b.args(at))).collect();
    b.emit(op, b.pointee(pointer).expect("a chain is a typed pointer"), &args, &[])
}

fn store(b: &mut Builder<'_>, interface: &Interface, io: &Io, value: Id) {
    for run in runs(b, interface, io) {
        let mask = io.mask >> run.first_in_access & ((1 << run.count) - 1);
        let Some((variable, leaf)) = run.home.filter(|_| mask != 0) else { continue };
        let indices = indices(b, variable, leaf, io);
        let write = |b: &mut Builder<'_>, indices: &[Id], lanes: std::ops::Range<u32>| {
            let part =
                b.gather_stored(&lanes.map(|lane| Lane::new(value, run.first_in_access + lane)).collect::<Lanes>());
            let pointer = b.access_chain(variable.id, indices);
            let part = b.bitcast(b.pointee(pointer).expect("a chain is a typed pointer"), part);
            b.store(pointer, part);
        };
        if mask.count_ones() == b.lane_count(leaf.access.ty) {
            write(b, &indices, 0..run.count);
            continue;
        }
        for lane in (0..run.count).filter(|lane| mask >> lane & 1 != 0) {
            let mut indices = indices.clone();
            indices.push(b.uint(run.first_in_leaf + lane));
            write(b, &indices, lane..lane + 1);
        }
    }
}

/// The indices that lead to a leaf. An offset is shared out among the arrays on the way, outermost first.
fn indices(b: &mut Builder<'_>, variable: &Variable, leaf: &Leaf, io: &Io) -> Ids {
    let mut indices: Ids = io.vertex.into_iter().collect();
    let (mut ty, mut rest, mut highest) = (variable.ty, io.offset, io.slots.saturating_sub(1));
    for &position in &leaf.path {
        let is_array = b.op(ty) != Op::TypeStruct;
        ty = b.part_type(ty, position).expect("the path fits the type");
        let stride = if rest.is_some() && is_array { slot_count(b, ty).unwrap_or(1) } else { u32::MAX };
        let Some(offset) = rest.filter(|_| stride <= highest) else {
            indices.push(b.uint(position));
            continue;
        };
        // Were an inner index run-time too, it would have added less than one stride to the highest offset.
        highest %= stride;
        let index = quotient(b, offset, stride);
        rest = (highest > 0).then(|| {
            let stride = b.constant_like(offset, stride.into());
            unsigned(b, Op::UMod, offset, stride)
        });
        let start = b.constant_like(index, position.into());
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
    let stride = b.constant_like(offset, stride.into());
    unsigned(b, Op::UDiv, offset, stride)
}

fn unsigned(b: &mut Builder<'_>, op: Op, left: Id, right: Id) -> Id {
    let ty = b.scalar_type(Scalar::U32);
    let [left, right] = [left, right].map(|operand| match b.constant_u32(operand) {
        Some(constant) => b.uint(constant),
        None => b.bitcast(ty, operand),
    });
    b.binary(op, left, right)
}
