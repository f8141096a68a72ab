//! A pass of one's own: clamps every colour that a fragment shader writes to the range from 0 to 1.
//!
//! `cargo run -p stagelink --example custom_pass` prints the IR of a small shader after the pass.

use stagelink::Error;
use stagelink::ir::{Builder, Id, Io, Keeps, Module, Op, Progress, Scalar};
use stagelink::passes::{Analyses, PassManager};

const SHADER: &str = r#"
stagelink-ir 1
spirv 1.0
Capability Shader
MemoryModel Logical GLSL450
EntryPoint Fragment %main "main" %light %color
ExecutionMode %main OriginUpperLeft

%light = Variable ptr<Input, f32x4> [Location 0]
%color = Variable ptr<Output, f32x4> [Location 0]

%main = Function void {
  %0 = Load f32x4 %light
  %bright = VectorTimesScalar f32x4 %0 4.0
  Store %color %bright
  Return
}
"#;

fn clamp_colors(module: &mut Module, _: &mut Analyses) -> Progress {
    // Only instructions are added, so dominance stays valid.
    module.rewrite_io(Keeps::CONTROL_FLOW, |b: &mut Builder<'_>, _: Id, mut io: Io| {
        let color: Id = io.value.filter(|_| io.built_in.is_none() && b.scalar(io.ty) == Some(Scalar::F32))?;
        let [low, high]: [Id; 2] = [0.0, 1.0].map(|end: f32| b.splat(io.ty, end.to_bits().into()));
        if b.op(color) == Op::FClamp && b.args(color).skip(1).eq([low, high]) {
            return None;
        }
        io.value = Some(b.emit(Op::FClamp, io.ty, &[color, low, high], &[]));
        Some(b.io(&io))
    })
}

fn main() -> Result<(), Error> {
    let mut module: Module = Module::parse(SHADER)?;
    let mut manager: PassManager<'_> = PassManager::new(&mut module).validate_each(true);
    manager.run(&"lower-io".parse()?)?;
    assert!(manager.run_custom("clamp-colors", clamp_colors)?.changed());
    assert!(!manager.run_custom("clamp-colors", clamp_colors)?.changed());
    println!("{module}\n; {} words of SPIR-V", module.write()?.len());
    Ok(())
}
