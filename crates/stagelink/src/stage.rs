//! The kinds of shader stage.

use std::fmt;
use std::str::FromStr;

/// A kind of shader. The graphics stages are ordered as they run.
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
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

const NAMES: [(Stage, &str, &str); 14] = [
    (Stage::Vertex, "vert", "vertex"),
    (Stage::TessControl, "tesc", "tessellation control"),
    (Stage::TessEvaluation, "tese", "tessellation evaluation"),
    (Stage::Geometry, "geom", "geometry"),
    (Stage::Task, "task", "task"),
    (Stage::Mesh, "mesh", "mesh"),
    (Stage::Fragment, "frag", "fragment"),
    (Stage::Compute, "comp", "compute"),
    (Stage::RayGeneration, "rgen", "ray generation"),
    (Stage::Intersection, "rint", "intersection"),
    (Stage::AnyHit, "rahit", "any-hit"),
    (Stage::ClosestHit, "rchit", "closest-hit"),
    (Stage::Miss, "rmiss", "miss"),
    (Stage::Callable, "rcall", "callable"),
];

impl Stage {
    /// The file extension that glslang gives this stage, such as `vert`.
    pub fn extension(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// The stage with this [extension](Self::extension).
    pub fn from_extension(extension: &str) -> Option<Stage> {
        NAMES.iter().find(|row| row.1 == extension).map(|row| row.0)
    }

    /// Whether the stage belongs to a rasterizing pipeline.
    pub fn is_graphics(self) -> bool {
        self <= Stage::Fragment
    }
}

/// Reads an [extension](Stage::extension).
impl FromStr for Stage {
    type Err = String;

    fn from_str(text: &str) -> Result<Stage, String> {
        Stage::from_extension(text)
            .ok_or_else(|| format!("`{text}` is not a stage; use vert, tesc, tese, geom, task, mesh, frag or comp"))
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES[*self as usize].2)
    }
}
