//! The stages and pipelines that the caller passes in, and their checked Rust form.

use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::slice;

use stagelink::{MAX_MODULE_BYTES, Options, Specialization, Stage, StageRef};

use crate::growable::{self, Growable};
use crate::options::{StagelinkOptions, StagelinkStage, read_options, read_stage, read_string};
use crate::status::{Failure, STAGELINK_LIMIT};

/// Options of one input, joined with `|`.
pub type StagelinkInputFlags = u32;
/// Fix the specialization constants that are given no value at their defaults, as creating the pipeline would.
pub const STAGELINK_INPUT_FIX_DEFAULTS: StagelinkInputFlags = 1;

/// It is laid out as VkSpecializationMapEntry.
#[repr(C)]
pub struct StagelinkSpecializationMapEntry {
    /// An id that the module lacks is ignored.
    pub constant_id: u32,
    /// Where its bytes start in the data.
    pub offset: u32,
    /// The size of the constant's type. A bool takes four bytes.
    pub size: usize,
}

/// It is laid out as VkSpecializationInfo, for callers without Vulkan's headers.
#[repr(C)]
pub struct StagelinkSpecializationInfo {
    /// How many entries there are.
    pub map_entry_count: u32,
    /// Where the value of each constant lies.
    pub map_entries: *const StagelinkSpecializationMapEntry,
    /// The bytes of data.
    pub data_size: usize,
    /// The values, in this machine's byte order.
    pub data: *const c_void,
}

/// A module, or one entry point of it. Inputs with the same words pointer and count are one module.
#[repr(C)]
pub struct StagelinkInput {
    /// sizeof(StagelinkInput)
    pub struct_size: usize,
    /// SPIR-V in either byte order.
    pub words: *const u32,
    /// The length in words, not bytes.
    pub word_count: usize,
    /// The name of the entry point, or NULL for any.
    pub entry: *const c_char,
    /// The stage of the entry point, or zero for any. The next two fields need it.
    pub stage: StagelinkStage,
    /// Options that are on.
    pub flags: StagelinkInputFlags,
    /// NULL, or a VkSpecializationInfo or StagelinkSpecializationInfo with the constants to fix.
    pub specialization_info: *const c_void,
}

/// One of the pipelines that are linked together.
#[repr(C)]
pub struct StagelinkPipeline {
    /// sizeof(StagelinkPipeline)
    pub struct_size: usize,
    /// Its stages, in any order.
    pub inputs: *const StagelinkInput,
    /// How many there are.
    pub input_count: usize,
    /// NULL for the defaults.
    pub options: *const StagelinkOptions,
}

// SAFETY: it starts with its size, has no padding, and holds only integers and raw pointers.
unsafe impl Growable for StagelinkInput {
    const NAME: &'static str = "StagelinkInput";
    const FIRST_SIZE: usize = offset_of!(StagelinkInput, stage);
}

// SAFETY: as above.
unsafe impl Growable for StagelinkPipeline {
    const NAME: &'static str = "StagelinkPipeline";
}

/// The entry points of one input.
#[derive(Clone, Copy)]
struct Entry<'a> {
    module: usize,
    name: Option<&'a str>,
    stage: Option<Stage>,
}

impl Entry<'_> {
    /// Whether both are sure to mean some entry point in common, if each means any.
    fn repeats(&self, other: &Entry<'_>) -> bool {
        let covers = |a: &Entry<'_>, b: &Entry<'_>| {
            (a.name.is_none() || a.name == b.name) && (a.stage.is_none() || a.stage == b.stage)
        };
        self.module == other.module && (covers(self, other) || covers(other, self))
    }
}

pub(crate) struct Pipeline<'a> {
    /// One for each input.
    entries: Vec<Entry<'a>>,
    options: Options,
}

impl Pipeline<'_> {
    pub fn module_of_input(&self) -> Vec<usize> {
        self.entries.iter().map(|entry| entry.module).collect()
    }

    pub fn for_linker(&self) -> stagelink::Pipeline<'_> {
        let stages = self.entries.iter();
        let stages = stages.map(|it| it.stage.into_iter().fold(StageRef::new(it.module, it.name), StageRef::of_stage));
        stagelink::Pipeline::new(stages, &self.options)
    }
}

/// The caller's pipelines, with each module once.
#[derive(Default)]
pub(crate) struct Group<'a> {
    pub modules: Vec<&'a [u32]>,
    pub pipelines: Vec<Pipeline<'a>>,
    positions: HashMap<*const [u32], usize>,
}

