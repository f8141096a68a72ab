//! Runs each shader as native code and, as it was written, on a Vulkan device. Both must leave the same buffers.

use std::fs;
use std::path::Path;

use native_compute::{Dispatch, Kernel};
use stagelink_testkit::{compile, to_bytes, to_words};

const BUFFER_WORDS: u32 = 1 << 14;
const PUSH_CONSTANTS: [u32; 4] = [13, 1000, 7, 0x9e37_79b9];

/// Every shader starts with this. `given` is random and `found` is zero, and 384 invocations have a `number` each.
const PRELUDE: &str = "#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_shader_atomic_int64 : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require
    layout(local_size_x = 4, local_size_y = 4, local_size_z = 2) in;
    layout(binding = 0) readonly buffer Given { uvec4 given[]; };
    layout(push_constant) uniform Pushed { uvec4 pushed; };
    uvec3 group = gl_WorkGroupID - uvec3(1, 0, 2);
    uint number = gl_LocalInvocationIndex + 32 * (group.x + gl_NumWorkGroups.x * (group.y + gl_NumWorkGroups.y * group.z));
    vec4 unit(uvec4 bits) { return vec4(bits >> 8) / 16777216.0; }
    #line 1
";

fn kernel(source: &str) -> (anyhow::Result<Kernel>, Vec<u32>) {
    let words = compile("comp", &[PRELUDE, source].concat());
    (Kernel::compile(&words), words)
}

fn buffers() -> [Vec<u8>; 2] {
    let mix = |bits: u32| (bits ^ bits >> 15).wrapping_mul(0x2c1b_3c6d);
    let random: Vec<u32> = (1..=BUFFER_WORDS).map(|index| mix(mix(mix(index)))).collect();
    [to_bytes(&random), vec![0; 4 * BUFFER_WORDS as usize]]
}

/// What the native code and the device leave in `found`.
fn run_both(name: &str) -> [Vec<u8>; 2] {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders").join(name).with_extension("comp");
    let (kernel, words) = kernel(&fs::read_to_string(path).unwrap());
    let (base, groups, push_constants) = ([1, 0, 2], [3, 2, 2], &to_bytes(&PUSH_CONSTANTS)[..]);
    let (mut native, mut device) = (buffers(), buffers());
    kernel.unwrap().run(Dispatch { base, groups, push_constants }, &mut native).unwrap();
    stagelink_testkit::Dispatch { base, groups, push_constants }.run(&words, &mut device);
    assert!(to_words(&device[1]).iter().filter(|&&word| word != 0).count() >= 12, "{name} stores too little");
    [native, device].map(|[_, found]| found)
}

fn assert_agree<T: Copy + std::fmt::Debug, const N: usize>(
    name: &str,
    decode: fn([u8; N]) -> T,
    agree: impl Fn(T, T) -> bool,
) {
    let [native, device] =
        run_both(name).map(|bytes| bytes.as_chunks().0.iter().copied().map(decode).collect::<Vec<T>>());
    let pairs = native.into_iter().zip(device).enumerate();
    let wrong: Vec<_> = pairs.filter(|&(_, (native, device))| !agree(native, device)).take(5).collect();
    assert!(wrong.is_empty(), "index, native code and device: {wrong:?}");
}

macro_rules! bit_for_bit {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            assert_agree(stringify!($name), u32::from_le_bytes, |native, device| native == device);
        }
    )*};
}

bit_for_bit!(ids collatz division sort histogram prefix_sum transpose subgroups narrow int64 tables mandelbrot);

/// Vulkan lets a sine be off by 2⁻¹¹.
#[test]
fn functions() {
    assert_agree("functions", f32::from_le_bytes, |native, device| {
        (native - device).abs() <= 5e-4 * device.abs().max(1.0)
    });
}

#[test]
fn particles() {
    assert_agree("particles", f32::from_le_bytes, |native, device| {
        (native - device).abs() <= 1e-5 * device.abs().max(1.0)
    });
}

#[test]
fn double_roots() {
    assert_agree("double_roots", f64::from_le_bytes, |native, device| native.to_bits().abs_diff(device.to_bits()) <= 2);
}

#[test]
fn an_access_out_of_bounds_reads_zero_and_stores_nothing() {
    let source = "layout(binding = 1) buffer Found { uint found[]; };
        void main() { found[pushed.y * 4096] = 5; found[-pushed.x] = 6; found[0] = given[pushed.y * 64].x + 1; }";
    let (mut buffers, push_constants) = (buffers(), &to_bytes(&PUSH_CONSTANTS)[..]);
    kernel(source)
        .0
        .unwrap()
        .run(Dispatch { groups: [1; 3], push_constants, ..Dispatch::default() }, &mut buffers)
        .unwrap();
    assert_eq!(to_words(&buffers[1]).into_iter().filter(|&word| word != 0).collect::<Vec<_>>(), [1]);
}

#[test]
fn what_is_missing_is_named() {
    let image =
        "layout(binding = 1, r32ui) uniform uimage2D image; void main() { imageStore(image, ivec2(0), pushed); }";
    assert!(format!("{:#}", kernel(image).0.err().unwrap()).ends_with("there are no images"));
    let third = kernel("layout(binding = 2) buffer Found { uint found; }; void main() { found = 1; }").0.unwrap();
    let error = third.run(Dispatch::default(), &mut buffers()).unwrap_err();
    assert_eq!(error.to_string(), "the shader needs 3 buffers, and got 2");
}
