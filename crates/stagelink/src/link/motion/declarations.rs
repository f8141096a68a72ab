//! Finds or makes, in one stage, the declaration through which it can load another stage's uniform.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::footprint::Footprint;
use super::resources::{Address, Buffer, Path, RUN_TIME, Reach, buffer_of, bytes_at};
use crate::ir::{Annotation, Decoration, Form, Func, Id, Ids, Module, Op, Scalar, StorageClass};
use crate::link::{Options, Target};

/// Deeper types are not copied.
const DEEPEST_TYPE: u32 = 16;

/// A stage as a place to load uniforms in.
#[derive(Clone, Copy)]
pub(super) struct Host<'a> {
    pub entry: usize,
    /// What it touched before linking.
    pub footprint: &'a Footprint,
    pub options: &'a Options,
}

impl Host<'_> {
    /// Its variables for a buffer. An entry point can use only one block of push constants.
    fn candidates(&self, module: &Module, buffer: Buffer) -> Ids {
        let used: Ids = self.footprint.variables_of(buffer).collect();
        let declared =
            module.global_variables().filter(|id: &Id| !used.contains(id) && buffer_of(module, *id) == Some(buffer));
        match buffer {
            Buffer::PushConstants if !used.is_empty() => used,
            Buffer::PushConstants => declared.take(1).collect(),
            Buffer::Binding { is_storage: true, .. } => used,
            Buffer::Binding { .. } => used.iter().copied().chain(declared).collect(),
        }
    }

    /// Whether it is plain, without a look at offsets, that it may load nothing of what a pointer of `source` leads into.
    pub fn ignores(&self, source: &Module, pointer: Id) -> bool {
        let is_used = |buffer: Buffer| self.footprint.uses(buffer);
        !self.options.move_resources && !buffer_of(source, source.root(pointer)).is_some_and(is_used)
    }

    /// The variable that declares a scalar, and the way to it.
    pub fn find(&self, module: &Module, address: &Address, scalar: Scalar) -> Option<(Id, Path)> {
        let within = |variable: Id| Some((variable, address.path_in(module, variable, scalar)?));
        let mut used = self.footprint.variables_of(address.buffer);
        used.find_map(within).or_else(|| self.candidates(module, address.buffer).into_iter().find_map(within))
    }

    /// Whether it may load all that `path` leads to.
    pub fn may_load(&self, module: &Module, address: &Address, variable: Id, path: &[u32]) -> bool {
        let path = path.iter().map(|&index: &u32| (index != RUN_TIME).then_some(index));
        let bytes: Option<Range<u32>> =
            if address.buffer == Buffer::PushConstants { bytes_at(module, variable, path) } else { Some(0..0) };
        self.options.move_resources
            || bytes.is_some_and(|bytes: Range<u32>| self.footprint.covers(address.buffer, &bytes))
    }

    /// Whether it can load what `source` loads through `variable`.
    pub fn reach(
        &self,
        module: &Module,
        address: &Address,
        scalar: Scalar,
        (source, variable): (&Module, Id),
    ) -> Reach {
        match self.find(module, address, scalar) {
            Some((found, path)) if self.may_load(module, address, found, &path) => Reach::Allowed,
            None if !self.can_import(module, address, scalar, source, variable) => Reach::Never,
            _ if self.options.move_resources => Reach::Allowed,
            _ => Reach::NeedsFlag,
        }
    }

    fn can_import(&self, module: &Module, address: &Address, scalar: Scalar, source: &Module, variable: Id) -> bool {
        let existing: Ids = self.candidates(module, address.buffer);
        let has_room: bool = match address.buffer {
            Buffer::PushConstants => match existing.first() {
                Some(&block) => address
                    .path_in(source, variable, scalar)
                    .is_some_and(|path: Path| fits_beside(module, block, source, variable, path[0])),
                None => !module
                    .global_variables()
                    .any(|id: Id| module.storage_class(id) == Some(StorageClass::PushConstant)),
            },
            // Translators and OpenGL take only one declaration of a binding.
            Buffer::Binding { is_storage, .. } => {
                !is_storage && (existing.is_empty() || matches!(self.options.target, Target::Vulkan | Target::Scalar))
            }
        };
        has_room
            && address.path_in(source, variable, scalar).is_some()
            && source.pointee(variable).is_some_and(|ty: Id| can_copy(source, ty, DEEPEST_TYPE))
    }

    /// Declares a scalar that `find` does not find. Returns whether it could.
    pub fn import(
        &self,
        module: &mut Module,
        address: &Address,
        scalar: Scalar,
        (source, variable): (&Module, Id),
    ) -> bool {
        if !self.can_import(module, address, scalar, source, variable) {
            return false;
        }
        let block: Id = source.pointee(variable).expect("a buffer has a block type");
        let mut copier: Copier<'_> = Copier { source, copies: FxHashMap::default() };
        if let (Buffer::PushConstants, Some(&existing)) =
            (address.buffer, self.candidates(module, address.buffer).first())
        {
            let member: u32 = address.path_in(source, variable, scalar).expect("`reach` found it")[0];
            copier.insert_member(module, module.pointee(existing).expect("a buffer has a block type"), block, member);
            return true;
        }
        let ty: Id = copier.copy_type(module, block);
        let copy: Id =
            module.add_variable(self.entry, source.storage_class(variable).expect("a variable is a pointer"), ty);
        copier.copy_annotations(module, variable, copy, |member: Option<u32>| member);
        true
    }
}

