//! Turns the back end's intrinsics into SPIR-V's own instructions.

use super::{descriptors, geometry, heaps, interpolation, memory, registers, slots, system_values, wide_io};
use crate::Error;
use crate::ir::{Keeps, Module, Op};

pub(crate) fn raise(module: &mut Module) -> Result<(), Error> {
    slots::refuse_slots(module)?;
    registers::raise_registers(module);
    registers::raise_register_arrays(module);
    geometry::raise_counters(module);
    descriptors::raise_descriptors(module);
    system_values::raise_system_values(module);
    wide_io::raise_wide_io(module);
    interpolation::offsets_to_pixels(module);
    raise_arithmetic(module);
    memory::raise_memory(module)?;
    heaps::raise_heaps(module);
    Ok(())
}

fn raise_arithmetic(module: &mut Module) {
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let (op, ty, args) = (b.op(inst), b.ty(inst), b.arg_list(inst));
        let m = b.math();
        Some(match (op, &args[..]) {
            (Op::Reciprocal, &[x]) => m.fdiv(m.like(x, 1.0), x),
            (Op::Saturate, &[x]) => m.call(Op::FClamp, &[x, m.like(x, 0.0), m.like(x, 1.0)]),
            (Op::MulHighUnsigned, &[x, y]) => m.cast(ty, m.extended(Op::UMulExtended, m.unsigned(x), m.unsigned(y)).1),
            (Op::MulHighSigned, &[x, y]) => m.cast(ty, m.extended(Op::SMulExtended, m.unsigned(x), m.unsigned(y)).1),
            _ => return None,
        })
    });
}
