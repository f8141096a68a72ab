//! Manifests as people save them, and as they mistype them.

use crate::project::{Project, terrain_manifest};

#[test]
fn a_manifest_saved_on_windows_gives_the_same_files() {
    let project = Project::new();
    for stage in ["terrain.vert.spv", "terrain.frag.spv"] {
        project.write(&format!("new/{stage}"), project.read(stage));
    }
    project.write("clean.toml", terrain_manifest(["world/terrain"]));
    project.ok("batch clean.toml -o clean");
    let windows = "\u{feff}[[pipeline]]\r\nname = 'world\\terrain'\r\n\
                   stages = ['.\\new\\terrain.vert.spv', \"new\\\\terrain.frag.spv\"]\r\n";
    project.write("utf8", windows);
    project.write("utf16", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    project.write("cr", windows.replace('\n', ""));
    for manifest in ["utf8", "utf16", "cr"] {
        project.ok(&format!("batch {manifest} -o from-{manifest}"));
        assert!(project.files(&format!("from-{manifest}")) == project.files("clean"));
    }
}

#[test]
fn a_mistake_is_told_with_its_line() {
    let project = Project::new();
    for (lines, parts) in [
        ("name = 'b'\nstages = ['a']\nexcat = true", &["m.toml:7: unknown key `excat`", "`exact`"][..]),
        ("name =\u{a0}'b'", &["m.toml:5:", "\\u{a0} as a plain space"]),
        ("name = “b”", &["m.toml:5:", "\\u{201c} as a plain space or quote"]),
        ("name = 'b'", &["m.toml:4: missing key `stages`"]),
        ("name = 'b'\nstages = []", &["m.toml:6:", "at least one stage"]),
        ("name = 'b'\nstages = 'a.spv'", &["m.toml:6:", "a list in brackets"]),
        ("name = 'b'\nstages = ['a']\nmax-slots = '8'", &["m.toml:7:", "expected a count"]),
        ("name = 'b'\nstages = ['a']\ntarget = 'escape'", &["m.toml:7: target: unknown value `escape`"]),
        ("name = 'b'\nstages = ['a']\ntarget = 'metal'", &["m.toml:7:", "portable"]),
        ("name = 'b'\nstages = ['a']\nspec = ['0=true']", &["m.toml:7:", "STAGE:ID=VALUE"]),
        ("name = 'b\nstages = ['a']", &["m.toml:5:"]),
        ("name = 'b'\nstages = [\"shaders\\water.spv\"]", &["m.toml:6:", "single quotes"]),
        ("name = 'b'\nstages = [\"shaders\\terrain.spv\"]", &["m.toml:6:", "single quotes"]),
        ("name = './a/'\nstages = ['a']", &["m.toml:5:", "already used on line 2"]),
        ("name = 'A'\nstages = ['a']", &["m.toml:5:", "only in case from that on line 2"]),
        ("name = '.'\nstages = ['a']", &["m.toml:5:", "needs a name"]),
        ("name = 'b'\nstages = ['a']\n[[pipelines]]", &["m.toml:7: unknown key `pipelines`"]),
    ] {
        project.write("m.toml", format!("{}[[pipeline]]\n{lines}\n", terrain_manifest(["a"])));
        project.refuses("batch m.toml -o out", parts);
    }
    project.write("m.toml", b"# caf\xe9\n[[pipeline]]\nname = 'caf\xe9'\nstages = ['terrain.vert.spv']");
    project.refuses("batch m.toml -o out", &["m.toml:3:", "not UTF-8"]);
    project.write("m.toml", terrain_manifest(["a"]).replace("[[pipeline]]", "[pipeline]"));
    project.refuses("batch m.toml -o out", &["m.toml:1:", "double brackets"]);
    project.write("m.toml", "# nothing yet\n");
    project.refuses("batch m.toml -o out", &["m.toml", "no [[pipeline]]"]);
}

#[test]
fn a_name_cannot_leave_the_output_folder() {
    let project = Project::new();
    let absolute = project.path("elsewhere").display().to_string();
    for name in ["../up", "a/../../up", "..\\up", "C:\\up", &absolute] {
        project.write("m.toml", terrain_manifest(["fine", name]));
        project.refuses("batch m.toml -o deep/out", &["m.toml:5:", name, "would leave the output folder"]);
    }
}

#[test]
fn a_pipelines_own_options_override_the_command_line() {
    let project = Project::new();
    let own = "strip = false\ntarget = 'scalar'\nexact = true\ndrop-unused = true\nmax-slots = 4\n";
    project.write("m.toml", terrain_manifest(["inherits", "own"]) + own);
    project.ok("batch m.toml -o out --strip");
    let link = "link terrain.vert.spv terrain.frag.spv";
    project.ok(&format!("{link} -o alone/inherits --strip"));
    project.ok(&format!("{link} -o alone/own --target scalar --exact --drop-unused --max-slots 4"));
    assert!(project.files("out") == project.files("alone"));
    assert!(project.files("out/own") != project.files("out/inherits"));
}

#[test]
fn lines_are_right_far_into_a_long_manifest() {
    let project = Project::new();
    project.write("m.toml", terrain_manifest(0..2000) + "excat = true\n");
    project.refuses("batch m.toml -o out", &["m.toml:6001: unknown key"]);
    project.write("m.toml", terrain_manifest((0..2000).chain([1000])));
    project.refuses("batch m.toml -o out", &["m.toml:6002:", "already used on line 3002"]);
}
