//! Which part of a module each operation belongs in, and entering a global that was read or parsed.

use super::{Flags, Id, Module, Op};
use crate::grammar::{Set, ops};

impl Op {
    /// Whether it belongs in the module's `header`.
    pub(crate) const fn is_header(self) -> bool {
        matches!(self, ops!(Extension ExtInstImport MemoryModel SamplerImageAddressingModeNV ExecutionMode))
            || matches!(self, ops!(ExecutionModeId String Source SourceContinued SourceExtension ModuleProcessed))
    }

    /// Whether it gives a name or a decoration.
    #[inline]
    pub(crate) const fn is_annotation(self) -> bool {
        matches!(self, ops!(Name MemberName Decorate DecorateId DecorateString MemberDecorate MemberDecorateString))
            || matches!(self, ops!(MemberDecorateIdEXT DecorationGroup GroupDecorate GroupMemberDecorate))
    }

    /// Whether it sets or ends a line or scope.
    #[inline]
    pub(crate) const fn is_marker(self) -> bool {
        matches!(self, ops!(Line NoLine DebugLine DebugNoLine DebugScope DebugNoScope))
    }

    /// Whether the IR holds what it says in another way than as an instruction of a list.
    #[inline]
    pub(crate) const fn is_implicit(self) -> bool {
        matches!(self, ops!(Nop Function FunctionParameter FunctionEnd Label SelectionMerge LoopMerge))
            || matches!(self, ops!(Capability EntryPoint ExtInstWithForwardRefsKHR))
            || self.is_annotation()
            || self.is_marker()
    }

    /// Whether it is debug information, or of a set that is carried along without being understood.
    pub(crate) const fn is_opaque_extended(self) -> bool {
        matches!(self, Op::ExtInst) || matches!(self.info().set, Set::Debug)
    }

    /// Whether its opcode lies in the range that vendors and extensions have.
    pub(crate) fn is_extension(self) -> bool {
        self.info().opcode >= 4096
    }

    #[inline]
    pub(crate) const fn is_variable(self) -> bool {
        matches!(self, Op::Variable | Op::UntypedVariableKHR)
    }

    /// Whether it may be among the module's `globals`.
    pub(crate) const fn may_be_global(self) -> bool {
        (self.is_type() || self.is_constant() || self.is_variable() || self.is_opaque_extended()) && !self.is_implicit()
    }

    /// Whether it may be in a block.
    #[inline]
    pub(crate) const fn may_be_code(self) -> bool {
        !(self.is_type() || self.is_constant() || self.is_header() || self.is_implicit())
    }
}

impl Module {
    /// The constants and specialization constants.
    pub fn constants(&self) -> impl Iterator<Item = Id> + '_ {
        self.globals.iter().copied().filter(|&id| self.op(id).is_constant())
    }

    /// Enters a global that has all its decorations. One that repeats an earlier scalar, vector or matrix type or
    /// constant is replaced with it.
    pub(crate) fn declare(&mut self, id: Id) {
        let op = self.op(id);
        let is_plain = !self.flags(id).has(Flags::DECORATED);
        let twin = match op {
            Op::TypeStruct => {
                self.sort_annotations(id);
                None
            }
            Op::TypeForwardPointer => None,
            Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix => {
                self.offer_for_interning(id)
            }
            // Equal arrays and pointers may be distinct types, and stay so.
            _ if op.is_type() && is_plain => self.offer_for_interning(id).and(None),
            Op::ConstantComposite if !self.args(id).all(|part| self.is_constant(part)) => {
                // Some compilers put specialization constants into one; passes must not take it for known.
                let parts = self.arg_list(id);
                self.redefine(id, Op::SpecConstantComposite, self.ty(id), &parts, &[]);
                None
            }
            _ if self.is_constant(id) && is_plain => self.offer_for_interning(id),
            _ => None,
        };
        match twin {
            Some(twin) => self.replace(id, twin),
            None => self.globals.push(id),
        }
    }
}
