//! Replaces loads and stores of interface variables with intrinsics, one for each scalar or vector.
//!
//! A variable is lowered whole or not at all. It stays as it is if its address escapes, if its layout is unknown, if
//! it is a built-in that no stage passes on, or if invocations share it and store to a run-time component of it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Direction, Interface, Leaf, Usage, Variable, names_side, slot_count, usage};
use crate::ir::{Builder, Func, Id, Ids, Io, Keeps, Module, Op, Progress, Scalar};
use crate::opt;
use crate::semantics::identity::marks;
use crate::semantics::stage::shares_outputs;

/// Replaces the accesses to inputs and outputs with IO intrinsics, after inlining calls. The pass `lower-io`.
///
/// The variables stay declared, and writing the module turns the intrinsics into accesses to them again. A variable
/// keeps its own accesses if its address escapes, if it is volatile or overlaps another, if specialization decides its
/// length, or if it is a built-in that no stage passes on.
pub fn lower_io(module: &mut Module) -> Progress {
    let mut progress = inline_calls(module);
    for entry in 0..module.entries.len() {
        let uses = usage(module, module.entries[entry].func);
        for direction in [Direction::Input, Direction::Output] {
            if !names_side(module, &uses, direction) {
                continue;
            }
            let interface = Interface::new(module, entry, direction);
            progress |= lower_variables(module, entry, &interface.variables, &uses);
        }
    }
    progress
}

pub(super) fn inline_calls(module: &mut Module) -> Progress {
    if module.functions().len() > module.entries.len() { opt::flatten(module) } else { Progress::NONE }
}

/// Lowers those of `variables` that can be.
pub(crate) fn lower_variables<'a>(
    module: &mut Module,
    entry: usize,
    variables: impl IntoIterator<Item = &'a Variable>,
    uses: &FxHashMap<Id, Usage>,
) -> Progress {
    lower_laid_out(module, entry, variables.into_iter().filter(|variable| variable.can_be_lowered()), uses)
}

