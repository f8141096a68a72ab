//! What is read comes out again, through the writer and through the text form.

mod debug;
mod opcodes;

use stagelink_testkit::{Case, assemble_for, compile_with, disassemble, instructions, validate_with};

use crate::ErrorKind;
use crate::ir::{Module, Op};

const LIGHT: &str = "#version 450
    layout(location = 0) in vec3 normal;
    layout(location = 0) out vec4 color;
    layout(binding = 0) uniform Light { vec3 direction; int steps; } light;
    float shade(vec3 n) { float sum = 0; for (int i = 0; i < light.steps; i++) sum += dot(n, light.direction); return sum; }
    void main() { color = vec4(normal.z > 0 && shade(normal) > 1 ? 1 : 0.5); }";

/// Reads and writes a module, and checks that the result is valid and that the text form holds the same.
#[track_caller]
fn round_trip(words: &[u32]) -> Vec<u32> {
    let module = Module::read(words).unwrap();
    module.validate().unwrap();
    let written = module.write().unwrap();
    validate_with(&written, &["--scalar-block-layout"]).unwrap();
    let parsed = Module::parse(&module.to_string()).unwrap();
    assert_eq!(parsed.to_string(), module.to_string());
    let opcodes = |words: &[u32]| {
        let mut opcodes: Vec<_> = instructions(words).map(|(opcode, operands)| (opcode, operands.len())).collect();
        opcodes.sort_unstable();
        opcodes
    };
    assert_eq!(opcodes(&parsed.write().unwrap()), opcodes(&written));
    written
}

fn count(words: &[u32], op: Op) -> usize {
    instructions(words).filter(|instruction| instruction.0 == u32::from(op.info().opcode)).count()
}

/// A compute shader around some annotations, declarations and code.
fn compute(header: &str, declarations: &str, code: &str) -> Vec<u32> {
    let text = format!(
        "OpCapability Shader
         OpCapability PhysicalStorageBufferAddresses
         OpCapability Int64
         OpMemoryModel PhysicalStorageBuffer64 GLSL450
         OpEntryPoint GLCompute %main \"main\" %global
         OpExecutionMode %main LocalSize 1 1 1
         {header}
         %void = OpTypeVoid
         %signature = OpTypeFunction %void
         %uint = OpTypeInt 32 0
         {declarations}
         %main = OpFunction %void None %signature
         %top = OpLabel
         {code}
         OpReturn
         OpFunctionEnd"
    );
    assemble_for("spv1.5", &text)
}

#[test]
fn every_test_case_survives_and_then_stays_as_it_is() {
    for module in Case::compile_all(&Case::all()).concat() {
        let written = round_trip(&module);
        assert_eq!(Module::read(&written).unwrap().write().unwrap().len(), written.len());
    }
}

#[test]
fn both_byte_orders_give_the_same_module() {
    let words = compile_with("frag", LIGHT, &["-V"]);
    let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(round_trip(&swapped), round_trip(&words));
}

#[test]
fn every_truncation_is_refused() {
    let words = compile_with("vert", "#version 450\nvoid main() { gl_Position = vec4(1); }", &["-V"]);
    for length in 0..words.len() {
        assert_eq!(Module::read(&words[..length]).unwrap_err().kind(), ErrorKind::Invalid, "{length}");
    }
}

#[test]
fn what_is_newer_than_the_grammar_is_unsupported_and_not_invalid() {
    let words = compile_with("frag", LIGHT, &["-V"]);
    for (at, word) in [(1, 0x1_0700), (6, 0x7fff_0000), (words.len() - 1, 1 << 16 | 8000)] {
        let mut newer = words.clone();
        newer[at] = word;
        assert_eq!(Module::read(&newer).unwrap_err().kind(), ErrorKind::Unsupported, "{word:#x}");
    }
}

#[test]
fn lines_and_sources_survive() {
    let words = compile_with("frag", LIGHT, &["-V", "-g"]);
    let text = disassemble(&round_trip(&words));
    assert!(text.contains("float shade(vec3 n)") && text.contains("OpMemberName %Light 1 \"steps\""), "{text}");
    let lines = |words: &[u32]| {
        let numbers = instructions(words).filter(|it| it.0 == u32::from(Op::Line.info().opcode)).map(|it| it.1[1]);
        numbers.collect::<std::collections::BTreeSet<u32>>()
    };
    assert_eq!(lines(&round_trip(&words)), lines(&words));
}

#[test]
fn debug_information_survives_with_the_version_of_its_set() {
    let words = compile_with("frag", LIGHT, &["-V", "-gVS"]);
    let through_text = Module::parse(&Module::read(&words).unwrap().to_string()).unwrap().write().unwrap();
    let before = disassemble(&words);
    let import = before.split('"').find(|part| part.starts_with("NonSemantic.Shader.DebugInfo")).unwrap();
    for after in [disassemble(&round_trip(&words)), disassemble(&through_text)] {
        for word in [import, "DebugDeclare", "DebugLocalVariable", "DebugGlobalVariable", "DebugFunctionDefinition"] {
            assert_eq!(after.matches(word).count(), before.matches(word).count(), "{word}");
        }
        assert!(after.contains("DebugLine") && after.contains("DebugScope"));
    }
}

