//! Finds how a function uses its variables, and settles on the way what needs no look at its control flow.
//!
//! Most variables of unoptimized code are temporaries, which are read only in the block that writes them. Their loads
//! get the stored value at once, and a variable that is then never read goes with its stores.

use crate::analysis::{FunctionTable, dense_length};
use crate::ir::{Block, CopyMemory, Effect, Func, Id, Module, Op};
use crate::semantics::identity::replace_or_copy;

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub variable: Id,
    pub ty: Id,
    /// Its address is used by something other than plain loads and stores.
    pub escapes: bool,
    /// An access chain picks a part that an SSA value cannot stand for: anything but a lane or a fixed column.
    pub is_indexed: bool,
    /// A load or a debugger is left that looks into it.
    is_read: bool,
    /// The value that the latest store gave the whole of it, and that store's block.
    latest: (Id, Block),
}

impl Local {
    pub fn new(variable: Id, ty: Id) -> Local {
        Local { variable, ty, escapes: false, is_indexed: false, is_read: false, latest: (Id::NONE, Block::NONE) }
    }
}

/// An instruction, and the position in `Locals::list` of the variable that it is about.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub inst: Id,
    pub local: usize,
}

#[derive(Default)]
pub(super) struct Locals {
    pub list: Vec<Local>,
    /// Loads and stores, in the order of the function.
    pub accesses: Vec<Mention>,
    /// Access chains and copies of pointers.
    pub pointers: Vec<Mention>,
    pub declares: Vec<Mention>,
    /// Whether finding all this has changed the function.
    pub changed: bool,
}

/// For each pointer into a variable, one more than the position of that in `Locals::list`.
type Owners = FunctionTable<u32>;

#[inline]
fn owner(owners: &Owners, pointer: Id) -> Option<usize> {
    (owners[pointer] as usize).checked_sub(1)
}

impl Locals {
    pub fn new(module: &mut Module, func: Func) -> Locals {
        let ids = dense_length(module, func);
        let mut locals =
            Locals { accesses: Vec::with_capacity(ids / 2), list: Vec::with_capacity(ids / 8), ..Locals::default() };
        let mut owners = Owners::with_dense(ids, 0);
        for position in 0..module.blocks(func).len() {
            let block = module.blocks(func)[position];
            let mut cursor = module.first(block);
            while let Some(inst) = cursor {
                cursor = module.next(inst);
                match module.op(inst) {
                    op if op.is_plain_arithmetic() => {}
                    Op::Load if !module.is_volatile(inst) => locals.load(module, &owners, inst),
                    Op::Store if !module.is_volatile(inst) => locals.store(module, &owners, inst),
                    _ => cursor = locals.other(module, &mut owners, inst).or(cursor),
                }
            }
        }
        locals.remove_unread(module);
        locals
    }

    #[inline]
    fn load(&mut self, module: &mut Module, owners: &Owners, inst: Id) {
        let pointer = pointer_of(module, inst);
        let Some(local) = owner(owners, pointer) else { return };
        let Local { variable, escapes, latest: (value, block), is_read, .. } = &mut self.list[local];
        if pointer == *variable && *block == module.block_of(inst) && !*escapes {
            replace_or_copy(module, inst, *value);
            self.changed = true;
        } else {
            *is_read = true;
            self.accesses.push(Mention { inst, local });
        }
    }

    #[inline]
    fn store(&mut self, module: &Module, owners: &Owners, inst: Id) {
        let [pointer, value] = module.operands(inst);
        if let Some(local) = owner(owners, value) {
            self.list[local].escapes = true;
        }
        let Some(local) = owner(owners, pointer) else { return };
        let Local { variable, latest, .. } = &mut self.list[local];
        *latest = (value, if pointer == *variable { module.block_of(inst) } else { Block::NONE });
        self.accesses.push(Mention { inst, local });
    }

