//! The float modes of a stage, and what they and the caller allow to be done with floats.

use smallvec::SmallVec;

use super::invariant::Invariance;
use crate::ir::{Decoration, ExecutionMode, Flags, Func, Id, Module, Scalar};

const ALLOW_CONTRACT: u32 = 0x1_0000;

/// The execution modes that govern floats.
#[derive(Clone, Debug, Default)]
pub(crate) struct FloatModes {
    /// Each with the width that it applies to. Sorted.
    modes: SmallVec<[(u32, u32); 2]>,
    /// The types that `FPFastMathDefault` names, each with its flags.
    fast_math_defaults: SmallVec<[(Id, u32); 1]>,
}

impl FloatModes {
    /// Those of an entry point. Any other function may run under those of every entry point.
    pub fn of(module: &Module, func: Func) -> FloatModes {
        use ExecutionMode as M;
        let is_entry = module.entries.iter().any(|entry| entry.func == func);
        let entries = module.entries.iter().filter(|entry| !is_entry || entry.func == func);
        let mut found = FloatModes::default();
        for (mode, inst) in entries.flat_map(|entry| module.execution_modes(entry.func)) {
            match mode {
                M::FPFastMathDefault => {
                    let [_, ty, flags] = module.operands(inst);
                    found.fast_math_defaults.push((ty, module.constant_u32(flags).unwrap_or(0)));
                }
                M::DenormPreserve
                | M::DenormFlushToZero
                | M::SignedZeroInfNanPreserve
                | M::RoundingModeRTE
                | M::RoundingModeRTZ => found.modes.push((mode.0, module.literals(inst).get(1).copied().unwrap_or(0))),
                _ => {}
            }
        }
        found.modes.sort_unstable();
        found
    }

    fn has(&self, mode: ExecutionMode) -> bool {
        self.modes.iter().any(|found| found.0 == mode.0)
    }

    /// Whether the stage asks for nothing, and so leaves rounding, subnormal numbers and infinities to the device.
    pub fn are_default(&self) -> bool {
        self.modes.is_empty() && self.fast_math_defaults.is_empty()
    }

    /// Whether float code means the same in both stages. The defaults of one module say nothing in another.
    pub fn equal(&self, other: &FloatModes) -> bool {
        self.modes == other.modes && self.fast_math_defaults.is_empty() && other.fast_math_defaults.is_empty()
    }

    /// Whether even `x * 1` does something: it turns a subnormal number into zero.
    pub fn must_flush(&self) -> bool {
        self.has(ExecutionMode::DenormFlushToZero)
    }

    pub fn rounds_toward_zero(&self, scalar: Scalar) -> bool {
        self.modes.contains(&(ExecutionMode::RoundingModeRTZ.0, scalar.bits.into()))
    }

    /// Whether floats of this width must be flushed or rounded toward zero.
    pub fn departs_from_ieee(&self, bits: u32) -> bool {
        [ExecutionMode::DenormFlushToZero, ExecutionMode::RoundingModeRTZ]
            .iter()
            .any(|mode| self.modes.contains(&(mode.0, bits)))
    }

    /// Each mode with the width that it applies to.
    pub fn iter(&self) -> impl Iterator<Item = (ExecutionMode, u32)> + '_ {
        self.modes.iter().map(|&(mode, bits)| (ExecutionMode(mode), bits))
    }

    /// Whether the stage leaves room for identities that hold only for real numbers.
    fn allow_fast_math(&self) -> bool {
        self.fast_math_defaults.is_empty()
            && !self.must_flush()
            && !self.has(ExecutionMode::RoundingModeRTZ)
            && !self.has(ExecutionMode::SignedZeroInfNanPreserve)
    }

    fn forbid_contraction_of(&self, ty: Id) -> bool {
        self.fast_math_defaults.iter().any(|&(named, flags)| named == ty && flags & ALLOW_CONTRACT == 0)
    }
}

/// Whether an instruction's own decorations keep it from being fused.
pub(crate) fn forbids_contraction(module: &Module, inst: Id) -> bool {
    module.flags(inst).has(Flags::NO_CONTRACTION)
        || module.decoration(inst, Decoration::FPFastMathMode).is_some_and(|mode| mode & ALLOW_CONTRACT == 0)
}

/// What may be done with the floats of one function.
pub(crate) struct FloatRules {
    func: Func,
    is_fast_math: bool,
    pub modes: FloatModes,
    invariance: Option<Invariance>,
}

impl FloatRules {
    /// With `exact`, the caller wants no float changed.
    pub fn new(module: &Module, func: Func, exact: bool) -> FloatRules {
        let modes = FloatModes::of(module, func);
        FloatRules { func, is_fast_math: !exact && modes.allow_fast_math(), modes, invariance: None }
    }

    /// Whether `may_change` can hold for any instruction.
    pub fn is_fast_math(&self) -> bool {
        self.is_fast_math
    }

    /// Whether the result of an instruction may change by a rounding, the sign of a zero, or a NaN. Ask last: the
    /// first answer costs an analysis.
    pub fn may_change(&mut self, module: &Module, inst: Id) -> bool {
        self.is_fast_math
            && !module.flags(inst).has(Flags::NO_CONTRACTION | Flags::DECORATED)
            && !self.is_invariant(module, inst)
    }

    /// Whether a product or sum may become part of a fused multiply-add, as a driver's own compiler would make it.
    pub fn may_contract(&mut self, module: &Module, inst: Id) -> bool {
        let is_strict_by_default = self.modes.forbid_contraction_of(module.lane_type(module.ty(inst)))
            && !module.has_decoration(inst, Decoration::FPFastMathMode);
        !is_strict_by_default && !forbids_contraction(module, inst) && !self.is_invariant(module, inst)
    }

    fn is_invariant(&mut self, module: &Module, inst: Id) -> bool {
        self.invariance.get_or_insert_with(|| Invariance::new(module, self.func)).contains(inst)
    }

    /// Notes that `value`, and the instructions from number `first_new` on, have taken over the work of `inst`.
    pub fn note_replacement(&mut self, module: &Module, inst: Id, value: Id, first_new: usize) {
        if let Some(invariance) = self.invariance.as_mut().filter(|found| found.contains(inst)) {
            (first_new..module.id_count()).for_each(|new| invariance.insert(Id(new as u32)));
            invariance.insert(value);
        }
    }
}
