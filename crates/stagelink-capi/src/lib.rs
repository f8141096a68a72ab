//! The C library: `include/stagelink.h` is generated from this crate.

mod growable;
mod inputs;
mod options;
mod result;
mod status;

pub use inputs::*;
pub use options::*;
pub use result::*;
pub use status::*;

use std::ffi::c_char;
use std::sync::Arc;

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
    let pipeline = StagelinkPipeline { struct_size: size_of::<StagelinkPipeline>(), inputs, input_count, options };
    // SAFETY: the caller vouches for the pointers.
    unsafe { stagelink_link_group(&pipeline, 1, result) }
}

/// Links pipelines that share modules, so that each module has one result that is valid in all of them.
///
/// `*result` is set as by `stagelink_link`. `stagelink_result_pipeline` gives the part of each pipeline.
///
/// # Safety
/// As for `stagelink_link`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stagelink_link_group(
    pipelines: *const StagelinkPipeline,
    pipeline_count: usize,
    result: *mut *mut StagelinkResult,
) -> StagelinkStatus {
    if result.is_null() {
        return STAGELINK_INVALID_ARGUMENT;
    }
    // SAFETY: the caller vouches for the pointers.
    let outcome = contain_panic(|| link(&unsafe { Group::read(pipelines, pipeline_count) }?));
    let status = outcome.as_ref().map_or_else(|failure| failure.status, |_| STAGELINK_OK);
    // SAFETY: it is not NULL, so the caller vouches for it.
    unsafe { result.write(Box::into_raw(Box::new(StagelinkResult::new(outcome)))) };
    status
}

fn link(group: &Group<'_>) -> Result<Vec<Success>, Failure> {
    let pipelines: Vec<_> = group.pipelines.iter().map(Pipeline::for_linker).collect();
    let linked = stagelink::link_group(&group.modules, &pipelines).map_err(|error| {
        let input_in =
            |pipeline: &Pipeline<'_>| pipeline.module_of_input().iter().position(|&it| Some(it) == error.input());
        let pipeline = error.pipeline().or_else(|| group.pipelines.iter().position(|it| input_in(it).is_some()));
        let input = pipeline.and_then(|index| input_in(&group.pipelines[index]));
        Failure { pipeline, input, ..Failure::from_library(&error) }
    })?;
    let modules = Arc::new(linked.modules);
    let reports = linked.reports.into_iter().zip(&group.pipelines);
    Ok(reports.map(|(report, pipeline)| Success::new(modules.clone(), pipeline.module_of_input(), report)).collect())
}
