//! The lanes that a producer always stores together, and the graph around them.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::graph::Graph;
use super::head::{Demand, Head};
use super::pair::StagePair;
use super::parts::{Part, Parts};
use super::scope::Neighbour;
use super::tail::Tail;
use crate::ir::{Id, Semantics};
use crate::link::ids::{LaneId, NodeId};
use crate::link::stage::Stages;
use crate::link::table::Obstacle;
use crate::link::table::{Boundary, Class, Lane, Stores};
use crate::semantics::interpolation::Mixing;
use crate::semantics::uniformity::Uniformity;

/// More families than this at one boundary come only from outputs that are written in many separate places.
pub(super) const MOST_FAMILIES: usize = 8;

/// Lanes of one kind that are stored at the same sites.
pub(super) struct Family {
    pub sites: SmallVec<[u32; 1]>,
    /// What its classes have in common.
    pub kind: Class,
    pub lanes: SmallVec<[LaneId; 16]>,
}

/// The graph of a family, with both of its ends.
pub(super) struct Problem {
    pub graph: Graph,
    pub demand: Demand,
    /// For each lane of the boundary that takes part.
    pub nodes: IndexVec<LaneId, Option<NodeId>>,
    /// The variable behind each load, in the stage that has it.
    pub variables: FxHashMap<NodeId, Id>,
}

impl Family {
    /// The families of the lanes that are free to change, in the order of their first lanes.
    pub fn all(boundary: &Boundary, stores: &Stores) -> Vec<Family> {
        let mut families: Vec<Family> = Vec::new();
        for (index, lane) in boundary.lanes.iter_enumerated() {
            let is_free = !lane.uses.is_retyped
                && boundary.is_replaceable(index)
                && boundary.pin(index).is_none()
                && !lane.uses.is_read_back;
            if !is_free
                || lane.scalar.bits != 32
                || stores[index].is_empty()
                || boundary.sample_rate_lane == Some(index)
            {
                continue;
            }
            let sites: SmallVec<[u32; 1]> = stores[index].iter().map(|store| store.site).collect();
            let kind = Class {
                semantics: lane.class.semantics & (Semantics::PATCH | Semantics::PER_PRIMITIVE | Semantics::PER_VERTEX),
                ..lane.class
            };
            match families.iter_mut().find(|family| family.sites == sites && family.kind == kind) {
                Some(family) => family.lanes.push(index),
                None => families.push(Family { sites, kind, lanes: smallvec![index] }),
            }
        }
        families
    }

    /// Whether each producer has a site of it at every exit.
    pub fn is_always_stored(&self, stages: &Stages, boundary: &Boundary) -> bool {
        let declared = || self.lanes.iter().map(|&lane| &boundary.lanes[lane]).filter(|lane| !lane.is_moved);
        boundary.producers.iter().all(|&it| declared().any(|lane| stages.get(it).1.stores_at_each_exit(lane.cell)))
    }

    /// The class in which a uniform value starts to cross.
    pub fn uniform_class(&self, boundary: &Boundary) -> Class {
        let is_flat = boundary.is_rasterized && !self.kind.semantics.has(Semantics::PER_VERTEX);
        Class { semantics: self.kind.semantics | if is_flat { Semantics::FLAT } else { Semantics::NONE }, ..self.kind }
    }
}

impl Problem {
    pub fn new(
        stages: &Stages,
        boundary: &Boundary,
        pair: &StagePair<'_>,
        family: &Family,
        stores: &Stores,
        is_thorough: bool,
    ) -> Problem {
        let consumer = Neighbour::new(stages.get(pair.consumer).0, pair.consumer_scope);
        let mut problem = Problem::of_producer(stages, boundary, pair, family, stores, is_thorough, Some(consumer));
        let producer = Neighbour::new(stages.get(pair.producer).0, pair.producer_scope);
        let (consumer, is_always_stored) = (stages.get(pair.consumer), family.is_always_stored(stages, boundary));
        let head =
            Head::new(&mut problem.graph, &mut problem.variables, boundary, consumer, Some(producer), is_always_stored);
        problem.demand = head.scan(&problem.nodes);
        problem
    }

    /// The producer's end of the graph, with no demand yet.
    pub fn of_producer(
        stages: &Stages,
        boundary: &Boundary,
        pair: &StagePair<'_>,
        family: &Family,
        stores: &Stores,
        is_thorough: bool,
        consumer: Option<Neighbour<'_>>,
    ) -> Problem {
        let (source, producer) = stages.get(pair.producer);
        let mut graph = Graph::new(pair.rules, boundary.is_rasterized);
        let mut variables = FxHashMap::default();
        let mut nodes: IndexVec<LaneId, _> = index_vec![None; boundary.lanes.len()];
        let mut tail = Tail {
            graph: &mut graph,
            module: source,
            func: producer.func,
            guards: None,
            consumer,
            uniformity: boundary
                .is_rasterized
                .then(|| Uniformity::new(source, producer.func, producer.stage, pair.memory_is_constant)),
            passes_guards: producer.stores_at_exits,
            memory_is_constant: pair.memory_is_constant,
            is_thorough,
            known: FxHashMap::with_capacity_and_hasher(56, Default::default()),
            variables: &mut variables,
        };
        for &index in &family.lanes {
            let lane = &boundary.lanes[index];
            tail.graph.named_after = index;
            let parts = Parts::of(&stores[index], |store| Part::of_lane(source, store.value));
            let mixing = mixing_of(lane.class, boundary.is_rasterized);
            nodes[index] = match fixed_obstacle(lane) {
                None => tail.node(parts, lane.class, mixing).filter(|&node| tail.graph[node].scalar == lane.scalar),
                Some(_) => None,
            };
            if let Some(node) = nodes[index] {
                tail.graph.nodes[node].lanes.push(index);
            }
        }
        Problem { graph, demand: Demand::default(), nodes, variables }
    }

    /// Marks the interpolated lanes that are the same on all vertices.
    pub fn note_convergence(&self, boundary: &mut Boundary) {
        let is_rasterized = boundary.is_rasterized;
        for (lane, node) in boundary.lanes.iter_mut().zip(&self.nodes) {
            lane.decision.is_convergent |=
                lane.class.is_interpolated(is_rasterized) && node.is_some_and(|node| self.graph.is_uniform(node));
        }
    }

    /// A node and all that it is computed from.
    pub fn below(&self, node: NodeId) -> Vec<NodeId> {
        let mut nodes = vec![node];
        let mut seen: FxHashSet<NodeId> = Default::default();
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            nodes.extend(self.graph[node].operands.iter().filter(|&&operand| seen.insert(operand)));
            next += 1;
        }
        nodes
    }
}

/// How the values of the vertices are mixed on their way across.
pub(super) fn mixing_of(class: Class, is_rasterized: bool) -> Mixing {
    if class.is_interpolated(is_rasterized) { Mixing::Affine } else { Mixing::None }
}

/// Why a lane must cross just as it does, if it must.
pub(super) fn fixed_obstacle(lane: &Lane) -> Option<Obstacle> {
    match lane.uses.is_reinterpolated {
        true => Some(Obstacle::Reinterpolated),
        false => (lane.feeds_invariant || lane.qualifiers.has(Semantics::INVARIANT)).then_some(Obstacle::Invariant),
    }
}
