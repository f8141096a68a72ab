//! Moving the lanes of 8- and 16-bit values in modules that may only load, store and convert them.

use super::{Builder, Flags, Id, Lane, Lanes, Module, Op, Scalar, ScalarKind};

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
        if self.ty(value) == ty { value } else { self.emit(conversion_to(self, ty), ty, &[value], &[]) }
    }

    /// A value in its `computable_type`.
    pub(crate) fn widen(&mut self, value: Id) -> Id {
        let own = self.ty(value);
        let ty = self.computable_type(own);
        self.resize(ty, value)
    }

    /// `gather` for lanes that come from or go to memory, and so may be too narrow to take apart as they are.
    pub(crate) fn gather_stored(&mut self, lanes: &[Lane]) -> Id {
        let lane_type = self.lane_type(self.ty(lanes[0].value));
        let ty = self.vector_type(lane_type, lanes.len() as u32);
        self.gather_as(ty, lanes)
    }

    /// The value of type `ty` that has the bits of these lanes, which are all of one type.
    pub(crate) fn gather_as(&mut self, ty: Id, lanes: &[Lane]) -> Id {
        let first = lanes[0].value;
        let is_whole = lanes.iter().copied().eq((0..self.width(first)).map(|index| Lane::new(first, index)));
        if is_whole || self.computable_type(ty) == ty {
            let value = self.gather(lanes);
            return self.bitcast(ty, value);
        }
        // The module can only convert this type, so the lanes are put together in 32 bits.
        let lane_type = self.lane_type(ty);
        let wide_lane = self.computable_type(lane_type);
        let mut wide = Lanes::new();
        for lane in lanes {
            let earlier = lanes.iter().zip(&wide).find(|pair| pair.0.value == lane.value).map(|pair| pair.1.value);
            wide.push(Lane::new(earlier.unwrap_or_else(|| self.before_narrowing(wide_lane, lane.value)), lane.index));
        }
        let value = self.gather(&wide);
        self.resize(ty, value)
    }

    /// A value with lanes of `wide_lane` that narrows to `value`: the one that it was narrowed from, if there is one.
    fn before_narrowing(&mut self, wide_lane: Id, value: Id) -> Id {
        let lanes = self.width(value);
        let ty = self.vector_type(wide_lane, lanes);
        match self.operands_if(value, conversion_to(self, ty)) {
            Some([source]) if self.ty(source) == ty && !self.flags(value).has(Flags::DECORATED) => source,
            _ => self.resize(ty, value),
        }
    }
}

/// The operation that changes the width of numbers to that of `ty`.
fn conversion_to(module: &Module, ty: Id) -> Op {
    match module.scalar(ty).map(|scalar| scalar.kind) {
        Some(ScalarKind::Float) => Op::FConvert,
        Some(ScalarKind::Int) => Op::SConvert,
        _ => Op::UConvert,
    }
}
