//! Arithmetic in the terms that the hardware has.

mod composites;
mod division;
mod functions;
mod fuse;
mod int64;
mod pairs;
mod scalarize;
#[cfg(test)]
mod tests;

pub use composites::split_composites;
pub use division::lower_constant_division;
pub use functions::lower_vector_functions;
pub use fuse::fuse_multiply_add;
pub use int64::lower_int64;
pub use scalarize::scalarize_arithmetic;
