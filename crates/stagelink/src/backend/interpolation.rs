//! Changes where, and with which operands, a fragment stage interpolates its inputs.

use crate::Stage;
use crate::io::{Direction, Interface, Leaf, Variable};
use crate::ir::{Builder, Capability, Decoration, Id, Io, Keeps, Module, Op, Progress, Scalar, Semantics};

const STEPS_PER_PIXEL: f64 = 16.0;

/// Interpolates at the invocation's sample whatever was interpolated at the centre or the centroid. The variables
/// become `Sample` too, so this also holds for those that were not lowered.
pub(super) fn force_per_sample(module: &mut Module) -> Progress {
    if module.entries[0].stage != Stage::Fragment {
        return Progress::NONE;
    }
    let mut progress = Progress::NONE;
    for variable in &Interface::new(module, 0, Direction::Input).variables {
        progress |= Progress::new(sample_variable(module, variable), Keeps::CONTROL_FLOW);
    }
    progress |= module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        match b.op(inst) {
            Op::BarycentricPixel | Op::BarycentricCentroid => {
                let (ty, mode) = (b.ty(inst), b.literal(inst, 0));
                b.redefine(inst, Op::BarycentricSample, ty, &[], &[mode]);
            }
            Op::InterpolateAtCentroid => {
                let [pointer] = b.operands(inst);
                return Some(b.load(pointer));
            }
            _ => {
                let io = Module::io(b, inst).filter(is_coarser_than_sample)?;
                b.set_io(inst, &Io { semantics: io.semantics.without(Semantics::CENTROID) | Semantics::SAMPLE, ..io });
            }
        }
        Some(inst)
    });
    if progress.changed() {
        module.require_capability(Capability::SampleRateShading);
    }
    progress
}

fn is_coarser_than_sample(io: &Io) -> bool {
    io.op == Op::LoadInterpolatedInput && !io.semantics.has(Semantics::SAMPLE)
}

fn sample_variable(module: &mut Module, variable: &Variable) -> bool {
    let is_varying = |leaf: &Leaf| leaf.access.built_in.is_none() || leaf.access.semantics.has(Semantics::COMPACT);
    if !variable.leaves.iter().any(|leaf| is_varying(leaf) && is_coarser_than_sample(&leaf.access)) {
        return false;
    }
    for holder in [variable.id, module.innermost_element(variable.ty)] {
        module.retain_annotations(holder, |found| found.kind != Decoration::Centroid);
    }
    module.decorate(variable.id, Decoration::Sample, &[]);
    true
}

/// Gives each `BarycentricAtOffset` two integers from -8 to 7: its offset in sixteenths of a pixel, rounded down.
pub(super) fn offsets_to_sixteenths(module: &mut Module) -> Progress {
    rewrite_offsets(module, true, |b, offset| {
        let [steps, lowest, highest] = [STEPS_PER_PIXEL, -8.0, 7.0].map(|value| float_like(b, offset, value));
        let (floats, integers) = (b.ty(offset), b.numeric_type(Scalar::I32, 2));
        let scaled = b.binary(Op::FMul, offset, steps);
        // Clamping comes first because converting a float that is out of range has no defined result.
        let clamped = b.emit(Op::NClamp, floats, &[scaled, lowest, highest], &[]);
        let whole = b.emit(Op::Floor, floats, &[clamped], &[]);
        b.emit(Op::ConvertFToS, integers, &[whole], &[])
    })
}

/// Turns sixteenths back into the floats that SPIR-V takes.
pub(super) fn offsets_to_pixels(module: &mut Module) -> Progress {
    rewrite_offsets(module, false, |b, sixteenths| {
        let floats = b.numeric_type(Scalar::F32, 2);
        let steps = b.emit(Op::ConvertSToF, floats, &[sixteenths], &[]);
        let step = float_like(b, steps, 1.0 / STEPS_PER_PIXEL);
        b.binary(Op::FMul, steps, step)
    })
}

fn rewrite_offsets(module: &mut Module, floats: bool, convert: impl Fn(&mut Builder<'_>, Id) -> Id) -> Progress {
    module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| op == Op::BarycentricAtOffset,
        |b, inst| {
            let [offset] = b.operands_if(inst, Op::BarycentricAtOffset)?;
            (b.scalar(b.ty(offset))?.is_float() == floats).then(|| {
                let converted = convert(b, offset);
                b.set_arg(inst, 0, converted);
                inst
            })
        },
    )
}

fn float_like(b: &mut Builder<'_>, like: Id, value: f64) -> Id {
    let scalar = b.scalar(b.ty(like)).expect("an offset is a vector of floats");
    b.constant_like(like, scalar.float_bits(value))
}

