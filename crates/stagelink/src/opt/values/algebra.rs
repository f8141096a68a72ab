//! Finds the rule that fits an instruction, and applies it.
//!
//! Most instructions are as simple as they get. An index that is made from the rules' patterns tells so at a glance.

use std::sync::LazyLock;

use super::casts::gather_as;
use super::pattern::{Kind, Operation, Pattern, Replacement, Rule};
use super::rules::RULES;
use crate::ir::{Id, Module, Op};
use crate::semantics::float::FloatRules;
use crate::semantics::identity::{builder_for, is_commutative, is_transparent};

/// A summary of an instruction's operands: a bit for the operation that made each. Operations may share a bit.
#[derive(Clone, Copy)]
pub(super) struct Makers(u64);

impl Makers {
    /// Every summary has this bit, which stands for a pattern that asks for nothing.
    pub const START: Makers = Makers(1);
    const CONSTANT: Makers = Makers(2);
    const AGAIN: Makers = Makers(4);

    #[inline]
    fn of(op: Op) -> Makers {
        static BITS: [Makers; Op::COUNT] = {
            let (mut table, mut index) = ([Makers::CONSTANT; Op::COUNT], 0);
            while index < Op::COUNT {
                if !Op::from_index(index).is_constant() {
                    table[index] = Makers(8 << (index % 61));
                }
                index += 1;
            }
            table
        };
        BITS[op.index()]
    }

    #[inline]
    pub fn add(&mut self, maker: Op, is_again: bool) {
        self.0 |= Makers::of(maker).0 | (u64::from(is_again) * Makers::AGAIN.0);
    }

    #[inline]
    pub fn include_constant(self) -> bool {
        self.0 & Makers::CONSTANT.0 != 0
    }

    /// What the operands of an `op` must show for a pattern to match one.
    fn needed_by(pattern: Pattern, op: Op) -> Option<Makers> {
        match pattern {
            Pattern::Any | Pattern::NotConstant => None,
            Pattern::Constant
            | Pattern::Bits(_)
            | Pattern::AllOnes
            | Pattern::Float(_)
            | Pattern::MinusZero
            | Pattern::IdentityMatrix
            | Pattern::Unwritten => Some(Makers::CONSTANT),
            Pattern::Again => Some(Makers::AGAIN),
            Pattern::Of(maker) => Some(Makers::of(maker)),
            Pattern::Nested => Some(Makers::of(op)),
            Pattern::Splat => Some(Makers::of(Op::CompositeConstruct)),
        }
    }
}

/// The rules of one operation, each with the bits that it needs.
#[derive(Clone, Default)]
struct Candidates {
    rules: Vec<(u64, &'static Rule)>,
    /// Each rule needs one of these bits.
    any: u64,
}

/// By operation: without the `Fast` rules, and with them.
static CANDIDATES: LazyLock<[Vec<Candidates>; 2]> = LazyLock::new(|| [false, true].map(candidates));

fn candidates(is_fast_math: bool) -> Vec<Candidates> {
    let mut table = vec![Candidates::default(); Op::COUNT];
    for rule in RULES.iter().filter(|rule| is_fast_math || rule.kind != Kind::Fast) {
        for &op in rule.ops {
            let needs = rule.operands.iter().filter_map(|&pattern| Makers::needed_by(pattern, op));
            let all = needs.map(|makers| makers.0).reduce(|all, bit| all | bit).unwrap_or(Makers::START.0);
            table[op.index()].rules.push((all, rule));
            table[op.index()].any |= 1 << all.ilog2();
        }
    }
    table
}

/// The value that replaces an instruction, or the instruction itself if it was changed in place.
#[inline]
pub(super) fn apply_rules(module: &mut Module, inst: Id, makers: Makers, floats: &mut FloatRules) -> Option<Id> {
    let candidates = &CANDIDATES[usize::from(floats.is_fast_math())][module.op(inst).index()];
    if candidates.any & makers.0 == 0 || !is_transparent(module, inst) {
        return None;
    }
    let replacement = find_replacement(module, inst, candidates, makers, floats)?;
    Some(replace(module, inst, replacement))
}

#[inline(never)]
fn find_replacement(
    module: &mut Module,
    inst: Id,
    candidates: &Candidates,
    makers: Makers,
    floats: &mut FloatRules,
) -> Option<Replacement> {
    let (op, ty) = (module.op(inst), module.ty(inst));
    let [mut x, mut y, z] = [0, 1, 2].map(|index| module.get_arg(inst, index).unwrap_or(Id::NONE));
    if module.is_constant(x) && is_commutative(op) {
        (x, y) = (y, x);
    }
    let operation = Operation { inst, op, ty, x, y, z };
    let may_compute = module
        .scalar(ty)
        .is_some_and(|scalar| module.can_compute_with(scalar) && !(scalar.is_float() && floats.modes.must_flush()));
    for &(needs, rule) in &candidates.rules {
        if makers.0 & needs == needs
            && (rule.kind == Kind::Move || may_compute)
            && rule.matches(module, &operation)
            && (rule.kind != Kind::Fast || floats.may_change(module, inst))
            && let Some(replacement) = rule.replacement(module, &operation)
        {
            return Some(replacement);
        }
    }
    None
}

#[inline(never)]
fn replace(module: &mut Module, inst: Id, replacement: Replacement) -> Id {
    let ty = module.ty(inst);
    let mut b = builder_for(module, inst);
    match replacement {
        // Integer operands may differ from the result in signedness.
        Replacement::Value(value) => b.bitcast(ty, value),
        Replacement::Lanes(lanes) => gather_as(&mut b, ty, lanes),
        Replacement::Operation(op, args) => {
            b.redefine(inst, op, ty, &args, &[]);
            inst
        }
        Replacement::Marked(op, args, flags) => {
            b.redefine(inst, op, ty, &args, &[]);
            b.set_flags(inst, flags);
            inst
        }
    }
}
