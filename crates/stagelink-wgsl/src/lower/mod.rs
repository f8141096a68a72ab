//! naga's IR to the [dialect](crate::dialect) of SPIR-V in which WGSL is linked.

mod assembler;
mod built_ins;
mod entry_points;
mod expressions;
mod statements;
mod textures;
mod types;

use naga::valid::FunctionInfo;
use naga::{AddressSpace, Expression, Handle, TypeInner};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass, Word};

use self::assembler::{Assembler, Section};
use crate::error::{Error, Result};
use crate::{Source, dialect};

pub(crate) struct Lowered {
    pub words: Vec<Word>,
    /// The entry points that could not be lowered and are empty, each with the reason.
    pub failures: Vec<(String, Error)>,
}

/// A module that has the entry points of a source, all empty.
pub(crate) fn outline(source: &Source) -> Result<Vec<Word>> {
    let mut lowerer = Lowerer::new(source, 0);
    source.module.entry_points.iter().try_for_each(|entry| lowerer.empty_entry_point(entry))?;
    Ok(lowerer.out.finish())
}

/// `input` is the position of the source among the modules of its link.
pub(crate) fn lower(source: &Source, input: usize) -> Result<Lowered> {
    let mut lowerer = Lowerer::new(source, input);
    // What cannot be lowered matters only if a linked entry point uses it.
    for (_, variable) in source.module.global_variables.iter() {
        let lowered = lowerer.global_variable(variable);
        lowerer.globals.push(lowered);
    }
    for (handle, declared) in source.module.overrides.iter() {
        // Those with an id are there to be specialized, whether or not anything uses them.
        if declared.id.is_some() {
            lowerer.override_value(handle)?;
        }
    }
    for (handle, function) in source.module.functions.iter() {
        let lowered = lowerer.function(function, &source.info[handle]);
        lowerer.functions.push(lowered);
    }
    let mut failures = Vec::new();
    for (index, entry) in source.module.entry_points.iter().enumerate() {
        if let Err(failure) = lowerer.entry_point(entry, source.info.get_entry_point(index)) {
            lowerer.empty_entry_point(entry)?;
            failures.push((entry.name.clone(), failure));
        }
    }
    Ok(Lowered { words: lowerer.out.finish(), failures })
}

struct Lowerer<'a> {
    source: &'a Source,
    module: &'a naga::Module,
    input: usize,
    out: Assembler,
    /// The structs that are decorated as blocks.
    blocks: FxHashSet<Word>,
    globals: Vec<Result<Word>>,
    overrides: FxHashMap<Handle<naga::Override>, Word>,
    functions: Vec<Result<Word>>,
    body: Body<'a>,
}

/// The function that is being lowered.
#[derive(Default)]
struct Body<'a> {
    /// Whose expressions a handle names. `None` stands for those of the module.
    function: Option<(&'a naga::Function, &'a FunctionInfo)>,
    variables: Section,
    code: Section,
    /// Whether the last block of `code` has its terminator.
    is_terminated: bool,
    arguments: Vec<Word>,
    locals: Vec<Word>,
    values: FxHashMap<Handle<Expression>, Word>,
    /// The arrays and matrices that are indexed at run time, which SPIR-V allows only in memory.
    indexed: FxHashSet<Handle<Expression>>,
    /// The variable that holds each of those values.
    spills: FxHashMap<Word, Word>,
    /// Where an entry point stores its result.
    outputs: Vec<entry_points::Output>,
}