fn can_copy(module: &Module, ty: Id, depth: u32) -> bool {
    let is_plain: bool =
        module.annotations(ty).iter().all(|found: &Annotation| matches!(found.form, Form::Literals | Form::MemberName));
    let mut budget: u32 = 1024;
    let is_foreign = |part: Id| {
        budget = budget.saturating_sub(1);
        let is_composite: bool = matches!(module.op(part), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix)
            && module.part_count(part).is_some();
        budget == 0 || !is_composite && module.scalar(part).is_none_or(|scalar: Scalar| scalar.bits != 32)
    };
    is_plain && !module.type_contains(ty, is_foreign) && is_shallow(module, ty, depth)
}

/// Whether a type, which has few parts, is no deeper than `depth`.
fn is_shallow(module: &Module, ty: Id, depth: u32) -> bool {
    let mut level: Ids = smallvec::smallvec![ty];
    for _ in 0..depth {
        level =
            level.iter().flat_map(|&ty: &Id| module.args(ty)).filter(|&part: &Id| module.op(part).is_type()).collect();
        level.sort_unstable();
        level.dedup();
    }
    level.is_empty()
}

/// Whether a member of another stage's push constants can join this block: it lies clear of all that the block has,
/// and no value has the block's type.
fn fits_beside(module: &Module, block: Id, source: &Module, variable: Id, member: u32) -> bool {
    // Nothing may lie in the padding that rounds an array or a struct up.
    let padded = |module: &Module, variable: Id, member: u32| {
        let is_rounded: bool = module
            .pointee(variable)
            .and_then(|ty: Id| module.part_type(ty, member))
            .is_some_and(|ty: Id| module.scalar(ty).is_none());
        bytes_at(module, variable, [Some(member)].into_iter())
            .map(|bytes: Range<u32>| bytes.start..bytes.end.next_multiple_of(if is_rounded { 16 } else { 1 }))
    };
    let (Some(ty), Some(new)) = (module.pointee(block), padded(source, variable, member)) else { return false };
    let is_clear = |old: u32| {
        padded(module, block, old).is_some_and(|old: Range<u32>| old.end <= new.start || new.end <= old.start)
    };
    let has_block_type = |id: Id| {
        module.ty(id) == ty
            || module.op(id) != Op::TypePointer && module.op(id).is_type() && module.args(id).any(|arg: Id| arg == ty)
            || id != block && module.pointee(id) == Some(ty)
    };
    (0..module.arg_count(ty) as u32).all(is_clear)
        && !(1..module.id_count() as u32).map(Id).filter(|&id: &Id| !module.is_removed(id)).any(has_block_type)
}

struct Copier<'a> {
    source: &'a Module,
    copies: FxHashMap<Id, Id>,
}

impl Copier<'_> {
    fn copy_type(&mut self, module: &mut Module, ty: Id) -> Id {
        let source: &Module = self.source;
        if let Some(&copy) = self.copies.get(&ty) {
            return copy;
        }
        let mut args: Ids = Ids::new();
        for arg in source.args(ty) {
            args.push(match source.constant_u32(arg) {
                Some(length) => module.uint(length),
                None => self.copy_type(module, arg),
            });
        }
        let copy: Id = match source.op(ty) {
            op @ (Op::TypeStruct | Op::TypeArray) => {
                let copy: Id = module.add_global(op, Id::NONE, &args, &[]);
                self.copy_annotations(module, ty, copy, |member: Option<u32>| member);
                copy
            }
            op => module.intern(op, Id::NONE, &args, source.literals(ty)),
        };
        self.copies.insert(ty, copy);
        copy
    }

    /// `place` gives the member that each annotation goes to. Those for which it gives `Some(u32::MAX)` are left out.
    fn copy_annotations(&self, module: &mut Module, from: Id, to: Id, place: impl Fn(Option<u32>) -> Option<u32>) {
        if let (Some(name), None) = (self.source.name_words(from), place(None)) {
            module.set_name_words(to, name.iter().copied());
        }
        for annotation in
            self.source.annotations(from).iter().filter(|found: &&Annotation| place(found.member) != Some(u32::MAX))
        {
            let member: Option<u32> = place(annotation.member);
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
    fn insert_member(&mut self, module: &mut Module, block: Id, from: Id, member: u32) {
        let ty: Id = self.copy_type(module, self.source.arg(from, member as usize));
        let offset: Option<u32> = self.source.member_decoration(from, member, Decoration::Offset);
        let is_before = |&old: &u32| module.member_decoration(block, old, Decoration::Offset) < offset;
        let position: u32 = (0..module.arg_count(block) as u32).take_while(is_before).count() as u32;
        let mut members: Ids = module.arg_list(block);
        members.insert(position as usize, ty);
        module.set_args(block, &members);
        module.retain_annotations(block, |found: &mut Annotation| {
            found.member = found.member.map(|old: u32| old + u32::from(old >= position));
            true
        });
        self.copy_annotations(module, from, block, |old: Option<u32>| {
            Some(if old == Some(member) { position } else { u32::MAX })
        });
        for chain in module.functions().into_iter().flat_map(|func: Func| module.func_insts(func)).collect::<Vec<Id>>()
        {
            let enters_block: bool =
                module.is_access_chain(chain) && module.pointee(module.arg(chain, 0)) == Some(block);
            let member: Option<Id> = module.args(chain).nth(1).filter(|_| enters_block);
            if let Some(old) = member.and_then(|index: Id| module.constant_u32(index)) {
                let new: Id = module.constant_like(module.arg(chain, 1), (old + u32::from(old >= position)).into());
                module.set_arg(chain, 1, new);
            }
        }
    }
}
