//! Arithmetic in the terms that the hardware has.

mod booleans;
mod composites;
mod division;
mod division_by_variable;
mod doubles;
mod floats;
mod functions;
mod fuse;
mod halves;
mod int64;
mod integers;
mod lower;
mod moves;
mod narrow;
mod packing;
mod pairs;
mod scalarize;
#[cfg(test)]
mod tests;
mod transcendental;

pub use booleans::lower_booleans;
pub use composites::split_composites;
pub use division::lower_constant_division;
pub use functions::lower_vector_functions;
pub use fuse::fuse_multiply_add;
pub use int64::lower_int64;
pub use lower::lower_operations;
pub use scalarize::scalarize_arithmetic;

pub(super) use halves::lower_rounded_conversions;
pub(super) use packing::return_second_results;
pub(super) use scalarize::scalarize;
