//! Arithmetic, comparisons and conversions.

use super::Compiler;
use crate::interpreter::code::order::{EQUAL, GREATER, LESS, UNORDERED};
use crate::interpreter::code::{Accuracy, IntegerFunction, Lanes, Step};
use crate::interpreter::number::{Class, Direction, Format, Number};
use crate::spirv::{Decoration, Inst, Op};

/// The operations that work on the bits of their operands lane by lane, with the atomics and reductions made of them.
pub fn integer_function(op: Op) -> Option<IntegerFunction> {
    Some(match op {
        Op::IAdd | Op::AtomicIAdd | Op::AtomicIIncrement | Op::GroupNonUniformIAdd => {
            |[a, b, ..]| Some(a.bits.wrapping_add(b.bits))
        }
        Op::ISub | Op::AtomicISub | Op::AtomicIDecrement => |[a, b, ..]| Some(a.bits.wrapping_sub(b.bits)),
        Op::IMul | Op::GroupNonUniformIMul => |[a, b, ..]| Some(a.bits.wrapping_mul(b.bits)),
        Op::UDiv => |[a, b, ..]| a.bits.checked_div(b.bits),
        Op::UMod => |[a, b, ..]| a.bits.checked_rem(b.bits),
        Op::SDiv => |[a, b, ..]| signed_division(a, b).map(|(quotient, _)| quotient as u64),
        Op::SRem => |[a, b, ..]| signed_division(a, b).map(|(_, rest)| rest as u64),
        Op::SMod => |[a, b, ..]| {
            let (_, rest) = signed_division(a, b)?;
            Some(if rest != 0 && (rest < 0) != (b.signed() < 0) { rest + b.signed() } else { rest } as u64)
        },
        Op::SNegate => |[a, ..]| Some(a.bits.wrapping_neg()),
        Op::Not => |[a, ..]| Some(!a.bits),
        Op::LogicalNot => |[a, ..]| Some(a.bits ^ 1),
        Op::LogicalEqual => |[a, b, ..]| Some((a.bits == b.bits).into()),
        Op::BitwiseAnd | Op::AtomicAnd | Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => {
            |[a, b, ..]| Some(a.bits & b.bits)
        }
        Op::BitwiseOr | Op::AtomicOr | Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => {
            |[a, b, ..]| Some(a.bits | b.bits)
        }
        Op::BitwiseXor
        | Op::LogicalNotEqual
        | Op::AtomicXor
        | Op::GroupNonUniformBitwiseXor
        | Op::GroupNonUniformLogicalXor => |[a, b, ..]| Some(a.bits ^ b.bits),
        Op::AtomicSMin | Op::GroupNonUniformSMin => |[a, b, ..]| Some(a.signed().min(b.signed()) as u64),
        Op::AtomicSMax | Op::GroupNonUniformSMax => |[a, b, ..]| Some(a.signed().max(b.signed()) as u64),
        Op::AtomicUMin | Op::GroupNonUniformUMin => |[a, b, ..]| Some(a.bits.min(b.bits)),
        Op::AtomicUMax | Op::GroupNonUniformUMax => |[a, b, ..]| Some(a.bits.max(b.bits)),
        Op::ShiftLeftLogical => |[a, b, ..]| (b.bits < a.width()).then(|| a.bits << b.bits),
        Op::ShiftRightLogical => |[a, b, ..]| (b.bits < a.width()).then(|| a.bits >> b.bits),
        Op::ShiftRightArithmetic => |[a, b, ..]| (b.bits < a.width()).then(|| (a.signed() >> b.bits) as u64),
        Op::BitCount => |[a, ..]| Some(a.bits.count_ones().into()),
        Op::BitReverse => |[a, ..]| Some(a.bits.reverse_bits() >> (64 - a.width())),
        Op::BitFieldInsert => |[base, insert, offset, count]| {
            let mask = field_mask(base, offset, count)?;
            Some(base.bits & !mask | insert.bits.unbounded_shl(offset.bits as u32) & mask)
        },
        Op::BitFieldUExtract => |[base, offset, count, _]| {
            Some((base.bits & field_mask(base, offset, count)?).unbounded_shr(offset.bits as u32))
        },
        Op::BitFieldSExtract => |[base, offset, count, _]| {
            let field = base.bits & field_mask(base, offset, count)?;
            let at_top = field.unbounded_shl((64 - offset.bits - count.bits) as u32) as i64;
            Some(at_top.unbounded_shr((64 - count.bits) as u32) as u64)
        },
        Op::UConvert | Op::ConvertPtrToU => |[a, ..]| Some(a.bits),
        Op::SConvert => |[a, ..]| Some(a.signed() as u64),
        Op::IsNan => |[a, ..]| Some(a.float().is_nan().into()),
        Op::IsInf => |[a, ..]| Some(a.float().is_infinite().into()),
        _ => return None,
    })
}

