//! How the loader reaches the layer, and how the layer joins an instance and its devices.

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use ash::vk;

use super::chain::{array, find_all, text};
use super::device::{self, Allocator, DEVICES, Device};
use super::loader::{ByTable, INTERFACE_VERSION, Negotiation, take_link, typed, untyped};
use super::{pipelines, shaders};
use crate::manifest::LAYER_NAME;
use crate::session::Session;

static INSTANCES: ByTable<Instance> = ByTable::new();

const BROKEN_CHAIN: vk::Result = vk::Result::ERROR_INITIALIZATION_FAILED;

struct Instance {
    handle: vk::Instance,
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    destroy_instance: Option<vk::PFN_vkDestroyInstance>,
    session: Arc<Session>,
}

/// The one symbol that the library exports.
///
/// # Safety
///
/// `negotiation` points to a `VkNegotiateLayerInterface`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(negotiation: *mut Negotiation) -> vk::Result {
    // SAFETY: the caller's contract.
    let negotiation = unsafe { &mut *negotiation };
    if negotiation.version < INTERFACE_VERSION {
        return BROKEN_CHAIN;
    }
    negotiation.version = INTERFACE_VERSION;
    negotiation.get_instance_proc_addr = Some(get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

/// The layer's function of this name if it has one, and otherwise the next one. It offers nothing that is not offered
/// below it, since applications learn from that what is enabled.
fn device_function(name: &CStr, next: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    next?;
    untyped(match name.to_bytes() {
        b"vkGetDeviceProcAddr" => get_device_proc_addr as _,
        b"vkDestroyDevice" => device::destroy_device as _,
        b"vkCreateShaderModule" => device::create_shader_module as _,
        b"vkDestroyShaderModule" => device::destroy_shader_module as _,
        b"vkCreateDescriptorSetLayout" => device::create_set_layout as _,
        b"vkDestroyDescriptorSetLayout" => device::destroy_set_layout as _,
        b"vkCreatePipelineLayout" => device::create_layout as _,
        b"vkDestroyPipelineLayout" => device::destroy_layout as _,
        b"vkCreateGraphicsPipelines" => pipelines::create_graphics_pipelines as _,
        b"vkCreateShadersEXT" => shaders::create_shaders as _,
        _ => return next,
    })
}

unsafe extern "system" fn get_instance_proc_addr(handle: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller's contract. The first functions are asked for before there is an instance to look up.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetInstanceProcAddr" => untyped(get_instance_proc_addr as _),
            b"vkCreateInstance" => untyped(create_instance as _),
            b"vkDestroyInstance" => untyped(destroy_instance as _),
            b"vkCreateDevice" => untyped(create_device as _),
            _ => device_function(CStr::from_ptr(name), (INSTANCES.get(handle)?.get_instance_proc_addr)(handle, name)),
        }
    }
}

unsafe extern "system" fn get_device_proc_addr(handle: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller's contract.
    unsafe { device_function(CStr::from_ptr(name), (DEVICES.get(handle)?.next.get_device_proc_addr)(handle, name)) }
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the arguments go on as they came, to functions of the types that their names have.
    unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        let Some(get) = link.map(|link| link.get_instance_proc_addr) else { return BROKEN_CHAIN };
        let create = typed::<vk::PFN_vkCreateInstance>(get(vk::Instance::null(), c"vkCreateInstance".as_ptr()));
        let result = create.map_or(BROKEN_CHAIN, |create| create(info, allocator, created));
        if result == vk::Result::SUCCESS {
            let handle = *created;
            let destroy_instance = typed(get(handle, c"vkDestroyInstance".as_ptr()));
            let session = Arc::new(Session::start(read_settings(&*info)));
            INSTANCES.insert(handle, Instance { handle, get_instance_proc_addr: get, destroy_instance, session });
        }
        result
    }
}

unsafe extern "system" fn destroy_instance(handle: vk::Instance, allocator: Allocator<'_>) {
    // SAFETY: the arguments go on as they came.
    unsafe {
        if let Some(destroy) = INSTANCES.remove(handle).and_then(|instance| instance.destroy_instance) {
            destroy(handle, allocator);
        }
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the arguments go on as they came, to functions of the types that their names have.
    unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        let (Some(link), Some(instance)) = (link, INSTANCES.get(physical)) else { return BROKEN_CHAIN };
        let create = (link.get_instance_proc_addr)(instance.handle, c"vkCreateDevice".as_ptr());
        let (Some(create), Some(get)) = (typed::<vk::PFN_vkCreateDevice>(create), link.get_device_proc_addr) else {
            return BROKEN_CHAIN;
        };
        let result = create(physical, info, allocator, created);
        if result == vk::Result::SUCCESS {
            let Some(device) = Device::new(*created, get, instance.session.clone()) else { return BROKEN_CHAIN };
            DEVICES.insert(*created, device);
        }
        result
    }
}

/// What the application sets for this layer through `VK_EXT_layer_settings`, as text.
unsafe fn read_settings(info: &vk::InstanceCreateInfo<'_>) -> Vec<(String, String)> {
    use vk::LayerSettingTypeEXT as Type;
    let mut found = Vec::new();
    // SAFETY: a setting's values have the type that it says they have.
    unsafe {
        let lists = find_all::<vk::LayerSettingsCreateInfoEXT<'_>>(info.p_next);
        for setting in lists.flat_map(|list| array(list.p_settings, list.setting_count)) {
            if text(setting.p_layer_name) != Some(LAYER_NAME) || setting.value_count == 0 {
                continue;
            }
            let values = setting.p_values;
            let value = match setting.ty {
                Type::BOOL32 | Type::UINT32 => values.cast::<u32>().read().to_string(),
                Type::INT32 => values.cast::<i32>().read().to_string(),
                Type::UINT64 => values.cast::<u64>().read().to_string(),
                Type::INT64 => values.cast::<i64>().read().to_string(),
                Type::FLOAT32 => values.cast::<f32>().read().to_string(),
                Type::FLOAT64 => values.cast::<f64>().read().to_string(),
                Type::STRING => text(values.cast::<*const c_char>().read()).unwrap_or_default().to_owned(),
                _ => continue,
            };
            found.push((text(setting.p_setting_name).unwrap_or_default().to_owned(), value));
        }
    }
    found
}
