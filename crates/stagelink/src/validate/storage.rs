//! Checks that the IR's lists and edges agree with each other, and that operands fit the grammar.

use rustc_hash::FxHashSet;

use super::{Checked, ensure};
use crate::grammar::{Operand, OperandError, Set, Source, text_length};
use crate::ir::{Block, Func, Id, Module, Op, Table};

pub(super) fn check(module: &Module) -> Checked {
    let live = |ids: &'_ [Id]| ids.iter().copied().filter(|&id| !module.is_removed(id)).collect::<Vec<Id>>();
    for id in live(&module.header) {
        ensure(module.op(id).is_header() && fits_grammar(module, id), id, "this cannot stand in the header")?;
    }
    for id in live(&module.globals) {
        ensure(module.op(id).may_be_global(), id, "this cannot stand outside a function")?;
        ensure(fits_grammar(module, id), id, MISFIT)?;
    }
    let mut listed = Table::new(module.block_count(), false);
    for func in module.functions() {
        for &block in module.blocks(func) {
            let is_new = !std::mem::replace(&mut listed[block], true);
            ensure(is_new, module.function(func).id, "a block is listed twice")?;
            instructions(module, block)?;
        }
        edges(module, func)?;
    }
    Ok(())
}

const MISFIT: &str = "the operands do not fit the operation";

fn instructions(module: &Module, block: Block) -> Checked {
    let mut previous = None;
    for inst in module.insts(block) {
        let is_linked = module.previous(inst) == previous && module.block_of(inst) == block;
        ensure(is_linked, inst, "the list of a block's instructions is broken")?;
        ensure(module.op(inst).may_be_code(), inst, "this cannot stand in a block")?;
        ensure(fits_grammar(module, inst), inst, MISFIT)?;
        previous = Some(inst);
    }
    let last = module.terminator(block);
    ensure(previous == last.some(), last, "the list of a block's instructions is broken")
}

fn edges(module: &Module, func: Func) -> Checked {
    let leaving = |&block: &Block| module.targets(block).iter().map(move |&target| (block, target));
    let mut edges: FxHashSet<(Block, Block)> = module.blocks(func).iter().flat_map(leaving).collect();
    for &block in module.blocks(func) {
        let is_matched = module.preds(block).iter().all(|&pred| edges.remove(&(pred, block)));
        ensure(is_matched, module.terminator(block), "a block lists a predecessor that does not lead to it")?;
    }
    let culprit = edges.iter().map(|edge| module.terminator(edge.0)).min();
    culprit.map_or(Ok(()), |branch| ensure(false, branch, "a target does not list this block as a predecessor"))
}

/// The operands of an instruction that are left.
struct Rest<'a> {
    args: usize,
    literals: &'a [u32],
}

impl Source for Rest<'_> {
    fn is_done(&self) -> bool {
        self.args == 0 && self.literals.is_empty()
    }

    fn take(&mut self, kind: Operand) -> Result<u32, OperandError> {
        if kind == Operand::Id {
            self.args = self.args.checked_sub(1).ok_or(OperandError::Missing)?;
            return Ok(0);
        }
        let word = *self.literals.first().ok_or(OperandError::Missing)?;
        self.literals = match kind {
            Operand::Text => &self.literals[text_length(self.literals).ok_or(OperandError::Missing)?..],
            Operand::Words => &[],
            _ => &self.literals[1..],
        };
        Ok(word)
    }
}

fn fits_grammar(module: &Module, inst: Id) -> bool {
    let op = module.op(inst);
    let mut rest = Rest { args: module.arg_count(inst), literals: module.literals(inst) };
    if op.info().has_type != module.op(module.ty(inst)).is_type() {
        return false;
    }
    let operands = match op {
        // The rules of these operations count their operands.
        Op::Phi | Op::Branch | Op::BranchConditional | Op::Switch => return true,
        _ if matches!(op.info().set, Set::Debug | Set::Intrinsic) => return true,
        Op::SpecConstantOp => {
            match rest.literals.split_off_first().and_then(|&word| Op::from_opcode(Set::Core, word)) {
                Some(inner) => &inner.info().operands,
                None => return false,
            }
        }
        _ => &op.info().operands,
    };
    operands.walk(&mut rest).is_ok() && rest.is_done()
}