/// The quotient and the remainder, unless the divisor is zero or the quotient overflows.
fn signed_division(a: Number, b: Number) -> Option<(i64, i64)> {
    let quotient = a.signed().checked_div(b.signed())?;
    (a.format.signed(quotient as u64) == quotient).then(|| (quotient, a.signed() % b.signed()))
}

fn field_mask(base: Number, offset: Number, count: Number) -> Option<u64> {
    (offset.bits.saturating_add(count.bits) <= base.width())
        .then(|| u64::MAX.unbounded_shr(64 - count.bits as u32).unbounded_shl(offset.bits as u32))
}

/// How a comparison reads its operands, and the orders for which it is true.
fn comparison(op: Op) -> Option<(Class, u8)> {
    Some(match op {
        Op::IEqual | Op::PtrEqual => (Class::Signed, EQUAL),
        Op::INotEqual | Op::PtrNotEqual => (Class::Signed, LESS | GREATER),
        Op::ULessThan => (Class::Unsigned, LESS),
        Op::ULessThanEqual => (Class::Unsigned, LESS | EQUAL),
        Op::UGreaterThan => (Class::Unsigned, GREATER),
        Op::UGreaterThanEqual => (Class::Unsigned, GREATER | EQUAL),
        Op::SLessThan => (Class::Signed, LESS),
        Op::SLessThanEqual => (Class::Signed, LESS | EQUAL),
        Op::SGreaterThan => (Class::Signed, GREATER),
        Op::SGreaterThanEqual => (Class::Signed, GREATER | EQUAL),
        Op::FOrdEqual => (Class::Float, EQUAL),
        Op::FOrdNotEqual => (Class::Float, LESS | GREATER),
        Op::FOrdLessThan => (Class::Float, LESS),
        Op::FOrdLessThanEqual => (Class::Float, LESS | EQUAL),
        Op::FOrdGreaterThan => (Class::Float, GREATER),
        Op::FOrdGreaterThanEqual => (Class::Float, GREATER | EQUAL),
        Op::FUnordEqual => (Class::Float, UNORDERED | EQUAL),
        Op::FUnordNotEqual => (Class::Float, UNORDERED | LESS | GREATER),
        Op::FUnordLessThan => (Class::Float, UNORDERED | LESS),
        Op::FUnordLessThanEqual => (Class::Float, UNORDERED | LESS | EQUAL),
        Op::FUnordGreaterThan => (Class::Float, UNORDERED | GREATER),
        Op::FUnordGreaterThanEqual => (Class::Float, UNORDERED | GREATER | EQUAL),
        _ => return None,
    })
}

