//! Writes everything outside functions.

use super::Writer;
use crate::grammar::{Set, text_of, text_words};
use crate::ir::{Annotation, Block, DEBUG_SET, Flags, Form, GLSL_SET, Id, Op, Site, Table};

impl Writer<'_> {
    pub(super) fn mention_roots(&mut self) {
        let module = self.module;
        for entry in &module.entries {
            self.number(module.function(entry.func).id);
        }
        for &id in &module.header {
            match module.op(id) {
                Op::ExecutionMode | Op::ExecutionModeId | Op::Source => {
                    module.args(id).for_each(|arg| self.mention(arg))
                }
                Op::ExtInstImport if module.is_debug_import(id) => self.numbers[id] = self.import(Set::Debug),
                _ => {}
            }
        }
        module.globals.iter().filter(|&&id| module.is_declaration(id)).for_each(|&id| self.mention(id));
    }

    fn mention(&mut self, id: Id) {
        self.number(id);
    }

    /// Mentions what the definition and the decorations of `id` will name.
    #[inline]
    pub(super) fn mention_needs(&mut self, id: Id) {
        let module = self.module;
        for annotation in module.live_annotations(id).filter(|annotation| annotation.form == Form::Ids) {
            annotation.operands.iter().for_each(|&operand| self.mention(module.resolve(Id(operand))));
        }
        if module.block_of(id) != Block::NONE {
            return;
        }
        let line = module.site(module.position(id)).line;
        let op = module.op(id);
        if let Some(ty) = module.ty(id).some() {
            self.mention(ty);
        }
        for (index, arg) in module.args(id).enumerate() {
            if op.info().set != Set::Debug || !(module.is_removed(arg) || self.is_debug_literal(op, index)) {
                self.mention(arg);
            }
        }
        if line != Id::NONE {
            module.args(line).for_each(|file| self.mention(file));
        }
    }

    /// Writes each global that was mentioned, after those that it needs.
    pub(super) fn globals(&mut self) {
        let module = self.module;
        self.site = Site::NONE;
        // What is not waiting counts as written.
        let mut waiting = Table::new(module.id_count(), false);
        module.globals.iter().for_each(|&id| waiting[id] = self.numbers[id] != 0);
        let mut announced = Table::new(0, false);
        let mut stack = Vec::new();
        for &root in &module.globals {
            if module.op(root) == Op::TypeForwardPointer && waiting[module.arg(root, 0)] {
                self.instruction(root);
                announced[module.arg(root, 0)] = true;
            }
            if !waiting[root] {
                continue;
            }
            if !waiting[module.ty(root)] && !module.args(root).any(|arg| waiting[arg]) {
                waiting[root] = false;
                self.global(root);
                continue;
            }
            stack.push((root, false));
            while let Some((id, is_ready)) = stack.pop() {
                if is_ready {
                    self.global(id);
                } else if std::mem::take(&mut waiting[id]) {
                    stack.push((id, true));
                    let may_look_ahead = module.flags(id).has(Flags::FORWARD_REFERENCES);
                    let needs = module.args(id).filter(|&arg| !may_look_ahead && !announced[arg]);
                    stack.extend(needs.chain([module.ty(id)]).filter(|&need| waiting[need]).map(|need| (need, false)));
                }
            }
        }
        if self.site.line != Id::NONE {
            self.raw(Op::NoLine, &[]);
        }
    }

    fn global(&mut self, id: Id) {
        let module = self.module;
        if self.debug_none == 0
            && module.op(id).info().set == Set::Debug
            && module.args(id).any(|arg| module.is_removed(arg))
        {
            self.debug_none = self.fresh();
            let (void, import) = (self.number(module.ty(id)), self.import(Set::Debug));
            self.raw(Op::ExtInst, &[void, self.debug_none, import, Op::DebugInfoNone.info().opcode.into()]);
        }
        self.move_line(id);
        self.instruction(id);
    }

    pub(super) fn header(&mut self) {
        let module = self.module;
        module.capabilities.iter().for_each(|capability| self.raw(Op::Capability, &[capability.0]));
        self.section(&[Op::Extension]);
        if self.glsl_import != 0 {
            self.name_import(self.glsl_import, GLSL_SET);
        }
        if self.debug_import != 0 {
            let given = module.header.iter().find(|&&id| self.numbers[id] == self.debug_import);
            let name = given.map_or_else(|| format!("{DEBUG_SET}100"), |&id| text_of(module.literals(id)));
            self.name_import(self.debug_import, &name);
        }
        self.section(&[Op::ExtInstImport]);
        self.section(&[Op::MemoryModel]);
        self.section(&[Op::SamplerImageAddressingModeNV]);
        for entry in &module.entries {
            let start = self.begin(Op::EntryPoint);
            self.out.extend([entry.model.0, self.numbers[module.function(entry.func).id]]);
            self.out.extend(text_words(&entry.name));
            self.out
                .extend(entry.interface.iter().map(|&variable| self.numbers[variable]).filter(|&number| number != 0));
            self.end(start);
        }
        self.section(&[Op::ExecutionMode, Op::ExecutionModeId]);
        self.section(&[Op::String, Op::SourceExtension, Op::Source, Op::SourceContinued]);
        self.names();
        self.section(&[Op::ModuleProcessed]);
    }

    fn name_import(&mut self, number: u32, name: &str) {
        let start = self.begin(Op::ExtInstImport);
        self.out.push(number);
        self.out.extend(text_words(name));
        self.end(start);
    }

    fn section(&mut self, ops: &[Op]) {
        let module = self.module;
        for &id in module.header.iter().filter(|&&id| ops.contains(&module.op(id))) {
            let number = self.numbers[id];
            if !module.op(id).info().has_result || number != 0 && number != self.debug_import {
                self.instruction(id);
            }
        }
    }

    fn names(&mut self) {
        let module = self.module;
        for index in 0..self.numbered.len() {
            let id = self.numbered[index];
            if let Some(name) = module.name_words(id) {
                self.annotation_words(Op::Name, &[self.numbers[id]], name);
            }
            for member in module.annotations(id).iter().filter(|annotation| annotation.form == Form::MemberName) {
                let head = [self.numbers[id], member.member.unwrap_or(0)];
                self.annotation_words(Op::MemberName, &head, module.pooled_text(member.value()));
            }
        }
    }

    pub(super) fn annotations(&mut self) {
        let module = self.module;
        for index in 0..self.numbered.len() {
            let id = self.numbered[index];
            if module.flags(id) == Flags::NONE {
                continue;
            }
            for (flag, decoration) in Flags::DECORATIONS {
                if module.flags(id).has(flag) {
                    self.raw(Op::Decorate, &[self.numbers[id], decoration.0]);
                }
            }
            module.live_annotations(id).for_each(|annotation| self.decoration(self.numbers[id], annotation));
        }
    }

    fn decoration(&mut self, target: u32, annotation: &Annotation) {
        let (whole, member) = match annotation.form {
            Form::Literals => (Op::Decorate, Op::MemberDecorate),
            Form::Ids => (Op::DecorateId, Op::MemberDecorateIdEXT),
            Form::Text => (Op::DecorateString, Op::MemberDecorateString),
            Form::MemberName => return,
        };
        let start = self.begin(if annotation.member.is_some() { member } else { whole });
        self.out.push(target);
        self.out.extend(annotation.member);
        self.out.push(annotation.kind.0);
        for &operand in &annotation.operands {
            if annotation.form == Form::Ids {
                self.push_id(self.module.resolve(Id(operand)))
            } else {
                self.out.push(operand)
            }
        }
        self.end(start);
    }

    fn annotation_words(&mut self, op: Op, head: &[u32], text: &[u32]) {
        let start = self.begin(op);
        head.iter().for_each(|&word| self.out.push(word));
        self.out.extend_from_slice(text);
        self.end(start);
    }
}
