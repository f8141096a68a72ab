//! What a pointer leads to.

use super::{BuiltIn, Capability, Decoration, Flags, Id, Ids, Module, Op, StorageClass};
use crate::grammar::memory_operands::{ALIGNED, VOLATILE};

impl Module {
    /// The storage class of a value that is a pointer.
    #[inline(always)]
    pub fn storage_class(&self, pointer: Id) -> Option<StorageClass> {
        let ty = self.ty(pointer);
        matches!(self.op(ty), Op::TypePointer | Op::TypeUntypedPointerKHR).then(|| StorageClass(self.literal(ty, 0)))
    }

    /// The type that a value points to, if it is a typed pointer.
    #[inline(always)]
    pub fn pointee(&self, pointer: Id) -> Option<Id> {
        let ty = self.ty(pointer);
        (self.op(ty) == Op::TypePointer).then(|| self.arg(ty, 0))
    }

    #[inline]
    pub(crate) fn is_access_chain(&self, id: Id) -> bool {
        matches!(self.op(id), Op::AccessChain | Op::InBoundsAccessChain)
    }

    /// What access chains and copies start from: a variable, if the pointer can be followed that far.
    #[inline]
    pub(crate) fn root(&self, mut pointer: Id) -> Id {
        while self.is_access_chain(pointer) || self.op(pointer) == Op::CopyObject {
            pointer = self.arg(pointer, 0);
        }
        pointer
    }

    /// The indices that lead from the `root` to a pointer.
    pub(crate) fn path(&self, mut pointer: Id) -> Ids {
        let mut path = Ids::new();
        while self.is_access_chain(pointer) || self.op(pointer) == Op::CopyObject {
            (1..self.arg_count(pointer)).rev().for_each(|index| path.push(self.arg(pointer, index)));
            pointer = self.arg(pointer, 0);
        }
        path.reverse();
        path
    }

    /// A variable's type without the arrays around it, as of descriptors or vertices.
    pub(crate) fn innermost_element(&self, mut ty: Id) -> Id {
        while matches!(self.op(ty), Op::TypeArray | Op::TypeRuntimeArray) {
            ty = self.arg(ty, 0);
        }
        ty
    }

    /// Whether a pointer may lead into a buffer that shaders can write, in either of SPIR-V's spellings.
    pub(crate) fn is_storage_buffer(&self, pointer: Id) -> bool {
        match self.storage_class(pointer) {
            Some(StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer) => true,
            Some(StorageClass::Uniform) => !self
                .pointee(self.root(pointer))
                .is_some_and(|ty| self.has_decoration(self.innermost_element(ty), Decoration::Block)),
            _ => false,
        }
    }

    /// Whether every load through a pointer gives one invocation the same value.
    pub(crate) fn is_read_only(&self, pointer: Id) -> bool {
        match self.storage_class(pointer) {
            Some(StorageClass::UniformConstant | StorageClass::PushConstant) => true,
            Some(StorageClass::Uniform) => !self.is_storage_buffer(pointer),
            Some(StorageClass::Input) => !self.annotations(self.root(pointer)).iter().any(|found| {
                let changes = |built_in: BuiltIn| matches!(built_in, BuiltIn::HelperInvocation | BuiltIn::RayTmaxKHR);
                found.kind == Decoration::Volatile
                    || found.kind == Decoration::BuiltIn && changes(BuiltIn(found.value()))
            }),
            _ => false,
        }
    }

    /// Whether a pointer leads into a storage buffer that is not declared as changing under the shader's hands.
    pub(crate) fn is_quiet_storage(&self, pointer: Id) -> bool {
        self.is_storage_buffer(pointer)
            && self.op(self.root(pointer)) == Op::Variable
            && !self.has_capability(Capability::VulkanMemoryModel)
            && !self.is_coherent(pointer)
    }

    /// Whether a pointer leads into a storage buffer in which other invocations' writes are declared to show.
    pub(crate) fn is_coherent(&self, pointer: Id) -> bool {
        let is_marked = |id: Id| self.annotations(id).iter().any(|found| found.kind == Decoration::Coherent);
        self.is_storage_buffer(pointer) && {
            let root = self.root(pointer);
            is_marked(root) || self.pointee(root).is_some_and(|ty| is_marked(self.innermost_element(ty)))
        }
    }

    /// Whether a `Load` or `Store` must happen exactly as written.
    #[inline(always)]
    pub(crate) fn is_volatile(&self, access: Id) -> bool {
        self.literals(access).first().is_some_and(|mask| mask & VOLATILE != 0)
            || self.has_volatile && self.is_declared_volatile(self.arg(access, 0))
    }

    /// Whether only this invocation's own writes and barriers can change what a `Load` or `Store` sees.
    pub(crate) fn is_plain_access(&self, access: Id) -> bool {
        self.literals(access).first().is_none_or(|mask| mask & !ALIGNED == 0)
            && !self.flags(access).has(Flags::NON_UNIFORM)
            && !self.is_volatile(access)
    }

    /// Whether a bare load and a bare store do all that a `CopyMemory` does.
    pub(crate) fn is_plain_copy(&self, copy: Id) -> bool {
        self.literals(copy).iter().all(|&word| word == 0)
            && self.args(copy).all(|pointer| self.pointee(pointer).is_some())
    }

    /// SPIR-V lets only stores use a conversion that names its rounding.
    pub(crate) fn must_be_stored_as_it_is(&self, value: Id) -> bool {
        self.has_decoration(value, Decoration::FPRoundingMode)
    }

    #[cold]
    fn is_declared_volatile(&self, pointer: Id) -> bool {
        if self.storage_class(pointer) == Some(StorageClass::Function) {
            return false;
        }
        let is_marked = |id: Id| self.annotations(id).iter().any(|found| found.kind == Decoration::Volatile);
        let root = self.root(pointer);
        let block_is_marked = || self.pointee(root).is_some_and(|ty| is_marked(self.innermost_element(ty)));
        is_marked(root) || self.is_storage_buffer(pointer) && block_is_marked()
    }
}
