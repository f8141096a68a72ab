//! Runs a compute shader on buffers that the test fills and reads itself.

// Each handle comes from the one device, and is destroyed only after the queue has gone idle.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::sync::{LazyLock, Mutex};

use ash::prelude::VkResult;
use ash::vk;

/// Which workgroups run, and what they are given besides buffers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch<'a> {
    /// The id of the first workgroup.
    pub base: [u32; 3],
    /// The number of workgroups.
    pub groups: [u32; 3],
    /// At most 128 bytes.
    pub push_constants: &'a [u8],
}

struct Gpu {
    _loader: ash::Entry,
    device: ash::Device,
    /// A type of memory that the host sees without flushing.
    memory_type: u32,
    queue: Mutex<vk::Queue>,
}

static GPU: LazyLock<Gpu> =
    LazyLock::new(|| open().expect("a Vulkan 1.3 device; `cargo xtask test` installs lavapipe"));

/// The first device, with all of its core features.
fn open() -> Result<Gpu, Box<dyn std::error::Error>> {
    unsafe {
        let loader = ash::Entry::load()?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let instance =
            loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        let physical = *instance.enumerate_physical_devices()?.first().ok_or("there is no device")?;
        let (mut of_1_1, mut of_1_2) =
            (vk::PhysicalDeviceVulkan11Features::default(), vk::PhysicalDeviceVulkan12Features::default());
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut of_1_1).push_next(&mut of_1_2);
        instance.get_physical_device_features2(physical, &mut features);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
        let device = instance.create_device(physical, &info, None)?;
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let memory = instance.get_physical_device_memory_properties(physical);
        let memory_type = memory.memory_types_as_slice().iter().position(|it| it.property_flags.contains(wanted));
        let queue = Mutex::new(device.get_device_queue(0, 0));
        Ok(Gpu { _loader: loader, device, memory_type: memory_type.ok_or("no memory is coherent")? as u32, queue })
    }
}

impl Dispatch<'_> {
    /// Runs the entry point `main`. The buffers are the storage buffers of set 0, from binding 0 on.
    #[track_caller]
    pub fn run(&self, words: &[u32], buffers: &mut [Vec<u8>]) {
        let device = &GPU.device;
        let run = |buffers: &mut [Vec<u8>]| unsafe {
            let mapped: Vec<Mapped> = buffers.iter().map(|bytes| Mapped::new(bytes)).collect::<VkResult<_>>()?;
            let binding = |binding: u32| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                    .descriptor_count(1)
                    .stage_flags(vk::ShaderStageFlags::COMPUTE)
            };
            let bindings: Vec<_> = (0..buffers.len() as u32).map(binding).collect();
            let sets = [device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            )?];
            let ranges = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE).size(128)];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&info, None)?;
            let (pipeline, (pool, set)) = (compile(words, layout)?, describe(&sets, &mapped)?);
            self.submit(pipeline, layout, set)?;
            for (bytes, buffer) in buffers.iter_mut().zip(mapped) {
                std::ptr::copy_nonoverlapping(buffer.start, bytes.as_mut_ptr(), bytes.len());
                device.destroy_buffer(buffer.buffer, None);
                device.free_memory(buffer.memory, None);
            }
            device.destroy_pipeline(pipeline, None);
            device.destroy_descriptor_pool(pool, None);
            device.destroy_pipeline_layout(layout, None);
            device.destroy_descriptor_set_layout(sets[0], None);
            VkResult::Ok(())
        };
        run(buffers).expect("the driver runs the shader");
    }

    fn submit(&self, pipeline: vk::Pipeline, layout: vk::PipelineLayout, set: vk::DescriptorSet) -> VkResult<()> {
        let (device, [x, y, z], [columns, rows, layers]) = (&GPU.device, self.base, self.groups);
        unsafe {
            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?;
            device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
            device.cmd_bind_pipeline(commands[0], vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_bind_descriptor_sets(commands[0], vk::PipelineBindPoint::COMPUTE, layout, 0, &[set], &[]);
            if !self.push_constants.is_empty() {
                device.cmd_push_constants(commands[0], layout, vk::ShaderStageFlags::COMPUTE, 0, self.push_constants);
            }
            device.cmd_dispatch_base(commands[0], x, y, z, columns, rows, layers);
            let shown = vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::SHADER_WRITE)
                .dst_access_mask(vk::AccessFlags::HOST_READ);
            let (from, to) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(commands[0], from, to, vk::DependencyFlags::empty(), &[shown], &[], &[]);
            device.end_command_buffer(commands[0])?;
            let queue = GPU.queue.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            device.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())?;
            device.queue_wait_idle(*queue)?;
            device.destroy_command_pool(pool, None);
        }
        Ok(())
    }
}

fn compile(words: &[u32], layout: vk::PipelineLayout) -> VkResult<vk::Pipeline> {
    let device = &GPU.device;
    unsafe {
        let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main");
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::DISPATCH_BASE)
            .stage(stage)
            .layout(layout);
        let pipelines = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        device.destroy_shader_module(module, None);
        pipelines.map(|pipelines| pipelines[0]).map_err(|failure| failure.1)
    }
}

fn describe(
    layouts: &[vk::DescriptorSetLayout],
    buffers: &[Mapped],
) -> VkResult<(vk::DescriptorPool, vk::DescriptorSet)> {
    let (device, ty) = (&GPU.device, vk::DescriptorType::STORAGE_BUFFER);
    let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: buffers.len() as u32 }];
    unsafe {
        let pool = device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)?;
        let set = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts),
        )?[0];
        for (buffer, binding) in buffers.iter().zip(0..) {
            let whole = [vk::DescriptorBufferInfo::default().buffer(buffer.buffer).range(vk::WHOLE_SIZE)];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding)
                .descriptor_type(ty)
                .buffer_info(&whole);
            device.update_descriptor_sets(&[write], &[]);
        }
        Ok((pool, set))
    }
}

struct Mapped {
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    start: *mut u8,
}

impl Mapped {
    fn new(bytes: &[u8]) -> VkResult<Mapped> {
        let device = &GPU.device;
        let info = vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        unsafe {
            let buffer = device.create_buffer(&info, None)?;
            let size = device.get_buffer_memory_requirements(buffer).size;
            let memory = device.allocate_memory(
                &vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(GPU.memory_type),
                None,
            )?;
            device.bind_buffer_memory(buffer, memory, 0)?;
            let start = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast::<u8>();
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), start, bytes.len());
            Ok(Mapped { buffer, memory, start })
        }
    }
}
