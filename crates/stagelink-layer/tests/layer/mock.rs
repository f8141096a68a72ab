//! Plays the loader above the layer and a driver below it, to see what goes down and to refuse what a driver might.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::{mem, ptr, slice};

use VkLayer_stagelink_link::vkNegotiateLoaderLayerInterfaceVersion;
use ash::vk::{self, Handle};

use crate::vulkan::with_settings;

/// A stage as the driver got it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub code: Vec<u32>,
    pub flags: u32,
    pub chain: Vec<vk::StructureType>,
    pub subgroup_size: Option<u32>,
    pub specialization: *const c_void,
}

/// A pipeline as the driver got it.
#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
    pub flags: vk::PipelineCreateFlags,
    pub chain: *const c_void,
    pub base_index: i32,
}

#[derive(Default)]
pub struct Driver {
    /// What it answers to a pipeline or shader with this code. Without it, it takes all.
    pub judge: Option<fn(&[u32]) -> vk::Result>,
    pub refuses_modules: bool,
    /// The pipelines, or the shaders as one pipeline, of the last call.
    pub last_call: Vec<Pipeline>,
    /// Each live object, with its code if it is a module.
    pub objects: BTreeMap<u64, Vec<u32>>,
}

thread_local! {
    pub static DRIVER: RefCell<Driver> = RefCell::default();
}

impl Driver {
    /// Handles are used again, as drivers' are.
    fn add<H: Handle>(&mut self, code: Vec<u32>) -> H {
        let handle = (1..).find(|handle| !self.objects.contains_key(handle)).unwrap();
        self.objects.insert(handle, code);
        H::from_raw(handle)
    }

    fn build<H: Handle>(&mut self, stages: &[Stage], result: &mut vk::Result) -> H {
        let mut verdicts = stages.iter().filter_map(|stage| Some(self.judge?(&stage.code)));
        let Some(failure) = verdicts.find(|&verdict| verdict != vk::Result::SUCCESS) else {
            return self.add(Vec::new());
        };
        *result = failure;
        H::from_raw(0)
    }
}

unsafe fn code_of(info: *const vk::ShaderModuleCreateInfo<'_>) -> Vec<u32> {
    unsafe { slice::from_raw_parts((*info).p_code, (*info).code_size / 4).to_vec() }
}

unsafe fn stage(code: Vec<u32>, flags: u32, chain: *const c_void, specialization: *const c_void) -> Stage {
    let mut stage = Stage { code, flags, chain: Vec::new(), subgroup_size: None, specialization };
    let mut node = chain.cast::<vk::BaseInStructure<'_>>();
    while let Some(header) = unsafe { node.as_ref() } {
        match header.s_type {
            vk::StructureType::SHADER_MODULE_CREATE_INFO => stage.code = unsafe { code_of(node.cast()) },
            vk::StructureType::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO => {
                let info = node.cast::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'_>>();
                stage.subgroup_size = Some(unsafe { (*info).required_subgroup_size });
            }
            _ => {}
        }
        stage.chain.push(header.s_type);
        node = header.p_next;
    }
    stage
}

type Unused = *const c_void;

unsafe extern "system" fn create_module(
    _: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    _: Unused,
    created: *mut vk::ShaderModule,
) -> vk::Result {
    DRIVER.with_borrow_mut(|driver| {
        if driver.refuses_modules {
            return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        }
        unsafe { *created = driver.add(code_of(info)) };
        vk::Result::SUCCESS
    })
}

unsafe extern "system" fn create_layout(
    _: vk::Device,
    _: Unused,
    _: Unused,
    created: *mut vk::PipelineLayout,
) -> vk::Result {
    unsafe { *created = DRIVER.with_borrow_mut(|driver| driver.add(Vec::new())) };
    vk::Result::SUCCESS
}

extern "system" fn destroy_object(_: vk::Device, object: u64, _: Unused) {
    DRIVER.with_borrow_mut(|driver| driver.objects.remove(&object)).expect("the object is live");
}

unsafe extern "system" fn create_pipelines(
    _: vk::Device,
    _: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo<'_>,
    _: Unused,
    created: *mut vk::Pipeline,
) -> vk::Result {
    let mut result = vk::Result::SUCCESS;
    DRIVER.with_borrow_mut(|driver| unsafe {
        driver.last_call.clear();
        for (index, info) in slice::from_raw_parts(infos, count as usize).iter().enumerate() {
            let read = |given: &vk::PipelineShaderStageCreateInfo<'_>| {
                let code = driver.objects.get(&given.module.as_raw()).cloned().unwrap_or_default();
                stage(code, given.flags.as_raw(), given.p_next, given.p_specialization_info.cast())
            };
            let stages: Vec<Stage> =
                slice::from_raw_parts(info.p_stages, info.stage_count as usize).iter().map(read).collect();
            *created.add(index) = driver.build(&stages, &mut result);
            driver.last_call.push(Pipeline {
                stages,
                flags: info.flags,
                chain: info.p_next,
                base_index: info.base_pipeline_index,
            });
        }
    });
    result
}

