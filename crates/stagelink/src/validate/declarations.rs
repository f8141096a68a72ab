//! Checks what stands outside functions: the header, types, constants, global variables and decorations.

use super::operation::{Shape, is_data};
use super::{Checked, Checker, Fault, Home, ensure, within_limit};
use crate::ErrorKind;
use crate::grammar::Set;
use crate::ir::{
    Annotation, Capability, Decoration, Flags, Form, Id, Module, Op, Position, ScalarKind, Site, StorageClass, Table,
};

const MOST_GLOBAL_VARIABLES: usize = 65_535;
const MOST_MEMBERS: usize = 16_383;
/// SPIR-V allows as many on one target as there are kinds, which is fewer.
const MOST_DECORATIONS: usize = 256;
const MOST_PARAMETERS: usize = 255;
const DEEPEST_STRUCT: usize = 255;
/// SPIR-V sets no limit on arrays of arrays. This one leaves room for an array around every nested struct.
const DEEPEST_COMPOSITE: usize = 512;

/// How many composites, and how many structs, lie inside one another in a type.
#[derive(Clone, Copy, Default)]
struct Depth {
    composites: u16,
    structs: u16,
}

impl Checker {
    pub(super) fn with_declarations(module: &Module) -> Result<Checker, Fault> {
        let mut checker = Checker {
            homes: Table::new(module.id_count(), Home::NONE),
            shapes: Table::new(module.id_count(), Shape::OTHER),
            twins: Default::default(),
        };
        let functions = module.each_function().map(|func| module.function(func).id);
        for id in module.header.iter().copied().chain(functions).filter(|&id| !module.is_removed(id)) {
            checker.homes[id] = Home::GLOBAL;
        }
        checker.learn(module, &module.globals);
        checker.header(module)?;
        let mut depths = Table::new(0, Depth::default());
        let mut variables = 0;
        for id in module.globals.iter().copied().filter(|&id| !module.is_removed(id)) {
            checker.global(module, id)?;
            if matches!(module.op(id), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray) {
                nesting(module, id, &mut depths)?;
            }
            variables += usize::from(module.op(id).is_variable());
        }
        within_limit(variables, MOST_GLOBAL_VARIABLES, Id::NONE, "the module has more than 65,535 global variables")?;
        Ok(checker)
    }

    pub(super) fn learn(&mut self, module: &Module, globals: &[Id]) {
        for &id in globals.iter().filter(|&&id| !module.is_removed(id)) {
            self.homes[id] = Home::GLOBAL;
            if module.op(id).is_type() {
                self.shapes[id] = Shape::of(module, id);
            }
        }
    }

    fn is_global(&self, id: Id) -> bool {
        self.homes[id] == Home::GLOBAL
    }

    fn header(&self, module: &Module) -> Checked {
        if module.has_capability(Capability::LongVectorEXT) {
            let rule = "long vectors are not known to this release";
            return Err(Fault { at: Id::NONE, kind: ErrorKind::Unsupported, rule });
        }
        let mut memory_models = 0;
        for &id in &module.header {
            let mut args = module.args(id);
            let holds = match module.op(id) {
                Op::ExecutionMode | Op::ExecutionModeId => {
                    args.next().is_some_and(|function| module.op(function) == Op::Function)
                        && args.all(|arg| module.op(arg).is_constant() || module.op(arg).is_type())
                }
                Op::Source => args.all(|file| module.op(file) == Op::String),
                _ => true,
            };
            ensure(holds, id, "an operand is of the wrong kind")?;
            memory_models += usize::from(module.op(id) == Op::MemoryModel);
        }
        ensure(memory_models == 1, Id::NONE, "a module needs exactly one memory model")?;
        ensure(!module.entries.is_empty(), Id::NONE, "the module has no entry point")?;
        for entry in &module.entries {
            let id = module.function(entry.func).id;
            let is_plain = module.op(module.ty(id)) == Op::TypeVoid && module.function(entry.func).params.is_empty();
            ensure(is_plain && !module.is_removed(id), id, "an entry point takes nothing and returns nothing")?;
            for &listed in entry.interface.iter().filter(|&&listed| !module.is_removed(listed)) {
                let is_variable = module.op(listed).is_variable() && self.is_global(listed);
                ensure(is_variable, listed, "an entry point lists something that is not a global variable")?;
            }
        }
        Ok(())
    }

