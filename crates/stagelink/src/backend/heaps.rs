//! Makes descriptor heaps look like bound arrays, one for each type of descriptor, so that no untyped pointer is left.

use rustc_hash::FxHashMap;

use crate::ir::{
    Annotation, Binding, Builder, BuiltIn, Capability, Decoration, Flags, Form, Id, Keeps, Module, Op, Progress,
    Scalar, StorageClass,
};
use crate::opt;

const HEAPS: [(BuiltIn, Binding); 2] =
    [(BuiltIn::ResourceHeapEXT, Binding::RESOURCE_HEAP), (BuiltIn::SamplerHeapEXT, Binding::SAMPLER_HEAP)];

/// Rewrites the images, samplers and typed buffers that are picked from a heap by one index.
pub(super) fn lower_heaps(module: &mut Module) -> Progress {
    if !module.has_capability(Capability::DescriptorHeapEXT) {
        return Progress::NONE;
    }
    let mut arrays = FxHashMap::default();
    let progress = module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| matches!(op, Op::Load | Op::BufferPointerEXT),
        |b, inst| {
            let (binding, descriptor, index) = heap_element(b, b.arg(inst, 0))?;
            let is_buffer = b.op(inst) == Op::BufferPointerEXT;
            let (storage, element) = match is_buffer {
                true => (b.storage_class(inst)?, b.pointee(inst).filter(|&block| b.op(block) == Op::TypeStruct)?),
                false if b.ty(inst) == descriptor => (StorageClass::UniformConstant, descriptor),
                false => return None,
            };
            let decorations = b.annotations(inst).to_vec();
            let declare = || declare_array(b, binding, storage, element, &decorations);
            let array = *arrays.entry((binding, storage, element, decorations.clone())).or_insert_with(declare);
            // An index into a heap may differ between invocations without saying so.
            allow_non_uniform(b);
            b.new_flags = Flags::NON_UNIFORM;
            let pointer = b.access_chain(array, &[index]);
            Some(if is_buffer { pointer } else { b.load(pointer) })
        },
    );
    if progress.changed() {
        opt::remove_unused_values(module, module.entries[0].func);
    }
    progress
}

/// The heap, the type and the index of the descriptor behind a pointer, if such descriptors lie there without gaps.
fn heap_element(module: &Module, pointer: Id) -> Option<(Binding, Id, Id)> {
    let [array, heap, index] = module.operands_if(pointer, Op::UntypedAccessChainKHR)?;
    let [descriptor] = module.operands_if(array, Op::TypeRuntimeArray)?;
    let built_in = BuiltIn(module.decoration(heap, Decoration::BuiltIn)?);
    let stride = Id(module.decoration(array, Decoration::ArrayStrideIdEXT)?);
    let is_dense = module.operands_if(module.resolve(stride), Op::ConstantSizeOfEXT) == Some([descriptor]);
    let binding = HEAPS.iter().find(|heap| heap.0 == built_in)?.1;
    (is_dense && module.arg_count(pointer) == 3).then_some((binding, descriptor, index))
}

fn declare_array(
    module: &mut Module,
    at: Binding,
    storage: StorageClass,
    element: Id,
    decorations: &[Annotation],
) -> Id {
    let ty = module.intern(Op::TypeRuntimeArray, Id::NONE, &[element], &[]);
    let variable = module.add_variable(0, storage, ty);
    module.decorate(variable, Decoration::DescriptorSet, &[at.set]);
    module.decorate(variable, Decoration::Binding, &[at.binding]);
    decorations.iter().for_each(|decoration| module.annotate(variable, decoration.clone()));
    variable
}

fn allow_non_uniform(module: &mut Module) {
    module.add_capability(Capability::ShaderNonUniform);
    if !module.version_at_least(5) {
        module.add_extension("SPV_EXT_descriptor_indexing");
    }
}

/// Writes the arrays as heaps again. Descriptors and memory must have their pointers back.
pub(super) fn raise_heaps(module: &mut Module) {
    let heap_of = |module: &Module, variable: Id| Some(HEAPS.iter().find(|heap| heap.1 == module.binding(variable))?.0);
    let arrays: Vec<Id> = module.global_variables().filter(|&variable| heap_of(module, variable).is_some()).collect();
    if arrays.is_empty() {
        return;
    }
    module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| op == Op::AccessChain,
        |b, inst| {
            let args = b.arg_list(inst);
            let (heap, storage) = (heap_of(b, args[0])?, b.storage_class(args[0])?);
            let element = b.arg(b.pointee(args[0])?, 0);
            if storage == StorageClass::UniformConstant {
                return Some(heap_pointer(b, heap, element, args[1]));
            }
            let descriptor = b.intern(Op::TypeBufferEXT, Id::NONE, &[], &[storage.0]);
            let (entry, ty) = (heap_pointer(b, heap, descriptor, args[1]), b.pointer_type(storage, element));
            let buffer = b.emit(Op::BufferPointerEXT, ty, &[entry], &[]);
            Some(b.access_chain(buffer, &args[2..]))
        },
    );
    arrays.into_iter().for_each(|array| module.remove(array));
}

fn heap_pointer(b: &mut Builder<'_>, heap: BuiltIn, descriptor: Id, index: Id) -> Id {
    let storage = StorageClass::UniformConstant;
    let (word, ty) = (b.scalar_type(Scalar::U32), b.intern(Op::TypeUntypedPointerKHR, Id::NONE, &[], &[storage.0]));
    let declared = b.global_variables().find(|&variable| b.decoration(variable, Decoration::BuiltIn) == Some(heap.0));
    let variable = declared.unwrap_or_else(|| {
        let variable = b.add_global(Op::UntypedVariableKHR, ty, &[], &[storage.0]);
        b.decorate(variable, Decoration::BuiltIn, &[heap.0]);
        variable
    });
    b.list_in_interface(0, variable);
    let stride = b.add_global(Op::ConstantSizeOfEXT, word, &[descriptor], &[]);
    let array = b.add_global(Op::TypeRuntimeArray, Id::NONE, &[descriptor], &[]);
    b.annotate(
        array,
        Annotation { form: Form::Ids, ..Annotation::new(None, Decoration::ArrayStrideIdEXT, &[stride.0]) },
    );
    b.emit(Op::UntypedAccessChainKHR, ty, &[array, variable, index], &[])
}
