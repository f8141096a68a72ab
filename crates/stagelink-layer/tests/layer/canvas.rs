//! Draws the scene's triangle and reads the pixels back.

use std::sync::LazyLock;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as At, ShaderStageFlags as Stages};

use crate::scene::{FRAGMENT, VERTEX, loader, stages};
use crate::vulkan::{Device, FORMAT, Instance, SIDE, area, viewport};

const PIXEL_BYTES: u64 = (SIDE * SIDE * 4) as u64;
/// The buffer holds the pixels and then the uniforms.
const UNIFORMS: u64 = PIXEL_BYTES;

/// The picture without any layer, with the default constants.
pub static EXPECTED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let instance = Instance::new(loader(), &[], &[]);
    let device = instance.device();
    let canvas = Canvas::new(&device, Stages::VERTEX);
    let picture = canvas.draw(canvas.whole_pipeline(None));
    assert!(picture[..4] != picture[picture.len() - 4..], "the picture is blank");
    picture
});

pub struct Canvas<'a> {
    pub device: &'a Device,
    pub set_layouts: [vk::DescriptorSetLayout; 1],
    pub ranges: [vk::PushConstantRange; 1],
    pub layout: vk::PipelineLayout,
    /// The stages that wait for the uniform buffer to be written.
    pub readers: At,
}

