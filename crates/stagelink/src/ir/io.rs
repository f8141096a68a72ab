//! The IO intrinsics, which stand for loads and stores of interface variables once IO is lowered.
//!
//! An intrinsic names cells of the interface, not a variable: raising finds the entry point's variables that cover
//! them. Its ids are `[value] [vertex or barycentric] [offset]`, as far as it has them, and its literals are
//! `location component slots mask semantics built-in stream`.

use super::{Builder, BuiltIn, Func, Id, Ids, Module, Op, Scalar, bit_set};

bit_set! {
    /// What is known about an IO access besides its place.
    pub Semantics(u32) {
        /// One value for the whole patch.
        PATCH = 0,
        /// One value for the whole primitive.
        PER_PRIMITIVE = 1,
        /// Its variable is `Flat`.
        FLAT = 2,
        /// Its variable is `NoPerspective`.
        NO_PERSPECTIVE = 3,
        /// Its variable is `Centroid`.
        CENTROID = 4,
        /// Its variable is `Sample`.
        SAMPLE = 5,
        /// Its variable is `PerVertexKHR`.
        PER_VERTEX = 6,
        /// Its variable is `RelaxedPrecision`.
        RELAXED = 7,
        /// The arithmetic behind it must not change: it is a position, is `Invariant`, or feeds one that is.
        INVARIANT = 8,
        /// Transform feedback captures it.
        CAPTURED = 9,
        /// An array of scalars with four elements to a slot. Its offset and its `slots` count elements.
        COMPACT = 10,
        /// The second source of a blend: a fragment output with `Index` 1.
        SECOND_SOURCE = 11,
        /// Its `location` is a slot of the stage's `backend::Layout`, and no variable says where it is.
        SLOT = 12,
    }
}

impl Semantics {
    /// How a fragment input is interpolated.
    pub(crate) const INTERPOLATION: Semantics = Semantics(0b111_1100);
}

/// A load or store of a scalar or vector of the interface. Change a copy and give it to [`Builder::io`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Io {
    /// Which intrinsic it is, such as `Op::LoadInterpolatedInput` or `Op::StorePerVertexOutput`.
    pub op: Op,
    /// The type of what is loaded or stored.
    pub ty: Id,
    /// What a store writes.
    pub value: Option<Id>,
    /// The vertex or primitive, in the per-vertex forms and for per-primitive outputs.
    pub vertex: Option<Id>,
    /// The `Barycentric…` instruction that says where an interpolated load samples.
    pub barycentric: Option<Id>,
    /// A 32-bit integer number of slots to add to `location`.
    pub offset: Option<Id>,
    /// The first slot. The slots of a built-in count from 0.
    pub location: u32,
    /// The first component. A 64-bit lane takes two, and lanes past the fourth component go on in the next slot.
    pub component: u32,
    /// One more than the highest offset that is in range: 1 without an offset.
    pub slots: u32,
    /// The lanes of `value` that a store writes.
    pub mask: u32,
    /// Its qualifiers.
    pub semantics: Semantics,
    /// The built-in that it accesses, if it is not a user's variable.
    pub built_in: Option<BuiltIn>,
    /// The geometry stream of an output.
    pub stream: u32,
}

const NO_BUILT_IN: u32 = u32::MAX;

impl Op {
    pub(crate) fn is_input_load(self) -> bool {
        matches!(self, Op::LoadInput | Op::LoadPerVertexInput | Op::LoadPerPrimitiveInput | Op::LoadInterpolatedInput)
    }

    pub(crate) fn is_output_load(self) -> bool {
        matches!(self, Op::LoadOutput | Op::LoadPerVertexOutput | Op::LoadPerPrimitiveOutput)
    }

    pub(crate) fn is_output_store(self) -> bool {
        matches!(self, Op::StoreOutput | Op::StorePerVertexOutput | Op::StorePerPrimitiveOutput)
    }

    #[inline]
    pub(crate) fn is_io(self) -> bool {
        self.is_input_load() || self.is_output_load() || self.is_output_store()
    }

    /// Whether an IO intrinsic has a `vertex`.
    pub(crate) fn is_arrayed_io(self) -> bool {
        matches!(self, Op::LoadPerVertexInput | Op::LoadPerVertexOutput | Op::LoadPerPrimitiveOutput)
            || matches!(self, Op::StorePerVertexOutput | Op::StorePerPrimitiveOutput)
    }

    /// A barycentric has the type of two floats and one literal: 1 without perspective correction, otherwise 0.
    /// `BarycentricAtOffset` and `BarycentricAtSample` also have the id of the offset or sample.
    pub(crate) fn is_barycentric(self) -> bool {
        matches!(self, Op::BarycentricPixel | Op::BarycentricCentroid | Op::BarycentricSample)
            || matches!(self, Op::BarycentricAtOffset | Op::BarycentricAtSample)
    }
}

impl Io {
    /// A direct access to the start of a slot, with no operands yet.
    pub(crate) fn new(op: Op, ty: Id, location: u32) -> Io {
        Io {
            op,
            ty,
            value: None,
            vertex: None,
            barycentric: None,
            offset: None,
            location,
            component: 0,
            slots: 1,
            mask: 0,
            semantics: Semantics::NONE,
            built_in: None,
            stream: 0,
        }
    }

    /// A load of an input that is not interpolated, from component 0 of a location. For one that is, set `op` and
    /// `barycentric`.
    pub fn input(ty: Id, location: u32) -> Io {
        Io::new(Op::LoadInput, ty, location)
    }

