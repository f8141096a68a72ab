//! One run of a pipeline on a rig: its uploads, its commands and its results.

use ash::prelude::VkResult;
use ash::vk::{self, ImageLayout, PipelineStageFlags as Stages};

use super::pass::Pass;
use super::pipeline::AREA;
use super::rig::{FEEDBACK_BUFFERS, FEEDBACK_BYTES};
use super::scope::{Buffer, Image};
use super::{Device, Pipeline, Rig};
use crate::Stage;
use crate::outcome::Stop;
use crate::plan::{SIZE, Shape};
use crate::scalar::Scalar;
use crate::scene::Scene;

/// A multisampled image cannot be copied into, so it is cleared in tiles of this size.
const TILE: u32 = 4;

/// The bytes of every result: colour targets, depth, writable resources, addressed memory and transform feedback.
pub type Frame = Vec<Vec<u8>>;

impl Rig<'_> {
    /// Draws or dispatches once.
    pub fn run(&self, pipeline: &Pipeline<'_>, scene: &Scene) -> Result<Frame, Stop> {
        let device = self.scope.device;
        let fresh = self.loaded.replace(Some(scene.key)) != Some(scene.key);
        let recorder = Recorder::begin(device, self.commands)?;
        for (resource, contents) in self.descriptors.resources.iter().zip(&scene.resources) {
            if fresh || resource.writable {
                resource.memory.write(contents);
                resource.image.inspect(|image| recorder.upload(image));
            }
        }
        self.vertices.iter().zip(&scene.attributes).for_each(|(buffer, contents)| buffer.write(contents));
        self.heap.inspect(|heap| heap.write(&scene.heap));
        self.feedback.inspect(|feedback| feedback.write(&vec![0; FEEDBACK_BYTES]));
        recorder.barrier();
        recorder.run(self, pipeline, scene);
        recorder.barrier();
        let targets: &[Image] = self.pass.as_ref().map_or(&[], |pass: &Pass| &pass.results);
        let written = || self.descriptors.resources.iter().filter(|resource| resource.writable);
        let images = targets.iter().copied().chain(written().filter_map(|resource| resource.image));
        images.for_each(|image| recorder.download(&image));
        recorder.barrier();
        device.execute(recorder.end()?)?;
        let results = targets.iter().map(|image| image.staging).chain(written().map(|resource| resource.memory));
        Ok(results.chain(self.heap).chain(self.feedback).map(|buffer| buffer.read()).collect())
    }
}

struct Recorder<'a> {
    device: &'a Device,
    commands: vk::CommandBuffer,
}

impl<'a> Recorder<'a> {
    fn begin(device: &'a Device, commands: vk::CommandBuffer) -> VkResult<Recorder<'a>> {
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        unsafe { device.raw.begin_command_buffer(commands, &info)? };
        Ok(Recorder { device, commands })
    }

    fn end(self) -> VkResult<vk::CommandBuffer> {
        unsafe { self.device.raw.end_command_buffer(self.commands) }.map(|()| self.commands)
    }

    fn barrier(&self) {
        self.barrier_with(&[]);
    }

    fn barrier_with(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        let all = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let (from, to) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
        unsafe {
            self.device.raw.cmd_pipeline_barrier(
                self.commands,
                from,
                to,
                vk::DependencyFlags::empty(),
                &[all],
                &[],
                images,
            )
        };
    }

    fn upload(&self, image: &Image) {
        let ready = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::MEMORY_READ)
            .new_layout(ImageLayout::GENERAL)
            .image(image.handle)
            .subresource_range(image.shape.range());
        self.barrier_with(&[ready]);
        if image.shape.multisampled {
            return self.paint(image);
        }
        let levels = levels(&image.shape);
        unsafe {
            self.device.raw.cmd_copy_buffer_to_image(
                self.commands,
                image.staging.handle,
                image.handle,
                ImageLayout::GENERAL,
                &levels,
            )
        };
    }

    /// Copies an image to its staging buffer. A multisampled one cannot be copied, and is left out.
    fn download(&self, image: &Image) {
        if !image.shape.multisampled {
            let levels = levels(&image.shape);
            unsafe {
                self.device.raw.cmd_copy_image_to_buffer(
                    self.commands,
                    image.handle,
                    ImageLayout::GENERAL,
                    image.staging.handle,
                    &levels,
                )
            };
        }
    }

