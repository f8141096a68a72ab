//! What the final form of small shaders must hold. Each was once otherwise.

use stagelink::backend::{self, Shader, Target};
use stagelink::io;
use stagelink::ir::{Io, Op, Space};
use stagelink_verify::Verdict;

use super::{count, finished, glsl, validating, verdict};

fn stores(shader: &Shader) -> Vec<Io> {
    let module = shader.module();
    module.func_insts(shader.function()).filter_map(|inst| module.io(inst)).filter(|io| io.value.is_some()).collect()
}

const FRAGMENT: &str = "layout(location = 0) in vec4 a; layout(location = 0) out vec4 c; void main() { c = a; }";

#[test]
fn captures_are_the_same_in_slots() {
    let vertex = "
        layout(location = 0) in vec4 p;
        layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out vec4 a;
        layout(location = 2, xfb_buffer = 1, xfb_offset = 0) out vec4 b;
        layout(location = 3, xfb_buffer = 1, xfb_offset = 16) out dvec3 d;
        out gl_PerVertex { layout(xfb_buffer = 0, xfb_offset = 16) vec4 gl_Position; };
        void main() { gl_Position = p; a = p * 2.0; b = p * 3.0; d = dvec3(p); }";
    let words_of = |shader: &Shader| {
        let captures = shader.info().captures.into_iter();
        let mut words: Vec<(u32, u32, u32)> = captures
            .flat_map(|it| {
                (0..it.bytes / 4).map(move |word| (it.capture.buffer, it.capture.stride, it.capture.offset + 4 * word))
            })
            .collect();
        words.sort_unstable();
        words
    };
    let expected: Vec<_> = (0..8).map(|word| (0, 32, 4 * word)).chain((0..10).map(|word| (1, 40, 4 * word))).collect();
    assert_eq!(words_of(&super::preprocessed(&[("vert", vertex)], &Target::scalar())[0]), expected);
    for target in [Target::scalar(), Target::vec4(), Target::minimal()] {
        let shaders = finished(&[("vert", vertex), ("frag", FRAGMENT)], &target);
        assert_eq!(words_of(&shaders[0]), expected);
        let first = stores(&shaders[0]).into_iter().find(|io| (io.location, io.component) == (2, 0)).unwrap();
        let capture = io::capture(shaders[0].module(), shaders[0].function(), &first).unwrap();
        assert_eq!((capture.buffer, capture.offset), (0, 0));
    }
}

#[test]
fn nothing_is_fused_on_the_way_to_an_invariant_position() {
    let vertex = "
        layout(location = 0) in vec4 a; layout(location = 1) in vec4 b; layout(location = 0) out vec4 p;
        void main() { p = (a * 1.1) * 3.3 + b; }";
    let geometry = "
        layout(points) in; layout(points, max_vertices = 1) out; layout(location = 0) in vec4 p[]; invariant gl_Position;
        void main() { gl_Position = p[0]; EmitVertex(); }";
    let shaders = finished(&[("vert", vertex), ("geom", geometry)], &Target::vec4());
    let total = |op: Op| shaders.iter().map(|shader| count(shader, op)).sum::<usize>();
    assert_eq!((total(Op::Fma), total(Op::FAdd)), (0, 1));
}

#[test]
fn an_output_that_is_read_back_is_stored_once_and_whole() {
    let vertex = "
        layout(location = 0) in vec4 p; layout(location = 0) out vec4 a; layout(binding = 0) uniform U { int n; };
        void main() { gl_Position = p; a = p; for (int i = 0; i < n; i++) a.y += sin(a.x); }";
    let fragment = FRAGMENT.replace("c = a;", "c = a; if (a.w > 0.5) c.rgb = pow(c.rgb, vec3(2.2)); c.a *= 0.5;");
    for (source, outputs) in [(("vert", vertex), 2), (("frag", &fragment), 1)] {
        let shader = finished(&[source], &Target::vec4()).remove(0);
        assert_eq!(count(&shader, Op::LoadOutput), 0);
        assert_eq!(stores(&shader).iter().map(|io| io.mask).collect::<Vec<_>>(), vec![15; outputs]);
    }
}

#[test]
fn a_lane_that_is_never_written_is_not_stored() {
    let shader = finished(&[("frag", &FRAGMENT.replace("c = a;", "c.xz = a.xy;"))], &Target::vec4()).remove(0);
    assert_eq!(stores(&shader).iter().map(|io| io.mask).collect::<Vec<_>>(), [0b101]);
    assert!(!shader.module().to_string().contains("unwritten"));
}

