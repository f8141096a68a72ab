//! Structs that start with their own size, so that caller and library may be of different releases.

use std::slice;

use crate::status::Failure;

/// A C struct without padding that starts with `struct_size: usize`, and for which all zeros are the defaults.
///
/// # Safety
/// It must be just that.
pub(crate) unsafe trait Growable: Sized {
    const NAME: &'static str;
    /// Its size in the first release. Fix this number before adding a field.
    const FIRST_SIZE: usize = size_of::<Self>();
}

/// The size that the caller's struct has.
unsafe fn stated_size<T: Growable>(item: *const T) -> Result<usize, Failure> {
    if item.is_null() || !item.is_aligned() {
        return Err(Failure::argument(format!("a pointer to {} is NULL or misaligned", T::NAME)));
    }
    // SAFETY: the struct starts with its size.
    let size = unsafe { item.cast::<usize>().read() };
    // The upper bound keeps a size that was never set from leading far into other memory.
    if !(T::FIRST_SIZE..=4096).contains(&size) || !size.is_multiple_of(align_of::<T>()) {
        return Err(Failure::argument(format!("struct_size is {size}; set it to sizeof({})", T::NAME)));
    }
    Ok(size)
}

/// Copies an array of the caller's. Fields that it lacks are zero, and those that this release lacks must be.
pub(crate) unsafe fn read<T: Growable>(first: *const T, count: usize) -> Result<Vec<T>, Failure> {
    let mut items = Vec::new();
    let mut next = first;
    for _ in 0..count {
        // SAFETY: the caller gave `count` structs, each as long as it says. Zeros are a valid `T`.
        unsafe {
            let bytes = slice::from_raw_parts(next.cast(), stated_size(next)?);
            let (known, unknown) = bytes.split_at(bytes.len().min(size_of::<T>()));
            if unknown.iter().any(|&byte| byte != 0) {
                return Err(Failure::argument(format!("{} sets a field that this release does not have", T::NAME)));
            }
            let mut item: T = std::mem::zeroed();
            (&raw mut item).cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
            items.push(item);
            next = next.byte_add(bytes.len());
        }
    }
    Ok(items)
}

/// Fills the fields after `struct_size` that both sides know. Returns false if `out` is not a struct of this kind.
pub(crate) unsafe fn write<T: Growable>(value: &T, out: *mut T) -> bool {
    const HEAD: usize = size_of::<usize>();
    // SAFETY: `out` is as long as it says, and that is at least `HEAD`.
    unsafe {
        let Ok(size) = stated_size(out) else { return false };
        let fields = std::ptr::from_ref(value).cast::<u8>().add(HEAD);
        out.cast::<u8>().add(HEAD).copy_from_nonoverlapping(fields, size.min(size_of::<T>()) - HEAD);
    }
    true
}
