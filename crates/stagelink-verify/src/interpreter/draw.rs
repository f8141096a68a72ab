//! Takes one primitive or workgroup through the stages of a pipeline, and records what comes out.

use super::code::{Key, Lanes, Port};
use super::inputs::{Inputs, Source};
use super::machine::{Invocation, Machine, State};
use super::number::{Cell, Format, Origin};
use super::pipeline::{CompiledStage, Domain, Feed, Pipeline};
use super::raster::{Fragments, Quad};
use super::resources::Resources;
use super::system::System;
use super::trace::{Cause, Halt, Output, Trace};
use super::world::{Conditions, World};
use crate::random::Random;
use crate::spirv::BuiltIn;
use crate::{Side, Stage};

/// How many of the primitives of a geometry or mesh stage get a quad.
const SHADED_PRIMITIVES: usize = 2;

/// A cell for each output of a stage. Those of the patch or primitive are repeated in each of its vertices.
pub type Vertex = Vec<Cell>;
pub type Primitive = Vec<Vertex>;

pub struct Draw<'a> {
    pipeline: &'a Pipeline,
    pub world: World<'a>,
    /// Both pipelines of a comparison make the same choices with it.
    random: Random,
    /// What a task stage leaves for its meshes.
    payload: Vec<Cell>,
    workgroups: Option<[u64; 3]>,
    quads: u32,
}

impl Pipeline {
    pub fn run(&self, resources: &Resources, inputs: &mut Inputs, conditions: Conditions) -> Trace {
        let mut draw = Draw::new(self, resources, inputs, conditions);
        draw.world.trace.halt = draw.everything().err();
        draw.world.finish()
    }
}

