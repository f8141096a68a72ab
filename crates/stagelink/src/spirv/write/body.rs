//! Writes functions.

use super::Writer;
use crate::grammar::Set;
use crate::ir::{Block, Effect, Func, Id, Merge, Op, Site};

impl Writer<'_> {
    pub(super) fn function(&mut self, func: Func) {
        let module = self.module;
        self.site = Site::NONE;
        self.move_line(module.function(func).id);
        self.instruction(module.function(func).id);
        module.function(func).params.iter().for_each(|&param| self.instruction(param));
        for &block in module.blocks(func) {
            let named = module.label(block).filter(|&label| module.name_words(label).is_some());
            self.labels[block] = match named {
                Some(label) => self.number(label),
                None => self.fresh(),
            };
        }
        for &block in module.blocks(func) {
            self.raw(Op::Label, &[self.labels[block]]);
            module.insts(block).for_each(|inst| self.body_instruction(block, inst));
            self.site = Site::NONE;
        }
        self.raw(Op::FunctionEnd, &[]);
    }

    #[inline]
    fn body_instruction(&mut self, block: Block, inst: Id) {
        let module = self.module;
        let op = module.op(inst);
        if op.effect() == Effect::Debug && module.args(inst).any(|arg| module.is_removed(arg)) {
            return;
        }
        if module.has_sites() && module.site(module.position(inst)) != self.site {
            self.move_line(inst);
            // Only OpLine may stand among phis and variables.
            if !matches!(op, Op::Phi | Op::Variable | Op::UntypedVariableKHR) {
                self.move_debug_site(inst);
            }
        }
        match op {
            Op::Phi => {
                let start = self.begin(op);
                self.push_id(module.ty(inst));
                self.push_id(inst);
                for (arg, &pred) in module.args(inst).zip(module.preds(block)) {
                    self.push_id(arg);
                    self.out.push(self.labels[pred]);
                }
                self.end(start);
            }
            Op::Branch | Op::BranchConditional | Op::Switch => self.branch(block, inst),
            _ => self.instruction(inst),
        }
    }

    fn branch(&mut self, block: Block, inst: Id) {
        let module = self.module;
        match module.merge(block) {
            Merge::None => {}
            Merge::Selection { merge, control } => self.raw(Op::SelectionMerge, &[self.labels[merge], control]),
            Merge::Loop { merge, continuing, control } => {
                let start = self.begin(Op::LoopMerge);
                self.out.extend([self.labels[merge], self.labels[continuing]]);
                self.out.extend(if control == Id::NONE { &[0] } else { module.literals(control) });
                self.end(start);
            }
        }
        let start = self.begin(module.op(inst));
        module.args(inst).for_each(|arg| self.push_id(arg));
        let (targets, literals) = (module.targets(block), module.literals(inst));
        if module.op(inst) == Op::Switch {
            self.out.push(self.labels[targets[0]]);
            let width = literals.len().checked_div(targets.len() - 1).unwrap_or(1);
            for (value, &target) in literals.chunks(width).zip(&targets[1..]) {
                self.out.extend(value);
                self.out.push(self.labels[target]);
            }
        } else {
            self.out.extend(targets.iter().map(|&target| self.labels[target]));
            self.out.extend(literals);
        }
        self.end(start);
    }

    #[inline(always)]
    pub(super) fn move_line(&mut self, inst: Id) {
        let line = self.module.site(self.module.position(inst)).line;
        if std::mem::replace(&mut self.site.line, line) != line {
            if line == Id::NONE { self.raw(Op::NoLine, &[]) } else { self.instruction(line) }
        }
    }

    fn move_debug_site(&mut self, inst: Id) {
        let (old, new) = (self.site, self.module.site(self.module.position(inst)));
        for (from, to, reset) in
            [(old.scope, new.scope, Op::DebugNoScope), (old.debug_line, new.debug_line, Op::DebugNoLine)]
        {
            if to != from && to != Id::NONE {
                self.instruction(to);
            } else if to != from {
                let void = self.number(self.module.ty(from));
                let words = [void, self.fresh(), self.import(Set::Debug), reset.info().opcode.into()];
                self.raw(Op::ExtInst, &words);
            }
        }
        self.site = new;
    }
}
