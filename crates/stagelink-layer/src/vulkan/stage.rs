//! One shader stage, as pipelines and shader objects both give it.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ash::vk;
use stagelink::Stage;

use super::chain::{array, find, nodes, text};
use super::layout::Layout;
use crate::request::{Module, StageRequest};
use crate::session::{Answer, Shader};

/// Why a pipeline does not go to the linker.
pub type Reason = &'static str;

pub const APART: Reason = "its stages are compiled apart";
const MALFORMED: Reason = "a stage has no entry point, or constants outside their data";

/// `VkShaderDescriptorSetAndBindingMappingInfoEXT`.
const HEAP_MAPPING: vk::StructureType = vk::StructureType::from_raw(1000135006);

/// Whatever keeps `link` from an answer, a panic included, the application gets its old stages.
pub fn or_pass_through(link: impl FnOnce() -> Result<Answer, Reason>) -> Answer {
    let result = catch_unwind(AssertUnwindSafe(link)).unwrap_or(Err("internal error in stagelink"));
    result.unwrap_or_else(Answer::pass_through)
}

pub fn refusal(result: vk::Result) -> String {
    format!("the driver refused the linked stages with VK_{result:?}")
}

pub fn graphics_stage(flag: vk::ShaderStageFlags) -> Option<Stage> {
    Some(match flag {
        vk::ShaderStageFlags::VERTEX => Stage::Vertex,
        vk::ShaderStageFlags::TESSELLATION_CONTROL => Stage::TessControl,
        vk::ShaderStageFlags::TESSELLATION_EVALUATION => Stage::TessEvaluation,
        vk::ShaderStageFlags::GEOMETRY => Stage::Geometry,
        vk::ShaderStageFlags::TASK_EXT => Stage::Task,
        vk::ShaderStageFlags::MESH_EXT => Stage::Mesh,
        vk::ShaderStageFlags::FRAGMENT => Stage::Fragment,
        _ => return None,
    })
}

/// The size of a structure that may extend a stage and that linking has no bearing on. Any other might refer to the
/// stage's code, or change what it means.
pub fn extension_size(kind: vk::StructureType) -> Option<usize> {
    use vk::StructureType as Type;
    Some(match kind {
        Type::SHADER_MODULE_CREATE_INFO => size_of::<vk::ShaderModuleCreateInfo<'_>>(),
        Type::SHADER_MODULE_VALIDATION_CACHE_CREATE_INFO_EXT => {
            size_of::<vk::ShaderModuleValidationCacheCreateInfoEXT<'_>>()
        }
        Type::VALIDATION_FEATURES_EXT => size_of::<vk::ValidationFeaturesEXT<'_>>(),
        Type::DEBUG_UTILS_OBJECT_NAME_INFO_EXT => size_of::<vk::DebugUtilsObjectNameInfoEXT<'_>>(),
        Type::PIPELINE_ROBUSTNESS_CREATE_INFO_EXT => size_of::<vk::PipelineRobustnessCreateInfoEXT<'_>>(),
        Type::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO => {
            size_of::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'_>>()
        }
        Type::PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT => {
            size_of::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT<'_>>()
        }
        _ => return None,
    })
}

/// The fields that `VkPipelineShaderStageCreateInfo` and `VkShaderCreateInfoEXT` have in common.
pub struct StageInfo<'a> {
    pub stage: vk::ShaderStageFlags,
    pub chain: *const c_void,
    pub entry: *const c_char,
    pub specialization: *const vk::SpecializationInfo<'a>,
}

impl StageInfo<'_> {
    pub unsafe fn read(&self, module: Arc<Module>, layout: &Layout) -> Result<Shader, Reason> {
        // SAFETY: the caller's contract.
        let (extensions, entry, constants) =
            unsafe { (nodes(self.chain), text(self.entry), read_constants(self.specialization)) };
        for (kind, _) in extensions {
            if kind == HEAP_MAPPING {
                return Err("each stage maps its bindings into a descriptor heap in its own way");
            }
            if extension_size(kind).is_none() {
                return Err("a stage is extended by a structure that this release does not know");
            }
        }
        let request = StageRequest {
            stage: graphics_stage(self.stage).ok_or("it has a kind of stage that this release does not know")?,
            module: module.digest.clone(),
            entry: entry.ok_or(MALFORMED)?.to_owned(),
            constants: constants.ok_or(MALFORMED)?,
            visible: layout.visible_to(self.stage),
        };
        Ok(Shader { request, module })
    }
}

unsafe fn read_constants(info: *const vk::SpecializationInfo<'_>) -> Option<BTreeMap<u32, Vec<u8>>> {
    let mut constants = BTreeMap::new();
    // SAFETY: the caller's contract.
    let Some(info) = (unsafe { info.as_ref() }) else { return Some(constants) };
    // SAFETY: the caller's contract.
    let (entries, data) =
        unsafe { (array(info.p_map_entries, info.map_entry_count), array(info.p_data.cast::<u8>(), info.data_size)) };
    for entry in entries {
        let bytes = data.get(entry.offset as usize..)?.get(..entry.size)?;
        // Vulkan forbids two values for one id, and drivers differ in which they take.
        if constants.insert(entry.constant_id, bytes.to_vec()).is_some_and(|earlier| earlier != bytes) {
            return None;
        }
    }
    Some(constants)
}

/// What a stage asks of loads that are out of bounds. A load must not move to a stage that asks for something else.
pub unsafe fn robustness(chain: *const c_void) -> Option<[vk::PipelineRobustnessBufferBehaviorEXT; 2]> {
    // SAFETY: the caller's contract.
    let robustness = unsafe { find::<vk::PipelineRobustnessCreateInfoEXT<'_>>(chain) }?;
    Some([robustness.uniform_buffers, robustness.storage_buffers])
}
