//! What a driver must know about a stage besides its code.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Domain;
use super::footprint::{intrinsics, touched_lanes};
use super::workgroup::workgroup_size;
use crate::Stage;
use crate::grammar::ops;
use crate::io::{Capture, Direction, Interface, capture_among, reachable_offsets};
use crate::ir::{
    Binding, BufferCursor, BuiltIn, Decoration, Dim, Effect, ExecutionMode, Id, Module, Op, Semantics, Space,
    StorageClass, SystemValue,
};
use crate::semantics::float::FloatModes;

/// What [`Shader::info`](super::Shader::info) gives. A field that the stage does not declare is `None`, false or empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The invocations of a workgroup along x, y and z.
    pub workgroup_size: Option<[u32; 3]>,
    /// What the tessellator divides. Either tessellation stage may declare this and the next three.
    pub domain: Option<Domain>,
    /// How it divides an edge.
    pub spacing: Option<Spacing>,
    /// The order of its triangles' vertices.
    pub winding: Option<Winding>,
    /// Whether it makes points.
    pub point_mode: bool,
    /// What a geometry stage takes.
    pub input_topology: Option<Topology>,
    /// What a geometry or mesh stage makes. A geometry stage makes strips of it.
    pub output_topology: Option<Topology>,
    /// The vertices of a patch, or the most that a geometry or mesh stage makes.
    pub output_vertices: Option<u32>,
    /// The most primitives that a mesh stage makes.
    pub output_primitives: Option<u32>,
    /// How often a geometry stage runs for each primitive.
    pub invocations: Option<u32>,
    /// Whether the depth and stencil tests come before a fragment stage.
    pub early_fragment_tests: bool,
    /// How a fragment stage changes depth, if it writes it.
    pub depth: Option<DepthMode>,
    /// Whether it may kill, terminate or demote an invocation.
    pub discards: bool,
    /// Whether a fragment stage asks to run once for each sample.
    pub per_sample: bool,
    /// Each mode such as `DenormPreserve` or `RoundingModeRTZ`, with the width that it applies to.
    pub float_controls: Vec<(ExecutionMode, u32)>,
    /// The built-in inputs that it reads, in slots or as system values. Sorted.
    pub built_ins_read: Vec<BuiltIn>,
    /// The descriptors that it uses. Sorted.
    pub descriptors: Vec<DescriptorUse>,
    /// The bytes of the push constants that it declares, if it uses any.
    pub push_constants: Option<Range<u32>>,
    /// Whether shared memory must start as zeros.
    pub zeroes_shared_memory: bool,
    /// What transform feedback takes of its outputs. Sorted by slot and component.
    pub captures: Vec<CapturedOutput>,
}

/// How the tessellator divides an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Spacing {
    Equal,
    FractionalEven,
    FractionalOdd,
}

/// The order of a triangle's vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Winding {
    Clockwise,
    CounterClockwise,
}

/// A kind of primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Topology {
    Points,
    Lines,
    LinesWithAdjacency,
    Triangles,
    TrianglesWithAdjacency,
}

/// What a fragment stage promises about the depth that it writes, beside the one that was rasterized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DepthMode {
    Any,
    Greater,
    Less,
    Unchanged,
}

/// A binding that a stage uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct DescriptorUse {
    /// Its set and binding.
    pub binding: Binding,
    /// What the stage takes it for.
    pub kind: DescriptorKind,
    /// The length of its array: 1 for a single one, and `None` if the application decides.
    pub count: Option<u32>,
}

/// Vulkan's types of descriptor, as far as a shader can tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DescriptorKind {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
    AccelerationStructure,
}

/// One scalar that a stage stores and transform feedback captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CapturedOutput {
    /// The `location` of its store, which is a slot once IO is in slots.
    pub slot: u32,
    /// Its component there.
    pub component: u32,
    /// The built-in that `slot` counts in, until IO is in slots.
    pub built_in: Option<BuiltIn>,
    /// Its size.
    pub bytes: u32,
    /// The geometry stream.
    pub stream: u32,
    /// Its buffer, stride and offset.
    pub capture: Capture,
}

