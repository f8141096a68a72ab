//! Links shaders of each shape at two sizes, and fails if ten times the size costs more than fifteen times as much.

mod shapes;

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use shapes::{Code, SHAPES, Shape};
use stagelink::Options;
use stagelink::ir::Module;

const GROWTH: usize = 10;
const MOST_COST: f64 = 15.0;
const RUNS: usize = 9;

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn hold(bytes: usize) {
    PEAK.fetch_max(HELD.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

// SAFETY: each method hands its arguments to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        hold(layout.size());
        // SAFETY: the caller keeps `alloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps `dealloc`'s contract.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        HELD.fetch_sub(layout.size(), Relaxed);
        hold(size);
        // SAFETY: the caller keeps `realloc`'s contract.
        unsafe { System.realloc(pointer, layout, size) }
    }
}

fn assemble(entry: &str, Code { outside, variables, body }: Code) -> Vec<u32> {
    let text: String = format!(
        "stagelink-ir 1\nspirv 1.0\nCapability Shader\nMemoryModel Logical GLSL450\n{entry}
         %in = Variable ptr<Input, f32> [Location 0]\n%out = Variable ptr<Output, f32> [Location 0]\n{outside}
         %main = Function void {{\n{variables}%v0 = Load f32 %in\n%n = ConvertFToS i32 %v0\n{body}
         Store %out %result\nReturn\n}}"
    );
    Module::parse(&text).and_then(|module: Module| module.write()).expect("a shape is valid")
}

/// The shortest time and the peak of memory for a pipeline whose stages both have the shape.
fn measure(shape: &Shape, size: usize) -> (Duration, usize) {
    let stages: [Vec<u32>; 2] = [
        "EntryPoint Vertex %main \"main\" %in %out",
        "EntryPoint Fragment %main \"main\" %in %out\nExecutionMode %main OriginUpperLeft",
    ]
    .map(|entry: &str| assemble(entry, (shape.make)(size)));
    let before: usize = HELD.load(Relaxed);
    PEAK.store(before, Relaxed);
    let run = |_: usize| {
        let start: Instant = Instant::now();
        stagelink::link(&stages, &Options::default()).expect("a shape links");
        start.elapsed()
    };
    ((0..RUNS).map(run).min().unwrap_or_default(), PEAK.load(Relaxed) - before)
}

fn main() -> ExitCode {
    let filter: Option<String> = std::env::args().skip(1).find(|arg: &String| !arg.starts_with('-'));
    let mut is_linear: bool = true;
    println!("{:18} {:>6} {:>9} {:>9} {:>6} {:>7}", "shape", "size", "ms", "10x: ms", "time", "memory");
    for shape in SHAPES.iter().filter(|shape: &&Shape| filter.as_ref().is_none_or(|name| shape.name == name)) {
        let [small, large]: [(Duration, usize); 2] = [1, GROWTH].map(|times: usize| measure(shape, shape.size * times));
        let (time, memory): (f64, f64) = (large.0.div_duration_f64(small.0), large.1 as f64 / small.1 as f64);
        let [first, second]: [f64; 2] = [small.0, large.0].map(|time: Duration| time.as_secs_f64() * 1e3);
        println!("{:18} {:6} {first:9.2} {second:9.2} {time:5.1}x {memory:6.1}x", shape.name, shape.size);
        is_linear &= time.max(memory) <= MOST_COST;
    }
    if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
