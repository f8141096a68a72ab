//! Finds the boundaries of the pipelines, and enters the lanes that their shaders declare.

use index_vec::{IndexVec, index_vec};

use super::{Boundary, Class, Decision, FIRST_MOVED_LOCATION, Frozen, Group, Lane, Origin, Pin, Relaxed, Uses};
use crate::Stage;
use crate::analysis::UnionFind;
use crate::io::{Cell, CellMap, Direction, Leaf};
use crate::ir::{BuiltIn, Capability, Io, Module, Op, Semantics};
use crate::link::abilities::Abilities;
use crate::link::ids::{BoundaryId, LaneId, ShaderId};
use crate::link::request::Pipeline;
use crate::link::stage::Stages;
use crate::semantics::stage::has_varyings;

impl Boundary {
    /// The boundaries of all pipelines, earliest first. Stages that meet, also through others, share one.
    pub fn between(
        stages: &Stages,
        pipelines: &[Pipeline<'_>],
        abilities: Abilities,
    ) -> IndexVec<BoundaryId, Boundary> {
        let pairs =
            |producer: ShaderId| stages[producer].consumers.iter().flatten().map(move |&consumer| (producer, consumer));
        let mut edges: Vec<(ShaderId, ShaderId)> = stages.ids().flat_map(pairs).collect();
        edges.sort_unstable();
        edges.dedup();
        // Shader `n` has its outputs at `n` and its inputs at `count + n`.
        let count = stages.ids().len();
        let mut sides = UnionFind::new(2 * count);
        for &(producer, consumer) in &edges {
            sides.union(producer.index(), count + consumer.index());
        }
        let mut boundaries: IndexVec<BoundaryId, Boundary> = IndexVec::new();
        let mut of_set = vec![None; count];
        for producer in stages.last_first().into_iter().rev().filter(|&shader| has_varyings(stages[shader].stage)) {
            let id = *of_set[sides.find(producer.index())].get_or_insert_with(|| boundaries.push(Boundary::empty()));
            boundaries[id].producers.push(producer);
            if stages[producer].has_unknown_consumer {
                boundaries[id].frozen = Some(Frozen { from: 0, pin: Pin::NoConsumer });
            }
        }
        for &(producer, consumer) in &edges {
            let boundary = &mut boundaries[of_set[sides.find(producer.index())].expect("each producer has a boundary")];
            boundary.edges.push((producer, consumer));
            boundary.consumers.push(consumer);
        }
        let mut is_first: IndexVec<ShaderId, bool> = index_vec![false; count];
        pipelines.iter().filter_map(|pipeline| pipeline.shaders.first()).for_each(|&first| is_first[first] = true);
        for boundary in &mut boundaries {
            boundary.consumers.sort_unstable();
            boundary.consumers.dedup();
            // A consumer that also starts a pipeline has a producer that is not known.
            if boundary.consumers.iter().any(|&consumer| is_first[consumer]) {
                boundary.frozen = Some(Frozen { from: 0, pin: Pin::SharedStage });
            }
            boundary.is_rasterized =
                boundary.consumers.iter().any(|&consumer| stages[consumer].stage == Stage::Fragment);
            boundary.keeps_wide_apart = abilities.is_translated;
            boundary.freeze_unknown_layouts(stages);
            boundary.declare_lanes(stages, abilities);
            boundary.form_groups(stages);
            for lane in boundary.lane_ids() {
                boundary.lanes[lane].declared_bytes = boundary.bytes(&boundary.lanes[lane]);
            }
        }
        boundaries
    }

    fn empty() -> Boundary {
        Boundary {
            producers: Vec::new(),
            consumers: Vec::new(),
            edges: Vec::new(),
            is_rasterized: false,
            keeps_wide_apart: false,
            is_fast_math: false,
            max_slots: None,
            frozen: None,
            sample_rate_lane: None,
            lanes: IndexVec::with_capacity(24),
            groups: IndexVec::new(),
            index: CellMap::default(),
            revisions: None,
            next_moved_location: FIRST_MOVED_LOCATION,
        }
    }

    fn freeze_unknown_layouts(&mut self, stages: &Stages) {
        for side in self.sides() {
            let (module, shader) = stages.get(side.shader);
            if shader.shares_code {
                self.freeze(0, Pin::SharedStage);
            } else if shader.stage == Stage::Geometry && module.has_capability(Capability::GeometryShaderPassthroughNV)
            {
                self.freeze(0, Pin::Passthrough);
            }
            for variable in shader.side(side.direction).variables.iter().filter(|variable| !variable.is_complete) {
                let Some(location) = variable.location else { continue };
                let is_specialized = module
                    .type_contains(variable.ty, |ty| module.op(ty) == Op::TypeArray && module.part_count(ty).is_none());
                self.freeze(location, if is_specialized { Pin::SpecializedLength } else { Pin::Escapes });
            }
        }
    }

    fn freeze(&mut self, from: u32, pin: Pin) {
        if self.frozen.is_none_or(|frozen| from < frozen.from) {
            self.frozen = Some(Frozen { from, pin });
        }
    }

    /// Whether built-ins such as `Position` go only to consumers whose every read of them is seen.
    fn links_built_ins(&self, stages: &Stages) -> bool {
        let has_hidden_built_ins = |&consumer: &ShaderId| {
            let mut inputs = stages[consumer].inputs.variables.iter();
            inputs.any(|variable| {
                variable.location.is_none() && variable.vertices.is_some() && !variable.can_be_lowered()
            })
        };
        !self.is_rasterized
            && self.frozen.is_none()
            && !self.producers.iter().any(|&producer| stages[producer].consumers.contains(&None))
            && !self.consumers.iter().any(has_hidden_built_ins)
    }

    fn declare_lanes(&mut self, stages: &Stages, abilities: Abilities) {
        let links_built_ins = self.links_built_ins(stages);
        let is_linked = |built_in: BuiltIn| links_built_ins && is_for_next_stage(built_in, abilities);
        let mut is_classified: IndexVec<LaneId, bool> = IndexVec::with_capacity(64);
        for side in self.sides() {
            let (module, shader) = stages.get(side.shader);
            for (variable, declared) in shader.side(side.direction).variables.iter().enumerate() {
                for (position, leaf) in declared.leaves.iter().enumerate() {
                    if !leaf.access.built_in.is_none_or(is_linked) {
                        continue;
                    }
                    for (cell, index) in leaf.cells(module).zip(0..) {
                        let id = self.declare(module, leaf, cell, Origin { side, variable, leaf: position, index });
                        is_classified.resize(self.lanes.len(), false);
                        let lane = &mut self.lanes[id];
                        if side.direction == Direction::Output {
                            lane.feeds_invariant |= shader.invariant_outputs.contains(cell.location, cell.component);
                        } else if shader.stage == Stage::Fragment {
                            lane.classify(&leaf.access, std::mem::replace(&mut is_classified[id], true));
                        }
                    }
                }
            }
        }
        // What only another kind of stage reads, or only the producer, must not be taken for interpolated.
        for (lane, is_classified) in self.lanes.iter_mut().zip(is_classified) {
            if self.is_rasterized && !is_classified {
                lane.class.semantics |= Semantics::FLAT;
                lane.relaxed.input &= lane.relaxed.output;
            }
        }
    }

    fn form_groups(&mut self, stages: &Stages) {
        let mut groups = Group::all(stages, &self.sides());
        for (id, group) in groups.iter_mut_enumerated() {
            group.is_frozen = self.frozen.is_some_and(|frozen| group.locations.end > frozen.from);
            for (module, variable) in group.members.iter().map(|member| member.get(stages)) {
                for cell in variable.cells(module).filter(|cell| cell.built_in.is_none()) {
                    let lane = self.find(cell).expect("each declared cell has a lane");
                    self.lanes[lane].group = Some(id);
                }
            }
        }
        self.groups = groups;
    }

    fn declare(&mut self, module: &Module, leaf: &Leaf, cell: Cell, origin: Origin) -> LaneId {
        let scalar = module.scalar(leaf.access.ty).expect("a leaf is a scalar or vector");
        let semantics = leaf.access.semantics;
        // A lane that became `Invariant` with its slot might be rounded otherwise, and a later position with it.
        let invariance = if self.is_rasterized { Semantics::NONE } else { Semantics::INVARIANT };
        let class = Class {
            semantics: semantics & (Semantics::PATCH | Semantics::PER_PRIMITIVE | invariance),
            stream: leaf.access.stream,
            narrow: (scalar.bits < 32).then_some(scalar),
        };
        let id = self.find(cell).unwrap_or_else(|| {
            let id = self.lanes.push(Lane {
                cell,
                scalar,
                class,
                origin,
                group: None,
                qualifiers: Semantics::NONE,
                relaxed: Relaxed::EVERYWHERE,
                declared_bytes: 0,
                is_moved: false,
                is_disputed: false,
                feeds_invariant: false,
                uses: Uses::default(),
                decision: Decision::default(),
            });
            self.index.insert(cell, id);
            id
        });
        let lane = &mut self.lanes[id];
        if origin.side.direction == Direction::Input {
            lane.relaxed.input &= semantics.has(Semantics::RELAXED);
        } else {
            lane.relaxed.output &= semantics.has(Semantics::RELAXED);
            lane.qualifiers |= semantics & (Semantics::INVARIANT | Semantics::CAPTURED);
            lane.is_disputed |= lane.scalar != scalar || lane.class != class;
        }
        id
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
fn is_for_next_stage(built_in: BuiltIn, abilities: Abilities) -> bool {
    match built_in {
        BuiltIn::Position => !abilities.reflects_active_attributes,
        _ => matches!(built_in, BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance),
    }
}
