//! What one run of one pipeline did.

use rustc_hash::FxHashSet;

use super::code::{Goal, Key};
use super::memory::Memory;
use super::novelty::Watch;
use super::number::{Cell, Format, Origin};
use crate::Stage;

/// A result that the application or a stage that is not given can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Output {
    /// The workgroups that a task stage launches, the size of a mesh, or the vertices of a geometry stage.
    Count {
        stage: Stage,
        index: u32,
    },
    WorkgroupSize {
        stage: Stage,
        axis: u32,
    },
    /// The stream of an emitted vertex, and its place in its strip.
    Strip {
        vertex: u32,
    },
    Payload {
        index: u32,
    },
    /// Of a vertex, or of a primitive of a mesh.
    Vertex {
        stage: Stage,
        vertex: u32,
        key: Key,
    },
    Capture {
        vertex: u32,
        buffer: u32,
        offset: u32,
    },
    Discard {
        fragment: u32,
    },
    Fragment {
        fragment: u32,
        key: Key,
    },
    /// All side effects of operations that are not modelled, hashed.
    Effects,
    Memory(u64),
}

#[derive(Clone, Copy)]
pub struct Observation {
    pub output: Output,
    pub cell: Cell,
    pub format: Format,
    /// It is a position, a depth or something invariant, which not even fast math may change.
    pub is_invariant: bool,
}

/// Why an invocation cannot go on.
#[derive(Clone, Copy, Debug)]
pub struct Halt {
    pub stage: Stage,
    pub cause: Cause,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    UndefinedBranch,
    StoreOutOfRange,
    MissingVertex,
    UndefinedVertex,
    Unreachable,
    Endless,
}

impl Cause {
    pub fn describe(self) -> &'static str {
        match self {
            Cause::UndefinedBranch => "branches on an undefined value",
            Cause::StoreOutOfRange => "stores out of range",
            Cause::MissingVertex => "makes a primitive of a vertex that is not there",
            Cause::UndefinedVertex => "makes a primitive with an undefined index",
            Cause::Unreachable => "runs into OpUnreachable",
            Cause::Endless => "does not end",
        }
    }
}

/// The operands of a comparison that depends on an input.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub operands: [Cell; 2],
    pub format: Format,
    pub accepts: u8,
}

/// How near a run came to a goal.
#[derive(Clone, Copy, Default)]
pub struct Approach {
    pub is_met: bool,
    /// The condition that went the other way.
    pub obstacle: Origin,
    /// That of the condition, as a [`Cell`] has it.
    pub firmness: u8,
    /// The goal is that the operands of that comparison be equal.
    pub wants_equality: bool,
}

#[derive(Default)]
pub struct Trace {
    /// In the order of their outputs, once the run has ended. Memory is not among them.
    pub observations: Vec<Observation>,
    pub memory: Memory,
    pub descriptors: FxHashSet<u64>,
    /// The first load out of range: its stage, and where its index came from.
    pub stray_load: Option<(Stage, Origin)>,
    /// What ended the whole run early.
    pub halt: Option<Halt>,
    /// What ended one fragment early. The others still count.
    pub lost_fragment: Option<Halt>,
    /// An input of the fragment stage that is too large for its error bound, and its value.
    pub past_its_bound: Option<(usize, Cell)>,
    pub watch: Watch,
    /// Whether a tainted value has decided a branch or an address, or was stored.
    pub acts_on_taint: bool,
    /// Whether every stage ran.
    pub is_whole: bool,
    /// Roughly, the instructions that ran.
    pub work: u64,
    pub goals: Vec<Approach>,
    pub comparisons: Vec<Comparison>,
    /// Inputs that were loaded as one type and used as another.
    pub reinterpreted: Vec<(Cell, Format)>,
    /// The float inputs whose bits an integer operation has worked on.
    pub bit_fields: Vec<usize>,
}

impl Trace {
    /// After a load out of range, anything may follow.
    pub fn is_sound(&self) -> bool {
        self.stray_load.is_none() && self.lost_fragment.is_none()
    }

    #[inline]
    pub fn meet(&mut self, goal: Goal) {
        self.goals[goal as usize].is_met = true;
    }

    /// Notes the outcome of a condition whose goals are `goal` for false and the next for true.
    #[inline]
    pub fn decide(&mut self, goal: Goal, condition: Cell) {
        let taken = u32::from(condition.bits != 0);
        self.meet(goal + taken);
        if condition.origin != Origin::NONE {
            let other = &mut self.goals[(goal + 1 - taken) as usize];
            (other.obstacle, other.firmness) = (condition.origin, condition.firmness);
        }
    }

    /// The origin for the result of a comparison.
    pub fn note(&mut self, comparison: Comparison) -> Origin {
        const MOST_COMPARISONS: usize = 1 << 12;
        let [a, b] = comparison.operands;
        let origin = a.origin.or(b.origin, false);
        if origin == Origin::NONE || self.comparisons.len() == MOST_COMPARISONS {
            return origin;
        }
        self.comparisons.push(comparison);
        Origin::of_comparison(self.comparisons.len() - 1)
    }

    pub fn find(&self, output: Output) -> Option<&Observation> {
        self.observations.binary_search_by_key(&output, |seen| seen.output).ok().map(|index| &self.observations[index])
    }
}
