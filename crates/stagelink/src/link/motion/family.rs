//! The lanes that a producer always stores together, and the graph around them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Scene;
use super::declarations::Neighbour;
use super::graph::{Graph, NodeId};
use super::head::{Demand, Head};
use super::parts::{Part, Parts};
use super::tail::Tail;
use crate::ir::{Id, Semantics};
use crate::link::boundary::{Boundary, Class, Lane, Stores};
use crate::link::stages::Stages;
use crate::report::Reason;
use crate::semantics::interpolation::Mixing;
use crate::semantics::uniformity::Uniformity;

/// Lanes of one kind that are stored at the same sites.
pub(super) struct Family {
    pub sites: SmallVec<[u32; 1]>,
    /// What its classes have in common.
    pub kind: Class,
    pub lanes: SmallVec<[usize; 16]>,
}

/// The graph of a family, with both of its ends.
pub(super) struct Problem {
    pub graph: Graph,
    pub demand: Demand,
    /// For each lane of the boundary that takes part.
    pub nodes: Vec<Option<NodeId>>,
    /// The variable behind each load, in the stage that has it.
    pub variables: FxHashMap<NodeId, Id>,
}

impl Family {
    /// The families of the lanes that are free to change, in the order of their first lanes.
    pub fn all(boundary: &Boundary, stores: &[Stores]) -> Vec<Family> {
        let mut families: Vec<Family> = Vec::new();
        for (index, lane) in boundary.lanes.iter().enumerate() {
            let is_free = !lane.uses.is_retyped
                && boundary.is_transparent(index)
                && boundary.hold(index).is_none()
                && !lane.uses.is_read_back;
            if !is_free || lane.scalar.bits != 32 || stores[index].is_empty() || boundary.sample_keeper == Some(index) {
                continue;
            }
            let sites: SmallVec<[u32; 1]> = stores[index].iter().map(|store| store.0).collect();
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
        scene: &Scene<'_>,
        family: &Family,
        stores: &[Stores],
        is_thorough: bool,
    ) -> Problem {
        let ((source, producer), (module, consumer)) = (stages.get(scene.producer), stages.get(scene.consumer));
        let mut graph = Graph::new(scene.rules, boundary.is_rasterized);
        let mut variables = FxHashMap::default();
        let mut nodes = vec![None; boundary.lanes.len()];
        let mut tail = Tail {
            graph: &mut graph,
            module: source,
            func: producer.func,
            guards: None,
            consumer: Neighbour::new(module, scene.hosts[1]),
            uniformity: boundary
                .is_rasterized
                .then(|| Uniformity::new(source, producer.func, producer.stage, scene.memory_is_constant)),
            passes_guards: producer.flushes,
            memory_is_constant: scene.memory_is_constant,
            is_thorough,
            known: FxHashMap::with_capacity_and_hasher(56, Default::default()),
            variables: &mut variables,
        };
        for &index in &family.lanes {
            let lane = &boundary.lanes[index];
            tail.graph.namesake = index;
            let parts = Parts::of(&stores[index], |store| Part::of_lane(source, store.1));
            let mixing = if lane.class.is_interpolated(boundary.is_rasterized) { Mixing::Affine } else { Mixing::None };
            nodes[index] = match fixed_reason(lane) {
                None => tail.node(parts, lane.class, mixing).filter(|&node| tail.graph[node].scalar == lane.scalar),
                Some(_) => None,
            };
            nodes[index].into_iter().for_each(|node| tail.graph.nodes[node].lanes.push(index));
        }
        let head = Head {
            graph: &mut graph,
            boundary,
            module,
            shader: consumer,
            producer: Neighbour::new(source, scene.hosts[0]),
            guards: None,
            sensitivities: None,
            variables: &mut variables,
            held: FxHashMap::with_capacity_and_hasher(56, Default::default()),
            uniforms: FxHashMap::with_capacity_and_hasher(28, Default::default()),
            demand: Demand { holders: Vec::with_capacity(48), roots: Vec::with_capacity(48), ..Demand::default() },
        };
        let demand = head.scan(&nodes);
        Problem { graph, demand, nodes, variables }
    }

    /// Marks the interpolated lanes that are the same on all vertices.
    pub fn note_convergence(&self, boundary: &mut Boundary) {
        let is_rasterized = boundary.is_rasterized;
        for (lane, node) in boundary.lanes.iter_mut().zip(&self.nodes) {
            lane.is_convergent |=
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

/// Why a lane must cross just as it does, if it must.
pub(super) fn fixed_reason(lane: &Lane) -> Option<Reason> {
    match lane.uses.is_reinterpolated {
        true => Some(Reason::Reinterpolated),
        false => (lane.feeds_invariant || lane.qualifiers.has(Semantics::INVARIANT)).then_some(Reason::Invariant),
    }
}
