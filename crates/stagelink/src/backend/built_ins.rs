//! Built-in inputs that stay variables: finding them, loading them, and replacing them with what is known.

use crate::ir::{Builder, BuiltIn, Decoration, Id, Ids, Keeps, Module, Op, Progress, Scalar, StorageClass};

fn is_input(module: &Module, variable: Id, built_in: BuiltIn) -> bool {
    module.op(variable) == Op::Variable
        && module.storage_class(variable) == Some(StorageClass::Input)
        && module.decoration(variable, Decoration::BuiltIn) == Some(built_in.0)
}

/// Whether a value is a load of a built-in input, or of a lane of it.
pub(super) fn is_load_of(module: &Module, value: Id, built_in: BuiltIn) -> bool {
    module.op(value) == Op::Load && is_input(module, module.root(module.arg(value, 0)), built_in)
}

/// Loads a built-in that is one 32-bit integer, and declares it if the entry point does not.
pub(super) fn load_integer(b: &mut Builder<'_>, built_in: BuiltIn) -> Id {
    let declared = b.entries[0].interface.iter().copied().find(|&it| is_input(b, it, built_in));
    let variable = declared.unwrap_or_else(|| {
        let ty = b.scalar_type(Scalar::I32);
        let variable = b.add_variable(0, StorageClass::Input, ty);
        b.decorate(variable, Decoration::BuiltIn, &[built_in.0]);
        variable
    });
    b.load(variable)
}

/// Replaces the lanes of an integer built-in that are `known`.
pub(super) fn fold(module: &mut Module, built_in: BuiltIn, known: &[Option<u32>]) -> Progress {
    if known.iter().all(Option::is_none) {
        return Progress::NONE;
    }
    module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| op == Op::Load,
        |b, inst| {
            if !is_load_of(b, inst, built_in) {
                return None;
            }
            let (pointer, lane_type) = (b.arg(inst, 0), b.lane_type(b.ty(inst)));
            let index = b.path(pointer).first().copied();
            if let Some(lane) = index.and_then(|index| b.constant_u32(index)) {
                return Some(b.constant(lane_type, (*known.get(lane as usize)?)?.into()));
            }
            let lane = |(value, lane): (&Option<u32>, u32)| match *value {
                Some(value) => b.constant(lane_type, value.into()),
                None => {
                    let (variable, lane) = (b.root(pointer), b.uint(lane));
                    let part = b.access_chain(variable, &[lane]);
                    b.load(part)
                }
            };
            let lanes: Ids = known.iter().zip(0..).map(lane).collect();
            let whole = b.vector(&lanes);
            Some(index.map_or(whole, |index| b.emit(Op::VectorExtractDynamic, lane_type, &[whole, index], &[])))
        },
    )
}
