//! Finds or makes, in one stage, the declaration through which it can load another stage's uniform.

use std::ops::Range;

use smallvec::SmallVec;

use super::copy::{Copier, can_copy};
use super::footprint::Footprint;
use super::resources::{Address, Buffer, Path, RUN_TIME, Reach, buffer_of, bytes_at};
use crate::Stage;
use crate::ir::{Id, Ids, Module, Op, Scalar, StorageClass};
use crate::link::Options;
use crate::report::Resource;
use crate::semantics::bindings::contradict;

/// The uniforms that one stage declares and may load.
#[derive(Clone, Copy)]
pub(super) struct UniformScope<'a> {
    pub entry: usize,
    pub stage: Stage,
    /// What it touched before linking.
    pub footprint: &'a Footprint,
    pub options: &'a Options,
}

/// The stage on the other side of a boundary, which may be able to load this one's uniforms.
pub(super) struct Neighbour<'a> {
    module: &'a Module,
    pub scope: UniformScope<'a>,
    /// The variables that were asked about, each with whether the neighbour means another buffer by its binding.
    contradictions: SmallVec<[(Id, bool); 4]>,
}

impl<'a> Neighbour<'a> {
    pub fn new(module: &'a Module, scope: UniformScope<'a>) -> Neighbour<'a> {
        Neighbour { module, scope, contradictions: SmallVec::new() }
    }

    /// Whether it can load what `source` loads through `variable`.
    pub fn reach(&mut self, address: &Address, scalar: Scalar, (source, variable): (&Module, Id)) -> Reach {
        let reach = self.scope.reach(self.module, address, scalar, (source, variable));
        if reach == Reach::Never || address.buffer == Buffer::PushConstants {
            return reach;
        }
        if !self.contradictions.iter().any(|known| known.0 == variable) {
            let candidates = self.scope.candidates(self.module, address.buffer);
            let differs = candidates.iter().any(|&own| contradict((self.module, own), (source, variable)));
            self.contradictions.push((variable, differs));
        }
        if self.contradictions.contains(&(variable, true)) { Reach::Never } else { reach }
    }
}

