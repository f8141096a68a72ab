//! What the layer knows of a device's objects, for as long as they live.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::vk::Handle;

/// A driver may give several objects one handle, if it sees no difference between them.
struct Slot<T> {
    objects: usize,
    /// `None` if the layer does see a difference.
    value: Option<Arc<T>>,
}

pub struct Registry<T>(Mutex<BTreeMap<u64, Slot<T>>>);

impl<T: PartialEq> Registry<T> {
    pub fn new() -> Registry<T> {
        Registry(Mutex::default())
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<u64, Slot<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn insert(&self, handle: impl Handle, value: T) {
        let mut slots = self.slots();
        let raw = handle.as_raw();
        let Some(slot) = slots.get_mut(&raw) else {
            slots.insert(raw, Slot { objects: 1, value: Some(Arc::new(value)) });
            return;
        };
        slot.objects += 1;
        if slot.value.as_deref() != Some(&value) {
            slot.value = None;
        }
    }

    pub fn get(&self, handle: impl Handle) -> Option<Arc<T>> {
        self.slots().get(&handle.as_raw())?.value.clone()
    }

    /// Call it before the driver frees the handle, which another thread may then get at once.
    pub fn remove(&self, handle: impl Handle) {
        let mut slots = self.slots();
        let raw = handle.as_raw();
        match slots.get_mut(&raw) {
            Some(slot) if slot.objects > 1 => slot.objects -= 1,
            _ => drop(slots.remove(&raw)),
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::ShaderModule;

    use super::*;

    #[test]
    fn a_shared_handle_lives_until_its_last_object_goes_and_means_nothing_if_they_differ() {
        let (registry, handle) = (Registry::new(), ShaderModule::from_raw(7));
        registry.insert(handle, 'a');
        registry.insert(handle, 'a');
        registry.remove(handle);
        assert_eq!(registry.get(handle).as_deref(), Some(&'a'));
        registry.insert(handle, 'b');
        assert_eq!(registry.get(handle), None);
        registry.remove(handle);
        registry.remove(handle);
        assert!(registry.slots().is_empty());
    }
}
