//! Arithmetic, logic and composites.

use std::fmt::Write;

use stagelink::ir::{Id, Op, Scalar, ScalarKind};

use super::Writer;
use super::types::swizzle;
use super::values::call;
use crate::error::{Error, Result};

/// SPIR-V lets the operation say whether integers are signed, and WGSL the operands.
#[derive(Clone, Copy)]
enum Sign {
    /// Operands stay as they are.
    Own,
    OfResult,
    OfFirst,
    Signed,
    Unsigned,
}

/// `$0` is the first operand, `$u1` the second as unsigned and `$i1` as signed integers, and `$T` the result's type.
fn template(op: Op, is_scalar: bool) -> Option<(&'static str, Sign)> {
    macro_rules! table {
        ($($sign:ident { $($($op:ident)|+ $(if $guard:expr)? => $text:literal,)* })*) => {
            match op {
                $($($(Op::$op)|+ $(if $guard)? => Some(($text, Sign::$sign)),)*)*
                _ => None,
            }
        };
    }
    table! {
        Own {
            CopyObject => "$0",
            FNegate => "(-$0)",
            FAdd => "($0 + $1)",
            FSub => "($0 - $1)",
            FMul | VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix => "($0 * $1)",
            FDiv => "($0 / $1)",
            FRem => "($0 % $1)",
            FMod => "($0 - $1 * floor($0 / $1))",
            // WGSL does not say what `!=` makes of a NaN, and every device finds it unequal.
            FOrdNotEqual | FUnordNotEqual | LogicalNotEqual => "($0 != $1)",
            FOrdEqual | LogicalEqual => "($0 == $1)",
            FOrdLessThan => "($0 < $1)",
            FOrdGreaterThan => "($0 > $1)",
            FOrdLessThanEqual => "($0 <= $1)",
            FOrdGreaterThanEqual => "($0 >= $1)",
            FUnordEqual => "(!(($0 < $1) | ($0 > $1)))",
            FUnordLessThan => "(!($0 >= $1))",
            FUnordGreaterThan => "(!($0 <= $1))",
            FUnordLessThanEqual => "(!($0 > $1))",
            FUnordGreaterThanEqual => "(!($0 < $1))",
            LogicalAnd => "($0 & $1)",
            LogicalOr => "($0 | $1)",
            LogicalNot => "(!$0)",
            Any => "any($0)",
            All => "all($0)",
            Select => "select($2, $1, $0)",
            FConvert => "$T($0)",
            Bitcast => "bitcast<$T>($0)",
            QuantizeToF16 => "quantizeToF16($0)",
            VectorExtractDynamic => "$0[$1]",
            Dot => "dot($0, $1)",
            Transpose => "transpose($0)",
            Determinant => "determinant($0)",
            DPdx => "dpdx($0)",
            DPdy => "dpdy($0)",
            Fwidth => "fwidth($0)",
            DPdxFine => "dpdxFine($0)",
            DPdyFine => "dpdyFine($0)",
            FwidthFine => "fwidthFine($0)",
            DPdxCoarse => "dpdxCoarse($0)",
            DPdyCoarse => "dpdyCoarse($0)",
            FwidthCoarse => "fwidthCoarse($0)",
            Round | RoundEven => "round($0)",
            Trunc => "trunc($0)",
            Floor => "floor($0)",
            Ceil => "ceil($0)",
            Fract => "fract($0)",
            FAbs => "abs($0)",
            FSign => "sign($0)",
            Radians => "radians($0)",
            Degrees => "degrees($0)",
            Sin => "sin($0)",
            Cos => "cos($0)",
            Tan => "tan($0)",
            Asin => "asin($0)",
            Acos => "acos($0)",
            Atan => "atan($0)",
            Atan2 => "atan2($0, $1)",
            Sinh => "sinh($0)",
            Cosh => "cosh($0)",
            Tanh => "tanh($0)",
            Asinh => "asinh($0)",
            Acosh => "acosh($0)",
            Atanh => "atanh($0)",
            Pow => "pow($0, $1)",
            Exp => "exp($0)",
            Log => "log($0)",
            Exp2 => "exp2($0)",
            Log2 => "log2($0)",
            Sqrt => "sqrt($0)",
            InverseSqrt => "inverseSqrt($0)",
            FMin | NMin => "min($0, $1)",
            FMax | NMax => "max($0, $1)",
            FClamp => "clamp($0, $1, $2)",
            NClamp => "min(max($0, $1), $2)",
            FMix => "mix($0, $1, $2)",
            Step => "step($0, $1)",
            SmoothStep => "smoothstep($0, $1, $2)",
            Fma | FmaKHR => "fma($0, $1, $2)",
            Ldexp => "ldexp($0, $i1)",
            Length => "length($0)",
            Distance => "distance($0, $1)",
            Cross => "cross($0, $1)",
            Normalize if is_scalar => "sign($0)",
            Normalize => "normalize($0)",
            FaceForward if is_scalar => "faceForward(vec2($0, 0), vec2($1, 0), vec2($2, 0)).x",
            FaceForward => "faceForward($0, $1, $2)",
            Reflect if is_scalar => "reflect(vec2($0, 0), vec2($1, 0)).x",
            Reflect => "reflect($0, $1)",
            Refract if is_scalar => "refract(vec2($0, 0), vec2($1, 0), $2).x",
            Refract => "refract($0, $1, $2)",
        }
        OfResult {
            IAdd => "($0 + $1)",
            ISub => "($0 - $1)",
            IMul => "($0 * $1)",
            BitwiseAnd => "($0 & $1)",
            BitwiseOr => "($0 | $1)",
            BitwiseXor => "($0 ^ $1)",
            Not => "(~$0)",
            ShiftLeftLogical => "($0 << $u1)",
            BitCount => "countOneBits($0)",
            BitReverse => "reverseBits($0)",
            BitFieldInsert => "insertBits($0, $1, $u2, $u3)",
            FindILsb => "firstTrailingBit($0)",
        }
        OfFirst {
            IEqual => "($0 == $1)",
            INotEqual => "($0 != $1)",
        }
        Signed {
            SNegate => "(-$0)",
            SDiv => "($0 / $1)",
            SRem => "($0 % $1)",
            SMod => "($0 % $1 + select($T(), $1, ($0 % $1 != $T()) & (($0 ^ $1) < $T())))",
            SLessThan => "($0 < $1)",
            SGreaterThan => "($0 > $1)",
            SLessThanEqual => "($0 <= $1)",
            SGreaterThanEqual => "($0 >= $1)",
            ShiftRightArithmetic => "($0 >> $u1)",
            BitFieldSExtract => "extractBits($0, $u1, $u2)",
            ConvertSToF | ConvertFToS => "$T($0)",
            SAbs => "abs($0)",
            SSign => "sign($0)",
            SMin => "min($0, $1)",
            SMax => "max($0, $1)",
            SClamp => "clamp($0, $1, $2)",
            FindSMsb => "firstLeadingBit($0)",
            SDot if is_scalar => "dot4I8Packed($u0, $u1)",
            SDot => "dot($0, $1)",
        }
        Unsigned {
            UDiv => "($0 / $1)",
            UMod => "($0 % $1)",
            ULessThan => "($0 < $1)",
            UGreaterThan => "($0 > $1)",
            ULessThanEqual => "($0 <= $1)",
            UGreaterThanEqual => "($0 >= $1)",
            ShiftRightLogical => "($0 >> $u1)",
            BitFieldUExtract => "extractBits($0, $u1, $u2)",
            ConvertUToF | ConvertFToU => "$T($0)",
            UMin => "min($0, $1)",
            UMax => "max($0, $1)",
            UClamp => "clamp($0, $1, $2)",
            FindUMsb => "firstLeadingBit($0)",
            UDot if is_scalar => "dot4U8Packed($0, $1)",
            UDot => "dot($0, $1)",
            PackSnorm4x8 => "pack4x8snorm($0)",
            PackUnorm4x8 => "pack4x8unorm($0)",
            PackSnorm2x16 => "pack2x16snorm($0)",
            PackUnorm2x16 => "pack2x16unorm($0)",
            PackHalf2x16 => "pack2x16float($0)",
            UnpackSnorm4x8 => "unpack4x8snorm($0)",
            UnpackUnorm4x8 => "unpack4x8unorm($0)",
            UnpackSnorm2x16 => "unpack2x16snorm($0)",
            UnpackUnorm2x16 => "unpack2x16unorm($0)",
            UnpackHalf2x16 => "unpack2x16float($0)",
        }
    }
}

