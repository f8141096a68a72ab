//! Runs `batch --share-stages` on groups of 400 and of 4,000 pipelines, in each shape that a group can have.

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::ensure;
use serde::Deserialize;
use stagelink_testkit::{compile, to_bytes};
use tempfile::TempDir;

use crate::process::cost;
use crate::scaling::compare_sizes;

const RUNS: usize = 5;
const PIPELINES: usize = 400;
const SLOTS_AFTER: u32 = 2;

/// Each copy of a stage has another number in its place.
const MARK: f32 = 0.123;

/// One varying is unread, one a constant, one a duplicate and one a uniform, so that every step has work.
const VERTEX: &str = "#version 450
    layout(binding = 0) uniform Scene { mat4 view; vec4 tint; vec4 fog; } scene;
    layout(location = 0) in vec4 position; layout(location = 1) in vec3 inNormal; layout(location = 2) in vec2 inUv;
    layout(location = 0) out vec3 normal; layout(location = 1) out vec2 uv; layout(location = 2) out vec2 twin;
    layout(location = 3) out vec4 tint; layout(location = 4) out float level; layout(location = 5) out vec4 unread;
    void main() {
        gl_Position = scene.view * position;
        normal = normalize(inNormal + 0.123); uv = inUv; twin = inUv; tint = scene.tint; level = 2.0; unread = position;
    }";

const FRAGMENT: &str = "#version 450
    layout(binding = 0) uniform Scene { mat4 view; vec4 tint; vec4 fog; } scene;
    layout(binding = 1) uniform sampler2D albedo;
    layout(location = 0) in vec3 normal; layout(location = 1) in vec2 uv; layout(location = 2) in vec2 twin;
    layout(location = 3) in vec4 tint; layout(location = 4) in float level; layout(location = 0) out vec4 color;
    void main() { color = texture(albedo, uv) * tint * max(normalize(normal).z, 0.123) + scene.fog * sin(twin.x + level); }";

/// The vertex and the fragment stage of a pipeline, from its number and the number of all.
type Shape = fn(usize, usize) -> (usize, usize);

const SHAPES: [(&str, Shape); 4] = [
    ("one fragment stage", |index, _| (index, 0)),
    ("one vertex stage", |index, _| (0, index)),
    ("chain", |index, _| (index.div_ceil(2), index / 2)),
    ("grid", |index, all| (index / all.isqrt(), index % all.isqrt())),
];

#[derive(clap::Args)]
pub struct Args {
    /// The command to time, from `cargo build --release`
    #[arg(long, default_value = "target/release/stagelink")]
    command: PathBuf,
}

fn write_copies(folder: &Path, stage: &str, source: &str) -> anyhow::Result<()> {
    let module = compile(stage, source);
    for copy in 0..10 * PIPELINES as u32 {
        let words: Vec<_> =
            module.iter().map(|&word| if word == MARK.to_bits() { word + copy } else { word }).collect();
        fs::write(folder.join(format!("{copy}.{stage}.spv")), to_bytes(&words))?;
    }
    Ok(())
}

#[derive(Deserialize)]
struct Report {
    pipelines: Vec<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    after: Totals,
}

#[derive(Deserialize)]
struct Totals {
    slots: u32,
}

/// A time means nothing unless the work was done.
fn check_slots(batch: &mut Command, pipelines: usize) -> anyhow::Result<()> {
    let mut child = batch.arg("--json").stdout(Stdio::piped()).spawn()?;
    // The report is never held whole, since the peak memory of later children starts at this process's own.
    let report = serde_json::from_reader::<_, Report>(BufReader::new(child.stdout.take().expect("it is piped")));
    ensure!(child.wait()?.success(), "the batch failed");
    let packed = report?.pipelines.iter().filter(|pipeline| pipeline.after.slots == SLOTS_AFTER).count();
    ensure!(packed == pipelines, "only {packed} of {pipelines} pipelines end with {SLOTS_AFTER} slots");
    Ok(())
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let folder = TempDir::new()?;
    let manifest = folder.path().join("pipelines.toml");
    write_copies(folder.path(), "vert", VERTEX)?;
    write_copies(folder.path(), "frag", FRAGMENT)?;
    compare_sizes(SHAPES.into_iter().map(|(name, shape)| (name, PIPELINES, shape)), |shape, size| {
        let entry = |index: usize| {
            let (vertex, fragment) = shape(index, size);
            format!("[[pipeline]]\nname = 'p{index}'\nstages = ['{vertex}.vert.spv', '{fragment}.frag.spv']\n")
        };
        fs::write(&manifest, (0..size).map(entry).collect::<String>())?;
        let batch = |out: &TempDir| {
            let mut batch = Command::new(&args.command);
            batch.arg("batch").arg(&manifest).args(["--share-stages", "-j", "1", "-o"]).arg(out.path());
            batch
        };
        check_slots(&mut batch(&TempDir::new()?), size)?;
        let mut least = [f64::INFINITY; 2];
        for _ in 0..RUNS {
            let found = cost(&mut batch(&TempDir::new()?))?;
            least = [least[0].min(found.ms), least[1].min(found.peak_mib)];
        }
        Ok(least)
    })
}
