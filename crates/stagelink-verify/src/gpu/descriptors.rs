//! Makes the resources behind a plan's bindings, and the layouts and sets that name them.

use ash::prelude::VkResult;
use ash::vk::{self, BufferUsageFlags as BufferUse, DescriptorType as Type, ImageUsageFlags as ImageUse};

use super::scope::{Buffer, Image, Scope};
use crate::outcome::Stop;
use crate::plan::{Binding, Plan, Shape};

/// A buffer or image behind a descriptor.
#[derive(Clone, Copy)]
pub struct Resource {
    /// The buffer itself, or the staging buffer of the image.
    pub memory: Buffer,
    pub image: Option<Image>,
    pub writable: bool,
    texels: vk::BufferView,
}

pub struct Descriptors {
    pub layout: vk::PipelineLayout,
    pub sets: Vec<vk::DescriptorSet>,
    /// In the order of [`Plan::resources`].
    pub resources: Vec<Resource>,
}

impl Descriptors {
    pub fn new(scope: &mut Scope<'_>, plan: &Plan) -> Result<Descriptors, Stop> {
        let raw = &scope.device.raw;
        let set_layouts = set_layouts(scope, plan)?;
        let push = (plan.push.size() > 0).then(|| vk::PushConstantRange {
            stage_flags: plan.push_stages,
            offset: 0,
            size: plan.push.size().next_multiple_of(4) as u32,
        });
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(push.as_slice());
        let layout =
            scope.own(unsafe { raw.create_pipeline_layout(&info, None) }, ash::Device::destroy_pipeline_layout)?;
        let sets = allocate_sets(scope, plan, &set_layouts)?;

        let mut resources = Vec::new();
        for (&(set, number), binding) in &plan.bindings {
            let own: Vec<Resource> =
                (0..binding.distinct()).map(|_| resource(scope, binding)).collect::<Result<_, _>>()?;
            let sampler = if binding.is_sampling() { sampler(scope, plan, binding)? } else { vk::Sampler::null() };
            let write = vk::WriteDescriptorSet::default()
                .dst_set(sets[set as usize])
                .dst_binding(number)
                .descriptor_type(binding.kind);
            update(raw, write, binding.count as usize, &own, sampler);
            resources.extend(own);
        }
        Ok(Descriptors { layout, sets, resources })
    }
}

fn set_layouts(scope: &mut Scope<'_>, plan: &Plan) -> VkResult<Vec<vk::DescriptorSetLayout>> {
    let mut sets = Vec::new();
    for (&(set, number), binding) in &plan.bindings {
        sets.resize(set as usize + 1, Vec::new());
        let entry = vk::DescriptorSetLayoutBinding::default().binding(number);
        sets[set as usize]
            .push(entry.descriptor_type(binding.kind).descriptor_count(binding.count).stage_flags(binding.visible_to));
    }
    let create = |bindings: &Vec<vk::DescriptorSetLayoutBinding<'_>>| {
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings);
        let made = unsafe { scope.device.raw.create_descriptor_set_layout(&info, None) };
        scope.own(made, ash::Device::destroy_descriptor_set_layout)
    };
    sets.iter().map(create).collect()
}

fn allocate_sets(
    scope: &mut Scope<'_>,
    plan: &Plan,
    layouts: &[vk::DescriptorSetLayout],
) -> VkResult<Vec<vk::DescriptorSet>> {
    if layouts.is_empty() {
        return Ok(Vec::new());
    }
    let raw = &scope.device.raw;
    let size = |binding: &Binding| vk::DescriptorPoolSize { ty: binding.kind, descriptor_count: binding.count };
    let sizes: Vec<vk::DescriptorPoolSize> = plan.bindings.values().map(size).collect();
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len() as u32).pool_sizes(&sizes);
    unsafe {
        let pool = scope.own(raw.create_descriptor_pool(&info, None), ash::Device::destroy_descriptor_pool)?;
        raw.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts),
        )
    }
}