impl Compiler<'_> {
    /// Operand `index` of `inst`. A relaxed operation may round its operands as well as its result, and each use of a
    /// relaxed value may see it rounded or not.
    pub(super) fn operand(&mut self, inst: &Inst, index: usize) -> Lanes {
        let lanes = self.lanes(inst.arg(index));
        let rounds = match self.is_relaxed(inst.arg(1)) {
            true => self.ty(inst.arg(0)).format.is_float(),
            false => self.is_relaxed(inst.arg(index)),
        };
        if lanes.format.is_float() && rounds {
            return self.narrowed(lanes, self.module.type_of(inst.arg(index)), true);
        }
        lanes
    }

    pub(super) fn operands<const N: usize>(&mut self, inst: &Inst, first: usize) -> [Lanes; N] {
        std::array::from_fn(|index| self.operand(inst, first + index))
    }

    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Option<Lanes> {
        let format = self.ty(inst.arg(0)).format;
        if let Some(function) = integer_function(inst.op)
            && !(Op::GroupNonUniformElect..=Op::GroupNonUniformQuadSwap).contains(&inst.op)
        {
            let operands: Vec<Lanes> = inst.args_from(2).iter().take(4).map(|&id| self.lanes(id)).collect();
            let to = self.integer(format, &operands, function);
            if let (Op::BitwiseAnd | Op::BitwiseOr, &[a, b]) = (inst.op, &operands[..]) {
                let bits = if inst.op == Op::BitwiseOr { format.mask() } else { 0 };
                self.push(Step::Absorb { to, operands: [a, b], bits });
            }
            return Some(to);
        }
        if let Some((class, accepts)) = comparison(inst.op) {
            let read = |it: Lanes| if class == Class::Float { it } else { it.read_as(it.format.with_class(class)) };
            let [a, b] = self.operands(inst, 2).map(read);
            return Some(self.compare(a, b, accepts));
        }
        self.unary_arithmetic(inst, format).or_else(|| self.binary_arithmetic(inst))
    }

    fn unary_arithmetic(&mut self, inst: &Inst, format: Format) -> Option<Lanes> {
        let build: fn(&mut Self, Lanes, Format) -> Lanes = match inst.op {
            Op::FNegate => |c, a, _| c.unary(a, Accuracy::Exact, |a| -a),
            Op::FConvert => |c, a, format| {
                let accuracy = if format.width < a.format.width { Accuracy::Rounded } else { Accuracy::Exact };
                c.convert(format, a, accuracy, |a| a)
            },
            Op::ConvertSToF => {
                |c, a, format| c.convert(format, a.read_as(a.format.with_class(Class::Signed)), Accuracy::Exact, |a| a)
            }
            Op::ConvertUToF => |c, a, format| {
                c.convert(format, a.read_as(a.format.with_class(Class::Unsigned)), Accuracy::Exact, |a| a)
            },
            Op::ConvertFToS => |c, a, format| {
                let width = c.bits(Format::U32, format.width.into());
                c.integer(format, &[a, width], |[a, width, ..]| {
                    let (whole, limit) = (a.float().trunc(), (1_u128 << (width.bits - 1)) as f64);
                    (-limit..limit).contains(&whole).then_some(whole as i64 as u64)
                })
            },
            Op::ConvertFToU => |c, a, format| {
                let width = c.bits(Format::U32, format.width.into());
                c.integer(format, &[a, width], |[a, width, ..]| {
                    let whole = a.float().trunc();
                    (0.0..(1_u128 << width.bits) as f64).contains(&whole).then_some(whole as u64)
                })
            },
            Op::QuantizeToF16 => |c, a, _| {
                let half = c.convert(Format { flushes: true, ..Format::F16 }, a, Accuracy::Exact, |a| a);
                c.convert(a.format, half, Accuracy::Exact, |a| a)
            },
            Op::Bitcast | Op::ConvertUToPtr => Self::bitcast,
            Op::Any => |c, a, _| (1..a.count).fold(a.lane(0), |any, lane| c.logic(any, a.lane(lane), true)),
            Op::All => |c, a, _| (1..a.count).fold(a.lane(0), |all, lane| c.logic(all, a.lane(lane), false)),
            _ => return None,
        };
        let direction = match self.module.decoration(inst.arg(1), Decoration::FPRoundingMode) {
            Some(mode) => [Direction::Nearest, Direction::Zero, Direction::Up, Direction::Down][mode as usize % 4],
            None => format.direction,
        };
        let operand = self.operand(inst, 2);
        Some(build(self, operand, Format { direction, ..format }))
    }

    fn binary_arithmetic(&mut self, inst: &Inst) -> Option<Lanes> {
        let build: fn(&mut Self, Lanes, Lanes) -> Lanes = match inst.op {
            Op::FAdd => Self::add,
            Op::FSub => Self::subtract,
            Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => Self::multiply,
            Op::FDiv => Self::divide,
            Op::FRem => |c, a, b| c.remainder(a, b, f64::trunc),
            Op::FMod => |c, a, b| c.remainder(a, b, f64::floor),
            Op::Dot => Self::dot,
            Op::MatrixTimesVector => Self::matrix_times_vector,
            Op::VectorTimesMatrix => |c, vector, matrix| {
                let products: Vec<Lanes> =
                    c.columns(matrix, vector.count).into_iter().map(|column| c.dot(column, vector)).collect();
                c.concatenate(&products)
            },
            Op::OuterProduct => |c, a, b| {
                let columns: Vec<Lanes> = (0..b.count).map(|lane| c.multiply(a, b.lane(lane))).collect();
                c.concatenate(&columns)
            },
            Op::MatrixTimesMatrix => {
                let [left, right] = self.operands(inst, 2);
                let columns = self.columns(right, self.module.def(self.module.type_of(inst.arg(2))).arg(2));
                let products: Vec<Lanes> = columns.into_iter().map(|it| self.matrix_times_vector(left, it)).collect();
                return Some(self.concatenate(&products));
            }
            Op::LogicalAnd => |c, a, b| c.logic(a, b, false),
            Op::LogicalOr => |c, a, b| c.logic(a, b, true),
            Op::IAddCarry => |c, a, b| {
                c.pair(a, b, Op::IAdd, |[a, b, ..]| {
                    Some((a.bits > a.format.mask() - (b.bits & a.format.mask())).into())
                })
            },
            Op::ISubBorrow => |c, a, b| c.pair(a, b, Op::ISub, |[a, b, ..]| Some((a.bits < b.bits).into())),
            Op::UMulExtended => |c, a, b| {
                c.pair(a, b, Op::IMul, |[a, b, ..]| {
                    Some(((u128::from(a.bits) * u128::from(b.bits)) >> a.width()) as u64)
                })
            },
            Op::SMulExtended => |c, a, b| {
                c.pair(a, b, Op::IMul, |[a, b, ..]| {
                    Some(((i128::from(a.signed()) * i128::from(b.signed())) >> a.width()) as u64)
                })
            },
            _ => return None,
        };
        let [a, b] = self.operands(inst, 2);
        Some(build(self, a, b))
    }

    /// Vulkan gives remainders the precision of this formula, and no more.
    fn remainder(&mut self, a: Lanes, b: Lanes, round: fn(f64) -> f64) -> Lanes {
        let quotient = self.divide(a, b);
        let whole = self.unary(quotient, Accuracy::Exact, round);
        let product = self.multiply(b, whole);
        self.subtract(a, product)
    }

    /// The struct of an operation's low half and its high half.
    fn pair(&mut self, a: Lanes, b: Lanes, low: Op, high: IntegerFunction) -> Lanes {
        let low = integer_function(low).expect("it is an integer operation");
        let halves = [low, high].map(|function| self.integer(a.format, &[a, b], function));
        self.concatenate(&halves)
    }

    pub(super) fn columns(&mut self, matrix: Lanes, rows: u32) -> Vec<Lanes> {
        (0..matrix.count / rows.max(1)).map(|column| self.part(matrix, column * rows, rows)).collect()
    }

    fn matrix_times_vector(&mut self, matrix: Lanes, vector: Lanes) -> Lanes {
        let rows = matrix.count / vector.count.max(1);
        let to = self.allocate(vector.format, rows);
        for row in 0..to.count.min(rows) {
            self.push(Step::Dot { to: to.at + row, a: matrix.at + row, stride: rows, b: vector });
        }
        to
    }

    /// The bits of `a` as lanes of `format`. Lower lanes hold the lower bits.
    pub(super) fn bitcast(&mut self, a: Lanes, format: Format) -> Lanes {
        if a.format.width == format.width {
            if a.format.is_float() != format.is_float() || format.class == Class::Address {
                self.push(Step::Reinterpret(a.read_as(format)));
            }
            return a.read_as(format);
        }
        let mut lanes = Vec::new();
        if a.format.width > format.width {
            for (lane, shift) in
                (0..a.count).flat_map(|it| (0..a.format.width).step_by(format.width.into()).map(move |at| (it, at)))
            {
                let shift = self.bits(Format::U32, shift.into());
                lanes.push(self.integer(format, &[a.lane(lane), shift], |[a, shift, ..]| Some(a.bits >> shift.bits)));
            }
        } else {
            for group in self.columns(a, (format.width / a.format.width).into()) {
                let append: IntegerFunction = |[high, low, ..]| Some(high.bits << low.width() | low.bits);
                let (last, lower) = (group.lane(group.count - 1), (0..group.count - 1).rev());
                lanes.push(lower.fold(last, |high, lane| self.integer(format, &[high, group.lane(lane)], append)));
            }
        }
        self.concatenate(&lanes)
    }
}
