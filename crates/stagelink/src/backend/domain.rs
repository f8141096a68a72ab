//! The domains of tessellation.

use crate::ir::{ExecutionMode, Module};

/// What the tessellator divides. There are no others, so a `match` needs no last arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Domain {
    Triangles,
    Quads,
    Isolines,
}

impl Domain {
    /// The one that a tessellation stage declares.
    pub(super) fn declared(module: &Module) -> Option<Domain> {
        use ExecutionMode as M;
        let domains = [(M::Triangles, Domain::Triangles), (M::Quads, Domain::Quads), (M::Isolines, Domain::Isolines)];
        domains.into_iter().find(|it| module.execution_mode(module.entries[0].func, it.0).is_some()).map(|it| it.1)
    }

    /// The default of [`Target::level_components`](crate::backend::Target::level_components): the outer levels that
    /// the domain has, then its inner ones, then the rest.
    pub(super) fn packed_levels(self) -> [u32; 6] {
        match self {
            Domain::Triangles => [0, 1, 2, 4, 3, 5],
            Domain::Quads | Domain::Isolines => [0, 1, 2, 3, 4, 5],
        }
    }

    /// How many outer and inner levels the tessellator reads.
    pub(super) fn level_counts(self) -> [u32; 2] {
        match self {
            Domain::Triangles => [3, 1],
            Domain::Quads => [4, 2],
            Domain::Isolines => [2, 0],
        }
    }
}
