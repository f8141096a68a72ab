//! Code motion at a boundary with several producers or consumers.
//!
//! The producers' ends are joined into one graph, and the cut serves the demand of all consumers. So an operation moves
//! forward only if every producer has it, and every consumer that needs it can compute it.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::apply::{Producer, import_uniform, recompute_occurrences, store_new_lanes};
use super::costs::State;
use super::emit::Emitter;
use super::family::{Family, MOST_FAMILIES, Problem};
use super::graph::{Def, Graph};
use super::head::{Demand, Head};
use super::joint::{Counterparts, JointProducer, join};
use super::pair::StagePair;
use super::resources::Reach;
use super::scope::Neighbour;
use super::solution::Solution;
use crate::ir::Id;
use crate::link::ids::{LaneId, NodeId, ShaderId};
use crate::link::stage::{Edit, Stages};
use crate::link::table::{Boundary, Store, Stores};

/// A family's graph with all of its ends.
struct SharedProblem<'a> {
    /// Its demand is that of all consumers.
    joint: Problem,
    counterparts: Counterparts,
    /// Those that store the family: a pair that each is part of, and its sites.
    producers: Vec<(&'a StagePair<'a>, Vec<u32>)>,
    /// The producers' own ends of the graph.
    own: Vec<Problem>,
    /// The position of each in those two lists.
    positions: FxHashMap<ShaderId, usize>,
    /// The pairs that each is part of, and what it uses.
    consumers: Vec<(&'a [&'a StagePair<'a>], Demand)>,
}

