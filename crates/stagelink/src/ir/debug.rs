//! Source positions and debug information.
//!
//! Lines and scopes are attributes of instructions, so passes move them along without noticing. `DebugValue`,
//! `DebugDeclare` and `DebugGlobalVariable` are weak uses: the writer mends them if what they name is removed.

use super::{Decoration, Flags, Form, Id, Ids, Module, Op, Table};
use crate::grammar::{Set, text_of, text_starts_with};

/// A handle to a [`Site`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position(u32);

impl Position {
    pub const NONE: Position = Position(0);
}

/// The detached `Line`, `DebugLine` and `DebugScope` instructions that hold for an instruction, or `Id::NONE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    pub line: Id,
    pub debug_line: Id,
    pub scope: Id,
}

impl Site {
    pub const NONE: Site = Site { line: Id::NONE, debug_line: Id::NONE, scope: Id::NONE };

    /// Every instruction under a marker looks at its operands, so they must be few. `DebugLine` has five.
    pub const MOST_OPERANDS: usize = 16;

    /// Applies an instruction that sets or ends a line or scope.
    pub fn enter(&mut self, op: Op, marker: Id) {
        match op {
            Op::Line => self.line = marker,
            Op::NoLine => self.line = Id::NONE,
            Op::DebugLine => self.debug_line = marker,
            Op::DebugNoLine => self.debug_line = Id::NONE,
            Op::DebugScope => self.scope = marker,
            _ => self.scope = Id::NONE,
        }
    }
}

/// The name of the debug information set, up to its version. Later versions only add to the first, 100.
pub(crate) const DEBUG_SET: &str = "NonSemantic.Shader.DebugInfo.";
/// The older set that DXC writes. It has the same instructions under the same numbers, with somewhat other operands.
pub(crate) const OPENCL_DEBUG_SET: &str = "OpenCL.DebugInfo.100";
pub(crate) const GLSL_SET: &str = "GLSL.std.450";

impl Module {
    #[inline]
    pub(crate) fn position(&self, id: Id) -> Position {
        self.positions[id]
    }

    #[inline]
    pub(crate) fn set_position(&mut self, id: Id, position: Position) {
        if position != self.positions[id] {
            self.positions[id] = position;
        }
    }

    /// Whether any instruction may have a line or a scope.
    #[inline]
    pub(crate) fn has_sites(&self) -> bool {
        self.sites.len() > 1
    }

    pub(crate) fn site(&self, position: Position) -> Site {
        self.sites[position.0 as usize]
    }

    pub(crate) fn add_site(&mut self, site: Site) -> Position {
        if site == Site::NONE {
            return Position::NONE;
        }
        self.sites.push(site);
        Position(self.sites.len() as u32 - 1)
    }

    /// Whether `id` imports a set of debug information.
    pub(crate) fn is_debug_import(&self, id: Id) -> bool {
        self.imports(id, DEBUG_SET) || self.imports(id, OPENCL_DEBUG_SET)
    }

    /// Whether `id` imports a set whose name starts so.
    pub(crate) fn imports(&self, id: Id, name: &str) -> bool {
        self.op(id) == Op::ExtInstImport && text_starts_with(self.literals(id), name)
    }

    /// Drops names, lines, source texts and the debug information set, with the extensions that only it needed.
    pub(crate) fn strip_debug_information(&mut self) {
        let mut doomed = Ids::new();
        let (mut keeps_non_semantic, mut keeps_forward_references) = (false, false);
        (self.names, self.positions) = (Table::new(0, 0), Table::new(0, Position::NONE));
        for index in 0..self.insts.len() {
            let id = Id(index as u32);
            let is_debug = match self.op(id) {
                Op::Source | Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed => true,
                Op::ExtInst => self.is_debug_import(self.arg(id, 0)),
                Op::ExtInstImport => self.is_debug_import(id),
                op => op.info().set == Set::Debug,
            };
            if is_debug {
                doomed.push(id);
            } else if self.op(id) == Op::TypeStruct {
                self.retain_annotations(id, |found| found.form != Form::MemberName);
            } else if self.op(id) == Op::ExtInst {
                keeps_non_semantic |= self.imports(self.arg(id, 0), "NonSemantic.");
                keeps_forward_references |= self.flags(id).has(Flags::FORWARD_REFERENCES);
            }
        }
        let is_needless = |name: &str| match name {
            "SPV_KHR_non_semantic_info" => !keeps_non_semantic,
            "SPV_KHR_relaxed_extended_instruction" => !keeps_forward_references,
            _ => false,
        };
        let extensions = self.header.iter().copied().filter(|&id| self.op(id) == Op::Extension);
        doomed.extend(extensions.filter(|&id| is_needless(&text_of(self.literals(id)))));
        doomed.into_iter().for_each(|id| self.remove(id));
    }

    /// Whether reflection may look for this instruction although no code uses it.
    pub(crate) fn is_declaration(&self, id: Id) -> bool {
        match self.op(id) {
            Op::Variable | Op::UntypedVariableKHR | Op::ExtInst => true,
            op if op.is_type() => false,
            op if op.is_constant() => {
                self.annotations(id).iter().any(|found| matches!(found.kind, Decoration::SpecId | Decoration::BuiltIn))
            }
            Op::Nop => false,
            _ => true,
        }
    }
}
