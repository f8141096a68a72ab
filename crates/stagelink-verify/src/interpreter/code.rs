//! A stage as the machine runs it: a flat list of steps over a flat array of cells.
//!
//! Shaders do not recurse, so every value and variable has its own cells, and an invocation is one copy of the array.

use std::ops::Range;

use super::number::{Cell, Format, Number};
use crate::spirv::BuiltIn;
use crate::{ErrorBound, Stage};

/// The width of a subgroup.
pub const SUBGROUP_SIZE: usize = 8;

/// Consecutive cells: a scalar, or the scalars of a composite in order.
#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    pub at: u32,
    pub count: u32,
    pub format: Format,
}

impl Lanes {
    /// The cells that every invocation starts with.
    pub const UNDEFINED: Lanes = Lanes { at: 0, count: 1, format: Format::U32 };
    pub const SUBGROUP_LANE: Lanes = Lanes { at: 1, count: 1, format: Format::U32 };
    pub const IS_HELPER: Lanes = Lanes { at: 2, count: 1, format: Format::BOOL };

    /// The cell of one lane. A scalar stands for every lane.
    #[inline]
    pub fn cell(self, lane: u32) -> usize {
        (self.at + if lane < self.count { lane } else { 0 }) as usize
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.at as usize..(self.at + self.count) as usize
    }

    pub fn lane(self, lane: u32) -> Lanes {
        Lanes { at: self.cell(lane) as u32, count: 1, ..self }
    }

    /// The first `count` lanes, or all if there are fewer.
    pub fn first(self, count: u32) -> Lanes {
        Lanes { count: count.min(self.count), ..self }
    }

    pub fn read_as(self, format: Format) -> Lanes {
        Lanes { format, ..self }
    }
}

/// Something that runs should come to: a block, an outcome of a condition, or equal operands of a comparison.
pub type Goal = u32;

/// An index into [`Code::starts`].
pub type Label = u32;

/// Gives `None` where SPIR-V leaves the result undefined.
pub type IntegerFunction = fn([Number; 4]) -> Option<u64>;

/// Whether a float operation has a rounding error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accuracy {
    Exact,
    Rounded,
    /// Rounded, and Vulkan promises nothing for a divisor that is subnormal or has a subnormal reciprocal.
    Quotient,
}

/// The outcomes of comparing two numbers, as bits.
pub mod order {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;
}

/// How many elements an index may choose from.
#[derive(Clone, Copy)]
pub enum Length {
    Fixed(u32),
    /// As many as fit into the rest of the buffer.
    Runtime,
    /// Pointer arithmetic, which may also go backwards.
    Unbounded,
}

/// Where an input is interpolated.
#[derive(Clone, Copy)]
pub enum SamplePoint {
    Centroid,
    Sample(Lanes),
    Offset(Lanes),
}

/// Memory that is addressed by cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Frame {
    Own,
    /// What the invocations of a patch or workgroup share.
    Shared,
}

pub enum Step {
    /// Starts a block of `cost` instructions.
    Block {
        goal: Goal,
        cost: u32,
    },
    Copy {
        to: u32,
        from: Lanes,
    },
    Undefine(Lanes),
    Unary {
        to: Lanes,
        a: Lanes,
        function: fn(f64) -> f64,
        accuracy: Accuracy,
    },
    Binary {
        to: Lanes,
        a: Lanes,
        b: Lanes,
        function: fn(f64, f64) -> f64,
        accuracy: Accuracy,
    },
    Fma {
        to: Lanes,
        operands: Box<[Lanes; 3]>,
    },
    /// The lanes of `a` lie `stride` cells apart.
    Dot {
        to: u32,
        a: u32,
        stride: u32,
        b: Lanes,
    },
    Integer {
        to: Lanes,
        operands: Box<[Lanes]>,
        function: IntegerFunction,
    },
    /// An operand with these `bits` decides the result, whether or not the other is defined.
    Absorb {
        to: Lanes,
        operands: [Lanes; 2],
        bits: u64,
    },
    Compare {
        to: Lanes,
        a: Lanes,
        b: Lanes,
        accepts: u8,
        equal: Goal,
    },
    /// An "or" if `decider` is true, and an "and" if it is false.
    Logic {
        to: Lanes,
        a: Lanes,
        b: Lanes,
        decider: bool,
    },
    /// Its goals are `goal` for false and the next for true.
    Select {
        to: Lanes,
        condition: Lanes,
        a: Lanes,
        b: Lanes,
        goal: Goal,
    },
    /// Notes that these bits are used in their format, whatever they were loaded as.
    Reinterpret(Lanes),
    /// Rounds to 16 bits in place.
    Narrow(Lanes),
    Offset {
        to: u32,
        base: u32,
        offset: u64,
    },
    Index {
        to: u32,
        base: u32,
        index: Lanes,
        stride: u64,
        length: Length,
    },
    Load {
        to: Lanes,
        pointer: u32,
        frame: Frame,
    },
    Store {
        pointer: u32,
        from: Lanes,
        frame: Frame,
    },
    /// Reads a buffer: the offset and format of each lane.
    Read {
        to: u32,
        pointer: u32,
        fields: Box<[(u32, Format)]>,
    },
    Write {
        pointer: u32,
        from: u32,
        fields: Box<[(u32, Format)]>,
    },
    ArrayLength {
        to: u32,
        pointer: u32,
        stride: u32,
    },
    Image(Box<ImageAccess>),
    Interpolate {
        to: Lanes,
        pointer: u32,
        point: SamplePoint,
    },
    /// Stands for an operation that is not modelled.
    Hash {
        to: Lanes,
        salt: u32,
        operands: Box<[Lanes]>,
    },
    /// Such an operation had a side effect, whose hash is in this cell.
    Effect(u32),
    /// Waits for the other invocations.
    Group(GroupStep),
    /// Before a back edge: invocations start an iteration together.
    Rejoin,
    Jump(Label),
    /// Its labels and goals are for false, then for true.
    Branch {
        condition: u32,
        labels: [Label; 2],
        goal: Goal,
    },
    /// Each case has a goal, and the default has the one after them.
    Switch {
        selector: Lanes,
        cases: Box<[(u64, Label)]>,
        default: Label,
        goal: Goal,
    },
    Call(Label),
    Return,
    Discard,
    Unreachable,
    EmitVertex {
        stream: u32,
    },
    EndPrimitive {
        stream: u32,
    },
    /// The workgroups that a task stage launches, which ends it, or the vertices and primitives of a mesh.
    SetCounts {
        counts: Lanes,
        ends: bool,
    },
}

