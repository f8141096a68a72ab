//! Tidies up after outputs have gone through temporaries.

use crate::ir::{Io, Keeps, Lane, Module, Op, Progress};

/// Stores no lane that the shader never wrote, and leaves no `Unwritten` for a code generator to find.
pub(super) fn drop_unwritten_lanes(module: &mut Module) -> Progress {
    let unwritten: Vec<_> = module.globals.iter().copied().filter(|&id| module.op(id) == Op::Unwritten).collect();
    if unwritten.is_empty() {
        return Progress::NONE;
    }
    let is_used = |module: &Module, inst| module.args(inst).any(|arg| module.op(arg) == Op::Unwritten);
    let progress = module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let uses_one = is_used(b, inst);
        if uses_one && b.op(inst) == Op::Variable {
            b.set_args(inst, &[]);
        }
        if let Some(io @ Io { value: Some(value), .. }) = Module::io(b, inst) {
            let is_written = |&lane: &u32| b.op(b.source_of(Lane::new(value, lane)).value) != Op::Unwritten;
            let mask = (0..b.width(value)).filter(is_written).fold(0, |mask, lane| mask | 1 << lane) & io.mask;
            match mask {
                0 => b.remove(inst),
                _ => b.set_io(inst, &Io { mask, ..io }),
            }
            return (uses_one || mask != io.mask || mask == 0).then_some(inst);
        }
        uses_one.then_some(inst)
    });
    for value in unwritten {
        let zero = module.zero(module.ty(value));
        module.replace(value, zero);
    }
    progress
}
