//! Checks a plan and its stages against what the device has.

use ash::vk::{self, DescriptorType as Type};

use super::Device;
use crate::Stage;
use crate::outcome::Stop;
use crate::plan::{Attribute, Plan};
use crate::spirv::{Op, Program, StorageClass};

fn at_most(what: &str, needed: usize, limit: u32) -> Result<(), Stop> {
    if needed <= limit as usize {
        return Ok(());
    }
    Err(Stop::unsupported(format!("the pipeline needs {needed} {what} and the device has {limit}")))
}

impl Device {
    pub fn check_program(&self, program: &Program) -> Result<(), Stop> {
        if let Some(lack) = program.module.all(Op::Capability).find_map(|inst| self.features.lack(inst.arg(0))) {
            return Err(Stop::Unsupported(lack));
        }
        let limits = &self.limits;
        let (class, components) = match program.stage {
            Stage::Vertex => (StorageClass::Output, limits.max_vertex_output_components),
            Stage::TessEvaluation => (StorageClass::Output, limits.max_tessellation_evaluation_output_components),
            Stage::Geometry => (StorageClass::Output, limits.max_geometry_output_components),
            Stage::Fragment => (StorageClass::Input, limits.max_fragment_input_components),
            _ => return Ok(()),
        };
        let locations = program.varyings(class)?.last().map_or(0, |last| last.location as usize + 1);
        at_most("varying locations", locations, components / 4)
    }

    pub(super) fn check_plan(&self, plan: &Plan) -> Result<(), Stop> {
        let (limits, core) = (&self.limits, &self.features.core);
        let sets = plan.bindings.keys().last().map_or(0, |&(set, _)| set as usize + 1);
        let attributes = plan.attributes.last().map_or(0, |last| last.location as usize + 1);
        at_most("descriptor sets", sets, limits.max_bound_descriptor_sets)?;
        at_most("bytes of push constants", plan.push.size(), limits.max_push_constants_size)?;
        at_most(
            "vertex attributes",
            attributes,
            limits.max_vertex_input_attributes.min(limits.max_vertex_input_bindings),
        )?;
        at_most("colour attachments", plan.targets.len(), limits.max_color_attachments)?;
        for (what, kinds, limit) in [
            ("samplers", [Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER], limits.max_per_stage_descriptor_samplers),
            (
                "images",
                [Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER],
                limits.max_per_stage_descriptor_sampled_images,
            ),
            (
                "storage images",
                [Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER],
                limits.max_per_stage_descriptor_storage_images,
            ),
            ("uniform buffers", [Type::UNIFORM_BUFFER; 2], limits.max_per_stage_descriptor_uniform_buffers),
            ("storage buffers", [Type::STORAGE_BUFFER; 2], limits.max_per_stage_descriptor_storage_buffers),
        ] {
            let counts =
                plan.bindings.values().filter(|each| kinds.contains(&each.kind)).map(|each| each.count as usize);
            at_most(what, counts.sum(), limit)?;
        }
        for binding in plan.bindings.values() {
            match binding.kind {
                Type::UNIFORM_BUFFER => {
                    at_most("bytes in a uniform buffer", binding.bytes(), limits.max_uniform_buffer_range)?
                }
                Type::INPUT_ATTACHMENT => {
                    let count = binding.attachment_index as usize + binding.count as usize;
                    at_most("input attachments", count, limits.max_per_stage_descriptor_input_attachments.min(64))?;
                }
                _ => {}
            }
        }
        let readable = |each: &Attribute| {
            self.format_properties(each.texel.format()).buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER)
        };
        let traces = plan.bindings.values().any(|each| each.kind == Type::ACCELERATION_STRUCTURE_KHR);
        let needs = [
            ("the format of a vertex attribute", true, plan.attributes.iter().all(readable)),
            ("null acceleration structures", traces, self.features.null_descriptors),
            ("dual-source blending", plan.dual_source, core.dual_src_blend == vk::TRUE),
            ("independent blending", plan.targets.len() > 1, core.independent_blend == vk::TRUE),
            ("several viewports", plan.viewports > 1, core.multi_viewport == vk::TRUE),
        ];
        match needs.iter().find(|&&(_, needed, offered)| needed && !offered) {
            Some((what, ..)) => Err(Stop::unsupported(format!("the device lacks {what}"))),
            None => Ok(()),
        }
    }
}
