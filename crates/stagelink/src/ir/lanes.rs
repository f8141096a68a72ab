//! Single lanes of vectors: where one comes from, and building a vector out of them.

use smallvec::SmallVec;

use super::{Builder, Flags, Id, Ids, Module, Op};
use crate::grammar::ops;

/// One lane of a vector, or with index 0 a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Lane {
    pub value: Id,
    pub index: u32,
}

pub(crate) type Lanes = SmallVec<[Lane; 4]>;

/// Clean-up flattens chains of shuffles, so a longer one is not worth following.
const LONGEST_CHAIN: usize = 32;

impl Lane {
    pub fn new(value: Id, index: u32) -> Lane {
        Lane { value, index }
    }

    pub fn scalar(value: Id) -> Lane {
        Lane { value, index: 0 }
    }
}

/// What a run of stores leaves in one vector or slot: for each lane, the source that was written last.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StoredLanes(pub [Option<Lane>; 4]);

impl StoredLanes {
    /// Takes in a store of the lanes of `value` that are in `mask`, whose lane 0 goes to lane `first`.
    pub fn store(&mut self, module: &Module, first: u32, value: Id, mask: u32) {
        for lane in (0..module.width(value)).filter(|lane| mask >> lane & 1 != 0) {
            self.0[(first + lane) as usize] = Some(Lane::new(value, lane));
        }
    }

    /// The write mask of the one store that does the same.
    pub fn mask(&self) -> u32 {
        self.0.iter().rev().fold(0, |mask, lane| mask << 1 | u32::from(lane.is_some()))
    }

    /// The first `count` lanes, with what `unwritten` gives for those that no store wrote.
    pub fn filled(&self, count: u32, mut unwritten: impl FnMut(u32) -> Lane) -> Lanes {
        (0..count).map(|lane| self.0[lane as usize].unwrap_or_else(|| unwritten(lane))).collect()
    }
}

impl Module {
    /// The lanes of a scalar or vector.
    #[inline]
    pub(crate) fn width(&self, value: Id) -> u32 {
        self.lane_count(self.ty(value))
    }

    /// Follows a lane back through the instructions that only move it.
    pub(crate) fn source_of(&self, mut lane: Lane) -> Lane {
        for _ in 0..LONGEST_CHAIN {
            match self.step_back(lane) {
                Some(earlier) => lane = earlier,
                None => break,
            }
        }
        lane
    }

    #[inline(always)]
    pub(crate) fn step_back(&self, lane: Lane) -> Option<Lane> {
        if self.op(lane.value).moves_lanes() { self.step_through(lane) } else { None }
    }

    fn step_through(&self, Lane { value, index }: Lane) -> Option<Lane> {
        let is_vector = |id: Id| self.op(self.ty(id)) == Op::TypeVector;
        match self.op(value) {
            Op::CopyObject if !self.flags(value).has(Flags::NON_UNIFORM) => Some(Lane::new(self.arg(value, 0), index)),
            Op::CompositeExtract if is_vector(self.arg(value, 0)) => {
                Some(Lane::new(self.arg(value, 0), self.literal(value, 0)))
            }
            Op::CompositeInsert if is_vector(value) => Some(match self.literal(value, 0) == index {
                true => Lane::scalar(self.arg(value, 0)),
                false => Lane::new(self.arg(value, 1), index),
            }),
            Op::CompositeConstruct | Op::ConstantComposite if is_vector(value) => self.pick(self.args(value), index),
            Op::VectorShuffle => self.pick(self.args(value), self.literal(value, index as usize)),
            _ => None,
        }
    }

    /// Lane `index` of `parts` laid end to end.
    #[inline]
    fn pick(&self, parts: impl Iterator<Item = Id>, mut index: u32) -> Option<Lane> {
        for part in parts {
            match index.checked_sub(self.width(part)) {
                Some(rest) => index = rest,
                None => return Some(Lane::new(part, index)),
            }
        }
        None
    }

    /// The source of each lane of a scalar or vector.
    pub(crate) fn lanes_of(&self, value: Id) -> Lanes {
        (0..self.width(value)).map(|index| self.source_of(Lane::new(value, index))).collect()
    }

    /// The bits of one lane of a scalar or vector, if that lane is constant.
    pub fn constant_lane(&self, value: Id, lane: u32) -> Option<u64> {
        self.lane_bits(self.source_of(Lane::new(value, lane)))
    }