impl<'a> Canvas<'a> {
    /// `visible` are the stages that see the uniform buffer and the push constants.
    pub fn new(device: &'a Device, visible: Stages) -> Canvas<'a> {
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(vk::DescriptorType::UNIFORM_BUFFER);
        let bindings = [binding.descriptor_count(1).stage_flags(visible)];
        let ranges = [vk::PushConstantRange::default().stage_flags(visible).size(16)];
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layouts = [device.raw.create_descriptor_set_layout(&info, None).unwrap()];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&ranges);
            let layout = device.raw.create_pipeline_layout(&info, None).unwrap();
            Canvas { device, set_layouts, ranges, layout, readers: At::VERTEX_SHADER }
        }
    }

    /// Creates a pipeline of `stages` from modules that are destroyed at once.
    pub fn pipeline(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        info: vk::GraphicsPipelineCreateInfo<'_>,
    ) -> vk::Pipeline {
        let mut stages = stages.to_vec();
        for stage in &mut stages {
            stage.module = self.device.module(if stage.stage == Stages::VERTEX { &VERTEX } else { &FRAGMENT });
        }
        let pipeline = self.device.pipeline(info.stages(&stages).layout(self.layout));
        stages.iter().for_each(|stage| unsafe { self.device.raw.destroy_shader_module(stage.module, None) });
        pipeline
    }

    /// `constants` are `DETAIL` and `GAIN`. A third, which the shader lacks, is set as well.
    pub fn whole_pipeline(&self, constants: Option<(bool, f32)>) -> vk::Pipeline {
        let data = constants.map_or([0; 3], |(detail, gain)| [gain.to_bits(), detail.into(), 7]);
        let entries = [(4, 0), (3, 4), (99, 8)].map(|(constant_id, offset)| vk::SpecializationMapEntry {
            constant_id,
            offset,
            size: 4,
        });
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::bytes_of(&data));
        let mut stages = stages();
        if constants.is_some() {
            stages[1] = stages[1].specialization_info(&specialization);
        }
        self.pipeline(&stages, Default::default())
    }

    /// Destroys the pipeline afterwards.
    pub fn draw(&self, pipeline: vk::Pipeline) -> Vec<u8> {
        let raw = &self.device.raw;
        let picture = self.draw_with(|commands| unsafe {
            raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline)
        });
        unsafe { raw.destroy_pipeline(pipeline, None) };
        picture
    }

    /// Destroys the shaders afterwards.
    pub fn draw_shaders(&self, shaders: &[vk::ShaderEXT]) -> Vec<u8> {
        let objects = &self.device.objects;
        let picture = self.draw_with(|commands| unsafe {
            objects.cmd_bind_shaders(commands, &[Stages::VERTEX, Stages::FRAGMENT], shaders);
            let unused = [Stages::TESSELLATION_CONTROL, Stages::TESSELLATION_EVALUATION, Stages::GEOMETRY];
            objects.cmd_bind_shaders(commands, &unused, &[vk::ShaderEXT::null(); 3]);
            objects.cmd_set_viewport_with_count(commands, &[viewport()]);
            objects.cmd_set_scissor_with_count(commands, &[area()]);
            objects.cmd_set_vertex_input(commands, &[], &[]);
            objects.cmd_set_primitive_topology(commands, vk::PrimitiveTopology::TRIANGLE_LIST);
            objects.cmd_set_polygon_mode(commands, vk::PolygonMode::FILL);
            objects.cmd_set_cull_mode(commands, vk::CullModeFlags::NONE);
            objects.cmd_set_front_face(commands, vk::FrontFace::CLOCKWISE);
            objects.cmd_set_rasterization_samples(commands, vk::SampleCountFlags::TYPE_1);
            objects.cmd_set_sample_mask(commands, vk::SampleCountFlags::TYPE_1, &[1]);
            objects.cmd_set_color_blend_enable(commands, 0, &[vk::FALSE]);
            objects.cmd_set_color_write_mask(commands, 0, &[vk::ColorComponentFlags::RGBA]);
            type Functions = ash::ext::shader_object::Device;
            for switch in [
                Functions::cmd_set_primitive_restart_enable,
                Functions::cmd_set_rasterizer_discard_enable,
                Functions::cmd_set_alpha_to_coverage_enable,
                Functions::cmd_set_alpha_to_one_enable,
                Functions::cmd_set_logic_op_enable,
                Functions::cmd_set_depth_clamp_enable,
                Functions::cmd_set_depth_bias_enable,
                Functions::cmd_set_depth_test_enable,
                Functions::cmd_set_depth_write_enable,
                Functions::cmd_set_depth_bounds_test_enable,
                Functions::cmd_set_stencil_test_enable,
            ] {
                switch(objects, commands, false);
            }
        });
        shaders.iter().for_each(|&shader| unsafe { objects.destroy_shader(shader, None) });
        picture
    }

    fn allocate(&self, needs: vk::MemoryRequirements, flags: vk::MemoryPropertyFlags) -> vk::DeviceMemory {
        let suits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && self.device.memory.memory_types[index as usize].property_flags.contains(flags)
        };
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..32).find(suits).unwrap());
        unsafe { self.device.raw.allocate_memory(&info, None) }.unwrap()
    }

    fn draw_with(&self, bind: impl FnOnce(vk::CommandBuffer)) -> Vec<u8> {
        use vk::{BufferUsageFlags as BufferUse, ImageUsageFlags as ImageUse, MemoryPropertyFlags as Memory};
        let raw = &self.device.raw;
        unsafe {
            let info = vk::BufferCreateInfo::default()
                .size(UNIFORMS + 16)
                .usage(BufferUse::TRANSFER_DST | BufferUse::UNIFORM_BUFFER);
            let buffer = raw.create_buffer(&info, None).unwrap();
            let host =
                self.allocate(raw.get_buffer_memory_requirements(buffer), Memory::HOST_VISIBLE | Memory::HOST_COHERENT);
            raw.bind_buffer_memory(buffer, host, 0).unwrap();

            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(FORMAT)
                .extent(area().extent.into());
            let info = info.mip_levels(1).array_layers(1).samples(vk::SampleCountFlags::TYPE_1);
            let image =
                raw.create_image(&info.usage(ImageUse::COLOR_ATTACHMENT | ImageUse::TRANSFER_SRC), None).unwrap();
            let local = self.allocate(raw.get_image_memory_requirements(image), Memory::empty());
            raw.bind_image_memory(image, local, 0).unwrap();
            let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let view = raw.create_image_view(&info.format(FORMAT).subresource_range(whole_image()), None).unwrap();

            let sizes = [vk::DescriptorPoolSize { ty: vk::DescriptorType::UNIFORM_BUFFER, descriptor_count: 1 }];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let set_pool = raw.create_descriptor_pool(&info, None).unwrap();
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(set_pool).set_layouts(&self.set_layouts);
            let sets = raw.allocate_descriptor_sets(&info).unwrap();
            let uniforms = [vk::DescriptorBufferInfo { buffer, offset: UNIFORMS, range: 16 }];
            let write = vk::WriteDescriptorSet::default().dst_set(sets[0]).descriptor_type(sizes[0].ty);
            raw.update_descriptor_sets(&[write.buffer_info(&uniforms)], &[]);

            let pool = raw.create_command_pool(&Default::default(), None).unwrap();
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = raw.allocate_command_buffers(&info).unwrap();
            raw.begin_command_buffer(commands[0], &Default::default()).unwrap();
            bind(commands[0]);
            raw.cmd_bind_descriptor_sets(commands[0], vk::PipelineBindPoint::GRAPHICS, self.layout, 0, &sets, &[]);
            self.record(commands[0], buffer, image, view);
            raw.end_command_buffer(commands[0]).unwrap();
            let submit = vk::SubmitInfo::default().command_buffers(&commands);
            raw.queue_submit(raw.get_device_queue(0, 0), &[submit], vk::Fence::null()).unwrap();
            raw.device_wait_idle().unwrap();

            let mapped = raw.map_memory(host, 0, PIXEL_BYTES, Default::default()).unwrap();
            let picture = std::slice::from_raw_parts(mapped.cast::<u8>(), PIXEL_BYTES as usize).to_vec();
            raw.destroy_command_pool(pool, None);
            raw.destroy_descriptor_pool(set_pool, None);
            raw.destroy_image_view(view, None);
            raw.destroy_image(image, None);
            raw.destroy_buffer(buffer, None);
            raw.free_memory(local, None);
            raw.free_memory(host, None);
            picture
        }
    }

    unsafe fn record(&self, commands: vk::CommandBuffer, buffer: vk::Buffer, image: vk::Image, view: vk::ImageView) {
        let raw = &self.device.raw;
        let barrier = |from: (At, Access), to: (At, Access)| unsafe {
            let memory = vk::MemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1);
            raw.cmd_pipeline_barrier(commands, from.0, to.0, Default::default(), &[memory], &[], &[]);
        };
        let general = vk::ImageLayout::GENERAL;
        let drawing = (At::COLOR_ATTACHMENT_OUTPUT, Access::COLOR_ATTACHMENT_WRITE);
        let copying = (At::TRANSFER, Access::TRANSFER_WRITE);
        unsafe {
            let first = vk::ImageMemoryBarrier::default().image(image).subresource_range(whole_image());
            let first = first.new_layout(general).dst_access_mask(drawing.1);
            raw.cmd_pipeline_barrier(commands, At::TOP_OF_PIPE, drawing.0, Default::default(), &[], &[], &[first]);
            raw.cmd_update_buffer(commands, buffer, UNIFORMS, bytemuck::bytes_of(&[0.1_f32, 0.2, 0.05, 0.15]));
            barrier(copying, (self.readers, Access::UNIFORM_READ));
            let tint = [0.9_f32, 0.7, 0.8, 0.6];
            raw.cmd_push_constants(commands, self.layout, self.ranges[0].stage_flags, 0, bytemuck::bytes_of(&tint));

            let attachment = vk::RenderingAttachmentInfo::default().image_view(view).image_layout(general);
            let attachments = [attachment.load_op(vk::AttachmentLoadOp::CLEAR)];
            let info = vk::RenderingInfo::default().render_area(area()).layer_count(1).color_attachments(&attachments);
            raw.cmd_begin_rendering(commands, &info);
            raw.cmd_draw(commands, 3, 1, 0, 0);
            raw.cmd_end_rendering(commands);

            barrier(drawing, (At::TRANSFER, Access::TRANSFER_READ));
            let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
            let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(area().extent.into());
            raw.cmd_copy_image_to_buffer(commands, image, general, buffer, &[region]);
            barrier(copying, (At::HOST, Access::HOST_READ));
        }
    }
}

fn whole_image() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1)
}

impl Drop for Canvas<'_> {
    fn drop(&mut self) {
        unsafe {
            self.device.raw.destroy_pipeline_layout(self.layout, None);
            self.device.raw.destroy_descriptor_set_layout(self.set_layouts[0], None);
        }
    }
}
