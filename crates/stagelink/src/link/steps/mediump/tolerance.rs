//! Which values of a fragment stage can bear the error of 16 bits.
//!
//! Smooth arithmetic passes a small error on as a small one. Anything else may magnify it: a comparison, a derivative,
//! a texture lookup, `fract` or a sine. Past `normalize` a value is a direction, and a thousandth of a radian is lost in
//! shading. If it does nothing but look up textures, though, it is a texture coordinate.

use rustc_hash::FxHashSet;

use crate::ir::{Block, Effect, Func, Id, Lane, Module, Op, StorageClass};

pub(super) struct Tolerance {
    /// The lanes whose error may be magnified.
    sensitive: FxHashSet<Lane>,
    /// The values that reach an output by some way that leads through no texture lookup.
    shading: FxHashSet<Id>,
}

impl Tolerance {
    pub fn new(module: &Module, func: Func) -> Tolerance {
        Tolerance { sensitive: sensitive_lanes(module, func), shading: shading_values(module, func) }
    }

    pub fn needs_all_bits(&self, lane: Lane) -> bool {
        self.sensitive.contains(&lane)
    }

    pub fn shades(&self, value: Id) -> bool {
        self.shading.contains(&value)
    }
}

/// Whether a small error in one operand stays small in the result.
fn is_smooth(module: &Module, inst: Id, operand: usize) -> bool {
    let is_moderate = |factor: Id| {
        let scalar = module.scalar(module.ty(factor));
        let value = |lane| Some(scalar?.float_value(module.lane_bits(lane)?));
        !module.is_constant(factor) || module.lanes_of(factor).into_iter().filter_map(value).all(|it| it.abs() <= 4.0)
    };
    match module.op(inst) {
        Op::CopyObject | Op::CompositeExtract | Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle => {
            true
        }
        Op::Phi | Op::Select | Op::FNegate | Op::FAbs | Op::FAdd | Op::FSub | Op::FMix | Op::FConvert => true,
        Op::FMin | Op::FMax | Op::FClamp | Op::NMin | Op::NMax | Op::NClamp => true,
        Op::Normalize | Op::Length | Op::Cross | Op::Reflect | Op::Transpose => true,
        Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix => true,
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar | Op::Fma | Op::Dot => {
            module.args(inst).all(is_moderate)
        }
        // Gamma, and not a highlight.
        Op::Pow => operand == 0 && module.is_constant(module.arg(inst, 1)) && is_moderate(module.arg(inst, 1)),
        Op::FDiv => operand == 0,
        _ => stores_colour(module, inst),
    }
}

fn stores_colour(module: &Module, inst: Id) -> bool {
    module.as_store(inst).is_some_and(|store| module.storage_class(store.pointer) == Some(StorageClass::Output))
}

fn all_lanes(module: &Module, value: Id) -> impl Iterator<Item = Lane> + use<> {
    (0..module.width(value).max(1)).map(move |index| Lane::new(value, index))
}

fn sensitive_lanes(module: &Module, func: Func) -> FxHashSet<Lane> {
    let mut work = Vec::new();
    for inst in module.func_insts(func) {
        let harsh = module.args(inst).enumerate().filter(|&(operand, _)| !is_smooth(module, inst, operand));
        work.extend(harsh.flat_map(|(_, arg)| all_lanes(module, arg)));
    }
    let mut sensitive = FxHashSet::default();
    while let Some(lane) = work.pop() {
        let (inst, op) = (lane.value, module.op(lane.value));
        if !sensitive.insert(lane) || op == Op::Normalize || module.block_of(inst) == Block::NONE {
            continue;
        }
        if let Some(source) = module.step_back(lane) {
            work.push(source);
        } else if op.is_lanewise() || op == Op::Phi {
            work.extend(module.args(inst).map(|arg| Lane::new(arg, lane.index % module.width(arg).max(1))));
        } else {
            work.extend(module.args(inst).flat_map(|arg| all_lanes(module, arg)));
        }
    }
    sensitive
}

fn shading_values(module: &Module, func: Func) -> FxHashSet<Id> {
    let leaves = |&inst: &Id| module.op(inst).effect() == Effect::Immovable && !looks_up(module, inst);
    let mut work: Vec<Id> = module.func_insts(func).filter(leaves).collect();
    let mut shading = FxHashSet::default();
    while let Some(value) = work.pop() {
        if shading.insert(value) && module.block_of(value) != Block::NONE && !looks_up(module, value) {
            work.extend(module.args(value));
        }
    }
    shading
}

fn looks_up(module: &Module, inst: Id) -> bool {
    let first_type = module.get_arg(inst, 0).and_then(|first| module.ty(first).some());
    first_type.is_some_and(|ty| matches!(module.op(ty), Op::TypeSampledImage | Op::TypeImage))
}