/// Like `lower_variables`, for any built-in too. The variables must be complete and not aliased.
pub(crate) fn lower_laid_out<'a>(
    module: &mut Module,
    entry: usize,
    variables: impl Iterator<Item = &'a Variable>,
    uses: &FxHashMap<Id, Usage>,
) -> Progress {
    let func = module.entries[entry].func;
    let is_shared = shares_outputs(module.entries[entry].stage);
    if module.entries.iter().filter(|other| other.func == func).count() > 1 {
        return Progress::NONE;
    }
    let mut changed = false;
    let unused = Usage::default();
    for variable in variables {
        let found = uses.get(&variable.id).unwrap_or(&unused);
        let initializer = module.args(variable.id).next();
        let is_listed_twice =
            || module.entries.iter().filter(|other| other.interface.contains(&variable.id)).count() > 1;
        if found.escapes
            || initializer.is_some() && (is_shared || is_listed_twice())
            || found.accesses.iter().any(|&access| !can_lower(module, variable, access, is_shared))
        {
            continue;
        }
        if let Some(value) = initializer {
            module.set_args(variable.id, &[]);
            let mut b = module.at_start(module.entry_block(func));
            Target::new(&mut b, variable, variable.id).store(&mut b, value);
        }
        found.accesses.iter().for_each(|&access| lower_access(module, func, variable, access));
        found.pointers.iter().for_each(|&pointer| module.remove(pointer));
        changed |= initializer.is_some() || !found.accesses.is_empty() || !found.pointers.is_empty();
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

fn can_lower(module: &Module, variable: &Variable, access: Id, is_shared: bool) -> bool {
    let is_ours = |&arg: &Id| module.root(arg) == variable.id;
    let Some(pointer) = module.args(access).find(is_ours) else { return true };
    let Some(pointee) = module.pointee(pointer) else { return false };
    let takes_apart = module.scalar(pointee).is_none();
    let is_narrow = |leaf: &Leaf| module.scalar(leaf.access.ty).is_some_and(|scalar| !module.can_compute_with(scalar));
    let path = module.path(pointer);
    let step = |ty: Option<Id>, &index: &Id| module.part_type(ty?, module.constant_u32(index).unwrap_or(0));
    let picks_run_time_lane = path.split_last().is_some_and(|(&last, parents)| {
        let parent = parents.iter().fold(module.pointee(variable.id), step);
        module.constant_bits(last).is_none() && parent.is_some_and(|ty| module.op(ty) == Op::TypeVector)
    });
    let is_read = module.op(access) == Op::Load;
    // Taking a whole array of vertices apart needs its length.
    let knows_vertices = !path.is_empty()
        || variable.vertices.is_none_or(|length| module.constant_u32(length).is_some_and(|n| n <= 1024));
    let needs_arithmetic = takes_apart || picks_run_time_lane;
    knows_vertices
        && !(needs_arithmetic && variable.leaves.iter().any(is_narrow) || is_shared && picks_run_time_lane && !is_read)
}

fn lower_access(module: &mut Module, func: Func, variable: &Variable, access: Id) {
    let op = module.op(access);
    let args = module.arg_list(access);
    let mut b = module.before(access);
    match op {
        Op::Nop => {}
        Op::Store => {
            Target::new(&mut b, variable, args[0]).store(&mut b, args[1]);
            b.remove(access);
        }
        Op::CopyMemory if b.root(args[1]) == variable.id => {
            // What is left is a store, which the variable at its other end finds among its own accesses.
            let value = Target::new(&mut b, variable, args[1]).load(&mut b, None);
            b.redefine(access, Op::Store, Id::NONE, &[args[0], value], &[]);
        }
        Op::CopyMemory => {
            let source = b.load_in_place(args[1], access);
            Target::new(&mut b, variable, args[0]).store(&mut b, source);
        }
        Op::Modf | Op::Frexp => {
            let ty = b.pointee(args[1]).expect("`can_lower` saw a typed pointer");
            let local = b.add_local(func, ty, None);
            b.set_arg(access, 1, local);
            let mut b = module.after(access);
            let value = b.load(local);
            Target::new(&mut b, variable, args[1]).store(&mut b, value);
        }
        _ => {
            let sampling = match op {
                Op::InterpolateAtCentroid => Some((Op::BarycentricCentroid, None)),
                Op::InterpolateAtSample => Some((Op::BarycentricAtSample, Some(args[1]))),
                Op::InterpolateAtOffset => Some((Op::BarycentricAtOffset, Some(args[1]))),
                _ => None,
            };
            let target = Target::new(&mut b, variable, args[0]);
            b.new_flags = marks(&b, access);
            let value = target.load(&mut b, sampling);
            b.replace(access, value);
        }
    }
}

impl Builder<'_> {
    /// Turns `copy` into the load of its source, in front of the builder, so that the source still finds it.
    fn load_in_place(&mut self, source: Id, copy: Id) -> Id {
        let ty = self.pointee(source).expect("a copy has typed pointers");
        self.redefine(copy, Op::Load, ty, &[source], &[]);
        self.step_over(copy);
        copy
    }
}

/// What a pointer into a variable leads to.
#[derive(Clone)]
struct Target<'a> {
    variable: &'a Variable,
    ty: Id,
    /// Run-time indices count as 0 here. `None` if a constant index is out of range.
    path: Option<SmallVec<[u32; 4]>>,
    vertex: Option<Id>,
    offset: Option<Id>,
    slots: u32,
    lane: Option<Id>,
}

