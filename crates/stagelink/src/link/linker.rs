//! The order of the linking steps.

use super::boundary::Boundary;
use super::pack::Plan;
use super::pipeline::{self, Pipelines};
use super::stages::Stages;
use super::{
    LinkedSet, Options, StageRef, dead, duplicates, indexed, matching, motion, propagate, rewrite, specialize, summary,
    unused,
};
use crate::ir::Module;
use crate::report::Report;
use crate::{Error, spirv};

/// What an attempt to link may do.
struct Freedom {
    moves_code: bool,
    /// The boundaries that get fast math only because they do not fit `max_slots` without it.
    crowded: Vec<usize>,
}

pub(super) fn run(inputs: &[&[u32]], pipelines: &[Vec<StageRef<'_>>], options: &Options) -> Result<LinkedSet, Error> {
    let mut freedom = Freedom { moves_code: true, crowded: Vec::new() };
    loop {
        if let Some(linked) = attempt(inputs, pipelines, options, &mut freedom)? {
            return Ok(linked);
        }
    }
}

/// `None` if it has changed `freedom`, and linking must start again.
fn attempt(
    inputs: &[&[u32]],
    pipelines: &[Vec<StageRef<'_>>],
    options: &Options,
    freedom: &mut Freedom,
) -> Result<Option<LinkedSet>, Error> {
    let Pipelines { mut stages, chains, copied } = pipeline::gather(inputs, pipelines)?;
    let mut reports: Vec<Report> = chains.iter().map(|chain| summary::start(&stages, chain)).collect();
    specialize::apply(&mut stages, options)?;
    stages.prepare();
    let edges: Vec<(usize, Option<usize>)> = chains.iter().flat_map(|chain| chain.boundaries(&stages)).collect();
    stages.find_invariants(&edges, options);
    let mut mover = motion::Mover::new(&stages, options);
    let mut boundaries = Boundary::between(&stages, &chains, options);
    for (index, boundary) in boundaries.iter_mut().enumerate() {
        boundary.is_fast_math = options.is_fast_math() || freedom.crowded.contains(&index);
    }

    // Last stage first, so that a producer's dead outputs go before any work is spent on them.
    for shader in stages.last_first() {
        if let Some(boundary) = boundaries.iter_mut().find(|boundary| boundary.producers.contains(&shader)) {
            dead::drop_stores(&mut stages, boundary, shader);
        }
        stages.clean(shader);
    }
    boundaries.iter().try_for_each(|boundary| matching::check(&stages, boundary, options))?;
    settle(&mut stages, &mut boundaries);
    if boundaries.iter_mut().fold(false, |any, boundary| indexed::release(&mut stages, boundary, options) | any) {
        settle(&mut stages, &mut boundaries);
    }

    while freedom.moves_code && mover.step(&mut stages, &mut boundaries) {
        settle(&mut stages, &mut boundaries);
    }

    let plans: Vec<Plan> = boundaries.iter_mut().map(|boundary| Plan::choose(&stages, boundary)).collect();
    // Code motion counts on clean-up to remove what it has replaced. Where that falls short, no code moves.
    if boundaries.iter().any(Plan::has_grown_by_motion) {
        freedom.moves_code = false;
        return Ok(None);
    }
    let is_crowded = |&index: &usize| {
        let boundary = &boundaries[index];
        !boundary.is_fast_math && options.max_slots.is_some_and(|most| Plan::slot_count(boundary) > most)
    };
    let crowded: Vec<usize> = (0..boundaries.len()).filter(is_crowded).collect();
    if !crowded.is_empty() && !options.exact {
        freedom.crowded.extend(crowded);
        return Ok(None);
    }
    for (report, chain) in reports.iter_mut().zip(&chains) {
        summary::add_boundaries(report, &stages, chain, &boundaries, &plans, options)?;
        report.used_fast_math |= options.is_fast_math();
        report.new_resource_uses = mover.new_resource_uses(&stages, &chain.shaders);
    }
    for (boundary, plan) in boundaries.iter().zip(&plans) {
        rewrite::apply(&mut stages, boundary, plan, options);
    }
    // Names go last, since they tell one stage's buffer from another's.
    if options.strip {
        stages.modules.iter_mut().for_each(Module::strip_debug_information);
    }
    stages.finish();
    if options.drop_unused {
        stages.modules.iter_mut().for_each(unused::drop_declarations);
    }
    reports.iter_mut().for_each(|report| summary::finish(report, &stages));
    let write = |(index, module): (usize, &Module)| match copied[index] {
        true => Ok(spirv::in_native_order(inputs[index])),
        false => spirv::write(module).map_err(|error| error.in_input(index)),
    };
    Ok(Some(LinkedSet { modules: stages.modules.iter().enumerate().map(write).collect::<Result<_, _>>()?, reports }))
}

/// Carries values forward and deadness backward until nothing changes.
fn settle(stages: &mut Stages, boundaries: &mut [Boundary]) {
    loop {
        let mut changed = false;
        for boundary in boundaries.iter_mut() {
            changed |= propagate::constants(stages, boundary) | duplicates::merge(stages, boundary);
            boundary.consumers.iter().for_each(|&consumer| stages.clean(consumer));
        }
        for boundary in boundaries.iter_mut().rev() {
            for index in 0..boundary.producers.len() {
                let producer = boundary.producers[index];
                changed |= dead::drop_stores(stages, boundary, producer);
                stages.clean(producer);
            }
        }
        if !changed {
            return;
        }
    }
}
