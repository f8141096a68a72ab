//! Depfiles, as Make reads them.

use crate::project::{Project, STAGELINK, succeed};

pub fn with_include() -> Project {
    let project = Project::new();
    let fragment = project
        .text("minimap.frag")
        .replace("4.0", "LINES")
        .replace("void main", "#include \"my $lib/lines.h\"\nvoid main");
    project.write("minimap.frag", fragment);
    project.write("my $lib/lines.h", "#define LINES 4.0\n");
    project
}

#[test]
fn a_depfile_names_the_outputs_and_everything_read() {
    let project = with_include();
    project.ok("link terrain.vert.spv minimap.frag -o out --depfile deps/a.d");
    let inputs = "minimap.frag \\\n  my\\ $$lib/lines.h \\\n  terrain.vert.spv";
    let own_rules = "minimap.frag:\nmy\\ $$lib/lines.h:\nterrain.vert.spv:\n";
    assert_eq!(
        project.text("deps/a.d"),
        format!("out/terrain.vert.spv out/minimap.frag.spv: \\\n  {inputs}\n{own_rules}")
    );
    project.ok("batch pipelines.toml -o out --depfile deps/b.d --depfile-target stamp");
    let inputs = "minimap.frag.spv \\\n  pipelines.toml \\\n  terrain.frag.spv \\\n  terrain.vert.spv";
    let own_rules = "minimap.frag.spv:\npipelines.toml:\nterrain.frag.spv:\nterrain.vert.spv:\n";
    assert_eq!(project.text("deps/b.d"), format!("stamp: \\\n  {inputs}\n{own_rules}"));
}

#[test]
fn make_goes_on_when_an_include_has_been_deleted() {
    let project = with_include();
    let recipe = "link terrain.vert.spv minimap.frag -o out --depfile stamp.d --depfile-target stamp";
    project.write("Makefile", format!("stamp:\n\t{STAGELINK} {recipe}\n\ttouch stamp\n-include stamp.d\n"));
    let links = || succeed(&mut project.tool("make")).contains("vertex to fragment");
    assert!(links() && !links());
    project.write(
        "minimap.frag",
        project.text("minimap.frag").replace("#include \"my $lib/lines.h\"", "#define LINES 4.0"),
    );
    std::fs::remove_file(project.path("my $lib/lines.h")).unwrap();
    assert!(links() && !links());
}

#[test]
fn make_sees_a_change_to_a_file_of_any_name_or_the_name_is_refused() {
    let project = Project::new();
    let mut refused = String::new();
    for c in " !\"#$%&'()*+,;<=>?@[\\]^`{|}~é".chars() {
        let stage = format!("d{c}ir/terrain.vert.spv");
        project.write(&stage, project.read("terrain.vert.spv"));
        let mut link = project.command("link -o out --depfile stamp.d --depfile-target stamp");
        if !link.arg(&stage).output().unwrap().status.success() {
            refused.push(c);
            continue;
        }
        project.write("Makefile", "stamp:\n\t@echo linking\ninclude stamp.d\n");
        project.write("stamp", "");
        let _ = project.age(&stage);
        assert!(!succeed(&mut project.tool("make")).contains("linking"), "{c}");
        let _ = project.age("stamp");
        project.write(&stage, project.read("terrain.vert.spv"));
        assert!(succeed(&mut project.tool("make")).contains("linking"), "{c}");
    }
    assert_eq!(refused, "*;=\\|");
}
