//! Keeps the vertex indices of the tessellation stages within their patch.

use super::built_ins::{fold, is_load_of, load_integer};
use super::{Layout, Shader, Target};
use crate::ir::{Builder, BuiltIn, ExecutionMode, Id, Io, Keeps, Module, Op, Progress, Scalar};
use crate::{Error, Stage};

/// The vertices of the patches that a stage reads and writes, where they are known.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PatchSizes {
    pub input: Option<u32>,
    pub output: Option<u32>,
}

impl PatchSizes {
    /// What a stage declares itself.
    pub fn declared(module: &Module) -> PatchSizes {
        let mode: Option<&[u32]> = module.execution_mode(module.entries[0].func, ExecutionMode::OutputVertices);
        let size: Option<u32> = mode.and_then(<[u32]>::first).copied();
        match module.entries[0].stage {
            Stage::TessControl => PatchSizes { input: None, output: size },
            Stage::TessEvaluation => PatchSizes { input: size, output: None },
            _ => PatchSizes::default(),
        }
    }
}

/// Replaces `PatchVertices` where the target or the other stage knows it, and clamps indices if the target asks.
pub(super) fn fit_to_patch(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let mut sizes: PatchSizes = PatchSizes::declared(&shader.module);
    let drawn: Option<u32> = target.patch_vertices.filter(|_| shader.stage() == Stage::TessControl);
    sizes.input = shader.inputs().and_then(Layout::patch_vertices).or(sizes.input).or(drawn);
    sizes.output = shader.outputs().and_then(Layout::patch_vertices).or(sizes.output);
    shader
        .run(target, "fold-patch-size", |module: &mut Module| fold(module, BuiltIn::PatchVertices, &[sizes.input]))?;
    if target.clamp_vertex_indices {
        shader.run(target, "clamp-vertex-indices", |module: &mut Module| clamp_vertex_indices(module, sizes))?;
    }
    Ok(())
}

/// An index past the last vertex, or below 0, becomes the last vertex. Input arrays are declared with the largest
/// patch size, so an input patch of unknown size is measured by `PatchVertices`.
pub(crate) fn clamp_vertex_indices(module: &mut Module, sizes: PatchSizes) -> Progress {
    if !matches!(module.entries[0].stage, Stage::TessControl | Stage::TessEvaluation) {
        return Progress::NONE;
    }
    module.rewrite_io(Keeps::CONTROL_FLOW, |b: &mut Builder<'_>, inst: Id, io: Io| {
        let vertex: Id = io.vertex?;
        let size: Option<u32> = if io.is_input() { sizes.input } else { Some(sizes.output?) };
        if is_within(b, vertex, size, sizes.output) {
            return None;
        }
        let last: Id = match size {
            Some(size) => b.constant_like(vertex, size.saturating_sub(1).into()),
            None => last_input_vertex(b, vertex),
        };
        let is_known: bool = b.is_constant(vertex) && b.is_constant(last);
        let vertex: Id = if is_known { last } else { b.binary(Op::UMin, vertex, last) };
        b.set_io(inst, &Io { vertex: Some(vertex), ..io });
        Some(inst)
    })
}

fn is_within(module: &Module, vertex: Id, size: Option<u32>, invocations: Option<u32>) -> bool {
    let is_below_size = |bound: Id| match module.constant_u32(bound) {
        Some(bound) => bound < size.unwrap_or(1),
        None => size.is_none() && is_last_input_vertex(module, bound),
    };
    match module.op(vertex) {
        Op::UMin => module.args(vertex).any(is_below_size),
        _ if is_load_of(module, vertex, BuiltIn::InvocationId) => {
            invocations.is_some_and(|invocations: u32| invocations <= size.unwrap_or(1))
        }
        _ => is_below_size(vertex),
    }
}

/// `PatchVertices - 1`, with the type of `like`.
fn last_input_vertex(b: &mut Builder<'_>, like: Id) -> Id {
    let (mut size, ty): (Id, Id) = (load_integer(b, BuiltIn::PatchVertices), b.ty(like));
    size = match b.scalar(ty).is_some_and(|scalar: Scalar| scalar.bits == 32) {
        true => b.bitcast(ty, size),
        false => b.emit(Op::SConvert, ty, &[size], &[]),
    };
    let one: Id = b.constant(ty, 1);
    b.binary(Op::ISub, size, one)
}

fn is_last_input_vertex(module: &Module, value: Id) -> bool {
    if module.op(value) != Op::ISub || module.constant_u32(module.arg(value, 1)) != Some(1) {
        return false;
    }
    let size: Id = module.arg(value, 0);
    let is_converted: bool = matches!(module.op(size), Op::Bitcast | Op::SConvert);
    is_load_of(module, if is_converted { module.arg(size, 0) } else { size }, BuiltIn::PatchVertices)
}
