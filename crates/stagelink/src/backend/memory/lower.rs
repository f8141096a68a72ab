//! Turns accesses through pointers into memory intrinsics.
//!
//! A variable stays as it is if a pointer into it goes anywhere but into a load, store, copy, atomic or array length:
//! into a call, a phi or a cooperative matrix, say. So does one whose size is not known yet.

use rustc_hash::FxHashMap;

use super::layout::{Extent, Layout, Pointee, is_address, qualifier_of};
use super::pointers::{Pointer, address_of};
use super::variables::{Home, Layouts, Uses, house};
use crate::backend::phis::PhiSplitter;
use crate::backend::select::select_insts;
use crate::grammar::memory_operands::{ALIGNED, MAKE_AVAILABLE, MAKE_VISIBLE, NON_PRIVATE, VOLATILE};
use crate::grammar::ops;
use crate::ir::{
    Access, Alignment, Builder, Decoration, Func, Id, Ids, Keeps, Math, Module, Op, Progress, Qualifiers, Scalar, Space,
};

/// Makes uniform, push-constant, storage, physical, shared and task-payload memory explicit, and image atomics too.
///
/// Shared memory and the payload each become one variable that is an array of words. A variable keeps its own
/// accesses if a pointer into it goes anywhere but into a load, store, copy, atomic or array length, so run
/// [`optimize`](crate::passes::optimize) first, which inlines calls. The pass `lower-memory`.
pub fn lower_memory(module: &mut Module) -> Progress {
    let prepared = expand_copies(module, |_, _| true) | number_address_phis(module);
    let mut layouts = Layouts::new();
    let mut variables = Uses::new(module, &mut layouts).lowerable;
    variables.retain(|&root| match module.space_of(root) {
        Some(Space::Image) => descriptor_of(module, module.arg(root, 0)).is_some(),
        space => space != Some(Space::Scratch),
    });
    let homes = house(module, &mut layouts, &variables);
    prepared | lower_into(module, layouts, &variables, homes, true)
}

/// Moves the local variables that are indexed at run time and take more than `threshold` bytes to scratch memory. The
/// pass `lower-scratch`.
pub fn lower_scratch(module: &mut Module, threshold: u32) -> Progress {
    move_to_scratch(module, |extent, is_indexed| is_indexed && extent.bytes > threshold)
}

/// Moves every local variable that is left to scratch memory.
pub(in crate::backend) fn spill_locals(module: &mut Module) -> Progress {
    move_to_scratch(module, |_, _| true)
}

fn move_to_scratch(module: &mut Module, choose: impl Fn(Extent, bool) -> bool) -> Progress {
    let has_locals =
        |func: Func| module.first(module.entry_block(func)).is_some_and(|first| module.op(first) == Op::Variable);
    if !module.each_function().any(has_locals) {
        return Progress::NONE;
    }
    let prepared = expand_copies(module, |_, _| true);
    let mut layouts = Layouts::new();
    let Uses { mut lowerable, indexed, .. } = Uses::new(module, &mut layouts);
    lowerable.retain(|&root| {
        module.space_of(root) == Some(Space::Scratch)
            && layouts
                .measure_variable(module, root, Space::Scratch)
                .is_some_and(|extent| choose(extent, indexed.contains(&root)))
    });
    let homes = house(module, &mut layouts, &lowerable);
    prepared | lower_into(module, layouts, &lowerable, homes, false)
}

/// Turns each chosen `CopyMemory` into a load and a store.
pub(in crate::backend) fn expand_copies(module: &mut Module, choose: impl Fn(&Module, Id) -> bool) -> Progress {
    module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| op == Op::CopyMemory,
        |b, inst| {
            let ty = b.pointee(b.as_copy_memory(inst)?.source)?;
            if !choose(b, inst) {
                return None;
            }
            let (args, literals) = (b.arg_list(inst), b.literals(inst).to_vec());
            let mask = literals.first().copied().unwrap_or(0);
            // The first set of operands is the target's, and also the source's if there is no second.
            let (target, source) = literals.split_at(literals.len().min(1 + usize::from(mask & ALIGNED != 0)));
            let (mut target, mut source): (Vec<u32>, Vec<u32>) =
                (target.into(), if source.is_empty() { target } else { source }.into());
            target.iter_mut().take(1).for_each(|mask| *mask &= !MAKE_VISIBLE);
            source.iter_mut().take(1).for_each(|mask| *mask &= !MAKE_AVAILABLE);
            let (available, visible) = args[2..].split_at(usize::from(mask & MAKE_AVAILABLE != 0));
            let value = b.emit(Op::Load, ty, &[&args[1..2], visible].concat(), &source);
            Some(b.emit_effect(Op::Store, &[&[args[0], value], available].concat(), &target))
        },
    )
}

