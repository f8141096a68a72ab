//! The two stages of a boundary, and what may move between them.

use super::scope::UniformScope;
use crate::link::Options;
use crate::link::ids::ShaderId;
use crate::semantics::interpolation::Rules;

pub(super) struct StagePair<'a> {
    pub producer: ShaderId,
    pub consumer: ShaderId,
    pub producer_scope: UniformScope<'a>,
    pub consumer_scope: UniformScope<'a>,
    pub rules: Rules,
    /// Whether no stage writes a buffer or an image, so that reading one is like reading a uniform.
    pub memory_is_constant: bool,
    pub options: &'a Options,
}

impl StagePair<'_> {
    /// Whether a lane may be worth more than its default weight.
    pub fn is_thorough(&self) -> bool {
        self.options.smallest || self.options.max_slots.is_some()
    }
}
