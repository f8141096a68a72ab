//! Turns vector arithmetic into scalar arithmetic.

use smallvec::SmallVec;

use super::composites::split_where;
use crate::backend::math::replacing;
use crate::ir::{Builder, Effect, Id, Ids, Keeps, Math, Module, Op, Progress};

/// Leaves vectors only where an instruction needs its lanes together: in IO, memory, images, packing and ballots.
/// Run [`lower_vector_functions`](super::lower_vector_functions) first.
pub fn scalarize_arithmetic(module: &mut Module) -> Progress {
    let moves = split_where(module, |module, ty| module.op(ty) == Op::TypeVector);
    moves | module.rewrite(Keeps::CONTROL_FLOW, scalarize)
}

/// The scalar form of one instruction.
pub(in crate::backend) fn scalarize(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    let (op, ty, args) = (b.op(inst), b.ty(inst), b.arg_list(inst));
    let lanes = args.iter().map(|&arg| b.width(arg)).max().filter(|&lanes| lanes > 1)?;
    let is_lanewise =
        b.lane_count(ty) == lanes && (op.is_lanewise() || op == Op::Bitcast || is_subgroup_lanewise(b, inst));
    if is_lanewise {
        return Some(lanewise(b, inst));
    }
    let is_plain_dot = b.scalar(ty).is_some() && b.scalar(b.ty(args[0])) == b.scalar(ty);
    let m = replacing(b, inst);
    let each = |value: Id| (0..lanes).map(move |lane| (value, lane)).map(|(value, lane)| m.lane(value, lane));
    let is_lane = |index: Id, lane: u32| m.compare(Op::IEqual, index, u64::from(lane));
    Some(match (op, &args[..]) {
        (Op::Dot, &[left, right]) if is_plain_dot => {
            m.reduce(Op::FAdd, each(left).zip(each(right)).map(|(left, right)| m.fmul(left, right)))
        }
        (Op::Any, &[value]) => m.reduce(Op::LogicalOr, each(value)),
        (Op::All, &[value]) => m.reduce(Op::LogicalAnd, each(value)),
        (Op::GroupNonUniformAllEqual, &[scope, value]) => {
            m.reduce(Op::LogicalAnd, each(value).map(|lane| m.emit(op, ty, &[scope, lane])))
        }
        (Op::VectorExtractDynamic, &[vector, index]) => (1..lanes)
            .fold(m.lane(vector, 0), |other, lane| m.select(is_lane(index, lane), m.lane(vector, lane), other)),
        (Op::VectorInsertDynamic, &[vector, value, index]) => {
            m.vector(each(vector).zip(0..).map(|(old, lane)| m.select(is_lane(index, lane), value, old)))
        }
        (
            Op::ModfStruct | Op::FrexpStruct | Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended,
            _,
        ) => {
            let members = m.b().arg_list(ty);
            let members: Ids = members.iter().map(|&member| m.b().lane_type(member)).collect();
            let pair = m.b().intern(Op::TypeStruct, Id::NONE, &members, &[]);
            let operands = |lane: u32| args.iter().map(|&arg| m.lane(arg, lane)).collect::<Ids>();
            let results: Ids = (0..lanes).map(|lane| m.emit(op, pair, &operands(lane))).collect();
            m.construct(ty, (0..2).map(|member| m.vector(results.iter().map(|&result| m.part(result, member)))))
        }
        _ => return None,
    })
}

/// Whether an instruction reduces, scans or exchanges each lane of a vector on its own.
fn is_subgroup_lanewise(module: &Module, inst: Id) -> bool {
    let op = module.op(inst);
    let has_one_vector = || module.args(inst).filter(|&arg| module.width(arg) > 1).eq(module.args(inst).nth(1));
    (op.effect() == Effect::Convergent || op == Op::GroupNonUniformRotateKHR)
        && op.is_subgroup_operation()
        && has_one_vector()
}

/// Copies keep the decorations, such as a rounding mode.
fn lanewise(b: &mut Builder<'_>, inst: Id) -> Id {
    let (args, literals): (Ids, SmallVec<[u32; 2]>) = (b.arg_list(inst), b.literals(inst).into());
    for value in [inst, args[0]] {
        if let Some(scalar) = b.scalar(b.ty(value)) {
            b.allow_arithmetic(scalar);
        }
    }
    let op = if b.op(inst) == Op::VectorTimesScalar { Op::FMul } else { b.op(inst) };
    let lane_type = b.lane_type(b.ty(inst));
    b.new_flags = b.flags(inst);
    let m = Math::new(b);
    m.vector((0..m.width(inst)).map(|lane| {
        let operands: Ids = args.iter().map(|&arg| m.lane(arg, lane)).collect();
        let mut b = m.b();
        let scalar = b.emit(op, lane_type, &operands, &literals);
        b.annotations(inst).to_vec().into_iter().for_each(|annotation| b.annotate(scalar, annotation));
        scalar
    }))
}
