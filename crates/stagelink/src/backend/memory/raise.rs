//! Writes explicit memory as SPIR-V: each buffer becomes an array of words at the same binding.

use rustc_hash::{FxHashMap, FxHashSet};

use super::scopes::{self, ACQUIRE, ACQUIRE_RELEASE, RELEASE, SEQUENTIAL};
use super::split::{split_memory, whole_offset};
use super::uniform_loads::split_blocks;
use super::variables::{Layouts, add_in_place_of};
use crate::backend::select::select_insts;
use crate::grammar::memory_operands::{ALIGNED, MAKE_AVAILABLE, MAKE_VISIBLE, NON_PRIVATE, VOLATILE};
use crate::ir::{
    Access, Annotation, Builder, Decoration, Effect, Flags, Id, Ids, Keeps, Math, Module, Op, Qualifiers, Scalar,
    Space, StorageClass,
};
use crate::{Error, ErrorKind};

/// Fails for what an array of words cannot express: some atomics on shared memory, and stores that name their rounding.
pub(in crate::backend) fn raise_memory(module: &mut Module) -> Result<(), Error> {
    split_blocks(module);
    trust_alignments(module);
    split_memory(module, |_| false);
    let mut raiser = Raiser { views: Vec::new(), numbers: FxHashMap::default(), failure: None };
    let raised = module.rewrite(Keeps::CONTROL_FLOW, |b, inst| match Module::access(b, inst) {
        Some(access) => raiser.access(b, &access),
        None => (b.op(inst) == Op::BufferSize).then(|| raiser.buffer_size(b, inst)),
    });
    raiser.finish(module);
    if raised.changed() && !select_insts(module, |inst| takes_rounded_value_apart(module, inst)).is_empty() {
        return Err(Error::new(ErrorKind::Unsupported, "a store with FPRoundingMode cannot be written as words"));
    }
    raiser.failure.map_or(Ok(()), Err)
}

fn takes_rounded_value_apart(module: &Module, inst: Id) -> bool {
    let op = module.op(inst);
    let may_use_it = op == Op::Store || op.is_output_store() || op.effect() == Effect::Debug;
    !may_use_it && module.args(inst).any(|arg| module.must_be_stored_as_it_is(arg))
}

/// Forces each offset to the alignment that its access claims, as hardware would, so that a false claim shows.
fn trust_alignments(module: &mut Module) {
    module.rewrite_accesses(Keeps::CONTROL_FLOW, |b, _, access| {
        if access.space == Space::Image || b.is_constant(access.offset) {
            return None;
        }
        let sum = whole_offset(b, &access);
        let offset = Math::new(b).and(sum, !u64::from(access.alignment.modulus - 1));
        Some(b.access(&Access { offset, base: access.alignment.remainder as i32, ..access }))
    });
}

/// A buffer declared anew as an array of one scalar type.
struct View {
    original: Id,
    variable: Id,
    block: Id,
    /// The byte at which the array starts.
    start: u32,
    is_written: bool,
    is_coherent: bool,
}

struct Raiser {
    views: Vec<View>,
    numbers: FxHashMap<(Id, Id), usize>,
    failure: Option<Error>,
}

impl Raiser {
    fn view(&mut self, module: &mut Module, original: Id, element: Id) -> &mut View {
        let number = *self.numbers.entry((original, element)).or_insert_with(|| {
            self.views.push(View::declare(module, original, element));
            self.views.len() - 1
        });
        &mut self.views[number]
    }

    fn buffer_size(&mut self, b: &mut Builder<'_>, inst: Id) -> Id {
        let (word, args) = (b.ty(inst), b.arg_list(inst));
        let variable = self.view(b, args[0], word).variable;
        let block = b.access_chain(variable, &args[1..]);
        let words = b.emit(Op::ArrayLength, word, &[block], &[0]);
        Math::new(b).shl(words, 2)
    }

