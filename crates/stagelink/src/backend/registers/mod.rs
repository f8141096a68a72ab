//! Leaves SSA: phis, and the values that can share their place, move into registers.
//!
//! A value in a register is stored right after the instruction that computes it and loaded right before each one
//! that uses it, so that a code generator can fold both into operands. Every other value is still written only once.

mod arrays;
mod copies;
#[cfg(test)]
mod tests;
mod webs;

pub use arrays::lower_register_arrays;
pub(super) use arrays::{raise_register_arrays, store_initializers};

use rustc_hash::FxHashMap;

use self::copies::CopyOperand;
use self::webs::{Order, Webs};
use crate::ir::{Block, Builder, Effect, Flags, Func, Id, Ids, Keeps, Module, Op, Progress};

/// Replaces every phi with a `Register`, and with copies at the ends of its block's predecessors. The pass
/// `leave-ssa`.
pub fn leave_ssa(module: &mut Module) -> Progress {
    module.functions().into_iter().fold(Progress::NONE, |sum, func| {
        let has_phis = module.blocks(func).iter().any(|&block| module.phis(block).next().is_some());
        if has_phis {
            isolate_lost_copies(module, func);
            assign_registers(module, func);
        }
        sum | Progress::new(has_phis, Keeps::CONTROL_FLOW)
    })
}

/// The copies for a loop's next round also run when its last block leaves the loop, since that edge cannot be split.
/// A phi that is needed after them hands its value to a copy of its own first.
fn isolate_lost_copies(module: &mut Module, func: Func) {
    let order = Order::new(module, func);
    let mut last_use = FxHashMap::default();
    order.for_each_use(module, func, |value, _, position| {
        if module.op(value) == Op::Phi {
            last_use.entry(value).and_modify(|last| *last = position.max(*last)).or_insert(position);
        }
    });
    for header in module.blocks(func).to_vec() {
        let leaves = |pred: &&Block| order.start(**pred) >= order.start(header) && module.targets(**pred).len() > 1;
        let Some(&latch) = module.preds(header).iter().find(leaves) else { continue };
        let is_lost = |phi: &Id| last_use.get(phi).is_some_and(|&last| last >= order.tail(latch).start);
        for phi in module.phis(header).filter(is_lost).collect::<Ids>() {
            let (ty, inner) = (module.ty(phi), module.duplicate(phi));
            module.place(inner, header, Some(phi));
            module.detach(phi);
            module.redefine(phi, Op::CopyObject, ty, &[inner], &[]);
            module.at_start(header).insert(phi);
        }
    }
}

fn assign_registers(module: &mut Module, func: Func) {
    let mut webs = Webs::new(module, func);
    let insts: Vec<Id> = module.func_insts(func).collect();
    let phis: Vec<Id> = insts.iter().copied().filter(|&inst| module.op(inst) == Op::Phi).collect();
    let mut b = module.at_start(module.entry_block(func));
    let mut of_web = FxHashMap::default();
    for &phi in &phis {
        of_web.entry(webs.of(phi).expect("a phi has a web")).or_insert_with(|| {
            let register = declare(&mut b, phi);
            b.copy_name(phi, register);
            register
        });
    }
    let registers: FxHashMap<Id, Id> =
        insts.iter().filter_map(|&inst| Some((inst, *of_web.get(&webs.of(inst)?)?))).collect();

    let mut edges: FxHashMap<Block, Vec<(Id, Id)>> = FxHashMap::default();
    for &phi in &phis {
        for (&pred, value) in module.preds(module.block_of(phi)).iter().zip(module.args(phi)) {
            edges.entry(pred).or_default().push((registers[&phi], value));
        }
    }
    for inst in insts {
        match module.op(inst).effect() {
            _ if module.op(inst) == Op::Phi => {}
            Effect::Debug => {}
            effect => {
                if let (Effect::Terminator, Some(moves)) = (effect, edges.get(&module.block_of(inst))) {
                    copy_in_parallel(module, func, inst, moves, &registers);
                }
                use_registers(module, inst, &registers);
            }
        }
    }
    phis.into_iter().for_each(|phi| module.remove(phi));
}

fn declare(b: &mut Builder<'_>, like: Id) -> Id {
    let ty = b.ty(like);
    b.emit(Op::Register, ty, &[], &[])
}

fn load(b: &mut Builder<'_>, register: Id) -> Id {
    let ty = b.ty(register);
    b.emit(Op::LoadRegister, ty, &[register], &[])
}

fn use_registers(module: &mut Module, inst: Id, registers: &FxHashMap<Id, Id>) {
    for (index, value) in module.arg_list(inst).into_iter().enumerate() {
        if let Some(&register) = registers.get(&value) {
            let mut b = module.before(inst);
            b.new_flags = b.flags(value) & Flags::NON_UNIFORM;
            let loaded = load(&mut b, register);
            module.set_arg(inst, index, loaded);
        }
    }
    if let Some(&register) = registers.get(&inst) {
        module.after(inst).emit_effect(Op::StoreRegister, &[register, inst], &[]);
    }
}

/// Gives each register of `moves` its value, as if all at once.
fn copy_in_parallel(module: &mut Module, func: Func, before: Id, moves: &[(Id, Id)], registers: &FxHashMap<Id, Id>) {
    let moves: Vec<(Id, Id)> =
        moves.iter().map(|&(to, value)| (to, registers.get(&value).copied().unwrap_or(value))).collect();
    let mut spare = Id::NONE;
    for (to, from) in copies::sequence(&moves) {
        if let (CopyOperand::Spare, CopyOperand::Named(saved)) = (to, from) {
            spare = declare(&mut module.at_start(module.entry_block(func)), saved);
        }
        let [to, from] = [to, from].map(|place| if let CopyOperand::Named(id) = place { id } else { spare });
        let mut b = module.before(before);
        let value = if b.op(from) == Op::Register { load(&mut b, from) } else { from };
        b.emit_effect(Op::StoreRegister, &[to, value], &[]);
    }
}

/// Writes registers as SPIR-V: each becomes a variable.
pub(super) fn raise_registers(module: &mut Module) {
    for func in module.functions() {
        module.rewrite_in(func, Keeps::CONTROL_FLOW, |b, inst| {
            let (ty, args) = (b.ty(inst), b.arg_list(inst));
            match b.op(inst) {
                Op::Register => return Some(b.add_local(func, ty, None)),
                Op::LoadRegister => b.redefine(inst, Op::Load, ty, &args, &[]),
                Op::StoreRegister => b.redefine(inst, Op::Store, ty, &args, &[]),
                _ => return None,
            }
            Some(inst)
        });
    }
}
