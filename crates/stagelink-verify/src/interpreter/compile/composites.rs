//! Instructions that only choose and rearrange lanes.

use super::Compiler;
use crate::interpreter::code::Lanes;
use crate::interpreter::code::order::{EQUAL, LESS};
use crate::interpreter::number::Class;
use crate::spirv::{Inst, Op};

impl Compiler<'_> {
    pub(super) fn composite(&mut self, inst: &Inst) -> Option<Lanes> {
        let result = self.ty(inst.arg(0));
        Some(match inst.op {
            Op::Undef => self.allocate(result.format, result.size),
            // A value's cells change only when its instruction runs again, so another name for them needs no copy.
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => self.lanes(inst.arg(2)),
            Op::CompositeExtract => {
                let whole = self.lanes(inst.arg(2));
                let offset = self.offset_of(self.module.type_of(inst.arg(2)), inst.args_from(3));
                self.part(whole, offset, result.size)
            }
            Op::CompositeInsert => {
                let (object, whole) = (self.lanes(inst.arg(2)), self.lanes(inst.arg(3)));
                let (copy, offset) = (self.concatenate(&[whole]), self.offset_of(inst.arg(0), inst.args_from(4)));
                let part = self.part(copy, offset, object.count);
                self.copy(part, object);
                copy
            }
            Op::CompositeConstruct | Op::SampledImage => {
                let parts: Vec<Lanes> = inst.args_from(2).iter().map(|&part| self.lanes(part)).collect();
                self.concatenate(&parts)
            }
            Op::CompositeConstructReplicateEXT => {
                let part = self.lanes(inst.arg(2));
                let whole = self.allocate(result.format, result.size);
                self.columns(whole, part.count).into_iter().for_each(|to| self.copy(to, part));
                whole
            }
            Op::Image => self.lanes(inst.arg(2)).lane(0),
            Op::VectorShuffle => {
                let (a, b) = (self.lanes(inst.arg(2)), self.lanes(inst.arg(3)));
                let lane = |&index: &u32| match index {
                    u32::MAX => Lanes::UNDEFINED,
                    _ if index < a.count => a.lane(index),
                    _ => self.part(b, index - a.count, 1),
                };
                let lanes: Vec<Lanes> = inst.args_from(4).iter().map(lane).collect();
                self.concatenate(&lanes)
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.lanes(inst.arg(2)), self.index(inst.arg(3)));
                (0..vector.count).fold(Lanes::UNDEFINED, |other, lane| {
                    let is_chosen = self.compare_with(index, lane, EQUAL);
                    self.select(is_chosen, vector.lane(lane), other)
                })
            }
            Op::VectorInsertDynamic => {
                let (vector, scalar, index) =
                    (self.lanes(inst.arg(2)), self.lanes(inst.arg(3)), self.index(inst.arg(4)));
                let lane = |lane| {
                    let is_chosen = self.compare_with(index, lane, EQUAL);
                    self.select(is_chosen, scalar, vector.lane(lane))
                };
                let lanes: Vec<Lanes> = (0..vector.count).map(lane).collect();
                let (whole, fits) = (self.concatenate(&lanes), self.compare_with(index, vector.count, LESS));
                self.select(fits, whole, Lanes::UNDEFINED)
            }
            Op::Transpose => {
                let (matrix, rows) = (self.lanes(inst.arg(2)), self.module.def(inst.arg(0)).arg(2).clamp(1, 4));
                let columns = matrix.count / rows;
                let lanes: Vec<Lanes> =
                    (0..columns * rows).map(|at| matrix.lane(at % columns * rows + at / columns)).collect();
                self.concatenate(&lanes)
            }
            Op::Select => {
                let [condition, a, b] = [2, 3, 4].map(|index| self.lanes(inst.arg(index)));
                if a.count != b.count {
                    return Some(self.invalid(format!("%{} selects between values of two types", inst.arg(1))));
                }
                if a.count == 0 { a } else { self.select(condition, a, b) }
            }
            _ => return None,
        })
    }

    fn index(&mut self, id: u32) -> Lanes {
        let index = self.lanes(id);
        index.read_as(index.format.with_class(Class::Unsigned))
    }

    fn compare_with(&mut self, index: Lanes, constant: u32, accepts: u8) -> Lanes {
        let constant = self.bits(index.format, constant.into());
        self.compare(index, constant, accepts)
    }

    /// The first lane of the part of `ty` that `path` leads to.
    fn offset_of(&self, mut ty: u32, path: &[u32]) -> u32 {
        let mut offset: u32 = 0;
        for &index in path {
            let def = self.module.def(ty);
            if def.op == Op::TypeStruct {
                let earlier = def.parts().iter().take(index as usize);
                offset = earlier.fold(offset, |sum, &member| sum.saturating_add(self.ty(member).size));
                ty = def.parts().get(index as usize).copied().unwrap_or(0);
            } else {
                ty = def.arg(1);
                offset = offset.saturating_add(self.ty(ty).size.saturating_mul(index));
            }
        }
        offset
    }
}
