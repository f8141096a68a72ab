//! What the offset of an IO intrinsic can be, and folding it into the location where it is constant.

use crate::ir::{Func, Id, Io, Keeps, Module, Op, Progress, ScalarKind};

/// How far an index expression is followed.
const DEPTH: u32 = 6;

/// Moves constant offsets into the location, which makes those accesses direct. The pass `fold-io-offsets`.
///
/// Out of range, a load gives zero and a store does nothing.
pub fn fold_io_offsets(module: &mut Module) -> Progress {
    let lowered = super::lower_io(module);
    module.functions().into_iter().fold(lowered, |sum, func| sum | fold_offsets(module, func))
}

/// Makes each access with a constant offset direct. Out of range, a load gives zero and a store does nothing.
pub(crate) fn fold_offsets(module: &mut Module, func: Func) -> Progress {
    module.rewrite_ops_in(func, Keeps::CONTROL_FLOW, Op::is_io, |b, inst| {
        let io = Module::io(b, inst)?;
        match b.constant_u32(io.offset?)? {
            offset if offset < io.slots => b.set_io(inst, &io.at_offset(offset)),
            _ if io.value.is_none() => return Some(b.zero(io.ty)),
            _ => b.remove(inst),
        }
        Some(inst)
    })
}

/// The offsets in range that an access may have, in rising order. A direct one has only 0.
pub(crate) fn reachable_offsets(module: &Module, io: &Io) -> Vec<u32> {
    let Some(offset) = io.offset else { return vec![0] };
    let mut offsets: Vec<u32> = match values(module, offset, DEPTH) {
        Some(values) => {
            values.into_iter().filter_map(|value| u32::try_from(value).ok()).filter(|&value| value < io.slots).collect()
        }
        None => (0..io.slots).step_by(step(module, offset, DEPTH).max(1) as usize).collect(),
    };
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// Every value that a 32-bit integer can have, if they are few.
fn values(module: &Module, value: Id, depth: u32) -> Option<Vec<i32>> {
    const MOST: usize = 64;
    let scalar =
        module.scalar(module.ty(value)).filter(|scalar| scalar.bits == 32 && scalar.kind != ScalarKind::Float)?;
    if let Some(bits) = module.constant_bits(value) {
        return Some(vec![scalar.sign_extend(bits) as i32]);
    }
    let depth = depth.checked_sub(1).filter(|_| module.width(value) == 1)?;
    let of = |index: usize| values(module, module.arg(value, index), depth);
    let bound =
        |index: usize| module.constant_u32(module.arg(value, index)).filter(|&n| n <= MOST as u32).map(|n| n as i32);
    let combine = |operation: fn(i32, i32) -> i32| {
        let (left, right) = (of(0)?, of(1)?);
        Some(left.iter().flat_map(|&a| right.iter().map(move |&b| operation(a, b))).collect())
    };
    let mut found = match module.op(value) {
        Op::Bitcast | Op::CopyObject => of(0)?,
        Op::Select => [of(1)?, of(2)?].concat(),
        Op::Phi if module.arg_count(value) <= 4 => {
            (0..module.arg_count(value)).map(of).collect::<Option<Vec<_>>>()?.concat()
        }
        Op::IAdd => combine(i32::wrapping_add)?,
        Op::ISub => combine(i32::wrapping_sub)?,
        Op::IMul => combine(i32::wrapping_mul)?,
        Op::BitwiseAnd => bound(1).or(bound(0)).map(|mask| (0..=mask).filter(|n| n & !mask == 0).collect())?,
        Op::UMod => (0..bound(1)?).collect(),
        // The sign of a remainder of negative operands is undefined in Vulkan.
        Op::SMod | Op::SRem => (1 - bound(1)?..bound(1)?).collect(),
        Op::UMin => (0..=bound(1).or(bound(0))?).collect(),
        Op::UClamp | Op::SClamp => (bound(1)?..=bound(2)?).collect(),
        _ => return None,
    };
    found.sort_unstable();
    found.dedup();
    Some(found).filter(|found| found.len() <= 2 * MOST)
}

/// A number that an offset is a multiple of, given that it is in range.
fn step(module: &Module, offset: Id, depth: u32) -> u32 {
    match module.op(offset) {
        Op::IMul => {
            module.args(offset).find_map(|factor| module.constant_u32(factor)).filter(|&n| n < 1024).unwrap_or(1)
        }
        Op::IAdd if depth > 0 => {
            let [mut a, mut b] = [0, 1].map(|index| step(module, module.arg(offset, index), depth - 1));
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        }
        _ => 1,
    }
}
