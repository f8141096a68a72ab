//! What the shader and the settings allow to be done with floats.

use super::Settings;
use crate::analysis::Invariance;
use crate::ir::{ExecutionMode, Flags, Func, Id, Module};

pub(super) struct FloatRules {
    func: Func,
    exact: bool,
    /// The shader asks for a rounding or flushing that even `x * 1` and folded sums would have to follow.
    pub has_own_rounding: bool,
    invariance: Option<Invariance>,
}

impl FloatRules {
    pub fn new(module: &Module, func: Func, settings: Settings) -> FloatRules {
        let mut rules = FloatRules { func, exact: settings.exact, has_own_rounding: false, invariance: None };
        let is_entry = module.entries.iter().any(|entry| entry.func == func);
        for entry in module.entries.iter().filter(|entry| !is_entry || entry.func == func) {
            for (mode, _) in module.execution_modes(entry.func) {
                rules.has_own_rounding |=
                    matches!(mode, ExecutionMode::RoundingModeRTZ | ExecutionMode::DenormFlushToZero);
                rules.exact |=
                    matches!(mode, ExecutionMode::SignedZeroInfNanPreserve | ExecutionMode::FPFastMathDefault);
            }
        }
        rules
    }

    /// If `inst` is known to be invariant, so are the instructions from number `first_new` on, which were made for it.
    pub fn inherit_invariance(&mut self, module: &Module, inst: Id, first_new: usize) -> Option<&mut Invariance> {
        let invariance = self.invariance.as_mut().filter(|found| found.contains(inst))?;
        (first_new..module.id_count()).for_each(|new| invariance.insert(Id(new as u32)));
        Some(invariance)
    }

    /// Whether the result of an instruction may change by a rounding, the sign of a zero, or a NaN. Ask last: the
    /// first answer costs an analysis.
    pub fn may_change(&mut self, module: &Module, inst: Id) -> bool {
        !self.exact
            && !self.has_own_rounding
            && !module.flags(inst).has(Flags::NO_CONTRACTION | Flags::DECORATED)
            && !self.invariance.get_or_insert_with(|| Invariance::new(module, self.func)).contains(inst)
    }
}
