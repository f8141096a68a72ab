//! Folds the expressions of specialization constants whose operands have become plain constants.

use smallvec::SmallVec;

use super::fold::{constant_lane, constant_of, fold_lanes};
use crate::grammar::Set;
use crate::ir::{Entry, Flags, Id, Ids, Keeps, Module, Op, Progress};
use crate::semantics::evaluate::convert_toward_zero;
use crate::semantics::float::FloatModes;
use crate::validate::is_length;
use crate::{Error, ErrorKind};

/// Call it after turning specialization constants into plain ones.
pub(crate) fn fold_specializations(module: &mut Module) -> Progress {
    let mut changed = false;
    // A global follows its operands, so one sweep folds whole expressions.
    for position in 0..module.globals.len() {
        let id = module.globals[position];
        let is_expression = matches!(module.op(id), Op::SpecConstantOp | Op::SpecConstantComposite);
        if !is_expression || !module.args(id).all(|arg| module.is_constant(arg)) {
            continue;
        }
        let (ty, args) = (module.ty(id), module.arg_list(id));
        let value = match module.op(id) {
            Op::SpecConstantComposite => Some(module.constant_composite(ty, &args)),
            _ => fold_operation(module, id, &args),
        };
        let Some(value) = value else { continue };
        if module.flags(id).has(Flags::DECORATED) {
            // It may be the built-in that gives the workgroup's size.
            let literals: SmallVec<[u32; 2]> = module.literals(value).into();
            module.redefine(id, module.op(value), ty, &module.arg_list(value), &literals);
        } else {
            module.replace(id, value);
        }
        changed = true;
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

/// Fails if fixing constants has left an array without elements, which no driver would take either.
pub(crate) fn check_array_lengths(module: &Module) -> Result<(), Error> {
    let is_empty = |&&ty: &&Id| module.op(ty) == Op::TypeArray && !is_length(module, module.arg(ty, 1));
    match module.globals.iter().find(is_empty) {
        Some(_) => {
            Err(Error::new(ErrorKind::Options, "the specialization constants give an array a length of 0 or less"))
        }
        None => Ok(()),
    }
}

fn fold_operation(module: &mut Module, id: Id, args: &[Id]) -> Option<Id> {
    let (ty, literals): (Id, SmallVec<[u32; 4]>) = (module.ty(id), module.literals(id)[1..].into());
    match Op::from_opcode(Set::Core, module.literal(id, 0))? {
        Op::CompositeExtract => literals.iter().try_fold(args[0], |whole, &index| part(module, whole, index)),
        Op::CompositeInsert => {
            let mut wholes = Ids::from_elem(args[1], 1);
            for &index in &literals {
                wholes.push(part(module, wholes[wholes.len() - 1], index)?);
            }
            literals.iter().zip(wholes).rev().try_fold(args[0], |new, (&index, whole)| {
                let count = module.part_count(module.ty(whole)).filter(|&count| count < 1 << 15)?;
                let pick = |other: u32| if other == index { Some(new) } else { part(module, whole, other) };
                let parts = (0..count).map(pick).collect::<Option<Ids>>()?;
                Some(module.constant_composite(module.ty(whole), &parts))
            })
        }
        Op::VectorShuffle => {
            let pick = |&index: &u32| match index.checked_sub(module.width(args[0])) {
                Some(rest) => constant_lane(module, args[1], rest).unwrap_or(0),
                None => constant_lane(module, args[0], index).unwrap_or(0),
            };
            let lanes: SmallVec<[u64; 4]> = literals.iter().map(pick).collect();
            module.scalar(ty).map(|_| constant_of(module, ty, &lanes))
        }
        Op::FConvert => fold_conversion(module, ty, args[0]),
        op if op.is_lanewise() => fold_lanes(module, op, ty, args).map(|folded| folded.value),
        _ => None,
    }
}

/// Rounds as the entry points ask. A constant that they would round differently stays an expression.
fn fold_conversion(module: &mut Module, ty: Id, value: Id) -> Option<Id> {
    let (result, operand) = (module.scalar(ty)?, module.scalar(module.ty(value))?);
    let truncates = |entry: &&Entry| FloatModes::of(module, entry.func).rounds_toward_zero(result);
    let truncating = module.entries.iter().filter(truncates).count();
    if truncating == module.entries.len() && module.can_compute_with(result) {
        let convert = |lane: u32| convert_toward_zero(result, operand, constant_lane(module, value, lane)?);
        let lanes = (0..module.lane_count(ty)).map(convert).collect::<Option<SmallVec<[u64; 4]>>>()?;
        return Some(constant_of(module, ty, &lanes));
    }
    let folded = fold_lanes(module, Op::FConvert, ty, &[value])?;
    (truncating == 0 || folded.is_certain).then_some(folded.value)
}

fn part(module: &mut Module, whole: Id, index: u32) -> Option<Id> {
    match module.op(whole) {
        Op::ConstantComposite => module.get_arg(whole, index as usize),
        _ => module.part_type(module.ty(whole), index).map(|ty| module.zero(ty)),
    }
}
