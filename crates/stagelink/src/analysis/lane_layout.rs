//! The scalars of any type laid end to end, as the bits of a mask.
//!
//! A type with more than 64 scalars has no layout: its mask is all or nothing.

use crate::ir::{Id, Module, Op};

pub(super) const ALL: u64 = u64::MAX;
const DEEPEST_TYPE: u32 = 6;

/// The lowest `count` bits.
#[inline]
pub(super) fn low_bits(count: u32) -> u64 {
    if count >= 64 { ALL } else { (1 << count) - 1 }
}

/// How many scalars a type has, if it has a layout. An opaque type counts as one.
#[inline]
pub(super) fn size(module: &Module, ty: Id) -> Option<u32> {
    match module.op(ty) {
        Op::TypeFloat | Op::TypeInt | Op::TypeBool => Some(1),
        Op::TypeVector => Some(module.lane_count(ty)),
        Op::TypeMatrix => Some(module.literal(ty, 0) * module.lane_count(module.arg(ty, 0))),
        _ => nested_size(module, ty, DEEPEST_TYPE),
    }
}

fn nested_size(module: &Module, ty: Id, depth: u32) -> Option<u32> {
    let inner = |part: Id| nested_size(module, part, depth.checked_sub(1)?);
    let fits = |total: &u32| (1..=64).contains(total);
    match module.op(ty) {
        Op::TypeVector => Some(module.literal(ty, 0)),
        Op::TypeMatrix | Op::TypeArray => module.part_count(ty)?.checked_mul(inner(module.arg(ty, 0))?),
        Op::TypeStruct => module.args(ty).try_fold(0, |sum, member| Some(sum + inner(member)?).filter(fits)),
        _ if module.part_type(ty, 0).is_some() => None,
        _ => Some(1),
    }
    .filter(fits)
}

/// Where a part of a composite may lie.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// A bit for each scalar at which the part may start: several after a run-time index.
    starts: u64,
    size: u32,
}

impl Window {
    /// Follows indices into a type that has a layout. `None` stands for an index that is not constant.
    #[inline]
    pub fn new(module: &Module, mut ty: Id, path: impl Iterator<Item = Option<u32>>) -> Option<Window> {
        let mut window = Window { starts: 1, size: size(module, ty)? };
        for index in path {
            let count = module.part_count(ty)?;
            let part = module.part_type(ty, index.unwrap_or(0))?;
            let part_size = size(module, part)?;
            window.starts = match index {
                Some(index) if index >= count => return None,
                Some(index) if module.op(ty) == Op::TypeStruct => {
                    let earlier = module.args(ty).take(index as usize);
                    window.starts << earlier.map(|member| size(module, member)).sum::<Option<u32>>()?
                }
                Some(index) => window.starts << (index * part_size),
                None => (0..count).fold(0, |starts, index| starts | window.starts << (index * part_size)),
            };
            (ty, window.size) = (part, part_size);
        }
        Some(window)
    }

    /// The lanes of the whole that these lanes of the part may be.
    #[inline]
    pub fn widen(self, lanes: u64) -> u64 {
        (lanes & low_bits(self.size)).wrapping_mul(self.starts)
    }

    /// The lanes of the part that may be among these lanes of the whole.
    pub fn narrow(self, lanes: u64) -> u64 {
        let (mut starts, mut found): (u64, u64) = (self.starts, 0);
        while starts != 0 {
            found |= lanes >> starts.trailing_zeros();
            starts &= starts - 1;
        }
        found & low_bits(self.size)
    }
}