impl<'a> Lowerer<'a> {
    fn new(source: &'a Source, input: usize) -> Lowerer<'a> {
        Lowerer {
            source,
            module: &source.module,
            input,
            out: Assembler::default(),
            blocks: FxHashSet::default(),
            globals: Vec::new(),
            overrides: FxHashMap::default(),
            functions: Vec::new(),
            body: Body::default(),
        }
    }

    fn global_variable(&mut self, variable: &naga::GlobalVariable) -> Result<Word> {
        let class = types::storage_class(variable.space)?;
        let mut ty = self.ty(variable.ty)?;
        if self.is_wrapped(variable) {
            ty = self.wrapper(variable.ty)?;
        }
        if is_buffer(variable) && self.blocks.insert(ty) {
            self.out.decorate(ty, Decoration::Block, &[]);
        }
        let pointer = self.pointer_to(class, ty);
        let id = self.out.global(Op::Variable, pointer, &[class as Word], variable.name.as_deref());
        if let Some(binding) = variable.binding {
            self.out.decorate(id, Decoration::DescriptorSet, &[binding.group]);
            self.out.decorate(id, Decoration::Binding, &[binding.binding]);
        }
        if variable.space == (AddressSpace::Storage { access: naga::StorageAccess::LOAD }) {
            self.out.decorate(id, Decoration::NonWritable, &[]);
        }
        Ok(id)
    }

    fn is_wrapped(&self, variable: &naga::GlobalVariable) -> bool {
        is_buffer(variable) && !matches!(self.module.types[variable.ty].inner, TypeInner::Struct { .. })
    }

    fn override_value(&mut self, handle: Handle<naga::Override>) -> Result<Word> {
        if let Some(&id) = self.overrides.get(&handle) {
            return Ok(id);
        }
        let declared = &self.module.overrides[handle];
        let is_defined = declared.name.as_ref().is_some_and(|name| self.source.defined.contains(name));
        if let (true, Some(value)) = (is_defined, declared.init) {
            return self.global_value(value);
        }
        let (ty, name) = (self.ty(declared.ty)?, declared.name.as_deref());
        // The linker never looks at a default, and the source keeps the real one.
        let id = match self.module.types[declared.ty].inner {
            TypeInner::Scalar(naga::Scalar::BOOL) => self.out.global(Op::SpecConstantFalse, ty, &[], name),
            _ => self.out.global(Op::SpecConstant, ty, &[0], name),
        };
        let number = declared.id.map_or(dialect::FIRST_IMPLICIT_ID + handle.index() as u32, u32::from);
        self.out.decorate(id, Decoration::SpecId, &[number]);
        self.overrides.insert(handle, id);
        Ok(id)
    }

    fn function(&mut self, function: &'a naga::Function, info: &'a FunctionInfo) -> Result<Word> {
        self.body = Body { function: Some((function, info)), ..Body::default() };
        let result = match &function.result {
            Some(result) => self.ty(result.ty)?,
            None => self.out.ty(Op::TypeVoid, &[]),
        };
        let mut parameters = Vec::new();
        for argument in &function.arguments {
            parameters.push([self.ty(argument.ty)?, self.out.id()]);
        }
        self.body.arguments = parameters.iter().map(|&[_, id]| id).collect();
        self.function_body(function)?;
        Ok(self.finish_function(result, &parameters))
    }

    fn function_body(&mut self, function: &'a naga::Function) -> Result<()> {
        for (_, expression) in function.expressions.iter() {
            if let Expression::Access { base, .. } = *expression
                && matches!(self.type_of(base), TypeInner::Array { .. } | TypeInner::Matrix { .. })
            {
                self.body.indexed.insert(base);
            }
        }
        for (_, local) in function.local_variables.iter() {
            let ty = self.ty(local.ty)?;
            let initial = local.init.map(|value| self.value(value)).transpose()?;
            let variable = self.local_variable(ty, initial);
            self.body.locals.push(variable);
        }
        self.block(&function.body, statements::Exits::default())?;
        if !self.body.is_terminated {
            self.terminate(if function.result.is_some() { Op::Unreachable } else { Op::Return }, &[]);
        }
        Ok(())
    }

    /// Each parameter is a type and an id.
    fn finish_function(&mut self, result: Word, parameters: &[[Word; 2]]) -> Word {
        let signature: Vec<_> = [result].into_iter().chain(parameters.iter().map(|&[ty, _]| ty)).collect();
        let (ty, id, label) = (self.out.ty(Op::TypeFunction, &signature), self.out.id(), self.out.id());
        let (body, functions) = (std::mem::take(&mut self.body), &mut self.out.functions);
        functions.push(Op::Function, &[&[result, id, 0, ty]]);
        parameters.iter().for_each(|parameter| functions.push(Op::FunctionParameter, &[parameter]));
        functions.push(Op::Label, &[&[label]]);
        functions.append(body.variables);
        functions.append(body.code);
        functions.push(Op::FunctionEnd, &[]);
        id
    }

    /// Without a value it holds zero, which is how the linker reads a variable that nothing has written.
    fn local_variable(&mut self, ty: Word, value: Option<Word>) -> Word {
        let (pointer, id) = (self.pointer_to(StorageClass::Function, ty), self.out.id());
        let constant = value.filter(|&value| self.out.is_constant(value));
        self.body.variables.push(Op::Variable, &[&[pointer, id, StorageClass::Function as Word], constant.as_slice()]);
        if let (Some(value), None) = (value, constant) {
            self.effect(Op::Store, &[id, value]);
        }
        id
    }

    fn emit(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.out.id();
        self.body.code.push(op, &[&[ty, id], operands]);
        id
    }

    fn effect(&mut self, op: Op, operands: &[Word]) {
        self.body.code.push(op, &[operands]);
    }

    fn terminate(&mut self, op: Op, operands: &[Word]) {
        self.effect(op, operands);
        self.body.is_terminated = true;
    }
}

fn is_buffer(variable: &naga::GlobalVariable) -> bool {
    matches!(variable.space, AddressSpace::Uniform | AddressSpace::Storage { .. } | AddressSpace::Immediate)
}
