//! The C library: `include/stagelink.h` is generated from this crate.

mod arguments;
mod growable;
mod result;
mod status;

pub use arguments::*;
pub use result::*;
pub use status::*;

use std::ffi::c_char;

/// The release of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn stagelink_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Links the stages of one pipeline, given in any order. `options` may be NULL for the defaults.
///
/// `*result` is set whether or not linking succeeds, and must be given to `stagelink_result_free`.
/// It refers to none of the arguments.
///
/// # Safety
/// Every pointer must be NULL or valid for what its type and count say. Strings end in a zero byte.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stagelink_link(
    inputs: *const StagelinkInput,
    input_count: usize,
    options: *const StagelinkOptions,
    result: *mut *mut StagelinkResult,
) -> StagelinkStatus {
    if result.is_null() {
        return STAGELINK_INVALID_ARGUMENT;
    }
    let outcome = contain_panic(|| {
        // SAFETY: the caller vouches for the pointers.
        let (modules, options) = unsafe { (Modules::read(inputs, input_count)?, read_options(options)?) };
        match stagelink::link(modules.inputs(), &options) {
            Ok(linked) => Ok(Success::new(linked, modules.of_input)),
            Err(error) => Err(Failure::from_library(&error, &modules.of_input)),
        }
    });
    let status = outcome.as_ref().map_or_else(|failure| failure.status, |_| STAGELINK_OK);
    // SAFETY: it is not NULL, so the caller vouches for it.
    unsafe { result.write(Box::into_raw(Box::new(StagelinkResult { outcome }))) };
    status
}
