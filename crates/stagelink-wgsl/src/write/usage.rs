//! How code uses each global variable. WGSL wants that said in the declaration, where SPIR-V does not.

use rustc_hash::FxHashSet;
use stagelink::ir::{Func, Id, Module, Op};

use crate::error::{Error, Result};

/// What a pointer starts from, and the indices that lead on from there.
pub(crate) fn root_and_path(module: &Module, mut pointer: Id) -> (Id, Vec<Id>) {
    let mut path = Vec::new();
    loop {
        if let Some(chain) = module.as_chain(pointer) {
            path.extend(chain.indices(module).rev());
            pointer = chain.base;
        } else if let Some([original]) = module.operands_if(pointer, Op::CopyObject) {
            pointer = original;
        } else {
            path.reverse();
            return (pointer, path);
        }
    }
}

/// The pointer that the image or the sampler of a value was loaded through.
pub(super) fn descriptor_pointer(module: &Module, mut value: Id, of_sampler: bool) -> Result<Id> {
    loop {
        value = match module.op(value) {
            Op::SampledImage => module.arg(value, of_sampler.into()),
            Op::Image | Op::CopyObject => module.arg(value, 0),
            Op::Load => return Ok(module.arg(value, 0)),
            _ => return Err(Error::inexpressible("a texture or sampler that is chosen at run time")),
        };
    }
}

/// A function and all that it calls, each after its callees.
pub(super) fn functions_reached(module: &Module, root: Func) -> Vec<Func> {
    let (mut order, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(root, false)]);
    while let Some((func, is_done)) = pending.pop() {
        if is_done {
            order.push(func);
        } else if seen.insert(func) {
            pending.push((func, true));
            pending
                .extend(module.func_insts(func).filter_map(|inst| module.callee(inst)).map(|callee| (callee, false)));
        }
    }
    order
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    Any,
    /// Of the variable itself, and not of one part.
    Whole,
    Member(u32),
    Read,
    Write,
    Atomic,
    SignedOrder,
    UnsignedOrder,
    Compare,
    /// A sample or gather that compares nothing.
    Filter,
}

#[derive(Default)]
pub(super) struct Usage(FxHashSet<(Id, Use)>);

impl Usage {
    pub fn new(module: &Module, functions: impl IntoIterator<Item = Func>) -> Result<Usage> {
        let mut usage = Usage::default();
        for inst in functions.into_iter().flat_map(|func| module.func_insts(func)) {
            if !is_debug_information(module, inst) {
                usage.note(module, inst)?;
            }
        }
        Ok(usage)
    }

    pub fn has(&self, variable: Id, kind: Use) -> bool {
        self.0.contains(&(variable, kind))
    }

    fn note(&mut self, module: &Module, inst: Id) -> Result<()> {
        let first_index = module.as_chain(inst).and_then(|chain| module.constant_u32(chain.indices(module).next()?));
        for variable in module.args(inst).filter(|&arg| module.op(arg) == Op::Variable) {
            self.0.extend([(variable, Use::Any), (variable, first_index.map_or(Use::Whole, Use::Member))]);
        }
        let mut add = |pointer: Id, kind: Use| self.0.insert((root_and_path(module, pointer).0, kind));
        let (op, Some(first)) = (module.op(inst), module.args(inst).next()) else { return Ok(()) };
        match op {
            Op::Store | Op::CopyMemory => _ = add(first, Use::Write),
            Op::Modf | Op::Frexp => _ = add(module.arg(inst, 1), Use::Write),
            Op::ImageRead => _ = add(descriptor_pointer(module, first, false)?, Use::Read),
            Op::ImageWrite => _ = add(descriptor_pointer(module, first, false)?, Use::Write),
            _ if op.name().starts_with("Atomic") => {
                add(first, Use::Atomic);
                add(first, Use::Write);
                match op {
                    Op::AtomicSMin | Op::AtomicSMax => _ = add(first, Use::SignedOrder),
                    Op::AtomicUMin | Op::AtomicUMax => _ = add(first, Use::UnsignedOrder),
                    _ => {}
                }
            }
            _ if module.op(module.ty(first)) == Op::TypeSampledImage && is_sample(op) => {
                let kind = if op.name().contains("Dref") { Use::Compare } else { Use::Filter };
                add(descriptor_pointer(module, first, false)?, kind);
                add(descriptor_pointer(module, first, true)?, kind);
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether it samples or gathers.
pub(super) fn is_sample(op: Op) -> bool {
    op.name().starts_with("ImageSample") || matches!(op, Op::ImageGather | Op::ImageDrefGather)
}

/// Whether it is debug information, or of another set that has no effect on the picture.
pub(super) fn is_debug_information(module: &Module, inst: Id) -> bool {
    let op = module.op(inst);
    op.name().starts_with("Debug") || op == Op::ExtInst && module.op(module.ty(inst)) == Op::TypeVoid
}
