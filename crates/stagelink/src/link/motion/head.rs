//! Puts the start of the consumer into the graph: what it computes from the lanes that the producer could compute.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::expand::{Algebra, expand};
use super::graph::{Def, Graph, Operands};
use super::parts::Part;
use super::resources::{Address, Reach};
use super::scope::Neighbour;
use super::tail::DEPTH;
use super::views::{View, Views};
use crate::analysis::Liveness;
use crate::ir::{Effect, Flags, Id, Lane, Module, Op, Scalar, Table};
use crate::link::ids::{LaneId, NodeId, ViewId};
use crate::link::stage::Analysed;
use crate::link::table::Boundary;
use crate::semantics::identity::marks_before_mixing;
use crate::semantics::interpolation::{Mixing, Operand, Sensitivities, Sensitivity, may_interpolate_result};
use crate::semantics::legality::{Guards, keeps_undefined, reads_constant_memory};
use crate::semantics::stage::is_computable_everywhere;

/// A lane of the consumer that has the value of a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence {
    pub lane: Lane,
    pub node: NodeId,
    pub view: ViewId,
    /// The boundary's lane, if it is a load of one.
    pub loads: Option<LaneId>,
    /// Whether its instruction reads terms that the node lacks, since they are multiplied by zero.
    pub is_shortened: bool,
}

/// How the consumer uses the graph.
#[derive(Default)]
pub(super) struct Demand {
    /// In program order, and lane by lane.
    pub occurrences: Vec<Occurrence>,
    /// The nodes that code outside the graph uses.
    pub roots: Vec<NodeId>,
    pub views: Views,
}

pub(super) struct Head<'a> {
    pub graph: &'a mut Graph,
    pub boundary: &'a Boundary,
    pub module: &'a Module,
    pub shader: &'a Analysed,
    /// `None` if there are several. They then take over no loads.
    pub producer: Option<Neighbour<'a>>,
    /// Whether its operations may go to the producer. They may not if other consumers would pay for them.
    pub gives_work: bool,
    /// Whether the lanes are stored for every vertex. Work that moves is done only where they are.
    pub is_always_stored: bool,
    /// Whether every value that it receives is a blend of the vertices. Few operations can then move.
    pub is_all_mixed: bool,
    /// These two are found when they are first needed.
    pub guards: Option<Guards>,
    pub sensitivities: Option<Sensitivities>,
    /// The variable behind each load that the producer does not make.
    pub variables: &'a mut FxHashMap<NodeId, Id>,
    pub received: FxHashMap<Lane, (NodeId, ViewId)>,
    pub uniforms: FxHashMap<Part, Option<NodeId>>,
    pub demand: Demand,
}

#[derive(Clone, Copy)]
enum Value {
    /// It comes from the producer.
    Received(NodeId, ViewId),
    /// An expression of the consumer's uniforms.
    Uniform(NodeId),
    /// Anything else, which can only be a weight.
    Other(Lane),
}

struct Expansion<'h, 'a> {
    head: &'h mut Head<'a>,
    inst: Id,
    /// How much deeper uniform operands are followed.
    depth: u32,
    /// Whether the result only sees an operand's node in a new view.
    is_view: bool,
    is_shortened: bool,
}

impl Algebra for Expansion<'_, '_> {
    type Value = Value;

    fn operand(&mut self, arg: usize, path: &[u32]) -> Option<Value> {
        let module = self.head.module;
        let part = Part::new(module, module.arg(self.inst, arg), path);
        let lane = part.lane(module);
        if let Some(&(node, view)) = lane.and_then(|lane| self.head.received.get(&lane)) {
            return Some(Value::Received(node, view));
        }
        let is_per_vertex = !self.head.demand.views.is_empty();
        match self.head.uniform(part, self.depth) {
            Some(node) => Some(Value::Uniform(node)),
            None if is_per_vertex => lane.map(Value::Other),
            None => None,
        }
    }