    /// The bits of a lane that `source_of` returned, if it is constant.
    #[inline]
    pub(crate) fn lane_bits(&self, lane: Lane) -> Option<u64> {
        match self.op(lane.value) {
            Op::ConstantNull | Op::Undef => Some(0),
            _ => self.constant_bits(lane.value),
        }
    }
}

impl Builder<'_> {
    /// Lane `index` of a vector, or a scalar itself.
    pub fn lane(&mut self, value: Id, index: u32) -> Id {
        let source = self.source_of(Lane::new(value, index));
        let ty = self.lane_type(self.ty(value));
        match self.op(source.value) {
            _ if self.width(source.value) == 1 => source.value,
            Op::ConstantNull | Op::Undef => self.zero(ty),
            Op::Unwritten => self.unwritten(ty),
            _ => self.emit(Op::CompositeExtract, ty, &[source.value], &[source.index]),
        }
    }

    /// A vector of scalars of one type, or the one scalar itself.
    pub fn vector(&mut self, scalars: &[Id]) -> Id {
        self.gather(&scalars.iter().map(|&value| Lane::scalar(value)).collect::<Lanes>())
    }

    /// The scalar or vector that has these lanes, in few instructions.
    pub(crate) fn gather(&mut self, lanes: &[Lane]) -> Id {
        let lanes: Lanes = lanes.iter().map(|&lane| self.source_of(lane)).collect();
        let first = lanes[0];
        if lanes.len() == 1 {
            return self.lane(first.value, first.index);
        }
        if self.whole_run(&lanes) == lanes.len() {
            return first.value;
        }
        let lane_type = self.lane_type(self.ty(first.value));
        let ty = self.vector_type(lane_type, lanes.len() as u32);
        if lanes.iter().all(|&lane| self.lane_bits(lane).is_some()) {
            return self.constant_lanes(ty, &lanes);
        }
        let mut parts = Ids::new();
        let mut rest: &[Lane] = &lanes;
        let mut shuffle_tried = false;
        while let Some(&lane) = rest.first() {
            let whole = self.whole_run(rest);
            if whole == 0
                && !std::mem::replace(&mut shuffle_tried, true)
                && let Some(shuffled) = self.shuffle(ty, &lanes)
            {
                return shuffled;
            }
            let run: usize = whole.max(rest.iter().take_while(|next| whole == 0 && next.value == lane.value).count());
            parts.push(if whole > 0 { lane.value } else { self.gather(&rest[..run]) });
            rest = &rest[run..];
        }
        self.emit(Op::CompositeConstruct, ty, &parts, &[])
    }

    /// The width of the value that `lanes` start with, if they start with all of it.
    fn whole_run(&self, lanes: &[Lane]) -> usize {
        let width = self.width(lanes[0].value);
        let is_whole = (0..width).all(|index| lanes.get(index as usize) == Some(&Lane::new(lanes[0].value, index)));
        if is_whole { width as usize } else { 0 }
    }

    /// The constant lanes in their places, with zero in the others.
    fn constant_lanes(&mut self, ty: Id, lanes: &[Lane]) -> Id {
        let lane_type = self.lane_type(ty);
        let bits: SmallVec<[u64; 4]> = lanes.iter().map(|&lane| self.lane_bits(lane).unwrap_or(0)).collect();
        let parts: Ids = bits.into_iter().map(|bits| self.constant(lane_type, bits)).collect();
        self.constant_composite(ty, &parts)
    }

    /// One shuffle, if the lanes come from at most two vectors. The constants among them count as one.
    fn shuffle(&mut self, ty: Id, lanes: &[Lane]) -> Option<Id> {
        let mut sources = Ids::new();
        let mut indices: SmallVec<[u32; 4]> = SmallVec::new();
        for (position, &lane) in lanes.iter().enumerate() {
            let lane = match self.lane_bits(lane) {
                Some(_) => Lane::new(self.constant_lanes(ty, lanes), position as u32),
                None => lane,
            };
            if !sources.contains(&lane.value) {
                sources.push(lane.value);
            }
            if sources.len() > 2 || self.width(lane.value) == 1 {
                return None;
            }
            indices.push(lane.index + if lane.value == sources[0] { 0 } else { self.width(sources[0]) });
        }
        Some(self.emit(Op::VectorShuffle, ty, &[sources[0], sources[sources.len() - 1]], &indices))
    }
}

impl Op {
    /// Whether it only takes values apart or puts them together.
    #[inline(always)]
    pub(crate) fn moves_lanes(self) -> bool {
        matches!(
            self,
            ops!(CopyObject CompositeExtract CompositeInsert CompositeConstruct ConstantComposite VectorShuffle)
        )
    }
}
