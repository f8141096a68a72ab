//! Where the variables of an entry point lie: each scalar or vector in them, with its location and qualifiers.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::cells::{Cell, CellMap};
use crate::Stage;
use crate::grammar::ExecutionModel;
use crate::ir::{BuiltIn, Decoration, Entry, ExecutionMode, Id, Io, Module, Op, Scalar, Semantics, StorageClass};

/// No device has nearly this many locations. A variable past them is left alone.
const MAX_LOCATIONS: u32 = 1024;
const MAX_TYPE_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Input,
    Output,
}

/// A scalar or vector within a variable.
#[derive(Clone, Debug)]
pub(crate) struct Leaf {
    /// The indices that lead to it, after the vertex.
    pub path: SmallVec<[u32; 4]>,
    /// The direct load of all of it, without operands.
    pub access: Io,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub id: Id,
    /// The length of its outer array of vertices or primitives, if it has one.
    pub vertices: Option<Id>,
    /// Its type without that array.
    pub ty: Id,
    /// Sorted by path. If `is_complete` is false, they end where the layout became unknown, and an array with a
    /// specialized length has its default length.
    pub leaves: SmallVec<[Leaf; 1]>,
    pub is_complete: bool,
    /// Where a user's variable starts, even if it is not complete. `None` for built-ins.
    pub location: Option<u32>,
    /// Whether it has cells in common with another variable.
    pub is_aliased: bool,
}

/// The inputs or the outputs of an entry point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interface {
    pub variables: Vec<Variable>,
    /// The variable, leaf and lane that start at each cell.
    cells: CellMap<(u32, u16, u8)>,
}

impl Direction {
    pub fn storage(self) -> StorageClass {
        if self == Direction::Input { StorageClass::Input } else { StorageClass::Output }
    }
}

impl Leaf {
    pub fn cells<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = Cell> + 'a {
        (0..module.lane_count(self.access.ty)).map(|lane| Cell::of(module, &self.access, lane))
    }
}

impl Variable {
    /// Whether intrinsics can stand for its accesses. Built-ins that are not passed between stages stay variables.
    pub fn can_be_lowered(&self) -> bool {
        let is_passed = |built_in: BuiltIn| {
            matches!(built_in, BuiltIn::Position | BuiltIn::PointSize | BuiltIn::Layer | BuiltIn::ViewportIndex)
                || is_compact(built_in)
        };
        self.is_complete
            && !self.is_aliased
            && self.leaves.iter().all(|leaf| leaf.access.built_in.is_none_or(is_passed))
    }

    pub fn cells<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = Cell> + 'a {
        self.leaves.iter().flat_map(|leaf| leaf.cells(module))
    }

    /// The leaves below a path.
    pub fn leaves_at(&self, path: &[u32]) -> &[Leaf] {
        let rest = &self.leaves[self.leaves.partition_point(|leaf| *leaf.path < *path)..];
        &rest[..rest.partition_point(|leaf| leaf.path.starts_with(path))]
    }

    pub fn has(&self, semantics: Semantics) -> bool {
        self.leaves.iter().any(|leaf| leaf.access.semantics.has(semantics))
    }
}

fn is_compact(built_in: BuiltIn) -> bool {
    matches!(
        built_in,
        BuiltIn::ClipDistance | BuiltIn::CullDistance | BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner
    )
}

impl Interface {
    pub fn new(module: &Module, entry: usize, direction: Direction) -> Interface {
        let entry = &module.entries[entry];
        let captures =
            direction == Direction::Output && module.execution_mode(entry.func, ExecutionMode::Xfb).is_some();
        let mut interface = Interface::default();
        let is_ours =
            |&&id: &&Id| module.op(id) == Op::Variable && module.storage_class(id) == Some(direction.storage());
        let ours: SmallVec<[Id; 16]> = entry.interface.iter().filter(is_ours).copied().collect();
        interface.variables.reserve(ours.len());
        // Before SPIR-V 1.4 a variable may be listed twice. A short list is searched faster than a set.
        let mut seen = FxHashSet::default();
        for (position, &id) in ours.iter().enumerate() {
            let is_new = if ours.spilled() { seen.insert(id) } else { !ours[..position].contains(&id) };
            if is_new {
                interface.add(module, Layout { module, entry, direction, captures }.variable(id));
            }
        }
        interface
    }

    fn add(&mut self, module: &Module, mut variable: Variable) {
        let index = self.variables.len() as u32;
        for (leaf, leaf_index) in variable.leaves.iter().zip(0..) {
            for (cell, lane) in leaf.cells(module).zip(0..) {
                if let Some((other, ..)) = self.cells.insert(cell, (index, leaf_index, lane)) {
                    variable.is_aliased = true;
                    self.variables.get_mut(other as usize).into_iter().for_each(|other| other.is_aliased = true);
                }
            }
        }
        self.variables.push(variable);
    }

