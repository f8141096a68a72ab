//! Reading the arrays and `pNext` chains that the application points to.

use std::ffi::{CStr, c_char, c_void};
use std::{iter, slice};

use ash::vk::{self, TaggedStructure};

pub type Node = *const vk::BaseInStructure<'static>;

/// The pointer of an empty array may be anything.
pub unsafe fn array<'a, T>(start: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: the caller's contract.
        Ok(count @ 1..) if !start.is_null() => unsafe { slice::from_raw_parts(start, count) },
        _ => &[],
    }
}

/// `None` for a null pointer, and for bytes that are not UTF-8.
pub unsafe fn text<'a>(start: *const c_char) -> Option<&'a str> {
    if start.is_null() {
        return None;
    }
    // SAFETY: the caller's contract.
    unsafe { CStr::from_ptr(start) }.to_str().ok()
}

/// Each structure of a chain, with its type.
pub unsafe fn nodes(first: *const c_void) -> impl Iterator<Item = (vk::StructureType, Node)> {
    let mut next: Node = first.cast();
    iter::from_fn(move || {
        // SAFETY: every structure of a chain starts as this one does.
        let header = unsafe { next.as_ref() }?;
        Some((header.s_type, std::mem::replace(&mut next, header.p_next)))
    })
}

pub unsafe fn find_all<'a, T: TaggedStructure + 'a>(first: *const c_void) -> impl Iterator<Item = &'a T> {
    // SAFETY: a structure has the type that it says it has.
    unsafe { nodes(first).filter(|&(kind, _)| kind == T::STRUCTURE_TYPE).map(|(_, node)| &*node.cast()) }
}

pub unsafe fn find<'a, T: TaggedStructure + 'a>(first: *const c_void) -> Option<&'a T> {
    // SAFETY: the caller's contract.
    unsafe { find_all(first) }.next()
}
