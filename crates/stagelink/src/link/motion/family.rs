//! One search for a better cut, among lanes that the producer always stores together.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Scene;
use super::costs::{Choice, HEAVIEST_LANE, LANE, State, Terms, choose};
use super::declarations::Host;
use super::graph::{Def, Graph, Mixing, NodeId, Operands, Parts};
use super::head::{Demand, Head};
use super::parts::Part;
use super::resources::Reach;
use super::tail::Tail;
use crate::analysis::Uniformity;
use crate::ir::{Id, Module, Scalar, Semantics};
use crate::link::boundary::{Boundary, Class, Lane, Stores};
use crate::link::pack::Plan;
use crate::link::shader::{Shader, Stages};
use crate::report::{Fate, Reason};

/// Lanes of one kind that are stored at the same sites.
pub(super) struct Family {
    pub sites: SmallVec<[u32; 1]>,
    /// What its classes have in common.
    pub kind: Class,
    pub lanes: Vec<usize>,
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

/// A choice, and the boundary that it leads to.
pub(super) struct Solution {
    pub choice: Choice,
    pub boundary: Boundary,
    /// The lane of each node that crosses.
    pub carriers: Vec<Option<usize>>,
    /// The new lanes, by vector.
    pub added: Vec<Operands>,
}

impl Family {
    /// The families of the lanes that are free to change, in the order of their first lanes.
    pub fn all(boundary: &Boundary, stores: &[Stores]) -> Vec<Family> {
        let mut families: Vec<Family> = Vec::new();
        for (index, lane) in boundary.lanes.iter().enumerate() {
            let is_free: bool = !lane.uses.is_retyped
                && boundary.is_transparent(index)
                && boundary.hold(index).is_none()
                && !lane.uses.is_read_back;
            if !is_free || lane.scalar.bits != 32 || stores[index].is_empty() || boundary.sample_keeper == Some(index) {
                continue;
            }
            let sites: SmallVec<[u32; 1]> = stores[index].iter().map(|store| store.0).collect();
            let kind: Class = Class {
                semantics: lane.class.semantics & (Semantics::PATCH | Semantics::PER_PRIMITIVE | Semantics::PER_VERTEX),
                ..lane.class
            };
            match families.iter_mut().find(|family| family.sites == sites && family.kind == kind) {
                Some(family) => family.lanes.push(index),
                None => families.push(Family { sites, kind, lanes: vec![index] }),
            }
        }
        families
    }

