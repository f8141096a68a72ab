//! The cost model, and the choice of what crosses that follows from it.
//!
//! A crossing lane costs two multiply-adds, which is about what interpolating it takes. An operation that moves into
//! the consumer costs what it takes there. One that is there already costs so little that it only breaks ties: work
//! goes back to the producer if that needs no more lanes, but never at the price of one.

use index_vec::{IndexVec, index_vec};

use super::cut::{Network, UNCUTTABLE};
use super::graph::{Def, Expression, Graph, Node};
use super::resources::Reach;
use crate::ir::{Flags, Op, Scalar};
use crate::link::ids::NodeId;

const MULTIPLY_ADD: u64 = 1 << 14;

/// The default weight of a lane: two multiply-adds and the uniforms that they read.
pub(super) const LANE: u64 = 2 * MULTIPLY_ADD + MULTIPLY_ADD / 4 + MULTIPLY_ADD / 32;

/// A weight that no arithmetic reaches.
pub(super) const HEAVIEST_LANE: u64 = LANE << 18;

/// The cost of an operation that the consumer already has.
const STAYING: u64 = 2;

/// The cost of changing what crosses, so that one saved operation, which may well be fused, is not reason enough.
const CHANGE: u64 = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    pub lane: u64,
    /// The worst reach of a uniform that the consumer may load.
    pub reach: Reach,
    /// Whether a uniform value that does not cross now may start to.
    pub adds_uniform_lanes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Unneeded,
    Crosses,
    /// The consumer computes it.
    Computed,
}

pub(super) struct Choice {
    pub states: IndexVec<NodeId, State>,
    /// Nodes that the consumer computes in another way than the producer did.
    pub rebuilt: Vec<(NodeId, Expression)>,
}

/// What a node takes in the consumer.
fn cost(graph: &Graph, node: &Expression) -> u64 {
    let is_product = |&operand: &NodeId| matches!(graph[operand].def, Def::Op(Op::FMul | Op::Dot, flags) if !flags.has(Flags::NO_CONTRACTION));
    let quarters = match node.def {
        Def::Load(_) if node.class.is_some() => 24,
        Def::Load(_) => 1,
        Def::Op(Op::FNegate | Op::FAbs | Op::Bitcast | Op::CopyObject, _) => 0,
        Def::Op(Op::FAdd | Op::FSub, flags)
            if !flags.has(Flags::NO_CONTRACTION) && node.operands.iter().any(is_product) =>
        {
            0
        }
        Def::Op(Op::Dot, _) => 2 * node.operands.len() as u64,
        Def::Op(Op::FMix | Op::FClamp | Op::FSign | Op::Step | Op::IMul, _) => 8,
        Def::Op(
            Op::Sqrt | Op::InverseSqrt | Op::Exp2 | Op::Log2 | Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::FDiv,
            _,
        ) => 12,
        Def::Op(Op::Pow | Op::Tan | Op::FMod | Op::FRem | Op::SmoothStep | Op::Sinh | Op::Cosh | Op::Tanh, _) => 32,
        Def::Op(Op::Asin | Op::Acos | Op::Atan | Op::Atan2 | Op::Asinh | Op::Acosh | Op::Atanh, _) => 64,
        Def::Op(Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem, _) => 64,
        Def::Op(..) => 4,
        _ => 0,
    };
    // Some GPUs compute once what is the same in all fragments, and others each time. Constants fold.
    match node.operands.iter().all(|&operand| matches!(graph[operand].def, Def::Constant(_))) {
        true if matches!(node.def, Def::Op(..)) => 0,
        _ => quarters * MULTIPLY_ADD / if node.class.is_none() { 8 } else { 4 },
    }
}

