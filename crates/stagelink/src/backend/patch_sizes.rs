//! The number of vertices in a patch.

use crate::ir::{ExecutionMode, Module};
use crate::{Error, ErrorKind, Stage};

pub(super) const MAX_PATCH_VERTICES: u32 = 64;

pub(super) fn check_patch_size(vertices: u32) -> Result<(), Error> {
    match vertices {
        1..=MAX_PATCH_VERTICES => Ok(()),
        _ => {
            Err(Error::new(ErrorKind::Limit, format!("a patch has 1 to {MAX_PATCH_VERTICES} vertices, not {vertices}")))
        }
    }
}

/// The vertices of the patches that a stage reads and writes, where they are known.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PatchSizes {
    pub input: Option<u32>,
    pub output: Option<u32>,
}

impl PatchSizes {
    /// What a stage declares itself.
    pub fn declared(module: &Module) -> PatchSizes {
        let mode = module.execution_mode(module.entries[0].func, ExecutionMode::OutputVertices);
        let size = mode.and_then(<[u32]>::first).copied();
        match module.entries[0].stage {
            Stage::TessControl => PatchSizes { input: None, output: size },
            Stage::TessEvaluation => PatchSizes { input: size, output: None },
            _ => PatchSizes::default(),
        }
    }
}
