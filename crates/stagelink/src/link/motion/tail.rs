//! Puts the end of the producer into the graph: what each lane is computed from, as far as that could move.

use rustc_hash::FxHashMap;

use super::expand::{Algebra, expand};
use super::graph::{Def, Graph, Operands, Source};
use super::parts::{Part, Parts};
use super::resources::{Address, Reach};
use super::scope::Neighbour;
use crate::ir::{Flags, Func, Id, Module, Op, Scalar};
use crate::link::ids::NodeId;
use crate::link::table::Class;
use crate::link::table::Obstacle;
use crate::semantics::identity::is_relaxed;
use crate::semantics::interpolation::Mixing;
use crate::semantics::legality::{Guards, reads_constant_memory};
use crate::semantics::stage::is_computable_everywhere;
use crate::semantics::uniformity::{Level, Uniformity};

/// Longer expressions would never be worth moving.
pub(super) const DEPTH: u32 = 20;

pub(super) struct Tail<'a> {
    pub graph: &'a mut Graph,
    pub module: &'a Module,
    pub func: Func,
    /// Found when they are first needed.
    pub guards: Option<Guards>,
    /// `None` if there are several, which are asked afterwards what they can load.
    pub consumer: Option<Neighbour<'a>>,
    /// Only in front of the rasterizer, where it decides what may cross.
    pub uniformity: Option<Uniformity<'a>>,
    /// Whether every vertex that the consumer sees has run a site, and so passed the branches that guard its values.
    pub passes_guards: bool,
    pub memory_is_constant: bool,
    /// Whether to follow sums of products that no lane of the default weight pays for.
    pub is_thorough: bool,
    pub known: FxHashMap<(Parts, Class), NodeId>,
    /// The variable behind each load.
    pub variables: &'a mut FxHashMap<NodeId, Id>,
}

/// One instruction for each site, being expanded.
struct Expansion<'t, 'a> {
    tail: &'t mut Tail<'a>,
    parts: &'t Parts,
    class: Class,
    mixing: Mixing,
    depth: u32,
    obstacle: Obstacle,
}

impl Algebra for Expansion<'_, '_> {
    type Value = NodeId;

    fn operand(&mut self, arg: usize, path: &[u32]) -> Option<NodeId> {
        let module = self.tail.module;
        let parts = Parts::of(self.parts, |part| Part::new(module, module.arg(part.value, arg), path));
        self.tail.node_within(parts, self.class, self.mixing, self.depth)
    }

    fn apply(&mut self, op: Op, scalar: Scalar, flags: Flags, operands: &[NodeId]) -> Option<NodeId> {
        self.tail
            .graph
            .apply(op, scalar, flags, operands, self.mixing)
            .map_err(|obstacle| self.obstacle = obstacle)
            .ok()
    }
}