pub(super) fn choose(graph: &Graph, roots: &[NodeId], terms: Terms) -> Choice {
    // Each node is two vertices of the network: the consumer needs its value, and the consumer computes it.
    let (needed, computed) = (|node: NodeId| 2 * node.index(), |node: NodeId| 2 * node.index() + 1);
    let count = graph.nodes.len();
    let (source, sink) = (2 * count, 2 * count + 1);
    let mut network = Network::new(2 * count + 2);
    let is_free = |node: &Node| node.is_native || matches!(node.expression.def, Def::Constant(_));
    let mut is_relevant: IndexVec<NodeId, bool> = index_vec![false; count];
    for &root in roots {
        if !std::mem::replace(&mut is_relevant[root], true) {
            network.connect(source, needed(root), UNCUTTABLE);
        }
    }
    for (index, node) in graph.nodes.iter_enumerated().rev() {
        let expression = &node.expression;
        if !is_relevant[index] {
            continue;
        }
        let can_start = expression.scalar != Scalar::BOOL && (expression.class.is_some() || terms.adds_uniform_lanes);
        let crossing = match node.lanes.is_empty() {
            false => terms.lane,
            true if can_start => terms.lane + CHANGE,
            true => UNCUTTABLE,
        };
        network.connect(needed(index), computed(index), crossing);
        let computing = match expression.def {
            _ if is_free(node) => continue,
            Def::Source(_) => UNCUTTABLE,
            Def::Load(_) if node.reach > terms.reach => UNCUTTABLE,
            _ if node.in_producer => cost(graph, expression),
            _ => STAYING,
        };
        network.connect(computed(index), sink, computing);
        if computing == UNCUTTABLE {
            continue;
        }
        for &operand in &expression.operands {
            is_relevant[operand] = true;
            network.connect(computed(index), needed(operand), UNCUTTABLE);
        }
    }
    let is_consumers = network.cut(source, sink);
    // Walking down from the roots leaves out what only the way back along an edge put on the consumer's side.
    let mut states: IndexVec<NodeId, State> = index_vec![State::Unneeded; count];
    roots.iter().for_each(|&root| states[root] = State::Crosses);
    for index in graph.nodes.indices().rev() {
        if states[index] == State::Crosses && (is_consumers[computed(index)] || is_free(&graph.nodes[index])) {
            states[index] = State::Computed;
            graph[index].operands.iter().for_each(|&operand| states[operand] = State::Crosses);
        }
    }
    let mut choice = Choice { states, rebuilt: Vec::new() };
    choice.send_differences(graph, roots);
    choice
}

impl Choice {
    /// Where the consumer wants a value only for its differences with uniforms, a lane that is one of those crosses in
    /// its place. Such a difference, like a view vector, is often far smaller than its operands, and would lose its
    /// precision. A value that is wanted for itself is never rebuilt so: the uniform may be a sun, and far larger.
    fn send_differences(&mut self, graph: &Graph, roots: &[NodeId]) {
        let offset_of = |node: NodeId| {
            let (Def::Op(Op::FSub, _), &[left, right]) = (&graph[node].def, &graph[node].operands[..]) else {
                return None;
            };
            let (large, uniform) = if graph.is_uniform(left) { (right, left) } else { (left, right) };
            let is_offset = graph.is_uniform(uniform) && !matches!(graph[uniform].def, Def::Constant(_));
            is_offset.then_some((large, uniform, if large == right { Op::FSub } else { Op::FAdd }))
        };
        for (difference, node) in graph.nodes.iter_enumerated() {
            let expression = &node.expression;
            let is_mixed = expression.class.is_some_and(|class| class.is_interpolated(graph.is_rasterized));
            if !is_mixed || node.lanes.is_empty() || self.states[difference] != State::Computed {
                continue;
            }
            let Some((large, uniform, op)) = offset_of(difference) else { continue };
            let uses_itself = |user: NodeId| {
                self.states[user] == State::Computed
                    && graph[user].operands.contains(&large)
                    && offset_of(user).is_none()
            };
            if self.states[large] == State::Crosses
                && graph.nodes[large].in_producer
                && self.rebuilt.iter().all(|other| !other.1.operands.contains(&large))
                && !roots.contains(&large)
                && !graph.nodes.indices().any(uses_itself)
            {
                let (def, operands) = (Def::Op(op, Flags::NONE), [uniform, difference][..].into());
                self.rebuilt.push((large, Expression { def, operands, ..expression.clone() }));
                (self.states[large], self.states[difference]) = (State::Computed, State::Crosses);
            }
        }
    }

    pub fn expression<'a>(&'a self, graph: &'a Graph, node: NodeId) -> &'a Expression {
        self.rebuilt.iter().find(|rebuilt| rebuilt.0 == node).map_or(&graph[node], |rebuilt| &rebuilt.1)
    }
}