fn resource(scope: &mut Scope<'_>, binding: &Binding) -> Result<Resource, Stop> {
    let (mut image, mut texels): (Option<Image>, vk::BufferView) = Default::default();
    let memory = match (binding.kind, binding.shape) {
        (_, None) => scope.buffer(binding.bytes(), BufferUse::UNIFORM_BUFFER | BufferUse::STORAGE_BUFFER)?,
        (Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER, Some(shape)) => {
            let usage =
                if binding.is_writable() { BufferUse::STORAGE_TEXEL_BUFFER } else { BufferUse::UNIFORM_TEXEL_BUFFER };
            let buffer = scope.buffer(binding.bytes(), usage)?;
            let info =
                vk::BufferViewCreateInfo::default().buffer(buffer.handle).format(shape.format()).range(vk::WHOLE_SIZE);
            texels = scope
                .own(unsafe { scope.device.raw.create_buffer_view(&info, None) }, ash::Device::destroy_buffer_view)?;
            buffer
        }
        (kind, Some(shape)) => {
            let usage = match kind {
                Type::STORAGE_IMAGE => ImageUse::STORAGE,
                Type::INPUT_ATTACHMENT => ImageUse::INPUT_ATTACHMENT,
                _ => ImageUse::SAMPLED,
            };
            let painted = if shape.multisampled { ImageUse::COLOR_ATTACHMENT } else { ImageUse::empty() };
            image.insert(scope.image(shape, usage | painted)?).staging
        }
    };
    Ok(Resource { memory, image, writable: binding.is_writable(), texels })
}

/// A sampler that filters linearly, unless it may meet an image that cannot be filtered.
fn sampler(scope: &mut Scope<'_>, plan: &Plan, binding: &Binding) -> VkResult<vk::Sampler> {
    let filterable = |shape: Shape| {
        let features = scope.device.format_properties(shape.format()).optimal_tiling_features;
        !shape.texel.scalar.is_integer() && features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR)
    };
    let mut separate =
        plan.bindings.values().filter(|each| each.kind == Type::SAMPLED_IMAGE).filter_map(|each| each.shape);
    let (filter, between_levels) = if binding.shape.map_or_else(|| separate.all(filterable), filterable) {
        (vk::Filter::LINEAR, vk::SamplerMipmapMode::LINEAR)
    } else {
        (vk::Filter::NEAREST, vk::SamplerMipmapMode::NEAREST)
    };
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(between_levels)
        .compare_enable(binding.compares)
        .compare_op(vk::CompareOp::LESS_OR_EQUAL)
        .max_lod(vk::LOD_CLAMP_NONE);
    scope.own(unsafe { scope.device.raw.create_sampler(&info, None) }, ash::Device::destroy_sampler)
}

/// Fills `count` descriptors by cycling through `resources`. Acceleration structures are null, so every ray misses.
fn update(
    raw: &ash::Device,
    write: vk::WriteDescriptorSet<'_>,
    count: usize,
    resources: &[Resource],
    sampler: vk::Sampler,
) {
    let cycled = || resources.iter().cycle().take(count);
    let mut views = cycled().filter_map(|each| each.image).map(|image| image.view);
    let image = |_| vk::DescriptorImageInfo {
        sampler,
        image_view: views.next().unwrap_or_default(),
        image_layout: vk::ImageLayout::GENERAL,
    };
    let images: Vec<vk::DescriptorImageInfo> = (0..count).map(image).collect();
    let buffer =
        |each: &Resource| vk::DescriptorBufferInfo { buffer: each.memory.handle, offset: 0, range: vk::WHOLE_SIZE };
    let buffers: Vec<vk::DescriptorBufferInfo> = cycled().map(buffer).collect();
    let texels: Vec<vk::BufferView> = cycled().map(|each| each.texels).collect();
    let nulls = vec![vk::AccelerationStructureKHR::null(); count];
    let mut structures = vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(&nulls);
    let write = match write.descriptor_type {
        Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => write.buffer_info(&buffers),
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => write.texel_buffer_view(&texels),
        Type::ACCELERATION_STRUCTURE_KHR => write.descriptor_count(count as u32).push_next(&mut structures),
        _ => write.image_info(&images),
    };
    unsafe { raw.update_descriptor_sets(&[write], &[]) };
}
