//! Code motion: moving the boundary to where the least has to cross it.
//!
//! The producer's tail and the consumer's head form one graph of scalar operations that may sit on either side. Across
//! interpolation these are the affine ones, with coefficients that are uniform over the primitive; otherwise any pure
//! one. The new interface is the graph's minimum cut under the weights of `costs`.

mod apply;
mod copy;
mod costs;
mod cut;
mod emit;
mod expand;
mod family;
mod footprint;
mod graph;
mod head;
mod joint;
mod obstacles;
mod pair;
mod parts;
mod resources;
mod scope;
mod shared;
mod solution;
mod tail;
mod views;

use index_vec::{IndexVec, index_vec};

use self::family::{Family, MOST_FAMILIES, Problem};
use self::footprint::Footprint;
use self::pair::StagePair;
use self::scope::UniformScope;
use super::ids::{LaneId, ShaderId};
use super::pack;
use super::sharing::SharedOptions;
use super::stage::Stages;
use super::table::{Boundary, Obstacle, Pin};
use crate::Stage;
use crate::report::ResourceUse;
use crate::semantics::float::FloatModes;
use crate::semantics::interpolation::Rules;
use crate::semantics::stage::needs_producer;

pub(super) struct Mover<'a> {
    options: &'a SharedOptions<'a>,
    /// What each shader touched before linking.
    footprints: IndexVec<ShaderId, Footprint>,
}

impl<'a> Mover<'a> {
    /// It must be made before clean-up removes any use of a resource.
    pub fn new(stages: &Stages, options: &'a SharedOptions<'a>) -> Mover<'a> {
        let footprint = |id: ShaderId| {
            let (module, shader) = stages.get(id);
            if shader.stage.is_graphics() { Footprint::new(module, shader.func) } else { Footprint::default() }
        };
        Mover { options, footprints: stages.ids().map(footprint).collect() }
    }

    /// Whether no stage writes a buffer or an image. Only whole pipelines show all that may.
    pub fn memory_is_constant(&self, stages: &Stages, boundaries: &[Boundary]) -> bool {
        let is_open = |boundary: &Boundary| {
            boundary.frozen.is_some_and(|frozen| matches!(frozen.pin, Pin::NoConsumer | Pin::SharedStage))
        };
        let shaders = || stages.ids().map(|id| &stages[id]);
        !boundaries.iter().any(is_open)
            && shaders().any(|shader| shader.stage == Stage::Fragment)
            && shaders()
                .all(|shader| shader.stage != Stage::Task && (shader.has_producer || !needs_producer(shader.stage)))
            && !self.footprints.iter().any(|footprint| footprint.writes_memory)
    }

    /// Moves code across one boundary. Returns whether any moved.
    pub fn improve(&self, stages: &mut Stages, boundary: &mut Boundary, memory_is_constant: bool) -> bool {
        let is_shared = boundary.producers.len() > 1 || boundary.consumers.len() > 1;
        if is_shared {
            boundary.lanes.iter_mut().for_each(|lane| lane.decision.obstacle = Some(Obstacle::SharedStage));
        }
        if boundary.frozen.is_some() || pack::slot_count(boundary) > pack::original_slot_count(boundary) {
            return false;
        }
        let options = &*self.options.of_boundary(boundary);
        let modes = |shader: ShaderId| FloatModes::of(stages.get(shader).0, stages[shader].func);
        let pair = |&(producer, consumer): &(ShaderId, ShaderId)| StagePair {
            producer,
            consumer,
            producer_scope: self.scope(stages, producer),
            consumer_scope: self.scope(stages, consumer),
            rules: Rules::new(&modes(producer), &modes(consumer), boundary.is_fast_math),
            memory_is_constant,
            options,
        };
        let pairs: Vec<_> = boundary.edges.iter().map(pair).collect();
        match &pairs[..] {
            [] => false,
            [pair] => Self::improve_pair(stages, boundary, pair),
            pairs => shared::improve(stages, boundary, pairs),
        }
    }

    fn improve_pair(stages: &mut Stages, boundary: &mut Boundary, pair: &StagePair<'_>) -> bool {
        let StagePair { producer, consumer, options, .. } = *pair;
        let (is_thorough, explains) = (pair.is_thorough(), options.explain || options.forecast);
        let mut moved = false;
        let mut is_done: IndexVec<LaneId, bool> = index_vec![false; boundary.lanes.len()];
        let mut stores = boundary.stores(stages, producer);
        let mut families = Family::all(boundary, &stores);
        for _ in 0..MOST_FAMILIES {
            let is_new = |family: &Family| family.lanes.iter().all(|&lane| is_done.get(lane) == Some(&false));
            let Some(position) = families.iter().position(is_new) else { break };
            let family = families.remove(position);
            family.lanes.iter().for_each(|&lane| is_done[lane] = true);
            let problem = Problem::new(stages, boundary, pair, &family, &stores, is_thorough);
            let wider =
                (explains && !is_thorough).then(|| Problem::new(stages, boundary, pair, &family, &stores, true));
            problem.note_convergence(boundary);
            if let Some(solution) = problem.solve(boundary, &family, options)
                && apply::apply(stages, pair, &family, &problem, &solution)
            {
                *boundary = solution.boundary;
                stages.clean(consumer);
                boundary.refresh(stages);
                stores = boundary.stores(stages, producer);
                (families, moved) = (Family::all(boundary, &stores), true);
            }
            if explains || is_thorough {
                wider.as_ref().unwrap_or(&problem).note_obstacles(boundary, &family);
            }
        }
        moved
    }

    fn scope(&self, stages: &Stages, shader: ShaderId) -> UniformScope<'_> {
        UniformScope {
            entry: stages[shader].entry,
            stage: stages[shader].stage,
            footprint: &self.footprints[shader],
            options: self.options.of_shader(shader),
        }
    }

    /// What the application must let these shaders see, beyond what they used before.
    pub fn new_resource_uses(&self, stages: &Stages, shaders: &[ShaderId]) -> Vec<ResourceUse> {
        let may_gain = |&&id: &&ShaderId| self.options.of_shader(id).move_resources && stages[id].stage.is_graphics();
        let additions = |&id: &ShaderId| {
            let (module, shader) = stages.get(id);
            let mut additions = self.footprints[id].additions(module, shader);
            additions.retain(|it| !self.options.of_shader(id).shows(it.stage, &it.resource));
            additions
        };
        shaders.iter().filter(may_gain).flat_map(additions).collect()
    }
}
