//! Inlining, and its limits.

use insta::assert_snapshot;

use super::{assert_stays, clean, clean_fragment};
use crate::Stage;
use crate::opt::flatten;
use crate::testing::parse;

#[test]
fn inlines_an_early_return_as_an_else() {
    let after = clean(
        "%f = Function f32 {
         %p = FunctionParameter f32
         %c = FOrdLessThan bool %p 0.5
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         ReturnValue 1.0
         @end:
         %s = Sin f32 %p
         ReturnValue %s
         }
         %x = load_input f32 location=0
         %a = FunctionCall f32 %f %x
         %b = FunctionCall f32 %f 0.25
         %sum = FAdd f32 %a %b
         store_output %sum location=0",
    );
    assert_snapshot!(after, @"
    @0:
    %x = load_input f32 location=0
    %c = FOrdLessThan bool %x 0.5
    SelectionMerge @1
    BranchConditional %c @1 @end
    @end:
    %s = Sin f32 %x
    Branch @1
    @1:
    %a = Phi f32 1.0 @0 %s @end
    %sum = FAdd f32 %a 1.0
    store_output %sum location=0
    ");
}

#[test]
fn inlines_a_return_inside_a_loop() {
    let after = clean(
        "%f = Function f32 {
         %p = FunctionParameter f32
         @start:
         Branch @loop
         @loop:
         %now = Phi f32 %p @start %half @next
         LoopMerge @done @next
         Branch @body
         @body:
         %c = FOrdLessThan bool %now 0.5
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         ReturnValue %now
         @end:
         %half = FMul f32 %now 0.5
         %big = FOrdGreaterThan bool %half 100.0
         BranchConditional %big @done @next
         @next:
         Branch @loop
         @done:
         %s = Sin f32 %half
         ReturnValue %s
         }
         %x = load_input f32 location=0
         %a = FunctionCall f32 %f %x
         store_output %a location=0",
    );
    assert_snapshot!(after, @"
    @0:
    %x = load_input f32 location=0
    Branch @loop
    @loop:
    %0 = Phi f32 0.0 @0 %half @next
    %now = Phi f32 %x @0 %half @next
    %c = FOrdLessThan bool %now 0.5
    LoopMerge @1 @next
    BranchConditional %c @1 @end
    @end:
    %half = FMul f32 %now 0.5
    %big = FOrdGreaterThan bool %half 100.0
    BranchConditional %big @1 @next
    @next:
    Branch @loop
    @1:
    %1 = Phi f32 %0 @loop %half @end
    %2 = Phi bool true @loop false @end
    %3 = Phi f32 %now @loop 0.0 @end
    SelectionMerge @2
    BranchConditional %2 @2 @done
    @done:
    %s = Sin f32 %1
    Branch @2
    @2:
    %a = Phi f32 %3 @1 %s @done
    store_output %a location=0
    ");
}

#[test]
fn gives_each_call_in_a_loop_fresh_variables() {
    let after = clean(
        "%f = Function f32 {
         %count = Variable ptr<Function, f32>
         %old = Load f32 %count
         %new = FAdd f32 %old 1.0
         Store %count %new
         ReturnValue %new
         }
         %x = load_input f32 location=0
         %c = FOrdLessThan bool %x 0.5
         Branch @loop
         @loop:
         %a = FunctionCall f32 %f
         store_output %a location=0
         LoopMerge @end @loop
         BranchConditional %c @loop @end
         @end:
         Return",
    );
    assert_snapshot!(after, @"
    @0:
    %x = load_input f32 location=0
    %c = FOrdLessThan bool %x 0.5
    Branch @loop
    @loop:
    store_output 1.0 location=0
    LoopMerge @end @loop
    BranchConditional %c @loop @end
    @end:
    ");
}

#[test]
fn puts_no_discard_into_a_continue_construct() {
    let after = clean_fragment(
        "%f = Function void {
         Kill
         }
         %x = load_input f32 location=0 flat
         %c = FOrdLessThan bool %x 0.5
         Branch @loop
         @loop:
         LoopMerge @end @next
         BranchConditional %c @next @end
         @next:
         %a = FunctionCall void %f
         Branch @loop
         @end:
         Return",
    );
    assert_snapshot!(after, @"
    %f = Function void {
      Kill
    }
    @0:
    %x = load_input f32 location=0 flat
    %c = FOrdLessThan bool %x 0.5
    Branch @loop
    @loop:
    LoopMerge @end @next
    BranchConditional %c @next @end
    @next:
    %a = FunctionCall void %f
    Branch @loop
    @end:
    ");
}

#[test]
fn honours_dont_inline() {
    assert_stays(
        "%shared = Variable ptr<Private, f32>
         %f = Function void DontInline fn<void> {
         Store %shared 1.0
         Return
         }
         %a = FunctionCall void %f
         %r = Load f32 %shared
         store_output %r location=0",
    );
}

