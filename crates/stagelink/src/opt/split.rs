//! Splits struct and array variables into one variable for each part that is addressed by a constant.

use std::collections::BTreeMap;

use super::locals::{Locals, Mention, by_local, mentions_of};
use crate::ir::{Builder, Flags, Func, Id, Ids, Module, Op};

/// A variable that is also loaded or stored whole is split only if that takes no more accesses than this for each.
const MOST_COPIED_PARTS: u32 = 256;

/// A variable with its loads and stores, each with the indices that lead into it, last index first.
struct Piece {
    variable: Id,
    accesses: Vec<(Id, Ids)>,
    declares: Ids,
    /// How many accesses one access to the whole of the original has become on the way here.
    copies: u32,
}

pub(super) fn split_aggregates(module: &mut Module, func: Func, locals: &Locals) -> bool {
    let is_wanted = |local: usize| locals.list[local].is_indexed && !locals.list[local].escapes;
    let (accesses, declares): (Vec<Mention>, Vec<Mention>) =
        (by_local(&locals.accesses, is_wanted), by_local(&locals.declares, is_wanted));
    let mut was_split: Vec<bool> = vec![false; locals.list.len()];
    let mut pending: Vec<Piece> = Vec::new();
    for group in accesses.chunk_by(|left: &Mention, right: &Mention| left.local == right.local) {
        let local: usize = group[0].local;
        let reversed_path = |inst: Id| module.path(module.arg(inst, 0)).into_iter().rev().collect();
        let piece: Piece = Piece {
            variable: locals.list[local].variable,
            accesses: group.iter().map(|access: &Mention| (access.inst, reversed_path(access.inst))).collect(),
            declares: mentions_of(&declares, local).iter().map(|declare: &Mention| declare.inst).collect(),
            copies: 1,
        };
        let has_pointer: bool = module.type_contains(locals.list[local].ty, |ty: Id| module.op(ty) == Op::TypePointer);
        if !has_pointer && piece.can_split(module) {
            was_split[local] = true;
            pending.push(piece);
        }
    }
    let changed: bool = !pending.is_empty();
    while let Some(piece) = pending.pop() {
        for part in piece.split(module, func) {
            if part.can_split(module) { pending.push(part) } else { part.settle(module) }
        }
    }
    locals.remove(module, |local: usize| was_split[local]);
    changed
}

impl Piece {
    fn ty(&self, module: &Module) -> Id {
        module.pointee(self.variable).expect("a local variable has a typed pointer")
    }

    fn can_split(&self, module: &Module) -> bool {
        let ty: Id = self.ty(module);
        let (Op::TypeStruct | Op::TypeArray, Some(count)) = (module.op(ty), module.part_count(ty)) else {
            return false;
        };
        let is_visible = |value: Id| module.is_constant(value) || module.op(value) == Op::Unwritten;
        let fits = |(_, path): &(Id, Ids)| match path.last() {
            Some(&index) => module.constant_u32(index).is_some_and(|index: u32| index < count),
            None => count.saturating_mul(self.copies) <= MOST_COPIED_PARTS,
        };
        module.args(self.variable).all(|value: Id| is_visible(value) || module.op(value) == Op::SpecConstantComposite)
            && self.accesses.iter().any(|(_, path)| !path.is_empty())
            && self.accesses.iter().all(fits)
    }

    fn split(mut self, module: &mut Module, func: Func) -> impl Iterator<Item = Piece> + use<> {
        let ty: Id = self.ty(module);
        let count: u32 = module.part_count(ty).unwrap_or(0);
        let mut parts: BTreeMap<u32, Piece> = BTreeMap::new();
        for (inst, mut path) in std::mem::take(&mut self.accesses) {
            if let Some(index) = path.pop().and_then(|index: Id| module.constant_u32(index)) {
                parts.entry(index).or_insert_with(|| self.part(module, func, index)).accesses.push((inst, path));
                continue;
            }
            let mut loaded: Ids = Ids::new();
            for index in 0..count {
                let part: &mut Piece = parts.entry(index).or_insert_with(|| self.part(module, func, index));
                let mut b: Builder<'_> = module.before(inst);
                let access: Id = if b.op(inst) == Op::Load {
                    b.load(part.variable)
                } else {
                    let whole: Id = b.arg(inst, 1);
                    let value: Id = b.extract(whole, index);
                    b.store(part.variable, value)
                };
                loaded.push(access);
                part.accesses.push((access, Ids::new()));
                part.copies = self.copies * count;
            }
            match module.op(inst) {
                Op::Load => module.redefine(inst, Op::CompositeConstruct, ty, &loaded, &[]),
                _ => module.remove(inst),
            }
        }
        self.declares.iter().chain([&self.variable]).for_each(|&inst: &Id| module.remove(inst));
        parts.into_values()
    }

    fn part(&self, module: &mut Module, func: Func, index: u32) -> Piece {
        let ty: Id = module.part_type(self.ty(module), index).expect("the index is in range");
        let whole: Option<Id> = module.args(self.variable).next();
        let initializer: Option<Id> = whole.map(|whole: Id| match module.op(whole) {
            Op::ConstantComposite | Op::SpecConstantComposite => module.arg(whole, index as usize),
            Op::Unwritten => module.unwritten(ty),
            _ => module.zero(ty),
        });
        let variable: Id = module.add_local(func, ty, initializer.filter(|&value: &Id| module.op(value) != Op::Undef));
        module.set_flags(variable, module.flags(self.variable) & Flags::RELAXED);
        module.copy_name(self.variable, variable);
        let declare = |&whole: &Id| {
            let (copy, mut args): (Id, Ids) = (module.duplicate(whole), module.arg_list(whole));
            args[1] = variable;
            args.push(module.uint(index));
            module.set_args(copy, &args);
            module.before(whole).insert(copy);
            copy
        };
        Piece { variable, accesses: Vec::new(), declares: self.declares.iter().map(declare).collect(), copies: 1 }
    }

    /// Points the accesses at the variable.
    fn settle(self, module: &mut Module) {
        for (inst, mut path) in self.accesses {
            path.reverse();
            let pointer: Id = module.before(inst).access_chain(self.variable, &path);
            module.set_arg(inst, 0, pointer);
        }
    }
}
