//! The passes for textures, subgroups and specialization constants, and what the three calls refuse.

use insta::assert_snapshot;

use super::constants::{freeze_specializations, specialize};
use super::subgroups::lower_subgroups;
use super::textures::{lower_fetch_offsets, lower_projection, lower_sample_offsets};
use super::{Levels, Shader, Target, link, postprocess, preprocess};
use crate::ir::{Module, Progress};
use crate::testing::{bare, parse, run_pass};
use crate::{ErrorKind, Stage};

/// What follows the load of `%texture`, a 2D image with a sampler.
#[track_caller]
fn texturing(is_arrayed: bool, code: &str, pass: fn(&mut Module) -> Progress) -> String {
    let text = format!(
        "%Image = TypeImage f32 2D 0 {} 0 1 Unknown
        %Sampled = TypeSampledImage %Image
        %binding = Variable ptr<UniformConstant, %Sampled> [DescriptorSet 0, Binding 0]
        %at = load_input f32x3 location=0
        %texture = Load %Sampled %binding
        {code}",
        u32::from(is_arrayed)
    );
    run_pass(Stage::Fragment, &text, pass).split_once("%texture = Load %Sampled %binding\n").unwrap().1.to_owned()
}

#[test]
fn projection_divides_the_coordinate_and_the_reference() {
    let code = "%lit = ImageSampleProjDrefImplicitLod f32 %texture %at 0.5 Bias 1.0";
    assert_snapshot!(texturing(false, code, lower_projection), @"
    %0 = CompositeExtract f32 %at 2
    %1 = VectorShuffle f32x2 %at %at 0 1
    %2 = VectorShuffle f32x2 %at %at 2 2
    %3 = FDiv f32x2 %1 %2
    %4 = CompositeExtract f32 %at 2
    %5 = FDiv f32 0.5 %4
    %lit = ImageSampleDrefImplicitLod f32 %texture %3 %5 Bias 1.0
    ");
}

#[test]
fn fetch_offsets_leave_the_layer_alone() {
    let code = "
        %image = Image %Image %texture
        %texel = ImageFetch f32x4 %image i32x3(4, 5, 6) Lod|ConstOffset 2 i32x2(1, -1)
        %reds = ImageGather f32x4 %texture %at 0 ConstOffset i32x2(2, 0)
        %kept = ImageSampleImplicitLod f32x4 %texture %at ConstOffset i32x2(2, 0)";
    assert_snapshot!(texturing(true, code, lower_fetch_offsets), @"
    %image = Image %Image %texture
    %0 = Bitcast u32x2 i32x2(1, -1)
    %1 = IAdd i32x2 i32x2(4, 5) %0
    %2 = CompositeConstruct i32x3 %1 6
    %texel = ImageFetch f32x4 %image %2 Lod 2
    %3 = ConvertSToF f32x2 i32x2(2, 0)
    %4 = Image %Image %texture
    %5 = ImageQuerySizeLod u32x3 %4 0u
    %6 = VectorShuffle u32x2 %5 %5 0 1
    %7 = ConvertUToF f32x2 %6
    %8 = FDiv f32x2 %3 %7
    %9 = VectorShuffle f32x2 %at %at 0 1
    %10 = FAdd f32x2 %9 %8
    %11 = VectorShuffle f32x3 %10 %at 0 1 4
    %reds = ImageGather f32x4 %texture %11 0
    %kept = ImageSampleImplicitLod f32x4 %texture %at ConstOffset i32x2(2, 0)
    ");
}

#[test]
fn sample_offsets_count_texels_of_the_nearest_level() {
    let code = "%texel = ImageSampleExplicitLod f32x4 %texture %at Lod|ConstOffset 2.0 i32x2(1, -1)";
    assert_snapshot!(texturing(true, code, lower_sample_offsets), @"
    %0 = ConvertSToF f32x2 i32x2(1, -1)
    %1 = Image %Image %texture
    %2 = FMax f32 2.0 0.0
    %3 = ImageQueryLevels u32 %1
    %4 = FAdd f32 %2 0.5
    %5 = ConvertFToU u32 %4
    %6 = ISub u32 %3 1u
    %7 = UMin u32 %5 %6
    %8 = ImageQuerySizeLod u32x3 %1 %7
    %9 = VectorShuffle u32x2 %8 %8 0 1
    %10 = ConvertUToF f32x2 %9
    %11 = FDiv f32x2 %0 %10
    %12 = VectorShuffle f32x2 %at %at 0 1
    %13 = FAdd f32x2 %12 %11
    %14 = VectorShuffle f32x3 %13 %at 0 1 4
    %texel = ImageSampleExplicitLod f32x4 %texture %14 Lod 2.0
    ");
}

const SUBGROUPS: &str = "
    Capability GroupNonUniformBallot
    %size = Variable ptr<Input, u32> [BuiltIn SubgroupSize]
    %later = Variable ptr<Input, u32x4> [BuiltIn SubgroupGtMask]
    %width = Load u32 %size
    %mask = Load u32x4 %later
    %scaled = BitFieldUExtract u32x4 %mask 0u %width";

#[test]
fn a_narrow_subgroup_has_one_word_of_mask() {
    assert_snapshot!(run_pass(Stage::Compute, SUBGROUPS, |module| lower_subgroups(module, 16)), @"
    Capability GroupNonUniformBallot
    %size = Variable ptr<Input, u32> [BuiltIn SubgroupSize]
    %later = Variable ptr<Input, u32x4> [BuiltIn SubgroupGtMask]
    %0 = Variable ptr<Input, u32> [BuiltIn SubgroupLocalInvocationId]
    %1 = Load u32 %0
    %2 = ShiftLeftLogical u32 1u %1
    %3 = ISub u32 %2 1u
    %4 = BitwiseOr u32 %3 %2
    %5 = BitwiseXor u32 %4 65535u
    %mask = CompositeConstruct u32x4 %5 0u 0u 0u
    %scaled = BitFieldUExtract u32x4 %mask 0u 16u
    ");
}

#[test]
fn a_wide_subgroup_has_several() {
    let after = run_pass(Stage::Compute, SUBGROUPS, |module| lower_subgroups(module, 64));
    assert_snapshot!(after.split_once("[BuiltIn SubgroupLocalInvocationId]\n").unwrap().1, @"
    %1 = Load u32 %0
    %2 = ShiftRightLogical u32 %1 5u
    %3 = IEqual bool %2 0u
    %4 = BitwiseAnd u32 %1 31u
    %5 = ShiftLeftLogical u32 1u %4
    %6 = Select u32 %3 %5 0u
    %7 = UGreaterThanEqual bool %2 0u
    %8 = ISub u32 %6 1u
    %9 = Select u32 %7 %8 0u
    %10 = BitwiseOr u32 %9 %6
    %11 = BitwiseXor u32 %10 4294967295u
    %12 = ShiftRightLogical u32 %1 5u
    %13 = IEqual bool %12 1u
    %14 = BitwiseAnd u32 %1 31u
    %15 = ShiftLeftLogical u32 1u %14
    %16 = Select u32 %13 %15 0u
    %17 = UGreaterThanEqual bool %12 1u
    %18 = ISub u32 %16 1u
    %19 = Select u32 %17 %18 0u
    %20 = BitwiseOr u32 %19 %16
    %21 = BitwiseXor u32 %20 4294967295u
    %mask = CompositeConstruct u32x4 %11 %21 0u 0u
    %scaled = BitFieldUExtract u32x4 %mask 0u 64u
    ");
}

#[test]
fn specialization_constants_take_their_value_or_their_default() {
    let text = "
        %given = SpecConstant i32 1 [SpecId 0]
        %left = SpecConstant i32 -2 [SpecId 1]
        %flag = SpecConstantTrue bool [SpecId 2]
        %sum = SpecConstantOp i32 IAdd %given %left
        %chosen = Select i32 %flag %sum %left";
    assert_snapshot!(run_pass(Stage::Compute, text, |module| freeze_specializations(module).unwrap()), @"%chosen = Select i32 true -1 -2");
    let mut module = parse(Stage::Compute, text);
    specialize(&mut module, 0, 40);
    specialize(&mut module, 2, 0);
    freeze_specializations(&mut module).unwrap();
    assert_snapshot!(bare(&module), @"%chosen = Select i32 false 38 -2");
}

#[test]
fn outputs_that_overlap_are_refused() {
    let text =
        "%a = Variable ptr<Output, f32x2> [Location 3]\n%b = Variable ptr<Output, f32> [Location 3, Component 1]";
    let mut shader = Shader::new(parse(Stage::Vertex, text));
    let error = preprocess(&mut shader, &Target::scalar()).unwrap_err();
    assert_eq!(error.to_string(), "the output at location 3 overlaps another");
}

#[test]
fn calls_out_of_order_are_refused() {
    let (mut shaders, mut target) = ([Shader::new(parse(Stage::TessEvaluation, ""))], Target::scalar());
    target.slot_maps = false;
    let mut results = vec![link(&mut shaders, &target), postprocess(&mut shaders[0], &target)];
    preprocess(&mut shaders[0], &target).unwrap();
    results.push(preprocess(&mut shaders[0], &target));
    postprocess(&mut shaders[0], &target).unwrap();
    results.extend([link(&mut shaders, &target), postprocess(&mut shaders[0], &target)]);
    results.push(shaders[0].pass_through_control(3, Levels::PushConstants(0)).map(drop));
    let errors: Vec<_> = results.into_iter().map(Result::unwrap_err).collect();
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Options));
    assert_snapshot!(errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"), @"
    cannot link a tessellation evaluation stage that is not preprocessed yet
    cannot postprocess a tessellation evaluation stage that is not preprocessed yet
    cannot preprocess a tessellation evaluation stage that is preprocessed already
    cannot link a tessellation evaluation stage that is postprocessed already
    cannot postprocess a tessellation evaluation stage that is postprocessed already
    the evaluation stage is linked or postprocessed already
    ");
}

#[test]
fn every_call_checks_its_target() {
    let mut shaders = [Shader::new(parse(Stage::TessEvaluation, ""))];
    let wrong = Target { fixed_locations: u32::MAX, ..Target::scalar() };
    let first = preprocess(&mut shaders[0], &wrong);
    preprocess(&mut shaders[0], &Target::scalar()).unwrap();
    for result in [first, link(&mut shaders, &wrong), postprocess(&mut shaders[0], &wrong)] {
        assert_eq!(result.unwrap_err().to_string(), "a fixed layout has at most 128 locations");
    }
}
