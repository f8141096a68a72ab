//! One instruction of a function with the types of its operands, and which rules it falls under.

use super::{Checked, Twins, ensure, within_limit};
use crate::grammar::ops;
use crate::ir::{Effect, Id, Module, Op, Table};

const MOST_INDICES: usize = 255;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Float,
    /// Signed or not.
    Integer,
    Bool,
    Other,
}

/// What the rules ask of a scalar or vector type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    pub class: Class,
    pub bits: u8,
    pub lanes: u8,
}

impl Shape {
    pub const OTHER: Shape = Shape { class: Class::Other, bits: 0, lanes: 0 };
    pub const BOOL: Shape = Shape { class: Class::Bool, bits: 1, lanes: 1 };

    pub const fn float(bits: u8, lanes: u8) -> Shape {
        Shape { class: Class::Float, bits, lanes }
    }

    pub const fn integer(bits: u8, lanes: u8) -> Shape {
        Shape { class: Class::Integer, bits, lanes }
    }

    pub fn of(module: &Module, ty: Id) -> Shape {
        let (lane, lanes) = (module.lane_type(ty), module.lane_count(ty) as u8);
        match module.op(lane) {
            Op::TypeFloat => Shape::float(module.literal(lane, 0) as u8, lanes),
            Op::TypeInt => Shape::integer(module.literal(lane, 0) as u8, lanes),
            Op::TypeBool => Shape { lanes, ..Shape::BOOL },
            _ => Shape::OTHER,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self.class, Class::Float | Class::Integer)
    }

    pub fn is(self, class: Class, lanes: u8) -> bool {
        self.class == class && self.lanes == lanes
    }
}

pub(super) struct Operation<'a> {
    pub module: &'a Module,
    pub shapes: &'a Table<Id, Shape>,
    pub twins: &'a Twins,
    pub inst: Id,
    pub op: Op,
    pub ty: Id,
    pub args: &'a [Id],
    /// The type of each of `args`, or `Id::NONE` for one that is not a value.
    pub types: &'a [Id],
    pub literals: &'a [u32],
}

impl Operation<'_> {
    #[inline(always)]
    pub fn check(&self, returned: Id) -> Checked {
        let indices = match self.op {
            Op::AccessChain | Op::InBoundsAccessChain => self.args.len() - 1,
            Op::CompositeExtract | Op::CompositeInsert => self.literals.len(),
            _ => 0,
        };
        within_limit(indices, MOST_INDICES, self.inst, "an instruction has more than 255 indices")?;
        // Written out, so that a caller that knows the operation is left with its rule alone.
        let holds = if let Some(holds) = self.memory() {
            holds
        } else if let Some(holds) = self.composite() {
            holds
        } else {
            self.other(returned)
        };
        ensure(holds || self.is_on_opaque_numbers(), self.inst, "the operands or the result have the wrong types")
    }

    fn other(&self, returned: Id) -> bool {
        (self.arithmetic())
            .or_else(|| self.control(returned))
            .or_else(|| self.image())
            .or_else(|| self.intrinsic())
            .unwrap_or_else(|| self.has_values_only() || self.may_name_anything())
    }

    #[inline]
    pub fn shape(&self, ty: Id) -> Shape {
        self.shapes[ty]
    }

    /// Whether a type is a scalar integer of any width.
    #[inline]
    pub fn is_index(&self, ty: Id) -> bool {
        self.shape(ty).is(Class::Integer, 1)
    }

    pub fn has_values_only(&self) -> bool {
        self.types.iter().all(|&ty| is_data(self.module, ty))
    }

    /// Extensions take types and functions as operands, and debug information takes strings.
    fn may_name_anything(&self) -> bool {
        let names = |op: Op| self.args.iter().any(|&arg| self.module.op(arg) == op);
        let is_free = self.op.is_opaque_extended()
            || self.op.is_extension() && (self.op.effect() == Effect::Immovable || !names(Op::Function));
        is_free && (self.op.effect() == Effect::Debug || !(names(Op::Register) || names(Op::RegisterArray)))
    }

    /// Cooperative matrices and vectors of unknown length take the usual operations, under rules of their own.
    #[cold]
    fn is_on_opaque_numbers(&self) -> bool {
        let is_opaque = |&ty: &Id| {
            matches!(self.module.op(ty), ops!(TypeCooperativeMatrixKHR TypeCooperativeMatrixNV TypeVectorIdEXT))
        };
        let is_arithmetic = self.arithmetic().is_some()
            || matches!(self.op, ops!(CompositeConstruct VectorExtractDynamic VectorInsertDynamic));
        let reduces = matches!(self.op, ops!(Dot Any All Length Distance Bitcast VectorExtractDynamic));
        is_arithmetic && self.has_values_only() && (is_opaque(&self.ty) || reduces && self.types.iter().any(is_opaque))
    }

    fn control(&self, returned: Id) -> Option<bool> {
        let module = self.module;
        Some(match (self.op, self.types) {
            (Op::BranchConditional, types) => matches!(types, &[condition] if self.shape(condition) == Shape::BOOL),
            (Op::Switch, &[selector]) => {
                let cases = module.targets(module.block_of(self.inst)).len() - 1;
                self.is_index(selector)
                    && self.literals.len() == cases * usize::from(self.shape(selector).bits.div_ceil(32))
            }
            (Op::Switch, _) => false,
            (Op::Return, _) => module.op(returned) == Op::TypeVoid,
            (Op::ReturnValue, types) => types == [returned] && self.has_values_only(),
            (Op::FunctionCall, [_, given @ ..]) => {
                let signature = module.args(self.args[0]).next();
                module.op(self.args[0]) == Op::Function
                    && signature
                        .is_some_and(|ty| module.args(ty).eq([self.ty].into_iter().chain(given.iter().copied())))
            }
            (Op::EmitMeshTasksEXT, types) => {
                types[..3].iter().all(|&count| self.shape(count) == Shape::integer(32, 1))
                    && self.args[3..].iter().all(|&payload| module.op(payload).is_variable())
            }
            (Op::ExtInst, _) => module.op(self.args[0]) == Op::ExtInstImport,
            _ => return None,
        })
    }
}

/// Whether a type can have values.
pub(super) fn is_data(module: &Module, ty: Id) -> bool {
    module.op(ty).is_type() && !matches!(module.op(ty), Op::TypeVoid | Op::TypeFunction)
}