/// Makes phis of physical pointers carry integers.
fn number_address_phis(module: &mut Module) -> Progress {
    let phis = select_insts(module, |inst| module.op(inst) == Op::Phi && is_address(module, module.ty(inst)));
    let mut splitter = PhiSplitter::default();
    for &phi in &phis {
        let (pointer, number) = (module.ty(phi), module.scalar_type(Scalar::unsigned(64)));
        let join = |b: &mut Builder<'_>, parts: &[Id]| b.emit(Op::ConvertUToPtr, pointer, parts, &[]);
        splitter.split(module, phi, &[number], |b, value, _| address_of(b, value), join);
    }
    Progress::new(!phis.is_empty(), Keeps::CONTROL_FLOW)
}

/// The variable and the index behind a pointer to an image.
fn descriptor_of(module: &Module, image: Id) -> Option<(Id, Option<Id>)> {
    let (variable, path) = (module.root(image), module.path(image));
    (module.op(variable) == Op::Variable && path.len() <= 1).then(|| (variable, path.first().copied()))
}

fn variable_qualifiers(module: &Module, variable: Id) -> Qualifiers {
    module.annotations(variable).iter().fold(Qualifiers::NONE, |all, found| all | qualifier_of(found.kind))
}

struct Lowering {
    layouts: Layouts,
    homes: FxHashMap<Id, Home>,
    pointers: FxHashMap<Id, Pointer>,
    /// What nothing uses once all accesses are lowered.
    spent: Vec<Id>,
    lowers_addresses: bool,
}

/// Lowers the accesses to variables that have been given `homes`, and perhaps those through physical pointers.
pub(super) fn lower_into(
    module: &mut Module,
    layouts: Layouts,
    variables: &[Id],
    homes: FxHashMap<Id, Home>,
    lowers_addresses: bool,
) -> Progress {
    let mut lowering = Lowering { layouts, homes, pointers: FxHashMap::default(), spent: Vec::new(), lowers_addresses };
    variables.iter().for_each(|&variable| lowering.enter(module, variable));
    let progress = module.rewrite_ops(Keeps::CONTROL_FLOW, may_take_pointer, |b, inst| {
        b.stop_inheriting();
        lowering.lower(b, inst)
    });
    lowering.spent.iter().for_each(|&inst| module.remove(inst));
    progress | Progress::new(!lowering.spent.is_empty(), Keeps::CONTROL_FLOW)
}

fn may_take_pointer(op: Op) -> bool {
    matches!(
        op,
        ops!(AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain CopyObject ImageTexelPointer)
    ) || matches!(op, ops!(EmitMeshTasksEXT Bitcast ConvertPtrToU Select Load Store ArrayLength))
        || op.is_atomic()
}

impl Lowering {
    fn enter(&mut self, module: &mut Module, variable: Id) {
        let (Some(&home), Some(ty)) = (self.homes.get(&variable), module.pointee(variable)) else { return };
        if home.space == Space::Image {
            return;
        }
        let pointee = Pointee::new(ty, variable_qualifiers(module, variable));
        let mut pointer = Pointer::new(home.space, Some(home.memory), pointee);
        pointer.start = pointer.start.part(home.offset as i32, ty);
        pointer.is_explicit = home.is_explicit;
        pointer.awaits_index = home.space.is_bound() && module.holds_array(variable);
        self.pointers.insert(variable, pointer);
        if home.memory != variable {
            self.spent.push(variable);
        }
        let initializer = module.args(variable).next();
        if let (Space::Scratch, Some(initializer)) = (home.space, initializer) {
            pointer.store(&mut module.after(variable), &self.layouts.implicit, initializer);
        }
    }

