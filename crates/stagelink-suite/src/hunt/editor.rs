//! A module that is being built or changed, as the sections to which instructions are added.

use std::collections::HashMap;

use stagelink_verify::spirv::{Decoration, Inst, Module, Op, StorageClass, encode};

#[derive(Default)]
pub struct Editor {
    pub version: u32,
    bound: u32,
    /// From the capabilities to the debug names.
    pub head: Vec<Inst>,
    pub annotations: Vec<Inst>,
    pub globals: Vec<Inst>,
    /// Functions that are complete, and the code to which [`Self::emit`] adds.
    pub functions: Vec<Inst>,
    pub code: Vec<Inst>,
    /// The label of the block that `code` ends in.
    pub block: u32,
    interned: HashMap<Inst, u32>,
}

impl Editor {
    pub fn new(version: u32) -> Editor {
        Editor { version, bound: 1, ..Editor::default() }
    }

    /// All of `module` but its functions, which are given back.
    pub fn open(module: &Module) -> (Editor, &[Inst]) {
        let mut editor = Editor { version: module.version, bound: module.bound, ..Editor::default() };
        let length = module.insts.iter().take_while(|inst| inst.op != Op::Function).count();
        let (declarations, functions) = module.insts.split_at(length);
        for inst in declarations.iter().cloned() {
            // The others may be declared twice, and may have a layout.
            if matches!(
                inst.op,
                Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeFunction
            ) {
                editor.interned.insert(Inst::new(inst.op, inst.args_from(1)), inst.arg(0));
            }
            match inst.op {
                op if op.is_annotation() => editor.annotations.push(inst),
                op if op.is_type() || !editor.globals.is_empty() => editor.globals.push(inst),
                _ => editor.head.push(inst),
            }
        }
        (editor, functions)
    }

    pub fn words(&self) -> Vec<u32> {
        let sections = [&self.head, &self.annotations, &self.globals, &self.functions, &self.code];
        encode(self.version, self.bound, sections.into_iter().flatten())
    }

    pub fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    /// A type that is distinct from all others, so that it can be decorated.
    pub fn own_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        self.globals.push(Inst::new(op, [&[id], operands].concat()));
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.intern(Inst::new(op, operands), |editor| editor.own_type(op, operands))
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    /// A constant or variable that is distinct from all others.
    pub fn global(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.globals.push(Inst::new(op, [&[ty, id], operands].concat()));
        id
    }

    pub fn constant(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        self.intern(Inst::new(op, [&[ty], operands].concat()), |editor| editor.global(op, ty, operands))
    }

    fn intern(&mut self, key: Inst, declare: impl FnOnce(&mut Editor) -> u32) -> u32 {
        let id = self.interned.get(&key).copied().unwrap_or_else(|| declare(self));
        self.interned.insert(key, id);
        id
    }

    pub fn uint(&mut self, value: u32) -> u32 {
        let ty = self.ty(Op::TypeInt, &[32, 0]);
        self.constant(Op::Constant, ty, &[value])
    }

    pub fn truth(&mut self, value: bool) -> u32 {
        let ty = self.ty(Op::TypeBool, &[]);
        self.constant(if value { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[])
    }

    /// Decorates an id, or a member of the struct with that id.
    pub fn decorate(&mut self, (id, member): (u32, Option<u32>), decoration: Decoration, operands: &[u32]) {
        let op = if member.is_some() { Op::MemberDecorate } else { Op::Decorate };
        self.annotations.push(Inst::new(op, [&[id], member.as_slice(), &[decoration as u32], operands].concat()));
    }

    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        if op == Op::Label {
            self.block = operands[0];
        }
        self.code.push(Inst::new(op, operands));
    }

    pub fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }

    /// Ends the block with a branch to `target`, and starts the block `next`.
    pub fn jump(&mut self, target: u32, next: u32) {
        self.emit(Op::Branch, &[target]);
        self.emit(Op::Label, &[next]);
    }

    /// A variable of the function that `code` ends in.
    pub fn local(&mut self, ty: u32, initializer: Option<u32>) -> u32 {
        let (pointer, id) = (self.pointer(StorageClass::Function, ty), self.id());
        let function = self.code.iter().rposition(|inst| inst.op == Op::Function).expect("a function is open");
        let label = self.code[function..].iter().position(|inst| inst.op == Op::Label).expect("it has a block");
        let operands = [&[pointer, id, StorageClass::Function as u32], initializer.as_slice()].concat();
        self.code.insert(function + label + 1, Inst::new(Op::Variable, operands));
        id
    }

    /// Sets the open code aside and starts a function. [`Self::end_function`] takes it up again.
    pub fn begin_function(&mut self, result: u32, parameters: &[u32]) -> OpenFunction {
        let outer = (std::mem::take(&mut self.code), self.block);
        let signature = self.ty(Op::TypeFunction, &[&[result], parameters].concat());
        let id = self.value(Op::Function, result, &[0, signature]);
        let parameters = parameters.iter().map(|&ty| self.value(Op::FunctionParameter, ty, &[])).collect();
        let label = self.id();
        self.emit(Op::Label, &[label]);
        OpenFunction { id, parameters, outer }
    }

    pub fn end_function(&mut self, function: OpenFunction) -> u32 {
        self.emit(Op::FunctionEnd, &[]);
        self.functions.append(&mut self.code);
        (self.code, self.block) = function.outer;
        function.id
    }
}

pub struct OpenFunction {
    id: u32,
    pub parameters: Vec<u32>,
    outer: (Vec<Inst>, u32),
}
