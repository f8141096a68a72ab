//! Moving the lanes of 8- and 16-bit values in modules that may only load, store and convert them.

use super::{Builder, Id, Lane, Lanes, Module, Op, Scalar, ScalarKind};

impl Module {
    /// A scalar or vector type itself if the module may compute with it, and otherwise its 32-bit counterpart.
    pub(crate) fn computable_type(&mut self, ty: Id) -> Id {
        match self.scalar(ty).filter(|&scalar| !self.can_compute_with(scalar)) {
            Some(scalar) => self.numeric_type(Scalar::new(scalar.kind, 32), self.lane_count(ty)),
            None => ty,
        }
    }
}

impl Builder<'_> {
    /// The same numbers in another width.
    pub(crate) fn resize(&mut self, ty: Id, value: Id) -> Id {
        let op = match self.scalar(ty).map(|scalar| scalar.kind) {
            _ if self.ty(value) == ty => return value,
            Some(ScalarKind::Float) => Op::FConvert,
            Some(ScalarKind::Int) => Op::SConvert,
            _ => Op::UConvert,
        };
        self.emit(op, ty, &[value], &[])
    }

    /// A value in its `computable_type`.
    pub(crate) fn widen(&mut self, value: Id) -> Id {
        let own = self.ty(value);
        let ty = self.computable_type(own);
        self.resize(ty, value)
    }

    /// `gather` for lanes that come from or go to memory, and so may be too narrow to take apart as they are.
    pub(crate) fn gather_stored(&mut self, lanes: &[Lane]) -> Id {
        let first = lanes[0].value;
        let is_whole = lanes.iter().copied().eq((0..self.width(first)).map(|index| Lane::new(first, index)));
        let lane_type = self.lane_type(self.ty(first));
        if is_whole || self.computable_type(lane_type) == lane_type {
            return self.gather(lanes);
        }
        let mut wide = Lanes::new();
        for lane in lanes {
            let earlier = lanes.iter().zip(&wide).find(|pair| pair.0.value == lane.value).map(|pair| pair.1.value);
            wide.push(Lane::new(earlier.unwrap_or_else(|| self.widen(lane.value)), lane.index));
        }
        let (value, ty) = (self.gather(&wide), self.vector_type(lane_type, lanes.len() as u32));
        self.resize(ty, value)
    }
}
