//! What the producers of a shared boundary all compute in the same way, as one graph.
//!
//! A joint node stands for one node in each producer's own graph. It is an operation if all of those are that operation,
//! and otherwise a source. So `uv * scale` in one vertex stage and `morphed_uv * scale` in another give `source * scale`.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::apply::Producer;
use super::emit::{Emitter, Endpoint};
use super::family::{Family, Problem, mixing_of};
use super::graph::{Def, Expression, Graph, Operands, Source};
use super::head::Demand;
use crate::ir::{Builder, Lanes};
use crate::link::ids::NodeId;
use crate::link::table::{Boundary, Class, Obstacle};
use crate::semantics::interpolation::Mixing;

/// For each joint node, its node in each producer. A node that a consumer added has none.
pub(super) type Counterparts = FxHashMap<NodeId, Vec<NodeId>>;

struct Joiner<'a> {
    graph: Graph,
    own: &'a [Problem],
    known: FxHashMap<(Vec<NodeId>, Class), NodeId>,
    counterparts: Counterparts,
}

/// Joins the producers' ends of a family's graph. There is at least one.
pub(super) fn join(own: &[Problem], boundary: &Boundary, family: &Family) -> (Problem, Counterparts) {
    let graph = Graph::new(own[0].graph.rules, boundary.is_rasterized);
    let mut joiner = Joiner { graph, own, known: FxHashMap::default(), counterparts: Counterparts::default() };
    let mut nodes: IndexVec<_, _> = index_vec![None; boundary.lanes.len()];
    for &lane in &family.lanes {
        let Some(members) = own.iter().map(|problem| problem.nodes[lane]).collect() else { continue };
        joiner.graph.named_after = lane;
        let node = joiner.node(members, boundary.lanes[lane].class);
        joiner.graph.mark(node, |node| &mut node.in_producer);
        joiner.graph.nodes[node].lanes.push(lane);
        nodes[lane] = Some(node);
    }
    let Joiner { graph, counterparts, .. } = joiner;
    (Problem { graph, demand: Demand::default(), nodes, variables: FxHashMap::default() }, counterparts)
}

impl Joiner<'_> {
    /// The members have one scalar type.
    fn node(&mut self, members: Vec<NodeId>, class: Class) -> NodeId {
        let key = (members, class);
        if let Some(&node) = self.known.get(&key) {
            return node;
        }
        let (members, own) = (&key.0, self.own);
        let all = || own.iter().zip(members).map(|(problem, &node)| &problem.graph.nodes[node]);
        let first = &own[0].graph.nodes[members[0]];
        let node = self.computed(members, class).unwrap_or_else(|| {
            let varies = all().any(|node| node.expression.class.is_some());
            let def = Def::Source(Source::Joint(self.graph.nodes.len()));
            let node = self.graph.add(def, first.expression.scalar, varies.then_some(class), Operands::new());
            let are_sources = all().all(|node| matches!(node.expression.def, Def::Source(_)));
            self.graph.nodes[node].obstacle = if are_sources { first.obstacle } else { Obstacle::SharedStage };
            self.graph.nodes[node].is_relaxed = all().all(|node| node.is_relaxed);
            node
        });
        self.counterparts.entry(node).or_insert_with(|| {
            self.graph.nodes[node].parts = first.parts.clone();
            members.clone()
        });
        self.known.insert(key, node);
        node
    }

    fn computed(&mut self, members: &[NodeId], class: Class) -> Option<NodeId> {
        let own = self.own;
        let all = || own.iter().map(|problem| &problem.graph).zip(members).map(|(graph, &node)| (graph, &graph[node]));
        let (first_graph, first) = all().next()?;
        let is_alike = |(graph, other): (&Graph, &Expression)| {
            let scalars = other.operands.iter().map(|&operand| graph[operand].scalar);
            other.def == first.def && scalars.eq(first.operands.iter().map(|&operand| first_graph[operand].scalar))
        };
        if matches!(first.def, Def::Source(_)) || self.graph.is_full() || !all().all(is_alike) {
            return None;
        }
        let column = |index: usize| all().map(|(_, expression)| expression.operands[index]).collect();
        let operands: Operands = (0..first.operands.len()).map(|index| self.node(column(index), class)).collect();
        let mixing = mixing_of(class, self.graph.is_rasterized);
        // An operand that is uniform in one producer may vary in another, so the rules are asked again.
        let varies = operands.iter().any(|&operand| !self.graph.is_uniform(operand));
        match first.def {
            Def::Op(op, flags) => self.graph.apply(op, first.scalar, flags, &operands, mixing).ok(),
            _ if varies && mixing != Mixing::None => None,
            _ => Some(self.graph.add(first.def.clone(), first.scalar, varies.then_some(class), operands)),
        }
    }
}

/// One producer at one site, which gives the joint nodes from its own graph.
pub(super) struct JointProducer<'a> {
    pub graph: &'a Graph,
    pub counterparts: &'a Counterparts,
    /// Its position among the producers.
    pub index: usize,
    pub own: Emitter<'a, Producer<'a>>,
}

impl Endpoint for JointProducer<'_> {
    fn expression(&self, node: NodeId) -> &Expression {
        &self.graph[node]
    }

    fn has(&self, node: NodeId) -> bool {
        self.counterparts.contains_key(&node)
    }

    fn fetch(&mut self, b: &mut Builder<'_>, nodes: &[NodeId]) -> Lanes {
        let own: Operands = nodes.iter().map(|node| self.counterparts[node][self.index]).collect();
        self.own.lanes(b, &own)
    }
}
