//! Every subgroup operation from ballots, shuffles and broadcasts of words.

use super::ballots::Subgroup;
use crate::backend::arithmetic::scalarize;
use crate::backend::lacking::rewrite_lacking;
use crate::backend::math::{from_carrier, to_carrier};
use crate::backend::operations::Operations;
use crate::grammar::ops;
use crate::ir::{Builder, Func, Id, Ids, Keeps, Math, Module, Op, Progress, Scalar};
use crate::semantics::subgroups::{CLUSTERED_REDUCE, EXCLUSIVE_SCAN, INCLUSIVE_SCAN, REDUCE, identity};

/// Expresses the subgroup operations that `operations` lacks in ballots, shuffles and broadcasts. The pass
/// `lower-subgroup-operations`.
///
/// With a known `size`, only the words of a ballot that it needs are read. A reduction or scan becomes a loop over the
/// invocations. It takes a module with one entry point and no calls.
pub fn lower_subgroup_operations(module: &mut Module, operations: &Operations, size: Option<u32>) -> Progress {
    let Some(func) = module.entries.first().map(|entry| entry.func) else { return Progress::NONE };
    rewrite_lacking(module, operations, Keeps::NONE, |b, inst| {
        let op = b.op(inst);
        if !op.is_subgroup_operation() || b.args(inst).chain([inst]).any(|value| b.scalar(b.ty(value)).is_none()) {
            return None;
        }
        if let Some(lanes) = scalarize(b, inst) {
            return Some(lanes);
        }
        if op.combined_by_subgroup().is_some() {
            let is_narrow = matches!(b.scalar(b.ty(inst))?.bits, 8 | 16);
            // Widening is left to the lowering of arithmetic.
            return if is_narrow && operations.has(op, 32) { None } else { scan(b, inst, func, size) };
        }
        let (ty, args, group_operation) = (b.ty(inst), b.arg_list(inst), b.literals(inst).first().copied());
        let m = Math::new(b);
        let s = Subgroup { m: &m, func, size };
        let value = modern_form(&s, op, ty, &args)
            .or_else(|| exchange(&s, op, ty, &args[1..]))
            .or_else(|| vote(&s, op, &args[1..]))
            .or_else(|| read_ballot(&s, op, ty, group_operation, &args[1..]))?;
        Some(m.cast(ty, value))
    })
}

/// The operations of `SPV_KHR_shader_ballot` and `SPV_KHR_subgroup_vote`, which have no scope.
fn modern_form(s: &Subgroup<'_, '_, '_>, op: Op, ty: Id, args: &[Id]) -> Option<Id> {
    let modern = match op {
        Op::SubgroupBallotKHR => Op::GroupNonUniformBallot,
        Op::SubgroupFirstInvocationKHR => Op::GroupNonUniformBroadcastFirst,
        Op::SubgroupReadInvocationKHR => Op::GroupNonUniformShuffle,
        Op::SubgroupAllKHR => Op::GroupNonUniformAll,
        Op::SubgroupAnyKHR => Op::GroupNonUniformAny,
        Op::SubgroupAllEqualKHR => Op::GroupNonUniformAllEqual,
        _ => return None,
    };
    Some(s.emit(modern, ty, args))
}

/// The operations that read a value of another invocation.
fn exchange(s: &Subgroup<'_, '_, '_>, op: Op, ty: Id, args: &[Id]) -> Option<Id> {
    let m = s.m;
    let (&value, rest) = args.split_first()?;
    let operand = |position: usize| m.resize(Op::UConvert, 32, rest[position]);
    let is_basic = matches!(op, ops!(GroupNonUniformShuffle GroupNonUniformBroadcast GroupNonUniformBroadcastFirst));
    if is_basic && !matches!(m.scalar(value).bits, 1 | 32) {
        let exchange_word = |word: Id| {
            let args: Ids = std::iter::once(word).chain(rest.iter().copied()).collect();
            s.emit(op, m.ty(word), &args)
        };
        if m.scalar(value).bits < 32 {
            return Some(from_carrier(m, ty, exchange_word(to_carrier(m, value))));
        }
        let pair = m.b().numeric_type(Scalar::U32, 2);
        let words = m.cast(pair, value);
        return Some(m.vector([0, 1].map(|word| exchange_word(m.lane(words, word)))));
    }
    let source = match op {
        Op::GroupNonUniformShuffle if m.scalar(rest[0]).bits != 32 => operand(0),
        Op::GroupNonUniformBroadcast => operand(0),
        Op::GroupNonUniformBroadcastFirst => s.find(Op::FindILsb, &s.active()),
        Op::GroupNonUniformShuffleXor => m.xor(s.index(), operand(0)),
        Op::GroupNonUniformShuffleUp => m.sub(s.index(), operand(0)),
        Op::GroupNonUniformShuffleDown => m.add(s.index(), operand(0)),
        Op::GroupNonUniformQuadBroadcast => m.or(m.and(s.index(), !3), operand(0)),
        // The directions are across, down and diagonal.
        Op::GroupNonUniformQuadSwap => m.xor(s.index(), m.add(operand(0), 1)),
        Op::GroupNonUniformRotateKHR => {
            let (index, within) = (s.index(), m.sub(if rest.len() > 1 { operand(1) } else { s.size() }, 1));
            m.xor(index, m.and(m.xor(index, m.add(index, operand(0))), within))
        }
        _ => return None,
    };
    Some(s.shuffle(value, source))
}

