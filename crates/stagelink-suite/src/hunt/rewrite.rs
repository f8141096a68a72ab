//! Rewrites a valid module into one that is still valid, but that no compiler would write.
//!
//! A value keeps its id and gets a longer way to it, so its uses need not be found.

use std::collections::HashMap;

use stagelink_verify::spirv::{Decoration, Inst, Module, Op, StorageClass};

use super::editor::Editor;
use crate::dice::Dice;

struct Rewriter<'a> {
    module: &'a Module,
    editor: Editor,
    dice: Dice,
    /// The share of instructions that are rewritten.
    percent: usize,
    /// For each block that was split, its last part.
    last_parts: HashMap<u32, u32>,
    /// For each value that got a detour, the id that its instruction now has.
    renamed: HashMap<u32, u32>,
}

pub fn rewrite(words: &[u32], mut dice: Dice) -> Vec<u32> {
    let module = Module::parse(words).expect("the module is valid");
    let (editor, functions) = Editor::open(&module);
    let percent = dice.pick(&[2, 6, 20]);
    let mut rewriter =
        Rewriter { module: &module, editor, dice, percent, last_parts: HashMap::new(), renamed: HashMap::new() };
    functions.chunk_by(|_, next| !matches!(next.op, Op::Label | Op::Function)).for_each(|block| rewriter.block(block));
    rewriter.repair();
    rewriter.group_decorations();
    rewriter.editor.words()
}