    /// A store of all of `value`, from component 0 of a location. For a built-in, give location 0 and set `built_in`.
    pub fn output(module: &Module, value: Id, location: u32) -> Io {
        Io::new(Op::StoreOutput, Id::NONE, location).storing(module, value)
    }

    /// Whether it reads an input. Otherwise it reads or writes an output.
    pub fn is_input(&self) -> bool {
        self.op.is_input_load()
    }

    /// The location and component of one of its lanes, before the offset is added.
    pub fn cell(&self, module: &Module, lane: u32) -> (u32, u32) {
        let component = self.component + lane * module.scalar(self.ty).map_or(1, Scalar::components);
        (self.location + component / 4, component % 4)
    }

    /// The access to one of its lanes. A store still needs its scalar `value`.
    #[must_use]
    pub fn lane(&self, module: &Module, lane: u32) -> Io {
        let (location, component) = self.cell(module, lane);
        Io { ty: module.lane_type(self.ty), location, component, mask: self.mask >> lane & 1, ..*self }
    }

    /// The direct access that it makes when its offset is `offset`.
    #[must_use]
    pub(crate) fn at_offset(&self, offset: u32) -> Io {
        let components = self.component + if self.semantics.has(Semantics::COMPACT) { offset } else { 4 * offset };
        Io { offset: None, slots: 1, location: self.location + components / 4, component: components % 4, ..*self }
    }

    /// The store of all of `value` to the place that this access has.
    #[must_use]
    pub fn storing(&self, module: &Module, value: Id) -> Io {
        let op = match self.op {
            Op::LoadPerVertexOutput | Op::StorePerVertexOutput => Op::StorePerVertexOutput,
            Op::LoadPerPrimitiveOutput | Op::StorePerPrimitiveOutput => Op::StorePerPrimitiveOutput,
            _ => Op::StoreOutput,
        };
        Io { op, ty: module.ty(value), value: Some(value), mask: (1 << module.width(value)) - 1, ..*self }
    }

    pub(super) fn operands(&self) -> (Id, Ids, [u32; 7]) {
        let mut args = Ids::new();
        [self.value, self.vertex, self.barycentric, self.offset].iter().flatten().for_each(|&arg| args.push(arg));
        let built_in = self.built_in.map_or(NO_BUILT_IN, |built_in| built_in.0);
        let literals = [self.location, self.component, self.slots, self.mask, self.semantics.0, built_in, self.stream];
        (if self.op.is_output_store() { Id::NONE } else { self.ty }, args, literals)
    }
}

impl Module {
    /// The parts of an instruction that is an IO intrinsic.
    #[inline(always)]
    pub fn io(&self, inst: Id) -> Option<Io> {
        if self.op(inst).is_io() { self.decode_io(inst) } else { None }
    }

    fn decode_io(&self, inst: Id) -> Option<Io> {
        let op = self.op(inst);
        let &[location, component, slots, mask, semantics, built_in, stream] = self.literals(inst) else { return None };
        let mut args = self.args(inst);
        let mut take = |present: bool| if present { args.next() } else { None };
        let value = take(op.is_output_store());
        Some(Io {
            op,
            ty: self.ty(value.unwrap_or(inst)),
            value,
            vertex: take(op.is_arrayed_io()),
            barycentric: take(op == Op::LoadInterpolatedInput),
            offset: take(true),
            location,
            component,
            slots,
            mask,
            semantics: Semantics(semantics),
            built_in: (built_in != NO_BUILT_IN).then_some(BuiltIn(built_in)),
            stream,
        })
    }

    /// Whether a back end has put any IO of a function into slots.
    pub(crate) fn has_io_in_slots(&self, func: Func) -> bool {
        self.func_insts(func).any(|inst| self.io(inst).is_some_and(|io| io.semantics.has(Semantics::SLOT)))
    }

    /// Changes an IO intrinsic in place.
    pub fn set_io(&mut self, inst: Id, io: &Io) {
        let (ty, args, literals) = io.operands();
        self.redefine(inst, io.op, ty, &args, &literals);
    }
}

impl Builder<'_> {
    /// Adds an IO intrinsic.
    pub fn io(&mut self, io: &Io) -> Id {
        let (ty, args, literals) = io.operands();
        if ty == Id::NONE { self.emit_effect(io.op, &args, &literals) } else { self.emit(io.op, ty, &args, &literals) }
    }

    /// The barycentric of an input with these qualifiers.
    pub fn barycentric(&mut self, semantics: Semantics) -> Id {
        self.barycentric_at(semantics.sampling(), semantics, None)
    }

    pub(crate) fn barycentric_at(&mut self, op: Op, semantics: Semantics, at: Option<Id>) -> Id {
        let ty = self.numeric_type(Scalar::F32, 2);
        let id = self.emit(op, ty, at.as_slice(), &[u32::from(semantics.has(Semantics::NO_PERSPECTIVE))]);
        self.set_flags(id, super::Flags::NONE);
        id
    }
}

impl Semantics {
    /// The barycentric that a plain load of such an input takes.
    pub(crate) fn sampling(self) -> Op {
        match (self.has(Semantics::SAMPLE), self.has(Semantics::CENTROID)) {
            (true, _) => Op::BarycentricSample,
            (false, true) => Op::BarycentricCentroid,
            (false, false) => Op::BarycentricPixel,
        }
    }
}