/// Whether a stage interpolates an input at a sample that it names.
pub(super) fn names_a_sample(module: &Module) -> bool {
    let does = |inst: Id| matches!(module.op(inst), Op::BarycentricAtSample | Op::InterpolateAtSample);
    module.functions_reached(module.entries[0].func).into_iter().any(|func| module.func_insts(func).any(does))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::testing::{assert_unchanged, parse, run_pass};

    const AT_OFFSET: &str = "
        %offset = load_input f32x2 location=1 flat
        %at = barycentric_at_offset f32x2 %offset
        %x = load_interpolated_input f32 location=0 barycentric=%at";

    #[test]
    fn centre_and_centroid_move_to_the_sample() {
        let text = "
            %smooth = Variable ptr<Input, f32> [Location 0]
            %linear = Variable ptr<Input, f32> [Location 1, NoPerspective, Centroid]
            %flat = Variable ptr<Input, f32> [Location 2, Flat]
            %coord = Variable ptr<Input, f32x4> [BuiltIn FragCoord]
            %centre = barycentric_pixel f32x2
            %a = load_interpolated_input f32 location=0 barycentric=%centre
            %centroid = barycentric_centroid f32x2 no_perspective
            %b = load_interpolated_input f32 location=1 barycentric=%centroid no_perspective centroid
            %second = barycentric_at_sample f32x2 1
            %c = load_interpolated_input f32 location=0 barycentric=%second
            %d = load_input f32 location=2 flat
            %e = InterpolateAtCentroid f32 %smooth";
        assert_snapshot!(run_pass(Stage::Fragment, text, force_per_sample), @"
        Capability SampleRateShading
        %smooth = Variable ptr<Input, f32> [Location 0, Sample]
        %linear = Variable ptr<Input, f32> [Location 1, NoPerspective, Sample]
        %flat = Variable ptr<Input, f32> [Location 2, Flat]
        %coord = Variable ptr<Input, f32x4> [BuiltIn FragCoord]
        %centre = barycentric_sample f32x2
        %a = load_interpolated_input f32 location=0 barycentric=%centre sample
        %centroid = barycentric_sample f32x2 no_perspective
        %b = load_interpolated_input f32 location=1 barycentric=%centroid no_perspective sample
        %second = barycentric_at_sample f32x2 1
        %c = load_interpolated_input f32 location=0 barycentric=%second sample
        %d = load_input f32 location=2 flat
        %e = Load f32 %smooth
        ");
    }

    #[test]
    fn flat_inputs_ask_for_no_sample_shading() {
        let text = "%flat = Variable ptr<Input, f32> [Location 0, Flat]\n%x = load_input f32 location=0 flat";
        assert_unchanged(Stage::Fragment, text, force_per_sample);
    }

    #[test]
    fn offsets_become_clamped_sixteenths_and_floats_again() {
        let lowered = run_pass(Stage::Fragment, AT_OFFSET, offsets_to_sixteenths);
        assert_snapshot!(lowered, @"
        %offset = load_input f32x2 location=1 flat
        %0 = FMul f32x2 %offset f32x2(16.0, 16.0)
        %1 = NClamp f32x2 %0 f32x2(-8.0, -8.0) f32x2(7.0, 7.0)
        %2 = Floor f32x2 %1
        %3 = ConvertFToS i32x2 %2
        %at = barycentric_at_offset f32x2 %3
        %x = load_interpolated_input f32 location=0 barycentric=%at
        ");
        assert_snapshot!(run_pass(Stage::Fragment, &lowered, offsets_to_pixels), @"
        %offset = load_input f32x2 location=1 flat
        %0 = FMul f32x2 %offset f32x2(16.0, 16.0)
        %1 = NClamp f32x2 %0 f32x2(-8.0, -8.0) f32x2(7.0, 7.0)
        %2 = Floor f32x2 %1
        %3 = ConvertFToS i32x2 %2
        %4 = ConvertSToF f32x2 %3
        %5 = FMul f32x2 %4 f32x2(0.0625, 0.0625)
        %at = barycentric_at_offset f32x2 %5
        %x = load_interpolated_input f32 location=0 barycentric=%at
        ");
    }

    #[test]
    fn only_a_named_sample_counts_as_a_sample_index() {
        let asks = |text| names_a_sample(&parse(Stage::Fragment, text));
        assert!(asks("%at = barycentric_at_sample f32x2 1"));
        assert!(asks("%in = Variable ptr<Input, f32> [Location 0]\n%x = InterpolateAtSample f32 %in 1"));
        assert!(!asks("%at = barycentric_sample f32x2") && !asks(AT_OFFSET));
    }
}
