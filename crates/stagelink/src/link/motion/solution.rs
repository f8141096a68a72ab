//! Finds the best cut of a family's graph, and the boundary that it leads to.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::costs::{Choice, HEAVIEST_LANE, LANE, State, Terms, choose};
use super::family::{Family, Problem};
use super::graph::{Node, Operands};
use super::resources::Reach;
use crate::ir::Id;
use crate::link::ids::{LaneId, NodeId};
use crate::link::table::{Boundary, Relaxed, Removal};
use crate::link::{Options, pack};

type Carriers = IndexVec<NodeId, Option<LaneId>>;

/// A choice, and the boundary that it leads to.
pub(super) struct Solution {
    pub choice: Choice,
    pub boundary: Boundary,
    /// The lane of each node that crosses.
    pub carriers: Carriers,
    /// The new lanes, by vector.
    pub added: Vec<Operands>,
}

impl Problem {
    /// The cheapest change that the options ask for, if there is one that does not add a slot.
    pub fn solve(&self, boundary: &Boundary, family: &Family, options: &Options) -> Option<Solution> {
        let slots_now = || pack::slot_count(boundary);
        let attempt = |lane: u64| {
            [true, false].into_iter().find_map(|adds_uniform_lanes| {
                let choice =
                    choose(&self.graph, &self.demand.roots, Terms { lane, reach: Reach::Allowed, adds_uniform_lanes });
                match self.solution(boundary, family, choice) {
                    Some(solution) if pack::slot_count(&solution.boundary) > slots_now() => None,
                    Some(solution) if pack::has_grown_by_motion(&solution.boundary) => None,
                    solution => Some(solution),
                }
            })?
        };
        let is_too_large = |solution: &Option<Solution>| {
            options.max_slots.is_some_and(|most| {
                solution.as_ref().map_or_else(slots_now, |found| pack::slot_count(&found.boundary)) > most
            })
        };
        let mut weight = if options.smallest { HEAVIEST_LANE } else { LANE };
        let mut best = attempt(weight);
        while is_too_large(&best) && weight < HEAVIEST_LANE {
            weight += weight / 2;
            best = attempt(weight).or(best);
        }
        best
    }

