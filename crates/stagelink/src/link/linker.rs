//! The order of the linking steps.

use index_vec::IndexVec;

use super::Options;
use super::ids::{BoundaryId, ShaderId};
use super::left_out::LeftOut;
use super::motion::Mover;
use super::pack::{self, Plan};
use super::portable;
use super::report;
use super::request::{Loaded, Pipeline, Request};
use super::sharing::SharedOptions;
use super::stage::{Edit, Stages};
use super::steps::uniforms::Uniforms;
use super::steps::{Step, constants, dead, duplicates, indexed, invariants, matching, mediump, specialize, unused};
use super::table::Boundary;
use crate::ir::{Keeps, Module, Progress};
use crate::opt::Inlining;
use crate::report::Report;
use crate::runner::{Checks, Runner};
use crate::{Error, opt};

/// One round of code motion finds all there is at one boundary, and carries a value back across one of them.
const MOST_MOTION_ROUNDS: usize = 4;

pub(super) struct Output {
    /// `None` for a module that is to come back as it was.
    pub modules: Vec<Option<Module>>,
    pub reports: Vec<Report>,
}

/// What an attempt to link may do.
struct Freedom {
    moves_code: bool,
    /// The boundaries that get fast math only because they do not fit `max_slots` without it.
    crowded: Vec<BoundaryId>,
}

struct Linker<'a> {
    /// Only for what all pipelines agree on. The rest is asked of `shared`.
    options: &'a Options,
    shared: &'a SharedOptions<'a>,
    runner: Runner,
    stages: Stages,
    pipelines: &'a [Pipeline<'a>],
    /// Earliest first.
    boundaries: IndexVec<BoundaryId, Boundary>,
}

pub(super) fn run(request: &Request<'_>) -> Result<Output, Error> {
    let defaults = Options::default();
    let options = request.pipelines.first().map_or(&defaults, |pipeline| pipeline.options);
    Step::check_names(&options.print_after)?;
    let mut freedom = Freedom { moves_code: true, crowded: Vec::new() };
    loop {
        let Loaded { stages, pipelines, is_copied } = request.load()?;
        let shared = SharedOptions::new(&stages, is_copied.len(), &pipelines, options)?;
        let checks = if options.validate_each { Checks::Validity } else { Checks::None };
        let runner = Runner { print_after: options.print_after.clone(), ..Runner::new(checks) };
        let mut linker =
            Linker { options, shared: &shared, runner, stages, pipelines: &pipelines, boundaries: IndexVec::new() };
        if let Some(reports) = linker.link(&mut freedom)? {
            let modules = linker.stages.into_modules().into_iter().zip(is_copied);
            return Ok(Output {
                modules: modules.map(|(module, is_copied)| (!is_copied).then_some(module)).collect(),
                reports,
            });
        }
    }
}

