//! Links groups of 400 and of 4,000 pipelines that share stages, in each shape that a group can have.

use stagelink::{Options, StageRef, link_shared};
use stagelink_testkit::compile;

use crate::scaling::{compare_sizes, measure};

const PIPELINES: usize = 400;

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

fn copies(module: &[u32], count: usize) -> impl Iterator<Item = Vec<u32>> {
    let vary = |word: u32, copy: usize| if word == MARK.to_bits() { word + copy as u32 } else { word };
    (0..count).map(move |copy| module.iter().map(|&word| vary(word, copy)).collect())
}

pub fn run() -> anyhow::Result<()> {
    let (vertex, fragment) = (compile("vert", VERTEX), compile("frag", FRAGMENT));
    compare_sizes(SHAPES.into_iter().map(|(name, shape)| (name, PIPELINES, shape)), |shape, size| {
        let pairs: Vec<_> = (0..size).map(|index| shape(index, size)).collect();
        let (vertices, fragments) =
            pairs.iter().fold((0, 0), |most, pair| (most.0.max(pair.0 + 1), most.1.max(pair.1 + 1)));
        let modules: Vec<_> = copies(&vertex, vertices).chain(copies(&fragment, fragments)).collect();
        let modules: Vec<_> = modules.iter().map(Vec::as_slice).collect();
        let stages = |&(first, second): &(usize, usize)| {
            vec![StageRef::new(first, None), StageRef::new(vertices + second, None)]
        };
        let pipelines: Vec<_> = pairs.iter().map(stages).collect();
        measure(|| {
            let linked = link_shared(&modules, &pipelines, &Options::default())?;
            anyhow::ensure!(linked.reports.iter().all(|report| report.after().slots == 2), "a saving was missed");
            Ok(())
        })
    })
}