    /// `None` if the choice is what crosses already.
    fn solution(&self, boundary: &Boundary, family: &Family, choice: Choice) -> Option<Solution> {
        let graph = &self.graph;
        let is_as_it_is = |(node, &state): (&Node, &State)| node.lanes.len() == usize::from(state == State::Crosses);
        if graph.nodes.iter().zip(&choice.states).all(is_as_it_is) {
            return None;
        }
        let mut boundary = boundary.clone();
        let is_exact = self.exact_nodes(&boundary, &choice);
        let mut carriers: Carriers = index_vec![None; graph.nodes.len()];
        let mut fresh = Vec::new();
        for node in graph.nodes.indices().filter(|&node| choice.states[node] == State::Crosses) {
            let is_fit =
                |&lane: &LaneId| !is_exact[node] || !boundary.lanes[lane].class.is_interpolated(graph.is_rasterized);
            carriers[node] =
                graph.nodes[node].lanes.iter().copied().filter(is_fit).min_by_key(|&lane| boundary.lanes[lane].relaxed);
            if carriers[node].is_none() {
                fresh.push(node);
            }
        }
        // Nodes that were lanes of one vector stay together.
        let values: FxHashMap<NodeId, (Id, u32)> = self
            .demand
            .occurrences
            .iter()
            .rev()
            .map(|occurrence| (occurrence.node, (occurrence.lane.value, occurrence.lane.index)))
            .collect();
        let value = |node: NodeId| match &graph.nodes[node].parts {
            Some(parts) => (parts[0].value, parts[0].path().last().copied().unwrap_or(0)),
            None => values.get(&node).copied().unwrap_or((Id::NONE, 0)),
        };
        let vector = |node: NodeId| {
            (
                graph[node].class,
                graph[node].scalar,
                graph.nodes[node].in_producer,
                value(node).0,
                graph.nodes[node].is_relaxed,
            )
        };
        fresh.sort_by_key(|&node| (vector(node), value(node).1));
        let added: Vec<Operands> = fresh
            .chunk_by(|&left, &right| vector(left) == vector(right))
            .flat_map(|run| run.chunks(4))
            .map(Operands::from)
            .collect();
        for nodes in &added {
            let (class, scalar) =
                (graph[nodes[0]].class.unwrap_or(family.uniform_class(&boundary)), graph[nodes[0]].scalar);
            let relaxed = if graph.nodes[nodes[0]].is_relaxed { Relaxed::EVERYWHERE } else { Relaxed::NOWHERE };
            let lanes = boundary.add_moved(graph.nodes[nodes[0]].named_after, class, scalar, relaxed, nodes.len());
            nodes.iter().zip(lanes).for_each(|(&node, lane)| carriers[node] = Some(lane));
        }
        self.keep_precision(&mut boundary, &choice, &carriers);
        for (index, node) in self.nodes.iter_enumerated().filter_map(|(index, node)| Some((index, (*node)?))) {
            let carrier = carriers[node];
            let lane = &mut boundary.lanes[index];
            if carrier == Some(index) {
                continue;
            }
            lane.uses.is_read = false;
            lane.decision.removal = Some(match (carrier, choice.states[node]) {
                (Some(twin), _) => Removal::Duplicate(twin),
                (_, State::Unneeded) => Removal::Absorbed,
                (_, State::Computed) if graph.is_uniform(node) && self.is_self_contained(&choice, node) => {
                    Removal::Uniform
                }
                _ => Removal::Rebuilt,
            });
        }
        Some(Solution { choice, boundary, carriers, added })
    }

    /// Gives each lane that crosses the precision of all that it now stands in for, or is computed from it.
    fn keep_precision(&self, boundary: &mut Boundary, choice: &Choice, carriers: &Carriers) {
        let graph = &self.graph;
        let mut needs_all_bits: IndexVec<NodeId, bool> = index_vec![false; graph.nodes.len()];
        for (index, node) in graph.nodes.iter_enumerated() {
            if choice.states[index] == State::Computed && node.in_producer && !node.is_relaxed {
                choice.expression(graph, index).operands.iter().for_each(|&operand| needs_all_bits[operand] = true);
            }
        }
        for occurrence in self.demand.occurrences.iter().filter(|occurrence| occurrence.loads.is_none()) {
            needs_all_bits[occurrence.node] = true;
        }
        for (index, node) in graph.nodes.iter_enumerated() {
            let Some(carrier) = carriers[index] else { continue };
            let allowed = match needs_all_bits[index] && !node.is_relaxed {
                true => Relaxed::NOWHERE,
                false => boundary.lanes[carrier].relaxed,
            };
            boundary.lanes[carrier].relaxed =
                node.lanes.iter().fold(allowed, |allowed, &lane| allowed.meet(boundary.lanes[lane].relaxed));
        }
    }

    /// The nodes that must arrive unrounded, since a flat value or moved uniform arithmetic depends on them.
    fn exact_nodes(&self, boundary: &Boundary, choice: &Choice) -> IndexVec<NodeId, bool> {
        let graph = &self.graph;
        let is_flat = |&lane: &LaneId| !boundary.lanes[lane].class.is_interpolated(graph.is_rasterized);
        let mut is_exact: IndexVec<NodeId, bool> =
            graph.nodes.iter().map(|node| node.lanes.iter().any(is_flat)).collect();
        for node in graph.nodes.indices().rev().filter(|&node| choice.states[node] == State::Computed) {
            let feeds_flat =
                is_exact[node] || graph[node].class.is_some_and(|class| !class.is_interpolated(graph.is_rasterized));
            let is_sensitive = feeds_flat || graph.is_uniform(node) && graph.nodes[node].in_producer;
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
}
