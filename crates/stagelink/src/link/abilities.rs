//! What each target can take. Steps ask this, and never which target it is.

use super::options::Target;

#[derive(Clone, Copy, Debug)]
pub(super) struct Abilities {
    /// Whether it wants a variable for each component, not for each slot.
    pub wants_scalars: bool,
    /// Whether a varying may be an array or a matrix, for the sake of a run-time index.
    pub indexes_varyings: bool,
    /// Whether a consumer may leave out an input that it does not read. Metal passes a struct between tessellation
    /// stages, which must be the same on both sides.
    pub omits_inputs: bool,
    /// Whether a module may declare one binding twice.
    pub aliases_bindings: bool,
    /// Whether `NoContraction` is free. Translators cannot say it, or turn it into slow code.
    pub has_no_contraction: bool,
    /// Whether an input without an output is undefined, and not an error.
    pub allows_unmatched_inputs: bool,
    /// Whether an evaluation stage may follow the vertex stage.
    pub omits_control_stage: bool,
    /// Whether the application sees only active attributes. OpenGL counts those behind a position as active, read or not.
    pub reflects_active_attributes: bool,
    /// Whether another program will translate the SPIR-V, perhaps to a language that links and binds by name.
    pub is_translated: bool,
}

const VULKAN: Abilities = Abilities {
    wants_scalars: false,
    indexes_varyings: true,
    omits_inputs: true,
    aliases_bindings: true,
    has_no_contraction: true,
    allows_unmatched_inputs: false,
    omits_control_stage: false,
    reflects_active_attributes: false,
    is_translated: false,
};

impl Target {
    pub(super) fn abilities(self) -> Abilities {
        match self {
            Target::Vulkan => VULKAN,
            Target::Scalar => Abilities { wants_scalars: true, indexes_varyings: false, ..VULKAN },
            Target::Portable | Target::WebGpu => Abilities {
                indexes_varyings: false,
                omits_inputs: false,
                aliases_bindings: false,
                has_no_contraction: false,
                is_translated: self == Target::Portable,
                ..VULKAN
            },
            Target::OpenGl => Abilities {
                aliases_bindings: false,
                allows_unmatched_inputs: true,
                omits_control_stage: true,
                reflects_active_attributes: true,
                ..VULKAN
            },
        }
    }
}
