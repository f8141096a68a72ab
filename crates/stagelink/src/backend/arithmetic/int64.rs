//! Replaces 64-bit integer arithmetic with arithmetic on pairs of words.
//!
//! A 64-bit value is left only where an address, an atomic, IO or a subgroup operation takes or gives one, with a
//! `Bitcast` to or from its two words.

use smallvec::SmallVec;

use super::composites::split_where;
use super::pairs::{Pair, Pairs, before_bitcasts};
use super::scalarize::scalarize;
use crate::backend::phis::PhiSplitter;
use crate::backend::select::select_insts;
use crate::ir::{Builder, Flags, Id, Keeps, Math, Module, Op, Progress, Scalar};

/// Lowers arithmetic, comparisons, conversions, selects, phis and switches on 64-bit integers.
pub fn lower_int64(module: &mut Module) -> Progress {
    if !module.globals.iter().any(|&ty| module.op(ty) == Op::TypeInt && is_wide(module, ty)) {
        return Progress::NONE;
    }
    let touches = |module: &Module, inst: Id| module.args(inst).chain([inst]).any(|id| is_wide(module, module.ty(id)));
    let mut progress = split_where(module, is_wide);
    progress |= module.rewrite(Keeps::CONTROL_FLOW, |b, inst| touches(b, inst).then(|| scalarize(b, inst))?);
    let mut splitter = PhiSplitter::default();
    for phi in select_insts(module, |inst| module.op(inst) == Op::Phi && touches(module, inst)) {
        let (ty, word) = (module.ty(phi), module.scalar_type(Scalar::U32));
        let split = |b: &mut Builder<'_>, value: Id, half: u32| {
            let pair = Pairs(&Math::new(b)).unpack(value);
            [pair.low, pair.high][half as usize]
        };
        let join =
            |b: &mut Builder<'_>, words: &[Id]| Pairs(&Math::new(b)).pack(ty, Pair { low: words[0], high: words[1] });
        splitter.split(module, phi, &[word; 2], split, join);
        progress |= Progress::new(true, Keeps::CONTROL_FLOW);
    }
    progress | module.rewrite(Keeps::CONTROL_FLOW, |b, inst| touches(b, inst).then(|| lower(b, inst))?)
}

fn is_wide(module: &Module, ty: Id) -> bool {
    module.scalar(ty).is_some_and(|scalar| scalar.is_integer() && scalar.bits == 64)
}

/// Lowers one scalar instruction.
pub(super) fn lower(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    let (op, ty, args) = (b.op(inst), b.ty(inst), b.arg_list(inst));
    let (gives_wide, scalar) = (is_wide(b, ty), b.scalar(ty));
    let wide: SmallVec<[bool; 4]> = args.iter().map(|&arg| is_wide(b, b.ty(arg))).collect();
    // The conversions rely on exact intermediate results.
    if matches!(op, Op::ConvertFToU | Op::ConvertFToS | Op::ConvertUToF | Op::ConvertSToF) {
        b.new_flags = Flags::NO_CONTRACTION;
    }
    let m = Math::new(b);
    let p = Pairs(&m);
    let pair = |index: usize| if wide[index] { p.unpack(args[index]) } else { p.widen(Op::UConvert, args[index]) };
    let not = |condition: Id| m.call(Op::LogicalNot, &[condition]);
    let order = if op.name().starts_with('S') { Op::SLessThan } else { Op::ULessThan };
    let result = match op {
        Op::IEqual => return Some(p.equal(pair(0), pair(1))),
        Op::INotEqual => return Some(not(p.equal(pair(0), pair(1)))),
        Op::ULessThan | Op::SLessThan => return Some(p.less(order, pair(0), pair(1))),
        Op::UGreaterThan | Op::SGreaterThan => return Some(p.less(order, pair(1), pair(0))),
        Op::ULessThanEqual | Op::SLessThanEqual => return Some(not(p.less(order, pair(1), pair(0)))),
        Op::UGreaterThanEqual | Op::SGreaterThanEqual => return Some(not(p.less(order, pair(0), pair(1)))),
        Op::ConvertUToF => return Some(p.to_float(scalar?, pair(0))),
        Op::ConvertSToF => {
            let x = pair(0);
            let size = p.to_float(scalar?, p.abs(x));
            return Some(m.select(p.is_negative(x), m.call(Op::FNegate, &[size]), size));
        }
        Op::Switch => return Some(narrow_switch(&p, inst)),
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
            let halves = extended(&p, op, pair(0), pair(1));
            return Some(m.construct(ty, halves.map(|half| p.pack(m.ty(args[0]), half))));
        }
        Op::Bitcast if !gives_wide && scalar.is_some_and(|scalar| scalar.bits >= 32) => {
            let source = before_bitcasts(&m.b(), args[0]);
            let known = m.b().constant_bits(source);
            return match known {
                Some(bits) if m.width(inst) == 1 => Some(m.like(inst, bits)),
                Some(_) => Some(p.pack(ty, pair(0))),
                None => (source != args[0]).then(|| m.cast(ty, source)),
            };
        }
        Op::Bitcast if gives_wide && wide[0] => pair(0),
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic if !gives_wide => {
            return Some(m.emit(op, ty, &[args[0], pair(1).low]));
        }
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => p.shift(op, pair(0), pair(1).low),
        Op::UConvert | Op::SConvert if gives_wide => p.widen(op, args[0]),
        Op::UConvert | Op::SConvert => pair(0),
        Op::ConvertFToU => p.truncate(args[0]),
        Op::ConvertFToS => {
            p.negate_if(m.compare(Op::FOrdLessThan, args[0], 0.0), p.truncate(m.call(Op::FAbs, &[args[0]])))
        }
        Op::Select => p.select(args[0], pair(1), pair(2)),
        Op::BitCount => {
            let x = pair(0);
            p.widen(Op::UConvert, m.add(m.call(op, &[x.low]), m.call(op, &[x.high])))
        }
        _ if gives_wide => arithmetic(&p, op, order, &pair)?,
        _ => return None,
    };
    Some(if gives_wide {
        p.pack(ty, result)
    } else {
        m.cast(ty, m.resize(Op::UConvert, scalar?.bits.into(), result.low))
    })
}

