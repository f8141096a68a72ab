//! The options that the caller passes in, and their checked Rust form.

use std::ffi::{CStr, c_char};

use stagelink::settings::Settings;
use stagelink::{Options, Specialization, Stage, Target};

use crate::growable::{self, Growable};
use crate::status::Failure;

/// The form of the interface to write.
pub type StagelinkTarget = u32;
/// One whole vector per slot.
pub const STAGELINK_TARGET_VULKAN: StagelinkTarget = 0;
/// Also within what SPIRV-Cross, naga and WebGPU take.
pub const STAGELINK_TARGET_PORTABLE: StagelinkTarget = 1;
/// One variable per component.
pub const STAGELINK_TARGET_SCALAR: StagelinkTarget = 2;
/// Modules of ARB_gl_spirv, with loose uniforms.
pub const STAGELINK_TARGET_OPENGL: StagelinkTarget = 3;

/// Options that are on or off, joined with `|`.
pub type StagelinkFlags = u64;
/// Change no float, even under STAGELINK_FAST_MATH, STAGELINK_SMALLEST or `max_slots`.
pub const STAGELINK_EXACT: StagelinkFlags = 1;
/// Let a stage newly use a binding or push constant. `stagelink_result_resource_use` tells which.
pub const STAGELINK_MOVE_RESOURCES: StagelinkFlags = 2;
/// Remove the declarations of resources and vertex attributes that nothing uses.
pub const STAGELINK_DROP_UNUSED: StagelinkFlags = 4;
/// No stage follows the last one given, so its uncaptured varyings go.
pub const STAGELINK_NO_FRAGMENT: StagelinkFlags = 8;
/// Take every saving, whatever arithmetic it adds to later stages. It implies STAGELINK_FAST_MATH.
pub const STAGELINK_SMALLEST: StagelinkFlags = 16;
/// Drop names, lines and debug information.
pub const STAGELINK_STRIP: StagelinkFlags = 32;
/// Link a second time, to tell in the JSON why each lane stays and what STAGELINK_MOVE_RESOURCES would save.
pub const STAGELINK_FORECAST: StagelinkFlags = 64;
/// Let floats be reassociated and moved across interpolation. The picture is then the same only up to rounding.
pub const STAGELINK_FAST_MATH: StagelinkFlags = 128;

/// A VkShaderStageFlagBits value, such as VK_SHADER_STAGE_FRAGMENT_BIT.
pub type StagelinkStage = u32;

/// In the order of their bits in Vulkan.
const STAGES: [Stage; 14] = [
    Stage::Vertex,
    Stage::TessControl,
    Stage::TessEvaluation,
    Stage::Geometry,
    Stage::Fragment,
    Stage::Compute,
    Stage::Task,
    Stage::Mesh,
    Stage::RayGeneration,
    Stage::AnyHit,
    Stage::ClosestHit,
    Stage::Miss,
    Stage::Intersection,
    Stage::Callable,
];

pub(crate) fn stage_bit(stage: Stage) -> StagelinkStage {
    STAGES.iter().position(|&known| known == stage).map_or(0, |bit| 1 << bit)
}

pub(crate) fn read_stage(bit: StagelinkStage) -> Result<Stage, Failure> {
    let stage = STAGES.into_iter().find(|&stage| stage_bit(stage) == bit);
    stage.ok_or_else(|| Failure::argument(format!("{bit:#x} is not one VkShaderStageFlagBits value")))
}

/// A value for one specialization constant of one stage, as text. An id that the stage lacks is an error.
#[repr(C)]
pub struct StagelinkSpecialization {
    /// sizeof(StagelinkSpecialization)
    pub struct_size: usize,
    /// The stage that declares the constant.
    pub stage: StagelinkStage,
    /// Its constant_id.
    pub id: u32,
    /// "true", "false" or a number, read as the constant's type.
    pub value: *const c_char,
}