/// `pairs` has the stages that meet in some pipeline, sorted by producer. Returns whether any code moved.
pub(super) fn improve(stages: &mut Stages, boundary: &mut Boundary, pairs: &[StagePair<'_>]) -> bool {
    let kind = |pair: &StagePair<'_>| (pair.rules, stages[pair.consumer].stage);
    if pairs.iter().any(|pair| kind(pair) != kind(&pairs[0])) {
        return false;
    }
    let producers: Vec<_> = pairs.chunk_by(|left, right| left.producer == right.producer).map(|run| &run[0]).collect();
    let mut by_consumer: Vec<_> = pairs.iter().collect();
    by_consumer.sort_by_key(|pair| pair.consumer);
    let options = pairs[0].options;

    let mut moved = false;
    let mut is_done: IndexVec<LaneId, bool> = index_vec![false; boundary.lanes.len()];
    for _ in 0..MOST_FAMILIES {
        let stores: Vec<_> = producers.iter().map(|&pair| (pair, boundary.stores(stages, pair.producer))).collect();
        let is_new = |family: &Family| family.lanes.iter().all(|&lane| is_done.get(lane) == Some(&false));
        let families = Family::all(boundary, &all_stores(stages, boundary, &stores));
        let Some(family) = families.into_iter().find(is_new) else { break };
        family.lanes.iter().for_each(|&lane| is_done[lane] = true);
        let problem = SharedProblem::new(stages, boundary, &family, &stores, &by_consumer);
        problem.joint.note_convergence(boundary);
        if let Some(solution) = problem.joint.solve(boundary, &family, options)
            && problem.burdens_no_consumer(&solution)
            && problem.apply(stages, &solution)
        {
            *boundary = solution.boundary;
            for &consumer in &boundary.consumers {
                stages.clean(consumer);
            }
            boundary.refresh(stages);
            moved = true;
        }
        if options.explain || options.forecast || pairs[0].is_thorough() {
            problem.joint.note_obstacles(boundary, &family);
        }
    }
    moved
}

/// The stores of all producers with their sites numbered apart, so that a family has the same producers throughout.
fn all_stores(stages: &Stages, boundary: &Boundary, stores: &[(&StagePair<'_>, Stores)]) -> Stores {
    let mut all: Stores = boundary.lanes.iter().map(|_| Default::default()).collect();
    let (mut first_site, mut unwritten) = (0, FxHashSet::default());
    for (pair, stores) in stores {
        for (lane, own) in stores.iter_enumerated() {
            all[lane].extend(own.iter().map(|store| Store { site: first_site + store.site, ..*store }));
            if own.is_empty() && stages[pair.producer].outputs.find(boundary.lanes[lane].cell).is_some() {
                unwritten.insert(lane);
            }
        }
        first_site += stores.iter().flatten().map(|store| store.site + 1).max().unwrap_or(0);
    }
    // A consumer may read such a lane from a producer that has none of the lanes that it would be rebuilt from.
    unwritten.into_iter().for_each(|lane| all[lane].clear());
    all
}

/// The nodes that a consumer needs, given the `operands` that it computes each from.
fn needed<'g>(graph: &Graph, roots: &[NodeId], operands: impl Fn(NodeId) -> &'g [NodeId]) -> Vec<NodeId> {
    let mut is_seen: IndexVec<NodeId, bool> = index_vec![false; graph.nodes.len()];
    let (mut nodes, mut waiting) = (Vec::new(), roots.to_vec());
    while let Some(node) = waiting.pop() {
        if !std::mem::replace(&mut is_seen[node], true) {
            nodes.push(node);
            waiting.extend(operands(node));
        }
    }
    nodes
}

impl<'a> SharedProblem<'a> {
    fn new(
        stages: &Stages,
        boundary: &Boundary,
        family: &Family,
        stores: &[(&'a StagePair<'a>, Stores)],
        by_consumer: &'a [&'a StagePair<'a>],
    ) -> SharedProblem<'a> {
        let (mut producers, mut own, mut positions) = (Vec::new(), Vec::new(), FxHashMap::default());
        for (pair, stores) in stores.iter().filter(|(_, stores)| !stores[family.lanes[0]].is_empty()) {
            positions.insert(pair.producer, own.len());
            producers.push((*pair, stores[family.lanes[0]].iter().map(|store| store.site).collect()));
            own.push(Problem::of_producer(stages, boundary, pair, family, stores, pair.is_thorough(), None));
        }
        let (mut joint, counterparts) = join(&own, boundary, family);
        let (mut consumers, is_always_stored) = (Vec::new(), family.is_always_stored(stages, boundary));
        for pairs in by_consumer.chunk_by(|left, right| left.consumer == right.consumer) {
            let consumer = stages.get(pairs[0].consumer);
            let head = Head::new(&mut joint.graph, &mut joint.variables, boundary, consumer, None, is_always_stored);
            let demand = head.scan(&joint.nodes);
            joint.demand.roots.extend(&demand.roots);
            joint.demand.occurrences.extend(&demand.occurrences);
            consumers.push((pairs, demand));
        }
        let mut problem = SharedProblem { joint, counterparts, producers, own, positions, consumers };
        for (node, reach) in problem.reaches(stages) {
            let node = &mut problem.joint.graph.nodes[node];
            node.reach = node.reach.max(reach);
        }
        problem
    }

    /// The variable through which a producer makes a joint load. `None` if it stores none of the family.
    fn variable_of(&self, producer: ShaderId, load: NodeId) -> Option<Id> {
        let &position = self.positions.get(&producer)?;
        self.own[position].variables.get(&self.counterparts.get(&load)?[position]).copied()
    }

    /// The loads that some consumer would need and is not free to make.
    fn reaches(&self, stages: &Stages) -> Vec<(NodeId, Reach)> {
        let (graph, mut reaches) = (&self.joint.graph, Vec::new());
        for (pairs, demand) in &self.consumers {
            let nodes = needed(graph, &demand.roots, |node| &graph[node].operands);
            let (module, scope) = (stages.get(pairs[0].consumer).0, pairs[0].consumer_scope);
            for pair in *pairs {
                let (source, mut consumer) = (stages.get(pair.producer).0, Neighbour::new(module, scope));
                for &node in &nodes {
                    let (Def::Load(address), scalar) = (&graph[node].def, graph[node].scalar) else { continue };
                    let reach = match self.variable_of(pair.producer, node) {
                        // One producer's declaration need not suit the pipelines of another.
                        _ if pairs.len() > 1 && scope.find(module, address, scalar).is_none() => Reach::Never,
                        Some(variable) => consumer.reach(address, scalar, (source, variable)),
                        None => Reach::Never,
                    };
                    if reach != Reach::Allowed {
                        reaches.push((node, reach));
                    }
                }
            }
        }
        reaches
    }

    fn needed_after(&self, demand: &Demand, solution: &Solution) -> Vec<NodeId> {
        let (graph, choice) = (&self.joint.graph, &solution.choice);
        let operands = |node: NodeId| match choice.states[node] {
            State::Computed => &choice.expression(graph, node).operands[..],
            _ => &[],
        };
        needed(graph, &demand.roots, operands)
    }

    /// Whether no consumer would load more lanes than it does, to save others some.
    fn burdens_no_consumer(&self, solution: &Solution) -> bool {
        self.consumers.iter().all(|(_, demand)| {
            let before: FxHashSet<_> = demand.occurrences.iter().filter_map(|occurrence| occurrence.loads).collect();
            let after = self.needed_after(demand, solution);
            after.into_iter().filter(|&node| solution.choice.states[node] == State::Crosses).count() <= before.len()
        })
    }

    /// Returns whether it could.
    fn apply(&self, stages: &mut Stages, solution: &Solution) -> bool {
        let graph = &self.joint.graph;
        for (pairs, demand) in &self.consumers {
            let StagePair { producer, consumer, consumer_scope, .. } = *pairs[0];
            for node in self.needed_after(demand, solution) {
                if solution.choice.states[node] == State::Computed
                    && let Some(variable) = self.variable_of(producer, node)
                    && !import_uniform(stages, &graph[node], consumer_scope, consumer, (producer, variable))
                {
                    return false;
                }
            }
        }
        if !solution.added.is_empty() {
            for (index, (pair, sites)) in self.producers.iter().enumerate() {
                let endpoint = |site| {
                    let own = Emitter::new(Producer { graph: &self.own[index].graph, site }, pair.producer_scope);
                    JointProducer { graph, counterparts: &self.counterparts, index, own }
                };
                stages.edit(pair.producer, |module, producer| {
                    store_new_lanes(module, producer, pair.producer_scope, sites, solution, endpoint);
                    Edit::Code
                });
            }
        }
        for (pairs, demand) in &self.consumers {
            stages
                .edit(pairs[0].consumer, |module, _| recompute_occurrences(module, pairs[0], graph, demand, solution));
        }
        true
    }
}