impl Info {
    /// `at_locations` is the same module with its IO taken out of slots.
    pub(super) fn of(module: &Module, at_locations: &Module) -> Info {
        use {ExecutionMode as M, Topology as T};
        let (stage, func) = (module.entries[0].stage, module.entries[0].func);
        let has = |mode: ExecutionMode| module.execution_mode(func, mode).is_some();
        let number = |mode: ExecutionMode| module.execution_mode(func, mode)?.first().copied();
        let is_geometry = stage == Stage::Geometry;
        let variables = used_variables(module);
        let built_ins_read = built_ins_read(at_locations);
        let inputs = [
            (M::InputPoints, T::Points),
            (M::InputLines, T::Lines),
            (M::InputLinesAdjacency, T::LinesWithAdjacency),
            (M::Triangles, T::Triangles),
            (M::InputTrianglesAdjacency, T::TrianglesWithAdjacency),
        ];
        let outputs = [
            (M::OutputPoints, T::Points),
            (M::OutputLineStrip, T::Lines),
            (M::OutputLinesEXT, T::Lines),
            (M::OutputTriangleStrip, T::Triangles),
            (M::OutputTrianglesEXT, T::Triangles),
        ];
        let spacings = [
            (M::SpacingEqual, Spacing::Equal),
            (M::SpacingFractionalEven, Spacing::FractionalEven),
            (M::SpacingFractionalOdd, Spacing::FractionalOdd),
        ];
        let depths = [
            (M::DepthGreater, DepthMode::Greater),
            (M::DepthLess, DepthMode::Less),
            (M::DepthUnchanged, DepthMode::Unchanged),
        ];
        let is_sampled = |&variable: &Id| module.has_decoration(variable, Decoration::Sample);
        let descriptors: BTreeSet<DescriptorUse> =
            variables.iter().filter_map(|&it| descriptor_use(module, it)).collect();
        Info {
            workgroup_size: workgroup_size(module, func),
            domain: if is_geometry { None } else { Domain::declared(module) },
            spacing: declared(has, &spacings),
            winding: declared(
                has,
                &[(M::VertexOrderCw, Winding::Clockwise), (M::VertexOrderCcw, Winding::CounterClockwise)],
            ),
            point_mode: has(M::PointMode),
            input_topology: if is_geometry { declared(has, &inputs) } else { None },
            output_topology: declared(has, &outputs),
            output_vertices: number(M::OutputVertices),
            output_primitives: number(M::OutputPrimitivesEXT),
            invocations: number(M::Invocations).or(is_geometry.then_some(1)),
            early_fragment_tests: has(M::EarlyFragmentTests),
            depth: has(M::DepthReplacing).then(|| declared(has, &depths).unwrap_or(DepthMode::Any)),
            discards: code(module)
                .any(|inst| matches!(module.op(inst), ops!(Kill TerminateInvocation DemoteToHelperInvocation))),
            per_sample: stage == Stage::Fragment
                && (built_ins_read.iter().any(|it| matches!(*it, BuiltIn::SampleId | BuiltIn::SamplePosition))
                    || variables.iter().any(is_sampled)
                    || intrinsics(module, Direction::Input).any(|(_, io)| io.semantics.has(Semantics::SAMPLE))),
            float_controls: FloatModes::of(module, func).iter().collect(),
            built_ins_read,
            descriptors: descriptors.into_iter().collect(),
            push_constants: variables.iter().find_map(|&variable| push_constants(module, variable)),
            zeroes_shared_memory: variables
                .iter()
                .any(|&it| module.space_of(it) == Some(Space::Shared) && module.arg_count(it) > 0),
            captures: captures(module),
        }
    }
}

fn declared<T: Copy>(has: impl Fn(ExecutionMode) -> bool, meanings: &[(ExecutionMode, T)]) -> Option<T> {
    meanings.iter().find(|meaning| has(meaning.0)).map(|meaning| meaning.1)
}

fn code(module: &Module) -> impl Iterator<Item = Id> + '_ {
    let reached = module.functions_reached(module.entries[0].func).into_iter();
    reached.flat_map(|func| module.func_insts(func)).filter(|&inst| module.op(inst).effect() != Effect::Debug)
}

