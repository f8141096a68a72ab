//! Turns on what a device offers, and knows which SPIR-V capabilities that allows.

use std::ffi::{CStr, c_char};

use ash::{ext, khr, vk};

/// Capabilities that every Vulkan 1.3 device has, or that need no more than one in the table below.
#[rustfmt::skip]
const ALWAYS: [u32; 27] = [
    0, 1, 40, 43, 44, 46, 47, 48, 49, 50, 51, 55, 56, 61, 71, 4429, 4430, 4437, 4439, 4478, 5301, 5345, 5379, 6016, 6017,
    6018, 6019,
];

/// Extensions that have no feature to turn on.
const EXTENSIONS: [&CStr; 7] = [
    ext::shader_stencil_export::NAME,
    ext::shader_viewport_index_layer::NAME,
    ext::shader_subgroup_ballot::NAME,
    ext::shader_subgroup_vote::NAME,
    khr::deferred_host_operations::NAME,
    khr::portability_subset::NAME,
    ext::post_depth_coverage::NAME,
];

/// What was turned on.
pub struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub null_descriptors: bool,
    /// The number and name of each optional capability, and whether the device has it.
    optional: Vec<(u32, &'static str, bool)>,
}

impl Features {
    /// Why a module that declares `capability` cannot be run, if it cannot.
    pub fn lack(&self, capability: u32) -> Option<String> {
        match self.optional.iter().find(|row| row.0 == capability) {
            Some((_, _, true)) => None,
            Some((_, name, false)) => Some(format!("the capability {name} is not available")),
            None if ALWAYS.contains(&capability) => None,
            None => Some(format!("the verifier cannot run SPIR-V capability {capability}")),
        }
    }
}

/// Declares [`Chain`]: one feature struct for each extension, linked only if the device has that extension.
macro_rules! chain {
    ($($field:ident: $ty:ident = $name:expr,)*) => {
        #[derive(Default)]
        struct Chain {
            v11: vk::PhysicalDeviceVulkan11Features<'static>,
            v12: vk::PhysicalDeviceVulkan12Features<'static>,
            v13: vk::PhysicalDeviceVulkan13Features<'static>,
            $($field: vk::$ty<'static>,)*
        }

        impl Chain {
            const EXTENSIONS: &[&CStr] = &[$($name),*];

            fn link(&mut self, enabled: &[&CStr]) -> vk::PhysicalDeviceFeatures2<'_> {
                let mut head: vk::PhysicalDeviceFeatures2<'_> = vk::PhysicalDeviceFeatures2::default();
                head = head.push_next(&mut self.v11).push_next(&mut self.v12).push_next(&mut self.v13);
                $(if enabled.contains(&$name) {
                    head = head.push_next(&mut self.$field);
                })*
                head
            }
        }
    };
}

chain! {
    mesh: PhysicalDeviceMeshShaderFeaturesEXT = ext::mesh_shader::NAME,
    robustness: PhysicalDeviceRobustness2FeaturesEXT = ext::robustness2::NAME,
    feedback: PhysicalDeviceTransformFeedbackFeaturesEXT = ext::transform_feedback::NAME,
    structure: PhysicalDeviceAccelerationStructureFeaturesKHR = khr::acceleration_structure::NAME,
    query: PhysicalDeviceRayQueryFeaturesKHR = khr::ray_query::NAME,
    fetch: PhysicalDeviceRayTracingPositionFetchFeaturesKHR = khr::ray_tracing_position_fetch::NAME,
    interlock: PhysicalDeviceFragmentShaderInterlockFeaturesEXT = ext::fragment_shader_interlock::NAME,
    atomic: PhysicalDeviceShaderAtomicFloatFeaturesEXT = ext::shader_atomic_float::NAME,
    atomic2: PhysicalDeviceShaderAtomicFloat2FeaturesEXT = ext::shader_atomic_float2::NAME,
    image64: PhysicalDeviceShaderImageAtomicInt64FeaturesEXT = ext::shader_image_atomic_int64::NAME,
    controls: PhysicalDeviceShaderFloatControls2FeaturesKHR = khr::shader_float_controls2::NAME,
    barycentric: PhysicalDeviceFragmentShaderBarycentricFeaturesKHR = khr::fragment_shader_barycentric::NAME,
    rate: PhysicalDeviceFragmentShadingRateFeaturesKHR = khr::fragment_shading_rate::NAME,
    workgroup: PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR = khr::workgroup_memory_explicit_layout::NAME,
    quad: PhysicalDeviceShaderQuadControlFeaturesKHR = khr::shader_quad_control::NAME,
    rotate: PhysicalDeviceShaderSubgroupRotateFeaturesKHR = khr::shader_subgroup_rotate::NAME,
    reconvergence: PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR = khr::shader_maximal_reconvergence::NAME,
    assume: PhysicalDeviceShaderExpectAssumeFeaturesKHR = khr::shader_expect_assume::NAME,
    cooperative: PhysicalDeviceCooperativeMatrixFeaturesKHR = khr::cooperative_matrix::NAME,
}