    fn access(&mut self, b: &mut Builder<'_>, access: &Access) -> Option<Id> {
        let computes = !matches!(access.atomic, None | Some(Op::AtomicLoad | Op::AtomicExchange));
        let is_word = b.byte_size(access.ty) == 4 && !(computes && b.scalar(access.ty)?.is_float());
        if !is_word && matches!(access.space, Space::Shared | Space::TaskPayload | Space::Scratch) {
            let message = "a float or 64-bit atomic on shared memory has no form as words in SPIR-V";
            self.failure.get_or_insert(Error::new(ErrorKind::Unsupported, message));
            return None;
        }
        let element = if is_word && access.space != Space::Image { b.scalar_type(Scalar::U32) } else { access.ty };
        let pointer = self.pointer(b, access, element)?;
        if access.qualifiers.has(Qualifiers::NON_UNIFORM) {
            b.add_flags(pointer, Flags::NON_UNIFORM);
        }
        let values: Ids =
            access.value.into_iter().chain(access.comparator).map(|value| b.bitcast(element, value)).collect();
        let result = match access.atomic {
            Some(op) => atomic(b, op, access, pointer, &values),
            None => load_or_store(b, access, pointer, &values),
        };
        Some(if access.is_store() { result } else { b.bitcast(access.ty, result) })
    }

    fn pointer(&mut self, b: &mut Builder<'_>, access: &Access, element: Id) -> Option<Id> {
        if access.space == Space::Image {
            let image = b.access_chain(access.variable?, access.index.as_slice());
            let ty = b.pointer_type(StorageClass::Image, element);
            return Some(b.emit(Op::ImageTexelPointer, ty, &[image, access.offset, access.sample?], &[]));
        }
        let Some(mut variable) = access.variable else {
            let (address, ty) = (whole_offset(b, access), b.pointer_type(StorageClass::PhysicalStorageBuffer, element));
            return Some(b.emit(Op::ConvertUToPtr, ty, &[address], &[]));
        };
        let (mut path, mut start): (Ids, u32) = (access.index.into_iter().collect(), 0);
        if matches!(access.space, Space::Uniform | Space::PushConstant | Space::Storage) {
            let view = self.view(b, variable, element);
            view.is_written |= access.value.is_some() || access.atomic.is_some();
            view.is_coherent |= access.qualifiers.has(Qualifiers::COHERENT);
            (variable, start) = (view.variable, view.start);
            path.push(b.uint(0));
        }
        let offset = whole_offset(b, &access.part((start as i32).wrapping_neg(), element));
        let size = b.byte_size(element);
        let mut field = |shift: u32, mask: u32| match b.constant_u32(offset) {
            Some(known) => b.uint(known >> shift & mask),
            None => {
                let m = Math::new(b);
                let shifted = m.shr(offset, u64::from(shift));
                if mask == u32::MAX { shifted } else { m.and(shifted, u64::from(mask)) }
            }
        };
        match access.space {
            Space::Uniform => path.extend([field(4, u32::MAX), field(2, 3)]),
            _ => path.push(field(size.trailing_zeros(), u32::MAX)),
        }
        Some(b.access_chain(variable, &path))
    }

    fn finish(&self, module: &mut Module) {
        let used: FxHashSet<Id> =
            select_insts(module, |_| true).into_iter().flat_map(|inst| module.args(inst)).collect();
        let mut counts: FxHashMap<Id, usize> = FxHashMap::default();
        self.views.iter().for_each(|view| *counts.entry(view.original).or_default() += 1);
        for view in &self.views {
            if module.space_of(view.variable) == Some(Space::Storage) {
                let is_aliased = counts[&view.original] > 1 || used.contains(&view.original);
                if is_aliased && !module.has_decoration(view.variable, Decoration::Aliased) {
                    module.decorate(view.variable, Decoration::Aliased, &[]);
                }
                let is_coherent = view.is_coherent && !scopes::has_vulkan_model(module);
                let marks = [(!view.is_written, Decoration::NonWritable), (is_coherent, Decoration::Coherent)];
                for (_, kind) in marks.into_iter().filter(|mark| mark.0) {
                    module.annotate(view.block, Annotation::new(Some(0), kind, &[]));
                }
            }
            if !used.contains(&view.original) {
                module.remove(view.original);
            }
        }
    }
}

