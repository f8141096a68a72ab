//! Modules that are made to crash, hang or exhaust a linker. A test thread's stack is small, which is the point.

use stagelink::{ErrorKind, MAX_MODULE_BYTES, Options, link};
use stagelink_testkit::{assemble, assert_valid, compile, disassemble, instructions};

/// A vertex shader that stores `%result`, which `body` defines from `%input`.
fn vertex(declarations: &str, functions: &str, body: &str) -> Vec<u32> {
    assemble(&format!(
        "OpCapability Shader
         OpMemoryModel Logical GLSL450
         OpEntryPoint Vertex %main \"main\" %in %out
         OpDecorate %in Location 0
         OpDecorate %out Location 0
         %void = OpTypeVoid
         %bool = OpTypeBool
         %float = OpTypeFloat 32
         %uint = OpTypeInt 32 0
         %vec2 = OpTypeVector %float 2
         %entry = OpTypeFunction %void
         %unary = OpTypeFunction %float %float
         %one = OpConstant %float 1
         %zero = OpConstant %uint 0
         %in_pointer = OpTypePointer Input %float
         %out_pointer = OpTypePointer Output %float
         %in = OpVariable %in_pointer Input
         %out = OpVariable %out_pointer Output
         {declarations}
         {functions}
         %main = OpFunction %void None %entry
         %start = OpLabel
         {}
         OpStore %out %result
         OpReturn
         OpFunctionEnd",
        if body.contains("%input =") { body.to_owned() } else { format!("%input = OpLoad %float %in\n{body}") }
    ))
}

fn fragment() -> Vec<u32> {
    compile(
        "frag",
        "#version 460\nlayout(location = 0) in float v; layout(location = 0) out float c; void main() { c = v; }",
    )
}

fn repeat(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}

/// `%f0` to `%f{depth}`, of which each calls the one before it `calls` times.
fn call_chain(depth: usize, calls: usize) -> Vec<u32> {
    let function = |index: usize, body: String| {
        format!(
            "%f{index} = OpFunction %float None %unary\n%v{index}_0 = OpFunctionParameter %float\n%l{index} = OpLabel\n{body}\nOpFunctionEnd\n"
        )
    };
    let leaf = function(0, "%square = OpFMul %float %v0_0 %v0_0\nOpReturnValue %square".into());
    let callers = repeat(depth, |callee, own| {
        let body = repeat(calls, |a, b| format!("%v{own}_{b} = OpFunctionCall %float %f{callee} %v{own}_{a}"));
        function(own, format!("{body}OpReturnValue %v{own}_{calls}"))
    });
    vertex("", &(leaf + &callers), &format!("%result = OpFunctionCall %float %f{depth} %input"))
}

/// Links, and checks that the vertex stage did not grow past `most` instructions.
fn linked_within(vertex: Vec<u32>, most: usize) -> Vec<u32> {
    let result = link(&[vertex, fragment()], &Options::default()).unwrap().modules.swap_remove(0);
    let count = instructions(&result).count();
    assert!(count <= most, "{count} instructions");
    result
}

fn refusal(vertex: Vec<u32>) -> ErrorKind {
    let error = link(&[vertex, fragment()], &Options::default()).unwrap_err();
    assert_eq!((error.input(), error.to_string().lines().count()), (Some(0), 1), "{error}");
    error.kind()
}

const COPY: &str = "%result = OpCopyObject %float %input";

#[test]
fn refuses_what_is_past_a_limit() {
    let mut huge_bound = vertex("", "", COPY);
    huge_bound[3] = 4_000_000_000;
    assert_eq!(refusal(huge_bound), ErrorKind::Limit);
    let mut huge_module = vec![0; MAX_MODULE_BYTES / 4 + 1];
    huge_module[..5].copy_from_slice(&vertex("", "", COPY)[..5]);
    assert_eq!(refusal(huge_module), ErrorKind::Limit);
}

