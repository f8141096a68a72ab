//! Rules of form, which passes may break on the way, and the one step that restores them before a module is written.
//!
//! | SPIR-V wants | What breaks it | The remedy |
//! |---|---|---|
//! | a loaded or combined image in the block of each user | value numbering, inlining | it is loaded again there |
//! | no constant index that is negative; translators, none past the end | a constant that reaches a guarded access | the index goes through a variable |
//! | no undefined pointer | an edge that is never taken | null |

use rustc_hash::FxHashMap;

use crate::grammar::ops;
use crate::ir::{Block, Effect, Func, Id, Module, Op, StorageClass};

/// SPIR-V's limits on the indices of one access chain, and on the nesting of constructs.
pub(crate) const MOST_INDICES: usize = 255;
pub(crate) const DEEPEST_NESTING: u32 = 1023;

/// Whether SPIR-V lets a phi have this type without a further capability.
pub(crate) fn fits_phi(module: &Module, ty: Id) -> bool {
    !module.type_contains(ty, |part| match module.op(part) {
        Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct | Op::TypeCooperativeMatrixKHR => false,
        Op::TypePointer => module.literal(part, 0) != StorageClass::PhysicalStorageBuffer.0,
        _ => !module.scalar(part).is_some_and(|scalar| module.can_compute_with(scalar)),
    })
}

/// Whether `restore` has nothing to do for an instruction.
#[inline(always)]
pub(crate) fn is_well_formed(module: &Module, inst: Id) -> bool {
    let is_stray = |arg: Id| is_stray_image(module, inst, arg) || is_undefined_pointer(module, arg);
    let has_indices =
        matches!(module.op(inst), ops!(AccessChain InBoundsAccessChain VectorExtractDynamic VectorInsertDynamic));
    module.op(inst).is_plain_arithmetic()
        || !(module.args(inst).any(is_stray) || has_indices && stray_index(module, inst).is_some())
}

/// Returns whether the function changed. The instructions that it has copied may be unused now.
pub(crate) fn restore(module: &mut Module, func: Func) -> bool {
    let broken: Vec<Id> = module.func_insts(func).filter(|&inst| !is_well_formed(module, inst)).collect();
    let mut copies = FxHashMap::default();
    for &inst in &broken {
        if module.op(inst).effect() == Effect::Debug {
            module.remove(inst);
            continue;
        }
        bring_images(module, inst, &mut copies);
        while let Some(position) = stray_index(module, inst) {
            hide_constant(module, func, inst, position);
        }
        for position in 0..module.arg_count(inst) {
            let arg = module.arg(inst, position);
            if is_undefined_pointer(module, arg) {
                let null = module.intern(Op::ConstantNull, module.ty(arg), &[], &[]);
                module.set_arg(inst, position, null);
            }
        }
    }
    !broken.is_empty()
}

/// Like `restore`, for images alone.
pub(crate) fn restore_images(module: &mut Module, func: Func) {
    let mut copies = FxHashMap::default();
    for user in module.func_insts(func).collect::<Vec<Id>>() {
        bring_images(module, user, &mut copies);
    }
}

#[inline]
fn is_stray_image(module: &Module, user: Id, value: Id) -> bool {
    let op = module.op(value);
    let is_image = || matches!(module.op(module.ty(value)), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
    matches!(op, Op::Load | Op::SampledImage)
        && module.block_of(value) != module.block_of(user)
        && is_image()
        && module.op(user) != Op::Phi
        && module.as_load(value).is_none_or(|load| module.is_read_only(load.pointer))
}

fn bring_images(module: &mut Module, user: Id, copies: &mut FxHashMap<(Id, Block), Id>) {
    for position in 0..module.arg_count(user) {
        let image = module.arg(user, position);
        if !is_stray_image(module, user, image) {
            continue;
        }
        let key = (image, module.block_of(user));
        if !copies.contains_key(&key) {
            let copy = module.duplicate(image);
            module.before(user).insert(copy);
            bring_images(module, copy, copies);
            copies.insert(key, copy);
        }
        module.set_arg(user, position, copies[&key]);
    }
}

#[inline]
fn is_undefined_pointer(module: &Module, value: Id) -> bool {
    module.op(value) == Op::Undef
        && module.storage_class(value).is_some_and(|class| class != StorageClass::PhysicalStorageBuffer)
}

/// The position among an instruction's operands of the first constant index that is out of range.
#[inline]
fn stray_index(module: &Module, inst: Id) -> Option<usize> {
    let is_stray = |ty: Id, index: Id| {
        let value = module.constant_bits(index).zip(module.scalar(module.ty(index)));
        value.is_some_and(|(bits, scalar)| {
            scalar.sign_extend(bits) < 0 || module.part_count(ty).is_some_and(|count| bits >= count.into())
        })
    };
    if matches!(module.op(inst), Op::VectorExtractDynamic | Op::VectorInsertDynamic) {
        let last = module.arg_count(inst) - 1;
        return is_stray(module.ty(module.arg(inst, 0)), module.arg(inst, last)).then_some(last);
    }
    let chain = module.as_chain(inst)?;
    let mut ty = module.pointee(chain.base)?;
    for (index, position) in chain.indices(module).zip(1..) {
        let member = match module.op(ty) {
            Op::TypeStruct => module.constant_u32(index)?,
            _ if is_stray(ty, index) => return Some(position),
            _ => 0,
        };
        ty = module.part_type(ty, member)?;
    }
    None
}

/// Passes an operand through a variable. For an index, another one would not do: under robust buffer access, one that
/// is out of range reads zero and writes nothing.
pub(crate) fn hide_constant(module: &mut Module, func: Func, inst: Id, position: usize) {
    let index = module.arg(inst, position);
    let variable = module.add_local(func, module.ty(index), None);
    let mut b = module.before(inst);
    b.store(variable, index);
    let hidden = b.load(variable);
    module.set_arg(inst, position, hidden);
}
