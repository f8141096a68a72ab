//! One entry point of a module that has several, as Slang, rust-gpu and spirv-link make them.
//!
//! The driver gets a module for each stage. Other entry points would be linked for nothing, and would keep the stage
//! from having constants of its own.

use std::borrow::Cow;
use std::iter;

use spirv::{ExecutionModel, Op};
use stagelink::Stage;

const HEADER_WORDS: usize = 5;

/// The opcode and the words of each instruction, as far as they are whole.
fn instructions(module: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    let mut rest = module.get(HEADER_WORDS..).unwrap_or_default();
    iter::from_fn(move || {
        let count = (rest.first()? >> 16) as usize;
        let words = rest.split_off(..count)?;
        Some((Op::from_u32(words.first()? & 0xffff), words))
    })
}

fn stage_of(model: u32) -> Option<Stage> {
    Some(match ExecutionModel::from_u32(model)? {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::TessControl,
        ExecutionModel::TessellationEvaluation => Stage::TessEvaluation,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Stage::Task,
        ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Stage::Mesh,
        ExecutionModel::Fragment => Stage::Fragment,
        _ => return None,
    })
}

/// `module` without its other entry points. Their code stays, unused. Faults are left for the linker to name.
pub fn alone<'a>(module: &'a [u32], stage: Stage, name: &str) -> Cow<'a, [u32]> {
    let preamble = instructions(module).take_while(|&(op, _)| op != Some(Op::Function));
    let entries: Vec<_> = preamble.filter(|&(op, _)| op == Some(Op::EntryPoint)).map(|(_, words)| words).collect();
    let is_wanted = |words: &&&[u32]| {
        let [_, model, _, rest @ ..] = words else { return false };
        let found = rest.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        stage_of(*model) == Some(stage) && found.eq(name.bytes())
    };
    let (2.., Some(&wanted)) = (entries.len(), entries.iter().find(is_wanted)) else { return module.into() };
    let (mut kept, mut end) = (module[..HEADER_WORDS].to_vec(), HEADER_WORDS);
    for (op, words) in instructions(module) {
        let is_foreign = match op {
            Some(Op::EntryPoint) => words != wanted,
            Some(Op::ExecutionMode | Op::ExecutionModeId) => words.get(1) != Some(&wanted[2]),
            _ => false,
        };
        if !is_foreign {
            kept.extend(words);
        }
        end += words.len();
    }
    kept.extend(&module[end..]);
    kept.into()
}
