//! The dialect of SPIR-V in which WGSL passes through the linker. `lower` writes it and `write` reads it.
//!
//! No driver ever sees it, so it adds none of the checks and wrappers that Vulkan needs, and an operation comes back
//! as the built-in that it was. The linker folds nothing that SPIR-V leaves undefined, so WGSL's meaning holds.
//!
//! | WGSL | In the dialect |
//! |---|---|
//! | a resource or an override | keeps its name, and is written as that name |
//! | a struct | is named by [`struct_name`], so that one that moved in from another source is told apart |
//! | a buffer that is no struct | lies in a block without a name |
//! | `discard` | `DemoteToHelperInvocation` |
//! | an array texture | a plain image; the layer is the image operand [`LAYER`], and `ImageQuerySamples` counts layers |
//! | `textureSampleBaseClampToEdge` | a sample with the image operand [`CLAMP_TO_EDGE`] |
//! | `texture_external` | a plain image whose loads have no level |

use spirv::ImageOperands;

pub(crate) const LAYER: ImageOperands = ImageOperands::SAMPLE;
pub(crate) const CLAMP_TO_EDGE: ImageOperands = ImageOperands::NONTEMPORAL;

/// The `SpecId` of the first override that has no `@id`, which is at most 65,535.
pub(crate) const FIRST_IMPLICIT_ID: u32 = 1 << 16;

pub(crate) fn struct_name(input: usize, name: &str) -> String {
    format!("{input}:{name}")
}
