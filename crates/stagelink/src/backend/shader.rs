//! One stage on its way through the back end.

use std::ops::Range;

use super::info::Info;
use super::slots::{self, Content, Layout, Layouts};
use super::{Target, constants, interpolation, lacking, memory};
use crate::io::{self, Direction};
use crate::ir::{Func, Keeps, Module, Op, Progress, Space};
use crate::runner::{Checks, Runner};
use crate::{Error, ErrorKind, Stage, opt, spirv};

/// One entry point, with a module of its own.
#[derive(Clone, Debug)]
pub struct Shader {
    pub(super) module: Module,
    pub(super) phase: Phase,
    pub(super) layouts: Layouts,
    /// The memory accesses before and after the vectorizer.
    pub(super) accesses: [usize; 2],
    /// Whether nothing has changed since the last clean-up.
    pub(super) is_clean: bool,
    /// Whether a driver's pass has changed it since the last step, and so may have added what that step had lowered.
    pub(super) is_edited: bool,
}

/// How far a shader has come. Each phase includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Phase {
    /// As it was read.
    Read,
    /// One function, with IO intrinsics at locations. It may also be linked.
    Preprocessed,
    /// IO has its slots and its final shape.
    IoInSlots,
    /// Memory is accessed at byte offsets, in legal sizes.
    ExplicitMemory,
    /// Only the target's operations are left. It is the final form of a code generator that wants phis.
    Ssa,
    /// Registers have taken the place of phis.
    Final,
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
        Shader {
            module,
            phase: Phase::Read,
            layouts: Layouts::default(),
            accesses: [0; 2],
            is_clean: false,
            is_edited: false,
        }
    }

    /// Reads each entry point of a SPIR-V module.
    pub fn read(words: &[u32]) -> Result<Vec<Shader>, Error> {
        let whole = spirv::read(words)?;
        if whole.entries.len() == 1 {
            return Ok(vec![Shader::new(whole)]);
        }
        let single = |index: usize| {
            let mut module = whole.clone();
            module.entries = vec![whole.entries[index].clone()];
            let function = whole.function(whole.entries[index].func).id;
            for &mode in &whole.header {
                if matches!(whole.op(mode), Op::ExecutionMode | Op::ExecutionModeId)
                    && whole.operands(mode) != [function]
                {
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
        self.at_locations().write()
    }

    /// A copy of the module whose IO is not in slots.
    fn at_locations(&self) -> Module {
        let mut module = self.module.clone();
        slots::restore(&mut module, &self.layouts);
        module
    }

    /// Runs a driver's own pass, in any phase. `name` is for errors.
    ///
    /// IO that no variable covers gets one. The later steps lower whatever else the pass adds.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Options`] if the pass adds an input or output to a side whose layout is fixed, by
    /// [`link`](super::link) or by [`Phase::IoInSlots`]. [`ErrorKind::Unsupported`] if from [`Phase::Ssa`] on it adds an
    /// operation that the target lacks. Under [`Target::validate`], [`ErrorKind::Internal`] if it leaves invalid IR.
    pub fn run_pass(
        &mut self,
        target: &Target,
        name: &str,
        pass: impl FnOnce(&mut Module) -> Progress,
    ) -> Result<Progress, Error> {
        let is_in_slots = self.phase >= Phase::IoInSlots && target.slot_maps;
        let (before, func) = (slots::unplaced(&self.module, &self.layouts, is_in_slots), self.function());
        let progress = self.try_run(target, name, |module| {
            let progress = pass(module);
            if !progress.keeps(Keeps::CONTROL_FLOW) {
                module.sort_blocks(func);
            }
            Ok(progress)
        })?;
        if !progress.changed() {
            return Ok(progress);
        }
        self.is_edited = true;
        if let Some((side, content)) =
            slots::unplaced(&self.module, &self.layouts, is_in_slots).difference(&before).next()
        {
            let what = match content {
                Content::Location(location) => format!("at location {location}"),
                Content::BuiltIn(built_in, _) => format!("{built_in:?}"),
            };
            let message =
                format!("the pass `{name}` adds the {side} {what}, but the {} stage has its slots", self.stage());
            return Err(Error::new(ErrorKind::Options, message));
        }
        if self.phase < Phase::IoInSlots || !target.lower_wide_io {
            io::declare_uncovered(&mut self.module)?;
        }
        if self.phase >= Phase::Ssa {
            lacking::refuse_lacking(&self.module, &target.operations)?;
        }
        Ok(progress)
    }

    /// How far it has come.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// What a code generator and the fixed functions around it must know, as of now. Sizes that specialization decides
    /// are known once it is preprocessed.
    pub fn info(&self) -> Info {
        Info::of(&self.module, &self.at_locations())
    }

    /// The bytes behind [`Space::ConstantData`], in little-endian order. The driver uploads them with the code.
    pub fn constant_data(&self) -> Vec<u8> {
        memory::constant_data(&self.module)
    }

    /// The slots of its attributes or of what the stage before hands it, once it is linked or postprocessed.
    pub fn inputs(&self) -> Option<&Layout> {
        self.layouts[Direction::Input as usize].as_ref()
    }

    /// The slots of what it hands on, once it is linked or postprocessed. A fragment stage's outputs have none.
    pub fn outputs(&self) -> Option<&Layout> {
        self.layouts[Direction::Output as usize].as_ref()
    }

    /// Whether it interpolates an input at a sample that it names, so that it needs the positions of all samples.
    pub fn interpolates_at_sample_index(&self) -> bool {
        interpolation::names_a_sample(&self.module)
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

    /// Fails unless it is in one of the phases that `call` takes.
    pub(super) fn require(&self, phases: Range<Phase>, call: &str) -> Result<(), Error> {
        let state = match self.phase {
            own if phases.contains(&own) => return Ok(()),
            Phase::Read => "not preprocessed yet",
            Phase::Preprocessed => "preprocessed already",
            _ => "postprocessed already",
        };
        Err(Error::new(ErrorKind::Options, format!("cannot {call} a {} stage that is {state}", self.stage())))
    }

    /// Cleans up, unless nothing has changed since the last time.
    pub(super) fn optimize(&mut self, target: &Target) -> Result<(), Error> {
        if !self.is_clean {
            let (func, settings) = (self.function(), opt::Settings { exact: !target.fast_math });
            self.run(target, "optimize", |module| opt::clean_up(module, func, settings))?;
            self.is_clean = true;
        }
        Ok(())
    }

    /// Runs one pass, and validates its result if the target asks for that.
    pub(super) fn run(
        &mut self,
        target: &Target,
        name: &str,
        pass: impl FnOnce(&mut Module) -> Progress,
    ) -> Result<(), Error> {
        self.try_run(target, name, |module| Ok(pass(module))).map(drop)
    }

    /// Runs a pass that can fail.
    pub(super) fn try_run(
        &mut self,
        target: &Target,
        name: &str,
        pass: impl FnOnce(&mut Module) -> Result<Progress, Error>,
    ) -> Result<Progress, Error> {
        let checks = if target.validate { Checks::Validity } else { Checks::None };
        let progress = Runner::new(checks).run(name, &mut self.module, pass)?;
        self.is_clean &= !progress.changed();
        Ok(progress)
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