fn used_variables(module: &Module) -> BTreeSet<Id> {
    code(module).flat_map(|inst| module.args(inst)).filter(|&arg| module.op(arg) == Op::Variable).collect()
}

fn built_ins_read(module: &Module) -> Vec<BuiltIn> {
    let mut read = BTreeSet::new();
    for inst in code(module) {
        if let Some((SystemValue::BuiltIn(built_in), _)) = module.system_value(inst) {
            read.insert(built_in);
        }
        read.extend(module.io(inst).filter(|io| io.is_input()).and_then(|io| io.built_in));
        read.extend((module.op(inst) == Op::IsHelperInvocationEXT).then_some(BuiltIn::HelperInvocation));
    }
    let inputs = used_variables(module).into_iter().filter(|&it| module.storage_class(it) == Some(StorageClass::Input));
    for variable in inputs {
        let block = module.innermost_element(module.pointee(variable).unwrap_or(Id::NONE));
        let annotations = module.annotations(variable).iter().chain(module.annotations(block));
        read.extend(annotations.filter(|found| found.kind == Decoration::BuiltIn).map(|found| BuiltIn(found.value())));
    }
    read.into_iter().collect()
}

fn descriptor_use(module: &Module, variable: Id) -> Option<DescriptorUse> {
    use DescriptorKind as K;
    /// The `Sampled` operand of an image type that is used without a sampler.
    const STORAGE: u32 = 2;
    let whole = module.pointee(variable)?;
    let handle = module.innermost_element(whole);
    let image = module.operands_if(handle, Op::TypeSampledImage).map_or(handle, |[image]| image);
    let kind = match (module.space_of(variable), module.op(image)) {
        (Some(Space::Uniform), _) => K::UniformBuffer,
        (Some(Space::Storage), _) => K::StorageBuffer,
        (Some(_), _) => return None,
        (_, Op::TypeSampler) => K::Sampler,
        (_, Op::TypeAccelerationStructureKHR) => K::AccelerationStructure,
        (_, Op::TypeImage) => match (Dim::of(module, image), module.literal(image, 4) == STORAGE) {
            (Dim::Attachment, _) => K::InputAttachment,
            (Dim::Buffer, true) => K::StorageTexelBuffer,
            (Dim::Buffer, false) => K::UniformTexelBuffer,
            (_, true) => K::StorageImage,
            _ if image == handle => K::SampledImage,
            _ => K::CombinedImageSampler,
        },
        _ => return None,
    };
    let count = if whole == handle { Some(1) } else { module.part_count(whole) };
    Some(DescriptorUse { binding: module.binding(variable), kind, count })
}

fn push_constants(module: &Module, variable: Id) -> Option<Range<u32>> {
    if module.space_of(variable) != Some(Space::PushConstant) {
        return None;
    }
    let block = BufferCursor::new(module.pointee(variable)?);
    let members = (0..module.part_count(block.ty)?).filter_map(|member| block.part(module, member)?.bytes(module));
    members.reduce(|all, member| all.start.min(member.start)..all.end.max(member.end))
}

fn captures(module: &Module) -> Vec<CapturedOutput> {
    let outputs = Interface::new(module, 0, Direction::Output);
    let mut captures = Vec::new();
    for (_, io) in intrinsics(module, Direction::Output).filter(|found| found.1.value.is_some()) {
        for direct in reachable_offsets(module, &io).into_iter().map(|offset| io.at_offset(offset)) {
            for lane in touched_lanes(module, &io).map(|lane| direct.lane(module, lane)) {
                let (slot, component, built_in, stream) = (lane.location, lane.component, lane.built_in, lane.stream);
                let bytes = module.byte_size(lane.ty);
                let capture = capture_among(module, &outputs, &lane);
                captures.extend(capture.map(|capture| CapturedOutput {
                    slot,
                    component,
                    built_in,
                    bytes,
                    stream,
                    capture,
                }));
            }
        }
    }
    captures.sort_by_key(|it| (it.built_in, it.slot, it.component));
    captures.dedup();
    captures
}