impl UniformScope<'_> {
    /// Its variables for a buffer. An entry point can use, or even list, only one block of push constants.
    fn candidates(&self, module: &Module, buffer: Buffer) -> Ids {
        let used: Ids = self.footprint.variables_of(buffer).collect();
        let declared =
            module.global_variables().filter(|id| !used.contains(id) && buffer_of(module, *id) == Some(buffer));
        match buffer {
            Buffer::PushConstants if !used.is_empty() => used,
            Buffer::PushConstants => {
                let is_unlisted = |id: &Id| !module.entries[self.entry].interface.contains(id);
                declared.min_by_key(is_unlisted).into_iter().collect()
            }
            Buffer::Binding { is_storage: true, .. } => used,
            Buffer::Binding { .. } => used.iter().copied().chain(declared).collect(),
        }
    }

    /// Whether it is plain, without a look at offsets, that it may load nothing of what a `Load` of `source` reads from.
    pub fn ignores(&self, source: &Module, load: Id) -> bool {
        let is_used = |buffer: Buffer| self.footprint.uses(buffer) || self.sees(buffer, 0..0);
        let buffer = source.as_load(load).and_then(|load| buffer_of(source, source.root(load.pointer)));
        !self.options.move_resources && !buffer.is_some_and(is_used)
    }

    /// The variable that declares a scalar, and the way to it.
    pub fn find(&self, module: &Module, address: &Address, scalar: Scalar) -> Option<(Id, Path)> {
        let within = |variable: Id| Some((variable, address.path_in(module, variable, scalar)?));
        let mut used = self.footprint.variables_of(address.buffer);
        used.find_map(within).or_else(|| self.candidates(module, address.buffer).into_iter().find_map(within))
    }

    /// Whether it may load all that `path` leads to.
    pub fn may_load(&self, module: &Module, address: &Address, variable: Id, path: &[u32]) -> bool {
        let path = path.iter().map(|&index| (index != RUN_TIME).then_some(index));
        let bytes = if address.buffer == Buffer::PushConstants { bytes_at(module, variable, path) } else { Some(0..0) };
        self.options.move_resources
            || bytes.is_some_and(|bytes| self.footprint.covers(address.buffer, &bytes))
            || self.sees_block(module, address.buffer, variable)
    }

    /// Whether the layout is known to let it see a binding, or these bytes of the push constants.
    fn sees(&self, buffer: Buffer, bytes: Range<u32>) -> bool {
        let resource = match buffer {
            Buffer::Binding { set, binding, .. } => Resource::Binding { set, binding },
            Buffer::PushConstants => Resource::PushConstants { bytes },
        };
        self.options.shows(self.stage, &resource)
    }

    fn sees_member(&self, module: &Module, variable: Id, member: u32) -> bool {
        let bytes = bytes_at(module, variable, [Some(member)].into_iter());
        bytes.is_some_and(|bytes| self.sees(Buffer::PushConstants, bytes))
    }

    /// A block of push constants must lie in the stage's range as a whole, whatever is loaded from it.
    fn sees_block(&self, module: &Module, buffer: Buffer, variable: Id) -> bool {
        let mut members = 0..module.pointee(variable).map_or(0, |block| module.arg_count(block) as u32);
        self.sees(buffer, 0..0)
            && (buffer != Buffer::PushConstants || members.all(|member| self.sees_member(module, variable, member)))
    }

    /// Whether it would see all that `import` leaves it with.
    fn sees_import(&self, module: &Module, address: &Address, scalar: Scalar, source: &Module, variable: Id) -> bool {
        match (address.buffer, self.candidates(module, address.buffer).first()) {
            // The block grows for every entry point that has it.
            (Buffer::PushConstants, Some(&block)) => {
                let member = address.path_in(source, variable, scalar).map(|path| path[0]);
                module.entries.len() == 1
                    && self.sees_block(module, address.buffer, block)
                    && member.is_some_and(|member| self.sees_member(source, variable, member))
            }
            _ => self.sees_block(source, address.buffer, variable),
        }
    }

    fn reach(&self, module: &Module, address: &Address, scalar: Scalar, (source, variable): (&Module, Id)) -> Reach {
        match self.find(module, address, scalar) {
            Some((found, path)) if self.may_load(module, address, found, &path) => Reach::Allowed,
            None if !self.can_import(module, address, scalar, source, variable) => Reach::Never,
            None if self.sees_import(module, address, scalar, source, variable) => Reach::Allowed,
            _ if self.options.move_resources => Reach::Allowed,
            _ => Reach::NeedsFlag,
        }
    }

    fn can_import(&self, module: &Module, address: &Address, scalar: Scalar, source: &Module, variable: Id) -> bool {
        let existing = self.candidates(module, address.buffer);
        let has_room = match address.buffer {
            Buffer::PushConstants => match existing.first() {
                Some(&block) => address
                    .path_in(source, variable, scalar)
                    .is_some_and(|path| fits_beside(module, block, source, variable, path[0])),
                None => {
                    !module.global_variables().any(|id| module.storage_class(id) == Some(StorageClass::PushConstant))
                }
            },
            Buffer::Binding { is_storage, .. } => {
                !is_storage && (existing.is_empty() || self.options.target.abilities().aliases_bindings)
            }
        };
        has_room
            && address.path_in(source, variable, scalar).is_some()
            && source.pointee(variable).is_some_and(|ty| can_copy(source, ty))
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
        let block = source.pointee(variable).expect("a buffer has a block type");
        let mut copier = Copier::new(source);
        if let (Buffer::PushConstants, Some(&existing)) =
            (address.buffer, self.candidates(module, address.buffer).first())
        {
            let member = address.path_in(source, variable, scalar).expect("`reach` found it")[0];
            copier.insert_member(module, module.pointee(existing).expect("a buffer has a block type"), block, member);
            return true;
        }
        let ty = copier.copy_type(module, block);
        let copy =
            module.add_variable(self.entry, source.storage_class(variable).expect("a variable is a pointer"), ty);
        copier.copy_annotations(module, variable, copy, |member| member);
        true
    }
}

/// Whether a member of another stage's push constants can join this block: it lies clear of all that the block has,
/// and no value has the block's type.
fn fits_beside(module: &Module, block: Id, source: &Module, variable: Id, member: u32) -> bool {
    // Nothing may lie in the padding that rounds an array or a struct up.
    let padded = |module: &Module, variable: Id, member: u32| {
        let is_rounded = module
            .pointee(variable)
            .and_then(|ty| module.part_type(ty, member))
            .is_some_and(|ty| module.scalar(ty).is_none());
        bytes_at(module, variable, [Some(member)].into_iter())
            .map(|bytes| bytes.start..bytes.end.next_multiple_of(if is_rounded { 16 } else { 1 }))
    };
    let (Some(ty), Some(new)) = (module.pointee(block), padded(source, variable, member)) else { return false };
    let is_clear =
        |old: u32| padded(module, block, old).is_some_and(|old| old.end <= new.start || new.end <= old.start);
    let has_block_type = |id: Id| {
        module.ty(id) == ty
            || module.op(id) != Op::TypePointer && module.op(id).is_type() && module.args(id).any(|arg| arg == ty)
            || id != block && module.pointee(id) == Some(ty)
    };
    (0..module.arg_count(ty) as u32).all(is_clear)
        && !(1..module.id_count() as u32).map(Id).filter(|&id| !module.is_removed(id)).any(has_block_type)
}
