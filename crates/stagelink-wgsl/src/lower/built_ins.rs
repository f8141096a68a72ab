//! The numeric built-in functions.

use naga::{Expression, Handle, MathFunction, Scalar};
use spirv::{GlslStd450Op as Glsl, Op, PackedVectorFormat, Word};

use super::Lowerer;
use super::assembler::GLSL;
use super::types::Shape;
use crate::error::{Error, Result};

const FOUR_WORDS: Shape = Shape { scalar: Scalar::U32, lanes: 4 };

impl Lowerer<'_> {
    pub(super) fn built_in(
        &mut self,
        function: MathFunction,
        result: Handle<Expression>,
        arguments: &[Handle<Expression>],
    ) -> Result<Word> {
        use MathFunction as M;
        let (ty, shape, mut operands) =
            (self.result_type(result)?, self.shape_of(arguments[0]), self.values(arguments)?);
        let x = operands[0];
        if let Some(op) = core_operation(function, shape) {
            if matches!(function, M::Dot4I8Packed | M::Dot4U8Packed) {
                operands.push(PackedVectorFormat::PackedVectorFormat4x8Bit as Word);
            }
            return Ok(self.emit(op, ty, &operands));
        }
        Ok(match function {
            M::Abs if shape.scalar == Scalar::U32 => x,
            M::Saturate => {
                let operands = [x, self.number(shape, 0)?, self.one(shape)?];
                self.glsl(Glsl::FClamp, ty, &operands)
            }
            M::Mix => {
                operands[2] = self.widened(arguments[2], shape.lanes)?;
                self.glsl(Glsl::FMix, ty, &operands)
            }
            // Both searches give -1 for zero.
            M::CountTrailingZeros => {
                let operands = [self.glsl(Glsl::FindILsb, ty, &[x]), self.number(shape, 32)?];
                self.glsl(Glsl::UMin, ty, &operands)
            }
            M::CountLeadingZeros => {
                let operands = [self.number(shape, 31)?, self.glsl(Glsl::FindUMsb, ty, &[x])];
                self.emit(Op::ISub, ty, &operands)
            }
            M::Pack4xI8 | M::Pack4xU8 => self.pack_bytes(x)?,
            M::Pack4xI8Clamp | M::Pack4xU8Clamp => {
                let (op, low, high) =
                    if function == M::Pack4xI8Clamp { (Glsl::SClamp, -128, 127) } else { (Glsl::UClamp, 0, 255) };
                let (vector, operands) =
                    (self.numeric(shape)?, [x, self.number(shape, low as u32)?, self.number(shape, high)?]);
                let clamped = self.glsl(op, vector, &operands);
                self.pack_bytes(clamped)?
            }
            M::Unpack4xI8 | M::Unpack4xU8 => {
                let (words, shifts) = (self.splat(FOUR_WORDS, x)?, self.four_words([24, 16, 8, 0])?);
                let operands = [self.emit(Op::ShiftLeftLogical, ty, &[words, shifts]), self.number(FOUR_WORDS, 24)?];
                self.emit(
                    if function == M::Unpack4xI8 { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical },
                    ty,
                    &operands,
                )
            }
            _ => {
                let op =
                    glsl_operation(function, shape).ok_or_else(|| Error::unlinkable(format_args!("{function:?}")))?;
                self.glsl(op, ty, &operands)
            }
        })
    }

    fn glsl(&mut self, op: Glsl, ty: Word, operands: &[Word]) -> Word {
        self.emit(Op::ExtInst, ty, &[&[GLSL, op as Word], operands].concat())
    }

    fn four_words(&mut self, words: [u32; 4]) -> Result<Word> {
        let (ty, lanes) = (self.numeric(FOUR_WORDS)?, words.map(|word| self.out.uint(word)));
        Ok(self.compose(ty, &lanes))
    }

    /// The low bytes of four integers in one word.
    fn pack_bytes(&mut self, integers: Word) -> Result<Word> {
        let (vector, word) = (self.numeric(FOUR_WORDS)?, self.numeric(Shape::single(Scalar::U32))?);
        let mask = self.number(FOUR_WORDS, 0xff)?;
        let operands =
            [self.emit(Op::BitwiseAnd, vector, &[integers, mask]), self.four_words([1, 1 << 8, 1 << 16, 1 << 24])?];
        Ok(self.emit(Op::UDot, word, &operands))
    }
}

fn core_operation(function: MathFunction, shape: Shape) -> Option<Op> {
    use MathFunction as M;
    Some(match function {
        M::Dot => shape.choose(Op::Dot, Op::SDot, Op::UDot),
        M::Dot4I8Packed => Op::SDot,
        M::Dot4U8Packed => Op::UDot,
        M::Transpose => Op::Transpose,
        M::QuantizeToF16 => Op::QuantizeToF16,
        M::CountOneBits => Op::BitCount,
        M::ReverseBits => Op::BitReverse,
        M::ExtractBits => shape.choose(Op::Nop, Op::BitFieldSExtract, Op::BitFieldUExtract),
        M::InsertBits => Op::BitFieldInsert,
        _ => return None,
    })
}

fn glsl_operation(function: MathFunction, shape: Shape) -> Option<Glsl> {
    use MathFunction as M;
    macro_rules! same_name {
        ($($name:ident)*) => { match function { $(M::$name => Glsl::$name,)* _ => return None } };
    }
    Some(match function {
        M::Abs => shape.choose(Glsl::FAbs, Glsl::SAbs, Glsl::SAbs),
        M::Sign => shape.choose(Glsl::FSign, Glsl::SSign, Glsl::SSign),
        M::Min => shape.choose(Glsl::FMin, Glsl::SMin, Glsl::UMin),
        M::Max => shape.choose(Glsl::FMax, Glsl::SMax, Glsl::UMax),
        M::Clamp => shape.choose(Glsl::FClamp, Glsl::SClamp, Glsl::UClamp),
        M::FirstLeadingBit => shape.choose(Glsl::FindSMsb, Glsl::FindSMsb, Glsl::FindUMsb),
        M::FirstTrailingBit => Glsl::FindILsb,
        M::Round => Glsl::RoundEven,
        M::Modf => Glsl::ModfStruct,
        M::Frexp => Glsl::FrexpStruct,
        M::Pack4x8snorm => Glsl::PackSnorm4x8,
        M::Pack4x8unorm => Glsl::PackUnorm4x8,
        M::Pack2x16snorm => Glsl::PackSnorm2x16,
        M::Pack2x16unorm => Glsl::PackUnorm2x16,
        M::Pack2x16float => Glsl::PackHalf2x16,
        M::Unpack4x8snorm => Glsl::UnpackSnorm4x8,
        M::Unpack4x8unorm => Glsl::UnpackUnorm4x8,
        M::Unpack2x16snorm => Glsl::UnpackSnorm2x16,
        M::Unpack2x16unorm => Glsl::UnpackUnorm2x16,
        M::Unpack2x16float => Glsl::UnpackHalf2x16,
        _ => same_name!(
            Cos Cosh Sin Sinh Tan Tanh Acos Asin Atan Atan2 Asinh Acosh Atanh Radians Degrees Ceil Floor Fract Trunc
            Ldexp Exp Exp2 Log Log2 Pow Cross Distance Length Normalize FaceForward Reflect Refract Fma Step SmoothStep
            Sqrt InverseSqrt Determinant
        ),
    })
}