    /// What is known about a pointer that is being lowered.
    fn pointer(&mut self, b: &mut Builder<'_>, value: Id) -> Option<Pointer> {
        if let Some(&known) = self.pointers.get(&value) {
            return Some(known);
        }
        if !self.lowers_addresses || !is_address(b, b.ty(value)) {
            return None;
        }
        let ty = b.pointee(value)?;
        self.layouts.explicit.measure(b, ty)?;
        let mut pointer = Pointer::new(Space::Physical, None, Pointee::new(ty, Qualifiers::NONE));
        (pointer.start.offset, pointer.start.alignment) = (address_of(b, value), Alignment::UNKNOWN);
        Some(pointer)
    }

    fn lower(&mut self, b: &mut Builder<'_>, inst: Id) -> Option<Id> {
        let op = b.op(inst);
        match op {
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::CopyObject => self.chain(b, inst),
            Op::ImageTexelPointer => self.texel_pointer(b, inst),
            Op::EmitMeshTasksEXT => {
                let home = self.homes.get(&b.args(inst).nth(3)?)?;
                b.set_arg(inst, 3, home.memory);
                Some(inst)
            }
            Op::Bitcast | Op::ConvertPtrToU | Op::Select if self.lowers_addresses => number_address(b, inst),
            _ if matches!(op, Op::Load | Op::Store | Op::ArrayLength) || op.is_atomic() => self.access(b, inst),
            _ => None,
        }
    }

    fn chain(&mut self, b: &mut Builder<'_>, inst: Id) -> Option<Id> {
        let args = b.arg_list(inst);
        let mut pointer = self.pointer(b, args[0])?;
        let mut indices = &args[1..];
        if matches!(b.op(inst), Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
            let stride = b.decoration(b.ty(args[0]), Decoration::ArrayStride).unwrap_or(0);
            pointer.advance(b, indices[0], stride);
            indices = &indices[1..];
        }
        let layout = self.layouts.get(pointer.is_explicit);
        indices.iter().for_each(|&index| pointer.step(b, layout, index));
        pointer.note_uniformity(b.flags(inst));
        if pointer.start.space != Space::Physical {
            self.pointers.insert(inst, pointer);
            self.spent.push(inst);
            return None;
        }
        // A physical pointer is also a value, which may be stored or compared.
        let address = Math::new(b).add(pointer.start.offset, i64::from(pointer.start.base) as u64);
        let ty = b.ty(inst);
        let value = b.emit(Op::ConvertUToPtr, ty, &[address], &[]);
        self.pointers.insert(value, pointer);
        Some(value)
    }

    fn texel_pointer(&mut self, b: &mut Builder<'_>, inst: Id) -> Option<Id> {
        self.homes.get(&inst)?;
        let image = b.arg(inst, 0);
        let (variable, index) = descriptor_of(b, image)?;
        let pointee = Pointee::new(b.pointee(inst)?, variable_qualifiers(b, variable));
        let mut pointer = Pointer::new(Space::Image, Some(variable), pointee);
        pointer.start = Access { index, offset: b.arg(inst, 1), sample: Some(b.arg(inst, 2)), ..pointer.start };
        pointer.note_uniformity(b.flags(inst) | b.flags(image) | b.flags(index.unwrap_or(image)));
        self.pointers.insert(inst, pointer);
        self.spent.push(inst);
        None
    }

    fn access(&mut self, b: &mut Builder<'_>, inst: Id) -> Option<Id> {
        let target = b.arg(inst, 0);
        if is_address(b, b.ty(target)) && !self.layouts.can_lower(b, inst, 0) {
            return None;
        }
        let mut pointer = self.pointer(b, target)?;
        pointer.note_uniformity(b.flags(inst));
        let layout = self.layouts.get(pointer.is_explicit);
        Some(match b.op(inst) {
            Op::Load => with_memory_operands(b, inst, pointer).load(b, layout),
            Op::Store => {
                let value = b.arg(inst, 1);
                with_memory_operands(b, inst, pointer).store(b, layout, value);
                self.spent.push(inst);
                inst
            }
            Op::ArrayLength if pointer.start.variable.is_none() => return None,
            Op::ArrayLength => array_length(b, layout, pointer.part(b, layout, b.literal(inst, 0))),
            _ => atomic(b, inst, pointer),
        })
    }
}

