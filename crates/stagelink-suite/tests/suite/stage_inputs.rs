//! The back end's slot maps and its passes on stage inputs, written back to SPIR-V and drawn.
//!
//! A pass that changes the picture is compared with a source that spells the change out. Each such test also shows
//! that the picture differs without the change.

use std::sync::LazyLock;

use stagelink::backend::{Domain, Levels, Shader, Target, link, postprocess, preprocess};
use stagelink_testkit::{Case, assert_valid, compile, disassemble};
use stagelink_verify::{Options, Verdict, Verifier};

type Modules = Vec<Vec<u32>>;

static VERIFIER: LazyLock<Verifier> = LazyLock::new(|| Verifier::new(None).unwrap());

fn compiled(sources: &[(&str, &str)]) -> Modules {
    sources.iter().map(|(stage, text)| compile(stage, &format!("#version 460\n{text}"))).collect()
}

fn read(modules: &[Vec<u32>]) -> Vec<Shader> {
    modules.iter().flat_map(|module| Shader::read(module).unwrap()).collect()
}

fn target(change: impl FnOnce(&mut Target)) -> Target {
    let mut target = Target::vec4();
    target.validate = true;
    change(&mut target);
    target
}

fn lower(mut shaders: Vec<Shader>, target: &Target, linked: bool) -> Modules {
    shaders.iter_mut().for_each(|shader| preprocess(shader, target).unwrap());
    if linked {
        link(&mut shaders, target).unwrap();
    }
    let write = |shader: &mut Shader| {
        postprocess(shader, target).unwrap();
        let words = shader.to_spirv().unwrap();
        assert_valid(&words);
        words
    };
    shaders.iter_mut().map(write).collect()
}

#[track_caller]
fn assert_draws(verdict: Verdict, before: &Modules, after: &Modules) {
    let mut options = Options::default();
    (options.scenes, options.lowered, options.spirv_val) = (4, true, false);
    let outcome = VERIFIER.compare(before, after, &options).unwrap();
    assert_eq!(outcome.verdict, verdict, "{outcome}");
}

/// Lowers `given` both linked and stage by stage.
#[track_caller]
fn assert_lowers_to(expected: &Modules, given: &[Shader], target: &Target) {
    assert_draws(Verdict::Same, expected, &lower(given.to_vec(), target, true));
    assert_draws(Verdict::Same, expected, &lower(given.to_vec(), target, false));
}

const VERTEX: &str = "
    layout(location = 0) in vec4 position;
    layout(location = 4) in vec3 tint;
    layout(location = 2) out vec3 color;
    void main() { gl_Position = position; color = tint; }";
const FRAGMENT: &str = "
    layout(location = 2) in vec3 color;
    layout(location = 0) out vec4 result;
    void main() { result = vec4(color, 1); }";

fn evaluation(declarations: &str, color: &str) -> String {
    format!(
        "layout(triangles) in;
         layout(location = 2) in vec3 colors[];
         layout(location = 2) out vec3 color;
         {declarations}
         void main() {{
             vec3 at = gl_TessCoord;
             gl_Position = at.x * gl_in[0].gl_Position + at.y * gl_in[1].gl_Position + at.z * gl_in[2].gl_Position;
             color = {color};
         }}"
    )
}

fn control(declarations: &str, body: &str) -> String {
    format!(
        "layout(vertices = 3) out;
         layout(location = 2) in vec3 tints[];
         layout(location = 2) out vec3 colors[];
         {declarations}
         void main() {{
             int id = gl_InvocationID;
             gl_out[gl_InvocationID].gl_Position = gl_in[id].gl_Position;
             {body}
         }}"
    )
}

fn levels(value: &str) -> String {
    format!(
        "for (int i = 0; i < 4; i++) gl_TessLevelOuter[i] = {value};
         for (int i = 4; i < 6; i++) gl_TessLevelInner[i - 4] = {value};"
    )
}

fn tessellated(control: &str, evaluation: &str) -> Modules {
    compiled(&[("vert", VERTEX), ("tesc", control), ("tese", evaluation), ("frag", FRAGMENT)])
}

#[test]
fn the_stores_and_loads_of_every_case_meet_in_their_slots() {
    let cases = Case::all();
    for (case, modules) in cases.iter().zip(Case::compile_all(&cases)) {
        let (mut shaders, target) = (read(&modules), target(|_| ()));
        shaders.iter_mut().for_each(|shader| preprocess(shader, &target).unwrap());
        link(&mut shaders, &target).unwrap_or_else(|error| panic!("{}: {error}", case.name));
        for pair in shaders.windows(2) {
            assert_eq!(pair[0].outputs(), pair[1].inputs(), "{}", case.name);
        }
    }
}

