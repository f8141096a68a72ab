//! What is particular to each kind of stage.

use crate::Stage;
use crate::ir::{Capability, Id, Module, Scalar};

/// Whether its invocations write one set of outputs together, so that one may see or overwrite another's.
pub(crate) fn shares_outputs(stage: Stage) -> bool {
    matches!(stage, Stage::TessControl | Stage::Task | Stage::Mesh)
}

/// Whether it has outputs at locations, which a later stage could read.
pub(crate) fn has_varyings(stage: Stage) -> bool {
    stage < Stage::Fragment && stage != Stage::Task
}

/// Whether it cannot be the first stage of a pipeline that draws.
pub(crate) fn needs_producer(stage: Stage) -> bool {
    matches!(stage, Stage::TessControl | Stage::TessEvaluation | Stage::Geometry)
}

/// Whether a type is a scalar or vector that the stage may take apart, choose between and keep in a variable.
/// A storage capability alone lets it only load, store and convert one.
#[inline]
pub(crate) fn is_computable(module: &Module, ty: Id) -> bool {
    module.scalar(ty).is_some_and(|scalar| module.can_compute_with(scalar))
}

/// Whether a stage may have a varying of this type without a capability that it lacks.
pub(crate) fn may_declare_varying(module: &Module, scalar: Scalar) -> bool {
    match scalar.bits {
        16 => module.has_capability(Capability::StorageInputOutput16),
        _ => module.can_compute_with(scalar),
    }
}

/// Whether every stage can compute with this type, so that code with it moves without a capability.
pub(crate) fn is_computable_everywhere(scalar: Scalar) -> bool {
    matches!(scalar.bits, 1 | 32)
}

/// Whether its invocations run in workgroups.
pub(crate) fn has_workgroups(stage: Stage) -> bool {
    matches!(stage, Stage::Compute | Stage::Task | Stage::Mesh)
}