impl<'a> Target<'a> {
    fn new(b: &mut Builder<'_>, variable: &'a Variable, pointer: Id) -> Target<'a> {
        let ty = b.pointee(variable.id).expect("an interface variable is a typed pointer");
        let whole =
            Target { variable, ty, path: Some(SmallVec::new()), vertex: None, offset: None, slots: 1, lane: None };
        b.path(pointer).into_iter().fold(whole, |target, index| target.step(b, index))
    }

    fn step(mut self, b: &mut Builder<'_>, index: Id) -> Target<'a> {
        let (whole, constant) = (self.ty, b.constant_bits(index));
        let count = b.part_count(whole).unwrap_or(0);
        self.ty = b.part_type(whole, constant.unwrap_or(0) as u32).expect("the indices fit the type");
        if self.variable.vertices.is_some() && self.vertex.is_none() {
            self.vertex = Some(index);
        } else if constant.is_some_and(|index| index >= count.into()) {
            self.path = None;
        } else if b.op(whole) == Op::TypeVector {
            self.lane = Some(index);
        } else if let Some(path) = &mut self.path {
            path.push(constant.unwrap_or(0) as u32);
            if constant.is_none() {
                let stride = slot_count(b, self.ty).expect("the variable is complete");
                self.offset = Some(add_scaled(b, self.offset, index, stride));
                self.slots += (count - 1) * stride;
            }
        }
        self
    }

    fn part(&self, b: &mut Builder<'_>, index: u32) -> Target<'a> {
        let index = b.uint(index);
        self.clone().step(b, index)
    }

    /// The load of the leaf, or of its lane if that is constant.
    fn access(&self, b: &Builder<'_>, path: &[u32]) -> Io {
        let leaf = &self.variable.leaves_at(path)[0];
        let io = Io { vertex: self.vertex, offset: self.offset, slots: self.slots, ..leaf.access };
        self.lane.and_then(|lane| b.constant_u32(lane)).map_or(io, |lane| io.lane(b, lane))
    }

    fn run_time_lane(&self, b: &Builder<'_>) -> Option<Id> {
        self.lane.filter(|&lane| b.constant_bits(lane).is_none())
    }

    fn load(&self, b: &mut Builder<'_>, sampling: Option<(Op, Option<Id>)>) -> Id {
        let Some(path) = &self.path else { return b.zero(self.ty) };
        if b.scalar(self.ty).is_none() {
            let parts: Ids =
                (0..b.part_count(self.ty).unwrap_or(0)).map(|index| self.part(b, index).load(b, sampling)).collect();
            return b.emit(Op::CompositeConstruct, self.ty, &parts, &[]);
        }
        let mut io = self.access(b, path);
        if io.op == Op::LoadInterpolatedInput {
            let (op, at) = sampling.unwrap_or((io.semantics.sampling(), None));
            io.barycentric = Some(b.barycentric_at(op, io.semantics, at));
        }
        let value = b.io(&io);
        match self.run_time_lane(b) {
            Some(lane) => b.emit(Op::VectorExtractDynamic, self.ty, &[value, lane], &[]),
            None => value,
        }
    }

    fn store(&self, b: &mut Builder<'_>, mut value: Id) {
        let Some(path) = &self.path else { return };
        if b.scalar(self.ty).is_none() {
            for index in 0..b.part_count(self.ty).unwrap_or(0) {
                let part = b.extract(value, index);
                self.part(b, index).store(b, part);
            }
            return;
        }
        let io = self.access(b, path);
        if let Some(lane) = self.run_time_lane(b) {
            let old = b.io(&io);
            value = b.emit(Op::VectorInsertDynamic, io.ty, &[old, value, lane], &[]);
        }
        let store = io.storing(b, value);
        b.io(&store);
    }
}

/// `sum + index * stride`, in 32 bits.
pub(crate) fn add_scaled(b: &mut Builder<'_>, sum: Option<Id>, mut index: Id, stride: u32) -> Id {
    if b.scalar(b.ty(index)).is_some_and(|scalar| scalar.bits != 32) {
        let ty = b.scalar_type(Scalar::I32);
        index = b.emit(Op::SConvert, ty, &[index], &[]);
    }
    if stride != 1 {
        let stride = b.constant_like(index, stride.into());
        index = b.binary(Op::IMul, index, stride);
    }
    sum.map_or(index, |sum| b.binary(Op::IAdd, sum, index))
}
