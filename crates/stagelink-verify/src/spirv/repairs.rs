//! Edits that give a meaning to what real shaders do although SPIR-V leaves it undefined.

use super::module::string_words;
use super::{Inst, Module, Program, capability, op, storage};
use crate::outcome::Stop;

/// Makes each run-time index into an array of data stop at the last element.
pub fn clamp_indices(program: &Program) -> Result<Program, Stop> {
    let module = &program.module;
    let start = module.insts.iter().position(|inst| inst.op == op::FUNCTION).unwrap_or(0);
    let (mut globals, mut code) = (module.insts[..start].to_vec(), Vec::new());
    let mut boolean = module.all(op::TYPE_BOOL).next().map(|inst| inst.arg(0));
    let mut bound = module.bound;
    for inst in &module.insts[start..] {
        let mut inst = inst.clone();
        for (position, length) in run_time_indices(module, &inst) {
            let (index, ty) = (inst.args[position], module.type_of(inst.args[position]));
            let [new_type, last, fits, clamped] = [0, 1, 2, 3].map(|step| bound + step);
            bound += 4;
            globals.extend(boolean.is_none().then(|| Inst::new(op::TYPE_BOOL, [new_type])));
            globals.push(Inst::new(op::CONSTANT, [ty, last, length.saturating_sub(1)]));
            code.push(Inst::new(op::U_LESS_THAN, [*boolean.get_or_insert(new_type), fits, index, last]));
            code.push(Inst::new(op::SELECT, [ty, clamped, fits, index, last]));
            inst.args[position] = clamped;
        }
        code.push(inst);
    }
    program.edited(bound, [globals, code].concat())
}

/// The positions of an access chain's run-time indices into arrays of data, each with the array's length.
fn run_time_indices(module: &Module, chain: &Inst) -> Vec<(usize, u32)> {
    let mut found = Vec::new();
    if !matches!(chain.op, op::ACCESS_CHAIN | op::IN_BOUNDS_ACCESS_CHAIN) {
        return found;
    }
    // Only a variable's outermost array can be one of descriptors or of vertices.
    let mut is_data = module.def(chain.arg(2)).is_chain()
        || matches!(module.def(chain.arg(0)).arg(1), storage::FUNCTION | storage::PRIVATE);
    let mut ty = module.def(module.pointee(chain.arg(2)));
    for (position, &index) in chain.args.iter().enumerate().skip(3) {
        let is_word = module.scalar(module.type_of(index)).is_some_and(|scalar| scalar.bytes == 4);
        if is_data && is_word && ty.op == op::TYPE_ARRAY && module.def(index).op != op::CONSTANT {
            let length = module.def(ty.arg(2));
            found.extend((length.op == op::CONSTANT).then(|| (position, length.arg(2))));
        }
        is_data = true;
        let member = if ty.op == op::TYPE_STRUCT { module.def(index).arg(2) } else { 0 };
        ty = module.def(ty.parts().get(member as usize).copied().unwrap_or(0));
    }
    found
}

/// Whether a derivative follows a discard, after which the neighbours that it needs may be gone.
pub fn derives_after_discard(program: &Program) -> bool {
    let mut rest = program.module.insts.iter().skip_while(|inst| !is_discard(inst));
    rest.any(|inst| op::IMPLICIT_SAMPLES.contains(&inst.op) || op::DERIVATIVES.contains(&inst.op))
}

fn is_discard(inst: &Inst) -> bool {
    matches!(inst.op, op::KILL | op::TERMINATE_INVOCATION)
}

/// Lets the fragments of each `if (...) discard;` run on as helpers.
pub fn demote_discards(program: &Program) -> Result<Program, Stop> {
    let module = &program.module;
    let mut insts = Vec::new();
    for (position, inst) in module.insts.iter().enumerate() {
        let merge = match &module.insts[position.saturating_sub(3)..] {
            [header, _, _, _, label, first, ..] if is_discard(inst) && header.op == op::SELECTION_MERGE => {
                (label.arg(0) == header.arg(0) && first.op != op::PHI).then_some(header.arg(0))
            }
            _ => None,
        };
        match merge {
            Some(merge) => {
                insts.extend([Inst::new(op::DEMOTE_TO_HELPER_INVOCATION, []), Inst::new(op::BRANCH, [merge])])
            }
            None => insts.push(inst.clone()),
        }
    }
    if insts.len() > module.insts.len() {
        let capabilities = insts.iter().take_while(|inst| inst.op == op::CAPABILITY).count();
        insts.insert(capabilities, Inst::new(op::EXTENSION, string_words("SPV_EXT_demote_to_helper_invocation")));
        insts.insert(capabilities, Inst::new(op::CAPABILITY, [capability::DEMOTE_TO_HELPER_INVOCATION]));
    }
    program.edited(module.bound, insts)
}
