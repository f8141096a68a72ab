//! The structures of `vk_layer.h`, through which the loader chains its layers.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, PoisonError, RwLock};

use ash::vk::{self, Handle};

use super::chain;

/// The first version that has `vkNegotiateLoaderLayerInterfaceVersion`.
pub const INTERFACE_VERSION: u32 = 2;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
pub struct Negotiation {
    s_type: i32,
    p_next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
}

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`: the way to the next layer or the driver.
#[repr(C)]
pub struct Link {
    next: *const Link,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// An instance's link has a function for physical devices here, which the layer does not call.
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct CreateInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    function: i32,
    link: *const Link,
}

const LINK_INFO: i32 = 0;

/// Takes this layer's link from the chain, and leaves the next one in its place.
pub unsafe fn take_link<'a>(chain: *const c_void, kind: vk::StructureType) -> Option<&'a Link> {
    // SAFETY: the loader owns these structures, and asks each layer to advance the link.
    unsafe {
        let infos = chain::nodes(chain).filter(|node| node.0 == kind);
        let info = infos.map(|node| node.1 as *mut CreateInfo).find(|&info| (*info).function == LINK_INFO)?;
        let link = (*info).link.as_ref()?;
        (*info).link = link.next;
        Some(link)
    }
}

/// The state of each instance, or of each device. A dispatchable object starts with a pointer to the loader's table,
/// which an instance shares with its physical devices. That pointer is the key.
pub struct ByTable<T>(RwLock<BTreeMap<usize, Arc<T>>>);

unsafe fn table_of(handle: impl Handle) -> Option<usize> {
    // SAFETY: the handle is null, or live and dispatchable.
    unsafe { (handle.as_raw() as *const usize).as_ref().copied() }
}

impl<T> ByTable<T> {
    pub const fn new() -> ByTable<T> {
        ByTable(RwLock::new(BTreeMap::new()))
    }

    pub unsafe fn insert(&self, handle: impl Handle, state: T) {
        // SAFETY: the caller's contract.
        if let Some(table) = unsafe { table_of(handle) } {
            self.0.write().unwrap_or_else(PoisonError::into_inner).insert(table, Arc::new(state));
        }
    }

    pub unsafe fn get(&self, handle: impl Handle) -> Option<Arc<T>> {
        // SAFETY: the caller's contract.
        let table = unsafe { table_of(handle) }?;
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(&table).cloned()
    }

    pub unsafe fn remove(&self, handle: impl Handle) -> Option<Arc<T>> {
        // SAFETY: the caller's contract.
        let table = unsafe { table_of(handle) }?;
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove(&table)
    }
}

/// Gives a function from `vkGet*ProcAddr` its type, which must be a function pointer.
pub unsafe fn typed<F: Copy>(function: vk::PFN_vkVoidFunction) -> Option<F> {
    // SAFETY: the caller names the type that goes with the function's name.
    function.map(|function| unsafe { std::mem::transmute_copy(&function) })
}

/// The other way round.
pub fn untyped(function: *const ()) -> vk::PFN_vkVoidFunction {
    // SAFETY: the result is called only after it has been given its type again.
    unsafe { std::mem::transmute(function) }
}
