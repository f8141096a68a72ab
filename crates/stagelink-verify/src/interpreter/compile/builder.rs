//! Allocates cells and appends the plain steps that everything else is made of.

use super::{Compiler, Precision};
use crate::interpreter::code::{Accuracy, Goal, IntegerFunction, Lanes, Step};
use crate::interpreter::number::{Cell, Class, Format};
use crate::spirv::{Decoration, Op};

/// Far more than any device gives an invocation or a workgroup.
pub const MOST_CELLS: u32 = 1 << 20;

impl Compiler<'_> {
    pub(super) fn push(&mut self, step: Step) {
        self.code.steps.push(step);
    }

    pub(super) fn goals(&mut self, count: usize) -> Goal {
        self.code.next_goal += count as u32;
        self.code.next_goal - count as u32
    }

    /// New cells, which start undefined.
    pub(super) fn allocate(&mut self, format: Format, count: u32) -> Lanes {
        let at = self.code.cells.len() as u32;
        if at.saturating_add(count) > MOST_CELLS {
            return self.unsupported(format!("a stage has more than {MOST_CELLS} scalars"));
        }
        self.code.cells.resize((at + count) as usize, Cell::UNDEFINED);
        Lanes { at, count, format }
    }

    pub(super) fn bits(&mut self, format: Format, bits: u64) -> Lanes {
        let lanes = self.allocate(format, 1);
        self.code.cells[lanes.at as usize] = Cell::new(bits & format.mask());
        lanes
    }

    /// A constant of the same format as `like`.
    pub(super) fn number(&mut self, like: Lanes, value: f64) -> Lanes {
        self.bits(like.format, like.format.encode(value))
    }

    pub(super) fn part(&mut self, whole: Lanes, offset: u32, count: u32) -> Lanes {
        if offset.saturating_add(count) > whole.count {
            return self.invalid("a composite has fewer parts than an instruction takes from it");
        }
        Lanes { at: whole.at + offset, count, ..whole }
    }

    pub(super) fn copy(&mut self, to: Lanes, from: Lanes) {
        if to.count != from.count {
            self.invalid("a value does not have the type of its destination");
        }
        self.push(Step::Copy { to: to.at, from });
    }

    /// The parts, one after the other, in new cells.
    pub(super) fn concatenate(&mut self, parts: &[Lanes]) -> Lanes {
        let count = parts.iter().fold(0, |sum, part| part.count.saturating_add(sum));
        let whole = self.allocate(parts.first().map_or(Format::U32, |part| part.format), count);
        if whole.count != count {
            return whole;
        }
        let (mut to, mut rest) = (whole.at, parts.iter().copied().peekable());
        while let Some(mut from) = rest.next() {
            while let Some(next) = rest.next_if(|next| next.at == from.at + from.count) {
                from.count += next.count;
            }
            self.push(Step::Copy { to, from });
            to += from.count;
        }
        whole
    }

    /// Cells for the result of an operation that works lane by lane.
    fn result(&mut self, format: Format, operands: &[Lanes]) -> Lanes {
        let count = operands.iter().map(|operand| operand.count).max().unwrap_or(1);
        if operands.iter().any(|operand| operand.count != count && operand.count != 1) {
            self.invalid("the operands of an instruction have different sizes");
        }
        self.allocate(format, count)
    }

    pub(super) fn convert(&mut self, format: Format, a: Lanes, accuracy: Accuracy, function: fn(f64) -> f64) -> Lanes {
        let to = self.result(format, &[a]);
        self.push(Step::Unary { to, a, function, accuracy });
        to
    }

    pub(super) fn unary(&mut self, a: Lanes, accuracy: Accuracy, function: fn(f64) -> f64) -> Lanes {
        self.convert(a.format, a, accuracy, function)
    }

    pub(super) fn binary(&mut self, a: Lanes, b: Lanes, accuracy: Accuracy, function: fn(f64, f64) -> f64) -> Lanes {
        let to = self.result(a.format, &[a, b]);
        self.push(Step::Binary { to, a, b, function, accuracy });
        to
    }

    pub(super) fn add(&mut self, a: Lanes, b: Lanes) -> Lanes {
        self.binary(a, b, Accuracy::Rounded, |a, b| a + b)
    }

    pub(super) fn subtract(&mut self, a: Lanes, b: Lanes) -> Lanes {
        self.binary(a, b, Accuracy::Rounded, |a, b| a - b)
    }

    pub(super) fn multiply(&mut self, a: Lanes, b: Lanes) -> Lanes {
        self.binary(a, b, Accuracy::Rounded, |a, b| a * b)
    }

    pub(super) fn divide(&mut self, a: Lanes, b: Lanes) -> Lanes {
        self.binary(a, b, Accuracy::Quotient, |a, b| a / b)
    }

    pub(super) fn fma(&mut self, operands: [Lanes; 3]) -> Lanes {
        let to = self.result(operands[0].format, &operands);
        self.push(Step::Fma { to, operands: Box::new(operands) });
        to
    }

    pub(super) fn dot(&mut self, a: Lanes, b: Lanes) -> Lanes {
        if a.count != b.count {
            return self.invalid("the operands of a product have different sizes");
        }
        let to = self.allocate(a.format, 1);
        self.push(Step::Dot { to: to.at, a: a.at, stride: 1, b });
        to
    }

    /// An operation on the bits of up to four operands.
    pub(super) fn integer(&mut self, format: Format, operands: &[Lanes], function: IntegerFunction) -> Lanes {
        let to = self.result(format, operands);
        self.push(Step::Integer { to, operands: operands.into(), function });
        to
    }

    /// Whether the order of `a` and `b`, which are read in their formats, is among those that it `accepts`.
    pub(super) fn compare(&mut self, a: Lanes, b: Lanes, accepts: u8) -> Lanes {
        let (to, equal) = (self.result(Format::BOOL, &[a, b]), self.goals(1));
        self.push(Step::Compare { to, a, b, accepts, equal });
        to
    }

    pub(super) fn logic(&mut self, a: Lanes, b: Lanes, decider: bool) -> Lanes {
        let to = self.result(Format::BOOL, &[a, b]);
        self.push(Step::Logic { to, a, b, decider });
        to
    }

    pub(super) fn select(&mut self, condition: Lanes, a: Lanes, b: Lanes) -> Lanes {
        let (to, goal) = (self.result(a.format, &[condition, a, b]), self.goals(2));
        self.push(Step::Select { to, condition, a, b, goal });
        to
    }

    pub(super) fn hash(&mut self, format: Format, count: u32, salt: u32, operands: &[Lanes]) -> Lanes {
        let to = self.allocate(format, count);
        self.push(Step::Hash { to, salt, operands: operands.into() });
        to
    }

    /// `lanes` of type `ty` as a phone holds them: in 16 bits if all of it `is_relaxed`, or where a member is.
    pub(super) fn narrowed(&mut self, lanes: Lanes, ty: u32, is_relaxed: bool) -> Lanes {
        if self.precision == Precision::Full || self.fault.is_some() || lanes.count != self.ty(ty).size {
            return lanes;
        }
        let mut parts = Vec::new();
        self.relaxed_parts(ty, 0, is_relaxed, &mut parts);
        if parts.is_empty() {
            return lanes;
        }
        let copy = self.concatenate(&[lanes]);
        self.code.steps.extend(parts.iter().map(|part| Step::Narrow(Lanes { at: copy.at + part.at, ..*part })));
        copy
    }

    fn relaxed_parts(&self, ty: u32, at: u32, is_relaxed: bool, parts: &mut Vec<Lanes>) {
        let (def, whole) = (self.module.def(ty), self.ty(ty));
        if whole.size == 0 {
            return;
        }
        if def.op == Op::TypeStruct {
            let mut at = at;
            for (index, &member) in (0..).zip(def.parts()) {
                let own = self.module.decoration_of((ty, Some(index)), Decoration::RelaxedPrecision);
                self.relaxed_parts(member, at, is_relaxed || own.is_some(), parts);
                at += self.ty(member).size;
            }
        } else if self.module.def(self.module.innermost(ty)).op == Op::TypeStruct {
            for offset in (0..whole.size).step_by(self.ty(def.arg(1)).size as usize) {
                self.relaxed_parts(def.arg(1), at + offset, is_relaxed, parts);
            }
        } else if is_relaxed && whole.format.width == 32 && whole.format.class != Class::Bool {
            parts.push(Lanes { at, count: whole.size, format: whole.format });
        }
    }
}