    /// The positions of the variable and the leaf, and the lane, that start at a cell.
    #[inline]
    pub fn find(&self, cell: Cell) -> Option<(usize, usize, u32)> {
        self.cells.get(cell).map(|(variable, leaf, lane)| (variable as usize, leaf.into(), lane.into()))
    }

    /// Like `find`, also for the second component of a 64-bit lane. The flag says that it is that one.
    pub fn find_covering(&self, module: &Module, cell: Cell) -> Option<((usize, usize, u32), bool)> {
        if let Some(found) = self.find(cell) {
            return Some((found, false));
        }
        let found = self.find(Cell { component: cell.component.checked_sub(1)?, ..cell })?;
        (module.scalar(self.variables[found.0].leaves[found.1].access.ty)?.bits == 64).then_some((found, true))
    }

    pub fn leaf_at(&self, cell: Cell) -> Option<&Leaf> {
        self.find(cell).map(|(variable, leaf, _)| &self.variables[variable].leaves[leaf])
    }
}

/// The locations that a type takes, if they can be counted.
pub(crate) fn slot_count(module: &Module, ty: Id) -> Option<u32> {
    let mut total: u32 = 0;
    let mut pending: SmallVec<[(Id, u32); 4]> = smallvec::smallvec![(ty, 1)];
    // Enough for every type on the way to every leaf of a complete variable.
    for _ in 0..(MAX_TYPE_DEPTH + 2) * (MAX_LOCATIONS as usize + 2) {
        let Some((ty, copies)) = pending.pop() else { return Some(total) };
        match module.op(ty) {
            Op::TypeStruct => pending.extend(module.args(ty).map(|member| (member, copies))),
            Op::TypeArray | Op::TypeMatrix => {
                pending.push((module.arg(ty, 0), copies.checked_mul(module.part_count(ty)?)?))
            }
            _ => {
                let slots = (module.scalar(ty)?.components() * module.lane_count(ty)).div_ceil(4);
                total = total.checked_add(copies.checked_mul(slots)?)?;
            }
        }
    }
    None
}

struct Layout<'a> {
    module: &'a Module,
    entry: &'a Entry,
    direction: Direction,
    captures: bool,
}