#[test]
fn refuses_undefined_cyclic_and_mistyped_operands() {
    let recursion = "%f = OpFunction %float None %unary\n%p = OpFunctionParameter %float\n%l = OpLabel
                     %r = OpFunctionCall %float %f %p\nOpReturnValue %r\nOpFunctionEnd";
    for (declarations, functions, body) in [
        ("", "", "%result = OpFNegate %float %nowhere"),
        ("", "", "%result = OpFNegate %float %result"),
        ("", "", "%a = OpFNegate %float %result\n%result = OpFNegate %float %a"),
        ("%s = OpTypeStruct %s", "", COPY),
        ("%a = OpTypeArray %b %zero\n%b = OpTypeArray %a %zero", "", COPY),
        ("%c = OpConstantComposite %vec2 %c %c", "", COPY),
        ("", recursion, "%result = OpFunctionCall %float %f %input"),
        ("", "", "%result = OpFunctionCall %float %one %input"),
        ("", "", "%result = OpFAdd %float %input %float"),
        ("", "", "%result = OpFAdd %float %input %main"),
        ("", "", "%result = OpFAdd %float %input %in"),
        ("", "", "%result = OpLoad %float %one"),
        ("", "", "%result = OpCompositeExtract %float %input 7"),
        ("", "", "%p = OpAccessChain %in_pointer %in %zero\n%result = OpLoad %float %p"),
        ("", "", "%result = OpCompositeConstruct %vec2 %input %input"),
    ] {
        println!("{declarations} {body}");
        assert_eq!(refusal(vertex(declarations, functions, body)), ErrorKind::Invalid);
    }
}

#[test]
fn takes_a_module_of_64_mib() {
    let mut module = vertex("", "", COPY);
    let at = 5 + instructions(&module).take(3).map(|(_, operands)| 1 + operands.len()).sum::<usize>();
    let mut source_extension = vec![0x6161_6161; 0x8000];
    (source_extension[0], source_extension[0x7fff]) = (0x8000 << 16 | 4, 0);
    module.splice(at..at, source_extension.repeat(512));
    assert!(module.len() * 4 > 64 << 20);
    linked_within(module, 600);
}

#[test]
fn a_call_graph_that_doubles_at_each_level_does_not_explode() {
    assert_valid(&linked_within(call_chain(60, 2), 300_000));
}

#[test]
fn long_chains_need_no_stack() {
    linked_within(call_chain(5_000, 1), 40_000);
    let sums = repeat(50_000, |a, b| format!("%s{b} = OpFAdd %float %s{a} %input"));
    let body = format!("%s0 = OpFNegate %float %input\n{sums}%result = OpFNegate %float %s50000");
    linked_within(vertex("", "", &body), 51_000);
    let constants = repeat(50_000, |a, b| format!("%k{b} = OpSpecConstantOp %uint IAdd %k{a} %k0"));
    let declarations = format!("%k0 = OpSpecConstant %uint 1\n{constants}");
    linked_within(vertex(&declarations, "", "%result = OpConvertUToF %float %k50000"), 51_000);
}

#[test]
fn branches_nest_as_deep_as_spirv_allows() {
    let down = repeat(1023, |a, b| {
        format!("OpSelectionMerge %m{a} None\nOpBranchConditional %c %t{b} %m{a}\n%t{b} = OpLabel\nOpStore %out %one")
    });
    let up = repeat(1023, |a, _| format!("OpBranch %m{0}\n%m{0} = OpLabel", 1022 - a));
    let body = format!("%c = OpFOrdLessThan %bool %input %one\n{down}{up}{COPY}");
    linked_within(vertex("", "", &body), 10_000);
}

#[test]
fn nested_constant_loops_do_not_explode() {
    let loops = repeat(24, |a, _| format!("for (int i{a} = 0; i{a} < 3; i{a}++)"));
    let source = format!(
        "#version 460\nlayout(location = 0) in float a; layout(location = 0) out float v;
         void main() {{ float x[3] = float[](a, a, a); {loops} x[i23] = sin(x[i0] + x[i11]); v = x[1]; }}"
    );
    assert_valid(&linked_within(compile("vert", &source), 100_000));
}

#[test]
fn huge_types_are_not_taken_apart() {
    let doubling = repeat(40, |a, b| format!("%t{b} = OpTypeArray %t{a} %two"));
    let deep = repeat(20_000, |a, b| format!("%t{b} = OpTypeArray %t{a} %unit"));
    let wide = "%length = OpConstant %uint 4000000000\n%t1 = OpTypeArray %t0 %length".to_owned();
    for (types, top) in [(doubling, 40), (deep, 20_000), (wide, 1)] {
        let declarations = format!(
            "%unit = OpConstant %uint 1\n%two = OpConstant %uint 2\n%t0 = OpTypeVector %float 4\n{types}
             %whole = OpTypePointer Function %t{top}\n%part = OpTypePointer Function %t{}\n%null = OpConstantNull %t{top}",
            top - 1
        );
        let body = format!(
            "%a = OpVariable %whole Function %null\n%b = OpVariable %whole Function\n%input = OpLoad %float %in
             OpCopyMemory %b %a\n%p = OpAccessChain %part %b %zero\n%q = OpAccessChain %part %a %zero\nOpCopyMemory %q %p\n{COPY}"
        );
        // Past SPIR-V's limit on nesting, a refusal is as good as a result.
        match link(&[vertex(&declarations, "", &body), fragment()], &Options::default()) {
            Ok(linked) => assert!(instructions(&linked.modules[0]).count() < 50_000),
            Err(error) => assert_eq!((error.kind(), top), (ErrorKind::Limit, 20_000), "{error}"),
        }
    }
}

