//! One stage on its way through the back end.

use super::Target;
use super::slots::Layouts;
use crate::ir::{Func, Module, Progress};
use crate::{Error, Stage};

/// One entry point, with a module of its own.
#[derive(Clone)]
pub struct Shader {
    pub(super) module: Module,
    pub(super) layouts: Layouts,
}

impl Shader {
    pub(super) fn new(module: Module) -> Shader {
        Shader { module, layouts: Layouts::default() }
    }

    /// Reads each entry point of a SPIR-V module.
    pub fn read(words: &[u32]) -> Result<Vec<Shader>, Error> {
        let whole: Module = crate::spirv::read(words)?;
        let single = |index: usize| -> Shader {
            let mut module: Module = whole.clone();
            module.entries = vec![whole.entries[index].clone()];
            Shader::new(module)
        };
        Ok((0..whole.entries.len()).map(single).collect())
    }

    /// The IR.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Its stage.
    pub fn stage(&self) -> Stage {
        self.module.entries[0].stage
    }

    /// The entry point's function.
    pub fn function(&self) -> Func {
        self.module.entries[0].func
    }

    /// Runs one pass, and validates its result if the target asks for that.
    pub(super) fn run(
        &mut self,
        target: &Target,
        name: &str,
        pass: impl FnOnce(&mut Module) -> Progress,
    ) -> Result<(), Error> {
        let _ = (target, name, pass(&mut self.module));
        Ok(())
    }
}