#[test]
fn a_patch_with_indexed_levels_distances_and_arrays_draws_the_same() {
    let control = control(
        "layout(location = 5) out vec2 pairs[][2]; layout(location = 9) patch out float shade;",
        "colors[gl_InvocationID] = tints[id];
         pairs[gl_InvocationID][id & 1] = tints[id].xy;
         pairs[gl_InvocationID][~id & 1] = tints[id].yz;
         gl_out[gl_InvocationID].gl_ClipDistance[0] = tints[id].x;
         gl_out[gl_InvocationID].gl_ClipDistance[1] = tints[id].z;
         gl_TessLevelOuter[id] = 2 + id;
         if (id == 0) { gl_TessLevelOuter[3] = 7; gl_TessLevelInner[0] = 3; shade = tints[1].y; }",
    );
    let evaluation = evaluation(
        "layout(location = 5) in vec2 pairs[][2]; layout(location = 9) patch in float shade;
         in gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; } gl_in[];
         int pick(float x, int n) { return clamp(int(x * n), 0, n - 1); }",
        "vec3(pairs[pick(at.x, 3)][pick(at.y, 2)], gl_in[pick(at.y, 3)].gl_ClipDistance[pick(at.z, 2)])
         + colors[1] * shade + gl_TessLevelOuter[pick(at.z, 3)] / 8",
    );
    let modules = tessellated(&control, &evaluation);
    assert_lowers_to(&modules, &read(&modules), &target(|target| target.domain = Some(Domain::Triangles)));
    assert_lowers_to(&modules, &read(&modules), &target(|target| target.level_components = |_| [7, 6, 5, 0, 4, 1]));
}

#[test]
fn attributes_ids_and_distances_draw_the_same() {
    let vertex = "
        layout(location = 1) in vec4 position;
        layout(location = 6) in mat2 turn;
        layout(location = 2) out vec3 color;
        out float gl_ClipDistance[3], gl_CullDistance[2];
        void main() {
            gl_Position = position;
            color = vec3(turn[gl_VertexIndex & 1], (gl_VertexIndex % 5 + gl_InstanceIndex + gl_DrawID) / 8.0);
            for (int i = 0; i < 3; i++) gl_ClipDistance[(i + gl_VertexIndex) % 3] = position[i] + 0.8;
            gl_CullDistance[0] = 1;
            gl_CullDistance[1] = position.x + 0.7;
        }";
    let modules = compiled(&[("vert", vertex), ("frag", FRAGMENT)]);
    assert_lowers_to(&modules, &read(&modules), &target(|_| ()));
}

#[test]
fn a_generated_control_stage_draws_like_a_written_one() {
    let evaluation =
        evaluation("layout(location = 3) patch in vec3 extra;", "colors[0] * at.x * at.y + colors[2] + extra");
    let written = |declarations: &str, level: &str| {
        let body = format!("colors[gl_InvocationID] = tints[id]; extra = vec3(0); {}", levels(level));
        tessellated(&control(&format!("layout(location = 3) patch out vec3 extra; {declarations}"), &body), &evaluation)
    };
    let pushed = "layout(push_constant) uniform Push { layout(offset = 8) float a; float b, c, d, e, f; };";
    let pushed = written(pushed, "float[](a, b, c, d, e, f)[i]");
    let constant = written("", "2 + i");
    for (expected, levels) in
        [(&constant, Levels::Constant([2., 3., 4., 5., 6., 7.])), (&pushed, Levels::PushConstants(8))]
    {
        let mut shaders = read(expected);
        shaders[1] = shaders[2].pass_through_control(3, levels).unwrap();
        assert_lowers_to(expected, &shaders, &target(|_| ()));
    }
    assert_draws(Verdict::Different, &constant, &written("", "2"));
}

#[test]
fn vertex_indices_outside_the_patch_read_its_last_vertex() {
    let with = |bound: &str| {
        let bound = format!("uint bound(int i) {{ return {bound}; }}");
        let body = format!("colors[gl_InvocationID] = tints[bound(3 * id - 1)] + tints[id]; {}", levels("4"));
        tessellated(&control(&bound, &body), &evaluation(&bound, "colors[bound(int(at.x * 9) - 1)]"))
    };
    let (clamped, wild) = (with("min(uint(i), 2)"), read(&with("i")));
    assert_lowers_to(&clamped, &wild, &target(|_| ()));
    assert_lowers_to(&clamped, &wild, &target(|target| target.patch_vertices = Some(3)));
    assert_draws(Verdict::Different, &clamped, &with("uint(i) % 3"));
}

