//! Keeps the vertex indices of the tessellation stages within their patch.

use super::built_ins::{is_load_of, load_integer};
use super::patch_sizes::PatchSizes;
use crate::Stage;
use crate::ir::{Builder, BuiltIn, Id, Io, Keeps, Module, Op, Progress};

/// An index past the last vertex, or below 0, becomes the last vertex. Input arrays are declared with the largest
/// patch size, so an input patch of unknown size is measured by `PatchVertices`.
pub(super) fn clamp_vertex_indices(module: &mut Module, sizes: PatchSizes) -> Progress {
    if !matches!(module.entries[0].stage, Stage::TessControl | Stage::TessEvaluation) {
        return Progress::NONE;
    }
    module.rewrite_io(Keeps::CONTROL_FLOW, |b, inst, io| {
        let vertex = io.vertex?;
        let size = if io.is_input() { sizes.input } else { Some(sizes.output?) };
        if is_within(b, vertex, size, sizes.output) {
            return None;
        }
        let last = match size {
            Some(size) => b.constant_like(vertex, size.saturating_sub(1).into()),
            None => last_input_vertex(b, vertex),
        };
        let is_known = b.is_constant(vertex) && b.is_constant(last);
        let vertex = if is_known { last } else { b.binary(Op::UMin, vertex, last) };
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
            invocations.is_some_and(|invocations| invocations <= size.unwrap_or(1))
        }
        _ => is_below_size(vertex),
    }
}

/// `PatchVertices - 1`, with the type of `like`.
fn last_input_vertex(b: &mut Builder<'_>, like: Id) -> Id {
    let (mut size, ty) = (load_integer(b, BuiltIn::PatchVertices), b.ty(like));
    size = match b.scalar(ty).is_some_and(|scalar| scalar.bits == 32) {
        true => b.bitcast(ty, size),
        false => b.emit(Op::SConvert, ty, &[size], &[]),
    };
    let one = b.constant(ty, 1);
    b.binary(Op::ISub, size, one)
}

fn is_last_input_vertex(module: &Module, value: Id) -> bool {
    if module.op(value) != Op::ISub || module.constant_u32(module.arg(value, 1)) != Some(1) {
        return false;
    }
    let size = module.arg(value, 0);
    let is_converted = matches!(module.op(size), Op::Bitcast | Op::SConvert);
    is_load_of(module, if is_converted { module.arg(size, 0) } else { size }, BuiltIn::PatchVertices)
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::backend::built_ins::fold;
    use crate::testing::{assert_unchanged, run_pass};

    const CONTROL: &str = "
        %id = Variable ptr<Input, i32> [BuiltIn InvocationId]
        %i = Load i32 %id
        %first = load_per_vertex_input u32 location=0 vertex=0
        %fifth = load_per_vertex_input f32 location=1 vertex=4
        %own = load_per_vertex_input f32 location=1 vertex=%i
        %any = load_per_vertex_input f32 location=1 vertex=%first
        store_per_vertex_output %own location=0 vertex=%i
        %other = load_per_vertex_output f32 location=0 vertex=%first";

    fn clamped(input: Option<u32>) -> String {
        run_pass(Stage::TessControl, CONTROL, |it| clamp_vertex_indices(it, PatchSizes { input, output: Some(3) }))
    }

    #[test]
    fn known_sizes_clamp_to_constants() {
        assert_snapshot!(clamped(Some(3)), @"
        %id = Variable ptr<Input, i32> [BuiltIn InvocationId]
        %i = Load i32 %id
        %first = load_per_vertex_input u32 location=0 vertex=0
        %fifth = load_per_vertex_input f32 location=1 vertex=2
        %own = load_per_vertex_input f32 location=1 vertex=%i
        %0 = UMin u32 %first 2u
        %any = load_per_vertex_input f32 location=1 vertex=%0
        store_per_vertex_output %own location=0 vertex=%i
        %1 = UMin u32 %first 2u
        %other = load_per_vertex_output f32 location=0 vertex=%1
        ");
    }

    #[test]
    fn an_unknown_input_size_is_loaded() {
        assert_snapshot!(clamped(None), @"
        %id = Variable ptr<Input, i32> [BuiltIn InvocationId]
        %0 = Variable ptr<Input, i32> [BuiltIn PatchVertices]
        %i = Load i32 %id
        %first = load_per_vertex_input u32 location=0 vertex=0
        %1 = Load i32 %0
        %2 = ISub i32 %1 1
        %3 = UMin i32 4 %2
        %fifth = load_per_vertex_input f32 location=1 vertex=%3
        %4 = Load i32 %0
        %5 = ISub i32 %4 1
        %6 = UMin i32 %i %5
        %own = load_per_vertex_input f32 location=1 vertex=%6
        %7 = Load i32 %0
        %8 = Bitcast u32 %7
        %9 = ISub u32 %8 1u
        %10 = UMin u32 %first %9
        %any = load_per_vertex_input f32 location=1 vertex=%10
        store_per_vertex_output %own location=0 vertex=%i
        %11 = UMin u32 %first 2u
        %other = load_per_vertex_output f32 location=0 vertex=%11
        ");
    }

    #[test]
    fn other_stages_have_no_patch() {
        let text = "%i = load_per_vertex_input u32 location=0 vertex=2";
        assert_unchanged(Stage::Geometry, text, |module| clamp_vertex_indices(module, PatchSizes::default()));
    }

    #[test]
    fn a_known_size_replaces_the_built_in() {
        let text = "
            %size = Variable ptr<Input, i32> [BuiltIn PatchVertices]
            %n = Load i32 %size
            store_output %n location=0";
        assert_snapshot!(run_pass(Stage::TessEvaluation, text, |it| fold(it, BuiltIn::PatchVertices, &[Some(4)])), @"
        %size = Variable ptr<Input, i32> [BuiltIn PatchVertices]
        store_output 4 location=0
        ");
    }
}
