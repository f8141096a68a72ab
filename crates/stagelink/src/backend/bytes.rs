//! Values laid out as bytes, from which values of other types and at other offsets can be read.

use smallvec::SmallVec;

use crate::ir::{Id, Lane, Lanes, Math, Op, Scalar};

#[derive(Clone, Copy)]
struct Piece {
    start: u32,
    bytes: u32,
    /// A scalar or vector, or a word of which only the low `bytes` count.
    value: Id,
}

/// Pieces that do not overlap, in little-endian order.
#[derive(Default)]
pub(super) struct Bytes(SmallVec<[Piece; 4]>);

impl Bytes {
    pub fn of(m: &Math<'_, '_>, value: Id) -> Bytes {
        let mut bytes = Bytes::default();
        bytes.put(m, 0, value);
        bytes
    }

    pub fn put(&mut self, m: &Math<'_, '_>, start: u32, value: Id) {
        self.put_low_bytes(start, lane_bytes(m, value) * m.width(value), value);
    }

    pub fn put_low_bytes(&mut self, start: u32, bytes: u32, value: Id) {
        self.0.push(Piece { start, bytes, value });
    }

    /// The scalar or vector of type `ty` at `start`.
    pub fn get(&self, m: &Math<'_, '_>, start: u32, ty: Id) -> Id {
        let scalar = m.b().scalar_of(ty);
        let (size, count) = (u32::from(scalar.bits) / 8, m.b().lane_count(ty));
        let starts = (0..count).map(|lane| start + lane * size);
        let lanes: Option<Lanes> = starts.clone().map(|start| self.whole_lane(m, start, size)).collect();
        let is_alike = |lanes: &Lanes| lanes.iter().all(|lane| m.scalar(lane.value) == m.scalar(lanes[0].value));
        if let Some(lanes) = lanes.filter(is_alike) {
            return m.cast(ty, m.gather(lanes.into_iter()));
        }
        m.vector(starts.map(|start| self.scalar_at(m, start, scalar)))
    }

    fn whole_lane(&self, m: &Math<'_, '_>, start: u32, size: u32) -> Option<Lane> {
        let piece = self.0.iter().find(|piece| piece.start <= start && start + size <= piece.start + piece.bytes)?;
        let fits = lane_bytes(m, piece.value) == size && (start - piece.start).is_multiple_of(size);
        fits.then(|| Lane::new(piece.value, (start - piece.start) / size))
    }

    fn scalar_at(&self, m: &Math<'_, '_>, start: u32, scalar: Scalar) -> Id {
        let size = u32::from(scalar.bits) / 8;
        let bits = match self.whole_lane(m, start, size) {
            Some(lane) => m.lane(lane.value, lane.index),
            None if size == 8 => m.vector([self.word(m, start, 4), self.word(m, start + 4, 4)]),
            None => m.resize(Op::UConvert, size * 8, self.word(m, start, size)),
        };
        let ty = m.b().scalar_type(scalar);
        m.cast(ty, bits)
    }

    /// A word that has the `size` bytes at `start` as its low ones. The others may hold anything.
    pub fn word(&self, m: &Math<'_, '_>, start: u32, size: u32) -> Id {
        let mut parts: SmallVec<[Id; 4]> = SmallVec::new();
        for piece in &self.0 {
            let unit = lane_bytes(m, piece.value).min(4);
            for (index, from) in (0..).zip((piece.start..piece.start + piece.bytes).step_by(unit as usize)) {
                let to = (from + unit).min(piece.start + piece.bytes);
                if to <= start || from >= start + size {
                    continue;
                }
                let mut part = unit_as_word(m, piece.value, index);
                if to < from + unit && to < start + size {
                    part = m.and(part, (1 << (8 * (to - from))) - 1);
                }
                parts.push(match from.cmp(&start) {
                    std::cmp::Ordering::Less => m.shr(part, u64::from(8 * (start - from))),
                    std::cmp::Ordering::Equal => part,
                    std::cmp::Ordering::Greater => m.shl(part, u64::from(8 * (from - start))),
                });
            }
        }
        m.reduce(Op::BitwiseOr, parts.into_iter())
    }
}

fn lane_bytes(m: &Math<'_, '_>, value: Id) -> u32 {
    u32::from(m.scalar(value).bits) / 8
}

/// Lane `index`, or for 64-bit lanes half number `index`, zero-extended.
fn unit_as_word(m: &Math<'_, '_>, value: Id, index: u32) -> Id {
    if lane_bytes(m, value) < 8 {
        return m.resize(Op::UConvert, 32, m.unsigned(m.lane(value, index)));
    }
    let halves = m.b().numeric_type(Scalar::unsigned(32), 2);
    m.lane(m.cast(halves, m.lane(value, index / 2)), index % 2)
}
