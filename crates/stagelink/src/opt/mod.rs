//! Clean-up within one stage.

use crate::ir::{Func, Keeps, Module, Progress};

/// What clean-up may do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    /// Apply no rule that can change the value of a float.
    pub exact: bool,
}

/// Inlines calls into the entry points, removes unreached functions, and makes private variables local.
pub(crate) fn flatten(_: &mut Module) -> Progress {
    Progress::new(false, Keeps::NONE)
}

/// Cleans a function up until nothing changes.
pub(crate) fn clean_up(_: &mut Module, _: Func, _: Settings) -> Progress {
    Progress::NONE
}

/// The last steps before a function is written, after its IO is raised.
pub(crate) fn finish(_: &mut Module, _: Func) -> Progress {
    Progress::NONE
}

/// Folds the specialization constants whose operands are all constant.
pub(crate) fn fold_specializations(_: &mut Module) -> Progress {
    Progress::NONE
}
