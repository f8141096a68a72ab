//! The result of a link, and the functions that read and free it.

use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::{Arc, OnceLock};

use stagelink::report::{Report, Resource, json};

use crate::growable::{self, Growable};
use crate::options::{StagelinkStage, stage_bit};
use crate::status::{Failure, c_string, contain_panic};

/// The linked modules and the report, or an error. Pointers into it are valid until it is freed.
pub struct StagelinkResult {
    /// Of the first pipeline.
    outcome: Result<Success, Failure>,
    later: Vec<StagelinkResult>,
}

impl StagelinkResult {
    /// There is at least one pipeline.
    pub(crate) fn new(pipelines: Result<Vec<Success>, Failure>) -> StagelinkResult {
        let alone = |outcome| StagelinkResult { outcome, later: Vec::new() };
        match pipelines {
            Ok(mut all) => {
                StagelinkResult { outcome: Ok(all.remove(0)), later: all.into_iter().map(Ok).map(alone).collect() }
            }
            Err(failure) => alone(Err(failure)),
        }
    }
}

pub(crate) struct Success {
    /// Of the whole group.
    modules: Arc<Vec<Vec<u32>>>,
    module_of_input: Vec<usize>,
    report: Report,
    warnings: Vec<CString>,
    resource_names: Vec<CString>,
    json: OnceLock<CString>,
}

impl Success {
    pub fn new(modules: Arc<Vec<Vec<u32>>>, module_of_input: Vec<usize>, report: Report) -> Success {
        Success {
            warnings: report.warnings.iter().map(|warning| c_string(warning)).collect(),
            resource_names: report.new_resource_uses.iter().map(|used| c_string(&used.name)).collect(),
            modules,
            module_of_input,
            report,
            json: OnceLock::new(),
        }
    }
}

/// The sums over all boundaries of the pipeline.
#[repr(C)]
pub struct StagelinkSummary {
    /// sizeof(StagelinkSummary)
    pub struct_size: usize,
    /// Locations in use before linking.
    pub slots_before: u32,
    /// Locations in use after linking.
    pub slots_after: u32,
    /// Components in use before linking. A 64-bit value takes two.
    pub components_before: u32,
    /// Components in use after linking.
    pub components_after: u32,
}

/// The kind of a resource.
pub type StagelinkResourceKind = u32;
/// A descriptor binding.
pub const STAGELINK_RESOURCE_BINDING: StagelinkResourceKind = 1;
/// A range of push constants.
pub const STAGELINK_RESOURCE_PUSH_CONSTANTS: StagelinkResourceKind = 2;

/// A stage flag that the pipeline layout must gain, under STAGELINK_MOVE_RESOURCES.
#[repr(C)]
pub struct StagelinkResourceUse {
    /// sizeof(StagelinkResourceUse)
    pub struct_size: usize,
    /// The resource's name in the shader. It may be empty.
    pub name: *const c_char,
    /// The flag to add.
    pub stage: StagelinkStage,
    /// Which of the following fields apply.
    pub kind: StagelinkResourceKind,
    /// The descriptor set of a binding.
    pub set: u32,
    /// The number of a binding.
    pub binding: u32,
    /// The first byte of a range of push constants.
    pub offset: u32,
    /// The bytes in a range of push constants.
    pub size: u32,
}

// SAFETY: it starts with its size, has no padding, and holds only integers and raw pointers.
unsafe impl Growable for StagelinkSummary {
    const NAME: &'static str = "StagelinkSummary";
}

// SAFETY: as above.
unsafe impl Growable for StagelinkResourceUse {
    const NAME: &'static str = "StagelinkResourceUse";
}

fn success(result: Option<&StagelinkResult>) -> Option<&Success> {
    result?.outcome.as_ref().ok()
}

fn failure(result: Option<&StagelinkResult>) -> Option<&Failure> {
    result?.outcome.as_ref().err()
}

fn c_pointer(text: Option<&CString>) -> *const c_char {
    text.map_or(ptr::null(), |text| text.as_ptr())
}

/// The part of a group's result that is about pipeline number `index`, for the other functions to read. It is freed with
/// `result`, which itself stands for the first pipeline. NULL after a failure or past the last.
#[unsafe(no_mangle)]
pub extern "C" fn stagelink_result_pipeline(
    result: Option<&StagelinkResult>,
    index: usize,
) -> Option<&StagelinkResult> {
    success(result)?;
    if index == 0 { result } else { result?.later.get(index - 1) }
}

