//! Texturing in the terms that the hardware has.

mod cubes;
mod gradients;
mod offsets;
mod projection;
mod queries;

pub use cubes::lower_cube_coordinates;
pub use gradients::{Gradients, lower_gradients};
pub use offsets::{lower_fetch_offsets, lower_gather_offsets, lower_sample_offsets};
pub use projection::lower_projection;
pub use queries::lower_size_levels;
