//! Changes both stages so that the chosen nodes cross.

use smallvec::SmallVec;

use super::Scene;
use super::costs::State;
use super::emit::{Emitter, Side};
use super::family::{Family, Problem};
use super::graph::{Def, Expression, Graph, NodeId, Operands};
use super::head::Holder;
use super::solution::Solution;
use super::views::{View, ViewId};
use crate::ir::{Builder, Flags, Id, Io, Lane, Lanes, Module, Op, Semantics};
use crate::link::propagate::replace_lanes;
use crate::link::stages::Stages;
use crate::link::{Target, boundary};

pub(super) fn apply(
    stages: &mut Stages,
    scene: &Scene<'_>,
    family: &Family,
    problem: &Problem,
    solution: &Solution,
) -> Option<()> {
    import_uniforms(stages, scene, problem, solution)?;
    let (module, producer) = stages.get_mut(scene.producer);
    for (position, &site) in family.sites.iter().enumerate() {
        let last = producer
            .accesses
            .iter()
            .rfind(|access| access.is_store() && access.site == site && access.io.built_in.is_none())
            .expect("a site has a store");
        let model = module.io(last.inst).expect("the survey is current");
        let mut b = module.before(last.inst);
        let mut emitter = Emitter::new(Producer { graph: &problem.graph, site: position }, scene.hosts[0]);
        for nodes in &solution.added {
            let lanes = emitter.lanes(&mut b, nodes);
            let value = b.gather(&lanes);
            let lane = &solution.boundary.lanes[solution.carriers[nodes[0]].expect("an added node crosses")];
            let op = match model.vertex {
                Some(_) if lane.class.semantics.has(Semantics::PER_PRIMITIVE) => Op::StorePerPrimitiveOutput,
                Some(_) => Op::StorePerVertexOutput,
                None => Op::StoreOutput,
            };
            let store = Io { vertex: model.vertex, ..access(op, b.ty(value), lane) }.storing(&b, value);
            b.io(&store);
        }
    }
    producer.is_dirty = true;
    producer.survey(module, None);

    let (module, consumer) = stages.get_mut(scene.consumer);
    let must_change = |holder: &&Holder| match solution.choice.states[holder.node] {
        State::Unneeded => false,
        State::Crosses => holder.loads != solution.carriers[holder.node],
        State::Computed => {
            holder.loads.is_some()
                || holder.is_shortened
                || solution.choice.rebuilt.iter().any(|rebuilt| rebuilt.0 == holder.node)
        }
    };
    // Translators cannot say `NoContraction`, or turn it into slow code.
    let keeps_rounding = !scene.rules.reassociates && scene.hosts[1].options.target != Target::Portable;
    let changing: Vec<&Holder> = problem.demand.holders.iter().filter(must_change).collect();
    // Last to first, so that no instruction is gone before those that name it as a weight or a vertex are done.
    for holders in changing.chunk_by(|left, right| left.lane.value == right.lane.value).rev() {
        let mut b = module.before(holders[0].lane.value);
        let mut values: SmallVec<[(u32, Lane); 4]> = SmallVec::new();
        for holders in holders.chunk_by(|left, right| left.view == right.view) {
            let side = Consumer { problem, solution, view: holders[0].view };
            let lanes = Emitter::new(side, scene.hosts[1])
                .lanes(&mut b, &holders.iter().map(|holder| holder.node).collect::<Operands>());
            for (holder, lane) in holders.iter().zip(&lanes) {
                if keeps_rounding && holder.loads.is_some() && problem.graph.is_product(holder.node) {
                    forbid_fusing(&mut b, lane.value);
                }
            }
            values.extend(holders.iter().map(|holder| holder.lane.index).zip(lanes));
        }
        replace_lanes(&mut b, holders[0].lane.value, &values, true);
    }
    consumer.is_dirty = true;
    Some(())
}

/// A product that used to cross was rounded on its way, and the consumer's compiler must not fuse it into a sum now.
fn forbid_fusing(module: &mut Module, mut product: Id) {
    while let Some([negated]) = module.operands_if(product, Op::FNegate) {
        product = module.source_of(Lane::new(negated, 0)).value;
    }
    if matches!(module.op(product), Op::FMul | Op::VectorTimesScalar) {
        module.add_flags(product, Flags::NO_CONTRACTION);
    }
}

