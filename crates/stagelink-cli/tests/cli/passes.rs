//! `stagelink opt` and `stagelink print`.

use stagelink_testkit::{disassemble, validate};

use crate::project::{Project, assert_has};

fn project() -> Project {
    let project = Project::new();
    project.compile(
        "fade.frag.spv",
        "layout(location = 0) in vec2 uv; layout(location = 0) out float grey;
         float twice(float x) { return x + x; }
         void main() { vec2 at = uv; grey = twice(at.x) * at.y; }",
    );
    project
}

#[test]
fn print_shows_the_module_and_what_passes_make_of_it() {
    let project = project();
    let plain = project.ok("print fade.frag.spv");
    assert!(plain.starts_with("stagelink-ir 1\n"));
    assert_has(&plain, &["%uv = Variable ptr<Input, f32x2> [Location 0]", "Load f32x2 %uv", "FunctionCall"]);
    let lowered = project.ok("print fade.frag.spv --pass scalarize-io=inputs optimize --validate-each");
    assert_has(&lowered, &["load_interpolated_input f32 location=0 component=1", "store_output"]);
    assert!(!lowered.contains("FunctionCall"));
    assert_eq!(project.ok("print fade.frag.spv --pass scalarize-io=inputs --pass optimize"), lowered);
}

#[test]
fn every_listed_pass_writes_valid_spirv() {
    let project = project();
    let listing = project.ok("opt --list");
    let names: Vec<&str> =
        listing.lines().filter_map(|line| line.split(' ').next()).filter(|n| !n.is_empty()).collect();
    assert_eq!(names.len(), stagelink::passes::list().len());
    assert_has(&listing, &["options: inputs,outputs,ubo,ssbo,global,shared", "default: inputs,outputs"]);
    project.refuses("opt fade.frag.spv --pass assign-slots -o out/slots.spv", &["without its layout"]);
    for name in names.into_iter().filter(|&name| name != "assign-slots") {
        project.ok(&format!("opt fade.frag.spv --pass {name} --validate-each -o out/{name}.spv"));
        validate(&project.words(&format!("out/{name}.spv"))).unwrap();
    }
    assert_has(&disassemble(&project.words("out/scalarize-io-variables.spv")), &["Component 1"]);
}

#[test]
fn text_goes_in_as_it_came_out() {
    let project = project();
    project.ok("opt fade.frag.spv --pass lower-io -o fade.sir");
    let text = project.text("fade.sir");
    assert_eq!(text, project.ok("print fade.frag.spv --pass lower-io"));
    project.write("saved.sir", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(project.ok("print saved.sir"), text);
    project.ok("opt saved.sir -o back.frag.spv");
    validate(&project.words("back.frag.spv")).unwrap();
}

#[test]
fn link_takes_text_too() {
    let project = project();
    project.ok("opt terrain.frag.spv --pass lower-io -o terrain.frag.sir");
    project.ok("link terrain.vert.spv terrain.frag.sir -o out");
    assert_eq!(project.names("out"), ["terrain.frag.sir.spv", "terrain.vert.spv"]);
}

#[test]
fn bad_input_gets_one_line_and_writes_nothing() {
    let project = project();
    project.write("bad.sir", project.ok("print fade.frag.spv").replace("MemoryModel", "MemoryMode"));
    project.refuses("opt bad.sir -o out.spv", &["bad.sir: line 4: expected an operation"]);
    project.write("cut.spv", &project.read("fade.frag.spv")[..400]);
    project.refuses("print cut.spv", &["cut.spv", "truncated"]);
    project.refuses("opt fade.frag.spv --pass optimize -o fade.frag.spv", &["overwrite an input"]);
    for source in ["terrain.frag", "fade.spvasm", "fade.wgsl"] {
        project.refuses(&format!("opt fade.frag.spv -o {source}"), &[source, "the name of a source"]);
    }
    project.refuses("opt fade.frag.spv --pass lower-indirect-io-loads=outputs -o out.spv", &["control stage"]);
}

#[test]
fn a_wrong_pass_or_option_is_wrong_usage() {
    let project = project();
    for (arguments, said) in [
        ("opt fade.frag.spv --pass scalarise-io -o out.spv", "there are lower-io"),
        ("print fade.frag.spv --pass vectorize-io=ssbo", "it takes inputs, outputs"),
        ("opt fade.frag.spv --pass optimize", "--output"),
    ] {
        let ran = project.run(arguments);
        assert_eq!(ran.status, Some(2), "{arguments}");
        assert_has(&ran.stderr, &[said]);
    }
}

#[test]
fn print_shows_the_final_form_of_a_pipeline() {
    let project = Project::new();
    let vertex = "#version 460
        layout(binding = 0) uniform Camera { mat2 turn; };
        layout(location = 0) in vec2 place;
        layout(location = 3) out vec2 turned;
        void main() { turned = turn * place; gl_Position = vec4(place, 0.0, 1.0); }";
    let fragment = "#version 460
        layout(location = 3) in vec2 turned;
        layout(location = 0) out vec2 color;
        void main() { color = sin(turned); }";
    project.write("a.vert", vertex);
    project.write("a.frag", fragment);
    let scalar = project.ok("print --backend scalar a.frag a.vert --validate-each");
    assert_has(&scalar, &["load_constant f32x2 uniform", "Fma f32 ", "Sin f32 "]);
    assert!(scalar.find("EntryPoint Vertex").unwrap() < scalar.find("EntryPoint Fragment").unwrap());
    assert_has(&project.ok("print --backend vec4 a.vert:main a.frag"), &["Fma f32x2 ", "Sin f32x2 "]);
    let minimal = project.ok("print --backend minimal a.vert a.frag");
    assert!(minimal.contains("Sin f32 ") && !minimal.contains("Fma"), "{minimal}");
}
