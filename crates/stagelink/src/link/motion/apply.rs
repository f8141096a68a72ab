//! Changes both stages so that the chosen nodes cross.

use smallvec::SmallVec;

use super::costs::State;
use super::emit::{Emitter, Endpoint};
use super::family::{Family, Problem};
use super::graph::{Def, Expression, Graph, Operands};
use super::head::{Demand, Occurrence};
use super::pair::StagePair;
use super::scope::UniformScope;
use super::solution::Solution;
use super::views::View;
use crate::ir::{Builder, Flags, Id, Io, Lane, Lanes, Module, Op, Semantics};
use crate::link::ids::{NodeId, ShaderId, ViewId};
use crate::link::loads::replace_lanes;
use crate::link::stage::{Analysed, Edit, Stages};
use crate::link::table;

/// Returns whether it could.
pub(super) fn apply(
    stages: &mut Stages,
    pair: &StagePair<'_>,
    family: &Family,
    problem: &Problem,
    solution: &Solution,
) -> bool {
    if !import_uniforms(stages, pair, problem, solution) {
        return false;
    }
    stages.edit(pair.producer, |module, producer| {
        let endpoint = |site| Producer { graph: &problem.graph, site };
        store_new_lanes(module, producer, pair.producer_scope, &family.sites, solution, endpoint);
        Edit::Code
    });
    stages.edit(pair.consumer, |module, _| {
        recompute_occurrences(module, pair, &problem.graph, &problem.demand, solution);
        Edit::Code
    })
}

/// `endpoint` gives the producer's values at the site of that position.
pub(super) fn store_new_lanes<E: Endpoint>(
    module: &mut Module,
    producer: &Analysed,
    scope: UniformScope<'_>,
    sites: &[u32],
    solution: &Solution,
    endpoint: impl Fn(usize) -> E,
) {
    let accesses = producer.accesses(module);
    for (position, &site) in sites.iter().enumerate() {
        let last = accesses
            .iter()
            .rfind(|access| access.is_store() && access.site == site && access.io.built_in.is_none())
            .expect("a site has a store");
        let model = last.current(module);
        let mut b = module.before(last.inst);
        let mut emitter = Emitter::new(endpoint(position), scope);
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
}

/// Gives the consumer's values that no longer arrive as they did the code that makes them now.
/// Returns whether there were any.
pub(super) fn recompute_occurrences(
    module: &mut Module,
    pair: &StagePair<'_>,
    graph: &Graph,
    demand: &Demand,
    solution: &Solution,
) -> bool {
    let must_change = |occurrence: &&Occurrence| match solution.choice.states[occurrence.node] {
        State::Unneeded => false,
        State::Crosses => occurrence.loads != solution.carriers[occurrence.node],
        State::Computed => {
            occurrence.loads.is_some()
                || occurrence.is_shortened
                || solution.choice.rebuilt.iter().any(|rebuilt| rebuilt.0 == occurrence.node)
        }
    };
    let keeps_rounding = !pair.rules.reassociates && pair.options.target.abilities().has_no_contraction;
    let changing: Vec<&Occurrence> = demand.occurrences.iter().filter(must_change).collect();
    // Last to first, so that no instruction is gone before those that name it as a weight or a vertex are done.
    for occurrences in changing.chunk_by(|left, right| left.lane.value == right.lane.value).rev() {
        let mut b = module.before(occurrences[0].lane.value);
        let mut values: SmallVec<[(u32, Lane); 4]> = SmallVec::new();
        for occurrences in occurrences.chunk_by(|left, right| left.view == right.view) {
            let side = Consumer { graph, demand, solution, view: occurrences[0].view };
            let lanes = Emitter::new(side, pair.consumer_scope)
                .lanes(&mut b, &occurrences.iter().map(|occurrence| occurrence.node).collect::<Operands>());
            for (occurrence, lane) in occurrences.iter().zip(&lanes) {
                if keeps_rounding && occurrence.loads.is_some() && graph.is_product(occurrence.node) {
                    forbid_fusing(&mut b, lane.value);
                }
            }
            values.extend(occurrences.iter().map(|occurrence| occurrence.lane.index).zip(lanes));
        }
        replace_lanes(&mut b, occurrences[0].lane.value, &values, true);
    }
    !changing.is_empty()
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
fn import_uniforms(stages: &mut Stages, pair: &StagePair<'_>, problem: &Problem, solution: &Solution) -> bool {
    let graph = &problem.graph;
    let mut import = |node: NodeId, scope: UniformScope<'_>, to: ShaderId, from: ShaderId| {
        problem
            .variables
            .get(&node)
            .is_none_or(|&variable| import_uniform(stages, &graph[node], scope, to, (from, variable)))
    };
    let mut for_consumer = graph
        .nodes
        .indices()
        .filter(|&node| solution.choice.states[node] == State::Computed && graph.nodes[node].in_producer);
    let below_added = solution.added.iter().flatten().flat_map(|&node| problem.below(node));
    let mut for_producer = below_added.filter(|&node| !graph.nodes[node].in_producer);
    for_consumer.all(|node| import(node, pair.consumer_scope, pair.consumer, pair.producer))
        && for_producer.all(|node| import(node, pair.producer_scope, pair.producer, pair.consumer))
}

/// Declares in `to` what a node loads, unless it has that. `from` loads it through `variable`.
pub(super) fn import_uniform(
    stages: &mut Stages,
    node: &Expression,
    scope: UniformScope<'_>,
    to: ShaderId,
    (from, variable): (ShaderId, Id),
) -> bool {
    let Def::Load(address) = &node.def else { return true };
    scope.find(stages.get(to).0, address, node.scalar).is_some()
        || stages.edit_from(to, from, |module, source| {
            let is_declared = scope.import(module, address, node.scalar, (source, variable));
            if is_declared { Edit::Declarations } else { Edit::None }
        })
}

/// A direct access that starts at a lane.
fn access(op: Op, ty: Id, lane: &table::Lane) -> Io {
    Io {
        component: lane.cell.component,
        semantics: lane.class.semantics,
        stream: lane.class.stream,
        ..Io::new(op, ty, lane.cell.location)
    }
}

pub(super) struct Producer<'a> {
    pub graph: &'a Graph,
    pub site: usize,
}

impl Endpoint for Producer<'_> {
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
    graph: &'a Graph,
    demand: &'a Demand,
    solution: &'a Solution,
    view: ViewId,
}

impl Endpoint for Consumer<'_> {
    fn expression(&self, node: NodeId) -> &Expression {
        self.solution.choice.expression(self.graph, node)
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
        let value = match self.demand.views.get(view) {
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
