//! The table of scalar lanes between producers and consumers, which every linking step reads and edits.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Options;
use super::groups::Group;
use super::pipeline::Chain;
use super::shader::{Shader, Stages};
use super::survey::Access;
use crate::Stage;
use crate::io::{Cell, Direction, Leaf, Variable};
use crate::ir::{self, BuiltIn, Capability, Decoration, Id, Io, Module, Op, Scalar, Semantics};
use crate::report::{Fate, Reason};

/// Lanes that code motion adds are numbered from here until they are packed.
const FIRST_MOVED_LOCATION: u32 = 1 << 16;

/// What lanes must have in common to share a slot or to stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Class {
    /// The fragment stage's interpolation, and whether it is per patch or per primitive.
    pub semantics: Semantics,
    pub stream: u32,
    /// 16-bit values mix with no other type.
    pub narrow: Option<Scalar>,
}

impl Class {
    /// Whether its values arrive at a fragment as a blend of those of the vertices.
    pub fn is_interpolated(&self, is_rasterized: bool) -> bool {
        is_rasterized && !self.semantics.has(Semantics::FLAT | Semantics::PER_VERTEX)
    }
}

/// Where a lane was declared: in which shader's variable, leaf and lane of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    pub shader: usize,
    pub direction: Direction,
    pub variable: usize,
    pub leaf: usize,
    pub index: u32,
}

/// How the shaders use a lane now.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uses {
    pub is_read: bool,
    pub is_read_back: bool,
    pub is_reinterpolated: bool,
    /// Whether a consumer reads it with the other signedness.
    pub is_retyped: bool,
    /// Why its own variable cannot be taken apart, if it cannot.
    pub hold: Option<Reason>,
    /// Whether a producer may write it other than by a direct store.
    pub has_hidden_stores: bool,
    /// Whether a consumer may read it other than by a direct load.
    pub has_hidden_loads: bool,
    /// Whether a stage can only load, store and convert its 16-bit type.
    pub is_storage_only: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Lane {
    pub cell: Cell,
    pub scalar: Scalar,
    pub class: Class,
    /// For a lane that code motion added, that of a lane that it came from.
    pub origin: Origin,
    /// Built-ins and added lanes have none.
    pub group: Option<usize>,
    /// Of `RELAXED`, `INVARIANT` and `CAPTURED`, what its declarations say.
    pub qualifiers: Semantics,
    /// Whether the shaders that share the boundary declare it differently.
    pub is_disputed: bool,
    /// Whether all vertices of a primitive have the same value, so that any interpolation will do.
    pub is_convergent: bool,
    /// Whether a later stage makes a position or an invariant output of it.
    pub feeds_invariant: bool,
    pub uses: Uses,
    /// What took its place in the consumers, if anything did.
    pub fate: Option<Fate>,
    pub twin: Option<usize>,
    /// Why code motion left it.
    pub reason: Reason,
}

impl Lane {
    pub fn is_moved(&self) -> bool {
        self.cell.location >= FIRST_MOVED_LOCATION
    }

    pub fn is_needed(&self) -> bool {
        self.uses.is_read || self.uses.is_read_back
    }
}

/// What a producer stores in a lane, in program order: the site and the value.
pub(super) type Stores = SmallVec<[(u32, ir::Lane); 1]>;

#[derive(Clone)]
pub(super) struct Boundary {
    pub producers: Vec<usize>,
    pub consumers: Vec<usize>,
    /// The pairs that meet in some pipeline.
    pub edges: Vec<(usize, usize)>,
    pub is_rasterized: bool,
    /// From this location on everything stays as it is, for this reason.
    pub ceiling: Option<(u32, Reason)>,
    /// The lane that keeps per-sample shading on, if one must.
    pub sample_keeper: Option<usize>,
    pub lanes: Vec<Lane>,
    pub groups: Vec<Group>,
    index: FxHashMap<Cell, usize>,
    next_moved_location: u32,
}

