//! The spellings that the printer and the parser share.

use std::borrow::Cow;

use crate::grammar::{Operand, Operands, Set};
use crate::ir::{Decoration, Form, Io, Module, Op, ScalarKind};

pub(super) const SCALAR_LETTERS: [(ScalarKind, char); 3] =
    [(ScalarKind::Float, 'f'), (ScalarKind::Int, 'i'), (ScalarKind::Uint, 'u')];

/// The constants that are written as `word<type>`.
pub(super) const TYPED_WORDS: [(Op, &str); 3] =
    [(Op::ConstantNull, "null"), (Op::Undef, "undef"), (Op::Unwritten, "unwritten")];

/// The lanes of a write mask.
pub(super) const LANE_LETTERS: &str = "xyzw";

/// Stands for an operand of debug information whose instruction is gone.
pub(super) const REMOVED: &str = "removed";

/// Marks a decoration whose string is an operand of `OpDecorate` and not of `OpDecorateString`.
pub(super) const PLAIN: &str = "plain";

/// Marks an `OpExtInstWithForwardRefsKHR`.
pub(super) const FORWARD_REFERENCES: &str = "forward_references";

/// Follows a barycentric without perspective correction.
pub(super) const NO_PERSPECTIVE: &str = "no_perspective";

/// SPIR-V's name for its own operations, and snake case for intrinsics.
pub(super) fn op_name(op: Op) -> Cow<'static, str> {
    if op.info().set != Set::Intrinsic {
        return op.name().into();
    }
    let mut name = String::new();
    for letter in op.name().chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name.into()
}

/// Whether a name needs no quotes.
pub(super) fn is_bare_name(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(|&byte| is_name_byte(byte))
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

/// The operands of a decoration, and the form that they usually have.
pub(super) fn decoration_shape(kind: Decoration) -> (Operands, Form) {
    let operands = Decoration::ENUMERATION.case(kind.0).map_or(Operands::INTRINSIC, |case| case.operands);
    let form = match operands.kinds {
        kinds if kinds.contains(&Operand::Id) => Form::Ids,
        [Operand::Text] | [Operand::Text, Operand::Text] => Form::Text,
        _ => Form::Literals,
    };
    (operands, form)
}

/// The mask that goes without saying: every lane of a store.
pub(super) fn whole_mask(module: &Module, io: &Io) -> u32 {
    if io.value.is_some() { !u32::MAX.unbounded_shl(module.lane_count(io.ty)) } else { 0 }
}
