//! A driver for an imaginary family of GPUs, which adds its own passes between the back end's steps.
//!
//! `cargo run -p stagelink --example vendor_driver -- examples/terrain.vert.spv examples/terrain.frag.spv`

mod hardware;
mod state;

use stagelink::Stage;
use stagelink::backend::{self, Callback, Phase, Shader, Target};
use stagelink::ir::{Binding, Op};

/// Where the driver keeps the clip planes, behind the application's own push constants.
const PLANES: u32 = 128;

fn describe_hardware(bindings_per_set: u32) -> Target {
    let mut target = Target::minimal();
    let extras =
        [Op::Fma, Op::Saturate, Op::BitFieldInsert, Op::MulHighUnsigned, Op::UMin, Op::UMax, Op::SMin, Op::SMax];
    target.operations.insert(&extras, 32);
    target.fuse_multiply_add = true;
    target.gather_offsets = Some(-8..=7);
    target.uniform_load_words = 16;
    target.subgroup_size = Some(16);
    target.descriptor_table = Some(Callback::new(move |at: &Binding| at.set * bindings_per_set + at.binding));
    target
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let target = describe_hardware(32);
    let mut shaders = Vec::new();
    for path in std::env::args_os().skip(1) {
        let words: Vec<u32> = std::fs::read(path)?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        shaders.extend(Shader::read(&words)?);
    }
    let last_before_rasterizer = shaders.iter().map(Shader::stage).filter(|&stage| stage < Stage::Geometry).max();
    for shader in &mut shaders {
        backend::preprocess(shader, &target)?;
        let func = shader.function();
        shader.run_pass(&target, "remap-bindings", |module| {
            state::remap_bindings(module, |at| 32 * at.set + at.binding)
        })?;
        if shader.stage() == Stage::Fragment {
            shader.run_pass(&target, "alpha-test", |module| state::alpha_test(module, 0.5))?;
        } else if Some(shader.stage()) == last_before_rasterizer {
            shader.run_pass(&target, "user-clip-planes", |module| state::user_clip_planes(module, func, 2, PLANES))?;
            shader.run_pass(&target, "default-point-size", |module| state::default_point_size(module, func, 1.0))?;
        }
    }
    backend::link(&mut shaders, &target)?;
    for shader in &mut shaders {
        shader.run_pass(&target, "shading-rate", hardware::shading_rate_as_halves)?;
        backend::postprocess_until(shader, &target, Phase::ExplicitMemory)?;
        shader.run_pass(&target, "reduce-angles", hardware::reduce_angles)?;
        shader.run_pass(&target, "clamp-array-sizes", hardware::clamp_array_sizes)?;
        shader.run_pass(&target, "regroup-bit-fields", hardware::regroup_bit_fields)?;
        backend::postprocess(shader, &target)?;
        println!("; {} stage, which uses {:?}\n{}", shader.stage(), shader.info().descriptors, shader.module());
    }
    Ok(())
}
