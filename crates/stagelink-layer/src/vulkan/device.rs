//! A device: the functions below the layer, and the modules and layouts that its pipelines will name.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;

use super::chain::array;
use super::layout::{Layout, SetLayout};
use super::loader::{ByTable, typed};
use super::registry::Registry;
use crate::request::Module;
use crate::session::Session;

pub static DEVICES: ByTable<Device> = ByTable::new();

/// What a call gets if its device was not created through the layer, which the loader never lets happen.
pub const UNKNOWN_DEVICE: vk::Result = vk::Result::ERROR_INITIALIZATION_FAILED;

pub type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

pub struct Device {
    pub handle: vk::Device,
    pub next: Next,
    pub session: Arc<Session>,
    /// The driver cannot give a module's code back, so the layer keeps a copy.
    pub modules: Registry<Module>,
    pub set_layouts: Registry<SetLayout>,
    pub layouts: Registry<Layout>,
}

/// The next layer, or the driver.
pub struct Next {
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub destroy_device: vk::PFN_vkDestroyDevice,
    pub create_shader_module: vk::PFN_vkCreateShaderModule,
    pub destroy_shader_module: vk::PFN_vkDestroyShaderModule,
    create_set_layout: vk::PFN_vkCreateDescriptorSetLayout,
    destroy_set_layout: vk::PFN_vkDestroyDescriptorSetLayout,
    create_layout: vk::PFN_vkCreatePipelineLayout,
    destroy_layout: vk::PFN_vkDestroyPipelineLayout,
    pub create_graphics_pipelines: vk::PFN_vkCreateGraphicsPipelines,
    pub destroy_pipeline: vk::PFN_vkDestroyPipeline,
    pub shader_objects: Option<(vk::PFN_vkCreateShadersEXT, vk::PFN_vkDestroyShaderEXT)>,
}

impl Device {
    /// `None` if a function of Vulkan 1.0 is missing.
    pub unsafe fn new(handle: vk::Device, get: vk::PFN_vkGetDeviceProcAddr, session: Arc<Session>) -> Option<Device> {
        // SAFETY: each field has the type of the function that it is filled with.
        let next = unsafe {
            let find = |name: &CStr| get(handle, name.as_ptr());
            Next {
                get_device_proc_addr: get,
                destroy_device: typed(find(c"vkDestroyDevice"))?,
                create_shader_module: typed(find(c"vkCreateShaderModule"))?,
                destroy_shader_module: typed(find(c"vkDestroyShaderModule"))?,
                create_set_layout: typed(find(c"vkCreateDescriptorSetLayout"))?,
                destroy_set_layout: typed(find(c"vkDestroyDescriptorSetLayout"))?,
                create_layout: typed(find(c"vkCreatePipelineLayout"))?,
                destroy_layout: typed(find(c"vkDestroyPipelineLayout"))?,
                create_graphics_pipelines: typed(find(c"vkCreateGraphicsPipelines"))?,
                destroy_pipeline: typed(find(c"vkDestroyPipeline"))?,
                shader_objects: typed(find(c"vkCreateShadersEXT")).zip(typed(find(c"vkDestroyShaderEXT"))),
            }
        };
        let (modules, set_layouts, layouts) = (Registry::new(), Registry::new(), Registry::new());
        Some(Device { handle, next, session, modules, set_layouts, layouts })
    }
}

pub unsafe fn read_module(info: &vk::ShaderModuleCreateInfo<'_>) -> Module {
    // SAFETY: the caller's contract.
    Module::new(unsafe { array(info.p_code.cast(), info.code_size) })
}

pub unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: Allocator<'_>) {
    // SAFETY: the application's arguments go on as they came.
    unsafe {
        if let Some(device) = DEVICES.remove(handle) {
            (device.next.destroy_device)(handle, allocator);
        }
    }
}

/// Defines the two entry points that keep one of a device's registries up to date.
macro_rules! follow {
    ($registry:ident: $Object:ident, $create:ident($Info:ident), $destroy:ident, $read:expr) => {
        pub unsafe extern "system" fn $create(
            handle: vk::Device,
            info: *const vk::$Info<'_>,
            allocator: Allocator<'_>,
            object: *mut vk::$Object,
        ) -> vk::Result {
            // SAFETY: the application's arguments go on as they came, and success has filled in the object.
            unsafe {
                let Some(device) = DEVICES.get(handle) else { return UNKNOWN_DEVICE };
                let result = (device.next.$create)(handle, info, allocator, object);
                if result == vk::Result::SUCCESS {
                    device.$registry.insert(*object, $read(&*device, &*info));
                }
                result
            }
        }

        pub unsafe extern "system" fn $destroy(handle: vk::Device, object: vk::$Object, allocator: Allocator<'_>) {
            // SAFETY: the application's arguments go on as they came.
            unsafe {
                if let Some(device) = DEVICES.get(handle) {
                    device.$registry.remove(object);
                    (device.next.$destroy)(handle, object, allocator);
                }
            }
        }
    };
}

follow!(modules: ShaderModule, create_shader_module(ShaderModuleCreateInfo), destroy_shader_module,
    |_, info| read_module(info));
follow!(set_layouts: DescriptorSetLayout, create_set_layout(DescriptorSetLayoutCreateInfo), destroy_set_layout,
    |device: &Device, info| SetLayout::new(info, device.session.move_resources));
follow!(layouts: PipelineLayout, create_layout(PipelineLayoutCreateInfo), destroy_layout, read_layout);

unsafe fn read_layout(device: &Device, info: &vk::PipelineLayoutCreateInfo<'_>) -> Layout {
    // SAFETY: the caller's contract.
    unsafe {
        let ranges = array(info.p_push_constant_ranges, info.push_constant_range_count);
        Layout::new(&device.set_layouts, array(info.p_set_layouts, info.set_layout_count), ranges)
    }
}