    fn paint(&self, image: &Image) {
        let (raw, shape) = (&self.device.raw, &image.shape);
        let target = [vk::RenderingAttachmentInfo::default().image_view(image.view).image_layout(ImageLayout::GENERAL)];
        let info = vk::RenderingInfo::default().render_area(AREA).layer_count(shape.layers).color_attachments(&target);
        let texels = image.staging.read();
        unsafe { raw.cmd_begin_rendering(self.commands, &info) };
        for corner in (0..SIZE * SIZE).filter(|texel| texel.is_multiple_of(TILE) && (texel / SIZE).is_multiple_of(TILE))
        {
            let start = corner as usize * shape.texel.bytes();
            let uint32 = [0, 4, 8, 12].map(|offset| Scalar::U32.read(&texels, start + offset) as u32);
            let clear_value = vk::ClearValue { color: vk::ClearColorValue { uint32 } };
            let colour = vk::ClearAttachment { aspect_mask: shape.aspect(), color_attachment: 0, clear_value };
            let offset = vk::Offset2D { x: (corner % SIZE) as i32, y: (corner / SIZE) as i32 };
            let rect = vk::Rect2D { offset, extent: vk::Extent2D { width: TILE, height: TILE } };
            let tile = vk::ClearRect { rect, base_array_layer: 0, layer_count: shape.layers };
            unsafe { raw.cmd_clear_attachments(self.commands, &[colour], &[tile]) };
        }
        unsafe { raw.cmd_end_rendering(self.commands) };
    }

    fn run(&self, rig: &Rig<'_>, pipeline: &Pipeline<'_>, scene: &Scene) {
        let (raw, layout) = (&self.device.raw, rig.descriptors.layout);
        let point = if rig.pass.is_some() { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
        unsafe {
            raw.cmd_bind_pipeline(self.commands, point, pipeline.handle);
            if !rig.descriptors.sets.is_empty() {
                raw.cmd_bind_descriptor_sets(self.commands, point, layout, 0, &rig.descriptors.sets, &[]);
            }
            if !scene.push.is_empty() {
                raw.cmd_push_constants(self.commands, layout, rig.plan.push_stages, 0, &scene.push);
            }
            match &rig.pass {
                Some(pass) => self.draw(rig, pass, scene),
                None => raw.cmd_dispatch(self.commands, scene.count, scene.repeats, 1),
            }
        }
    }

    fn draw(&self, rig: &Rig<'_>, pass: &Pass, scene: &Scene) {
        let Device { raw, mesh, feedback, .. } = self.device;
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass.handle)
            .framebuffer(pass.framebuffer)
            .render_area(AREA)
            .clear_values(&pass.clears);
        unsafe {
            raw.cmd_begin_render_pass(self.commands, &begin, vk::SubpassContents::INLINE);
            for (binding, buffer) in (0..).zip(&rig.vertices) {
                raw.cmd_bind_vertex_buffers(self.commands, binding, &[buffer.handle], &[0]);
            }
            if let Some(Buffer { handle, size, .. }) = rig.feedback {
                let share = (size / FEEDBACK_BUFFERS) as u64;
                for binding in 0..FEEDBACK_BUFFERS as u32 {
                    let start = u64::from(binding) * share;
                    (feedback.fp().cmd_bind_transform_feedback_buffers_ext)(
                        self.commands,
                        binding,
                        1,
                        &handle,
                        &start,
                        &share,
                    );
                }
                (feedback.fp().cmd_begin_transform_feedback_ext)(
                    self.commands,
                    0,
                    0,
                    std::ptr::null(),
                    std::ptr::null(),
                );
            }
            if rig.plan.has(Stage::Mesh) {
                mesh.cmd_draw_mesh_tasks(self.commands, scene.count, scene.repeats, 1);
            } else {
                raw.cmd_draw(self.commands, scene.count, scene.repeats, 0, 0);
            }
            if rig.feedback.is_some() {
                (feedback.fp().cmd_end_transform_feedback_ext)(self.commands, 0, 0, std::ptr::null(), std::ptr::null());
            }
            raw.cmd_end_render_pass(self.commands);
        }
    }
}

/// The levels of an image, packed tightly from the largest.
fn levels(shape: &Shape) -> Vec<vk::BufferImageCopy> {
    let region = |level: u32| {
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(shape.aspect())
            .mip_level(level)
            .layer_count(shape.layers);
        vk::BufferImageCopy::default()
            .buffer_offset((0..level).map(|earlier| shape.level_bytes(earlier) as u64).sum())
            .image_subresource(layers)
            .image_extent(shape.vulkan_extent(level))
    };
    (0..shape.levels).map(region).collect()
}