impl<'a> Group<'a> {
    /// The caller vouches for the array and for every pointer that it leads to.
    pub unsafe fn read(pipelines: *const StagelinkPipeline, count: usize) -> Result<Group<'a>, Failure> {
        if count == 0 {
            return Err(Failure::argument("a group needs at least one pipeline"));
        }
        let mut group = Group::default();
        // SAFETY: as the caller vouches.
        unsafe {
            for (index, pipeline) in growable::read(pipelines, count)?.iter().enumerate() {
                group.add(pipeline).map_err(|failure| Failure { pipeline: Some(index), ..failure })?;
            }
        }
        Ok(group)
    }

    unsafe fn add(&mut self, given: &StagelinkPipeline) -> Result<(), Failure> {
        if given.input_count == 0 {
            return Err(Failure::argument("a pipeline needs at least one input"));
        }
        // SAFETY: the caller vouches for the pointers.
        unsafe {
            let inputs = growable::read(given.inputs, given.input_count)?;
            let mut pipeline = Pipeline { entries: Vec::new(), options: read_options(given.options)? };
            let at = |index| move |failure| Failure { input: Some(index), ..failure };
            for (index, input) in inputs.iter().enumerate() {
                let entry = self.read_entry(input).map_err(at(index))?;
                if pipeline.entries.iter().any(|earlier| earlier.repeats(&entry)) {
                    return Err(at(index)(Failure::argument("this stage is given twice")));
                }
                pipeline.entries.push(entry);
            }
            for (index, input) in inputs.iter().enumerate() {
                let constants = self.read_constants(input, &pipeline.entries, index).map_err(at(index))?;
                // Those of the options have the last word.
                let given = &mut pipeline.options.specializations;
                let is_new = |new: &Specialization| given.iter().all(|old| (old.stage, old.id) != (new.stage, new.id));
                given.extend(constants.into_iter().filter(is_new).collect::<Vec<_>>());
            }
            self.pipelines.push(pipeline);
        }
        Ok(())
    }

    unsafe fn read_entry(&mut self, input: &StagelinkInput) -> Result<Entry<'a>, Failure> {
        if input.words.is_null() || !input.words.is_aligned() {
            return Err(Failure::argument("words is NULL or not aligned to four bytes"));
        }
        if input.word_count > MAX_MODULE_BYTES / 4 {
            let message = format!("larger than the limit of {} MiB", MAX_MODULE_BYTES >> 20);
            return Err(Failure::new(STAGELINK_LIMIT, &message));
        }
        // SAFETY: the caller vouches for the words and the string.
        let (words, name) =
            unsafe { (slice::from_raw_parts(input.words, input.word_count), read_string(input.entry, "entry")?) };
        let module = *self.positions.entry(words).or_insert_with(|| {
            self.modules.push(words);
            self.modules.len() - 1
        });
        Ok(Entry { module, name, stage: (input.stage != 0).then(|| read_stage(input.stage)).transpose()? })
    }

    /// The constants to fix for `input`, which is number `index` of the pipeline that has `entries`.
    unsafe fn read_constants(
        &self,
        input: &StagelinkInput,
        entries: &[Entry<'_>],
        index: usize,
    ) -> Result<Vec<Specialization>, Failure> {
        if input.flags & !STAGELINK_INPUT_FIX_DEFAULTS != 0 {
            return Err(Failure::argument(format!("this release does not have the input flags {:#x}", input.flags)));
        }
        if input.flags == 0 && input.specialization_info.is_null() {
            return Ok(Vec::new());
        }
        let Entry { module, stage: Some(stage), .. } = entries[index] else {
            return Err(Failure::argument("an input with specialization constants needs its stage"));
        };
        // Constants are fixed for all stages of a kind, and a pipeline may have several that do not rasterize.
        if !stage.is_graphics() && entries.iter().filter(|it| it.stage.is_none_or(|other| other == stage)).count() > 1 {
            return Err(Failure::argument(format!("link each {stage} stage that has specialization constants alone")));
        }
        // SAFETY: the caller vouches for it.
        let values = unsafe { read_values(input.specialization_info.cast()) }?;
        let constants = match input.flags {
            0 => Specialization::from_bytes(self.modules[module], stage, values),
            _ => Specialization::from_bytes_or_defaults(self.modules[module], stage, values),
        };
        constants.map_err(|error| Failure::from_library(&error))
    }
}

unsafe fn read_array<'a, T>(first: *const T, count: usize, field: &str) -> Result<&'a [T], Failure> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() || !first.is_aligned() => Err(Failure::argument(format!("{field} is NULL or misaligned"))),
        _ if count > isize::MAX as usize / size_of::<T>() => Err(Failure::argument(format!("{field} is too long"))),
        // SAFETY: the caller vouches for the array.
        _ => Ok(unsafe { slice::from_raw_parts(first, count) }),
    }
}

/// Each constant's id with its bytes.
unsafe fn read_values<'a>(info: *const StagelinkSpecializationInfo) -> Result<Vec<(u32, &'a [u8])>, Failure> {
    // SAFETY: the caller vouches for it unless it is NULL, and for its arrays.
    let (entries, data) = unsafe {
        let [info] = read_array(info, usize::from(!info.is_null()), "specialization_info")? else {
            return Ok(Vec::new());
        };
        let entries = read_array(info.map_entries, info.map_entry_count as usize, "map_entries")?;
        (entries, read_array(info.data.cast::<u8>(), info.data_size, "data")?)
    };
    let value = |entry: &StagelinkSpecializationMapEntry| {
        let bytes = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size));
        let past = || Failure::argument(format!("the bytes of constant {} lie past data_size", entry.constant_id));
        Ok((entry.constant_id, bytes.ok_or_else(past)?))
    };
    entries.iter().map(value).collect()
}
