//! Copies the types and decorations of a block from one module into another.

use rustc_hash::FxHashMap;

use crate::ir::{Annotation, Decoration, Form, Id, Ids, Module, Op};

/// Deeper types are not copied.
const DEEPEST_TYPE: u32 = 16;

pub(super) fn can_copy(module: &Module, ty: Id) -> bool {
    let is_plain = module.annotations(ty).iter().all(|found| matches!(found.form, Form::Literals | Form::MemberName));
    let mut budget: u32 = 1024;
    let is_foreign = |part: Id| {
        budget = budget.saturating_sub(1);
        let is_composite = matches!(module.op(part), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix)
            && module.part_count(part).is_some();
        budget == 0 || !is_composite && module.scalar(part).is_none_or(|scalar| scalar.bits != 32)
    };
    is_plain && !module.type_contains(ty, is_foreign) && is_shallow(module, ty)
}

/// Whether a type, which has few parts, is no deeper than `DEEPEST_TYPE`.
fn is_shallow(module: &Module, ty: Id) -> bool {
    let mut level: Ids = smallvec::smallvec![ty];
    for _ in 0..DEEPEST_TYPE {
        level = level.iter().flat_map(|&ty| module.args(ty)).filter(|&part| module.op(part).is_type()).collect();
        level.sort_unstable();
        level.dedup();
    }
    level.is_empty()
}

pub(super) struct Copier<'a> {
    source: &'a Module,
    copies: FxHashMap<Id, Id>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Module) -> Copier<'a> {
        Copier { source, copies: FxHashMap::default() }
    }

    pub fn copy_type(&mut self, module: &mut Module, ty: Id) -> Id {
        let source = self.source;
        if let Some(&copy) = self.copies.get(&ty) {
            return copy;
        }
        let mut args = Ids::new();
        for arg in source.args(ty) {
            args.push(match source.constant_u32(arg) {
                Some(length) => module.uint(length),
                None => self.copy_type(module, arg),
            });
        }
        let copy = match source.op(ty) {
            op @ (Op::TypeStruct | Op::TypeArray) => {
                let copy = module.add_global(op, Id::NONE, &args, &[]);
                self.copy_annotations(module, ty, copy, |member| member);
                copy
            }
            op => module.intern(op, Id::NONE, &args, source.literals(ty)),
        };
        self.copies.insert(ty, copy);
        copy
    }

    /// `renumber` gives the member that each annotation goes to. Those for which it gives `Some(u32::MAX)` are left out.
    pub fn copy_annotations(
        &self,
        module: &mut Module,
        from: Id,
        to: Id,
        renumber: impl Fn(Option<u32>) -> Option<u32>,
    ) {
        if let (Some(name), None) = (self.source.name_words(from), renumber(None)) {
            module.set_name_words(to, name.iter().copied());
        }
        for annotation in self.source.annotations(from).iter().filter(|found| renumber(found.member) != Some(u32::MAX))
        {
            let member = renumber(annotation.member);
            match (annotation.form, member) {
                (Form::MemberName, Some(member)) => {
                    module.set_member_name(to, member, self.source.pooled_text(annotation.value()).iter().copied())
                }
                (Form::Literals, _) => module.annotate(to, Annotation { member, ..annotation.clone() }),
                _ => {}
            }
        }
    }

    /// Adds a member to a block, in the order of the offsets, which translators to source code rely on.
    pub fn insert_member(&mut self, module: &mut Module, block: Id, from: Id, member: u32) {
        let ty = self.copy_type(module, self.source.arg(from, member as usize));
        let offset = self.source.member_decoration(from, member, Decoration::Offset);
        let is_before = |&old: &u32| module.member_decoration(block, old, Decoration::Offset) < offset;
        let position = (0..module.arg_count(block) as u32).take_while(is_before).count() as u32;
        let mut members = module.arg_list(block);
        members.insert(position as usize, ty);
        module.set_args(block, &members);
        module.retain_annotations(block, |found| {
            found.member = found.member.map(|old| old + u32::from(old >= position));
            true
        });
        self.copy_annotations(module, from, block, |old| Some(if old == Some(member) { position } else { u32::MAX }));
        for chain in module.functions().into_iter().flat_map(|func| module.func_insts(func)).collect::<Vec<Id>>() {
            let into_block = module.as_chain(chain).filter(|found| module.pointee(found.base) == Some(block));
            let Some(index) = into_block.and_then(|found| found.indices(module).next()) else { continue };
            if let Some(old) = module.constant_u32(index) {
                let new = module.constant_like(index, (old + u32::from(old >= position)).into());
                module.set_arg(chain, 1, new);
            }
        }
    }
}
