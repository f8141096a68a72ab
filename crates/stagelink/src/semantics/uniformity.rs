//! How widely a value is the same: everywhere, over the draw, over the primitive, or not at all.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::legality::reads_constant_memory;
use crate::Stage;
use crate::analysis::Flow;
use crate::ir::{Block, BuiltIn, Decoration, Effect, Func, Id, Module, Op, StorageClass};

/// A longer chain of operands, or more blocks between a branch and its phi, count as varying.
const DEPTH: u32 = 48;
const LONGEST_REGION: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Constant,
    Draw,
    /// The same for all vertices of each primitive that the stage puts out.
    Primitive,
    Varying,
}

/// Answers for single values, on demand.
pub(crate) struct Uniformity<'a> {
    module: &'a Module,
    func: Func,
    stage: Stage,
    /// Whether no stage of the pipeline writes a buffer or an image, so that reading one is like reading a uniform.
    memory_is_constant: bool,
    flow: Flow,
    levels: FxHashMap<Id, Level>,
}

impl<'a> Uniformity<'a> {
    pub fn new(module: &'a Module, func: Func, stage: Stage, memory_is_constant: bool) -> Uniformity<'a> {
        Uniformity {
            module,
            func,
            stage,
            memory_is_constant,
            flow: Flow::new(func),
            levels: FxHashMap::with_capacity_and_hasher(56, FxBuildHasher),
        }
    }

    pub fn level(&mut self, value: Id) -> Level {
        self.level_within(value, DEPTH)
    }

    fn level_within(&mut self, value: Id, depth: u32) -> Level {
        if self.module.is_constant(value) || self.module.op(value) == Op::Unwritten {
            return Level::Constant;
        }
        if let Some(&level) = self.levels.get(&value) {
            return level;
        }
        // This also ends a cycle through the phi of a loop.
        self.levels.insert(value, Level::Varying);
        let mut level = depth.checked_sub(1).map_or(Level::Varying, |depth| self.derive(value, depth));
        // One geometry invocation makes all vertices of a primitive, so what it computes once is the same for them.
        if self.stage == Stage::Geometry && !self.is_in_loop(self.module.block_of(value)) {
            level = level.min(Level::Primitive);
        }
        self.levels.insert(value, level);
        level
    }

    fn is_in_loop(&self, block: Block) -> bool {
        block != Block::NONE && self.flow.structure(self.module).around(block).looped != Block::NONE
    }

    fn derive(&mut self, value: Id, depth: u32) -> Level {
        let (module, op) = (self.module, self.module.op(value));
        let own = match op {
            Op::Variable => return self.variable_level(value),
            Op::Load if reads_constant_memory(module, value, self.memory_is_constant) => Level::Draw,
            Op::Load => Level::Varying,
            Op::Phi => self.control_level(module.block_of(value), depth),
            // An evaluation stage's inputs are those of the whole patch.
            _ if op.is_input_load() && self.stage == Stage::TessEvaluation => Level::Primitive,
            _ if op.is_io() => Level::Varying,
            _ if op.is_constant() => return Level::Draw,
            _ if op.effect() == Effect::Pure => Level::Constant,
            _ if op.effect() == Effect::ReadsConstant => {
                let reads_image = module
                    .args(value)
                    .next()
                    .is_some_and(|arg| matches!(module.op(module.ty(arg)), Op::TypeImage | Op::TypeSampledImage));
                if reads_image && !self.memory_is_constant { Level::Varying } else { Level::Constant }
            }
            _ => Level::Varying,
        };
        self.highest(own, module.args(value), depth)
    }

    fn highest(&mut self, mut level: Level, values: impl Iterator<Item = Id>, depth: u32) -> Level {
        for value in values {
            if level == Level::Varying {
                break;
            }
            level = level.max(self.level_within(value, depth));
        }
        level
    }

    fn variable_level(&self, variable: Id) -> Level {
        if self.module.storage_class(variable) != Some(StorageClass::Input) {
            return Level::Draw;
        }
        match self.module.decoration(variable, Decoration::BuiltIn).map(BuiltIn) {
            Some(BuiltIn::BaseVertex | BuiltIn::BaseInstance | BuiltIn::DrawIndex | BuiltIn::NumWorkgroups) => {
                Level::Draw
            }
            Some(BuiltIn::InstanceIndex | BuiltIn::ViewIndex | BuiltIn::WorkgroupId) => Level::Primitive,
            Some(BuiltIn::PrimitiveId | BuiltIn::PatchVertices) if self.stage == Stage::TessEvaluation => {
                Level::Primitive
            }
            _ => Level::Varying,
        }
    }

    /// The level of the branches that decide by which edge a block is entered.
    fn control_level(&mut self, block: Block, depth: u32) -> Level {
        let module = self.module;
        let dominance = self.flow.dominance(module);
        let region = || Some(dominance.index(dominance.parent(block)?)?..dominance.index(block)?);
        let Some(region) =
            region().filter(|region| region.len() <= LONGEST_REGION && module.merge(block).continuing().is_none())
        else {
            return Level::Varying;
        };
        let terminators = module.blocks(self.func)[region].iter().map(|&block| module.terminator(block));
        self.highest(Level::Constant, terminators.flat_map(|terminator| module.args(terminator)), depth)
    }
}