impl Step {
    /// The goals of the ways that it can go.
    pub fn outcomes(&self) -> Range<Goal> {
        match *self {
            Step::Select { goal, .. } | Step::Branch { goal, .. } => goal..goal + 2,
            Step::Switch { goal, ref cases, .. } => goal..goal + cases.len() as Goal + 1,
            _ => 0..0,
        }
    }
}

#[derive(Clone, Copy)]
pub enum GroupStep {
    Barrier,
    /// `to` takes the derivatives along x, and then those along y.
    Derivatives {
        to: u32,
        value: Lanes,
        is_coarse: bool,
    },
    Ballot {
        to: u32,
        condition: u32,
    },
    Shuffle {
        to: u32,
        value: Lanes,
        lane: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ImageOperation {
    Sample,
    Gather,
    /// The address of a texel, for fetches, reads, writes and atomics.
    Address,
    Lod,
    Size,
    Levels,
    Samples,
}

pub struct ImageAccess {
    pub is_cube: bool,
    pub operation: ImageOperation,
    pub to: Lanes,
    /// The image's handle, then the sampler's if there is one.
    pub handles: Lanes,
    /// How many lanes of the coordinate or size are not the layer.
    pub axes: u32,
    pub operands: ImageOperands,
}

/// A projective coordinate and reference have been divided already.
#[derive(Clone, Copy, Default)]
pub struct ImageOperands {
    pub coordinate: Option<Lanes>,
    pub reference: Option<Lanes>,
    pub component: Option<Lanes>,
    pub bias: Option<Lanes>,
    pub lod: Option<Lanes>,
    pub dx: Option<Lanes>,
    pub dy: Option<Lanes>,
    pub offset: Option<Lanes>,
    pub offsets: Option<Lanes>,
    pub sample: Option<Lanes>,
    pub min_lod: Option<Lanes>,
}

/// What matches an output with an input, or with the same output of the other pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// `space` is 1 for a patch's values and for the second source of a blend.
    Location {
        space: u32,
        location: u32,
        component: u32,
    },
    BuiltIn(BuiltIn, u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub flat: bool,
    pub no_perspective: bool,
    pub centroid: bool,
    pub sample: bool,
    pub per_vertex: bool,
    pub patch: bool,
    pub per_primitive: bool,
    pub invariant: bool,
}

/// One scalar of an input or output.
#[derive(Clone, Debug)]
pub struct Port {
    pub key: Key,
    pub name: String,
    pub format: Format,
    pub qualifiers: Qualifiers,
    /// Its cell for the first vertex or primitive, the distance to the next one's, and how many there are.
    pub at: u32,
    pub stride: u32,
    pub length: u32,
    pub stream: u32,
    /// The buffer and offset of transform feedback.
    pub capture: Option<(u32, u32)>,
    /// Whether the code touches its variable.
    pub is_used: bool,
    /// How far it may be off in the new pipeline, if it is an input of the old fragment stage.
    pub bound: Option<ErrorBound>,
}

impl Port {
    pub fn cell(&self, vertex: u32) -> Option<usize> {
        (self.stride == 0 || vertex < self.length).then(|| (self.at + vertex * self.stride) as usize)
    }
}

/// A specialization constant that is an input like any other.
pub struct FreeConstant {
    pub lanes: Lanes,
    pub id: u32,
    pub name: String,
}

/// A compiled stage. It starts at its first step.
pub struct Code {
    pub stage: Stage,
    pub steps: Vec<Step>,
    /// The step at which each label stands.
    pub starts: Vec<u32>,
    /// The first contents of an invocation's cells, and of those that invocations share.
    pub cells: Vec<Cell>,
    pub shared: Vec<Cell>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub constants: Vec<FreeConstant>,
    /// The shared cells of a task's payload.
    pub payload: Range<usize>,
    pub workgroup_size: [u32; 3],
    /// The goals that are blocks, and the first goal of the next stage.
    pub blocks: Vec<Goal>,
    pub next_goal: Goal,
    /// Whether invocations see each other's values. Otherwise they meet only at barriers, so that the order of their
    /// atomics does not depend on the loops between.
    pub needs_reconvergence: bool,
    pub writes_memory: bool,
}

impl Code {
    /// Where the stage keeps its outputs.
    pub fn output_frame(&self) -> Frame {
        if matches!(self.stage, Stage::TessControl | Stage::Mesh) { Frame::Shared } else { Frame::Own }
    }
}