fn vote(s: &Subgroup<'_, '_, '_>, op: Op, args: &[Id]) -> Option<Id> {
    let m = s.m;
    Some(match (op, args) {
        (Op::GroupNonUniformElect, []) => m.equal(s.index(), s.find(Op::FindILsb, &s.active())),
        (Op::GroupNonUniformAll, &[condition]) => s.is_empty(&s.ballot(m.not(condition))),
        (Op::GroupNonUniformAny, &[condition]) => m.not(s.is_empty(&s.ballot(condition))),
        (Op::GroupNonUniformAllEqual, &[value]) => {
            let first = s.emit(Op::GroupNonUniformBroadcastFirst, m.ty(value), &[value]);
            let equality = match m.scalar(value) {
                Scalar::BOOL => Op::LogicalEqual,
                scalar if scalar.is_float() => Op::FOrdEqual,
                _ => Op::IEqual,
            };
            let is_same = m.compare(equality, value, first);
            s.emit(Op::GroupNonUniformAll, m.ty(is_same), &[is_same])
        }
        _ => return None,
    })
}

fn read_ballot(s: &Subgroup<'_, '_, '_>, op: Op, ty: Id, group_operation: Option<u32>, args: &[Id]) -> Option<Id> {
    let m = s.m;
    let number = match (op, args) {
        (Op::GroupNonUniformInverseBallot, &[ballot]) => return Some(s.bit(&s.words(ballot), s.index())),
        (Op::GroupNonUniformBallotBitExtract, &[ballot, index]) => {
            return Some(s.bit(&s.words(ballot), m.resize(Op::UConvert, 32, index)));
        }
        (Op::GroupNonUniformBallotFindLSB, &[ballot]) => s.find(Op::FindILsb, &s.words(ballot)),
        (Op::GroupNonUniformBallotFindMSB, &[ballot]) => s.find(Op::FindUMsb, &s.below(ballot, s.size())),
        (Op::GroupNonUniformBallotBitCount, &[ballot]) => {
            let end = match group_operation? {
                INCLUSIVE_SCAN => m.add(s.index(), 1),
                EXCLUSIVE_SCAN => s.index(),
                _ => s.size(),
            };
            m.reduce(Op::IAdd, s.below(ballot, end).into_iter().map(|word| m.call(Op::BitCount, &[word])))
        }
        _ => return None,
    };
    let bits = m.b().scalar_of(ty).bits;
    Some(m.resize(Op::UConvert, bits.into(), number))
}

/// Each invocation visits every other, and combines the values of those that count for it.
fn scan(b: &mut Builder<'_>, inst: Id, func: Func, size: Option<u32>) -> Option<Id> {
    let (combine, ty, kind) = (b.op(inst).combined_by_subgroup()?, b.ty(inst), *b.literals(inst).first()?);
    let ([_, value], cluster) = (b.operands(inst), b.get_arg(inst, 2));
    if kind > CLUSTERED_REDUCE || kind == CLUSTERED_REDUCE && cluster.is_none() {
        return None;
    }
    let start = identity(combine, b.scalar(ty)?);
    let m = Math::new(b);
    let s = Subgroup { m: &m, func, size };
    let (active, own, count, start) = (s.active(), s.index(), s.size(), m.like(inst, start));
    Some(b.repeat(count, start, |b, other, total| {
        let m = Math::new(b);
        let s = Subgroup { m: &m, func, size };
        let is_active = s.bit(&active, other);
        let counts = match (kind, cluster) {
            (REDUCE, _) => is_active,
            (INCLUSIVE_SCAN, _) => m.both(is_active, m.compare(Op::UGreaterThanEqual, own, other)),
            (CLUSTERED_REDUCE, Some(cluster)) => {
                m.both(is_active, m.compare(Op::ULessThan, m.xor(own, other), m.resize(Op::UConvert, 32, cluster)))
            }
            _ => m.both(is_active, m.compare(Op::ULessThan, other, own)),
        };
        m.select(counts, m.binary(combine, total, s.shuffle(value, other)), total)
    }))
}