unsafe extern "system" fn create_shaders(
    _: vk::Device,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT<'_>,
    _: Unused,
    created: *mut vk::ShaderEXT,
) -> vk::Result {
    let mut result = vk::Result::SUCCESS;
    DRIVER.with_borrow_mut(|driver| unsafe {
        let mut stages = Vec::new();
        for (index, info) in slice::from_raw_parts(infos, count as usize).iter().enumerate() {
            let code = slice::from_raw_parts(info.p_code.cast(), info.code_size / 4).to_vec();
            stages.push(stage(code, info.flags.as_raw(), info.p_next, info.p_specialization_info.cast()));
            *created.add(index) = driver.build(&stages[index..], &mut result);
        }
        driver.last_call = vec![Pipeline { stages, flags: Default::default(), chain: ptr::null(), base_index: 0 }];
    });
    result
}

/// A dispatchable object whose first word is unique to it.
fn dispatchable<H: Handle>() -> H {
    let object = Box::leak(Box::new(0_usize));
    *object = ptr::from_mut(object) as usize;
    H::from_raw(*object as u64)
}

unsafe extern "system" fn create_instance(_: Unused, _: Unused, created: *mut vk::Instance) -> vk::Result {
    unsafe { *created = dispatchable() };
    vk::Result::SUCCESS
}

unsafe extern "system" fn create_device(_: Unused, _: Unused, _: Unused, created: *mut vk::Device) -> vk::Result {
    unsafe { *created = dispatchable() };
    vk::Result::SUCCESS
}

extern "system" fn destroy_dispatchable(_: Unused, _: Unused) {}

unsafe extern "system" fn get_proc_addr(_: Unused, name: *const c_char) -> *const c_void {
    match unsafe { CStr::from_ptr(name) }.to_str().unwrap() {
        "vkCreateInstance" => create_instance as _,
        "vkCreateDevice" => create_device as _,
        "vkDestroyInstance" | "vkDestroyDevice" => destroy_dispatchable as _,
        "vkCreateShaderModule" => create_module as _,
        "vkCreateDescriptorSetLayout" | "vkCreatePipelineLayout" => create_layout as _,
        "vkCreateGraphicsPipelines" => create_pipelines as _,
        "vkCreateShadersEXT" => create_shaders as _,
        name if name.starts_with("vkDestroy") => destroy_object as _,
        _ => ptr::null(),
    }
}

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Negotiation(
    i32,
    Unused,
    u32,
    Option<vk::PFN_vkGetInstanceProcAddr>,
    Option<vk::PFN_vkGetDeviceProcAddr>,
    Unused,
);

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LoaderInfo(vk::StructureType, *const c_void, i32, *const [*const c_void; 3]);

/// A device whose calls go through the layer to this thread's [`DRIVER`].
pub struct Mock {
    pub device: ash::Device,
    pub create_shaders: vk::PFN_vkCreateShadersEXT,
    instance: ash::Instance,
}

impl Mock {
    pub fn new(settings: &[(&str, &str)]) -> Mock {
        // The tests that use the real loader change the environment, which the layer is about to read.
        crate::scene::loader();
        DRIVER.take();
        let link = [ptr::null(), get_proc_addr as *const c_void, get_proc_addr as *const c_void];
        unsafe {
            let mut negotiation = Negotiation(1, ptr::null(), 2, None, None, ptr::null());
            vkNegotiateLoaderLayerInterfaceVersion((&raw mut negotiation).cast()).result().unwrap();
            let layer = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr: negotiation.3.unwrap() });
            let instance = with_settings(settings, |settings| {
                let settings = vk::LayerSettingsCreateInfoEXT::default().settings(settings);
                let kind = vk::StructureType::LOADER_INSTANCE_CREATE_INFO;
                let mut loader = LoaderInfo(kind, (&raw const settings).cast(), 0, &link);
                let info = vk::InstanceCreateInfo { p_next: (&raw mut loader).cast(), ..Default::default() };
                layer.create_instance(&info, None).unwrap()
            });
            let mut loader = LoaderInfo(vk::StructureType::LOADER_DEVICE_CREATE_INFO, ptr::null(), 0, &link);
            let info = vk::DeviceCreateInfo { p_next: (&raw mut loader).cast(), ..Default::default() };
            let mut handle = vk::Device::null();
            let physical = vk::PhysicalDevice::from_raw(instance.handle().as_raw());
            (instance.fp_v1_0().create_device)(physical, &info, ptr::null(), &mut handle).result().unwrap();
            assert!(loader.3.is_null(), "the layer left its link in the chain");
            let find = |name: &CStr| {
                negotiation.4.unwrap()(handle, name.as_ptr()).map_or(ptr::null(), |found| found as Unused)
            };
            let create_shaders = mem::transmute::<Unused, vk::PFN_vkCreateShadersEXT>(find(c"vkCreateShadersEXT"));
            Mock { device: ash::Device::load_with(find, handle), create_shaders, instance }
        }
    }

    pub fn module(&self, code: &[u32]) -> vk::ShaderModule {
        unsafe { self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }.unwrap()
    }

    /// Returns what the driver got last.
    pub fn create(&self, infos: &[vk::GraphicsPipelineCreateInfo<'_>]) -> Result<Vec<Pipeline>, vk::Result> {
        let created = unsafe { self.device.create_graphics_pipelines(vk::PipelineCache::null(), infos, None) };
        for pipeline in created.map_err(|(_, error)| error)? {
            unsafe { self.device.destroy_pipeline(pipeline, None) };
        }
        Ok(DRIVER.with_borrow_mut(|driver| mem::take(&mut driver.last_call)))
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
