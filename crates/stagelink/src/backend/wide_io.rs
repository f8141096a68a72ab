//! Moves 64-bit inputs and outputs as pairs of words.

use crate::io::{Cell, Direction, Interface};
use crate::ir::{Id, Ids, Io, Keeps, Math, Module, Progress, Scalar};

/// Replaces each 64-bit IO access with one of words for each slot that it touches. The pass `lower-wide-io`.
pub fn lower_wide_io(module: &mut Module) -> Progress {
    module.rewrite_io(Keeps::CONTROL_FLOW, |b, _, io| {
        if b.scalar(io.ty)?.bits != 64 {
            return None;
        }
        let (lane_type, pair) = (b.lane_type(io.ty), b.numeric_type(Scalar::U32, 2));
        let lanes: Vec<(u32, Io)> = (0..b.lane_count(io.ty)).map(|lane| (lane, io.lane(b, lane))).collect();
        let (m, mut loaded) = (Math::new(b), Ids::new());
        for slot in lanes.chunk_by(|left, right| left.1.location == right.1.location) {
            let ty = m.b().numeric_type(Scalar::U32, 2 * slot.len() as u32);
            let Some(value) = io.value else {
                let words = m.b().io(&Io { ty, ..slot[0].1 });
                loaded.extend((0..slot.len() as u32).map(|lane| join_words(&m, lane_type, words, lane)));
                continue;
            };
            let mask = slot.iter().rev().fold(0, |mask, lane| mask << 2 | (3 * lane.1.mask));
            if mask != 0 {
                let pairs = slot.iter().map(|lane| m.cast(pair, m.lane(value, lane.0)));
                let words = m.vector(pairs.flat_map(|pair| [m.lane(pair, 0), m.lane(pair, 1)]));
                m.b().io(&Io { ty, value: Some(words), mask, ..slot[0].1 });
            }
        }
        Some(if io.value.is_some() { Id::NONE } else { m.vector(loaded) })
    })
}

fn join_words(m: &Math<'_, '_>, ty: Id, words: Id, lane: u32) -> Id {
    m.cast(ty, m.vector([m.lane(words, 2 * lane), m.lane(words, 2 * lane + 1)]))
}

/// Makes the accesses of words to 64-bit variables 64 bits wide again, so that they can be raised.
pub(super) fn raise_wide_io(module: &mut Module) {
    for entry in 0..module.entries.len() {
        let sides = [Direction::Input, Direction::Output].map(|side| Interface::new(module, entry, side));
        module.rewrite_in(module.entries[entry].func, Keeps::CONTROL_FLOW, |b, inst| {
            let io = Module::io(b, inst)?;
            let leaf = sides[usize::from(!io.is_input())].leaf_at(Cell::of(b, &io, 0))?;
            let (lane_type, words) = (b.lane_type(leaf.access.ty), b.lane_count(io.ty));
            if b.scalar(lane_type)?.bits != 64 || b.scalar(io.ty)? != Scalar::U32 || words % 2 != 0 {
                return None;
            }
            let (ty, pair) = (b.vector_type(lane_type, words / 2), b.numeric_type(Scalar::U32, 2));
            let m = Math::new(b);
            let value =
                io.value.map(|value| m.vector((0..words / 2).map(|lane| join_words(&m, lane_type, value, lane))));
            let wide = m.b().io(&Io { ty, value, mask: io.mask & 1 | io.mask >> 1 & 2, ..io });
            if value.is_some() {
                return Some(wide);
            }
            let pairs = (0..words / 2).map(|lane| m.cast(pair, m.lane(wide, lane)));
            Some(m.vector(pairs.flat_map(|pair| [m.lane(pair, 0), m.lane(pair, 1)])))
        });
    }
}
