//! Turns nodes back into instructions, putting like nodes side by side in vectors again.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{Def, Expression, Operands};
use super::resources::{Address, RUN_TIME};
use super::scope::UniformScope;
use crate::ir::{Builder, Flags, Id, Ids, Lane, Lanes, Op, Scalar};
use crate::link::ids::NodeId;

/// One side of the boundary, at one place in its code.
pub(super) trait Endpoint {
    fn expression(&self, node: NodeId) -> &Expression;

    /// Whether `fetch` can give the node, so that it need not be computed.
    fn has(&self, node: NodeId) -> bool;

    fn fetch(&mut self, b: &mut Builder<'_>, nodes: &[NodeId]) -> Lanes;
}

pub(super) struct Emitter<'a, S> {
    side: S,
    scope: UniformScope<'a>,
    made: FxHashMap<NodeId, Lane>,
    loads: FxHashMap<(Id, Ids, Flags), Id>,
}

impl<'a, S: Endpoint> Emitter<'a, S> {
    pub fn new(side: S, scope: UniformScope<'a>) -> Emitter<'a, S> {
        Emitter { side, scope, made: FxHashMap::default(), loads: FxHashMap::default() }
    }

    /// The values of up to four nodes.
    pub fn lanes(&mut self, b: &mut Builder<'_>, nodes: &[NodeId]) -> Lanes {
        for &first in nodes {
            if self.made.contains_key(&first) {
                continue;
            }
            let mut group = Operands::new();
            for &node in nodes {
                if !group.contains(&node)
                    && !self.made.contains_key(&node)
                    && (node == first || self.are_alike(first, node))
                {
                    group.push(node);
                }
            }
            let lanes = if self.side.has(first) { self.side.fetch(b, &group) } else { self.compute(b, &group) };
            self.made.extend(group.into_iter().zip(lanes));
        }
        nodes.iter().map(|node| self.made[node]).collect()
    }

    fn vector(&mut self, b: &mut Builder<'_>, nodes: &[NodeId]) -> Id {
        let lanes = self.lanes(b, nodes);
        b.gather(&lanes)
    }

    fn are_alike(&self, left: NodeId, right: NodeId) -> bool {
        if self.side.has(left) || self.side.has(right) {
            return self.side.has(left) && self.side.has(right);
        }
        let (left, right) = (self.side.expression(left), self.side.expression(right));
        let scalars = |node: &Expression| {
            node.operands.iter().map(|&operand| self.side.expression(operand).scalar).collect::<SmallVec<[Scalar; 8]>>()
        };
        // The offset and the count of a bit field are scalars even in a vector operation.
        let has_vector_form = matches!(left.def, Def::Op(op, _) if !matches!(op, Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract));
        has_vector_form && left.def == right.def && left.scalar == right.scalar && scalars(left) == scalars(right)
    }

    fn compute(&mut self, b: &mut Builder<'_>, group: &[NodeId]) -> Lanes {
        let first = self.side.expression(group[0]).clone();
        let ty = b.numeric_type(first.scalar, group.len() as u32);
        let column =
            |index: usize| group.iter().map(|&node| self.side.expression(node).operands[index]).collect::<Operands>();
        let columns: SmallVec<[Operands; 3]> = (0..first.operands.len()).map(column).collect();
        let value = match first.def {
            Def::Constant(bits) => b.constant(ty, bits),
            Def::Load(ref address) => return smallvec::smallvec![self.load(b, address, &first)],
            Def::Op(Op::Dot, flags) if group.len() == 1 => {
                let factors =
                    |start: usize| first.operands.iter().copied().skip(start).step_by(2).collect::<Operands>();
                let args = [self.vector(b, &factors(0)), self.vector(b, &factors(1))];
                emit(b, Op::Dot, ty, &args, flags)
            }
            Def::Op(Op::Dot | Op::FMul, flags) => {
                let products: Ids =
                    columns.chunks(2).map(|pair| self.product(b, ty, flags, &pair[0], &pair[1])).collect();
                products
                    .into_iter()
                    .reduce(|sum, product| emit(b, Op::FAdd, ty, &[sum, product], flags))
                    .expect("a sum has a term")
            }
            Def::Op(op, flags) => {
                let args: Ids = columns.iter().map(|column| self.vector(b, column)).collect();
                emit(b, op, ty, &args, flags)
            }
            Def::Source(_) => unreachable!("only the producer has a source, and it has them all"),
        };
        (0..group.len() as u32).map(|index| Lane::new(value, index)).collect()
    }

    fn product(&mut self, b: &mut Builder<'_>, ty: Id, flags: Flags, left: &[NodeId], right: &[NodeId]) -> Id {
        let is_splat = |nodes: &[NodeId]| nodes.len() > 1 && nodes.iter().all(|&node| node == nodes[0]);
        let (op, left, right) = match (is_splat(left), is_splat(right)) {
            (_, true) => (Op::VectorTimesScalar, left, &right[..1]),
            (true, false) => (Op::VectorTimesScalar, right, &left[..1]),
            (false, false) => (Op::FMul, left, right),
        };
        let args = [self.vector(b, left), self.vector(b, right)];
        emit(b, op, ty, &args, flags)
    }

    /// Loads the whole vector that holds a uniform, where the stage may, since its other lanes tend to follow.
    fn load(&mut self, b: &mut Builder<'_>, address: &Address, node: &Expression) -> Lane {
        let (variable, mut path) = self.scope.find(b, address, node.scalar).expect("the uniform was imported");
        let step = |ty: Option<Id>, &index: &u32| b.part_type(ty?, if index == RUN_TIME { 0 } else { index });
        let parent = path[..path.len() - 1].iter().fold(b.pointee(variable), step);
        let takes_vector = parent.is_some_and(|ty| b.op(ty) == Op::TypeVector)
            && self.scope.may_load(b, address, variable, &path[..path.len() - 1]);
        let lane = if takes_vector { path.pop().unwrap_or(0) } else { 0 };
        let mut run_time = node.operands.iter();
        let mut indices = Ids::new();
        for index in path {
            indices.push(match (index == RUN_TIME).then(|| run_time.next()).flatten() {
                Some(&node) => self.vector(b, &[node]),
                None => b.uint(index),
            });
        }
        b.list_in_interface(self.scope.entry, variable);
        let flags = if address.is_relaxed { Flags::RELAXED } else { Flags::NONE };
        let value = *self.loads.entry((variable, indices, flags)).or_insert_with_key(|(variable, indices, _)| {
            let pointer = b.access_chain(*variable, indices);
            let value = b.load(pointer);
            b.set_flags(value, flags);
            value
        });
        Lane::new(value, lane)
    }
}

fn emit(b: &mut Builder<'_>, op: Op, ty: Id, args: &[Id], flags: Flags) -> Id {
    let value = b.emit(op, ty, args, &[]);
    b.set_flags(value, flags);
    value
}