    fn global(&self, module: &Module, id: Id) -> Checked {
        let op = module.op(id);
        for arg in module.args(id) {
            let is_weak = op.info().set == Set::Debug && module.is_removed(arg);
            let is_allowed = self.is_global(arg) && (module.op(arg) != Op::Function || op == Op::DebugFunction);
            ensure(is_weak || is_allowed, id, "an operand is not declared outside functions")?;
            // Passes replace such variables, and could not mend what they do not understand.
            use StorageClass as S;
            if op == Op::ExtInst && matches!(module.storage_class(arg), Some(S::Input | S::Output | S::Private)) {
                let rule = "an instruction that is not known to this release describes a variable";
                return Err(Fault { at: id, kind: ErrorKind::Unsupported, rule });
            }
        }
        ensure(!op.info().has_type || self.is_global(module.ty(id)), id, "the type is not declared")?;
        self.attributes(module, id, Position::NONE)?;
        match op {
            _ if op.is_type() => check_type(module, id),
            _ if op.is_constant() => ensure(self.is_constant(module, id), id, "a constant does not fit its type"),
            _ if op.is_variable() => self.variable(module, id, false),
            _ => Ok(()),
        }
    }

    /// Checks the decorations of an instruction, and its position unless that is the `known` one.
    #[inline(always)]
    pub(super) fn attributes(&self, module: &Module, id: Id, known: Position) -> Checked {
        let is_plain = !module.flags(id).has(Flags::FORWARD_REFERENCES | Flags::DECORATED);
        if is_plain && module.position(id) == known { Ok(()) } else { self.rare_attributes(module, id, known) }
    }

    fn rare_attributes(&self, module: &Module, id: Id, known: Position) -> Checked {
        if module.position(id) != known {
            let Site { line, debug_line, scope } = module.site(module.position(id));
            ensure(module.args(line).all(|file| module.op(file) == Op::String), id, "its line names no file")?;
            let is_known = |arg: Id| self.is_global(arg) || module.op(arg).is_opaque_extended();
            let is_placed = module.args(debug_line).chain(module.args(scope)).all(is_known);
            ensure(is_placed, id, "its debug line or scope names something that is not debug information")?;
        }
        if module.flags(id).has(Flags::FORWARD_REFERENCES) {
            ensure(module.op(id).is_opaque_extended(), id, "only debug information may refer forward")?;
        }
        if module.flags(id).has(Flags::DECORATED) { self.annotations(module, id) } else { Ok(()) }
    }

    fn annotations(&self, module: &Module, id: Id) -> Checked {
        let all = module.annotations(id);
        if all.len() > MOST_DECORATIONS {
            for of_one in all.chunk_by(|left, right| left.member == right.member) {
                within_limit(of_one.len(), MOST_DECORATIONS, id, "something has more than 256 decorations")?;
            }
        }
        let members = if module.op(id) == Op::TypeStruct { module.arg_count(id) } else { 0 };
        for annotation in module.live_annotations(id) {
            let has_member = annotation.member.is_none_or(|member| (member as usize) < members);
            ensure(has_member, id, "a decoration or name is for a member that does not exist")?;
            let is_global = |&word: &u32| self.is_global(module.resolve(Id(word)));
            let is_placed = annotation.form != Form::Ids || annotation.operands.iter().all(is_global);
            ensure(is_placed, id, "a decoration names something that is not global")?;
        }
        Ok(())
    }

    fn is_constant(&self, module: &Module, id: Id) -> bool {
        let (ty, shape) = (module.ty(id), self.shapes[module.ty(id)]);
        let has_constant_parts = || module.args(id).all(|part| module.op(part).is_constant());
        match module.op(id) {
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => shape == Shape::BOOL,
            Op::Constant | Op::SpecConstant => {
                shape.is_number() && shape.lanes == 1 && module.literals(id).len() == shape.bits.div_ceil(32).into()
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                has_constant_parts()
                    && super::composites::are_parts(module, ty, module.args(id).map(|part| module.ty(part)))
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                has_constant_parts() && super::composites::repeats(module, ty, module.ty(module.arg(id, 0)))
            }
            Op::Undef => module.op(ty) != Op::TypeFunction,
            _ => is_data(module, ty),
        }
    }

    pub(super) fn variable(&self, module: &Module, id: Id, is_local: bool) -> Checked {
        let storage = StorageClass(module.literal(id, 0));
        ensure(module.storage_class(id) == Some(storage), id, "a variable needs a pointer type of its storage class")?;
        let is_at_home = (storage == StorageClass::Function) == is_local;
        ensure(is_at_home, id, "variables have the storage class Function inside functions, and only there")?;
        if module.op(id) == Op::UntypedVariableKHR {
            return ensure(module.pointee(id).is_none(), id, "an untyped variable needs an untyped pointer");
        }
        // Inliners leave an unused variable of type void for the result of a call.
        let held = module.pointee(id).filter(|&ty| module.op(ty) != Op::TypeFunction);
        ensure(held.is_some(), id, "a variable cannot hold this type")?;
        let fits = |value: Id| {
            (module.op(value).is_constant() || module.op(value).is_variable() && self.is_global(value))
                && Some(module.ty(value)) == held
        };
        ensure(module.args(id).all(fits), id, "the initializer is not a constant of the variable's type")
    }
}

