//! Every kind of stage is run, whether its pipeline is whole or not.

use stagelink_testkit::join;
use stagelink_verify::Verdict::{Different, Same};
use stagelink_verify::{Options, Shader};

use crate::pipelines::{
    FRAGMENT, INTERPRETER, VERTEX, both_notice, edited, expect, expect_with, modules, notices, options,
};

const CONTROL: &str = "tesc
    layout(vertices = 4) out;
    layout(location = 0) in vec4 a_in[]; layout(location = 0) out vec4 a[]; layout(location = 1) patch out vec4 b;
    void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        a[gl_InvocationID] = a_in[gl_InvocationID]; b = a_in[3];
        gl_TessLevelOuter = float[](2, 2, 2, 2); gl_TessLevelInner = float[](2, 2);
    }";

const EVALUATION: &str = "tese
    layout(quads) in;
    layout(location = 0) in vec4 a_in[]; layout(location = 1) patch in vec4 b_in;
    layout(location = 0) out vec4 a; layout(location = 1) out vec4 b;
    void main() {
        vec2 t = gl_TessCoord.xy;
        gl_Position = mix(mix(gl_in[0].gl_Position, gl_in[1].gl_Position, t.x), mix(gl_in[3].gl_Position, gl_in[2].gl_Position, t.x), t.y);
        a = mix(a_in[0], a_in[2], t.x); b = b_in;
    }";

const GEOMETRY: &str = "geom
    layout(lines) in; layout(triangle_strip, max_vertices = 3) out;
    layout(location = 0) in vec4 a_in[]; layout(location = 0) out vec4 a; layout(location = 1) out vec4 b;
    void main() {
        for (int i = 0; i < 3; i++) {
            gl_Position = gl_in[i % 2].gl_Position + vec4(0.3, 0.2, 0, 0) * (i / 2);
            a = a_in[i % 2]; b = a_in[1]; gl_Layer = gl_PrimitiveIDIn % 4; EmitVertex();
        }
    }";

const TASK: &str = "task
    #extension GL_EXT_mesh_shader : require
    taskPayloadSharedEXT float shade;
    void main() { shade = 0.5; EmitMeshTasksEXT(1, 1, 1); }";

const MESH: &str = "mesh
    #extension GL_EXT_mesh_shader : require
    layout(triangles, max_vertices = 3, max_primitives = 1) out;
    taskPayloadSharedEXT float shade;
    layout(location = 0) out vec4 a[]; layout(location = 1) out vec4 b[];
    void main() {
        SetMeshOutputsEXT(3, 1);
        for (int i = 0; i < 3; i++) { gl_MeshVerticesEXT[i].gl_Position = vec4(i & 1, i >> 1, 0, 1); a[i] = vec4(i); b[i] = vec4(shade); }
        gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
    }";

const COMPUTE: &str = "comp
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer Data { uint count; float values[]; };
    void main() { values[gl_GlobalInvocationID.x + 32 * gl_WorkGroupID.y] *= 3; atomicAdd(count, 1); }";

#[test]
fn tessellation() {
    both_notice(&[VERTEX, CONTROL, EVALUATION, FRAGMENT], "b = a_in[3]", "b = a_in[2]", "colour.");
}

#[test]
fn geometry_and_its_layers() {
    both_notice(&[VERTEX, GEOMETRY, FRAGMENT], "gl_PrimitiveIDIn % 4", "gl_PrimitiveIDIn % 3", "Layer of vertex");
}

#[test]
fn task_and_mesh() {
    both_notice(&[TASK, MESH, FRAGMENT], "shade = 0.5", "shade = 0.6", "colour.");
}

#[test]
fn compute() {
    both_notice(&[COMPUTE], "*= 3", "*= 3.003", "stored in values[");
    expect(&[COMPUTE], &[("count, 1", "count, 2")], Different, "stored in count");
}

