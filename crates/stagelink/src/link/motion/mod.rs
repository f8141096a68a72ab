//! Code motion.

use super::Options;
use super::boundary::Boundary;
use super::shader::Stages;
use crate::report::ResourceUse;

pub(super) struct Mover {}

impl Mover {
    pub fn new(_: &Stages, _: &Options) -> Mover {
        Mover {}
    }

    pub fn step(&mut self, _: &mut Stages, _: &mut [Boundary]) -> bool {
        false
    }

    pub fn new_resource_uses(&self, _: &Stages, _: &[usize]) -> Vec<ResourceUse> {
        Vec::new()
    }
}