impl Boundary {
    /// The boundaries of all pipelines, earliest first. Stages that meet, also through others, share one.
    pub fn between(stages: &Stages, chains: &[Chain], options: &Options) -> Vec<Boundary> {
        let count: usize = stages.shaders.len();
        // Shader `n` has its outputs at `n` and its inputs at `count + n`.
        let mut leaders: Vec<usize> = (0..2 * count).collect();
        let mut edges: Vec<(usize, usize)> = Vec::new();
        let mut is_open: Vec<bool> = vec![false; count];
        for chain in chains {
            for (producer, consumer) in chain.boundaries(stages) {
                match consumer {
                    Some(consumer) => edges.push((producer, consumer)),
                    None => {
                        is_open[producer] |=
                            !options.no_fragment || stages.shaders[producer].stage == Stage::TessControl
                    }
                }
            }
        }
        edges.sort_unstable();
        edges.dedup();
        for &(producer, consumer) in &edges {
            let (left, right): (usize, usize) =
                (leader(&mut leaders, producer), leader(&mut leaders, count + consumer));
            leaders[left.max(right)] = left.min(right);
        }
        let mut boundaries: Vec<Boundary> = Vec::new();
        let mut of_leader: FxHashMap<usize, usize> = FxHashMap::default();
        for producer in stages.last_first().into_iter().rev().filter(|&shader| stages.shaders[shader].has_varyings()) {
            let index: usize = *of_leader.entry(leader(&mut leaders, producer)).or_insert(boundaries.len());
            boundaries.extend((index == boundaries.len()).then(Boundary::empty));
            boundaries[index].producers.push(producer);
            if is_open[producer] {
                boundaries[index].ceiling = Some((0, Reason::NoConsumer));
            }
        }
        for &(producer, consumer) in &edges {
            let boundary: &mut Boundary = &mut boundaries[of_leader[&leader(&mut leaders, producer)]];
            boundary.edges.push((producer, consumer));
            boundary.consumers.push(consumer);
        }
        // A consumer that also starts a pipeline has a producer that is not known.
        let heads: Vec<usize> = chains.iter().filter_map(|chain| chain.shaders.first().copied()).collect();
        for boundary in &mut boundaries {
            boundary.consumers.sort_unstable();
            boundary.consumers.dedup();
            if boundary.consumers.iter().any(|consumer| heads.contains(consumer)) {
                boundary.ceiling = Some((0, Reason::SharedStage));
            }
            let ends: bool =
                chains.iter().any(|chain| chain.shaders.last().is_some_and(|last| boundary.producers.contains(last)));
            boundary.declare_lanes(stages, ends);
        }
        boundaries
    }

    fn empty() -> Boundary {
        Boundary {
            producers: Vec::new(),
            consumers: Vec::new(),
            edges: Vec::new(),
            is_rasterized: false,
            ceiling: None,
            sample_keeper: None,
            lanes: Vec::new(),
            groups: Vec::new(),
            index: FxHashMap::default(),
            next_moved_location: FIRST_MOVED_LOCATION,
        }
    }

    /// The producers' outputs and then the consumers' inputs.
    pub fn sides(&self) -> Vec<(usize, Direction)> {
        let outputs = self.producers.iter().map(|&shader| (shader, Direction::Output));
        outputs.chain(self.consumers.iter().map(|&shader| (shader, Direction::Input))).collect()
    }

