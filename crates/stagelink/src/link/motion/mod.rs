//! Code motion: moving the boundary to where the least has to cross it.
//!
//! The producer's tail and the consumer's head form one graph of scalar operations that may sit on either side. Across
//! interpolation these are the affine ones, with coefficients that are uniform over the primitive; otherwise any pure
//! one. The new interface is the graph's minimum cut under the weights of `costs`.

mod apply;
mod copy;
mod costs;
mod cut;
mod declarations;
mod emit;
mod expand;
mod family;
mod footprint;
mod graph;
mod head;
mod parts;
mod reasons;
mod resources;
mod solution;
mod tail;
mod views;

use declarations::Host;
use family::{Family, Problem};
use footprint::Footprint;

use super::Options;
use super::boundary::Boundary;
use super::names::lane_name;
use super::pack::Plan;
use super::shader::Shader;
use super::stages::Stages;
use crate::Stage;
use crate::report::{Fate, Reason, ResourceUse};
use crate::semantics::float::FloatModes;
use crate::semantics::interpolation::Rules;
use crate::semantics::stage::needs_producer;

/// More families than this at one boundary come only from outputs that are written in many separate places.
const MOST_FAMILIES: usize = 8;

pub(super) struct Mover<'a> {
    options: &'a Options,
    /// What each shader touched before linking.
    footprints: Vec<Footprint>,
    /// Whether each pipeline has all of its stages here.
    is_whole: bool,
    rounds: usize,
}

/// The two stages of a boundary, and what may move between them.
struct Scene<'a> {
    producer: usize,
    consumer: usize,
    /// The producer's and the consumer's.
    hosts: [Host<'a>; 2],
    rules: Rules,
    memory_is_constant: bool,
}

impl<'a> Mover<'a> {
    /// It must be made before clean-up removes any use of a resource.
    pub fn new(stages: &Stages, options: &'a Options) -> Mover<'a> {
        let footprint = |shader: &Shader| match shader.stage.is_graphics() {
            true => Footprint::new(&stages.modules[shader.module], shader.func),
            false => Footprint::default(),
        };
        Mover { options, footprints: stages.shaders.iter().map(footprint).collect(), is_whole: false, rounds: 0 }
    }

    /// Goes over all boundaries once. Returns whether anything moved.
    pub fn step(&mut self, stages: &mut Stages, boundaries: &mut [Boundary]) -> bool {
        // One round finds all there is at one boundary, and carries a value back across one of them.
        self.rounds += 1;
        if self.rounds > boundaries.len().min(4) {
            return false;
        }
        self.is_whole = is_whole(stages, boundaries);
        boundaries.iter_mut().fold(false, |moved, boundary| self.improve(stages, boundary) | moved)
    }

    fn improve(&self, stages: &mut Stages, boundary: &mut Boundary) -> bool {
        let (&[producer], &[consumer]) = (&boundary.producers[..], &boundary.consumers[..]) else {
            boundary.lanes.iter_mut().for_each(|lane| lane.reason = Reason::SharedStage);
            return false;
        };
        boundary.refresh(stages);
        if boundary.ceiling.is_some() || Plan::slot_count(boundary) > Plan::original_slot_count(boundary) {
            return false;
        }
        let mut moved = false;
        let mut done = vec![false; boundary.lanes.len()];
        let mut stores = boundary.stores(stages, producer);
        let mut families = Family::all(boundary, &stores);
        for _ in 0..MOST_FAMILIES {
            let is_new = |family: &Family| family.lanes.iter().all(|&lane| done.get(lane) == Some(&false));
            let Some(position) = families.iter().position(is_new) else { break };
            let family = families.remove(position);
            family.lanes.iter().for_each(|&lane| done[lane] = true);
            let scene = self.scene(stages, producer, consumer, boundary.is_fast_math);
            let is_thorough = self.options.smallest || self.options.max_slots.is_some();
            let problem = Problem::new(stages, boundary, &scene, &family, &stores, is_thorough);
            let wider = (self.options.forecast && !is_thorough)
                .then(|| Problem::new(stages, boundary, &scene, &family, &stores, true));
            problem.note_convergence(boundary);
            let solution = problem.solve(boundary, &family, scene.hosts[1]);
            if let Some(solution) =
                solution.filter(|solution| apply::apply(stages, &scene, &family, &problem, solution).is_some())
            {
                *boundary = solution.boundary;
                for &lane in &family.lanes {
                    if let Some(twin) = boundary.lanes[lane].twin {
                        boundary.lanes[lane].fate = Some(Fate::Duplicate(lane_name(stages, &boundary.lanes[twin])));
                    }
                }
                stages.clean(consumer);
                boundary.refresh(stages);
                stores = boundary.stores(stages, producer);
                (families, moved) = (Family::all(boundary, &stores), true);
            }
            if self.options.forecast || is_thorough {
                wider.as_ref().unwrap_or(&problem).note_reasons(boundary, &family);
            }
        }
        moved
    }

    fn scene(&self, stages: &Stages, producer: usize, consumer: usize, is_fast_math: bool) -> Scene<'_> {
        let [ours, theirs] = [producer, consumer].map(|shader| {
            let (module, shader) = stages.get(shader);
            FloatModes::of(module, shader.func)
        });
        let host = |shader: usize| Host {
            entry: stages.shaders[shader].entry,
            footprint: &self.footprints[shader],
            options: self.options,
        };
        Scene {
            producer,
            consumer,
            hosts: [host(producer), host(consumer)],
            rules: Rules::new(&ours, &theirs, is_fast_math),
            // Only a whole pipeline shows all that may write.
            memory_is_constant: self.is_whole
                && !self.footprints.iter().any(|footprint| footprint.writes_memory)
                && stages.shaders.iter().all(|shader| shader.stage != Stage::Task),
        }
    }

    /// What the application must let these shaders see, beyond what they used before.
    pub fn new_resource_uses(&self, stages: &Stages, shaders: &[usize]) -> Vec<ResourceUse> {
        let additions = |&index: &usize| {
            let (module, shader) = stages.get(index);
            self.footprints[index].additions(module, shader)
        };
        shaders
            .iter()
            .filter(|&&shader| self.options.move_resources && stages.shaders[shader].stage.is_graphics())
            .flat_map(additions)
            .collect()
    }
}

/// Whether no pipeline starts or ends at a stage that another one may come before or after.
fn is_whole(stages: &Stages, boundaries: &[Boundary]) -> bool {
    let is_open = |boundary: &Boundary| matches!(boundary.ceiling, Some((_, Reason::NoConsumer | Reason::SharedStage)));
    let lacks_producer = |shader: &Shader| !shader.has_producer && needs_producer(shader.stage);
    !boundaries.iter().any(is_open)
        && !stages.shaders.iter().any(lacks_producer)
        && stages.shaders.iter().any(|shader| shader.stage == Stage::Fragment)
}
