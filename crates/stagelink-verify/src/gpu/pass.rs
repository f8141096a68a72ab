//! The render pass of a plan, with its attachments.

use ash::vk::{self, ImageUsageFlags as Usage};

use super::descriptors::Resource;
use super::scope::{Image, Scope};
use crate::outcome::Stop;
use crate::plan::{Plan, SIZE, Shape, Texel};

/// Any other depth means that the pixel was drawn.
pub const CLEAR_DEPTH: f32 = 0.987_654_3;
const CLEAR_COLOUR: [f32; 4] = [-0.125, -0.25, -0.375, -0.5];

pub struct Pass {
    pub handle: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    pub clears: Vec<vk::ClearValue>,
    /// The colour targets and then depth, resolved if need be.
    pub results: Vec<Image>,
}

#[derive(Default)]
struct Attachments {
    descriptions: Vec<vk::AttachmentDescription2<'static>>,
    views: Vec<vk::ImageView>,
    clears: Vec<vk::ClearValue>,
}

impl Attachments {
    fn add(&mut self, image: &Image, cleared: bool) -> vk::AttachmentReference2<'static> {
        let description = vk::AttachmentDescription2::default()
            .format(image.shape.format())
            .samples(image.shape.samples())
            .load_op(if cleared { vk::AttachmentLoadOp::CLEAR } else { vk::AttachmentLoadOp::LOAD })
            .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
            .initial_layout(if cleared { vk::ImageLayout::UNDEFINED } else { vk::ImageLayout::GENERAL })
            .final_layout(vk::ImageLayout::GENERAL);
        self.descriptions.push(description);
        self.views.push(image.view);
        self.clears.push(match image.shape.depth {
            true => vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: CLEAR_DEPTH, stencil: 0 } },
            false => vk::ClearValue { color: vk::ClearColorValue { float32: CLEAR_COLOUR } },
        });
        let reference = vk::AttachmentReference2::default().layout(vk::ImageLayout::GENERAL);
        reference.attachment(self.views.len() as u32 - 1).aspect_mask(image.shape.aspect())
    }

    fn add_targets(&mut self, images: &[Image]) -> Vec<vk::AttachmentReference2<'static>> {
        images.iter().map(|image| self.add(image, true)).collect()
    }
}

fn targets(scope: &mut Scope<'_>, plan: &Plan, multisampled: bool) -> Result<Vec<Image>, Stop> {
    let colours = plan.targets.iter().map(|each| (Texel { scalar: each.scalar, channels: 4 }, Usage::COLOR_ATTACHMENT));
    let all = colours.chain([(Texel::DEPTH, Usage::DEPTH_STENCIL_ATTACHMENT)]);
    all.map(|(texel, usage)| scope.image(Shape::attachment(texel, plan.layers, multisampled), usage)).collect()
}

impl Pass {
    pub fn new(scope: &mut Scope<'_>, plan: &Plan, resources: &[Resource]) -> Result<Pass, Stop> {
        let raw = &scope.device.raw;
        let mut attachments = Attachments::default();
        let mut results = targets(scope, plan, plan.multisampled)?;
        let drawn = attachments.add_targets(&results);
        let mut inputs = Vec::new();
        for ((_, binding, number), resource) in plan.resources().zip(resources) {
            if let Some(image) = resource.image.filter(|_| binding.is_attachment()) {
                let index = (binding.attachment_index + number) as usize;
                inputs.resize(
                    inputs.len().max(index + 1),
                    vk::AttachmentReference2::default().attachment(vk::ATTACHMENT_UNUSED),
                );
                inputs[index] = attachments.add(&image, false);
            }
        }
        let colours = plan.targets.len();
        let mut subpass = vk::SubpassDescription2::default()
            .view_mask(plan.view_mask)
            .input_attachments(&inputs)
            .color_attachments(&drawn[..colours])
            .depth_stencil_attachment(&drawn[colours]);
        let resolved: Vec<vk::AttachmentReference2<'_>>;
        let mut depth_resolve: vk::SubpassDescriptionDepthStencilResolve<'_>;
        if plan.multisampled {
            results = targets(scope, plan, false)?;
            resolved = attachments.add_targets(&results);
            depth_resolve = vk::SubpassDescriptionDepthStencilResolve::default()
                .depth_resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
                .stencil_resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
                .depth_stencil_resolve_attachment(&resolved[colours]);
            subpass = subpass.resolve_attachments(&resolved[..colours]).push_next(&mut depth_resolve);
        }
        // The pass changes the layout of its targets, and copies follow it.
        let ordered = |from: u32, to: u32| {
            vk::SubpassDependency2::default()
                .src_subpass(from)
                .dst_subpass(to)
                .src_stage_mask(if from == 0 {
                    vk::PipelineStageFlags::ALL_GRAPHICS
                } else {
                    vk::PipelineStageFlags::ALL_COMMANDS
                })
                .dst_stage_mask(if to == 0 {
                    vk::PipelineStageFlags::ALL_GRAPHICS
                } else {
                    vk::PipelineStageFlags::ALL_COMMANDS
                })
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
                .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
        };
        let dependencies = [ordered(vk::SUBPASS_EXTERNAL, 0), ordered(0, vk::SUBPASS_EXTERNAL)];
        let info = vk::RenderPassCreateInfo2::default()
            .attachments(&attachments.descriptions)
            .subpasses(std::slice::from_ref(&subpass))
            .dependencies(&dependencies);
        let handle = scope.own(unsafe { raw.create_render_pass2(&info, None) }, ash::Device::destroy_render_pass)?;
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(handle)
            .attachments(&attachments.views)
            .width(SIZE)
            .height(SIZE)
            .layers(if plan.view_mask == 0 { plan.layers } else { 1 });
        let framebuffer =
            scope.own(unsafe { raw.create_framebuffer(&info, None) }, ash::Device::destroy_framebuffer)?;
        Ok(Pass { handle, framebuffer, clears: attachments.clears, results })
    }
}
