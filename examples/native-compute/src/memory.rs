//! Loads, stores and atomics. Each lane is checked against its region, so a shader can reach nothing else.

use std::mem::offset_of;

use anyhow::{Context, bail};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlags, Type, Value, types};
use stagelink::ir::{Access, Id, Op, Space};

use crate::dispatch::{Invocation, OWN_SPACES, Region};
use crate::translate::Translator;

impl Translator<'_> {
    pub fn access(&mut self, access: &Access) -> anyhow::Result<Vec<Value>> {
        let (region, ty) = (self.region(access.space, access.variable, access.index)?, self.lane_type(access.ty));
        let (offset, values) = (self.scalar(access.offset), access.value.map(|value| self.lanes(value)));
        let mut results = Vec::new();
        for lane in 0..self.module.lane_count(access.ty) {
            let offset = self.b.ins().iadd_imm(offset, i64::from(access.lane(self.module, lane).base));
            let (address, is_inside) = self.address(region, offset, ty);
            let value = values.as_ref().map(|lanes| lanes[lane as usize]);
            match (access.atomic, value) {
                (Some(op), _) => results.push(self.atomic(op, ty, address, value, access.comparator)?),
                (None, Some(value)) => _ = self.b.ins().store(MemFlags::new(), value, address, 0),
                (None, None) => {
                    let (found, zero) = (
                        self.b.ins().load(ty.as_int(), MemFlags::new(), address, 0),
                        self.b.ins().iconst(ty.as_int(), 0),
                    );
                    let bits = self.b.ins().select(is_inside, found, zero);
                    results.push(self.b.ins().bitcast(ty, MemFlags::new(), bits));
                }
            }
        }
        Ok(results)
    }

    fn atomic(
        &mut self,
        op: Op,
        ty: Type,
        address: Value,
        value: Option<Value>,
        comparator: Option<Id>,
    ) -> anyhow::Result<Value> {
        let (flags, comparator) = (MemFlags::new(), comparator.map(|it| self.scalar(it)));
        let operation = match (op, value, comparator) {
            _ if ty.is_float() => bail!("there are no atomics on floats"),
            (_, None, _) => return Ok(self.b.ins().atomic_load(ty, flags, address)),
            (_, Some(value), Some(expected)) => return Ok(self.b.ins().atomic_cas(flags, address, expected, value)),
            (Op::AtomicExchange, ..) => AtomicRmwOp::Xchg,
            (Op::AtomicIAdd, ..) => AtomicRmwOp::Add,
            (Op::AtomicAnd, ..) => AtomicRmwOp::And,
            (Op::AtomicOr, ..) => AtomicRmwOp::Or,
            (Op::AtomicXor, ..) => AtomicRmwOp::Xor,
            (Op::AtomicSMin, ..) => AtomicRmwOp::Smin,
            (Op::AtomicSMax, ..) => AtomicRmwOp::Smax,
            (Op::AtomicUMin, ..) => AtomicRmwOp::Umin,
            (Op::AtomicUMax, ..) => AtomicRmwOp::Umax,
            _ => bail!("there is no {op:?}"),
        };
        Ok(self.b.ins().atomic_rmw(ty, flags, operation, address, value.context("it has an operand")?))
    }

    pub fn buffer_size(&mut self, variable: Id, index: Option<Id>) -> anyhow::Result<Value> {
        let region = self.region(Space::Storage, Some(variable), index)?;
        Ok(self.b.ins().load(types::I32, MemFlags::trusted(), region, offset_of!(Region, bytes) as i32))
    }

    /// The address of the [`Region`] that an access names.
    fn region(&mut self, space: Space, variable: Option<Id>, index: Option<Id>) -> anyhow::Result<Value> {
        let (first, count) = match (OWN_SPACES.iter().position(|&own| own == space), variable) {
            (Some(position), _) => (position as u32, 1),
            (None, Some(buffer)) if matches!(space, Space::Uniform | Space::Storage) => {
                let binding = self.module.binding(buffer);
                let count = self.info.descriptors.iter().find(|it| it.binding == binding).and_then(|it| it.count);
                let (0, Some(count)) = (binding.set, count) else {
                    bail!("buffers are in set 0, and have a fixed count")
                };
                (binding.binding.saturating_add(OWN_SPACES.len() as u32), count)
            }
            _ => bail!("there is no {space:?} memory"),
        };
        let table = self.b.ins().load(
            self.pointer,
            MemFlags::trusted(),
            self.invocation,
            offset_of!(Invocation, regions) as i32,
        );
        let region = self.b.ins().iadd_imm(table, i64::from(first) * size_of::<Region>() as i64);
        let Some(index) = index else { return Ok(region) };
        let (index, last) = (self.scalar(index), self.b.ins().iconst(types::I32, i64::from(count) - 1));
        let index = self.b.ins().umin(index, last);
        let index = self.b.ins().uextend(self.pointer, index);
        let distance = self.b.ins().imul_imm(index, size_of::<Region>() as i64);
        Ok(self.b.ins().iadd(region, distance))
    }

    /// The address of a `ty` at an offset into a region, and whether it lies inside. If not, it is that of a spare word.
    fn address(&mut self, region: Value, offset: Value, ty: Type) -> (Value, Value) {
        let flags = MemFlags::trusted();
        let start = self.b.ins().load(self.pointer, flags, region, offset_of!(Region, start) as i32);
        let bytes = self.b.ins().uload32(flags, region, offset_of!(Region, bytes) as i32);
        let offset = self.b.ins().uextend(self.pointer, offset);
        let end = self.b.ins().iadd_imm(offset, i64::from(ty.bytes()));
        let is_inside = self.b.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, bytes);
        let address = self.b.ins().iadd(start, offset);
        let spare = self.b.ins().iadd_imm(self.invocation, offset_of!(Invocation, spare) as i64);
        (self.b.ins().select(is_inside, address, spare), is_inside)
    }
}
