//! WGSL to the SPIR-V that a driver or a translator gets, by naga.

use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::{Binding, BuiltIn, ImageClass, TypeInner};
use rustc_hash::FxHashMap;
use spirv::{Capability, Op};
use stagelink::{ErrorKind, Target};

use crate::error::{Error, Result};
use crate::{Source, stack};

/// How WGSL becomes SPIR-V.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SpirvOptions {
    /// Negate `Position.y`, since y points up in WebGPU's clip space and down in Vulkan's.
    pub negates_y: bool,
    /// Clamp written depth to [0, 1]. WebGPU clamps it to the viewport's range; Vulkan leaves the rest undefined.
    pub clamps_depth: bool,
    /// The newest SPIR-V 1.x that the consumer takes, which is then written. `None` gives the oldest that will do.
    pub minor_version: Option<u8>,
}

impl SpirvOptions {
    /// What suits a target. Translators make their own adjustments, so only modules for Vulkan get any.
    pub fn for_target(target: Target, keeps_coordinate_space: bool) -> SpirvOptions {
        SpirvOptions {
            negates_y: target == Target::Vulkan && !keeps_coordinate_space,
            clamps_depth: matches!(target, Target::Vulkan | Target::Scalar),
            minor_version: None,
        }
    }
}

impl Source {
    /// One module with all entry points. It keeps WGSL's bounds checks, and each override has its default.
    pub fn to_spirv(&self, options: &SpirvOptions) -> Result<Vec<u32>> {
        let mut writer = checked_writer();
        writer.flags.set(spv::WriterFlags::ADJUST_COORDINATE_SPACE, options.negates_y);
        writer.flags.set(spv::WriterFlags::CLAMP_FRAG_DEPTH, options.clamps_depth);
        self.write_spirv(writer, options.minor_version)
    }

    /// A sentence for each way in which [`Source::to_spirv`] adjusts this source.
    pub fn adjustments(&self, options: &SpirvOptions) -> Vec<String> {
        let mut sentences = Vec::new();
        if options.negates_y && self.returns(|built_in| matches!(built_in, BuiltIn::Position { .. })) {
            sentences.push("Position.y of WGSL is negated to suit Vulkan; --keep-coordinate-space leaves it".into());
        }
        if options.clamps_depth && self.returns(|built_in| built_in == BuiltIn::FragDepth) {
            sentences.push("the depth that WGSL writes is clamped to [0, 1], as Vulkan needs".into());
        }
        sentences
    }

    fn returns(&self, is_wanted: impl Fn(BuiltIn) -> bool) -> bool {
        let is_it = |binding: &Option<Binding>| matches!(*binding, Some(Binding::BuiltIn(it)) if is_wanted(it));
        let mut results = self.module.entry_points.iter().filter_map(|entry| entry.function.result.as_ref());
        results.any(|result| match &self.module.types[result.ty].inner {
            TypeInner::Struct { members, .. } => members.iter().any(|member| is_it(&member.binding)),
            _ => is_it(&result.binding),
        })
    }

    pub(crate) fn write_spirv(
        &self,
        mut options: spv::Options<'static>,
        minor_version: Option<u8>,
    ) -> Result<Vec<u32>> {
        let is_external = |ty: &naga::Type| matches!(ty.inner, TypeInner::Image { class: ImageClass::External, .. });
        if self.module.types.iter().any(|(_, ty)| is_external(ty)) {
            let message = "SPIR-V has no texture_external; only --target webgpu keeps one";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        stack::run(self.stack, || {
            let (module, info) = process_overrides(&self.module, &self.info, None, &PipelineConstants::default())
                .map_err(|cause| {
                    Error::new(
                        ErrorKind::Options,
                        format_args!("{cause}; SPIR-V fixes every override, so give it with -D"),
                    )
                })?;
            let refused = |cause: spv::Error| Error::with_causes(ErrorKind::Unsupported, &cause);
            options.lang_version = (1, minor_version.unwrap_or(0));
            loop {
                let (mut writer, mut words) = (spv::Writer::new(&options).map_err(refused)?, Vec::new());
                writer.write(&module, &info, None, &None, &mut words).map_err(refused)?;
                let needs = writer.get_capabilities_used().iter().map(|&it| (first_minor_version(it), it));
                match needs.max_by_key(|need| need.0) {
                    Some((needed, capability)) if needed > options.lang_version.1 => {
                        if minor_version.is_some() {
                            let message = format!(
                                "it uses {capability:?}, which needs SPIR-V 1.{needed}; choose a later --target-env"
                            );
                            return Err(Error::new(ErrorKind::Options, message));
                        }
                        options.lang_version.1 = needed;
                    }
                    _ => return Ok(with_matching_lanes(&words)),
                }
            }
        })
    }
}

/// In the bounds check of a texel with unsigned coordinates, naga makes an unsigned vector of signed ones.
fn with_matching_lanes(words: &[u32]) -> Vec<u32> {
    const BOUND: usize = 3;
    let (header, mut rest) = words.split_at(5);
    let (mut mended, mut lane_types, mut constants) = (header.to_vec(), FxHashMap::default(), FxHashMap::default());
    while let Some(&first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at((first >> 16) as usize);
        match (Op::from_u32(first & 0xffff), &instruction[1..]) {
            (Some(Op::TypeVector), &[id, lane_type, _]) => _ = lane_types.insert(id, lane_type),
            (Some(Op::Constant), &[ty, id, value]) => _ = constants.insert(id, (first, ty, value)),
            (Some(Op::ConstantComposite), &[ty, id, ref lanes @ ..]) => {
                if let (Some(&lane_type), Some(&(head, own_type, value))) =
                    (lane_types.get(&ty), lanes.first().and_then(|it| constants.get(it)))
                    && own_type != lane_type
                {
                    let lane = mended[BOUND];
                    mended[BOUND] += 1;
                    mended.extend([head, lane_type, lane, value, first, ty, id]);
                    mended.extend(lanes.iter().map(|_| lane));
                    continue;
                }
            }
            _ => {}
        }
        mended.extend_from_slice(instruction);
    }
    mended
}

/// Options under which every index is kept within its bounds, and nothing else is adjusted.
pub(crate) fn checked_writer() -> spv::Options<'static> {
    let restrict = BoundsCheckPolicy::Restrict;
    spv::Options {
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
        bounds_check_policies: BoundsCheckPolicies {
            index: restrict,
            buffer: restrict,
            image_load: restrict,
            binding_array: restrict,
        },
        ..spv::Options::default()
    }
}

/// Of the capabilities that naga declares. It brings in the extension of any other that has one.
fn first_minor_version(capability: Capability) -> u8 {
    const SUBGROUPS: std::ops::RangeInclusive<u32> =
        Capability::GroupNonUniform as u32..=Capability::GroupNonUniformQuad as u32;
    match capability {
        Capability::VulkanMemoryModel | Capability::CooperativeMatrixKHR => 5,
        Capability::MeshShadingEXT | Capability::RayTracingKHR | Capability::RayQueryKHR => 4,
        _ if SUBGROUPS.contains(&(capability as u32)) => 3,
        _ => 0,
    }
}