/// Whether its text names each operand at most once and needs no statement, so that it can be nested either way.
pub(super) fn is_simple(op: Op) -> bool {
    let is_linear = |(text, _): (&str, Sign)| text.matches("$0").count() <= 1 && text.matches("$1").count() <= 1;
    matches!(op, Op::CompositeConstruct | Op::CompositeExtract | Op::VectorShuffle)
        || template(op, false).is_some_and(is_linear)
}

impl Writer<'_> {
    /// The expression for an operation that neither reads nor writes memory.
    pub(super) fn operation(&mut self, op: Op, ty: Id, args: &[Id], literals: &[u32]) -> Result<String> {
        let module = self.module;
        let Some(&first) = args.first() else {
            return if op == Op::CompositeConstruct { call(&self.ty(ty)?, &[]) } else { Err(no_such_operation(op)) };
        };
        let (first_type, hidden) = (module.ty(first), module.evaluated_operand(op, args, literals));
        if let Some(row) = template(op, module.lane_count(first_type) == 1)
            && (op != Op::Select || module.scalar(ty).is_some())
        {
            return self.expand(row, ty, args, hidden);
        }
        let mut texts = Vec::new();
        for (index, &arg) in args.iter().enumerate() {
            texts.push(if hidden == Some(index) { self.run_time_value(arg)? } else { self.value(arg)? });
        }
        let x = &texts[0];
        match op {
            Op::CompositeConstruct => call(&self.ty(ty)?, &texts),
            Op::CompositeExtract => Ok(format!("{x}{}", self.accessors(first_type, literals)?)),
            Op::VectorShuffle => self.shuffle(ty, &texts, module.lane_count(first_type), literals),
            Op::CompositeInsert => {
                let (whole, path) = (self.temporary("var", &texts[1]), self.accessors(ty, literals)?);
                self.line(format_args!("{whole}{path} = {x};"));
                Ok(whole)
            }
            Op::VectorInsertDynamic => {
                let (whole, index) = (self.temporary("var", x), self.run_time_value(args[2])?);
                self.line(format_args!("{whole}[{index}] = {};", texts[1]));
                Ok(whole)
            }
            Op::Select => {
                let chosen = self.temporary("var", &texts[2]);
                self.line(format_args!("if {x} {{ {chosen} = {}; }}", texts[1]));
                Ok(chosen)
            }
            Op::CopyLogical => self.copy_logical(x, first_type, ty),
            Op::OuterProduct => {
                let columns = (0..self.count(ty)?).map(|column| format!("{x} * {}[{column}]", texts[1]));
                call(&self.ty(ty)?, &columns.collect::<Vec<_>>())
            }
            Op::MatrixInverse => call(&self.inverse(ty)?, &texts),
            Op::IsNan | Op::IsInf => {
                let lanes = module.lane_count(ty);
                let (floats, words) = (self.numeric(Scalar::F32, lanes)?, self.numeric(Scalar::U32, lanes)?);
                let relation = if op == Op::IsNan { ">" } else { "==" };
                Ok(format!("((bitcast<{words}>({floats}({x})) & {words}(0x7fffffff)) {relation} {words}(0x7f800000))"))
            }
            Op::IAddCarry | Op::ISubBorrow => {
                let (y, words) = (&texts[1], self.ty(first_type)?);
                let (result, wraps) = match op {
                    Op::IAddCarry => (format!("{x} + {y}"), format!("({x} + {y}) < {x}")),
                    _ => (format!("{x} - {y}"), format!("{x} < {y}")),
                };
                call(&self.ty(ty)?, &[result, format!("{words}({wraps})")])
            }
            Op::ModfStruct | Op::FrexpStruct => {
                let parts = self.split_float(op == Op::FrexpStruct, x, self.part_type(ty, 1))?;
                call(&self.ty(ty)?, &parts)
            }
            _ => {
                // An operation on a type that WGSL lacks is best explained by that type.
                if module.scalar(ty).is_some() {
                    self.ty(ty)?;
                }
                Err(no_such_operation(op))
            }
        }
    }

    fn expand(&mut self, (template, sign): (&str, Sign), ty: Id, args: &[Id], hidden: Option<usize>) -> Result<String> {
        let own = self.kind(ty);
        let kind = match sign {
            Sign::Own => None,
            Sign::OfResult => Some(own),
            Sign::OfFirst => Some(self.kind(self.module.ty(args[0]))),
            Sign::Signed => Some(ScalarKind::Int),
            Sign::Unsigned => Some(ScalarKind::Uint),
        };
        let computed = if matches!(own, ScalarKind::Int | ScalarKind::Uint) { kind.unwrap_or(own) } else { own };
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            if let Some(rest) = piece.strip_prefix('T') {
                let bits = self
                    .module
                    .scalar(ty)
                    .ok_or_else(|| Error::inexpressible("a conversion of pointers or matrices"))?
                    .bits;
                text.extend([&self.numeric(Scalar::new(computed, bits), self.module.lane_count(ty))?, rest]);
                continue;
            }
            let (kind, piece) = match piece.split_at(1) {
                ("u", piece) => (Some(ScalarKind::Uint), piece),
                ("i", piece) => (Some(ScalarKind::Int), piece),
                _ => (kind, piece),
            };
            let index = usize::from(piece.as_bytes()[0] - b'0');
            let (arg, arg_type) = (args[index], self.module.ty(args[index]));
            let kind = kind.unwrap_or(self.kind(arg_type));
            let operand = if hidden == Some(index) {
                let variable = self.run_time_value(arg)?;
                self.convert(variable, arg_type, self.kind(arg_type), kind)?
            } else {
                self.integers(arg, kind)?
            };
            text.extend([&operand, &piece[1..]]);
        }
        self.convert(text, ty, computed, own)
    }

    fn accessors(&mut self, mut ty: Id, indices: &[u32]) -> Result<String> {
        let mut text = String::new();
        for &index in indices {
            text += &self.accessor(ty, index)?;
            ty = self.part_type(ty, index);
        }
        Ok(text)
    }

    fn shuffle(&mut self, ty: Id, sources: &[String], first_length: u32, lanes: &[u32]) -> Result<String> {
        let source_of = |lane: u32| match lane {
            u32::MAX => (0, 0),
            _ if lane < first_length => (0, lane),
            _ => (1, lane - first_length),
        };
        let picks: Vec<_> = lanes.iter().copied().map(source_of).collect();
        let runs = picks.chunk_by(|left, right| left.0 == right.0);
        let mut parts: Vec<_> =
            runs.map(|run| format!("{}.{}", sources[run[0].0], swizzle(run.iter().map(|pick| pick.1)))).collect();
        if parts.len() == 1 { Ok(parts.remove(0)) } else { call(&self.ty(ty)?, &parts) }
    }

    /// The same value as a type that differs only in its layout.
    fn copy_logical(&mut self, value: &str, from: Id, to: Id) -> Result<String> {
        let name = self.ty(to)?;
        if self.ty(from)? == name {
            return Ok(value.to_owned());
        }
        let mut parts = Vec::new();
        for index in 0..self.count(to)? {
            let part = format!("{value}{}", self.accessor(from, index)?);
            parts.push(self.copy_logical(&part, self.part_type(from, index), self.part_type(to, index))?);
        }
        call(&name, &parts)
    }

    /// The fraction of a float and its exponent or whole part, the second as a value of `second_type`.
    pub(super) fn split_float(&mut self, is_frexp: bool, value: &str, second_type: Id) -> Result<[String; 2]> {
        let (function, member) = if is_frexp { ("frexp", "exp") } else { ("modf", "whole") };
        let pair = self.temporary("let", &format!("{function}({value})"));
        let second = self.convert(format!("{pair}.{member}"), second_type, ScalarKind::Int, self.kind(second_type))?;
        Ok([format!("{pair}.fract"), second])
    }

    /// The name of a function that inverts matrices of this type, by their cofactors.
    fn inverse(&mut self, ty: Id) -> Result<String> {
        if let Some(name) = self.inverses.get(&ty) {
            return Ok(name.clone());
        }
        let (size, matrix, name) = (self.count(ty)?, self.ty(ty)?, self.names.like("inverse"));
        let (m, mut cofactors) = (self.names.like("m"), Vec::new());
        for (row, column) in (0..size).flat_map(|row| (0..size).map(move |column| (row, column))) {
            let rows = swizzle((0..size).filter(|&other| other != row));
            let minor: Vec<_> =
                (0..size).filter(|&other| other != column).map(|other| format!("{m}[{other}].{rows}")).collect();
            let minor = if size == 2 {
                minor.concat()
            } else {
                format!("determinant(mat{0}x{0}({1}))", size - 1, minor.join(", "))
            };
            cofactors.push(format!("\n        {}{minor}", if (row + column) % 2 == 0 { "" } else { "-" }));
        }
        let body = format!("return {matrix}({}\n    ) * (1 / determinant({m}));", cofactors.join(","));
        _ = write!(self.functions, "fn {name}({m}: {matrix}) -> {matrix} {{\n    {body}\n}}\n\n");
        self.inverses.insert(ty, name.clone());
        Ok(name)
    }
}

pub(super) fn no_such_operation(op: Op) -> Error {
    Error::inexpressible(format_args!("the operation {}", op.name()))
}