#[test]
fn specialization_decides_the_workgroup_size() {
    let source = "layout(local_size_x_id = 0) in; layout(binding = 0) buffer S { uint o[]; }; void main() { o[gl_GlobalInvocationID.x] = 1u; }";
    let for_vulkan_1_3 = stagelink_testkit::compile_with(
        "comp",
        &format!("#version 460\n{source}"),
        &["-V", "--target-env", "vulkan1.3"],
    );
    for words in [glsl("comp", source), for_vulkan_1_3] {
        let mut shader = Shader::read(&words).unwrap().remove(0);
        shader.specialize(0, 64);
        backend::preprocess(&mut shader, &Target::scalar()).unwrap();
        assert_eq!(shader.info().workgroup_size, Some([64, 1, 1]));
        assert!(shader.module().to_string().contains("LocalSize 64 1 1"));
    }
}

#[test]
fn every_expression_of_specialization_constants_folds() {
    let source = "
        layout(constant_id = 0) const int A = -7; layout(constant_id = 1) const int Z = 0;
        layout(binding = 0) buffer Data { int o[]; };
        const int M = A % 3; const int Q = Z != 0 ? 100 / Z : 5; const int S = (1 << A) + 1;
        void main() { o[0] = M; o[2] = Q; o[4] = S; }";
    let shader = finished(&[("comp", source)], &Target::scalar()).remove(0);
    let module = shader.module();
    let stored =
        module.func_insts(shader.function()).filter_map(|inst| module.constant_bits(module.access(inst)?.value?));
    assert_eq!(stored.collect::<Vec<_>>(), [2, 5, 1]);
}

#[test]
fn tessellation_levels_are_merged_once_they_share_a_slot() {
    let control = "
        layout(vertices = 3) out;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_TessLevelOuter[0] = 1.0; gl_TessLevelOuter[1] = 2.0; gl_TessLevelOuter[2] = 3.0; gl_TessLevelInner[0] = 4.0;
        }";
    let evaluation = "
        layout(triangles) in; layout(location = 0) out vec4 a;
        void main() {
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
            a = fract(gl_TessCoord.xyzx * gl_TessCoord.yzxx * 5.0);
        }";
    let vertex = "layout(location = 0) in vec4 p; void main() { gl_Position = p; }";
    let sources = [("vert", vertex), ("tesc", control), ("tese", evaluation), ("frag", FRAGMENT)];
    let shaders = finished(&sources, &validating(Target::vec4()));
    assert_eq!(stores(&shaders[1]).iter().filter(|io| io.location == 0).map(|io| io.mask).collect::<Vec<_>>(), [15]);
    assert_eq!(verdict(&sources, &shaders), Verdict::Same);
}

#[test]
fn a_table_is_kept_once_and_read_with_one_load() {
    let entries: Vec<String> = (0..64).map(|index| format!("vec2({index}, 0.5)")).collect();
    let source = format!(
        "layout(location = 1) flat in ivec3 n; layout(location = 0) out vec4 c;
        const vec2 K[64] = vec2[]({});
        vec2 look_up(int index) {{ return K[index]; }}
        void main() {{ c = vec4(look_up(n.x) + look_up(n.y), K[n.z]); }}",
        entries.join(", ")
    );
    assert_eq!(finished(&[("frag", &source)], &Target::scalar())[0].statistics().scratch_bytes, 512);
    let shader = finished(&[("frag", &source)], &Target::minimal()).remove(0);
    let accesses = shader.module().func_insts(shader.function()).filter_map(|inst| shader.module().access(inst));
    assert_eq!(accesses.map(|access| access.space).collect::<Vec<_>>(), [Space::ConstantData; 3]);
    let data = shader.constant_data();
    assert_eq!((data.len(), &data[8..12], shader.statistics().scratch_bytes), (512, &1.0_f32.to_le_bytes()[..], 0));
    assert!(shader.module().to_string().contains(" 63u"), "the index is clamped");
}

#[test]
fn an_aligned_load_is_not_shrunk_into_two() {
    let source = "layout(binding = 0) uniform U { vec4 q; }; void main() { gl_Position = vec4(q.yzw, 1); }";
    assert_eq!(count(&finished(&[("vert", source)], &Target::vec4())[0], Op::LoadConstant), 1);
}

#[test]
fn a_pointer_in_a_loop_takes_scalar_registers() {
    let source = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference, std430) buffer Node;
        layout(buffer_reference, std430) buffer Node { Node next; uint value; };
        layout(push_constant) uniform P { Node head; };
        void main() { Node node = head; for (int i = 0; i < int(head.value); i++) node = node.next; node.value = 1u; }";
    for target in [Target::scalar(), Target::minimal()] {
        let shader = finished(&[("comp", source)], &target).remove(0);
        let module = shader.module();
        let registers = module.func_insts(shader.function()).filter(|&inst| module.op(inst) == Op::Register);
        assert_eq!(registers.map(|register| module.byte_size(module.ty(register))).collect::<Vec<_>>(), [4; 3]);
    }
}
