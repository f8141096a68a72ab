//! Which variables can become explicit memory, and where in that memory they go.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Extent, Layout};
use crate::backend::select::select_insts;
use crate::ir::{Decoration, Effect, Id, Module, Op, Scalar, Space, StorageClass, Table};

/// A load or store of more scalars and vectors than this is not taken apart.
const MOST_LEAVES: u32 = 1 << 14;

/// The two ways to lay types out.
pub(super) struct Layouts {
    pub explicit: Layout,
    pub implicit: Layout,
}

/// Where a variable lies.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub space: Space,
    /// The variable itself, or the array of words that holds it.
    pub memory: Id,
    pub offset: u32,
    pub is_explicit: bool,
}

/// How the pointers into variables are used.
pub(super) struct Uses {
    /// The variables and texel pointers that are used, and only in ways that can be lowered, in order of first use.
    pub lowerable: Vec<Id>,
    pub indexed: FxHashSet<Id>,
    pinned: FxHashSet<Id>,
}

impl Layouts {
    pub fn new() -> Layouts {
        Layouts { explicit: Layout::new(true), implicit: Layout::new(false) }
    }

    pub fn get(&mut self, is_explicit: bool) -> &mut Layout {
        if is_explicit { &mut self.explicit } else { &mut self.implicit }
    }

    /// Whether the operand number `position` of `user`, a pointer, is one that lowering can replace.
    pub fn can_lower(&mut self, module: &Module, user: Id, position: usize) -> bool {
        let is_small = |layouts: &mut Layouts| {
            let pointer = module.arg(user, 0);
            let is_descriptors = module.holds_array(pointer)
                && module.pointee(pointer) == module.pointee(module.root(pointer))
                && module.space_of(pointer).is_some_and(Space::is_bound);
            let pointee = module.pointee(pointer).filter(|_| !is_descriptors);
            let extent = pointee.and_then(|ty| layouts.explicit.measure(module, ty));
            extent.is_some_and(|extent| extent.leaves <= MOST_LEAVES)
        };
        let are_known =
            |first: usize, count: usize| module.args(user).skip(first).take(count).all(|arg| module.is_constant(arg));
        match module.op(user) {
            Op::EmitMeshTasksEXT => true,
            _ if position != 0 => false,
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::ArrayLength => true,
            Op::Load => is_small(self) && are_known(1, 1),
            Op::Store => is_small(self) && are_known(2, 1),
            op => op.is_atomic() && are_known(1, 2),
        }
    }

    /// The size of a variable, or of one element of an array of descriptors.
    pub fn measure_variable(&mut self, module: &Module, variable: Id, space: Space) -> Option<Extent> {
        let ty = module.pointee(variable)?;
        let ty = if space.is_bound() && module.holds_array(variable) { module.arg(ty, 0) } else { ty };
        let is_block = module.op(ty) == Op::TypeStruct;
        let needs_block = space.is_bound() || space == Space::PushConstant;
        self.get(is_explicit(module, variable, space)).measure(module, ty).filter(|_| is_block || !needs_block)
    }
}

fn is_explicit(module: &Module, variable: Id, space: Space) -> bool {
    match space {
        Space::Shared => module.pointee(variable).is_some_and(|ty| module.has_decoration(ty, Decoration::Block)),
        Space::TaskPayload | Space::Scratch => false,
        _ => true,
    }
}

impl Uses {
    pub fn new(module: &Module, layouts: &mut Layouts) -> Uses {
        let mut uses = Uses { lowerable: Vec::new(), indexed: FxHashSet::default(), pinned: FxHashSet::default() };
        let mut roots = Table::new(module.id_count(), Id::NONE);
        let insts = select_insts(module, |inst| module.op(inst).effect() != Effect::Debug);
        for inst in module.global_variables().chain(insts.iter().copied()) {
            roots[inst] = match module.op(inst) {
                Op::Variable | Op::ImageTexelPointer => inst,
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => roots[module.arg(inst, 0)],
                _ => Id::NONE,
            };
        }
        let mut seen = FxHashSet::default();
        for user in insts {
            for (position, arg) in module.args(user).enumerate() {
                let Some(root) = roots[arg].some() else { continue };
                // A driver's pass may have added intrinsics to a buffer that still has pointers.
                let is_explicit = module.op(user).is_memory_access() || module.op(user) == Op::BufferSize;
                if is_explicit && module.space_of(root).is_some_and(|it| it.is_bound() || it == Space::PushConstant) {
                    continue;
                }
                if seen.insert(root) {
                    uses.lowerable.push(root);
                }
                if !layouts.can_lower(module, user, position) {
                    uses.pinned.insert(root);
                } else if module.is_access_chain(user)
                    && !module.args(user).skip(1).all(|index| module.is_constant(index))
                {
                    uses.indexed.insert(root);
                }
            }
        }
        // Workgroup blocks lie on top of each other, so they are lowered together or not at all.
        let is_overlaid =
            |&root: &Id| module.space_of(root) == Some(Space::Shared) && is_explicit(module, root, Space::Shared);
        let keep_overlaid = uses.pinned.iter().any(is_overlaid);
        uses.lowerable.retain(|root| !(uses.pinned.contains(root) || keep_overlaid && is_overlaid(root)));
        uses
    }
}