/// Code that singles out one entry point may leave the modes of the others behind, so only input is held to this.
pub(super) fn modes_have_entry_points(module: &Module) -> Checked {
    let mut functions: Vec<Id> = module.entries.iter().map(|entry| module.function(entry.func).id).collect();
    functions.sort_unstable();
    let mut modes =
        module.header.iter().filter(|&&id| matches!(module.op(id), Op::ExecutionMode | Op::ExecutionModeId));
    modes.try_for_each(|&mode| {
        ensure(functions.binary_search(&module.arg(mode, 0)).is_ok(), mode, "an execution mode is for no entry point")
    })
}

fn check_type(module: &Module, ty: Id) -> Checked {
    let part = |index: usize| module.arg(ty, index);
    let holds = match (module.op(ty), module.literals(ty)) {
        (Op::TypeInt, literals) => matches!(literals, [8 | 16 | 32 | 64, 0 | 1]),
        (Op::TypeFloat, literals) => matches!(literals, [16 | 32 | 64] | [1..=16, _]),
        (Op::TypeVector, literals) => {
            matches!(literals, [2..=4])
                && matches!(module.op(part(0)), Op::TypeBool | Op::TypeInt | Op::TypeFloat)
                && module.scalar(ty) == module.scalar(part(0))
        }
        (Op::TypeMatrix, literals) => {
            matches!(literals, [2..=4])
                && module.op(part(0)) == Op::TypeVector
                && module.op(module.lane_type(part(0))) == Op::TypeFloat
        }
        (Op::TypeArray, _) => is_data(module, part(0)) && is_length(module, part(1)),
        (Op::TypeStruct, _) => {
            within_limit(module.arg_count(ty), MOST_MEMBERS, ty, "a struct has more than 16,383 members")?;
            let is_built_in = |found: &Annotation| found.kind == Decoration::BuiltIn && found.member.is_some();
            let members = module.annotations(ty).chunk_by(|left, right| left.member == right.member);
            let built_ins = members.filter(|of_one| of_one.iter().any(is_built_in));
            let is_unmixed =
                !module.annotations(ty).iter().any(is_built_in) || built_ins.count() == module.arg_count(ty);
            ensure(is_unmixed, ty, "a struct mixes built-ins with other members")?;
            module.args(ty).all(|member| is_data(module, member))
        }
        (Op::TypeFunction, _) => {
            within_limit(module.arg_count(ty) - 1, MOST_PARAMETERS, ty, "a function has more than 255 parameters")?;
            module.op(part(0)).is_type() && module.args(ty).skip(1).all(|param| is_data(module, param))
        }
        (Op::TypeVectorIdEXT | Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, _) => {
            matches!(module.op(part(0)), Op::TypeBool | Op::TypeInt | Op::TypeFloat)
        }
        (Op::TypeRuntimeArray | Op::TypeNodePayloadArrayAMDX, _) => is_data(module, part(0)),
        (Op::TypePointer | Op::TypeImage, _) => module.op(part(0)).is_type(),
        (Op::TypeSampledImage, _) => module.op(part(0)) == Op::TypeImage,
        _ => true,
    };
    ensure(holds, ty, "no such type can exist")
}

pub(crate) fn is_length(module: &Module, length: Id) -> bool {
    let is_positive = |bits: u64| match module.scalar(module.ty(length)) {
        Some(scalar) if scalar.kind == ScalarKind::Int => scalar.sign_extend(bits) > 0,
        _ => bits > 0,
    };
    module.op(length).is_constant()
        && module.op(module.ty(length)) == Op::TypeInt
        && module.constant_bits(length).is_none_or(is_positive)
}

fn nesting(module: &Module, ty: Id, depths: &mut Table<Id, Depth>) -> Checked {
    let deeper = |left: Depth, right: Depth| Depth {
        composites: left.composites.max(right.composites),
        structs: left.structs.max(right.structs),
    };
    let mut depth = module.args(ty).map(|part| depths[part]).fold(Depth::default(), deeper);
    depth.composites += 1;
    // As in `spirv-val`, an array between two structs starts the count anew.
    depth.structs = if module.op(ty) == Op::TypeStruct { depth.structs + 1 } else { 0 };
    depths[ty] = depth;
    within_limit(depth.structs.into(), DEEPEST_STRUCT, ty, "structs nest more than 255 deep")?;
    within_limit(depth.composites.into(), DEEPEST_COMPOSITE, ty, "arrays and structs nest more than 512 deep")
}