pub fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
) -> Result<(ash::Device, Features), vk::Result> {
    let offered = unsafe { instance.enumerate_device_extension_properties(physical)? };
    let mut enabled = [&EXTENSIONS, Chain::EXTENSIONS].concat();
    enabled.retain(|&name| offered.iter().any(|each| each.extension_name_as_c_str() == Ok(name)));
    let names: Vec<*const c_char> = enabled.iter().map(|name| name.as_ptr()).collect();

    let mut chain = Chain::default();
    let mut all = chain.link(&enabled);
    unsafe { instance.get_physical_device_features2(physical, &mut all) };
    let core = all.features;
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let info =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names).push_next(&mut all);
    let device = unsafe { instance.create_device(physical, &info, None)? };

    let (mut p11, mut p12): (vk::PhysicalDeviceVulkan11Properties<'_>, vk::PhysicalDeviceVulkan12Properties<'_>) =
        Default::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut p11).push_next(&mut p12);
    unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
    let rows = by_feature(&core, &chain).into_iter().chain(by_property(&p11, &p12, &enabled));
    let optional: Vec<(u32, &str, bool)> = rows.map(|(number, name, has)| (number, name, has == vk::TRUE)).collect();
    Ok((device, Features { core, null_descriptors: chain.robustness.null_descriptor == vk::TRUE, optional }))
}

