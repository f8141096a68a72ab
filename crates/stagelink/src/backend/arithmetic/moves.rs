//! Lowers the instructions that only move bits: shuffles, copies, and choices among values of a width that is lacking.

use crate::backend::bytes::Bytes;
use crate::backend::math::{from_carrier, to_carrier};
use crate::backend::operations::Operations;
use crate::backend::phis::PhiSplitter;
use crate::backend::select::select_insts;
use crate::grammar::text_starts_with;
use crate::ir::{Builder, Effect, Flags, Id, Ids, Keeps, Lane, Math, Module, Op, Progress, Scalar};

pub(super) fn lower(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    let (op, ty) = (b.op(inst), b.ty(inst));
    if op.effect() == Effect::Debug || is_non_semantic(b, inst) {
        b.remove(inst);
        return Some(inst);
    }
    if op == Op::Switch {
        return widen_switch(b, inst);
    }
    let scalar = b.scalar(ty)?;
    match (op, &b.arg_list(inst)[..]) {
        (Op::CopyObject, &[source]) if !b.flags(inst).has(Flags::NON_UNIFORM) => Some(source),
        (Op::CompositeConstruct, parts) if parts.len() == b.lane_count(ty) as usize => None,
        (Op::VectorShuffle | Op::CompositeInsert | Op::CompositeConstruct, _) => {
            let lanes: Ids = (0..b.lane_count(ty)).map(|index| moved_lane(b, inst, index)).collect();
            Some(b.emit(Op::CompositeConstruct, ty, &lanes, &[]))
        }
        (Op::Bitcast, &[source]) if b.scalar(b.ty(source)).is_some_and(|other| other.bits != scalar.bits) => {
            let is_pair_of_words = b.width(inst) * b.width(source) == 2 && b.byte_size(ty) == 8;
            if is_pair_of_words {
                return None;
            }
            let m = Math::new(b);
            Some(Bytes::of(&m, source).get(&m, 0, ty))
        }
        (Op::Select, &[condition, yes, no]) if carrier_of(scalar).is_some() => {
            let m = Math::new(b);
            Some(from_carrier(&m, ty, m.select(condition, to_carrier(&m, yes), to_carrier(&m, no))))
        }
        _ => None,
    }
}

/// A shuffle may leave a lane undefined.
fn moved_lane(b: &mut Builder<'_>, inst: Id, index: u32) -> Id {
    let lane_type = b.lane_type(b.ty(inst));
    if b.step_back(Lane::new(inst, index)).is_some() { b.lane(inst, index) } else { b.zero(lane_type) }
}

/// Such an instruction, as for `debugPrintfEXT`, may be ignored.
fn is_non_semantic(module: &Module, inst: Id) -> bool {
    module.operands_if(inst, Op::ExtInst).is_some_and(|[set]| text_starts_with(module.literals(set), "NonSemantic."))
}

fn widen_switch(b: &mut Builder<'_>, switch: Id) -> Option<Id> {
    let [selector] = b.operands(switch);
    if b.scalar(b.ty(selector))?.bits >= 32 {
        return None;
    }
    let values: Vec<u32> = b.switch_cases(b.block_of(switch))?.iter().map(|case| case.0 as u32).collect();
    let selector = to_carrier(&Math::new(b), selector);
    b.redefine(switch, Op::Switch, Id::NONE, &[selector], &values);
    Some(switch)
}

/// The unsigned integer that carries a narrow scalar or a double.
fn carrier_of(scalar: Scalar) -> Option<Scalar> {
    match scalar.bits {
        8 | 16 => Some(Scalar::U32),
        64 if scalar.is_float() => Some(Scalar::unsigned(64)),
        _ => None,
    }
}

/// Gives the phis of a width that is lacking the type of their carrier.
pub(super) fn retype_phis(module: &mut Module, operations: &Operations) -> Progress {
    let carrier = |module: &Module, phi: Id| {
        let scalar = module.scalar(module.ty(phi))?;
        if operations.has(Op::Phi, scalar.bits.into()) { None } else { carrier_of(scalar) }
    };
    if operations.is_complete() {
        return Progress::NONE;
    }
    let phis = select_insts(module, |inst| module.op(inst) == Op::Phi && carrier(module, inst).is_some());
    let mut splitter = PhiSplitter::default();
    for &phi in &phis {
        let (ty, scalar) = (module.ty(phi), carrier(module, phi).expect("the phi was chosen for it"));
        let wide = module.numeric_type(scalar, module.lane_count(ty));
        let join = |b: &mut Builder<'_>, parts: &[Id]| from_carrier(&Math::new(b), ty, parts[0]);
        splitter.split(module, phi, &[wide], |b, value, _| to_carrier(&Math::new(b), value), join);
    }
    Progress::new(!phis.is_empty(), Keeps::CONTROL_FLOW)
}
