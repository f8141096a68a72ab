//! Finds and opens a headless Vulkan device.

use std::sync::{Mutex, OnceLock, PoisonError};

use ash::vk;

use super::features::{self, Features};
use crate::Error;

const ADVICE: &str = "lavapipe is a Vulkan device that needs no GPU: install `mesa-vulkan-drivers` with apt or dnf, \
                      `vulkan-swrast` with pacman, or `mesa-lavapipe` from conda-forge";
const QUEUE_NEEDS: vk::QueueFlags =
    vk::QueueFlags::from_raw(vk::QueueFlags::GRAPHICS.as_raw() | vk::QueueFlags::COMPUTE.as_raw());

/// The loader is opened once and never closed, since drivers leave threads and exit handlers behind.
static INSTANCE: OnceLock<Result<(ash::Entry, ash::Instance), String>> = OnceLock::new();

/// A device with every shader feature that it offers and the verifier knows.
pub struct Device {
    pub name: String,
    pub instance: &'static ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub raw: ash::Device,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub features: Features,
    pub mesh: ash::ext::mesh_shader::Device,
    pub feedback: ash::ext::transform_feedback::Device,
    pub family: u32,
    queue: Mutex<vk::Queue>,
}

struct Candidate {
    number: usize,
    name: String,
    physical: vk::PhysicalDevice,
    properties: vk::PhysicalDeviceProperties,
    /// The queue family to use, if the device is suitable.
    family: Option<u32>,
}

impl Device {
    pub fn open(wanted: Option<&str>) -> Result<Device, Error> {
        let instance = match INSTANCE.get_or_init(open_instance) {
            Ok((_, instance)) => instance,
            Err(why) => return Err(Error::NoDevice(format!("{why}; {ADVICE}"))),
        };
        let (chosen, family) = choose(candidates(instance), wanted).map_err(Error::NoDevice)?;
        let (raw, features) = features::create_device(instance, chosen.physical, family)
            .map_err(|result| Error::NoDevice(format!("cannot open {}: {result:?}", chosen.name)))?;
        Ok(Device {
            name: chosen.name,
            instance,
            physical: chosen.physical,
            limits: chosen.properties.limits,
            memory: unsafe { instance.get_physical_device_memory_properties(chosen.physical) },
            features,
            mesh: ash::ext::mesh_shader::Device::new(instance, &raw),
            feedback: ash::ext::transform_feedback::Device::new(instance, &raw),
            family,
            queue: Mutex::new(unsafe { raw.get_device_queue(family, 0) }),
            raw,
        })
    }

    /// Runs the commands and waits for them.
    pub fn execute(&self, commands: vk::CommandBuffer) -> Result<(), vk::Result> {
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let submission = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
        unsafe {
            self.raw.queue_submit(*queue, &[submission], vk::Fence::null())?;
            self.raw.queue_wait_idle(*queue)
        }
    }

    pub fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        unsafe { self.instance.get_physical_device_format_properties(self.physical, format) }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        unsafe { self.raw.destroy_device(None) };
    }
}

fn open_instance() -> Result<(ash::Entry, ash::Instance), String> {
    let entry = unsafe { ash::Entry::load() }.map_err(|_| "no Vulkan loader is installed")?;
    let application =
        vk::ApplicationInfo::default().application_name(c"stagelink verify").api_version(vk::API_VERSION_1_3);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    // The loader hides MoltenVK unless it is asked for.
    let portability = [ash::khr::portability_enumeration::NAME.as_ptr()];
    if cfg!(target_vendor = "apple") {
        info = info.enabled_extension_names(&portability).flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
    }
    let instance = unsafe { entry.create_instance(&info, None) }
        .map_err(|result| format!("no Vulkan driver could be started ({result:?})"))?;
    Ok((entry, instance))
}

fn candidates(instance: &ash::Instance) -> Vec<Candidate> {
    let describe = |(number, physical): (usize, vk::PhysicalDevice)| {
        let properties = unsafe { instance.get_physical_device_properties(physical) };
        let families = unsafe { instance.get_physical_device_queue_family_properties(physical) };
        let family = families.iter().position(|family| family.queue_flags.contains(QUEUE_NEEDS));
        Candidate {
            number,
            name: properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(),
            physical,
            properties,
            family: family.filter(|_| properties.api_version >= vk::API_VERSION_1_3).map(|index| index as u32),
        }
    };
    unsafe { instance.enumerate_physical_devices() }.unwrap_or_default().into_iter().enumerate().map(describe).collect()
}

fn choose(mut all: Vec<Candidate>, wanted: Option<&str>) -> Result<(Candidate, u32), String> {
    let listed: Vec<String> = all.iter().map(|each| format!("{} {:?}", each.number, each.name)).collect();
    if let Some(wanted) = wanted.filter(|_| !all.is_empty()) {
        all.retain(|each| match wanted.parse::<usize>() {
            Ok(number) => number == each.number,
            Err(_) => each.name.to_lowercase().contains(&wanted.to_lowercase().replace("lavapipe", "llvmpipe")),
        });
        if all.is_empty() {
            return Err(format!("no Vulkan device matches {wanted:?}; the devices are {}", listed.join(", ")));
        }
    }
    all.sort_by_key(|each| match each.properties.device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => 0,
        vk::PhysicalDeviceType::CPU => 2,
        _ => 1,
    });
    let suitable = all.into_iter().find_map(|each| each.family.map(|family| (each, family)));
    suitable.ok_or_else(|| format!("found no device that draws with Vulkan 1.3; {ADVICE}"))
}
