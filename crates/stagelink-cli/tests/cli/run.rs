//! `stagelink run`: on a browser that draws through ANGLE, and on scripts that stand in for programs.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use stagelink::Stage;
use stagelink_layer::journal::{Attempt, Event};
use stagelink_layer::manifest::FILE_STEM;
use stagelink_layer::request::{Module, Request, StageRequest, Summary, Visible};
use stagelink_testkit::{compile_with, join};

use crate::project::{Project, Ran, STAGELINK, assert_has, succeed};
use crate::reports::in_browser;

/// Cargo builds it as a dependency of the command.
fn library() -> PathBuf {
    Path::new(STAGELINK).with_file_name("deps").join(format!("{DLL_PREFIX}{FILE_STEM}{DLL_SUFFIX}"))
}

fn run(project: &Project, options: &str) -> Command {
    let mut command = project.command(&format!("run {options} --"));
    command.env("STAGELINK_LAYER", library()).env("XDG_CACHE_HOME", project.path("home"));
    command
}

fn run_script(project: &Project, options: &str, script: &str) -> Ran {
    run(project, options).args(["sh", "-c", script]).output().unwrap().into()
}

const PAGE: &str = "<body style='margin:0'><canvas id=c width=200 height=100></canvas><script>
    const g = c.getContext('2d');
    g.fillStyle = g.createRadialGradient(40, 40, 2, 50, 50, 50);
    ['red', 'lime', 'blue'].forEach((color, index) => g.fillStyle.addColorStop(index / 2, color));
    g.arc(50, 50, 45, 0, 7); g.fill();
    g.beginPath(); g.ellipse(150, 50, 40, 20, 0.4, 0, 7); g.stroke();
    </script>";

/// Has Skia draw the page through ANGLE on Vulkan, and returns the picture.
fn screenshot(project: &Project, mut command: Command, name: &str) -> (Vec<u8>, Ran) {
    command.args(["--headless", "--no-first-run", "--disable-background-networking", "--disable-component-update"]);
    command.args([
        "--disable-sync",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--window-size=400,300",
    ]);
    command.args(["--enable-gpu", "--ignore-gpu-blocklist", "--use-gl=angle", "--use-angle=vulkan"]);
    command.args(["--disable-vulkan-surface", "--enable-gpu-rasterization", "--disable-gpu-watchdog"]);
    // The sandbox would keep the driver and the layer from their files.
    command.arg("--disable-gpu-sandbox");
    if succeed(project.tool("id").arg("-u")).trim() == "0" {
        command.arg("--no-sandbox");
    }
    command.arg(format!("--user-data-dir={}", project.path(name).display())).arg(format!("--screenshot={name}.png"));
    let ran = Ran::from(command.arg(project.path("page.html")).output().unwrap());
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    (project.read(&format!("{name}.png")), ran)
}

#[test]
fn a_browser_draws_the_same_pixels_and_its_capture_links() {
    let project = Project::new();
    project.write("page.html", PAGE);
    let mut command = run(&project, "--json --capture captured");
    command.arg("chromium");
    let (linked, ran) = screenshot(&project, command, "linked");
    assert!(linked == screenshot(&project, project.tool("chromium"), "plain").0, "the pictures differ");

    let totals = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["totals"];
    assert_eq!((&totals["left_alone"], &totals["failed"]), (&json!(0), &json!(0)));
    assert!(totals["linked"].as_u64() >= Some(3), "{totals}");
    assert!(totals["after"]["slots"].as_u64() < totals["before"]["slots"].as_u64(), "{totals}");
    assert!(!project.names("home/stagelink/layer").is_empty());
    assert_has(&project.text("captured/pipelines.toml"), &["\nvisible = [\"vert:push=0.."]);
    let batch = project.json("batch captured/pipelines.toml -o out");
    assert_eq!([&batch["totals"]["linked"], &batch["totals"]["after"]], [&totals["linked"], &totals["after"]]);
}

#[test]
fn the_exit_status_and_the_output_are_the_programs() {
    let project = Project::new();
    let ran = run_script(&project, "", "echo out; exit 42");
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(42), "out\n"));
    assert_has(&ran.stderr, &["the layer was never loaded", "stagelink linked 0 pipelines"]);
    assert_eq!(run_script(&project, "-q", "true").stderr, "");

    let ran = run_script(&project, "-q --json", "echo out");
    assert_eq!(
        (serde_json::from_str::<Value>(&ran.stdout).unwrap()["pipelines"].clone(), &*ran.stderr),
        (json!([]), "out\n")
    );
    assert_eq!(run(&project, "-q").args(["sh", "-c", "kill -KILL $$"]).status().unwrap().signal(), Some(9));
    assert_eq!(run(&project, "").arg("./absent").output().unwrap().status.code(), Some(127));
}

