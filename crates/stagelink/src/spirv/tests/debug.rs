//! Both kinds of source-level debug information survive linking, and go when they are stripped.

use stagelink_testkit::{assemble_for, assert_valid, compile_with, disassemble};

use super::{LIGHT, round_trip};
use crate::Options;

/// As DXC writes it: a struct that lists its member ahead of time, a helper that is inlined, and a dead output.
const OPENCL: &str = r#"OpCapability Shader
    %debug = OpExtInstImport "OpenCL.DebugInfo.100"
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %main "main" %in %position %unread
    %file = OpString "a.hlsl"
    %name = OpString "name"
    OpDecorate %in Location 0
    OpDecorate %unread Location 0
    OpDecorate %position BuiltIn Position
    %void = OpTypeVoid
    %float = OpTypeFloat 32
    %vec4 = OpTypeVector %float 4
    %uint = OpTypeInt 32 0
    %bits = OpConstant %uint 32
    %input = OpTypePointer Input %vec4
    %output = OpTypePointer Output %vec4
    %local = OpTypePointer Function %vec4
    %plain = OpTypeFunction %void
    %unary = OpTypeFunction %vec4 %local
    %in = OpVariable %input Input
    %position = OpVariable %output Output
    %unread = OpVariable %output Output
    %source = OpExtInst %void %debug DebugSource %file
    %unit = OpExtInst %void %debug DebugCompilationUnit 1 4 %source HLSL
    %d_float = OpExtInst %void %debug DebugTypeBasic %name %bits Float
    %d_vec4 = OpExtInst %void %debug DebugTypeVector %d_float 4
    %d_struct = OpExtInst %void %debug DebugTypeComposite %name Structure %source 1001 8 %unit %name %bits FlagIsPublic %d_member
    %d_member = OpExtInst %void %debug DebugTypeMember %name %d_vec4 %source 1002 9 %d_struct %bits %bits FlagIsPublic
    %d_type = OpExtInst %void %debug DebugTypeFunction FlagIsPublic %d_vec4 %d_struct
    %d_twice = OpExtInst %void %debug DebugFunction %name %d_type %source 1005 1 %unit %name FlagIsPublic 6 %twice
    %d_main = OpExtInst %void %debug DebugFunction %name %d_type %source 1009 1 %unit %name FlagIsPublic 10 %main
    %d_x = OpExtInst %void %debug DebugLocalVariable %name %d_vec4 %source 1005 20 %d_twice FlagIsLocal 1
    %d_y = OpExtInst %void %debug DebugLocalVariable %name %d_vec4 %source 1010 4 %d_main FlagIsLocal
    %d_unread = OpExtInst %void %debug DebugGlobalVariable %name %d_vec4 %source 1003 1 %unit %name %unread FlagIsDefinition
    %piece = OpExtInst %void %debug DebugOperation BitPiece 0 1032
    %part = OpExtInst %void %debug DebugExpression %piece
    %whole = OpExtInst %void %debug DebugExpression
    %main = OpFunction %void None %plain
    %1 = OpLabel
    %2 = OpExtInst %void %debug DebugScope %d_main
    %y = OpVariable %local Function
    %3 = OpExtInst %void %debug DebugDeclare %d_y %y %whole
    OpLine %file 11 3
    %4 = OpLoad %vec4 %in
    OpStore %y %4
    %5 = OpFunctionCall %vec4 %twice %y
    OpStore %position %5
    OpStore %unread %4
    OpReturn
    OpFunctionEnd
    %twice = OpFunction %vec4 None %unary
    %x = OpFunctionParameter %local
    %6 = OpLabel
    %7 = OpExtInst %void %debug DebugScope %d_twice
    %8 = OpExtInst %void %debug DebugDeclare %d_x %x %whole
    %9 = OpLoad %vec4 %x
    %10 = OpFAdd %vec4 %9 %9
    OpReturnValue %10
    OpFunctionEnd"#;

fn link(words: &[u32], strip: bool) -> String {
    let linked = crate::link([words], &Options { strip, no_fragment: true, ..Options::default() }).unwrap();
    assert_eq!((linked.report.after().slots, &linked.report.warnings[..]), (0, &[][..]));
    assert_valid(&linked.modules[0]);
    disassemble(&round_trip(&linked.modules[0]))
}

#[test]
fn opencl_debug_information_is_carried_through_linking() {
    let words = assemble_for("vulkan1.0", OPENCL);
    assert_valid(&words);
    round_trip(&words);
    let text = link(&words, false);
    for part in ["OpenCL.DebugInfo.100", " 1001 8 ", " 1002 9 ", "BitPiece 0 1032", "DebugInlinedAt", "DebugValue"] {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
    assert!(!text.contains("OpFunctionCall") && !text.contains("%uint 1001"), "{text}");
}

#[test]
fn stripping_leaves_no_trace_of_either_kind() {
    for words in [assemble_for("vulkan1.0", OPENCL), compile_with("frag", LIGHT, &["-V", "-gVS"])] {
        let text = link(&words, true);
        assert!(["Debug", "OpExtension", "OpString"].iter().all(|part| !text.contains(part)), "{text}");
    }
}

#[test]
fn stripping_keeps_what_printf_needs() {
    let source = "#version 450\n#extension GL_EXT_debug_printf : require\nvoid main() { debugPrintfEXT(\"a\"); }";
    let text = link(&compile_with("vert", source, &["-V", "-gVS"]), true);
    assert!(text.contains("SPV_KHR_non_semantic_info") && !text.contains("DebugInfo"), "{text}");
}
