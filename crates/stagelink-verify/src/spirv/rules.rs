//! Rules of SPIR-V's section 2.16.1 that spirv-val does not check.

use std::collections::BTreeMap;

use super::{Inst, Module, Op, StorageClass};

type Rule = (fn(&Module) -> bool, &'static str);

/// Whether a module breaks a rule, and how.
pub const UNCHECKED_RULES: [Rule; 2] = [
    (uses_image_outside_its_block, "a loaded image or sampler is used outside its block"),
    (has_undefined_pointer, "a logical pointer is OpUndef"),
];

fn uses_image_outside_its_block(module: &Module) -> bool {
    let is_handle = |ty: u32| matches!(module.def(ty).op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
    let (mut homes, mut block) = (BTreeMap::new(), 0);
    for inst in &module.insts {
        match inst.op {
            Op::Label => block = inst.arg(0),
            Op::Load | Op::SampledImage if is_handle(inst.arg(0)) => drop(homes.insert(inst.arg(1), block)),
            _ => {}
        }
        if handle_operands(inst).iter().any(|id| homes.get(id).is_some_and(|&home| home != block)) {
            return true;
        }
    }
    false
}

/// The operands that may be images or samplers.
fn handle_operands(inst: &Inst) -> &[u32] {
    let is_image_operation = (Op::ImageSampleImplicitLod..=Op::ImageQuerySamples).contains(&inst.op)
        || (Op::ImageSparseSampleImplicitLod..=Op::ImageSparseDrefGather).contains(&inst.op);
    let range = match inst.op {
        Op::SampledImage | Op::Phi | Op::Select | Op::FunctionCall | Op::CopyObject => return inst.args_from(2),
        Op::ImageWrite => 0..1,
        Op::Store => 1..2,
        Op::ImageSparseRead => 2..3,
        _ if is_image_operation => 2..3,
        _ => 0..0,
    };
    inst.args.get(range).unwrap_or_default()
}

fn has_undefined_pointer(module: &Module) -> bool {
    let mut types = module.all(Op::Undef).map(|inst| module.def(inst.arg(0)));
    types.any(|ty| ty.is_pointer_type() && ty.class() != Some(StorageClass::PhysicalStorageBuffer))
}
