//! What a pipeline expects of its vertices: their attributes, and how they form primitives.

use ash::vk::PrimitiveTopology as Topology;

use super::{Texel, find};
use crate::Stage;
use crate::outcome::Stop;
use crate::scalar::Scalar;
use crate::spirv::{Flow, Program, built_in, mode, storage};

const GEOMETRY_INPUTS: [(u32, Topology, u32); 5] = [
    (mode::INPUT_POINTS, Topology::POINT_LIST, 1),
    (mode::INPUT_LINES, Topology::LINE_LIST, 2),
    (mode::INPUT_LINES_ADJACENCY, Topology::LINE_LIST_WITH_ADJACENCY, 4),
    (mode::TRIANGLES, Topology::TRIANGLE_LIST, 3),
    (mode::INPUT_TRIANGLES_ADJACENCY, Topology::TRIANGLE_LIST_WITH_ADJACENCY, 6),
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
        for input in vertex.varyings(storage::INPUT)? {
            let scalar = Scalar::new(input.scalar.kind, input.scalar.bytes.max(4));
            let channels = (input.component as usize * 4 / scalar.bytes + input.count as usize).min(4);
            let mut attribute = Attribute {
                location: input.location,
                texel: Texel { scalar, channels },
                name: vertex.module.name((input.variable, None)).to_owned(),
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
        let of_geometry = |geometry: &Program| {
            GEOMETRY_INPUTS
                .iter()
                .find_map(|&(input, topology, corners)| geometry.mode(input).map(|_| (topology, corners)))
        };
        let (topology, corners) = match find(programs, Stage::TessControl) {
            Some(control) => (Topology::PATCH_LIST, patch_size(control, output_patch_size(programs))),
            None => find(programs, Stage::Geometry).and_then(of_geometry).unwrap_or((Topology::TRIANGLE_LIST, 3)),
        };
        Assembly { topology, corners, vertex_limit: find(programs, Stage::Vertex).and_then(vertex_limit) }
    }
}

/// The size of the patches between the two tessellation stages.
pub fn output_patch_size(programs: &[Program]) -> u32 {
    let tessellation = programs.iter().filter(|each| matches!(each.stage, Stage::TessControl | Stage::TessEvaluation));
    let stated = tessellation.filter_map(|each| each.mode(mode::OUTPUT_VERTICES)?.first().copied()).next();
    let implied = |evaluation: &Program| {
        let has = |domain: u32| evaluation.mode(domain).is_some();
        patch_size(evaluation, if has(mode::QUADS) { 4 } else { 3 - u32::from(has(mode::ISOLINES)) })
    };
    stated.or_else(|| find(programs, Stage::TessEvaluation).map(implied)).unwrap_or(3).clamp(1, MAX_PATCH_SIZE)
}

/// The size of the patches that a tessellation stage reads: `least`, or more if it names a later vertex.
fn patch_size(program: &Program, least: u32) -> u32 {
    let patch_inputs: Vec<u32> = program
        .varyings(storage::INPUT)
        .into_iter()
        .flatten()
        .filter(|input| input.patch)
        .map(|input| input.variable)
        .collect();
    let per_vertex = |variable: &u32| {
        let level =
            matches!(program.built_in_at(*variable), Some(built_in::TESS_LEVEL_OUTER | built_in::TESS_LEVEL_INNER));
        program.module.def(program.module.pointee(*variable)).is_array() && !level && !patch_inputs.contains(variable)
    };
    let inputs: Vec<u32> = program.used(storage::INPUT).into_iter().filter(per_vertex).collect();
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
    let by_index = Flow::copies_of_built_in(vertex, built_in::VERTEX_INDEX);
    let chains = vertex.body().filter(|inst| inst.is_chain() && by_index.contains(&inst.arg(3)));
    let arrays = chains.map(|chain| vertex.module.def(vertex.module.pointee(chain.arg(2))));
    arrays.filter(|ty| ty.is_array()).filter_map(|array| vertex.number(array.arg(2))).min()
}