impl Linker<'_> {
    /// `None` if it has changed `freedom`, and linking must start again.
    fn link(&mut self, freedom: &mut Freedom) -> Result<Option<Vec<Report>>, Error> {
        let Linker { options, shared, pipelines, .. } = *self;
        let mut reports: Vec<Report> = pipelines.iter().map(|pipeline| report::start(&self.stages, pipeline)).collect();
        let used = pipelines.iter().any(|it| !it.options.brief).then(|| report::Usage::new(&self.stages));
        let left_out = LeftOut::find(&self.stages, pipelines);

        self.try_run(Step::Specialize, |stages| specialize::apply(stages, pipelines, shared))?;
        self.run(Step::Inline, |stages| {
            stages.edit_modules(|module| opt::inline(module, Inlining::WithoutSwelling).changed())
        })?;
        let uniforms = Uniforms::find(&self.stages, pipelines, &mut reports)?;
        self.run(Step::Uniforms, |stages| uniforms.apply(stages))?;
        self.run(Step::LowerIo, |stages| {
            stages.lower();
            true
        })?;
        invariants::find(&mut self.stages, shared);
        let mover = Mover::new(&self.stages, shared);
        self.boundaries = Boundary::between(&self.stages, pipelines, options.target.abilities());
        for (id, boundary) in self.boundaries.iter_mut_enumerated() {
            let options = shared.of_boundary(boundary);
            boundary.is_fast_math = options.is_fast_math() || freedom.crowded.contains(&id);
            boundary.max_slots = options.max_slots;
        }

        // Last stage first, so that a producer's dead outputs go before any work is spent on them.
        self.drop_dead_lanes()?;
        self.clean(&self.stages.last_first())?;
        self.boundaries.iter().try_for_each(|boundary| matching::check(&self.stages, boundary, options))?;
        // Clean-up has made more indices constant.
        if self.run(Step::Uniforms, |stages| uniforms.apply(stages))? {
            self.clean(&self.stages.last_first())?;
        }
        self.settle()?;
        if self.run_everywhere(Step::Indexed, |stages, boundary| indexed::copy_privately(stages, boundary, options))? {
            self.settle()?;
        }
        if !options.mediump.is_empty() {
            self.lower_precision()?;
        }
        if freedom.moves_code {
            self.move_code(&mover)?;
        }

        let plans = self.plan_slots();
        if self.revise(freedom) {
            return Ok(None);
        }
        let finder = report::Boundaries::new(&self.stages, &self.boundaries, &plans, shared);
        for (index, (report, pipeline)) in reports.iter_mut().zip(pipelines).enumerate() {
            finder.add_to(report, pipeline).map_err(|error| error.in_pipeline(index))?;
            report.new_resource_uses = mover.new_resource_uses(&self.stages, &pipeline.shaders);
            let pairs = pipeline.edges(&self.stages).filter_map(|(producer, consumer)| Some((producer, consumer?)));
            report.warnings.extend(pairs.filter_map(|pair| matching::crossed_names(&self.stages, pair.0, pair.1)));
        }
        self.finish(&plans)?;
        for (report, pipeline) in reports.iter_mut().zip(pipelines) {
            report::finish(report, &self.stages, &self.runner.dumps);
            if let Some(used) = &used {
                used.add_losses(report, &self.stages, pipeline);
            }
        }
        for (module, entry) in left_out.judge(&self.stages, &mut reports) {
            self.stages.remove_entry(module, entry);
        }
        Ok(Some(reports))
    }

    /// Carries values forward and deadness backward until nothing changes.
    fn settle(&mut self) -> Result<(), Error> {
        loop {
            let mut changed = false;
            for id in self.boundary_ids() {
                changed |= self.run_at(Step::Constants, id, constants::propagate)?;
                changed |= self.run_at(Step::Duplicates, id, duplicates::merge)?;
                self.clean(&self.boundaries[id].consumers.clone())?;
            }
            changed |= self.drop_dead_lanes()?;
            if !changed {
                return Ok(());
            }
        }
    }

    fn drop_dead_lanes(&mut self) -> Result<bool, Error> {
        let mut changed = false;
        for id in self.boundary_ids().rev() {
            self.clean(&self.boundaries[id].consumers.clone())?;
            changed |= self.run_at(Step::DeadLanes, id, dead::drop_stores)?;
            self.clean(&self.boundaries[id].producers.clone())?;
        }
        Ok(changed)
    }

    fn lower_precision(&mut self) -> Result<bool, Error> {
        let rasterized = self.boundaries.iter_mut().filter(|boundary| boundary.is_rasterized);
        let pass =
            |stages: &mut Stages| Ok(Progress::new(mediump::lower(stages, rasterized, self.options)?, Keeps::NONE));
        Ok(self.runner.run(Step::Mediump.name(), &mut self.stages, pass)?.changed())
    }

    fn move_code(&mut self, mover: &Mover<'_>) -> Result<(), Error> {
        let memory_is_constant = mover.memory_is_constant(&self.stages, &self.boundaries.raw);
        for _ in 0..self.boundaries.len().min(MOST_MOTION_ROUNDS) {
            if !self
                .run_everywhere(Step::Motion, |stages, boundary| mover.improve(stages, boundary, memory_is_constant))?
            {
                break;
            }
            self.settle()?;
        }
        Ok(())
    }

    fn plan_slots(&mut self) -> IndexVec<BoundaryId, Plan> {
        let choose = |boundary: &mut Boundary| {
            boundary.refresh(&self.stages);
            Plan::choose(&self.stages, boundary)
        };
        self.boundaries.iter_mut().map(choose).collect()
    }

    /// Returns whether the result calls for another attempt, with more or less freedom.
    fn revise(&self, freedom: &mut Freedom) -> bool {
        // Code motion counts on clean-up to remove what it has replaced. Where that falls short, no code moves.
        if self.boundaries.iter().any(pack::has_grown_by_motion) {
            freedom.moves_code = false;
            return true;
        }
        let is_crowded = |&id: &BoundaryId| {
            let (boundary, options) = (&self.boundaries[id], self.shared.of_boundary(&self.boundaries[id]));
            let is_past = |most: u32| pack::slot_count(boundary) > most;
            !boundary.is_fast_math && !options.exact && options.max_slots.is_some_and(is_past)
        };
        let known = freedom.crowded.len();
        freedom.crowded.extend(self.boundary_ids().filter(is_crowded));
        freedom.crowded.len() > known
    }

    fn finish(&mut self, plans: &IndexVec<BoundaryId, Plan>) -> Result<(), Error> {
        let (options, boundaries) = (self.options, std::mem::take(&mut self.boundaries));
        self.run(Step::Pack, |stages| {
            boundaries.iter().zip(plans).for_each(|(boundary, plan)| pack::apply(stages, boundary, plan, options));
            !boundaries.is_empty()
        })?;
        // Names go late, since they tell one stage's buffer from another's.
        let (shared, is_translated) = (self.shared, options.target.abilities().is_translated);
        if self.pipelines.iter().any(|pipeline| pipeline.options.strip) {
            let strip = |module: &mut Module| {
                if is_translated {
                    portable::strip_all_but_interface(module);
                } else {
                    module.strip_debug_information();
                }
                Edit::Declarations
            };
            self.run(Step::Strip, |stages| stages.edit_modules_where(|module| shared.of_module(module).strip, strip))?;
        }
        self.run(Step::RaiseIo, |stages| {
            stages.raise();
            true
        })?;
        if self.pipelines.iter().any(|pipeline| pipeline.options.drop_unused) {
            let is_wanted = |module: usize| shared.of_module(module).drop_unused;
            self.run(Step::DropUnused, |stages| stages.edit_modules_where(is_wanted, unused::drop_declarations))?;
        }
        if is_translated {
            self.run(Step::Portable, |stages| stages.edit_modules(portable::suit_translators))?;
        }
        Ok(())
    }

    fn boundary_ids(&self) -> impl DoubleEndedIterator<Item = BoundaryId> + use<> {
        (0..self.boundaries.len()).map(BoundaryId::new)
    }

    fn clean(&mut self, shaders: &[ShaderId]) -> Result<bool, Error> {
        self.run(Step::CleanUp, |stages| shaders.iter().filter(|&&shader| stages.clean(shader)).count() > 0)
    }

    /// Runs a step, which returns whether it changed anything.
    fn run(&mut self, step: Step, pass: impl FnOnce(&mut Stages) -> bool) -> Result<bool, Error> {
        self.try_run(step, |stages| Ok(pass(stages)))
    }

    fn try_run(&mut self, step: Step, pass: impl FnOnce(&mut Stages) -> Result<bool, Error>) -> Result<bool, Error> {
        let pass = |stages: &mut Stages| Ok(Progress::new(pass(stages)?, Keeps::NONE));
        Ok(self.runner.run(step.name(), &mut self.stages, pass)?.changed())
    }

    /// Runs a step at one boundary, whose table is brought up to date for it.
    fn run_at(
        &mut self,
        step: Step,
        id: BoundaryId,
        pass: impl FnOnce(&mut Stages, &mut Boundary) -> bool,
    ) -> Result<bool, Error> {
        let boundary = &mut self.boundaries[id];
        boundary.refresh(&self.stages);
        let pass = |stages: &mut Stages| Ok(Progress::new(pass(stages, boundary), Keeps::NONE));
        Ok(self.runner.run(step.name(), &mut self.stages, pass)?.changed())
    }

    fn run_everywhere(&mut self, step: Step, pass: impl Fn(&mut Stages, &mut Boundary) -> bool) -> Result<bool, Error> {
        self.boundary_ids().try_fold(false, |changed, id| Ok(self.run_at(step, id, &pass)? || changed))
    }
}