type Row = (u32, &'static str, vk::Bool32);

fn by_feature(core: &vk::PhysicalDeviceFeatures, chain: &Chain) -> Vec<Row> {
    let Chain { v11, v12, .. } = chain;
    vec![
        (2, "Geometry", core.geometry_shader),
        (3, "Tessellation", core.tessellation_shader),
        (9, "Float16", v12.shader_float16),
        (10, "Float64", core.shader_float64),
        (11, "Int64", core.shader_int64),
        (12, "Int64Atomics", v12.shader_buffer_int64_atomics),
        (22, "Int16", core.shader_int16),
        (23, "TessellationPointSize", core.shader_tessellation_and_geometry_point_size),
        (24, "GeometryPointSize", core.shader_tessellation_and_geometry_point_size),
        (25, "ImageGatherExtended", core.shader_image_gather_extended),
        (27, "StorageImageMultisample", core.shader_storage_image_multisample),
        (28, "UniformBufferArrayDynamicIndexing", core.shader_uniform_buffer_array_dynamic_indexing),
        (29, "SampledImageArrayDynamicIndexing", core.shader_sampled_image_array_dynamic_indexing),
        (30, "StorageBufferArrayDynamicIndexing", core.shader_storage_buffer_array_dynamic_indexing),
        (31, "StorageImageArrayDynamicIndexing", core.shader_storage_image_array_dynamic_indexing),
        (32, "ClipDistance", core.shader_clip_distance),
        (33, "CullDistance", core.shader_cull_distance),
        (34, "ImageCubeArray", core.image_cube_array),
        (35, "SampleRateShading", core.sample_rate_shading),
        (39, "Int8", v12.shader_int8),
        // The verifier makes no sparse images.
        (41, "SparseResidency", vk::FALSE),
        (42, "MinLod", core.shader_resource_min_lod),
        (45, "SampledCubeArray", core.image_cube_array),
        (52, "InterpolationFunction", core.sample_rate_shading),
        (53, "TransformFeedback", chain.feedback.transform_feedback),
        (54, "GeometryStreams", chain.feedback.geometry_streams),
        (57, "MultiViewport", core.multi_viewport),
        (69, "ShaderLayer", v12.shader_output_layer),
        (70, "ShaderViewportIndex", v12.shader_output_viewport_index),
        (4422, "FragmentShadingRateKHR", chain.rate.pipeline_fragment_shading_rate),
        (4427, "DrawParameters", v11.shader_draw_parameters),
        (4428, "WorkgroupMemoryExplicitLayoutKHR", chain.workgroup.workgroup_memory_explicit_layout),
        (4433, "StorageBuffer16BitAccess", v11.storage_buffer16_bit_access),
        (4434, "UniformAndStorageBuffer16BitAccess", v11.uniform_and_storage_buffer16_bit_access),
        (4435, "StoragePushConstant16", v11.storage_push_constant16),
        (4436, "StorageInputOutput16", v11.storage_input_output16),
        (4441, "VariablePointersStorageBuffer", v11.variable_pointers_storage_buffer),
        (4442, "VariablePointers", v11.variable_pointers),
        (4448, "StorageBuffer8BitAccess", v12.storage_buffer8_bit_access),
        (4449, "UniformAndStorageBuffer8BitAccess", v12.uniform_and_storage_buffer8_bit_access),
        (4450, "StoragePushConstant8", v12.storage_push_constant8),
        (4472, "RayQueryKHR", chain.query.ray_query),
        (5016, "Int64ImageEXT", chain.image64.shader_image_int64_atomics),
        (5087, "QuadControlKHR", chain.quad.shader_quad_control),
        (5283, "MeshShadingEXT", chain.mesh.mesh_shader & chain.mesh.task_shader),
        (5284, "FragmentBarycentricKHR", chain.barycentric.fragment_shader_barycentric),
        (5302, "RuntimeDescriptorArray", v12.runtime_descriptor_array),
        (5303, "InputAttachmentArrayDynamicIndexing", v12.shader_input_attachment_array_dynamic_indexing),
        (5304, "UniformTexelBufferArrayDynamicIndexing", v12.shader_uniform_texel_buffer_array_dynamic_indexing),
        (5305, "StorageTexelBufferArrayDynamicIndexing", v12.shader_storage_texel_buffer_array_dynamic_indexing),
        (5306, "UniformBufferArrayNonUniformIndexing", v12.shader_uniform_buffer_array_non_uniform_indexing),
        (5307, "SampledImageArrayNonUniformIndexing", v12.shader_sampled_image_array_non_uniform_indexing),
        (5308, "StorageBufferArrayNonUniformIndexing", v12.shader_storage_buffer_array_non_uniform_indexing),
        (5309, "StorageImageArrayNonUniformIndexing", v12.shader_storage_image_array_non_uniform_indexing),
        (5310, "InputAttachmentArrayNonUniformIndexing", v12.shader_input_attachment_array_non_uniform_indexing),
        (5311, "UniformTexelBufferArrayNonUniformIndexing", v12.shader_uniform_texel_buffer_array_non_uniform_indexing),
        (5312, "StorageTexelBufferArrayNonUniformIndexing", v12.shader_storage_texel_buffer_array_non_uniform_indexing),
        (5346, "VulkanMemoryModelDeviceScope", v12.vulkan_memory_model_device_scope),
        (5347, "PhysicalStorageBufferAddresses", v12.buffer_device_address),
        (5363, "FragmentShaderSampleInterlockEXT", chain.interlock.fragment_shader_sample_interlock),
        (5378, "FragmentShaderPixelInterlockEXT", chain.interlock.fragment_shader_pixel_interlock),
        (5391, "RayQueryPositionFetchKHR", chain.fetch.ray_tracing_position_fetch),
        (5612, "AtomicFloat32MinMaxEXT", chain.atomic2.shader_buffer_float32_atomic_min_max),
        (5629, "ExpectAssumeKHR", chain.assume.shader_expect_assume),
        (6022, "CooperativeMatrixKHR", chain.cooperative.cooperative_matrix),
        (6026, "GroupNonUniformRotateKHR", chain.rotate.shader_subgroup_rotate),
        (6029, "FloatControls2", chain.controls.shader_float_controls2),
        (6033, "AtomicFloat32AddEXT", chain.atomic.shader_buffer_float32_atomic_add),
    ]
}

fn by_property(
    p11: &vk::PhysicalDeviceVulkan11Properties<'_>,
    p12: &vk::PhysicalDeviceVulkan12Properties<'_>,
    enabled: &[&CStr],
) -> Vec<Row> {
    use vk::SubgroupFeatureFlags as Subgroup;
    let subgroup = |operations: Subgroup| p11.subgroup_supported_operations.contains(operations).into();
    let extension = |name: &CStr| enabled.contains(&name).into();
    vec![
        (62, "GroupNonUniformVote", subgroup(Subgroup::VOTE)),
        (63, "GroupNonUniformArithmetic", subgroup(Subgroup::ARITHMETIC)),
        (64, "GroupNonUniformBallot", subgroup(Subgroup::BALLOT)),
        (65, "GroupNonUniformShuffle", subgroup(Subgroup::SHUFFLE)),
        (66, "GroupNonUniformShuffleRelative", subgroup(Subgroup::SHUFFLE_RELATIVE)),
        (67, "GroupNonUniformClustered", subgroup(Subgroup::CLUSTERED)),
        (68, "GroupNonUniformQuad", subgroup(Subgroup::QUAD)),
        (4423, "SubgroupBallotKHR", extension(ext::shader_subgroup_ballot::NAME)),
        (4431, "SubgroupVoteKHR", extension(ext::shader_subgroup_vote::NAME)),
        (4447, "SampleMaskPostDepthCoverage", extension(ext::post_depth_coverage::NAME)),
        (4464, "DenormPreserve", p12.shader_denorm_preserve_float32),
        (4465, "DenormFlushToZero", p12.shader_denorm_flush_to_zero_float32),
        (4466, "SignedZeroInfNanPreserve", p12.shader_signed_zero_inf_nan_preserve_float32),
        (4467, "RoundingModeRTE", p12.shader_rounding_mode_rte_float32),
        (4468, "RoundingModeRTZ", p12.shader_rounding_mode_rtz_float32),
        (5013, "StencilExportEXT", extension(ext::shader_stencil_export::NAME)),
        (5254, "ShaderViewportIndexLayerEXT", extension(ext::shader_viewport_index_layer::NAME)),
    ]
}