#[test]
fn a_signal_reaches_the_program_which_may_outlive_it() {
    let project = Project::new();
    let script = "trap 'echo caught' TERM; trap 'exit 7' USR1; sleep 0.3; echo ready; while :; do sleep 0.02; done";
    let mut child = run(&project, "-q").args(["sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    for (awaited, signal) in [("ready", "TERM"), ("caught", "USR1")] {
        assert_eq!(lines.next().unwrap(), awaited);
        succeed(project.tool("sh").args(["-c", &format!("kill -{signal} {}", child.id())]));
    }
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

#[test]
fn options_become_settings_and_the_users_layers_stay_below() {
    let project = Project::new();
    let mut command = run(&project, "-q --fast-math --max-slots 4 --mediump auto --cache-size 0");
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_mine").env("VK_LAYER_PATH", "/mine");
    let variables = succeed(command.args(["sh", "-c", "env; cat \"${VK_LAYER_PATH%:/mine}\"/*.json"]));
    assert_has(
        &variables,
        &["VK_INSTANCE_LAYERS=VK_LAYER_STAGELINK_link:VK_LAYER_mine\n", library().to_str().unwrap()],
    );
    assert_has(&variables, &["_FAST_MATH=true\n", "_MAX_SLOTS=4\n", "_MEDIUMP=auto\n", "_CACHE_SIZE=0\n"]);
    for wrong in ["--no-fragment", "--spec frag:0=1", "--target opengl", "--target webgpu", "--mediump uv"] {
        assert_eq!(run_script(&project, wrong, "true").status, Some(2), "{wrong}");
    }
}

#[test]
fn the_layer_is_found_beside_the_command_or_its_absence_is_explained() {
    let project = Project::new();
    fs::create_dir(project.path("bin")).unwrap();
    succeed(project.tool("cp").args([STAGELINK, "bin/stagelink"]));
    let run = || Ran::from(project.tool("env").args(["bin/stagelink", "run", "-q", "touch", "ran"]).output().unwrap());
    assert_has(&run().stderr, &["the Vulkan layer is missing", "cargo build --release -p stagelink-layer"]);
    assert!(!project.path("ran").exists());
    project.write(&format!("lib/{}", library().file_name().unwrap().display()), "");
    assert_eq!((run().status, project.path("ran").exists()), (Some(0), true));
}

/// A script that leaves the journal of a program with one pipeline of each kind, and a line that a full disk has cut.
fn leave_journal(project: &Project) -> &'static str {
    let modules = ["vert", "frag"].map(|stage| Module::new(&project.read(&format!("terrain.{stage}.spv"))));
    let stage = |(stage, module): (Stage, &Module)| {
        project.write(&format!("journal/{}", module.digest), bytemuck::cast_slice(&module.words));
        let (module, entry) = (module.digest.clone(), "main".into());
        StageRequest { stage, module, entry, constants: Default::default(), visible: Default::default() }
    };
    let stages: Vec<_> = [Stage::Vertex, Stage::Fragment].into_iter().zip(&modules).map(stage).collect();
    let whole = Request { stages: stages.clone(), no_fragment: false, flags: vec!["--strip".into()] };
    let depth = Request { stages: stages[..1].into(), no_fragment: true, flags: Vec::new() };
    let summary = Summary::new(&whole.link(&[&modules[0].words, &modules[1].words], false).unwrap().0);
    let tried = |request: &Request, result, is_cached| {
        Event::Tried(Attempt { request: request.clone(), result, is_cached, microseconds: 500 })
    };
    let events = [
        Event::Started { release: env!("CARGO_PKG_VERSION").into() },
        tried(&whole, Ok(summary.clone()), false),
        tried(&whole, Ok(summary), true),
        tried(&depth, Err("refused \x1b[2J".into()), false),
        Event::PassedThrough("apart".into()),
        Event::PassedThrough("apart".into()),
    ];
    leave_events(project, &events, "\n{\"Tri")
}

fn leave_events(project: &Project, events: &[Event], tail: &str) -> &'static str {
    let lines: String = events.iter().map(|event| format!("\n{}", json!(event))).collect();
    project.write("journal/events", lines + tail);
    "cp journal/* \"$VK_STAGELINK_LINK_JOURNAL\"; exit 5"
}

