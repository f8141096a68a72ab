//! The specialization constants of a pipeline: those that the caller fixes, and other values to try for the rest.

use std::collections::{BTreeMap, HashSet};

use crate::outcome::Stop;
use crate::scalar::{Kind, Scalar};
use crate::spirv::{BuiltIn, Decoration, ExecutionMode, Module, Op, Program, Specialized};
use crate::{Specialization, Stage};

/// A constant that the application can set.
#[derive(Clone, Copy)]
pub struct Constant {
    pub spec_id: u32,
    id: u32,
    /// A `bool` has none.
    scalar: Option<Scalar>,
}

impl Constant {
    pub fn all_of(module: &Module) -> impl Iterator<Item = Constant> {
        let declared = module
            .insts
            .iter()
            .filter(|inst| matches!(inst.op, Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant));
        declared.filter_map(|inst| {
            let spec_id = module.decoration(inst.arg(1), Decoration::SpecId)?;
            Some(Constant { spec_id, id: inst.arg(1), scalar: module.scalar(inst.arg(0)) })
        })
    }

    pub fn bytes(self) -> usize {
        self.scalar.unwrap_or(Scalar::U32).bytes
    }

    fn parse(self, text: &str) -> Option<u64> {
        let Some(scalar) = self.scalar else {
            return [("false", 0), ("0", 0), ("true", 1), ("1", 1)].iter().find(|row| row.0 == text).map(|row| row.1);
        };
        // Hexadecimal gives the bits themselves, whatever the type.
        if let Some(hex) = text.strip_prefix("0x") {
            return u64::from_str_radix(hex, 16).ok().filter(|&bits| u128::from(bits) >> (8 * scalar.bytes) == 0);
        }
        if scalar == Scalar::F32 {
            // Going through a double would round twice.
            return text.parse().ok().map(|value: f32| value.to_bits().into());
        }
        if scalar.is_float() {
            return text.parse().ok().map(|value| scalar.encode(value));
        }
        let value = text.parse::<i128>().ok()?;
        let span: i128 = 1 << (8 * scalar.bytes);
        let least = if scalar.kind == Kind::Signed { -span / 2 } else { 0 };
        (least..span).contains(&value).then_some(value as u64)
    }

    fn other_than(self, bits: u64) -> u64 {
        match self.scalar {
            None => bits ^ 1,
            Some(scalar) if scalar.is_float() => scalar.encode(scalar.decode(bits) * 0.75 + 0.0625),
            Some(scalar) if scalar.decode(bits) > 0.0 => bits - 1,
            Some(_) => bits.wrapping_add(1),
        }
    }
}

/// Fixes the constants that the caller names, in the old stages and in the new.
pub fn fix(before: &mut [Program], after: &mut [Program], wanted: &[Specialization]) -> Result<(), Stop> {
    let mut fixed: BTreeMap<Stage, Specialized> = BTreeMap::new();
    for Specialization { stage, id, value } in wanted {
        let name = stage.extension();
        let constant = before
            .iter()
            .filter(|program| program.stage == *stage)
            .flat_map(|program| Constant::all_of(&program.module))
            .find(|constant| constant.spec_id == *id)
            .ok_or_else(|| Stop::input(format!("no {name} stage has a specialization constant {id}")))?;
        let bits: u64 = constant.parse(value).ok_or_else(|| {
            Stop::input(format!("{value:?} does not fit specialization constant {id} of the {name} stage"))
        })?;
        fixed.entry(*stage).or_default().insert(*id, bits);
    }
    for program in before.iter_mut().chain(after) {
        if let Some(values) = fixed.get(&program.stage) {
            program.fix(values.clone());
        }
    }
    Ok(())
}

/// Sets of values other than the defaults. Where stages share an id, one set gives it two values.
pub fn alternatives(programs: &[Program]) -> Vec<BTreeMap<Stage, Specialized>> {
    let mut all: BTreeMap<Stage, Specialized> = programs.iter().map(|each| (each.stage, other_values(each))).collect();
    // Stages that agree on a size must go on agreeing.
    let sizing: HashSet<u32> = programs.iter().flat_map(sizing_spec_ids).collect();
    all.values_mut().for_each(|values| values.retain(|id, _| !sizing.contains(id)));
    all.retain(|_, values| !values.is_empty());
    let mut seen = HashSet::new();
    let shared = all.values().flat_map(Specialized::keys).any(|&id| !seen.insert(id));
    let alternate: BTreeMap<Stage, Specialized> = all.clone().into_iter().step_by(2).filter(|_| shared).collect();
    [all, alternate].into_iter().filter(|set| !set.is_empty()).collect()
}

fn other_values(program: &Program) -> Specialized {
    let free = Constant::all_of(&program.module).filter(|each| !program.fixed.contains_key(&each.spec_id));
    free.filter_map(|each| Some((each.spec_id, each.other_than(program.constant(each.id)?)))).collect()
}

/// The constants on which the size of an array or of the workgroup depends.
pub fn sizing_spec_ids(program: &Program) -> Vec<u32> {
    let module = &program.module;
    let mut sizing: HashSet<u32> = module.all(Op::TypeArray).map(|array| array.arg(2)).collect();
    sizing.extend(program.mode(ExecutionMode::LocalSizeId).unwrap_or_default());
    for inst in module.insts.iter().rev() {
        let workgroup = module.built_in((inst.arg(1), None)) == Some(BuiltIn::WorkgroupSize);
        match inst.op {
            Op::SpecConstantComposite if workgroup || sizing.contains(&inst.arg(1)) => sizing.extend(inst.args_from(2)),
            Op::SpecConstantOp if sizing.contains(&inst.arg(1)) => sizing.extend(inst.args_from(3)),
            _ => {}
        }
    }
    sizing.iter().filter_map(|&id| module.decoration(id, Decoration::SpecId)).collect()
}
