//! Splits struct and array variables into one variable for each part that is addressed by a constant.
//!
//! The constant may come behind a run-time index: `registers[vertex][2]` becomes `registers_2[vertex]`.

use std::collections::BTreeMap;

use super::locals::{Local, Locals, Mention, by_local, mentions_of, pointer_of, stays_in_value};
use crate::ir::{Func, Id, Ids, Module, Op};
use crate::semantics::identity::precision;

/// A variable that is also loaded or stored whole is split only if that takes no more accesses than this for each.
const MOST_COPIED_PARTS: u32 = 256;

/// How many run-time indices may come before the constant one.
const DEEPEST_SPLIT: usize = 2;

/// A load or store.
struct Access {
    inst: Id,
    /// The indices that lead into the variable, last index first.
    path: Ids,
    /// The position in `Locals::accesses` of the access that it is, or is a part of.
    order: usize,
}

/// A variable with what mentions it.
struct Piece {
    variable: Id,
    accesses: Vec<Access>,
    declares: Ids,
    /// How many accesses one access to the whole of the original has become on the way here.
    copies: u32,
}

/// Enters the new variables in `locals`. Those that were split count as escaping from then on.
pub(super) fn split_aggregates(module: &mut Module, func: Func, locals: &mut Locals) -> bool {
    let is_wanted = |local: usize| locals.list[local].is_indexed && !locals.list[local].escapes;
    let declares = by_local(&locals.declares, is_wanted);
    let mut pieces = Vec::new();
    // Where each variable is among `pieces`, once it has an access.
    let mut positions = vec![None; locals.list.len()];
    for (order, &Mention { inst, local }) in locals.accesses.iter().enumerate().filter(|at| is_wanted(at.1.local)) {
        let position = *positions[local].get_or_insert_with(|| {
            let declares: Ids = mentions_of(&declares, local).iter().map(|declare| declare.inst).collect();
            pieces.push((local, Piece::new(locals.list[local].variable, declares)));
            pieces.len() as u32 - 1
        });
        let mut path = module.path(pointer_of(module, inst));
        path.reverse();
        pieces[position as usize].1.accesses.push(Access { inst, path, order });
    }
    let has_pointer = |piece: &Piece| module.type_contains(piece.ty(module), |ty| module.op(ty) == Op::TypePointer);
    pieces.retain(|(_, piece)| piece.can_split(module) && !has_pointer(piece));
    if pieces.is_empty() {
        return false;
    }
    let mut was_split = vec![false; locals.list.len()];
    pieces.sort_unstable_by_key(|piece| piece.0);
    pieces.iter().for_each(|&(local, _)| (was_split[local], locals.list[local].escapes) = (true, true));

    let mut added = Vec::new();
    let mut pending: Vec<Piece> = pieces.into_iter().map(|piece| piece.1).collect();
    while let Some(piece) = pending.pop() {
        for part in piece.split(module, func) {
            if part.can_split(module) { pending.push(part) } else { part.register(module, locals, &mut added) }
        }
    }
    locals.remove(module, |local| was_split.get(local) == Some(&true));
    added.sort_by_key(|access| access.0);
    let mut added = added.into_iter().peekable();
    let room = Vec::with_capacity(locals.accesses.len() + added.len());
    for (order, access) in std::mem::replace(&mut locals.accesses, room).into_iter().enumerate() {
        if was_split.get(access.local) != Some(&true) {
            locals.accesses.push(access);
        }
        while let Some((_, part)) = added.next_if(|part| part.0 == order) {
            locals.accesses.push(part);
        }
    }
    true
}

impl Piece {
    fn new(variable: Id, declares: Ids) -> Piece {
        Piece { variable, accesses: Vec::with_capacity(8), declares, copies: 1 }
    }

    fn ty(&self, module: &Module) -> Id {
        module.pointee(self.variable).expect("a local variable has a typed pointer")
    }

    fn can_split(&self, module: &Module) -> bool {
        self.can_split_outermost(module) || self.inner_level(module).is_some()
    }

    /// How many arrays lie around a struct or array that every access enters by a constant index.
    fn inner_level(&self, module: &Module) -> Option<usize> {
        let is_uniform = |value: Id| matches!(module.op(value), Op::ConstantNull | Op::Undef | Op::Unwritten);
        if !self.declares.is_empty() || self.accesses.is_empty() || !module.args(self.variable).all(is_uniform) {
            return None;
        }
        let mut ty = self.ty(module);
        for level in 1..=DEEPEST_SPLIT {
            if module.op(ty) != Op::TypeArray || module.part_count(ty).is_none() {
                return None;
            }
            ty = module.part_type(ty, 0)?;
            let (Op::TypeStruct | Op::TypeArray, Some(count)) = (module.op(ty), module.part_count(ty)) else { break };
            let fits = |access: &Access| {
                let index = access.path.iter().rev().nth(level).and_then(|&index| module.constant_u32(index));
                index.is_some_and(|index| index < count)
            };
            if self.accesses.iter().all(fits) {
                return Some(level);
            }
        }
        None
    }