#[test]
fn a_stage_alone_is_fed_and_shown() {
    both_notice(&[VERTEX], "extra.wzyx", "extra.wzxy", " was ");
    both_notice(
        &[&VERTEX.replace("gl_Position = projection * vec4(position, 1);", "")],
        "extra.wzyx",
        "extra.wzxy",
        " was ",
    );
    both_notice(&[CONTROL], "b = a_in[3]", "b = a_in[2]", " was ");
    both_notice(&[EVALUATION], "a_in[2]", "a_in[1]", " was ");
    both_notice(&[GEOMETRY], "b = a_in[1]", "b = a_in[0]", " was ");
    both_notice(&[TASK, MESH], "vec4(i)", "vec4(2 * i)", " was ");
    both_notice(&[FRAGMENT], "2 * b", "2 * b.yxzw", " was ");
}

#[test]
fn stand_ins_carry_every_type() {
    let vertex = "vert
        layout(location = 0) in vec4 position;
        layout(location = 0) out dvec3 wide; layout(location = 2, component = 1) out ivec2 whole; layout(location = 3) out mat2 turn;
        void main() { gl_Position = position; wide = position.xyz; whole = ivec2(position.xy * 9); turn = mat2(position); }";
    let fragment = "frag
        layout(location = 0) flat in dvec3 wide; layout(location = 2, component = 1) flat in ivec2 whole;
        layout(location = 3) in mat2 turn; layout(location = 0) out vec4 colour;
        void main() { colour = vec4(wide.z, whole.y, turn[1]); }";
    both_notice(&[vertex], "position.xy * 9", "position.xx * 9", " was ");
    both_notice(&[fragment], "wide.z", "wide.y", " was ");
}

#[test]
fn without_a_fragment_stage_only_positions_count() {
    let depth_pass = options(|o| o.no_fragment = true);
    expect_with(&depth_pass, &[VERTEX], &[("extra.wzyx", "extra")], Same, "values");
    expect_with(&depth_pass, &[VERTEX], &[("vec4(position, 1)", "vec4(position, 1.5)")], Different, "Position.");
}

#[test]
fn point_sizes_samples_and_views_show() {
    let vertex = VERTEX.replace("a = extra", "gl_PointSize = 3; a = extra");
    both_notice(&[&vertex, FRAGMENT], "gl_PointSize = 3", "gl_PointSize = 2", "PointSize");
    let fragment = FRAGMENT.replace("in vec4 a", "centroid in vec4 a");
    both_notice(&[VERTEX, &fragment], "centroid", "", "colour.");
    let vertex =
        VERTEX.replacen('\n', "\n#extension GL_EXT_multiview : require\n", 1).replace("position.x", "gl_ViewIndex");
    both_notice(&[&vertex, FRAGMENT], "gl_ViewIndex", "gl_ViewIndex / 2", "colour.");
}

#[test]
fn transform_feedback() {
    let vertex = VERTEX.replace("location = 1) out", "location = 1, xfb_buffer = 1, xfb_offset = 0) out");
    both_notice(&[&vertex, &FRAGMENT.replace(" + 2 * b", "")], "extra.wzyx", "extra", "in transform feedback buffer 1");
}

#[test]
fn one_module_may_hold_several_stages_and_pipelines() {
    let sources = [VERTEX, FRAGMENT, COMPUTE];
    let [before, after] = [modules(&sources), modules(&edited(&sources, &[("*= 3", "*= 4")]))].map(|all| join(&all));
    let outcome = INTERPRETER.compare([&before], [&after], &Options::default()).unwrap();
    assert!(outcome.verdict == Different && outcome.detail.starts_with("comp"), "{outcome}");
    let swapped: Vec<u32> = before.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(INTERPRETER.compare([Shader::new(&swapped)], [&before], &Options::default()).unwrap().verdict, Same);
}

