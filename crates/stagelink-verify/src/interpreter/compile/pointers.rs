//! Access chains, loads, stores and atomics.

use super::{Compiler, Value};
use crate::interpreter::code::{Accuracy, Frame, IntegerFunction, Lanes, Length, Step};
use crate::interpreter::number::Format;
use crate::interpreter::resources::{DESCRIPTOR_STRIDE, MOST_DESCRIPTORS};
use crate::spirv::{Decoration, Inst, Op, StorageClass};

/// The bytes of each scalar of a uniform that lies outside any block, and so has no layout.
pub const LOOSE_STRIDE: u32 = 8;

/// What is known of a pointer before any run.
#[derive(Clone, Copy, Default)]
pub(super) struct Pointer {
    pub address: Option<u64>,
    /// Whether it points into something that is `RelaxedPrecision`.
    pub is_relaxed: bool,
    pub matrix: MatrixLayout,
}

/// The layout that a struct member gives to the matrices in it.
#[derive(Clone, Copy, Default)]
pub(super) struct MatrixLayout {
    stride: u32,
    is_row_major: bool,
}

/// How addresses are counted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    /// In steps of this much for each scalar.
    Packed(u32),
    /// In bytes, as decorations say.
    Explicit,
}

impl Compiler<'_> {
    /// The cells that a storage class lies in, unless it lies in made-up memory.
    pub(super) fn frame_of(&self, class: Option<StorageClass>) -> Option<Frame> {
        match class? {
            StorageClass::Function | StorageClass::Private | StorageClass::Input => Some(Frame::Own),
            StorageClass::Output => Some(self.code.output_frame()),
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => Some(Frame::Shared),
            _ => None,
        }
    }

    fn class_of(&self, pointer: u32) -> Option<StorageClass> {
        self.module.def(self.module.type_of(pointer)).class()
    }

    fn addressing(&self, class: Option<StorageClass>) -> Addressing {
        match class {
            _ if self.frame_of(class).is_some() => Addressing::Packed(1),
            Some(StorageClass::UniformConstant | StorageClass::AtomicCounter) => Addressing::Packed(LOOSE_STRIDE),
            _ => Addressing::Explicit,
        }
    }

    fn is_handle(&self, ty: u32) -> bool {
        let op = self.module.def(ty).op;
        matches!(op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
            || matches!(op, Op::TypeAccelerationStructureKHR | Op::TypeBufferEXT)
    }

    /// Compiles `inst` if it makes or follows a pointer.
    pub(super) fn memory(&mut self, inst: &Inst) -> bool {
        let module = self.module;
        match inst.op {
            Op::Variable | Op::UntypedVariableKHR => self.variable(inst),
            Op::AccessChain | Op::InBoundsAccessChain => self.chain(inst, module.pointee(inst.arg(2)), 2, false),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.chain(inst, module.pointee(inst.arg(2)), 2, true),
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => self.chain(inst, inst.arg(2), 3, false),
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                self.chain(inst, inst.arg(2), 3, true)
            }
            Op::CopyObject | Op::BufferPointerEXT if module.def(inst.arg(0)).is_pointer_type() => {
                let value = Value { scope: self.scope, ..self.value(inst.arg(2)) };
                self.values.insert(inst.arg(1), value);
            }
            Op::Load => {
                let lanes = self.load(inst.arg(2), inst.arg(0));
                self.define(inst, lanes);
            }
            Op::Store => {
                let value = self.lanes(inst.arg(1));
                self.store(inst.arg(0), value, module.type_of(inst.arg(1)));
            }
            Op::CopyMemory => {
                let ty = module.pointee(inst.arg(1)).max(module.pointee(inst.arg(0)));
                let value = self.load(inst.arg(1), ty);
                self.store(inst.arg(0), value, ty);
            }
            Op::ArrayLength => self.array_length(inst, module.pointee(inst.arg(2)), 2),
            Op::UntypedArrayLengthKHR => self.array_length(inst, inst.arg(2), 3),
            Op::AtomicStore => {
                let value = self.lanes(inst.arg(3));
                self.store(inst.arg(0), value, module.type_of(inst.arg(3)));
            }
            Op::ImageWrite => self.write_texel(inst),
            _ if inst.is_atomic() => self.atomic(inst),
            _ => return false,
        }
        true
    }

    /// A chain whose base is operand `base` and points to `ty`. If it `has_element`, its first index steps the base.
    fn chain(&mut self, inst: &Inst, mut ty: u32, base: usize, has_element: bool) {
        let module = self.module;
        let Value { mut lanes, mut pointer, .. } = self.value(inst.arg(base));
        let class = self.class_of(inst.arg(base));
        let addressing = self.addressing(class);
        let mut offset: u64 = 0;
        for (position, &index) in inst.args_from(base + 1).iter().enumerate() {
            let def = module.def(ty);
            let (stride, length) = if has_element && position == 0 {
                let declared = module.decoration(module.type_of(inst.arg(base)), Decoration::ArrayStride);
                let stride = match addressing {
                    Addressing::Packed(unit) => self.ty(ty).size.saturating_mul(unit),
                    Addressing::Explicit => declared.unwrap_or(0),
                };
                (stride.into(), Length::Unbounded)
            } else if def.op == Op::TypeStruct {
                let Some(member) = self.program.number(index).filter(|&it| (it as usize) < def.parts().len()) else {
                    self.invalid(format!("access chain %{} names no member of its struct", inst.arg(1)));
                    return;
                };
                offset = offset.wrapping_add(self.enter_member(ty, member, addressing, &mut pointer).into());
                ty = def.parts()[member as usize];
                continue;
            } else {
                let step = self.element_step(ty, class, &mut pointer.matrix);
                ty = def.arg(1);
                step
            };
            let is_constant = matches!(module.def(index).op, Op::Constant | Op::ConstantNull);
            match (self.program.number(index), length) {
                (Some(at), Length::Fixed(length)) if is_constant && at < length => {
                    offset = offset.wrapping_add(stride.wrapping_mul(at.into()));
                }
                _ => {
                    let base = self.offset_pointer(lanes, pointer.address.take(), std::mem::take(&mut offset)).at;
                    let index = self.lanes(index);
                    lanes = self.allocate(Format::ADDRESS, 1);
                    self.push(Step::Index { to: lanes.at, base, index, stride, length });
                }
            }
        }
        match &mut pointer.address {
            Some(address) => *address = address.wrapping_add(offset),
            None => lanes = self.offset_pointer(lanes, None, offset),
        }
        self.values.insert(inst.arg(1), Value { lanes, pointer, scope: self.scope });
    }

    fn offset_pointer(&mut self, base: Lanes, address: Option<u64>, offset: u64) -> Lanes {
        if let Some(address) = address {
            return self.bits(Format::ADDRESS, address.wrapping_add(offset));
        }
        if offset == 0 {
            return base;
        }
        let to = self.allocate(Format::ADDRESS, 1);
        self.push(Step::Offset { to: to.at, base: base.at, offset });
        to
    }

    /// The offset of a member. `pointer` takes on what the member says of itself.
    fn enter_member(&self, ty: u32, member: u32, addressing: Addressing, pointer: &mut Pointer) -> u32 {
        let operand = |wanted| self.module.decoration_of((ty, Some(member)), wanted);
        pointer.is_relaxed |= operand(Decoration::RelaxedPrecision).is_some();
        match addressing {
            Addressing::Packed(unit) => {
                let earlier = self.module.def(ty).parts().iter().take(member as usize);
                earlier.fold(0, |sum, &part| self.ty(part).size.saturating_add(sum)).saturating_mul(unit)
            }
            Addressing::Explicit => {
                let stride = operand(Decoration::MatrixStride).unwrap_or(0);
                pointer.matrix = MatrixLayout { stride, is_row_major: operand(Decoration::RowMajor).is_some() };
                operand(Decoration::Offset).unwrap_or(0)
            }
        }
    }

    /// The distance between the elements of an array, matrix or vector, and their number.
    fn element_step(&self, ty: u32, class: Option<StorageClass>, matrix: &mut MatrixLayout) -> (u64, Length) {
        let module = self.module;
        let (def, innermost) = (module.def(ty), module.innermost(ty));
        let element = self.ty(def.arg(1));
        let length = match def.op {
            Op::TypeArray => Length::Fixed(self.program.number(def.arg(2)).unwrap_or(0)),
            Op::TypeRuntimeArray => Length::Runtime,
            _ => Length::Fixed(def.arg(2)),
        };
        let is_block = module.has(innermost, Decoration::Block) || module.has(innermost, Decoration::BufferBlock);
        let holds_descriptors = match class {
            Some(StorageClass::UniformConstant) => self.is_handle(innermost),
            Some(StorageClass::Uniform | StorageClass::StorageBuffer) => is_block,
            _ => false,
        };
        if holds_descriptors {
            let inner = (element.size / self.ty(innermost).size.max(1)).clamp(1, MOST_DESCRIPTORS);
            let length = if def.op == Op::TypeArray { length } else { Length::Fixed(MOST_DESCRIPTORS / inner) };
            return (DESCRIPTOR_STRIDE * u64::from(inner), length);
        }
        let stride = match (self.addressing(class), def.op) {
            (Addressing::Packed(unit), _) => element.size.saturating_mul(unit),
            (Addressing::Explicit, Op::TypeMatrix) if !matrix.is_row_major => matrix.stride,
            (Addressing::Explicit, Op::TypeVector) if matrix.is_row_major && matrix.stride > 0 => matrix.stride,
            (Addressing::Explicit, Op::TypeMatrix | Op::TypeVector) => element.format.bytes(),
            (Addressing::Explicit, _) => module.decoration(ty, Decoration::ArrayStride).unwrap_or(0),
        };
        if module.def(innermost).op == Op::TypeVector && def.op != Op::TypeVector {
            // An array of vectors has no matrix in it, whatever its member is decorated with.
            *matrix = MatrixLayout::default();
        }
        (stride.into(), length)
    }

    /// Adds the offset and format of each scalar of `ty`.
    fn fields(
        &self,
        ty: u32,
        at: u32,
        class: Option<StorageClass>,
        mut pointer: Pointer,
        all: &mut Vec<(u32, Format)>,
    ) {
        let (def, whole) = (self.module.def(ty), self.ty(ty));
        if whole.size == 0 {
        } else if def.op == Op::TypeStruct {
            for (member, &part) in (0..).zip(def.parts()) {
                let offset = self.enter_member(ty, member, self.addressing(class), &mut pointer);
                self.fields(part, at.wrapping_add(offset), class, pointer, all);
            }
        } else if let &[element] = def.parts() {
            let (stride, _) = self.element_step(ty, class, &mut pointer.matrix);
            for index in 0..whole.size / self.ty(element).size.max(1) {
                self.fields(element, at.wrapping_add((stride as u32).wrapping_mul(index)), class, pointer, all);
            }
        } else {
            all.push((at, whole.format));
        }
    }

    fn fields_at(&mut self, pointer: u32, ty: u32, lanes: Lanes) -> Box<[(u32, Format)]> {
        let (mut all, known) = (Vec::new(), self.value(pointer).pointer);
        if self.fault.is_none() && lanes.count == self.ty(ty).size {
            self.fields(ty, 0, self.class_of(pointer), known, &mut all);
        }
        if all.len() != lanes.count as usize {
            self.unsupported("a buffer or uniform holds a type that is not modelled");
        }
        all.into()
    }

    /// The cells that a pointer is known to point to, if they are the invocation's own.
    fn own_cells(&mut self, pointer: u32, ty: u32) -> Option<Lanes> {
        let address = self.value(pointer).pointer.address?;
        let (size, format) = (self.ty(ty).size, self.ty(ty).format);
        let fits = address.saturating_add(size.into()) <= self.code.cells.len() as u64;
        let is_own = self.frame_of(self.class_of(pointer)) == Some(Frame::Own);
        (fits && is_own).then_some(Lanes { at: address as u32, count: size, format })
    }

    fn check_pointee(&mut self, pointer: u32, ty: u32) {
        let pointer_type = self.module.def(self.module.type_of(pointer));
        if pointer_type.op != Op::TypeUntypedPointerKHR && self.module.pointee(pointer) != ty {
            self.invalid(format!("%{pointer} does not point to the type that is loaded or stored"));
        }
    }

    pub(super) fn load(&mut self, pointer: u32, ty: u32) -> Lanes {
        self.check_pointee(pointer, ty);
        let class = self.class_of(pointer);
        if class == Some(StorageClass::UniformConstant) && self.is_handle(self.module.innermost(ty)) {
            return self.load_handles(pointer, ty);
        }
        let to = self.allocate(self.ty(ty).format, self.ty(ty).size);
        let step = match (self.own_cells(pointer, ty), self.frame_of(class)) {
            (Some(from), _) => Step::Copy { to: to.at, from },
            (None, Some(frame)) => Step::Load { to, pointer: self.lanes(pointer).at, frame },
            (None, None) => {
                Step::Read { to: to.at, pointer: self.lanes(pointer).at, fields: self.fields_at(pointer, ty, to) }
            }
        };
        self.push(step);
        let is_relaxed = self.value(pointer).pointer.is_relaxed;
        self.narrowed(to, ty, is_relaxed)
    }

    /// The handle of an image or sampler is the address of its descriptor.
    fn load_handles(&mut self, pointer: u32, ty: u32) -> Lanes {
        let (first, each) = (self.lanes(pointer), self.ty(self.module.innermost(ty)).size);
        let handles: Vec<Lanes> = (0..self.ty(ty).size.min(MOST_DESCRIPTORS))
            .map(|lane| self.offset_pointer(first, None, u64::from(lane / each) * DESCRIPTOR_STRIDE))
            .collect();
        self.concatenate(&handles)
    }

    pub(super) fn store(&mut self, pointer: u32, value: Lanes, ty: u32) {
        self.check_pointee(pointer, ty);
        let is_relaxed = self.value(pointer).pointer.is_relaxed;
        let from = self.narrowed(value, ty, is_relaxed);
        match (self.own_cells(pointer, ty), self.frame_of(self.class_of(pointer))) {
            (Some(to), _) => self.copy(to, from),
            (None, Some(frame)) => {
                let pointer = self.lanes(pointer).at;
                self.push(Step::Store { pointer, from, frame });
            }
            (None, None) => {
                let (fields, pointer) = (self.fields_at(pointer, ty, from), self.lanes(pointer).at);
                self.code.writes_memory = true;
                self.push(Step::Write { pointer, from: from.at, fields });
            }
        }
    }

    fn array_length(&mut self, inst: &Inst, block: u32, base: usize) {
        let member = inst.arg(base + 1);
        let array = self.module.def(block).parts().get(member as usize).copied().unwrap_or(0);
        let stride = self.module.decoration(array, Decoration::ArrayStride).unwrap_or(1).max(1);
        let offset = self.module.decoration_of((block, Some(member)), Decoration::Offset).unwrap_or(0);
        let base = self.lanes(inst.arg(base));
        let (pointer, to) = (self.offset_pointer(base, None, offset.into()).at, self.allocate(Format::U32, 1));
        self.push(Step::ArrayLength { to: to.at, pointer, stride });
        self.define(inst, to);
    }

    /// Invocations take turns only where they wait for each other, so a load and a store are atomic.
    fn atomic(&mut self, inst: &Inst) {
        let (ty, pointer) = (inst.arg(0), inst.arg(2));
        let old = self.load(pointer, ty);
        let operands: Vec<Lanes> = match inst.op {
            Op::AtomicLoad => return self.define(inst, old),
            Op::AtomicIIncrement | Op::AtomicIDecrement => vec![old, self.number(old, 1.0)],
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                vec![old, self.lanes(inst.arg(6)), self.lanes(inst.arg(7))]
            }
            _ => vec![old, self.lanes(inst.arg(5))],
        };
        let exchange: IntegerFunction =
            |[old, new, expected, _]| Some(if old.bits == expected.bits { new.bits } else { old.bits });
        let new = match inst.op {
            Op::AtomicExchange => operands[1],
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => self.integer(old.format, &operands, exchange),
            Op::AtomicFAddEXT => self.add(old, operands[1]),
            Op::AtomicFMinEXT => self.binary(old, operands[1], Accuracy::Exact, super::glsl::minimum),
            Op::AtomicFMaxEXT => self.binary(old, operands[1], Accuracy::Exact, super::glsl::maximum),
            op => match super::arithmetic::integer_function(op) {
                Some(function) => self.integer(old.format, &operands, function),
                None => self.unsupported(format!("Op{op:?} is not modelled")),
            },
        };
        self.store(pointer, new, ty);
        self.define(inst, old);
    }
}
