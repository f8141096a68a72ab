//! One stage on its way through the back end.

use super::slots::{self, Layouts};
use super::{Target, constants, memory};
use crate::ir::{Func, Module, Op, Progress, Space};
use crate::{Error, ErrorKind, Stage, spirv};

/// One entry point, with a module of its own.
#[derive(Clone, Debug)]
pub struct Shader {
    pub(super) module: Module,
    pub(super) phase: Phase,
    pub(super) layouts: Layouts,
    /// The memory accesses before and after the vectorizer.
    pub(super) accesses: [usize; 2],
}

/// How far a shader has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Read,
    Preprocessed,
    Postprocessed,
}

/// Figures about a postprocessed [`Shader`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The bytes of scratch memory that each invocation needs.
    pub scratch_bytes: u32,
    /// The bytes of shared memory that each workgroup needs.
    pub shared_bytes: u32,
    /// The bytes of the task payload.
    pub payload_bytes: u32,
    /// The loads, stores and atomics that the vectorizer was given.
    pub accesses_before_merging: usize,
    /// Those that it left, before any were split.
    pub accesses_after_merging: usize,
}

impl Shader {
    pub(super) fn new(module: Module) -> Shader {
        Shader { module, phase: Phase::Read, layouts: Layouts::default(), accesses: [0; 2] }
    }

    /// Reads each entry point of a SPIR-V module.
    pub fn read(words: &[u32]) -> Result<Vec<Shader>, Error> {
        let whole = spirv::read(words)?;
        let single = |index: usize| {
            let mut module = whole.clone();
            module.entries = vec![whole.entries[index].clone()];
            let function = whole.function(whole.entries[index].func).id;
            for &mode in &whole.header {
                if matches!(whole.op(mode), Op::ExecutionMode | Op::ExecutionModeId) && whole.arg(mode, 0) != function {
                    module.remove(mode);
                }
            }
            Shader::new(module)
        };
        Ok((0..whole.entries.len()).map(single).collect())
    }

    /// Gives a specialization constant its bits, before [`preprocess`](super::preprocess) gives the rest their
    /// defaults. As in Vulkan, an id that the shader does not have is ignored.
    pub fn specialize(&mut self, id: u32, bits: u64) {
        constants::specialize(&mut self.module, id, bits);
    }

    /// Writes it as SPIR-V at any point on its way, with memory as arrays of words and registers as variables.
    /// The result computes what the shader does, which is how the back end is checked.
    pub fn to_spirv(&self) -> Result<Vec<u32>, Error> {
        let mut module = self.module.clone();
        slots::restore(&mut module, &self.layouts);
        module.write()
    }

    /// The sizes of its memories, and what the vectorizer did.
    pub fn statistics(&self) -> Statistics {
        let [accesses_before_merging, accesses_after_merging] = self.accesses;
        Statistics {
            scratch_bytes: memory::size_of(&self.module, Space::Scratch),
            shared_bytes: memory::size_of(&self.module, Space::Shared),
            payload_bytes: memory::size_of(&self.module, Space::TaskPayload),
            accesses_before_merging,
            accesses_after_merging,
        }
    }

    /// The IR.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The name of its entry point.
    pub fn name(&self) -> &str {
        &self.module.entries[0].name
    }

    /// Its stage.
    pub fn stage(&self) -> Stage {
        self.module.entries[0].stage
    }

    /// The entry point's function.
    pub fn function(&self) -> Func {
        self.module.entries[0].func
    }

    /// Fails unless it is in the phase that `call` takes.
    pub(super) fn require(&self, phase: Phase, call: &str) -> Result<(), Error> {
        let state = match self.phase {
            own if own == phase => return Ok(()),
            Phase::Read => "not preprocessed yet",
            Phase::Preprocessed => "preprocessed already",
            Phase::Postprocessed => "postprocessed already",
        };
        Err(Error::new(ErrorKind::Options, format!("cannot {call} a {} stage that is {state}", self.stage())))
    }

    /// Runs one pass, and validates its result if the target asks for that.
    pub(super) fn run(
        &mut self,
        target: &Target,
        name: &str,
        pass: impl FnOnce(&mut Module) -> Progress,
    ) -> Result<(), Error> {
        self.try_run(target, name, |module| Ok(pass(module)))
    }

    /// Runs a pass that can fail.
    pub(super) fn try_run(
        &mut self,
        target: &Target,
        name: &str,
        pass: impl FnOnce(&mut Module) -> Result<Progress, Error>,
    ) -> Result<(), Error> {
        let changed = pass(&mut self.module)?.changed();
        let broken =
            |error: Error| Error::new(ErrorKind::Internal, format!("{name} broke the {} stage: {error}", self.stage()));
        if changed && target.validate { self.module.validate().map_err(broken) } else { Ok(()) }
    }

    /// Runs a pass that only some targets want.
    pub(super) fn run_if(
        &mut self,
        wanted: bool,
        target: &Target,
        name: &str,
        pass: impl FnOnce(&mut Module) -> Progress,
    ) -> Result<(), Error> {
        if wanted { self.run(target, name, pass) } else { Ok(()) }
    }
}