/// The module that replaces input number `input`, in this machine's byte order, with its length in `*word_count`.
/// NULL, with length 0, after a failure or past the last input.
///
/// # Safety
/// `word_count` must be NULL or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stagelink_result_module(
    result: Option<&StagelinkResult>,
    input: usize,
    word_count: *mut usize,
) -> *const u32 {
    let words = success(result).and_then(|done| done.modules.get(*done.module_of_input.get(input)?));
    if !word_count.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { word_count.write(words.map_or(0, Vec::len)) };
    }
    words.map_or(ptr::null(), Vec::as_ptr)
}

/// Why linking failed, as one line of UTF-8. NULL if it did not.
#[unsafe(no_mangle)]
pub extern "C" fn stagelink_result_error(result: Option<&StagelinkResult>) -> *const c_char {
    c_pointer(failure(result).map(|failure| &failure.message))
}

/// The number of the pipeline at fault, or -1 if there is no single one.
#[unsafe(no_mangle)]
pub extern "C" fn stagelink_result_error_pipeline(result: Option<&StagelinkResult>) -> isize {
    failure(result).and_then(|failure| failure.pipeline).map_or(-1, |pipeline| pipeline as isize)
}

/// The number of the input at fault in that pipeline, or -1 if there is no single one.
#[unsafe(no_mangle)]
pub extern "C" fn stagelink_result_error_input(result: Option<&StagelinkResult>) -> isize {
    failure(result).and_then(|failure| failure.input).map_or(-1, |input| input as isize)
}

/// Warning number `index`, such as that the pipeline was copied unchanged. NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn stagelink_result_warning(result: Option<&StagelinkResult>, index: usize) -> *const c_char {
    c_pointer(success(result).and_then(|done| done.warnings.get(index)))
}

/// Fills `*summary`. False after a failure, or if its struct_size is not set.
///
/// # Safety
/// `summary` must be NULL or writable for its struct_size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stagelink_result_summary(
    result: Option<&StagelinkResult>,
    summary: *mut StagelinkSummary,
) -> bool {
    let Some(done) = success(result) else { return false };
    let (before, after) = (done.report.before(), done.report.after());
    let value = StagelinkSummary {
        struct_size: 0,
        slots_before: before.slots,
        slots_after: after.slots,
        components_before: before.components,
        components_after: after.components,
    };
    // SAFETY: the caller vouches for it.
    unsafe { growable::write(&value, summary) }
}

/// Fills `*resource_use` with new use number `index`. False past the last, or if its struct_size is not set.
///
/// # Safety
/// `resource_use` must be NULL or writable for its struct_size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stagelink_result_resource_use(
    result: Option<&StagelinkResult>,
    index: usize,
    resource_use: *mut StagelinkResourceUse,
) -> bool {
    let Some(done) = success(result) else { return false };
    let Some(used) = done.report.new_resource_uses.get(index) else { return false };
    let (kind, [set, binding, offset, size]) = match &used.resource {
        &Resource::Binding { set, binding, .. } => (STAGELINK_RESOURCE_BINDING, [set, binding, 0, 0]),
        Resource::PushConstants { bytes, .. } => {
            (STAGELINK_RESOURCE_PUSH_CONSTANTS, [0, 0, bytes.start, bytes.len() as u32])
        }
        _ => (0, [0; 4]),
    };
    let (name, stage) = (c_pointer(done.resource_names.get(index)), stage_bit(used.stage));
    let value = StagelinkResourceUse { struct_size: 0, name, stage, kind, set, binding, offset, size };
    // SAFETY: the caller vouches for it.
    unsafe { growable::write(&value, resource_use) }
}

/// The whole report as JSON, with the map from old to new locations. NULL after a failure.
#[unsafe(no_mangle)]
pub extern "C" fn stagelink_result_json(result: Option<&StagelinkResult>) -> *const c_char {
    let to_json = |report: &Report| c_string(&serde_json::to_string(&json::Document::new(report)).unwrap_or_default());
    let json = || Ok(success(result).map(|done| done.json.get_or_init(|| to_json(&done.report))));
    c_pointer(contain_panic(json).ok().flatten())
}

/// Frees a result. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn stagelink_result_free(result: Option<Box<StagelinkResult>>) {
    drop(result);
}
