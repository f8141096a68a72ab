//! Subgroup operations in the terms that the hardware has.

mod ballots;
mod operations;
mod size;
mod uniform;

pub use operations::lower_subgroup_operations;
pub use size::lower_subgroups;
pub use uniform::fold_uniform_subgroup_operations;
