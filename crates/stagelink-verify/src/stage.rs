//! The stages that the verifier can run.

use ash::vk::ShaderStageFlags as Flags;

/// A kind of shader that the verifier can run. The graphics stages are ordered as they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
}

/// A stage with its file extension, execution model and Vulkan flag.
type Row = (Stage, &'static str, u32, Flags);

const STAGES: [Row; 8] = [
    (Stage::Vertex, "vert", 0, Flags::VERTEX),
    (Stage::TessControl, "tesc", 1, Flags::TESSELLATION_CONTROL),
    (Stage::TessEvaluation, "tese", 2, Flags::TESSELLATION_EVALUATION),
    (Stage::Geometry, "geom", 3, Flags::GEOMETRY),
    (Stage::Task, "task", 5364, Flags::TASK_EXT),
    (Stage::Mesh, "mesh", 5365, Flags::MESH_EXT),
    (Stage::Fragment, "frag", 4, Flags::FRAGMENT),
    (Stage::Compute, "comp", 5, Flags::COMPUTE),
];

impl Stage {
    /// The stage whose files glslang gives this extension, such as `vert`.
    pub fn from_extension(extension: &str) -> Option<Stage> {
        STAGES.iter().find_map(|&(stage, name, ..)| (name == extension).then_some(stage))
    }

    pub(crate) fn from_execution_model(model: u32) -> Option<Stage> {
        STAGES.iter().find_map(|&(stage, _, number, _)| (number == model).then_some(stage))
    }

    /// The file extension that glslang gives this stage.
    pub fn extension(self) -> &'static str {
        STAGES[self as usize].1
    }

    pub(crate) fn execution_model(self) -> u32 {
        STAGES[self as usize].2
    }

    pub(crate) fn flag(self) -> Flags {
        STAGES[self as usize].3
    }
}