/// How to link. Zero is the default of every field.
#[repr(C)]
pub struct StagelinkOptions {
    /// sizeof(StagelinkOptions)
    pub struct_size: usize,
    /// Specialization constants to fix, so that they can be folded.
    pub specializations: *const StagelinkSpecialization,
    /// How many there are.
    pub specialization_count: usize,
    /// The form of the interface to write.
    pub target: StagelinkTarget,
    /// If not zero, add only as much arithmetic as fitting each boundary into this many slots takes.
    pub max_slots: u32,
    /// Options that are on.
    pub flags: StagelinkFlags,
    /// Any linking options of the command, as "name" or "name=value". They override the fields above.
    pub settings: *const *const c_char,
    /// How many there are.
    pub setting_count: usize,
}

// SAFETY: it starts with its size, has no padding, and holds only integers and raw pointers.
unsafe impl Growable for StagelinkSpecialization {
    const NAME: &'static str = "StagelinkSpecialization";
}

// SAFETY: as above.
unsafe impl Growable for StagelinkOptions {
    const NAME: &'static str = "StagelinkOptions";
    const FIRST_SIZE: usize = std::mem::offset_of!(StagelinkOptions, settings);
}

pub(crate) unsafe fn read_string<'a>(text: *const c_char, field: &str) -> Result<Option<&'a str>, Failure> {
    if text.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's strings end in a zero byte.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_str().map(Some).map_err(|_| Failure::argument(format!("{field} is not UTF-8")))
}

pub(crate) unsafe fn read_options(given: *const StagelinkOptions) -> Result<Options, Failure> {
    let mut options = Options::default();
    // SAFETY: the caller vouches for it unless it is NULL.
    let Some(given) = unsafe { growable::read(given, usize::from(!given.is_null())) }?.pop() else {
        return Ok(options);
    };
    options.target = match given.target {
        STAGELINK_TARGET_VULKAN => Target::Vulkan,
        STAGELINK_TARGET_PORTABLE => Target::Portable,
        STAGELINK_TARGET_SCALAR => Target::Scalar,
        STAGELINK_TARGET_OPENGL => Target::OpenGl,
        other => return Err(Failure::argument(format!("{other} is not a StagelinkTarget"))),
    };
    options.max_slots = (given.max_slots != 0).then_some(given.max_slots);
    let mut flags = given.flags;
    for (flag, option) in [
        (STAGELINK_FAST_MATH, &mut options.fast_math),
        (STAGELINK_EXACT, &mut options.exact),
        (STAGELINK_MOVE_RESOURCES, &mut options.move_resources),
        (STAGELINK_DROP_UNUSED, &mut options.drop_unused),
        (STAGELINK_NO_FRAGMENT, &mut options.no_fragment),
        (STAGELINK_SMALLEST, &mut options.smallest),
        (STAGELINK_STRIP, &mut options.strip),
        (STAGELINK_FORECAST, &mut options.forecast),
    ] {
        *option = flags & flag != 0;
        flags &= !flag;
    }
    if flags != 0 {
        return Err(Failure::argument(format!("this release does not have the flags {flags:#x}")));
    }
    // SAFETY: the caller vouches for the array and for the strings in it.
    unsafe {
        for specialization in growable::read(given.specializations, given.specialization_count)? {
            options.specializations.push(read_specialization(&specialization)?);
        }
        if given.setting_count > 0 && given.settings.is_null() {
            return Err(Failure::argument("settings is NULL"));
        }
        for index in 0..given.setting_count {
            let flag = read_string(given.settings.add(index).read(), "a setting")?;
            let flag = flag.ok_or_else(|| Failure::argument("a setting is NULL"))?;
            options.set_flag(flag).map_err(|error| Failure::argument(error.to_string()))?;
        }
    }
    Ok(options)
}

unsafe fn read_specialization(given: &StagelinkSpecialization) -> Result<Specialization, Failure> {
    let stage = read_stage(given.stage)?;
    // SAFETY: the caller vouches for the string.
    let value = unsafe { read_string(given.value, "value") }?;
    Ok(Specialization::new(stage, given.id, value.ok_or_else(|| Failure::argument("value is NULL"))?))
}
