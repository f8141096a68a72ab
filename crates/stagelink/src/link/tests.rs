//! Both stages before and after each step of linking.

use insta::assert_snapshot;

use super::{Options, Specialization, Uniform, link_modules};
use crate::ir::Module;
use crate::testing::{bare, parse};
use crate::{ErrorKind, Stage};

/// A vertex stage with an attribute `%in`, and a fragment stage with an output `%colour`.
fn stages(vertex: &str, fragment: &str) -> [Module; 2] {
    [
        parse(Stage::Vertex, &format!("%in = Variable ptr<Input, f32x2> [Location 0]\n{vertex}")),
        parse(Stage::Fragment, &format!("%colour = Variable ptr<Output, f32> [Location 0]\n{fragment}")),
    ]
}

/// Both stages around the first run of a step that changes one, with every step validated.
#[track_caller]
fn around(step: &str, options: Options, vertex: &str, fragment: &str) -> String {
    let modules = stages(vertex, fragment);
    let options = Options { validate_each: true, print_after: vec!["all".into()], ..options };
    let dumps = link_modules(&modules, &options).unwrap().1.dumps;
    let show = |texts: [String; 2]| texts.map(|text| bare(&Module::parse(&text).unwrap())).join("\n--\n");
    let mut before = show(modules.map(|module| module.to_string()));
    for pair in dumps.chunks(2) {
        let after = show([pair[0].text.clone(), pair[1].text.clone()]);
        if pair[0].step == step && after != before {
            return format!("{before}\n== {step} ==\n{after}");
        }
        before = after;
    }
    panic!("{step} changed nothing in\n{before}")
}

const WRITES_A: &str = "%a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    Store %a %x";

const READS_A: &str = "%a = Variable ptr<Input, f32> [Location 0]
    %x = Load f32 %a
    Store %colour %x";

const READS_A_AND_B: &str = "%a = Variable ptr<Input, f32> [Location 0]
    %b = Variable ptr<Input, f32> [Location 1]
    %x = Load f32 %a
    %y = Load f32 %b
    %both = Pow f32 %x %y
    Store %colour %both";

/// `%a` is the attribute's `%x`, and `%b` is `%value`, which `code` computes.
fn writes_a_and_b(code: &str) -> String {
    format!("%b = Variable ptr<Output, f32> [Location 1]\n{WRITES_A}\n{code}\nStore %b %value")
}

