//! The functions of integers that have a definition in simpler ones, at any width.

use crate::ir::{Id, Math, Op};

pub(super) fn lower(m: &Math<'_, '_>, op: Op, ty: Id, args: &[Id]) -> Option<Id> {
    let bits = u64::from(m.scalar(*args.first()?).bits);
    let pick = |order: Op, left: Id, right: Id, yes: Id, no: Id| {
        m.select(m.compare(order, left, right), m.cast(ty, yes), m.cast(ty, no))
    };
    let flag = |condition: Id, like: Id| m.select(condition, m.like(like, 1), 0);
    let value = match (op, args) {
        (Op::SNegate, &[x]) => m.sub(m.like(x, 0), x),
        (Op::Not, &[x]) => m.xor(x, u64::MAX),
        (Op::SAbs, &[x]) => m.select(m.compare(Op::SLessThan, x, 0), m.call(Op::SNegate, &[x]), x),
        (Op::SSign, &[x]) => m.or(m.sar(x, bits - 1), flag(m.differ(x, 0), x)),
        (Op::UMin, &[x, y]) => pick(Op::ULessThan, y, x, y, x),
        (Op::UMax, &[x, y]) => pick(Op::ULessThan, x, y, y, x),
        (Op::SMin, &[x, y]) => pick(Op::SLessThan, y, x, y, x),
        (Op::SMax, &[x, y]) => pick(Op::SLessThan, x, y, y, x),
        (Op::UClamp, &[x, low, high]) => m.umin(m.umax(x, low), high),
        (Op::SClamp, &[x, low, high]) => m.smin(m.smax(x, low), high),
        (Op::UGreaterThan, &[x, y]) => m.compare(Op::ULessThan, y, x),
        (Op::SGreaterThan, &[x, y]) => m.compare(Op::SLessThan, y, x),
        (Op::ULessThanEqual, &[x, y]) => m.compare(Op::UGreaterThanEqual, y, x),
        (Op::SLessThanEqual, &[x, y]) => m.compare(Op::SGreaterThanEqual, y, x),
        (Op::FindILsb, &[x]) => m.call(Op::FindUMsb, &[m.and(x, m.call(Op::SNegate, &[x]))]),
        (Op::FindSMsb, &[x]) => m.call(Op::FindUMsb, &[m.xor(x, m.sar(x, bits - 1))]),
        (Op::BitCount, &[x]) => {
            let wanted = m.b().scalar_of(ty).bits;
            m.resize(Op::UConvert, wanted.into(), count_bits(m, x, bits))
        }
        (Op::BitReverse, &[x]) => (0..bits.ilog2()).fold(x, |x, step| {
            let (distance, mask) = (1_u64 << step, alternating(1 << step));
            m.or(m.shl(m.and(x, mask), distance), m.and(m.shr(x, distance), mask))
        }),
        (Op::BitFieldUExtract, &[x, offset, count]) => {
            let field = Field::new(m, x, offset, count);
            m.and(m.shr(x, field.offset), field.mask)
        }
        (Op::BitFieldSExtract, &[x, offset, count]) => {
            let field = Field::new(m, x, offset, count);
            let at_top = m.shl(m.shr(x, field.offset), field.unused);
            m.select(field.is_empty, m.like(x, 0), m.sar(at_top, field.unused))
        }
        (Op::BitFieldInsert, &[base, insert, offset, count]) => {
            let field = Field::new(m, base, offset, count);
            m.xor(base, m.and(m.xor(base, m.shl(insert, field.offset)), m.shl(field.mask, field.offset)))
        }
        (Op::IAddCarry, &[x, y]) => {
            let sum = m.add(x, y);
            m.construct(ty, [sum, flag(m.compare(Op::ULessThan, sum, x), x)])
        }
        (Op::ISubBorrow, &[x, y]) => m.construct(ty, [m.sub(x, y), flag(m.compare(Op::ULessThan, x, y), x)]),
        (Op::UMulExtended, &[x, y]) => m.construct(ty, [m.mul(x, y), m.binary(Op::MulHighUnsigned, x, y)]),
        (Op::SMulExtended, &[x, y]) => m.construct(ty, [m.mul(x, y), m.binary(Op::MulHighSigned, x, y)]),
        (Op::MulHighUnsigned, &[x, y]) => multiply_high(m, x, y, bits / 2),
        (Op::MulHighSigned, &[x, y]) => {
            // Read as unsigned, a negative factor is too large by 2^bits, which adds the other to the upper half.
            let excess = |negative: Id, other: Id| m.and(m.sar(negative, bits - 1), other);
            m.sub(m.binary(Op::MulHighUnsigned, x, y), m.add(excess(x, y), excess(y, x)))
        }
        _ => return None,
    };
    // Operands may differ from the result in signedness.
    Some(m.cast(ty, value))
}

/// Runs of `length` ones and `length` zeros, with ones at the bottom.
fn alternating(length: u32) -> u64 {
    u64::MAX / ((1 << length) + 1)
}

/// Sums neighbouring bits, pairs and nibbles, and then lets a product add up the bytes.
fn count_bits(m: &Math<'_, '_>, x: Id, bits: u64) -> Id {
    let pairs = m.sub(x, m.and(m.shr(x, 1), alternating(1)));
    let nibbles = m.add(m.and(pairs, alternating(2)), m.and(m.shr(pairs, 2), alternating(2)));
    let bytes = m.and(m.add(nibbles, m.shr(nibbles, 4)), alternating(4));
    m.shr(m.mul(bytes, u64::MAX / 255), bits - 8)
}

/// Long multiplication with two digits of `half` bits.
fn multiply_high(m: &Math<'_, '_>, x: Id, y: Id, half: u64) -> Id {
    let digits = |value: Id| (m.and(value, (1 << half) - 1), m.shr(value, half));
    let ((x_low, x_high), (y_low, y_high)) = (digits(x), digits(y));
    let (middle, first_carry) = digits(m.add(m.mul(x_high, y_low), m.shr(m.mul(x_low, y_low), half)));
    let second_carry = m.shr(m.add(m.mul(x_low, y_high), middle), half);
    m.add(m.add(m.mul(x_high, y_high), first_carry), second_carry)
}

/// A bit field, in the type of the value that holds it. No shift here reaches the whole width, which would be undefined.
struct Field {
    offset: Id,
    /// The bits that it leaves of the width, or 0 if it is empty.
    unused: Id,
    /// As many ones as it has bits.
    mask: Id,
    is_empty: Id,
}

impl Field {
    fn new(m: &Math<'_, '_>, value: Id, offset: Id, count: Id) -> Field {
        let bits = m.scalar(value).bits;
        let [offset, count] = [offset, count].map(|it| m.spread(m.resize(Op::UConvert, 32, it), value));
        let highest = u64::from(bits - 1);
        let (unused, is_empty) = (m.and(m.call(Op::SNegate, &[count]), highest), m.equal(count, 0));
        let mask = m.select(is_empty, m.like(value, 0), m.shr(m.like(value, u64::MAX), unused));
        Field { offset: m.and(offset, highest), unused, mask, is_empty }
    }
}
