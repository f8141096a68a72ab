//! Edits that pin down what SPIR-V leaves open, to tell a fault from a difference that is allowed.

use std::collections::HashMap;

use super::{Inst, Program, built_in, decoration, op, repairs, storage};
use crate::Stage;
use crate::outcome::Stop;

/// A value that no shader is likely to compute. Integers get 1, which is harmless as an index.
const MARKER: f64 = 0.37;
/// An array longer than this is filled with zeros, not markers.
const MAX_MARKED_LENGTH: u32 = 1024;

/// A change to a module that a correct pipeline may not notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    /// Function and private variables start at zero, and `OpUndef` is zero.
    ZeroVariables,
    /// They start at a marker instead.
    MarkVariables,
    /// Outputs start at a marker, unless invocations share them.
    MarkOutputs,
    /// `Position` and the outputs that may move it are `Invariant`, so that the driver computes them alike in both pipelines.
    InvariantPosition,
    /// Nothing is `RelaxedPrecision`.
    FullPrecision,
    /// An index past the end of an array reaches its last element.
    ClampIndices,
    /// Discarded fragments run on as helpers.
    DemoteDiscards,
}

impl Edit {
    pub fn apply_to_all(self, programs: &[Program]) -> Result<Vec<Program>, Stop> {
        programs.iter().map(|program| self.apply(program)).collect()
    }

    fn apply(self, program: &Program) -> Result<Program, Stop> {
        let module = &program.module;
        let local = |inst: &Inst| match inst.args[..] {
            [_, _, storage::PRIVATE | storage::FUNCTION] => inst.op == op::VARIABLE,
            _ => inst.op == op::UNDEF,
        };
        let own_output = |inst: &Inst| {
            let block = module.innermost(module.pointee(inst.arg(1)));
            inst.op == op::VARIABLE
                && inst.args_from(2) == [storage::OUTPUT]
                && !matches!(program.stage, Stage::TessControl | Stage::Mesh)
                && (module.has(inst.arg(1), decoration::LOCATION)
                    || module.decoration_of((block, Some(0)), decoration::LOCATION).is_some())
        };
        match self {
            Edit::ZeroVariables => initialize(program, false, local),
            Edit::MarkVariables => initialize(program, true, local),
            Edit::MarkOutputs => initialize(program, true, own_output),
            Edit::InvariantPosition => program
                .edited(module.bound, module.insts.iter().flat_map(|inst| with_invariant(program, inst)).collect()),
            Edit::ClampIndices => repairs::clamp_indices(program),
            Edit::DemoteDiscards => repairs::demote_discards(program),
            Edit::FullPrecision => {
                let relaxed = |inst: &Inst| decoration_operands(inst) == [decoration::RELAXED_PRECISION];
                program.edited(module.bound, module.insts.iter().filter(|inst| !relaxed(inst)).cloned().collect())
            }
        }
    }
}

/// The kind and operands of the decoration that `inst` applies, if it applies one.
fn decoration_operands(inst: &Inst) -> &[u32] {
    match inst.op {
        op::DECORATE => inst.args_from(1),
        op::MEMBER_DECORATE => inst.args_from(2),
        _ => &[],
    }
}

fn with_invariant(program: &Program, inst: &Inst) -> Vec<Inst> {
    let (module, mut insts) = (&program.module, vec![inst.clone()]);
    // A later stage may make a position of any varying, and clipping moves the corners of a primitive.
    let decides_depth = match *decoration_operands(inst) {
        [decoration::BUILT_IN, which] => matches!(which, built_in::POSITION | built_in::CLIP_DISTANCE),
        [decoration::LOCATION, _] if program.stage != Stage::Fragment => {
            inst.op == op::MEMBER_DECORATE || module.def(inst.arg(0)).arg(2) == storage::OUTPUT
        }
        _ => false,
    };
    if decides_depth {
        let target = &inst.args[..inst.args.len() - 2];
        if module.decoration_of((target[0], target.get(1).copied()), decoration::INVARIANT).is_none() {
            insts.push(Inst::new(inst.op, [target, &[decoration::INVARIANT]].concat()));
        }
    }
    insts
}

/// Gives a first value to each variable or `OpUndef` that `wanted` accepts.
fn initialize(program: &Program, marked: bool, wanted: impl Fn(&Inst) -> bool) -> Result<Program, Stop> {
    let module = &program.module;
    let mut filler = Filler { program, marked, bound: module.bound, made: HashMap::new(), globals: Vec::new() };
    let mut code = Vec::new();
    for inst in &module.insts {
        let mut inst = inst.clone();
        let in_function = inst.op == op::FUNCTION || !code.is_empty();
        if wanted(&inst) {
            let ty = if inst.op == op::UNDEF { inst.arg(0) } else { module.pointee(inst.arg(1)) };
            match (filler.constant(ty), inst.op) {
                (Some(value), op::VARIABLE) => inst.args.push(value),
                (Some(value), _) if in_function => inst = Inst::new(op::COPY_OBJECT, [ty, inst.arg(1), value]),
                (Some(value), _) => {
                    let like = filler.globals.iter().rfind(|made| made.arg(1) == value).unwrap_or(&inst);
                    inst = Inst::new(like.op, [&[ty, inst.arg(1)], like.args_from(2)].concat());
                }
                (None, _) => {}
            }
        }
        if in_function { code.push(inst) } else { filler.globals.push(inst) }
    }
    program.edited(filler.bound, [filler.globals, code].concat())
}

struct Filler<'a> {
    program: &'a Program,
    marked: bool,
    bound: u32,
    made: HashMap<u32, Option<u32>>,
    globals: Vec<Inst>,
}

impl Filler<'_> {
    /// A constant of type `ty`, unless it holds something other than plain data.
    fn constant(&mut self, ty: u32) -> Option<u32> {
        if let Some(&made) = self.made.get(&ty) {
            return made;
        }
        let made = self.definition(ty).map(|(op, operands)| {
            self.globals.push(Inst::new(op, [vec![ty, self.bound], operands].concat()));
            self.bound += 1;
            self.bound - 1
        });
        self.made.insert(ty, made);
        made
    }

    fn definition(&mut self, ty: u32) -> Option<(u32, Vec<u32>)> {
        let program = self.program;
        let inst = program.module.def(ty);
        let parts: Vec<u32> = inst.parts().iter().map(|&part| self.constant(part)).collect::<Option<_>>()?;
        let null = (op::CONSTANT_NULL, Vec::new());
        let marker = match inst.op {
            op::TYPE_BOOL => (op::CONSTANT_TRUE, Vec::new()),
            op::TYPE_INT | op::TYPE_FLOAT => {
                let scalar = program.module.scalar(ty)?;
                let bits = scalar.encode(if scalar.is_float() { MARKER } else { 1.0 });
                (op::CONSTANT, [bits as u32, (bits >> 32) as u32][..scalar.bytes.div_ceil(4)].to_vec())
            }
            op::TYPE_STRUCT => (op::CONSTANT_COMPOSITE, parts),
            op::TYPE_VECTOR | op::TYPE_MATRIX => (op::CONSTANT_COMPOSITE, parts.repeat(inst.arg(2).min(4) as usize)),
            op::TYPE_ARRAY => match program.module.def(inst.arg(2)) {
                length if length.op == op::CONSTANT && length.arg(2) <= MAX_MARKED_LENGTH => {
                    (op::CONSTANT_COMPOSITE, parts.repeat(length.arg(2) as usize))
                }
                _ => null.clone(),
            },
            _ => return None,
        };
        Some(if self.marked { marker } else { null })
    }
}
