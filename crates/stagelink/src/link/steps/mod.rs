//! The steps of linking, apart from code motion and packing. Each returns whether it changed a stage.

pub(super) mod constants;
pub(super) mod dead;
pub(super) mod duplicates;
pub(super) mod indexed;
pub(super) mod invariants;
pub(super) mod matching;
pub(super) mod mediump;
pub(super) mod specialize;
pub(super) mod uniforms;
pub(super) mod unused;

use crate::runner::ALL_PASSES;
use crate::{Error, ErrorKind};

macro_rules! steps {
    ($($step:ident $name:literal,)*) => {
        /// What the linker can validate and dump after, in the order in which they first run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Step { $($step,)* }

        pub(super) const NAMES: &[&str] = &[$($name,)*];
    };
}

steps! {
    Specialize "specialize",
    Inline "inline",
    Uniforms "uniforms",
    LowerIo "lower-io",
    CleanUp "clean-up",
    DeadLanes "dead-lanes",
    Constants "constants",
    Duplicates "duplicates",
    Indexed "indexed",
    Mediump "mediump",
    Motion "motion",
    Pack "pack",
    Strip "strip",
    RaiseIo "raise-io",
    DropUnused "drop-unused",
    Portable "portable",
}

impl Step {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    pub fn check_names(names: &[String]) -> Result<(), Error> {
        match names.iter().find(|&name| name != ALL_PASSES && !NAMES.contains(&name.as_str())) {
            Some(name) => {
                let message = format!("there is no step {name:?}; give {ALL_PASSES} or one of {}", NAMES.join(", "));
                Err(Error::new(ErrorKind::Options, message))
            }
            None => Ok(()),
        }
    }
}