#[test]
fn invocations_of_a_workgroup_meet_at_barriers() {
    let compute = "comp layout(local_size_x = 4, local_size_y = 3) in;
        layout(binding = 0) buffer B { uint x[]; }; shared uint s[12];
        void main() {
            uint i = gl_LocalInvocationIndex; s[i] = x[i] + gl_LocalInvocationID.y;
            for (uint k = 0; k < 2; k++) { barrier(); uint next = s[(i + 1) % 12]; barrier(); s[i] += next; }
            x[i] = s[i];
        }";
    notices(&[compute], "{ barrier(); uint", "{ uint", "stored in x[");
}

#[test]
fn subgroup_operations_see_the_invocations_that_are_with_them() {
    let compute = "comp
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 8) in; layout(binding = 0) buffer B { uint x[8]; };
        void main() { uint i = gl_LocalInvocationIndex, sum = 0; if (i % 2 == 0) sum = subgroupInclusiveAdd(i); x[i] = sum; }";
    expect(&[compute], &[("subgroupInclusiveAdd(i)", "i / 2 * (i / 2 + 1)")], Same, "values");
    expect(
        &[compute],
        &[("if (i % 2 == 0) sum = subgroupInclusiveAdd(i);", "sum = subgroupInclusiveAdd(i) * (1 - i % 2);")],
        Different,
        "x[2] was 2 and is now 3",
    );
}

#[test]
fn helpers_feed_derivatives_and_write_nothing() {
    let fragment = FRAGMENT.replacen('\n', "\n#extension GL_EXT_demote_to_helper_invocation : require\n", 1).replace(
        "void main() { colour = a + 2 * b;",
        "layout(binding = 1) buffer B { uint x; };
        void main() { if (int(gl_FragCoord.x) % 2 == 0) demote; x = 1; vec4 c = a + b; colour = dFdx(c);",
    );
    let sources = [VERTEX, &fragment];
    expect(&sources, &[("x = 1;", "x = helperInvocationEXT() ? 2 : 1;")], Same, "values");
    expect(&sources, &[("c = a + b", "c = helperInvocationEXT() ? a : a + b")], Different, "colour.");
    expect(&sources, &[("demote;", "{ if (a.x > 1e38) demote; else discard; }")], Different, "is now undefined");
}

#[test]
fn sixteen_bit_and_per_vertex_varyings() {
    let header = "\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n#extension GL_EXT_fragment_shader_barycentric : require\n";
    let vertex = VERTEX.replacen('\n', "\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n", 1);
    let vertex = vertex.replace("out vec4 a", "out f16vec4 a").replace("extra * tint", "f16vec4(extra * tint)");
    let fragment = FRAGMENT.replacen('\n', header, 1).replace("in vec4 a", "in f16vec4 a");
    let fragment =
        fragment.replace("in vec4 b", "pervertexEXT in vec4 b[]").replace("2 * b", "b[1] * gl_BaryCoordEXT.x");
    notices(&[&vertex, &fragment], "f16vec4(extra * tint)", "f16vec4(extra * tint * 1.001)", "colour.");
    notices(&[&vertex, &fragment], "b[1]", "b[2]", "colour.");
}

#[test]
fn only_the_levels_of_the_domain_count() {
    let last_level = [("float[](2, 2, 2, 2)", "float[](2, 2, 2, 3)")];
    expect(&[VERTEX, CONTROL, EVALUATION, FRAGMENT], &last_level, Different, "TessLevelOuter[3]");
    expect(&[VERTEX, CONTROL, &EVALUATION.replace("quads", "triangles"), FRAGMENT], &last_level, Same, "values");
}

#[test]
fn a_loop_does_not_change_the_order_of_atomics() {
    let compute = "comp layout(local_size_x = 4) in; layout(binding = 0) buffer B { uint next; uint x[]; };
        void main() { for (int i = 0; i < 2; i++) x[atomicAdd(next, 1) % 8] = gl_LocalInvocationIndex; barrier(); }";
    let unrolled = ("for (int i = 0; i < 2; i++)", "x[atomicAdd(next, 1) % 8] = gl_LocalInvocationIndex;");
    expect(&[compute], &[unrolled], Same, "values");
}
