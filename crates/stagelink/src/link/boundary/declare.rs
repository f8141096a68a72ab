//! Finds the boundaries of the pipelines, and enters the lanes that their shaders declare.

use super::{Boundary, Class, FIRST_MOVED_LOCATION, Lane, Origin, Relaxed, Uses};
use crate::Stage;
use crate::io::{Cell, CellMap, Direction, Leaf};
use crate::ir::{BuiltIn, Capability, Io, Module, Op, Semantics};
use crate::link::groups::Group;
use crate::link::pipeline::Chain;
use crate::link::stages::Stages;
use crate::link::{Options, Target};
use crate::report::Reason;
use crate::semantics::stage::has_varyings;

impl Boundary {
    /// The boundaries of all pipelines, earliest first. Stages that meet, also through others, share one.
    pub fn between(stages: &Stages, chains: &[Chain], options: &Options) -> Vec<Boundary> {
        let count = stages.shaders.len();
        // Shader `n` has its outputs at `n` and its inputs at `count + n`.
        let mut leaders: Vec<usize> = (0..2 * count).collect();
        let mut edges = Vec::new();
        let mut is_last = vec![false; count];
        for chain in chains {
            for (producer, consumer) in chain.boundaries(stages) {
                match consumer {
                    Some(consumer) => edges.push((producer, consumer)),
                    None => is_last[producer] = true,
                }
            }
        }
        edges.sort_unstable();
        edges.dedup();
        for &(producer, consumer) in &edges {
            let (left, right) = (leader(&mut leaders, producer), leader(&mut leaders, count + consumer));
            leaders[left.max(right)] = left.min(right);
        }
        let mut boundaries = Vec::new();
        let mut of_leader = vec![None; count];
        for producer in
            stages.last_first().into_iter().rev().filter(|&shader| has_varyings(stages.shaders[shader].stage))
        {
            let index = *of_leader[leader(&mut leaders, producer)].get_or_insert(boundaries.len());
            boundaries.extend((index == boundaries.len()).then(Boundary::empty));
            boundaries[index].producers.push(producer);
            if is_last[producer] && (!options.no_fragment || stages.shaders[producer].stage == Stage::TessControl) {
                boundaries[index].ceiling = Some((0, Reason::NoConsumer));
            }
        }
        for &(producer, consumer) in &edges {
            let index = of_leader[leader(&mut leaders, producer)].expect("each producer has a boundary");
            let boundary = &mut boundaries[index];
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
            let ends = boundary.producers.iter().any(|&producer| is_last[producer]);
            boundary.declare_lanes(stages, ends, options.target);
        }
        boundaries
    }

    fn empty() -> Boundary {
        Boundary {
            producers: Vec::new(),
            consumers: Vec::new(),
            edges: Vec::new(),
            is_rasterized: false,
            is_fast_math: false,
            ceiling: None,
            sample_keeper: None,
            lanes: Vec::with_capacity(24),
            groups: Vec::new(),
            index: CellMap::default(),
            surveyed: None,
            next_moved_location: FIRST_MOVED_LOCATION,
        }
    }

    fn declare_lanes(&mut self, stages: &Stages, ends_a_pipeline: bool, target: Target) {
        self.is_rasterized = self.consumers.iter().any(|&consumer| stages.shaders[consumer].stage == Stage::Fragment);
        for (shader, direction) in self.sides() {
            let (module, found) = stages.get(shader);
            if found.is_entangled {
                self.lower_ceiling(0, Reason::SharedStage);
            } else if found.stage == Stage::Geometry && module.has_capability(Capability::GeometryShaderPassthroughNV) {
                self.lower_ceiling(0, Reason::Passthrough);
            }
            for variable in found.side(direction).variables.iter().filter(|variable| !variable.is_complete) {
                let is_specialized = module
                    .type_contains(variable.ty, |ty| module.op(ty) == Op::TypeArray && module.part_count(ty).is_none());
                let reason = if is_specialized { Reason::SpecializedLength } else { Reason::Escapes };
                variable.location.into_iter().for_each(|location| self.lower_ceiling(location, reason));
            }
        }
        let has_hidden_built_ins = |&consumer: &usize| {
            let shader = &stages.shaders[consumer];
            shader.inputs.variables.iter().any(|variable| {
                variable.location.is_none() && variable.vertices.is_some() && !variable.can_be_lowered()
            })
        };
        let links_built_ins = !self.is_rasterized
            && !ends_a_pipeline
            && self.ceiling.is_none()
            && !self.consumers.iter().any(has_hidden_built_ins);
        let mut classified = Vec::with_capacity(64);
        for (shader, direction) in self.sides() {
            let (module, found) = stages.get(shader);
            for (variable_index, variable) in found.side(direction).variables.iter().enumerate() {
                for (leaf_index, leaf) in variable.leaves.iter().enumerate() {
                    if leaf
                        .access
                        .built_in
                        .is_some_and(|built_in| !links_built_ins || !is_for_next_stage(built_in, target))
                    {
                        continue;
                    }
                    for (cell, index) in leaf.cells(module).zip(0..) {
                        let origin = Origin { shader, direction, variable: variable_index, leaf: leaf_index, index };
                        let lane = self.declare(module, leaf, cell, origin);
                        self.lanes[lane].feeds_invariant |= direction == Direction::Output
                            && found.invariant_outputs.contains(cell.location, cell.component);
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
        let scalar = module.scalar(leaf.access.ty).expect("a leaf is a scalar or vector");
        let semantics = leaf.access.semantics;
        // A lane that became `Invariant` with its slot might be rounded otherwise, and a later position with it.
        let invariance = if self.is_rasterized { Semantics::NONE } else { Semantics::INVARIANT };
        let class = Class {
            semantics: semantics & (Semantics::PATCH | Semantics::PER_PRIMITIVE | invariance),
            stream: leaf.access.stream,
            narrow: (scalar.bits < 32).then_some(scalar),
        };
        let index = self.find(cell).unwrap_or(self.lanes.len());
        if index == self.lanes.len() {
            self.index.insert(cell, index as u32);
            self.lanes.push(Lane {
                cell,
                scalar,
                class,
                origin,
                group: None,
                qualifiers: Semantics::NONE,
                relaxed: Relaxed::EVERYWHERE,
                is_disputed: false,
                is_convergent: false,
                feeds_invariant: false,
                uses: Uses::default(),
                fate: None,
                twin: None,
                reason: Reason::Read,
            });
        }
        let lane = &mut self.lanes[index];
        if origin.direction == Direction::Input {
            lane.relaxed.input &= semantics.has(Semantics::RELAXED);
        } else {
            lane.relaxed.output &= semantics.has(Semantics::RELAXED);
            lane.qualifiers |= semantics & (Semantics::INVARIANT | Semantics::CAPTURED);
            lane.is_disputed |= lane.scalar != scalar || lane.class != class;
        }
        index
    }
}

impl Lane {
    fn classify(&mut self, input: &Io, is_classified: bool) {
        let mut semantics = input.semantics & Semantics::INTERPOLATION;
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
fn is_for_next_stage(built_in: BuiltIn, target: Target) -> bool {
    match built_in {
        // OpenGL reflects only active attributes, and counts those that feed a position as active, read or not.
        BuiltIn::Position => target != Target::OpenGl,
        _ => matches!(built_in, BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance),
    }
}

fn leader(leaders: &mut [usize], mut member: usize) -> usize {
    while leaders[member] != member {
        leaders[member] = leaders[leaders[member]];
        member = leaders[member];
    }
    member
}