/// Does on integers what an instruction does on physical pointers.
fn number_address(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    let (ty, operand) = (b.ty(inst), b.args(inst).next_back()?);
    let (takes, gives) = (is_address(b, b.ty(operand)), is_address(b, ty));
    if !(takes || gives) || b.op(inst) == Op::ConvertPtrToU && b.op(operand) != Op::ConvertUToPtr {
        return None;
    }
    let number = b.scalar_type(Scalar::unsigned(64));
    b.allow_arithmetic(Scalar::unsigned(64));
    let mut address = if takes { address_of(b, operand) } else { b.bitcast(number, operand) };
    if b.op(inst) == Op::Select {
        let (condition, yes) = (b.arg(inst, 0), b.arg(inst, 1));
        let yes = address_of(b, yes);
        address = Math::new(b).select(condition, yes, address);
    }
    if gives {
        return Some(b.emit(Op::ConvertUToPtr, ty, &[address], &[]));
    }
    let bits = b.byte_size(ty) * 8;
    let m = Math::new(b);
    Some(m.cast(ty, m.resize(Op::UConvert, bits, address)))
}

fn with_memory_operands(module: &Module, inst: Id, mut pointer: Pointer) -> Pointer {
    let mask = module.literals(inst).first().copied().unwrap_or(0);
    let meanings = [
        (VOLATILE, Qualifiers::VOLATILE),
        (MAKE_AVAILABLE | MAKE_VISIBLE, Qualifiers::COHERENT),
        (NON_PRIVATE, Qualifiers::NON_PRIVATE),
    ];
    meanings.iter().filter(|meaning| mask & meaning.0 != 0).for_each(|meaning| pointer.pointee.qualifiers |= meaning.1);
    if mask & (MAKE_AVAILABLE | MAKE_VISIBLE) != 0 {
        pointer.start.scope = module.args(inst).next_back().and_then(|scope| module.constant_u32(scope)).unwrap_or(0);
    }
    if mask & ALIGNED != 0 && pointer.start.space == Space::Physical {
        pointer.start.alignment = Alignment::START.plus_multiple_of(module.literal(inst, 1));
    }
    pointer
}

fn array_length(b: &mut Builder<'_>, layout: &Layout, array: Pointer) -> Id {
    let stride: u64 = layout.element(b, array.pointee).0.max(1).into();
    let word = b.scalar_type(Scalar::U32);
    let descriptor: Ids = array.start.variable.into_iter().chain(array.start.index).collect();
    let size = b.emit(Op::BufferSize, word, &descriptor, &[]);
    let (m, start) = (Math::new(b), u64::from(array.start.base as u32));
    let rest = if start == 0 { size } else { m.sub(m.binary(Op::UMax, size, start), start) };
    m.binary(Op::UDiv, rest, stride)
}

fn atomic(b: &mut Builder<'_>, inst: Id, pointer: Pointer) -> Id {
    let (access, args) = (pointer.access(b), b.arg_list(inst));
    let mut comparator = None;
    let (operation, value) = match b.op(inst) {
        Op::AtomicIIncrement => (Op::AtomicIAdd, Some(b.constant(access.ty, 1))),
        Op::AtomicIDecrement => (Op::AtomicIAdd, Some(b.constant(access.ty, u64::MAX))),
        Op::AtomicISub => (Op::AtomicIAdd, Some(b.emit(Op::SNegate, access.ty, &args[3..], &[]))),
        Op::AtomicStore => (Op::AtomicExchange, Some(args[3])),
        Op::AtomicCompareExchange => {
            comparator = Some(args[5]);
            (Op::AtomicCompareExchange, Some(args[4]))
        }
        op => (op, args.get(3).copied()),
    };
    let [scope, ordering] = [1, 2].map(|index| b.constant_u32(args[index]).unwrap_or(0));
    b.access(&Access { atomic: Some(operation), value, comparator, scope, ordering, ..access })
}
