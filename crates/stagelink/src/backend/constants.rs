//! Fixes specialization constants, since sizes and offsets must be known from here on.

use crate::ir::{Decoration, Id, Keeps, Module, Op, Progress, Scalar};
use crate::{Error, opt};

pub(super) fn specialize(module: &mut Module, id: u32, bits: u64) {
    fix(module, |module, constant| {
        let bits = if module.scalar(module.ty(constant))? == Scalar::BOOL { u64::from(bits != 0) } else { bits };
        (module.decoration(constant, Decoration::SpecId) == Some(id)).then_some(bits)
    });
}

/// Gives every specialization constant its default.
pub fn freeze_specializations(module: &mut Module) -> Result<Progress, Error> {
    let default = |module: &Module, constant: Id| {
        let words = module.literals(constant).iter().rev();
        let start = u64::from(module.op(constant) == Op::SpecConstantTrue);
        Some(words.fold(start, |bits, &word| bits << 32 | u64::from(word)))
    };
    let progress = fix(module, default) | opt::fold_specializations(module);
    opt::check_array_lengths(module).map(|()| progress)
}

fn fix(module: &mut Module, value: impl Fn(&Module, Id) -> Option<u64>) -> Progress {
    let mut changed = false;
    for constant in module.globals.clone() {
        let is_open = matches!(module.op(constant), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse);
        if is_open
            && module.scalar(module.ty(constant)).is_some()
            && let Some(bits) = value(module, constant)
        {
            let fixed = module.constant(module.ty(constant), bits);
            module.replace(constant, fixed);
            changed = true;
        }
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}