#[test]
fn a_huge_varying_is_left_alone_or_refused() {
    let template = compile(
        "vert",
        "#version 460\nlayout(location = 0) out float v; layout(location = 1) out vec4 big[77];
         void main() { v = gl_VertexIndex; big[gl_VertexIndex] = vec4(1); }",
    );
    for length in [100_000, 1 << 30, u32::MAX] {
        let mut vertex = template.clone();
        let constant = vertex.windows(4).position(|words| words[0] == 4 << 16 | 43 && words[3] == 77).unwrap();
        vertex[constant + 3] = length;
        match link(&[vertex, fragment()], &Options::default()) {
            Ok(linked) => assert!(linked.modules[0].len() < 10_000),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Limit, "{error}"),
        }
    }
}

#[test]
fn a_wide_and_deep_varying_can_be_indexed_at_run_time() {
    let structs = repeat(25, |a, b| format!("struct S{b} {{ S{a} s; }};"));
    let members = repeat(700, |a, _| format!("S25 m{a};"));
    let source = format!(
        "#version 460\nstruct S0 {{ float f; }}; {structs} struct Wide {{ {members} }};
         layout(location = 0) out float v; layout(location = 1) out Wide big[1];
         void main() {{ v = gl_VertexIndex; big[gl_VertexIndex].m9{}.f = 1; }}",
        ".s".repeat(25)
    );
    assert_valid(&linked_within(compile("vert", &source), 100));
}

#[test]
fn a_copy_from_an_untyped_pointer_to_an_output_stays() {
    let stage = assemble(
        "OpCapability Shader
         OpCapability UntypedPointersKHR
         OpExtension \"SPV_KHR_untyped_pointers\"
         OpMemoryModel Logical GLSL450
         OpEntryPoint Vertex %main \"main\" %out %buffer
         OpDecorate %out Location 0
         OpDecorate %block Block
         OpMemberDecorate %block 0 Offset 0
         OpDecorate %buffer DescriptorSet 0
         OpDecorate %buffer Binding 0
         %void = OpTypeVoid
         %float = OpTypeFloat 32
         %entry = OpTypeFunction %void
         %block = OpTypeStruct %float
         %untyped = OpTypeUntypedPointerKHR StorageBuffer
         %out_pointer = OpTypePointer Output %float
         %out = OpVariable %out_pointer Output
         %buffer = OpUntypedVariableKHR %untyped StorageBuffer %block
         %main = OpFunction %void None %entry
         %start = OpLabel
         OpCopyMemory %out %buffer
         OpReturn
         OpFunctionEnd",
    );
    assert_valid(&stage);
    let linked = linked_within(stage, 100);
    assert_valid(&linked);
    assert!(disassemble(&linked).contains("OpCopyMemory"));
}

#[test]
fn a_block_that_mixes_built_ins_with_other_members_is_no_internal_error() {
    let source = "#version 460\nlayout(location = 0) out float v; void main() { v = 1; gl_Position = vec4(1); }";
    let text = disassemble(&compile("vert", source));
    assert!(text.contains("1 BuiltIn PointSize"));
    for decoration in ["1 RelaxedPrecision", "1 Location 5"] {
        let answer =
            link(&[assemble(&text.replace("1 BuiltIn PointSize", decoration)), fragment()], &Options::default());
        assert_ne!(answer.err().map(|error| error.kind()), Some(ErrorKind::Internal));
    }
}

#[test]
fn a_string_ends_at_its_first_zero_byte() {
    let mut module = vertex("", "", COPY);
    let name = module.iter().position(|&word| word == u32::from_le_bytes(*b"main")).unwrap();
    module[name + 1] = u32::from_le_bytes(*b"\0abc");
    assert_eq!(link(&[module, fragment()], &Options::default()).unwrap().report.stages[0].entry, "main");
}
