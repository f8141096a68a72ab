//! Passes on one stage's interface: lowering it to intrinsics, and splitting, merging and moving their accesses.
//!
//! Each pass lowers IO itself if it needs that, and returns whether it changed anything. Its result can be written as
//! valid SPIR-V in which every value has the `Location` and `Component` that it had.

mod capture;
mod cells;
mod indexing;
mod indirect_loads;
mod interface;
mod lanes;
mod lower;
mod merge;
mod modes;
mod offsets;
mod raise;
mod scalarize;
mod scalarize_pointers;
mod shadow;
mod split_variables;
mod temporaries;
#[cfg(test)]
mod tests;
mod uncovered;
mod uses;

pub use capture::{Capture, capture};
pub use indexing::lower_indirect_indexing;
pub use indirect_loads::lower_indirect_io_loads;
pub use lower::lower_io;
pub use merge::{combine_stores, vectorize_io};
pub use modes::Modes;
pub use offsets::fold_io_offsets;
pub use scalarize::{Candidate, scalarize_io};
pub use split_variables::scalarize_io_variables;
pub use temporaries::io_to_temporaries;

pub(crate) use capture::capture_among;
pub(crate) use cells::{Cell, CellMap};
pub(crate) use indexing::MAX_INDEXED_LENGTH;
pub(crate) use indirect_loads::lower_indirect_loads;
pub(crate) use interface::{Direction, Interface, Leaf, QUALIFIERS, Variable, slot_count};
pub(crate) use lanes::split_io;
pub(crate) use lower::{add_scaled, lower_laid_out, lower_variables};
pub(crate) use offsets::{fold_offsets, reachable_offsets};
pub(crate) use raise::{raise, raise_entry};
pub(crate) use shadow::{Flush, shadow_outputs};
pub(crate) use uncovered::declare_uncovered;
pub(crate) use uses::{Usage, names_side, usage};