    fn declare_lanes(&mut self, stages: &Stages, ends_a_pipeline: bool) {
        self.is_rasterized = self.consumers.iter().any(|&consumer| stages.shaders[consumer].stage == Stage::Fragment);
        for (shader, direction) in self.sides() {
            let (module, found): (&Module, &Shader) = stages.get(shader);
            if found.is_entangled {
                self.lower_ceiling(0, Reason::SharedStage);
            } else if found.stage == Stage::Geometry && module.has_capability(Capability::GeometryShaderPassthroughNV) {
                self.lower_ceiling(0, Reason::Passthrough);
            }
            for variable in found.side(direction).variables.iter().filter(|variable| !variable.is_complete) {
                let is_specialized: bool = module
                    .type_contains(variable.ty, |ty| module.op(ty) == Op::TypeArray && module.part_count(ty).is_none());
                let reason: Reason = if is_specialized { Reason::SpecializedLength } else { Reason::Escapes };
                variable.location.into_iter().for_each(|location| self.lower_ceiling(location, reason));
            }
        }
        let has_hidden_built_ins = |&consumer: &usize| {
            let shader: &Shader = &stages.shaders[consumer];
            shader.inputs.variables.iter().any(|variable| {
                variable.location.is_none() && variable.vertices.is_some() && !variable.can_be_lowered()
            })
        };
        let links_built_ins: bool = !self.is_rasterized
            && !ends_a_pipeline
            && self.ceiling.is_none()
            && !self.consumers.iter().any(has_hidden_built_ins);
        let mut classified: Vec<bool> = Vec::new();
        for (shader, direction) in self.sides() {
            let (module, found): (&Module, &Shader) = stages.get(shader);
            for (variable_index, variable) in found.side(direction).variables.iter().enumerate() {
                for (leaf_index, leaf) in variable.leaves.iter().enumerate() {
                    if leaf.access.built_in.is_some_and(|built_in| !links_built_ins || !is_for_next_stage(built_in)) {
                        continue;
                    }
                    for (cell, index) in leaf.cells(module).zip(0..) {
                        let origin: Origin =
                            Origin { shader, direction, variable: variable_index, leaf: leaf_index, index };
                        let lane: usize = self.declare(module, leaf, cell, origin);
                        classified.resize(self.lanes.len(), false);
                        if found.stage == Stage::Fragment {
                            self.lanes[lane].classify(&leaf.access, std::mem::replace(&mut classified[lane], true));
                        }
                    }
                }
            }
        }
        if self.is_rasterized {
            // What only another kind of stage reads, or only the producer, must not be taken for interpolated.
            self.lanes
                .iter_mut()
                .zip(classified)
                .filter(|pair| !pair.1)
                .for_each(|pair| pair.0.class.semantics |= Semantics::FLAT);
        }
        self.groups = Group::form(stages, self);
    }

    fn lower_ceiling(&mut self, location: u32, reason: Reason) {
        self.ceiling = self.ceiling.filter(|old| old.0 <= location).or(Some((location, reason)));
    }

    fn declare(&mut self, module: &Module, leaf: &Leaf, cell: Cell, origin: Origin) -> usize {
        let scalar: Scalar = module.scalar(leaf.access.ty).expect("a leaf is a scalar or vector");
        let semantics: Semantics = leaf.access.semantics;
        let class: Class = Class {
            semantics: semantics & (Semantics::PATCH | Semantics::PER_PRIMITIVE),
            stream: leaf.access.stream,
            narrow: (scalar.bits < 32).then_some(scalar),
        };
        let index: usize = *self.index.entry(cell).or_insert(self.lanes.len());
        if index == self.lanes.len() {
            self.lanes.push(Lane {
                cell,
                scalar,
                class,
                origin,
                group: None,
                qualifiers: Semantics::RELAXED,
                is_disputed: false,
                is_convergent: false,
                feeds_invariant: false,
                uses: Uses::default(),
                fate: None,
                twin: None,
                reason: Reason::Independent,
            });
        }
        let lane: &mut Lane = &mut self.lanes[index];
        if !semantics.has(Semantics::RELAXED) {
            lane.qualifiers = lane.qualifiers.without(Semantics::RELAXED);
        }
        if origin.direction == Direction::Output {
            lane.qualifiers |= semantics & (Semantics::INVARIANT | Semantics::CAPTURED);
            lane.is_disputed |= lane.scalar != scalar || lane.class != class;
        }
        index
    }

