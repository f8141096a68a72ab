//! Variables, and loads, stores and atomics through pointers. A pointer is spelled out at each use.

use std::fmt::Write;

use stagelink::ir::{Id, Op, ScalarKind, StorageClass};

use super::Writer;
use super::operations::no_such_operation;
use super::resources::Form;
use super::usage::{Use, root_and_path};
use super::words::{Index, Words};
use crate::error::{Error, Result};

/// What a pointer leads to.
pub(super) enum Place {
    Reference(String),
    /// A scalar of a workgroup variable that atomics are used on.
    Atomic(String, ScalarKind),
    Words(Words),
}

impl Writer<'_> {
    pub(super) fn place(&mut self, pointer: Id) -> Result<Place> {
        let module = self.module;
        let (root, path) = root_and_path(module, pointer);
        let (Some(class), Some(ty)) = (module.storage_class(root), module.pointee(root)) else {
            return Err(Error::inexpressible("untyped pointers"));
        };
        match class {
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PushConstant => {
                let (descriptor, path, block) = self.descriptor(root, &path, false)?;
                match self.buffer(descriptor, block)? {
                    (name, Form::Typed) => self.reference(name, block, path).map(Place::Reference),
                    (name, Form::Unwrapped) => {
                        self.reference(name, self.part_type(block, 0), &path[1..]).map(Place::Reference)
                    }
                    (name, form) => {
                        let mut words = Words::new(name, form, block);
                        for &index in path {
                            let index = self.index(words.ty, index)?;
                            words = words.part(module, index)?;
                        }
                        Ok(Place::Words(words))
                    }
                }
            }
            StorageClass::Workgroup if self.usage.has(root, Use::Atomic) => {
                let name = self.variable(root, class, ty)?;
                if module.pointee(pointer).is_none_or(|part| module.scalar(part).is_none()) {
                    return Err(Error::inexpressible("a copy of a whole array of atomics"));
                }
                Ok(Place::Atomic(self.reference(name, ty, &path)?, self.atomic_kind(root)?))
            }
            _ => {
                let name = self.variable(root, class, ty)?;
                self.reference(name, ty, &path).map(Place::Reference)
            }
        }
    }

    /// The name of a variable that is no resource. One at module scope is declared when it is first used.
    pub(super) fn variable(&mut self, root: Id, class: StorageClass, ty: Id) -> Result<String> {
        if let Some(name) = self.body.values.get(&root).or(self.globals.get(&root)) {
            return Ok(name.clone());
        }
        let (space, ty) = match class {
            _ if self.module.op(root) != Op::Variable => {
                return Err(Error::inexpressible("a pointer that is computed at run time"));
            }
            StorageClass::Private | StorageClass::Input | StorageClass::Output => ("private", self.ty(ty)?),
            StorageClass::Workgroup if self.usage.has(root, Use::Atomic) => {
                ("workgroup", self.atomic_type(ty, self.atomic_kind(root)?)?)
            }
            StorageClass::Workgroup => ("workgroup", self.ty(ty)?),
            StorageClass::UniformConstant => {
                self.ty(ty)?;
                return Err(Error::inexpressible("a uniform outside any block"));
            }
            _ => return Err(Error::inexpressible(format_args!("a variable of the storage class {class:?}"))),
        };
        let name = self.name_for(root, "g");
        _ = writeln!(self.declarations, "var<{space}> {name}: {ty};");
        self.globals.insert(root, name.clone());
        Ok(name)
    }

    fn atomic_type(&mut self, ty: Id, kind: ScalarKind) -> Result<String> {
        match self.module.op(ty) {
            Op::TypeArray => {
                Ok(format!("array<{}, {}>", self.atomic_type(self.part_type(ty, 0), kind)?, self.count(ty)?))
            }
            Op::TypeInt => {
                self.ty(ty).map(|_| if kind == ScalarKind::Int { "atomic<i32>" } else { "atomic<u32>" }.into())
            }
            _ => Err(Error::inexpressible("atomics on shared memory other than integers and arrays of them")),
        }
    }

    /// A constant index past the end counts as one that is known only at run time.
    fn index(&mut self, composite: Id, index: Id) -> Result<Index> {
        let bound = self.module.part_count(composite).unwrap_or(1 << 24);
        Ok(match self.module.constant_u32(index) {
            Some(constant) if constant < bound => Index::Constant(constant),
            _ => Index::Computed(self.run_time_value(index)?),
        })
    }

    fn reference(&mut self, mut text: String, mut ty: Id, path: &[Id]) -> Result<String> {
        for &index in path {
            let (accessor, part) = match self.index(ty, index)? {
                Index::Constant(part) => (self.accessor(ty, part)?, part),
                Index::Computed(index) => (format!("[{index}]"), 0),
            };
            text += &accessor;
            ty = self.part_type(ty, part);
        }
        Ok(text)
    }

    pub(super) fn load(&mut self, pointer: Id) -> Result<String> {
        match self.place(pointer)? {
            Place::Reference(reference) => Ok(reference),
            Place::Words(words) => self.load_words(&words),
            Place::Atomic(reference, kind) => {
                let ty = self.pointee(pointer);
                self.convert(format!("atomicLoad(&{reference})"), ty, kind, self.kind(ty))
            }
        }
    }

    pub(super) fn store(&mut self, pointer: Id, value: String) -> Result<()> {
        match self.place(pointer)? {
            Place::Reference(reference) => self.assign(&reference, &value),
            Place::Words(words) => {
                let value = self.temporary("let", &value);
                self.store_words(&words, &value)?;
            }
            Place::Atomic(reference, kind) => {
                let ty = self.pointee(pointer);
                let value = self.convert(value, ty, self.kind(ty), kind)?;
                self.line(format_args!("atomicStore(&{reference}, {value});"));
            }
        }
        Ok(())
    }

    pub(super) fn pointee(&self, pointer: Id) -> Id {
        self.module.pointee(pointer).expect("the pointer has a place, and so a type")
    }

    pub(super) fn array_length(&mut self, inst: Id) -> Result<String> {
        let (block, member) = (self.module.arg(inst, 0), self.module.literals(inst)[0]);
        let (variable, path) = root_and_path(self.module, block);
        let (descriptor, path, ty) = self.descriptor(variable, &path, false)?;
        if !path.is_empty() {
            return Err(Error::inexpressible("a run-time array in a nested struct"));
        }
        match self.buffer(descriptor, ty)? {
            (name, Form::Unwrapped) => Ok(format!("arrayLength(&{name})")),
            (name, Form::Typed) => Ok(format!("arrayLength(&{name}{})", self.accessor(ty, member)?)),
            (name, form) => {
                Ok(Words::new(name, form, ty).part(self.module, Index::Constant(member))?.length(self.module))
            }
        }
    }

    /// The result of an atomic operation, if it has one.
    pub(super) fn atomic(&mut self, inst: Id) -> Result<Option<String>> {
        let (module, op) = (self.module, self.module.op(inst));
        let (pointer, operands) = (module.arg(inst, 0), module.args(inst).skip(3).collect::<Vec<_>>());
        if module.op(pointer) == Op::ImageTexelPointer {
            return Err(Error::inexpressible("atomics on images"));
        }
        let (reference, kind) = match self.place(pointer)? {
            Place::Reference(reference) => (reference, self.kind(self.pointee(pointer))),
            Place::Atomic(reference, kind) => (reference, kind),
            Place::Words(words) => (words.word(0), words.kind()),
        };
        let ty = self.pointee(pointer);
        if !matches!(&*self.ty(ty)?, "i32" | "u32") {
            return Err(Error::inexpressible("atomics on floats"));
        }
        let function = match op {
            Op::AtomicLoad => "atomicLoad",
            Op::AtomicStore => "atomicStore",
            Op::AtomicExchange => "atomicExchange",
            Op::AtomicIAdd | Op::AtomicIIncrement => "atomicAdd",
            Op::AtomicISub | Op::AtomicIDecrement => "atomicSub",
            Op::AtomicSMin | Op::AtomicUMin => "atomicMin",
            Op::AtomicSMax | Op::AtomicUMax => "atomicMax",
            Op::AtomicAnd => "atomicAnd",
            Op::AtomicOr => "atomicOr",
            Op::AtomicXor => "atomicXor",
            Op::AtomicCompareExchange => "atomicCompareExchangeWeak",
            _ => return Err(no_such_operation(op)),
        };
        let operands = operands.into_iter().map(|operand| self.integers(operand, kind)).collect::<Result<Vec<_>>>()?;
        let result = match (op, &operands[..]) {
            (Op::AtomicCompareExchange, [_, value, expected]) => {
                // WGSL's exchange may fail for no reason.
                let attempt = format!("{function}(&{reference}, {expected}, {value})");
                let last = self.temporary("var", &attempt);
                self.line(format_args!(
                    "while !{last}.exchanged && {last}.old_value == {expected} {{ {last} = {attempt}; }}"
                ));
                format!("{last}.old_value")
            }
            (Op::AtomicLoad, _) => format!("{function}(&{reference})"),
            (_, [value]) => format!("{function}(&{reference}, {value})"),
            _ => format!("{function}(&{reference}, 1)"),
        };
        if op == Op::AtomicStore {
            self.line(format_args!("{result};"));
            return Ok(None);
        }
        self.convert(result, ty, kind, self.kind(ty)).map(Some)
    }
}