    /// The class in which a uniform value starts to cross.
    fn uniform_class(&self, boundary: &Boundary) -> Class {
        let is_flat: bool = boundary.is_rasterized && !self.kind.semantics.has(Semantics::PER_VERTEX);
        Class { semantics: self.kind.semantics | if is_flat { Semantics::FLAT } else { Semantics::NONE }, ..self.kind }
    }
}

impl Problem {
    pub fn new(stages: &Stages, boundary: &Boundary, scene: &Scene<'_>, family: &Family, stores: &[Stores]) -> Problem {
        let ((source, producer), (module, consumer)): ((&Module, &Shader), (&Module, &Shader)) =
            (stages.get(scene.producer), stages.get(scene.consumer));
        let mut graph: Graph = Graph::new(scene.rules, boundary.is_rasterized);
        let mut variables: FxHashMap<NodeId, Id> = FxHashMap::default();
        let mut nodes: Vec<Option<NodeId>> = vec![None; boundary.lanes.len()];
        let mut tail: Tail<'_> = Tail {
            graph: &mut graph,
            module: source,
            consumer: (module, scene.hosts[1]),
            uniformity: boundary
                .is_rasterized
                .then(|| Uniformity::new(source, producer.func, producer.stage, scene.memory_is_constant)),
            trusts_indices: producer.flushes,
            memory_is_constant: scene.memory_is_constant,
            known: FxHashMap::default(),
            variables: &mut variables,
        };
        for &index in &family.lanes {
            let lane: &Lane = &boundary.lanes[index];
            tail.graph.namesake = index;
            let parts: Parts = stores[index].iter().map(|store| Part::of_lane(source, store.1)).collect();
            let mixing: Mixing =
                if lane.class.is_interpolated(boundary.is_rasterized) { Mixing::Affine } else { Mixing::None };
            nodes[index] = match fixed_reason(lane) {
                None => tail.node(parts, lane.class, mixing).filter(|&node| tail.graph[node].scalar == lane.scalar),
                Some(_) => None,
            };
            nodes[index].into_iter().for_each(|node| tail.graph.nodes[node].lanes.push(index));
        }
        let head: Head<'_> = Head {
            graph: &mut graph,
            boundary,
            module,
            shader: consumer,
            producer: (source, scene.hosts[0]),
            invariance: scene.invariance,
            variables: &mut variables,
            held: FxHashMap::default(),
            uniforms: FxHashMap::default(),
            demand: Demand::default(),
        };
        let demand: Demand = head.scan(&nodes);
        Problem { graph, demand, nodes, variables }
    }

    /// Marks the interpolated lanes that are the same on all vertices.
    pub fn note_convergence(&self, boundary: &mut Boundary) {
        let is_rasterized: bool = boundary.is_rasterized;
        for (lane, node) in boundary.lanes.iter_mut().zip(&self.nodes) {
            lane.is_convergent |=
                lane.class.is_interpolated(is_rasterized) && node.is_some_and(|node| self.graph.is_uniform(node));
        }
    }

    /// The cheapest change that the options ask for, if there is one that does not add a slot.
    pub fn solve(&self, boundary: &Boundary, family: &Family, host: Host<'_>) -> Option<Solution> {
        let slots_now: u32 = Plan::slot_count(boundary);
        let attempt = |lane: u64| {
            [true, false].into_iter().find_map(|adds_uniform_lanes| {
                let choice: Choice =
                    choose(&self.graph, &self.demand.roots, Terms { lane, reach: Reach::Allowed, adds_uniform_lanes });
                match self.solution(boundary, family, choice) {
                    Some(solution) if Plan::slot_count(&solution.boundary) > slots_now => None,
                    solution => Some(solution),
                }
            })?
        };
        let is_too_large = |solution: &Option<Solution>| {
            host.options.max_slots.is_some_and(|most| {
                solution.as_ref().map_or(slots_now, |found| Plan::slot_count(&found.boundary)) > most
            })
        };
        let mut weight: u64 = if host.options.smallest { HEAVIEST_LANE } else { LANE };
        let mut best: Option<Solution> = attempt(weight);
        while is_too_large(&best) && weight < HEAVIEST_LANE {
            weight += weight / 2;
            best = attempt(weight).or(best);
        }
        best
    }

    /// `None` if the choice is what crosses already.
    fn solution(&self, boundary: &Boundary, family: &Family, choice: Choice) -> Option<Solution> {
        let graph: &Graph = &self.graph;
        let is_as_it_is =
            |(node, &state): (&super::graph::Node, &State)| node.lanes.len() == usize::from(state == State::Crosses);
        if graph.nodes.iter().zip(&choice.states).all(is_as_it_is) {
            return None;
        }
        let mut boundary: Boundary = boundary.clone();
        let is_exact: Vec<bool> = self.exact_nodes(&boundary, &choice);
        let mut carriers: Vec<Option<usize>> = vec![None; graph.nodes.len()];
        let mut fresh: Vec<NodeId> = Vec::new();
        for node in (0..graph.nodes.len()).filter(|&node| choice.states[node] == State::Crosses) {
            let is_fit =
                |&lane: &usize| !is_exact[node] || !boundary.lanes[lane].class.is_interpolated(graph.is_rasterized);
            carriers[node] = graph.nodes[node].lanes.iter().copied().find(is_fit);
            fresh.extend(carriers[node].is_none().then_some(node));
        }
        // Nodes that were lanes of one vector stay together.
        let places: FxHashMap<NodeId, (Id, u32)> = self
            .demand
            .holders
            .iter()
            .rev()
            .map(|holder| (holder.node, (holder.lane.value, holder.lane.index)))
            .collect();
        let place = |node: NodeId| match &graph.nodes[node].parts {
            Some(parts) => (parts[0].value, parts[0].path.last().copied().unwrap_or(0)),
            None => places.get(&node).copied().unwrap_or((Id::NONE, 0)),
        };
        let vector =
            |node: NodeId| (graph[node].class, graph[node].scalar, graph.nodes[node].in_producer, place(node).0);
        fresh.sort_by_key(|&node| (vector(node), place(node).1));
        let added: Vec<Operands> = fresh
            .chunk_by(|&left, &right| vector(left) == vector(right))
            .flat_map(|run| run.chunks(4))
            .map(Operands::from)
            .collect();
        for nodes in &added {
            let (class, scalar): (Class, Scalar) =
                (graph[nodes[0]].class.unwrap_or(family.uniform_class(&boundary)), graph[nodes[0]].scalar);
            let lanes = boundary.add_moved(graph.nodes[nodes[0]].namesake, class, scalar, nodes.len());
            nodes.iter().zip(lanes).for_each(|(&node, lane)| carriers[node] = Some(lane));
        }
        let mut is_operand: Vec<bool> = vec![false; graph.nodes.len()];
        for node in (0..graph.nodes.len())
            .filter(|&node| choice.states[node] == State::Computed && graph.nodes[node].in_producer)
        {
            choice.expression(graph, node).operands.iter().for_each(|&operand| is_operand[operand] = true);
        }
        for (index, node) in self.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, (*node)?))) {
            let carrier: Option<usize> = carriers[node];
            let lane: &mut Lane = &mut boundary.lanes[index];
            if carrier == Some(index) {
                // Whatever is computed from it may be more sensitive than its old readers were.
                if is_operand[node] || graph.nodes[node].lanes.len() > 1 {
                    lane.qualifiers = lane.qualifiers.without(Semantics::RELAXED);
                }
                continue;
            }
            (lane.uses.is_read, lane.twin) = (false, carrier);
            lane.fate = Some(match choice.states[node] {
                State::Unneeded => Fate::Absorbed,
                State::Computed if graph.is_uniform(node) && self.is_self_contained(&choice, node) => Fate::Uniform,
                _ => Fate::Rebuilt,
            });
        }
        Some(Solution { choice, boundary, carriers, added })
    }

    /// The nodes that must arrive unrounded, since a flat value or moved uniform arithmetic depends on them.
    fn exact_nodes(&self, boundary: &Boundary, choice: &Choice) -> Vec<bool> {
        let graph: &Graph = &self.graph;
        let is_flat = |&lane: &usize| !boundary.lanes[lane].class.is_interpolated(graph.is_rasterized);
        let mut is_exact: Vec<bool> = graph.nodes.iter().map(|node| node.lanes.iter().any(is_flat)).collect();
        for node in (0..graph.nodes.len()).rev().filter(|&node| choice.states[node] == State::Computed) {
            let feeds_flat: bool =
                is_exact[node] || graph[node].class.is_some_and(|class| !class.is_interpolated(graph.is_rasterized));
            let is_sensitive: bool = feeds_flat || graph.is_uniform(node) && graph.nodes[node].in_producer;
            graph[node]
                .operands
                .iter()
                .filter(|&&operand| graph.is_uniform(operand))
                .for_each(|&operand| is_exact[operand] |= is_sensitive);
        }
        is_exact
    }

    /// Whether the consumer computes a node without any lane.
    fn is_self_contained(&self, choice: &Choice, node: NodeId) -> bool {
        !self.below(node).into_iter().any(|below| choice.states[below] == State::Crosses)
    }

    /// A node and all that it is computed from.
    pub fn below(&self, node: NodeId) -> Vec<NodeId> {
        let mut nodes: Vec<NodeId> = vec![node];
        let mut seen: rustc_hash::FxHashSet<NodeId> = Default::default();
        let mut next: usize = 0;
        while let Some(&node) = nodes.get(next) {
            nodes.extend(self.graph[node].operands.iter().filter(|&&operand| seen.insert(operand)));
            next += 1;
        }
        nodes
    }

    /// Tells each lane why it crosses, by trying what would go if lanes were dearer or resources free to move.
    pub fn note_reasons(&self, boundary: &mut Boundary, family: &Family) {
        let graph: &Graph = &self.graph;
        let crossing = |reach: Reach| {
            let states: Vec<State> =
                choose(graph, &self.demand.roots, Terms { lane: HEAVIEST_LANE, reach, adds_uniform_lanes: true })
                    .states;
            (states.iter().filter(|&&state| state == State::Crosses).count(), states)
        };
        let is_computable = |node: NodeId| !matches!(graph[node].def, Def::Source(_));
        let stays = |&lane: &usize| boundary.lanes[lane].uses.is_read;
        let count: usize = (0..boundary.lanes.len())
            .filter(stays)
            .filter(|&lane| self.nodes.get(lane).is_none_or(Option::is_some))
            .count();
        let has_computable: bool =
            family.lanes.iter().filter(|lane| stays(lane)).filter_map(|&lane| self.nodes[lane]).any(is_computable);
        let dearer: Option<(usize, Vec<State>)> = has_computable.then(|| crossing(Reach::Allowed));
        let freer: Option<(usize, Vec<State>)> = (has_computable
            && graph.nodes.iter().any(|node| node.reach == Reach::NeedsFlag))
        .then(|| crossing(Reach::NeedsFlag));
        let fewest: usize = dearer.as_ref().map_or(count, |found| found.0);
        for &index in &family.lanes {
            let goes = |other: &Option<(usize, Vec<State>)>, than: usize, node: NodeId| {
                other.as_ref().is_some_and(|found| found.0 < than && found.1[node] != State::Crosses)
            };
            let is_specialized = |node: NodeId| {
                let mut sources = self.below(node).into_iter().filter(|&below| !is_computable(below)).peekable();
                sources.peek().is_some() && sources.all(|source| graph.nodes[source].obstacle == Reason::Specialized)
            };
            let lane: &mut Lane = &mut boundary.lanes[index];
            lane.reason = match self.nodes[index] {
                _ if lane.is_moved() => Reason::Moved,
                None => fixed_reason(lane).unwrap_or(Reason::Independent),
                Some(node) if goes(&dearer, count, node) => Reason::Costly,
                Some(node) if goes(&freer, fewest, node) => Reason::NeedsResource,
                Some(node) if graph.is_uniform(node) && is_specialized(node) => Reason::Specialized,
                Some(node) => graph.nodes[node].obstacle,
            };
        }
    }
}

/// Why a lane must cross just as it does, if it must.
fn fixed_reason(lane: &Lane) -> Option<Reason> {
    match lane.uses.is_reinterpolated {
        true => Some(Reason::Reinterpolated),
        false => (lane.feeds_invariant || lane.qualifiers.has(Semantics::INVARIANT)).then_some(Reason::Invariant),
    }
}