#[test]
fn overrides_dont_inline_for_the_interface() {
    let after = clean(
        "%out = Variable ptr<Output, f32> [Location 0]
         %f = Function void DontInline fn<void> {
         Store %out 1.0
         Return
         }
         %a = FunctionCall void %f",
    );
    assert_snapshot!(after, @"
    %out = Variable ptr<Output, f32> [Location 0]
    Store %out 1.0
    ");
}

#[test]
fn stops_inlining_a_call_graph_that_doubles() {
    let mut text = String::from("%f0 = Function void {\nstore_output 1.0 location=0\nReturn\n}\n");
    for level in 1..60 {
        let call = format!("FunctionCall void %f{}\n", level - 1);
        text += &format!("%f{level} = Function void {{\n{call}{call}Return\n}}\n");
    }
    let mut module = parse(Stage::Vertex, &(text + "FunctionCall void %f59"));
    assert!(flatten(&mut module).changed());
    module.validate().unwrap();
    let size: usize = module.functions().into_iter().map(|func| module.instruction_count(func)).sum();
    assert!((1000..60_000).contains(&size), "{size} instructions");
}

const TEXTURES: &str = "Capability ShaderNonUniform
     %Image = TypeImage f32 2D 0 0 0 1 Unknown
     %Texture = TypeSampledImage %Image
     %textures = Variable ptr<UniformConstant, array<%Texture, 4>> [DescriptorSet 0, Binding 0]";

#[test]
fn keeps_a_function_that_returns_images_in_two_places() {
    let after = clean(&format!(
        "{TEXTURES}
         %pick = Function %Texture {{
         %c = FunctionParameter bool
         SelectionMerge @no
         BranchConditional %c @yes @no
         @yes:
         %p = AccessChain ptr<UniformConstant, %Texture> %textures 0
         %a = Load %Texture %p
         ReturnValue %a
         @no:
         %q = AccessChain ptr<UniformConstant, %Texture> %textures 1
         %b = Load %Texture %q
         ReturnValue %b
         }}
         %i = load_input i32 location=0
         %is_first = IEqual bool %i 0
         %texture = FunctionCall %Texture %pick %is_first
         %texel = ImageSampleExplicitLod f32x4 %texture f32x2(0.5, 0.5) Lod 0.0
         store_output %texel location=0"
    ));
    assert!(after.contains("%texture = FunctionCall") && !after.contains("Store"), "{after}");
}

#[test]
fn hands_on_the_non_uniform_mark_of_a_parameter_or_a_call() {
    for (on_parameter, on_call) in [("[NonUniform]", ""), ("", "[NonUniform]")] {
        let after = clean(&format!(
            "{TEXTURES}
             %find = Function %Texture {{
             %index = FunctionParameter i32
             %p = AccessChain ptr<UniformConstant, %Texture> %textures %index
             %found = Load %Texture %p
             ReturnValue %found
             }}
             %look = Function f32x4 {{
             %given = FunctionParameter %Texture {on_parameter}
             %texel = ImageSampleExplicitLod f32x4 %given f32x2(0.5, 0.5) Lod 0.0
             ReturnValue %texel
             }}
             %i = load_input i32 location=0
             %texture = FunctionCall %Texture %find %i {on_call}
             %color = FunctionCall f32x4 %look %texture
             store_output %color location=0"
        ));
        assert!(after.contains("%found = Load %Texture %p [NonUniform]"), "{after}");
        assert!(after.contains("ImageSampleExplicitLod f32x4 %found"), "{after}");
    }
}

#[test]
fn does_not_repeat_a_load_behind_a_loop_that_overwrites_it() {
    // Without Float16, no variable or phi can carry %old out of the loop.
    let text = "stagelink-ir 1
         spirv 1.5
         Capability Shader
         Capability StorageBuffer16BitAccess
         MemoryModel Logical GLSL450
         EntryPoint Vertex %main \"main\" %buffer
         %Buffer = TypeStruct f16 [Block]
         [0: Offset 0]
         %buffer = Variable ptr<StorageBuffer, %Buffer> [DescriptorSet 0, Binding 0]
         %f = Function f32 {
         %x = FunctionParameter f32
         %p = AccessChain ptr<StorageBuffer, f16> %buffer 0
         Branch @loop
         @loop:
         LoopMerge @end @next
         Branch @body
         @body:
         %is_small = FOrdLessThan bool %x 0.5
         SelectionMerge @swap
         BranchConditional %is_small @leave @swap
         @leave:
         ReturnValue 0.0
         @swap:
         %old = Load f16 %p
         %new = FConvert f16 %x
         Store %p %new
         Branch @next
         @next:
         %seen = FConvert f32 %old
         %again = FOrdLessThan bool %seen 0.0
         BranchConditional %again @loop @end
         @end:
         %wide = FConvert f32 %old
         ReturnValue %wide
         }
         %main = Function void {
         %input = load_input f32 location=0
         %result = FunctionCall f32 %f %input
         store_output %result location=0
         Return
         }";
    let after = clean(text);
    assert_eq!(after.matches("Load f16").count(), 1, "{after}");
    assert!(!clean(&text.replace("%wide = FConvert f32 %old", "%wide = FNegate f32 %seen")).contains("FunctionCall"));
}