impl Layout<'_> {
    fn variable(&self, id: Id) -> Variable {
        let module = self.module;
        let whole = module.pointee(id).unwrap_or(Id::NONE);
        let mut access = Io::new(Op::Nop, whole, u32::MAX);
        self.qualify(&mut access, id, None);
        let is_arrayed = module.op(whole) == Op::TypeArray && self.is_arrayed(&access);
        let ty = if is_arrayed { module.arg(whole, 0) } else { whole };
        access.ty = ty;
        let mut variable = Variable {
            id,
            vertices: is_arrayed.then(|| module.arg(whole, 1)),
            ty,
            leaves: SmallVec::new(),
            is_complete: true,
            location: None,
            is_aliased: false,
        };
        let is_laid_out = !self.is_unknown(id) && self.walk(&mut variable, &mut SmallVec::new(), access).is_some();
        variable.is_complete &= is_laid_out;
        let block = module.innermost_element(ty);
        let places = module.annotations(id).iter().chain(module.annotations(block));
        variable.location = places.filter(|found| found.kind == Decoration::Location).map(|found| found.value()).min();
        variable
    }

    fn is_arrayed(&self, access: &Io) -> bool {
        let block = self.module.innermost_element(access.ty);
        let members_are = |kind: Decoration| self.module.member_decoration(block, 0, kind).is_some();
        let is_patch = access.semantics.has(Semantics::PATCH) || members_are(Decoration::Patch);
        let is_per_patch = |built_in: BuiltIn| matches!(built_in, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner);
        match (self.entry.stage, self.direction) {
            (Stage::TessControl, _) | (Stage::TessEvaluation | Stage::Geometry, Direction::Input) => {
                !is_patch && !access.built_in.is_some_and(is_per_patch)
            }
            (Stage::Mesh, Direction::Output) => true,
            (Stage::Fragment, Direction::Input) => {
                access.semantics.has(Semantics::PER_VERTEX) || members_are(Decoration::PerVertexKHR)
            }
            _ => false,
        }
    }

    /// Applies the decorations of a variable, or of a member of a struct.
    fn qualify(&self, access: &mut Io, target: Id, member: Option<u32>) {
        if member.is_none() && self.module.has_decoration(target, Decoration::RelaxedPrecision) {
            access.semantics |= Semantics::RELAXED;
        }
        for annotation in self.module.annotations(target).iter().filter(|found| found.member == member) {
            let value = annotation.value();
            match annotation.kind {
                Decoration::Location => access.location = value,
                Decoration::Component => access.component = value,
                Decoration::Stream => access.stream = value,
                Decoration::BuiltIn => (access.built_in, access.location) = (Some(BuiltIn(value)), 0),
                Decoration::Index if value == 1 => access.semantics |= Semantics::SECOND_SOURCE,
                Decoration::Offset if self.captures => access.semantics |= Semantics::CAPTURED,
                kind => {
                    access.semantics |=
                        QUALIFIERS.iter().find(|pair| pair.1 == kind).map_or(Semantics::NONE, |pair| pair.0)
                }
            }
        }
    }

    /// Adds the leaves of `access.ty`, which starts at `access`. Returns the location that follows them.
    fn walk(&self, variable: &mut Variable, path: &mut SmallVec<[u32; 4]>, mut access: Io) -> Option<u32> {
        let (module, ty) = (self.module, access.ty);
        if path.len() > MAX_TYPE_DEPTH || variable.leaves.len() > MAX_LOCATIONS as usize {
            return None;
        }
        if let Some(scalar) = module.scalar(ty) {
            return self.leaf(variable, path, access, scalar);
        }
        if access.built_in.is_some_and(is_compact) && module.op(ty) == Op::TypeArray {
            access.semantics |= Semantics::COMPACT;
        }
        let mut location = access.location;
        variable.is_complete &= module.part_count(ty).is_some();
        let default_length = || {
            let length = module.args(ty).nth(1).filter(|&length| module.op(length) == Op::SpecConstant)?;
            module.literals(length).first().copied()
        };
        for index in 0..module.part_count(ty).or_else(default_length).filter(|&count| count > 0)? {
            let mut part = Io { ty: module.part_type(ty, index)?, location, ..access };
            if module.op(ty) == Op::TypeStruct {
                self.qualify(&mut part, ty, Some(index));
            } else if access.semantics.has(Semantics::COMPACT) {
                (part.location, part.component) = (index / 4, index % 4);
            }
            path.push(index);
            location = self.walk(variable, path, part)?;
            path.pop();
        }
        Some(location)
    }

    fn leaf(&self, variable: &mut Variable, path: &[u32], mut access: Io, scalar: Scalar) -> Option<u32> {
        let end = access.component.saturating_add(scalar.components() * self.module.lane_count(access.ty));
        let fits = end <= 4 || access.component == 0 && scalar.bits == 64 && end <= 8;
        let is_mixed =
            variable.leaves.first().is_some_and(|first| first.access.built_in.is_some() != access.built_in.is_some());
        if access.location >= MAX_LOCATIONS || !fits || is_mixed {
            return None;
        }
        match access.built_in {
            Some(BuiltIn::Position) if self.direction == Direction::Output => access.semantics |= Semantics::INVARIANT,
            Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) => access.semantics |= Semantics::PATCH,
            _ => {}
        }
        let is_per_primitive = access.semantics.has(Semantics::PER_PRIMITIVE);
        let interpolates = self.entry.stage == Stage::Fragment && scalar.is_float() && scalar.bits < 64;
        access.op = match (self.direction, variable.vertices.is_some()) {
            (Direction::Output, true) if is_per_primitive => Op::LoadPerPrimitiveOutput,
            (Direction::Output, true) => Op::LoadPerVertexOutput,
            (Direction::Output, false) => Op::LoadOutput,
            (Direction::Input, true) => Op::LoadPerVertexInput,
            (Direction::Input, false) if is_per_primitive => Op::LoadPerPrimitiveInput,
            (Direction::Input, false) if interpolates && !access.semantics.has(Semantics::FLAT) => {
                Op::LoadInterpolatedInput
            }
            (Direction::Input, false) => Op::LoadInput,
        };
        variable.leaves.push(Leaf { path: SmallVec::from_slice(path), access });
        Some(access.location + end.div_ceil(4))
    }

    /// Whether a vendor's decoration changes how the variable is laid out or read.
    fn is_unknown(&self, variable: Id) -> bool {
        let block = self.module.innermost_element(self.module.pointee(variable).unwrap_or(Id::NONE));
        let is_nv_mesh = matches!(self.entry.model, ExecutionModel::MeshNV | ExecutionModel::TaskNV);
        self.module.annotations(variable).iter().chain(self.module.annotations(block)).any(|found| match found.kind {
            Decoration::ExplicitInterpAMD | Decoration::PassthroughNV | Decoration::Volatile => true,
            Decoration::PerViewNV | Decoration::PerTaskNV => is_nv_mesh,
            _ => false,
        })
    }
}

/// The decorations that stand for one bit of [`Semantics`] each.
pub(crate) const QUALIFIERS: [(Semantics, Decoration); 9] = [
    (Semantics::PATCH, Decoration::Patch),
    (Semantics::PER_PRIMITIVE, Decoration::PerPrimitiveEXT),
    (Semantics::FLAT, Decoration::Flat),
    (Semantics::NO_PERSPECTIVE, Decoration::NoPerspective),
    (Semantics::CENTROID, Decoration::Centroid),
    (Semantics::SAMPLE, Decoration::Sample),
    (Semantics::PER_VERTEX, Decoration::PerVertexKHR),
    (Semantics::RELAXED, Decoration::RelaxedPrecision),
    (Semantics::INVARIANT, Decoration::Invariant),
];
