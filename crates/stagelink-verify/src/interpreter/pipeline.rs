//! The compiled stages of one pipeline, and how they are joined.

use rustc_hash::FxHashMap;

use super::code::{Code, Goal, Key, Port};
use super::compile::{Context, Precision, compile};
use crate::outcome::Stop;
use crate::spirv::{BuiltIn, ExecutionMode, Program};
use crate::{RoundedVarying, Stage};

/// More than any device has.
const MOST_INVOCATIONS: u64 = 2048;
const MOST_GROUP_CELLS: u64 = 1 << 24;

/// Where an input comes from.
#[derive(Clone, Copy)]
pub enum Feed {
    /// This cell of each vertex that the stage before hands on. The first stage is handed a cell for each input.
    Vertex(usize),
    /// Nothing writes it.
    Nothing,
    System(BuiltIn, u32),
}

/// What a tessellation stage evaluates over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    Triangles,
    Quads,
    Isolines,
}

pub struct CompiledStage {
    pub code: Code,
    /// One for each input.
    pub feeds: Vec<Feed>,
    /// Of a workgroup, of a patch's control stage, or of a geometry stage for each primitive.
    pub invocations: u32,
    /// The most vertices and primitives that it may put out.
    pub most_vertices: u32,
    pub most_primitives: u32,
}

pub struct Pipeline {
    pub stages: Vec<CompiledStage>,
    /// The vertices that the first stage is handed.
    pub input_vertices: u32,
    pub domain: Domain,
    /// How many of the outer and of the inner levels the tessellator uses.
    pub levels: [u32; 2],
    /// The vertices of a primitive that the tessellator makes, and of one that a geometry or mesh stage makes.
    pub tessellated_vertices: u32,
    pub output_vertices: u32,
    /// Whether a stage that is not given may read the outputs of the last.
    pub is_open: bool,
    pub goals: Goal,
}

impl Pipeline {
    pub fn new(
        programs: &[Program],
        context: &mut Context,
        precision: Precision,
        input_vertices: u32,
        no_fragment: bool,
    ) -> Result<Pipeline, Stop> {
        let mut stages: Vec<CompiledStage> = Vec::new();
        for program in programs {
            let producer = stages.last().map(|stage| &stage.code);
            let code = compile(program, context, precision, producer.map_or(0, |code| code.next_goal))?;
            let number = |mode| {
                programs.iter().filter(|it| shares_modes(it, program)).find_map(|it| it.mode(mode)?.first().copied())
            };
            let invocations = match program.stage {
                Stage::TessControl => number(ExecutionMode::OutputVertices).unwrap_or(3).into(),
                Stage::Geometry => number(ExecutionMode::Invocations).unwrap_or(1).into(),
                _ => code.workgroup_size.iter().fold(1, |product, &size| u64::from(size).saturating_mul(product)),
            };
            if !(1..=MOST_INVOCATIONS).contains(&invocations)
                || invocations * code.cells.len() as u64 > MOST_GROUP_CELLS
            {
                return Err(Stop::unsupported(format!(
                    "{invocations} invocations of this size cannot be run together"
                )));
            }
            stages.push(CompiledStage {
                feeds: feeds(producer, &code),
                code,
                invocations: invocations as u32,
                most_vertices: number(ExecutionMode::OutputVertices).unwrap_or(0).min(1 << 12),
                most_primitives: number(ExecutionMode::OutputPrimitivesEXT).unwrap_or(0).min(1 << 12),
            });
        }
        let has = |mode| programs.iter().any(|program| program.mode(mode).is_some());
        let domain = if has(ExecutionMode::Quads) {
            Domain::Quads
        } else if has(ExecutionMode::Isolines) {
            Domain::Isolines
        } else {
            Domain::Triangles
        };
        let corners = |points: bool, lines: bool| if points { 1 } else { 3 - u32::from(lines) };
        let makes_lines = has(ExecutionMode::OutputLineStrip) || has(ExecutionMode::OutputLinesEXT);
        let last = &stages.last().expect("a pipeline has a stage").code;
        Ok(Pipeline {
            input_vertices,
            domain,
            levels: match domain {
                Domain::Isolines => [2, 0],
                Domain::Triangles if programs.iter().any(|it| it.stage == Stage::TessEvaluation) => [3, 1],
                _ => [4, 2],
            },
            tessellated_vertices: corners(has(ExecutionMode::PointMode), domain == Domain::Isolines),
            output_vertices: corners(has(ExecutionMode::OutputPoints), makes_lines),
            is_open: last.stage < Stage::Fragment && !no_fragment,
            goals: last.next_goal,
            stages,
        })
    }

    pub fn with_bounds(mut self, varyings: &[RoundedVarying]) -> Pipeline {
        let fragment = self.stages.iter_mut().filter(|stage| stage.code.stage == Stage::Fragment);
        for port in fragment.flat_map(|stage| &mut stage.code.inputs) {
            let key = |it: &RoundedVarying| Key::Location { space: 0, location: it.location, component: it.component };
            port.bound = varyings.iter().find(|varying| key(varying) == port.key).map(|varying| varying.bound);
        }
        self
    }

    pub fn codes(&self) -> impl Iterator<Item = &Code> {
        self.stages.iter().map(|stage| &stage.code)
    }

    pub fn code(&self, stage: Stage) -> Option<&Code> {
        self.codes().find(|code| code.stage == stage)
    }
}

/// Either tessellation stage may state a mode for both.
fn shares_modes(a: &Program, b: &Program) -> bool {
    let tessellates = |program: &Program| matches!(program.stage, Stage::TessControl | Stage::TessEvaluation);
    a.stage == b.stage || (tessellates(a) && tessellates(b))
}

fn feeds(producer: Option<&Code>, consumer: &Code) -> Vec<Feed> {
    let outputs = producer.map_or(&consumer.inputs, |code| &code.outputs);
    let by_key: FxHashMap<Key, usize> = outputs.iter().enumerate().map(|(index, port)| (port.key, index)).collect();
    let feed = |input: &Port| {
        let found = by_key.get(&input.key).copied().filter(|&index| outputs[index].format.width == input.format.width);
        match (input.key, found) {
            (Key::BuiltIn(BuiltIn::PrimitiveId | BuiltIn::Layer | BuiltIn::ViewportIndex, _), Some(index))
                if producer.is_some() && consumer.stage == Stage::Fragment && outputs[index].is_used =>
            {
                Feed::Vertex(index)
            }
            (Key::BuiltIn(which, index), _) if !is_handed_on(which) => Feed::System(which, index),
            (_, found) => found.map_or(Feed::Nothing, Feed::Vertex),
        }
    };
    consumer.inputs.iter().map(feed).collect()
}

fn is_handed_on(which: BuiltIn) -> bool {
    matches!(which, BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance)
        || matches!(which, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner)
}
