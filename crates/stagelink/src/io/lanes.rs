//! Splits one vector access into an access for each lane.

use crate::ir::{Builder, Flags, Id, Io, Lane, Lanes};

/// Adds the scalar pieces of an IO intrinsic, and returns what replaces it.
pub(crate) fn split_io(b: &mut Builder<'_>, inst: Id, io: &Io) -> Id {
    split_lanes(b, inst, io.ty, io.value, io.mask, |b, lane, value| {
        let piece = Io { value, ..io.lane(b, lane) };
        b.io(&piece)
    })
}

/// Calls `piece` for each lane of a load, or for each lane in `mask` of a store with that lane of the value.
/// Returns what replaces `inst`, which for a store is nothing.
pub(super) fn split_lanes(
    b: &mut Builder<'_>,
    inst: Id,
    ty: Id,
    value: Option<Id>,
    mask: u32,
    mut piece: impl FnMut(&mut Builder<'_>, u32, Option<Id>) -> Id,
) -> Id {
    let (count, lane_type) = (b.lane_count(ty), b.lane_type(ty));
    let Some(value) = value else {
        b.new_flags = b.flags(inst) & (Flags::RELAXED | Flags::NON_UNIFORM);
        let lanes: Lanes = (0..count).map(|lane| Lane::scalar(piece(b, lane, None))).collect();
        return b.gather_stored(&lanes);
    };
    let wide = b.widen(value);
    for lane in (0..count).filter(|lane| mask >> lane & 1 != 0) {
        let part = b.lane(wide, lane);
        let part = b.resize(lane_type, part);
        piece(b, lane, Some(part));
    }
    Id::NONE
}