    /// Returns where to go on, if it has put other instructions in the place of this one.
    #[inline]
    fn other(&mut self, module: &mut Module, owners: &mut Owners, inst: Id) -> Option<Id> {
        let op = module.op(inst);
        if op == Op::Variable {
            self.list.push(Local::new(inst, module.pointee(inst)?));
            owners[inst] = self.list.len() as u32;
            return None;
        }
        let first = module.args(inst).position(|arg| owners[arg] != 0)?;
        for index in first..module.arg_count(inst) {
            let pointer = module.arg(inst, index);
            let Some(local) = owner(owners, pointer) else { continue };
            match op {
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject if index == 0 => {
                    owners[inst] = owners[pointer];
                    self.pointers.push(Mention { inst, local });
                    let local = &mut self.list[local];
                    local.is_indexed = local.is_indexed || !stays_in_value(module, inst);
                }
                Op::CopyMemory if module.is_plain_copy(inst) => {
                    let CopyMemory { target, source } = module.as_copy_memory(inst)?;
                    let mut b = module.before(inst);
                    let value = b.load(source);
                    module.redefine(inst, Op::Store, Id::NONE, &[target, value], &[]);
                    self.changed = true;
                    return Some(value);
                }
                Op::Modf | Op::Frexp if index == 1 && module.pointee(pointer).is_some() => {
                    self.changed = true;
                    return Some(return_both_parts(module, inst));
                }
                Op::DebugDeclare if index == 1 && module.op(pointer) == Op::Variable => {
                    self.list[local].is_read = true;
                    self.declares.push(Mention { inst, local })
                }
                _ => self.list[local].escapes |= op.effect() != Effect::Debug,
            }
        }
        None
    }

    /// Those that go count as escaping from then on.
    fn remove_unread(&mut self, module: &mut Module) {
        let list = &mut self.list;
        for mentions in [&mut self.accesses, &mut self.pointers] {
            mentions.retain(|mention| {
                let stays = list[mention.local].is_read || list[mention.local].escapes;
                if !stays {
                    module.remove(mention.inst);
                }
                stays
            });
        }
        for local in list.iter_mut().filter(|local| !local.is_read && !local.escapes) {
            module.remove(local.variable);
            (local.escapes, self.changed) = (true, true);
        }
    }

    /// Removes the chosen variables and the pointers into them.
    pub fn remove(&self, module: &mut Module, is_chosen: impl Fn(usize) -> bool) {
        for mention in self.pointers.iter().chain(&self.declares).filter(|mention| is_chosen(mention.local)) {
            module.remove(mention.inst);
        }
        (0..self.list.len())
            .filter(|&local| is_chosen(local))
            .for_each(|local| module.remove(self.list[local].variable));
    }
}

/// Turns a `Modf` or `Frexp` that writes through a pointer into its struct form and a store. Returns the former.
fn return_both_parts(module: &mut Module, inst: Id) -> Id {
    let (ty, [operand, pointer]) = (module.ty(inst), module.operands(inst));
    let op = if module.op(inst) == Op::Modf { Op::ModfStruct } else { Op::FrexpStruct };
    let pair = module.intern(Op::TypeStruct, Id::NONE, &[ty, module.pointee(pointer).unwrap_or(ty)], &[]);
    let mut b = module.before(inst);
    let both = b.emit(op, pair, &[operand], &[]);
    let second = b.extract(both, 1);
    b.store(pointer, second);
    module.redefine(inst, Op::CompositeExtract, ty, &[both], &[0]);
    both
}

/// Groups mentions by variable, keeping their order.
pub(super) fn by_local(mentions: &[Mention], is_wanted: impl Fn(usize) -> bool) -> Vec<Mention> {
    let mut wanted: Vec<Mention> = mentions.iter().copied().filter(|mention| is_wanted(mention.local)).collect();
    wanted.sort_by_key(|mention| mention.local);
    wanted
}

/// The mentions of one variable in a list that `by_local` made.
pub(super) fn mentions_of(grouped: &[Mention], local: usize) -> &[Mention] {
    let rest = &grouped[grouped.partition_point(|mention| mention.local < local)..];
    &rest[..rest.partition_point(|mention| mention.local == local)]
}

/// Whether an access chain, or a copy of a pointer, picks a part that an SSA value can stand for.
pub(super) fn stays_in_value(module: &Module, pointer: Id) -> bool {
    let step = |ty: Id, index: Id| {
        let fits = |index: u64| Some(index) < module.part_count(ty).map(u64::from);
        match (module.op(ty), module.constant_bits(index)) {
            (Op::TypeVector, None) => module.part_type(ty, 0),
            (Op::TypeVector | Op::TypeMatrix, Some(index)) if fits(index) => module.part_type(ty, 0),
            _ => None,
        }
    };
    module.as_chain(pointer).is_none_or(|chain| {
        module.pointee(chain.base).and_then(|ty| chain.indices(module).try_fold(ty, step)).is_some()
    })
}

/// The pointer of a load or a store, which both have it first.
#[inline]
pub(super) fn pointer_of(module: &Module, access: Id) -> Id {
    let [pointer] = module.operands(access);
    pointer
}
