//! A driver that scalarizes only the accesses that its hardware cannot make in one piece.
//!
//! `cargo run -p stagelink --example scalarizing_driver` prints what the filter decides about a small shader, and the
//! IR that results.

use stagelink::Error;
use stagelink::io::{self, Candidate, Modes};
use stagelink::ir::{Io, Module, Op};

const SHADER: &str = r#"
stagelink-ir 1
spirv 1.3
Capability Shader
MemoryModel Logical GLSL450
EntryPoint Fragment %main "main" %uv %scale %color
ExecutionMode %main OriginUpperLeft

%Lights = TypeStruct f32x3 f32x4 [Block]
    [0: "glow", Offset 0]
    [1: "tint", Offset 16]
%lights = Variable ptr<Uniform, %Lights> [DescriptorSet 0, Binding 0]
%uv = Variable ptr<Input, f32x2> [Location 0]
%scale = Variable ptr<Input, f32x2> [Location 1, Flat]
%color = Variable ptr<Output, f32x4> [Location 0]

%main = Function void {
  %smooth = Load f32x2 %uv
  %flat = Load f32x2 %scale
  %0 = AccessChain ptr<Uniform, f32x3> %lights 0
  %glow = Load f32x3 %0
  %1 = AccessChain ptr<Uniform, f32x4> %lights 1
  %tint = Load f32x4 %1
  %2 = Dot f32 %smooth %flat
  %3 = CompositeConstruct f32x4 %glow %2
  %4 = FMul f32x4 %3 %tint
  Store %color %4
  Return
}
"#;

/// This hardware interpolates one component at a time, and moves one, two or four words of memory.
fn needs_splitting(module: &Module, access: &Candidate) -> bool {
    match access.mode {
        Modes::INPUTS => module.io(access.inst).is_some_and(|io: Io| io.op == Op::LoadInterpolatedInput),
        _ => module.scalar(access.ty).is_none() || module.lane_count(access.ty) == 3,
    }
}

fn main() -> Result<(), Error> {
    let mut module: Module = Module::parse(SHADER)?;
    io::scalarize_io(&mut module, Modes::INPUTS | Modes::UBO | Modes::SSBO, |module: &Module, access: &Candidate| {
        let splits: bool = needs_splitting(module, access);
        println!("; {} {}", if splits { "split" } else { "keep" }, module.name(access.inst).unwrap_or_default());
        splits
    });
    println!("{module}\n; {} words of SPIR-V", module.write()?.len());
    Ok(())
}
