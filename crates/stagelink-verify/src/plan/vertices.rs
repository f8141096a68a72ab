//! What a pipeline expects of its vertices: their attributes, and how they form primitives.

use ash::vk::PrimitiveTopology as Topology;

use super::{Texel, find};
use crate::Stage;
use crate::outcome::Stop;
use crate::scalar::Scalar;
use crate::spirv::{BuiltIn, ExecutionMode, Flow, Program, StorageClass};

const GEOMETRY_INPUTS: [(ExecutionMode, Topology, u32); 5] = [
    (ExecutionMode::InputPoints, Topology::POINT_LIST, 1),
    (ExecutionMode::InputLines, Topology::LINE_LIST, 2),
    (ExecutionMode::InputLinesAdjacency, Topology::LINE_LIST_WITH_ADJACENCY, 4),
    (ExecutionMode::Triangles, Topology::TRIANGLE_LIST, 3),
    (ExecutionMode::InputTrianglesAdjacency, Topology::TRIANGLE_LIST_WITH_ADJACENCY, 6),
];
const MAX_PATCH_SIZE: u32 = 32;

/// One location of vertex input.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub location: u32,
    pub texel: Texel,
    pub name: String,
    /// Which column of a matrix it is.
    pub column: Option<u32>,
    pub steers: bool,
    /// Whether `Position` depends on it.
    pub positions: bool,
}

impl Attribute {
    pub fn all_of(vertex: &Program, flow: &Flow) -> Result<Vec<Attribute>, Stop> {
        let mut found = Vec::new();
        for input in vertex.varyings(StorageClass::Input)? {
            let scalar = Scalar::new(input.scalar.kind, input.scalar.bytes.max(4));
            let channels = (input.component as usize * 4 / scalar.bytes + input.count as usize).min(4);
            let mut attribute = Attribute {
                location: input.location,
                texel: Texel { scalar, channels },
                name: vertex.module.name((input.variable, None)).to_lowercase(),
                column: input.column,
                steers: flow.steering.contains(&input.variable),
                positions: flow.positioning.contains(&input.variable),
            };
            if let Some(earlier) = found.pop_if(|last: &mut Attribute| last.location == input.location) {
                attribute.steers |= earlier.steers;
                attribute.positions |= earlier.positions;
            }
            found.push(attribute);
        }
        Ok(found)
    }
}

/// How vertices are grouped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assembly {
    pub topology: Topology,
    /// Vertices to a primitive.
    pub corners: u32,
    /// A shader that takes its vertices from a constant array must not be run past its end.
    pub vertex_limit: Option<u32>,
}

impl Assembly {
    pub fn of(programs: &[Program]) -> Assembly {
        let (topology, corners) = input_primitive(programs);
        Assembly { topology, corners, vertex_limit: find(programs, Stage::Vertex).and_then(vertex_limit) }
    }
}

/// The kind of primitive that the pipeline takes, and the number of its vertices.
pub fn input_primitive(programs: &[Program]) -> (Topology, u32) {
    if let Some(control) = find(programs, Stage::TessControl) {
        return (Topology::PATCH_LIST, patch_size(control, output_patch_size(programs)));
    }
    if find(programs, Stage::TessEvaluation).is_some() {
        return (Topology::PATCH_LIST, output_patch_size(programs));
    }
    let geometry = find(programs, Stage::Geometry);
    let input = GEOMETRY_INPUTS.iter().find(|row| geometry.is_some_and(|geometry| geometry.mode(row.0).is_some()));
    input.map_or((Topology::TRIANGLE_LIST, 3), |&(_, topology, corners)| (topology, corners))
}

/// The size of the patches between the two tessellation stages.
pub fn output_patch_size(programs: &[Program]) -> u32 {
    let tessellation = programs.iter().filter(|each| matches!(each.stage, Stage::TessControl | Stage::TessEvaluation));
    let stated = tessellation.filter_map(|each| each.mode(ExecutionMode::OutputVertices)?.first().copied()).next();
    let implied = |evaluation: &Program| {
        let has = |domain: ExecutionMode| evaluation.mode(domain).is_some();
        patch_size(evaluation, if has(ExecutionMode::Quads) { 4 } else { 3 - u32::from(has(ExecutionMode::Isolines)) })
    };
    stated.or_else(|| find(programs, Stage::TessEvaluation).map(implied)).unwrap_or(3).clamp(1, MAX_PATCH_SIZE)
}

/// The size of the patches that a tessellation stage reads: `least`, or more if it names a later vertex.
fn patch_size(program: &Program, least: u32) -> u32 {
    let patch_inputs: Vec<u32> = program
        .varyings(StorageClass::Input)
        .into_iter()
        .flatten()
        .filter(|input| input.patch)
        .map(|input| input.variable)
        .collect();
    let per_vertex = |variable: &u32| {
        let level = matches!(program.built_in_at(*variable), Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner));
        program.module.def(program.module.pointee(*variable)).is_array() && !level && !patch_inputs.contains(variable)
    };
    let inputs: Vec<u32> = program.used(StorageClass::Input).into_iter().filter(per_vertex).collect();
    let length = |&variable: &u32| program.number(program.module.def(program.module.pointee(variable)).arg(2));
    // HLSL states the size, while GLSL declares the largest.
    if let Some(stated @ 1..MAX_PATCH_SIZE) = inputs.iter().filter_map(length).min() {
        return stated;
    }
    let chains = program.body().filter(|inst| inst.is_chain() && inputs.contains(&inst.arg(2)));
    let named = chains.filter_map(|chain| program.number(chain.arg(3)));
    named.map(|index| index.saturating_add(1)).fold(least, u32::max).min(MAX_PATCH_SIZE)
}

fn vertex_limit(vertex: &Program) -> Option<u32> {
    let by_index = Flow::copies_of_built_in(vertex, BuiltIn::VertexIndex);
    let chains = vertex.body().filter(|inst| inst.is_chain() && by_index.contains(&inst.arg(3)));
    let arrays = chains.map(|chain| vertex.module.def(vertex.module.pointee(chain.arg(2))));
    arrays.filter(|ty| ty.is_array()).filter_map(|array| vertex.number(array.arg(2))).min()
}
