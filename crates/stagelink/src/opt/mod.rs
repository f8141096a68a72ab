//! Clean-up within one stage.

mod calls;
mod control;
mod dead;
mod finish;
mod outcome;
mod unused;
mod values;
mod variables;

#[cfg(test)]
mod tests;

pub(crate) use calls::{Inlining, remove_unreached_functions};
pub(crate) use control::correlated::simplify_correlated_branches;
pub(crate) use control::plain::make_flow_plain;
pub(crate) use finish::finish;
pub(crate) use unused::remove_unused_values;
pub(crate) use values::specializations::{check_array_lengths, fold_specializations};

use crate::analysis::{Flow, Liveness};
use crate::ir::{Func, Handle, Keeps, Module, Op, Progress};
use control::{branches, countdown, unroll};
use values::simplify::simplify;

/// Real shaders settle in a few rounds. The limit keeps the time linear where each round would uncover one more step.
const MOST_ROUNDS: usize = 24;

/// What clean-up may do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    /// Apply no rule that can change the value of a float.
    pub exact: bool,
}

/// Inlines calls into the entry points, removes unreached functions, and makes private variables local.
pub(crate) fn flatten(module: &mut Module) -> Progress {
    inline(module, Inlining::All)
}

/// Like `flatten`, with a choice of how far to go.
pub(crate) fn inline(module: &mut Module, inlining: Inlining) -> Progress {
    Progress::new(calls::inline_calls(module, inlining), Keeps::NONE)
        | Progress::new(variables::localize_privates(module), Keeps::CONTROL_FLOW)
}

/// Turns the variables of a function into values where it can. It is the first step of `clean_up`.
pub(crate) fn promote_locals(module: &mut Module, func: Func) -> Progress {
    Progress::new(variables::promote_locals(module, &Flow::new(func)), Keeps::CONTROL_FLOW)
}

/// Cleans a function up until nothing changes.
pub(crate) fn clean_up(module: &mut Module, func: Func, settings: Settings) -> Progress {
    clean_up_with_liveness(module, func, settings).0
}

/// Like `clean_up`, and also returns what it found to be live in the result.
pub(crate) fn clean_up_with_liveness(module: &mut Module, func: Func, settings: Settings) -> (Progress, Liveness) {
    clean_up_from(module, func, settings, 0)
}

/// Like `clean_up`, for a function that was clean when the module had `settled` ids. It looks first at what is new.
fn clean_up_from(module: &mut Module, func: Func, settings: Settings, mut settled: usize) -> (Progress, Liveness) {
    let mut flow = Flow::new(func);
    let mut unroll_budget = unroll::FUNCTION_BUDGET;
    let mut total = Progress::NONE;
    for round in 0..MOST_ROUNDS {
        total |= Progress::new(variables::promote_locals(module, &flow), Keeps::CONTROL_FLOW);
        total |= Progress::new(branches::merge_blocks(module, &mut flow, false), Keeps::NONE);
        if round == 0 && settled == 0 {
            // Most small `if`s can be flattened as they come, which saves a round.
            total |= branches::tidy_branches(module, &mut flow).progress;
        }
        let simplified = simplify(module, &mut flow, settings.exact, std::mem::take(&mut settled));
        let (removed, liveness) = dead::remove_dead_code(module, &mut flow, settings.exact);
        let reshaped = branches::tidy_branches(module, &mut flow);
        total |= simplified.progress | removed.progress | reshaped.progress;
        let may_promote = variables::has_locals(module, func) && (simplified.progress | removed.progress).changed();
        if simplified.needs_another_round || removed.needs_another_round || reshaped.needs_another_round || may_promote
        {
            continue;
        }
        if !countdown::remove_countdowns(module, &flow) && !unroll::unroll_loops(module, &mut flow, &mut unroll_budget)
        {
            return (total, liveness);
        }
        total |= Progress::new(true, Keeps::NONE);
    }
    (total, Liveness::new(module, func))
}

/// Like `clean_up_from`, as the last clean-up. `earlier` is what was live then, if only the accesses to the interface
/// have changed since. That seldom leaves more than unused values, which are found without a new analysis.
pub(crate) fn clean_up_accesses(
    module: &mut Module,
    func: Func,
    settings: Settings,
    settled: usize,
    earlier: Option<&Liveness>,
) {
    let variables = module.insts(module.entry_block(func)).take_while(|&inst| module.op(inst) == Op::Variable);
    let has_new_locals = variables.max().is_some_and(|newest| newest.index() >= settled);
    let (Some(earlier), false) = (earlier, has_new_locals) else {
        clean_up_from(module, func, settings, settled);
        return;
    };
    let (mut flow, mut unroll_budget) = (Flow::new(func), unroll::FUNCTION_BUDGET);
    if !simplify(module, &mut flow, settings.exact, settled).needs_another_round
        && !dead::may_trim(module, func, settled, earlier)
    {
        remove_unused_values(module, func);
        if !branches::tidy_branches(module, &mut flow).needs_another_round
            && !unroll::unroll_loops(module, &mut flow, &mut unroll_budget)
        {
            return;
        }
    }
    clean_up(module, func, settings);
}
