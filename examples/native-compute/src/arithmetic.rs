//! The arithmetic of the minimal target. Nearly each operation is one instruction of Cranelift.

use anyhow::{Context, bail};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Type, Value, types};
use stagelink::ir::Op;

use crate::translate::Translator;

impl Translator<'_> {
    pub fn arithmetic(&mut self, op: Op, ty: Type, operands: &[Value]) -> anyhow::Result<Value> {
        if let (Some(function), &[x]) = (library_function(op), operands) {
            return self.call(function as *const u8, x, Some(ty)).context("the call has a result");
        }
        let narrows = operands.first().is_some_and(|&x| self.b.func.dfg.value_type(x).bits() > ty.bits());
        let ins = self.b.ins();
        Ok(match (op, operands) {
            (Op::IAdd, &[x, y]) => ins.iadd(x, y),
            (Op::ISub, &[x, y]) => ins.isub(x, y),
            (Op::IMul, &[x, y]) => ins.imul(x, y),
            (Op::BitwiseAnd, &[x, y]) => ins.band(x, y),
            (Op::BitwiseOr, &[x, y]) => ins.bor(x, y),
            (Op::BitwiseXor, &[x, y]) => ins.bxor(x, y),
            (Op::ShiftLeftLogical, &[x, y]) => ins.ishl(x, y),
            (Op::ShiftRightLogical, &[x, y]) => ins.ushr(x, y),
            (Op::ShiftRightArithmetic, &[x, y]) => ins.sshr(x, y),
            (Op::FindUMsb, &[x]) => {
                let zeros = ins.clz(x);
                self.b.ins().irsub_imm(zeros, 31)
            }
            (Op::FAdd, &[x, y]) => ins.fadd(x, y),
            (Op::FSub, &[x, y]) => ins.fsub(x, y),
            (Op::FMul, &[x, y]) => ins.fmul(x, y),
            (Op::FMin, &[x, y]) => ins.fmin(x, y),
            (Op::FMax, &[x, y]) => ins.fmax(x, y),
            (Op::FNegate, &[x]) => ins.fneg(x),
            (Op::FAbs, &[x]) => ins.fabs(x),
            (Op::Floor, &[x]) => ins.floor(x),
            (Op::Trunc, &[x]) => ins.trunc(x),
            (Op::RoundEven, &[x]) => ins.nearest(x),
            (Op::Sqrt, &[x]) => ins.sqrt(x),
            (Op::Reciprocal, &[x]) => {
                let one = ins.f32const(1.0);
                self.b.ins().fdiv(one, x)
            }
            (Op::InverseSqrt, &[x]) => {
                let root = ins.sqrt(x);
                self.arithmetic(Op::Reciprocal, ty, &[root])?
            }
            (Op::IEqual, &[x, y]) => ins.icmp(IntCC::Equal, x, y),
            (Op::INotEqual, &[x, y]) => ins.icmp(IntCC::NotEqual, x, y),
            (Op::ULessThan, &[x, y]) => ins.icmp(IntCC::UnsignedLessThan, x, y),
            (Op::UGreaterThanEqual, &[x, y]) => ins.icmp(IntCC::UnsignedGreaterThanOrEqual, x, y),
            (Op::SLessThan, &[x, y]) => ins.icmp(IntCC::SignedLessThan, x, y),
            (Op::SGreaterThanEqual, &[x, y]) => ins.icmp(IntCC::SignedGreaterThanOrEqual, x, y),
            (Op::FOrdEqual, &[x, y]) => ins.fcmp(FloatCC::Equal, x, y),
            (Op::FUnordNotEqual, &[x, y]) => ins.fcmp(FloatCC::NotEqual, x, y),
            (Op::FOrdLessThan, &[x, y]) => ins.fcmp(FloatCC::LessThan, x, y),
            (Op::FOrdGreaterThanEqual, &[x, y]) => ins.fcmp(FloatCC::GreaterThanOrEqual, x, y),
            (Op::ConvertFToU, &[x]) => ins.fcvt_to_uint_sat(ty, x),
            (Op::ConvertFToS, &[x]) => ins.fcvt_to_sint_sat(ty, x),
            (Op::ConvertUToF, &[x]) => ins.fcvt_from_uint(types::F32, x),
            (Op::ConvertSToF, &[x]) => ins.fcvt_from_sint(types::F32, x),
            (Op::UConvert | Op::SConvert, &[x]) if narrows => ins.ireduce(ty, x),
            (Op::UConvert, &[x]) => ins.uextend(ty, x),
            (Op::SConvert, &[x]) => ins.sextend(ty, x),
            (Op::Select, &[condition, yes, no]) => ins.select(condition, yes, no),
            _ => bail!("there is no {op:?}"),
        })
    }
}

fn library_function(op: Op) -> Option<extern "C" fn(f32) -> f32> {
    macro_rules! calling {
        ($method:ident) => {{
            extern "C" fn function(x: f32) -> f32 {
                x.$method()
            }
            Some(function)
        }};
    }
    match op {
        Op::Exp2 => calling!(exp2),
        Op::Log2 => calling!(log2),
        Op::Sin => calling!(sin),
        Op::Cos => calling!(cos),
        _ => None,
    }
}