    fn can_split_outermost(&self, module: &Module) -> bool {
        let ty = self.ty(module);
        let (Op::TypeStruct | Op::TypeArray, Some(count)) = (module.op(ty), module.part_count(ty)) else {
            return false;
        };
        let is_visible = |value: Id| module.is_constant(value) || module.op(value) == Op::Unwritten;
        let fits = |access: &Access| match access.path.last() {
            Some(&index) => module.constant_u32(index).is_some_and(|index| index < count),
            None => count.saturating_mul(self.copies) <= MOST_COPIED_PARTS,
        };
        module.args(self.variable).all(|value| is_visible(value) || module.op(value) == Op::SpecConstantComposite)
            && self.accesses.iter().any(|access| !access.path.is_empty())
            && self.accesses.iter().all(fits)
    }

    fn split(mut self, module: &mut Module, func: Func) -> impl Iterator<Item = Piece> + use<> {
        let ty = self.ty(module);
        let count = module.part_count(ty).unwrap_or(0);
        let level = if self.can_split_outermost(module) { 0 } else { self.inner_level(module).unwrap_or(0) };
        let mut parts = BTreeMap::new();
        for Access { inst, mut path, order } in std::mem::take(&mut self.accesses) {
            let index = path.len().checked_sub(level + 1).and_then(|at| module.constant_u32(path.remove(at)));
            if let Some(index) = index {
                parts.entry(index).or_insert_with(|| self.part(module, func, level, index)).accesses.push(Access {
                    inst,
                    path,
                    order,
                });
                continue;
            }
            let mut loaded = Ids::new();
            for index in 0..count {
                let part = parts.entry(index).or_insert_with(|| self.part(module, func, level, index));
                let mut b = module.before(inst);
                let access = match b.as_store(inst) {
                    Some(store) => {
                        let value = b.extract(store.value, index);
                        b.store(part.variable, value)
                    }
                    None => b.load(part.variable),
                };
                loaded.push(access);
                part.accesses.push(Access { inst: access, path: Ids::new(), order });
                part.copies = self.copies * count;
            }
            match module.op(inst) {
                Op::Load => module.redefine(inst, Op::CompositeConstruct, ty, &loaded, &[]),
                _ => module.remove(inst),
            }
        }
        self.declares.iter().chain([&self.variable]).for_each(|&inst| module.remove(inst));
        parts.into_values()
    }

    fn part(&self, module: &mut Module, func: Func, level: usize, index: u32) -> Piece {
        let ty = type_of_part(module, self.ty(module), level, index).expect("the index is in range");
        let whole = module.args(self.variable).next();
        let initializer = whole.map(|whole| match module.op(whole) {
            Op::ConstantComposite | Op::SpecConstantComposite => module.arg(whole, index as usize),
            Op::Unwritten => module.unwritten(ty),
            _ => module.zero(ty),
        });
        let variable = module.add_local(func, ty, initializer.filter(|&value| module.op(value) != Op::Undef));
        module.set_flags(variable, precision(module, self.variable));
        module.copy_name(self.variable, variable);
        let declare = |&whole: &Id| {
            let (copy, mut args) = (module.duplicate(whole), module.arg_list(whole));
            args[1] = variable;
            args.push(module.uint(index));
            module.set_args(copy, &args);
            module.before(whole).insert(copy);
            copy
        };
        Piece::new(variable, self.declares.iter().map(declare).collect())
    }

    /// Points the accesses at the variable, and enters it in the lists. New accesses go to `added`, with their order.
    fn register(self, module: &mut Module, locals: &mut Locals, added: &mut Vec<(usize, Mention)>) {
        let (local, mut is_indexed) = (locals.list.len(), false);
        let ty = self.ty(module);
        for Access { inst, mut path, order } in self.accesses {
            path.reverse();
            let pointer = module.before(inst).access_chain(self.variable, &path);
            module.set_arg(inst, 0, pointer);
            match &mut locals.accesses[order] {
                original if original.inst == inst => original.local = local,
                _ => added.push((order, Mention { inst, local })),
            }
            if pointer != self.variable {
                locals.pointers.push(Mention { inst: pointer, local });
                is_indexed |= !stays_in_value(module, pointer);
            }
        }
        locals.declares.extend(self.declares.into_iter().map(|inst| Mention { inst, local }));
        locals.list.push(Local::new(self.variable, ty));
        locals.list[local].is_indexed = is_indexed;
    }
}

/// The type of a part that lies within `level` arrays, with those arrays around it.
fn type_of_part(module: &mut Module, whole: Id, level: usize, index: u32) -> Option<Id> {
    if level == 0 {
        return module.part_type(whole, index);
    }
    let element = type_of_part(module, module.part_type(whole, 0)?, level - 1, index)?;
    Some(module.array_type(element, module.part_count(whole)?))
}
