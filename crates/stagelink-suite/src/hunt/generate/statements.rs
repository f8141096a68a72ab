//! Stores, structured control flow with phis, and functions.

use stagelink_verify::Stage;
use stagelink_verify::spirv::{Capability, Op, StorageClass};

use super::places::{Index, Place};
use super::types::{BOOL, Type, UINT, Vector};
use super::{Rate, Scope, Value, Writer};

impl Writer<'_> {
    pub(super) fn statements(&mut self, most: usize, depth: u32) {
        for _ in 0..self.dice.between(0, most) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        let (ty, rate) = (self.any_vector(), self.dice.pick(&[Rate::Uniform, Rate::Varying]));
        match (depth.checked_sub(1), self.dice.below(20)) {
            (Some(depth), 0..4) => self.selection(ty, rate, depth),
            (Some(depth), 4) => self.switch(ty, rate, depth),
            (Some(depth), 5 | 6) => self.repetition(ty, rate, depth),
            (_, 7 | 8) => self.leave_if(rate),
            (_, 9) => self.guarded_load(rate),
            (_, 10) if self.dice.chance(40) => self.side_effect(),
            (_, 11 | 12) => {
                let ty = if self.dice.chance(50) { Type::Vector(ty) } else { Type::array(ty, 2) };
                let id = self.type_id(&ty);
                let place = Place::whole(self.editor.local(id, None), StorageClass::Function, ty);
                self.fill(&place);
                self.scope.variables.push(place);
            }
            _ => {
                let places = [&self.outputs[..], &self.outputs, &self.scope.variables, &self.privates].concat();
                let place = &places[self.dice.below(places.len())];
                let (part, _) = self.any_part(place, rate);
                self.fill(&part);
            }
        }
    }

    /// Runs `write` and forgets the values and variables that it made.
    pub(super) fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = write(self);
        self.scope = outer;
        result
    }

    /// Starts the block that runs if `condition` holds. Gives the block for the other case.
    fn branch(&mut self, condition: u32, merge: u32, has_else: bool) -> u32 {
        let (yes, no) = (self.editor.id(), if has_else { self.editor.id() } else { merge });
        self.editor.emit(Op::SelectionMerge, &[merge, 0]);
        self.editor.emit(Op::BranchConditional, &[condition, yes, no]);
        self.editor.emit(Op::Label, &[yes]);
        no
    }

    pub(super) fn only_if(&mut self, condition: u32, write: impl FnOnce(&mut Self)) {
        let merge = self.editor.id();
        self.branch(condition, merge, false);
        self.nested(write);
        self.editor.jump(merge, merge);
    }

    /// Some statements and a value, as the operands of a phi.
    fn arm(&mut self, ty: Vector, rate: Rate, depth: u32) -> [u32; 2] {
        self.nested(|writer| {
            writer.statements(1, depth);
            [writer.expression(ty, rate, 1), writer.editor.block]
        })
    }

    fn phi(&mut self, ty: Vector, rate: Rate, operands: &[u32]) {
        let id = self.op(Op::Phi, ty, operands);
        self.scope.values.extend([Value { id, ty, rate }; 3]);
    }

    fn selection(&mut self, ty: Vector, rate: Rate, depth: u32) {
        let (condition, merge, has_else) = (self.expression(BOOL, rate, 1), self.editor.id(), self.dice.chance(60));
        let mut second = [self.expression(ty, rate, 0), self.editor.block];
        let no = self.branch(condition, merge, has_else);
        let first = self.arm(ty, rate, depth);
        if has_else {
            self.editor.jump(merge, no);
            second = self.arm(ty, rate, depth);
        }
        self.editor.jump(merge, merge);
        self.phi(ty, rate, &[first, second].concat());
    }

    fn switch(&mut self, ty: Vector, rate: Rate, depth: u32) {
        let (selector, [first, second, default, merge]) =
            (self.expression(UINT, rate, 0), [(); 4].map(|()| self.editor.id()));
        self.editor.emit(Op::SelectionMerge, &[merge, 0]);
        self.editor.emit(Op::Switch, &[selector, default, 0, first, 1, second, 3, second]);
        self.editor.emit(Op::Label, &[first]);
        let mut arms = vec![self.arm(ty, rate, depth)];
        let falls_through = self.dice.chance(40);
        arms.retain(|_| !falls_through);
        self.editor.jump(if falls_through { second } else { merge }, second);
        arms.push(self.arm(ty, rate, depth));
        self.editor.jump(merge, default);
        arms.push(self.arm(ty, rate, 0));
        self.editor.jump(merge, merge);
        self.phi(ty, rate, &arms.concat());
    }

    /// A loop that counts, and carries two values which may trade places. It tests at its top or at its bottom.
    fn repetition(&mut self, ty: Vector, rate: Rate, depth: u32) {
        let (zero, one, limit) = (self.editor.uint(0), self.editor.uint(1), self.index(4, rate));
        let limit = self.op(Op::IAdd, UINT, &[limit, zero]);
        let (starts, entry) = ([(); 2].map(|()| self.expression(ty, rate, 0)), self.editor.block);
        let [header, body, latch, merge, next_count, next_value] = [(); 6].map(|()| self.editor.id());
        self.editor.jump(header, header);
        let count = self.op(Op::Phi, UINT, &[zero, entry, next_count, latch]);
        let carried = self.op(Op::Phi, ty, &[starts[0], entry, next_value, latch]);
        let earlier = self.op(Op::Phi, ty, &[starts[1], entry, carried, latch]);
        let (goes_on, tests_first) = (self.op(Op::ULessThan, BOOL, &[count, limit]), self.dice.chance(60));
        self.editor.emit(Op::LoopMerge, &[merge, latch, 0]);
        if tests_first {
            self.editor.emit(Op::BranchConditional, &[goes_on, body, merge]);
        } else {
            self.editor.emit(Op::Branch, &[body]);
        }
        self.editor.emit(Op::Label, &[body]);
        self.scope.values.extend([(count, UINT), (earlier, ty), (carried, ty)].map(|(id, ty)| Value { id, ty, rate }));
        self.nested(|writer| {
            writer.scope.exits = vec![merge, latch];
            writer.statements(2, depth);
        });
        self.editor.jump(latch, latch);
        let (value, [value_type, count_type]) = (
            self.nested(|it| it.expression(ty, rate.min(Rate::Uniform), 0)),
            [ty, UINT].map(|it| self.vector_type(it)),
        );
        let op = if ty.0.is_float() { Op::FAdd } else { Op::IAdd };
        self.editor.emit(op, &[value_type, next_value, self.dice.pick(&[carried, earlier]), value]);
        self.editor.emit(Op::IAdd, &[count_type, next_count, count, one]);
        if tests_first {
            self.editor.emit(Op::Branch, &[header]);
        } else {
            self.editor.emit(Op::BranchConditional, &[goes_on, header, merge]);
        }
        self.editor.emit(Op::Label, &[merge]);
    }

    /// A break, a continue, a return or a discard, under a condition.
    fn leave_if(&mut self, rate: Rate) {
        let (condition, merge) = (self.expression(BOOL, rate, 1), self.editor.id());
        self.branch(condition, merge, false);
        self.nested(|writer| match writer.dice.below(4) {
            0..3 if !writer.scope.exits.is_empty() => {
                writer.editor.emit(Op::Branch, &[writer.dice.pick(&writer.scope.exits)])
            }
            0 if writer.stage == Stage::Fragment => writer.editor.emit(Op::Kill, &[]),
            1 if writer.stage == Stage::Fragment => {
                writer.require(Capability::DemoteToHelperInvocation, Some("SPV_EXT_demote_to_helper_invocation"));
                writer.editor.emit(Op::DemoteToHelperInvocation, &[]);
                writer.editor.emit(Op::Branch, &[merge]);
            }
            _ if writer.scope.may_return => writer.leave_function(),
            _ => writer.editor.emit(Op::Branch, &[merge]),
        });
        self.editor.emit(Op::Label, &[merge]);
    }

    /// A load at an index that only a branch keeps in range.
    fn guarded_load(&mut self, rate: Rate) {
        let array = self.uniforms.iter().chain(&self.inputs).find(|it| matches!(it.ty, Type::Array(..))).cloned();
        let Some((parts, array)) = array.map(|array| (array.ty.parts(), array)) else { return };
        let (index, length, ty) =
            (self.expression(UINT, rate, 0), self.editor.uint(parts.len() as u32), parts[0].vectors()[0]);
        let (fits, merge) = (self.op(Op::ULessThan, BOOL, &[index, length]), self.editor.id());
        let otherwise = [self.constant(ty), self.editor.block];
        self.branch(fits, merge, false);
        let loaded = [self.nested(|it| it.load(&array.part(Index::Id(index), parts[0].clone()))), self.editor.block];
        self.editor.jump(merge, merge);
        self.phi(ty, rate, &[otherwise, loaded].concat());
    }

    fn side_effect(&mut self) {
        let (word, value) = (self.storage_word(Rate::Varying), self.expression(UINT, Rate::Varying, 1));
        let (pointer, [device, relaxed]) = (self.pointer(&word), [1, 0].map(|it| self.editor.uint(it)));
        let id = self.op(Op::AtomicIAdd, UINT, &[pointer, device, relaxed, value]);
        self.scope.values.push(Value { id, ty: UINT, rate: Rate::Varying });
    }

    fn leave_function(&mut self) {
        match self.scope.result.map(|ty| self.expression(ty, Rate::Varying, 1)) {
            Some(value) => self.editor.emit(Op::ReturnValue, &[value]),
            None => self.editor.emit(Op::Return, &[]),
        }
    }

    /// A function with the body that `write` gives it.
    pub(super) fn define(
        &mut self,
        result: Option<Vector>,
        parameter: Option<Vector>,
        write: impl FnOnce(&mut Self),
    ) -> u32 {
        let result_type = match result {
            Some(ty) => self.vector_type(ty),
            None => self.editor.ty(Op::TypeVoid, &[]),
        };
        let parameter_type = parameter.map(|ty| self.vector_type(ty));
        let function = self.editor.begin_function(result_type, parameter_type.as_slice());
        self.nested(|writer| {
            let values =
                parameter.map(|ty| Value { id: function.parameters[0], ty, rate: Rate::Varying }).into_iter().collect();
            writer.scope = Scope {
                values,
                result,
                may_return: result.is_some(),
                calls: writer.scope.calls + 1,
                ..Scope::default()
            };
            write(writer);
            writer.leave_function();
        });
        self.editor.end_function(function)
    }

    /// The result of a new function, or of one that was called before.
    pub(super) fn call(&mut self, ty: Vector, depth: u32) -> u32 {
        if self.helpers.is_empty() || self.dice.chance(40) {
            let parameter = self.any_vector();
            let function = self.define(Some(ty), Some(parameter), |writer| writer.statements(2, 1));
            self.helpers.push((function, parameter, ty));
        }
        let (function, parameter, result) = self.helpers[self.helpers.len() - 1];
        let argument = self.expression(parameter, Rate::Varying, depth);
        let value = self.op(Op::FunctionCall, result, &[function, argument]);
        self.convert(value, result, ty)
    }
}
