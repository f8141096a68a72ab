//! Writes everything outside functions.

use super::Writer;
use crate::grammar::{Set, text_of, text_starts_with, text_words};
use crate::ir::{Annotation, Block, Capability, DEBUG_SET, Flags, Form, GLSL_SET, Id, Module, Op, Site, Table};

impl Writer<'_> {
    pub(super) fn mention_roots(&mut self) {
        let module: &Module = self.module;
        for entry in &module.entries {
            self.number(module.function(entry.func).id);
        }
        for &id in &module.header {
            match module.op(id) {
                Op::ExecutionMode | Op::ExecutionModeId | Op::Source => {
                    module.args(id).for_each(|arg: Id| self.mention(arg))
                }
                Op::ExtInstImport if text_starts_with(module.literals(id), DEBUG_SET) => {
                    self.numbers[id] = self.import(Set::Debug)
                }
                _ => {}
            }
        }
        module.globals.iter().filter(|&&id: &&Id| module.is_declaration(id)).for_each(|&id: &Id| self.mention(id));
    }

    fn mention(&mut self, id: Id) {
        self.number(id);
    }

    /// Mentions what the definition and the decorations of `id` will name.
    #[inline]
    pub(super) fn mention_needs(&mut self, id: Id) {
        let module: &Module = self.module;
        for annotation in module.live_annotations(id).filter(|annotation: &&Annotation| annotation.form == Form::Ids) {
            annotation.operands.iter().for_each(|&operand: &u32| self.mention(module.resolve(Id(operand))));
        }
        if module.block_of(id) != Block::NONE {
            return;
        }
        let line: Id = module.site(module.position(id)).line;
        let is_weak: bool = module.op(id).info().set == Set::Debug;
        module.ty(id).some().into_iter().for_each(|ty: Id| self.mention(ty));
        module.args(id).filter(|&arg: &Id| !(is_weak && module.is_removed(arg))).for_each(|arg: Id| self.mention(arg));
        if line != Id::NONE {
            module.args(line).for_each(|file: Id| self.mention(file));
        }
    }

    /// Writes each global that was mentioned, after those that it needs.
    pub(super) fn globals(&mut self) {
        let module: &Module = self.module;
        self.site = Site::NONE;
        // What is not waiting counts as written.
        let mut waiting: Table<Id, bool> = Table::new(module.id_count(), false);
        module.globals.iter().for_each(|&id: &Id| waiting[id] = self.numbers[id] != 0);
        let mut announced: Table<Id, bool> = Table::new(0, false);
        let mut stack: Vec<(Id, bool)> = Vec::new();
        for &root in &module.globals {
            if module.op(root) == Op::TypeForwardPointer && waiting[module.arg(root, 0)] {
                self.instruction(root);
                announced[module.arg(root, 0)] = true;
            }
            if !waiting[root] {
                continue;
            }
            if !waiting[module.ty(root)] && !module.args(root).any(|arg: Id| waiting[arg]) {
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
                    let may_look_ahead: bool = module.flags(id).has(Flags::FORWARD_REFERENCES);
                    let needs = module.args(id).filter(|&arg: &Id| !may_look_ahead && !announced[arg]);
                    stack.extend(
                        needs.chain([module.ty(id)]).filter(|&need: &Id| waiting[need]).map(|need: Id| (need, false)),
                    );
                }
            }
        }
        if self.site.line != Id::NONE {
            self.raw(Op::NoLine, &[]);
        }
    }

    fn global(&mut self, id: Id) {
        let module: &Module = self.module;
        if self.debug_none == 0
            && module.op(id).info().set == Set::Debug
            && module.args(id).any(|arg: Id| module.is_removed(arg))
        {
            self.debug_none = self.fresh();
            let (void, import): (u32, u32) = (self.number(module.ty(id)), self.import(Set::Debug));
            self.raw(Op::ExtInst, &[void, self.debug_none, import, Op::DebugInfoNone.info().opcode.into()]);
        }
        self.move_line(id);
        self.instruction(id);
    }

    pub(super) fn header(&mut self) {
        let module: &Module = self.module;
        module.capabilities.iter().for_each(|capability: &Capability| self.raw(Op::Capability, &[capability.0]));
        self.section(&[Op::Extension]);
        if self.glsl_import != 0 {
            self.name_import(self.glsl_import, GLSL_SET);
        }
        if self.debug_import != 0 {
            let given: Option<&Id> = module.header.iter().find(|&&id: &&Id| self.numbers[id] == self.debug_import);
            let name: String = given.map_or_else(|| format!("{DEBUG_SET}100"), |&id: &Id| text_of(module.literals(id)));
            self.name_import(self.debug_import, &name);
        }
        self.section(&[Op::ExtInstImport]);
        self.section(&[Op::MemoryModel]);
        self.section(&[Op::SamplerImageAddressingModeNV]);
        for entry in &module.entries {
            let start: usize = self.begin(Op::EntryPoint);
            self.out.extend([entry.model.0, self.numbers[module.function(entry.func).id]]);
            self.out.extend(text_words(&entry.name));
            self.out.extend(
                entry.interface.iter().map(|&variable: &Id| self.numbers[variable]).filter(|&number: &u32| number != 0),
            );
            self.end(start);
        }
        self.section(&[Op::ExecutionMode, Op::ExecutionModeId]);
        self.section(&[Op::String, Op::SourceExtension, Op::Source, Op::SourceContinued]);
        self.names();
        self.section(&[Op::ModuleProcessed]);
    }

    fn name_import(&mut self, number: u32, name: &str) {
        let start: usize = self.begin(Op::ExtInstImport);
        self.out.push(number);
        self.out.extend(text_words(name));
        self.end(start);
    }

    fn section(&mut self, ops: &[Op]) {
        let module: &Module = self.module;
        for &id in module.header.iter().filter(|&&id: &&Id| ops.contains(&module.op(id))) {
            let number: u32 = self.numbers[id];
            if !module.op(id).info().has_result || number != 0 && number != self.debug_import {
                self.instruction(id);
            }
        }
    }

    fn names(&mut self) {
        let module: &Module = self.module;
        for index in 0..self.numbered.len() {
            let id: Id = self.numbered[index];
            if let Some(name) = module.name_words(id) {
                self.annotation_words(Op::Name, &[self.numbers[id]], name);
            }
            for member in
                module.annotations(id).iter().filter(|annotation: &&Annotation| annotation.form == Form::MemberName)
            {
                let head: [u32; 2] = [self.numbers[id], member.member.unwrap_or(0)];
                self.annotation_words(Op::MemberName, &head, module.pooled_text(member.value()));
            }
        }
    }

    pub(super) fn annotations(&mut self) {
        let module: &Module = self.module;
        for index in 0..self.numbered.len() {
            let id: Id = self.numbered[index];
            if module.flags(id) == Flags::NONE {
                continue;
            }
            for (flag, decoration) in Flags::DECORATIONS {
                if module.flags(id).has(flag) {
                    self.raw(Op::Decorate, &[self.numbers[id], decoration.0]);
                }
            }
            module
                .live_annotations(id)
                .for_each(|annotation: &Annotation| self.decoration(self.numbers[id], annotation));
        }
    }

    fn decoration(&mut self, target: u32, annotation: &Annotation) {
        let (whole, member): (Op, Op) = match annotation.form {
            Form::Literals => (Op::Decorate, Op::MemberDecorate),
            Form::Ids => (Op::DecorateId, Op::MemberDecorateIdEXT),
            Form::Text => (Op::DecorateString, Op::MemberDecorateString),
            Form::MemberName => return,
        };
        let start: usize = self.begin(if annotation.member.is_some() { member } else { whole });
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
        let start: usize = self.begin(op);
        head.iter().for_each(|&word: &u32| self.out.push(word));
        self.out.extend_from_slice(text);
        self.end(start);
    }
}
