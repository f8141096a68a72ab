//! An instance with the layers of one's choice, and devices on it. The benchmark uses this too.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::{env, fs};

use VkLayer_stagelink_link::manifest;
use ash::vk;

pub const STAGELINK: &CStr = c"VK_LAYER_STAGELINK_link";
pub const VALIDATION: &CStr = c"VK_LAYER_KHRONOS_validation";

static LOADER: OnceLock<ash::Entry> = OnceLock::new();

/// Lets the loader find `library`, through a manifest in `folder`. Only the first call counts.
pub fn open_loader(library: &Path, folder: &Path) -> &'static ash::Entry {
    LOADER.get_or_init(|| {
        let manifest = folder.join(format!("{}.json", manifest::FILE_STEM));
        fs::write(&manifest, manifest::text(&serde_json::to_string(library).unwrap())).unwrap();
        let others = env::var_os("VK_ADD_LAYER_PATH").unwrap_or_default();
        let paths = env::join_paths([manifest].into_iter().chain(env::split_paths(&others))).unwrap();
        // No C code runs yet that could read the environment.
        unsafe {
            env::set_var("VK_ADD_LAYER_PATH", paths);
            ash::Entry::load().expect("a Vulkan loader; `cargo xtask test` installs one")
        }
    })
}

pub struct Instance {
    raw: ash::Instance,
    messenger: (ash::ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT),
    messages: Box<Messages>,
}

type Messages = Mutex<Vec<String>>;

unsafe extern "system" fn keep_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    let (data, messages) = unsafe { (&*data, &*messages.cast::<Messages>()) };
    messages
        .lock()
        .unwrap()
        .push(format!("{:?}", unsafe { [data.message_id_name_as_c_str(), data.message_as_c_str()] }));
    vk::FALSE
}

/// Calls `with` on settings of the layer, as `VK_EXT_layer_settings` gives them.
pub fn with_settings<T>(settings: &[(&str, &str)], with: impl FnOnce(&[vk::LayerSettingEXT<'_>]) -> T) -> T {
    let texts: Vec<[CString; 2]> =
        settings.iter().map(|&(name, value)| [name, value].map(|text| CString::new(text).unwrap())).collect();
    let pointers: Vec<_> = texts.iter().map(|[_, value]| value.as_ptr()).collect();
    let setting = |([name, _], value): (&[CString; 2], &*const c_char)| vk::LayerSettingEXT {
        p_layer_name: STAGELINK.as_ptr(),
        p_setting_name: name.as_ptr(),
        ty: vk::LayerSettingTypeEXT::STRING,
        value_count: 1,
        p_values: std::ptr::from_ref(value).cast(),
        ..Default::default()
    };
    with(&texts.iter().zip(&pointers).map(setting).collect::<Vec<_>>())
}

impl Instance {
    /// The first layer is nearest to the application.
    pub fn new(loader: &ash::Entry, layers: &[&CStr], settings: &[(&str, &str)]) -> Instance {
        let names: Vec<_> = layers.iter().map(|layer| layer.as_ptr()).collect();
        let mut extensions = vec![ash::ext::debug_utils::NAME.as_ptr()];
        if !layers.is_empty() {
            extensions.push(ash::ext::layer_settings::NAME.as_ptr());
        }
        let synchronization = vk::LayerSettingEXT { value_count: 1, ..Default::default() }
            .layer_name(VALIDATION)
            .setting_name(c"validate_sync")
            .ty(vk::LayerSettingTypeEXT::BOOL32);
        let synchronization = vk::LayerSettingEXT { p_values: std::ptr::from_ref(&vk::TRUE).cast(), ..synchronization };
        let raw = with_settings(settings, |settings| {
            let settings = [settings, &[synchronization]].concat();
            let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default()
                .application_info(&application)
                .enabled_layer_names(&names)
                .enabled_extension_names(&extensions)
                .push_next(&mut settings);
            unsafe { loader.create_instance(&info, None) }.expect("the layers and a driver")
        });
        let messages = Box::<Messages>::default();
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(
                vk::DebugUtilsMessageSeverityFlagsEXT::ERROR | vk::DebugUtilsMessageSeverityFlagsEXT::WARNING,
            )
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(keep_message))
            .user_data((&raw const *messages).cast_mut().cast());
        let utils = ash::ext::debug_utils::Instance::new(loader, &raw);
        let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) }.unwrap();
        Instance { raw, messenger: (utils, messenger), messages }
    }

    /// What the validation layer has said since the last call.
    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock().unwrap())
    }

    /// The first device, with all the features that it has among those of these structures.
    pub fn device(&self) -> Device {
        let (mut v11, mut v12, mut v13) = Default::default();
        let (mut objects, mut libraries, mut inline, mut input) = Default::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next::<vk::PhysicalDeviceVulkan11Features<'_>>(&mut v11)
            .push_next::<vk::PhysicalDeviceVulkan12Features<'_>>(&mut v12)
            .push_next::<vk::PhysicalDeviceVulkan13Features<'_>>(&mut v13)
            .push_next::<vk::PhysicalDeviceShaderObjectFeaturesEXT<'_>>(&mut objects)
            .push_next::<vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT<'_>>(&mut libraries)
            .push_next::<vk::PhysicalDeviceMaintenance5FeaturesKHR<'_>>(&mut inline)
            .push_next::<vk::PhysicalDeviceVertexInputDynamicStateFeaturesEXT<'_>>(&mut input);
        let extensions = [
            ash::ext::shader_object::NAME,
            ash::ext::graphics_pipeline_library::NAME,
            ash::khr::pipeline_library::NAME,
            ash::khr::maintenance5::NAME,
            ash::ext::vertex_input_dynamic_state::NAME,
        ];
        let extensions = extensions.map(CStr::as_ptr);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        unsafe {
            let physical = self.raw.enumerate_physical_devices().unwrap()[0];
            self.raw.get_physical_device_features2(physical, &mut features);
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
            let raw = self.raw.create_device(physical, &info.push_next(&mut features), None).unwrap();
            Device {
                objects: ash::ext::shader_object::Device::new(&self.raw, &raw),
                memory: self.raw.get_physical_device_memory_properties(physical),
                raw,
            }
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        unsafe {
            self.messenger.0.destroy_debug_utils_messenger(self.messenger.1, None);
            self.raw.destroy_instance(None);
        }
    }
}

pub struct Device {
    pub raw: ash::Device,
    pub objects: ash::ext::shader_object::Device,
    pub memory: vk::PhysicalDeviceMemoryProperties,
}

pub const SIDE: u32 = 16;
pub const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

impl Device {
    pub fn module(&self, code: &[u32]) -> vk::ShaderModule {
        unsafe { self.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }.unwrap()
    }

    /// Adds the fixed state for triangles on one small attachment to `info`, and creates the pipeline.
    pub fn pipeline(&self, info: vk::GraphicsPipelineCreateInfo<'_>) -> vk::Pipeline {
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let (viewports, scissors) = ([viewport()], [area()]);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default();
        let attachments =
            [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
        let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
        let info = info
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .push_next(&mut rendering);
        unsafe { self.raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }.unwrap()[0]
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        unsafe { self.raw.destroy_device(None) };
    }
}

pub fn viewport() -> vk::Viewport {
    vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)
}

pub fn area() -> vk::Rect2D {
    vk::Extent2D { width: SIDE, height: SIDE }.into()
}