impl Tail<'_> {
    /// The node of what a lane of this class holds at each site.
    pub fn node(&mut self, parts: Parts, class: Class, mixing: Mixing) -> Option<NodeId> {
        let node = self.node_within(parts, class, mixing, DEPTH)?;
        self.graph.mark(node, |node| &mut node.in_producer);
        Some(node)
    }

    fn node_within(&mut self, parts: Parts, class: Class, mixing: Mixing, depth: u32) -> Option<NodeId> {
        let module = self.module;
        let scalar = parts[0].scalar(module).filter(|&scalar| {
            is_computable_everywhere(scalar) && parts[1..].iter().all(|part| part.scalar(module) == Some(scalar))
        })?;
        if let Some(bits) =
            parts[0].bits(module).filter(|&bits| parts[1..].iter().all(|part| part.bits(module) == Some(bits)))
        {
            return Some(self.graph.constant(scalar, bits));
        }
        let key = (parts, class);
        if let Some(&node) = self.known.get(&key) {
            return Some(node);
        }
        let parts = &key.0;
        let is_uniform = parts.len() == 1
            && self.uniformity.as_mut().is_some_and(|levels| levels.level(parts[0].value) != Level::Varying);
        let node = self.computed(parts, class, mixing, is_uniform, depth).unwrap_or_else(|obstacle| {
            let node = self.graph.add(
                Def::Source(Source::Value(parts.clone())),
                scalar,
                (!is_uniform).then_some(class),
                Operands::new(),
            );
            self.graph.nodes[node].obstacle = obstacle;
            self.graph.nodes[node].is_relaxed = parts.iter().all(|part| is_relaxed(module, part.value));
            node
        });
        self.graph.nodes[node].parts.get_or_insert_with(|| parts.clone());
        self.known.insert(key, node);
        Some(node)
    }

    fn computed(
        &mut self,
        parts: &Parts,
        class: Class,
        mixing: Mixing,
        is_uniform: bool,
        depth: u32,
    ) -> Result<NodeId, Obstacle> {
        let (module, first) = (self.module, &parts[0]);
        let op = module.op(first.value);
        let shape = |part: &Part| (module.op(part.value), module.flags(part.value), module.ty(part.value));
        let operand_types = |part: &Part| module.args(part.value).map(|arg| module.ty(arg));
        let is_alike = |part: &Part| {
            shape(part) == shape(first) && part.path() == first.path() && operand_types(part).eq(operand_types(first))
        };
        if depth == 0 || self.graph.is_full() || !parts[1..].iter().all(is_alike) {
            return Err(Obstacle::Independent);
        }
        let depth = depth - 1;
        match op {
            Op::Phi => Err(Obstacle::Branches),
            Op::Load if is_uniform && !self.is_thorough && self.is_out_of_reach(first.value) => {
                Err(Obstacle::NeedsResource)
            }
            Op::Load if parts.len() == 1 => self.load(first, class, mixing, depth).ok_or(Obstacle::Independent),
            Op::Unwritten => Err(Obstacle::Independent),
            Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod if !self.passes_guards => Err(Obstacle::Branches),
            // The float would cross in place of its bits, and might be flushed.
            Op::Bitcast if operand_types(first).filter_map(|ty| module.scalar(ty)).any(Scalar::is_float) => {
                Err(Obstacle::Independent)
            }
            _ if !self.is_thorough && self.uniformity.is_some() && !is_uniform && is_long_sum(module, first.value) => {
                Err(Obstacle::Costly)
            }
            // The sites store different constants.
            _ if module.is_constant(first.value) => Err(Obstacle::Branches),
            _ if op.is_constant() => Err(Obstacle::Specialized),
            // Its operands are not worth a look unless only this lane of it is uniform, which is rare.
            Op::Normalize | Op::Length if mixing != Mixing::None && !is_uniform => Err(Obstacle::NotAffine),
            _ => {
                let may_reassociate = self.graph.rules.reassociates;
                let mut expansion =
                    Expansion { tail: self, parts, class, mixing, depth, obstacle: Obstacle::Independent };
                expand(module, first, may_reassociate, &mut expansion).ok_or(expansion.obstacle)
            }
        }
    }

    fn is_out_of_reach(&self, load: Id) -> bool {
        self.consumer.as_ref().is_some_and(|consumer| consumer.scope.ignores(self.module, load))
    }

    fn load(&mut self, part: &Part, class: Class, mixing: Mixing, depth: u32) -> Option<NodeId> {
        let module = self.module;
        let pointer = module.as_load(part.value)?.pointer;
        // Even a constant index may lie past the end of a storage buffer.
        if !reads_constant_memory(module, part.value, self.memory_is_constant && self.passes_guards) {
            return None;
        }
        if !self.passes_guards
            && !self.guards.get_or_insert_with(|| Guards::new(module, self.func)).may_leave(module, part.value)
        {
            return None;
        }
        let (address, indices) =
            Address::of(module, part.value, part.path()).filter(|found| self.passes_guards || found.1.is_empty())?;
        let mut operands = Operands::new();
        for index in indices {
            operands.push(self.node_within(Parts::Everywhere(Part::new(module, index, &[])), class, mixing, depth)?);
        }
        let varies = operands.iter().any(|&index| !self.graph.is_uniform(index));
        if varies && mixing != Mixing::None {
            return None;
        }
        let (scalar, variable) = (part.scalar(module)?, module.root(pointer));
        let reach = self.consumer.as_mut().map_or(Reach::Allowed, |it| it.reach(&address, scalar, (module, variable)));
        let node = self.graph.add(Def::Load(address), scalar, varies.then_some(class), operands);
        self.graph.nodes[node].reach = reach;
        self.variables.insert(node, variable);
        Some(node)
    }
}

/// Whether each lane of a product takes three multiply-adds or more.
fn is_long_sum(module: &Module, inst: Id) -> bool {
    let (matrix, vector) =
        match (module.operands_if(inst, Op::MatrixTimesVector), module.operands_if(inst, Op::VectorTimesMatrix)) {
            (Some([matrix, vector]), _) | (_, Some([vector, matrix])) => (matrix, vector),
            _ => return false,
        };
    let terms = module.lanes_of(vector).into_iter().filter(|&lane| module.lane_bits(lane).is_none()).count();
    terms >= 3 && !module.is_constant(matrix)
}
