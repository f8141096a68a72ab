//! Types, constants and global variables.

use super::builder::MOST_CELLS;
use super::pointers::Pointer;
use super::{Compiler, Scope, Type, Value};
use crate::interpreter::code::{Frame, FreeConstant, Lanes, Step};
use crate::interpreter::number::{Cell, Class, Direction, Format};
use crate::spirv::{BuiltIn, Decoration, ExecutionMode, Inst, Op, StorageClass};

/// Any size will do for a descriptor in a heap, since heaps are indexed by element here.
const DESCRIPTOR_BYTES: u64 = 64;

impl Compiler<'_> {
    pub(super) fn globals(&mut self) {
        let module = self.module;
        if let Some(&[x, y, z]) = self.program.mode(ExecutionMode::LocalSize) {
            self.code.workgroup_size = [x, y, z];
        }
        self.set_workgroup_size(self.program.mode(ExecutionMode::LocalSizeId).unwrap_or_default());
        for inst in module.insts.iter().take_while(|inst| inst.op != Op::Function) {
            if inst.is_type() {
                let ty = self.measure(inst);
                self.types.insert(inst.arg(0), ty);
            } else if inst.is_variable() {
                self.variable(inst);
            } else if inst.op.is_constant() || matches!(inst.op, Op::Undef | Op::ConstantSizeOfEXT) {
                self.constant(inst);
                if module.built_in((inst.arg(1), None)) == Some(BuiltIn::WorkgroupSize) {
                    self.set_workgroup_size(inst.args_from(2));
                }
            }
        }
    }

    fn set_workgroup_size(&mut self, constants: &[u32]) {
        for (size, &id) in self.code.workgroup_size.iter_mut().zip(constants) {
            *size = self.program.number(id).unwrap_or(1);
        }
    }

    fn measure(&mut self, inst: &Inst) -> Type {
        let repeated = |element: Type, count: u32| Type { size: element.size.saturating_mul(count), ..element };
        let scalar = |format| Type { size: 1, format };
        match (inst.op, inst.args_from(1)) {
            (Op::TypeBool, _) => scalar(Format::BOOL),
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), 0]) => scalar(Format::new(Class::Unsigned, width as u8)),
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), _]) => scalar(Format::new(Class::Signed, width as u8)),
            (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => scalar(self.float_format(width)),
            (Op::TypeInt | Op::TypeFloat, _) => scalar(self.unsupported("a kind of number is not modelled").format),
            (Op::TypeVector | Op::TypeMatrix, &[element, count]) => repeated(self.ty(element), count),
            (Op::TypeArray, &[element, length]) => {
                repeated(self.ty(element), self.program.number(length).unwrap_or(u32::MAX))
            }
            (Op::TypeRuntimeArray, &[element]) => repeated(self.ty(element), 0),
            (Op::TypeStruct, members) => {
                let size = members.iter().fold(0, |sum, &member| self.ty(member).size.saturating_add(sum));
                Type { size, format: Format::ADDRESS }
            }
            (Op::TypeVoid, _) => repeated(scalar(Format::ADDRESS), 0),
            (Op::TypeSampledImage, _) => repeated(scalar(Format::ADDRESS), 2),
            _ => scalar(Format::ADDRESS),
        }
    }

    fn float_format(&self, width: u32) -> Format {
        let holds = |mode| self.program.modes(mode).any(|operands| operands == [width]);
        Format {
            flushes: holds(ExecutionMode::DenormFlushToZero),
            direction: if holds(ExecutionMode::RoundingModeRTZ) { Direction::Zero } else { Direction::Nearest },
            ..Format::new(Class::Float, width as u8)
        }
    }

    fn constant(&mut self, inst: &Inst) {
        let (id, Type { size, format }) = (inst.arg(1), self.ty(inst.arg(0)));
        let mut scope = Scope::Constant;
        let lanes = match inst.op {
            Op::Undef => self.allocate(format, size),
            Op::ConstantNull => {
                let lanes = self.allocate(format, size);
                self.code.cells[lanes.range()].fill(Cell::new(0));
                lanes
            }
            Op::ConstantSizeOfEXT => self.bits(format, DESCRIPTOR_BYTES),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let parts: Vec<Value> = inst.args_from(2).iter().map(|&part| self.value(part)).collect();
                if parts.iter().any(|part| part.scope != Scope::Constant) {
                    return self.instruction(&Inst::new(Op::CompositeConstruct, inst.args.clone()));
                }
                let lanes = self.allocate(format, parts.iter().fold(0, |sum, it| it.lanes.count.saturating_add(sum)));
                let cells: Vec<Cell> = (parts.iter().flat_map(|part| &self.code.cells[part.lanes.range()]))
                    .take(lanes.count as usize)
                    .copied()
                    .collect();
                self.code.cells[lanes.range()].copy_from_slice(&cells);
                lanes
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                return self.instruction(&Inst::new(Op::CompositeConstructReplicateEXT, inst.args.clone()));
            }
            Op::SpecConstantOp => {
                let op = Op::from_u32(inst.arg(2)).unwrap_or(Op::Undef);
                return self.instruction(&Inst::new(op, [&[inst.arg(0), id], inst.args_from(3)].concat()));
            }
            _ => {
                let Some(bits) = self.program.constant(id) else {
                    self.unsupported(format!("Op{:?} is not modelled", inst.op));
                    return;
                };
                let lanes = self.bits(format, bits);
                if let Some(spec_id) = self.module.decoration(id, Decoration::SpecId)
                    && !self.program.fixed.contains_key(&spec_id)
                    && !self.context.sizing.contains(&spec_id)
                {
                    let name = self.module.name((id, None)).to_owned();
                    self.code.constants.push(FreeConstant { lanes, id: spec_id, name });
                    scope = Scope::Global;
                }
                lanes
            }
        };
        if lanes.count != size {
            self.invalid(format!("constant %{id} does not fit its type"));
        }
        self.values.insert(id, Value { lanes, pointer: Pointer::default(), scope });
    }

    /// Declares a global variable or one of a function.
    pub(super) fn variable(&mut self, inst: &Inst) {
        let (id, ty) = (inst.arg(1), self.module.pointee(inst.arg(1)));
        let is_global = self.scope == Scope::Global;
        let is_used = !is_global || self.program.uses(id);
        let is_listed = self.program.listed.contains(&id);
        let address = match self.frame_of(inst.class()) {
            _ if !is_used && !is_listed => 0,
            None if !is_used => 0,
            None => self.context.resources.address(self.program, id),
            Some(frame) => {
                let lanes = self.allocate_in(frame, self.ty(ty));
                match inst.args.get(if inst.op == Op::Variable { 3 } else { 4 }) {
                    Some(&initializer) => self.initialize(frame, lanes, initializer),
                    None if !is_global => self.push(Step::Undefine(lanes)),
                    None => {}
                }
                match inst.class() {
                    Some(StorageClass::Input | StorageClass::Output) => self.declare_ports(inst, lanes.at),
                    Some(StorageClass::TaskPayloadWorkgroupEXT) => self.code.payload = lanes.range(),
                    Some(StorageClass::Workgroup) if is_used => self.refuse_aliased_blocks(id),
                    _ => {}
                }
                lanes.at.into()
            }
        };
        let pointer = Pointer { address: Some(address), is_relaxed: self.is_relaxed(id), ..Pointer::default() };
        self.values.insert(id, Value { lanes: Lanes::UNDEFINED, pointer, scope: self.scope });
    }

    fn refuse_aliased_blocks(&mut self, variable: u32) {
        let is_block = self.module.has(self.module.pointee(variable), Decoration::Block);
        if is_block && self.program.used(StorageClass::Workgroup).len() > 1 {
            self.unsupported("workgroup blocks that alias each other are not modelled");
        }
    }

    fn allocate_in(&mut self, frame: Frame, Type { size, format }: Type) -> Lanes {
        if frame == Frame::Own {
            return self.allocate(format, size);
        }
        let at = self.code.shared.len() as u32;
        if at.saturating_add(size) > MOST_CELLS {
            return self.unsupported(format!("invocations share more than {MOST_CELLS} scalars"));
        }
        self.code.shared.resize((at + size) as usize, Cell::UNDEFINED);
        Lanes { at, count: size, format }
    }

    fn initialize(&mut self, frame: Frame, variable: Lanes, initializer: u32) {
        let value = self.lanes(initializer);
        if frame == Frame::Own {
            self.copy(variable, value);
        } else if self.value(initializer).scope != Scope::Constant {
            self.unsupported("shared memory starts with a specialization constant");
        } else if variable.count == value.count && self.fault.is_none() {
            self.code.shared[variable.range()].copy_from_slice(&self.code.cells[value.range()]);
        }
    }
}