#[test]
fn the_summary_the_page_and_the_verdicts_come_even_if_the_program_fails() {
    let project = Project::new();
    let ran = run_script(&project, "--report page.html --verify", leave_journal(&project));
    assert_eq!(ran.status, Some(5));
    assert_has(
        &ran.stderr,
        &[
            "warning: 1 pipeline could not be recorded\n",
            "stagelink linked 1 pipeline, 3 left alone\n",
            "the cache served 1 of 3 creations, and the program waited 1.5 ms\n",
            "  2 left alone: apart\n  1 left alone: refused \\u{1b}[2J\n",
            "1 same, 0 different",
        ],
    );
    let script = "const found = texts('h1, td.bad'); await follow(document.querySelector('a[href=\"#3\"]'));
                  return found.concat(texts('p.note'))";
    let expected = json!(["1 pipeline linked, 3 left alone", "left alone", "left alone", "Left alone: apart."]);
    assert_eq!(in_browser(&project, "page.html", script), expected);
}

#[test]
fn a_capture_grows_and_loses_nothing() {
    let project = Project::new();
    let script = leave_journal(&project);
    assert_has(&run_script(&project, "--capture seen", script).stderr, &["added 2 pipelines to seen/pipelines.toml"]);
    assert_eq!(project.json("batch seen/pipelines.toml -o out")["pipelines"][1]["after"]["slots"], 0);

    // The user has taken one pipeline out and given the other an option.
    let whole = project.text("seen/pipelines.toml");
    let (first, second) = whole.split_at(whole.rfind("\n[[pipeline]]").unwrap());
    project.write("seen/pipelines.toml", format!("{first}strip = true\n"));
    assert_has(&run_script(&project, "--capture seen", script).stderr, &["added 1 pipeline to"]);
    assert_eq!(project.text("seen/pipelines.toml"), format!("{first}strip = true\n{second}"));

    let before = project.text("pipelines.toml");
    let ran = run_script(&project, "--capture .", "touch ran");
    assert_has(&ran.stderr, &["this is no earlier capture"]);
    assert_eq!((ran.status, project.path("ran").exists(), project.text("pipelines.toml")), (Some(1), false, before));
}

#[test]
fn a_capture_has_the_constants_the_layout_and_each_entry_point_alone() {
    let vertex = "#version 450
        layout(push_constant) uniform Push { vec4 tint; } push;
        layout(location = 0) in vec4 place;
        layout(location = 0) flat out vec4 tint;
        layout(location = 1) out vec4 detail;
        void main() { gl_Position = detail = place; tint = push.tint; }";
    let fragment = "#version 450
        layout(constant_id = 1) const bool DETAIL = true;
        layout(constant_id = 2) const float GAIN = 0.5;
        layout(location = 0) flat in vec4 tint;
        layout(location = 1) in vec4 detail;
        layout(location = 0) out vec4 color;
        void main() { color = DETAIL ? detail * GAIN : tint; }";
    let words = join(&[compile_with("vert", vertex, &["-V"]), compile_with("frag", fragment, &["-V"])]);
    let module = Module::new(bytemuck::cast_slice(&words));
    let stage = |stage| StageRequest {
        stage,
        module: module.digest.clone(),
        entry: "main".into(),
        constants: [(1, vec![0; 4])].into(),
        visible: Visible { bindings: Vec::new(), push_constants: Some(0..16) },
    };
    let stages = [Stage::Vertex, Stage::Fragment].map(stage).into();
    let request = Request { stages, no_fragment: false, flags: Vec::new() };
    let result = Ok(Summary::new(&request.link(&[&words, &words], false).unwrap().0));
    let project = Project::new();
    project.write(&format!("journal/{}", module.digest), bytemuck::cast_slice(&words));
    let events = [Event::Tried(Attempt { request, result, is_cached: false, microseconds: 0 })];

    let ran = run_script(&project, "--capture seen --verify --device none", leave_events(&project, &events, ""));
    assert_has(&ran.stderr, &["1 same, 0 different"]);
    let keys = ["\"frag:1=false\", \"frag:2=0.5\"]", "\nvisible = [\"vert:push=0..16\", \"frag:push=0..16\"]"];
    assert_has(&project.text("seen/pipelines.toml"), &keys);
    let totals = &project.json("batch seen/pipelines.toml -o out")["totals"];
    assert_eq!([&totals["before"]["slots"], &totals["after"]["slots"]], [2, 0]);
}