/// Declares in each stage the uniforms that only the other one loaded. Fails if two of them cannot both be.
fn import_uniforms(stages: &mut Stages, scene: &Scene<'_>, problem: &Problem, solution: &Solution) -> Option<()> {
    let graph = &problem.graph;
    let for_consumer = (0..graph.nodes.len())
        .filter(|&node| solution.choice.states[node] == State::Computed && graph.nodes[node].in_producer);
    let for_producer = solution
        .added
        .iter()
        .flatten()
        .flat_map(|&node| problem.below(node))
        .filter(|&node| !graph.nodes[node].in_producer);
    for (node, side) in for_consumer.map(|node| (node, 1)).chain(for_producer.map(|node| (node, 0))) {
        let (Def::Load(address), scalar) = (&graph[node].def, graph[node].scalar) else { continue };
        let [to, from] = [side, 1 - side].map(|side| stages.shaders[[scene.producer, scene.consumer][side]].module);
        if scene.hosts[side].find(&stages.modules[to], address, scalar).is_none() {
            let copy = (to == from).then(|| stages.modules[from].clone());
            let mut module = std::mem::replace(&mut stages.modules[to], Module::empty(0, 0));
            let origin = (copy.as_ref().unwrap_or(&stages.modules[from]), problem.variables[&node]);
            let is_declared = scene.hosts[side].import(&mut module, address, scalar, origin);
            stages.modules[to] = module;
            is_declared.then_some(())?;
        }
    }
    Some(())
}

/// A direct access that starts at a lane.
fn access(op: Op, ty: Id, lane: &boundary::Lane) -> Io {
    Io {
        component: lane.cell.component,
        semantics: lane.class.semantics,
        stream: lane.class.stream,
        ..Io::new(op, ty, lane.cell.location)
    }
}

struct Producer<'a> {
    graph: &'a Graph,
    site: usize,
}

impl Side for Producer<'_> {
    fn expression(&self, node: NodeId) -> &Expression {
        &self.graph[node]
    }

    fn has(&self, node: NodeId) -> bool {
        self.graph.nodes[node].parts.is_some()
    }

    fn fetch(&mut self, b: &mut Builder<'_>, nodes: &[NodeId]) -> Lanes {
        let fetch = |&node: &NodeId| {
            let parts = self.graph.nodes[node].parts.as_ref().expect("the producer has the node");
            let part = parts.get(self.site).unwrap_or(&parts[0]);
            let (mut value, mut path) = (part.value, part.path());
            while b.scalar(b.ty(value)).is_none() {
                (value, path) = (b.extract(value, path[0]), &path[1..]);
            }
            Lane::new(value, path.first().copied().unwrap_or(0))
        };
        nodes.iter().map(fetch).collect()
    }
}

struct Consumer<'a> {
    problem: &'a Problem,
    solution: &'a Solution,
    view: ViewId,
}

impl Side for Consumer<'_> {
    fn expression(&self, node: NodeId) -> &Expression {
        self.solution.choice.expression(&self.problem.graph, node)
    }

    fn has(&self, node: NodeId) -> bool {
        self.solution.choice.states[node] == State::Crosses
    }

    fn fetch(&mut self, b: &mut Builder<'_>, nodes: &[NodeId]) -> Lanes {
        self.seen(b, nodes, self.view)
    }
}

impl Consumer<'_> {
    /// Nodes that cross, as a view sees them. Those of a weighted sum are all floats.
    fn seen(&self, b: &mut Builder<'_>, nodes: &[NodeId], view: ViewId) -> Lanes {
        let vector = |b: &mut Builder<'_>, view: ViewId| {
            let lanes = self.seen(b, nodes, view);
            b.gather(&lanes)
        };
        let value = match self.problem.demand.views.get(view) {
            View::Plain => return nodes.iter().map(|&node| self.load(b, node, None)).collect(),
            View::Vertex(vertex) => {
                return nodes.iter().map(|&node| self.load(b, node, Some(vertex))).collect();
            }
            View::Scaled(inner, weight) => {
                let (inner, weight) = (vector(b, inner), b.gather(&[weight]));
                b.binary(if nodes.len() == 1 { Op::FMul } else { Op::VectorTimesScalar }, inner, weight)
            }
            View::Sum(left, right) => {
                let (left, right) = (vector(b, left), vector(b, right));
                b.binary(Op::FAdd, left, right)
            }
            View::Mix(left, right, weight) => {
                let args = [vector(b, left), vector(b, right), b.gather(&Lanes::from_elem(weight, nodes.len()))];
                b.emit(Op::FMix, b.ty(args[0]), &args, &[])
            }
        };
        (0..nodes.len() as u32).map(|index| Lane::new(value, index)).collect()
    }

    fn load(&self, b: &mut Builder<'_>, node: NodeId, vertex: Option<Id>) -> Lane {
        let boundary = &self.solution.boundary;
        let lane = &boundary.lanes[self.solution.carriers[node].expect("the node crosses")];
        let mut io = access(Op::LoadInput, b.scalar_type(lane.scalar), lane);
        if vertex.is_some() {
            (io.op, io.vertex) = (Op::LoadPerVertexInput, vertex);
        } else if lane.class.is_interpolated(boundary.is_rasterized) {
            (io.op, io.barycentric) = (Op::LoadInterpolatedInput, Some(b.barycentric(io.semantics)));
        } else if io.semantics.has(Semantics::PER_PRIMITIVE) {
            io.op = Op::LoadPerPrimitiveInput;
        }
        Lane::scalar(b.io(&io))
    }
}