    fn apply(&mut self, op: Op, scalar: Scalar, flags: Flags, operands: &[Value]) -> Option<Value> {
        let joint = self.head.joint(self.inst, op, scalar, flags, operands);
        self.is_view = joint.is_none();
        let is_zero = |operand: &Value| matches!(*operand, Value::Uniform(node) | Value::Received(node, _) if self.head.graph.is_zero(node));
        self.is_shortened |= op == Op::Dot && operands.iter().any(is_zero);
        // A shortened instruction is emitted anew with all that lies below it, which may hold only for single vertices.
        let is_blend = |view: ViewId| self.head.demand.views.mixing(view) != Mixing::None;
        if self.is_shortened && matches!(joint, Some(Value::Received(_, view)) if is_blend(view)) {
            return None;
        }
        if joint.is_some() || flags.has(Flags::NO_CONTRACTION) || !self.head.module.op(self.inst).is_lanewise() {
            return joint;
        }
        self.head.blend(op, operands)
    }
}

impl<'a> Head<'a> {
    pub fn new(
        graph: &'a mut Graph,
        variables: &'a mut FxHashMap<NodeId, Id>,
        boundary: &'a Boundary,
        (module, shader): (&'a Module, &'a Analysed),
        producer: Option<Neighbour<'a>>,
        is_always_stored: bool,
    ) -> Head<'a> {
        Head {
            graph,
            boundary,
            module,
            shader,
            producer,
            gives_work: boundary.consumers.len() == 1,
            is_always_stored,
            is_all_mixed: false,
            guards: None,
            sensitivities: None,
            variables,
            received: FxHashMap::with_capacity_and_hasher(56, Default::default()),
            uniforms: FxHashMap::with_capacity_and_hasher(28, Default::default()),
            demand: Demand { occurrences: Vec::with_capacity(48), roots: Vec::with_capacity(48), ..Demand::default() },
        }
    }

    /// `nodes` has the node of each of the boundary's lanes that takes part.
    pub fn scan(mut self, nodes: &IndexVec<LaneId, Option<NodeId>>) -> Demand {
        let module = self.module;
        let liveness = self.shader.liveness(module);
        let is_mixed =
            |&node: &NodeId| self.graph[node].class.is_some_and(|it| it.is_interpolated(self.graph.is_rasterized));
        self.is_all_mixed = nodes.iter().flatten().all(is_mixed);
        // Whether a value may have a lane that comes from the producer.
        let mut is_touched = Table::new(module.id_count(), false);
        let mut phis = Vec::new();
        for inst in module.func_insts(self.shader.func) {
            let op = module.op(inst);
            if op == Op::Phi {
                phis.push(inst);
                continue;
            }
            let uses_received = op.effect() != Effect::Debug && module.args(inst).any(|arg| is_touched[arg]);
            let moves_lanes =
                matches!(op, Op::VectorShuffle | Op::CompositeExtract | Op::CompositeConstruct | Op::CompositeInsert);
            if uses_received && moves_lanes && module.scalar(module.ty(inst)).is_some() {
                is_touched[inst] = true;
            } else if uses_received {
                is_touched[inst] = self.operation(inst, liveness, &is_touched);
            }
            if op.is_input_load() {
                is_touched[inst] = self.load(inst, liveness, nodes);
            }
        }
        phis.into_iter().for_each(|phi| self.demand_operands(phi, liveness.lanes(phi), liveness, &is_touched));
        self.demand
    }

    fn lanes_in(&self, value: Id, mask: u64) -> impl Iterator<Item = Lane> + use<> {
        (0..self.module.width(value))
            .filter(move |index| mask >> index & 1 != 0)
            .map(move |index| Lane::new(value, index))
    }

    fn record(&mut self, occurrence: Occurrence) {
        self.received.insert(occurrence.lane, (occurrence.node, occurrence.view));
        self.demand.occurrences.push(occurrence);
    }

    fn load(&mut self, inst: Id, liveness: &Liveness, nodes: &IndexVec<LaneId, Option<NodeId>>) -> bool {
        let before = self.demand.occurrences.len();
        let Some(io) = self.module.io(inst).filter(|io| io.offset.is_none()) else { return false };
        for lane in self.lanes_in(inst, liveness.lanes(inst)) {
            let loads = self.boundary.lane_of(self.module, &io, lane.index);
            if let Some(node) = loads.and_then(|index| nodes[index]) {
                let view = io.vertex.map_or(Views::PLAIN, |vertex| self.demand.views.add(View::Vertex(vertex)));
                self.record(Occurrence { lane, node, view, loads, is_shortened: false });
            }
        }
        self.demand.occurrences.len() > before
    }

    /// Returns whether any lane of the instruction is in the graph.
    fn operation(&mut self, inst: Id, liveness: &Liveness, is_touched: &Table<Id, bool>) -> bool {
        let module = self.module;
        // An integer division is not pure: the branch around it may be what keeps the divisor from being zero.
        let can_move = self.gives_work
            && (!self.is_all_mixed || self.graph.rules.may_ever_mix(module.op(inst)))
            && module.op(inst).effect() == Effect::Pure
            && module.scalar(module.ty(inst)).is_some_and(is_computable_everywhere)
            && !self.graph.is_full();
        let (inside, mut outside) = if can_move { (liveness.lanes(inst), 0) } else { (0, u64::MAX) };
        let mut any = false;
        for lane in self.lanes_in(inst, inside) {
            let may_reassociate = self.graph.rules.reassociates;
            let mut expansion = Expansion { head: self, inst, depth: DEPTH, is_view: false, is_shortened: false };
            let part = Part::at(module, lane);
            let value = expand(module, &part, may_reassociate, &mut expansion);
            let Expansion { is_view, is_shortened, .. } = expansion;
            match (value, is_view) {
                (Some(Value::Received(node, view)), true) => drop(self.received.insert(lane, (node, view))),
                (Some(Value::Received(node, view)), false) => {
                    self.record(Occurrence { lane, node, view, loads: None, is_shortened })
                }
                _ => {
                    outside |= 1 << lane.index;
                    continue;
                }
            }
            any = true;
        }
        if outside != 0 {
            self.demand_operands(
                inst,
                outside & if module.op(inst).is_lanewise() { liveness.lanes(inst) } else { u64::MAX },
                liveness,
                is_touched,
            );
        }
        any
    }

    /// Makes roots of what these lanes of an instruction use.
    fn demand_operands(&mut self, inst: Id, lanes: u64, liveness: &Liveness, is_touched: &Table<Id, bool>) {
        let module = self.module;
        let is_lanewise = module.op(inst).is_lanewise() || module.op(inst) == Op::Phi;
        for (position, arg) in module.args(inst).enumerate().filter(|arg| is_touched[arg.1]) {
            let used = match module.io(inst) {
                Some(io) if io.value.is_some() && position == 0 => io.mask.into(),
                _ if is_lanewise && module.width(arg) > 1 && module.width(arg) == module.width(inst) => lanes,
                _ => u64::MAX,
            };
            for lane in self.lanes_in(arg, liveness.lanes(arg) & used) {
                self.demand.roots.extend(self.received.get(&module.source_of(lane)).map(|found| found.0));
            }
        }
    }

    /// The operation as a node, if all that varies among its operands is seen in one way.
    fn joint(&mut self, inst: Id, op: Op, scalar: Scalar, flags: Flags, operands: &[Value]) -> Option<Value> {
        let (mut nodes, mut view, mut any_view) = (Operands::new(), None, None);
        for &operand in operands {
            match operand {
                Value::Other(_) => return None,
                Value::Uniform(node) => nodes.push(node),
                Value::Received(node, own) => {
                    let is_as_stored = self.graph.is_uniform(node) && self.demand.views.mixing(own) == Mixing::None;
                    if !is_as_stored && (self.graph.is_uniform(node) || *view.get_or_insert(own) != own) {
                        return None;
                    }
                    if any_view.is_none() {
                        (any_view, self.graph.named_after) = (Some(own), self.graph.nodes[node].named_after);
                    }
                    nodes.push(node);
                }
            }
        }
        if any_view.is_some() && !self.is_always_stored && !keeps_undefined(op) {
            return None;
        }
        let is_interpolated = nodes
            .iter()
            .filter_map(|&node| self.graph[node].class)
            .any(|class| class.is_interpolated(self.graph.is_rasterized));
        let mixing = if is_interpolated {
            Mixing::Affine
        } else {
            view.map_or(Mixing::None, |view| self.demand.views.mixing(view))
        };
        // A product that crosses is rounded, and the producer's compiler would fuse it into the sum.
        let is_rounded_product =
            |&node: &NodeId| !self.graph.nodes[node].lanes.is_empty() && self.graph.is_product(node);
        if !self.graph.rules.reassociates && matches!(op, Op::FAdd | Op::FSub) && nodes.iter().any(is_rounded_product) {
            return None;
        }
        let mut mixed = nodes.iter().zip(self.graph.kinds(&nodes)).filter(|(_, kind)| *kind == Operand::Varying);
        let flags = match mixing {
            Mixing::None => flags,
            _ => marks_before_mixing(flags, mixed.all(|(&node, _)| self.graph.nodes[node].is_relaxed)),
        };
        let node = self.graph.apply(op, scalar, flags, &nodes, mixing).ok()?;
        if mixing != Mixing::None && !may_interpolate_result(op, &self.graph.kinds(&nodes), self.sensitivity(inst)) {
            return None;
        }
        Some(view.or(any_view).map_or(Value::Uniform(node), |view| Value::Received(node, view)))
    }

    fn sensitivity(&mut self, value: Id) -> Sensitivity {
        match self.graph.rules.reassociates {
            true => {
                self.sensitivities.get_or_insert_with(|| Sensitivities::new(self.module, self.shader.func)).of(value)
            }
            false => Sensitivity::NONE,
        }
    }

    /// The operation as a weighted sum of the vertices of one node, as evaluation stages write it out.
    fn blend(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        let (node, view) = match (op, operands) {
            (
                Op::FMul,
                &[Value::Received(node, view), Value::Other(weight)]
                | &[Value::Other(weight), Value::Received(node, view)],
            ) => (node, View::Scaled(view, weight)),
            (Op::FAdd, &[Value::Received(node, left), Value::Received(other, right)]) if node == other => {
                (node, View::Sum(left, right))
            }
            (Op::FMix, &[Value::Received(node, left), Value::Received(other, right), Value::Other(weight)])
                if node == other =>
            {
                (node, View::Mix(left, right, weight))
            }
            _ => return None,
        };
        let is_of_vertices = |operand: &Value| !matches!(operand, Value::Received(_, Views::PLAIN));
        if !self.graph.rules.reassociates || !operands.iter().all(is_of_vertices) {
            return None;
        }
        Some(Value::Received(node, self.demand.views.add_blend(self.module, self.shader, view)?))
    }

    /// The node of an expression of constants and of uniforms that the producer may load too.
    fn uniform(&mut self, part: Part, depth: u32) -> Option<NodeId> {
        let module = self.module;
        let scalar = part.scalar(module).filter(|&scalar| is_computable_everywhere(scalar))?;
        if let Some(bits) = part.bits(module) {
            return Some(self.graph.constant(scalar, bits));
        }
        let op = module.op(part.value);
        if op != Op::Load && op.effect() != Effect::Pure {
            return None;
        }
        if let Some(&known) = self.uniforms.get(&part) {
            return known;
        }
        let node = match op {
            Op::Load => self.uniform_load(&part, scalar),
            _ if depth > 0 && !self.graph.is_full() => {
                let may_reassociate = self.graph.rules.reassociates;
                let mut expansion =
                    Expansion { head: self, inst: part.value, depth: depth - 1, is_view: false, is_shortened: false };
                match expand(module, &part, may_reassociate, &mut expansion) {
                    Some(Value::Uniform(node)) => Some(node),
                    _ => None,
                }
            }
            _ => None,
        };
        if let Some(node) = node {
            self.graph.mark(node, |node| &mut node.is_native);
        }
        self.uniforms.insert(part, node);
        node
    }

    /// The node of a load that the producer makes too, or could.
    fn uniform_load(&mut self, part: &Part, scalar: Scalar) -> Option<NodeId> {
        let (module, load) = (self.module, part.value);
        if !reads_constant_memory(module, load, false) {
            return None;
        }
        let (address, run_time_indices) = Address::of(module, load, part.path())?;
        let variable = module.root(module.as_load(load)?.pointer);
        if !run_time_indices.is_empty()
            || self.producer.as_mut()?.reach(&address, scalar, (module, variable)) != Reach::Allowed
        {
            return None;
        }
        let node = self.graph.add(Def::Load(address), scalar, None, Operands::new());
        if !self.graph.nodes[node].in_producer {
            if !self.guards.get_or_insert_with(|| Guards::new(module, self.shader.func)).may_leave(module, load) {
                return None;
            }
            self.variables.insert(node, variable);
        }
        Some(node)
    }
}
