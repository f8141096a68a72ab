//! What a step of the clean-up did.

use crate::ir::{Keeps, Progress};

#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub progress: Progress,
    /// Whether it may have made work for a step that has already run.
    pub needs_another_round: bool,
}

impl Outcome {
    pub fn new(changed_code: bool, changed_edges: bool, needs_another_round: bool) -> Outcome {
        let progress = Progress::new(changed_code, Keeps::CONTROL_FLOW) | Progress::new(changed_edges, Keeps::NONE);
        Outcome { progress, needs_another_round }
    }
}
