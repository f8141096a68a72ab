//! Owns Vulkan objects until it is dropped, and makes buffers and images.

use std::ptr::NonNull;

use ash::prelude::VkResult;
use ash::vk::{self, ImageViewType as View, MemoryPropertyFlags as Memory};

use super::Device;
use crate::outcome::Stop;
use crate::plan::Shape;

/// One of the `destroy_*` methods of a device.
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);
type Destroyer = Box<dyn FnOnce(&ash::Device)>;

/// Objects that are destroyed together, last first.
pub struct Scope<'a> {
    pub device: &'a Device,
    destroyers: Vec<Destroyer>,
}

/// A buffer in mapped memory.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub size: usize,
    data: NonNull<u8>,
}

impl Buffer {
    pub fn write(&self, bytes: &[u8]) {
        assert!(bytes.len() <= self.size, "a scene must fit its buffers");
        unsafe { self.data.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    pub fn read(&self) -> Vec<u8> {
        unsafe { std::slice::from_raw_parts(self.data.as_ptr(), self.size) }.to_vec()
    }
}

/// An image, which is always in the general layout, and the buffer through which it is filled and read.
#[derive(Clone, Copy)]
pub struct Image {
    pub shape: Shape,
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub staging: Buffer,
}

impl Shape {
    pub(super) fn range(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.aspect())
            .level_count(self.levels)
            .layer_count(self.layers)
    }

    pub(super) fn vulkan_extent(&self, level: u32) -> vk::Extent3D {
        let [width, height, depth] = self.level_extent(level);
        vk::Extent3D { width, height, depth }
    }
}

impl<'a> Scope<'a> {
    pub fn new(device: &'a Device) -> Scope<'a> {
        Scope { device, destroyers: Vec::new() }
    }

    pub fn own<T: Copy + 'static>(&mut self, made: VkResult<T>, destroy: Destroy<T>) -> VkResult<T> {
        let object = made?;
        self.destroyers.push(Box::new(move |raw| unsafe { destroy(raw, object, None) }));
        Ok(object)
    }

    /// Memory with the first of these sets of properties that the device offers.
    fn allocate(
        &mut self,
        needs: vk::MemoryRequirements,
        wishes: [Memory; 2],
        addressed: bool,
    ) -> VkResult<vk::DeviceMemory> {
        let types = self.device.memory.memory_types_as_slice();
        let suits = |index: usize, wish: Memory| {
            needs.memory_type_bits >> index & 1 == 1 && types[index].property_flags.contains(wish)
        };
        let index = wishes.iter().find_map(|&wish| (0..types.len()).find(|&index| suits(index, wish)));
        let index = index.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if addressed {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index as u32)
            .push_next(&mut flags);
        self.own(unsafe { self.device.raw.allocate_memory(&info, None) }, ash::Device::free_memory)
    }

    pub fn buffer(&mut self, size: usize, usage: vk::BufferUsageFlags) -> VkResult<Buffer> {
        let raw = &self.device.raw;
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        let mapped = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let addressed = usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        unsafe {
            let handle = self.own(raw.create_buffer(&info, None), ash::Device::destroy_buffer)?;
            let needs = raw.get_buffer_memory_requirements(handle);
            let memory = self.allocate(needs, [mapped | Memory::HOST_CACHED, mapped], addressed)?;
            raw.bind_buffer_memory(handle, memory, 0)?;
            let data: *mut u8 = raw.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast();
            let data = NonNull::new(data).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)?;
            data.write_bytes(0, size);
            Ok(Buffer { handle, size, data })
        }
    }

    pub fn image(&mut self, shape: Shape, usage: vk::ImageUsageFlags) -> Result<Image, Stop> {
        let Device { raw, instance, physical, .. } = self.device;
        let (kind, flags) = match shape.view {
            View::TYPE_1D | View::TYPE_1D_ARRAY => (vk::ImageType::TYPE_1D, vk::ImageCreateFlags::empty()),
            View::TYPE_3D => (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::empty()),
            View::CUBE | View::CUBE_ARRAY => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
            _ => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty()),
        };
        let usage = usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let (format, tiling) = (shape.format(), vk::ImageTiling::OPTIMAL);
        let offered = unsafe {
            instance.get_physical_device_image_format_properties(*physical, format, kind, tiling, usage, flags)
        };
        if !offered.is_ok_and(|offered| offered.sample_counts.contains(shape.samples())) {
            return Err(Stop::unsupported(format!("the device lacks an image of Vulkan format {}", format.as_raw())));
        }
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(kind)
            .format(format)
            .extent(shape.vulkan_extent(0))
            .mip_levels(shape.levels)
            .array_layers(shape.layers)
            .samples(shape.samples())
            .usage(usage);
        let staging =
            self.buffer(shape.bytes(), vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST)?;
        unsafe {
            let handle = self.own(raw.create_image(&info, None), ash::Device::destroy_image)?;
            let needs = raw.get_image_memory_requirements(handle);
            raw.bind_image_memory(handle, self.allocate(needs, [Memory::DEVICE_LOCAL, Memory::empty()], false)?, 0)?;
            let info = vk::ImageViewCreateInfo::default()
                .image(handle)
                .view_type(shape.view)
                .format(format)
                .subresource_range(shape.range());
            let view = self.own(raw.create_image_view(&info, None), ash::Device::destroy_image_view)?;
            Ok(Image { shape, handle, view, staging })
        }
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.destroyers.drain(..).rev().for_each(|destroy| destroy(&self.device.raw));
    }
}
