//! Turns one entry point into [`Code`].
//!
//! An instruction becomes the steps that compute its lanes, and a compound one, such as `normalize`, becomes the
//! plain operations that define it. The first fault is kept and compiling goes on with stand-in lanes, so that the
//! builders need not return errors. Code with a fault is never run.

mod arithmetic;
mod blocks;
mod builder;
mod composites;
mod globals;
mod glsl;
mod groups;
mod images;
mod pointers;
mod ports;

use rustc_hash::FxHashMap;

pub use self::images::CHANNEL_STRIDE;
pub use self::pointers::LOOSE_STRIDE;
use self::pointers::Pointer;
use super::code::{Code, Goal, Label, Lanes, Step};
use super::number::{Cell, Format};
use super::resources::Resources;
use crate::outcome::Stop;
use crate::spirv::{Decoration, Inst, Module, Op, Program};

/// How precisely `RelaxedPrecision` is computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Full,
    /// In 16 bits, as on a phone.
    Half,
}

/// What the stages of both pipelines are compiled with.
pub struct Context {
    pub resources: Resources,
    /// The specialization constants that size something, and so keep their defaults.
    pub sizing: Vec<u32>,
}

/// How many cells a type takes, and the format of its scalars if they are all alike.
#[derive(Clone, Copy)]
struct Type {
    size: u32,
    format: Format,
}

#[derive(Clone, Copy)]
struct Value {
    lanes: Lanes,
    /// What is known of it if it is a pointer.
    pointer: Pointer,
    scope: Scope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// Its cells are filled before any step runs.
    Constant,
    Global,
    /// A block, by its place in the order of its function.
    Block {
        function: u32,
        block: usize,
    },
}

struct Compiler<'a> {
    program: &'a Program,
    module: &'a Module,
    context: &'a mut Context,
    precision: Precision,
    code: Code,
    types: FxHashMap<u32, Type>,
    values: FxHashMap<u32, Value>,
    /// The cells through which values are handed to a phi, to a parameter or out of a function.
    mailboxes: FxHashMap<u32, Lanes>,
    labels: FxHashMap<u32, Label>,
    /// The functions that are called but not compiled yet.
    pending: Vec<u32>,
    scope: Scope,
    /// The immediate dominator of each block of the current function.
    dominators: Vec<usize>,
    fault: Option<Stop>,
}

/// Compiles a stage whose goals are numbered from `first_goal`.
pub fn compile(program: &Program, context: &mut Context, precision: Precision, first_goal: Goal) -> Result<Code, Stop> {
    let code = Code {
        stage: program.stage,
        steps: Vec::new(),
        starts: Vec::new(),
        cells: vec![Cell::UNDEFINED, Cell::new(0), Cell::new(0)],
        shared: Vec::new(),
        inputs: Vec::new(),
        outputs: Vec::new(),
        constants: Vec::new(),
        payload: 0..0,
        workgroup_size: [1; 3],
        blocks: Vec::new(),
        next_goal: first_goal,
        needs_reconvergence: false,
        writes_memory: false,
    };
    let mut compiler = Compiler {
        program,
        module: &program.module,
        context,
        precision,
        code,
        types: FxHashMap::default(),
        values: FxHashMap::default(),
        mailboxes: FxHashMap::default(),
        labels: FxHashMap::default(),
        pending: Vec::new(),
        scope: Scope::Global,
        dominators: Vec::new(),
        fault: None,
    };
    compiler.globals();
    let entry = compiler.function_label(program.function);
    compiler.code.steps.extend([Step::Call(entry), Step::Return]);
    while let Some(function) = compiler.pending.pop() {
        compiler.function(function);
    }
    // Lanes without cells may start at the very end.
    compiler.code.cells.push(Cell::UNDEFINED);
    compiler.fault.map_or(Ok(compiler.code), Err)
}

