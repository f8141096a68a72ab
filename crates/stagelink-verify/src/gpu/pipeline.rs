//! Compiles a set of stages into a pipeline for a rig.

use ash::vk;

use super::Rig;
use super::pass::Pass;
use super::scope::Scope;
use crate::Stage;
use crate::outcome::Stop;
use crate::plan::specialization::Constant;
use crate::plan::{Plan, SIZE};
use crate::spirv::Program;

pub const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: SIZE, height: SIZE } };

/// A compiled pipeline.
pub struct Pipeline<'a> {
    pub(super) handle: vk::Pipeline,
    _scope: Scope<'a>,
}

/// The values of one stage's specialization constants, as Vulkan takes them.
#[derive(Default)]
struct Constants {
    entries: Vec<vk::SpecializationMapEntry>,
    data: Vec<u8>,
}

impl Constants {
    fn of(program: &Program, plan: &Plan) -> Constants {
        let mut values = plan.specialized.get(&program.stage).cloned().unwrap_or_default();
        values.extend(&program.fixed);
        let mut constants = Constants::default();
        for constant in Constant::all_of(&program.module) {
            if let Some(bits) = values.remove(&constant.spec_id) {
                let (offset, size) = (constants.data.len() as u32, constant.bytes());
                constants.entries.push(vk::SpecializationMapEntry { constant_id: constant.spec_id, offset, size });
                constants.data.extend(bits.to_le_bytes());
            }
        }
        constants
    }
}

impl<'a> Rig<'a> {
    pub fn compile(&self, programs: &[Program]) -> Result<Pipeline<'a>, Stop> {
        let raw = &self.scope.device.raw;
        let mut scope = Scope::new(self.scope.device);
        let constants: Vec<Constants> = programs.iter().map(|program| Constants::of(program, self.plan)).collect();
        let specializations: Vec<vk::SpecializationInfo<'_>> = constants
            .iter()
            .map(|each| vk::SpecializationInfo::default().map_entries(&each.entries).data(&each.data))
            .collect();
        let mut stages = Vec::new();
        for (program, specialization) in programs.iter().zip(&specializations) {
            let words = program.module.words();
            let made = unsafe { raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None) };
            let module = scope.own(made, ash::Device::destroy_shader_module).map_err(rejected)?;
            let info = vk::PipelineShaderStageCreateInfo::default();
            stages.push(
                info.stage(program.stage.flag()).module(module).name(&program.name).specialization_info(specialization),
            );
        }
        let made = match &self.pass {
            Some(pass) => self.graphics(pass, &stages),
            None => {
                let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(self.descriptors.layout);
                unsafe { raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) }
            }
        };
        let made = match made {
            // A layer may fail in this way.
            Ok(all) if all[0] == vk::Pipeline::null() => Err(vk::Result::ERROR_UNKNOWN),
            Ok(all) => Ok(all[0]),
            Err((_, result)) => Err(result),
        };
        Ok(Pipeline { handle: scope.own(made, ash::Device::destroy_pipeline).map_err(rejected)?, _scope: scope })
    }

    fn graphics(
        &self,
        pass: &Pass,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    ) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
        let (plan, core) = (self.plan, &self.scope.device.features.core);
        let mut streams = Vec::new();
        let mut attributes = Vec::new();
        for (binding, attribute) in (0..).zip(&plan.attributes) {
            let (location, format) = (attribute.location, attribute.texel.format());
            streams.push(
                vk::VertexInputBindingDescription::default().binding(binding).stride(attribute.texel.bytes() as u32),
            );
            attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset: 0 });
        }
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&streams)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(plan.assembly.topology);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(plan.assembly.corners);
        let viewports: Vec<vk::Viewport> = (0..plan.viewports).map(viewport).collect();
        let scissors = vec![AREA; viewports.len()];
        let view = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        // Made-up matrices know nothing of the shader's depth range, so nothing is clipped by depth.
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_clamp_enable(core.depth_clamp == vk::TRUE)
            .line_width(if core.wide_lines == vk::TRUE { 3.0 } else { 1.0 });
        let samples = if plan.multisampled { vk::SampleCountFlags::TYPE_4 } else { vk::SampleCountFlags::TYPE_1 };
        let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::ALWAYS);
        let blends = blends(plan);
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .viewport_state(&view)
            .rasterization_state(&raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(self.descriptors.layout)
            .render_pass(pass.handle);
        if plan.has(Stage::Vertex) {
            info = info.vertex_input_state(&input).input_assembly_state(&assembly);
        }
        if plan.has(Stage::TessControl) {
            info = info.tessellation_state(&patches);
        }
        unsafe { self.scope.device.raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
    }
}

fn rejected(result: vk::Result) -> Stop {
    match result {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => result.into(),
        _ => Stop::unsupported(format!("the driver rejects it with {result:?}")),
    }
}

/// Each viewport is a little smaller than the one before it, so that the choice shows.
fn viewport(index: u32) -> vk::Viewport {
    let (step, size) = (index as f32, SIZE as f32);
    vk::Viewport {
        x: 3.0 * step,
        y: step,
        width: size - 3.0 * step,
        height: size - 2.0 * step,
        min_depth: 0.0,
        max_depth: 1.0,
    }
}

fn blends(plan: &Plan) -> Vec<vk::PipelineColorBlendAttachmentState> {
    let plain = |mask: u32| {
        vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::from_raw(mask))
    };
    let mut blends: Vec<vk::PipelineColorBlendAttachmentState> =
        plan.targets.iter().map(|target| plain(target.mask)).collect();
    if let Some(first) = blends.first_mut().filter(|_| plan.dual_source) {
        // The target receives first * (1 - second), so that both sources show.
        *first = first
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC1_COLOR)
            .src_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC1_ALPHA);
    }
    blends
}