    /// Adds lanes that are to cross as one vector, named after `model`.
    pub fn add_moved(&mut self, model: usize, class: Class, scalar: Scalar, count: usize) -> std::ops::Range<usize> {
        let first: usize = self.lanes.len();
        for component in (0..count as u32).map(|lane| lane * scalar.components()) {
            let model: &Lane = &self.lanes[model];
            let cell: Cell =
                Cell { location: self.next_moved_location + component / 4, component: component % 4, ..model.cell };

            let lane: Lane = Lane { cell, scalar, class, group: None, qualifiers: Semantics::NONE, ..model.clone() };
            self.index.insert(cell, self.lanes.len());
            self.lanes.push(Lane { is_convergent: false, fate: None, twin: None, reason: Reason::Moved, ..lane });
        }
        self.next_moved_location += 2;
        first..self.lanes.len()
    }

    pub fn find(&self, cell: Cell) -> Option<usize> {
        self.index.get(&cell).copied()
    }

    /// The lane that one lane of a direct access touches.
    pub fn lane_of(&self, module: &Module, io: &Io, lane: u32) -> Option<usize> {
        self.find(Cell::of(module, io, lane))
    }

    /// Why a lane stays in its variable, if it does.
    pub fn hold(&self, lane: usize) -> Option<Reason> {
        let lane: &Lane = &self.lanes[lane];
        self.groups[lane.group?].hold.map(|_| lane.uses.hold.unwrap_or(Reason::Neighbour))
    }

    /// Whether a consumer reads a lane only in ways that can be replaced, and what producers store in it is known.
    pub fn is_transparent(&self, lane: usize) -> bool {
        let found: &Lane = &self.lanes[lane];
        found.uses.is_read
            && found.fate.is_none()
            && !found.uses.has_hidden_stores
            && !found.uses.has_hidden_loads
            && found.cell.built_in.is_none()
    }

    /// Brings each lane's `uses`, and the holds of the groups, up to date with the shaders' surveys.
    pub fn refresh(&mut self, stages: &Stages) {
        for lane in &mut self.lanes {
            lane.uses =
                Uses { hold: lane.qualifiers.has(Semantics::CAPTURED).then_some(Reason::Captured), ..Uses::default() };
        }
        for (shader, direction) in self.sides() {
            let (module, found): (&Module, &Shader) = stages.get(shader);
            for access in found.accesses.iter().filter(|access| access.io.is_input() == (direction == Direction::Input))
            {
                self.note_access(module, found, access);
            }
            for variable in &found.side(direction).variables {
                if found.unlowered.contains(&variable.id) || variable.is_aliased {
                    self.note_unlowered(module, variable, direction);
                }
            }
        }
        Group::refresh(self);
        self.choose_sample_keeper(stages);
    }

    fn note_access(&mut self, module: &Module, shader: &Shader, access: &Access) {
        let is_narrow: bool = module.scalar(access.io.ty).is_some_and(|scalar| !module.can_compute_with(scalar));
        let is_explicit: bool = access.io.barycentric.is_some_and(|at| module.op(at) != access.io.semantics.sampling());
        let hold: Option<Reason> = match access.io.offset {
            Some(_) if is_narrow => Some(Reason::NarrowStorage),
            Some(_) if !access.io.is_input() && !shader.flushes => Some(Reason::SharedIndexed),
            Some(_) => Some(Reason::RunTimeIndex),
            None => None,
        };
        for (_, cell) in access.cells(module) {
            let Some(lane) = self.find(cell) else { continue };
            let Lane { uses, scalar, .. } = &mut self.lanes[lane];
            uses.is_retyped |= module.scalar(access.io.ty) != Some(*scalar);
            uses.hold = uses.hold.filter(|&old| old != Reason::RunTimeIndex).or(hold).or(uses.hold);
            uses.is_reinterpolated |= is_explicit;
            uses.is_read |= access.io.is_input();
            uses.is_read_back |= access.io.op.is_output_load();
            uses.has_hidden_loads |= access.io.is_input() && (hold.is_some() || is_narrow);
            uses.has_hidden_stores |= access.is_store() && hold.is_some();
            uses.is_storage_only |= is_narrow;
        }
    }

