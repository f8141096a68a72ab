//! Stages as people name them: by extension, by a word in the name, or as `FILE[:ENTRY][@STAGE]`.

use serde_json::{Value, json};

use crate::project::{Project, assert_has, succeed};

const BOTH: &str = "#version 450
#ifdef VERTEX
layout(location = 0) in vec4 a; layout(location = 0) out vec4 v;
void main() { gl_Position = a; v = sin(a); }
#else
layout(location = 0) in vec4 v; layout(location = 0) out vec4 color;
void main() { color = vec4(sin(v.LANES), 0, 0); }
#endif
";

fn stages(report: &Value) -> Value {
    report["pipelines"][0]["stages"].as_array().unwrap().iter().map(|stage| stage["stage"].clone()).collect()
}

#[test]
fn the_name_of_a_source_tells_its_stage() {
    let project = Project::new();
    project.ok("link terrain.vert terrain.frag -o usual");
    for (vertex, fragment) in [
        ("a.vs", "a.FS"),
        ("a.vs.glsl", "a.ps.glsl"),
        ("mesh_vert.glsl", "a-frag.glsl"),
        ("vertex.glsl", "icon@2x.fsh"),
    ] {
        project.write(vertex, project.read("terrain.vert"));
        project.write(fragment, project.read("terrain.frag"));
        project.ok(&format!("link {fragment} {vertex} -o out"));
        assert!(project.read(&format!("out/{vertex}.spv")) == project.read("usual/terrain.vert.spv"), "{vertex}");
        assert!(project.read(&format!("out/{fragment}.spv")) == project.read("usual/terrain.frag.spv"), "{fragment}");
    }
    project.write("skinned_mesh.glsl", project.read("terrain.vert"));
    project.refuses("link skinned_mesh.glsl -o out", &["skinned_mesh.glsl", "FILE@vert"]);
    project.refuses("link skinned_mesh.glsl@vrt -o out", &["`vrt` is not a stage"]);
    project.write("skinned_mesh.glsl", project.text("terrain.vert") + "#pragma shader_stage( vertex )\n");
    assert_eq!(stages(&project.json("link skinned_mesh.glsl -o out")), json!(["vert"]));

    project.write("module.vs", project.read("terrain.vert.spv"));
    project.write("text.txt", project.read("terrain.frag"));
    project.ok("link module.vs text.txt@fs -o mixed");
    assert_eq!(project.names("mixed"), ["module.vs", "text.txt.frag.spv"]);
}

#[test]
fn one_source_serves_two_stages_with_macros_of_their_own() {
    let project = Project::new();
    project.write("a.glsl", BOTH);
    let link = "link a.glsl@vert a.glsl@frag -o out -D vert:VERTEX";
    for (macros, components) in [("-DLANES=xx", 1), ("-DLANES=xx -Dfrag:LANES=xy", 2), ("-Dfs:LANES=xy -DLANES=xx", 1)]
    {
        assert_eq!(project.json(&format!("{link} {macros}"))["totals"]["after"]["components"], components, "{macros}");
    }
    assert_eq!(project.names("out"), ["a.glsl.frag.spv", "a.glsl.vert.spv"]);
    assert_has(
        &project.ok("verify a.glsl@vert a.glsl@frag -Dvert:VERTEX -DLANES=xx --against out --device none"),
        &["same"],
    );
    assert_has(&project.ok("print a.glsl@frag -DLANES=xx"), &["Sin"]);

    let pipeline = "name = 'a'\nstages = ['a.glsl@vert', 'a.glsl@frag']\ndefine = ['vert:VERTEX', 'LANES=xx']";
    project.write("m.toml", format!("[[pipeline]]\n{pipeline}"));
    project.ok("batch m.toml --share-stages -o shared");
    assert!(project.files("shared") == project.files("out"));
}

#[test]
fn an_entry_point_is_chosen_by_name_and_stage() {
    let project = Project::new();
    project.compile("a.geom.spv", "layout(points) in; layout(points, max_vertices = 1) out; void main() {}");
    succeed(project.tool("spirv-link").args(["terrain.vert.spv", "terrain.frag.spv", "a.geom.spv", "-o", "all.spv"]));
    for chosen in ["all.spv@vert all.spv@frag", "all.spv:main@vert all.spv@frag:main"] {
        let report = project.json(&format!("link {chosen} -o out --verify --device none"));
        assert_eq!(stages(&report), json!(["vert", "frag"]));
        assert_eq!(report["pipelines"][0]["verify"]["verdict"], "same");
        assert_eq!(project.names("out"), ["all.spv"]);
    }
    project.write("m.toml", "[[pipeline]]\nname = 'a'\nstages = ['all.spv:main@vert', 'all.spv:main@frag']");
    for batch in ["batch m.toml -o each", "batch m.toml -o shared --share-stages"] {
        assert_eq!(stages(&project.json(batch)), json!(["vert", "frag"]));
    }
    project.ok("print --backend scalar all.spv@vert all.spv@frag");
    project.refuses("link all.spv:main@tesc -o other", &["no tessellation control entry point \"main\""]);
}