/// The operations whose operands and result are all 64 bits wide.
fn arithmetic(p: &Pairs<'_, '_, '_>, op: Op, order: Op, pair: &dyn Fn(usize) -> Pair) -> Option<Pair> {
    let m = p.0;
    Some(match op {
        Op::IAdd => p.add(pair(0), pair(1)),
        Op::ISub => p.sub(pair(0), pair(1)),
        Op::IMul => p.mul(pair(0), pair(1)),
        Op::SNegate => p.sub(p.constant(0), pair(0)),
        Op::SAbs => p.abs(pair(0)),
        Op::SSign => p.max(order, p.min(order, pair(0), p.constant(1)), p.constant(u64::MAX)),
        Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor => p.bitwise(op, pair(0), pair(1)),
        Op::Not => p.bitwise(Op::BitwiseXor, pair(0), p.constant(u64::MAX)),
        Op::BitReverse => {
            let x = pair(0);
            Pair { low: m.call(op, &[x.high]), high: m.call(op, &[x.low]) }
        }
        Op::UMin | Op::SMin => p.min(order, pair(0), pair(1)),
        Op::UMax | Op::SMax => p.max(order, pair(0), pair(1)),
        Op::UClamp | Op::SClamp => p.min(order, p.max(order, pair(0), pair(1)), pair(2)),
        Op::UDiv => p.divide(pair(0), pair(1)).0,
        Op::UMod => p.divide(pair(0), pair(1)).1,
        Op::SDiv | Op::SRem | Op::SMod => {
            let (x, y) = (pair(0), pair(1));
            let (quotient, remainder) = p.divide(p.abs(x), p.abs(y));
            let signs_differ = m.compare(Op::SLessThan, m.xor(x.high, y.high), 0);
            if op == Op::SDiv {
                return Some(p.negate_if(signs_differ, quotient));
            }
            let remainder = p.negate_if(p.is_negative(x), remainder);
            if op == Op::SRem {
                return Some(remainder);
            }
            let wraps = m.both(signs_differ, m.compare(Op::INotEqual, m.or(remainder.low, remainder.high), 0));
            p.select(wraps, p.add(remainder, y), remainder)
        }
        _ => return None,
    })
}

fn extended(p: &Pairs<'_, '_, '_>, op: Op, x: Pair, y: Pair) -> [Pair; 2] {
    let flag = |condition: Id| p.select(condition, p.constant(1), p.constant(0));
    match op {
        Op::IAddCarry => {
            let sum = p.add(x, y);
            [sum, flag(p.less(Op::ULessThan, sum, x))]
        }
        Op::ISubBorrow => [p.sub(x, y), flag(p.less(Op::ULessThan, x, y))],
        _ => [p.mul(x, y), p.mul_high(op == Op::SMulExtended, x, y)],
    }
}

/// Switches on the number of the case that matches, from 1.
fn narrow_switch(p: &Pairs<'_, '_, '_>, switch: Id) -> Id {
    let m = p.0;
    let [selector] = m.b().operands(switch);
    let selector = p.unpack(selector);
    let words = m.b().literals(switch).to_vec();
    let numbers: Vec<u32> = (1..=words.len() as u32 / 2).collect();
    let chosen = words.chunks(2).zip(&numbers).fold(m.uint(0), |other, (case, &number)| {
        m.select(p.equal(selector, Pair { low: m.uint(case[0]), high: m.uint(case[1]) }), m.uint(number), other)
    });
    m.b().redefine(switch, Op::Switch, Id::NONE, &[chosen], &numbers);
    switch
}
