//! Checks the rules of SPIR-V and of the IR that passes rely on, so that no pass has to doubt its input.
//!
//! It accepts whatever `spirv-val` accepts, within the limits of `docs/linking.md`, and more: layouts, capabilities
//! and the operands of instructions that no pass looks into are not its business.

mod arithmetic;
mod composites;
mod declarations;
mod flow;
mod functions;
mod images;
mod intrinsics;
mod operation;
mod pointers;
mod storage;
#[cfg(test)]
mod tests;

pub(crate) use declarations::is_length;

use crate::ir::{Id, Module, Table};
use crate::{Error, ErrorKind};
use operation::Shape;

/// A broken rule, and the instruction that breaks it.
pub(crate) struct Fault {
    /// `Id::NONE` if the module as a whole does.
    pub at: Id,
    kind: ErrorKind,
    rule: &'static str,
}

type Checked = Result<(), Fault>;

#[inline]
fn ensure(holds: bool, at: Id, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(Fault { at, kind: ErrorKind::Invalid, rule }) }
}

#[inline]
fn within_limit(count: usize, limit: usize, at: Id, rule: &'static str) -> Checked {
    if count <= limit { Ok(()) } else { Err(Fault { at, kind: ErrorKind::Limit, rule }) }
}

impl Fault {
    /// The rule, and the instruction in the text form.
    pub fn into_error(self, module: &Module) -> Error {
        const LONGEST_QUOTE: usize = 160;
        let Some(at) = self.at.some() else { return Error::new(self.kind, self.rule) };
        let text = module.instruction_text(at);
        let quote: String = text.chars().take(LONGEST_QUOTE).collect();
        Error::new(self.kind, format!("{}: `{quote}{}`", self.rule, if quote.len() < text.len() { "..." } else { "" }))
    }
}

/// Where an id is defined.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Home(u32);

impl Home {
    /// In no list, or further down in the function that is being checked.
    const NONE: Home = Home(0);
    const GLOBAL: Home = Home(u32::MAX);
}

/// What is learnt from the declarations and then used for every function.
struct Checker {
    homes: Table<Id, Home>,
    /// For each type.
    shapes: Table<Id, Shape>,
    twins: Twins,
}

/// The pairs of types that `CopyLogical` was found to fit.
type Twins = std::cell::RefCell<rustc_hash::FxHashSet<(Id, Id)>>;

/// Checks a module that was just read or parsed, and sorts its blocks once its types can be trusted.
pub(crate) fn admit(module: &mut Module) -> Checked {
    let mut checker = Checker::with_declarations(module)?;
    declarations::modes_have_entry_points(module)?;
    let known = module.globals.len();
    for func in module.functions() {
        module.sort_blocks(func);
    }
    checker.learn(module, &module.globals[known..]);
    checker.functions(module)
}

/// Also checks what reading and parsing make sure of by themselves, but a pass can break.
pub(crate) fn validate(module: &Module) -> Checked {
    storage::check(module)?;
    Checker::with_declarations(module)?.functions(module)
}