impl Compiler<'_> {
    fn invalid(&mut self, message: impl Into<String>) -> Lanes {
        self.fault.get_or_insert_with(|| Stop::input(message));
        Lanes::UNDEFINED
    }

    fn unsupported(&mut self, message: impl Into<String>) -> Lanes {
        self.fault.get_or_insert_with(|| Stop::unsupported(message));
        Lanes::UNDEFINED
    }

    fn ty(&self, id: u32) -> Type {
        self.types.get(&id).copied().unwrap_or(Type { size: 1, format: Format::ADDRESS })
    }

    fn value(&mut self, id: u32) -> Value {
        match self.values.get(&id) {
            Some(&value) if self.is_visible(value.scope) => value,
            _ => {
                let lanes = self.invalid(format!("%{id} is used where it is not defined"));
                Value { lanes, pointer: Pointer::default(), scope: Scope::Global }
            }
        }
    }

    fn is_visible(&self, scope: Scope) -> bool {
        match (scope, self.scope) {
            (Scope::Constant | Scope::Global, _) => true,
            (Scope::Block { function, block: home }, Scope::Block { function: current, mut block }) => {
                while block > home {
                    block = self.dominators[block];
                }
                function == current && block == home
            }
            (Scope::Block { .. }, _) => false,
        }
    }

    /// The cells of a value. A pointer whose address is known gets a cell only now.
    fn lanes(&mut self, id: u32) -> Lanes {
        let value = self.value(id);
        value.pointer.address.map_or(value.lanes, |address| self.bits(Format::ADDRESS, address))
    }

    fn is_relaxed(&self, id: u32) -> bool {
        self.precision == Precision::Half && self.module.has(id, Decoration::RelaxedPrecision)
    }

    /// Makes `lanes` the result of `inst`.
    fn define(&mut self, inst: &Inst, lanes: Lanes) {
        let (id, Type { size, format }) = (inst.arg(1), self.ty(inst.arg(0)));
        if lanes.count != size {
            self.invalid(format!("the operands of %{id} do not fit its type"));
        }
        let lanes = self.narrowed(lanes.read_as(format), inst.arg(0), self.is_relaxed(id));
        let pointer = Pointer { is_relaxed: self.is_relaxed(id), ..Pointer::default() };
        self.values.insert(id, Value { lanes, pointer, scope: self.scope });
    }

    /// Compiles any instruction of a block but its terminator.
    fn instruction(&mut self, inst: &Inst) {
        if self.memory(inst) || self.statement(inst) {
            return;
        }
        let lanes = match inst.op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.extended(inst),
            _ => self
                .arithmetic(inst)
                .or_else(|| self.composite(inst))
                .or_else(|| self.image(inst))
                .or_else(|| self.group(inst))
                .or_else(|| self.unmodelled(inst)),
        };
        if let Some(lanes) = lanes {
            self.define(inst, lanes);
        }
    }

    /// An operation that is not modelled gives a hash of its operands. If it has no result, the hash goes into the
    /// object that it works on, such as a ray query, or else counts as a side effect.
    fn unmodelled(&mut self, inst: &Inst) -> Option<Lanes> {
        let has_result = self.module.result(inst).is_some();
        let (salt, first) = match inst.op {
            Op::ExtInst => (inst.arg(3) << 16, 4),
            op => (op as u32, if has_result { 2 } else { 0 }),
        };
        let mut operands = Vec::new();
        let mut object = None;
        for &word in inst.args_from(first) {
            if self.values.get(&word).is_some_and(|value| self.is_visible(value.scope)) {
                let pointee = self.module.def(self.module.pointee(word));
                if pointee.op == Op::TypeRayQueryKHR {
                    object = Some(word);
                    if inst.op != Op::RayQueryInitializeKHR {
                        operands.push(self.load(word, pointee.arg(0)));
                    }
                } else if self.module.def(self.module.type_of(word)).is_pointer_type() {
                    self.unsupported(format!("Op{:?} reaches memory in a way that is not modelled", inst.op));
                } else {
                    operands.push(self.lanes(word));
                }
            }
        }
        let ty = self.ty(inst.arg(0));
        let is_statement = !has_result || ty.size == 0;
        if is_statement || inst.op == Op::RayQueryProceedKHR {
            let state = self.hash(Format::ADDRESS, 1, salt, &operands);
            match object {
                Some(pointer) => self.store(pointer, state, self.module.pointee(pointer)),
                None => self.push(Step::Effect(state.at)),
            }
        }
        (!is_statement).then(|| self.hash(ty.format, ty.size, salt, &operands))
    }
}
