//! Every kind of stage is run, whether its pipeline is whole or not.

use stagelink_testkit::join;
use stagelink_verify::Verdict::{Different, Same};
use stagelink_verify::{Options, Shader};

use crate::pipelines::{FRAGMENT, VERIFIER, VERTEX, edited, expect, expect_with, modules, notices, options};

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
    notices(&[VERTEX, CONTROL, EVALUATION, FRAGMENT], "b = a_in[3]", "b = a_in[2]", "in colour 0");
}

#[test]
fn geometry_and_its_layers() {
    notices(&[VERTEX, GEOMETRY, FRAGMENT], "gl_PrimitiveIDIn % 4", "gl_PrimitiveIDIn % 3", "pixels differ");
}

#[test]
fn task_and_mesh() {
    notices(&[TASK, MESH, FRAGMENT], "shade = 0.5", "shade = 0.6", "in colour 0");
}

#[test]
fn compute() {
    notices(&[COMPUTE], "*= 3", "*= 3.003", "of set 0 binding 0 differ");
    expect(&[COMPUTE], &[("count, 1", "count, 2")], Different, "at byte 0");
}

#[test]
fn a_stage_alone_is_fed_and_shown_by_stand_ins() {
    notices(&[VERTEX], "extra.wzyx", "extra.wzxy", "in colour");
    notices(
        &[&VERTEX.replace("gl_Position = projection * vec4(position, 1);", "")],
        "extra.wzyx",
        "extra.wzxy",
        "in colour",
    );
    notices(&[CONTROL], "b = a_in[3]", "b = a_in[2]", "in colour");
    notices(&[EVALUATION], "a_in[2]", "a_in[1]", "in colour");
    notices(&[GEOMETRY], "b = a_in[1]", "b = a_in[0]", "in colour");
    notices(&[TASK, MESH], "vec4(i)", "vec4(2 * i)", "in colour");
    notices(&[FRAGMENT], "2 * b", "2 * b.yxzw", "in colour");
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
    notices(&[vertex], "position.xy * 9", "position.xx * 9", "in colour");
    notices(&[fragment], "wide.z", "wide.y", "in colour");
}

#[test]
fn without_a_fragment_stage_only_depth_counts() {
    let depth_pass = options(|o| o.no_fragment = true);
    expect_with(&depth_pass, &[VERTEX], &[("extra.wzyx", "extra")], Same, "pixels");
    expect_with(&depth_pass, &[VERTEX], &[("vec4(position, 1)", "vec4(position, 1.5)")], Different, "in depth");
}

#[test]
fn point_sizes_samples_and_views_show() {
    let vertex = VERTEX.replace("a = extra", "gl_PointSize = 3; a = extra");
    notices(&[&vertex, FRAGMENT], "gl_PointSize = 3", "gl_PointSize = 2", "as points");
    let fragment = FRAGMENT.replace("in vec4 a", "centroid in vec4 a");
    notices(&[VERTEX, &fragment], "centroid", "", "four samples");
    let vertex =
        VERTEX.replacen('\n', "\n#extension GL_EXT_multiview : require\n", 1).replace("position.x", "gl_ViewIndex");
    notices(&[&vertex, FRAGMENT], "gl_ViewIndex", "gl_ViewIndex / 2", "in colour 0");
}

#[test]
fn transform_feedback() {
    let vertex = VERTEX.replace("location = 1) out", "location = 1, xfb_buffer = 1, xfb_offset = 0) out");
    notices(&[&vertex, &FRAGMENT.replace(" + 2 * b", "")], "extra.wzyx", "extra", "of transform feedback differ");
}

#[test]
fn one_module_may_hold_several_stages_and_pipelines() {
    let sources = [VERTEX, FRAGMENT, COMPUTE];
    let [before, after] = [modules(&sources), modules(&edited(&sources, &[("*= 3", "*= 4")]))].map(|all| join(&all));
    let outcome = VERIFIER.compare([&before], [&after], &Options::default()).unwrap();
    assert!(outcome.verdict == Different && outcome.detail.starts_with("comp"), "{outcome}");
    let swapped: Vec<u32> = before.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(VERIFIER.compare([Shader::new(&swapped)], [&before], &Options::default()).unwrap().verdict, Same);
}
