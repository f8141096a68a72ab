//! Running a program under the Vulkan layer, and making use of the journal that the layer leaves.

mod capture;
mod flags;
mod layer;
pub mod program;
mod review;
mod tally;

pub use capture::Capture;
pub use flags::LayerFlags;
pub use layer::Layer;
pub use review::Review;
pub use tally::Tally;
