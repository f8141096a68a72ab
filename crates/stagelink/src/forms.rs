//! The ways into and out of a [`Module`]: SPIR-V and text.

use crate::grammar::Set;
use crate::ir::{self, Binding, Id, Module, Op};
use crate::semantics::form;
use crate::validate;
use crate::{Error, ErrorKind, MAX_MODULE_BYTES, io, opt, spirv};

impl Module {
    /// Reads and validates SPIR-V in either byte order.
    pub fn read(words: &[u32]) -> Result<Module, Error> {
        spirv::read(words)
    }

    /// Writes SPIR-V, with ids numbered afresh. IO intrinsics become loads and stores of variables again,
    /// explicit memory becomes arrays of words, and registers become variables. IO that no variable covers gets one.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] for IO in slots, which only `backend::Shader::to_spirv`
    /// can write, for a driver's own operations, for explicit float or 64-bit atomics on shared memory, and for an explicit store with
    /// `FPRoundingMode`. [`ErrorKind::Limit`] if the result is past a limit of SPIR-V.
    pub fn write(&self) -> Result<Vec<u32>, Error> {
        let is_unfinished = |inst: Id| self.op(inst).info().set == Set::Intrinsic || !form::is_well_formed(self, inst);
        let has_heap = self.global_variables().any(|variable| self.binding(variable).set == Binding::RESOURCE_HEAP.set);
        if !has_heap && !self.functions().into_iter().any(|func| self.func_insts(func).any(is_unfinished)) {
            return spirv::write(self);
        }
        let mut raised = self.clone();
        #[cfg(feature = "backend")]
        crate::backend::raise(&mut raised)?;
        io::declare_uncovered(&mut raised)?;
        io::raise(&mut raised);
        let is_intrinsic = |op: &Op| op.info().set == Set::Intrinsic;
        let code = raised.each_function().flat_map(|func| raised.func_insts(func));
        if let Some(op) = code.map(|inst| raised.op(inst)).find(is_intrinsic) {
            return Err(Error::new(ErrorKind::Unsupported, format!("{op:?} cannot be written as SPIR-V")));
        }
        for func in raised.functions() {
            opt::finish(&mut raised, func);
        }
        spirv::write(&raised)
    }

    /// Parses and validates the text form, which `Display` prints. An error names the line.
    pub fn parse(text: &str) -> Result<Module, Error> {
        if text.len() > MAX_MODULE_BYTES {
            let message = format!("the text is larger than {} MiB", MAX_MODULE_BYTES >> 20);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let (mut module, lines) = ir::parse(text)?;
        let Err(fault) = validate::admit(&mut module) else { return Ok(module) };
        let line = lines.of(fault.at);
        let error = fault.into_error(&module);
        Err(match line {
            Some(line) => Error::new(error.kind(), format!("line {line}: {error}")),
            None => error,
        })
    }

    /// Checks the rules that passes rely on: types, dominance, structured control flow, and the IR's own lists.
    /// It is no substitute for `spirv-val`, which also knows layouts, capabilities and the rules of Vulkan.
    pub fn validate(&self) -> Result<(), Error> {
        validate::validate(self).map_err(|fault| fault.into_error(self))
    }
}