impl View {
    fn declare(module: &mut Module, original: Id, element: Id) -> View {
        let space = module.space_of(original).expect("the variable is a buffer");
        let storage = StorageClass(module.literal(original, 0));
        let outer = module.pointee(original).expect("the variable is typed");
        let old_block = module.innermost_element(outer);
        let bytes = Layouts::new().measure_variable(module, original, space).map_or(0, |extent| extent.bytes);
        let is_open = module.args(old_block).next_back().is_some_and(|last| module.op(last) == Op::TypeRuntimeArray);
        // A stage's range of push constants need not start at 0.
        let offsets = module.annotations(old_block).iter().filter(|found| found.kind == Decoration::Offset);
        let start = offsets.map(Annotation::value).min().filter(|_| space == Space::PushConstant).unwrap_or(0) & !3;

        // The elements of an array in a uniform buffer are 16 bytes apart.
        let element = module.vector_type(element, if space == Space::Uniform { 4 } else { 1 });
        let stride = module.byte_size(element);
        let array = match space {
            Space::Storage if is_open => module.add_global(Op::TypeRuntimeArray, Id::NONE, &[element], &[]),
            _ => {
                let length = module.uint(bytes.saturating_sub(start).div_ceil(stride).max(1));
                module.add_global(Op::TypeArray, Id::NONE, &[element, length], &[])
            }
        };
        module.decorate(array, Decoration::ArrayStride, &[stride]);
        let block = module.add_global(Op::TypeStruct, Id::NONE, &[array], &[]);
        let is_old_style = module.has_decoration(old_block, Decoration::BufferBlock);
        module.decorate(block, if is_old_style { Decoration::BufferBlock } else { Decoration::Block }, &[]);
        module.annotate(block, Annotation::new(Some(0), Decoration::Offset, &[start]));

        let mut pointee = block;
        if outer != old_block {
            let args: Ids = std::iter::once(block).chain(module.args(outer).skip(1)).collect();
            pointee = module.add_global(module.op(outer), Id::NONE, &args, &[]);
        }
        let (variable, pointer) = (module.duplicate(original), module.pointer_type(storage, pointee));
        module.set_type(variable, pointer);
        module.retain_annotations(variable, |found| found.kind != Decoration::Restrict);
        add_in_place_of(module, variable, &[original].into_iter().collect());
        View { original, variable, block, start, is_written: false, is_coherent: false }
    }
}

fn load_or_store(b: &mut Builder<'_>, access: &Access, pointer: Id, values: &[Id]) -> Id {
    let mut args: Ids = std::iter::once(pointer).chain(values.iter().copied()).collect();
    let mut mask = if access.qualifiers.has(Qualifiers::VOLATILE) { VOLATILE } else { 0 };
    if scopes::has_vulkan_model(b) && access.qualifiers.has(Qualifiers::COHERENT | Qualifiers::NON_PRIVATE) {
        mask |= NON_PRIVATE;
        if access.qualifiers.has(Qualifiers::COHERENT) {
            mask |= if access.is_store() { MAKE_AVAILABLE } else { MAKE_VISIBLE };
            args.push(b.uint(access.scope));
        }
    }
    let literals: &[u32] = match mask {
        _ if access.space == Space::Physical => &[mask | ALIGNED, 4],
        0 => &[],
        _ => &[mask],
    };
    match b.pointee(pointer).filter(|_| !access.is_store()) {
        Some(ty) => b.emit(Op::Load, ty, &args, literals),
        None => b.emit_effect(Op::Store, &args, literals),
    }
}

fn atomic(b: &mut Builder<'_>, op: Op, access: &Access, pointer: Id, values: &[Id]) -> Id {
    const VOLATILE_ATOMIC: u32 = 0x8000;
    const MAKES_AVAILABLE: u32 = 0x2000;
    let mut args: Ids = smallvec::smallvec![pointer, b.uint(access.scope), b.uint(access.ordering)];
    if op == Op::AtomicCompareExchange {
        // An exchange that fails writes nothing, so it can only acquire.
        let unequal = match access.ordering & (ACQUIRE | ACQUIRE_RELEASE | SEQUENTIAL) {
            0 => access.ordering & VOLATILE_ATOMIC,
            _ => access.ordering & !(RELEASE | ACQUIRE_RELEASE | SEQUENTIAL | MAKES_AVAILABLE) | ACQUIRE,
        };
        args.push(b.uint(unequal));
    }
    args.extend_from_slice(values);
    let ty = b.pointee(pointer).expect("the pointer is typed");
    b.emit(op, ty, &args, &[])
}
