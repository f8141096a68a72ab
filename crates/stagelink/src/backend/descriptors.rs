//! Names images and samplers by their bindings, in place of loading handles from variables.

use super::select::select_insts;
use crate::grammar::ops;
use crate::ir::{Binding, Builder, Descriptor, Flags, Id, Ids, Keeps, Module, Op, Progress};
use crate::opt;

/// Makes the image operand of every texture operation a `descriptor`, which [`Module::texture`] takes apart. The pass
/// `lower-descriptors`.
///
/// That removes each `Load`, `SampledImage`, `Image` and `CopyObject` of a handle. `table_index` may say where a binding
/// starts in the driver's table. A handle that a phi or select chooses stays as it is.
pub fn lower_descriptors(module: &mut Module, mut table_index: impl FnMut(Binding) -> Option<u32>) -> Progress {
    let progress = module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| matches!(op, ops!(Load CopyObject Image SampledImage)),
        |b, inst| {
            if !matches!(b.op(b.ty(inst)), ops!(TypeImage TypeSampler TypeSampledImage)) {
                return None;
            }
            let operands = b.arg_list(inst);
            let names = |b: &Builder<'_>, value: Id| -> Option<Ids> {
                (b.op(value) == Op::Descriptor).then(|| b.arg_list(value))
            };
            let args: Ids = match (b.op(inst), &operands[..]) {
                (Op::Load, &[pointer, ..]) => match (b.root(pointer), &b.path(pointer)[..]) {
                    (variable, _) if b.op(variable) != Op::Variable || !b.is_read_only(variable) => return None,
                    (variable, []) => [variable, b.uint(0)].into_iter().collect(),
                    (variable, &[index]) => [variable, index].into_iter().collect(),
                    _ => return None,
                },
                (Op::CopyObject, &[handle]) => names(b, handle)?,
                (Op::Image, &[sampled]) => names(b, sampled)?[..2].into(),
                (Op::SampledImage, &[image, sampler]) => {
                    names(b, image)?.into_iter().chain(names(b, sampler)?).collect()
                }
                _ => return None,
            };
            let is_non_uniform =
                [inst].iter().chain(&operands).chain(&args).any(|&id| b.flags(id).has(Flags::NON_UNIFORM));
            let table: Option<Vec<u32>> = args.chunks(2).map(|named| table_index(b.binding(named[0]))).collect();
            let descriptor = b.emit(Op::Descriptor, b.ty(inst), &args, &table.unwrap_or_default());
            b.set_flags(descriptor, if is_non_uniform { Flags::NON_UNIFORM } else { Flags::NONE });
            Some(descriptor)
        },
    );
    if progress.changed() {
        for func in module.functions() {
            opt::remove_unused_values(module, func);
        }
    }
    progress
}

/// Takes `NonUniform` off numbers, where it hinders clean-up, once descriptors and accesses have taken it over.
pub(super) fn unmark_indices(module: &mut Module) -> Progress {
    let marked = select_insts(module, |inst| {
        module.flags(inst).has(Flags::NON_UNIFORM) && module.scalar(module.ty(inst)).is_some()
    });
    marked.iter().for_each(|&inst| module.set_flags(inst, module.flags(inst).without(Flags::NON_UNIFORM)));
    Progress::new(!marked.is_empty(), Keeps::CONTROL_FLOW)
}

/// Writes descriptors as SPIR-V.
pub(super) fn raise_descriptors(module: &mut Module) {
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let ((image, sampler), ty) = (b.descriptors(inst)?, b.ty(inst));
        let mut handle = load(b, image);
        if sampler == Some(image) {
            return Some(handle);
        }
        if let Some([image_type]) = b.operands_if(b.ty(handle), Op::TypeSampledImage) {
            handle = b.emit(Op::Image, image_type, &[handle], &[]);
        }
        let Some(sampler) = sampler else { return Some(handle) };
        let sampler = load(b, sampler);
        Some(b.emit(Op::SampledImage, ty, &[handle, sampler], &[]))
    });
}

fn load(b: &mut Builder<'_>, descriptor: Descriptor) -> Id {
    let index = b.holds_array(descriptor.variable).then_some(descriptor.index);
    let pointer = b.access_chain(descriptor.variable, index.as_slice());
    b.load(pointer)
}
