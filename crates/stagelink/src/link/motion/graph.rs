//! The scalar operations that may sit on either side of a boundary, as one graph that belongs to neither module.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use index_vec::IndexVec;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::parts::Parts;
use super::resources::{Address, Reach};
use crate::ir::{Flags, Op, Scalar};
use crate::link::ids::{LaneId, NodeId};
use crate::link::table::Class;
use crate::link::table::Obstacle;
use crate::semantics::interpolation::{Mixing, Operand, Rules, commutes};

/// Past this many nodes, whatever remains stays where it is.
const MOST_NODES: usize = 4096;

pub(super) type Operands = SmallVec<[NodeId; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Def {
    Constant(u64),
    /// What only the producer can compute.
    Source(Source),
    /// A uniform. Its operands are its run-time indices.
    Load(Address),
    Op(Op, Flags),
}

/// What tells sources apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Value(Parts),
    /// A number, where several producers each have a value of their own.
    Joint(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Expression {
    pub def: Def,
    pub scalar: Scalar,
    /// How it would cross. `None` if it is the same for all vertices of a primitive.
    pub class: Option<Class>,
    pub operands: Operands,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub expression: Expression,
    pub kind: Operand,
    /// Whether a device may round it to 16 bits.
    pub is_relaxed: bool,
    /// Whether the producer computes it already, and the value there if it is one of its own.
    pub in_producer: bool,
    pub parts: Option<Parts>,
    /// Whether the consumer computes it already from its own uniforms.
    pub is_native: bool,
    /// Whether the consumer could load it, for a `Load`.
    pub reach: Reach,
    /// The lanes that carry it now.
    pub lanes: SmallVec<[LaneId; 1]>,
    /// A lane to name it after.
    pub named_after: LaneId,
    /// Why it is a `Source`.
    pub obstacle: Obstacle,
}

pub(super) struct Graph {
    pub nodes: IndexVec<NodeId, Node>,
    pub rules: Rules,
    pub is_rasterized: bool,
    /// The lane that new nodes are named after.
    pub named_after: LaneId,
    /// Each node with the hash of its expression.
    index: HashTable<(u64, NodeId)>,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Expression;

    fn index(&self, node: NodeId) -> &Expression {
        &self.nodes[node].expression
    }
}

impl Graph {
    pub fn new(rules: Rules, is_rasterized: bool) -> Graph {
        Graph {
            nodes: IndexVec::with_capacity(32),
            rules,
            is_rasterized,
            named_after: LaneId::new(0),
            index: HashTable::with_capacity(56),
        }
    }

    pub fn is_full(&self) -> bool {
        self.nodes.len() >= MOST_NODES
    }

    pub fn is_uniform(&self, node: NodeId) -> bool {
        self[node].class.is_none()
    }

    pub fn add(&mut self, def: Def, scalar: Scalar, class: Option<Class>, operands: Operands) -> NodeId {
        let expression = Expression { def, scalar, class, operands };
        let hash = FxBuildHasher.hash_one(&expression);
        let is_same = |&(known, node): &(u64, NodeId)| known == hash && self.nodes[node].expression == expression;
        match self.index.entry(hash, is_same, |entry| entry.0) {
            Entry::Occupied(entry) => return entry.get().1,
            Entry::Vacant(entry) => entry.insert((hash, self.nodes.next_idx())),
        };
        let kind = match expression.def {
            _ if class.is_some() => Operand::Varying,
            Def::Constant(bits) if scalar.is_float() => Operand::of_constant(f32::from_bits(bits as u32)),
            Def::Constant(_) => Operand::Constant,
            Def::Load(_) => Operand::Uniform,
            Def::Source(_) => Operand::Unbounded,
            Def::Op(op, _) => Operand::of_result(op, &self.kinds(&expression.operands)),
        };
        let is_relaxed = match &expression.def {
            Def::Op(_, flags) => flags.has(Flags::RELAXED),
            Def::Load(address) => address.is_relaxed,
            Def::Constant(_) | Def::Source(_) => false,
        };
        self.nodes.push(Node {
            expression,
            kind,
            is_relaxed,
            in_producer: false,
            parts: None,
            is_native: false,
            reach: Reach::Allowed,
            lanes: SmallVec::new(),
            named_after: self.named_after,
            obstacle: Obstacle::Independent,
        })
    }

    pub fn kinds(&self, nodes: &[NodeId]) -> SmallVec<[Operand; 8]> {
        nodes.iter().map(|&node| self.nodes[node].kind).collect()
    }

    /// Whether a device may fuse a node into a sum that uses it.
    pub fn is_product(&self, node: NodeId) -> bool {
        match self[node].def {
            Def::Op(Op::FNegate, _) => self.is_product(self[node].operands[0]),
            Def::Op(Op::FMul, flags) => !flags.has(Flags::NO_CONTRACTION),
            _ => false,
        }
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u64) -> NodeId {
        self.add(Def::Constant(bits), scalar, None, Operands::new())
    }

    fn is_float(&self, node: NodeId, value: f32) -> bool {
        matches!(self[node].def, Def::Constant(bits) if bits == u64::from(value.to_bits()))
    }

    pub fn is_zero(&self, node: NodeId) -> bool {
        self.is_float(node, 0.0) || self.is_float(node, -0.0)
    }

    /// The node of an operation, or why it cannot change sides.
    pub fn apply(
        &mut self,
        op: Op,
        scalar: Scalar,
        flags: Flags,
        operands: &[NodeId],
        mixing: Mixing,
    ) -> Result<NodeId, Obstacle> {
        let mut classes = operands.iter().filter_map(|&operand| self[operand].class);
        let class = classes.next();
        if classes.any(|other| Some(other) != class) {
            return Err(Obstacle::Independent);
        }
        let has_floats = scalar.is_float() || operands.iter().any(|&operand| self[operand].scalar.is_float());
        let is_mixed = class.is_some() && mixing != Mixing::None;
        let kinds = self.kinds(operands);
        if is_mixed && !(scalar.is_float() && commutes(op, &kinds, mixing)) {
            return Err(Obstacle::NotAffine);
        }
        if has_floats && !self.rules.allow(op, flags, &kinds, is_mixed) {
            return Err(Obstacle::Exact);
        }
        let mut operands: Operands = Operands::from_slice(operands);
        match op {
            Op::Dot => return Ok(self.dot(scalar, flags, &operands)),
            Op::FAdd | Op::FMul | Op::IAdd | Op::IMul => {
                operands.sort_unstable_by_key(|&operand| (self.is_uniform(operand), operand))
            }
            _ => {}
        }
        Ok(self.add(Def::Op(op, flags), scalar, class, operands))
    }

    /// Drops the terms that are zero, and keeps those that are times one out of the products.
    fn dot(&mut self, scalar: Scalar, flags: Flags, operands: &[NodeId]) -> NodeId {
        let (mut products, mut addends): (Operands, Operands) = Default::default();
        for pair in operands.chunks(2) {
            match *pair {
                _ if pair.iter().any(|&factor| self.is_zero(factor)) => {}
                [one, other] | [other, one] if self.is_float(one, 1.0) => addends.push(other),
                [left, right] if self.is_uniform(left) && !self.is_uniform(right) => products.extend([right, left]),
                _ => products.extend_from_slice(pair),
            }
        }
        let node = |graph: &mut Graph, op: Op, operands: Operands| {
            let class = operands.iter().find_map(|&operand| graph[operand].class);
            graph.add(Def::Op(op, flags), scalar, class, operands)
        };
        let product =
            (!products.is_empty()).then(|| node(self, if products.len() == 2 { Op::FMul } else { Op::Dot }, products));
        let sum =
            product.into_iter().chain(addends).reduce(|sum, addend| node(self, Op::FAdd, [sum, addend][..].into()));
        sum.unwrap_or_else(|| self.constant(scalar, 0))
    }

    /// Sets a mark on a node, and on the nodes below it that lack it.
    pub fn mark(&mut self, node: NodeId, mark: fn(&mut Node) -> &mut bool) {
        let mut pending: SmallVec<[NodeId; 16]> = SmallVec::new();
        let mut next = Some(node);
        while let Some(node) = next {
            if !std::mem::replace(mark(&mut self.nodes[node]), true) {
                self[node].operands.iter().for_each(|&operand| pending.push(operand));
            }
            next = pending.pop();
        }
    }
}