    fn note_unlowered(&mut self, module: &Module, variable: &Variable, direction: Direction) {
        for cell in variable.leaves.iter().flat_map(|leaf| leaf.cells(module)) {
            let Some(lane) = self.find(cell) else { continue };
            let uses: &mut Uses = &mut self.lanes[lane].uses;
            uses.hold = Some(Reason::Escapes);
            uses.is_read |= direction == Direction::Input;
            uses.has_hidden_loads |= direction == Direction::Input;
            uses.has_hidden_stores |= direction == Direction::Output;
        }
    }

    /// A `Sample` input may switch per-sample shading on, so one stays unless a built-in does the same.
    fn choose_sample_keeper(&mut self, stages: &Stages) {
        let is_sampled = |lane: &Lane| lane.class.semantics.has(Semantics::SAMPLE);
        let lists_sample_id = |&consumer: &usize| {
            let (module, shader): (&Module, &Shader) = stages.get(consumer);
            let built_in = |&id: &Id| module.decoration(id, Decoration::BuiltIn).map(BuiltIn);
            module.entries[shader.entry]
                .interface
                .iter()
                .filter_map(built_in)
                .any(|found| matches!(found, BuiltIn::SampleId | BuiltIn::SamplePosition))
        };
        let first: Option<usize> =
            self.lanes.iter().position(is_sampled).filter(|_| !self.consumers.iter().all(lists_sample_id));
        self.sample_keeper = first
            .map(|first| self.lanes.iter().position(|lane| is_sampled(lane) && lane.uses.is_read).unwrap_or(first));
    }

    /// What one producer stores directly in each lane.
    pub fn stores(&self, stages: &Stages, producer: usize) -> Vec<Stores> {
        let (module, shader): (&Module, &Shader) = stages.get(producer);
        let mut stores: Vec<Stores> = vec![Stores::new(); self.lanes.len()];
        for access in shader.accesses.iter().filter(|access| access.io.offset.is_none()) {
            let Some(value) = access.io.value else { continue };
            for index in access.lane_indices() {
                if let Some(lane) = self.lane_of(module, &access.io, index) {
                    stores[lane].push((access.site, module.source_of(ir::Lane::new(module.resolve(value), index))));
                }
            }
        }
        stores
    }

    /// The load of one lane by a consumer, from the vertex and at the position of another load.
    pub fn load_like(&self, module: &mut Module, lane: usize, model: &Io) -> Io {
        let Lane { cell, scalar, .. } = self.lanes[lane];
        Io { ty: module.scalar_type(scalar), location: cell.location, component: cell.component, ..*model }
    }
}

impl Lane {
    fn classify(&mut self, input: &Io, is_classified: bool) {
        let mut semantics: Semantics = input.semantics & Semantics::INTERPOLATION;
        if semantics.has(Semantics::PER_VERTEX) {
            semantics = Semantics::PER_VERTEX;
        } else if input.op != Op::LoadInterpolatedInput {
            semantics = Semantics::FLAT | semantics & Semantics::SAMPLE;
        }
        semantics |= (input.semantics | self.class.semantics) & Semantics::PER_PRIMITIVE;
        self.is_disputed |= is_classified && self.class.semantics != semantics;
        self.class.semantics = semantics;
    }
}

/// Whether a built-in matters only to the stage that follows, as long as that is not the rasterizer.
fn is_for_next_stage(built_in: BuiltIn) -> bool {
    matches!(built_in, BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance)
}

fn leader(leaders: &mut [usize], mut member: usize) -> usize {
    while leaders[member] != member {
        leaders[member] = leaders[leaders[member]];
        member = leaders[member];
    }
    member
}