impl Rewriter<'_> {
    fn block(&mut self, block: &[Inst]) {
        // A loop's header stays whole, and a loaded image stays in the block of its uses.
        let is_handle = |inst: &Inst| {
            matches!(self.module.def(inst.arg(0)).op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
        };
        let last_use = |handle: &Inst| block.iter().rposition(|inst| inst.args.contains(&handle.arg(1))).unwrap_or(0);
        let mut whole_until = if block.iter().any(|inst| inst.op == Op::LoopMerge) { block.len() } else { 0 };
        for (position, inst) in block.iter().enumerate() {
            if is_handle(inst) {
                whole_until = whole_until.max(last_use(inst));
            }
            let has_number = self.module.result(inst).is_some() && self.module.vector(inst.arg(0)).is_some();
            let is_chosen = self.dice.chance(self.percent);
            match inst.op {
                Op::Store if is_chosen => self.store(inst),
                Op::AccessChain if is_chosen => self.chain(inst),
                Op::Phi | Op::Function | Op::FunctionParameter => self.editor.emit(inst.op, &inst.args),
                _ if is_chosen && has_number => self.detour(inst, position >= whole_until),
                _ => self.editor.emit(inst.op, &inst.args),
            }
        }
        if block[0].op == Op::Label {
            self.last_parts.insert(block[0].arg(0), self.editor.block);
        }
    }

    fn detour(&mut self, inst: &Inst, may_branch: bool) {
        let ty = inst.arg(0);
        let value = self.editor.value(inst.op, ty, inst.args_from(2));
        self.renamed.insert(inst.arg(1), value);
        let first = self.editor.code.len();
        let result = match self.dice.below(if may_branch { 10 } else { 7 }) {
            0 => value,
            1 | 2 => self.through_memory(ty, value),
            3 => self.through_call(ty, value),
            4 => self.through_aggregate(ty, value),
            5 | 6 => self.through_lanes(ty, value),
            _ => self.through_blocks(ty, value),
        };
        let is_new = self.editor.code.len() > first;
        match self.editor.code.last_mut() {
            Some(last) if is_new && last.args.starts_with(&[ty, result]) => last.args[1] = inst.arg(1),
            _ => self.editor.emit(Op::CopyObject, &[ty, inst.arg(1), result]),
        }
    }

    fn through_memory(&mut self, ty: u32, value: u32) -> u32 {
        let editor = &mut self.editor;
        let zero = self.dice.chance(30).then(|| editor.constant(Op::ConstantNull, ty, &[]));
        let mut variable = editor.local(ty, zero);
        editor.emit(Op::Store, &[variable, value]);
        if self.dice.chance(40) {
            let source = std::mem::replace(&mut variable, editor.local(ty, None));
            editor.emit(Op::CopyMemory, &[variable, source]);
        }
        editor.value(Op::Load, ty, &[variable])
    }

    fn through_call(&mut self, ty: u32, value: u32) -> u32 {
        let editor = &mut self.editor;
        let pointer = editor.pointer(StorageClass::Function, ty);
        let function = editor.begin_function(ty, &[ty, pointer]);
        editor.emit(Op::Store, &[function.parameters[1], function.parameters[0]]);
        editor.emit(Op::ReturnValue, &function.parameters[..1]);
        let (function, variable) = (editor.end_function(function), editor.local(ty, None));
        let returned = editor.value(Op::FunctionCall, ty, &[function, value, variable]);
        if self.dice.chance(50) { returned } else { editor.value(Op::Load, ty, &[variable]) }
    }

    fn through_aggregate(&mut self, ty: u32, value: u32) -> u32 {
        let editor = &mut self.editor;
        let (two, zero) = (editor.uint(2), editor.constant(Op::ConstantNull, ty, &[]));
        let pair = if self.dice.chance(50) {
            editor.ty(Op::TypeArray, &[ty, two])
        } else {
            editor.ty(Op::TypeStruct, &[ty, ty])
        };
        let whole = if self.dice.chance(50) {
            editor.value(Op::CompositeConstruct, pair, &[zero, value])
        } else {
            let blank = editor.constant(self.dice.pick(&[Op::Undef, Op::ConstantNull]), pair, &[]);
            editor.value(Op::CompositeInsert, pair, &[value, blank, 1])
        };
        editor.value(Op::CompositeExtract, ty, &[whole, 1])
    }

    fn through_lanes(&mut self, ty: u32, value: u32) -> u32 {
        let (scalar, count) = self.module.vector(ty).expect("it is a number");
        let (editor, lane_type) = (&mut self.editor, self.module.def(ty).arg(1));
        let blank = editor.constant(Op::Undef, ty, &[]);
        match self.dice.below(3) {
            0 | 1 if count == 1 => {
                let truth = editor.truth(true);
                editor.value(Op::Select, ty, &[truth, value, blank])
            }
            0 => editor.value(
                Op::VectorShuffle,
                ty,
                &[blank, value].into_iter().chain(count..2 * count).collect::<Vec<_>>(),
            ),
            1 => (0..count).rev().fold(blank, |vector, lane| {
                let index = editor.uint(lane);
                let part = editor.value(Op::VectorExtractDynamic, lane_type, &[value, index]);
                editor.value(Op::VectorInsertDynamic, ty, &[vector, part, index])
            }),
            _ if scalar.bytes == 4 => {
                let word =
                    if scalar.is_float() { editor.ty(Op::TypeInt, &[32, 0]) } else { editor.ty(Op::TypeFloat, &[32]) };
                let words = if count == 1 { word } else { editor.ty(Op::TypeVector, &[word, count]) };
                let bits = editor.value(Op::Bitcast, words, &[value]);
                editor.value(Op::Bitcast, ty, &[bits])
            }
            _ => value,
        }
    }

    fn through_blocks(&mut self, ty: u32, value: u32) -> u32 {
        let editor = &mut self.editor;
        let (entry, [side, latch, merge]) = (editor.block, [(); 3].map(|()| editor.id()));
        let other =
            self.dice.pick(&[value, editor.constant(Op::Undef, ty, &[]), editor.constant(Op::ConstantNull, ty, &[])]);
        let [no, yes] = [false, true].map(|value| editor.truth(value));
        match self.dice.below(3) {
            0 => {
                editor.emit(Op::SelectionMerge, &[merge, 0]);
                editor.emit(Op::BranchConditional, &[yes, side, merge]);
            }
            1 => {
                let zero = editor.uint(0);
                editor.emit(Op::SelectionMerge, &[merge, 0]);
                editor.emit(Op::Switch, &[zero, side, 7, merge]);
            }
            _ => {
                editor.jump(side, side);
                let carried = editor.value(Op::Phi, ty, &[value, entry, other, latch]);
                editor.emit(Op::LoopMerge, &[merge, latch, 0]);
                editor.jump(latch, latch);
                editor.emit(Op::BranchConditional, &[no, side, merge]);
                editor.emit(Op::Label, &[merge]);
                return carried;
            }
        }
        editor.emit(Op::Label, &[side]);
        editor.jump(merge, merge);
        editor.value(Op::Phi, ty, &[other, entry, value, side])
    }

    fn chain(&mut self, inst: &Inst) {
        let (editor, base) = (&mut self.editor, inst.arg(2));
        let op = self.dice.pick(&[Op::AccessChain, Op::InBoundsAccessChain]);
        let base = editor.value(self.dice.pick(&[Op::CopyObject, Op::AccessChain]), self.module.type_of(base), &[base]);
        editor.emit(op, &[&inst.args[..2], &[base], inst.args_from(3)].concat());
    }

    fn store(&mut self, inst: &Inst) {
        let (editor, [pointer, value]) = (&mut self.editor, [inst.arg(0), inst.arg(1)]);
        let (ty, class) = (self.module.type_of(value), self.module.def(self.module.type_of(pointer)).class());
        let (Some((_, count)), Some(class @ (StorageClass::Output | StorageClass::Private | StorageClass::Function))) =
            (self.module.vector(ty), class)
        else {
            return editor.emit(inst.op, &inst.args);
        };
        if count == 1 || self.dice.chance(40) {
            let variable = editor.local(ty, None);
            editor.emit(Op::Store, &[variable, value]);
            return editor.emit(Op::CopyMemory, &[pointer, variable]);
        }
        let lane_type = self.module.def(ty).arg(1);
        for lane in (0..count).rev() {
            let (lane_pointer, index) = (editor.pointer(class, lane_type), editor.uint(lane));
            let target = editor.value(Op::AccessChain, lane_pointer, &[pointer, index]);
            let part = editor.value(Op::CompositeExtract, lane_type, &[value, lane]);
            editor.emit(Op::Store, &[target, part]);
        }
    }

    /// Makes phis name the last parts of blocks, and decorations the instructions that they were meant for.
    fn repair(&mut self) {
        let Rewriter { module, editor, last_parts, renamed, .. } = self;
        let is_old_phi = |inst: &&mut Inst| inst.op == Op::Phi && module.def(inst.arg(1)).op == Op::Phi;
        for phi in editor.code.iter_mut().filter(is_old_phi) {
            phi.args.iter_mut().skip(3).step_by(2).for_each(|parent| *parent = last_parts[parent]);
        }
        for inst in editor.annotations.iter_mut().filter(|inst| inst.op == Op::Decorate) {
            inst.args[0] = renamed.get(&inst.arg(0)).copied().unwrap_or(inst.arg(0));
        }
    }

    fn group_decorations(&mut self) {
        let editor = &mut self.editor;
        for decoration in [Decoration::RelaxedPrecision, Decoration::NoContraction, Decoration::Flat] {
            if self.dice.chance(self.percent) {
                let is_taken = |inst: &mut Inst| inst.op == Op::Decorate && inst.decoration() == Some(decoration);
                let targets: Vec<u32> = editor.annotations.extract_if(.., is_taken).map(|inst| inst.arg(0)).collect();
                let group = editor.id();
                editor.decorate((group, None), decoration, &[]);
                editor.annotations.push(Inst::new(Op::DecorationGroup, [group]));
                editor.annotations.push(Inst::new(Op::GroupDecorate, [&[group], &targets[..]].concat()));
            }
        }
    }
}
