//! Walks the back end's final form as a code generator would, and prints assembly for an imaginary scalar machine.
//!
//! `cargo run -p stagelink --example code_generator -- examples/terrain.vert.spv examples/terrain.frag.spv`

use stagelink::backend::{self, Shader, Target};
use stagelink::ir::{Access, Block, Decoration, Id, Module, Op};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let target: Target = Target::scalar();
    let mut shaders: Vec<Shader> = Vec::new();
    for path in std::env::args_os().skip(1) {
        let bytes: Vec<u8> = std::fs::read(path)?;
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word: &[u8; 4]| u32::from_le_bytes(word)).collect();
        shaders.extend(Shader::read(&words)?);
    }
    shaders.iter_mut().try_for_each(|shader: &mut Shader| backend::preprocess(shader, &target))?;
    backend::link(&mut shaders, &target)?;
    for shader in &mut shaders {
        backend::postprocess(shader, &target)?;
        println!("; {} stage, {} bytes of scratch", shader.stage(), shader.statistics().scratch_bytes);
        let module: &Module = shader.module();
        for &block in module.blocks(shader.function()) {
            println!("{block:?}:");
            module
                .insts(block)
                .filter_map(|inst: Id| select(module, block, inst))
                .for_each(|line: String| println!("  {line}"));
        }
    }
    Ok(())
}

/// The machine instruction for `inst`, unless it folds into the operands of others.
fn select(module: &Module, block: Block, inst: Id) -> Option<String> {
    let name = |value: Id| operand(module, value);
    if let Some(io) = module.io(inst) {
        let place: String = format!("slot {}.{}", io.location, io.component);
        let rest: String = list(module, [io.vertex, io.barycentric, io.offset].into_iter().flatten());
        return Some(match io.value {
            Some(value) => format!("export {place}, {} {rest}", name(value)),
            None => format!("{} = import {place} {rest}", name(inst)),
        });
    }
    if let Some(access) = module.access(inst).filter(|access: &Access| access.atomic.is_none()) {
        let binding: Option<u32> = access.variable.and_then(|it: Id| module.decoration(it, Decoration::Binding));
        let memory: String = format!("{:?}{}", access.space, binding.map_or(String::new(), |it: u32| it.to_string()));
        let place: String =
            format!("x{} {memory}[{} + {}]", module.lane_count(access.ty), name(access.offset), access.base);
        return Some(match access.value {
            Some(value) => format!("store.{place}, {}", name(value)),
            None => format!("{} = load.{place}", name(inst)),
        });
    }
    let operands: String = list(module, module.args(inst));
    match module.op(inst) {
        Op::Register | Op::LoadRegister | Op::CompositeExtract => None,
        Op::StoreRegister => Some(format!("move {operands}")),
        op @ (Op::Branch | Op::BranchConditional | Op::Switch) => {
            let joins: String = module.merge_block(block).map_or(String::new(), |it: Block| format!(" join {it:?}"));
            Some(format!("{op:?} {operands} {:?}{joins}", module.targets(block)))
        }
        op if op.has_result() => Some(format!("{} = {op:?} {operands}", name(inst))),
        op => Some(format!("{op:?} {operands}")),
    }
}

fn operand(module: &Module, value: Id) -> String {
    match (module.op(value), module.constant_bits(value)) {
        (_, Some(bits)) => format!("{bits:#x}"),
        (Op::Register, _) => format!("r{value:?}"),
        (Op::LoadRegister, _) => operand(module, module.arg(value, 0)),
        (Op::CompositeExtract, _) => format!("{}{:?}", operand(module, module.arg(value, 0)), module.literals(value)),
        (Op::ConstantComposite, _) => format!("({})", list(module, module.args(value))),
        _ => format!("{value:?}"),
    }
}

fn list(module: &Module, values: impl Iterator<Item = Id>) -> String {
    values.map(|value: Id| operand(module, value)).collect::<Vec<String>>().join(", ")
}