impl<'a> Draw<'a> {
    pub fn new(
        pipeline: &'a Pipeline,
        resources: &'a Resources,
        inputs: &'a mut Inputs,
        conditions: Conditions,
    ) -> Draw<'a> {
        let random = Random::new(conditions.seed, 0);
        let world = World::new(conditions, resources, inputs, pipeline.goals);
        Draw { pipeline, world, random, payload: Vec::new(), workgroups: None, quads: 0 }
    }

    fn everything(&mut self) -> Result<(), Halt> {
        let mut primitives = self.primitives()?;
        self.world.trace.is_whole = !primitives.is_empty();
        if self.pipeline.code(Stage::Fragment).is_none() {
            return Ok(());
        }
        for _ in 0..primitives.len().min(SHADED_PRIMITIVES) {
            let primitive = primitives.swap_remove(self.random.below(primitives.len()));
            if self.world.inputs.have_one_w.len() == self.quads as usize {
                let w = self.position(&primitive, 3);
                let is_equal = w.is_some_and(|w| w.iter().all(|cell| !cell.undefined && cell.bits == w[0].bits));
                self.world.inputs.have_one_w.push(is_equal);
            }
            let mut quad = Quad::made_up(&mut self.random, self.world.inputs.have_one_w[self.quads as usize]);
            if self.world.conditions.covers_one && !quad.is_uniform {
                quad.covered = 1 << self.random.below(4);
            }
            self.shade(&primitive, &quad)?;
        }
        Ok(())
    }

    /// One component of the position of each vertex, if the stage before the rasterizer is given and has one.
    pub fn position(&self, primitive: &Primitive, component: u32) -> Option<Vec<Cell>> {
        let last = self.pipeline.codes().filter(|code| code.stage < Stage::Fragment).last()?;
        let index = last.outputs.iter().position(|port| port.key == Key::BuiltIn(BuiltIn::Position, component))?;
        Some(primitive.iter().map(|vertex| vertex[index]).collect())
    }

    /// Runs every stage but the fragment stage, and gives the primitives for the rasterizer.
    pub fn primitives(&mut self) -> Result<Vec<Primitive>, Halt> {
        let pipeline = self.pipeline;
        let mut primitives = vec![self.first_primitive()];
        for stage in &pipeline.stages {
            let Some(primitive) = primitives.first() else { break };
            primitives = match stage.code.stage {
                Stage::Vertex => vec![self.vertices(stage, primitive)?],
                Stage::TessControl => vec![self.control(stage, primitive)?],
                Stage::TessEvaluation => vec![self.evaluation(stage, primitive)?],
                Stage::Geometry => self.geometry(stage, primitive)?,
                Stage::Task | Stage::Mesh | Stage::Compute => self.workgroup(stage)?,
                Stage::Fragment => break,
            };
        }
        Ok(primitives)
    }

    fn first_primitive(&mut self) -> Primitive {
        let first = &self.pipeline.stages[0];
        let mut input = |port: &Port, feed: &Feed, vertex: u32| {
            let vertex = if port.qualifiers.patch || port.qualifiers.per_primitive { 0 } else { vertex };
            match feed {
                Feed::Vertex(_) => self.world.inputs.get(Source::Attribute { key: port.key, vertex }, port.format),
                _ => Cell::UNDEFINED,
            }
        };
        let vertex =
            |vertex| first.code.inputs.iter().zip(&first.feeds).map(|(port, feed)| input(port, feed, vertex)).collect();
        (0..self.pipeline.input_vertices).map(vertex).collect()
    }

    /// An invocation whose inputs come from `vertices` and from `system`.
    fn invocation(
        &mut self,
        stage: &CompiledStage,
        index: usize,
        vertices: &[Vertex],
        system: &System<'_>,
    ) -> Invocation {
        let code = &stage.code;
        let mut invocation = Invocation::new(code, index);
        for constant in &code.constants {
            let cell = &mut invocation.cells[constant.lanes.at as usize];
            let source = Source::Constant { stage: code.stage, id: constant.id, default: cell.bits };
            *cell = self.world.inputs.get(source, constant.lanes.format);
        }
        for (port, &feed) in code.inputs.iter().zip(&stage.feeds).filter(|(port, _)| port.is_used) {
            match feed {
                Feed::Vertex(index) => {
                    for (vertex, cells) in (0..port.length).zip(vertices) {
                        invocation.cells[(port.at + vertex * port.stride) as usize] = self.received(port, cells[index]);
                    }
                }
                Feed::System(which, index) => {
                    invocation.cells[port.at as usize] = system.value(self.world.inputs, which, index, port.format);
                }
                Feed::Nothing => {}
            }
        }
        invocation
    }

    /// A float varying need not keep the bits of a NaN. The old pipeline cannot rely on them, and the new one loses them.
    fn received(&self, port: &Port, cell: Cell) -> Cell {
        let plain_nan = || port.format.encode(f64::NAN);
        if !port.format.is_float() || !port.format.decode(cell.bits).is_nan() || cell.bits == plain_nan() {
            return cell;
        }
        Cell { bits: plain_nan(), undefined: cell.undefined || self.world.conditions.side == Side::Before, ..cell }
    }

    /// Runs invocations of a stage in which none may fail.
    fn run<'m>(
        &'m mut self,
        stage: &'m CompiledStage,
        invocations: &mut [Invocation],
    ) -> Result<Machine<'m, 'a>, Halt> {
        let mut machine = Machine::new(&stage.code, &mut self.world);
        machine.shared[stage.code.payload.clone()].iter_mut().zip(&self.payload).for_each(|(to, from)| *to = *from);
        machine.run(invocations);
        for invocation in invocations {
            if let State::Halted(halt) = invocation.state {
                return Err(halt);
            }
        }
        Ok(machine)
    }

    /// Runs a stage in which each invocation makes one vertex.
    fn run_for_vertices(&mut self, stage: &CompiledStage, mut invocations: Vec<Invocation>) -> Result<Primitive, Halt> {
        self.run(stage, &mut invocations)?;
        let primitive: Primitive = invocations.iter().map(|it| gather(&stage.code.outputs, &it.cells, 0)).collect();
        (0..).zip(&primitive).for_each(|(number, vertex)| self.observe(stage, number, vertex, |_| true));
        Ok(primitive)
    }

    fn vertices(&mut self, stage: &CompiledStage, primitive: &Primitive) -> Result<Primitive, Halt> {
        let invocation = |index| self.invocation(stage, index, &primitive[index..=index], &System::Vertex { index });
        let invocations = (0..primitive.len()).map(invocation).collect();
        self.run_for_vertices(stage, invocations)
    }

    fn control(&mut self, stage: &CompiledStage, patch: &Primitive) -> Result<Primitive, Halt> {
        let invocation =
            |index| self.invocation(stage, index, patch, &System::Primitive { index, vertices: patch.len() });
        let mut invocations: Vec<Invocation> = (0..stage.invocations as usize).map(invocation).collect();
        let shared = self.run(stage, &mut invocations)?.shared;
        let patch: Primitive =
            (0..stage.invocations).map(|vertex| gather(&stage.code.outputs, &shared, vertex)).collect();
        for (number, vertex) in (0..).zip(&patch) {
            self.observe(stage, number, vertex, |port| number == 0 || port.stride > 0);
        }
        Ok(patch)
    }

    fn evaluation(&mut self, stage: &CompiledStage, patch: &Primitive) -> Result<Primitive, Halt> {
        let mut invocations = Vec::new();
        for index in 0..self.pipeline.tessellated_vertices as usize {
            // In 256ths, so that the three coordinates add up to exactly 1.
            let [mut u, mut v] = [(); 2].map(|()| (self.random.below(300) as f64 - 22.0).clamp(0.0, 256.0) / 256.0);
            let is_triangle = self.pipeline.domain == Domain::Triangles;
            if is_triangle && u + v > 1.0 {
                (u, v) = (1.0 - u, 1.0 - v);
            }
            let coordinate = [u, v, if is_triangle { 1.0 - u - v } else { 0.0 }];
            invocations.push(self.invocation(
                stage,
                index,
                patch,
                &System::Evaluation { index, coordinate, vertices: patch.len() },
            ));
        }
        self.run_for_vertices(stage, invocations)
    }

    fn geometry(&mut self, stage: &CompiledStage, primitive: &Primitive) -> Result<Vec<Primitive>, Halt> {
        let corners = self.pipeline.output_vertices as usize;
        let (mut primitives, mut emitted) = (Vec::new(), 0);
        for index in 0..stage.invocations as usize {
            let invocation =
                self.invocation(stage, index, primitive, &System::Primitive { index, vertices: primitive.len() });
            let emissions = self.run(stage, &mut [invocation])?.emissions;
            let (mut strips, limit): ([Primitive; 4], u32) = (Default::default(), emitted + stage.most_vertices);
            for emission in emissions {
                let strip = &mut strips[emission.stream as usize % 4];
                match emission.vertex {
                    None => strip.clear(),
                    Some(_) if emitted == limit => {}
                    Some(vertex) => {
                        let place = u64::from(emission.stream) << 16 | if corners > 1 { strip.len() as u64 } else { 0 };
                        self.world.observe(Output::Strip { vertex: emitted }, Cell::new(place), Format::U32, false);
                        self.observe(stage, emitted, &vertex, |port| port.stream == emission.stream);
                        emitted += 1;
                        strip.push(vertex);
                        if emission.stream == 0 && strip.len() >= corners {
                            primitives.push(strip[strip.len() - corners..].to_vec());
                        }
                    }
                }
            }
        }
        self.world.observe(
            Output::Count { stage: Stage::Geometry, index: 0 },
            Cell::new(emitted.into()),
            Format::U32,
            false,
        );
        Ok(primitives)
    }

    fn workgroup(&mut self, stage: &CompiledStage) -> Result<Vec<Primitive>, Halt> {
        let (code, count) = (&stage.code, self.workgroups);
        let size = code.workgroup_size;
        let invocation = |index| self.invocation(stage, index, &[], &System::Workgroup { index, size, count });
        let mut invocations: Vec<Invocation> = (0..stage.invocations as usize).map(invocation).collect();
        let Machine { shared, counts, .. } = self.run(stage, &mut invocations)?;
        for (axis, length) in (0..).zip(size) {
            self.world.observe(
                Output::WorkgroupSize { stage: code.stage, axis },
                Cell::new(length.into()),
                Format::U32,
                false,
            );
        }
        let counts = [0, 1, 2].map(|index| counts.get(index).map_or(0, |count| count.bits));
        let is_empty = counts[..if code.stage == Stage::Task { 3 } else { 2 }].contains(&0);
        for (index, count) in (0..).zip(counts) {
            let count = Cell::new(if is_empty { 0 } else { count });
            self.world.observe(Output::Count { stage: code.stage, index }, count, Format::U32, false);
        }
        Ok(match code.stage {
            Stage::Compute => vec![Primitive::new()],
            _ if is_empty => Vec::new(),
            Stage::Mesh => self.mesh(stage, &shared, counts)?,
            _ => {
                (self.payload, self.workgroups) = (shared[code.payload.clone()].to_vec(), Some(counts));
                if self.pipeline.stages.len() == 1 {
                    for (index, &cell) in (0..).zip(&self.payload) {
                        self.world.observe(Output::Payload { index }, cell, Format::U64, false);
                    }
                }
                vec![Primitive::new()]
            }
        })
    }

    fn mesh(
        &mut self,
        stage: &CompiledStage,
        shared: &[Cell],
        [vertices, primitives, _]: [u64; 3],
    ) -> Result<Vec<Primitive>, Halt> {
        let ports = &stage.code.outputs;
        let elements = |count: u64, most: u32| (0..count.min(most.into()) as u32).map(|at| gather(ports, shared, at));
        let vertices: Vec<Vertex> = elements(vertices, stage.most_vertices).collect();
        for (number, vertex) in (0..).zip(&vertices) {
            self.observe(stage, number, vertex, |port| !port.qualifiers.per_primitive);
        }
        let mut all = Vec::new();
        for (number, own) in (0..).zip(elements(primitives, stage.most_primitives)) {
            self.observe(stage, number, &own, |port| port.qualifiers.per_primitive);
            let corner = |index: &Cell| {
                let vertex = vertices.get(index.bits as usize)?;
                let cells = ports.iter().zip(own.iter().zip(vertex));
                Some(
                    cells
                        .map(|(port, (own, vertex))| *if port.qualifiers.per_primitive { own } else { vertex })
                        .collect(),
                )
            };
            let indices = || ports.iter().zip(&own).filter(|(port, _)| is_index(port.key)).map(|(_, index)| index);
            let halt = |cause| Err(Halt { stage: Stage::Mesh, cause, origin: Origin::NONE });
            match indices().map(corner).collect::<Option<Primitive>>() {
                _ if indices().any(|index| index.undefined) => return halt(Cause::UndefinedVertex),
                Some(primitive) if !primitive.is_empty() => all.push(primitive),
                _ => return halt(Cause::MissingVertex),
            }
        }
        Ok(all)
    }

    /// Records those of the `chosen` outputs of a vertex that something other than a given stage can see.
    fn observe(&mut self, stage: &CompiledStage, number: u32, vertex: &Vertex, chosen: impl Fn(&Port) -> bool) {
        let own = stage.code.stage;
        let next = self.pipeline.codes().map(|code| code.stage).find(|&other| other > own);
        let is_last = next.is_none_or(|next| next == Stage::Fragment);
        for (port, &cell) in stage.code.outputs.iter().zip(vertex).filter(|(port, _)| chosen(port)) {
            let is_seen = match port.key {
                Key::BuiltIn(BuiltIn::TessLevelOuter, index) => index < self.pipeline.levels[0],
                Key::BuiltIn(BuiltIn::TessLevelInner, index) => index < self.pipeline.levels[1],
                Key::BuiltIn(..) => is_last,
                Key::Location { .. } => next.is_none() && self.pipeline.is_open,
            };
            if is_seen {
                // A stage that is not given may make a position or a depth of any output.
                self.world.observe(
                    Output::Vertex { stage: own, vertex: number, key: port.key },
                    cell,
                    port.format,
                    true,
                );
            }
            if is_last && let Some((buffer, offset)) = port.capture {
                let output = Output::Capture { vertex: number, buffer, offset };
                self.world.observe(output, cell, port.format, port.qualifiers.invariant);
            }
        }
    }

    /// Runs the fragment stage on one quad.
    pub fn shade(&mut self, primitive: &Primitive, quad: &Quad) -> Result<(), Halt> {
        let stage = self.pipeline.stages.last().expect("a pipeline has a stage");
        let code = &stage.code;
        let corners = [0, 1, 2].map(|corner| primitive[corner.min(primitive.len() - 1)].clone());
        let values = code.inputs.iter().zip(&stage.feeds).map(|(port, feed)| match *feed {
            Feed::Vertex(index) => corners.each_ref().map(|vertex| self.received(port, vertex[index])),
            _ => [Cell::UNDEFINED; 3],
        });
        let fragments = Fragments { quad, ports: &code.inputs, values: values.collect() };
        self.world.trace.past_its_bound = self.world.trace.past_its_bound.or(fragments.past_its_bound());
        let invocation = |index| {
            let mut invocation = self.invocation(stage, index, &corners, &System::Fragment { index, quad });
            invocation.cells[Lanes::IS_HELPER.at as usize] = Cell::new((quad.covered >> index & 1 == 0).into());
            for (number, (port, feed)) in code.inputs.iter().zip(&stage.feeds).enumerate() {
                if port.is_used && !port.qualifiers.per_vertex && matches!(feed, Feed::Vertex(_)) {
                    let rounding = &mut self.world.conditions.rounding;
                    invocation.cells[port.at as usize] = fragments.input(number, index, quad.offset_of(port), rounding);
                }
            }
            invocation
        };
        let mut invocations: Vec<_> = (0..if quad.is_uniform { 1 } else { 4 }).map(invocation).collect();
        let is_new = self.world.conditions.side == Side::After;
        let mut machine = Machine::new(code, &mut self.world);
        machine.fragments = Some(&fragments);
        machine.run(&mut invocations);
        for (index, invocation) in (0..).zip(&invocations) {
            let is_covered = quad.covered >> index & 1 == 1;
            match invocation.state {
                State::Halted(halt) if halt.cause == Cause::Endless || (is_covered && code.writes_memory) => {
                    return Err(halt);
                }
                // A race with the stores of the others may halt a helper. If it is needed, a derivative is lost.
                State::Halted(_) if !is_covered && is_new => {}
                State::Halted(halt) => self.world.trace.lost_fragment = Some(halt),
                _ if is_covered => self.observe_fragment(&code.outputs, 4 * self.quads + index, invocation),
                _ => {}
            }
        }
        self.quads += 1;
        Ok(())
    }

    fn observe_fragment(&mut self, ports: &[Port], fragment: u32, invocation: &Invocation) {
        let is_discarded = invocation.is_helper() || matches!(invocation.state, State::Discarded);
        self.world.observe(Output::Discard { fragment }, Cell::new(is_discarded.into()), Format::BOOL, false);
        if is_discarded {
            return;
        }
        for port in ports {
            let is_invariant = port.qualifiers.invariant || port.key == Key::BuiltIn(BuiltIn::FragDepth, 0);
            let cell = invocation.cells[port.at as usize];
            self.world.observe(Output::Fragment { fragment, key: port.key }, cell, port.format, is_invariant);
        }
    }
}

fn gather(ports: &[Port], cells: &[Cell], vertex: u32) -> Vertex {
    ports.iter().map(|port| port.cell(vertex).map_or(Cell::UNDEFINED, |at| cells[at])).collect()
}

fn is_index(key: Key) -> bool {
    use BuiltIn::{PrimitiveLineIndicesEXT, PrimitivePointIndicesEXT, PrimitiveTriangleIndicesEXT};
    matches!(key, Key::BuiltIn(PrimitivePointIndicesEXT | PrimitiveLineIndicesEXT | PrimitiveTriangleIndicesEXT, _))
}