#[test]
fn uniforms() {
    let options = Options { uniforms: vec![Uniform::at(0, 1, 0, 0.5)], ..Options::default() };
    let fragment = "%Block = TypeStruct f32 [Block] [0: Offset 0]
        %block = Variable ptr<Uniform, %Block> [DescriptorSet 0, Binding 1]
        %member = AccessChain ptr<Uniform, f32> %block 0
        %level = Load f32 %member
        Store %colour %level";
    assert_snapshot!(around("uniforms", options, "", fragment), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %Block = TypeStruct f32 [Block]
        [0: Offset 0]
    %block = Variable ptr<Uniform, %Block> [DescriptorSet 0, Binding 1]
    %member = AccessChain ptr<Uniform, f32> %block 0
    %level = Load f32 %member
    Store %colour %level
    == uniforms ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %Block = TypeStruct f32 [Block]
        [0: Offset 0]
    %block = Variable ptr<Uniform, %Block> [DescriptorSet 0, Binding 1]
    %member = AccessChain ptr<Uniform, f32> %block 0
    Store %colour 0.5
    ");
}

#[test]
fn specialize() {
    let options = Options { specializations: vec![Specialization::new(Stage::Fragment, 3, 0.5)], ..Options::default() };
    let fragment = "%level = SpecConstant f32 1.0 [SpecId 3]\nStore %colour %level";
    assert_snapshot!(around("specialize", options, "", fragment), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %level = SpecConstant f32 1.0 [SpecId 3]
    Store %colour %level
    == specialize ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    Store %colour 0.5
    ");
}

#[test]
fn inline() {
    let fragment = "%paint = Function void {\nStore %colour 1.0\nReturn\n}\n%0 = FunctionCall void %paint";
    assert_snapshot!(around("inline", Options::default(), "", fragment), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %paint = Function void {
      Store %colour 1.0
      Return
    }
    FunctionCall void %paint
    == inline ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    Store %colour 1.0
    ");
}

#[test]
fn lower_io() {
    assert_snapshot!(around("lower-io", Options::default(), WRITES_A, READS_A), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    Store %a %x
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %x = Load f32 %a
    Store %colour %x
    == lower-io ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    %a = Variable ptr<Output, f32> [Location 0]
    %0 = Variable ptr<Function, f32> unwritten<f32>
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    Store %0 %x
    %1 = Load f32 %0
    store_output %1 location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    Store %colour %x
    ");
}

#[test]
fn clean_up() {
    let fragment = "%sum = FAdd f32 1.0 2.0\n%rounded = FMul f32 %sum 0.1\nStore %colour %rounded";
    assert_snapshot!(around("clean-up", Options::default(), "", fragment), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %sum = FAdd f32 1.0 2.0
    %rounded = FMul f32 %sum 0.1
    Store %colour %rounded
    == clean-up ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %rounded = FMul f32 3.0 0.1
    Store %colour %rounded
    ");
}

#[test]
fn dead_lanes() {
    assert_snapshot!(around("dead-lanes", Options::default(), &writes_a_and_b("%value = Sin f32 %x"), READS_A), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %0 = Variable ptr<Function, f32> unwritten<f32>
    %1 = Variable ptr<Function, f32> unwritten<f32>
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    Store %0 %x
    %value = Sin f32 %x
    Store %1 %value
    %2 = Load f32 %1
    store_output %2 location=1
    %3 = Load f32 %0
    store_output %3 location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    Store %colour %x
    == dead-lanes ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %0 = Variable ptr<Function, f32> unwritten<f32>
    %1 = Variable ptr<Function, f32> unwritten<f32>
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    Store %0 %x
    %value = Sin f32 %x
    Store %1 %value
    %2 = Load f32 %1
    %3 = Load f32 %0
    store_output %3 location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    Store %colour %x
    ");
}

#[test]
fn constants() {
    let vertex = writes_a_and_b("%value = CopyObject f32 2.0");
    assert_snapshot!(around("constants", Options::default(), &vertex, READS_A_AND_B), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    store_output 2.0 location=1
    store_output %x location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %b = Variable ptr<Input, f32> [Location 1]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    %y = load_interpolated_input f32 location=1 barycentric=%0
    %both = Pow f32 %x %y
    Store %colour %both
    == constants ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    store_output 2.0 location=1
    store_output %x location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %b = Variable ptr<Input, f32> [Location 1]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    %both = Pow f32 %x 2.0
    Store %colour %both
    ");
}

#[test]
fn duplicates() {
    let vertex = writes_a_and_b("%value = CopyObject f32 %x");
    assert_snapshot!(around("duplicates", Options::default(), &vertex, READS_A_AND_B), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    store_output %x location=1
    store_output %x location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %b = Variable ptr<Input, f32> [Location 1]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    %y = load_interpolated_input f32 location=1 barycentric=%0
    %both = Pow f32 %x %y
    Store %colour %both
    == duplicates ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    store_output %x location=1
    store_output %x location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %b = Variable ptr<Input, f32> [Location 1]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=1 barycentric=%0
    %y = load_interpolated_input f32 location=1 barycentric=%0
    %both = Pow f32 %x %y
    Store %colour %both
    ");
}

#[test]
fn indexed() {
    let vertex = "%pair = Variable ptr<Output, array<f32, 2>> [Location 0]
        %v = Load f32x2 %in
        %x = CompositeExtract f32 %v 0
        %y = CompositeExtract f32 %v 1
        %both = CompositeConstruct array<f32, 2> %x %y
        Store %pair %both";
    let fragment = "%pair = Variable ptr<Input, array<f32, 2>> [Location 0]
        %layer = Variable ptr<Input, i32> [BuiltIn Layer, Flat]
        %i = Load i32 %layer
        %at = AccessChain ptr<Input, f32> %pair %i
        %x = Load f32 %at
        Store %colour %x";
    assert_snapshot!(around("indexed", Options::default(), vertex, fragment), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %pair = Variable ptr<Output, array<f32, 2>> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    %y = CompositeExtract f32 %v 1
    store_output %x location=0
    store_output %y location=1
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %pair = Variable ptr<Input, array<f32, 2>> [Location 0]
    %layer = Variable ptr<Input, i32> [BuiltIn Layer, Flat]
    %i = Load i32 %layer
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0 offset=%i slots=2
    Store %colour %x
    == indexed ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    %pair = Variable ptr<Output, array<f32, 2>> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    %y = CompositeExtract f32 %v 1
    store_output %x location=0
    store_output %y location=1
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %pair = Variable ptr<Input, array<f32, 2>> [Location 0]
    %layer = Variable ptr<Input, i32> [BuiltIn Layer, Flat]
    %0 = Variable ptr<Function, array<f32, 2>>
    %1 = barycentric_pixel f32x2
    %2 = load_interpolated_input f32 location=0 barycentric=%1
    %3 = load_interpolated_input f32 location=1 barycentric=%1
    %4 = CompositeConstruct array<f32, 2> %2 %3
    Store %0 %4
    %i = Load i32 %layer
    %5 = AccessChain ptr<Function, f32> %0 %i
    %x = Load f32 %5
    Store %colour %x
    ");
}

#[test]
fn motion_of_a_negation_is_exact() {
    assert_snapshot!(around("motion", Options::default(), &writes_a_and_b("%value = FNegate f32 %x"), READS_A_AND_B), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    %value = FNegate f32 %x
    store_output %value location=1
    store_output %x location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %b = Variable ptr<Input, f32> [Location 1]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    %y = load_interpolated_input f32 location=1 barycentric=%0
    %both = Pow f32 %x %y
    Store %colour %both
    == motion ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    %value = FNegate f32 %x
    store_output %value location=1
    store_output %x location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %b = Variable ptr<Input, f32> [Location 1]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    %y = FNegate f32 %x
    %both = Pow f32 %x %y
    Store %colour %both
    ");
}

#[test]
fn motion_of_a_product_needs_fast_math() {
    let modules = stages(&writes_a_and_b("%value = FMul f32 %x 3.0"), READS_A_AND_B);
    let components = |fast_math: bool| {
        link_modules(&modules, &Options { fast_math, ..Options::default() }).unwrap().1.after().components
    };
    assert_eq!([false, true].map(components), [2, 1]);
}

#[test]
fn pack() {
    assert_snapshot!(around("pack", Options::default(), &writes_a_and_b("%value = Sin f32 %x"), READS_A_AND_B), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %b = Variable ptr<Output, f32> [Location 1]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    %value = Sin f32 %x
    store_output %value location=1
    store_output %x location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %b = Variable ptr<Input, f32> [Location 1]
    %0 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%0
    %y = load_interpolated_input f32 location=1 barycentric=%0
    %both = Pow f32 %x %y
    Store %colour %both
    == pack ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    %a_b = Variable ptr<Output, f32x2> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    %value = Sin f32 %x
    %0 = CompositeExtract f32 %v 0
    %1 = CompositeConstruct f32x2 %0 %value
    store_output %1 location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a_b = Variable ptr<Input, f32x2> [Location 0]
    %0 = barycentric_pixel f32x2
    %1 = barycentric_pixel f32x2
    %2 = load_interpolated_input f32x2 location=0 barycentric=%1
    %x = CompositeExtract f32 %2 0
    %y = CompositeExtract f32 %2 1
    %both = Pow f32 %x %y
    Store %colour %both
    ");
}

#[test]
fn strip() {
    assert_snapshot!(around("strip", Options { strip: true, ..Options::default() }, WRITES_A, READS_A), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    %0 = CompositeExtract f32 %v 0
    store_output %0 location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %0 = barycentric_pixel f32x2
    %1 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%1
    Store %colour %x
    == strip ==
    %0 = Variable ptr<Input, f32x2> [Location 0]
    %1 = Variable ptr<Output, f32> [Location 0]
    %2 = Function void {
      %3 = Load f32x2 %0
      %4 = CompositeExtract f32 %3 0
      %5 = CompositeExtract f32 %3 0
      store_output %5 location=0
      Return
    }
    --
    ExecutionMode %2 OriginUpperLeft
    %0 = Variable ptr<Output, f32> [Location 0]
    %1 = Variable ptr<Input, f32> [Location 0]
    %2 = Function void {
      %3 = barycentric_pixel f32x2
      %4 = barycentric_pixel f32x2
      %5 = load_interpolated_input f32 location=0 barycentric=%4
      Store %0 %5
      Return
    }
    ");
}

#[test]
fn raise_io() {
    assert_snapshot!(around("raise-io", Options::default(), WRITES_A, READS_A), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %x = CompositeExtract f32 %v 0
    %0 = CompositeExtract f32 %v 0
    store_output %0 location=0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %0 = barycentric_pixel f32x2
    %1 = barycentric_pixel f32x2
    %x = load_interpolated_input f32 location=0 barycentric=%1
    Store %colour %x
    == raise-io ==
    %in = Variable ptr<Input, f32x2> [Location 0]
    %a = Variable ptr<Output, f32> [Location 0]
    %v = Load f32x2 %in
    %0 = CompositeExtract f32 %v 0
    Store %a %0
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    %a = Variable ptr<Input, f32> [Location 0]
    %x = Load f32 %a
    Store %colour %x
    ");
}

#[test]
fn drop_unused() {
    assert_snapshot!(around("drop-unused", Options { drop_unused: true, ..Options::default() }, "", "Store %colour 1.0"), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    --
    %colour = Variable ptr<Output, f32> [Location 0]
    Store %colour 1.0
    == drop-unused ==

    --
    %colour = Variable ptr<Output, f32> [Location 0]
    Store %colour 1.0
    ");
}

#[test]
fn a_step_that_does_not_exist_is_an_error_that_lists_those_that_do() {
    let options = Options { print_after: vec!["packing".into()], ..Options::default() };
    let error = link_modules(&stages(WRITES_A, READS_A), &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Options);
    assert!(error.to_string().contains("motion, pack, strip"), "{error}");
}