/// Gives each variable a home. Buffers are their own; the other spaces get arrays of words.
pub(super) fn house(module: &mut Module, layouts: &mut Layouts, variables: &[Id]) -> FxHashMap<Id, Home> {
    let mut homes = FxHashMap::default();
    // The memories to declare: the id, the bytes and the tenants of each.
    let mut memories = Vec::new();
    let (mut numbers, mut outgrown) = (FxHashMap::default(), Vec::new());
    for &variable in variables {
        let Some(space) = module.space_of(variable) else { continue };
        let mut home = Home { space, memory: variable, offset: 0, is_explicit: is_explicit(module, variable, space) };
        if space == Space::Image {
            homes.insert(variable, home);
            continue;
        }
        let Some(extent) = layouts.measure_variable(module, variable, space) else { continue };
        if matches!(space, Space::Shared | Space::TaskPayload | Space::Scratch) {
            // Each function has its own scratch memory, and each payload belongs to another entry point.
            let payload = if space == Space::TaskPayload { variable } else { Id::NONE };
            let number = *numbers.entry((space, module.block_of(variable), payload)).or_insert_with(|| {
                // An earlier run may have made this memory, which then moves in first.
                let is_same_memory =
                    |&old: &Id| space != Space::TaskPayload && module.block_of(old) == module.block_of(variable);
                let earlier = memory_of(module, space).filter(is_same_memory);
                let (memory, bytes) = (module.placeholder(), earlier.map_or(0, |old| bytes_of(module, old)));
                outgrown.extend(earlier.map(|old| (old, memory)));
                memories.push((memory, bytes, Vec::from_iter(earlier)));
                memories.len() - 1
            });
            let (memory, bytes, tenants): &mut (Id, u32, Vec<Id>) = &mut memories[number];
            let start: Option<u32> = bytes.checked_next_multiple_of(extent.alignment);
            home =
                Home { memory: *memory, offset: if home.is_explicit { 0 } else { start.unwrap_or(u32::MAX) }, ..home };
            let Some(end) = home.offset.checked_add(extent.bytes) else { continue };
            *bytes = end.max(*bytes);
            tenants.push(variable);
        }
        homes.insert(variable, home);
    }
    for (memory, bytes, tenants) in memories {
        declare_words(module, memory, bytes, &tenants);
    }
    outgrown.into_iter().for_each(|(old, memory)| module.replace(old, memory));
    homes
}

fn declare_words(module: &mut Module, memory: Id, bytes: u32, tenants: &[Id]) {
    let first = tenants[0];
    let storage = StorageClass(module.literal(first, 0));
    let word = module.scalar_type(Scalar::U32);
    let words = module.array_type(word, bytes.div_ceil(4).max(1));
    let pointer = module.pointer_type(storage, words);
    // Only null can initialize workgroup memory.
    let is_zeroed = storage == StorageClass::Workgroup && tenants.iter().any(|&old| module.arg_count(old) > 0);
    let initializer = is_zeroed.then(|| module.zero(words));
    module.redefine(memory, Op::Variable, pointer, initializer.as_slice(), &[storage.0]);
    let name = match storage {
        StorageClass::Function => "scratch",
        StorageClass::Workgroup => "shared",
        _ => "payload",
    };
    module.set_name(memory, name);
    if storage == StorageClass::Function {
        module.before(first).insert(memory);
    } else {
        add_in_place_of(module, memory, &tenants.iter().copied().collect());
    }
}

/// Enters a global variable into the module, and into the entry points that list one of `old`.
pub(super) fn add_in_place_of(module: &mut Module, variable: Id, old: &FxHashSet<Id>) {
    module.globals.push(variable);
    for entry in module.entries.iter_mut().filter(|entry| entry.interface.iter().any(|listed| old.contains(listed))) {
        entry.interface.push(variable);
    }
}

/// The array of words that stands for shared, payload, scratch or constant memory.
pub(super) fn memory_of(module: &Module, space: Space) -> Option<Id> {
    let named = |inst: Id| match module.access(inst) {
        Some(access) if access.space == space => access.variable,
        None if module.op(inst) == Op::EmitMeshTasksEXT && space == Space::TaskPayload => module.get_arg(inst, 3),
        _ => None,
    };
    module.each_function().flat_map(|func| module.func_insts(func)).find_map(named)
}

fn bytes_of(module: &Module, memory: Id) -> u32 {
    module.pointee(memory).and_then(|words| module.part_count(words)).map_or(0, |words| words.saturating_mul(4))
}

pub(in crate::backend) fn size_of(module: &Module, space: Space) -> u32 {
    memory_of(module, space).map_or(0, |memory| bytes_of(module, memory))
}