fn shaded(declarations: &str, color: &str) -> Modules {
    let fragment =
        format!("{declarations} layout(location = 0) out vec4 result; void main() {{ result = vec4({color}, 1); }}");
    compiled(&[("vert", VERTEX), ("frag", &fragment)])
}

#[test]
fn offsets_are_rounded_down_to_sixteenths_and_clamped() {
    let with = |offset: &str| {
        let declarations =
            "layout(location = 2) in vec3 color; vec2 far() { return mod(gl_FragCoord.xy, 9) * 0.21 - 1; }";
        shaded(declarations, &format!("(interpolateAtOffset(color, {offset}) - color) * 50"))
    };
    let (snapped, free) = (with("clamp(floor(far() * 16), -8, 7) / 16"), with("far()"));
    assert_lowers_to(&snapped, &read(&free), &target(|target| target.offsets_in_sixteenths = true));
    assert_draws(Verdict::Different, &snapped, &with("clamp(far(), -0.5, 0.4375)"));
}

#[test]
fn forced_interpolation_draws_like_sample_inputs() {
    let with = |qualifier: &str| shaded(&format!("layout(location = 2) {qualifier} in vec3 color;"), "sin(color * 40)");
    for qualifier in ["", "centroid"] {
        let given = read(&with(qualifier));
        assert_lowers_to(&with("sample"), &given, &target(|target| target.force_per_sample = true));
        assert_draws(Verdict::Different, &with("sample"), &lower(given, &target(|_| ()), true));
    }
}

#[test]
fn inputs_that_nothing_writes_are_zero() {
    let with = |stores: &str| {
        let vertex = VERTEX.replace("out vec3 color", "out vec3 color[3]").replace("color = tint;", stores);
        let fragment = FRAGMENT.replace("in vec3 color", "in vec3 color[3]");
        compiled(&[("vert", &vertex), ("frag", &fragment.replace("(color,", "(color[int(gl_FragCoord.x) % 3],"))])
    };
    let partial = "color[0].xz = tint.xz; color[2] = tint;";
    let filled = |value: &str| with(&format!("color[0].y = {value}; color[1] = vec3({value}); {partial}"));
    assert_draws(Verdict::Same, &filled("0"), &lower(read(&with(partial)), &target(|_| ()), true));
    assert_draws(Verdict::Different, &filled("0"), &filled("1"));
}

#[test]
fn a_mesh_stage_draws_the_same_with_its_dispatch_size_folded() {
    let task = "void main() { EmitMeshTasksEXT(gl_WorkGroupID.x == 1 ? 0 : 3, 1 + gl_WorkGroupID.x % 2, 1); }";
    let mesh = "
        layout(triangles, max_vertices = 3, max_primitives = 1) out;
        layout(location = 2) perprimitiveEXT out vec3 color[];
        void main() {
            SetMeshOutputsEXT(3, 1);
            vec3 cell = vec3(gl_WorkGroupID) / vec3(gl_NumWorkGroups);
            for (int i = 0; i < 3; i++) gl_MeshVerticesEXT[i].gl_Position = vec4(cell.xy - vec2(i & 1, i >> 1), 0.5, 1);
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            gl_MeshPrimitivesEXT[0].gl_CullPrimitiveEXT = gl_WorkGroupID.x == 1;
            color[0] = cell + gl_NumWorkGroups / 8.0;
        }";
    let sources = [task, mesh, &FRAGMENT.replace(") in", ") perprimitiveEXT in")];
    let [task, mesh, fragment] = sources.map(|text| format!("#extension GL_EXT_mesh_shader : require\n{text}"));
    let modules = compiled(&[("task", &task), ("mesh", &mesh), ("frag", &fragment)]);
    // Whether lavapipe culls a primitive whose flag is false depends on stale memory, so the flag is not drawn.
    let unculled = mesh.replace("gl_MeshPrimitivesEXT[0].gl_CullPrimitiveEXT = gl_WorkGroupID.x == 1;", "");
    let drawn = compiled(&[("task", &task), ("mesh", &unculled), ("frag", &fragment)]);
    assert_lowers_to(&drawn, &read(&drawn), &target(|_| ()));
    let linked = disassemble(&lower(read(&modules), &target(|_| ()), true)[1]);
    assert!(linked.contains("OpAccessChain %_ptr_Output_bool %gl_MeshPrimitivesEXT"), "{linked}");
    let uses: Vec<_> =
        linked.lines().filter(|line| line.contains(" = Op") && line.contains(" %gl_NumWorkGroups")).collect();
    assert!(matches!(uses[..], [only_y] if only_y.ends_with("%uint_1")), "{linked}");
}