#[test]
fn types_that_point_to_each_other_keep_their_forward_pointers() {
    let words = compute(
        "OpDecorate %a Block\nOpMemberDecorate %a 0 Offset 0\nOpDecorate %b Block\nOpMemberDecorate %b 0 Offset 0
         OpDecorate %global AliasedPointer",
        "OpTypeForwardPointer %to_a PhysicalStorageBuffer
         OpTypeForwardPointer %to_b PhysicalStorageBuffer
         %a = OpTypeStruct %to_b
         %b = OpTypeStruct %to_a
         %to_a = OpTypePointer PhysicalStorageBuffer %a
         %to_b = OpTypePointer PhysicalStorageBuffer %b
         %holder = OpTypePointer Private %to_a
         %global = OpVariable %holder Private",
        "",
    );
    assert_eq!(count(&round_trip(&words), Op::TypeForwardPointer), 2);
}

#[test]
fn a_group_gives_each_target_its_own_decorations() {
    let words = compute(
        "OpName %pair \"Pair\"\nOpName %global \"global\"\nOpName %copy \"copy\"
         OpDecorate %group RelaxedPrecision\n%group = OpDecorationGroup
         OpGroupDecorate %group %global %copy\nOpGroupMemberDecorate %group %pair 1",
        "%pair = OpTypeStruct %uint %uint\n%pointer = OpTypePointer Private %pair\n%global = OpVariable %pointer Private",
        "%copy = OpLoad %pair %global",
    );
    let text = disassemble(&round_trip(&words));
    let mut decorations: Vec<&str> = text.lines().filter(|line| line.contains("Decorat")).collect();
    decorations.sort_unstable();
    let targets = ["OpDecorate %copy", "OpDecorate %global", "OpMemberDecorate %Pair 1"];
    assert_eq!(decorations, targets.map(|target| format!("{target} RelaxedPrecision")));
}

#[test]
fn what_groups_repeat_is_said_once() {
    let words = compute(
        "OpDecorate %group Binding 3\n%group = OpDecorationGroup\nOpGroupDecorate %group %global %global
         OpDecorate %global Binding 3\nOpDecorate %global DescriptorSet 0",
        "%sampler = OpTypeSampler\n%pointer = OpTypePointer UniformConstant %sampler
         %global = OpVariable %pointer UniformConstant",
        "",
    );
    assert_eq!(count(&round_trip(&words), Op::Decorate), 2);
}

#[test]
fn a_decoration_goes_with_the_variable_that_it_names() {
    let text = "%Block = TypeStruct u32 [Block] [0: Offset 0]
                %counter = Variable ptr<StorageBuffer, %Block> [DescriptorSet 0, Binding 0]
                %list = Variable ptr<StorageBuffer, %Block> [DescriptorSet 0, Binding 1, CounterBuffer %counter]";
    let mut module = crate::testing::parse(crate::Stage::Vertex, text);
    assert_eq!(count(&round_trip(&module.write().unwrap()), Op::DecorateId), 1);
    let counter = module.global_variables().next().unwrap();
    module.remove(counter);
    module.validate().unwrap();
    assert_eq!(count(&round_trip(&module.write().unwrap()), Op::DecorateId), 0);
    assert!(!module.to_string().contains("CounterBuffer"));
}

#[test]
fn a_switch_on_64_bits_keeps_its_cases() {
    let words = compute(
        "",
        "%long = OpTypeInt 64 1\n%pointer = OpTypePointer Private %long\n%global = OpVariable %pointer Private",
        "%n = OpLoad %long %global\nOpSelectionMerge %end None\nOpSwitch %n %end -2 %case 5000000000 %case
         %case = OpLabel\nOpBranch %end\n%end = OpLabel",
    );
    let text = disassemble(&round_trip(&words));
    assert!(text.contains(" -2 %") && text.contains(" 5000000000 %"), "{text}");
}

#[test]
fn a_sampled_image_is_written_in_the_block_of_its_user() {
    let text = "%image = TypeImage f32 2D 0 0 0 1 Unknown\n%sampler = TypeSampler\n%both = TypeSampledImage %image
                %i = Variable ptr<UniformConstant, %image> [DescriptorSet 0, Binding 0]
                %s = Variable ptr<UniformConstant, %sampler> [DescriptorSet 0, Binding 1]
                %out = Variable ptr<Output, f32x4> [Location 0]
                %0 = Load %image %i\n%1 = Load %sampler %s\n%2 = SampledImage %both %0 %1
                SelectionMerge @end\nBranchConditional true @then @end
                @then:\n%3 = ImageSampleImplicitLod f32x4 %2 f32x2(0.0, 0.0)\nStore %out %3\nBranch @end\n@end:";
    stagelink_testkit::assert_valid(&crate::testing::parse(crate::Stage::Fragment, text).write().unwrap());
}

#[test]
fn what_glslang_writes_beyond_the_pinned_headers_is_known() {
    let source = "#version 450
        #extension GL_EXT_control_flow_attributes : require
        #extension GL_QCOM_multiple_wait_queues : require
        layout(binding = 0) buffer B { int count; float x; };
        void main() { [[multiple_wait_queuesQCOM(2)]] for (int i = 0; i < count; i++) x += x; }";
    assert!(disassemble(&round_trip(&compile_with("comp", source, &["-V"]))).contains("MultipleWaitQueuesQCOM 2"));
}
